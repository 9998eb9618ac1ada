//! Which calls take a proxy, for each kind of GitHub server, and whom they trust.

use paddock_tests::{GitHub, PROXY_USER, merged};

use crate::prelude::*;

scenarios![
    hosted_and_enterprise_servers_are_reached_by_proxy_and_the_api_server_is_not {
        own: Some(behind_a_proxy)
    },
    the_controller_and_the_listener_trust_a_private_authority,
];

/// The proxy leads only to the simulator, so a service that sent the API server's calls there would not start.
fn behind_a_proxy(github: &GitHub) -> Value {
    let proxy = github.proxy_url.replace("//", &format!("//{PROXY_USER}:{}@", github.proxy_password));
    json!({"env": (["HTTP_PROXY", "HTTPS_PROXY"].map(|name| json!({"name": name, "value": proxy})))})
}

/// `github.localhost` has its API on a subdomain, as github.com and ghe.com do. Neither name here leads anywhere
/// without the proxy.
fn hosted_and_enterprise_servers_are_reached_by_proxy_and_the_api_server_is_not(s: &Scenario) -> Result<()> {
    let with_own_proxy = json!({"proxy": proxy(s)?});
    for (name, server) in [("hosted", "github.localhost"), ("enterprise", "ghes.test")] {
        let url = json!({"githubConfigUrl": format!("http://{server}/acme")});
        s.serve(name, &merged(&with_own_proxy, &url))?.run_jobs(1)?;
    }
    s.create("by-variables", &json!({"githubConfigUrl": "http://other.test/acme"}))?.wait_until_ready()?;

    let state = s.github.state()?;
    assert_eq!(state.proxied_requests, state.requests);
    Ok(())
}

fn the_controller_and_the_listener_trust_a_private_authority(s: &Scenario) -> Result<()> {
    let url = format!("{}/acme", s.github.https_url);
    s.serve("ci", &json!({"githubConfigUrl": url, "githubServerTLS": private_ca(s)?}))?;
    wait_for_requests(s, Endpoint::Poll, 1)
}
