//! What an installation needs to serve the classic kinds.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use anyhow::Result;
use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::process::Run;
use crate::{GitHub, checkout, merged};

/// Chart values for classic mode, with the simulator's credentials and the stand-in images.
pub fn values(github: &GitHub) -> Value {
    values_for(&github.url, &github.token)
}

/// The same, with the status hook.
pub fn with_hook(github: &GitHub) -> Value {
    merged(&values(github), &json!({"classic": {"statusHook": true}}))
}

/// The same, with the webhook server.
pub fn with_webhook(github: &GitHub) -> Value {
    merged(&values(github), &webhook_values(&github.webhook_secret))
}

pub(crate) fn webhook_values(secret: &str) -> Value {
    json!({"webhook": {"enabled": true, "secret": {"github_webhook_secret_token": secret}}})
}

pub(crate) fn values_for(simulator: &str, token: &str) -> Value {
    json!({"classic": {
        "enabled": true,
        "credentials": {"github_token": token},
        "githubEnterpriseUrl": simulator,
        "runnerImage": "localhost/paddock-classic-runner:dev",
        "dockerImage": "localhost/paddock-dind:dev",
    }})
}

/// Runs `steps` under CRDs whose status has only ARC's fields. Nothing else may use the cluster meanwhile.
pub fn with_arcs_status_fields(cluster: &Cluster, steps: impl FnOnce() -> Result<()>) -> Result<()> {
    let of_arc = |field: &str| {
        let of_runner =
            ["phase", "ready", "reason", "message", "workflow", "registration", "lastRegistrationCheckTime"];
        of_runner.contains(&field) || field.to_lowercase().ends_with("replicas")
    };
    apply_crds(cluster, |crd| {
        let status = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema/properties/status/properties");
        if let Some(Value::Object(fields)) = status {
            fields.retain(|field, _| of_arc(field));
        }
    })?;
    let outcome = catch_unwind(AssertUnwindSafe(steps));
    apply_crds(cluster, |_| {})?;
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

/// Installs the classic CRDs, each after a `change`, as an earlier version of the release `paddock` would have.
pub(crate) fn apply_crds(cluster: &Cluster, change: impl Fn(&mut Value)) -> Result<()> {
    let of_release = json!({"metadata": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {
            "helm.sh/resource-policy": "keep",
            "meta.helm.sh/release-name": "paddock",
            "meta.helm.sh/release-namespace": "paddock-system",
        },
    }});
    let mut crds = Vec::new();
    for file in fs::read_dir(checkout::path("charts/paddock/files/crds"))? {
        let mut crd: Value = serde_saphyr::from_str(&fs::read_to_string(file?.path())?)?;
        if crd["spec"]["group"] == "actions.summerwind.dev" {
            change(&mut crd);
            crds.push(merged(&crd, &of_release));
        }
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": crds}).to_string();
    let kubectl = |arguments: &[&str]| {
        cluster.command("kubectl").args(arguments).arg("--filename=-").run_with_input(&list)
    };
    kubectl(&["apply", "--server-side", "--field-manager=helm"])?;
    kubectl(&["wait", "--for=condition=Established"]).map(drop)
}
