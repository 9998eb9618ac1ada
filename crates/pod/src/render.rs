//! The pod for one runner: the user's template, and a small step for each thing that Paddock adds.

use paddock_api::names::{label, secret_key};
use paddock_api::{EphemeralRunner, Problem};
use paddock_kube::Object;
use serde_json::{Value, json};

use super::template::{from_secret, user_agent};
use super::{Template, job_hooks};

const JIT_CONFIG: &str = "ACTIONS_RUNNER_INPUT_JITCONFIG";

pub fn render(runner: &EphemeralRunner, hookd_url: Option<&str>) -> Result<Value, Problem> {
    let mut pod = Template::of(&runner.spec)?;
    pod.inherit_metadata(runner);
    pod.labels.insert(label::EPHEMERAL_RUNNER.into(), "True".into());
    pod.never_restart();
    add_jit_config(&mut pod, runner)?;
    add_proxy(&mut pod, runner)?;
    if let Some(url) = hookd_url.filter(|_| pod.wants_job_hooks() && !pod.is_windows()) {
        job_hooks::add(&mut pod, url)?;
    }
    pod.into_pod(runner)
}

fn add_jit_config(pod: &mut Template, runner: &EphemeralRunner) -> Result<(), Problem> {
    pod.env()?.retain(|variable| variable["name"] != JIT_CONFIG);
    pod.default_env(from_secret(JIT_CONFIG, runner.name_str(), secret_key::JIT_CONFIG))?;
    pod.default_env(user_agent())?;
    // Without this, a runner whose version GitHub refuses exits 0 like any other.
    pod.default_env(json!({ "name": "ACTIONS_RUNNER_RETURN_VERSION_DEPRECATED_EXIT_CODE", "value": "1" }))
}

/// By reference, because a proxy's URL may hold its password.
fn add_proxy(pod: &mut Template, runner: &EphemeralRunner) -> Result<(), Problem> {
    let secret = &runner.spec.proxy_secret_ref;
    let Some(proxy) = runner.spec.github.proxy.as_ref().filter(|_| !secret.is_empty()) else { return Ok(()) };
    let variables = [
        ("http_proxy", proxy.http.is_some()),
        ("https_proxy", proxy.https.is_some()),
        ("no_proxy", !proxy.no_proxy.is_empty()),
    ];
    (variables.into_iter())
        .filter(|(_, configured)| *configured)
        .try_for_each(|(name, _)| pod.default_env(from_secret(name, secret, name)))
}

#[cfg(test)]
mod tests {
    use paddock_api::Reason;
    use paddock_api::names::annotation;

    use super::*;

    const HOOKD: Option<&str> = Some("http://hookd:8090");

    fn runner(spec: &Value) -> EphemeralRunner {
        let metadata = json!({
            "name": "ci-runner-bcdfg", "namespace": "ci", "uid": "runner-uid",
            "labels": { "team": "inherited", "app": "ci", "argocd.argoproj.io/instance": "ci" },
            "annotations": { annotation::REVISION: "0123abcd", annotation::SEQUENCE: "3", annotation::PATCH_ID: "2" },
        });
        serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap()
    }

    fn with_hooks(pod_spec: &Value) -> EphemeralRunner {
        runner(&json!({ "metadata": { "annotations": { annotation::JOB_HOOKS: "True" } }, "spec": pod_spec }))
    }

    #[test]
    fn a_pod_with_any_privileged_container_is_labelled() {
        let label = |field: &str, privileged: bool| {
            let mut spec = json!({ "containers": [{ "name": "runner" }], "initContainers": [] });
            let docker = json!({ "name": "dind", "securityContext": { "privileged": privileged } });
            spec[field].as_array_mut().unwrap().push(docker);
            let pod = render(&runner(&json!({ "spec": spec })), None).unwrap();
            pod["metadata"]["labels"][label::PRIVILEGED].clone()
        };
        assert_eq!([label("containers", true), label("initContainers", true)], ["true", "true"]);
        assert_eq!(label("containers", false), Value::Null);
    }

    #[test]
    fn a_template_passes_through_with_what_the_runner_needs() {
        let runner = runner(&json!({
            "proxy": { "https": { "url": "http://proxy:3128" }, "noProxy": ["internal"] },
            "proxySecretRef": "ci-proxy",
            "metadata": { "labels": { "team": "web", label::EPHEMERAL_RUNNER: "no" } },
            "spec": {
                "restartPolicy": "OnFailure",
                "fieldFromTheFuture": true,
                "containers": [
                    { "name": "cache", "image": "cache" },
                    { "name": "runner", "image": "runner", "env": [{ "name": "no_proxy", "value": "mine" }] },
                ],
            },
        }));
        insta::assert_yaml_snapshot!(render(&runner, HOOKD).unwrap());
    }

    #[test]
    fn job_hooks_chain_to_the_templates_own() {
        let own = json!({ "name": "ACTIONS_RUNNER_HOOK_JOB_STARTED", "value": "/hooks/mine.sh" });
        let runner = json!({
            "name": "runner", "image": "runner", "env": [own], "envFrom": [{ "configMapRef": { "name": "gate" } }],
            "resources": { "limits": { "cpu": "2" } }, "securityContext": { "runAsNonRoot": true },
        });
        let spec = json!({ "initContainers": [{ "name": "dind" }], "containers": [runner] });
        let mut pod = render(&with_hooks(&spec), HOOKD).unwrap();
        let script = pod["metadata"]["annotations"][annotation::JOB_HOOK_SCRIPT].take();
        assert_eq!(script, include_str!("job-hook.sh"));
        insta::assert_yaml_snapshot!(pod["spec"]);
    }

    #[test]
    fn a_template_that_settles_both_hooks_needs_no_init_container() {
        let optional = json!({ "configMapKeyRef": { "name": "gate", "key": "hook", "optional": true } });
        for (value_from, is_needed) in [(Value::Null, false), (optional, true)] {
            let env = json!([
                { "name": "ACTIONS_RUNNER_HOOK_JOB_STARTED", "value": "" },
                { "name": "ACTIONS_RUNNER_HOOK_JOB_COMPLETED", "valueFrom": value_from },
            ]);
            let pod =
                render(&with_hooks(&json!({ "containers": [{ "name": "runner", "env": env }] })), HOOKD);
            assert_eq!(pod.unwrap()["spec"]["initContainers"].is_array(), is_needed);
        }
    }

    #[test]
    fn windows_pods_get_nothing_that_only_linux_can_run() {
        let only_windows = json!({ "key": "kubernetes.io/os", "operator": "In", "values": ["windows"] });
        let required = json!({ "nodeSelectorTerms": [{ "matchExpressions": [only_windows] }] });
        for (field, value) in [
            ("os", json!({ "name": "windows" })),
            ("nodeSelector", json!({ "kubernetes.io/os": "windows" })),
            (
                "affinity",
                json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": required } }),
            ),
        ] {
            let runner = with_hooks(&json!({ field: value, "containers": [{ "name": "runner" }] }));
            assert_eq!(render(&runner, HOOKD), render(&runner, None), "{field}");
        }
    }

    #[test]
    fn a_template_of_the_wrong_shape_is_named_and_never_panics() {
        for (pod_spec, cause) in [
            (json!({}), "no container named \"runner\""),
            (json!({ "containers": [7, { "name": "Runner" }] }), "it has [\"Runner\"]"),
            (json!({ "containers": { "name": "runner" } }), "`containers` is not a list"),
            (json!({ "containers": [{ "name": "runner", "env": { "A": "b" } }] }), "`env` is not a list"),
            (json!({ "containers": [{ "name": "runner" }], "volumes": "none" }), "`volumes` is not a list"),
        ] {
            let problem = render(&with_hooks(&pod_spec), HOOKD).unwrap_err();
            assert_eq!(problem.reason, Reason::InvalidTemplate);
            assert!(problem.message.contains(cause), "{problem}");
        }
    }
}
