//! The least that any controller must do for a job: register a runner, and create its EphemeralRunner, Secret
//! and pod. It is told of jobs directly, and watches, reports and cleans up nothing.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use paddock_github::{Access, Client, Clients, Credential, CredentialSource, ScaleSetSpec};
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::contender::{Installation, RUNNERS_NAMESPACE, SYSTEM};
use crate::cluster::kinds::{PODS, ROLE_BINDINGS, ROLES, RUNNERS, SECRETS, SERVICE_ACCOUNTS};
use crate::cluster::{Api, Cluster, Kind};
use crate::net::runtime;
use crate::{GitHub, Usage, pod_template};

/// Enough to keep the API server busy while some wait for GitHub.
const JOBS_AT_ONCE: usize = 128;
const NAME: &str = "floor";

pub struct Floor {
    api: Api,
    github: Client,
    config_url: String,
    scale_set_ids: HashMap<String, i64>,
    made: u32,
}

impl Floor {
    pub fn install(cluster: &Cluster, github: &GitHub) -> Result<Self> {
        let (system, runners) =
            (cluster.api.create_namespace(SYSTEM)?, cluster.api.within(RUNNERS_NAMESPACE));
        let rule = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]});
        let binding = json!({
            "metadata": {"name": NAME},
            "roleRef": {"kind": "Role", "name": NAME},
            "subjects": [{"kind": "ServiceAccount", "name": NAME, "namespace": SYSTEM}],
        });
        system.create(SERVICE_ACCOUNTS, &json!({"metadata": {"name": NAME}}))?;
        runners.create(ROLES, &json!({"metadata": {"name": NAME}, "rules": [rule]}))?;
        runners.create(ROLE_BINDINGS, &binding)?;

        let config_url = format!("{}/acme", github.url);
        let secret = BTreeMap::from([("github_token".to_owned(), github.token.clone().into_bytes())]);
        let credential = CredentialSource::Given(Credential::from_secret(&secret)?);
        let access = Access { granted: None, url: config_url.parse()?, credential, proxy: None, ca: None };
        let _in_runtime = runtime()?.enter();
        Ok(Self {
            api: runners.with_token(&system.token(NAME, &json!({}))?),
            github: Clients::new(NAME).with_registration_limit(0).get(&access)?,
            config_url,
            scale_set_ids: HashMap::new(),
            made: 0,
        })
    }

    /// One poll makes GitHub assign the set's jobs, so that its runners have the same work as the others'.
    async fn create_scale_set(&self, name: &str) -> Result<(String, i64)> {
        let spec = ScaleSetSpec { name: name.into(), group_id: 1, extra_labels: Vec::new() };
        let id = self.github.create_scale_set(&spec).await?.id;
        let mut session = self.github.open_session(id, NAME).await?;
        let _ = tokio::time::timeout(Duration::from_secs(1), session.poll(1_000_000)).await;
        Ok((name.to_owned(), id))
    }

    async fn launch(&self, set: &str, number: u32) -> Result<()> {
        let (name, id) = (format!("{set}-{number}"), *self.scale_set_ids.get(set).context("no such set")?);
        let from_secret = json!({"secretKeyRef": {"name": name, "key": "jitToken"}});
        let variable = json!({"name": "ACTIONS_RUNNER_INPUT_JITCONFIG", "valueFrom": from_secret});
        let pod = pod_template(&json!({"env": [variable]}), &json!({"restartPolicy": "Never"}));
        let runner = json!({
            "apiVersion": "actions.github.com/v1alpha1",
            "kind": "EphemeralRunner",
            "metadata": {"name": name},
            "spec": {
                "githubConfigUrl": self.config_url,
                "githubConfigSecret": NAME,
                "runnerScaleSetId": id,
                "spec": pod["spec"],
            },
        });
        let register = async { Ok(self.github.generate_jit_config(id, &name, "").await?) };
        let (jit, runner) = tokio::try_join!(register, self.create(RUNNERS, runner))?;

        let owner = json!({
            "apiVersion": runner["apiVersion"],
            "kind": runner["kind"],
            "name": name,
            "uid": runner["metadata"]["uid"],
        });
        let metadata = json!({"name": name, "ownerReferences": [owner]});
        let data = json!({"jitToken": jit.encoded.expose_secret()});
        self.create(SECRETS, json!({"metadata": metadata, "stringData": data})).await?;
        self.create(PODS, json!({"metadata": metadata, "spec": pod["spec"]})).await.map(drop)
    }

    async fn create(&self, kind: Kind, object: Value) -> Result<Value> {
        let reply = self.api.request(Method::POST, kind, "").json(&object).send().await?;
        Ok(reply.error_for_status()?.json().await?)
    }
}

impl Installation for Floor {
    fn add_scale_sets(&mut self, _: &Cluster, _: &GitHub, names: &[String]) -> Result<()> {
        let created = stream::iter(names).map(|name| self.create_scale_set(name));
        self.scale_set_ids = runtime()?.block_on(created.buffer_unordered(JOBS_AT_ONCE).try_collect())?;
        Ok(())
    }

    fn jobs_were_queued(&mut self, sets: &[String], each: u32) -> Result<()> {
        let numbers = self.made..self.made + each;
        self.made = numbers.end;
        let jobs = numbers.flat_map(|number| sets.iter().map(move |set| (set, number)));
        let launches = stream::iter(jobs).map(|(set, number)| self.launch(set, number));
        runtime()?.block_on(launches.buffer_unordered(JOBS_AT_ONCE).try_collect())
    }

    /// It runs inside the benchmark, beside the simulator.
    fn usage(&self) -> Result<Usage> {
        Ok(Usage::default())
    }
}
