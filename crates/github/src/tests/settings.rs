use paddock_sim::Tls;
use serde_json::{Value, json};

use super::*;
use crate::settings::Proof;

#[test]
fn ids_survive_helm_and_whitespace() {
    for (id, expected) in [("1.234567e+06", "1234567"), (" 42\r\n", "42"), ("Iv1.ab12\n", "Iv1.ab12")] {
        let credential =
            Credential::from_secret(&app_secret(id, "1.2345678901e+10\n", &APP.private_key)).unwrap();
        let Proof::App(app) = credential.0 else { panic!("not an App") };
        assert_eq!((app.id.as_str(), app.installation_id), (expected, 12_345_678_901));
    }
    assert_eq!(token("\u{feff} ghp_abc\r\n"), token("ghp_abc"));
    let leftovers =
        secret(&[("github_token", "ghp_abc"), ("github_app_id", "1"), ("github_app_private_key", "")]);
    assert_eq!(Credential::from_secret(&leftovers), Ok(token("ghp_abc")));
}

#[test]
fn a_bad_secret_is_explained_and_never_quoted() {
    let key = &APP.private_key;
    let mut both = app_secret("1", "2", key);
    both.insert("github_token".into(), "hunter2".into());
    let pem = |label| format!("-----BEGIN {label}-----\nhunter2A\n-----END {label}-----");
    for (data, words) in [
        (secret(&[("token", "hunter2")]), "there is no credential; set github_token"),
        (secret(&[("github_token", "Bearer hunter2")]), "github_token holds spaces"),
        (secret(&[("github_token", &"hunter2".repeat(9000))]), "github_token is over 32 KiB"),
        (both, "there is both"),
        (app_secret("1", " ", key), "incomplete; set github_app_installation_id"),
        (app_secret("my hunter2", "2", key), "github_app_id is neither"),
        (app_secret("1", "hunter2", key), "not a positive number"),
        (app_secret("1", "0", key), "not a positive number"),
        (app_secret("1", "1.5e+00", key), "not a positive number"),
        (app_secret("1", "2", "hunter2"), "holds no PEM private key"),
        (app_secret("1", "2", &pem("RSA PRIVATE KEY")), "damaged"),
        (app_secret("1", "2", &pem("ENCRYPTED PRIVATE KEY")), "protected by a password"),
        (app_secret("1", "2", &rcgen::KeyPair::generate().unwrap().serialize_pem()), "not RSA"),
    ] {
        let message = Credential::from_secret(&data).unwrap_err().to_string();
        assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn a_ca_bundle_keeps_its_certificates_and_nothing_else() {
    let (_, ca) = Tls::generate(&["github.test"]).unwrap();
    let junk = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    let messy = format!("# corporate\n{junk}{}{}", ca.replace('\n', "\r\n  "), APP.private_key);
    assert_eq!(CaBundle::from_pem(&messy), CaBundle::from_pem(&ca));
    assert!(CaBundle::from_pem(&ca).is_ok() && CaBundle::from_pem(junk).is_err());
}

#[test]
fn access_is_stored_in_a_fixed_form_and_never_printed() {
    let login = ProxyLogin::from_secret(&secret(&[("username", "me"), ("password", "hunter2%")])).unwrap();
    let https = Some(ProxyServer::new("proxy.test:3128", Some(login)).unwrap());
    let proxy = Some(Proxy { http: None, https, no_proxy: vec![".corp".into()] });
    let vault = KeyVault::new("https://kv.vault.azure.net", "t", "c", "/cert.pem", proxy.clone()).unwrap();
    let ca = CaBundle::from_pem(&Tls::generate(&["github.test"]).unwrap().1).unwrap();
    let stored_proxy =
        json!({ "http": null, "https": "http://me:hunter2%25@proxy.test:3128", "noProxy": [".corp"] });
    let stored_app = json!({
        "github_app_id": APP.id.to_string(),
        "github_app_installation_id": APP.installation_id,
        "github_app_private_key": APP.private_key.trim(),
    });
    let stored_vault = json!({ "secretName": "gh", "azureKeyVault": {
        "url": "https://kv.vault.azure.net/", "tenantId": "t", "clientId": "c",
        "certificatePath": "/cert.pem", "proxy": stored_proxy,
    }});
    for (credential, stored) in [
        (CredentialSource::Given(token("hunter2")), json!({ "github_token": "hunter2" })),
        (CredentialSource::Given(app(&APP)), stored_app),
        (CredentialSource::KeyVault { vault, secret_name: "gh".into() }, stored_vault),
    ] {
        let url = "https://github.test/acme";
        let access = Access {
            url: url.parse().unwrap(),
            credential,
            proxy: proxy.clone(),
            ca: Some(ca.clone()),
            granted: None,
        };
        assert_eq!(
            serde_json::from_slice::<Value>(&access.to_json()).unwrap(),
            json!({ "url": url, "credential": stored, "proxy": stored_proxy, "ca": ca.pem() })
        );
        let printed = format!("{access:?}");
        assert!(!printed.contains("hunter2") && !printed.contains("PRIVATE KEY"), "{printed}");
        assert_eq!(Access::from_json(&access.to_json()), Ok(access));
    }
}
