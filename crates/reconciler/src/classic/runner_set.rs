//! RunnerSet: its runners take their pod template from the set itself, and its claims by their slot.

use std::collections::BTreeMap;

use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::{annotation, label};
use paddock_api::{Runner, RunnerConfig, RunnerSet, RunnerSpec};
use paddock_engine::naming;
use paddock_engine::pool::Place;
use paddock_kube::{Object, Store};

use super::pool::ClassicPool;
use crate::cluster::ClassicObjects;
use crate::effective_limits::is_handing_back;
use crate::pool::revision;

impl ClassicPool for RunnerSet {
    const NAME_LABEL: &str = label::RUNNER_SET_NAME;

    fn of(classic: &ClassicObjects) -> &Store<Self> {
        &classic.runner_sets
    }

    fn replicas(&self) -> Option<i64> {
        if is_handing_back(self) { Some(0) } else { self.spec.replicas }
    }

    fn config(&self) -> &RunnerConfig {
        &self.spec.config
    }

    fn template_digest(&self) -> String {
        let spec = &self.spec;
        let volumes = (&spec.work_volume_claim_template, &spec.volume_claim_templates);
        revision::of(&(&spec.config, &spec.template, &spec.service_name, &spec.service_account_name, volumes))
    }

    fn runner(&self, place: Place) -> Runner {
        // ARC's pods end in 0, each being the only one of a StatefulSet.
        let name = naming::runner(self.name_str(), self.uid_str(), place.sequence, |letters| {
            format!("-{letters}-0")
        });
        let spec = RunnerSpec {
            config: self.spec.config.clone(),
            work_volume_claim_template: self.spec.work_volume_claim_template.clone(),
            ..RunnerSpec::default()
        };
        let metadata =
            ObjectMeta { name: Some(name), labels: Some(pod_labels(self)), ..ObjectMeta::default() };
        let mut runner = Runner { metadata, spec, status: None };
        runner.annotations_mut().insert(annotation::SLOT.into(), place.slot.to_string());
        runner
    }

    fn as_runner_set(&self) -> Option<&RunnerSet> {
        Some(self)
    }
}

/// So that the set's selector finds its Runners as well as its pods.
fn pod_labels(set: &RunnerSet) -> BTreeMap<String, String> {
    let labels = set.spec.template.as_ref().and_then(|it| it.0.get("metadata")?.get("labels")?.as_object());
    labels
        .into_iter()
        .flatten()
        .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
        .collect()
}
