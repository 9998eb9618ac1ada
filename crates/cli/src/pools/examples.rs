//! A small cluster for tests, as the API server would list it.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Objects, Snapshot};
use crate::installation::{CONTROLLER, Installation, Service};

const NOW: i64 = 1_800_000_000;

pub fn ago(seconds: i64) -> Timestamp {
    Timestamp::from_second(NOW - seconds).unwrap()
}

pub fn condition(type_: &str, status: &str, reason: &str, message: &str) -> Value {
    let since = ago(95);
    json!({
        "type": type_, "status": status, "reason": reason, "message": message, "lastTransitionTime": since,
    })
}

/// Its UID is its name.
fn object<K: DeserializeOwned>(path: &str, owner: Option<&str>, age: i64, mut rest: Value) -> K {
    let (namespace, name) = path.split_once('/').unwrap();
    let owners =
        owner.map(|it| json!([{ "apiVersion": "", "kind": "", "name": it, "uid": it, "controller": true }]));
    rest["metadata"] = json!({
        "namespace": namespace, "name": name, "uid": name, "ownerReferences": owners,
        "creationTimestamp": ago(age), "annotations": rest["annotations"],
    });
    rest["spec"] = rest.get("spec").cloned().unwrap_or(json!({}));
    serde_json::from_value(rest).unwrap()
}

/// A busy scale set `ci/linux`, a broken one `ci/gpu`, and a full RunnerDeployment `legacy/builders`.
pub fn fleet() -> Snapshot {
    let controller = Service {
        component: CONTROLLER.into(),
        namespace: "paddock-system".into(),
        name: "paddock-controller".into(),
        arguments: vec!["--classic".into(), "--classic-credentials-secret=classic".into()],
        ready_pods: 1,
        is_led: Some(true),
        ..Service::default()
    };
    let objects = with_classic(scale_sets());
    Snapshot::of(&objects, Installation { services: vec![controller], is_complete: true }, ago(0))
}

/// The scale set `ci/linux`, once its runners have found no more room than this.
pub fn short_of_room(capacity: u32) -> Snapshot {
    let mut objects = scale_sets();
    objects.scale_sets.truncate(1);
    let limits = json!({ "minRunners": 1, "maxRunners": capacity, "limitedBy": "Capacity" });
    objects.scale_sets[0].status.as_mut().unwrap().effective_limits = serde_json::from_value(limits).unwrap();
    Snapshot::of(&objects, fleet().installation, ago(0))
}

fn scale_sets() -> Objects {
    let set = |path, mut spec: Value, ready: Value| {
        spec["githubConfigUrl"] = "https://github.example/acme/".into();
        spec["githubConfigSecret"] = "github".into();
        spec["template"] = json!({ "spec": { "containers": [{ "name": "runner", "image": "runner:1" }] } });
        let credential = json!({ "source": "Secret ci/github", "identity": "token sha256:1a2b3c4d5e6f" });
        let status = json!({ "conditions": [ready], "scaleSet": { "id": 7 }, "credential": credential });
        object(
            path,
            None,
            9000,
            json!({ "spec": spec, "status": status, "annotations": { "meta.helm.sh/release-name": "ci" } }),
        )
    };
    let child = |path, owner, replicas: u32, jobs: Value| {
        let annotations =
            json!({ "paddock.run/jobs": jobs.to_string(), "paddock.run/completed-runners": "9" });
        object(
            path,
            Some(owner),
            9000,
            json!({ "spec": { "replicas": replicas }, "annotations": annotations }),
        )
    };
    let runner = |path, age, status: Value| object(path, Some("linux-set"), age, json!({ "status": status }));
    let job = |name: &str| {
        let workflow = "acme/web/.github/workflows/ci.yaml@refs/heads/a/b";
        json!({
            "phase": "Running", "jobId": "1", "jobRepositoryName": "acme/web", "jobWorkflowRef": workflow,
            "jobDisplayName": name, "workflowRunId": 4711,
        })
    };
    let crashed = "Container runner ended with exit code 1 before it had a job. Its last words:\n\
                   no such \u{1b}[2Jdriver";
    Objects {
        scale_sets: vec![
            set(
                "ci/linux",
                json!({ "minRunners": 1, "maxRunners": 10, "runnerScaleSetLabels": ["Ubuntu"] }),
                condition("Ready", "True", "Listening", ""),
            ),
            set(
                "ci/gpu",
                json!({ "runnerScaleSetName": "Big GPU", "runnerGroup": "ml" }),
                condition("Ready", "False", "RunnerFailed", crashed),
            ),
        ],
        ephemeral_sets: vec![
            child("ci/linux-set", "linux", 4, json!({ "assigned": 3, "waitingSince": ago(4) })),
            child("ci/gpu-set", "gpu", 2, json!({ "assigned": 2, "waitingSince": ago(130) })),
        ],
        ephemeral_runners: vec![
            runner("ci/linux-0", 400, json!({ "phase": "Running", "runnerId": 9, "jobId": "0" })),
            runner("ci/linux-1", 300, job("build")),
            runner(
                "ci/linux-2",
                200,
                job("test \u{1b}]0;title\u{7}(ubuntu, stable, all features, no default features)"),
            ),
            runner("ci/linux-3", 100, json!({ "phase": "Running" })),
            runner("ci/linux-4", 4, json!(null)),
        ],
        ..Objects::default()
    }
}

fn with_classic(objects: Objects) -> Objects {
    let ready = |reason| json!([condition("Ready", "True", reason, "")]);
    let template = json!({ "spec": { "repository": "acme/web", "labels": ["docker"] } });
    let autoscaler = json!({
        "spec": {
            "scaleTargetRef": { "name": "builders" }, "minReplicas": 0, "maxReplicas": 1,
            "scaleUpTriggers": [{ "githubEvent": { "workflowJob": {} } }],
        },
        "status": { "conditions": ready("Scaling"), "jobs": {
            "1": { "repository": "acme/web", "seenAt": ago(900), "runner": "builders-0", "endedAt": ago(800) },
            "2": { "repository": "acme/web", "seenAt": ago(700), "runner": "builders-1" },
            "3": { "repository": "acme/web", "seenAt": ago(600) },
        } },
    });
    let status = json!({ "conditions": ready("Serving") });
    let deployment = json!({ "spec": { "replicas": 1, "template": template }, "status": status });
    Objects {
        deployments: vec![object("legacy/builders", None, 9000, deployment)],
        replica_sets: vec![object("legacy/builders-set", Some("builders"), 9000, json!({}))],
        runners: vec![object(
            "legacy/builders-1",
            Some("builders-set"),
            700,
            json!({ "status": { "runnerId": 1 } }),
        )],
        autoscalers: vec![object("legacy/builders-autoscaler", None, 9000, autoscaler)],
        ..objects
    }
}
