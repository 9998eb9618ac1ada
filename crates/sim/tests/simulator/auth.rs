use std::time::Duration;

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use paddock_sim::{App, Control, Fault, Settings};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{GitHub, SETS, assert_refused, send, text};

async fn installation_token(github: &GitHub, app: &App, claims: Value) -> (u16, Value) {
    let key = EncodingKey::from_rsa_pem(app.private_key.as_bytes()).unwrap();
    let jwt = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap();
    let url = format!("{}/api/v3/app/installations/{}/access_tokens", github.sim.url(), app.installation_id);
    send(github.http.post(url).bearer_auth(jwt)).await
}

async fn registration_status(github: &GitHub, scope: &str, token: &str) -> u16 {
    let url = format!("{}/api/v3/{scope}/actions/runners/registration-token", github.sim.url());
    send(github.http.post(url).bearer_auth(token)).await.0
}

fn claims(issuer: impl Into<Value>, from: i64, expires: i64) -> Value {
    let now = Timestamp::now().as_second();
    json!({ "iss": issuer.into(), "iat": now + from, "exp": now + expires })
}

#[tokio::test]
async fn an_app_jwt_is_checked_for_issuer_signature_and_times() {
    let (github, app) = (GitHub::start().await, App::generate().unwrap());
    github.control().add_app(&app).await.unwrap();
    let id = app.id.to_string();
    let other_key = App { private_key: App::generate().unwrap().private_key_pkcs8().unwrap(), ..app.clone() };
    let other_installation = App { installation_id: 1, ..app.clone() };
    let cases = [
        (&app, claims(&*id, -60, 480), 201),
        (&app, claims(&*app.client_id, -60, 480), 201),
        (&app, claims(app.id, -60, 480), 401),
        (&app, claims("1", -60, 480), 401),
        (&app, claims(&*id, 300, 480), 401),
        (&app, claims(&*id, -60, -1), 401),
        (&app, claims(&*id, -60, 900), 401),
        (&other_key, claims(&*id, -60, 480), 401),
        (&other_installation, claims(&*id, -60, 480), 404),
    ];
    for (app, claims, expected) in cases {
        assert_eq!(installation_token(&github, app, claims.clone()).await.0, expected, "{claims}");
    }

    let (_, reply) = installation_token(&github, &app, claims(&*id, -60, 480)).await;
    let token = text(&reply["token"]);
    assert_eq!(registration_status(&github, "repos/acme/web", token).await, 201);
    assert_eq!(registration_status(&github, "enterprises/corp", token).await, 403);
    github.control().revoke_app(app.id).await.unwrap();
    assert_eq!(registration_status(&github, "repos/acme/web", token).await, 401);
}

#[tokio::test]
async fn any_scope_exists_until_it_is_hidden() {
    let github = GitHub::start().await;
    github.control().fault(Fault::UnknownScope("Gone".into())).await.unwrap();
    let cases = [
        ("orgs/any", 201),
        ("enterprises/any", 201),
        ("repos/any/web.git", 404),
        ("orgs/gone", 404),
        ("repos/gone/web", 404),
    ];
    for (scope, expected) in cases {
        assert_eq!(registration_status(&github, scope, github.sim.token()).await, expected, "{scope}");
    }
    github.control().clear_faults().await.unwrap();
    assert_eq!(registration_status(&github, "orgs/gone", github.sim.token()).await, 201);
}

#[tokio::test]
async fn each_call_takes_only_its_own_token() {
    let github = GitHub::start().await;
    let session = github.listen(1).await;
    let (set, acquire) = (format!("{SETS}/1"), format!("{SETS}/1/acquirejobs"));
    let other_org = github.admin_connection(github.sim.url(), "other").await;
    for token in [&json!(github.sim.token()), &session["messageQueueAccessToken"], &other_org["token"]] {
        assert_eq!(send(github.request_as(token, Method::GET, &set)).await.0, 401);
    }
    assert_eq!(github.post(&acquire, &json!([])).await.0, 401);
    assert_eq!(registration_status(&github, "orgs/acme", text(&github.admin["token"])).await, 401);
    assert_eq!(github.control().state().await.unwrap().violations.len(), 5);

    let other = GitHub { admin: other_org, ..github };
    assert_refused(other.call(Method::GET, &set).await, 404, "RunnerScaleSetNotFoundException");
}

#[tokio::test]
async fn revoking_a_token_ends_those_obtained_with_it() {
    let github = GitHub::start().await;
    let session = github.listen(1).await;
    assert_eq!(registration_status(&github, "orgs/acme", "ghp_new").await, 401);
    github.control().add_token("ghp_new").await.unwrap();
    github.control().revoke_token(github.sim.token()).await.unwrap();
    assert_eq!(registration_status(&github, "orgs/acme", "ghp_new").await, 201);
    assert_eq!(github.call(Method::GET, &format!("{SETS}/1")).await.0, 401);
    assert_eq!(send(github.poll(&session, 1)).await.0, 401);
    assert!(Control::new(github.sim.url(), "ghp_new").unwrap().state().await.is_err());
}

#[tokio::test]
async fn a_token_ends_with_its_life() {
    let github = GitHub::with(Settings { queue_token_life: Duration::ZERO, ..Settings::default() }).await;
    assert_eq!(send(github.poll(&github.create_session().await.1, 1)).await.0, 401);
}

#[tokio::test]
async fn a_request_that_breaks_the_conventions_is_refused_and_recorded() {
    let github = GitHub::start().await;
    let session = github.listen(1).await;
    assert_eq!(github.control().state().await.unwrap().violations, [""; 0]);
    let bare = || {
        github.http.get(github.service_url(&format!("{SETS}/1"))).bearer_auth(text(&github.admin["token"]))
    };
    let mut cut_url = session.clone();
    cut_url["messageQueueUrl"] = text(&session["messageQueueUrl"]).split('?').next().into();
    let queue = github
        .http
        .get(text(&session["messageQueueUrl"]))
        .bearer_auth(text(&session["messageQueueAccessToken"]));
    let cases = [
        (bare().query(&[("api-version", "6.0-preview")]), 400, "Content-Type"),
        (bare().header("content-type", "application/json"), 400, "api-version"),
        (bare().header("user-agent", ""), 403, "User-Agent"),
        (github.request(Method::GET, "runtime/runnergroups?groupName=a"), 404, "no such route"),
        (github.poll(&cut_url, 1), 400, "messageQueueUrl"),
        (github.poll(&session, u32::MAX), 400, "X-ScaleSetMaxCapacity"),
        (queue, 400, "Accept"),
    ];
    for (request, status, violation) in cases {
        assert_eq!(send(request).await.0, status, "{violation}");
        let violations = github.control().state().await.unwrap().violations;
        assert!(violations.last().unwrap().contains(violation), "{violations:?}");
    }
}
