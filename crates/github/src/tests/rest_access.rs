//! The settings of classic mode.

use std::fs;

use clap::Parser;
use secrecy::ExposeSecret;

use super::*;
use crate::settings::{Proof, Sensitive};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    flags: RestFlags,
}

fn flags(arguments: &[&str]) -> RestFlags {
    Command::parse_from([&["test"], arguments].concat()).flags
}

fn with_token(keys: &[(&str, &str)]) -> BTreeMap<String, Vec<u8>> {
    secret(&[keys, &[("github_token", "token")]].concat())
}

#[track_caller]
fn assert_endpoints(arguments: &[&str], keys: &[(&str, &str)], api: &str, web: &str) {
    let access = flags(arguments).access(&with_token(keys)).unwrap();
    assert_eq!((access.api.as_str(), access.web_url.as_str()), (api, web));
}

#[test]
fn an_enterprise_url_gives_both_endpoints() {
    for (url, api, web) in [
        (" https://GHES.test\r\n", "https://ghes.test/api/v3", "https://ghes.test/"),
        ("https://ghes.test/api/v3/", "https://ghes.test/api/v3", "https://ghes.test/"),
        ("http://ghes.test:8080/git/", "http://ghes.test:8080/git/api/v3", "http://ghes.test:8080/git/"),
        ("https://api.acme.ghe.com", "https://api.acme.ghe.com/", "https://acme.ghe.com/"),
        ("https://git.api.corp.test", "https://git.api.corp.test/", "https://git.api.corp.test/"),
    ] {
        assert_endpoints(
            &[],
            &[("github_enterprise_url", url), ("github_url", "http://other.test")],
            api,
            web,
        );
    }
}

#[test]
fn a_secrets_url_replaces_the_flag_of_its_kind() {
    let both = ["--github-api-url=https://api.test/v3/", "--github-runner-url=https://web.test"];
    let enterprise = ["--github-enterprise-url=https://ghes.test"];
    let own_api = [("github_url", "https://own.test"), ("github_runner_url", " ")];
    assert_endpoints(&[], &[], "https://api.github.com/", "https://github.com/");
    assert_endpoints(&both, &[], "https://api.test/v3", "https://web.test/");
    assert_endpoints(&both, &own_api, "https://own.test/", "https://web.test/");
    assert_endpoints(&enterprise, &own_api, "https://ghes.test/api/v3", "https://ghes.test/");
    let own_server = [("github_enterprise_url", "https://own.test")];
    assert_endpoints(&enterprise, &own_server, "https://own.test/api/v3", "https://own.test/");
}

#[test]
fn basic_authentication_comes_before_a_token_and_a_token_before_an_app() {
    let proof = |keys| flags(&[]).access(keys).unwrap().credential.0;
    let mut keys = app_secret("1\n", " 2", &APP.private_key);
    assert!(matches!(proof(&keys), Proof::App(app) if app.installation_id == 2));
    keys.extend(with_token(&[("github_basicauth_username", "me\n")]));
    assert_eq!(flags(&[]).access(&keys).unwrap().credential, token("token"));
    keys.extend(secret(&[("github_basicauth_password", "p:w\n")]));
    assert_eq!(flags(&[]).access(&keys).unwrap().credential.0, Proof::Basic(Sensitive::new("bWU6cDp3")));
}

#[test]
fn a_secret_cannot_borrow_a_key_from_a_file_or_go_without_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &APP.private_key).unwrap();
    for (keys, problem) in [
        (app_secret("1", "2", file.path().to_str().unwrap()), "github_app_private_key"),
        (secret(&[("github_enterprise_url", "https://own.test")]), "there is no credential"),
        (with_token(&[("github_url", "https://hunter2@own.test")]), "github_url must not hold"),
    ] {
        let Err(UnusableAccess::Secret(why)) = flags(&[]).access(&keys) else { panic!("{problem}") };
        assert!(why.to_string().contains(problem) && !why.to_string().contains("hunter2"), "{why}");
    }
}

#[tokio::test]
async fn the_network_directory_applies_as_it_is_now() {
    let (github, ca) = network::behind_a_proxy().await;
    let directory = tempfile::tempdir().unwrap();
    let flags = flags(&[
        "--github-enterprise-url=https://github.test",
        &format!("--github-network-dir={}", directory.path().display()),
    ]);
    let write = |name, text: &str| fs::write(directory.path().join(name), text).unwrap();
    let read = || flags.access(&secret(&[("github_token", github.sim.token())]));
    assert_eq!(read().map(|access| (access.network.proxy, access.network.ca)), Ok((None, None)));

    write("https_proxy", "socks5://proxy.test");
    assert!(matches!(read(), Err(UnusableAccess::Proxy(_))));
    write(
        "https_proxy",
        &format!("{}\n", github.sim.proxy_url().unwrap().replace("://", "://me:p%40ss%20%2541@")),
    );
    write("ca.crt", "/etc/ca.crt");
    assert!(matches!(read(), Err(UnusableAccess::Certificate(_))));
    write("ca.crt", ca.pem());
    write("no_proxy", ".svc, 10.0.0.0/8\n");

    let access = read().unwrap();
    assert_eq!(access.network.proxy.as_ref().unwrap().no_proxy, [".svc", "10.0.0.0/8"]);
    let scope = Scope::new(None, Some("acme"), None).unwrap();
    let token = github.clients.rest(&access).unwrap().registration_token(&scope).await.unwrap();
    assert_ne!(token.token.expose_secret(), "");
    let state = github.state().await;
    assert_eq!((state.requests.len(), &state.requests), (1, &state.proxied_requests));
}
