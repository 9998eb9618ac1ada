//! Names under `.test` do not resolve, so a call to one can only pass through the simulator's proxy.

use paddock_sim::{NewJobs, Tls};

use super::*;

pub(super) async fn behind_a_proxy() -> (GitHub, CaBundle) {
    let (tls, ca) = Tls::generate(&["github.test", "127.0.0.1"]).unwrap();
    let options = Options {
        https: Some((Options::ANY_PORT, tls)),
        proxy: Some(Options::ANY_PORT),
        proxy_login: Some("me:p@ss %41".into()),
        ..Options::default()
    };
    (GitHub::with_options(options).await, CaBundle::from_pem(&ca).unwrap())
}

fn proxy(github: &GitHub, password: &str) -> Proxy {
    let login = ProxyLogin::from_secret(&secret(&[("username", "me"), ("password", password)])).unwrap();
    let server = Some(ProxyServer::new(github.sim.proxy_url().unwrap(), Some(login)).unwrap());
    Proxy { http: server.clone(), https: server, no_proxy: Vec::new() }
}

#[tokio::test]
async fn every_call_takes_the_proxy_and_trusts_the_ca() {
    for url in ["https://github.test/acme", "http://github.test/acme"] {
        let (github, ca) = behind_a_proxy().await;
        github.sim.control().add_app(&APP).await.unwrap();
        let access =
            Access { proxy: Some(proxy(&github, "p@ss %41")), ca: Some(ca), ..access(url, app(&APP)) };
        let client = github.clients.get(&access).unwrap();
        let id = client.create_scale_set(&spec("linux")).await.unwrap().id;
        let mut session = client.open_session(id, "test").await.unwrap();
        github.sim.control().queue(NewJobs::new("acme/web", &["linux"])).await.unwrap();
        let message = session.poll(1).await.unwrap().unwrap();
        session.acknowledge(message.id).await.unwrap();

        let state = github.state().await;
        assert_eq!((state.requests.len(), &state.requests), (7, &state.proxied_requests));
    }
}

#[tokio::test]
async fn variables_apply_only_where_no_proxy_is_configured() {
    let (github, _) = behind_a_proxy().await;
    let wrong = github.sim.proxy_url().unwrap().replace("://", "://me:hunter2@");
    let clients = Clients::with("test", |name| (name == "http_proxy").then(|| wrong.clone()), None);
    let by_default = access("http://github.test/acme", token(github.sim.token()));
    assert_fails(probe(&clients.get(&by_default).unwrap()).await, ErrorKind::Unavailable, "answered 407");

    let configured = Access { proxy: Some(proxy(&github, "p@ss %41")), ..by_default };
    probe(&clients.get(&configured).unwrap()).await.unwrap();
}

#[tokio::test]
async fn a_refusing_proxy_is_named_without_its_login() {
    let (github, _) = behind_a_proxy().await;
    let access =
        Access { proxy: Some(proxy(&github, "hunter2")), ..access("https://github.test/acme", token("any")) };
    let outcome = probe(&github.clients.get(&access).unwrap()).await;
    let error = assert_fails(outcome, ErrorKind::Unavailable, "through the proxy 127.0.0.1:").to_string();
    assert!(error.contains("proxy authorization required") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_by_those_who_name_it() {
    let (github, ca) = behind_a_proxy().await;
    let plain = access(&format!("{}/acme", github.sim.https_url().unwrap()), token(github.sim.token()));
    probe(&github.clients.get(&Access { ca: Some(ca), ..plain.clone() }).unwrap()).await.unwrap();
    let outcome = probe(&github.clients.get(&plain).unwrap()).await;
    assert_fails(outcome, ErrorKind::CertificateUntrusted, "githubServerTLS");
}
