//! Making and removing classic objects. The installation needs [`crate::classic::values`].

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Pool, Scenario};
use crate::cluster::kinds::{ALL_CLASSIC, CLASSIC_RUNNERS, SECRETS};
use crate::cluster::{Api, Object};
use crate::{eventually, merged};

/// The name of the user's object behind a classic runner or its pod.
pub(super) fn pool_of(object: &Object) -> &str {
    let labels = ["runner-deployment-name", "runnerset-name", "paddock.run/replica-set-name"];
    labels.map(|it| object.label(it)).into_iter().find(|it| !it.is_empty()).unwrap_or(object.name())
}

impl Scenario {
    /// Creates a RunnerDeployment of the organisation `acme`, with its name as its label. `runner` is laid over
    /// its template's spec.
    pub fn deploy(&self, name: &str, replicas: usize, runner: &Value) -> Result<Pool<'_>> {
        let least = json!({"organization": "acme", "labels": [name], "imagePullPolicy": "Never"});
        let spec = json!({"replicas": replicas, "template": {"spec": merged(&least, runner)}});
        self.create_classic(&json!({"kind": "RunnerDeployment", "metadata": {"name": name}, "spec": spec}))
    }

    /// The same for a RunnerSet. `spec` is laid over its own.
    pub fn deploy_set(&self, name: &str, replicas: usize, spec: &Value) -> Result<Pool<'_>> {
        let least = json!({
            "organization": "acme",
            "labels": [name],
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [{"name": "runner", "imagePullPolicy": "Never"}]},
            },
        });
        self.create_classic(
            &json!({"kind": "RunnerSet", "metadata": {"name": name}, "spec": merged(&least, spec)}),
        )
    }

    /// Creates an object of any classic kind. It needs no `apiVersion`.
    pub fn create_classic(&self, object: &Value) -> Result<Pool<'_>> {
        self.create_classic_in(&self.api, object)
    }

    pub(super) fn create_classic_in<'a>(&'a self, api: &'a Api, object: &Value) -> Result<Pool<'a>> {
        let plural = format!("{}s", object["kind"].as_str().unwrap_or_default().to_lowercase());
        let kind = ALL_CLASSIC.into_iter().find(|it| it.plural == plural).context("not a classic kind")?;
        let object = merged(object, &json!({"apiVersion": "actions.summerwind.dev/v1alpha1"}));
        Ok(Pool::of(self, kind, api.create(kind, &object)?.name()).within(api))
    }

    /// Creates the one object in a manifest.
    pub fn create_from_yaml(&self, manifest: &str) -> Result<Pool<'_>> {
        self.create_classic(&serde_saphyr::from_str(manifest)?)
    }

    /// A Runner that belongs to no pool stays, to show how it ended.
    pub(super) fn check_no_classic_runner(&self) -> Result<()> {
        self.check_none(CLASSIC_RUNNERS, |runner| !runner.owner().is_empty())?;
        self.check_none(SECRETS, |secret| secret.text("/metadata/ownerReferences/0/kind") == "Runner")
    }

    pub(super) fn delete_classic_objects(&self) -> Result<()> {
        for kind in ALL_CLASSIC {
            for object in self.api.list(kind)?.iter().filter(|it| it.owner().is_empty() && !it.is_deleting())
            {
                self.api.delete(kind, object.name())?;
            }
        }
        eventually(|| ALL_CLASSIC.into_iter().try_for_each(|kind| self.check_none(kind, |_| true)))
    }
}
