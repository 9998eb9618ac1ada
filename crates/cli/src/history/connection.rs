//! Reaches the history service through a port-forward, so that Kubernetes decides who may read.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use http::header::{CONNECTION, HOST};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Pod, PodSpec};
use kube::ResourceExt;
use kube::client::UpgradeConnectionError::ProtocolSwitch;
use paddock_api::names::label;
use paddock_engine::history::Filter;
use serde::de::DeserializeOwned;

use crate::cluster::{Cluster, Connection, object_name};
use crate::installation::{HISTORY, SELECTOR, Service, USUAL_NAMESPACE};
use crate::shell::kubectl;
use crate::words::{distinct, some_of};

const QUERY_PORT: u16 = 8071;
/// A year's report of a large fleet takes minutes.
const ANSWER_DEADLINE: Duration = Duration::from_mins(10);

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Cluster")]
pub struct Location {
    /// Where the history service runs, if it is not found or there are several
    #[arg(long, value_name = "NAMESPACE", env = "PADDOCK_HISTORY_NAMESPACE", value_parser = object_name)]
    history_namespace: Option<String>,
}

pub struct History {
    cluster: Cluster,
    pod: Pod,
}

impl Location {
    /// Finds the service that records `namespace`.
    pub async fn connect(&self, connection: &Connection, namespace: Option<&str>) -> Result<History> {
        let cluster = connection.connect().await?;
        let selector = format!("{SELECTOR},{}={HISTORY}", label::COMPONENT);
        let off = |hint: &str| {
            let scope = namespace.map(|it| format!(" for namespace {it}")).unwrap_or_default();
            anyhow!(
                "history is off{scope}, so no past job is recorded\nTurn it on with the value history.enabled=true of Paddock's chart.{hint}"
            )
        };
        // A job may be able to make a pod with these labels, but not a Deployment.
        let known = match cluster.list::<Deployment>(self.history_namespace.as_deref(), &selector).await {
            Err(failure) if failure.is_forbidden() => None,
            listed => {
                let serving = listed?.into_iter().filter(|it| {
                    watches(it.spec.as_ref().and_then(|it| it.template.spec.as_ref()), namespace)
                });
                let homes = distinct(serving.filter_map(|it| it.namespace()), String::clone);
                ensure!(
                    homes.len() < 2,
                    "history runs in several namespaces: {}\nChoose one with --history-namespace.",
                    some_of(&homes)
                );
                Some(homes.into_iter().next().ok_or_else(|| off(""))?)
            }
        };
        let home = known.as_deref().or(self.history_namespace.as_deref()).unwrap_or(USUAL_NAMESPACE);
        let mut pods: Vec<Pod> = match cluster.list(Some(home), &selector).await {
            Err(failure) if failure.is_forbidden() => return Err(not_allowed()),
            listed => listed?,
        };
        pods.retain(|pod| watches(pod.spec.as_ref(), namespace));
        ensure!(
            known.is_some() || !pods.is_empty(),
            off(&format!(" If it runs elsewhere than in {home}, pass --history-namespace."))
        );
        pods.retain(|pod| pod.status.as_ref().is_some_and(|it| it.phase.as_deref() == Some("Running")));
        let Some(pod) = pods.into_iter().min_by_key(|pod| pod.metadata.deletion_timestamp.is_some()) else {
            bail!(
                "the history service is not running\nFind out why with: {}",
                kubectl(&["describe", "deployments,pods", "-n", home, "-l", &selector])
            );
        };
        Ok(History { cluster, pod })
    }
}

fn watches(pod: Option<&PodSpec>, namespace: Option<&str>) -> bool {
    let arguments = pod.iter().flat_map(|it| &it.containers).flat_map(|it| it.args.iter().flatten());
    let service = Service { arguments: arguments.cloned().collect(), ..Service::default() };
    namespace.is_none_or(|it| service.watches(it))
}

fn not_allowed() -> anyhow::Error {
    anyhow!(
        "Kubernetes does not let you read the history\nAsk to be bound to the Role paddock-history-reader, in the history \
         service's namespace. If that is not {USUAL_NAMESPACE}, name it with --history-namespace."
    )
}

impl History {
    pub async fn ask<T: DeserializeOwned>(&self, what: &str, filter: &Filter) -> Result<T> {
        self.get(&format!("{what}?{}", serde_urlencoded::to_string(filter)?)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let pods = self.cluster.api::<Pod>(self.pod.metadata.namespace.as_deref());
        let mut forward =
            pods.portforward(&self.pod.name_any(), &[QUERY_PORT]).await.map_err(|error| match error {
                kube::Error::UpgradeConnection(ProtocolSwitch(http::StatusCode::FORBIDDEN)) => not_allowed(),
                error => self.cluster.failure("forward a port to the history service", &error).into(),
            })?;
        let stream = forward.take_stream(QUERY_PORT).context("the port was not forwarded")?;
        let exchange = async {
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection);
            let request =
                http::Request::get(format!("/v1/{path}")).header(HOST, HISTORY).header(CONNECTION, "close");
            let (head, body) = sender.send_request(request.body(String::new())?).await?.into_parts();
            anyhow::Ok((head.status, body.collect().await?.to_bytes()))
        };
        let answer =
            tokio::time::timeout(ANSWER_DEADLINE, exchange).await.map_err(anyhow::Error::from).flatten();
        let (status, body) = answer.context("the history service does not answer")?;
        if !status.is_success() {
            bail!("the history service cannot answer ({status}): {}", String::from_utf8_lossy(&body));
        }
        serde_json::from_slice(&body).context("the history service is of another version than this command")
    }
}
