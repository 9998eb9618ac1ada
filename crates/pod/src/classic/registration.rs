//! Registers the runner in an init container, so that the container in which jobs run never has the token.
//!
//! It is a pool's choice. ARC's start-up script goes on when the runner is configured already, but an image's own
//! script may fail there, or may have wanted to choose the name or the labels.

use paddock_api::Problem;
use paddock_api::names::{annotation, secret_key};
use paddock_kube::Object;
use serde_json::{Value, json};

use super::{Blueprint, env, invalid_spec, volumes};
use crate::template::{Template, from_secret, list};

pub const CONTAINER: &str = "paddock-register";

pub fn move_to_init_container(pod: &mut Template, blueprint: &Blueprint) -> Result<(), Problem> {
    if !is_wanted(pod, blueprint)? {
        return Ok(());
    }
    let container = json!({ "name": CONTAINER, "command": ["/bin/sh", "-c", include_str!("register.sh")] });
    let container = pod.like_runner(container, &["env", "volumeMounts"]);
    list(&mut pod.spec, "initContainers")?.push(container);
    // The images insist on a token. It comes from the Secret so that deleting that still keeps the runner from starting.
    env::set(pod, &from_secret(env::TOKEN, blueprint.runner.name_str(), secret_key::TOKEN_PLACEHOLDER))
}

/// What cannot be done is refused, since the user counts on it.
fn is_wanted(pod: &Template, blueprint: &Blueprint) -> Result<bool, Problem> {
    let Some(switch) = pod.annotations.get(annotation::REGISTER_IN_INIT_CONTAINER) else { return Ok(false) };
    let obstacle = match Value::as_str(switch).map(|it| it.trim().to_lowercase()).as_deref() {
        Some("false") => return Ok(false),
        Some("true") if pod.is_windows() => "needs Linux, but the pod asks for Windows. Remove it",
        Some("true") if !volumes::has_home(blueprint.config()) => {
            "needs the volume at /runner, which a volumeSizeLimit of zero leaves out. Give that a size"
        }
        Some("true") => return Ok(true),
        _ => "is neither \"true\" nor \"false\". Make it one of them",
    };
    Err(invalid_spec(&format!("The annotation {} {obstacle}.", annotation::REGISTER_IN_INIT_CONTAINER)))
}
