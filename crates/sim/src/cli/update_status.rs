//! What a classic image's own `update-status` does: it patches the Runner that has the pod's name.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use reqwest::{Certificate, Client};
use serde_json::json;

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Like the real one, it takes any answer for success, and no answer for failure.
pub async fn run(phase: &str, message: &str) -> Result<()> {
    let read = |name| {
        fs::read_to_string(Path::new(ACCOUNT).join(name))
            .with_context(|| format!("cannot read {ACCOUNT}/{name}"))
    };
    let required = |name| env::var(name).with_context(|| format!("{name} is not set"));
    let url = format!(
        "https://{}:{}/apis/actions.summerwind.dev/v1alpha1/namespaces/{}/runners/{}/status",
        required("KUBERNETES_SERVICE_HOST")?,
        required("KUBERNETES_SERVICE_PORT_HTTPS")?,
        read("namespace")?,
        required("HOSTNAME")?,
    );
    let github = |name| env::var(format!("GITHUB_{name}")).unwrap_or_default();
    let workflow = json!({
        "name": github("WORKFLOW"), "runID": github("RUN_ID"), "runNumber": github("RUN_NUMBER"),
        "repository": github("REPOSITORY"), "repositoryOwner": github("REPOSITORY_OWNER"),
        "job": github("JOB"), "action": github("ACTION"),
    });
    let authority = Certificate::from_pem_bundle(read("ca.crt")?.as_bytes())?;
    let request = Client::builder().no_proxy().tls_certs_only(authority).build()?.patch(url);
    request
        .bearer_auth(read("token")?)
        .header("content-type", "application/merge-patch+json")
        .json(&json!({ "status": { "phase": phase, "message": message, "workflow": workflow } }))
        .send()
        .await?;
    Ok(())
}
