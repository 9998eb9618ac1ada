use serde_json::{Map, Value, json};

pub const OS_LABEL: &str = "kubernetes.io/os";

/// Whether a pod with this `os.name`, `nodeSelector` and `affinity.nodeAffinity` runs on Windows.
pub fn selects_windows(
    os_name: Option<&str>,
    node_selector: Option<&Map<String, Value>>,
    node_affinity: Option<&Value>,
) -> bool {
    let selected = node_selector.and_then(|selector| selector.get(OS_LABEL)?.as_str());
    let required = "/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
    let terms = node_affinity.and_then(|it| it.pointer(required)?.as_array()).into_iter().flatten();
    let mut expressions = terms.filter_map(|term| term["matchExpressions"].as_array()).flatten();
    os_name.into_iter().chain(selected).any(|os| os.eq_ignore_ascii_case("windows"))
        || expressions
            .any(|it| it["key"] == OS_LABEL && it["operator"] == "In" && it["values"] == json!(["windows"]))
}
