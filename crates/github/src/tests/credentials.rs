use std::time::Duration;

use futures::future::join_all;
use paddock_sim::Effect;

use super::*;

#[tokio::test]
async fn an_app_logs_in_however_its_id_and_key_are_written() {
    let github = GitHub::start().await;
    github.sim.control().add_app(&APP).await.unwrap();
    let (id, key) = (APP.id.to_string(), &APP.private_key);
    for (id, key) in [
        (&APP.client_id, key.clone()),
        (&id, APP.private_key_pkcs8().unwrap()),
        (&id, key.replace('\n', "\r\n")),
        (&id, key.replace('\n', "\\n")),
        (&id, key.replace('\n', " ")),
    ] {
        let credential =
            Credential::from_secret(&app_secret(id, &APP.installation_id.to_string(), &key)).unwrap();
        probe(&github.client_with("acme", credential)).await.unwrap();
    }
    assert_eq!(github.requests(Endpoint::InstallationToken).await, 5);
}

#[tokio::test]
async fn concurrent_callers_share_every_token() {
    let github = GitHub::start().await;
    github.sim.control().add_app(&APP).await.unwrap();
    let credential = app(&APP);
    let scopes = ["acme", "ACME/", "acme/web"].into_iter().cycle().take(300);
    let clients: Vec<_> = scopes.map(|scope| github.client_with(scope, credential.clone())).collect();
    join_all(clients.iter().map(probe)).await.into_iter().for_each(Result::unwrap);

    let state = github.state().await;
    let logins = [Endpoint::InstallationToken, Endpoint::RegistrationToken, Endpoint::AdminToken];
    assert_eq!(logins.map(|endpoint| state.requests_to(endpoint)), [1, 2, 2]);
}

#[tokio::test]
async fn rejected_tokens_are_replaced_once_for_all_callers() {
    let github = GitHub::start().await;
    github.sim.control().add_app(&APP).await.unwrap();
    let client = github.client_with("acme", app(&APP));
    probe(&client).await.unwrap();
    github.fault(Fault::ExpireTokens).await;
    join_all((0..100).map(|_| probe(&client))).await.into_iter().for_each(Result::unwrap);
    assert_eq!(github.requests(Endpoint::InstallationToken).await, 2);
    assert_eq!(github.requests(Endpoint::AdminToken).await, 2);
}

#[tokio::test]
async fn a_token_is_renewed_without_ever_being_rejected() {
    let github =
        GitHub::with_settings(Settings { admin_token_life: Duration::from_secs(4), ..Settings::default() })
            .await;
    let client = github.client();
    let renewal = async {
        while github.requests(Endpoint::AdminToken).await < 2 {
            // This presents the token to nobody, so only its expiry can cause a second login.
            client.admin().await.unwrap();
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(2), renewal).await.unwrap();
    probe(&client).await.unwrap();
}

#[tokio::test]
async fn a_refused_credential_is_tried_once_and_harms_no_other() {
    let github = GitHub::start().await;
    let client = github.client_with("acme", token("ghp_hunter2"));
    for outcome in join_all((0..1000).map(|_| probe(&client))).await {
        let error = assert_fails(outcome, ErrorKind::CredentialRefused, "wrong, expired or revoked");
        assert!(!error.to_string().contains("hunter2"));
    }
    assert!(probe(&client).await.unwrap_err().retry_after().is_some());
    assert_eq!(github.requests(Endpoint::RegistrationToken).await, 1);
    probe(&github.client()).await.unwrap();
}

#[tokio::test]
async fn a_service_that_rejects_every_token_does_not_cause_endless_logins() {
    let github = GitHub::start().await;
    github.fault(Fault::always(Endpoint::FindRunner, Effect::status(401))).await;
    for _ in 0..5 {
        assert_fails(probe(&github.client()).await, ErrorKind::CredentialRefused, "admin:org");
    }
    assert_eq!(github.requests(Endpoint::AdminToken).await, 2);
}

#[tokio::test]
async fn refusals_name_their_fix() {
    let github = GitHub::start().await;
    assert_fails(
        probe(&github.client_with("acme", app(&APP))).await,
        ErrorKind::CredentialRefused,
        "github_app_id",
    );

    github.fault(Fault::UnknownScope("acme/typo".into())).await;
    let client = github.clients.get(&github.access("acme/typo")).unwrap();
    assert_fails(
        probe(&client).await,
        ErrorKind::ScopeNotFound,
        "/acme/typo exists, and give the token the scope repo",
    );

    github.fault(Fault::always(Endpoint::RegistrationToken, Effect::status(403))).await;
    let client = github.clients.get(&github.access("enterprises/big")).unwrap();
    assert_fails(probe(&client).await, ErrorKind::CredentialRefused, "manage_runners:enterprise");
}

#[tokio::test]
async fn a_new_registration_token_gets_time_to_become_valid() {
    let github = GitHub::start().await;
    github.fault(Fault::times(1, Endpoint::AdminToken, Effect::status(401))).await;
    github.fault(Fault::times(1, Endpoint::AdminToken, Effect::status(403))).await;
    probe(&github.client()).await.unwrap();
    assert_eq!(github.requests(Endpoint::RegistrationToken).await, 1);
}
