//! The hand-written JSON scanner, against serde_json.

#[path = "support/oracle.rs"]
mod oracle;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

fn value() -> impl Strategy<Value = Value> {
    let text = "[a-c\"\\\\/{}\\[\\],: \\x00-\\x1f\\x7fé😀]{0,40}";
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        text.prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 60, 6, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(Value::from),
            btree_map(text, inner, 0..6).prop_map(Value::from_iter)
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn valid_texts_read_as_serde_json_reads_them(value in value()) {
        oracle::assert_agrees(value.to_string().as_bytes());
        oracle::assert_agrees(format!(" {value:#}\n").as_bytes());
    }

    #[test]
    fn damaged_texts_are_judged_as_serde_json_judges_them(value in value(), at: usize, patch in "[\\[\\]{}\",:\\\\u0-9deE.+\\- \\x00\\x0c]{0,3}") {
        let mut bytes = value.to_string().into_bytes();
        let at = at % bytes.len();
        oracle::assert_agrees(&bytes[..at]);
        bytes.splice(at..=at, patch.bytes());
        oracle::assert_agrees(&bytes);
    }
}

#[test]
fn the_corners_of_the_grammar_are_judged_as_serde_json_judges_them() {
    let texts = r#"-0 01 - 1. .5 1e 1E+2 1e-0 +1 tru nulll [1,] [,] [1}  {"a"} {"a":} {"a":1,} {1:1} {"a":1,"a":2} {}{} []] "\ud83d\ude00" "\ud83d" "\ude00" "\ud83d\u0041" "\u00g0" "\u+041" "\x" "\"#;
    for text in texts.split(' ').chain(["\u{feff}1", "1\0", "\x0c1", "[\x0b]"]) {
        oracle::assert_agrees(text.as_bytes());
    }
}
