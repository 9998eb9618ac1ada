//! Gives a pod job hooks that report to hookd. The image needs nothing but bash.

use paddock_api::Problem;
use paddock_api::names::{HOOKD_AUDIENCE, annotation};
use serde_json::json;

use super::template::{Template, list};

const SCRIPT: &str = include_str!("job-hook.sh");
const VOLUME: &str = "paddock-job-hooks";
const FOLDER: &str = "/etc/paddock/hooks";

/// Each hook's name in the runner's variables, and its file.
const HOOKS: [(&str, &str); 2] = [("JOB_STARTED", "job-started.sh"), ("JOB_COMPLETED", "job-completed.sh")];

pub fn add(pod: &mut Template, hookd_url: &str) -> Result<(), Problem> {
    mount_script_and_token(pod)?;
    pod.default_env(json!({ "name": "PADDOCK_HOOKD_URL", "value": hookd_url }))?;
    HOOKS.into_iter().try_for_each(|(hook, file)| take_over(pod, hook, file))
}

/// The script travels in an annotation, so it needs no ConfigMap and no right to write one.
fn mount_script_and_token(pod: &mut Template) -> Result<(), Problem> {
    pod.annotations.insert(annotation::JOB_HOOK_SCRIPT.into(), SCRIPT.into());
    let script = json!({ "fieldPath": format!("metadata.annotations['{}']", annotation::JOB_HOOK_SCRIPT) });
    let sources = json!([
        { "downwardAPI": { "items": HOOKS.map(|(_, file)| json!({ "path": file, "fieldRef": script })) } },
        { "serviceAccountToken": { "path": "token", "audience": HOOKD_AUDIENCE, "expirationSeconds": 3600 } },
    ]);
    list(&mut pod.spec, "volumes")?.push(json!({ "name": VOLUME, "projected": { "sources": sources } }));
    list(&mut pod.runner, "volumeMounts")?
        .push(json!({ "name": VOLUME, "mountPath": FOLDER, "readOnly": true }));
    Ok(())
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
