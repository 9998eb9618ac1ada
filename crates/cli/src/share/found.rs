//! What the cluster holds of one credential.

use std::collections::BTreeSet;

use anyhow::ensure;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::ResourceExt;
use paddock_api::secret_references;
use serde_json::json;

use super::network::Network;
use super::records;
use crate::cluster::{Cluster, object_name};
use crate::diagnosis::{Cause, Diagnosis, Step};
use crate::installation::Service;
use crate::migrate::cluster::release;
use crate::migrate::cluster::survey::Survey;
use crate::migrate::gitops::Owner;
use crate::object::{Json, Object, kind};
use crate::pools::{Credential, Kind, Pool, PoolId, Snapshot};

pub struct Found {
    /// The one that the user named.
    pub pool: PoolId,
    /// Of the Secret, in both namespaces.
    pub name: String,
    pub controller: Service,
    /// The pools that name the Secret, each with what keeps it from GitHub now.
    pub users: Vec<(Pool, Option<Cause>)>,
    pub own: Option<Secret>,
    pub shared: Option<Secret>,
    /// What would undo a change to each of those two.
    pub owner_of_own: Option<String>,
    pub owner_of_shared: Option<String>,
    /// The ways to GitHub of the scale sets among the users.
    pub networks: Vec<Network>,
    /// Helm's, of every revision.
    pub records: Vec<Object>,
    /// The pools and pods that give the Secret to a container.
    pub mounted_by: Vec<String>,
    /// Whether the CRDs are of a version that has no shared credentials.
    pub has_old_crds: bool,
}

impl Found {
    pub async fn read(
        cluster: &Cluster,
        snapshot: &Snapshot,
        pool: &Pool,
        name: &str,
        controller: &Service,
        heed_gitops: bool,
    ) -> anyhow::Result<Self> {
        ensure!(
            snapshot.hidden.is_empty(),
            "you may not list {}, which may use the Secret too",
            snapshot.hidden.join(", ")
        );
        let namespace = &pool.id.namespace;
        let (own, shared) =
            (secret(cluster, namespace, name).await?, secret(cluster, &controller.namespace, name).await?);
        let credential = Credential::secret(namespace, name);
        let users: Vec<_> = snapshot.pools.iter().filter(|it| it.names(&credential)).collect();

        let mut networks = Vec::new();
        for user in users.iter().filter(|_| own.is_some()) {
            networks.extend(Network::read(cluster, user).await?);
        }
        // With `namespaceOverride`, a release is recorded in another namespace than its objects.
        let made = users.iter().map(|it| &it.metadata).chain(own.iter().map(|it| &it.metadata));
        let elsewhere = made.filter_map(|it| it.annotations.as_ref()?.get(release::NAMESPACE));
        let mut records = Vec::new();
        for place in elsewhere.chain([namespace]).collect::<BTreeSet<_>>() {
            records.extend(cluster.objects(kind::SECRET, &object_name(place)?, records::SELECTOR).await?);
        }
        let pods = cluster.list::<Pod>(Some(namespace), "").await?;

        // Argo CD's other marks are on the object itself, for a user who may not list Applications.
        let mut survey = Survey::default();
        survey.extend(cluster.objects(kind::ARGO_APPLICATION, "", "").await.unwrap_or_default());
        let owner = |secret: &Option<Secret>| owner(&survey, secret.as_ref()?, heed_gitops);
        let crd = cluster.get(&kind::CRD.at("", "autoscalingrunnersets.actions.github.com")).await;
        Ok(Self {
            has_old_crds: matches!(crd, Ok(Some(it)) if !it.json.to_string().contains("exposedSecrets")),
            pool: pool.id.clone(),
            name: name.to_owned(),
            controller: controller.clone(),
            users: users.into_iter().map(|it| (it.clone(), obstacle(it, snapshot))).collect(),
            owner_of_own: owner(&own),
            owner_of_shared: owner(&shared),
            mounted_by: mounted_by(&snapshot.pools, &pods, name),
            own,
            shared,
            networks,
            records,
        })
    }

    /// Whether the pool's status says if it uses the Secret. A lone Runner's and an autoscaler's do not.
    pub fn is_reported_by(&self, pool: &Pool) -> bool {
        pool.id.kind != Kind::Runner && pool.credential == Credential::secret(&pool.id.namespace, &self.name)
    }

    pub fn home(&self) -> &str {
        &self.controller.namespace
    }

    pub fn own_name(&self) -> String {
        format!("Secret {}/{}", self.pool.namespace, self.name)
    }

    pub fn shared_name(&self) -> String {
        format!("Secret {}/{}", self.home(), self.name)
    }
}

pub async fn secret(cluster: &Cluster, namespace: &str, name: &str) -> anyhow::Result<Option<Secret>> {
    let secret = cluster.api::<Secret>(Some(namespace)).get_opt(name).await;
    Ok(secret.map_err(|error| cluster.failure(&format!("read Secret {namespace}/{name}"), &error))?)
}

/// What keeps Paddock from using the pool's credential at GitHub.
pub fn obstacle(pool: &Pool, snapshot: &Snapshot) -> Option<Cause> {
    let Diagnosis { healthy, cause, .. } = Diagnosis::of(pool, snapshot);
    cause.filter(|it| !healthy && it.step <= Step::GitHub && !it.is_exposure())
}

fn owner(survey: &Survey, secret: &Secret, heed_gitops: bool) -> Option<String> {
    // Whoever deleted it has let go of it.
    if secret.metadata.deletion_timestamp.is_some() {
        return None;
    }
    // An operator such as External Secrets would make it again.
    let maker = secret.owner_references().iter().find(|it| it.controller == Some(true));
    let in_git = || Owner::of(survey, &Object::new(kind::SECRET, json!(secret))).filter(|_| heed_gitops);
    maker.map(|it| format!("{} {}", it.kind, it.name)).or_else(|| Some(in_git()?.to_string()))
}

fn mounted_by(pools: &[Pool], pods: &[Pod], name: &str) -> Vec<String> {
    let refers = |spec: &serde_json::Value| {
        let logins =
            ["http", "https"].map(|scheme| spec.text(&format!("/proxy/{scheme}/credentialSecretRef")));
        secret_references(spec).iter().any(|it| it.name == name) || logins.contains(&name)
    };
    let pools = pools.iter().filter(|it| refers(&without_credential(&it.spec)));
    let has_ended = |pod: &Pod| matches!(json!(pod.status).text("/phase"), "Succeeded" | "Failed");
    let pods = pods.iter().filter(|it| !has_ended(it) && refers(&json!(it.spec)));
    let pools = pools.map(|it| format!("{} {}", it.id.kind, it.id.name));
    pools.chain(pods.map(|it| format!("Pod {}", it.name_any()))).collect()
}

/// A classic pool names its credential in the same words in which a container names a Secret.
fn without_credential(spec: &serde_json::Value) -> serde_json::Value {
    let (mut spec, none) = (spec.clone(), json!({"githubAPICredentialsFrom": null}));
    json_patch::merge(&mut spec, &none);
    json_patch::merge(&mut spec, &json!({"template": {"spec": none}}));
    spec
}
