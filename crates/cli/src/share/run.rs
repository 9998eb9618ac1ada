//! Carries a plan out. The credential is in one namespace or both at every moment, so any step may be the last.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams, Preconditions};
use paddock_api::{CredentialState, Reason};
use serde_json::{Value, json};

use super::found::{self, Found};
use super::grant;
use super::plan::Plan;
use crate::cluster::Cluster;
use crate::migrate::cluster::object::Json;
use crate::migrate::cluster::release;
use crate::output::{self, Line, Tone};
use crate::pools::{Credential, Kind, Pool, Snapshot};
use crate::words::some_of;

const FIELD_MANAGER: &str = "paddock";
const POLL_EVERY: Duration = Duration::from_secs(1);

pub async fn carry_out(
    cluster: &Cluster,
    found: &Found,
    plan: &Plan,
    timeout: Duration,
) -> anyhow::Result<()> {
    let run = Run { cluster, found, plan };
    let written = run.write_shared().await?;
    let moved = tokio::select! {
        moved = run.move_over(timeout) => moved,
        Ok(()) = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    if let Err(error) = moved {
        let Some(own) = found.own.as_ref().filter(|_| plan.removes_own) else { return Err(error) };
        match run.put_back(own, written.as_ref()).await {
            Ok(()) => bail!("{error:#}\nEverything was put back."),
            Err(second) => bail!(
                "{error:#}\nPutting it back failed too: {second:#}\nThe credential is in {}.",
                found.shared_name()
            ),
        }
    }
    for (secret, record) in &plan.records {
        detail(format!("{secret}: take the credential out"));
        let data = record.data().context("cannot encode Helm's record")?;
        let patch = json!({"metadata": {"resourceVersion": secret.json.at("/metadata/resourceVersion")}, "data": data});
        let patched = run.patch(secret.namespace(), secret.name(), &patch).await;
        patched.map_err(|error| anyhow!("{error:#}\nRun this again to go on from here."))?;
    }
    Ok(())
}

struct Run<'a> {
    cluster: &'a Cluster,
    found: &'a Found,
    plan: &'a Plan,
}

impl Run<'_> {
    async fn write_shared(&self) -> anyhow::Result<Option<Secret>> {
        let (Some(secret), Found { name, shared, .. }) = (&self.plan.shared, self.found) else {
            return Ok(None);
        };
        detail(format!("{}: write", self.found.shared_name()));
        match shared {
            Some(before) => {
                let written = self.patch(self.found.home(), name, &grant_patch(secret, before)).await?;
                written
                    .map(Some)
                    .with_context(|| format!("{} has gone; run this again", self.found.shared_name()))
            }
            None => self.create(self.found.home(), secret).await.map(Some),
        }
    }

    async fn move_over(&self, timeout: Duration) -> anyhow::Result<()> {
        let namespace = &self.found.pool.namespace;
        if let Some(own) = self.found.own.as_ref().filter(|_| self.plan.removes_own) {
            detail(format!("{}: delete", self.found.own_name()));
            self.delete(namespace, own).await?;
            if !own.finalizers().is_empty() {
                self.patch(namespace, &self.found.name, &json!({"metadata": {"finalizers": null}})).await?;
            }
        }
        let started = Instant::now();
        while !self.plan.awaited.is_empty() {
            let snapshot = Snapshot::take(self.cluster, Some(namespace)).await?;
            let awaited = snapshot.pools.iter().filter(|it| self.plan.awaited.contains(&it.id));
            let late: Vec<_> = awaited.filter_map(|pool| self.delay(pool, &snapshot)).collect();
            if late.is_empty() {
                break;
            }
            if started.elapsed() > timeout {
                bail!("gave up waiting for the shared Secret to serve {}", some_of(&late));
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
        Ok(())
    }

    /// Why the pool does not count as moved. A lone Runner and an autoscaler do not say which credential they use.
    fn delay(&self, pool: &Pool, snapshot: &Snapshot) -> Option<String> {
        if let Some(cause) = found::obstacle(pool, snapshot) {
            return Some(format!("{} ({}: {})", pool.id, cause.reason, cause.message));
        }
        // A set that starts no runner for fear of another Secret would keep both of them from ever moving.
        let secret = format!("{}/{}", pool.id.namespace, self.found.name);
        let is_held_back = pool.conditions.problem().is_some_and(|it| it.reason == Reason::CredentialExposed);
        if is_held_back && !pool.exposed_secrets.is_empty() && !pool.exposed_secrets.contains(&secret) {
            return None;
        }
        let own = Credential::secret(&pool.id.namespace, &self.found.name);
        let has_moved = pool.credential_in_use.as_ref().is_some_and(|it| {
            it.shared && it.state == CredentialState::Current && it.source == self.found.shared_name()
        });
        (pool.id.kind != Kind::Runner && pool.credential == own && !has_moved).then(|| pool.id.to_string())
    }

    /// The namespace's own Secret comes first, since it wins at once.
    async fn put_back(&self, own: &Secret, written: Option<&Secret>) -> anyhow::Result<()> {
        let (namespace, name) = (&self.found.pool.namespace, &self.found.name);
        detail(format!("{}: put back", self.found.own_name()));
        let present = found::secret(self.cluster, namespace, name).await?;
        if present.as_ref().is_none_or(|it| it.metadata.deletion_timestamp.is_some()) {
            self.patch(namespace, name, &json!({"metadata": {"finalizers": null}})).await?;
            let ObjectMeta { name, labels, annotations, finalizers, owner_references, .. } =
                own.metadata.clone();
            let metadata = ObjectMeta {
                name,
                labels,
                annotations,
                finalizers,
                owner_references,
                ..ObjectMeta::default()
            };
            let secret = Secret { metadata, ..own.clone() };
            if own.annotations().contains_key(release::NAME) {
                self.apply_as_helm(namespace, &secret).await?;
            } else {
                self.create(namespace, &secret).await?;
            }
        }
        match (written, &self.found.shared) {
            (Some(written), Some(before)) => {
                self.patch(self.found.home(), name, &grant_patch(before, written)).await.map(drop)
            }
            (Some(written), None) => self.delete(self.found.home(), written).await,
            (None, _) => Ok(()),
        }
    }

    async fn create(&self, namespace: &str, secret: &Secret) -> anyhow::Result<Secret> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() };
        let created = self.cluster.api::<Secret>(Some(namespace)).create(&params, secret).await;
        created.map_err(|error| self.failure("create", namespace, &secret.name_any(), &error))
    }

    /// So that Helm's next upgrade of the Secret meets no conflict.
    async fn apply_as_helm(&self, namespace: &str, secret: &Secret) -> anyhow::Result<Secret> {
        let (api, name) = (self.cluster.api::<Secret>(Some(namespace)), secret.name_any());
        let applied = api.patch(&name, &PatchParams::apply("helm"), &Patch::Apply(secret)).await;
        applied.map_err(|error| self.failure("create", namespace, &name, &error))
    }

    /// `None` if it has gone.
    async fn patch(&self, namespace: &str, name: &str, patch: &Value) -> anyhow::Result<Option<Secret>> {
        let params = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
        match self.cluster.api::<Secret>(Some(namespace)).patch(name, &params, &Patch::Merge(patch)).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            patched => patched.map(Some).map_err(|error| self.failure("change", namespace, name, &error)),
        }
    }

    /// Refused if it has changed since it was read, as it may then hold another credential.
    async fn delete(&self, namespace: &str, secret: &Secret) -> anyhow::Result<()> {
        let as_read = Preconditions { uid: secret.uid(), resource_version: secret.resource_version() };
        let (params, name) = (DeleteParams::default().preconditions(as_read), secret.name_any());
        let deleted = self.cluster.api::<Secret>(Some(namespace)).delete(&name, &params).await;
        deleted.map(drop).map_err(|error| self.failure("delete", namespace, &name, &error))
    }

    fn failure(&self, verb: &str, namespace: &str, name: &str, error: &kube::Error) -> anyhow::Error {
        self.cluster.failure(&format!("{verb} Secret {namespace}/{name}"), error).into()
    }
}

/// Gives a Secret the grant of `wanted`, if it is still as `present` shows it.
fn grant_patch(wanted: &Secret, present: &Secret) -> Value {
    let lists: Value = grant::KEYS.iter().map(|key| (*key, json!(wanted.annotations().get(*key)))).collect();
    json!({"metadata": {"resourceVersion": present.resource_version(), "annotations": lists}})
}

fn detail(text: String) {
    output::note(Line::toned(Tone::Faint, text));
}
