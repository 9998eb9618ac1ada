//! Registrations, of scale sets and classic runners alike.

use std::sync::Arc;

use http::StatusCode;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::timers::{Presence, Timer};
use super::{Classic, Outcome, Refusal, Scope, World};
use crate::{Conclusion, state};

/// A runner moves down this list. After a job, a persistent one returns to the top.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Work {
    Free,
    Given(i64),
    Acquired(i64),
    Done,
}

pub(super) enum Kind {
    Jit { set: i64, work_folder: String },
    Classic(Classic),
}

pub(crate) struct Runner {
    pub id: i64,
    pub name: String,
    pub(super) kind: Kind,
    pub client_id: String,
    pub scope: Scope,
    pub(super) changed: Arc<Notify>,
    /// Random, so that which idle runner gets a job is arbitrary.
    rank: u32,
    pub(super) work: Work,
    pub(super) online: bool,
    pub(super) told_to_cancel: bool,
    /// Whether the runner waits for its job's release.
    pub(super) holds_job: bool,
    pub(super) presence: Presence,
}

impl Runner {
    pub fn classic(&self) -> Option<&Classic> {
        if let Kind::Classic(classic) = &self.kind { Some(classic) } else { None }
    }

    pub(super) fn set(&self) -> Option<i64> {
        if let Kind::Jit { set, .. } = self.kind { Some(set) } else { None }
    }

    /// A classic runner does not tell GitHub of its own.
    pub fn work_folder(&self) -> &str {
        if let Kind::Jit { work_folder, .. } = &self.kind { work_folder } else { "" }
    }

    pub fn is_ephemeral(&self) -> bool {
        self.classic().is_none_or(|classic| classic.ephemeral)
    }

    pub fn status(&self, world: &World) -> &'static str {
        let is_hidden = world.faults.busy_runners_offline && self.job().is_some();
        if self.online && !is_hidden { "online" } else { "offline" }
    }

    pub fn job(&self) -> Option<i64> {
        match self.work {
            Work::Given(job) | Work::Acquired(job) => Some(job),
            Work::Free | Work::Done => None,
        }
    }

    pub(super) fn give(&mut self, job: i64) {
        self.work = Work::Given(job);
        self.changed.notify_waiters();
    }

    pub fn wire(&self, world: &World) -> Value {
        json!({
            "id": self.id, "name": self.name, "runnerScaleSetId": self.set().unwrap_or_default(),
            "ephemeral": self.is_ephemeral(), "enabled": true, "status": self.status(world),
            "busy": self.job().is_some(),
        })
    }
}

impl World {
    pub fn register_runner(
        &mut self,
        scope: &Scope,
        set: i64,
        name: &str,
        work_folder: &str,
    ) -> Outcome<&Runner> {
        self.set_in(scope, set)?;
        let work_folder = if work_folder.is_empty() { "_work" } else { work_folder }.to_owned();
        self.add_runner(scope, name, Kind::Jit { set, work_folder })
    }

    pub(super) fn add_runner(&mut self, scope: &Scope, name: &str, kind: Kind) -> Outcome<&Runner> {
        if !self.find_runners(scope, Some(name)).is_empty() {
            let message = format!("A runner with the name {name} already exists.");
            return Err(Refusal::service(StatusCode::CONFLICT, "TaskAgentExistsException", &message));
        }
        self.count_registration(scope)?;
        self.runners_made += 1;
        Ok(self.insert_runner(self.runners_made, scope, name, kind))
    }

    pub(super) fn insert_runner(&mut self, id: i64, scope: &Scope, name: &str, kind: Kind) -> &Runner {
        let runner = Runner {
            id,
            name: name.to_owned(),
            kind,
            client_id: crate::uuid().to_string(),
            scope: scope.clone(),
            changed: Arc::default(),
            rank: fastrand::u32(..),
            work: Work::Free,
            online: false,
            told_to_cancel: false,
            holds_job: false,
            presence: Presence::new(self.settings.job_lease),
        };
        if let Some(set) = runner.set().and_then(|set| self.sets.get_mut(&set)) {
            set.runners.insert(id);
        }
        self.runner_ids_by_name.insert((scope.clone(), name.to_lowercase()), id);
        self.runner_ids_by_client.insert(runner.client_id.clone(), id);
        self.runners.entry(id).or_insert(runner)
    }

    pub(super) fn show_runner(&self, runner: &Runner) -> state::Runner {
        let labels = match &runner.kind {
            Kind::Jit { set, .. } => self.sets.get(set).map(|set| set.labels.clone()).unwrap_or_default(),
            Kind::Classic(classic) => classic.labels.iter().map(|label| label.name.clone()).collect(),
        };
        state::Runner {
            id: runner.id,
            name: runner.name.clone(),
            labels,
            busy: runner.job().is_some(),
            online: runner.online,
            ephemeral: runner.is_ephemeral(),
            scope: runner.scope.as_str().to_owned(),
            group: self.group_of(runner).unwrap_or_default().1,
            scale_set_id: runner.set().unwrap_or_default(),
            work_folder: runner.work_folder().to_owned(),
        }
    }

    /// Its id and name.
    pub(super) fn group_of(&self, runner: &Runner) -> Option<(i64, String)> {
        match &runner.kind {
            Kind::Jit { set, .. } => self.sets.get(set).map(|set| set.group.clone()),
            Kind::Classic(classic) => self.groups.get(classic.group).map(|it| (it.id, it.name.clone())),
        }
    }

    pub fn get_runner(&self, scope: &Scope, id: i64) -> Outcome<&Runner> {
        self.runners.get(&id).filter(|runner| runner.scope == *scope).ok_or_else(|| {
            let message = format!("No runner found with identifier {id}.");
            Refusal::service(StatusCode::NOT_FOUND, "TaskAgentNotFoundException", &message)
        })
    }

    pub fn find_runners(&self, scope: &Scope, name: Option<&str>) -> Vec<&Runner> {
        let Some(name) = name else {
            return self.runners.values().filter(|runner| runner.scope == *scope).collect();
        };
        let id = self.runner_ids_by_name.get(&(scope.clone(), name.to_lowercase()));
        id.and_then(|id| self.runners.get(id)).into_iter().collect()
    }

    pub fn remove_runner(&mut self, scope: &Scope, id: i64) -> Outcome<()> {
        match self.get_runner(scope, id).map(Runner::job) {
            Ok(None) if self.is_stuck(id) => return Err(self.job_still_running()),
            Ok(Some(_)) => return Err(self.job_still_running()),
            Ok(None) => self.forget_runner(id),
            Err(absent) if self.settings.absent_runner_not_found => return Err(absent),
            Err(_) => {}
        }
        Ok(())
    }

    pub(super) fn is_stuck(&self, id: i64) -> bool {
        self.faults.stuck_runners && self.runners.get(&id).is_some_and(|runner| runner.work == Work::Done)
    }

    pub(super) fn job_still_running(&self) -> Refusal {
        let status =
            if self.settings.job_running_conflict { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST };
        Refusal::service(status, "TaskAgentJobStillRunningException", "A runner is still running a job.")
    }

    pub(super) fn forget_runner(&mut self, id: i64) {
        self.set_idle(id, false);
        let Some(runner) = self.runners.remove(&id) else { return };
        self.runner_ids_by_client.remove(&runner.client_id);
        self.runner_ids_by_name.remove(&(runner.scope.clone(), runner.name.to_lowercase()));
        if let Some(set) = runner.set().and_then(|set| self.sets.get_mut(&set)) {
            set.runners.remove(&id);
        }
        runner.changed.notify_waiters();
        if let Some(job) = runner.job() {
            self.finish_job(job, Conclusion::Failure);
        }
    }

    /// Its job has ended. An ephemeral registration goes shortly; any other is idle from its next poll.
    pub(super) fn relieve_runner(&mut self, id: i64) {
        let Some(runner) = self.runners.get_mut(&id) else { return };
        if runner.is_ephemeral() {
            runner.work = Work::Done;
            // A timer would fire only with the next tick.
            if self.settings.deregistration_delay.is_zero() && !self.is_stuck(id) {
                self.forget_runner(id);
            } else {
                self.timers.start(self.settings.deregistration_delay, Timer::Deregister(id));
            }
        } else {
            (runner.work, runner.told_to_cancel) = (Work::Free, false);
        }
    }

    /// Says whether a job may be given to the runner.
    pub(super) fn set_idle(&mut self, id: i64, is_idle: bool) {
        let Some(runner) = self.runners.get(&id) else { return };
        let idle = match runner.set() {
            Some(set) => self.sets.get_mut(&set).map(|set| &mut set.idle),
            None => Some(&mut self.idle_classic_runners),
        };
        match idle {
            Some(idle) if is_idle => _ = idle.insert((runner.rank, id)),
            Some(idle) => _ = idle.remove(&(runner.rank, id)),
            None => {}
        }
    }
}
