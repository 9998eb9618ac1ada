//! GitHub's REST API, through which classic runners are registered, watched and removed.

mod jobs;
mod pages;
mod repositories;
mod runners;
mod runs;
mod writes;

use std::sync::Arc;

use http::header::ACCEPT;
use http::{HeaderName, HeaderValue, Method};
pub use jobs::{JobStatus, WorkflowJob};
pub use pages::Pages;
pub use repositories::Repository;
pub use runners::{ListedRunner, RegistrationToken, VisibleGroup};
pub use runs::{EndedJob, WorkflowRun};
pub use writes::{Allowance, Urgency};

use crate::auth::{Account, Cached, check_access};
use crate::client::within_deadline;
use crate::net::{Call, Lane, Reply, below};
use crate::pool::Pool;
use crate::{Client, Error, Quota, Scope};

/// Calls the REST API as one credential. It is cheap to clone, and calls run concurrently.
#[derive(Clone)]
pub struct RestClient(pub(crate) Arc<Rest>);

pub(crate) struct Rest {
    pub(crate) account: Arc<Account>,
    tokens: Pool<Scope, Cached<RegistrationToken>>,
    runs: Pool<Scope, tokio::sync::Mutex<jobs::Runs>>,
    repositories: Pool<Scope, tokio::sync::Mutex<repositories::Listings>>,
    writes: writes::Writes,
}

impl RestClient {
    /// What GitHub last said of the credential's quota.
    pub fn quota(&self) -> Option<Quota> {
        self.0.account.quota()
    }
}

impl Client {
    /// The REST API, as the same credential.
    pub async fn rest(&self) -> Result<RestClient, Error> {
        self.logged_in(|login| async move { Ok(RestClient(Arc::new(Rest::new(login.account.clone())))) })
            .await
    }
}

impl Rest {
    pub(crate) fn new(account: Arc<Account>) -> Self {
        let (tokens, runs, repositories) = Default::default();
        Self { account, tokens, runs, repositories, writes: writes::Writes::new() }
    }
}

/// A kind of call in one scope.
struct Resource<'a> {
    account: &'a Arc<Account>,
    scope: &'a Scope,
    lane: Lane,
    /// How to get the permission that these calls need.
    permission: String,
}

impl Resource<'_> {
    /// A call to `path` below the scope's `actions`.
    fn call(&self, purpose: &'static str, method: Method, path: &str) -> Call {
        self.call_at(purpose, method, &format!("{}/actions/{path}", self.scope.api_path()))
    }

    fn call_at(&self, purpose: &'static str, method: Method, path: &str) -> Call {
        Call::new(purpose, method, below(&self.account.api, path))
            .header(ACCEPT, HeaderValue::from_static("application/vnd.github+json"))
            .header(HeaderName::from_static("x-github-api-version"), HeaderValue::from_static("2022-11-28"))
    }

    async fn send(&self, call: Call) -> Result<Reply, Error> {
        let reply = self.exchange(call).await?;
        self.check(&reply)?;
        Ok(reply)
    }

    async fn exchange(&self, call: Call) -> Result<Reply, Error> {
        within_deadline(self.account.send_authorized(self.lane, call)).await
    }

    fn check(&self, reply: &Reply) -> Result<(), Error> {
        check_access(reply, &format_args!("the {}", self.scope), &self.permission)
    }
}
