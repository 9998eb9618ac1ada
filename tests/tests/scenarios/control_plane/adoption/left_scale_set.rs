//! A scale set as ARC leaves it: one busy runner, one idle, and a listener that holds the session.

use paddock_tests::cluster::{Api, Kind};
use paddock_tests::{Pool, merged};

use super::arc::{Listening, child_of, owned_by};
use super::gitops::tracked;
use crate::prelude::*;

pub const RELEASE_FINALIZER: &str = "ephemeralrunner.actions.github.com/finalizer";
pub const LATER_FINALIZER: &str = "ephemeralrunnerset.actions.github.com/finalizer";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Era {
    /// 0.11: the JIT config in the status, no job ID, failures as booleans, and a copy of the credential.
    Oldest,
    /// 0.14, caught in a rollout: two pools, and a failed runner that it keeps for ever.
    Release,
    /// Since then: the pool has the set's name, and a finalizer of its own.
    Later,
}

pub struct Left<'a> {
    pub set: ScaleSet<'a>,
    pub manifest: (Kind, Value),
    pub listening: Listening,
    pub listener: String,
    pub job: i64,
    pub busy: Object,
    pub idle: Object,
}

/// Needs the Secret `login`. The listener's objects go to `home`, ARC's namespace.
pub fn leave<'a>(s: &'a Scenario, home: &Api, name: &str, era: Era) -> Result<Left<'a>> {
    let manifest = manifest(s, name, era);
    let listening = Listening::start(s, name)?;
    s.api.apply(kinds::SCALE_SETS, &manifest)?;
    let annotations = json!({
        "runner-scale-set-id": listening.id.to_string(),
        "actions.github.com/runner-scale-set-name": name,
        "actions.github.com/runner-group-name": "Default",
    });
    let finalizers = ["autoscalingrunnerset.actions.github.com/finalizer"];
    let marks = json!({"metadata": {"annotations": annotations, "finalizers": finalizers}});
    let object = s.api.patch(kinds::SCALE_SETS, name, &marks)?;
    let (set, maker) =
        (Pool::of(s, kinds::SCALE_SETS, name), Maker { s, era, set: &object, listening: &listening });

    let older =
        (era == Era::Release).then(|| maker.pool("bbbbb", "localhost/paddock-runner:old", 1)).transpose()?;
    let newest = maker.pool("ccccc", "localhost/paddock-runner:dev", 2)?;
    let job = set.queue(set.job().hold())?.remove(0);
    listening.poll()?;
    let busy = maker.runner(older.as_ref().unwrap_or(&newest), "busy")?;
    s.github.wait_until_running(job)?;
    let job_fields = match era {
        Era::Oldest => json!({"jobRequestId": job}),
        _ => json!({"jobId": s.github.job(job)?.uuid}),
    };
    s.api.patch(kinds::RUNNERS, &format!("{}/status", busy.name()), &json!({"status": job_fields}))?;
    let idle = maker.runner(&newest, "idle")?;
    if era == Era::Release {
        maker.runner_object(&newest, "failed", &json!({"phase": "Failed", "reason": "InvalidPod"}))?;
    }
    let listener = maker.listener(home, &newest)?;
    set.wait_for_runners(2)?;
    Ok(Left { set, manifest: (kinds::SCALE_SETS, manifest), listening, listener, job, busy, idle })
}

fn manifest(s: &Scenario, name: &str, era: Era) -> Value {
    let version = ["0.11.0", "0.14.2", "0.15.0"][era as usize];
    let runner = json!({"resources": {"requests": {"cpu": "0.01", "memory": "1024Ki"}}, "tty": false});
    tracked(&json!({
        "apiVersion": "actions.github.com/v1alpha1",
        "kind": "AutoscalingRunnerSet",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/version": version}},
        "spec": {
            "githubConfigUrl": s.url_of("acme/"),
            "githubConfigSecret": "login",
            "minRunners": 1,
            "template": pod_template(&runner, &json!({"restartPolicy": "Never"})),
        },
    }))
}

struct Maker<'a> {
    s: &'a Scenario,
    era: Era,
    set: &'a Object,
    listening: &'a Listening,
}

impl Maker<'_> {
    fn labels(&self) -> Value {
        json!({
            "actions.github.com/scale-set-name": self.set.name(),
            "actions.github.com/scale-set-namespace": self.s.api.namespace(),
        })
    }

    /// Its template is the user's after a trip through Go's types.
    fn pool(&self, suffix: &str, image: &str, replicas: usize) -> Result<Object> {
        let runner = json!({"image": image, "resources": {"requests": {"cpu": "10m", "memory": "1Mi"}}});
        let runner = json!({
            "githubConfigUrl": self.set["spec"]["githubConfigUrl"],
            "githubConfigSecret": "login",
            "runnerScaleSetId": self.listening.id,
            "metadata": {},
            "spec": pod_template(&runner, &json!({"restartPolicy": "Never"}))["spec"],
        });
        let of_era = match self.era {
            Era::Later => {
                json!({"name": self.set.name(), "generateName": null, "finalizers": [LATER_FINALIZER]})
            }
            _ => {
                json!({"finalizers": [RELEASE_FINALIZER], "annotations": {"actions.github.com/runner-spec-hash": suffix}})
            }
        };
        let metadata =
            merged(&merged(&child_of(self.set, suffix), &json!({"labels": self.labels()})), &of_era);
        let spec = json!({"replicas": replicas, "patchID": 7, "ephemeralRunnerSpec": runner});
        self.s.api.create(kinds::POOLS, &custom("EphemeralRunnerSet", &metadata, &spec))
    }

    fn runner_object(&self, pool: &Object, role: &str, status: &Value) -> Result<Object> {
        let finalizers =
            [RELEASE_FINALIZER, "ephemeralrunner.actions.github.com/runner-registration-finalizer"];
        let own = json!({"labels": self.labels(), "finalizers": finalizers});
        let metadata = merged(&child_of(pool, &format!("runner-{role}")), &own);
        let runner = custom("EphemeralRunner", &metadata, &pool["spec"]["ephemeralRunnerSpec"]);
        let runner = self.s.api.create(kinds::RUNNERS, &runner)?;
        self.s.api.patch(kinds::RUNNERS, &format!("{}/status", runner.name()), &json!({"status": status}))
    }

    /// Returns the pod.
    fn runner(&self, pool: &Object, role: &str) -> Result<Object> {
        let name = format!("{}-runner-{role}", pool.name());
        let jit = self.listening.register(&name)?;
        let (id, config) = (&jit["runner"]["id"], &jit["encodedJITConfig"]);
        let (status, data) = match self.era {
            Era::Oldest => (json!({"runnerJITConfig": config, "failures": {"pod-uid": true}}), json!({})),
            _ => (json!({}), json!({"runnerId": id.to_string(), "runnerName": name})),
        };
        let status =
            merged(&status, &json!({"phase": "Running", "ready": true, "runnerId": id, "runnerName": name}));
        let runner = self.runner_object(pool, role, &status)?;

        let metadata = json!({"name": name, "ownerReferences": owned_by(&runner)});
        let data = merged(&data, &json!({"jitToken": config}));
        self.s.api.create(kinds::SECRETS, &json!({"metadata": metadata, "stringData": data}))?;
        let mut spec = runner["spec"]["spec"].clone();
        let from_secret = json!({"secretKeyRef": {"name": name, "key": "jitToken"}});
        spec["containers"][0]["env"] =
            json!([{"name": "ACTIONS_RUNNER_INPUT_JITCONFIG", "valueFrom": from_secret}]);
        let labels = merged(&self.labels(), &json!({"actions-ephemeral-runner": "True"}));
        self.s.api.create(
            kinds::PODS,
            &json!({"metadata": merged(&metadata, &json!({"labels": labels})), "spec": spec}),
        )
    }

    fn listener(&self, home: &Api, pool: &Object) -> Result<String> {
        let namespace = self.s.api.namespace();
        let digest = match self.era {
            Era::Oldest => digest(namespace),
            _ => digest(&format!("{namespace}@@{}", self.set.text("/spec/githubConfigUrl"))),
        };
        let name = format!("{}-{digest}-listener", self.set.name());
        let spec = json!({
            "autoscalingRunnerSetNamespace": namespace,
            "autoscalingRunnerSetName": self.set.name(),
            "ephemeralRunnerSetName": pool.name(),
            "runnerScaleSetId": self.listening.id,
            "image": "localhost/arc:dev",
        });
        let metadata =
            json!({"name": name, "finalizers": ["autoscalinglistener.actions.github.com/finalizer"]});
        let listener = home.create(kinds::LISTENERS, &custom("AutoscalingListener", &metadata, &spec))?;

        let owned = |name: &str| json!({"metadata": {"name": name, "ownerReferences": owned_by(&listener)}});
        let containers = json!([{"name": "listener", "image": "localhost/arc:dev"}]);
        home.create(kinds::SERVICE_ACCOUNTS, &owned(&name))?;
        home.create(kinds::SECRETS, &owned(&format!("{name}-config")))?;
        home.create(kinds::PODS, &merged(&owned(&name), &json!({"spec": {"containers": containers}})))?;
        if self.era == Era::Oldest {
            home.create(kinds::SECRETS, &owned(&name))?;
        }

        let metadata = json!({"name": name, "labels": {"auto-scaling-listener-name": name}});
        let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name});
        self.s.api.create(kinds::ROLES, &json!({"metadata": metadata}))?;
        self.s.api.create(kinds::ROLE_BINDINGS, &json!({"metadata": metadata, "roleRef": role}))?;
        Ok(name)
    }
}

pub fn custom(kind: &str, metadata: &Value, spec: &Value) -> Value {
    json!({"apiVersion": "actions.github.com/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

/// ARC's, worked out here a second time: FNV-1a in decimal, each digit replaced by a letter.
fn digest(text: &str) -> String {
    let hash =
        text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash.to_string()
        .bytes()
        .take(8)
        .map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')]))
        .collect()
}
