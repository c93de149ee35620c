//! What a table in the settings costs the policy server for each request.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde_json::{Value, json};
use system_tests::installation::Rendered;
use testhost::cluster::{LiveResources, runtime};
use testhost::policy_server::{Policy, PolicyServer};

use crate::api_server::ApiServer;
use crate::cluster::{Cluster, KEY, Template, wanted_value};

const REQUESTS: usize = 200;

pub fn print() -> anyhow::Result<()> {
    println!("\n| Rows | As the chart stores them, ms | As a map, ms |\n|--:|--:|--:|");
    for rows in [1, 200, 5000] {
        let settings = settings_with(rows);
        let mut spec = Rendered::with_settings(&settings).policy_spec;
        let stored = median_time(&spec)?;
        spec["settings"] = settings;
        let plain = median_time(&spec)?;
        println!(
            "| {rows} | {:.1} | {:.1} |",
            stored.as_secs_f64() * 1e3,
            plain.as_secs_f64() * 1e3
        );
    }
    Ok(())
}

/// The namespace comes from the host's cache, so no read is timed.
fn settings_with(rows: usize) -> Value {
    let row = |number| json!({"unit": format!("unit-{number}"), "account": "CC-1001", "group": "developers"});
    let table: Value =
        (0..rows).map(|number| (wanted_value(rows - 1 - number), row(number))).collect();
    let rule = json!({"name": "finance", "from": "table", "table": {"name": "teams", "by": KEY}, "labels": ["unit"]});
    json!({"propagatedLabels": [KEY], "rules": [rule], "tables": {"teams": table}, "disableCache": false})
}

fn median_time(spec: &Value) -> anyhow::Result<Duration> {
    let module = system_tests::module();
    let cluster = Arc::new(Cluster::new(Template::Current, &module, &spec["settings"])?);
    let api_server = ApiServer::start(cluster.clone())?;
    let resources = Arc::new(LiveResources::new(api_server.client()?));
    let server = PolicyServer::start(Policy::of(module, spec, resources)?)?;
    let mut times = Vec::new();
    for _ in 0..REQUESTS {
        let start = Instant::now();
        let answer = runtime().block_on(server.validate(cluster.pod_review(0).into()))?;
        times.push(start.elapsed());
        let answer: Value = serde_json::from_slice(&answer)?;
        ensure!(answer["response"]["allowed"] == true, "the Pod was refused: {answer}");
    }
    times.sort();
    Ok(times[REQUESTS / 2])
}
