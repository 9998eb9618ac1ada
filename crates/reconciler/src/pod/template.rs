//! A user's pod template. It stays raw JSON, so that fields newer than our Kubernetes types survive.

use paddock_api::names::{RUNNER_CONTAINER, annotation};
use paddock_api::{EphemeralRunnerSpec, Problem, Reason};
use serde_json::{Map, Value, json};

const OS_LABEL: &str = "kubernetes.io/os";

/// A template that has a `runner` container. The API server judges the rest.
#[derive(Clone, Debug)]
pub struct Template {
    pub labels: Map<String, Value>,
    pub annotations: Map<String, Value>,
    /// Without the runner container.
    pub spec: Map<String, Value>,
    pub runner: Map<String, Value>,
    runner_position: usize,
}

impl Template {
    pub fn of(runner: &EphemeralRunnerSpec) -> Result<Self, Problem> {
        let mut spec = runner.pod_spec.clone().unwrap_or_default().0;
        let containers = list(&mut spec, "containers")?;
        let position = containers.iter().position(|it| it["name"] == RUNNER_CONTAINER);
        let Some((runner_position, Value::Object(container))) =
            position.map(|it| (it, containers.remove(it)))
        else {
            let names: Vec<_> = containers.iter().filter_map(|it| it["name"].as_str()).collect();
            return Err(invalid(&format!(
                "template.spec.containers has no container named \"{RUNNER_CONTAINER}\" (it has {names:?}). \
                 Give that name to the one that runs the runner"
            )));
        };
        let metadata = |field: &str| match runner.pod_metadata.as_ref().and_then(|it| it.0.get(field)) {
            None => Ok(Map::new()),
            Some(Value::Object(map)) => Ok(map.clone()),
            Some(_) => {
                Err(invalid(&format!("template.metadata.{field} is not a map. Write it as key: value")))
            }
        };
        let (labels, annotations) = (metadata("labels")?, metadata("annotations")?);
        Ok(Self { labels, annotations, spec, runner: container, runner_position })
    }

    /// The pod spec, with the runner container back in its place.
    pub fn into_spec(mut self) -> Result<Map<String, Value>, Problem> {
        list(&mut self.spec, "containers")?.insert(self.runner_position, Value::Object(self.runner));
        Ok(self.spec)
    }

    pub fn env(&mut self) -> Result<&mut Vec<Value>, Problem> {
        list(&mut self.runner, "env")
    }

    pub fn has_env(&self, name: &str) -> bool {
        self.runner
            .get("env")
            .and_then(Value::as_array)
            .is_some_and(|env| env.iter().any(|it| it["name"] == name))
    }

    /// Adds a variable that the template does not set itself.
    pub fn default_env(&mut self, variable: Value) -> Result<(), Problem> {
        let env = self.env()?;
        if !env.iter().any(|it| it.get("name") == variable.get("name")) {
            env.push(variable);
        }
        Ok(())
    }

    /// The runner's work folder. Empty leaves the choice to GitHub.
    pub fn working_dir(&self) -> &str {
        self.runner.get("workingDir").and_then(Value::as_str).unwrap_or_default()
    }

    pub fn wants_job_hooks(&self) -> bool {
        let switch = self.annotations.get(annotation::JOB_HOOKS).and_then(Value::as_str);
        switch.is_some_and(|it| it.trim().eq_ignore_ascii_case("true"))
    }

    pub fn is_windows(&self) -> bool {
        let field = |name: &str, path: &str| self.spec.get(name).and_then(|it| it.pointer(path));
        let windows = |value: &Value| value.as_str().is_some_and(|os| os.eq_ignore_ascii_case("windows"));
        let requires_windows = |term: &Value| {
            let mut expressions = term["matchExpressions"].as_array().into_iter().flatten();
            expressions.any(|it| {
                it["key"] == OS_LABEL && it["operator"] == "In" && it["values"] == json!(["windows"])
            })
        };
        let node_terms = "/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

        field("os", "/name").is_some_and(windows)
            || self.spec.get("nodeSelector").is_some_and(|selector| windows(&selector[OS_LABEL]))
            || field("affinity", node_terms)
                .and_then(Value::as_array)
                .is_some_and(|it| it.iter().any(requires_windows))
    }
}

/// The list under `field`, made if absent.
pub fn list<'a>(object: &'a mut Map<String, Value>, field: &str) -> Result<&'a mut Vec<Value>, Problem> {
    let value = object.entry(field).or_insert(json!([]));
    value
        .as_array_mut()
        .ok_or_else(|| invalid(&format!("`{field}` is not a list. Start each entry with a dash")))
}

fn invalid(why: &str) -> Problem {
    Problem::new(Reason::InvalidTemplate, format!("The pod template is invalid: {why}."))
}
