//! A job's way from the backlog to a runner, directly or through a scale set, and to its end.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use paddock_clock as clock;
use serde_json::{Value, json};

use super::runners::Work;
use super::scale_sets::ScaleSet;
use super::timers::Timer;
use super::{Scope, World};
use crate::{Conclusion, Containers, Flow, JobStatus, MessageKind, NewJobs, WebhookAction, state};

const MAX_JOBS_AT_ONCE: u32 = 100_000;
const MAX_OUTPUT: usize = 1 << 20;
/// Above 32 bits, as GitHub's are.
const RUN_ID_BASE: i64 = 30_000_000_000;
const UNSET_TIME: &str = "0001-01-01T00:00:00Z";

/// All that routing knows of a job, in lower case.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Lane {
    pub repository: String,
    labels: BTreeSet<String>,
}

impl Lane {
    /// Whether a runner of this scope, with these labels, may take the job.
    pub fn suits<'a>(&self, scope: &Scope, labels: &(impl Iterator<Item = &'a String> + Clone)) -> bool {
        let has = |label: &String| labels.clone().any(|own| own.eq_ignore_ascii_case(label));
        scope.covers(&self.repository) && self.labels.iter().all(has)
    }

    fn leads_to(&self, set: &ScaleSet) -> bool {
        self.suits(&set.scope, &set.labels.iter().chain([&set.name]))
    }
}

#[derive(Clone)]
pub(crate) struct Job {
    pub shown: state::Job,
    pub script: Option<Arc<str>>,
    pub containers: Arc<Containers>,
    pub held: bool,
    pub(super) cancelled: bool,
    pub(super) set: Option<i64>,
    pub(super) runner: Option<i64>,
    /// Its id and name.
    pub(super) runner_group: Option<(i64, String)>,
    lane: Lane,
    flow: Flow,
    requeues: u32,
}

impl Job {
    pub fn is_running(&self) -> bool {
        self.shown.status == JobStatus::InProgress
    }

    pub(super) fn current_runner(&self) -> Option<i64> {
        self.runner.filter(|_| self.is_running())
    }

    pub fn workflow_ref(&self) -> String {
        format!("{}/.github/workflows/{}@refs/heads/main", self.shown.repository, self.shown.workflow)
    }

    pub(super) fn message(&self, kind: MessageKind, conclusion: Option<Conclusion>) -> Value {
        let job = &self.shown;
        let time =
            |time: Option<Timestamp>| time.map_or_else(|| UNSET_TIME.to_owned(), |time| time.to_string());
        let (owner, repository) = job.repository.split_once('/').unwrap_or_default();
        let offered = self.flow == Flow::Offer;
        let mut message = json!({
            "messageType": kind, "runnerRequestId": if offered { job.id } else { 0 }, "jobId": job.uuid,
            "ownerName": owner, "repositoryName": repository, "jobWorkflowRef": self.workflow_ref(),
            "jobDisplayName": job.name, "eventName": "push", "workflowRunId": job.workflow_run_id,
            "requestLabels": job.labels, "queueTime": time(offered.then_some(job.queued_at)),
            "scaleSetAssignTime": time(job.assigned_at), "runnerAssignTime": time(job.started_at),
            "finishTime": time(conclusion.map(|_| clock::now())),
        });
        if let (MessageKind::JobStarted | MessageKind::JobCompleted, Some(fields)) =
            (kind, message.as_object_mut())
        {
            fields.insert("runnerId".into(), self.runner.unwrap_or_default().into());
            fields.insert("runnerName".into(), job.runner_name.clone().unwrap_or_default().into());
            fields.extend(conclusion.map(|conclusion| ("result".into(), conclusion.result().into())));
        }
        message
    }
}

impl World {
    pub fn queue_jobs(&mut self, new: NewJobs) -> Result<Vec<i64>> {
        let is_repository =
            new.repository.split('/').count() == 2 && Scope::from_path(&new.repository).is_some();
        ensure!(is_repository, "the repository must be given as OWNER/NAME");
        ensure!(
            !new.labels.is_empty() && new.labels.iter().all(|l| !l.is_empty()),
            "labels must not be empty"
        );
        ensure!(new.count <= MAX_JOBS_AT_ONCE, "at most {MAX_JOBS_AT_ONCE} jobs can be queued at once");
        ensure!(new.containers.values().all(|it| !it.trim().is_empty()), "an image must not be empty");
        let containers = Arc::new(new.containers);
        let labels = new.labels.iter().map(|label| label.to_ascii_lowercase()).collect();
        let lane = Lane { repository: new.repository.to_lowercase(), labels };
        let script: Option<Arc<str>> = new.run.map(Into::into);
        let first = self.jobs.last_key_value().map_or(1, |(id, _)| id + 1);
        let ids: Vec<i64> = (first..first + i64::from(new.count)).collect();
        for &id in &ids {
            let run = new.in_run.unwrap_or(RUN_ID_BASE + if new.one_run { first } else { id });
            self.runs.entry(run).or_insert_with(|| vec![Vec::new()]).iter_mut().for_each(|it| it.push(id));
            let shown = queued(id, run, &new.repository, &new.labels);
            let job = Job {
                shown: state::Job {
                    name: new.name.clone().unwrap_or(shown.name),
                    workflow: new.workflow.clone(),
                    ..shown
                },
                script: script.clone(),
                containers: containers.clone(),
                held: new.hold,
                cancelled: false,
                set: None,
                runner: None,
                runner_group: None,
                lane: lane.clone(),
                flow: self.settings.flow,
                requeues: 0,
            };
            self.enqueue(job);
        }
        self.fill_all();
        Ok(ids)
    }

    /// Queues a copy of a job for a later attempt of its run, and returns the copy's id.
    pub(super) fn repeat_job(&mut self, id: i64, run_attempt: usize) -> Option<i64> {
        let (job, id) = (self.jobs.get(&id)?.clone(), self.jobs.last_key_value()?.0 + 1);
        let state::Job { name, workflow, workflow_run_id, repository, labels, .. } = job.shown;
        let shown =
            state::Job { name, run_attempt, workflow, ..queued(id, workflow_run_id, &repository, &labels) };
        self.enqueue(Job {
            shown,
            cancelled: false,
            set: None,
            runner: None,
            runner_group: None,
            requeues: 0,
            ..job
        });
        Some(id)
    }

    fn enqueue(&mut self, job: Job) {
        let id = job.shown.id;
        self.jobs.insert(id, job);
        self.add_to_backlog(id);
        self.timers.start(self.settings.queue_timeout, Timer::GiveUpOnJob(id));
        self.send_webhook(id, WebhookAction::Queued);
    }

    pub fn release_job(&mut self, id: i64) -> Result<()> {
        self.tell_runner(id, |job| job.held = false)
    }

    pub fn is_held(&self, id: i64) -> bool {
        self.jobs.get(&id).is_some_and(|job| job.held)
    }

    pub fn cancel_job(&mut self, id: i64) -> Result<()> {
        self.cancel_waiting_job(id);
        let runner = self.jobs.get(&id).and_then(|job| self.runners.get(&job.runner?));
        // A runner that has yet to fetch the job finds it gone.
        if runner.is_some_and(|runner| runner.work == Work::Given(id)) {
            self.finish_job(id, Conclusion::Cancelled);
        }
        self.tell_runner(id, |job| job.cancelled = true)
    }

    /// Returns the ids that the scale set won.
    pub fn acquire_jobs(&mut self, set: i64, mut ids: Vec<i64>) -> Vec<i64> {
        ids.retain(|id| self.sets.get_mut(&set).is_some_and(|set| set.offered.remove(id)));
        for &id in &ids {
            self.assign(set, id);
        }
        self.dispatch(set);
        ids
    }

    pub fn acquirable_jobs(&mut self, scope: &Scope, id: i64) -> super::Outcome<Vec<Value>> {
        let offered = self.set_in(scope, id)?.offered.clone();
        let jobs = offered.iter().filter_map(|id| self.jobs.get(id));
        Ok(jobs.map(|job| job.message(MessageKind::JobAvailable, None)).collect())
    }

    pub fn append_output(&mut self, id: i64, text: &str) {
        if let Some(job) = self.jobs.get_mut(&id).filter(|job| job.shown.output.len() < MAX_OUTPUT) {
            job.shown.output.push_str(text);
        }
    }

    /// Ends a job wherever it is. A second end changes nothing.
    pub fn finish_job(&mut self, id: i64, conclusion: Conclusion) {
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.shown.conclusion.is_none()) else { return };
        job.shown.status = JobStatus::Completed;
        job.shown.conclusion = Some(conclusion);
        job.shown.completed_at = Some(clock::now());
        if let Some(lane) = self.backlog.get_mut(&job.lane) {
            lane.remove(&id);
        }
        let (set, runner) = (job.set, job.runner);
        self.take_from_set(id, conclusion);
        self.send_webhook(id, WebhookAction::Completed);
        if let Some(runner) = runner {
            self.relieve_runner(runner);
        }
        if let Some(set) = set {
            self.fill(set);
        }
    }

    pub(super) fn cancel_waiting_job(&mut self, id: i64) {
        if self.jobs.get(&id).is_some_and(|job| job.shown.status == JobStatus::Queued) {
            self.finish_job(id, Conclusion::Cancelled);
        }
    }

    /// Takes back a job that found no runner in time, and assigns it afresh.
    pub(super) fn requeue(&mut self, id: i64, requeues: u32) {
        let Some(job) = self.jobs.get_mut(&id).filter(|job| job.requeues == requeues) else { return };
        if job.set.and_then(|set| self.sets.get(&set)).is_some_and(|set| set.waiting.contains(&id)) {
            job.requeues += 1;
            self.take_from_set(id, Conclusion::Cancelled);
            self.add_to_backlog(id);
            self.fill_all();
        }
    }

    pub(super) fn add_to_backlog(&mut self, id: i64) {
        if let Some(job) = self.jobs.get_mut(&id) {
            (job.set, job.shown.assigned_at) = (None, None);
            self.backlog.entry(job.lane.clone()).or_default().insert(id);
        }
    }

    /// Scale sets with a listener choose first, and classic runners last.
    pub(super) fn fill_all(&mut self) {
        let mut sets: Vec<(bool, i64)> =
            self.sets.values().map(|set| (set.session.is_none(), set.id)).collect();
        sets.sort_unstable();
        for (_, id) in sets {
            self.fill(id);
        }
        self.dispatch_to_classic_runners();
    }

    /// Moves jobs from the backlog to a scale set, as far as its capacity goes.
    pub(super) fn fill(&mut self, set_id: i64) {
        self.backlog.retain(|_, jobs| !jobs.is_empty());
        while let Some(set) = self.sets.get_mut(&set_id)
            && set.offered.len() + set.assigned() < set.capacity.unwrap_or_default()
            && let Some(id) =
                oldest(self.backlog.iter_mut().filter(|(lane, _)| lane.leads_to(set)).map(|(_, jobs)| jobs))
            && let Some(job) = self.jobs.get_mut(&id)
        {
            (job.set, job.flow) = (Some(set_id), self.settings.flow);
            if job.flow == Flow::Offer {
                set.offered.insert(id);
                self.announce(id, MessageKind::JobAvailable, None);
            } else {
                self.assign(set_id, id);
            }
        }
        self.dispatch(set_id);
    }

    /// Gives waiting jobs to idle runners.
    pub(super) fn dispatch(&mut self, set_id: i64) {
        while let Some(set) = self.sets.get_mut(&set_id)
            && !set.waiting.is_empty()
            && let Some((_, runner)) = set.idle.pop_first()
            && let Some(job) = set.waiting.pop_first()
        {
            set.running.insert(job);
            self.start_job(job, runner);
        }
    }

    pub(super) fn start_job(&mut self, id: i64, runner: i64) {
        let group = self.runners.get(&runner).and_then(|runner| self.group_of(runner));
        let (Some(job), Some(runner)) = (self.jobs.get_mut(&id), self.runners.get_mut(&runner)) else {
            return;
        };
        runner.give(id);
        (job.runner, job.runner_group) = (Some(runner.id), group);
        job.shown.status = JobStatus::InProgress;
        job.shown.runner_name = Some(runner.name.clone());
        job.shown.started_at = Some(clock::now());
        self.announce(id, MessageKind::JobStarted, None);
        self.send_webhook(id, WebhookAction::InProgress);
    }

    fn assign(&mut self, set: i64, id: i64) {
        let (Some(set), Some(job)) = (self.sets.get_mut(&set), self.jobs.get_mut(&id)) else { return };
        set.waiting.insert(id);
        job.shown.assigned_at = Some(clock::now());
        if job.requeues < self.settings.requeues {
            let patience = self.settings.assignment_timeout.saturating_mul(job.requeues + 1);
            self.timers.start(patience, Timer::Requeue { job: id, requeues: job.requeues });
        }
        self.announce(id, MessageKind::JobAssigned, None);
    }

    fn take_from_set(&mut self, id: i64, conclusion: Conclusion) {
        if let Some(set) = self.jobs.get(&id).and_then(|job| self.sets.get_mut(&job.set?)) {
            for jobs in [&mut set.offered, &mut set.waiting, &mut set.running] {
                jobs.remove(&id);
            }
        }
        self.announce(id, MessageKind::JobCompleted, Some(conclusion));
    }

    fn announce(&mut self, id: i64, kind: MessageKind, conclusion: Option<Conclusion>) {
        if let Some(job) = self.jobs.get(&id) {
            self.send_message(job.set, kind, job.message(kind, conclusion));
        }
    }

    fn tell_runner(&mut self, id: i64, change: impl FnOnce(&mut Job)) -> Result<()> {
        let job = self.jobs.get_mut(&id).with_context(|| format!("there is no job {id}"))?;
        change(job);
        if let Some(runner) = job.runner.and_then(|runner| self.runners.get(&runner)) {
            runner.changed.notify_waiters();
        }
        Ok(())
    }
}

/// Removes the oldest job from these lanes.
pub(super) fn oldest<'a>(lanes: impl Iterator<Item = &'a mut BTreeSet<i64>>) -> Option<i64> {
    lanes.min_by_key(|jobs| jobs.first().copied().unwrap_or(i64::MAX))?.pop_first()
}

fn queued(id: i64, workflow_run_id: i64, repository: &str, labels: &[String]) -> state::Job {
    state::Job {
        id,
        uuid: crate::uuid().to_string(),
        name: format!("job-{id}"),
        repository: repository.to_owned(),
        workflow_run_id,
        run_attempt: 1,
        workflow: String::new(),
        labels: labels.to_vec(),
        status: JobStatus::Queued,
        conclusion: None,
        runner_name: None,
        output: String::new(),
        queued_at: clock::now(),
        assigned_at: None,
        started_at: None,
        completed_at: None,
    }
}
