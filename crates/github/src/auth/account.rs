//! One credential at one REST API.

use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, Header};
use serde_json::json;
use url::Url;

use super::{Cached, Fresh, sign};
use crate::json::Fields;
use crate::net::{Budget, Call, Lane, Reply, Transport, below};
use crate::settings::{App, Proof, Sensitive, pem};
use crate::{Credential, Error, ErrorKind};

const INSTALLATION_TOKEN_LIFE: Duration = Duration::from_hours(1);
/// An installation token keeps the permissions it was issued with, so a refusal may be out of date.
const PERMISSIONS_TRUSTED_FOR: Duration = Duration::from_secs(5);

/// Shared by every scope that uses the credential.
pub(crate) struct Account {
    pub(super) api: Url,
    pub(super) transport: Arc<Transport>,
    pub(super) budget: Budget,
    credential: Credential,
    installation_token: Cached<Sensitive>,
}

impl Account {
    pub(crate) fn new(api: Url, credential: Credential, transport: Arc<Transport>) -> Self {
        Self { api, transport, budget: Budget::new(), credential, installation_token: Cached::default() }
    }

    pub(super) fn is_app(&self) -> bool {
        matches!(self.credential.0, Proof::App(_))
    }

    pub(super) async fn send(&self, call: &Call) -> Result<Reply, Error> {
        self.transport.send(call, Some((&self.budget, Lane::Rest))).await
    }

    /// Sends a REST call as the credential. An installation token that is turned down is replaced once.
    pub(super) async fn send_authorized(self: &Arc<Self>, call: impl Fn() -> Call) -> Result<Reply, Error> {
        let app = match &self.credential.0 {
            Proof::Token(token) => return self.send(&call().bearer(token)).await,
            Proof::App(app) => app,
        };
        let token = || self.installation_token.get(|| self.clone().fetch_installation_token(app.clone()));
        let first = token().await?;
        let reply = self.send(&call().bearer(&first)).await?;
        let min_age = match reply.status {
            StatusCode::UNAUTHORIZED => Duration::ZERO,
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => PERMISSIONS_TRUSTED_FOR,
            _ => return Ok(reply),
        };
        self.installation_token.discard(&first, min_age);
        let second = token().await?;
        if Arc::ptr_eq(&first, &second) { Ok(reply) } else { self.send(&call().bearer(&second)).await }
    }

    async fn fetch_installation_token(self: Arc<Self>, app: App) -> Result<Fresh<Sensitive>, Error> {
        let url = below(&self.api, &format!("app/installations/{}/access_tokens", app.installation_id));
        let call = Call::new("log in as the GitHub App", Method::POST, url)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/vnd.github+json"))
            .bearer(&app_jwt(&app, Timestamp::now())?)
            .repeatable(true);
        let reply = self.send(&call).await?;
        let advice = match reply.status {
            StatusCode::UNAUTHORIZED => {
                "check that github_app_private_key is a current key of the App in github_app_id, and the \
                 node's clock"
            }
            StatusCode::FORBIDDEN => "check that the App's installation is not suspended",
            StatusCode::NOT_FOUND => {
                "check github_app_id, and that github_app_installation_id belongs to that App"
            }
            _ => {
                return reply.read(|body| {
                    let life =
                        body.time("expires_at").map(|expiry| reply.time_until(expiry, Timestamp::now()));
                    Some(Fresh::token(
                        Sensitive::token(&body.text("token"))?,
                        life.unwrap_or(INSTALLATION_TOKEN_LIFE),
                    ))
                });
            }
        };
        Err(reply.error(ErrorKind::CredentialRefused, advice))
    }
}

/// Backdated and short of GitHub's ten minutes, so that clocks may differ in either direction.
fn app_jwt(app: &App, now: Timestamp) -> Result<Sensitive, Error> {
    let claims = json!({ "iss": app.id, "iat": now.as_second() - 60, "exp": now.as_second() + 8 * 60 });
    pem::rsa_key(app.private_key.expose())
        .and_then(|key| sign(&Header::new(Algorithm::RS256), &claims, &key))
        .map_err(|problem| {
            Error::new(ErrorKind::CredentialRefused, format!("github_app_private_key {problem}"))
        })
}
