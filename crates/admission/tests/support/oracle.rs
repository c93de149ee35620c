//! Compares the scanner with serde_json. The fuzz target includes this file too.

use propagator_admission::json::{Document, Json, write_string};
use serde_json::Value;

pub fn assert_agrees(bytes: &[u8]) {
    let shown = String::from_utf8_lossy(bytes);
    match (Document::parse(bytes), serde_json::from_slice::<Value>(bytes)) {
        (Ok(document), Ok(expected)) => assert_eq!(rebuilt(document.root()), expected, "{shown}"),
        (Err(_), Err(_)) => {}
        (Err(error), Ok(_)) => panic!("{shown} is valid, but: {error}"),
        (Ok(_), Err(error)) => {
            // serde_json's own limits, which JSON does not have.
            let error = error.to_string();
            assert!(
                error.starts_with("recursion limit") || error.starts_with("number out of range"),
                "{shown}: {error}"
            );
        }
    }
}

fn rebuilt(json: Json<'_>) -> Value {
    if json.is_object() {
        for (key, value) in json.sorted_members() {
            assert_eq!(json.get(&key).map(Json::text), Some(value.text()));
        }
        json.members().map(|(key, value)| (key, rebuilt(value))).collect()
    } else if json.is_array() {
        json.items().map(rebuilt).collect()
    } else if let Some(text) = json.as_str() {
        let mut written = String::new();
        write_string(&mut written, &text);
        serde_json::from_str(&written).unwrap()
    } else {
        serde_json::from_str(json.text()).unwrap()
    }
}
