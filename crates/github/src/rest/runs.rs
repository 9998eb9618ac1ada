//! One workflow run: how it ended, and running its failed jobs again.

use http::header::IF_NONE_MATCH;
use http::{HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use serde_json::Value;

use super::jobs::repository_scope;
use super::pages::Listed;
use super::{Pages, Resource, RestClient, Urgency};
use crate::Error;
use crate::json::Fields;
use crate::net::Lane;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkflowRun {
    pub attempt: i64,
    /// Of its workflow's file.
    pub path: String,
    /// `None` until the attempt has ended.
    pub conclusion: Option<String>,
    etag: Option<HeaderValue>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EndedJob {
    /// Empty if it had none.
    pub runner: String,
    pub runner_group: String,
    pub conclusion: String,
    pub started_at: Option<Timestamp>,
    pub completed_at: Option<Timestamp>,
}

impl Listed for EndedJob {
    const FIELD: &str = "jobs";

    fn read(object: &Value) -> Option<Self> {
        Some(Self {
            runner: object.text("runner_name"),
            runner_group: object.text("runner_group_name"),
            conclusion: object.text("conclusion"),
            started_at: object.time("started_at"),
            completed_at: object.time("completed_at"),
        })
    }
}

impl RestClient {
    /// A run of `OWNER/NAME`. While it is still as `known`, the call costs no quota.
    pub async fn run(
        &self,
        repository: &str,
        id: i64,
        known: Option<&WorkflowRun>,
    ) -> Result<WorkflowRun, Error> {
        let scope = repository_scope(repository)?;
        let actions = self.actions_of(&scope);
        let call = actions.call("look up a workflow run", Method::GET, &format!("runs/{id}"));
        let etag = known.and_then(|it| it.etag.clone());
        let reply =
            actions.send(etag.into_iter().fold(call, |call, etag| call.header(IF_NONE_MATCH, etag))).await?;
        if let Some(known) = known.filter(|_| reply.status == StatusCode::NOT_MODIFIED) {
            return Ok(known.clone());
        }
        reply.read(|run| {
            Some(WorkflowRun {
                attempt: run.id("run_attempt")?,
                path: run.text("path"),
                conclusion: (run.text("status") == "completed").then(|| run.text("conclusion")),
                etag: reply.header("etag").and_then(|etag| etag.parse().ok()),
            })
        })
    }

    /// The jobs of one attempt. Those that it did not repeat are among them.
    pub async fn jobs_of_attempt(
        &self,
        repository: &str,
        id: i64,
        attempt: i64,
    ) -> Result<Vec<EndedJob>, Error> {
        let scope = repository_scope(repository)?;
        let (actions, path) = (self.actions_of(&scope), format!("runs/{id}/attempts/{attempt}/jobs"));
        actions.list(&mut Pages::default(), actions.call("list the jobs of a run", Method::GET, &path)).await
    }

    /// Starts another attempt with the run's failed and cancelled jobs. Returns false if an attempt is under way.
    pub async fn rerun_failed_jobs(&self, repository: &str, id: i64) -> Result<bool, Error> {
        let (scope, account) = (&repository_scope(repository)?, &self.0.account);
        let permission = account.permission("repo", "the permission actions: write");
        let actions = Resource { account, scope, lane: Lane::Rest, permission };
        let call =
            actions.call("run failed jobs again", Method::POST, &format!("runs/{id}/rerun-failed-jobs"));
        let reply = self.0.writes.in_turn(Urgency::Routine, actions.exchange(call)).await?;
        if reply.says("already running") {
            return Ok(false);
        }
        actions.check(&reply)?;
        if reply.status == StatusCode::CREATED { Ok(true) } else { Err(reply.rejected()) }
    }
}
