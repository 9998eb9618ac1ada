//! What a failed container printed, as far as a status or an Event may quote it.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{Pod, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use paddock_api::secret_references;
use paddock_clock as clock;
use paddock_engine::log_tail::{last_output, log_tail};
use paddock_kube::{Object, secrets};
use serde::Deserialize;
use serde_json::Value;

use crate::cluster::Cluster;

const DEADLINE: Duration = Duration::from_secs(4);
const MAX_SECRET_BYTES: usize = 2 << 20;

pub enum Output {
    /// Without the value of any Secret that the pod refers to.
    Shown(String),
    Unread,
    /// Why those values are not known.
    Withheld(String),
}

/// The cache keeps no pod's spec, and admission may have added Secrets to the template's.
#[derive(Clone, Debug, Deserialize, Resource)]
#[resource(inherit = Pod)]
struct WholePod {
    metadata: ObjectMeta,
    spec: Value,
}

impl Output {
    /// `texts` are the log and the termination message, where they could be read. `pod` is the pod or its runner.
    pub async fn of(cluster: &Cluster, pod: &impl Object, texts: &[&str]) -> Self {
        Self::without(secret_values_within(DEADLINE, cluster, pod), texts).await
    }

    /// For a pod that must go soon. Its Secrets are read while `log` is.
    pub async fn in_haste(
        cluster: &Cluster,
        pod: &impl Object,
        log: impl Future<Output = Option<String>>,
    ) -> Self {
        let (log, values) = tokio::join!(log, secret_values_within(DEADLINE / 2, cluster, pod));
        Self::without(async { values }, log.as_deref().as_slice()).await
    }

    async fn without(values: impl Future<Output = Result<Vec<String>, String>>, texts: &[&str]) -> Self {
        if texts.is_empty() {
            return Self::Unread;
        }
        if texts.iter().all(|it| it.trim().is_empty()) {
            return Self::Shown(String::new());
        }
        let (values, texts) = match values.await {
            Ok(values) => (values, texts.iter().map(|it| (*it).to_owned()).collect::<Vec<_>>()),
            Err(why) => return Self::Withheld(why),
        };
        // Large Secrets take a while, and the controller has one thread for all pools.
        let hide = move || last_output(&texts.iter().map(String::as_str).collect::<Vec<_>>(), &values);
        clock::offload(hide).await.map_or(Self::Unread, Self::Shown)
    }

    /// The end of a message about a failure.
    pub fn quote(&self) -> String {
        match self {
            Self::Shown(output) if output.is_empty() => "It printed nothing.".to_owned(),
            Self::Shown(output) => format!("Its last words:\n{}", log_tail(output)),
            Self::Unread => "Its log could not be read.".to_owned(),
            Self::Withheld(why) => format!(
                "Its output is not shown, because it may hold a secret: {why}. A policy's keepFailedPods keeps the \
                 pod and its log."
            ),
        }
    }

    /// For a pool's `lastFailure`.
    pub fn into_text(self) -> String {
        match self {
            Self::Shown(output) => output,
            Self::Unread => String::new(),
            Self::Withheld(_) => self.quote(),
        }
    }
}

async fn secret_values_within(
    deadline: Duration,
    cluster: &Cluster,
    pod: &impl Object,
) -> Result<Vec<String>, String> {
    let values = tokio::time::timeout(deadline, secret_values(cluster, pod)).await;
    let values = values.map_err(|_| "the pod's Secrets could not be read in time")??;
    if values.iter().map(String::len).sum::<usize>() > MAX_SECRET_BYTES {
        return Err("the pod's Secrets hold over 2 MiB".into());
    }
    Ok(values)
}

async fn secret_values(cluster: &Cluster, pod: &impl Object) -> Result<Vec<String>, String> {
    let (namespace, pod_name) = (pod.namespace_str(), pod.name_str());
    let pod = cluster.api::<WholePod>(namespace).get(pod_name).await;
    let pod = pod.map_err(|_| "the pod could not be read")?;
    let (api, references) = (secrets::api(&cluster.client, namespace), secret_references(&pod.spec));
    let (api, references, created) = (&api, &references, pod.metadata.creation_timestamp.as_ref());

    let mut reads = Vec::new();
    for name in references.iter().map(|it| it.name).collect::<BTreeSet<_>>() {
        reads.push(async move {
            let secret = api.get_opt(name).await.map_err(|_| format!("Secret {name} could not be read"))?;
            let is_optional = references.iter().filter(|it| it.name == name).all(|it| it.optional);
            let Some(secret) = secret else {
                return if is_optional {
                    Ok(Vec::new())
                } else {
                    Err(format!("Secret {name} does not exist"))
                };
            };
            // In the runner's own Secret it is the registration token that changes, which a pattern finds.
            if name != pod_name && last_written(&secret) > created {
                return Err(format!("Secret {name} may have changed since the pod was made"));
            }
            let mut data = secrets::data(secret);
            data.retain(|key, _| {
                references.iter().any(|it| it.name == name && it.key.is_none_or(|it| it == key))
            });
            Ok(data.values().map(|value| String::from_utf8_lossy(value).into_owned()).collect::<Vec<_>>())
        });
    }
    Ok(try_join_all(reads).await?.concat())
}

/// When its data may last have changed. The pod may have had other values before.
fn last_written(secret: &Secret) -> Option<&Time> {
    let writers = secret.managed_fields().iter().filter(|it| {
        it.fields_v1
            .as_ref()
            .is_some_and(|it| ["f:data", "f:stringData"].iter().any(|key| it.0.get(key).is_some()))
    });
    writers.filter_map(|it| it.time.as_ref()).chain(&secret.metadata.creation_timestamp).max()
}
