//! Finds what was made for runners that have gone. A namespace's pools share one listing, or hundreds of them
//! would each read the Secrets of all.

use std::sync::Arc;

use kube::api::{ObjectMeta, PartialObjectMeta};
use paddock_api::Problem;
use paddock_kube::{Key, Object, OrProblem, list_in_pages};

use super::round;
use crate::cluster::{Cluster, Orphan};
use crate::runner::RunnerKind;

/// How the objects that are made for runners are known.
#[derive(Clone, Copy)]
pub struct Mark {
    pub label: &'static str,
    pub runner: fn(&ObjectMeta) -> Option<&String>,
}

pub async fn find<R: RunnerKind, K: Object>(
    cluster: &Cluster,
    namespace: &str,
    mark: Mark,
) -> Result<Arc<[Orphan]>, Problem> {
    let orphan = |metadata: ObjectMeta| {
        let runner = (mark.runner)(&metadata).filter(|name| is_gone::<R>(cluster, namespace, name))?.clone();
        Some(Orphan { metadata, runner })
    };
    let question = (namespace.to_owned(), K::kind(&()).into_owned(), mark.label);
    let listing = async { list::<K, _>(cluster, namespace, mark.label, orphan).await.map(Arc::from) };
    R::fleet(cluster).orphans.get(question, round(cluster), listing).await
}

pub fn is_gone<R: RunnerKind>(cluster: &Cluster, namespace: &str, runner: &str) -> bool {
    let (fleet, key) = (R::fleet(cluster), Key::new(namespace, runner));
    fleet.runners.get(&key).is_none() && fleet.pods.get(&key).is_none_or(|pod| pod.observe().has_ended())
}

/// What `keep` makes of the selected objects that are not being deleted. Only one page is held at a time.
pub async fn list<K: Object, T>(
    cluster: &Cluster,
    namespace: &str,
    selector: &str,
    keep: impl Fn(ObjectMeta) -> Option<T>,
) -> Result<Vec<T>, Problem> {
    let api = &cluster.api::<K>(namespace);
    let keep = |it: PartialObjectMeta<K>| {
        Some(ObjectMeta { managed_fields: None, ..it.metadata })
            .filter(|it| it.deletion_timestamp.is_none())
            .and_then(&keep)
    };
    let found = list_in_pages(selector, |params| async move { api.list_metadata(&params).await }, keep).await;
    found.or_problem(&format!("look for a leftover {}", K::kind(&())))
}
