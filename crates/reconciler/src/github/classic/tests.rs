use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::try_join_all;
use k8s_openapi::ByteString;
use paddock_api::SecretRef;
use paddock_api::names::annotation::{SHARED_FOR, SHARED_WITH_CLASSIC};
use paddock_github::RestFlags;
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
    connections: ClassicConnections,
}

impl Controller {
    fn new(secret: Option<&str>) -> Self {
        let cluster = Arc::<Cluster>::default();
        let served = cluster.clone();
        let serve = move |request: http::Request<kube::client::Body>| {
            served.reads.fetch_add(1, Ordering::Relaxed);
            let (status, body) = match served.secrets.lock().get(request.uri().path()) {
                Some(secret) => (200, secret.clone()),
                None => (404, json!({ "status": "Failure", "reason": "NotFound", "code": 404 })),
            };
            let response = http::Response::builder().status(status).body(body.to_string());
            std::future::ready(Ok::<_, Infallible>(response.unwrap()))
        };
        let flags =
            ClassicFlags { classic_credentials_secret: secret.map(Into::into), rest: RestFlags::default() };
        let (client, clients) =
            (kube::Client::new(tower::service_fn(serve), "default"), Clients::new("test"));
        let connections =
            ClassicConnections::new(client, "home", clients, flags, Vec::new(), Duration::from_hours(1));
        Self { cluster, connections: connections.unwrap() }
    }

    /// Makes a Secret named `github`, which the next call reads.
    fn store(&mut self, namespace: &str, github: &Simulator, token: &str, annotations: &Value) {
        let bytes = |text: &str| ByteString(text.into());
        let secret = json!({
            "metadata": { "namespace": namespace, "name": "github", "annotations": annotations },
            "data": { "github_enterprise_url": bytes(github.url()), "github_token": bytes(token) },
        });
        self.cluster.secrets.lock().insert(format!("/api/v1/namespaces/{namespace}/secrets/github"), secret);
        self.connections.secrets = Recent::default();
    }

    async fn reason(&self, name: Option<&str>) -> Option<Reason> {
        self.settled(name).await.map_or_else(Some, |it| it.problem).map(|it| it.reason)
    }

    /// Once GitHub has answered.
    async fn settled(&self, name: Option<&str>) -> Result<InUse, Problem> {
        let request = request(name);
        if let Ok(named) = self.connections.named(&request).await {
            named.rest.registration_token(&request.scope).await.ok();
        }
        self.connections.in_use(&request).await
    }
}

fn request(name: Option<&str>) -> Request {
    let from = name.map(|name| CredentialsFrom { secret_ref: Some(SecretRef { name: name.into() }) });
    let config = RunnerConfig { organization: Some("acme".into()), ..RunnerConfig::default() };
    Request::of("team", &config).unwrap().with(from.as_ref())
}

async fn github() -> Simulator {
    Simulator::start(Options::default()).await.unwrap()
}

#[tokio::test]
async fn a_burst_reads_the_secret_once_and_a_rotation_is_followed_once_github_accepts_it() {
    let (github, mut controller, request) = (github().await, Controller::new(Some("github")), request(None));
    controller.store("home", &github, "wrong", &json!({}));
    let connections = try_join_all((0..20).map(|_| controller.connections.serving(&request))).await.unwrap();
    assert_eq!(controller.cluster.reads.load(Ordering::Relaxed), 1);
    assert_eq!(connections[0].access.web_url, format!("{}/", github.url()));
    assert_eq!(controller.reason(None).await, Some(Reason::CredentialRefused));

    controller.store("home", &github, github.token(), &json!({}));
    let good = controller.settled(None).await.unwrap();
    assert_eq!((good.state, good.problem), (Some(CredentialState::Current), None));

    controller.store("home", &github, "wrong-again", &json!({}));
    let kept = controller.settled(None).await.unwrap();
    assert!(is_same(&kept.connection, &good.connection));
    assert_eq!(kept.state, Some(CredentialState::LastWorking));
    assert_eq!(kept.problem.unwrap().reason, Reason::NewCredentialRefused);
}

#[tokio::test]
async fn a_tenants_server_never_gets_the_controllers_credential() {
    let (ours, theirs, mut controller) = (github().await, github().await, Controller::new(Some("github")));
    controller.store("home", &ours, ours.token(), &json!({}));
    assert_eq!(controller.reason(None).await, None);
    assert_eq!(controller.reason(Some("github")).await, Some(Reason::SecretMissing));
    assert_eq!(controller.reason(Some("../../home/secrets/github")).await, Some(Reason::SecretMissing));
    assert_eq!(controller.cluster.reads.load(Ordering::Relaxed), 2);

    controller.store("team", &theirs, "", &json!({}));
    assert_eq!(controller.reason(Some("github")).await, Some(Reason::SecretInvalid));
    assert!(theirs.control().state().await.unwrap().requests.is_empty());
}

#[tokio::test]
async fn without_credentials_of_its_own_it_serves_those_who_have_some() {
    let (github, mut controller) = (github().await, Controller::new(None));
    let problem = controller.settled(None).await.err().unwrap();
    assert!(problem.reason == Reason::SecretMissing && problem.message.contains("classic.credentials"));
    controller.store("team", &github, github.token(), &json!({}));
    assert_eq!(controller.reason(Some(" github ")).await, None);
}

#[tokio::test]
async fn a_deleted_secret_serves_for_its_grace_and_then_only_for_cleaning_up() {
    let (github, mut controller, request) = (github().await, Controller::new(Some("github")), request(None));
    controller.store("home", &github, github.token(), &json!({}));
    let before = controller.settled(None).await.unwrap().connection;
    controller.cluster.secrets.lock().clear();
    controller.connections.secrets = Recent::default();
    assert_eq!(controller.reason(None).await, Some(Reason::SecretMissing));
    assert!(controller.connections.serving(&request).await.is_ok());

    controller.connections.deleted_secret_grace = Duration::ZERO;
    assert!(controller.connections.serving(&request).await.is_err());
    assert!(is_same(&controller.settled(None).await.unwrap().connection, &before));
}

#[tokio::test]
async fn no_secret_of_the_tenants_keeps_a_withdrawn_credential_in_use() {
    let (github, mut controller, request) = (github().await, Controller::new(None), request(Some("github")));
    let grant =
        |namespace| json!({ SHARED_WITH_CLASSIC: namespace, SHARED_FOR: format!("{}/acme", github.url()) });
    controller.store("home", &github, github.token(), &grant("team"));
    assert_eq!(controller.reason(Some("github")).await, None);

    controller.store("home", &github, github.token(), &grant("other"));
    for token in ["", "refused"] {
        controller.store("team", &github, token, &json!({}));
        assert!(controller.connections.serving(&request).await.is_err(), "before GitHub has answered");
        assert_eq!(
            controller.settled(Some("github")).await.unwrap().state,
            Some(CredentialState::CleanUpOnly)
        );
    }
    controller.store("team", &github, github.token(), &json!({}));
    assert_eq!(controller.reason(Some("github")).await, None);
}
