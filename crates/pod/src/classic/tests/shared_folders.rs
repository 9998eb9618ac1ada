use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use super::{Case, work_claim};

fn mount(name: &str, path: &str) -> Value {
    json!({ "name": name, "mountPath": path })
}

/// The same settings as a Runner's and as a RunnerSet's.
fn both_kinds(work_dir: &str, runner: &Value, docker: &Value) -> [Case; 2] {
    let containers =
        json!([{ "name": "runner", "volumeMounts": runner }, { "name": "docker", "volumeMounts": docker }]);
    [
        Case::runner(json!({ "workDir": work_dir, "volumeMounts": runner, "dockerVolumeMounts": docker })),
        Case::set(&json!({ "workDir": work_dir, "template": { "spec": { "containers": containers } } })),
    ]
}

/// The volume in which a container has a file, and the file's path in that volume.
fn place(container: &Value, file: &Path) -> Option<(String, PathBuf)> {
    let within = |mount: &Value| {
        let folder = mount["mountPath"].as_str()?.replace("/var/run", "/run");
        Some((mount["name"].as_str()?.to_owned(), file.strip_prefix(folder).ok()?.to_owned()))
    };
    let places = container["volumeMounts"].as_array()?.iter().filter_map(within);
    places.min_by_key(|(_, rest)| rest.components().count())
}

fn any_mounts() -> impl Strategy<Value = Value> {
    let paths =
        ["/runner", "/runner/_work", "/runner/_work/_tool", "/runner/externals", "/data", "/data/jobs/"];
    let names = prop::collection::vec(select(&["work", "var-run", "runner", "fast", "other"][..]), 4);
    (subsequence(paths.to_vec(), 0..4), select(&["/run", "/var/run", "/sock"][..]), names).prop_map(
        |(paths, socket, names)| {
            paths.into_iter().chain([socket]).zip(names).map(|(path, name)| mount(name, path)).collect()
        },
    )
}

proptest! {
    #[test]
    fn whatever_is_mounted_docker_sees_the_runners_work_externals_and_socket(
        work_dir in select(&["", "_work", "/data/jobs", "/data/jobs/", "/data/jobs/deep", "/elsewhere"][..]),
        (runner, docker) in (any_mounts(), any_mounts()),
    ) {
        let work = Path::new("/runner").join(if work_dir.is_empty() { "_work" } else { work_dir });
        let files = [work.join("web"), work.join("_tool/go"), "/runner/externals/node".into(), "/run/docker.sock".into()];
        for case in both_kinds(work_dir, &runner, &docker) {
            let (runner, docker) = (case.container("runner"), case.container("docker"));
            for file in &files {
                prop_assert!(place(&runner, file).is_some(), "{file:?} is in no volume of {runner}");
                prop_assert_eq!(place(&runner, file), place(&docker, file), "{:?}", file);
            }
        }
    }
}

#[test]
fn the_work_folder_is_on_the_volume_that_either_container_has_there() {
    let (fast, none) = (json!([mount("fast-disk", "/data/jobs")]), json!([]));
    for case in [(&fast, &none), (&none, &fast)]
        .into_iter()
        .flat_map(|(one, other)| both_kinds("/data/jobs", one, other))
    {
        for container in ["runner", "docker"] {
            let (volume, _) = place(&case.container(container), Path::new("/data/jobs")).unwrap();
            assert_eq!(volume, "fast-disk");
        }
        assert_eq!(case.warnings(), [""; 0]);
    }
}

#[test]
fn a_mount_of_dockers_that_gives_way_is_named() {
    for case in both_kinds("/jobs", &json!([mount("a", "/jobs")]), &json!([mount("b", "/jobs")])) {
        let warnings = case.warnings().concat();
        assert!(warnings.starts_with("Docker's mount at /jobs has no effect"), "{warnings}");
    }
}

#[test]
fn docker_gets_the_variables_that_choose_the_work_folder() {
    let pod = json!({ "name": "POD", "valueFrom": { "fieldRef": { "fieldPath": "metadata.name" } } });
    let folder = json!({ "name": "FOLDER", "value": "jobs/$(POD)" });
    let case = Case::runner(json!({
        "env": [pod, { "name": "PRIVATE", "value": "1" }, folder],
        "volumeMounts": [{ "name": "ssd", "mountPath": "/runner/_work", "subPathExpr": "$(FOLDER)" }],
    }));
    let group = json!({ "name": "DOCKER_GROUP_GID", "value": "1001" });
    assert_eq!(case.container("docker")["env"], json!([pod, folder, group]));
}

#[test]
fn the_sidecar_never_gets_the_folder_of_the_nodes_own_socket() {
    let volumes = json!([{ "name": "node", "hostPath": { "path": "/run" } }]);
    let case = Case::runner(json!({ "volumes": volumes, "volumeMounts": [mount("node", "/run")] }));
    let volume = |container| place(&case.container(container), Path::new("/run")).unwrap().0;
    assert_eq!([volume("runner"), volume("docker")], ["node", "var-run"]);
}

#[test]
fn in_kubernetes_mode_the_work_folder_is_on_the_claim_or_the_spec_is_refused() {
    let case = |work_dir: &str, mounts: Value| {
        Case::runner(json!({
            "containerMode": "kubernetes", "workVolumeClaimTemplate": work_claim("ReadWriteOnce"),
            "workDir": work_dir, "volumeMounts": mounts,
        }))
    };
    let relative = case("jobs", json!([])).container("runner");
    assert_eq!(place(&relative, Path::new("/runner/jobs")), Some(("work".into(), "".into())));
    let problem = case("/jobs", json!([mount("fast-disk", "/jobs/")])).render().unwrap_err();
    assert!(problem.message.contains("Remove the mount at /jobs"), "{problem}");
}

#[test]
fn a_shared_mount_keeps_only_what_its_new_container_can_bear() {
    let work = json!({ "name": "work", "mountPath": "/runner/_work", "mountPropagation": "Bidirectional" });
    let socket = json!({ "name": "var-run", "mountPath": "/run", "readOnly": true });
    let tools = json!({ "name": "fast", "mountPath": "/runner/_work/_tool", "subPathExpr": "$(TEAM)" });
    let sources = json!([{ "configMapRef": { "name": "team" } }]);
    let case = Case::runner(
        json!({ "dockerVolumeMounts": [work], "volumeMounts": [socket, tools], "envFrom": sources }),
    );
    let field = |container, volume: &str, field: &str| {
        let mounts = case.container(container)["volumeMounts"].as_array().unwrap().clone();
        mounts.iter().find(|it| it["name"] == volume).unwrap()[field].clone()
    };
    assert_eq!(field("runner", "work", "mountPropagation"), "HostToContainer");
    assert_eq!(field("docker", "work", "mountPropagation"), "Bidirectional");
    assert_eq!(field("docker", "var-run", "readOnly"), Value::Null);
    assert_eq!(case.container("docker")["envFrom"], sources);
}
