//! Reads secrets from Azure Key Vault, logging in with a client certificate.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest;
use aws_lc_rs::signature::{KeyPair, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::{Method, StatusCode};
use jsonwebtoken::{Algorithm, Header};
use paddock_clock as clock;
use secrecy::SecretString;
use serde_json::json;
use tokio::io::AsyncReadExt;
use url::Url;

use super::{Cached, Fresh, sign};
use crate::json::Fields;
use crate::net::{Call, Transport, below};
use crate::settings::{Sensitive, is_plain_name, pem, pfx};
use crate::{Error, ErrorKind, KeyVault};

const PUBLIC_CLOUD: &str = "vault.azure.net";
const VAULT_DOMAINS: [&str; 3] = [PUBLIC_CLOUD, "vault.azure.cn", "vault.usgovcloudapi.net"];
const MAX_CERTIFICATE_BYTES: u64 = 1024 * 1024;
const ASSUMED_TOKEN_SECONDS: i64 = 600;

/// A secret is read again after a minute, and outlasts an hour without the vault.
pub(crate) fn secret_life<T>(value: T) -> Fresh<T> {
    Fresh { value, renew_after: Duration::from_mins(1), usable_for: Duration::from_hours(1) }
}

pub(crate) struct Vault {
    settings: KeyVault,
    authority: Url,
    transport: Arc<Transport>,
    token: Cached<Sensitive>,
}

impl Vault {
    pub(crate) fn new(settings: KeyVault, authority: Url, transport: Arc<Transport>) -> Self {
        Self { settings, authority, transport, token: Cached::default() }
    }

    /// The latest version of a secret.
    pub(crate) async fn read(self: &Arc<Self>, name: &str) -> Result<SecretString, Error> {
        let name = name.trim();
        if !is_plain_name(name) {
            return Err(failure(
                "the vault secret's name is not valid; use letters, digits and dashes".into(),
            ));
        }
        self.read_checked(name).await.map_err(|error| {
            let error = if error.kind() == ErrorKind::Unavailable && error.retry_after().is_none() {
                // Keeps a blip from being held for as long as a refusal.
                error.with_retry_after(Duration::from_secs(1))
            } else {
                error
            };
            error.with_kind(ErrorKind::Vault)
        })
    }

    async fn read_checked(self: &Arc<Self>, name: &str) -> Result<SecretString, Error> {
        let send = async || {
            let token = self.token.get(|| self.clone().log_in()).await?;
            let url = below(&self.settings.url, &format!("secrets/{name}"));
            let call = Call::new("read from the vault", Method::GET, url).query("api-version", "7.4");
            let reply = self.transport.send(&call.bearer(&token), None).await?;
            if reply.status == StatusCode::UNAUTHORIZED {
                self.token.discard(&token, Duration::ZERO);
            }
            Ok::<_, Error>(reply)
        };
        let mut reply = send().await?;
        if reply.status == StatusCode::UNAUTHORIZED {
            reply = send().await?;
        }
        let advice = match reply.status {
            StatusCode::UNAUTHORIZED => "check that the vault belongs to the tenant in tenantId".into(),
            StatusCode::FORBIDDEN => format!("allow the client to get the secret {name}"),
            StatusCode::NOT_FOUND => format!("create the secret {name} there, or correct its name"),
            _ => return reply.read(|body| body.field("value")?.as_str().map(SecretString::from)),
        };
        Err(reply.error(ErrorKind::Vault, &advice))
    }

    async fn log_in(self: Arc<Self>) -> Result<Fresh<Sensitive>, Error> {
        let scope = format!("https://{}/.default", self.domain()?);
        let url = below(&self.authority, &format!("{}/oauth2/v2.0/token", self.settings.tenant_id));
        let assertion = self.assertion(&url).await?;
        let fields = [
            ("grant_type", "client_credentials"),
            ("client_id", &self.settings.client_id),
            ("scope", &scope),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
        ];
        let call =
            Call::new("log in to Azure", Method::POST, url).form(&fields, "client_assertion", assertion);
        let reply = self.transport.send(&call.repeatable(true), None).await?;
        if reply.status.is_client_error() {
            let advice =
                "check tenantId and clientId, and that the certificate is registered for that client";
            return Err(reply.error(ErrorKind::Vault, advice));
        }
        reply.read(|body| {
            let life =
                Duration::from_secs(body.id("expires_in").unwrap_or(ASSUMED_TOKEN_SECONDS).unsigned_abs());
            Some(Fresh::token(Sensitive::token(&body.text("access_token"))?, life))
        })
    }

    /// The domain that tokens are for. The certificate is the operator's but the URL is any scale set's, and
    /// a token opens every vault that the client may read, so one goes only to Azure or to the operator's
    /// login host.
    fn domain(&self) -> Result<&'static str, Error> {
        let url = &self.settings.url;
        let parent = url.host_str().and_then(|host| host.split_once('.')).map(|(_, parent)| parent);
        let azure =
            VAULT_DOMAINS.into_iter().find(|domain| url.scheme() == "https" && parent == Some(domain));
        let beside_login = url.host() == self.authority.host() && url.scheme() == self.authority.scheme();
        azure.or(beside_login.then_some(PUBLIC_CLOUD)).ok_or_else(|| {
            failure(
                "the vault's url is not an Azure Key Vault; write it like https://NAME.vault.azure.net"
                    .into(),
            )
        })
    }

    async fn assertion(&self, audience: &Url) -> Result<Sensitive, Error> {
        let KeyVault { certificate_path: path, client_id, .. } = &self.settings;
        let unusable = |problem: &str| {
            failure(format!(
                "the vault's certificatePath {} {problem}; mount a PEM or .pfx file with the certificate and its \
                 RSA key, and no password, in the controller and the listener",
                path.escape_debug()
            ))
        };
        let file = read_file(path).await.map_err(|error| unusable(&format!("cannot be read ({error})")))?;
        // Deriving a .pfx file's keys can take seconds.
        let text = tokio::task::spawn_blocking(move || pfx::to_pem(&file)).await;
        let text = text.unwrap_or(Err("cannot be read")).map_err(unusable)?;
        let key = pem::rsa_key(&text).map_err(unusable)?;
        let certificate = own_certificate(&text, key.as_bytes())
            .ok_or_else(|| unusable("holds no certificate for its key"))?;

        let thumbprint = digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, &certificate);
        let mut header = Header::new(Algorithm::RS256);
        header.x5t = Some(BASE64_URL_SAFE_NO_PAD.encode(thumbprint));
        let now = clock::now().as_second();
        let claims = json!({
            "aud": audience.as_str(),
            "iss": client_id,
            "sub": client_id,
            "jti": uuid::Uuid::new_v4().to_string(),
            "nbf": now - 60,
            "exp": now + 8 * 60,
        });
        sign(&header, &claims, &key).map_err(unusable)
    }
}

/// The certificate that holds the public half of `key`. A file may list its chain in any order.
fn own_certificate(text: &str, key: &[u8]) -> Option<Vec<u8>> {
    let pair = RsaKeyPair::from_der(key).ok()?;
    let public = pair.public_key().as_ref();
    pem::certificates(text).find(|der| der.windows(public.len()).any(|window| window == public))
}

async fn read_file(path: &str) -> std::io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !tokio::fs::metadata(path).await?.is_file() {
        return Err(std::io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    tokio::fs::File::open(path).await?.take(MAX_CERTIFICATE_BYTES + 1).read_to_end(&mut bytes).await?;
    if bytes.len() as u64 > MAX_CERTIFICATE_BYTES {
        return Err(std::io::Error::other("over 1 MiB"));
    }
    Ok(bytes)
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::Vault, message)
}
