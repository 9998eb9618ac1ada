//! The jobs of a repository, which autoscalers count.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use http::Method;
use serde_json::Value;

use super::pages::Listed;
use super::{Pages, Resource, RestClient};
use crate::json::Fields;
use crate::net::Lane;
use crate::{Error, ErrorKind, Scope};

/// Few, so that a busy repository leaves room for other calls.
const RUNS_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobStatus {
    /// Not ready for a runner yet: it awaits an approval, or its turn in a concurrency group.
    Waiting,
    Queued,
    InProgress,
    Completed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkflowJob {
    pub id: i64,
    pub run_id: i64,
    pub status: JobStatus,
    /// Its `runs-on`.
    pub labels: Vec<String>,
}

#[derive(Clone)]
struct RunId(i64);

/// The listings behind [`RestClient::active_jobs`], for one repository.
#[derive(Default)]
pub(super) struct Runs {
    queued: Pages<RunId>,
    in_progress: Pages<RunId>,
    jobs: BTreeMap<i64, Pages<WorkflowJob>>,
}

impl Listed for RunId {
    const FIELD: &str = "workflow_runs";

    fn read(object: &Value) -> Option<Self> {
        object.id("id").map(Self)
    }
}

impl Listed for WorkflowJob {
    const FIELD: &str = "jobs";

    fn read(object: &Value) -> Option<Self> {
        let status = match object.text("status").to_ascii_lowercase().as_str() {
            "queued" => JobStatus::Queued,
            "in_progress" => JobStatus::InProgress,
            "completed" => JobStatus::Completed,
            _ => JobStatus::Waiting,
        };
        let labels = object.list("labels").iter().filter_map(Value::as_str).map(str::to_owned).collect();
        Some(Self { id: object.id("id")?, run_id: object.id("run_id").unwrap_or_default(), status, labels })
    }
}

impl RestClient {
    /// Every job of the queued and running workflow runs of `OWNER/NAME`, once, in the order of their IDs.
    pub async fn active_jobs(&self, repository: &str) -> Result<Vec<WorkflowJob>, Error> {
        let scope = repository_scope(repository)?;
        let actions = &self.actions_of(&scope);
        let runs = self.0.runs.get(scope.clone(), tokio::sync::Mutex::default);
        let Runs { queued, in_progress, jobs } = &mut *runs.lock().await;

        // In this order, a run that starts meanwhile is seen twice rather than never.
        let mut active = BTreeSet::new();
        for (status, pages) in [("queued", queued), ("in_progress", in_progress)] {
            let call = actions.call("list the workflow runs", Method::GET, "runs").query("status", status);
            active.extend(actions.list(pages, call).await?.into_iter().map(|RunId(id)| id));
        }
        *jobs = active.into_iter().map(|run| (run, jobs.remove(&run).unwrap_or_default())).collect();

        let listings: Vec<_> =
            jobs.iter_mut().map(|(run, pages)| jobs_of_run(actions, *run, pages)).collect();
        let mut found: Vec<_> = stream::iter(listings).buffer_unordered(RUNS_AT_ONCE).try_concat().await?;
        found.sort_by_key(|job| job.id);
        found.dedup_by_key(|job| job.id);
        Ok(found)
    }

    /// One job of `OWNER/NAME`, unless the credential sees no such job.
    pub async fn job(&self, repository: &str, id: i64) -> Result<Option<WorkflowJob>, Error> {
        let scope = repository_scope(repository)?;
        let (actions, path) = (self.actions_of(&scope), format!("jobs/{id}"));
        let reply = actions.send(actions.call("look up a job", Method::GET, &path).may_be_gone()).await?;
        if reply.is_gone() { Ok(None) } else { reply.read(WorkflowJob::read).map(Some) }
    }

    pub(super) fn actions_of<'a>(&'a self, scope: &'a Scope) -> Resource<'a> {
        let account = &self.0.account;
        let permission = account.permission("repo", "read access to Actions");
        Resource { account, scope, lane: Lane::Listing, permission }
    }
}

async fn jobs_of_run(
    actions: &Resource<'_>,
    run: i64,
    pages: &mut Pages<WorkflowJob>,
) -> Result<Vec<WorkflowJob>, Error> {
    let path = format!("runs/{run}/jobs");
    actions.list(pages, actions.call("list the jobs of a run", Method::GET, &path).may_be_gone()).await
}

pub(super) fn repository_scope(repository: &str) -> Result<Scope, Error> {
    Scope::new(None, None, Some(repository))
        .map_err(|problem| Error::new(ErrorKind::ScopeNotFound, problem.to_string()))
}
