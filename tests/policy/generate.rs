//! Random requests and settings, from few enough keys and values that they often meet.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::model::templates;
use crate::support::{CONTROLLER, Case, Edit, RECORD, pod, service, without_records, workload};

pub const KEYS: &[&str] = &["a", "b", "example.com/c", "example.com/d"];
const VALUES: &[&str] = &["x", "y", ""];
const KINDS: &[&str] = &[
    "Pod",
    "ReplicationController",
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "CronJob",
];

fn map() -> impl Strategy<Value = Value> {
    btree_map(select(KEYS), select(VALUES), 0..4).prop_map(|map| json!(map))
}

fn metadata() -> impl Strategy<Value = Value> {
    prop_oneof![
        6 => (map(), map()).prop_map(|(labels, annotations)| json!({"labels": labels, "annotations": annotations})),
        1 => select(vec![json!(null), json!({}), json!({"labels": null}), json!({"labels": {"a": null}, "annotations": null})]),
    ]
}

fn selector() -> impl Strategy<Value = Value> {
    let expression = (
        select(KEYS),
        select(&["In", "NotIn", "Exists", "DoesNotExist"][..]),
        subsequence(VALUES, 1..3),
    );
    let expression = expression.prop_map(
        |(key, operator, values)| json!({"key": key, "operator": operator, "values": values}),
    );
    (map(), vec(expression, 0..2)).prop_map(
        |(labels, expressions)| json!({"matchLabels": labels, "matchExpressions": expressions}),
    )
}

fn object(kind: &'static str) -> impl Strategy<Value = Value> {
    (vec(metadata(), 3), selector()).prop_map(move |(metadata, selector)| {
        let mut object =
            if kind == "Pod" { pod("{}").set("/spec/nodeName", "node") } else { workload(kind) };
        object["unknown"] = json!([{"labels": {"a": "deep"}}, 1.5, "\"}]\\\n\u{1f600}"]);
        for field in ["labels", "annotations"] {
            object["metadata"][field] = metadata[0][field].clone();
        }
        for ((template, selector_at), metadata) in
            templates(&object["kind"]).into_iter().zip(&metadata[1..])
        {
            object.pointer_mut(template).unwrap()["metadata"] = metadata.clone();
            if let Some(slot) = object.pointer_mut(selector_at) {
                *slot = if kind == "ReplicationController" {
                    selector["matchLabels"].clone()
                } else {
                    selector.clone()
                };
            }
        }
        object
    })
}

/// A CREATE or an UPDATE, of an object without an owner, with one, or with one that is not found.
/// An owner that can be read is the third of the cluster.
pub fn case() -> impl Strategy<Value = Case> {
    let versions = select(KINDS).prop_flat_map(|kind| (object(kind), object(kind)));
    let owner = select(&["Deployment", "StatefulSet", "CronJob"][..]).prop_flat_map(object);
    (versions, 0..4, owner, 0..5, metadata(), map()).prop_map(
        |((new, other), change, owner, owned, namespace, node)| {
            let owner = owner.set("/metadata/name", "owner");
            let own = |object: Value| if owned < 2 { object.owned_by(&owner) } else { object };
            let (new, other) = (own(new), own(other));
            let mut case = match change {
                0 => Case::create(&new),
                1 => Case::touch(&new),
                _ => Case::update(&other, &new),
            };
            case.cluster[0]["metadata"] = namespace.set("/name", "shop");
            case.cluster
                .push(json!({"kind": "Node", "metadata": {"name": "node", "labels": node}}));
            if owned == 0 { case.with(&[&owner]) } else { case }
        },
    )
}

fn entry() -> impl Strategy<Value = Value> {
    prop_oneof![
        3 => select(KEYS).prop_map(Value::from),
        1 => select(&["example.com/*", "*"][..]).prop_map(Value::from),
        2 => (select(KEYS), select(&["fromLabel", "fromAnnotation"][..]), select(KEYS))
            .prop_map(|(key, from, source)| json!({"key": key, from: source})),
        2 => (select(KEYS), select(&["value", "default"][..]), select(VALUES))
            .prop_map(|(key, field, value)| json!({"key": key, field: value})),
    ]
}

/// An object whose fields each take one of the given values.
fn choices(options: Value) -> impl Strategy<Value = Value> {
    let fields = options.as_object().unwrap().clone().into_iter();
    let fields: Vec<_> = fields
        .map(|(name, values)| (Just(name), select(values.as_array().unwrap().clone())))
        .collect();
    fields.prop_map(Value::from_iter)
}

fn rule() -> impl Strategy<Value = Value> {
    let fields = choices(json!({
        "priority": [0, 0, 1, -1],
        "suspend": [false, false, false, false, true],
        "from": ["namespace", "namespace", "namespace", "namespace", "owner", "owner", "node", "service"],
        "cascade": [true, true, true, false],
        "match": [null, null, null, {"kinds": ["Pod"]}, {"kinds": ["Deployment", "CronJob"]}, {"names": ["own*"]},
                  {"namespaceSelector": {"matchLabels": {"a": "x"}}}],
        "exclude": [null, null, null, null, {"kinds": ["StatefulSet"]}, {"names": ["pod"]}],
        "onConflict": ["overwrite", "overwrite", "keep", "reject"],
        "onMissing": ["ignore", "ignore", "ignore", "remove", "reject"],
        "onHeld": ["warn", "warn", "reject"],
    }));
    (fields, vec(entry(), 1..3), vec(entry(), 0..2)).prop_map(|(mut rule, labels, annotations)| {
        (rule["labels"], rule["annotations"]) = (labels.into(), annotations.into());
        rule
    })
}

/// Some of these are combinations that the policy refuses.
pub fn settings() -> impl Strategy<Value = Value> {
    let options = choices(json!({
        "templates": ["always", "onRollout", "onRollout", "never"],
        "prune": [true, false],
        "retired": [[], [], [], ["b"], ["example.com/*"]],
        "catchUp": [true, true, false],
        "failurePolicy": ["fail", "ignore"],
        "action": ["mutate", "mutate", "mutate", "mutate", "mutate", "validate"],
        "allowOverrides": [[], ["enabled", "failure-policy"]],
    }));
    (options, vec(rule(), 1..4)).prop_map(|(mut settings, rules)| {
        settings["rules"] = rules
            .into_iter()
            .enumerate()
            .map(|(at, rule)| rule.set("/name", &format!("r{at}")))
            .collect();
        settings
    })
}

/// A record whose entries hold about as often as not.
fn record() -> impl Strategy<Value = Value> {
    let value = || proptest::option::weighted(0.8, select(VALUES));
    let entries = || {
        let entry = (value(), value()).prop_map(|(wrote, was)| json!({"wrote": wrote, "was": was}));
        btree_map(select(KEYS), entry, 0..4)
    };
    (entries(), entries()).prop_map(
        |(labels, annotations)| json!({"v": 2, "labels": labels, "annotations": annotations}),
    )
}

/// A case under any settings, with what they can react to: a record, a backfill, failed look-ups.
pub fn configured_case() -> impl Strategy<Value = Case> {
    let valid =
        settings().prop_filter("refused", |settings| crate::support::refusal(settings).is_none());
    let records = (subsequence(KEYS, 0..4), any::<bool>(), record(), record());
    (case(), valid, records, 0..6, 0..12, map()).prop_map(
        |(mut case, settings, (recorded, is_version_1, own, of_templates), sender, failure, selector)| {
            let keys = json!({"labels": recorded, "annotations": recorded});
            let version_1 = json!({
                "v": 1, "places": {"metadata": keys, "spec.template": keys},
                "removed": [["spec.template", "labels", "a", "x"]], "before": [["spec.template", "labels", "b", "y"]],
            });
            let members = case.request.as_object_mut().unwrap().iter_mut();
            let objects = members.filter(|(key, _)| key.ends_with("bject")).map(|(_, object)| object);
            for object in objects.chain(case.cluster.iter_mut().skip(2)) {
                let record = if is_version_1 { &version_1 } else { &own };
                *object = object.annotated(RECORD, &record.to_string());
                for (place, _) in templates(&object["kind"]).into_iter().filter(|_| !is_version_1) {
                    let Some(template) = object.pointer_mut(place) else { continue };
                    template["metadata"]["annotations"][RECORD] = of_templates.to_string().into();
                }
            }
            // A manifest lacks them.
            if sender == 3 {
                case.request["object"] = without_records(&case.request["object"]);
            }
            case.settings = settings;
            let case = match sender {
                0 => case.backfill(),
                1 => case.undo(),
                2 => case.by(CONTROLLER),
                _ => case,
            };
            let case = case.with(&[&service(&selector.to_string())]);
            match failure {
                0 => case.failing("Namespace", "ServiceError"),
                1 => case.failing("Node", "ServiceError"),
                _ => case,
            }
        },
    )
}

/// `value` in an unusual spelling of the same JSON, chosen by `dice`.
pub fn respelled(value: &Value, dice: &mut impl FnMut() -> u8) -> String {
    let space = ["", "", " ", "\n\t", "\r\n  "][usize::from(dice() % 5)];
    let text = match value {
        Value::String(text) if dice().is_multiple_of(3) => {
            format!(
                "\"{}\"",
                text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect::<String>()
            )
        }
        Value::String(_) => {
            value.to_string().replace('/', if dice().is_multiple_of(2) { "\\/" } else { "/" })
        }
        Value::Array(items) => format!(
            "[{}{space}]",
            items.iter().map(|item| respelled(item, dice)).collect::<Vec<_>>().join(",")
        ),
        Value::Object(members) => {
            let mut members: Vec<_> = members.iter().map(|member| (dice(), member)).collect();
            members.sort_by_key(|(order, _)| *order);
            let mut written = Vec::new();
            for (_, (key, value)) in members {
                let mut name = || respelled(&key.as_str().into(), dice);
                let (first, last) = (name(), name());
                if dice().is_multiple_of(8) {
                    written.push(format!(
                        "{first}:{}",
                        ["null", "\"decoy\"", r#"{"labels":{"a":"decoy"}}"#]
                            [usize::from(dice() % 3)]
                    ));
                }
                written.push(format!("{last}:{}", respelled(value, dice)));
            }
            format!("{{{}{space}}}", written.join(","))
        }
        other => other.to_string(),
    };
    format!("{space}{text}{space}")
}
