use paddock_sim::Effect;

use super::*;

#[tokio::test]
async fn all_scopes_of_a_credential_share_one_pulse() {
    let github = GitHub::start().await;
    for scope in ["acme", "acme/web", "enterprises/megacorp"] {
        github.client_with(scope, token(github.sim.token())).check_health().await.unwrap();
    }
    let state = github.sim.control().state().await.unwrap();
    assert_eq!((state.requests_to(Endpoint::ShowRateLimit), state.requests_to(Endpoint::AdminToken)), (1, 0));
    assert_eq!(github.clients.rate_limit(), Some(Quota { limit: 5000, remaining: 5000 }));
}

#[tokio::test]
async fn only_a_lasting_outage_or_refusal_fails_it() {
    let always = |status| Fault::always(Endpoint::ShowRateLimit, Effect::status(status));
    let spent = Effect::RateLimit { reset_in: std::time::Duration::from_hours(1) };
    let cases = [
        (always(503), Some(ErrorKind::Unavailable)),
        (always(401), Some(ErrorKind::CredentialRefused)),
        (always(404), None),
        (Fault::always(Endpoint::ShowRateLimit, spent), None),
        (Fault::times(1, Endpoint::ShowRateLimit, Effect::status(401)), None),
    ];
    futures::future::join_all(cases.map(|(fault, kind)| async move {
        let github = GitHub::start().await;
        github.sim.control().fault(fault.clone()).await.unwrap();
        assert_eq!(github.client().check_health().await.err().map(|error| error.kind()), kind, "{fault:?}");
    }))
    .await;
}

#[tokio::test]
async fn a_github_that_is_only_slow_passes() {
    let github = GitHub::start().await;
    github.fault(Fault::outage(Effect::Slow(std::time::Duration::from_secs(7)))).await;
    github.client().check_health().await.unwrap();
}

#[tokio::test]
async fn a_proxys_refusal_costs_an_app_no_new_token() {
    let github = GitHub::start().await;
    github.sim.control().add_app(&APP).await.unwrap();
    github.fault(Fault::always(Endpoint::ShowRateLimit, Effect::status(403))).await;
    while github.requests(Endpoint::ShowRateLimit).await < 2 {
        github.client_with("acme", app(&APP)).check_health().await.unwrap();
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
    }
    assert_eq!(github.requests(Endpoint::InstallationToken).await, 1);
}
