//! Classic pools as ARC leaves them. Every pod really registers, with a token in its spec.

use paddock_tests::merged;

use super::arc::{self, child_of, owned_by};
use crate::prelude::*;

pub fn custom(kind: &str, metadata: &Value, spec: &Value) -> Value {
    json!({"apiVersion": "actions.summerwind.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

pub struct Maker<'a> {
    s: &'a Scenario,
    token: Value,
}

impl<'a> Maker<'a> {
    pub fn new(s: &'a Scenario) -> Result<Self> {
        Ok(Self { s, token: arc::registration_token(s)? })
    }

    /// Its template is the deployment's after a trip through Go's types, with `changes`.
    pub fn replica_set(&self, deployment: &Object, hash: &str, changes: &Value) -> Result<Object> {
        let labels = json!({"runner-deployment-name": deployment.name(), "runner-template-hash": hash});
        let by_go = json!({"image": "", "resources": {}, "dockerdContainerResources": {}});
        let runner = merged(&merged(&deployment["spec"]["template"]["spec"], &by_go), changes);
        let spec = json!({
            "replicas": deployment["spec"]["replicas"],
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": runner},
        });
        let metadata = merged(&child_of(deployment, hash), &json!({"labels": labels}));
        self.s.api.create(kinds::REPLICA_SETS, &custom("RunnerReplicaSet", &metadata, &spec))
    }

    /// Returns the pod. `metadata` is laid over the pod's.
    pub fn runner(&self, set: &Object, role: &str, metadata: &Value) -> Result<Object> {
        let (template, api) = (&set["spec"]["template"], &self.s.api);
        let labels = &template["metadata"]["labels"];
        let own = json!({"labels": labels, "finalizers": ["runner.actions.summerwind.dev"]});
        let runner = custom("Runner", &merged(&child_of(set, role), &own), &template["spec"]);
        let runner = api.create(kinds::CLASSIC_RUNNERS, &runner)?;
        let registration = json!({"token": self.token["token"], "expiresAt": self.token["expires_at"]});
        let status = json!({"status": {"phase": "Running", "ready": true, "registration": registration}});
        api.patch(kinds::CLASSIC_RUNNERS, &format!("{}/status", runner.name()), &status)?;

        let of_runner = json!({"labels": labels, "ownerReferences": owned_by(&runner)});
        let spec = self.pod_spec(set.owner(), runner.name());
        self.pod(runner.name(), &merged(&of_runner, metadata), &spec)
    }

    /// Returns the pod, which has the claim `cache-POD` at `$CACHE`. The StatefulSet owns both.
    pub fn stateful_set(&self, set: &Object, suffix: &str) -> Result<Object> {
        let (api, name) = (&self.s.api, format!("{}-{suffix}-0", set.name()));
        let labels =
            json!({"app": set.name(), "runnerset-name": set.name(), "runner-template-hash": "fffff"});
        let claim_template = &set["spec"]["volumeClaimTemplates"][0];
        let claim = json!({"metadata": {"name": format!("cache-{name}"), "labels": labels}});
        let claim = merged(
            &claim,
            &json!({"metadata": {"labels": {"runner-statefulset-name": name.trim_end_matches("-0")}}}),
        );
        api.create(kinds::CLAIMS, &merged(claim_template, &claim))?;

        let mut spec = self.pod_spec(set.name(), &name);
        let (runner, users) = (&mut spec["containers"][0], &set["spec"]["template"]["spec"]["containers"][0]);
        runner["volumeMounts"].as_array_mut().context("no mounts")?.push(users["volumeMounts"][0].clone());
        runner["env"].as_array_mut().context("no variables")?.push(users["env"][0].clone());
        let template = json!({"metadata": {"labels": labels}, "spec": merged(&spec, &json!({"restartPolicy": "Always"}))});
        let volume =
            json!({"name": "cache", "persistentVolumeClaim": {"claimName": format!("cache-{name}")}});
        spec["volumes"].as_array_mut().context("no volumes")?.push(volume);
        // ARC's admission webhook gives the pod its token. Here the pod comes first, and is then taken in.
        let injected = json!({"actions-runner-controller/token-expires-at": self.token["expires_at"]});
        let pod = self.pod(&name, &json!({"labels": labels, "annotations": injected}), &spec)?;

        let spec = json!({
            "serviceName": "",
            "selector": {"matchLabels": labels},
            "template": template,
            "updateStrategy": {"type": "OnDelete"},
            "volumeClaimTemplates": [claim_template],
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
        });
        let metadata = merged(&child_of(set, suffix), &json!({"labels": {"runner-template-hash": "fffff"}}));
        let wrapper = api.create(kinds::STATEFUL_SETS, &json!({"metadata": metadata, "spec": spec}))?;
        eventually(|| {
            let owned = [api.get(kinds::PODS, &name)?, api.get(kinds::CLAIMS, &format!("cache-{name}"))?];
            owned
                .iter()
                .all(|it| it.owner() == wrapper.name())
                .then_some(())
                .context("they have no owner yet")
        })?;
        Ok(pod)
    }

    pub fn pod_spec(&self, label: &str, name: &str) -> Value {
        let env = json!({
            "RUNNER_ORG": "acme",
            "RUNNER_REPO": "",
            "RUNNER_ENTERPRISE": "",
            "RUNNER_LABELS": label,
            "RUNNER_GROUP": "",
            "RUNNER_EPHEMERAL": "true",
            "GITHUB_URL": self.s.github.url,
            "RUNNER_NAME": name,
            "RUNNER_TOKEN": self.token["token"],
        });
        let env: Vec<_> = env
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| json!({"name": name, "value": value}))
            .collect();
        let runner = json!({
            "name": "runner",
            "image": "localhost/paddock-classic-runner:dev",
            "env": env,
            "volumeMounts": [{"name": "runner", "mountPath": "/runner"}],
        });
        json!({
            "restartPolicy": "Never",
            "containers": [runner, {"name": "docker", "image": "localhost/paddock-dind:dev"}],
            "volumes": [{"name": "runner", "emptyDir": {}}],
        })
    }

    /// Waits until it has registered, and notes its ID as ARC does.
    pub fn pod(&self, name: &str, metadata: &Value, spec: &Value) -> Result<Object> {
        let finalizers = ["actions.summerwind.dev/runner-pod", "actions.summerwind.dev/linked-resources"];
        let usual = json!({"name": name, "labels": {"actions-runner": ""}, "finalizers": finalizers});
        self.s.api.create(kinds::PODS, &json!({"metadata": merged(&usual, metadata), "spec": spec}))?;
        let id = eventually(|| {
            let mut registered = self.s.github.state()?.runners.into_iter();
            Ok(registered.find(|it| it.name == name && it.online).context("it has not registered")?.id)
        })?;
        let id = json!({"metadata": {"annotations": {"actions-runner/id": id.to_string()}}});
        self.s.api.patch(kinds::PODS, name, &id)
    }
}
