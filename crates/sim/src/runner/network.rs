//! The runner's HTTP client: which proxy it uses, and whom it trusts.

use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use reqwest::{Certificate, Client, NoProxy, Proxy, RequestBuilder, StatusCode};
use serde_json::Value;
use tokio::time::timeout;

use super::Machine;
use crate::InProcess;

pub(super) const ADD_CERTIFICATES: &str = "RUNNER_UPDATE_CA_CERTS";
const USER_AGENT: &str = "GitHubActionsRunner-stand-in";
const ADDED_CERTIFICATES: &str = "/usr/local/share/ca-certificates";
const SYSTEM_BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";
const REQUEST_DEADLINE: Duration = Duration::from_secs(100);
/// Short, so that each of thousands of runners in one process holds only the connection that it polls on.
const KEEP_IDLE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Network {
    pub http: Client,
    in_process: Option<InProcess>,
}

impl Network {
    pub fn of(machine: &Machine) -> Result<Self> {
        // In a simulation the client only builds requests, so all runners can share one.
        static UNCONNECTED: OnceLock<Client> = OnceLock::new();
        let http = match (&machine.in_process, UNCONNECTED.get()) {
            (Some(_), Some(http)) => http.clone(),
            (Some(_), None) => client(machine).map(|http| UNCONNECTED.get_or_init(|| http).clone())?,
            (None, _) => client(machine)?,
        };
        Ok(Self { http, in_process: machine.in_process.clone() })
    }

    /// Returns the status and the reply's JSON, or null if it has none.
    pub async fn send(&self, request: RequestBuilder) -> Result<(StatusCode, Value)> {
        let response = match &self.in_process {
            Some(github) => timeout(REQUEST_DEADLINE, github.send(USER_AGENT, request.build()?)).await??,
            None => request.send().await?,
        };
        Ok((response.status(), serde_json::from_slice(&response.bytes().await?).unwrap_or_default()))
    }
}

fn client(machine: &Machine) -> Result<Client> {
    let mut builder = Client::builder()
        .no_proxy()
        .tls_certs_only(trusted(machine))
        .timeout(REQUEST_DEADLINE)
        .pool_idle_timeout(KEEP_IDLE);
    let variable = |name: &str| machine.variable(name).or_else(|| machine.variable(&name.to_uppercase()));
    let proxies = [variable("http_proxy").map(Proxy::http), variable("https_proxy").map(Proxy::https)];
    for proxy in proxies.into_iter().flatten() {
        builder = builder.proxy(proxy?.no_proxy(variable("no_proxy").and_then(NoProxy::from_string)));
    }
    Ok(builder.user_agent(USER_AGENT).build()?)
}

/// Like `update-ca-certificates`, this adds only files that end in `.crt`.
fn trusted(machine: &Machine) -> Vec<Certificate> {
    let bundle =
        machine.variable("SSL_CERT_FILE").map_or_else(|| machine.locate(SYSTEM_BUNDLE), PathBuf::from);
    let added = machine
        .variable(ADD_CERTIFICATES)
        .and_then(|_| fs::read_dir(machine.locate(ADDED_CERTIFICATES)).ok());
    let added = added.into_iter().flatten().flatten().map(|entry| entry.path());
    added
        .filter(|path| path.extension().is_some_and(|extension| extension == "crt"))
        .chain([bundle])
        .filter_map(|path| Certificate::from_pem_bundle(&fs::read(path).ok()?).ok())
        .flatten()
        .collect()
}
