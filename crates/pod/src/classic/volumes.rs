//! The runner's home and work folder, and a RunnerSet's claims.

use paddock_api::{Problem, Quantity, RunnerConfig};
use paddock_kube::without_nulls;
use serde_json::{Map, Value, json};

use crate::template::{Template, add_missing, list};

pub const WORK: &str = "work";
pub const HOME: &str = "runner";
pub const HOME_FOLDER: &str = "/runner";

/// As in a StatefulSet, a claim replaces the template's volume of the same name.
pub fn add_claims(pod: &mut Template, claims: &[(String, String)]) -> Result<(), Problem> {
    for (volume, claim) in claims {
        let volumes = list(&mut pod.spec, "volumes")?;
        volumes.retain(|it| it["name"] != *volume);
        volumes.push(json!({ "name": volume, "persistentVolumeClaim": { "claimName": claim } }));
    }
    Ok(())
}

/// The image copies the runner into its home when it starts.
pub fn add_home(pod: &mut Template, config: &RunnerConfig) -> Result<(), Problem> {
    if !has_home(config) {
        return Ok(());
    }
    let settings = json!({ "medium": config.volume_storage_medium, "sizeLimit": config.volume_size_limit });
    add_missing(&mut pod.spec, "volumes", json!({ "name": HOME, "emptyDir": without_nulls(&settings) }))?;
    mount_at_free_path(&mut pod.runner, json!({ "name": HOME, "mountPath": HOME_FOLDER }))
}

pub fn has_home(config: &RunnerConfig) -> bool {
    !config.volume_size_limit.as_ref().is_some_and(is_zero)
}

fn is_zero(Quantity(quantity): &Quantity) -> bool {
    let number = |text: &str| text.trim().trim_end_matches(char::is_alphabetic).parse().ok();
    quantity.as_f64().or_else(|| number(quantity.as_str()?)) == Some(0.0)
}

pub fn mount_at_free_path(container: &mut Map<String, Value>, mount: Value) -> Result<(), Problem> {
    let mounts = list(container, "volumeMounts")?;
    if !mounts.iter().any(|it| it.get("mountPath") == mount.get("mountPath")) {
        mounts.push(mount);
    }
    Ok(())
}
