//! A RunnerSet's claims. They belong to a slot, not to a runner, so the slot's next runner finds the data.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, ListParams, ObjectMeta, Patch, PatchParams, PostParams,
};
use kube::{Api, Resource, ResourceExt};
use paddock_api::names::label;
use paddock_api::{ClaimRetentionPolicy, Problem, RawObject, Reason, Runner, RunnerSet};
use paddock_engine::naming::{self, label_value};
use paddock_engine::pool::Stage;
use paddock_kube::{Object, OrProblem, is_name};
use paddock_pod::refusal;
use serde_json::json;

use super::pool::selector;
use crate::cluster::Cluster;
use crate::pool::{Members, PoolKind, slot};

/// Each volume's name, with the name of the runner's claim for it.
pub fn of(set: &RunnerSet, runner: &Runner) -> Result<Vec<(String, String)>, Problem> {
    let claim = |template: &RawObject| {
        let name = volume_name(template).ok_or_else(|| {
            Problem::new(Reason::InvalidSpec, "Each of volumeClaimTemplates needs a valid metadata.name.")
        })?;
        Ok((name.to_owned(), naming::claim(name, set.name_str(), slot(runner).unwrap_or(0))))
    };
    set.spec.volume_claim_templates.iter().map(claim).collect()
}

/// The runner's RunnerSet, if that gives it claims.
pub fn set_of(cluster: &Cluster, runner: &Runner) -> Option<Arc<RunnerSet>> {
    super::set_of(cluster, runner).filter(|set| !set.spec.volume_claim_templates.is_empty())
}

pub fn slot_of(claim: &ObjectMeta) -> Option<usize> {
    claim.labels.as_ref()?.get(label::SLOT)?.parse().ok()
}

/// Selects the set's claims.
pub fn by_set(set: &RunnerSet) -> ListParams {
    ListParams::default().labels(&selector(label::RUNNER_SET_NAME, set))
}

pub fn volume_name(template: &RawObject) -> Option<&str> {
    template.0.get("metadata")?.get("name")?.as_str().filter(|it| is_name(it))
}

/// Creates those of the runner's claims that no earlier runner has left. Returns them all, as [`of`] does.
pub async fn provide(
    cluster: &Cluster,
    set: &RunnerSet,
    runner: &Runner,
) -> Result<Vec<(String, String)>, Problem> {
    if is_slot_held_by_another(cluster, runner) {
        let message = "A runner of an earlier RunnerSet of this name still has this runner's claims.";
        return Err(Problem::new(Reason::Draining, message));
    }
    let (api, slot, mut claims) = (api(cluster, set), slot(runner).unwrap_or(0), of(set, runner)?);
    for (template, (volume, name)) in set.spec.volume_claim_templates.iter().zip(&mut claims) {
        let stored = find(&api, set, volume, slot, name).await.or_problem("read a runner's claim")?;
        if let Some(stored_name) = stored.as_ref().and_then(|it| it.name.as_ref()) {
            name.clone_from(stored_name);
        }
        let unusable = |why| Problem::new(Reason::PodRefused, format!("PersistentVolumeClaim {name} {why}."));
        match stored {
            None => {
                let claim = manifest(set, template, name, slot)?;
                api.create(&PostParams::default(), &claim).await.map_err(|error| refusal("claim", &error))?;
            }
            Some(claim) if is_going(&claim, set) => return Err(unusable("is still being deleted")),
            Some(claim) => {
                let owner = claim.labels.unwrap_or_default().remove(label::RUNNER_SET_NAME);
                if owner != Some(label_value(set.name_str())) {
                    return Err(unusable("exists and is not this set's. Delete it"));
                }
            }
        }
    }
    Ok(claims)
}

/// By its usual name, or else by its labels: a claim that came from ARC keeps the name that it had.
async fn find(
    api: &Api<DynamicObject>,
    set: &RunnerSet,
    volume: &str,
    slot: usize,
    name: &str,
) -> kube::Result<Option<ObjectMeta>> {
    if let Some(claim) = api.get_metadata_opt(name).await? {
        return Ok(Some(claim.metadata));
    }
    let (of_set, volume) = (selector(label::RUNNER_SET_NAME, set), label_value(volume));
    let inherited = format!("{of_set},{}={slot},{}={volume}", label::SLOT, label::VOLUME);
    Ok(api.list_metadata(&ListParams::default().labels(&inherited)).await?.items.pop().map(|it| it.metadata))
}

/// The garbage collector takes the claims of an earlier set of the same name, though it may not have begun.
fn is_going(claim: &ObjectMeta, set: &RunnerSet) -> bool {
    let mut owners = claim.owner_references.iter().flatten();
    claim.deletion_timestamp.is_some()
        || owners.any(|it| it.kind == RunnerSet::kind(&()) && it.uid != set.uid_str())
}

fn is_slot_held_by_another(cluster: &Cluster, runner: &Runner) -> bool {
    let place = |it: &Runner| (it.owner_key(), slot(it));
    let (ours, owner) = (place(runner), runner.owner());
    let is_rival = |other: &Runner| other.owner() != owner && place(other) == ours;
    !cluster.classic.fleet.runners.filter_in(runner.namespace_str(), is_rival).is_empty()
}

pub fn manifest(
    set: &RunnerSet,
    template: &RawObject,
    name: &str,
    slot: usize,
) -> Result<DynamicObject, Problem> {
    let part = |field: &str| template.0.get(field).cloned().unwrap_or_default();
    let metadata = part("metadata");
    let manifest = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {
            "name": name,
            "labels": metadata.get("labels"),
            "annotations": metadata.get("annotations"),
            "ownerReferences": goes_with(set, false).then(|| [set.owner_ref(&())]),
        },
        "spec": part("spec"),
    });
    let mut claim: DynamicObject = serde_json::from_value(manifest).map_err(|why| {
        Problem::new(Reason::InvalidTemplate, format!("volumeClaimTemplates: metadata: {why}"))
    })?;
    claim.labels_mut().insert(label::RUNNER_SET_NAME.into(), label_value(set.name_str()));
    claim.labels_mut().insert(label::SLOT.into(), slot.to_string());
    Ok(claim)
}

/// Whether deleting the set deletes a claim. One from ARC is older than Paddock's default, so it takes the user's word.
pub fn goes_with(set: &RunnerSet, is_from_arc: bool) -> bool {
    let word = policy(set).when_deleted;
    word.eq_ignore_ascii_case("Delete") || !(is_from_arc || word.eq_ignore_ascii_case("Retain"))
}

/// Makes the set an owner of just those of its claims that are to go with it.
pub async fn apply_retention(cluster: &Cluster, set: &RunnerSet) -> Result<(), Problem> {
    let api = api(cluster, set);
    for claim in api.list_metadata(&by_set(set)).await.or_problem("list the set's claims")? {
        let Some(owners) = corrected_owners(set, &claim.metadata) else { continue };
        let metadata = json!({ "resourceVersion": claim.resource_version(), "ownerReferences": owners });
        let patch = Patch::Merge(json!({ "metadata": metadata }));
        let patched = api.patch_metadata(&claim.name_any(), &PatchParams::default(), &patch).await;
        patched.or_problem("apply whenDeleted to a claim")?;
    }
    Ok(())
}

/// `None` if they are right. Only the user's word adds the set, since a claim without it was once to be retained.
fn corrected_owners(set: &RunnerSet, claim: &ObjectMeta) -> Option<Vec<OwnerReference>> {
    let has_label = |key| claim.labels.as_ref().is_some_and(|labels| labels.contains_key(key));
    let mut owners = claim.owner_references.clone().unwrap_or_default();
    if owners.iter().any(|it| it.uid == set.uid_str()) {
        owners.retain(|it| it.uid != set.uid_str());
        return (!goes_with(set, has_label(label::VOLUME))).then_some(owners);
    }
    (is_ours(set, claim) && goes_with(set, true)).then(|| set.owner_ref(&()).into_iter().collect())
}

/// For a claim with the set's label. Long names are cut to fit that, so it may be another set's.
fn is_ours(set: &RunnerSet, claim: &ObjectMeta) -> bool {
    let Some(slot) = slot_of(claim) else { return false };
    let mut volumes = set.spec.volume_claim_templates.iter().filter_map(volume_name);
    match claim.owner_references.as_deref().unwrap_or_default() {
        [] => {
            label_value(set.name_str()) == set.name_str()
                || volumes.any(|volume| claim.name == Some(naming::claim(volume, set.name_str(), slot)))
        }
        owners => owners.iter().all(|owner| owner.uid == set.uid_str()),
    }
}

/// Deletes the claims that a smaller set no longer needs, if its policy says so.
#[derive(Default)]
pub struct Pruner {
    /// The size, and the slots past it that were still held, at the last pruning.
    pruned: Option<(usize, BTreeSet<usize>)>,
}

impl Pruner {
    pub async fn prune(
        &mut self,
        cluster: &Cluster,
        set: &RunnerSet,
        members: &Members<Runner>,
    ) -> Result<(), Problem> {
        // A suspension or a quiet hour costs no claim.
        let size = members.target.max(set.spec.replicas.unwrap_or(1).try_into().unwrap_or(0));
        let held: BTreeSet<_> =
            members.runners.iter().filter_map(|it| slot(&**it)).filter(|it| *it >= size).collect();
        let state = (size, held);
        if !deletes_when_scaled(set) {
            return Ok(());
        }
        if !set.spec.volume_claim_templates.is_empty() {
            vacate_slots(cluster, set, members, size);
        }
        if self.pruned.as_ref() == Some(&state) {
            return Ok(());
        }
        let api = api(cluster, set);
        for claim in api.list_metadata(&by_set(set)).await.or_problem("list the set's claims")? {
            let is_spare = slot_of(&claim.metadata).is_some_and(|it| it >= size && !state.1.contains(&it));
            if is_spare && is_ours(set, &claim.metadata) {
                api.delete_opt(&claim.name_any(), &DeleteParams::default())
                    .await
                    .or_problem("delete a claim")?;
            }
        }
        self.pruned = Some(state);
        Ok(())
    }
}

/// A set that shrinks keeps its most useful runners, whatever their slots. An idle one would hold its claims for good.
fn vacate_slots(cluster: &Cluster, set: &RunnerSet, members: &Members<Runner>, size: usize) {
    let idle = members.iter().filter(|(it, _)| it.stage == Stage::Idle && it.slot >= Some(size.max(1)));
    for (_, runner) in idle {
        if cluster.classic.fleet.note(&runner.key(), |it| it.needs_renewal = true) {
            set.wake(cluster);
        }
    }
}

pub fn deletes_when_scaled(set: &RunnerSet) -> bool {
    policy(set).when_scaled.eq_ignore_ascii_case("Delete")
}

pub fn policy(set: &RunnerSet) -> ClaimRetentionPolicy {
    set.spec.persistent_volume_claim_retention_policy.clone().unwrap_or_default()
}

/// Untyped, so that a template's newer fields survive.
pub fn api(cluster: &Cluster, set: &RunnerSet) -> Api<DynamicObject> {
    let kind = ApiResource::erase::<PersistentVolumeClaim>(&());
    Api::namespaced_with(cluster.client.clone(), set.namespace_str(), &kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_from_arc_or_one_that_was_retained_goes_with_its_set_only_on_the_users_word() {
        // For a claim of ours and one from ARC, each with the set as its owner and without.
        for (word, expected) in
            [("", [true, false, false, false]), ("Retain", [false; 4]), ("Delete", [true; 4])]
        {
            let spec = json!({ "persistentVolumeClaimRetentionPolicy": { "whenDeleted": word } });
            let set = json!({ "metadata": { "name": "ci", "uid": "u" }, "spec": spec });
            let set: RunnerSet = serde_json::from_value(set).unwrap();
            let goes = [(false, true), (false, false), (true, true), (true, false)].map(
                |(is_from_arc, is_owned)| {
                    let labels = [label::SLOT].into_iter().chain(is_from_arc.then_some(label::VOLUME));
                    let claim = ObjectMeta {
                        labels: Some(labels.map(|key| (key.into(), "0".into())).collect()),
                        owner_references: set.owner_ref(&()).filter(|_| is_owned).map(|it| vec![it]),
                        ..ObjectMeta::default()
                    };
                    corrected_owners(&set, &claim).map_or(is_owned, |owners| !owners.is_empty())
                },
            );
            assert_eq!(goes, expected, "{word:?}");
        }
    }

    #[test]
    fn a_claim_without_an_owner_is_not_taken_for_that_of_a_set_whose_name_is_cut_alike() {
        let [ours, theirs] = ["a", "b"].map(|end| format!("{}-{end}", "x".repeat(70)));
        let spec = json!({ "volumeClaimTemplates": [{ "metadata": { "name": "go" } }] });
        let set = json!({ "metadata": { "name": ours, "uid": "u" }, "spec": spec });
        let set: RunnerSet = serde_json::from_value(set).unwrap();
        let names = [naming::claim("go", &ours, 3), naming::claim("go", &theirs, 3), "go-from-arc-0".into()];
        let claims = names.map(|name| json!({ "name": name, "labels": { label::SLOT: "3" } }));
        assert_eq!(
            claims.map(|it| is_ours(&set, &serde_json::from_value(it).unwrap())),
            [true, false, false]
        );
    }
}
