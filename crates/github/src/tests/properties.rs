//! What holds for every input to the parsers of settings and of GitHub's JSON.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::LazyLock;

use paddock_sim::{App, Tls};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use crate::json::{self, Fields};
use crate::settings::pem;
use crate::{
    Access, CaBundle, ConfigUrl, Credential, CredentialSource, KeyVault, Message, Proxy, ProxyLogin,
    ProxyServer, Scope,
};

const NAME: &str = "[a-zA-Z0-9][a-zA-Z0-9_-]{0,4}[0-9]";
const SPACE: &str = "[ \t\r\n]{0,3}";
const KEYS: &[&str] = &[
    "url",
    "ca",
    "credential",
    "proxy",
    "http",
    "noProxy",
    "azureKeyVault",
    "github_token",
    "github_app_id",
    "messageId",
    "messageType",
    "body",
    "statistics",
    "totalAssignedJobs",
    "runnerId",
    "finishTime",
];

static APP: LazyLock<App> = LazyLock::new(|| App::generate().unwrap());
static AUTHORITY: LazyLock<String> = LazyLock::new(|| Tls::generate(&["github.test"]).unwrap().1);

/// Any JSON, with keys that the parsers look for.
fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,12}|JobStarted|https://github\\.com/acme".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 40, 6, |inner| {
        let object = btree_map(select(KEYS), inner.clone(), 0..6).prop_map(|fields| json!(fields));
        prop_oneof![vec(inner, 0..4).prop_map(Value::from), object]
    })
}

/// PEM text as YAML, JSON and shells leave it.
fn pasted(pem: &'static str) -> impl Strategy<Value = String> {
    (select(&["\n", "\r\n", "\n    ", " ", "\\n", "\\r\\n"][..]), SPACE)
        .prop_map(|(line_break, space)| format!("{space}{}{space}", pem.replace('\n', line_break)))
}

fn secret(entries: &[(&str, &str)]) -> BTreeMap<String, Vec<u8>> {
    entries.iter().map(|(key, value)| ((*key).to_owned(), value.as_bytes().to_vec())).collect()
}

fn bypasses(entry: &str, url: &str) -> bool {
    let https = ProxyServer::new("proxy.test", None).ok();
    Proxy { http: None, https, no_proxy: vec![entry.into()] }.server_for(&url.parse().unwrap()).is_none()
}

proptest! {
    #[test]
    fn a_url_means_the_same_however_it_is_pasted(
        (owner, repository) in (NAME, NAME),
        ending in "(\\.git)?/?(\\?tab=[a-z]{1,4})?(#top)?",
        space in SPACE,
    ) {
        let plain: ConfigUrl = format!("https://github.com/{owner}/{repository}").parse().unwrap();
        let pasted = format!("{space}https://www.github.com/{owner}/{repository}{ending}{space}");
        prop_assert_eq!(pasted.to_uppercase().parse(), Ok(plain.clone()));
        prop_assert_eq!((plain.organization(), plain.repository()), (Some(&*owner), Some(&*repository)));
    }

    #[test]
    fn no_name_leads_out_of_its_scope(text in "(orgs/|enterprises/)?([a-z./%?#\\\\ ]|%2[eEfF]|\\PC){0,8}") {
        let from_url = format!("https://github.test/{text}").parse::<ConfigUrl>().map(|url| url.scope().clone());
        let name = Some(text.as_str());
        let scopes = [from_url, Scope::new(name, None, None), Scope::new(None, name, None), Scope::new(None, None, name)];
        for path in scopes.iter().flatten().map(Scope::api_path) {
            let url = Url::parse(&format!("https://github.test/{path}")).unwrap();
            prop_assert_eq!(url.path(), format!("/{path}"));
            prop_assert_eq!(path.split('/').count(), if path.starts_with("repos/") { 3 } else { 2 });
        }
    }

    #[test]
    fn no_error_quotes_a_secret(before in ".{0,6}", after in ".{0,6}") {
        let text = format!("{before}hunter2{after}");
        let app = |id, key| {
            let keys = [("github_app_id", id), ("github_app_installation_id", "1"), ("github_app_private_key", key)];
            Credential::from_secret(&secret(&keys)).err()
        };
        let errors = [
            format!("https://{text}@github.com/acme").parse::<ConfigUrl>().err(),
            Credential::from_secret(&secret(&[("github_token", &text)])).err(),
            app("1", &text),
            app(&text, &text),
            ProxyServer::new(&format!("socks://me:{text}@proxy.test"), None).err(),
            CaBundle::from_pem(&text).err(),
            KeyVault::new(&text, &text, &text, &text, None).err(),
            Access::from_json(text.as_bytes()).err(),
        ];
        for error in errors.iter().flatten() {
            prop_assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn stored_settings_read_back_as_they_were(
        (owner, token, space) in (NAME, "[!-~]{1,40}", SPACE),
        (username, password) in ("[^\\s]{1,8}", "[^\r\n]{0,12}"),
        no_proxy in vec(".{0,8}", 0..3),
    ) {
        let login = ProxyLogin::from_secret(&secret(&[("username", &username), ("password", &password)]));
        let server = ProxyServer::new("proxy.test:3128", login.ok()).unwrap();
        let url = Url::parse(server.url_with_login().expose_secret()).unwrap();
        prop_assert_eq!(url.host_str(), Some("proxy.test"));
        let credential = Credential::from_secret(&secret(&[("github_token", &format!("{token}{space}"))]));
        let access = Access { granted: None,
            url: format!("https://github.test/{owner}").parse().unwrap(),
            credential: CredentialSource::Given(credential.unwrap()),
            proxy: Some(Proxy { http: None, https: Some(server), no_proxy }),
            ca: None,
        };
        prop_assert_eq!(Access::from_json(&access.to_json()), Ok(access));
    }

    #[test]
    fn pem_survives_pasting(authority in pasted(&AUTHORITY), key in pasted(&APP.private_key)) {
        prop_assert_eq!(CaBundle::from_pem(&authority), CaBundle::from_pem(&AUTHORITY));
        let bytes = |text| pem::rsa_key(text).map(|key| key.as_bytes().to_vec());
        prop_assert_eq!(bytes(&key).unwrap(), bytes(&APP.private_key).unwrap());
    }

    #[test]
    fn a_bundle_keeps_nothing_but_whole_certificates(cut: Index, noise in ".{0,8}") {
        let mut text = format!("{}{}", APP.private_key, *AUTHORITY);
        text.insert_str(cut.index(text.len()), &noise);
        if let Ok(bundle) = CaBundle::from_pem(&text) {
            prop_assert!(!bundle.pem().contains("PRIVATE KEY"));
            prop_assert_eq!(CaBundle::from_pem(bundle.pem()), Ok(bundle));
        }
    }

    #[test]
    fn no_proxy_covers_a_domain_and_what_is_below_it(domain in "[a-w]{1,6}\\.test", label in "[a-w]{1,4}") {
        let entry = format!("other.example, {} ", domain.to_uppercase());
        let hosts = [domain.clone(), format!("{label}.{domain}"), format!("{label}{domain}"), format!("{domain}.{label}")];
        let bypassed = hosts.map(|host| bypasses(&entry, &format!("https://{host}")));
        prop_assert_eq!(bypassed, [true, true, false, label == "test" && domain == "test.test"]);
    }

    #[test]
    fn no_proxy_covers_a_network_and_no_more(network: u32, bits in 1_u32..=32, flipped in 0_u32..32) {
        let address = Ipv4Addr::from(network ^ (1 << flipped));
        let entry = format!("{}/{bits}", Ipv4Addr::from(network));
        let inside = flipped < 32 - bits || address.is_loopback();
        prop_assert_eq!(bypasses(&entry, &format!("https://{address}")), inside);
    }

    #[test]
    fn a_field_is_found_in_any_case_as_a_number_or_as_text(key in "[a-zA-Z]{1,8}", number: i64) {
        for value in [json!(number), json!(number.to_string())] {
            let text = format!("\u{feff}{}", json!({ key.to_uppercase(): null, key.to_lowercase(): value }));
            let object = json::parse(text.as_bytes()).unwrap();
            prop_assert_eq!((object.int(&key), object.id(&key)), (number, (number > 0).then_some(number)));
        }
    }

    #[test]
    fn whatever_surrounds_a_job_it_is_read(id in 1_i64.., noise in vec(any_json(), 0..4), statistics in any_json()) {
        let job = json!({ "messageType": "JobAssigned", "runnerId": id });
        let body = json!([noise.as_slice(), &[job], noise.as_slice()].concat()).to_string();
        let kind = "RunnerScaleSetJobMessages";
        let message = Message::read(&json!({ "messageId": id, "messageType": kind, "body": body, "statistics": statistics }));
        prop_assert_eq!(message.id, id);
        prop_assert!(message.jobs.iter().any(|(_, job)| job.runner_id == Some(id)));
    }

    #[test]
    fn any_stored_settings_are_refused_or_read_back(stored in any_json()) {
        if let Ok(access) = Access::from_json(stored.to_string().as_bytes()) {
            prop_assert_eq!(Access::from_json(&access.to_json()), Ok(access));
        }
    }
}
