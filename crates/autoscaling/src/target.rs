use paddock_api::{RunnerConfig, RunnerDeployment, RunnerSet};
use paddock_engine::autoscale::route::{Labels, Pool, Scope};
use serde_json::{Map, Value};

/// What the two kinds of pool have in common for an autoscaler.
#[derive(Clone, Copy, Debug)]
pub struct Target<'a> {
    pub config: &'a RunnerConfig,
    node_selector: Option<&'a Map<String, Value>>,
}

impl<'a> From<&'a RunnerDeployment> for Target<'a> {
    fn from(deployment: &'a RunnerDeployment) -> Self {
        let runner = &deployment.spec.template.spec;
        Self { config: &runner.config, node_selector: runner.pod.node_selector.as_ref().map(|it| &it.0) }
    }
}

impl<'a> From<&'a RunnerSet> for Target<'a> {
    fn from(set: &'a RunnerSet) -> Self {
        let pod = set.spec.template.as_ref().and_then(|template| template.0.get("spec"));
        Self {
            config: &set.spec.config,
            node_selector: pod.and_then(|it| it.get("nodeSelector")?.as_object()),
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
        let labels = Labels::new(listed, selected("kubernetes.io/os"), selected("kubernetes.io/arch"));
        Some(Pool { scope, group: group.clone(), labels })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_kinds_take_their_platform_from_the_node_selector() {
        let pod = json!({ "nodeSelector": { "kubernetes.io/arch": "arm64" }, "organization": "acme" });
        let object =
            json!({ "metadata": {}, "spec": { "organization": "acme", "template": { "spec": pod } } });
        let deployment: RunnerDeployment = serde_json::from_value(object.clone()).unwrap();
        let set: RunnerSet = serde_json::from_value(object).unwrap();

        for target in [Target::from(&deployment), Target::from(&set)] {
            let pool = target.pool(&["common".into()]).unwrap();
            assert_eq!(pool.scope, Scope::Organization("acme".into()));
            assert!(pool.labels.satisfy(&["common".into(), "Linux".into(), "ARM64".into()]));
            assert!(!pool.labels.satisfy(&["x64".into()]));
        }
    }
}
