//! Credentials in Paddock's namespace, and a second team to share them with.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Exception, Pool, Scenario, put_secret};
use crate::cluster::Api;
use crate::cluster::kinds::{ALL_CLASSIC, SCALE_SETS, SECRETS};
use crate::merged;

impl Scenario {
    /// Puts these keys in a Secret of Paddock's namespace, or replaces them, and returns its name. A new one is granted
    /// to this namespace's pools of both kinds, for the organisation `acme`.
    pub fn share_credential(&self, data: &Value) -> Result<String> {
        let (name, namespace) = (self.shared_name(), self.api.namespace());
        let is_new = self.paddock.api.find(SECRETS, &name)?.is_none();
        put_secret(&self.paddock.api, &name, data)?;
        if is_new {
            self.grant(&json!({"with": namespace, "with-classic": namespace, "for": self.url_of("acme")}))?;
        }
        Ok(name)
    }

    /// Changes that Secret's annotations, each named by what follows `paddock.run/shared-`.
    pub fn grant(&self, changes: &Value) -> Result<()> {
        let changes = changes.as_object().into_iter().flatten();
        let annotations: Value =
            changes.map(|(key, it)| (format!("paddock.run/shared-{key}"), it.clone())).collect();
        self.paddock
            .api
            .patch(SECRETS, &self.shared_name(), &json!({"metadata": {"annotations": annotations}}))
            .map(drop)
    }

    /// Scenarios on a real node share one installation.
    fn shared_name(&self) -> String {
        format!("for-{}", self.api.namespace())
    }

    /// Has the scenario's own installation serve a second namespace. `arguments` are further ones for the controller.
    pub fn add_team(&self, arguments: &[&str]) -> Result<Team<'_>> {
        // The check of bounds takes every registration to be of the first namespace.
        self.expect(Exception::ForgedObjects);
        let api = self.cluster.api.create_namespace(&format!("{}-other", self.api.namespace()))?;
        let both = [self.api.namespace(), api.namespace()];
        let watch = both.map(|it| format!("--watch-namespace={it}"));
        let of_controller: Vec<_> =
            watch.iter().map(String::as_str).chain(arguments.iter().copied()).collect();
        let values =
            json!({"extraArgs": watch, "controller": {"extraArgs": of_controller}, "runnerNamespaces": both});
        self.paddock.upgrade(&values)?;
        Ok(Team { scenario: self, api })
    }
}

/// A second namespace. Its methods are those of [`Scenario`].
pub struct Team<'a> {
    scenario: &'a Scenario,
    pub api: Api,
}

impl Team<'_> {
    pub fn install(&self, name: &str, values: &Value) -> Result<Pool<'_>> {
        self.scenario.install_in(&self.api, name, values)
    }

    pub fn create(&self, name: &str, secret: &str, spec: &Value) -> Result<Pool<'_>> {
        let spec = merged(&self.scenario.least_settings(&secret.into()), spec);
        let set = json!({"apiVersion": "actions.github.com/v1alpha1", "kind": "AutoscalingRunnerSet"});
        self.api.create(SCALE_SETS, &merged(&set, &json!({"metadata": {"name": name}, "spec": spec})))?;
        Ok(Pool::new(self.scenario, name).within(&self.api))
    }

    pub fn create_classic(&self, object: &Value) -> Result<Pool<'_>> {
        self.scenario.create_classic_in(&self.api, object)
    }

    pub fn put_secret(&self, name: &str, data: &Value) -> Result<()> {
        put_secret(&self.api, name, data)
    }

    /// Deletes the pools that it has made without a chart, and waits for them to go.
    pub fn leave(&self) -> Result<()> {
        for kind in ALL_CLASSIC.into_iter().chain([SCALE_SETS]) {
            for object in self.api.list(kind)?.iter().filter(|it| it.owner().is_empty()) {
                Pool::of(self.scenario, kind, object.name()).within(&self.api).delete()?;
            }
        }
        Ok(())
    }
}
