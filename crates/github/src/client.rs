//! What all calls to the Actions service have in common.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http::Method;
use secrecy::ExposeSecret;
use serde_json::Value;
use url::Url;

use crate::auth::{Account, Admin, Cached, Fresh, Login, Logins, Vault, secret_life};
use crate::json::{self, Fields};
use crate::net::{Call, Lane, Registrations, Reply, Transport, Window, below};
use crate::{ConfigUrl, Credential, Error, ErrorKind, Quota};

/// Covers logging in, queueing and retries.
const DEADLINE: Duration = Duration::from_secs(45);
/// How often a refused credential may send us back to the vault.
const REREAD_VAULT_AFTER: Duration = Duration::from_secs(5);

/// The outcome of asking GitHub to remove a runner or a scale set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// It is gone, or never existed.
    Removed,
    /// A job is running there, and nothing changed.
    JobRunning,
}

/// Calls GitHub for one scope. It is cheap to clone, and calls run concurrently.
#[derive(Clone)]
pub struct Client {
    pub(crate) identity: Identity,
    pub(crate) transport: Arc<Transport>,
    pub(crate) registrations: Arc<Registrations>,
    pub(crate) tenants_window: Option<Arc<Window>>,
}

#[derive(Clone)]
pub(crate) enum Identity {
    Given(Arc<Login>),
    Vault(Arc<VaultIdentity>),
}

/// A login that follows a secret in a vault.
pub(crate) struct VaultIdentity {
    pub(crate) vault: Arc<Vault>,
    pub(crate) secret_name: String,
    pub(crate) url: ConfigUrl,
    pub(crate) transport: Arc<Transport>,
    pub(crate) logins: Arc<Logins>,
    pub(crate) current: Cached<Arc<Login>>,
}

impl VaultIdentity {
    async fn login(self: &Arc<Self>) -> Result<Arc<Arc<Login>>, Error> {
        self.current.get(|| self.clone().read()).await
    }

    async fn read(self: Arc<Self>) -> Result<Fresh<Arc<Login>>, Error> {
        let secret = self.vault.read(&self.secret_name).await?;
        let credential = match json::parse(secret.expose_secret().as_bytes()) {
            Some(object) => Credential::from_json(&object).map_err(|problem| problem.to_string()),
            None => Err(r#"the value is not JSON; write it like {"github_token": "..."}"#.to_owned()),
        };
        let credential = credential.map_err(|problem| {
            let name = self.secret_name.trim();
            Error::new(ErrorKind::Vault, format!("in the vault secret {name}, {problem}"))
        })?;
        Ok(secret_life(self.logins.get(&self.url, &credential, &self.transport)))
    }
}

impl Client {
    /// For a tenant that shares the scope with others, who must be left some of its registrations.
    pub fn for_tenant(self, tenant: &str) -> Self {
        Self { tenants_window: Some(self.registrations.window_of(tenant)), ..self }
    }

    /// What GitHub last said of the credential's quota.
    pub fn quota(&self) -> Option<Quota> {
        self.account()?.quota()
    }

    /// See [`Credential::identity`]. `None` until a vault has been read.
    pub fn identity(&self) -> Option<String> {
        Some(self.account()?.credential.identity())
    }

    fn account(&self) -> Option<Arc<Account>> {
        Some(match &self.identity {
            Identity::Given(login) => login.account.clone(),
            Identity::Vault(identity) => identity.current.last()?.account.clone(),
        })
    }

    /// Calls `path` below the service's `_apis`.
    pub(crate) async fn call(
        &self,
        purpose: &'static str,
        method: Method,
        path: &str,
    ) -> Result<Reply, Error> {
        self.call_with(purpose, method, path, |call| call).await
    }

    /// The same, with what `complete` adds to the call.
    pub(crate) async fn call_with(
        &self,
        purpose: &'static str,
        method: Method,
        path: &str,
        complete: impl Fn(Call) -> Call,
    ) -> Result<Reply, Error> {
        let call = |service: &_| complete(service_call(purpose, method.clone(), service, path));
        self.send(Lane::Service, call).await
    }

    /// Sends the call that `call` builds from the service's base URL, with the admin token.
    pub(crate) async fn send(&self, lane: Lane, call: impl Fn(&Url) -> Call) -> Result<Reply, Error> {
        let call = &call;
        self.logged_in(|login| async move { login.send(lane, call).await }).await
    }

    pub(crate) async fn admin(&self) -> Result<Arc<Admin>, Error> {
        self.logged_in(|login| async move { login.admin().await }).await
    }

    pub(crate) async fn logged_in<T, F>(&self, act: impl Fn(Arc<Login>) -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let attempt = async {
            let identity = match &self.identity {
                Identity::Given(login) => return act(login.clone()).await,
                Identity::Vault(identity) => identity,
            };
            let login = identity.login().await?;
            match act(Arc::clone(&login)).await {
                // The secret may have been rotated since we read it.
                Err(error)
                    if matches!(error.kind(), ErrorKind::CredentialRefused | ErrorKind::ScopeNotFound) =>
                {
                    identity.current.discard(&login, REREAD_VAULT_AFTER);
                    let latest = identity.login().await?;
                    if Arc::ptr_eq(&*latest, &*login) { Err(error) } else { act(Arc::clone(&latest)).await }
                }
                outcome => outcome,
            }
        };
        within_deadline(attempt).await
    }
}

/// Boxed, or the whole state of an HTTP exchange would swell the future of every caller.
pub(crate) fn within_deadline<T>(
    attempt: impl Future<Output = Result<T, Error>>,
) -> impl Future<Output = Result<T, Error>> {
    tokio::time::timeout(DEADLINE, Box::pin(attempt)).map(|outcome| {
        outcome.unwrap_or_else(|_| {
            let message =
                format!("GitHub did not answer in {} s; Paddock will try again", DEADLINE.as_secs());
            Err(Error::new(ErrorKind::Unavailable, message))
        })
    })
}

/// A call to `path` below the service's `_apis`.
pub(crate) fn service_call(purpose: &'static str, method: Method, service: &Url, path: &str) -> Call {
    let call = Call::new(purpose, method, below(service, &format!("_apis/{path}")));
    let versioned = service.query_pairs().any(|(key, _)| key == "api-version");
    if versioned { call } else { call.query("api-version", "6.0-preview") }
}

/// Reads the answer to a search by name. The server's matching is not relied on.
pub(crate) fn find_named<T>(
    reply: &Reply,
    name: &str,
    read: fn(&Value) -> Option<T>,
) -> Result<Option<T>, Error> {
    let name = name.to_lowercase();
    reply.read(|list| match list.list("value").iter().find(|item| item.text("name").to_lowercase() == name) {
        Some(item) => read(item).map(Some),
        None => Some(None),
    })
}
