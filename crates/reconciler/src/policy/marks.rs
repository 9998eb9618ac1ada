//! The label and annotations that keep a busy pod on its node.

use std::collections::BTreeMap;

use kube::api::ObjectMeta;
use paddock_api::names::{annotation, label};
use paddock_engine::naming;
use serde::Serialize;

use super::Policy;

/// A merge patch for a pod's metadata: `None` removes a key.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Marks {
    pub labels: BTreeMap<&'static str, Option<String>>,
    pub annotations: BTreeMap<&'static str, Option<String>>,
}

impl Policy {
    /// What has to change on a pod. A busy pod keeps its marks even when no policy is found any more, as happens
    /// while its pool is being deleted.
    pub fn marks(&self, pod: &ObjectMeta, busy: bool) -> Marks {
        let label = |key: &str| pod.labels.as_ref()?.get(key);
        let annotation = |key: &str| pod.annotations.as_ref()?.get(key);
        let text = |text: &str| Some(text.to_owned());

        let mut marks = Marks::default();
        if busy && self.protect_busy_runners {
            marks.labels.insert(label::PROTECTED_BY, Some(self.protection_label()));
            marks.annotations.insert(annotation::SAFE_TO_EVICT, text("false"));
            marks.annotations.insert(annotation::DO_NOT_DISRUPT, text("true"));
        } else if !busy && label(label::PROTECTED_BY).is_some() {
            marks.labels.insert(label::PROTECTED_BY, None);
            marks.annotations.insert(annotation::SAFE_TO_EVICT, text("true"));
            marks.annotations.insert(annotation::DO_NOT_DISRUPT, None);
        } else if self.protect_busy_runners && annotation(annotation::SAFE_TO_EVICT).is_none() {
            // Otherwise the Cluster Autoscaler spares every pod that has an `emptyDir`.
            marks.annotations.insert(annotation::SAFE_TO_EVICT, text("true"));
        }
        marks.labels.retain(|key, value| label(key) != value.as_ref());
        marks.annotations.retain(|key, value| annotation(key) != value.as_ref());
        marks
    }

    /// What the policy's PodDisruptionBudget selects.
    pub(super) fn protection_label(&self) -> String {
        naming::unique_label_value(&self.name)
    }
}
