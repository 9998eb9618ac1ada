//! `containerMode: kubernetes`: a job's containers run as pods, which share the runner's work folder.

use paddock_api::{Problem, WorkVolumeClaimTemplate};
use paddock_engine::naming::MAX_LABEL_CHARS;
use paddock_kube::Object;
use serde_json::{Value, json};

use super::shared_folders::folder;
use super::volumes::WORK;
use super::{Blueprint, docker, invalid_spec};
use crate::template::{CONTAINER_HOOKS, Template, list, mounts, named, variable};

const ONE_NODE: &str = "ReadWriteOnce";
const ANY_NODE: &str = "ReadWriteMany";

pub fn add(pod: &mut Template, blueprint: &Blueprint) -> Result<(), Problem> {
    let claim = work_claim(blueprint)?;
    check_fit(pod, blueprint)?;
    pod.take_container(docker::CONTAINER)?;
    let volume = json!({ "name": WORK, "ephemeral": { "volumeClaimTemplate": { "spec": claim } } });
    list(&mut pod.spec, "volumes")?.push(volume);
    list(&mut pod.runner, "volumeMounts")?
        .push(json!({ "name": WORK, "mountPath": blueprint.work_folder() }));
    pod.env()?.extend([
        variable(CONTAINER_HOOKS, "/runner/k8s/index.js"),
        variable("ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER", true),
        from_field("ACTIONS_RUNNER_POD_NAME", "metadata.name"),
        from_field("ACTIONS_RUNNER_JOB_NAMESPACE", "metadata.namespace"),
        variable("ACTIONS_RUNNER_REQUIRE_SAME_NODE", claim.access_modes.iter().any(|it| it == ONE_NODE)),
    ]);
    Ok(())
}

pub fn claim_template<'a>(blueprint: &Blueprint<'a>) -> Option<&'a WorkVolumeClaimTemplate> {
    match blueprint.set {
        Some(set) => set.spec.work_volume_claim_template.as_ref(),
        None => blueprint.runner.spec.work_volume_claim_template.as_ref(),
    }
}

fn work_claim<'a>(blueprint: &Blueprint<'a>) -> Result<&'a WorkVolumeClaimTemplate, Problem> {
    let claim = claim_template(blueprint)
        .ok_or_else(|| invalid_spec("containerMode kubernetes needs a workVolumeClaimTemplate. Add one."))?;
    let modes = &claim.access_modes;
    if modes.is_empty() || modes.iter().any(|mode| mode != ONE_NODE && mode != ANY_NODE) {
        return Err(invalid_spec(&format!(
            "workVolumeClaimTemplate.accessModes is {modes:?}. Give {ONE_NODE}, {ANY_NODE} or both."
        )));
    }
    Ok(claim)
}

fn check_fit(pod: &Template, blueprint: &Blueprint) -> Result<(), Problem> {
    let work = blueprint.work_folder();
    if pod.is_windows() {
        Err(invalid_spec(
            "containerMode kubernetes uses the container hooks of the Linux images, but the pod asks for \
             Windows. Remove containerMode.",
        ))
    } else if named(&pod.spec, "volumes", WORK).or(named(&pod.runner, "volumeMounts", WORK)).is_some() {
        Err(invalid_spec(
            "With containerMode kubernetes, the volume \"work\" comes from workVolumeClaimTemplate. Remove \
             the volume and the mount of that name.",
        ))
    } else if mounts(&pod.runner).any(|mount| folder(mount) == work) {
        Err(invalid_spec(&format!(
            "With containerMode kubernetes, a job's pods find the work folder on the volume from \
             workVolumeClaimTemplate. Remove the mount at {}.",
            work.display()
        )))
    } else if blueprint.runner.name_str().len() > MAX_LABEL_CHARS {
        Err(invalid_spec(&format!(
            "With containerMode kubernetes, a job's pods have the Runner's name as a label. Give it a name of \
             at most {MAX_LABEL_CHARS} characters."
        )))
    } else {
        Ok(())
    }
}

fn from_field(variable: &str, field: &str) -> Value {
    json!({ "name": variable, "valueFrom": { "fieldRef": { "fieldPath": field } } })
}
