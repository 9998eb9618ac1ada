//! Whether the containers of a scale set's jobs will find the runner's work folder. Either chart lets a template
//! move it off the volume that they get.

use std::path::{Path, PathBuf};

use paddock_api::{Problem, Reason};
use serde_json::Value;

use super::template::{Template, mounts, named};

/// The names of the Docker sidecar and of the work volume, in both charts.
const DOCKER: &str = "dind";
const WORK: &str = "work";
const USUAL_NAME: &str = "_work";

pub fn unshared(pod: &Template) -> Option<Problem> {
    let docker = named(&pod.spec, "initContainers", DOCKER).or(named(&pod.spec, "containers", DOCKER));
    let chosen = Some(Path::new(pod.working_dir())).filter(|it| it.is_absolute());
    let runners = |folder| place(mounts(&pod.runner), folder);
    let (folder, fix) = if let Some(docker) = docker.and_then(Value::as_object) {
        let work = chosen.or_else(|| usual_folder(mounts(docker)))?;
        let below = mounts(&pod.runner).map(path).filter(|it| it.starts_with(work));
        let is_shared = |folder| runners(folder).is_some_and(|it| Some(it) == place(mounts(docker), folder));
        let folder = [work].into_iter().chain(below).find(|it| !is_shared(*it))?;
        (folder, "Mount the same volume there in the containers runner and dind")
    } else {
        let has_claim = pod.uses_container_hooks() && named(&pod.spec, "volumes", WORK).is_some();
        let work = chosen.or_else(|| usual_folder(mounts(&pod.runner))).filter(|_| has_claim)?;
        if runners(work) != Some((WORK, PathBuf::new())) {
            (work, "Mount the volume work there")
        } else if !work.ends_with(USUAL_NAME) {
            (work, "For docker:// steps, the container hooks need it to be named _work")
        } else {
            return None;
        }
    };
    let message = format!(
        "The work volume has no effect: a job's containers will not see the folder {}. {fix}.",
        folder.display()
    );
    Some(Problem::new(Reason::SettingWithoutEffect, message))
}

fn usual_folder<'a>(mounts: impl Iterator<Item = &'a Value>) -> Option<&'a Path> {
    mounts.map(path).find(|it| it.ends_with(USUAL_NAME))
}

/// The volume that holds a folder, and the folder's path in it.
fn place<'a>(mounts: impl Iterator<Item = &'a Value>, folder: &Path) -> Option<(&'a str, PathBuf)> {
    let mount = mounts.filter(|it| folder.starts_with(path(it))).max_by_key(|it| path(it))?;
    let start = mount["subPath"].as_str().or(mount["subPathExpr"].as_str()).unwrap_or_default();
    Some((mount["name"].as_str()?, Path::new(start).join(folder.strip_prefix(path(mount)).ok()?)))
}

fn path(mount: &Value) -> &Path {
    Path::new(mount["mountPath"].as_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::template::CONTAINER_HOOKS;

    const USUAL: &str = "/home/runner/_work";

    /// The runner has the volume `work` at `runners`. Without a path for Docker's, it has container hooks.
    fn warns(working_dir: &str, runners: &str, dockers: Option<&str>) -> bool {
        let work = |path| json!([{ "name": WORK, "mountPath": path }]);
        let env = Vec::from_iter(dockers.is_none().then(|| json!({ "name": CONTAINER_HOOKS })));
        let spec = json!({
            "containers": [{ "name": "runner", "workingDir": working_dir, "env": env, "volumeMounts": work(runners) }],
            "initContainers": Vec::from_iter(dockers.map(|it| json!({ "name": DOCKER, "volumeMounts": work(it) }))),
            "volumes": [{ "name": WORK }],
        });
        unshared(&Template::new(&Value::Null, spec.as_object().unwrap().clone()).unwrap()).is_some()
    }

    #[test]
    fn a_work_folder_that_a_jobs_containers_will_not_see_is_named() {
        assert!(warns("/jobs", USUAL, Some(USUAL)) && warns("/jobs", "/jobs", Some(USUAL)));
        assert!(warns("", "/jobs", Some(USUAL)));
        assert!(warns("/jobs", USUAL, None) && warns("/jobs/deep", "/jobs", None));
        assert!(warns("/jobs", "/jobs", None));
    }

    #[test]
    fn so_is_another_volume_at_or_below_it() {
        let warns = |runners: Value, sidecars: Value| {
            let runner =
                json!({ "name": "runner", "env": [{ "name": CONTAINER_HOOKS }], "volumeMounts": runners });
            let spec =
                json!({ "containers": [runner], "initContainers": sidecars, "volumes": [{ "name": WORK }] });
            unshared(&Template::new(&Value::Null, spec.as_object().unwrap().clone()).unwrap()).is_some()
        };
        let mount = |name, path: &str| json!({ "name": name, "mountPath": path });
        assert!(warns(json!([mount("fast", USUAL), mount(WORK, "/data")]), json!([])));
        let docker = json!([{ "name": DOCKER, "volumeMounts": [mount(WORK, USUAL)] }]);
        assert!(warns(json!([mount(WORK, USUAL), mount("tools", &format!("{USUAL}/_tool"))]), docker));
    }

    #[test]
    fn a_shared_one_is_not_wherever_it_is() {
        assert!(!warns("", USUAL, Some(USUAL)) && !warns("", "/own/_work", Some("/own/_work/")));
        assert!(!warns("/jobs/deep", "/jobs", Some("/jobs")));
        assert!(!warns("", "/own/_work", None) && !warns("/own/_work", "/own/_work/", None));
    }
}
