//! Replaces the StatefulSet around each of a RunnerSet's pods with a Runner, while the pod runs on.
//!
//! A StatefulSet must not stay: it would start its pod again, and without ARC that pod would get no token.

use k8s_openapi::api::apps::v1::StatefulSet;
use kube::api::{DeleteParams, ListParams};
use kube::{Resource, ResourceExt};
use paddock_api::names::{RUNNER_CONTAINER, annotation, label};
use paddock_api::{Problem, Reason, RunnerSet};
use paddock_engine::naming::label_value;
use paddock_engine::pool::Place;
use paddock_kube::{Key, Object, OrProblem, each};
use paddock_pod::RunnerPod;
use serde_json::{Value, json};

use super::runners::{find_pod, import_status};
use super::volumes::Slots;
use crate::adoption::alike;
use crate::adoption::inherit::add_to_pool;
use crate::cluster::Cluster;
use crate::ownership::is_unadopted;
use crate::pool::{PoolKind, runner_manifest};

pub fn is_theirs(pod: &RunnerPod) -> bool {
    pod.labels().contains_key(label::RUNNER_SET_NAME)
        && pod.owner().is_some_and(|owner| owner.kind == StatefulSet::kind(&()))
}

/// Tries again where the handover was refused. Fails if anything was left to do, since until then the set does
/// not know all its runners, and would start others on empty claims.
pub async fn finish_replacing_stateful_sets(cluster: &Cluster, set: &RunnerSet) -> Result<(), Problem> {
    let fleet = &cluster.classic.fleet;
    let name = label_value(set.name_str());
    let is_wrapped =
        |pod: &RunnerPod| is_theirs(pod) && pod.labels().get(label::RUNNER_SET_NAME) == Some(&name);
    let count = || {
        fleet.pods.filter_in(set.namespace_str(), is_wrapped).len()
            + fleet.runners.owned_by(set).iter().filter(|it| is_unadopted(&***it)).count()
    };
    let before = count();
    if before == 0 {
        return Ok(());
    }
    replace_stateful_sets(cluster, set).await.or_problem("take over the runners of ARC's StatefulSets")?;
    // What is still there belongs to a StatefulSet that is not this set's.
    if count() == before {
        Ok(())
    } else {
        Err(Problem::new(Reason::Starting, "Counting the runners that ARC made."))
    }
}

/// Each step can be repeated, and the runners are marked last, so an interrupted run is noticed.
pub async fn replace_stateful_sets(cluster: &Cluster, set: &RunnerSet) -> kube::Result<()> {
    let api = cluster.api::<StatefulSet>(set.namespace_str());
    let mut wrappers = api.list(&ListParams::default().labels(label::RUNNER_TEMPLATE_HASH)).await?.items;
    wrappers.retain(|it| it.is_owned_by(set) && !it.is_deleted());
    // The newest get the lowest slots, which a pool gives up last.
    wrappers.sort_by_key(|it| std::cmp::Reverse((it.creation_timestamp(), it.name_any())));

    let mut slots = Slots::of(cluster, set).await?;
    let newest_hash = wrappers.first().map(template_hash);
    let replacements: Vec<_> = (wrappers.iter())
        .map(|wrapper| {
            let current = Some(template_hash(wrapper)) == newest_hash && is_made_from(wrapper, set);
            let pod = Key::new(set.namespace_str(), &format!("{}-0", wrapper.name_str()));
            let slot = slots.assign(&pod.name);
            give_pod_a_runner(cluster, set, wrapper, pod, slot, current)
        })
        .collect();
    each(replacements).await?;
    slots.adopt_claims(cluster, set).await?;

    let (api, in_background) = (&api, &DeleteParams::background());
    each(
        wrappers.iter().map(|it| async move { api.delete_opt(it.name_str(), in_background).await.map(drop) }),
    )
    .await?;

    let runners = &cluster.classic.fleet.runners;
    let new: Vec<_> = runners.owned_by(set).into_iter().filter(|it| is_unadopted(&**it)).collect();
    each(new.iter().map(|runner| async move {
        import_status(cluster, runner).await?;
        add_to_pool(runners, &**runner, set, runner.annotation(annotation::REVISION).is_some(), json!({}))
            .await
    }))
    .await
}

async fn give_pod_a_runner(
    cluster: &Cluster,
    set: &RunnerSet,
    wrapper: &StatefulSet,
    pod: Key,
    slot: usize,
    current: bool,
) -> kube::Result<()> {
    let Some(pod) = find_pod(cluster, &pod, |pod| pod.is_owned_by(wrapper)).await? else { return Ok(()) };
    let mut runner = runner_manifest(set, &set.revision(), Place { sequence: 0, slot });
    (runner.metadata.name, runner.metadata.generate_name) = (Some(pod.name_any()), Some(set.name_any()));
    // A pod that the StatefulSet made after ARC had stopped has no token, and will never register.
    if !current || pod.annotation(annotation::ARC_TOKEN_EXPIRY).is_none() {
        runner.annotations_mut().remove(annotation::REVISION);
    }
    let fleet = &cluster.classic.fleet;
    let runner = fleet.runners.create(&pod.key(), &runner).await?;
    fleet.pods.patch(&pod, json!({ "metadata": { "ownerReferences": runner.as_owner() } })).await.map(drop)
}

fn template_hash(wrapper: &StatefulSet) -> Option<&String> {
    wrapper.labels().get(label::RUNNER_TEMPLATE_HASH)
}

/// The newest StatefulSet is of the present template, unless that was edited after ARC had stopped.
fn is_made_from(wrapper: &StatefulSet, set: &RunnerSet) -> bool {
    let made = json!(wrapper.spec.as_ref().and_then(|it| it.template.spec.as_ref()));
    let config = &set.spec.config;
    let variable = |name, value: &str| json!({ "name": name, "value": value });
    let runner = json!({
        "name": RUNNER_CONTAINER,
        "image": config.image,
        "env": [
            variable("RUNNER_ORG", config.organization.as_deref().unwrap_or_default()),
            variable("RUNNER_REPO", config.repository.as_deref().unwrap_or_default()),
            variable("RUNNER_ENTERPRISE", config.enterprise.as_deref().unwrap_or_default()),
            variable("RUNNER_LABELS", &config.labels.join(",")),
            variable("RUNNER_GROUP", &config.group),
            variable("RUNNER_EPHEMERAL", &config.is_ephemeral().to_string()),
        ],
    });
    alike::includes(&made, &json!({ "containers": [runner] })) && alike::includes(&made, &kept_by_arc(set))
}

/// The set's pod spec, without what ARC overwrites.
fn kept_by_arc(set: &RunnerSet) -> Value {
    let spec = set.spec.template.as_ref().and_then(|it| it.0.get("spec")?.as_object());
    let mut spec = spec.cloned().unwrap_or_default();
    spec.remove("restartPolicy");
    if set.spec.config.is_kubernetes_mode() {
        spec.remove("serviceAccountName");
    }
    let containers = spec.get_mut("containers").and_then(Value::as_array_mut).into_iter().flatten();
    for container in containers.filter_map(Value::as_object_mut) {
        match container.get("name").and_then(Value::as_str) {
            Some(RUNNER_CONTAINER) if !set.spec.config.image.is_empty() => container.remove("image"),
            Some("docker") => container.remove("lifecycle"),
            _ => None,
        };
    }
    spec.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_arc_did_not_see_makes_its_pods_outdated() {
        let names = ["ORG", "REPO", "ENTERPRISE", "LABELS", "GROUP", "EPHEMERAL"];
        let values = ["acme", "", "", "gpu,large", "", "true"];
        let env: Vec<_> = names
            .iter()
            .zip(values)
            .map(|(name, value)| json!({ "name": format!("RUNNER_{name}"), "value": value }))
            .collect();
        let containers = json!([{ "name": "runner", "image": "ours:1", "env": env }, { "name": "docker" }]);
        let template = json!({ "spec": { "restartPolicy": "Always", "containers": containers } });
        let wrapper =
            serde_json::from_value(json!({ "spec": { "selector": {}, "template": template } })).unwrap();

        let is_current = |field: &str, value: Value| {
            let pod =
                json!({ "restartPolicy": "Never", "containers": [{ "name": "runner", "image": "unused" }] });
            let mut spec = json!({
                "organization": "acme", "labels": ["gpu", "large"], "image": "ours:1", "template": { "spec": pod },
            });
            spec[field] = value;
            is_made_from(&wrapper, &serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap())
        };
        assert!(is_current("replicas", json!(7)));
        assert!(!is_current("image", json!("ours:2")));
        assert!(!is_current("labels", json!(["gpu"])));
        assert!(!is_current("ephemeral", json!(false)));
        assert!(!is_current("template", json!({ "spec": { "nodeSelector": { "gpu": "true" } } })));
    }
}
