//! Gives a pod job hooks that report to hookd. The image needs nothing but bash.

use std::collections::BTreeSet;

use paddock_api::Problem;
use paddock_api::names::{HOOKD_AUDIENCE, annotation};
use serde_json::{Value, json};

use super::template::{Template, invalid, list, named, variable};

const SCRIPT: &str = include_str!("job-hook.sh");
const VOLUME: &str = "paddock-job-hooks";
const FOLDER: &str = "/etc/paddock/hooks";
const NEXT_HOOKS: &str = "paddock-next-hooks";
const NEXT_HOOKS_FOLDER: &str = "/etc/paddock/next-hooks";
const UPDATE_STATUS: &str = "update-status";

/// Each hook's name in the runner's variables, and its file.
const HOOKS: [(&str, &str); 2] = [("JOB_STARTED", "job-started.sh"), ("JOB_COMPLETED", "job-completed.sh")];

pub fn add(pod: &mut Template, hookd_url: &str) -> Result<(), Problem> {
    mount_script_and_token(pod, &HOOKS.map(|(_, file)| json!({ "path": file, "fieldRef": script() })))?;
    pod.default_env(variable("PADDOCK_HOOKD_URL", hookd_url))?;
    note_inherited_hooks(pod)?;
    HOOKS.into_iter().try_for_each(|(hook, file)| take_over(pod, hook, file))
}

/// A classic image sets the hook variables itself. Its hooks call `update-status`, so ours goes in the way of its own.
pub fn add_update_status(pod: &mut Template, hookd_url: &str) -> Result<(), Problem> {
    mount_script_and_token(pod, &[json!({ "path": UPDATE_STATUS, "fieldRef": script(), "mode": 0o755 })])?;
    for path in update_status_paths(pod)? {
        list(&mut pod.runner, "volumeMounts")?
            .push(json!({ "name": VOLUME, "mountPath": path, "subPath": UPDATE_STATUS, "readOnly": true }));
    }
    pod.default_env(variable("PADDOCK_HOOKD_URL", hookd_url))?;
    pod.default_env(variable("PADDOCK_HOOKD_TOKEN_FILE", format!("{FOLDER}/token")))
}

/// The stock images have theirs in `/usr/bin`, which comes later on `PATH`. The template's own mounts stay.
fn update_status_paths(pod: &mut Template) -> Result<BTreeSet<String>, Problem> {
    let extra = pod.annotations.get(annotation::UPDATE_STATUS_PATH).and_then(Value::as_str);
    let extra = extra.unwrap_or_default().split(',').map(str::trim).filter(|path| !path.is_empty());
    let mut paths: BTreeSet<_> = extra.map(str::to_owned).collect();
    if let Some(path) = paths.iter().find(|path| !path.starts_with('/') || path.ends_with('/')) {
        return Err(invalid(&format!(
            "the annotation {} has {path:?}. Give the script's full path, such as /opt/bin/{UPDATE_STATUS}",
            annotation::UPDATE_STATUS_PATH
        )));
    }
    paths.insert(format!("/usr/local/bin/{UPDATE_STATUS}"));
    let mounts = list(&mut pod.runner, "volumeMounts")?;
    paths.retain(|path| !mounts.iter().any(|mount| mount["mountPath"] == *path));
    Ok(paths)
}

fn script() -> Value {
    json!({ "fieldPath": format!("metadata.annotations['{}']", annotation::JOB_HOOK_SCRIPT) })
}

/// The script travels in an annotation, so it needs no ConfigMap and no right to write one.
fn mount_script_and_token(pod: &mut Template, files: &[Value]) -> Result<(), Problem> {
    pod.annotations.insert(annotation::JOB_HOOK_SCRIPT.into(), SCRIPT.into());
    let sources = json!([
        { "downwardAPI": { "items": files } },
        { "serviceAccountToken": { "path": "token", "audience": HOOKD_AUDIENCE, "expirationSeconds": 3600 } },
    ]);
    list(&mut pod.spec, "volumes")?.push(json!({ "name": VOLUME, "projected": { "sources": sources } }));
    list(&mut pod.runner, "volumeMounts")?
        .push(json!({ "name": VOLUME, "mountPath": FOLDER, "readOnly": true }));
    Ok(())
}

/// Our variables hide those of the image and of `envFrom`, which only a container without ours can see. An init
/// container writes them down. Wrapping the command would be faster, but a template need not have one.
fn note_inherited_hooks(pod: &mut Template) -> Result<(), Problem> {
    // An optional reference may set nothing.
    let is_set = |hook| {
        named(&pod.runner, "env", &format!("ACTIONS_RUNNER_HOOK_{hook}"))
            .is_some_and(|it| it["valueFrom"].is_null())
    };
    if HOOKS.into_iter().all(|(hook, _)| is_set(hook)) {
        return Ok(());
    }
    let note =
        |(hook, _)| format!(r#"printf '%s\n' "$ACTIONS_RUNNER_HOOK_{hook}" >{NEXT_HOOKS_FOLDER}/{hook}"#);
    let container = json!({
        "name": NEXT_HOOKS,
        "command": ["/bin/sh", "-c", HOOKS.map(note).join(" && ")],
        "volumeMounts": [{ "name": NEXT_HOOKS, "mountPath": NEXT_HOOKS_FOLDER }],
    });
    let container = pod.like_runner(container, &[]);
    // As the first container, it adds nothing to what a quota counts.
    list(&mut pod.spec, "initContainers")?.insert(0, container);
    // A volume on disk would keep the Cluster Autoscaler from removing the node.
    let in_memory = json!({ "medium": "Memory", "sizeLimit": "1Mi" });
    list(&mut pod.spec, "volumes")?.push(json!({ "name": NEXT_HOOKS, "emptyDir": in_memory }));
    list(&mut pod.runner, "volumeMounts")?
        .push(json!({ "name": NEXT_HOOKS, "mountPath": NEXT_HOOKS_FOLDER, "readOnly": true }));
    pod.default_env(variable("PADDOCK_NEXT_HOOKS", NEXT_HOOKS_FOLDER))
}

/// The runner has room for one script per hook, so the template's own moves to where ours will call it.
fn take_over(pod: &mut Template, hook: &str, file: &str) -> Result<(), Problem> {
    let variable = format!("ACTIONS_RUNNER_HOOK_{hook}");
    let env = pod.env()?;
    for name in env.iter_mut().filter_map(|it| it.get_mut("name")).filter(|name| **name == variable) {
        *name = format!("PADDOCK_NEXT_HOOK_{hook}").into();
    }
    env.push(json!({ "name": variable, "value": format!("{FOLDER}/{file}") }));
    Ok(())
}
