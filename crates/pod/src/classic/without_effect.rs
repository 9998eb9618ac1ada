//! Settings that are accepted and do nothing, so that nobody has to find that out by trying.

use std::path::PathBuf;

use paddock_api::{Problem, Reason};

use super::{Blueprint, Mode, container_hooks, docker, env};
use crate::template::{Template, named};

pub fn find(pod: &Template, blueprint: &Blueprint) -> Vec<Problem> {
    let variables = displaced_variables(pod, blueprint)
        .map(|name| no_effect(&format!("The variable {name}"), "the controller sets it from the spec"));
    let mounts = displaced_mounts(pod, blueprint).into_iter().map(|path| {
        let mount = format!("Docker's mount at {}", path.display());
        no_effect(&mount, "a job's containers need the runner's volume there")
    });
    fields(pod, blueprint).into_iter().chain(variables).chain(mounts).collect()
}

fn no_effect(what: &str, why: &str) -> Problem {
    Problem::new(Reason::SettingWithoutEffect, format!("{what} has no effect: {why}."))
}

/// The fields that are given in vain.
fn fields(pod: &Template, blueprint: &Blueprint) -> Vec<Problem> {
    let (config, mode) = (blueprint.config(), blueprint.mode(pod));
    let other_mode = mode != Mode::Kubernetes;
    let only_in_mode = "only containerMode kubernetes reads it";
    let mut problems = Vec::new();
    let mut warn = |field, why| problems.push(no_effect(field, why));
    if config.repository.is_some() && !config.group.is_empty() {
        warn("group", "a repository has no runner groups");
    }
    if other_mode && !config.container_mode.trim().is_empty() {
        warn("containerMode", "its only value is kubernetes");
    }
    if mode == Mode::NoDocker && config.docker_enabled == Some(true) {
        warn("dockerEnabled", "the Docker sidecar needs Linux");
    }
    if other_mode && container_hooks::claim_template(blueprint).is_some() {
        warn("workVolumeClaimTemplate", only_in_mode);
    }
    if other_mode && blueprint.set.is_some_and(|set| !set.spec.service_account_name.is_empty()) {
        warn("A RunnerSet's serviceAccountName", only_in_mode);
    }
    if !other_mode && !blueprint.work_folder().ends_with("_work") {
        warn(
            "For docker:// steps, workDir",
            "the container hooks find their workspace only in a folder named _work",
        );
    }
    if !blueprint.runner.spec.pod.ephemeral_containers.is_empty() {
        warn("ephemeralContainers", "Kubernetes refuses them in a new pod");
    }
    if env::is_given(pod, env::NAME) && env::chosen_name(pod, blueprint.runner).is_none() {
        warn("The variable RUNNER_NAME", "it can only be made of text, the pod's name and its namespace");
    }
    problems
}

fn displaced_variables(pod: &Template, blueprint: &Blueprint) -> impl Iterator<Item = String> {
    env::contract(pod, blueprint, "").into_iter().filter_map(|ours| {
        let name = ours.get("name")?.as_str()?;
        named(&pod.runner, "env", name).filter(|own| **own != ours).map(|_| name.to_owned())
    })
}

fn displaced_mounts(pod: &Template, blueprint: &Blueprint) -> Vec<PathBuf> {
    let has_sidecar = blueprint.mode(pod) == Mode::DockerSidecar;
    has_sidecar.then(|| docker::displaced_mounts(pod.clone(), blueprint).ok()).flatten().unwrap_or_default()
}
