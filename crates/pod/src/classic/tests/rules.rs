use paddock_api::Reason;
use paddock_api::names::annotation;
use serde_json::{Value, json};

use super::{Case, HOOK, work_claim};

#[test]
fn a_containers_own_settings_are_never_merged_with_the_specs() {
    let case = Case::runner(json!({
        "image": "from-spec",
        "imagePullPolicy": "Never",
        "env": [{ "name": "SPECS", "value": "1" }],
        "resources": { "limits": { "cpu": "2" }, "requests": { "cpu": "1" }, "claims": [{ "name": "gpu" }] },
        "imagePullSecrets": [{ "name": "own" }],
        "containers": [{
            "name": "runner", "image": "own", "env": [{ "name": "OWN", "value": "2" }],
            "resources": { "limits": { "memory": "1Gi" } },
        }],
    }));
    let case = case.flags(&["--runner-image-pull-secret=default"]);
    let runner = case.container("runner");
    assert_eq!([&runner["image"], &runner["imagePullPolicy"]], ["from-spec", "Never"]);
    assert_eq!(runner["resources"], json!({ "limits": { "memory": "1Gi" }, "requests": { "cpu": "1" } }));
    assert_eq!([case.env("runner", "OWN"), case.env("runner", "SPECS")], [json!("2"), Value::Null]);
    assert_eq!(case.pod()["spec"]["imagePullSecrets"], json!([{ "name": "own" }]));
}

#[test]
fn the_users_work_volume_and_mount_replace_ours() {
    let (volume, mount) = (
        json!({ "name": "work", "hostPath": { "path": "/ssd" } }),
        json!({ "name": "work", "mountPath": "/w" }),
    );
    let case =
        Case::runner(json!({ "volumes": [volume], "volumeMounts": [mount], "dockerVolumeMounts": [mount] }));
    let work = |list: &Value| {
        list.as_array().unwrap().iter().filter(|it| it["name"] == "work").cloned().collect::<Vec<_>>()
    };
    assert_eq!(work(&case.pod()["spec"]["volumes"]), [volume]);
    for container in ["runner", "docker"] {
        assert_eq!(json!(work(&case.container(container)["volumeMounts"])), json!([mount]));
    }
}

#[test]
fn dockers_group_follows_the_runners_image() {
    let own = json!([{ "name": "DOCKER_GROUP_GID", "value": "7" }]);
    for (spec, group) in [
        (json!({ "image": "runner:ubuntu-22.04" }), "121"),
        (json!({ "image": "runner:ubuntu-20.04" }), "1001"),
        (json!({ "image": "runner:2" }), "999"),
        (json!({ "image": "runner:ubuntu-22.04", "dockerEnv": own }), "7"),
    ] {
        assert_eq!(Case::runner(spec).flags(&["--docker-gid=999"]).env("docker", "DOCKER_GROUP_GID"), group);
    }
}

#[test]
fn an_empty_mirror_switches_the_default_off() {
    let case =
        Case::runner(json!({ "dockerRegistryMirror": "" })).flags(&["--docker-registry-mirror=https://m"]);
    let args = json!(["dockerd", "--host=unix:///run/docker.sock", "--group=$(DOCKER_GROUP_GID)"]);
    assert_eq!(case.container("docker")["args"], args);
}

#[test]
fn with_selinux_options_nothing_is_privileged() {
    let options = json!({ "seLinuxOptions": { "type": "super_t" } });
    let sidecar = Case::runner(json!({ "securityContext": options })).container("docker");
    assert_eq!(
        sidecar["securityContext"],
        json!({ "privileged": false, "seLinuxOptions": { "type": "super_t" } })
    );
    let within = Case::runner(json!({ "securityContext": options, "dockerdWithinRunnerContainer": true }));
    assert_eq!(within.container("runner")["securityContext"], json!({}));
}

#[test]
fn the_controller_always_knows_the_name_that_a_runner_registers() {
    let pod_name = json!({ "name": "POD", "valueFrom": { "fieldRef": { "fieldPath": "metadata.name" } } });
    let in_secret = json!({ "secretKeyRef": { "name": "names", "key": "name" } });
    for (mut entry, name, warnings) in [
        (json!({ "value": "" }), "ci-bcdfg", 0),
        (json!({ "value": "builder" }), "builder", 0),
        (json!({ "value": "eu-$(POD)-x" }), "eu-ci-bcdfg-x", 0),
        (pod_name.clone(), "ci-bcdfg", 0),
        (json!({ "value": "$(FROM_ELSEWHERE)" }), "ci-bcdfg", 1),
        (json!({ "valueFrom": in_secret }), "ci-bcdfg", 1),
    ] {
        entry["name"] = "RUNNER_NAME".into();
        let case = Case::runner(json!({ "env": [pod_name, entry] }));
        assert_eq!(case.container("runner")["env"][1], json!({ "name": "RUNNER_NAME", "value": name }));
        assert_eq!((case.blueprint().registered_name(), case.warnings().len()), (name.into(), warnings));
    }
}

#[test]
fn the_users_own_token_stays() {
    let reference = |name| json!({ "secretKeyRef": { "name": name, "key": "token" } });
    for (entry, token) in [
        (json!({ "name": "RUNNER_TOKEN", "valueFrom": reference("own") }), reference("own")),
        (json!({ "name": "RUNNER_TOKEN", "value": "" }), reference("ci-bcdfg")),
    ] {
        assert_eq!(Case::runner(json!({ "env": [entry] })).env("runner", "RUNNER_TOKEN"), token);
    }
}

#[test]
fn kubernetes_mode_uses_the_account_that_is_named() {
    let set = |in_set: &str, in_template: &str| {
        Case::set(&json!({
            "containerMode": "kubernetes", "workVolumeClaimTemplate": work_claim("ReadWriteMany"),
            "serviceAccountName": in_set, "template": { "spec": { "serviceAccountName": in_template } },
        }))
    };
    for (case, account) in [(set("a", "b"), "a"), (set("", "b"), "b"), (set("", ""), "ci-bcdfg-0")] {
        assert_eq!(case.pod()["spec"]["serviceAccountName"], account);
        assert_eq!(case.env("runner", "ACTIONS_RUNNER_REQUIRE_SAME_NODE"), "false");
    }
}

#[test]
fn kubernetes_mode_refuses_a_name_that_no_label_can_hold() {
    let spec =
        json!({ "containerMode": "kubernetes", "workVolumeClaimTemplate": work_claim("ReadWriteOnce") });
    let mut case = Case::runner(spec);
    case.runner.metadata.name = Some("a".repeat(64));
    assert!(case.render().unwrap_err().message.contains("at most 63 characters"));
}

#[test]
fn settings_without_effect_are_named() {
    let case = Case::runner(json!({
        "repository": "acme/web",
        "group": "platform",
        "containerMode": "dind",
        "dockerEnabled": true,
        "nodeSelector": { "kubernetes.io/os": "windows" },
        "workVolumeClaimTemplate": work_claim("ReadWriteOnce"),
        "ephemeralContainers": [{ "name": "debug" }],
        "env": [{ "name": "RUNNER_LABELS", "value": "mine" }, { "name": "RUNNER_EPHEMERAL", "value": "true" }],
    }));
    let warnings = case.warnings();
    let named: Vec<_> = warnings.iter().filter_map(|it| it.split(" has no effect").next()).collect();
    let fields =
        ["group", "containerMode", "dockerEnabled", "workVolumeClaimTemplate", "ephemeralContainers"];
    assert_eq!(named, [&fields[..], &["The variable RUNNER_LABELS"]].concat());
    assert_eq!(
        [case.container("docker"), case.pod()["spec"]["ephemeralContainers"].take()],
        [(); 2].map(|()| Value::Null)
    );
    assert_eq!(Case::runner(json!({ "group": "platform" })).warnings(), [""; 0]);
}

#[test]
fn a_spec_that_cannot_work_is_refused_with_its_cause() {
    let in_kubernetes_mode = |mode, field: &str, value| json!({ "containerMode": "kubernetes", "workVolumeClaimTemplate": work_claim(mode), field: value });
    let windows = json!({ "kubernetes.io/os": "windows" });
    for (spec, cause) in [
        (json!({ "enterprise": "megacorp" }), "exactly one of"),
        (json!({ "repository": " " }), "exactly one of"),
        (json!({ "volumeSizeLimit": 0 }), "volumeSizeLimit is zero"),
        (json!({ "containerMode": "Kubernetes" }), "needs a workVolumeClaimTemplate"),
        (in_kubernetes_mode("ReadOnlyMany", "env", json!([])), "is [\"ReadOnlyMany\"]"),
        (in_kubernetes_mode("ReadWriteOnce", "volumes", json!([{ "name": "work" }])), "Remove the volume"),
        (in_kubernetes_mode("ReadWriteOnce", "nodeSelector", windows), "asks for Windows"),
    ] {
        let problem = Case::runner(spec).render().unwrap_err();
        assert!(problem.reason == Reason::InvalidSpec && problem.message.contains(cause), "{problem}");
    }
}

#[test]
fn a_template_of_the_wrong_shape_is_named_and_never_panics() {
    for (template, cause) in [
        (json!({ "spec": { "containers": { "name": "runner" } } }), "`containers` is not a list"),
        (
            json!({ "spec": { "containers": [7, { "name": "docker", "args": "-D" }] } }),
            "`args` is not a list",
        ),
        (
            json!({ "spec": { "containers": [{ "name": "runner", "env": { "A": "b" } }] } }),
            "`env` is not a list",
        ),
        (json!({ "metadata": { "labels": ["a"] } }), "labels is not a map"),
        (json!({ "metadata": { "annotations": { annotation::UPDATE_STATUS_PATH: "bin" } } }), "full path"),
    ] {
        let case = Case::set(&json!({ "template": template })).flags(&[HOOK]);
        let problem = case.render().unwrap_err();
        assert!(problem.reason == Reason::InvalidTemplate && problem.message.contains(cause), "{problem}");
        assert_eq!(case.blueprint().registered_name(), "ci-bcdfg-0");
    }
}
