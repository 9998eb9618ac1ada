//! Settings that are accepted and do nothing, so that nobody has to find that out by trying.

use std::path::PathBuf;

use paddock_api::{Problem, Reason};

use super::{Blueprint, Mode, container_hooks, docker, env};
use crate::template::{Template, named};

pub fn find(pod: &Template, blueprint: &Blueprint) -> Vec<Problem> {
    let fields = fields(pod, blueprint).into_iter().filter(|(_, applies, _)| *applies);
    let fields = fields.map(|(field, _, why)| (field.to_owned(), why));
    let variables = displaced_variables(pod, blueprint)
        .map(|name| (format!("The variable {name}"), "the controller sets it from the spec"));
    let mounts = displaced_mounts(pod, blueprint).into_iter().map(|path| {
        (format!("Docker's mount at {}", path.display()), "a job's containers need the runner's volume there")
    });
    let warning = |(what, why)| format!("{what} has no effect: {why}.");
    fields
        .chain(variables)
        .chain(mounts)
        .map(|it| Problem::new(Reason::SettingWithoutEffect, warning(it)))
        .collect()
}

/// Each setting, whether it is given in vain, and why.
fn fields(pod: &Template, blueprint: &Blueprint) -> [(&'static str, bool, &'static str); 8] {
    let (config, mode) = (blueprint.config(), blueprint.mode(pod));
    let other_mode = mode != Mode::Kubernetes;
    let only_in_mode = "only containerMode kubernetes reads it";
    [
        (
            "group",
            config.repository.is_some() && !config.group.is_empty(),
            "a repository has no runner groups",
        ),
        (
            "containerMode",
            other_mode && !config.container_mode.trim().is_empty(),
            "its only value is kubernetes",
        ),
        (
            "dockerEnabled",
            mode == Mode::NoDocker && config.docker_enabled == Some(true),
            "the Docker sidecar needs Linux",
        ),
        (
            "workVolumeClaimTemplate",
            other_mode && container_hooks::claim_template(blueprint).is_some(),
            only_in_mode,
        ),
        (
            "A RunnerSet's serviceAccountName",
            other_mode && blueprint.set.is_some_and(|set| !set.spec.service_account_name.is_empty()),
            only_in_mode,
        ),
        (
            "For docker:// steps, workDir",
            !other_mode && !blueprint.work_folder().ends_with("_work"),
            "the container hooks find their workspace only in a folder named _work",
        ),
        (
            "ephemeralContainers",
            !blueprint.runner.spec.pod.ephemeral_containers.is_empty(),
            "Kubernetes refuses them in a new pod",
        ),
        (
            "The variable RUNNER_NAME",
            env::is_given(pod, env::NAME) && env::chosen_name(pod, blueprint.runner).is_none(),
            "it can only be made of text, the pod's name and its namespace",
        ),
    ]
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
