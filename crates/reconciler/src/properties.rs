//! The API server checks nothing inside a pod template, so one may have any shape.

use paddock_api::{EphemeralRunner, Reason};
use paddock_pod::render;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

const FIELDS: &[&str] = &[
    "name",
    "env",
    "volumes",
    "volumeMounts",
    "initContainers",
    "workingDir",
    "os",
    "nodeSelector",
    "affinity",
    "nodeAffinity",
    "restartPolicy",
    "labels",
    "value",
];

fn object(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Value> {
    btree_map(select(FIELDS), values, 0..4).prop_map(|fields| json!(fields))
}

fn any_json() -> impl Strategy<Value = Value> {
    let text = ".{0,6}|runner|windows|ACTIONS_RUNNER_HOOK_JOB_STARTED".prop_map(Value::from);
    prop_oneof![Just(Value::Null), any::<i8>().prop_map(Value::from), text].prop_recursive(
        3,
        20,
        4,
        |inner| prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), object(inner)],
    )
}

proptest! {
    #[test]
    fn a_template_is_refused_or_makes_a_pod_that_never_restarts(
        (mut spec, mut container) in (object(any_json()), object(any_json())),
        sidecar in any_json(),
        hooks: bool,
    ) {
        container["name"] = "runner".into();
        spec["containers"] = json!([sidecar, container]);
        let template = json!({"metadata": {"annotations": {"paddock.run/job-hooks": hooks.to_string()}}, "spec": spec});
        let runner: EphemeralRunner = serde_json::from_value(json!({"metadata": {"name": "a"}, "spec": template})).unwrap();
        match render(&runner, Some("http://hookd.test")) {
            Ok(pod) => prop_assert_eq!(&pod["spec"]["restartPolicy"], "Never"),
            Err(problem) => prop_assert_eq!(problem.reason, Reason::InvalidTemplate),
        }
    }
}
