use std::io::IsTerminal;

use anyhow::{Context, bail, ensure};
use propagator_admission::Action;
use propagator_kubernetes::{Loaded, Scope};
use propagator_operations::relabel::Relabel;

use super::preview::read_live;
use super::{Exit, sync};
use crate::arguments::{DryRun, Format, Label, Sync};
use crate::fleet::Fleet;
use crate::{print, terminal};

pub async fn run(arguments: Label) -> anyhow::Result<Exit> {
    let Label { object, changes, to, rename, keep_old, yes, dry_run, common } = arguments;
    ensure!(
        common.contexts.len() <= 1,
        "an object is labelled in one cluster: pass --context once"
    );
    let pair =
        |text: &str| text.split_once('=').map(|(one, other)| (one.to_owned(), other.to_owned()));
    let rename = rename.map(|text| pair(&text).context("--rename takes OLD=NEW")).transpose()?;
    let mut relabel = Relabel { rename, keep_old, to, ..Relabel::default() };
    for change in &changes {
        match (pair(change), change.strip_suffix('-')) {
            (Some((key, value)), _) => relabel.labels.insert(key, Some(value)),
            (None, Some(key)) => relabel.labels.insert(key.to_owned(), None),
            _ => bail!("\"{change}\" is neither KEY=VALUE nor KEY-"),
        };
    }
    let arguments = Sync {
        dry_run,
        templates: false,
        max_rollouts: 0,
        force: false,
        ignore_mode: false,
        output: Format::Text,
        common,
    };
    let common = &arguments.common;
    sync::on_each(Fleet::new(common)?, &arguments, async |run| {
        let session = run.session.clone();
        let (source, text) = read_live(&session, common, &object).await?;
        let namespace = if source.key.kind.is("", "Namespace") {
            Some(&*source.key.name)
        } else {
            source.key.namespace()
        };
        let kinds = session
            .kinds(&Scope {
                namespace: namespace.map(str::to_owned),
                ..common.scope(session.api()?)
            })
            .await?;
        let loaded = session.load(kinds.clone(), common.concurrency.into()).await?;
        let planned = relabel.plan(&session, &kinds, source.clone(), &text).await?;
        planned.warnings.iter().for_each(terminal::warning);
        let lines = String::from_iter(
            planned.lines().iter().map(|line| format!("  {}\n", terminal::plain(line))),
        );
        terminal::print(&format!(
            "{}\n{lines}\n{}\n",
            terminal::plain(&source.key),
            print::effect(&planned.effect)
        ))?;
        if dry_run.is_on() {
            if dry_run == DryRun::Server {
                planned
                    .write(&session)
                    .await
                    .with_context(|| format!("cannot label {}", source.key))?;
            }
            run.count_as_changed(planned.effect.changes.count);
            return Ok(());
        }
        ensure!(yes || is_confirmed()?, "nothing was changed. Answer y, or pass --yes");
        planned.write(&session).await.with_context(|| format!("cannot label {}", source.key))?;
        if session.policy.only_monitors
            || session.policy.settings.options.action == Action::Validate
        {
            run.note("the policy only monitors or validates, so nothing else is written");
            return Ok(());
        }
        run.write(
            Loaded { targets: planned.affected, skipped: 0, ..loaded },
            "Do its settings differ from these?",
        )
        .await
    })
    .await
}

fn is_confirmed() -> anyhow::Result<bool> {
    let mut answer = String::new();
    if std::io::stdin().is_terminal() {
        terminal::note("Go ahead? [y/N]");
    }
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
