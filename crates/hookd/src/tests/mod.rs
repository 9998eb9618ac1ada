//! hookd's real router and server, on loopback, against a cluster in memory.

mod calls;
mod classic;
mod cluster;
mod keys;
mod properties;
mod script;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use paddock_service::Server;
use prometheus::{Registry, TextEncoder};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::cluster::Cluster;
use crate::api;
use crate::gate::Gate;

/// Long enough to mean never, however busy the machine.
const PATIENCE: Duration = Duration::from_mins(1);

struct Hookd {
    cluster: Cluster,
    gate: Arc<Gate>,
    registry: Registry,
    url: String,
    http: reqwest::Client,
}

impl Hookd {
    /// Serves the namespace `ci`, which holds the runners `a` and `b` and their pods.
    fn start() -> Self {
        let cluster = Cluster::with_runners(&["a", "b"]);
        let registry = Registry::new();
        let gate = Gate::new(cluster.client(), &["ci".into()], &registry).unwrap();
        let server = Server::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let url = format!("http://{}", server.address());
        tokio::spawn(server.serve(gate.guard(api::router(cluster.client())), CancellationToken::new()));
        Self { cluster, gate, registry, url, http: http_client().build().unwrap() }
    }

    /// The same, but `a` is a classic Runner.
    fn with_classic_runner() -> Self {
        let hookd = Self::start();
        let mut pod = cluster::pod("a", "a");
        let owner = &mut pod["metadata"]["ownerReferences"][0];
        (owner["apiVersion"], owner["kind"]) = ("actions.summerwind.dev/v1alpha1".into(), "Runner".into());
        hookd.cluster.objects().pods.insert("a".into(), pod);
        hookd
    }

    fn method_url(&self, method: &str) -> String {
        format!("{}/paddock.hook.v1.HookService/{method}", self.url)
    }

    fn post(&self, method: &str) -> reqwest::RequestBuilder {
        self.http.post(self.method_url(method))
    }

    /// Calls as the pod of runner `a`.
    async fn call(&self, method: &str, body: &Value) -> (u16, String) {
        answer(self.post(method).bearer_auth(cluster::token("a")).json(body)).await
    }

    fn metrics(&self) -> String {
        TextEncoder::new().encode_to_string(&self.registry.gather()).unwrap()
    }
}

fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).pool_max_idle_per_host(0).timeout(PATIENCE)
}

async fn answer(request: reqwest::RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}
