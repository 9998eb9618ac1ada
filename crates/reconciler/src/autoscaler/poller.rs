//! Reads an autoscaler's metrics once a period, however often it is evaluated, so that steps do not compound.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{Problem, Reason, RunnerStatus};
use paddock_engine::autoscale::count;
use paddock_engine::autoscale::metric::{Metrics, Reading, Sample};
use paddock_engine::autoscale::route::{Labels, Pool, Scope};
use paddock_engine::demand::runners;
use paddock_engine::time::after;
use paddock_github::JobStatus;
use paddock_kube::Object;

use super::background_task::BackgroundTask;
use super::reconciler::Evaluation;
use crate::classic::Classic;
use crate::cluster::{JobCounts, Readings, RunnerCounts, TargetKey};
use crate::github::Request;

const RETRY_AFTER: Duration = Duration::from_secs(15);
/// So that one failure after a restart does not shrink a pool that has no scale-down delay.
const SHORTEST_PROVISIONAL: Duration = Duration::from_mins(10);

#[derive(Default)]
pub struct Poller {
    /// When any of this changes, the metrics are read again at once.
    subject: Option<(TargetKey, Result<Metrics, Problem>, Vec<String>)>,
    due: Timestamp,
    counting: BackgroundTask<Result<JobCounts, Problem>>,
    /// Whether `suggested` means anything yet.
    started: bool,
    /// Set while `suggested` is only the size from before a restart, which no metric may have asked for.
    provisional_until: Option<Timestamp>,
    /// It stands while a metric fails.
    pub suggested: Option<u32>,
    pub problem: Option<Problem>,
    pub readings: Readings,
}

impl Poller {
    /// Returns when to call again.
    pub fn poll(&mut self, evaluation: &Evaluation, reserved: u32) -> Option<Timestamp> {
        let next_reading = self.refresh(evaluation, reserved);
        next_reading.into_iter().chain(self.expire_provisional(evaluation.now)).min()
    }

    /// Returns when a provisional suggestion will go, if the metric keeps failing.
    fn expire_provisional(&mut self, now: Timestamp) -> Option<Timestamp> {
        let until = self.provisional_until.filter(|_| self.problem.is_some())?;
        if until <= now {
            (self.suggested, self.provisional_until) = (None, None);
        }
        self.provisional_until
    }

    fn refresh(&mut self, evaluation: &Evaluation, reserved: u32) -> Option<Timestamp> {
        let Evaluation { context, autoscaler, settings, now, .. } = *evaluation;
        let subject =
            (TargetKey::of(autoscaler), settings.metrics.clone(), settings.repository_names.clone());
        if self.subject.as_ref() != Some(&subject) {
            let Self { started, provisional_until, suggested, .. } = *self;
            *self = Self { subject: Some(subject), started, provisional_until, suggested, ..Self::default() };
        }
        if !std::mem::replace(&mut self.started, true) {
            // After a restart, the pool keeps its size until a metric answers.
            let before = evaluation.previous().map(|it| it.replicas.saturating_sub(reserved));
            self.suggested = before.filter(|it| *it > settings.min);
            let lasts = evaluation.scale_down_delay().max(SHORTEST_PROVISIONAL);
            self.provisional_until = self.suggested.map(|_| after(now, lasts));
        }
        let metrics = settings.metrics.clone().map_err(|problem| self.problem = Some(problem)).ok()?;
        if metrics.is_empty() {
            self.suggested = None;
            return None;
        }

        let outcome = match self.counting.take() {
            Some(counted) => counted.map(|jobs| self.accept(metrics, jobs)),
            None if self.counting.is_under_way() || now < self.due => Ok(()),
            None => {
                self.due = after(now, context.cluster.settings.classic.autoscalers.period());
                self.read(evaluation, metrics, reserved)
            }
        };
        if let Err(problem) = outcome {
            (self.problem, self.due) = (Some(problem), self.due.min(after(now, RETRY_AFTER)));
        }
        (!self.counting.is_under_way()).then_some(self.due)
    }

    pub fn awaits_first_answer(&self) -> bool {
        self.counting.is_under_way() && self.readings.jobs.is_none() && self.problem.is_none()
    }

    fn accept(&mut self, metrics: Metrics, jobs: JobCounts) {
        self.readings.jobs = Some(jobs);
        self.suggest(metrics.with_queue(jobs.queued + jobs.in_progress));
    }

    fn suggest(&mut self, suggested: Option<u32>) {
        (self.suggested, self.provisional_until, self.problem) = (suggested, None, None);
    }

    fn read(&mut self, evaluation: &Evaluation, metrics: Metrics, reserved: u32) -> Result<(), Problem> {
        let Evaluation { context, autoscaler, settings, target, .. } = *evaluation;
        let runners = count_runners(evaluation);
        if metrics.busy.is_some() {
            listing_works(evaluation)?;
            self.readings.runners = Some(runners);
        }
        let busy = runners.busy + runners.terminating_busy;
        let up = runners.registered + runners.terminating_busy;
        match metrics.read(Sample { replicas: runners.desired, up, busy, reserved }) {
            Reading::Suggests(suggested) => self.suggest(suggested),
            Reading::NeedsQueue => {
                let pool = target.pool(&context.cluster)?;
                let request = Request::of(autoscaler.namespace_str(), target.config())?
                    .with(settings.credentials.as_ref());
                let repositories = countable(&pool, &settings.repository_names)?;
                let counting = count_jobs(Arc::clone(context), request, repositories, pool.labels);
                self.counting = BackgroundTask::start(context, autoscaler.key(), counting);
            }
        }
        Ok(())
    }
}

fn count_runners(evaluation: &Evaluation) -> RunnerCounts {
    let with = |deleted, has: fn(&RunnerStatus) -> bool| {
        let runners = evaluation.live.iter().filter(|it| it.is_deleted() == deleted);
        count(runners.filter(|it| it.status.as_ref().is_some_and(has)))
    };
    RunnerCounts {
        desired: runners(evaluation.target.replicas()),
        total: count(evaluation.live.iter()),
        registered: with(false, |status| status.runner_id.is_some()),
        busy: with(false, |status| status.busy),
        terminating_busy: with(true, |status| status.busy),
    }
}

/// Without GitHub's listing, busy runners would look idle.
fn listing_works(evaluation: &Evaluation) -> Result<(), Problem> {
    let Evaluation { context, autoscaler, target, .. } = *evaluation;
    let Ok(request) = Request::of(autoscaler.namespace_str(), target.config()) else { return Ok(()) };
    context.list_pollers.failure(&request.listing()).map_or(Ok(()), Err)
}

/// The repositories that a pool is known to serve, as `owner/name`.
pub fn repositories(pool: &Pool, names: &[String]) -> Vec<String> {
    match &pool.scope {
        Scope::Repository(repository) => vec![repository.clone()],
        Scope::Organization(owner) => names.iter().map(|name| format!("{owner}/{name}")).collect(),
        Scope::Enterprise(_) => Vec::new(),
    }
}

fn countable(pool: &Pool, names: &[String]) -> Result<Vec<String>, Problem> {
    Some(repositories(pool, names)).filter(|it| !it.is_empty()).ok_or_else(|| {
        let message = match pool.scope {
            Scope::Enterprise(_) => {
                "GitHub cannot list an enterprise's jobs. Use webhooks or PercentageRunnersBusy."
            }
            _ => "GitHub cannot list an organization's jobs. Name its repositories in repositoryNames.",
        };
        Problem::new(Reason::InvalidSpec, message)
    })
}

async fn count_jobs(
    context: Arc<Classic>,
    request: Request,
    repositories: Vec<String>,
    labels: Labels,
) -> Result<JobCounts, Problem> {
    let connection = context.github.named(&request).await?;
    let mut counts = JobCounts::default();
    for repository in &repositories {
        let jobs = connection.rest.active_jobs(repository).await?;
        for job in jobs.iter().filter(|it| !it.labels.is_empty() && labels.satisfy(&it.labels)) {
            *match job.status {
                JobStatus::Queued => &mut counts.queued,
                JobStatus::InProgress => &mut counts.in_progress,
                JobStatus::Completed => &mut counts.completed,
                JobStatus::Waiting => &mut counts.waiting,
            } += 1;
        }
    }
    Ok(counts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_provisional_suggestion_goes_while_the_metric_fails() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let restarted =
            || Poller { suggested: Some(7), provisional_until: Some(at(600)), ..Poller::default() };
        let failing = |mut poller: Poller, second| {
            poller.problem = Some(Problem::new(Reason::GitHubUnavailable, "No answer."));
            (poller.expire_provisional(at(second)), poller.suggested)
        };
        assert_eq!(failing(restarted(), 599), (Some(at(600)), Some(7)));
        assert_eq!(failing(restarted(), 600), (None, None));

        let mut answered = restarted();
        answered.suggest(Some(3));
        assert_eq!(failing(answered, 600), (None, Some(3)));
    }
}
