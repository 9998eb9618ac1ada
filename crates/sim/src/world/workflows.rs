//! Workflow runs and their jobs, as the REST API and webhooks show them.

use std::collections::BTreeMap;

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Job, Outcome, Refusal, Scope, World};
use crate::{Conclusion, JobStatus};

const HEAD_SHA: &str = "5f1c0de5f1c0de5f1c0de5f1c0de5f1c0de5f1c0";

/// A run has at least one job.
pub(crate) struct Run<'a> {
    first: &'a Job,
    attempt: usize,
    /// An attempt has the passed jobs of those before it too.
    pub jobs: Vec<&'a Job>,
}

impl Run<'_> {
    pub fn status(&self) -> JobStatus {
        let status = self.first.shown.status;
        if self.jobs.iter().all(|job| job.shown.status == status) { status } else { JobStatus::InProgress }
    }

    pub fn wire(&self, origin: &str) -> Value {
        let first = &self.first.shown;
        let ended_as = |end: &Conclusion| self.jobs.iter().any(|job| job.shown.conclusion == Some(*end));
        let conclusion =
            [Conclusion::Failure, Conclusion::Cancelled, Conclusion::Success].into_iter().find(ended_as);
        // A person can cancel only a whole run.
        let conclusion =
            if self.jobs.iter().any(|job| job.cancelled) { Some(Conclusion::Cancelled) } else { conclusion };
        let url = run_url(self.first, origin);
        json!({
            "id": first.workflow_run_id, "name": "CI", "node_id": format!("WFR_{}", first.workflow_run_id),
            "head_branch": "main", "head_sha": HEAD_SHA, "path": format!(".github/workflows/{}", first.workflow), "event": "push",
            "run_number": first.id, "run_attempt": self.attempt, "workflow_id": 1, "status": self.status(),
            "conclusion": conclusion.filter(|_| self.status() == JobStatus::Completed),
            "url": url, "jobs_url": format!("{url}/jobs"), "pull_requests": [],
            "html_url": format!("{origin}/{}/actions/runs/{}", first.repository, first.workflow_run_id),
            "created_at": seconds(first.queued_at), "updated_at": seconds(first.queued_at),
            "repository": repository(&first.repository, origin),
        })
    }
}

impl Job {
    pub fn wire(&self, origin: &str) -> Value {
        let job = &self.shown;
        let (api, id) = (format!("{origin}/api/v3/repos/{}", job.repository), job.id);
        // A job that ends without a runner has zeros where a waiting one has nulls.
        let unserved = job.conclusion.map(|_| (0, ""));
        let runner = self.runner.zip(job.runner_name.as_deref()).or(unserved);
        let group = self.runner_group.as_ref().map(|(id, name)| (*id, name.as_str())).or(unserved);
        json!({
            "id": id, "run_id": job.workflow_run_id, "workflow_name": "CI", "head_branch": "main",
            "run_url": run_url(self, origin), "run_attempt": job.run_attempt, "node_id": format!("CR_{id}"),
            "head_sha": HEAD_SHA, "url": format!("{api}/actions/jobs/{id}"),
            "html_url": format!("{origin}/{}/actions/runs/{}/job/{id}", job.repository, job.workflow_run_id),
            "status": job.status, "conclusion": job.conclusion, "created_at": seconds(job.queued_at),
            // GitHub gives a waiting job a start time too.
            "started_at": seconds(job.started_at.unwrap_or(job.queued_at)),
            "completed_at": job.completed_at.map(seconds), "name": job.name, "steps": self.steps(),
            "check_run_url": format!("{api}/check-runs/{id}"), "labels": job.labels,
            "runner_id": runner.map(|(id, _)| id), "runner_name": runner.map(|(_, name)| name),
            "runner_group_id": group.map(|(id, _)| id), "runner_group_name": group.map(|(_, name)| name),
        })
    }

    /// The second step takes the blame for however the job ends.
    fn steps(&self) -> Vec<Value> {
        let job = &self.shown;
        let Some(started) = job.started_at.map(seconds) else { return Vec::new() };
        let set_up = json!({
            "name": "Set up job", "status": "completed", "conclusion": "success", "number": 1,
            "started_at": started, "completed_at": started,
        });
        let run = json!({
            "name": "Run", "status": job.status, "conclusion": job.conclusion, "number": 2,
            "started_at": started, "completed_at": job.completed_at.map(seconds),
        });
        vec![set_up, run]
    }
}

impl World {
    /// Newest first.
    pub fn runs_of(&self, repository: &Scope) -> impl Iterator<Item = Run<'_>> {
        self.runs.values().rev().filter_map(|attempts| self.run_with(repository, attempts))
    }

    /// By name, each with the time of its last push. A repository exists from its first job, which a push brings.
    pub fn repositories_of(&self, owner: &Scope, origin: &str) -> Vec<(Timestamp, Value)> {
        let jobs = self.jobs.values().map(|job| (job.shown.repository.to_lowercase(), &job.shown));
        let last_jobs: BTreeMap<_, _> = jobs.filter(|(name, _)| owner.covers(name)).collect();
        let wire = |name: &str, pushed_at| {
            let mut wire = repository(name, origin);
            let more = [("pushed_at".into(), seconds(pushed_at).into()), ("archived".into(), false.into())];
            wire.as_object_mut().into_iter().for_each(|fields| fields.extend(more.clone()));
            (pushed_at, wire)
        };
        last_jobs.values().map(|job| wire(&job.repository, job.queued_at)).collect()
    }

    /// At its latest attempt, unless one is given.
    pub fn get_run(&self, repository: &Scope, id: i64, attempt: Option<usize>) -> Outcome<Run<'_>> {
        let attempts = self.runs.get(&id).and_then(|all| all.get(..attempt.unwrap_or(all.len())));
        attempts.and_then(|it| self.run_with(repository, it)).ok_or_else(Refusal::not_found)
    }

    /// As at GitHub, it repeats cancelled jobs too. Returns the new jobs' ids.
    pub fn rerun_failed_jobs(&mut self, id: i64) -> Outcome<Vec<i64>> {
        let attempts = self.runs.get(&id).ok_or_else(Refusal::not_found)?;
        let (attempt, mut ids) = (attempts.len() + 1, attempts.last().cloned().unwrap_or_default());
        let ends: Vec<_> =
            ids.iter().map(|id| self.jobs.get(id).and_then(|job| job.shown.conclusion)).collect();
        if ends.contains(&None) {
            return Err(Refusal::rest(StatusCode::FORBIDDEN, "This workflow is already running"));
        }
        let mut repeated = Vec::new();
        for (job, _) in ids.iter_mut().zip(ends).filter(|(_, end)| *end != Some(Conclusion::Success)) {
            *job = self.repeat_job(*job, attempt).ok_or_else(Refusal::not_found)?;
            repeated.push(*job);
        }
        if repeated.is_empty() {
            return Err(Refusal::rest(StatusCode::FORBIDDEN, "This workflow run cannot be retried"));
        }
        self.runs.entry(id).or_default().push(ids);
        self.fill_all();
        Ok(repeated)
    }

    pub fn get_job(&self, repository: &Scope, id: i64) -> Outcome<&Job> {
        let job =
            self.jobs.get(&id).filter(|job| job.shown.repository.eq_ignore_ascii_case(repository.as_str()));
        job.ok_or_else(Refusal::not_found)
    }

    fn run_with(&self, repository: &Scope, attempts: &[Vec<i64>]) -> Option<Run<'_>> {
        let ids = attempts.last()?;
        let first = self.get_job(repository, *ids.first()?).ok()?;
        Some(Run {
            first,
            attempt: attempts.len(),
            jobs: ids.iter().filter_map(|id| self.jobs.get(id)).collect(),
        })
    }
}

pub(super) fn repository(full_name: &str, origin: &str) -> Value {
    let (owner, name) = full_name.split_once('/').unwrap_or_default();
    json!({
        "id": 1_296_269, "node_id": "R_1296269", "name": name, "full_name": full_name, "private": true,
        "owner": account(owner, "Organization", origin), "description": null, "fork": false,
        "html_url": format!("{origin}/{full_name}"), "url": format!("{origin}/api/v3/repos/{full_name}"),
        "visibility": "private", "default_branch": "main", "topics": [], "custom_properties": {},
    })
}

pub(super) fn account(login: &str, kind: &str, origin: &str) -> Value {
    json!({
        "login": login, "id": 9919, "node_id": "O_9919", "type": kind, "site_admin": false,
        "url": format!("{origin}/api/v3/users/{login}"), "html_url": format!("{origin}/{login}"),
    })
}

fn run_url(job: &Job, origin: &str) -> String {
    format!("{origin}/api/v3/repos/{}/actions/runs/{}", job.shown.repository, job.shown.workflow_run_id)
}

fn seconds(time: Timestamp) -> String {
    format!("{time:.0}")
}
