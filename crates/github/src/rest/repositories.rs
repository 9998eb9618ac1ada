//! The repositories in which an autoscaler looks for jobs that were never announced.

use http::Method;
use jiff::Timestamp;
use serde_json::Value;

use super::pages::Listed;
use super::{Pages, Resource, RestClient};
use crate::json::Fields;
use crate::net::Lane;
use crate::{Error, Scope};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    /// `OWNER/NAME`.
    pub name: String,
    pub pushed_at: Option<Timestamp>,
    /// Whether it can run jobs, and belongs to an organization.
    pub can_use_runners: bool,
}

/// The last listings of one scope.
#[derive(Default)]
pub(super) struct Listings {
    all: Pages<Repository>,
    recent: Pages<Repository>,
}

impl Listed for Repository {
    const FIELD: &str = "";

    fn read(object: &Value) -> Option<Self> {
        let is_personal = object.field("owner").is_some_and(|owner| owner.text("type") == "User");
        Some(Self {
            name: Some(object.text("full_name")).filter(|name| !name.is_empty())?,
            pushed_at: object.time("pushed_at"),
            can_use_runners: !is_personal && !object.flag("archived") && !object.flag("disabled"),
        })
    }
}

impl RestClient {
    /// All that the credential sees of an organization's. GitHub cannot list an enterprise's, so those of the
    /// token's user stand in for them.
    pub async fn repositories(&self, scope: &Scope) -> Result<Vec<Repository>, Error> {
        let listings = self.0.repositories.get(scope.clone(), tokio::sync::Mutex::default);
        // In this order, a push moves nothing from one page to another.
        self.list_repositories(scope, "full_name", usize::MAX, &mut listings.lock().await.all).await
    }

    /// How many pages [`Self::repositories`] is known to take, also where it has failed on a later one.
    pub async fn repository_pages(&self, scope: &Scope) -> usize {
        self.0.repositories.get(scope.clone(), tokio::sync::Mutex::default).lock().await.all.count()
    }

    /// The hundred of them that were last pushed to.
    pub async fn recent_repositories(&self, scope: &Scope) -> Result<Vec<Repository>, Error> {
        let listings = self.0.repositories.get(scope.clone(), tokio::sync::Mutex::default);
        self.list_repositories(scope, "pushed", 1, &mut listings.lock().await.recent).await
    }

    async fn list_repositories(
        &self,
        scope: &Scope,
        order: &str,
        last_page: usize,
        pages: &mut Pages<Repository>,
    ) -> Result<Vec<Repository>, Error> {
        let path = match scope {
            Scope::Organization(owner) | Scope::Repository { owner, .. } => format!("orgs/{owner}/repos"),
            Scope::Enterprise(_) => "user/repos".to_owned(),
        };
        let account = &self.0.account;
        let permission = account.permission("repo", "read access to Metadata");
        let owner = Resource { account, scope, lane: Lane::Listing, permission };
        let call = owner.call_at("list the repositories", Method::GET, &path).query("sort", order);
        owner.list_up_to(last_page, pages, call).await
    }
}
