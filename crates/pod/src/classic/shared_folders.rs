//! The folders that the runner and its Docker sidecar must both see.
//!
//! The runner has the daemon mount its work folder and its externals into a job's containers. The daemon looks for
//! them in its own container, under the runner's paths.

use std::path::{Path, PathBuf};

use paddock_api::Problem;
use serde_json::{Map, Value, json};

use super::Blueprint;
use super::volumes::{HOME, HOME_FOLDER, WORK};
use crate::template::{Template, add_missing, list, mounts, named};

type Container = Map<String, Value>;

const SOCKET_VOLUME: &str = "var-run";
const SOCKET_FOLDER: &str = "/run";
/// For the work folder, where the user's volume `work` serves another.
const SPARE_WORK: &str = "paddock-work";

/// Gives both containers the same volumes in those folders, and returns the paths at which Docker's own gave way.
pub fn share(
    pod: &mut Template,
    docker: &mut Container,
    blueprint: &Blueprint,
) -> Result<Vec<PathBuf>, Problem> {
    let size = blueprint.config().docker_var_run_volume_size_limit.as_ref();
    let in_memory = json!({ "medium": "Memory", "sizeLimit": size.map_or(json!("1M"), |it| json!(it)) });
    add_missing(&mut pod.spec, "volumes", json!({ "name": WORK, "emptyDir": {} }))?;
    add_missing(&mut pod.spec, "volumes", json!({ "name": SOCKET_VOLUME, "emptyDir": in_memory }))?;

    let mut displaced = Vec::new();
    for shared in shared_mounts(pod, docker, &blueprint.work_folder()) {
        if shared.get("name").is_some_and(|name| name == SPARE_WORK) {
            add_missing(&mut pod.spec, "volumes", json!({ "name": SPARE_WORK, "emptyDir": {} }))?;
        }
        if !mounts(&pod.runner).any(|own| folder(own) == folder(&shared)) {
            list(&mut pod.runner, "volumeMounts")?.push(for_runner(shared.clone()));
        }
        let shared = for_docker(shared);
        let dockers = list(docker, "volumeMounts")?;
        match dockers.iter_mut().find(|own| folder(own) == folder(&shared)) {
            Some(own) if source(own) == source(&shared) => {}
            Some(own) => displaced.push(folder(&std::mem::replace(own, shared)).to_owned()),
            None => dockers.push(shared),
        }
    }
    Ok(displaced)
}

/// Only a privileged container may propagate its own mounts.
fn for_runner(mut mount: Value) -> Value {
    if let Some(propagation) = mount.get_mut("mountPropagation").filter(|it| *it == "Bidirectional") {
        *propagation = "HostToContainer".into();
    }
    mount
}

/// Docker creates the socket, which the runner can use on a read-only mount too.
fn for_docker(mut mount: Value) -> Value {
    let is_socket = folder(&mount) == Path::new(SOCKET_FOLDER);
    mount.as_object_mut().filter(|_| is_socket).and_then(|it| it.remove("readOnly"));
    mount
}

/// One for each path: the runner's, or else Docker's, or else the default.
fn shared_mounts(pod: &Template, docker: &Container, work: &Path) -> Vec<Value> {
    let mount = |name: &str, path: &Path| json!({ "name": name, "mountPath": path });
    let (home, socket) = (Path::new(HOME_FOLDER), Path::new(SOCKET_FOLDER));
    let runners = mounts(&pod.runner).filter(|it| !has_nodes_socket(pod, it));
    let mut all: Vec<Value> = runners.chain(mounts(docker)).cloned().collect();
    all.extend([mount(HOME, home), mount(SOCKET_VOLUME, socket)]);

    let is_work_placed = named(&pod.runner, "volumeMounts", WORK).is_some();
    let around_work = all.iter().map(folder).filter(|it| work.starts_with(it)).max().map(Path::to_owned);
    let around_work = around_work.filter(|_| is_work_placed);
    if around_work.is_none() {
        all.push(mount(if is_work_placed { SPARE_WORK } else { WORK }, work));
    }

    let is_shared = |path: &Path| {
        [Some(home), Some(socket), around_work.as_deref()].contains(&Some(path))
            || path.starts_with(work)
            || path.starts_with(home.join("externals"))
    };
    let mut shared: Vec<Value> = Vec::new();
    for mount in all {
        if is_shared(folder(&mount)) && !shared.iter().any(|it| folder(it) == folder(&mount)) {
            shared.push(mount);
        }
    }
    shared
}

/// Such a runner uses the node's Docker, whose socket the sidecar must not replace with its own.
fn has_nodes_socket(pod: &Template, mount: &Value) -> bool {
    let volume = mount["name"].as_str().and_then(|name| named(&pod.spec, "volumes", name));
    folder(mount) == Path::new(SOCKET_FOLDER) && volume.is_some_and(|it| it["hostPath"].is_object())
}

/// Gives a container the other's variables that its `subPathExpr`s name, and those that they name in turn.
pub fn lend_variables(from: &Container, to: &mut Container) -> Result<(), Problem> {
    let mut wanted: String = mounts(to).filter_map(|it| it["subPathExpr"].as_str()).collect();
    for variable in from.get("env").and_then(Value::as_array).into_iter().flatten().rev() {
        let name = variable["name"].as_str().unwrap_or_default();
        if wanted.contains(&format!("$({name})")) && named(to, "env", name).is_none() {
            wanted.extend(variable["value"].as_str());
            list(to, "env")?.insert(0, variable.clone());
        }
    }
    let mut names = wanted.split("$(").skip(1).filter_map(|it| Some(it.split_once(')')?.0));
    if names.any(|name| named(to, "env", name).is_none()) && !to.contains_key("envFrom") {
        to.extend(from.get("envFrom").map(|sources| ("envFrom".to_owned(), sources.clone())));
    }
    Ok(())
}

/// In the images, `/var/run` is a link to `/run`.
pub fn folder(mount: &Value) -> &Path {
    let path = Path::new(mount["mountPath"].as_str().unwrap_or_default());
    if path == Path::new("/var/run") { Path::new(SOCKET_FOLDER) } else { path }
}

fn source(mount: &Value) -> [&str; 3] {
    ["name", "subPath", "subPathExpr"].map(|field| mount[field].as_str().unwrap_or_default())
}
