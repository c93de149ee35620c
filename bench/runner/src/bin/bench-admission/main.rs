//! `make bench-admission`: the replacement Pods of a node drain, through a policy server, as
//! Markdown. The first argument is the textbook module. A second picks one of our settings by name.

mod api_server;
mod cluster;
mod drain;
mod tables;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use propagator_documents::read_one;
use serde_json::{Value, json};
use system_tests::installation::Rendered;
use testhost::cluster::LiveResources;
use testhost::module::Module;
use testhost::policy_server::{self, PERMITS, Policy, PolicyServer};

use api_server::{ApiServer, Counts, READ_TIME};
use cluster::{Cluster, Dependents, KEY, NAMESPACES, Template};
use drain::Drain;

const TEXTBOOK: &str = "textbook";
const COST_RECIPE: &str = "docs/recipes/cost-allocation.yaml";

struct Contestant {
    name: &'static str,
    module: Arc<Module>,
    /// Of its ClusterAdmissionPolicy.
    spec: Value,
}

struct Measured {
    drain: Drain,
    counts: Counts,
}

fn main() -> anyhow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().context("name the textbook module")?;
    let textbook = textbook(Module::load(path.as_ref())?);
    let ours = ours(arguments.next().as_deref())?;
    print_head();
    let mut failures = Vec::new();
    for template in Template::ALL {
        let reference = measure(&textbook, template)?;
        failures.extend(report(&textbook, template, &reference, 1.0));
        for contestant in &ours {
            let measured = measure(contestant, template)?;
            let ratio = measured.drain.pods_a_second() / reference.drain.pods_a_second();
            failures.extend(report(contestant, template, &measured, ratio));
        }
    }
    tables::print()?;
    ensure!(failures.is_empty(), "the benchmark failed:\n{}", failures.join("\n"));
    Ok(())
}

/// The textbook policy gets the chart's grants and time-out too.
fn textbook(module: Module) -> Contestant {
    let settings = json!({"propagatedLabels": [KEY]});
    let mut spec = Rendered::with_settings(&settings).policy_spec;
    spec["settings"] = settings;
    Contestant { name: TEXTBOOK, module: Arc::new(module), spec }
}

/// Each of our settings comes on top of the chart's own.
fn ours(only: Option<&str>) -> anyhow::Result<Vec<Contestant>> {
    let variants =
        [("default", json!({"propagatedLabels": [KEY]})), ("cost", read_one(COST_RECIPE)?)];
    let mut contestants = Vec::new();
    for (name, settings) in variants {
        if only.is_none_or(|only| only == name) {
            let spec = Rendered::with_settings(&settings).policy_spec;
            contestants.push(Contestant { name, module: system_tests::module(), spec });
        }
    }
    ensure!(!contestants.is_empty(), "ONLY must be default or cost");
    Ok(contestants)
}

/// Each drain meets a new policy server, with an empty cache and no watch.
fn measure(contestant: &Contestant, template: Template) -> anyhow::Result<Measured> {
    let Contestant { module, spec, .. } = contestant;
    let cluster = Arc::new(Cluster::new(template, module, &spec["settings"])?);
    let api_server = ApiServer::start(cluster.clone())?;
    let resources = Arc::new(LiveResources::new(api_server.client()?));
    let policy = Policy::of(module.clone(), spec, resources)?;
    let timeout = spec["timeoutSeconds"].as_u64().context("the chart sets no timeoutSeconds")?;
    let server = PolicyServer::start(policy)?;
    let drain = Drain::run(&server, &cluster, Duration::from_secs(timeout));
    Ok(Measured { drain, counts: api_server.counts() })
}

/// Returns how many times the textbook policy's Pods a second we aim at.
fn target_ratio(template: Template) -> f64 {
    match template {
        Template::Current => 3.0,
        Template::Missing => 1.5,
        Template::Synced | Template::Old => 1.0,
    }
}

fn print_head() {
    let host = policy_server::real_program()
        .map_or("the test host".into(), |program| program.display().to_string());
    println!(
        "{NAMESPACES} Pods from as many namespaces at once, in {host} with {PERMITS} workers. \
         A read takes {READ_TIME:?}.\n"
    );
    println!(
        "| The template | Policy | Pods a second | Of the textbook's | Look-ups a Pod | Watches \
         | Late | Unanswered | Wrong |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
}

/// Prints a row of the table, and returns what is wrong with it.
fn report(
    contestant: &Contestant,
    template: Template,
    measured: &Measured,
    ratio: f64,
) -> Vec<String> {
    let Measured { drain, counts } = measured;
    let name = contestant.name;
    println!(
        "| {template} | {name} | {:.0} | {ratio:.2} | {:.1} | {} | {} | {} | {} |",
        drain.pods_a_second(),
        counts.lookups as f64 / NAMESPACES as f64,
        counts.watches,
        drain.late,
        drain.unanswered,
        drain.wrong.len(),
    );
    let mut failures = Vec::new();
    let mut fail =
        |what: String| failures.push(format!("{name}, if the template {template}: {what}"));
    // The test host is built without optimisation, so its rates say little.
    if name != TEXTBOOK && policy_server::real_program().is_some() {
        let target = target_ratio(template);
        if ratio < target {
            fail(format!("{ratio:.2} of the textbook's rate is under {target}"));
        }
        if drain.late > 0 {
            fail(format!("{} answers came too late", drain.late));
        }
    }
    if drain.unanswered > 0 {
        fail(format!("the server stalled with {} requests unanswered", drain.unanswered));
    }
    // Each worker can start the same watch before the first is ready.
    if counts.watches > PERMITS * Dependents::ALL.len() {
        fail(format!("{} watches are more than one for each kind and worker", counts.watches));
    }
    if let Some(first) = drain.wrong.first() {
        fail(format!("{} answers are wrong. The first: {first}", drain.wrong.len()));
    }
    failures
}
