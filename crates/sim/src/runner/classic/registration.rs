//! The part of `config.sh --unattended --replace`, and of `config.sh remove`.

use anyhow::{Context, Result, ensure};
use http::Method;
use http::header::AUTHORIZATION;
use paddock_clock as clock;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::keys::RunnerKey;
use crate::runner::config::Config;
use crate::runner::network::Network;
use crate::runner::{ARCHITECTURE, Machine};

pub(super) struct Request {
    pub url: String,
    pub token: String,
    pub name: String,
    pub group: Option<String>,
    pub labels: Vec<String>,
    pub work_folder: String,
    pub ephemeral: bool,
    pub disable_update: bool,
}

#[derive(Deserialize)]
struct List<T> {
    value: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    id: i64,
    name: String,
    is_internal: bool,
}

#[derive(Deserialize)]
struct Agent {
    id: i64,
    #[serde(default)]
    authorization: Value,
    #[serde(default)]
    properties: Value,
}

pub(super) async fn register(machine: &Machine, request: &Request) -> Result<()> {
    ensure!(
        !Config::marker(machine).exists(),
        "Cannot configure the runner because it is already configured."
    );
    let service = Service::sign_in(machine, &request.url, &request.token, "register").await?;
    let group = service.group(request.group.as_deref()).await?;
    // One key serves every runner of this process, because making one is slow.
    let key = &clock::offload(RunnerKey::shared).await??.parameters;
    let own = ["self-hosted", "Linux", ARCHITECTURE].map(|name| json!({ "name": name, "type": "system" }));
    let custom = request.labels.iter().map(|name| json!({ "name": name, "type": "user" }));
    let body = json!({
        "name": request.name, "ephemeral": request.ephemeral, "disableUpdate": request.disable_update,
        "version": crate::runner::broker::VERSION,
        "labels": own.into_iter().chain(custom).collect::<Vec<_>>(),
        "authorization": { "publicKey": { "modulus": key.get("modulus"), "exponent": key.get("exponent") } },
    });
    let call = match service.runner_named(&request.name).await? {
        Some(namesake) => service.call(Method::PUT, &format!("/{}/agents/{}", group.id, namesake.id)),
        None => service.call(Method::POST, &format!("/{}/agents", group.id)),
    };
    let agent: Agent = send(&service.network, call.json(&body)).await?;
    let settings = json!({
        "agentId": agent.id, "agentName": request.name, "poolId": group.id, "poolName": group.name,
        "ephemeral": request.ephemeral, "workFolder": request.work_folder, "gitHubUrl": request.url,
        "serverUrl": service.url, "serverUrlV2": agent.properties.pointer("/ServerUrlV2/$value"),
    });
    let credentials = json!({ "scheme": "OAuth", "data": agent.authorization });
    Config::save(machine, [key, &credentials, &settings].map(|file| file.to_string().into_bytes()))?;
    machine.log.line("√ Runner successfully added");
    Ok(())
}

pub(super) async fn remove(machine: &Machine, token: &str) -> Result<()> {
    let runner = Config::load(machine)?.runner;
    let service = Service::sign_in(machine, &runner.git_hub_url, token, "remove").await?;
    if service.runner_named(&runner.agent_name).await?.is_some() {
        send::<()>(&service.network, service.call(Method::DELETE, &format!("/0/agents/{}", runner.agent_id)))
            .await?;
        machine.log.line("√ Runner removed successfully");
    }
    Config::delete(machine);
    Ok(())
}

/// The Actions service, with the token that a registration token buys.
struct Service {
    network: Network,
    url: String,
    token: String,
}

impl Service {
    async fn sign_in(machine: &Machine, github_url: &str, token: &str, event: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Tenant {
            url: String,
            token: String,
        }
        let network = Network::of(machine)?;
        let route = Url::parse(github_url).and_then(|url| url.join("/api/v3/actions/runner-registration"));
        let request = network
            .http
            .post(route.with_context(|| format!("Invalid configuration provided for url: {github_url}"))?)
            .header(AUTHORIZATION, format!("RemoteAuth {token}"))
            .json(&json!({ "url": github_url, "runner_event": event }));
        let Tenant { url, token } = send(&network, request).await?;
        Ok(Self { network, url, token })
    }

    async fn group(&self, name: Option<&str>) -> Result<Group> {
        let groups: List<Group> =
            send(&self.network, self.call(Method::GET, "").query(&[("poolName", name)])).await?;
        let is_it = |group: &Group| {
            name.map_or(group.is_internal, |name| name.to_lowercase() == group.name.to_lowercase())
        };
        groups.value.into_iter().find(is_it).with_context(|| {
            format!("Could not find any self-hosted runner group named {:?}.", name.unwrap_or("Default"))
        })
    }

    async fn runner_named(&self, name: &str) -> Result<Option<Agent>> {
        let found: List<Agent> =
            send(&self.network, self.call(Method::GET, "/0/agents").query(&[("agentName", name)])).await?;
        Ok(found.value.into_iter().next())
    }

    fn call(&self, method: Method, path: &str) -> RequestBuilder {
        self.network
            .http
            .request(method, format!("{}_apis/distributedtask/pools{path}", self.url))
            .bearer_auth(&self.token)
    }
}

async fn send<T: DeserializeOwned>(network: &Network, request: RequestBuilder) -> Result<T> {
    let (http, request) = request.build_split();
    let request = request?;
    let url = request.url().clone();
    let (status, body) = network.send(RequestBuilder::from_parts(http, request)).await?;
    ensure!(status.is_success(), "Http response code: {status} from '{url}'\n{body}");
    // The parser's own error could quote a token.
    serde_json::from_value(body).ok().with_context(|| format!("The reply from '{url}' is not as expected."))
}
