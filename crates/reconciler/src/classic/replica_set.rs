//! RunnerReplicaSet: each runner is a copy of its template.

use kube::api::ObjectMeta;
use paddock_api::names::label;
use paddock_api::{Runner, RunnerConfig, RunnerReplicaSet, TemplateMetadata};
use paddock_engine::naming;
use paddock_engine::pool::Place;
use paddock_kube::{Object, Queue, Store};
use serde_json::{Value, json};

use super::pool::ClassicPool;
use crate::cluster::{ClassicObjects, Cluster};
use crate::pool::revision;

impl ClassicPool for RunnerReplicaSet {
    const NAME_LABEL: &str = label::REPLICA_SET_NAME;

    fn of(classic: &ClassicObjects) -> &Store<Self> {
        &classic.replica_sets
    }

    fn queue_of_checks(cluster: &Cluster) -> &Queue {
        &cluster.queues.replica_set_checks
    }

    fn replicas(&self) -> Option<i64> {
        self.spec.replicas
    }

    fn config(&self) -> &RunnerConfig {
        &self.spec.template.spec.config
    }

    fn template_digest(&self) -> String {
        let mut template = self.spec.template.clone();
        // A deployment adds this for ARC's sake, which is no reason to replace runners. A restored set has no owner yet.
        if self.owner().is_some() || template.metadata.labels.contains_key(label::RUNNER_DEPLOYMENT_NAME) {
            template.metadata.labels.remove(label::RUNNER_TEMPLATE_HASH);
        }
        revision::of(&template)
    }

    fn template_json(&self) -> Value {
        json!(self.spec.template)
    }

    fn set_template(&mut self, template: Value) -> serde_json::Result<()> {
        serde_json::from_value(template).map(|it| self.spec.template = it)
    }

    fn runner(&self, place: Place) -> Runner {
        let TemplateMetadata { labels, annotations, finalizers, .. } = self.spec.template.metadata.clone();
        let metadata = ObjectMeta {
            name: Some(naming::runner(self.name_str(), self.uid_str(), place.sequence, |letters| {
                format!("-{letters}")
            })),
            labels: Some(labels),
            annotations: Some(annotations),
            finalizers: Some(finalizers),
            ..ObjectMeta::default()
        };
        Runner { metadata, spec: self.spec.template.spec.clone(), status: None }
    }
}
