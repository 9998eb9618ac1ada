//! The variables from which a classic image's scripts register the runner.

use paddock_api::names::secret_key;
use paddock_api::{Problem, Runner};
use paddock_kube::Object;
use serde_json::Value;

use super::base::is_empty;
use super::{Blueprint, Mode};
use crate::template::{Template, from_secret, named, user_agent, variable};

pub const NAME: &str = "RUNNER_NAME";
pub const TOKEN: &str = "RUNNER_TOKEN";
/// Bounds what variables that refer to each other can grow to.
const MAX_EXPANDED: usize = 1024;

/// They follow the user's variables, so they can refer to those and they win over them.
pub fn add_contract(pod: &mut Template, blueprint: &Blueprint, web_url: &str) -> Result<(), Problem> {
    let variables = contract(pod, blueprint, web_url);
    pod.env()?.extend(variables);
    Ok(())
}

/// Each is set even when it is empty.
pub fn contract(pod: &Template, blueprint: &Blueprint, web_url: &str) -> [Value; 12] {
    let (config, mode) = (blueprint.config(), blueprint.mode(pod));
    let scope = |name, value: &Option<String>| variable(name, value.as_deref().unwrap_or_default().trim());
    [
        scope("RUNNER_ORG", &config.organization),
        scope("RUNNER_REPO", &config.repository),
        scope("RUNNER_ENTERPRISE", &config.enterprise),
        variable("RUNNER_LABELS", labels(blueprint).join(",")),
        variable("RUNNER_GROUP", config.group.trim()),
        variable("DOCKER_ENABLED", matches!(mode, Mode::DockerSidecar | Mode::DockerInRunner)),
        variable("DOCKERD_IN_RUNNER", mode == Mode::DockerInRunner),
        variable("GITHUB_URL", web_url),
        variable("RUNNER_WORKDIR", blueprint.work_dir()),
        variable("RUNNER_EPHEMERAL", config.is_ephemeral()),
        variable("RUNNER_STATUS_UPDATE_HOOK", blueprint.status_hook_url(pod).is_some()),
        user_agent(),
    ]
}

fn labels<'a>(blueprint: &Blueprint<'a>) -> Vec<&'a str> {
    let mut labels: Vec<&str> = Vec::new();
    for label in blueprint.config().labels.iter().chain(&blueprint.defaults.common_labels) {
        let label = label.trim();
        if !label.is_empty() && !labels.iter().any(|it| it.eq_ignore_ascii_case(label)) {
            labels.push(label);
        }
    }
    labels
}

/// The kubelet reads the Secret when the container starts, so a pod that waited long still gets a fresh token.
pub fn add_name_and_token(pod: &mut Template, blueprint: &Blueprint) -> Result<(), Problem> {
    set(pod, &variable(NAME, blueprint.registered_name()))?;
    if is_given(pod, TOKEN) {
        return Ok(());
    }
    set(pod, &from_secret(TOKEN, blueprint.runner.name_str(), secret_key::REGISTRATION_TOKEN))
}

pub fn is_given(pod: &Template, name: &str) -> bool {
    named(&pod.runner, "env", name)
        .is_some_and(|it| !is_empty(it.get("value")) || !is_empty(it.get("valueFrom")))
}

/// In the place of the user's entry, since later ones may refer to it.
pub fn set(pod: &mut Template, variable: &Value) -> Result<(), Problem> {
    for entry in pod.env()?.iter_mut().filter(|it| it.get("name") == variable.get("name")) {
        entry.clone_from(variable);
    }
    pod.default_env(variable.clone())
}

/// The user's `RUNNER_NAME`, if its value follows from the spec alone. The controller must know a runner's
/// name: it is how it asks GitHub whether the pod may be stopped.
pub fn chosen_name(pod: &Template, runner: &Runner) -> Option<String> {
    let mut known: Vec<(&str, Option<String>)> = Vec::new();
    for entry in pod.runner.get("env")?.as_array()? {
        let value = match entry.pointer("/valueFrom/fieldRef/fieldPath").and_then(Value::as_str) {
            Some("metadata.name") => Some(runner.name_str().into()),
            Some("metadata.namespace") => Some(runner.namespace_str().into()),
            _ => entry["value"].as_str().and_then(|text| expand(text, &known)),
        };
        known.push((entry["name"].as_str()?, value));
    }
    let name = known.into_iter().rfind(|(name, _)| *name == NAME)?.1?;
    Some(name.trim().to_owned()).filter(|name| !name.is_empty())
}

/// Replaces each `$(NAME)` as the kubelet will. Gives up on any other `$`.
fn expand(text: &str, known: &[(&str, Option<String>)]) -> Option<String> {
    let mut parts = text.split('$');
    let mut expanded = parts.next()?.to_owned();
    for part in parts {
        let (reference, rest) = part.strip_prefix('(')?.split_once(')')?;
        let (_, value) = known.iter().rfind(|(name, _)| *name == reference)?;
        expanded.extend([value.as_deref()?, rest]);
        if expanded.len() > MAX_EXPANDED {
            return None;
        }
    }
    Some(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_known_reference_is_filled_in_and_any_other_dollar_gives_up(around in "[^$]{0,8}", value in ".{0,8}", other in "[^A$]{0,4}") {
            let known = [("A", Some(value.clone()))];
            assert_eq!(expand(&format!("{around}$(A){around}"), &known), Some(format!("{around}{value}{around}")));
            assert_eq!(expand(&format!("{around}$(A)${other}"), &known), None);
        }
    }
}
