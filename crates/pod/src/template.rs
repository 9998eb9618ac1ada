//! A user's pod template. It stays raw JSON, so that fields newer than our Kubernetes types survive.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use kube::ResourceExt;
use paddock_api::names::{RUNNER_CONTAINER, annotation, label};
use paddock_api::{AutoscalingRunnerSet, EphemeralRunnerSpec, Problem, Reason, selects_windows};
use paddock_kube::Object;
use serde_json::{Map, Value, json};

use crate::tracking::is_tracking;

/// The variable that names the script with which the runner starts a job's containers as pods.
pub const CONTAINER_HOOKS: &str = "ACTIONS_RUNNER_CONTAINER_HOOKS";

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
        let metadata = runner.pod_metadata.clone().unwrap_or_default().to_map();
        Self::new(&metadata.into(), runner.pod_spec.clone().unwrap_or_default().to_map())
    }

    pub fn of_set(set: &AutoscalingRunnerSet) -> Result<Self, Problem> {
        let part =
            |name| set.spec.template.as_ref().and_then(|it| it.0.get(name)).filter(|it| it.is_object());
        let spec = part("spec").and_then(Value::as_object).cloned().unwrap_or_default();
        Self::new(part("metadata").unwrap_or(&Value::Null), spec)
    }

    pub fn new(metadata: &Value, mut spec: Map<String, Value>) -> Result<Self, Problem> {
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
        let metadata = |field: &str| match metadata.get(field) {
            None => Ok(Map::new()),
            Some(Value::Object(map)) => Ok(map.clone()),
            Some(_) => {
                Err(invalid(&format!("template.metadata.{field} is not a map. Write it as key: value")))
            }
        };
        let (labels, annotations) = (metadata("labels")?, metadata("annotations")?);
        Ok(Self { labels, annotations, spec, runner: container, runner_position })
    }

    /// The pod of this runner, with the runner container back in its place.
    pub fn into_pod(mut self, runner: &impl Object) -> Result<Value, Problem> {
        list(&mut self.spec, "containers")?.insert(self.runner_position, Value::Object(self.runner));
        let lists =
            ["initContainers", "containers"].map(|field| self.spec.get(field).and_then(Value::as_array));
        let is_privileged =
            |it: &Value| it.pointer("/securityContext/privileged") == Some(&Value::Bool(true));
        if lists.into_iter().flatten().flatten().any(is_privileged) {
            self.labels.insert(label::PRIVILEGED.into(), "true".into());
        }
        let metadata = json!({
            "name": runner.name_str(),
            "namespace": runner.namespace_str(),
            "labels": self.labels,
            "annotations": self.annotations,
            "ownerReferences": runner.as_owner(),
        });
        Ok(json!({ "apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": self.spec }))
    }

    /// The template's own labels and annotations win.
    pub fn inherit_metadata(&mut self, runner: &impl Object) {
        let inherit = |own: &mut Map<String, Value>, inherited: &BTreeMap<String, String>| {
            for (key, value) in inherited.iter().filter(|(key, _)| !is_tracking(key)) {
                own.entry(key).or_insert_with(|| value.as_str().into());
            }
        };
        inherit(&mut self.labels, runner.labels());
        inherit(&mut self.annotations, runner.annotations());
        self.annotations.remove(annotation::SEQUENCE);
        if let Some(revision) = self.annotations.remove(annotation::REVISION) {
            self.labels.insert(label::POD_TEMPLATE_HASH.into(), revision);
        }
    }

    /// A restarted runner could take a job just as we delete its pod for having ended.
    pub fn never_restart(&mut self) {
        self.spec.insert("restartPolicy".into(), "Never".into());
        self.runner.remove("restartPolicy");
        self.runner.remove("restartPolicyRules");
    }

    /// Removes a container other than the runner's.
    pub fn take_container(&mut self, name: &str) -> Result<Option<Map<String, Value>>, Problem> {
        let containers = list(&mut self.spec, "containers")?;
        let Some(position) = containers.iter().position(|it| it["name"] == name) else { return Ok(None) };
        self.runner_position -= usize::from(position < self.runner_position);
        Ok(containers.remove(position).as_object().cloned())
    }

    /// Makes `container` run like the runner, and gives it these further `fields` of the runner's. Whatever
    /// quotas and policies admit the runner admit it too.
    pub fn like_runner(&self, mut container: Value, fields: &[&str]) -> Value {
        let fields =
            ["image", "imagePullPolicy", "resources", "securityContext", "envFrom"].iter().chain(fields);
        if let Some(own) = container.as_object_mut() {
            own.extend(
                fields.filter_map(|field| Some(((*field).to_owned(), self.runner.get(*field)?.clone()))),
            );
        }
        container
    }

    pub fn env(&mut self) -> Result<&mut Vec<Value>, Problem> {
        list(&mut self.runner, "env")
    }

    pub fn has_env(&self, name: &str) -> bool {
        named(&self.runner, "env", name).is_some()
    }

    /// Adds a variable that the template does not set itself.
    pub fn default_env(&mut self, variable: Value) -> Result<(), Problem> {
        add_missing(&mut self.runner, "env", variable)
    }

    /// The runner's work folder. Empty leaves the choice to GitHub.
    pub fn working_dir(&self) -> &str {
        self.runner.get("workingDir").and_then(Value::as_str).unwrap_or_default()
    }

    /// The grace that the template asks for in so many words.
    pub fn grace(&self) -> Option<Duration> {
        self.spec.get("terminationGracePeriodSeconds")?.as_u64().map(Duration::from_secs)
    }

    pub fn wants_job_hooks(&self) -> bool {
        let switch = self.annotations.get(annotation::JOB_HOOKS).and_then(Value::as_str);
        switch.is_some_and(|it| it.trim().eq_ignore_ascii_case("true"))
    }

    pub fn uses_container_hooks(&self) -> bool {
        self.has_env(CONTAINER_HOOKS)
    }

    pub fn is_windows(&self) -> bool {
        asks_for_windows(|field| self.spec.get(field))
    }
}

/// `spec` gives the fields of a pod's.
pub fn asks_for_windows<'a>(spec: impl Fn(&str) -> Option<&'a Value>) -> bool {
    let field = |name: &str, path: &str| spec(name).and_then(|it| it.pointer(path));
    let (os_name, node_selector) = (field("os", "/name"), field("nodeSelector", ""));
    let node_affinity = field("affinity", "/nodeAffinity");
    selects_windows(os_name.and_then(Value::as_str), node_selector.and_then(Value::as_object), node_affinity)
}

/// None, unless it is a list.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The list under `field`, made if absent.
pub fn list<'a>(object: &'a mut Map<String, Value>, field: &str) -> Result<&'a mut Vec<Value>, Problem> {
    let value = object.entry(field).or_insert(json!([]));
    value
        .as_array_mut()
        .ok_or_else(|| invalid(&format!("`{field}` is not a list. Start each entry with a dash")))
}

/// The last entry of that name in the list under `field`, which among variables is the one that counts.
pub fn named<'a>(object: &'a Map<String, Value>, field: &str, name: &str) -> Option<&'a Value> {
    object.get(field)?.as_array()?.iter().rfind(|it| it["name"] == name)
}

pub fn mounts(container: &Map<String, Value>) -> impl Iterator<Item = &Value> {
    container.get("volumeMounts").and_then(Value::as_array).into_iter().flatten()
}

/// Appends to the list under `field`, unless it has an entry of the same name.
pub fn add_missing(object: &mut Map<String, Value>, field: &str, entry: Value) -> Result<(), Problem> {
    let entries = list(object, field)?;
    if !entries.iter().any(|it| it.get("name") == entry.get("name")) {
        entries.push(entry);
    }
    Ok(())
}

pub fn variable(name: &str, value: impl fmt::Display) -> Value {
    json!({ "name": name, "value": value.to_string() })
}

pub fn from_secret(variable: &str, secret: &str, key: &str) -> Value {
    json!({ "name": variable, "valueFrom": { "secretKeyRef": { "name": secret, "key": key } } })
}

/// What a runner adds to its `User-Agent`.
pub fn user_agent() -> Value {
    variable("GITHUB_ACTIONS_RUNNER_EXTRA_USER_AGENT", concat!("paddock/", env!("CARGO_PKG_VERSION")))
}

pub fn invalid(why: &str) -> Problem {
    Problem::new(Reason::InvalidTemplate, format!("The pod template is invalid: {why}."))
}
