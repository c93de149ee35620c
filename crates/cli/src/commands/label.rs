//! `label` changes the labels of sources, and brings all that copies from them up to date.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use hyper::body::Bytes;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_kubernetes::{Loaded, Scope};
use propagator_operations::Goal;
use propagator_operations::Session;
use propagator_operations::follow::Pause;
use propagator_operations::relabel::{
    Planned, Relabel, Unrelated, namespace_below, served_namespaces,
};
use propagator_operations::sync::Summary;
use propagator_operations::writer::Writer;

use super::Exit;
use super::preview::read_live;
use crate::arguments::{Format, Label, Sync};
use crate::fleet::Fleet;
use crate::writing::{self, Cluster};
use crate::{print, terminal};

pub async fn run(arguments: Label) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(
        common.contexts.len() <= 1,
        "an object is labelled in one cluster: pass --context once"
    );
    let relabel = relabel_of(&arguments)?;
    let sync = Sync {
        dry_run: arguments.dry_run,
        templates: false,
        skip_pod_check: false,
        diff: false,
        max_rollouts: 0,
        max_removals: None,
        force: false,
        ignore_mode: false,
        output: Format::Text,
        common: common.clone(),
    };
    let job = async |cluster: &Cluster<'_>| {
        cluster
            .with_writer(Goal::Propagate, async |writer| {
                label(cluster, writer, &relabel, &arguments).await
            })
            .await
    };
    writing::on_each(Fleet::new(common)?, &sync, job).await
}

fn relabel_of(arguments: &Label) -> anyhow::Result<Relabel> {
    let mut relabel =
        Relabel { keep_old: arguments.keep_old, to: arguments.to.clone(), ..Relabel::default() };
    if let Some(rename) = &arguments.rename {
        let (old, new) = rename.split_once('=').context("--rename takes OLD=NEW")?;
        relabel.rename = Some((old.to_owned(), new.to_owned()));
    }
    for change in &arguments.changes {
        if let Some((key, value)) = change.split_once('=') {
            relabel.labels.insert(key.to_owned(), Some(value.to_owned()));
        } else if let Some(key) = change.strip_suffix('-') {
            relabel.labels.insert(key.to_owned(), None);
        } else {
            bail!("\"{change}\" is neither KEY=VALUE nor KEY-");
        }
    }
    Ok(relabel)
}

async fn label(
    cluster: &Cluster<'_>,
    writer: &Writer,
    relabel: &Relabel,
    arguments: &Label,
) -> anyhow::Result<Summary> {
    let session = writer.session();
    let common = &arguments.common;
    let only_labels_the_source = matches!(writer.pause(), Some(Pause::Monitors | Pause::Validates));
    if !only_labels_the_source {
        cluster.wait_for(writer).await?;
    }

    let (sources, scope) = sources_of(session, arguments).await?;
    let kinds = session.kinds(&scope).await?;
    let loaded = session.load(kinds.clone(), common.concurrency.into()).await?;
    let mut plans = Vec::new();
    let mut all_obstacles = BTreeSet::new();
    for (source, text) in sources {
        let planned = relabel.plan(session, &kinds, source.clone(), &text).await?;
        planned.rehearse(session).await.with_context(|| cannot_label(&source.key))?;
        print_plan(&source.key, &planned)?;
        if !only_labels_the_source {
            all_obstacles.extend(obstacles(session, &planned, &loaded).await?);
        }
        plans.push((source, planned));
    }
    all_obstacles.iter().for_each(terminal::warning);

    if arguments.dry_run.is_on() {
        // The real run would end with errors, and so does this one.
        let changes = plans.iter().map(|(_, planned)| planned.effect.changes.count);
        let changed = if all_obstacles.is_empty() { changes.sum() } else { 0 };
        let errors = all_obstacles.into_iter().collect();
        return Ok(Summary { changed, errors, ..Summary::default() });
    }
    if !arguments.yes {
        cluster.asking(writing::confirm)?;
    }
    let mut targets = Vec::new();
    let mut unrelated = Unrelated::default();
    for (source, planned) in plans {
        let undone = planned.write(session).await.with_context(|| cannot_label(&source.key))?;
        ensure!(undone.is_empty(), "{}", undone.join("; "));
        targets.extend(planned.affected);
        unrelated.add(planned.unrelated);
    }
    if only_labels_the_source {
        cluster.note("the policy only monitors or validates, so nothing else is written");
        return Ok(Summary::default());
    }
    // A namespace can be below another of the sources.
    targets.sort_by(|one, other| one.key.cmp(&other.key));
    targets.dedup_by(|one, other| one.key == other.key);
    let writer = writer.with_goal(unrelated.goal(&session.policy.settings));
    Ok(cluster.sync(&writer, Loaded { targets, skipped: 0, ..loaded }).await)
}

fn cannot_label(source: &ObjectKey) -> String {
    format!("cannot label {source}")
}

/// Returns each object to label with its text, and the scope that holds all that copies from them.
async fn sources_of(
    session: &Session,
    arguments: &Label,
) -> anyhow::Result<(Vec<(Arc<Item>, Bytes)>, Scope)> {
    let common = &arguments.common;
    let scope = common.scope(session.api()?);
    if !["namespaces", "namespace", "ns"].contains(&arguments.object.as_str()) {
        ensure!(!arguments.all, "--all is for namespaces: write `label namespaces --all`");
        let (source, text) = read_live(session, common, &arguments.object).await?;
        let namespace = namespace_below(session, &source).await?;
        return Ok((vec![(source, text)], Scope { namespace, ..scope }));
    }
    ensure!(
        arguments.all || common.selector.is_some(),
        "say which namespaces: pass -l SELECTOR or --all, or name one as namespace/NAME"
    );
    let sources = served_namespaces(session, common.selector.clone()).await?;
    ensure!(!sources.is_empty(), "no namespace that the policy serves has those labels");
    Ok((sources, Scope { namespace: None, label_selector: None, ..scope }))
}

/// Returns what would keep this user from bringing all that copies from the source up to date.
async fn obstacles(
    session: &Session,
    planned: &Planned,
    loaded: &Loaded,
) -> anyhow::Result<Vec<String>> {
    let mut obstacles =
        planned.missing_rights(session).await.context("cannot ask for your rights")?;
    let unlisted = loaded.unlisted.iter();
    obstacles.extend(unlisted.map(ToString::to_string));
    Ok(obstacles)
}

fn print_plan(source: &ObjectKey, planned: &Planned) -> anyhow::Result<()> {
    planned.warnings.iter().for_each(terminal::warning);
    let mut text = format!("{}\n", terminal::plain(source));
    for line in planned.lines() {
        text += &format!("  {}\n", terminal::plain(line));
    }
    terminal::print(&format!("{text}\n{}\n", print::effect(&planned.effect)))
}
