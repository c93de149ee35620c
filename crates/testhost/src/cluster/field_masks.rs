//! Kubewarden's `field_masks`: dotted paths that name the fields to keep.

use serde_json::Value;

/// Without masks, everything stays. A path passes through arrays, and applies to each item.
pub(super) fn apply(value: &mut Value, masks: &[&str]) {
    if masks.is_empty() {
        return;
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| apply(item, masks)),
        Value::Object(fields) => fields.retain(|name, field| {
            let below: Vec<&str> = masks
                .iter()
                .filter_map(|mask| mask.strip_prefix(name.as_str())?.strip_prefix('.'))
                .collect();
            apply(field, &below);
            !below.is_empty() || masks.contains(&name.as_str())
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masked(masks: &[&str]) -> Value {
        let mut service = json!({
            "spec": {"selector": {"app": "web"}, "ports": [{"name": "http", "port": 80}]},
            "status": {},
        });
        apply(&mut service, masks);
        service
    }

    #[test]
    fn a_mask_keeps_its_field_whole_and_nothing_beside_it() {
        assert_eq!(masked(&["spec.selector"]), json!({"spec": {"selector": {"app": "web"}}}));
        assert_eq!(masked(&["spec.select"]), json!({"spec": {}}));
    }

    #[test]
    fn a_mask_passes_through_arrays() {
        assert_eq!(masked(&["spec.ports.port"]), json!({"spec": {"ports": [{"port": 80}]}}));
    }

    #[test]
    fn the_longer_of_two_nested_masks_wins() {
        assert_eq!(masked(&["spec", "spec.selector"]), masked(&["spec.selector"]));
    }

    #[test]
    fn no_masks_keep_everything() {
        assert_eq!(masked(&[]), masked(&["spec", "status"]));
    }
}
