//! What the user wrote, as one pod template: a RunnerSet's own, or the pod fields of a Runner put together.

use paddock_api::names::{RUNNER_CONTAINER, annotation, label};
use paddock_api::{CredentialsFrom, Problem, RawObject, RunnerSet, RunnerSpec};
use paddock_kube::Object;
use serde_json::{Map, Value, json};

use super::{Blueprint, docker};
use crate::template::{Template, list, named};

const MAX_HOSTNAME: usize = 63;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub fn template(blueprint: &Blueprint) -> Result<Template, Problem> {
    let mut pod = match blueprint.set {
        Some(set) => of_set(set, blueprint),
        None => of_runner(&blueprint.runner.spec),
    }?;
    pod.inherit_metadata(blueprint.runner);
    Ok(pod)
}

fn of_runner(runner: &RunnerSpec) -> Result<Template, Problem> {
    let mut spec = object(json!(runner.pod));
    spec.remove("ephemeralContainers");
    for (field, entries) in [
        ("containers", &runner.containers),
        ("initContainers", &runner.init_containers),
        ("volumes", &runner.volumes),
    ] {
        append(&mut spec, field, entries)?;
    }
    add_runner_container(&mut spec)?;
    for container in list(&mut spec, "containers")?.iter_mut().filter_map(Value::as_object_mut) {
        if container.get("name").is_some_and(|name| name == docker::CONTAINER) {
            docker::fill_in_from(container, runner);
        }
    }
    if let Some(first) = list(&mut spec, "containers")?.first_mut().and_then(Value::as_object_mut) {
        append(first, "volumeMounts", &runner.volume_mounts)?;
    }
    append(&mut spec, "containers", &runner.sidecar_containers)?;

    let mut pod = Template::new(&Value::Null, spec)?;
    fill_in(&mut pod.runner, "env", json!(runner.env));
    fill_in(&mut pod.runner, "envFrom", json!(runner.env_from));
    fill_in(&mut pod.runner, "imagePullPolicy", json!(runner.image_pull_policy));
    fill_in_resources(&mut pod.runner, runner.resources.as_ref());
    Ok(pod)
}

/// The pod gets the names that a StatefulSet would have given it.
fn of_set(set: &RunnerSet, blueprint: &Blueprint) -> Result<Template, Problem> {
    let mut template = set.spec.template.clone().unwrap_or_default().to_map();
    let mut spec = object(template.remove("spec").unwrap_or_default());
    add_runner_container(&mut spec)?;
    let name = blueprint.runner.name_str();
    if name.len() <= MAX_HOSTNAME && !name.contains('.') {
        spec.insert("hostname".into(), name.into());
    }
    replace(&mut spec, "subdomain", &set.spec.service_name);
    if blueprint.config().is_kubernetes_mode() {
        replace(&mut spec, "serviceAccountName", &set.spec.service_account_name);
    }
    let mut pod = Template::new(&template.remove("metadata").unwrap_or_default(), spec)?;
    // The controller finds a set's pods by the Runner's value.
    pod.labels.remove(label::RUNNER_SET_NAME);
    Ok(pod)
}

fn add_runner_container(spec: &mut Map<String, Value>) -> Result<(), Problem> {
    if named(spec, "containers", RUNNER_CONTAINER).is_none() {
        list(spec, "containers")?.insert(0, json!({ "name": RUNNER_CONTAINER }));
    }
    Ok(())
}

/// Adds what every classic pod has, whatever its mode.
pub fn complete(pod: &mut Template, blueprint: &Blueprint, service_account: Option<&str>) {
    let (config, defaults) = (blueprint.config(), blueprint.defaults);
    pod.labels.insert(label::CLASSIC_RUNNER.into(), "".into());
    pod.annotations.retain(|key, _| key != annotation::SLOT && key != LAST_APPLIED);
    let credentials = config.github_api_credentials_from.as_ref().and_then(CredentialsFrom::secret_name);
    replace(&mut pod.annotations, annotation::CREDENTIALS_SECRET, credentials.unwrap_or_default());

    pod.never_restart();
    replace(&mut pod.spec, "serviceAccountName", service_account.unwrap_or_default());
    let pull_secrets = defaults.image_pull_secrets.iter().map(|name| json!({ "name": name }));
    fill_in(&mut pod.spec, "imagePullSecrets", pull_secrets.collect());

    replace(&mut pod.runner, "image", &config.image);
    fill_in(&mut pod.runner, "image", json!(defaults.runner_image));
    fill_in(&mut pod.runner, "imagePullPolicy", json!("Always"));
    pod.runner.entry("securityContext").or_insert(json!({}));
}

pub fn names_service_account(pod: &Template) -> bool {
    ["serviceAccountName", "serviceAccount"].iter().any(|field| !is_empty(pod.spec.get(*field)))
}

/// Sets a field that is absent or empty. The two values are never merged.
pub fn fill_in(target: &mut Map<String, Value>, field: &str, value: Value) {
    if is_empty(target.get(field)) && !is_empty(Some(&value)) {
        target.insert(field.into(), value);
    }
}

/// Requests and limits count separately.
pub fn fill_in_resources(container: &mut Map<String, Value>, resources: Option<&RawObject>) {
    for (field, value) in resources.iter().flat_map(|it| &*it.0).filter(|(field, _)| *field != "claims") {
        if let Value::Object(own) = container.entry("resources").or_insert(json!({})) {
            fill_in(own, field, value.clone());
        }
    }
}

fn replace(target: &mut Map<String, Value>, field: &str, unless_empty: &str) {
    if !unless_empty.trim().is_empty() {
        target.insert(field.into(), unless_empty.trim().into());
    }
}

fn append(target: &mut Map<String, Value>, field: &str, entries: &[RawObject]) -> Result<(), Problem> {
    for entry in entries {
        list(target, field)?.push(entry.to_map().into());
    }
    Ok(())
}

pub fn is_empty(value: Option<&Value>) -> bool {
    match value {
        None | Some(Value::Null) => true,
        Some(Value::String(text)) => text.is_empty(),
        Some(Value::Array(entries)) => entries.is_empty(),
        Some(Value::Object(fields)) => fields.is_empty(),
        Some(Value::Bool(_) | Value::Number(_)) => false,
    }
}

pub fn object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}
