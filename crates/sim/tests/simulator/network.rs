use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::*;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use paddock_sim::{Conclusion, JobStatus, Options, Settings, Simulator, Tls, VaultClient};
use reqwest::{Certificate, Proxy};
use serde_json::{Value, json};

use crate::support::{GitHub, client, job, send, text};

/// The simulator behind a proxy that wants a login, and its CA.
async fn start() -> (Simulator, String) {
    let (tls, ca) = Tls::generate(&["github.sim.test", "127.0.0.1"]).unwrap();
    let options = Options {
        https: Some((Options::ANY_PORT, tls)),
        proxy: Some(Options::ANY_PORT),
        proxy_login: Some("user:secret".into()),
        settings: Settings { poll_hold: std::time::Duration::from_millis(200), ..Settings::default() },
        ..Options::default()
    };
    (Simulator::start(options).await.unwrap(), ca)
}

#[tokio::test]
async fn a_job_runs_through_the_proxy_under_a_name_that_only_it_knows() {
    for (url, variable) in
        [("https://github.sim.test", "HTTPS_PROXY"), ("http://github.sim.test:81", "http_proxy")]
    {
        let (sim, ca) = start().await;
        let proxy = sim.proxy_url().unwrap().replace("//", "//user:secret@");
        let http =
            client().proxy(Proxy::all(&proxy).unwrap()).tls_certs_only(Certificate::from_pem(ca.as_bytes()));
        let github = GitHub::sign_in(sim, http.build().unwrap(), url).await;
        assert!(text(&github.admin["url"]).starts_with(&format!("{url}/")));

        let ca_file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&ca_file, ca).unwrap();
        let _runner = github
            .run(job(), &[(variable, &proxy), ("SSL_CERT_FILE", ca_file.path().to_str().unwrap())])
            .await;
        assert_eq!(github.job(JobStatus::Completed).await.conclusion, Some(Conclusion::Success));
        let state = github.control().state().await.unwrap();
        assert_eq!(state.proxied_requests, state.requests);
    }
}

#[tokio::test]
async fn the_proxy_wants_its_login_and_https_its_ca() {
    let (sim, ca) = start().await;
    let anonymous = client().proxy(Proxy::all(sim.proxy_url().unwrap()).unwrap()).build().unwrap();
    assert_eq!(send(anonymous.get("http://github.sim.test/healthz")).await.0, 407);
    assert!(anonymous.get("https://github.sim.test/healthz").send().await.is_err());

    let health = format!("{}/healthz", sim.https_url().unwrap());
    assert!(client().build().unwrap().get(&health).send().await.is_err());
    let trusting = client().tls_certs_only(Certificate::from_pem(ca.as_bytes())).build().unwrap();
    assert_eq!(send(trusting.get(&health)).await.0, 200);
}

/// Signs in as `client`, with the key of `signer`, after `change` has had the claims.
async fn vault_login(
    github: &GitHub,
    client: &VaultClient,
    signer: &VaultClient,
    change: fn(&mut Value),
) -> (u16, Value) {
    let url = format!("{}/{}/oauth2/v2.0/token", github.sim.url(), client.tenant_id);
    let certificate = pem::parse(&client.certificate).unwrap();
    let mut header = Header::new(Algorithm::PS256);
    header.x5t_s256 = Some(BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, certificate.contents())));
    let expires = jiff::Timestamp::now().as_second() + 600;
    let mut claims =
        json!({ "iss": client.client_id, "sub": client.client_id, "aud": url, "jti": "1", "exp": expires });
    change(&mut claims);
    let key = pem::encode(&pem::parse_many(&signer.certificate).unwrap()[1]);
    let assertion =
        jsonwebtoken::encode(&header, &claims, &EncodingKey::from_rsa_pem(key.as_bytes()).unwrap()).unwrap();
    let form = [
        ("grant_type", "client_credentials"),
        ("client_id", &client.client_id),
        ("scope", "https://vault.azure.net/.default"),
        ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
        ("client_assertion", &assertion),
    ];
    send(github.http.post(url).form(&form)).await
}

#[tokio::test]
async fn the_vault_gives_secrets_only_for_a_good_assertion() {
    let (github, client, stranger) =
        (GitHub::start().await, VaultClient::generate().unwrap(), VaultClient::generate().unwrap());
    github.control().add_vault_client(&client).await.unwrap();
    github.control().set_vault_secret("github", "value").await.unwrap();
    assert_eq!(vault_login(&github, &client, &stranger, |_| ()).await.0, 401);
    assert_eq!(vault_login(&github, &stranger, &stranger, |_| ()).await.0, 401);
    assert_eq!(vault_login(&github, &client, &client, |claims| claims["aud"] = json!("other")).await.0, 401);
    assert_eq!(vault_login(&github, &client, &client, |claims| claims["exp"] = json!(1)).await.0, 401);

    let (_, login) = vault_login(&github, &client, &client, |_| ()).await;
    let read = |name: &str, token: &str| {
        send(
            github
                .http
                .get(format!("{}/secrets/{name}?api-version=7.4", github.sim.url()))
                .bearer_auth(token),
        )
    };
    assert_eq!(read("github", text(&login["access_token"])).await.1["value"], "value");
    assert_eq!(read("other", text(&login["access_token"])).await.0, 404);
    assert_eq!(read("github", github.sim.token()).await.0, 401);
}
