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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn protecting(name: &str) -> Policy {
        Policy { name: name.into(), protect_busy_runners: true, ..Policy::default() }
    }

    fn marks(policy: &Policy, pod: &Value, busy: bool) -> Value {
        json!(policy.marks(&serde_json::from_value(pod.clone()).unwrap(), busy))
    }

    fn metadata(labels: &Value, annotations: &Value) -> Value {
        json!({ "labels": labels, "annotations": annotations })
    }

    #[test]
    fn a_pod_is_held_only_while_it_is_busy() {
        let (policy, nothing) = (protecting("ci"), json!(Marks::default()));
        let idle = marks(&policy, &nothing, false);
        assert_eq!(idle, metadata(&json!({}), &json!({ annotation::SAFE_TO_EVICT: "true" })));

        let busy = marks(&policy, &idle, true);
        let held = json!({ annotation::SAFE_TO_EVICT: "false", annotation::DO_NOT_DISRUPT: "true" });
        assert_eq!(busy, metadata(&json!({ label::PROTECTED_BY: "ci" }), &held));
        assert_eq!(
            [&policy, &Policy::default()].map(|it| marks(it, &busy, true)),
            [nothing.clone(), nothing]
        );
        assert_eq!(
            marks(&protecting("next"), &busy, true),
            metadata(&json!({ label::PROTECTED_BY: "next" }), &json!({}))
        );

        let released = json!({ annotation::SAFE_TO_EVICT: "true", annotation::DO_NOT_DISRUPT: null });
        assert_eq!(
            marks(&Policy::default(), &busy, false),
            metadata(&json!({ label::PROTECTED_BY: null }), &released)
        );
    }

    #[test]
    fn an_unprotected_pod_and_a_templates_own_choice_are_left_alone() {
        let own = json!({ "annotations": { annotation::SAFE_TO_EVICT: "false" } });
        assert_eq!(marks(&protecting("ci"), &own, false), json!(Marks::default()));
        assert_eq!(marks(&Policy::default(), &json!({}), true), json!(Marks::default()));
    }

    #[test]
    fn long_names_give_valid_labels_that_differ() {
        let [one, other] = ["a", "b"].map(|end| protecting(&("x.".repeat(120) + end)).protection_label());
        assert!(one != other && naming::label_value(&one) == one, "{one}");
    }
}
