//! `security` tells which Pods pass Pod Security Admission, which the defaults will fix, and which not.

use std::collections::BTreeSet;

use anyhow::ensure;
use propagator_kubernetes::api::Api;
use propagator_operations::files::Files;
use propagator_operations::report;
use propagator_operations::security::{
    Judge, Outcome, Survey, Workload, survey_cluster, survey_files,
};
use serde::Serialize;

use super::Exit;
use crate::arguments::{Common, Security, SecurityFormat, SecurityProblem};
use crate::{given_settings, installed, print, terminal};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    version: u32,
    generated_at: String,
    clusters: &'a [Surveyed],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Surveyed {
    context: String,
    error: Option<String>,
    workloads: Vec<Workload>,
    excluded_namespaces: BTreeSet<String>,
}

impl Surveyed {
    /// Prints the error, if `result` is one.
    fn new(context: &str, result: anyhow::Result<Survey>) -> Self {
        let error = result.as_ref().err().map(|error| format!("{error:#}"));
        if let Some(error) = &error {
            terminal::error(format_args!("{context}: {error}"));
        }
        let Survey { workloads, excluded_namespaces, .. } = result.unwrap_or_default();
        Self { context: context.to_owned(), error, workloads, excluded_namespaces }
    }
}

pub async fn run(arguments: Security) -> anyhow::Result<Exit> {
    if arguments.files.is_empty() {
        let clusters = in_fleet(&arguments).await;
        return print_surveys(&clusters, &arguments);
    }

    let (survey, yaml) = in_files(&arguments).await?;
    if arguments.output == SecurityFormat::Yaml {
        for Workload { id, verdict } in &survey.workloads {
            for message in &verdict.messages {
                terminal::warning(format_args!("{} {}: {message}", id.kind, id.name));
            }
        }
        terminal::print(&yaml)?;
        return Ok(Exit::of(false, fails(&survey.workloads, &arguments)));
    }
    let has_pods = !survey.workloads.is_empty() || !survey.excluded_namespaces.is_empty();
    ensure!(has_pods, "the files hold no Pod and no workload");
    print_surveys(&[Surveyed::new("files", Ok(survey))], &arguments)
}

async fn in_fleet(arguments: &Security) -> Vec<Surveyed> {
    let common = &arguments.common;
    let mut clusters = Vec::new();
    for context in common.each_context() {
        clusters.push(match Api::connect(&common.connection(), context).await {
            Ok(api) => Surveyed::new(&api.context, in_cluster(&api, arguments).await),
            Err(error) => Surveyed::new(context.unwrap_or("current context"), Err(error)),
        });
    }
    clusters
}

async fn in_cluster(api: &Api, arguments: &Security) -> anyhow::Result<Survey> {
    let common = &arguments.common;
    let judge = judge_for_cluster(common, api).await?;
    let survey = survey_cluster(api, &common.scope(api), judge, arguments.level.as_deref()).await?;
    if let Some(warning) = &survey.version_warning {
        terminal::warning(format_args!("{}: {warning}", api.context));
    }
    Ok(survey)
}

/// Returns the workloads in the files, and the files with the additions.
async fn in_files(arguments: &Security) -> anyhow::Result<(Survey, String)> {
    let common = &arguments.common;
    let files = Files::open(&arguments.files, &arguments.known, terminal::warning)?;
    let judge = judge_for_files(common).await?;
    let namespace = common.namespace.as_deref();
    let level = arguments.level.as_deref();
    let (survey, yaml) = survey_files(&files, namespace, judge, level, terminal::note)?;
    if let Some(warning) = &survey.version_warning {
        terminal::warning(warning);
    }
    Ok((survey, yaml))
}

async fn judge_for_cluster(common: &Common, api: &Api) -> anyhow::Result<Judge> {
    let given = given_settings::read(common, async || Ok(api.clone())).await?;
    let given = match given {
        Some(given) => Some(given),
        None => installed::security_settings(api).await,
    };
    Judge::for_cluster(given, api).await
}

/// Files are judged without a cluster, unless `--policy` names a policy in one.
async fn judge_for_files(common: &Common) -> anyhow::Result<Judge> {
    if common.policy.is_some() {
        let api = common.connect().await?;
        return judge_for_cluster(common, &api).await;
    }
    let given = given_settings::read(common, async || common.connect().await).await?;
    Judge::without_cluster(given)
}

fn print_surveys(clusters: &[Surveyed], arguments: &Security) -> anyhow::Result<Exit> {
    if arguments.output == SecurityFormat::Json {
        let output = Output { version: report::VERSION, generated_at: report::now(), clusters };
        terminal::print_json(&output)?;
    } else {
        for cluster in clusters.iter().filter(|cluster| cluster.error.is_none()) {
            terminal::print(&print::security(
                &cluster.context,
                &cluster.workloads,
                &cluster.excluded_namespaces,
                arguments.common.selector.is_some(),
            ))?;
        }
    }

    let has_error = clusters.iter().any(|cluster| cluster.error.is_some());
    let has_failed = clusters.iter().any(|cluster| fails(&cluster.workloads, arguments));
    Ok(Exit::of(has_error, has_failed))
}

/// Whether a workload has one of the problems that `--fail-on` names.
fn fails(workloads: &[Workload], arguments: &Security) -> bool {
    workloads.iter().any(|Workload { verdict, .. }| {
        arguments.fail_on.iter().any(|problem| match problem {
            SecurityProblem::CannotBeFixed => verdict.outcome == Outcome::CannotBeFixed,
            SecurityProblem::Dependent => verdict.depends_on_module,
            SecurityProblem::NoUid => !verdict.without_uid.is_empty(),
        })
    })
}
