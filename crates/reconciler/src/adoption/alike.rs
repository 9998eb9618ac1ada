//! Compares what a user wrote with ARC's copy of it. ARC's hashes digest Go's memory layout, and say nothing to us.
//!
//! The copy went through Go types, which add empty values, drop zero ones, and rewrite quantities.

use serde_json::Value;

/// Whether `copy` says the same as `original`.
pub fn same(copy: &Value, original: &Value) -> bool {
    match (copy, original) {
        (Value::Object(copy), Value::Object(original)) => copy.keys().chain(original.keys()).all(|key| {
            same(copy.get(key).unwrap_or(&Value::Null), original.get(key).unwrap_or(&Value::Null))
        }),
        (Value::Array(copy), Value::Array(original)) => {
            copy.len() == original.len() && copy.iter().zip(original).all(|(one, other)| same(one, other))
        }
        _ => same_value(copy, original),
    }
}

/// Whether `whole` says all that `part` does, whatever ARC and the API server have added to it.
pub fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(key, it)| includes(whole.get(key).unwrap_or(&Value::Null), it))
        }
        (Value::Array(whole), Value::Array(part)) => {
            part.iter().all(|wanted| whole.iter().any(|it| includes(it, wanted)))
        }
        _ => is_blank(part, false) || same_value(whole, part),
    }
}

fn same_value(copy: &Value, original: &Value) -> bool {
    let close = |(one, other): (f64, f64)| (one - other).abs() <= one.abs() * 1e-12;
    copy == original
        || (is_blank(copy, false) && is_blank(original, true))
        || quantity(copy).zip(quantity(original)).is_some_and(close)
}

fn is_blank(value: &Value, or_zero: bool) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(|it| is_blank(it, or_zero)),
        Value::Bool(_) | Value::Number(_) => or_zero && (*value == false || *value == 0),
    }
}

fn quantity(value: &Value) -> Option<f64> {
    value.as_str().map_or_else(|| value.as_f64(), paddock_api::parse_quantity)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_trip_through_go_changes_nothing() {
        let original = json!({
            "hostNetwork": false,
            "containers": [{ "name": "a", "env": [{ "name": "X", "value": "" }] }],
            "limits": { "cpu": 2, "gpu": "0.5", "memory": "1024Mi" },
        });
        let copy = json!({
            "metadata": { "creationTimestamp": null },
            "containers": [{ "name": "a", "env": [{ "name": "X" }], "resources": {} }],
            "limits": { "cpu": "2", "gpu": "500m", "memory": "1Gi" },
        });
        assert!(same(&copy, &original));
    }

    #[test]
    fn an_edit_does() {
        for (copy, original) in [
            (json!({ "image": "a:1" }), json!({ "image": "a:2" })),
            (json!({ "memory": "1G" }), json!({ "memory": "1Gi" })),
            (json!({ "privileged": true }), json!({ "privileged": false })),
            (json!({ "dockerEnabled": false }), json!({})),
            (json!({}), json!({ "nodeSelector": { "gpu": "true" } })),
            (json!({ "args": ["a", "b"] }), json!({ "args": ["b", "a"] })),
            (json!({ "args": ["a", "b"] }), json!({ "args": ["a"] })),
        ] {
            assert!(!same(&copy, &original), "{copy} {original}");
        }
    }

    #[test]
    fn a_completed_template_includes_the_one_that_it_was_made_from() {
        let whole =
            json!({ "dnsPolicy": "Default", "env": [{ "name": "A", "value": "1" }, { "name": "B" }] });
        assert!(includes(&whole, &json!({ "dnsPolicy": "", "env": [{ "name": "B" }], "hostPID": false })));
        assert!(!includes(&whole, &json!({ "env": [{ "name": "A", "value": "2" }] })));
        assert!(!includes(&whole, &json!({ "tolerations": [{ "key": "gpu" }] })));
    }

    proptest::proptest! {
        #[test]
        fn a_quantity_is_the_same_in_a_smaller_unit(amount in 1_u64..1_000_000) {
            for (large, small, factor) in [("", "m", 1000), ("G", "M", 1000), ("Gi", "Mi", 1024), ("Ki", "", 1024)] {
                let original = json!(format!("{amount}{large}"));
                assert!(same(&json!(format!("{}{small}", amount * factor)), &original));
                assert!(!same(&json!(format!("{}{small}", amount * factor + 1)), &original));
            }
        }

        #[test]
        fn no_text_without_a_digit_is_a_quantity(text in "[^0-9]{0,8}") {
            assert_eq!(quantity(&json!(text)), None);
        }
    }
}
