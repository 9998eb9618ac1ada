//! Docker, as a sidecar or inside the runner's container.

use std::path::PathBuf;

use paddock_api::{Problem, RunnerSpec};
use serde_json::{Map, Value, json};

use super::base::{fill_in, fill_in_resources, object};
use super::{Blueprint, invalid_spec, shared_folders, volumes};
use crate::template::{Template, add_missing, list, variable};

pub const CONTAINER: &str = "docker";
const SOCKET: &str = "unix:///run/docker.sock";

/// The group `docker` in the stock images, by the Ubuntu release in their names.
const GROUPS: [(&str, u32); 3] = [("22.04", 121), ("24.04", 121), ("20.04", 1001)];

/// The image's entry point starts the daemon.
pub fn run_in_runner(pod: &mut Template, blueprint: &Blueprint) -> Result<(), Problem> {
    if !pod.is_windows()
        && selinux_options(pod).is_none()
        && let Some(Value::Object(context)) = pod.runner.get_mut("securityContext")
    {
        context.insert("privileged".into(), true.into());
    }
    let env = pod.env()?;
    env.extend(blueprint.config().docker_mtu.map(|mtu| variable("MTU", mtu)));
    env.extend(mirror(blueprint).map(|url| variable("DOCKER_REGISTRY_MIRROR", url)));
    Ok(())
}

/// Readies the pod for a Docker sidecar, and returns that container.
pub fn sidecar(pod: &mut Template, blueprint: &Blueprint) -> Result<Map<String, Value>, Problem> {
    if !volumes::has_home(blueprint.config()) {
        return Err(invalid_spec(
            "volumeSizeLimit is zero, which leaves out the volume that the runner shares with its Docker \
             sidecar. Give it a size, or set dockerEnabled to false.",
        ));
    }
    let mut docker = take_users(pod, blueprint)?;
    fill_in(&mut docker, "image", json!(blueprint.defaults.docker_image));
    docker.entry("securityContext").or_insert_with(|| match selinux_options(pod) {
        Some(options) => json!({ "privileged": false, "seLinuxOptions": options }),
        None => json!({ "privileged": true }),
    });
    add_missing(&mut docker, "env", variable("DOCKER_GROUP_GID", socket_group(pod, blueprint)))?;
    configure_daemon(&mut docker, blueprint)?;
    shared_folders::share(pod, &mut docker, blueprint)?;
    pod.env()?.push(variable("DOCKER_HOST", SOCKET));
    Ok(docker)
}

/// The paths at which the sidecar has the runner's volume, and not the one that the user gave it.
pub fn displaced_mounts(mut pod: Template, blueprint: &Blueprint) -> Result<Vec<PathBuf>, Problem> {
    volumes::add_home(&mut pod, blueprint.config())?;
    let mut docker = take_users(&mut pod, blueprint)?;
    shared_folders::share(&mut pod, &mut docker, blueprint)
}

/// The sidecar as far as the user has described it.
fn take_users(pod: &mut Template, blueprint: &Blueprint) -> Result<Map<String, Value>, Problem> {
    Ok(pod.take_container(CONTAINER)?.unwrap_or_else(|| {
        let mut container = object(json!({ "name": CONTAINER }));
        fill_in_from(&mut container, &blueprint.runner.spec);
        container
    }))
}

/// As a native sidecar it outlives a running job, and then stops without the controller's help.
pub fn start_before_runner(pod: &mut Template, mut docker: Map<String, Value>) -> Result<(), Problem> {
    shared_folders::lend_variables(&pod.runner, &mut docker)?;
    shared_folders::lend_variables(&docker, &mut pod.runner)?;
    docker.insert("restartPolicy".into(), "Always".into());
    list(&mut pod.spec, "initContainers")?.push(docker.into());
    Ok(())
}

pub fn fill_in_from(docker: &mut Map<String, Value>, runner: &RunnerSpec) {
    fill_in(docker, "env", json!(runner.docker_env));
    fill_in(docker, "volumeMounts", json!(runner.docker_volume_mounts));
    fill_in_resources(docker, runner.dockerd_container_resources.as_ref());
}

fn configure_daemon(docker: &mut Map<String, Value>, blueprint: &Blueprint) -> Result<(), Problem> {
    let mtu = blueprint.config().docker_mtu;
    let args = list(docker, "args")?;
    args.splice(..0, ["dockerd".into(), format!("--host={SOCKET}").into()]);
    args.push("--group=$(DOCKER_GROUP_GID)".into());
    args.extend(mtu.iter().flat_map(|mtu| ["--mtu".into(), mtu.to_string().into()]));
    args.extend(mirror(blueprint).map(|url| format!("--registry-mirror={url}").into()));
    list(docker, "env")?.extend(mtu.map(|mtu| variable("DOCKERD_ROOTLESS_ROOTLESSKIT_MTU", mtu)));
    Ok(())
}

fn socket_group(pod: &Template, blueprint: &Blueprint) -> u32 {
    let image = pod.runner.get("image").and_then(Value::as_str).unwrap_or_default();
    let known = GROUPS.into_iter().find(|(release, _)| image.contains(release));
    known.map_or(blueprint.defaults.docker_gid, |(_, group)| group)
}

fn mirror<'a>(blueprint: &Blueprint<'a>) -> Option<&'a str> {
    let own = blueprint.config().docker_registry_mirror.as_ref();
    Some(own.unwrap_or(&blueprint.defaults.docker_registry_mirror).trim()).filter(|url| !url.is_empty())
}

/// A pod that has these is allowed Docker by its policy, and needs no privilege.
fn selinux_options(pod: &Template) -> Option<&Value> {
    pod.spec.get("securityContext")?.get("seLinuxOptions")
}
