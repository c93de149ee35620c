//! Objects with thousands of keys get the same answers as small ones. `make bench` times them.

use serde_json::{Map, Value};

use crate::support::*;

const WIDTH: usize = 3_000;

fn labels(value: &str) -> Map<String, Value> {
    (0..WIDTH).map(|number| (format!("billing/k{number}"), value.into())).collect()
}

fn wide_pod() -> Value {
    let mut pod = pod("{}");
    pod["metadata"]["labels"] = labels("forged").into();
    pod
}

fn removing(case: Case) -> Case {
    case.rule("labels: [billing/*], onMissing: remove")
}

#[test]
fn a_wide_service_holds_exactly_the_labels_that_it_selects_by() {
    let mut selected = labels("forged");
    selected.retain(|key, _| !key.ends_with('7'));
    let mut front = service("{}");
    front["spec"]["selector"] = selected.clone().into();

    let reply = removing(Case::create(&wide_pod())).with(&[&front]).run();

    assert_eq!(reply.object["metadata"]["labels"], Value::from(selected));
}

#[test]
fn a_wide_service_that_misses_the_pod_by_one_label_holds_nothing() {
    let mut front = service("{}");
    front["spec"]["selector"] = labels("forged").into();
    front["spec"]["selector"]["zone"] = "elsewhere".into();

    removing(Case::create(&wide_pod())).with(&[&front]).run().has(OWN, "{}");
}

#[test]
fn every_key_of_a_wide_selector_is_refused_once() {
    let mut front = service("{}");
    front["spec"]["selector"] = labels("forged").into();
    let case = Case::create(&front).rule("labels: [billing/*], onMissing: remove, onHeld: reject");
    let mut case = case;
    case.cluster[0]["metadata"]["labels"] = labels("granted").into();

    case.run().is_rejected(&[&format!("and {} more", WIDTH - 8)]);
}
