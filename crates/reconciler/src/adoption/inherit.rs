//! The steps of adoption that both APIs share.

use paddock_api::names::annotation;
use paddock_api::{Problem, Reason};
use paddock_kube::{Object, Store, is_refusal, problem};
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::ownership::is_unadopted;
use crate::pool::PoolKind;

pub async fn mark<K: Object>(store: &Store<K>, object: &K) -> kube::Result<()> {
    if is_unadopted(object) {
        let annotations = json!({ annotation::ADOPTED: object.uid_str() });
        store.patch(object, json!({ "metadata": { "annotations": annotations } })).await?;
    }
    Ok(())
}

/// Removes an annotation from every object in the namespace. What ARC has back loses `ADOPTED`, because it
/// must be adopted anew.
pub async fn unmark_all<K: Object>(
    cluster: &Cluster,
    store: &Store<K>,
    namespace: &str,
    key: &str,
) -> Result<(), Problem> {
    for object in store.filter_in(namespace, |it| it.annotation(key).is_some()) {
        let patch = json!({ "metadata": { "annotations": { key: null } } });
        spare_neighbours(cluster, &*object, store.patch(&object, patch).await.map(drop))?;
    }
    Ok(())
}

/// Makes `runner` a member of `pool`. A `current` one is as good as new, and is not replaced.
pub async fn add_to_pool<P: PoolKind>(
    runners: &Store<P::Runner>,
    runner: &P::Runner,
    pool: &P,
    current: bool,
    labels: Value,
) -> kube::Result<()> {
    let annotations = json!({
        annotation::ADOPTED: runner.uid_str(),
        annotation::REVISION: current.then(|| pool.revision()),
    });
    let mut metadata = json!({ "annotations": annotations, "labels": labels });
    if let Some(metadata) = metadata.as_object_mut().filter(|_| !runner.is_owned_by(pool)) {
        metadata.insert("ownerReferences".into(), json!(pool.as_owner()));
    }
    runners.patch(runner, json!({ "metadata": metadata })).await.map(drop)
}

/// A refusal that concerns one object is reported there. Any other failure holds up the whole namespace.
pub fn spare_neighbours(
    cluster: &Cluster,
    object: &impl Object,
    outcome: kube::Result<()>,
) -> Result<(), Problem> {
    let Err(error) = outcome else { return Ok(()) };
    if !is_refusal(&error) {
        return Err(problem(&format!("take over {} from ARC", object.key()), &error));
    }
    let note = format!("Not all that ARC made for it was adopted, so runners may be replaced: {error}");
    tracing::warn!(object = %object.key(), "{note}");
    cluster.events.warning(object.object_ref(&()), Reason::KubernetesError, note);
    Ok(())
}
