use paddock_api::{
    HorizontalRunnerAutoscaler, OS_LABEL, RunnerConfig, RunnerSet, RunnerTemplate, selects_windows,
};
use paddock_engine::autoscale::route::{Labels, Pool, Scope};
use serde_json::{Map, Value};

/// Whether the autoscaler's own spec lets it act on the jobs that it is given.
pub fn follows_jobs(autoscaler: &HorizontalRunnerAutoscaler) -> bool {
    let spec = &autoscaler.spec;
    let has_limits = spec.min_replicas.is_some() && spec.max_replicas.is_some();
    has_limits && spec.job_trigger().is_some() && autoscaler.metadata.deletion_timestamp.is_none()
}

/// What the two kinds of pool have in common for an autoscaler.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub config: &'a RunnerConfig,
    node_selector: Option<&'a Map<String, Value>>,
    node_affinity: Option<&'a Value>,
    os_name: Option<&'a str>,
}

/// A RunnerDeployment serves its RunnerReplicaSet's template, which differs from its own after a rejected edit.
impl<'a> From<&'a RunnerTemplate> for Target<'a> {
    fn from(template: &'a RunnerTemplate) -> Self {
        let runner = &template.spec;
        Self {
            config: &runner.config,
            node_selector: runner.pod.node_selector.as_ref().map(|it| &*it.0),
            node_affinity: runner.pod.affinity.as_ref().and_then(|it| it.0.get("nodeAffinity")),
            os_name: None,
        }
    }
}

impl<'a> From<&'a RunnerSet> for Target<'a> {
    fn from(set: &'a RunnerSet) -> Self {
        let pod = set.spec.template.as_ref().and_then(|template| template.0.get("spec"));
        Self {
            config: &set.spec.config,
            node_selector: pod.and_then(|it| it.get("nodeSelector")?.as_object()),
            node_affinity: pod.and_then(|it| it.pointer("/affinity/nodeAffinity")),
            os_name: pod.and_then(|it| it.pointer("/os/name")?.as_str()),
        }
    }
}

impl Target<'_> {
    /// Which jobs the pool can serve. `None` if it names no scope.
    pub fn pool(&self, common_labels: &[String]) -> Option<Pool> {
        let RunnerConfig { repository, organization, enterprise, labels, group, .. } = self.config;
        let given =
            |name: &Option<String>| Some(name.as_ref()?.trim().to_owned()).filter(|it| !it.is_empty());
        let scope = (given(repository).map(Scope::Repository))
            .or_else(|| given(organization).map(Scope::Organization))
            .or_else(|| given(enterprise).map(Scope::Enterprise))?;
        let selected = |key| self.node_selector?.get(key)?.as_str();
        let listed = labels.iter().chain(common_labels).map(String::as_str);
        let windows = selects_windows(self.os_name, self.node_selector, self.node_affinity);
        let os = if windows { Some("windows") } else { selected(OS_LABEL) };
        let labels = Labels::new(listed, os, selected("kubernetes.io/arch"));
        Some(Pool { scope, group: group.clone(), labels })
    }
}

#[cfg(test)]
mod tests {
    use paddock_api::RunnerDeployment;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_autoscaler_with_a_trigger_and_both_limits_follows_jobs() {
        let follows_without = |field| {
            let triggers = json!([{ "githubEvent": { "workflowJob": {} } }]);
            let mut spec = json!({ "minReplicas": 0, "maxReplicas": 5, "scaleUpTriggers": triggers });
            spec.as_object_mut().unwrap().remove(field);
            follows_jobs(&serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap())
        };
        let fields = ["metrics", "minReplicas", "maxReplicas", "scaleUpTriggers"];
        assert_eq!(fields.map(follows_without), [true, false, false, false]);
    }

    #[test]
    fn windows_is_also_selected_by_os_name_or_node_affinity() {
        let systems = |target: Target| {
            let labels = target.pool(&[]).unwrap().labels;
            ["windows", "linux"].map(|os| labels.satisfy(&[os.into()]))
        };
        let expression = json!({ "key": OS_LABEL, "operator": "In", "values": ["windows"] });
        let terms = json!({ "nodeSelectorTerms": [{ "matchExpressions": [expression] }] });
        let affinity = json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": terms } });

        let template = json!({ "spec": { "organization": "acme", "affinity": affinity } });
        let template: RunnerTemplate = serde_json::from_value(template).unwrap();
        assert_eq!(systems((&template).into()), [true, false]);
        for pod in [json!({ "affinity": affinity }), json!({ "os": { "name": "Windows" } })] {
            let spec = json!({ "organization": "acme", "template": { "spec": pod } });
            let set: RunnerSet = serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap();
            assert_eq!(systems((&set).into()), [true, false]);
        }
    }

    #[test]
    fn both_kinds_take_their_platform_from_the_node_selector() {
        let pod = json!({ "nodeSelector": { "kubernetes.io/arch": "arm64" }, "organization": "acme" });
        let object =
            json!({ "metadata": {}, "spec": { "organization": "acme", "template": { "spec": pod } } });
        let deployment: RunnerDeployment = serde_json::from_value(object.clone()).unwrap();
        let set: RunnerSet = serde_json::from_value(object).unwrap();

        for target in [Target::from(&deployment.spec.template), Target::from(&set)] {
            let pool = target.pool(&["common".into()]).unwrap();
            assert_eq!(pool.scope, Scope::Organization("acme".into()));
            assert!(pool.labels.satisfy(&["common".into(), "Linux".into(), "ARM64".into()]));
            assert!(!pool.labels.satisfy(&["x64".into()]));
        }
    }
}
