//! RunnerSet: its runners take their pod template from the set itself, and its claims by their slot.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::{annotation, label};
use paddock_api::{Runner, RunnerConfig, RunnerSet, RunnerSetSpec, RunnerSpec};
use paddock_engine::naming;
use paddock_engine::pool::Place;
use paddock_kube::{Object, Queue, Store};
use serde_json::{Value, json};

use super::pool::ClassicPool;
use crate::cluster::{ClassicObjects, Cluster};
use crate::effective_limits::is_handing_back;
use crate::pool::{PoolKind, revision, rollout};

impl ClassicPool for RunnerSet {
    const NAME_LABEL: &str = label::RUNNER_SET_NAME;

    fn of(classic: &ClassicObjects) -> &Store<Self> {
        &classic.runner_sets
    }

    fn queue_of_checks(cluster: &Cluster) -> &Queue {
        &cluster.queues.runner_set_checks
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

    fn template_json(&self) -> Value {
        json!(RunnerSetSpec {
            replicas: None,
            persistent_volume_claim_retention_policy: None,
            ..self.spec.clone()
        })
    }

    fn set_template(&mut self, template: Value) -> serde_json::Result<()> {
        let RunnerSetSpec { replicas, persistent_volume_claim_retention_policy, .. } = self.spec.clone();
        self.spec = RunnerSetSpec {
            replicas,
            persistent_volume_claim_retention_policy,
            ..serde_json::from_value(template)?
        };
        Ok(())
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

/// The runner's RunnerSet. For a runner of the proven template, it has that template.
pub fn set_of(cluster: &Cluster, runner: &Runner) -> Option<Arc<RunnerSet>> {
    let set = cluster.classic.runner_sets.owner_of(runner)?;
    let proven = set.status.as_ref().and_then(|it| it.proven_template.as_ref());
    let proven = proven
        .filter(|it| revision::is_on(runner, &it.revision) && !revision::is_on(runner, &set.revision()));
    proven.and_then(|it| rollout::as_proven(&*set, it)).map(Arc::new).or(Some(set))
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
