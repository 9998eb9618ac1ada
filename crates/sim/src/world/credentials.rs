//! Who may call, and the tokens issued to them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Context;
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use base64::prelude::*;
use http::StatusCode;
use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use paddock_clock as clock;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::timers::after;
use super::{Outcome, Refusal, Scope};
use crate::keys::public_half;
use crate::{App, VaultClient};

const MAX_APP_JWT_SECONDS: i64 = 600;

/// What a token was obtained with. The token dies when that is revoked.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Credential {
    Personal(String),
    App(i64),
    Irrevocable,
}

/// The only thing that a token is good for.
#[derive(Clone, Debug)]
pub(crate) enum Purpose {
    Rest,
    Registration(Scope),
    Admin(Scope),
    Queue { set: i64 },
    Runner(i64),
    Job(i64),
    Vault,
}

struct Grant {
    purpose: Purpose,
    credential: Credential,
    expires: Instant,
}

struct KnownApp {
    client_id: String,
    installation_id: i64,
    key: DecodingKey,
}

struct KnownVaultClient {
    tenant_id: String,
    sha1: String,
    sha256: String,
    key: DecodingKey,
}

#[derive(Default)]
pub(crate) struct Credentials {
    personal: HashSet<String>,
    apps: HashMap<i64, KnownApp>,
    vault_clients: HashMap<String, KnownVaultClient>,
    grants: HashMap<String, Grant>,
}

impl Credentials {
    pub fn add_token(&mut self, token: &str) {
        self.personal.insert(token.to_owned());
    }

    pub fn add_app(&mut self, app: App) -> anyhow::Result<()> {
        let key = public_half(&app.private_key)?;
        self.apps
            .insert(app.id, KnownApp { client_id: app.client_id, installation_id: app.installation_id, key });
        Ok(())
    }

    pub fn add_vault_client(&mut self, client: VaultClient) -> anyhow::Result<()> {
        let blocks = pem::parse_many(&client.certificate)?;
        let certificate = blocks.iter().find(|block| block.tag() == "CERTIFICATE");
        let der = certificate.context("the PEM text holds no certificate")?.contents();
        let known = KnownVaultClient {
            tenant_id: client.tenant_id,
            sha1: BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, der)),
            sha256: BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, der)),
            key: public_half(&client.certificate)?,
        };
        self.vault_clients.insert(client.client_id, known);
        Ok(())
    }

    /// Returns whether the credential was known.
    pub fn revoke(&mut self, credential: &Credential) -> bool {
        let known = match credential {
            Credential::Personal(token) => self.personal.remove(token),
            Credential::App(id) => self.apps.remove(id).is_some(),
            Credential::Irrevocable => return false,
        };
        self.grants.retain(|_, grant| grant.credential != *credential);
        known
    }

    /// Runners keep theirs: the fault is aimed at the controller and the listener.
    pub(super) fn expire_tokens(&mut self) {
        self.grants.retain(|_, grant| matches!(grant.purpose, Purpose::Runner(_) | Purpose::Job(_)));
    }

    pub fn issue(&mut self, purpose: Purpose, credential: Credential, life: Duration) -> String {
        let random = crate::uuid().simple();
        let token = match purpose {
            Purpose::Rest => format!("ghs_{random}"),
            Purpose::Registration(_) => format!("A{random:X}"),
            // Clients read `exp` from these. The signature is filler, since the whole token is looked up.
            _ => {
                let expires = clock::now().as_second().saturating_add_unsigned(life.as_secs());
                let claims = json!({ "jti": random.to_string(), "exp": expires }).to_string();
                [r#"{"typ":"JWT","alg":"RS256"}"#, &claims, &random.to_string()]
                    .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part))
                    .join(".")
            }
        };
        self.grants.insert(token.clone(), Grant { purpose, credential, expires: after(life) });
        token
    }

    pub(super) fn sign_out_runner(&mut self, id: i64) {
        self.grants.retain(|_, grant| !matches!(grant.purpose, Purpose::Runner(runner) if runner == id));
    }

    pub(super) fn withdraw(&mut self, token: &str) {
        self.grants.remove(token);
    }

    /// Admits a live token whose purpose `accept` recognises.
    pub fn admit<T>(
        &self,
        token: &str,
        accept: impl FnOnce(Purpose) -> Option<T>,
    ) -> Outcome<(T, Credential)> {
        let (purpose, credential) = match self.grants.get(token) {
            Some(grant) if grant.expires > Instant::now() => {
                (grant.purpose.clone(), grant.credential.clone())
            }
            None if self.personal.contains(token) => (Purpose::Rest, Credential::Personal(token.to_owned())),
            _ => return Err(Refusal::bad_credentials()),
        };
        let wrong_kind = || Refusal::bad_credentials().blaming("this call takes another kind of token");
        Ok((accept(purpose).ok_or_else(wrong_kind)?, credential))
    }

    pub fn admit_app(&self, jwt: &str, installation_id: i64) -> Outcome<Credential> {
        let refuse = |message| Refusal::rest(StatusCode::UNAUTHORIZED, message);
        let blame = |message| refuse(message).blaming(message);
        let claims: Value =
            insecure_decode_claims(jwt).map_err(|_| blame("A JSON web token could not be decoded"))?;
        let issuer =
            claims.get("iss").and_then(Value::as_str).ok_or_else(|| blame("'iss' must be a string"))?;
        let found = self.apps.iter().find(|(id, app)| id.to_string() == issuer || app.client_id == issuer);
        let (id, app) = found.ok_or_else(|| refuse("Integration not found"))?;
        verify(jwt, &app.key, &[Algorithm::RS256])
            .ok_or_else(|| refuse("A JSON web token could not be decoded"))?;

        let now = clock::now().as_second();
        if seconds(&claims, "iat").is_none_or(|issued| issued > now) {
            return Err(blame("'Issued at' claim ('iat') must be an integer in the past"));
        }
        if seconds(&claims, "exp").is_none_or(|expires| expires <= now || expires > now + MAX_APP_JWT_SECONDS)
        {
            return Err(blame(
                "'Expiration time' claim ('exp') must be an integer within the next 10 minutes",
            ));
        }
        if app.installation_id != installation_id {
            return Err(Refusal::not_found());
        }
        Ok(Credential::App(*id))
    }

    /// Checks a client assertion as Entra ID does, or says what is wrong with it.
    pub fn admit_vault_client(
        &self,
        tenant_id: &str,
        client_id: &str,
        assertion: &str,
        audience: &str,
    ) -> Result<(), &'static str> {
        let client = self.vault_clients.get(client_id).filter(|client| client.tenant_id == tenant_id);
        let client = client.ok_or("AADSTS700016: The application was not found in the directory.")?;
        let header =
            jsonwebtoken::decode_header(assertion).map_err(|_| "AADSTS50027: The JWT is malformed.")?;
        let names = |given: Option<String>, thumbprint: &str| {
            given.is_some_and(|t| t.trim_end_matches('=') == thumbprint)
        };
        if !names(header.x5t, &client.sha1) && !names(header.x5t_s256, &client.sha256) {
            return Err("AADSTS700027: The certificate is not registered on the application.");
        }
        let claims = verify(assertion, &client.key, &[Algorithm::RS256, Algorithm::PS256])
            .ok_or("AADSTS700027: The client assertion failed signature validation.")?;
        let text = |name| claims.get(name).and_then(Value::as_str);
        if text("iss") != Some(client_id) || text("sub") != Some(client_id) || text("jti").is_none() {
            return Err("AADSTS700021: 'iss' and 'sub' must be the client id, and 'jti' must be set.");
        }
        if text("aud") != Some(audience) {
            return Err("AADSTS700023: The audience must be the URL of the token endpoint.");
        }
        let now = clock::now().as_second();
        if seconds(&claims, "exp").is_none_or(|end| end <= now)
            || seconds(&claims, "nbf").is_some_and(|t| t > now)
        {
            return Err("AADSTS700024: The client assertion is not within its valid time range.");
        }
        Ok(())
    }
}

/// Returns the claims of a JWT whose signature is good. The caller judges them.
pub(super) fn verify(jwt: &str, key: &DecodingKey, algorithms: &[Algorithm]) -> Option<Value> {
    let mut validation = Validation::new(*algorithms.first()?);
    validation.algorithms = algorithms.to_vec();
    validation.required_spec_claims.clear();
    validation.validate_exp = false;
    validation.validate_aud = false;
    jsonwebtoken::decode(jwt, key, &validation).ok().map(|token| token.claims)
}

fn seconds(claims: &Value, name: &str) -> Option<i64> {
    claims.get(name)?.as_i64()
}
