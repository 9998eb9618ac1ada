//! The three kinds of patch.

use kube::api::DynamicObject;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::kinds::Kind;

pub(super) const MERGE: &str = "application/merge-patch+json";

pub(super) fn apply(
    kind: &Kind,
    object: &DynamicObject,
    content_type: &str,
    patch: &Value,
) -> Result<DynamicObject> {
    let mut patched = json!(object);
    match content_type {
        MERGE => json_patch::merge(&mut patched, patch),
        "application/json-patch+json" => {
            let steps: json_patch::Patch = serde_json::from_value(patch.clone())?;
            json_patch::patch(&mut patched, &steps).map_err(|error| Error::new(422, error.to_string()))?;
        }
        "application/strategic-merge-patch+json" if !kind.is_custom => {
            merge_strategically(&mut patched, patch);
        }
        _ => return Err(Error::new(415, format!("a {} takes no {content_type}", kind.types.kind))),
    }
    serde_json::from_value(patched).map_err(|error| Error::new(422, error.to_string()))
}

/// Merges owner references, finalizers, conditions and webhooks, and replaces any other list.
fn merge_strategically(target: &mut Value, patch: &Value) {
    let (Some(fields), Some(changes)) = (target.as_object_mut(), patch.as_object()) else {
        return target.clone_from(patch);
    };
    for (name, change) in changes {
        let removal = name.strip_prefix("$deleteFromPrimitiveList/");
        match (fields.entry(removal.unwrap_or(name)).or_insert(Value::Null), change, name.as_str()) {
            (list, Value::Array(gone), _) if removal.is_some() => {
                list.as_array_mut().into_iter().for_each(|list| list.retain(|it| !gone.contains(it)));
            }
            (Value::Array(list), Value::Array(items), "ownerReferences") => merge_list(list, items, "/uid"),
            (Value::Array(list), Value::Array(items), "webhooks") => merge_list(list, items, "/name"),
            (Value::Array(list), Value::Array(items), "conditions") => merge_list(list, items, "/type"),
            (Value::Array(list), Value::Array(items), "finalizers") => merge_list(list, items, ""),
            (field, ..) => merge_strategically(field, change),
        }
    }
}

/// The API server puts new items first.
fn merge_list(list: &mut Vec<Value>, items: &[Value], identity: &str) {
    for item in items.iter().rev() {
        let is_same = |other: &Value| other.pointer(identity) == item.pointer(identity);
        if item.get("$patch").is_some_and(|directive| directive == "delete") {
            list.retain(|it| !is_same(it));
        } else if let Some(existing) = list.iter_mut().find(|it| is_same(it)) {
            merge_strategically(existing, item);
        } else {
            list.insert(0, item.clone());
        }
    }
}
