use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::try_join_all;
use k8s_openapi::ByteString;
use paddock_api::SecretRef;
use paddock_github::Scope;
use paddock_sim::{Options, Simulator};
use serde_json::{Value, json};

use super::*;

/// An API server that has only Secrets.
#[derive(Default)]
struct Cluster {
    secrets: Mutex<HashMap<String, Value>>,
    reads: AtomicUsize,
}

struct Controller {
    cluster: Arc<Cluster>,
    client: kube::Client,
    connections: ClassicConnections,
}

impl Controller {
    fn new(secret: Option<&str>) -> Self {
        let cluster = Arc::<Cluster>::default();
        let served = cluster.clone();
        let serve = move |request: http::Request<kube::client::Body>| {
            served.reads.fetch_add(1, Ordering::Relaxed);
            let (status, body) = match served.secrets.lock().get(request.uri().path()) {
                Some(data) => (200, json!({ "metadata": {}, "data": data })),
                None => (404, json!({ "status": "Failure", "reason": "NotFound", "code": 404 })),
            };
            let response = http::Response::builder().status(status).body(body.to_string());
            std::future::ready(Ok::<_, Infallible>(response.unwrap()))
        };
        let flags =
            ClassicFlags { classic_credentials_secret: secret.map(Into::into), rest: RestFlags::default() };
        let connections = ClassicConnections::new(Clients::new("test"), flags).unwrap();
        Self { cluster, client: kube::Client::new(tower::service_fn(serve), "default"), connections }
    }

    /// Makes a Secret named `github`.
    fn store(&self, namespace: &str, github: &Simulator, token: &str) {
        let bytes = |text: &str| ByteString(text.into());
        let data = json!({ "github_enterprise_url": bytes(github.url()), "github_token": bytes(token) });
        self.cluster.secrets.lock().insert(format!("/api/v1/namespaces/{namespace}/secrets/github"), data);
    }

    async fn get(&self, name: Option<&str>) -> Result<Arc<Connection>, Problem> {
        let from = name.map(|name| CredentialsFrom { secret_ref: Some(SecretRef { name: name.into() }) });
        self.connections.get(&self.client, "home", "team", from.as_ref()).await
    }

    async fn reason(&self, name: Option<&str>) -> Option<Reason> {
        let scope = Scope::new(None, Some("acme"), None).unwrap();
        match self.get(name).await {
            Ok(it) => it.rest.registration_token(&scope).await.err().map(|error| problem(&error).reason),
            Err(problem) => Some(problem.reason),
        }
    }

    fn let_time_pass(&self) {
        for (_, shared) in self.connections.known.lock().values() {
            shared.try_lock().unwrap().latest = None;
        }
    }
}

async fn github() -> Simulator {
    Simulator::start(Options::default()).await.unwrap()
}

#[tokio::test]
async fn a_burst_reads_the_secret_once_and_a_rotation_is_followed() {
    let (github, controller) = (github().await, Controller::new(Some("github")));
    controller.store("home", &github, "wrong");
    let connections = try_join_all((0..20).map(|_| controller.get(None))).await.unwrap();
    assert_eq!(controller.cluster.reads.load(Ordering::Relaxed), 1);
    assert_eq!(connections[0].web_url, format!("{}/", github.url()));
    assert_eq!(controller.reason(None).await, Some(Reason::CredentialRefused));

    controller.store("home", &github, github.token());
    controller.let_time_pass();
    assert_eq!(controller.reason(None).await, None);
}

#[tokio::test]
async fn a_tenants_server_never_gets_the_controllers_credential() {
    let (ours, theirs, controller) = (github().await, github().await, Controller::new(Some("github")));
    controller.store("home", &ours, ours.token());
    assert_eq!(controller.reason(None).await, None);
    assert_eq!(controller.reason(Some("github")).await, Some(Reason::SecretMissing));
    assert_eq!(controller.reason(Some("../../home/secrets/github")).await, Some(Reason::SecretMissing));
    assert_eq!(controller.cluster.reads.load(Ordering::Relaxed), 2);

    controller.store("team", &theirs, "");
    controller.let_time_pass();
    assert_eq!(controller.reason(Some("github")).await, Some(Reason::SecretInvalid));
    assert!(theirs.control().state().await.unwrap().requests.is_empty());
}

#[tokio::test]
async fn without_credentials_of_its_own_it_serves_those_who_have_some() {
    let (github, controller) = (github().await, Controller::new(None));
    let problem = controller.get(None).await.err().unwrap();
    assert!(problem.reason == Reason::SecretMissing && problem.message.contains("classic.credentials"));
    controller.store("team", &github, github.token());
    assert_eq!(controller.reason(Some(" github ")).await, None);
}

#[tokio::test]
async fn cleaning_up_outlives_the_secret() {
    let (github, controller) = (github().await, Controller::new(Some("github")));
    controller.store("home", &github, github.token());
    let before = controller.get(None).await.unwrap();
    controller.cluster.secrets.lock().clear();
    controller.let_time_pass();
    assert_eq!(controller.reason(None).await, Some(Reason::SecretMissing));
    let last = controller.connections.get_or_last(&controller.client, "home", "team", None).await;
    assert!(Arc::ptr_eq(&last.unwrap(), &before));
}
