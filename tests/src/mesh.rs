//! A service mesh's injector: an admission webhook that puts a proxy first in each pod of one namespace.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::routing::post;
use axum::serve::Listener;
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sim::Tls;
use reqwest::Method;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::cluster::kinds::{MUTATING_WEBHOOKS, PODS};
use crate::cluster::{Api, Object};
use crate::net::{runtime, send};
use crate::{Scenario, eventually};

/// It injects until it is dropped.
pub struct Mesh {
    cluster: Api,
    name: String,
    server: JoinHandle<io::Result<()>>,
}

impl Mesh {
    /// The container's name. It never exits by itself.
    pub const PROXY: &str = "istio-proxy";

    /// Returns once the API server calls the webhook for the scenario's namespace.
    pub fn start(s: &Scenario) -> Result<Self> {
        let (ip, namespace) = (s.cluster.host_ip(), s.api.namespace());
        let (tls, authority) = Tls::generate(&[&ip.to_string()])?;
        let tcp = runtime()?.block_on(TcpListener::bind(SocketAddr::new(ip, 0)))?;
        let url = format!("https://{}/inject", tcp.local_addr()?);
        let listener = Https { tcp, tls: acceptor(&tls)? };
        let routes =
            Router::new().route("/inject", post(async |Json(review): Json<Value>| Json(inject(&review))));
        let server = runtime()?.spawn(async move { axum::serve(listener, routes).await });
        let mesh = Self { cluster: s.cluster.api.clone(), name: format!("mesh-{namespace}"), server };

        let webhook = json!({
            "name": "injector.mesh.test",
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(authority)},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        });
        let configuration = json!({"metadata": {"name": mesh.name}, "webhooks": [webhook]});
        mesh.cluster.create(MUTATING_WEBHOOKS, &configuration)?;
        eventually(|| check_injection(&s.api))?;
        Ok(mesh)
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        if let Err(error) = self.cluster.delete(MUTATING_WEBHOOKS, &self.name) {
            eprintln!("cannot remove the webhook {}: {error:#}", self.name);
        }
        self.server.abort();
    }
}

fn inject(review: &Value) -> Value {
    let proxy = json!({"name": Mesh::PROXY, "image": "localhost/busybox:1", "command": ["sleep", "86400"]});
    let patch = json!([{"op": "add", "path": "/spec/containers/0", "value": proxy}]);
    let response = json!({
        "uid": review["request"]["uid"],
        "allowed": true,
        "patchType": "JSONPatch",
        "patch": BASE64_STANDARD.encode(patch.to_string()),
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
}

/// The API server learns of a webhook a moment after it has stored it.
fn check_injection(api: &Api) -> Result<()> {
    let spec = json!({"containers": [{"name": "main", "image": "localhost/busybox:1"}]});
    let request = api.request(Method::POST, PODS, "").query(&[("dryRun", "All")]);
    let pod: Object = send(request.json(&json!({"metadata": {"name": "trial"}, "spec": spec})))?.json()?;
    ensure!(pod.text("/spec/containers/0/name") == Mesh::PROXY, "no proxy is injected");
    Ok(())
}

fn acceptor(tls: &Tls) -> Result<TlsAcceptor> {
    let certificate = CertificateDer::from_pem_slice(tls.certificate.as_bytes())?;
    let key = PrivateKeyDer::from_pem_slice(tls.key.as_bytes())?;
    let config =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?;
    Ok(Arc::new(config).into())
}

struct Https {
    tcp: TcpListener,
    tls: TlsAcceptor,
}

impl Listener for Https {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.tcp).await;
            if let Ok(secured) = self.tls.accept(stream).await {
                return (secured, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<Self::Addr> {
        self.tcp.local_addr()
    }
}
