//! The runner's connection to GitHub.

use std::{fs, time::Duration};

use anyhow::{Result, anyhow};
use http::StatusCode;
use parking_lot::Mutex;
use reqwest::{Certificate, Client, NoProxy, Proxy, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Machine, config::Config};

const CA_DIRECTORY: &str = "/usr/local/share/ca-certificates";
const REQUEST_DEADLINE: Duration = Duration::from_secs(100);
/// Short, so that each of thousands of runners in one process holds only the connection that it polls on.
const KEEP_IDLE: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_secs(1);
const REPORT_RETRIES: u32 = 5;

/// Why a call failed.
pub(super) enum Failure {
    Deregistered,
    Outdated,
    SessionConflict,
    TokenExpired,
    Other(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Message {
    pub message_type: String,
    pub body: String,
}

pub(super) struct Broker {
    pub config: Config,
    http: Client,
    token: Mutex<Option<String>>,
}

impl Broker {
    pub fn new(config: Config, machine: &Machine) -> Result<Self> {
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
        Ok(Self {
            config,
            http: builder.user_agent("GitHubActionsRunner-stand-in").build()?,
            token: Mutex::default(),
        })
    }

    pub async fn open_session(&self) -> Result<(), Failure> {
        let runner = &self.config.runner;
        send(self.http.get(format!("{}_apis/connectionData", runner.server_url))).await?;
        let body = json!({ "ownerName": runner.agent_name });
        self.call(|http| http.post(self.url("session")).json(&body)).await.map(drop)
    }

    pub async fn close_session(&self) {
        let _ = self.call(|http| http.delete(self.url("session"))).await;
    }

    /// Polls until there is a message or GitHub has turned the runner away for good.
    pub async fn next_message(&self) -> Result<Message, Failure> {
        loop {
            match self.call(|http| http.get(self.url("message"))).await {
                Ok(Value::Null) => {}
                Ok(message) => return Ok(serde_json::from_value(message)?),
                Err(failure @ (Failure::Deregistered | Failure::Outdated)) => return Err(failure),
                Err(_) => tokio::time::sleep(RETRY_DELAY).await,
            }
        }
    }

    pub async fn acquire_job(&self, run_service: &str, request_id: &str) -> Result<Value, Failure> {
        let body = json!({ "jobMessageId": request_id, "runnerOS": "Linux" });
        self.call(|http| http.post(format!("{run_service}acquirejob")).json(&body)).await
    }

    /// Sends news of a job with the job's own token. A job goes on whether or not that succeeds.
    pub async fn report(&self, url: &str, job_token: &str, body: &Value) {
        for _ in 0..=REPORT_RETRIES {
            if send(self.http.post(url).bearer_auth(job_token).json(body)).await.is_ok() {
                return;
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}", self.config.runner.server_url_v2)
    }

    async fn call(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Value, Failure> {
        let token = self.token.lock().clone();
        if let Some(token) = token {
            match send(request(&self.http).bearer_auth(token)).await {
                Err(Failure::TokenExpired) => {}
                outcome => return outcome,
            }
        }
        let token = self.sign_in().await?;
        send(request(&self.http).bearer_auth(token)).await
    }

    async fn sign_in(&self) -> Result<String, Failure> {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
            ("client_assertion", &self.config.assertion()?),
        ];
        let reply = send(self.http.post(&self.config.oauth.authorization_url).form(&form)).await?;
        let token =
            reply.get("access_token").and_then(Value::as_str).ok_or_else(|| anyhow!("no access token"))?;
        Ok(self.token.lock().insert(token.to_owned()).clone())
    }
}

/// Returns the reply's JSON, or null if it has none.
async fn send(request: RequestBuilder) -> Result<Value, Failure> {
    let response = request.send().await?;
    let status = response.status();
    let body: Value = serde_json::from_slice(&response.bytes().await?).unwrap_or_default();
    let kind = body.get("errorKind").or_else(|| body.get("error")).and_then(Value::as_str);
    match (status, kind) {
        _ if status.is_success() => Ok(body),
        (_, Some("RunnerNotFound" | "invalid_client")) => Err(Failure::Deregistered),
        (_, Some("RunnerVersionTooOld")) => Err(Failure::Outdated),
        (StatusCode::CONFLICT, _) => Err(Failure::SessionConflict),
        (StatusCode::UNAUTHORIZED, _) => Err(Failure::TokenExpired),
        _ => Err(anyhow!("the server answered {status}").into()),
    }
}

/// There is no system store: the simulator's CA is never in one. Like `update-ca-certificates`, this reads only
/// files that end in `.crt`.
fn trusted(machine: &Machine) -> Vec<Certificate> {
    let added = machine
        .variable("RUNNER_UPDATE_CA_CERTS")
        .and_then(|_| fs::read_dir(machine.locate(CA_DIRECTORY)).ok());
    let added = added.into_iter().flatten().flatten().map(|entry| entry.path());
    added
        .filter(|path| path.extension().is_some_and(|extension| extension == "crt"))
        .chain(machine.variable("SSL_CERT_FILE").map(Into::into))
        .filter_map(|path| Certificate::from_pem_bundle(&fs::read(path).ok()?).ok())
        .flatten()
        .collect()
}
