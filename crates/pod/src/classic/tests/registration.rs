use paddock_api::names::annotation;
use paddock_api::secret_references;
use serde_json::{Value, json};

use super::Case;
use super::network::ALL_KEYS;

fn switched(value: &str, spec: Value) -> Case {
    let mut case = Case { secret_keys: ALL_KEYS, ..Case::runner(spec) };
    case.runner.metadata.annotations =
        Some([(annotation::REGISTER_IN_INIT_CONTAINER.into(), value.into())].into());
    case
}

#[test]
fn only_the_init_container_has_the_token_and_it_has_the_runners_way_to_github() {
    let case = switched(" True", json!({}));
    let pod = case.pod();
    let holders: Vec<_> = (["initContainers", "containers"].iter())
        .flat_map(|field| pod["spec"][field].as_array().unwrap())
        .map(|it| {
            (it["name"].as_str().unwrap(), secret_references(it).iter().any(|it| it.key == Some("token")))
        })
        .collect();
    assert_eq!(
        holders,
        [("paddock-prepare", false), ("paddock-register", true), ("docker", false), ("runner", false)]
    );
    assert_eq!(case.env("runner", "RUNNER_TOKEN")["secretKeyRef"]["key"], "placeholder");
    for name in ["https_proxy", "SSL_CERT_FILE", "RUNNER_NAME"] {
        assert!(!case.env("runner", name).is_null());
        assert_eq!(case.env("paddock-register", name), case.env("runner", name));
    }
    assert_eq!(case.container("paddock-register")["volumeMounts"], case.container("runner")["volumeMounts"]);
}

#[test]
fn a_token_of_the_users_own_moves_too() {
    let case = switched("true", json!({ "env": [{ "name": "RUNNER_TOKEN", "value": "own" }] }));
    assert_eq!(case.env("paddock-register", "RUNNER_TOKEN"), "own");
    assert_eq!(case.env("runner", "RUNNER_TOKEN")["secretKeyRef"]["key"], "placeholder");
}

#[test]
fn a_switch_that_cannot_work_is_refused() {
    for (value, spec, words) in [
        ("yes", json!({}), "neither"),
        ("true", json!({ "nodeSelector": { "kubernetes.io/os": "windows" } }), "needs Linux"),
        ("true", json!({ "volumeSizeLimit": "0", "dockerEnabled": false }), "volumeSizeLimit"),
    ] {
        assert!(switched(value, spec.clone()).render().unwrap_err().message.contains(words));
        assert!(switched("false", spec).container("paddock-register").is_null());
    }
}
