//! Has promtool run the chart's rules for core-hours across the end of a month.

use serde_json::{Value, json};
use system_tests::program::{command, run};

use crate::chart::{render, rendered};

const VALUES: &str = "{settings: {propagatedLabels: [team]},
    controller: {enabled: true, image: i, allocateBy: [team], coreHours: {enabled: true}}}";

/// promtool's clock starts in January 1970, which has so many minutes.
const JANUARY: usize = 31 * 24 * 60;

fn series(metric: &str, instance: &str, labels: &str, values: &str) -> Value {
    let series = format!(
        r#"label_propagator_{metric}{{job="labels-controller",instance="{instance}",{labels}}}"#
    );
    json!({"series": series, "values": values})
}

#[test]
fn each_month_gets_its_own_hours_whoever_leads() {
    // Nothing is scraped until two hours before February. Six cores are requested for those two
    // hours and for one more. The leader changes midway, and then the figures are unknown.
    let silence = format!("_x{}", JANUARY - 120);
    let row = r#"key="team",value="retail",state="allocated""#;
    let mut input = vec![
        series("leader", "first", "", &format!("{silence} 1x59 0x180")),
        series("leader", "second", "", &format!("{silence} 0x59 1x180")),
    ];
    for instance in ["first", "second"] {
        input.push(series(
            "allocation_cpu_cores",
            instance,
            row,
            &format!("{silence} 6x179 stale"),
        ));
        let memory = format!("{silence} {}x179 stale", 30_u64 << 30);
        input.push(series("allocation_memory_bytes", instance, row, &memory));
        input.push(series("allocation_storage_bytes", instance, row, &memory));
        let three = format!("{silence} 3x179 stale");
        input.push(series("allocation_load_balancers", instance, row, &three));
        input.push(series(
            "allocation_extended",
            instance,
            &format!(r#"{row},resource="gpu""#),
            &three,
        ));
        input.push(series(
            "allocation_cpu_cores",
            instance,
            r#"key="team",state="waiting""#,
            &three,
        ));
    }
    let expect = |name: &str, january: u32, february: u32| {
        json!({
            "expr": format!("round(sum by (month) (label_propagator:{name}:month), 0.001)"),
            "eval_time": format!("{}m", JANUARY + 110),
            "exp_samples": [
                {"labels": r#"{month="197001"}"#, "value": january},
                {"labels": r#"{month="197002"}"#, "value": february},
            ],
        })
    };
    let checks = [
        expect("core_hours", 12, 6),
        expect("memory_gib_hours", 60, 30),
        expect("storage_gib_hours", 60, 30),
        expect("load_balancer_hours", 6, 3),
        expect("extended_hours", 6, 3),
        expect("observed_hours", 2, 1),
    ];
    let test = json!({"interval": "1m", "input_series": input, "promql_expr_test": checks});

    let folder = tempfile::tempdir().unwrap();
    let rules = rendered(VALUES, "PrometheusRule", "labels-core-hours")["spec"].take();
    std::fs::write(folder.path().join("rules.json"), rules.to_string()).unwrap();
    let tests = json!({"rule_files": ["rules.json"], "evaluation_interval": "1m", "tests": [test]});
    std::fs::write(folder.path().join("tests.json"), tests.to_string()).unwrap();
    run(command("promtool test rules tests.json").current_dir(&folder), "").exits(0);
}

#[test]
fn the_rules_are_refused_without_the_metrics_that_they_add_up() {
    render(&VALUES.replace("[team], coreHours", "[], coreHours"))
        .exits(1)
        .says("controller.allocateBy");
}
