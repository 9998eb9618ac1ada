//! The runner's connection to GitHub.

use std::time::Duration;

use anyhow::{Result, anyhow};
use http::StatusCode;
use parking_lot::Mutex;
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Machine;
use super::config::Config;
use super::network::Network;

pub(super) const VERSION: &str = "2.336.0";
const RETRY_DELAY: Duration = Duration::from_secs(1);
const REPORT_RETRIES: u32 = 5;

/// Why a call failed.
pub(super) enum Failure {
    Deregistered,
    JobGone,
    Outdated,
    /// A 403 that gives no reason.
    Forbidden,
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
    network: Network,
    token: Mutex<Option<String>>,
}

impl Broker {
    pub fn new(config: Config, machine: &Machine) -> Result<Self> {
        Ok(Self { config, network: Network::of(machine)?, token: Mutex::default() })
    }

    pub async fn open_session(&self) -> Result<(), Failure> {
        let runner = &self.config.runner;
        self.send(self.network.http.get(format!("{}_apis/connectionData", runner.server_url))).await?;
        let body = json!({ "ownerName": runner.agent_name });
        self.call(|http| http.post(self.url("session")).json(&body)).await.map(drop)
    }

    pub async fn close_session(&self) {
        let _ = self.call(|http| http.delete(self.url("session"))).await;
    }

    /// Polls until there is a message or GitHub has turned the runner away for good.
    pub async fn next_message(&self) -> Result<Message, Failure> {
        loop {
            match self.call(|http| http.get(self.url("message")).query(&[("runnerVersion", VERSION)])).await {
                Ok(Value::Null) => {}
                Ok(message) => return Ok(serde_json::from_value(message)?),
                Err(failure @ (Failure::Deregistered | Failure::Outdated | Failure::Forbidden)) => {
                    return Err(failure);
                }
                Err(_) => tokio::time::sleep(RETRY_DELAY).await,
            }
        }
    }

    pub async fn acknowledge(&self, request_id: &str) -> Result<(), Failure> {
        let body = json!({ "runnerRequestId": request_id });
        self.call(|http| http.post(self.url("acknowledge")).json(&body)).await.map(drop)
    }

    pub async fn acquire_job(&self, run_service: &str, request_id: &str) -> Result<Value, Failure> {
        let body = json!({ "jobMessageId": request_id, "runnerOS": "Linux" });
        self.call(|http| http.post(format!("{run_service}acquirejob")).json(&body)).await
    }

    /// Sends news of a job with the job's own token. A job goes on whether or not that succeeds.
    pub async fn report(&self, url: &str, job_token: &str, body: &Value) {
        self.insist(|| self.network.http.post(url).bearer_auth(job_token).json(body)).await;
    }

    /// Uploads one step's log, to where the results service says.
    pub async fn upload_log(&self, results_service: &str, job_token: &str, text: &str) {
        let url =
            format!("{results_service}twirp/results.services.receiver.Receiver/GetStepLogsSignedBlobURL");
        let reply =
            self.insist(|| self.network.http.post(&url).bearer_auth(job_token).json(&json!({}))).await;
        if let Some(blob) = reply.get("logs_url").and_then(Value::as_str) {
            self.insist(|| self.network.http.put(blob).body(text.to_owned())).await;
        }
    }

    fn url(&self, route: &str) -> String {
        format!("{}{route}", self.config.runner.server_url_v2)
    }

    async fn call(&self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Value, Failure> {
        let token = self.token.lock().clone();
        if let Some(token) = token {
            match self.send(request(&self.network.http).bearer_auth(token)).await {
                Err(Failure::TokenExpired) => {}
                outcome => return outcome,
            }
        }
        let token = self.sign_in().await?;
        self.send(request(&self.network.http).bearer_auth(token)).await
    }

    async fn sign_in(&self) -> Result<String, Failure> {
        let form = [
            ("grant_type", "client_credentials"),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
            ("client_assertion", &self.config.assertion()?),
        ];
        let reply =
            self.send(self.network.http.post(&self.config.oauth.authorization_url).form(&form)).await?;
        let token =
            reply.get("access_token").and_then(Value::as_str).ok_or_else(|| anyhow!("no access token"))?;
        Ok(self.token.lock().insert(token.to_owned()).clone())
    }

    /// Tries a few times, and returns the reply's JSON or null.
    async fn insist(&self, request: impl Fn() -> RequestBuilder) -> Value {
        for _ in 0..=REPORT_RETRIES {
            if let Ok(reply) = self.send(request()).await {
                return reply;
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
        Value::Null
    }

    /// Returns the reply's JSON, or null if it has none.
    async fn send(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let (status, body) = self.network.send(request).await?;
        let kind = body.get("errorKind").or_else(|| body.get("error")).and_then(Value::as_str);
        match (status, kind) {
            _ if status.is_success() => Ok(body),
            (_, Some("RunnerNotFound" | "invalid_client")) => Err(Failure::Deregistered),
            (_, Some("RunnerVersionTooOld")) => Err(Failure::Outdated),
            (StatusCode::NOT_FOUND, _) => Err(Failure::JobGone),
            (StatusCode::FORBIDDEN, None) => Err(Failure::Forbidden),
            (StatusCode::CONFLICT, _) => Err(Failure::SessionConflict),
            (StatusCode::UNAUTHORIZED, _) => Err(Failure::TokenExpired),
            _ => Err(anyhow!("the server answered {status}").into()),
        }
    }
}
