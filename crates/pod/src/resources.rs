//! What containers request.

#![expect(clippy::indexing_slicing, reason = "a JSON field that is missing reads as null")]

use paddock_api::parse_quantity;
use serde_json::{Value, json};

use crate::template::items;

/// Of one resource. A request that is left out equals the limit.
pub fn requested(containers: &[Value], resource: &str) -> f64 {
    let of = |it: &Value| amount(it, "requests", resource).or_else(|| amount(it, "limits", resource));
    containers.iter().filter_map(of).sum()
}

pub fn resource_names(container: &Value) -> impl Iterator<Item = &String> {
    let lists = ["requests", "limits"].map(|it| container["resources"][it].as_object());
    lists.into_iter().flatten().flat_map(serde_json::Map::keys)
}

pub fn amount(container: &Value, list: &str, resource: &str) -> Option<f64> {
    let quantity = &container["resources"][list][resource];
    quantity.as_f64().or_else(|| parse_quantity(quantity.as_str()?))
}

/// Containers that together request at least what a pod with this spec does.
pub fn sizing(spec: &Value) -> Vec<Value> {
    let (sidecars, one_off): (Vec<_>, Vec<_>) =
        items(&spec["initContainers"]).iter().cloned().partition(|it| it["restartPolicy"] == "Always");
    let mut all = [items(&spec["containers"]), &sidecars].concat();
    for alone in one_off.into_iter().chain([json!({ "resources": spec["resources"] })]) {
        let is_larger = |name: &String| requested(std::slice::from_ref(&alone), name) > requested(&all, name);
        if resource_names(&alone).any(is_larger) {
            all.push(alone);
        }
    }
    all
}
