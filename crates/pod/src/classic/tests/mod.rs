//! A snapshot of each kind of pod, and a test for each rule that a snapshot would hide.

mod network;
mod registration;
mod rules;
mod shared_folders;

use clap::Parser;
use paddock_api::names::{annotation, label};
use serde_json::json;

use super::*;
use crate::template::named;

const HOOK: &str = "--runner-status-update-hook";

/// The inputs of a [`Blueprint`], owned.
struct Case {
    runner: Runner,
    set: Option<RunnerSet>,
    defaults: PodDefaults,
    secret_keys: &'static [&'static str],
}

impl Case {
    /// A Runner of the organisation `acme`, unless the spec names a repository.
    fn runner(mut spec: Value) -> Self {
        if spec.get("repository").is_none() {
            spec["organization"] = "acme".into();
        }
        let metadata = json!({ "name": "ci-bcdfg", "namespace": "ci", "uid": "runner-uid" });
        let runner = serde_json::from_value(json!({ "metadata": metadata, "spec": spec })).unwrap();
        Self { runner, set: None, defaults: defaults(&[]), secret_keys: &[] }
    }

    fn set(spec: &Value) -> Self {
        let mut case = Self::runner(spec.clone());
        case.runner.spec = paddock_api::RunnerSpec { config: case.runner.spec.config, ..Default::default() };
        case.runner.metadata.name = Some("ci-bcdfg-0".into());
        case.runner.metadata.labels = Some([(label::RUNNER_SET_NAME.into(), "ci".into())].into());
        case.runner.metadata.annotations = Some([(annotation::SLOT.into(), "3".into())].into());
        case.set = Some(serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap());
        case
    }

    fn flags(self, flags: &[&str]) -> Self {
        Self { defaults: defaults(flags), ..self }
    }

    fn blueprint(&self) -> Blueprint<'_> {
        let hookd_url = Some("http://hookd.paddock-system.svc:8090");
        Blueprint { runner: &self.runner, set: self.set.as_ref(), defaults: &self.defaults, hookd_url }
    }

    fn render(&self) -> Result<Value, Problem> {
        let blueprint = self.blueprint();
        let claims = Vec::from_iter(self.set.as_ref().map(|_| ("cache".into(), "cache-ci-3".into())));
        let account = blueprint.needs_service_account().then(|| self.runner.name_str());
        blueprint.render("https://github.example/", self.secret_keys, &claims, account)
    }

    fn pod(&self) -> Value {
        self.render().unwrap()
    }

    fn container(&self, name: &str) -> Value {
        let spec = base::object(self.pod()["spec"].take());
        named(&spec, "containers", name).or(named(&spec, "initContainers", name)).cloned().unwrap_or_default()
    }

    /// A variable's value, or where it comes from.
    fn env(&self, container: &str, name: &str) -> Value {
        let entry = named(&base::object(self.container(container)), "env", name).cloned().unwrap_or_default();
        entry.get("value").unwrap_or(&entry["valueFrom"]).clone()
    }

    fn warnings(&self) -> Vec<String> {
        self.blueprint().settings_without_effect().into_iter().map(|it| it.message).collect()
    }

    /// Without the text of our scripts, and without our version.
    fn snapshot(&self) -> String {
        let pod = self.pod().to_string();
        let without = |pod: String, script: &str| pod.replace(&json!(script).to_string(), "\"SCRIPT\"");
        let pod =
            [include_str!("../../job-hook.sh"), include_str!("../prepare.sh")].into_iter().fold(pod, without);
        let pod = pod.replace(concat!("paddock/", env!("CARGO_PKG_VERSION")), "paddock/VERSION");
        outline(&serde_json::from_str(&pod).unwrap(), 0)
    }
}

/// One line for each value that is short enough, which keeps a pod on one screen.
fn outline(value: &Value, depth: usize) -> String {
    let line = |head: &str, it| format!("\n{}{head}{}", "  ".repeat(depth), outline(it, depth + 1));
    match value {
        _ if value.to_string().len() <= 110 => format!(" {value}"),
        Value::Object(fields) => fields.iter().map(|(key, it)| line(&format!("{key}:"), it)).collect(),
        Value::Array(entries) => entries.iter().map(|it| line("-", it)).collect(),
        _ => format!(" {value}"),
    }
}

fn defaults(flags: &[&str]) -> PodDefaults {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        defaults: PodDefaults,
    }
    Flags::parse_from(["controller"].iter().chain(flags)).defaults
}

fn work_claim(mode: &str) -> Value {
    json!({ "storageClassName": "fast", "accessModes": [mode], "resources": { "requests": { "storage": "1Gi" } } })
}

#[test]
fn docker_as_a_sidecar() {
    let case = Case::runner(json!({
        "labels": ["big", " Shared "],
        "group": "platform",
        "dockerMTU": 1400,
        "githubAPICredentialsFrom": { "secretRef": { "name": "acme-app" } },
        "env": [{ "name": "MINE", "value": "1" }],
        "dockerEnv": [{ "name": "DOCKERS", "value": "2" }],
        "resources": { "limits": { "cpu": "2" } },
        "dockerdContainerResources": { "limits": { "cpu": "1" } },
        "initContainers": [{ "name": "warm-up", "image": "busybox" }],
        "sidecarContainers": [{ "name": "cache", "image": "cache", "fieldFromTheFuture": true }],
        "priorityClassName": "batch",
    }));
    let flags = [
        "--common-runner-labels=shared,eu",
        "--runner-image-pull-secret=registry",
        "--docker-registry-mirror=https://mirror.example",
    ];
    insta::assert_snapshot!(case.flags(&flags).snapshot());
}

#[test]
fn docker_in_the_runner() {
    let case = Case::runner(json!({
        "dockerdWithinRunnerContainer": true,
        "dockerEnabled": false,
        "image": "runner-dind",
        "dockerMTU": 1400,
        "dockerRegistryMirror": "https://mirror.example",
        "volumeSizeLimit": "4Gi",
        "volumeStorageMedium": "Memory",
    }));
    insta::assert_snapshot!(case.snapshot());
}

#[test]
fn no_docker() {
    let case = Case::runner(json!({
        "repository": "acme/web",
        "dockerEnabled": false,
        "ephemeral": false,
        "volumeSizeLimit": "0Gi",
    }));
    insta::assert_snapshot!(case.snapshot());
}

#[test]
fn kubernetes_mode() {
    let case = Case::runner(json!({
        "containerMode": "kubernetes",
        "dockerdWithinRunnerContainer": true,
        "workDir": "/work",
        "workVolumeClaimTemplate": work_claim("ReadWriteOnce"),
        "containers": [{ "name": "docker" }, { "name": "helper", "image": "helper" }, { "name": "runner" }],
    }));
    insta::assert_snapshot!(case.snapshot());
    assert!(case.blueprint().uses_container_hooks());
}

#[test]
fn a_runner_set_with_the_status_hook() {
    let case = Case::set(&json!({
        "serviceName": "ci",
        "template": {
            "metadata": {
                "labels": { "app": "ci", label::RUNNER_SET_NAME: "another" },
                "annotations": { annotation::UPDATE_STATUS_PATH: " /opt/bin/update-status, " },
            },
            "spec": {
                "restartPolicy": "Always",
                "containers": [
                    { "name": "docker", "image": "dind", "args": ["--debug"] },
                    { "name": "runner", "image": "runner:ubuntu-24.04", "imagePullPolicy": "Never" },
                ],
                "volumes": [{ "name": "cache", "emptyDir": {} }],
            },
        },
    }));
    let case = case.flags(&[HOOK]);
    insta::assert_snapshot!(case.snapshot());
    assert!(case.blueprint().reports_status());
    assert!(!Blueprint { hookd_url: None, ..case.blueprint() }.reports_status());
}

#[test]
fn windows() {
    let case = Case::runner(json!({
        "repository": "acme/web",
        "image": "runner:windows",
        "dockerdWithinRunnerContainer": true,
        "nodeSelector": { "kubernetes.io/os": "windows" },
    }));
    let case = Case { secret_keys: network::ALL_KEYS, ..case.flags(&[HOOK]) };
    insta::assert_snapshot!(case.snapshot());
    assert!(!case.blueprint().reports_status());
}
