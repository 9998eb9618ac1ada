use std::collections::BTreeMap;

use kube::ResourceExt;
use serde_json::{Map, Value, json};

use super::Object;

/// The JSON merge patch that turns `before` into `after`; `None` if they are equal.
pub fn diff(before: &Value, after: &Value) -> Option<Value> {
    let (Value::Object(before), Value::Object(after)) = (before, after) else {
        return (before != after).then(|| after.clone());
    };
    let removed = before.keys().filter(|key| !after.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = after.iter().filter_map(|(key, value)| {
        diff(before.get(key).unwrap_or(&Value::Null), value).map(|change| (key.clone(), change))
    });
    let patch: Map<_, _> = removed.chain(changed).collect();
    (!patch.is_empty()).then_some(Value::Object(patch))
}

/// The merge patch that gives `stored` the labels, annotations and owners of `wanted`, and the same `content`.
///
/// Annotations that others have added are left alone.
pub fn update<K: Object>(
    stored: &K,
    wanted: &K,
    field: &str,
    content: impl Fn(&K) -> Value,
) -> Option<Value> {
    let ours = |object: &K| {
        let annotations: BTreeMap<_, _> =
            object.annotations().iter().filter(|(key, _)| wanted.annotations().contains_key(*key)).collect();
        let owners = object.owner_references();
        let metadata =
            json!({ "labels": object.labels(), "annotations": annotations, "ownerReferences": owners });
        json!({ "metadata": metadata, field: content(object) })
    };
    diff(&ours(stored), &ours(wanted))
}

/// A merge patch cannot store a null, so a value that holds one would never equal what was stored.
pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(key, it)| (key.clone(), without_nulls(it)))
            .collect(),
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_holds_only_what_changed() {
        let before = json!({ "same": [1], "gone": 1, "nested": { "same": 1, "list": [1, 2] } });
        let after = json!({ "same": [1], "new": {}, "nested": { "same": 1, "list": [1] } });
        assert_eq!(
            diff(&before, &after),
            Some(json!({ "gone": null, "new": {}, "nested": { "list": [1] } }))
        );
        assert_eq!(diff(&after, &after), None);
        assert_eq!(diff(&Value::Null, &after), Some(after));
    }

    #[test]
    fn nulls_go_at_every_depth() {
        assert_eq!(
            without_nulls(&json!({ "a": null, "b": [{ "c": null, "d": 1 }] })),
            json!({ "b": [{ "d": 1 }] })
        );
    }
}
