use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Sensitive, is_plain_name, pem, secret_text};
use crate::InvalidSetting;
use crate::json::Fields;

const TOKEN: &str = "github_token";
const APP_ID: &str = "github_app_id";
const INSTALLATION_ID: &str = "github_app_installation_id";
const PRIVATE_KEY: &str = "github_app_private_key";
const USERNAME: &str = "github_basicauth_username";
const PASSWORD: &str = "github_basicauth_password";
const APP_KEYS: [&str; 3] = [APP_ID, INSTALLATION_ID, PRIVATE_KEY];
const MAX_VALUE_BYTES: usize = 32 * 1024;

/// A personal access token or a GitHub App.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Credential(pub(crate) Proof);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Proof {
    Token(Sensitive),
    App(App),
    /// `user:password` in Base64, for a proxy that adds the real credential. Classic runners only.
    Basic(Sensitive),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct App {
    /// The numeric app ID or the client ID.
    pub(crate) id: String,
    pub(crate) installation_id: u64,
    pub(crate) private_key: Sensitive,
    fingerprint: String,
}

impl Credential {
    /// Reads the data of a Secret with ARC's keys.
    pub fn from_secret(data: &BTreeMap<String, Vec<u8>>) -> Result<Self, InvalidSetting> {
        Self::from_keys(|key| secret_text(data, key))
    }

    /// Tells it from other credentials without giving it away.
    pub fn identity(&self) -> String {
        match &self.0 {
            Proof::App(App { id, installation_id, fingerprint, .. }) => {
                format!("App {id}, installation {installation_id}, key SHA256:{fingerprint:.8}")
            }
            Proof::Token(token) => {
                let hash = digest(&SHA256, token.expose().as_bytes());
                let start = hash.as_ref().iter().take(6).fold(0, |all, byte| all << 8 | u64::from(*byte));
                format!("token sha256:{start:012x}")
            }
            // A password could be guessed from its hash.
            Proof::Basic(_) => "basic authentication".into(),
        }
    }

    /// Classic mode takes the first that is complete of basic authentication, a token and an App.
    pub(super) fn from_classic_secret(data: &BTreeMap<String, Vec<u8>>) -> Result<Self, InvalidSetting> {
        let [username, password, token] = [USERNAME, PASSWORD, TOKEN].map(|key| secret_text(data, key));
        if !username.is_empty() && !password.is_empty() {
            let encoded = BASE64_STANDARD.encode(format!("{username}:{password}"));
            return Ok(Self(Proof::Basic(Sensitive::new(encoded))));
        }
        Self::from_keys(
            |key| if token.is_empty() || key == TOKEN { secret_text(data, key) } else { String::new() },
        )
    }

    /// Reads an object with the same keys, as a vault holds it.
    pub(crate) fn from_json(object: &Value) -> Result<Self, InvalidSetting> {
        Self::from_keys(|key| object.text(key))
    }

    pub(crate) fn to_json(&self) -> Value {
        match &self.0 {
            Proof::Token(token) => json!({ TOKEN: token.expose() }),
            Proof::App(app) => json!({
                APP_ID: app.id,
                INSTALLATION_ID: app.installation_id,
                PRIVATE_KEY: app.private_key.expose(),
            }),
            Proof::Basic(_) => Value::Null,
        }
    }

    fn from_keys(raw: impl Fn(&str) -> String) -> Result<Self, InvalidSetting> {
        let value = |key| raw(key).trim_start_matches('\u{feff}').trim().to_owned();
        if let Some(key) = [TOKEN, PRIVATE_KEY].into_iter().find(|key| value(key).len() > MAX_VALUE_BYTES) {
            return Err(InvalidSetting::new(format!("{key} is over 32 KiB; give only what GitHub issued")));
        }
        let token = value(TOKEN);
        let missing: Vec<_> = APP_KEYS.into_iter().filter(|key| value(key).is_empty()).collect();
        let problem = match (token.is_empty(), missing.len()) {
            (true, 0) => {
                let app = App::new(&value(APP_ID), &value(INSTALLATION_ID), &value(PRIVATE_KEY))?;
                return Ok(Self(Proof::App(app)));
            }
            (false, 0) => format!("there is both a {TOKEN} and a GitHub App; remove one of them"),
            (false, _) => match Sensitive::token(&token) {
                Some(token) => return Ok(Self(Proof::Token(token))),
                None => format!("{TOKEN} holds spaces or characters that no token has; give the token alone"),
            },
            (true, 3) => format!("there is no credential; set {TOKEN}, or all of {}", APP_KEYS.join(", ")),
            (true, _) => format!("the GitHub App is incomplete; set {}", missing.join(" and ")),
        };
        Err(InvalidSetting::new(problem))
    }
}

impl App {
    fn new(id: &str, installation_id: &str, private_key: &str) -> Result<Self, InvalidSetting> {
        let id = whole_number(id).map_or_else(|| id.to_owned(), |number| number.to_string());
        if !is_plain_name(&id) {
            return Err(InvalidSetting::new(format!(
                "{APP_ID} is neither an app ID nor a client ID; copy one from the App's settings page"
            )));
        }
        let installation_id = whole_number(installation_id).filter(|id| *id > 0).ok_or_else(|| {
            InvalidSetting::new(format!(
                "{INSTALLATION_ID} is not a positive number; copy the number that ends the URL of the \
                 installation's settings page"
            ))
        })?;
        let fingerprint = pem::rsa_fingerprint(private_key).map_err(|problem| {
            InvalidSetting::new(format!(
                "{PRIVATE_KEY} {problem}; give the whole .pem file that GitHub issued"
            ))
        })?;
        Ok(Self { id, installation_id, private_key: Sensitive::new(private_key), fingerprint })
    }
}

/// Helm renders an unquoted number of seven digits or more like `1.234567e+06`.
fn whole_number(text: &str) -> Option<u64> {
    if text.contains("e+") { text.parse::<f64>().ok()?.to_string().parse().ok() } else { text.parse().ok() }
}
