//! Runners that register themselves with a token.

use std::time::Duration;

use http::{Method, StatusCode};
use jiff::Timestamp;
use paddock_clock as clock;
use secrecy::SecretString;
use serde_json::Value;

use super::pages::Listed;
use super::{Allowance, Pages, Resource, RestClient, Urgency};
use crate::auth::{Cached, Fresh};
use crate::client::within_deadline;
use crate::json::Fields;
use crate::net::Lane;
use crate::{Error, ErrorKind, Removal, Scope};

/// Registers any number of runners until it expires.
#[derive(Clone, Debug)]
pub struct RegistrationToken {
    pub token: SecretString,
    /// By our clock.
    pub expires_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedRunner {
    pub id: i64,
    pub name: String,
    pub online: bool,
    pub busy: bool,
}

/// A runner group whose runners may take a repository's jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VisibleGroup {
    pub name: String,
    pub default: bool,
    /// Whether it is the enterprise's rather than the organization's.
    pub inherited: bool,
}

impl Listed for ListedRunner {
    const FIELD: &str = "runners";

    fn read(object: &Value) -> Option<Self> {
        Some(Self {
            id: object.id("id")?,
            name: object.text("name"),
            online: object.text("status").eq_ignore_ascii_case("online"),
            busy: object.flag("busy"),
        })
    }
}

impl Listed for VisibleGroup {
    const FIELD: &str = "runner_groups";

    fn read(object: &Value) -> Option<Self> {
        let (default, inherited) = (object.flag("default"), object.flag("inherited"));
        Some(Self { name: object.text("name"), default, inherited })
    }
}

impl RestClient {
    /// A token that all runners of the scope share. It has over half of its life left, and GitHub's last an
    /// hour.
    pub async fn registration_token(&self, scope: &Scope) -> Result<RegistrationToken, Error> {
        let cached = self.0.tokens.get(scope.clone(), Cached::default);
        let (account, scope) = (self.0.account.clone(), scope.clone());
        let fetch = || async move {
            let (token, life) = account.registration_token(&scope, &format!("the {scope}")).await?;
            let life = life.min(Duration::from_hours(24));
            let token = RegistrationToken { token: token.expose().into(), expires_at: clock::now() + life };
            Ok(Fresh::young(token, life))
        };
        Ok(RegistrationToken::clone(&*within_deadline(cached.get(fetch)).await?))
    }

    /// Has the scope's token renewed if it is older than this. Only the runners find out that GitHub has revoked one.
    pub fn doubt_registration_token(&self, scope: &Scope, min_age: Duration) {
        self.0.tokens.get(scope.clone(), Cached::default).doubt(min_age);
    }

    /// All runners of the scope. One can be missed if an earlier one goes between two pages.
    pub async fn runners(&self, scope: &Scope, pages: &mut Pages) -> Result<Vec<ListedRunner>, Error> {
        let runners = self.runners_of(scope, Lane::Listing);
        runners.list(pages, runners.call("list the runners", Method::GET, "runners")).await
    }

    /// Old servers ignore the filter, and then this reads every page.
    pub async fn runner_named(&self, scope: &Scope, name: &str) -> Result<Option<ListedRunner>, Error> {
        let runners = self.runners_of(scope, Lane::Rest);
        let call = runners.call("look up a runner", Method::GET, "runners").query("name", name);
        let found: Vec<ListedRunner> = runners.list(&mut Pages::default(), call).await?;
        Ok(found.into_iter().find(|runner| runner.name.eq_ignore_ascii_case(name)))
    }

    /// `None` if GitHub has removed it. Like a listing, this stops before the quota is spent.
    pub async fn runner(&self, scope: &Scope, id: i64) -> Result<Option<ListedRunner>, Error> {
        let (runners, path) = (self.runners_of(scope, Lane::Listing), format!("runners/{id}"));
        let reply = runners.send(runners.call("read a runner", Method::GET, &path).may_be_gone()).await?;
        if reply.is_gone() { Ok(None) } else { reply.read(ListedRunner::read).map(Some) }
    }

    /// When GitHub will stop registering runners of this version, or stop giving them jobs. `None` if it names no
    /// date, does not track the version, or is a server without this call.
    pub async fn runner_expiry(&self, scope: &Scope, version: &str) -> Result<Option<Timestamp>, Error> {
        let (runners, path) =
            (self.runners_of(scope, Lane::Listing), format!("runners/deprecations/{version}"));
        let reply = runners
            .exchange(runners.call("look up a runner version", Method::GET, &path).may_be_gone())
            .await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let dates = ["runtime_deprecates_at", "registration_deprecates_at"];
        reply.read(|body| Some(dates.into_iter().filter_map(|it| body.time(it)).min()))
    }

    /// Fails while removals must wait. Ask first, and a runner that has to wait costs no request.
    pub fn allow_removal(&self, urgency: Urgency) -> Result<Allowance<'_>, Error> {
        self.0.writes.allow_removal(urgency)
    }

    pub async fn remove_runner(&self, scope: &Scope, id: i64) -> Result<Removal, Error> {
        self.remove_runner_with(self.allow_removal(Urgency::Routine)?, scope, id).await
    }

    /// The only safe test of idleness: once this says [`Removal::Removed`], the runner can get no job.
    pub async fn remove_runner_with(
        &self,
        Allowance { reservation, urgency }: Allowance<'_>,
        scope: &Scope,
        id: i64,
    ) -> Result<Removal, Error> {
        let (runners, path) = (self.runners_of(scope, Lane::Rest), format!("runners/{id}"));
        // GitHub counts a request that fails too, so a repeat needs an allowance of its own.
        let call = runners.call("remove a runner", Method::DELETE, &path).may_be_gone().repeatable(false);
        let reply = self.0.writes.in_turn(urgency, runners.send(call)).await;
        reservation.spend();
        let reply = reply?;
        if reply.status == StatusCode::UNPROCESSABLE_ENTITY || reply.says("running a job") {
            return Ok(Removal::JobRunning);
        }
        if !reply.is_gone() {
            reply.done()?;
        }
        Ok(Removal::Removed)
    }

    /// Leaves a runner only its default labels, so that jobs which ask for others no longer reach it.
    pub async fn remove_custom_labels(&self, scope: &Scope, id: i64) -> Result<(), Error> {
        let (runners, path) = (self.runners_of(scope, Lane::Rest), format!("runners/{id}/labels"));
        let call = runners.call("remove a runner's labels", Method::DELETE, &path).may_be_gone();
        // It follows a refused removal, so it needs no allowance of its own.
        let reply = self.0.writes.in_turn(Urgency::Urgent, runners.send(call)).await?;
        if reply.is_gone() { Ok(()) } else { reply.done() }
    }

    /// `repository` is a name without its owner.
    pub async fn runner_groups_visible_to(
        &self,
        organization: &str,
        repository: &str,
    ) -> Result<Vec<VisibleGroup>, Error> {
        let scope = Scope::new(None, Some(organization), None)
            .map_err(|problem| Error::new(ErrorKind::ScopeNotFound, problem.to_string()))?;
        let groups = self.runners_of(&scope, Lane::Listing);
        let call = groups.call("list the runner groups", Method::GET, "runner-groups");
        groups.list(&mut Pages::default(), call.query("visible_to_repository", repository)).await
    }

    fn runners_of<'a>(&'a self, scope: &'a Scope, lane: Lane) -> Resource<'a> {
        let account = &self.0.account;
        Resource { account, scope, lane, permission: account.runner_permission(scope) }
    }
}
