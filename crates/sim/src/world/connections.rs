//! What a runner asks once it is registered: to sign in, to wait for jobs, and to keep them.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::{Algorithm, DecodingKey};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::credentials::verify;
use super::runners::Work;
use super::timers::Timer;
use super::{Job, Outcome, Refusal, Runner, World};
use crate::Conclusion;

/// How long a classic runner stays online after it has hung up, as it does between two jobs.
const RECONNECT_PATIENCE: Duration = Duration::from_secs(2);

impl World {
    /// The runner that signed this client assertion, with its own key or that of all JIT configs.
    pub fn runner_for_assertion(&self, assertion: &str, key: &DecodingKey) -> Option<i64> {
        let claims: Value = insecure_decode_claims(assertion).ok()?;
        let id = *self.runner_ids_by_client.get(claims.get("sub")?.as_str()?)?;
        let key = self.runners.get(&id)?.classic().map_or(key, |classic| &classic.key);
        verify(assertion, key, &[Algorithm::RS256, Algorithm::PS256]).map(|_| id)
    }

    pub fn connect_runner(&mut self, id: i64) -> Outcome<()> {
        let runner = self.runners.get_mut(&id).ok_or_else(runner_not_found)?;
        if runner.online && runner.work != Work::Done {
            let message = "A session for this runner already exists.";
            return Err(Refusal::broker(StatusCode::CONFLICT, "RunnerSessionConflict", message));
        }
        if matches!(runner.work, Work::Acquired(_) | Work::Done) {
            return Err(runner_not_found());
        }
        runner.online = true;
        self.hear_from_runner(id);
        Ok(())
    }

    pub fn disconnect_runner(&mut self, id: i64) {
        let Some(runner) = self.runners.get_mut(&id) else { return };
        runner.online = false;
        self.set_idle(id, false);
    }

    /// Returns what announces news for the runner.
    pub fn open_runner_poll(&mut self, id: i64) -> Outcome<Arc<Notify>> {
        let runner = self.polling(id)?;
        runner.online = true;
        runner.presence.poll_opened();
        let (changed, set) = (runner.changed.clone(), runner.set());
        if runner.work == Work::Free {
            self.set_idle(id, true);
            match set {
                Some(set) => self.dispatch(set),
                None => self.dispatch_to_classic_runner(id),
            }
        }
        Ok(changed)
    }

    /// A runner that hangs up before the answer gets no job until it polls again.
    pub fn close_runner_poll(&mut self, id: i64, answered: bool) {
        let Some(runner) = self.runners.get_mut(&id) else { return };
        runner.presence.poll_closed();
        if !answered && !runner.presence.is_polling() {
            if runner.classic().is_none() {
                self.disconnect_runner(id);
            } else if runner.job().is_none() {
                self.set_idle(id, false);
                return self.expect_runner_within(id, RECONNECT_PATIENCE);
            }
        }
        self.hear_from_runner(id);
    }

    /// The type and body of the runner's next message.
    pub fn next_runner_message(
        &mut self,
        id: i64,
        run_service: &str,
    ) -> Outcome<Option<(&'static str, Value)>> {
        let job = self.polling(id)?.job().and_then(|job| self.jobs.get(&job));
        let (Some(job), Some(runner)) = (job, self.runners.get_mut(&id)) else { return Ok(None) };
        let uuid = &job.shown.uuid;
        Ok(if matches!(runner.work, Work::Given(_)) {
            let request = json!({ "runner_request_id": uuid, "run_service_url": run_service, "should_acknowledge": true });
            Some(("RunnerJobRequest", request))
        } else if job.cancelled && !std::mem::replace(&mut runner.told_to_cancel, true) {
            Some(("JobCancellation", json!({ "jobId": uuid, "timeout": "00:05:00" })))
        } else if !job.held && std::mem::take(&mut runner.holds_job) {
            Some(("SimulatorJobRelease", json!({ "jobId": uuid })))
        } else {
            None
        })
    }

    pub fn acknowledge_job(&self, id: i64, request_id: &str) -> Outcome<()> {
        let gone =
            || Refusal::broker(StatusCode::NOT_FOUND, "AcknowledgeJobNotFound", "The job was not found.");
        self.job_of(id, request_id).map(drop).ok_or_else(gone)
    }

    /// An ephemeral runner whose job has gone loses its registration, and its polls never say so.
    pub fn acquire_job(&mut self, id: i64, request_id: &str) -> Outcome<&Job> {
        self.hear_from_runner(id);
        let job = self.job_of(id, request_id).and_then(|job| self.jobs.get(&job));
        let (Some(job), Some(runner)) = (job, self.runners.get_mut(&id)) else {
            self.ghosts.extend(self.runners.get(&id).is_none_or(|it| it.work == Work::Done).then_some(id));
            return Err(Refusal::not_found());
        };
        runner.work = Work::Acquired(job.shown.id);
        runner.holds_job = job.held;
        Ok(job)
    }

    pub fn is_ghost(&self, id: i64) -> bool {
        self.ghosts.contains(&id)
    }

    fn job_of(&self, runner: i64, request_id: &str) -> Option<i64> {
        let job = self.jobs.get(&self.runners.get(&runner)?.job()?)?;
        (job.shown.uuid == request_id).then_some(job.shown.id)
    }

    pub fn renew_job(&mut self, id: i64) -> Outcome<()> {
        let runner = self.jobs.get(&id).and_then(Job::current_runner).ok_or_else(Refusal::not_found)?;
        self.hear_from_runner(runner);
        Ok(())
    }

    /// A runner that has been silent for the length of the lease is gone, and its job fails.
    pub(super) fn check_runner(&mut self, id: i64) {
        let Some(runner) = self.runners.get(&id).filter(|runner| runner.presence.has_lapsed()) else {
            return;
        };
        let job = runner.job();
        self.disconnect_runner(id);
        if let Some(job) = job {
            self.append_output(job, "The self-hosted runner lost communication with the server.\n");
            self.finish_job(job, Conclusion::Failure);
        }
    }

    fn hear_from_runner(&mut self, id: i64) {
        self.expect_runner_within(id, self.settings.job_lease);
    }

    fn expect_runner_within(&mut self, id: i64, patience: Duration) {
        if let Some(runner) = self.runners.get_mut(&id) {
            runner.presence.renew(patience);
            self.timers.start(patience, Timer::CheckRunner(id));
        }
    }

    /// A version is refused only here: the runner understands that in the reply to no other request.
    fn polling(&mut self, id: i64) -> Outcome<&mut Runner> {
        let runner = self.runners.get_mut(&id).ok_or_else(runner_not_found)?;
        if self.faults.outdated_runners && runner.work == Work::Free {
            return Err(Refusal::version_too_old());
        }
        Ok(runner)
    }
}

fn runner_not_found() -> Refusal {
    Refusal::broker(StatusCode::NOT_FOUND, "RunnerNotFound", "The runner's registration has been deleted.")
}
