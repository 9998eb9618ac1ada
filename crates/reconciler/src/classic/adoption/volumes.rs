//! Gives the claims of ARC's StatefulSets to slots. They keep their names and their volumes, and so their data.

use std::collections::{BTreeMap, BTreeSet};

use kube::api::{DynamicObject, Patch, PatchParams};
use kube::{Resource, ResourceExt};
use paddock_api::RunnerSet;
use paddock_api::names::label;
use paddock_engine::naming::label_value;
use paddock_kube::each;
use serde_json::json;

use crate::classic::claims;
use crate::cluster::Cluster;
use crate::pool::slot;

#[derive(Default)]
pub struct Slots {
    by_pod: BTreeMap<String, usize>,
    taken: BTreeSet<usize>,
    unadopted: Vec<Claim>,
}

/// A StatefulSet names its pod's claims `VOLUME-POD`.
struct Claim {
    volume: String,
    pod: String,
}

impl Slots {
    pub async fn of(cluster: &Cluster, set: &RunnerSet) -> kube::Result<Self> {
        let mut slots = Self::default();
        for runner in cluster.classic.fleet.runners.owned_by(set) {
            slots.by_pod.extend(slot(&*runner).map(|slot| (runner.name_any(), slot)));
        }
        let stored = claims::api(cluster, set).list(&claims::by_set(set)).await?;
        for claim in stored.iter().filter(|claim| claim.metadata.deletion_timestamp.is_none()) {
            slots.note(claim, set);
        }
        slots.taken.extend(slots.by_pod.values());
        Ok(slots)
    }

    fn note(&mut self, stored: &DynamicObject, set: &RunnerSet) {
        let claim = Claim::parse(&stored.name_any(), set);
        match claims::slot_of(&stored.metadata) {
            Some(slot) => {
                self.taken.insert(slot);
                self.by_pod.extend(claim.map(|claim| (claim.pod, slot)));
            }
            None => self.unadopted.extend(claim),
        }
    }

    /// The slot that this pod or its claims have already, or else the lowest that is free.
    pub fn assign(&mut self, pod: &str) -> usize {
        let free = (0..=self.taken.len()).find(|slot| !self.taken.contains(slot)).unwrap_or_default();
        let slot = *self.by_pod.entry(pod.to_owned()).or_insert(free);
        self.taken.insert(slot);
        slot
    }

    /// Those whose pod has gone too, which ARC was about to recycle.
    pub async fn adopt_claims(mut self, cluster: &Cluster, set: &RunnerSet) -> kube::Result<()> {
        let api = &claims::api(cluster, set);
        let adoptions = std::mem::take(&mut self.unadopted).into_iter().map(|Claim { volume, pod }| {
            let labels = json!({
                label::SLOT: self.assign(&pod).to_string(),
                label::VOLUME: label_value(&volume),
                label::ARC_STATEFUL_SET: null,
            });
            // A StatefulSet that owned the claim would take it along.
            let owners = claims::goes_with(set, true).then(|| [set.owner_ref(&())]);
            let patch = Patch::Merge(json!({ "metadata": { "labels": labels, "ownerReferences": owners } }));
            let name = format!("{volume}-{pod}");
            async move { api.patch_metadata(&name, &PatchParams::default(), &patch).await.map(drop) }
        });
        each(adoptions).await
    }
}

impl Claim {
    /// The longest volume name wins, since one may begin with another.
    fn parse(name: &str, set: &RunnerSet) -> Option<Self> {
        let volumes = set.spec.volume_claim_templates.iter().filter_map(claims::volume_name);
        let candidates = volumes.filter_map(|volume| {
            let pod = name.strip_prefix(volume)?.strip_prefix('-')?;
            Some(Self { volume: volume.to_owned(), pod: pod.to_owned() })
        });
        candidates.max_by_key(|claim| (claim.pod.starts_with(&set.name_any()), claim.volume.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_and_its_claims_share_a_slot_even_after_an_interruption() {
        let templates = ["go", "go-mod"].map(|name| json!({ "metadata": { "name": name } }));
        let set = json!({ "metadata": { "name": "ci" }, "spec": { "volumeClaimTemplates": templates } });
        let set = serde_json::from_value(set).unwrap();
        let mut slots = Slots::default();
        for (name, slot) in
            [("go-ci-aaaaa-0", Some("1")), ("go-mod-ci-aaaaa-0", None), ("other-ci-b-0", None)]
        {
            let labels: BTreeMap<_, _> = slot.map(|slot| (label::SLOT, slot)).into_iter().collect();
            let claim = json!({ "metadata": { "name": name, "labels": labels } });
            slots.note(&serde_json::from_value(claim).unwrap(), &set);
        }
        let waiting: Vec<_> = slots.unadopted.iter().map(|it| (&*it.volume, &*it.pod)).collect();
        assert_eq!(waiting, [("go-mod", "ci-aaaaa-0")]);
        assert_eq!(
            ["ci-bbbbb-0", "ci-aaaaa-0", "ci-ccccc-0", "ci-bbbbb-0"].map(|it| slots.assign(it)),
            [0, 1, 2, 0]
        );
    }

    proptest::proptest! {
        #[test]
        fn a_claims_name_gives_its_volume_and_pod_back(volume in "go(-mod)?", rest in ".{0,12}") {
            let templates = ["go", "go-mod"].map(|name| json!({ "metadata": { "name": name } }));
            let set = json!({ "metadata": { "name": "ci" }, "spec": { "volumeClaimTemplates": templates } });
            let set: RunnerSet = serde_json::from_value(set).unwrap();
            let claim = Claim::parse(&format!("{volume}-ci-{rest}"), &set).unwrap();
            assert_eq!((claim.volume, claim.pod), (volume, format!("ci-{rest}")));
        }
    }
}
