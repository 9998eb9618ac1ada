//! One credential at one REST API.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, Header};
use paddock_clock as clock;
use serde_json::json;
use url::Url;

use super::{Cached, Fresh, sign};
use crate::json::Fields;
use crate::net::{Budget, Call, Lane, Reply, Transport, below};
use crate::settings::{App, Proof, Sensitive, pem};
use crate::{Credential, Error, ErrorKind, Quota, Scope};

/// For an installation token or a registration token that does not say when it expires.
const TOKEN_LIFE: Duration = Duration::from_hours(1);
/// An installation token keeps the permissions it was issued with, so a refusal may be out of date.
const PERMISSIONS_TRUSTED_FOR: Duration = Duration::from_secs(5);

/// Shared by every scope that uses the credential.
pub(crate) struct Account {
    pub(crate) api: Url,
    pub(super) transport: Arc<Transport>,
    pub(crate) budget: Budget,
    pub(crate) credential: Credential,
    installation_token: Cached<Sensitive>,
    pub(crate) health: Cached<()>,
}

impl Account {
    pub(crate) fn new(api: Url, credential: Credential, transport: Arc<Transport>) -> Self {
        let (installation_token, health) = Default::default();
        Self { api, transport, budget: Budget::new(), credential, installation_token, health }
    }

    pub(crate) fn quota(&self) -> Option<Quota> {
        self.budget.quota().map(|(_, quota)| quota)
    }

    pub(super) async fn send(&self, call: &Call) -> Result<Reply, Error> {
        self.transport.send(call, Some((&self.budget, Lane::Rest))).await
    }

    /// Sends a REST call as the credential. An installation token that is turned down is replaced once.
    pub(crate) async fn send_authorized(self: &Arc<Self>, lane: Lane, call: Call) -> Result<Reply, Error> {
        self.send_trusting(PERMISSIONS_TRUSTED_FOR, lane, call).await
    }

    /// The same, but a lack of permission replaces no token that is younger than `trusted_for`.
    pub(crate) async fn send_trusting(
        self: &Arc<Self>,
        trusted_for: Duration,
        lane: Lane,
        call: Call,
    ) -> Result<Reply, Error> {
        let send = |call| async move { self.transport.send(&call, Some((&self.budget, lane))).await };
        let app = match &self.credential.0 {
            Proof::Token(token) => return send(call.bearer(token)).await,
            Proof::Basic(login) => return send(call.authorized("Basic", login)).await,
            Proof::App(app) => app,
        };
        let token = || self.installation_token.get(|| self.clone().fetch_installation_token(app.clone()));
        let first = token().await?;
        let reply = send(call.clone().bearer(&first)).await?;
        let min_age = match reply.status {
            _ if reply.is_gone() => return Ok(reply),
            StatusCode::UNAUTHORIZED => Duration::ZERO,
            StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => trusted_for,
            _ => return Ok(reply),
        };
        self.installation_token.discard(&first, min_age);
        let second = token().await?;
        if Arc::ptr_eq(&first, &second) { Ok(reply) } else { send(call.bearer(&second)).await }
    }

    /// A new registration token and its life. Errors call the scope `shown_as`.
    pub(crate) async fn registration_token(
        self: &Arc<Self>,
        scope: &Scope,
        shown_as: &(dyn Display + Sync),
    ) -> Result<(Sensitive, Duration), Error> {
        let url = below(&self.api, &format!("{}/actions/runners/registration-token", scope.api_path()));
        let call = Call::new("get a registration token", Method::POST, url)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/vnd.github.v3+json"))
            .repeatable(true);
        let reply = self.send_authorized(Lane::Rest, call).await?;
        check_access(&reply, shown_as, &self.runner_permission(scope))?;
        read_token(&reply)
    }

    /// How to get the permission to manage the runners of `scope`.
    pub(crate) fn runner_permission(&self, scope: &Scope) -> String {
        match scope {
            Scope::Enterprise(_) => "use a classic token with the scope manage_runners:enterprise".into(),
            Scope::Organization(_) => self.permission("admin:org", "write access to Self-hosted runners"),
            Scope::Repository { .. } => self.permission("repo", "write access to Administration"),
        }
    }

    pub(crate) fn permission(&self, token_scope: &str, access: &str) -> String {
        match self.credential.0 {
            Proof::App(_) => format!("install the App there with {access}"),
            Proof::Token(_) | Proof::Basic(_) => {
                format!("give the token the scope {token_scope}, or {access}")
            }
        }
    }

    async fn fetch_installation_token(self: Arc<Self>, app: App) -> Result<Fresh<Sensitive>, Error> {
        let url = below(&self.api, &format!("app/installations/{}/access_tokens", app.installation_id));
        let call = Call::new("log in as the GitHub App", Method::POST, url)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/vnd.github+json"))
            .bearer(&app_jwt(&app, clock::now())?)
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
            _ => return read_token(&reply).map(|(token, life)| Fresh::token(token, life)),
        };
        Err(reply.error(ErrorKind::CredentialRefused, advice))
    }
}

/// Fails if `reply` says that the credential may not reach `subject`. `advice` says how to allow it.
pub(crate) fn check_access(reply: &Reply, subject: &dyn Display, advice: &str) -> Result<(), Error> {
    Err(match reply.status {
        StatusCode::UNAUTHORIZED => reply.error(
            ErrorKind::CredentialRefused,
            "the credential is wrong, expired or revoked, so replace it",
        ),
        StatusCode::FORBIDDEN => reply.error(ErrorKind::CredentialRefused, advice),
        // GitHub hides what a credential may not see.
        StatusCode::NOT_FOUND if !reply.is_gone() => {
            reply.error(ErrorKind::ScopeNotFound, &format!("check that {subject} exists, and {advice}"))
        }
        _ => return Ok(()),
    })
}

fn read_token(reply: &Reply) -> Result<(Sensitive, Duration), Error> {
    reply.read(|body| {
        let life = body.time("expires_at").map(|expiry| reply.time_until(expiry, clock::now()));
        Some((Sensitive::token(&body.text("token"))?, life.unwrap_or(TOKEN_LIFE)))
    })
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
