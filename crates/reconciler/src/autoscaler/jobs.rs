//! The jobs that webhooks have announced, audited against the pool's runners and GitHub.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::{Problem, Reason, Runner};
use paddock_autoscaling::ledger;
use paddock_engine::autoscale::audit::{
    Activity, Answers, Auditor, EXPLORING_REQUESTS_AT_ONCE, Finding, Inquiry, Listing, Pool, Questions,
};
use paddock_engine::autoscale::count;
use paddock_engine::autoscale::ledger::{JobId, Ledger, MAX_OPEN, News};
use paddock_engine::autoscale::route::{self, Group};
use paddock_github::{JobStatus, RestClient, Scope, VisibleGroup};
use paddock_kube::{Key, Object, OrProblem};

use super::background_task::BackgroundTask;
use super::poller::repositories;
use super::reconciler::{Evaluation, acts_on_jobs};
use crate::classic::{Classic, blueprint};
use crate::github::Request;

#[derive(Default)]
pub struct Jobs {
    auditor: Auditor,
    asking: BackgroundTask<Report>,
    /// By the runner's UID. Finding one out takes rendering a part of its pod.
    names_at_github: HashMap<String, String>,
    /// By repository, why GitHub did not answer when it was last asked.
    failures: BTreeMap<String, Problem>,
    /// Why the repositories could not be listed, or none of them searched, when that was last tried.
    unexplored: Option<Problem>,
}

pub struct Demand {
    pub runners: u32,
    pub changes_at: Option<Timestamp>,
    /// The finished runners whose jobs are no longer counted.
    pub settled: BTreeSet<Key>,
    stored: Ledger,
    pub ledger: Ledger,
    pool: Pool,
}

#[derive(Default)]
struct Report {
    answers: Answers,
    outcomes: Vec<(String, Option<Problem>)>,
    exploring: Option<Result<(), Problem>>,
}

impl Jobs {
    pub fn demand(&mut self, evaluation: &Evaluation, patience: Duration) -> Demand {
        let Evaluation { context, autoscaler, target, now, .. } = *evaluation;
        let stored = ledger::read(autoscaler);
        let mut ledger = stored.clone();
        if let Some(report) = self.asking.take() {
            self.absorb(evaluation, report, &mut ledger);
        }

        self.learn_names(evaluation);
        let name = |runner: &Runner| self.names_at_github.get(runner.uid_str());
        let pool = Pool {
            runners: evaluation
                .live
                .iter()
                .filter_map(|it| Some((name(it)?.clone(), activity(it))))
                .collect(),
            ephemeral: target.config().is_ephemeral(),
            can_grow: true,
            patience,
            search_every: context.cluster.settings.classic.autoscalers.period(),
            may_explore: may_explore(evaluation),
        };
        let (runners, changes_at) = self.auditor.review(&mut ledger, &pool, now);
        let named: BTreeSet<_> = ledger.0.values().filter_map(|record| record.runner.as_ref()).collect();
        let settled = evaluation.finished.iter().filter(|it| name(it).is_some_and(|it| named.contains(it)));
        let settled = settled.map(|it| it.key()).collect();
        Demand { runners, changes_at, settled, stored, ledger, pool }
    }

    fn learn_names(&mut self, evaluation: &Evaluation) {
        let mut known = std::mem::take(&mut self.names_at_github);
        for runner in evaluation.live.iter().chain(evaluation.finished) {
            let set = evaluation.target.as_runner_set();
            let name = known.remove(runner.uid_str());
            let name =
                name.unwrap_or_else(|| blueprint(&evaluation.context.cluster, runner, set).registered_name());
            self.names_at_github.insert(runner.uid_str().into(), name);
        }
    }

    fn absorb(&mut self, evaluation: &Evaluation, mut report: Report, ledger: &mut Ledger) {
        let Evaluation { context, autoscaler, settings, target, now, .. } = *evaluation;
        let mut others =
            context.cluster.classic.autoscalers.store.filter(|it| it.uid_str() != autoscaler.uid_str());
        others.retain(|it| !report.answers.found.is_empty() && acts_on_jobs(&context.cluster, it));
        let statuses = || others.iter().filter_map(|it| it.status.as_ref());
        report.answers.found.retain(|job| !statuses().any(|it| it.jobs.contains_key(&job.id.to_string())));
        self.auditor.absorb(&report.answers, ledger, now);
        if let Some(outcome) = report.exploring {
            self.unexplored = outcome.err();
        }

        let named = target.pool(&context.cluster).map(|it| repositories(&it, &settings.repository_names));
        let is_named =
            |repository: &str| named.iter().flatten().any(|it| it.eq_ignore_ascii_case(repository));
        for (repository, failure) in report.outcomes {
            if failure.as_ref().is_some_and(|it| it.reason == Reason::ScopeNotFound) && !is_named(&repository)
            {
                self.auditor.forget(&repository, ledger, now);
            }
            self.failures.remove(&repository);
            self.failures.extend(failure.map(|problem| (repository, problem)));
        }
        self.failures.retain(|repository, _| self.auditor.is_watching(repository));
    }

    /// Stores the corrections, and asks GitHub what is due. Returns when to call again.
    pub async fn follow_up(
        &mut self,
        evaluation: &Evaluation<'_>,
        demand: &mut Demand,
        can_grow: bool,
    ) -> Result<Option<Timestamp>, Problem> {
        let Evaluation { context, autoscaler, settings, target, now, .. } = *evaluation;
        if demand.ledger != demand.stored {
            demand.ledger.tidy(now);
            let patch = ledger::patch(&demand.stored, &demand.ledger);
            let written = context.cluster.classic.autoscalers.store.merge_status(autoscaler, patch).await;
            written.or_problem("correct the autoscaler's jobs")?;
        }
        if self.asking.is_under_way() {
            return Ok(None);
        }
        let served = target.pool(&context.cluster)?;
        for repository in repositories(&served, &settings.repository_names) {
            self.auditor.watch(&repository);
        }
        demand.pool.can_grow = can_grow;
        let questions = match self.auditor.inquire(&demand.ledger, &demand.pool, now) {
            Inquiry::Ask(questions) => questions,
            Inquiry::Wait(until) => {
                self.failures.retain(|_, _| until.is_some());
                self.unexplored.take_if(|_| until.is_none() || !demand.pool.may_explore);
                return Ok(until);
            }
        };
        let asker = Asker {
            context: Arc::clone(context),
            request: request(evaluation)?,
            served,
            open: demand.ledger.open().map(|(id, _)| id).collect(),
            report: Report::default(),
        };
        self.asking = BackgroundTask::start(context, autoscaler.key(), asker.ask(questions));
        Ok(None)
    }

    pub fn warnings(&self, demand: &Demand) -> impl Iterator<Item = Problem> {
        let full = demand.ledger.is_full().then(|| {
            let message =
                format!("{MAX_OPEN} jobs are open, and deliveries for more are refused until some end.");
            Problem::new(Reason::TooManyJobs, message)
        });
        let unverified = self.failures.first_key_value().map(|(repository, why)| {
            let message =
                format!("A job of {repository} whose webhook is lost would not be found. {}", why.message);
            Problem::new(Reason::JobsUnverified, message)
        });
        let unexplored = self.unexplored.as_ref().map(|why| {
            let message = format!(
                "A job whose webhook is lost would not be found in new repositories. {}",
                why.message
            );
            Problem::new(Reason::JobsUnverified, message)
        });
        full.into_iter().chain(unverified.or(unexplored))
    }
}

/// The pool's own credential is sure to be for the right server.
fn request(evaluation: &Evaluation) -> Result<Request, Problem> {
    let own = evaluation.settings.credentials.as_ref();
    let config = evaluation.target.config();
    Ok(Request::of(evaluation.autoscaler.namespace_str(), config)?
        .with(own.or(config.github_api_credentials_from.as_ref())))
}

/// Many autoscalers may share a credential, so all of them stop exploring once half of its quota is spent.
fn may_explore(evaluation: &Evaluation) -> bool {
    let Ok(request) = request(evaluation) else { return false };
    let quota = evaluation.context.github.quota(&request);
    matches!(request.scope, Scope::Organization(_) | Scope::Enterprise(_))
        && quota.is_none_or(|quota| quota.remaining > quota.limit / 2)
}

fn activity(runner: &Runner) -> Activity {
    match &runner.status {
        Some(status) if status.busy => Activity::Busy,
        Some(status) if status.runner_id.is_some() && !runner.is_deleted() => Activity::Idle,
        _ => Activity::Starting,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// A job came from the repository, or the user has named it.
    Known,
    /// Only a listing has, which for an enterprise includes organizations outside it.
    Listed,
}

impl Origin {
    /// Whether its jobs count. `visible` is what GitHub says of the pool's runner group.
    fn counts(self, visible: Option<bool>) -> bool {
        // As for a delivery, every group counts for a known repository unless GitHub says otherwise.
        visible.unwrap_or(self == Self::Known)
    }
}

/// One repository that cannot be searched is usual. If none can, the credential lacks a permission.
fn unless_all_failed(searches: Vec<Result<(), Problem>>) -> Result<(), Problem> {
    searches.into_iter().reduce(|first, next| next.or(first)).unwrap_or(Ok(()))
}

struct Asker {
    context: Arc<Classic>,
    request: Request,
    served: route::Pool,
    /// The jobs that need no finding.
    open: BTreeSet<JobId>,
    report: Report,
}

impl Asker {
    async fn ask(mut self, questions: Questions) -> Report {
        for repository in questions.search {
            let searched = self.search(&repository, Origin::Known).await;
            self.report.outcomes.push((repository, searched.err()));
        }
        for (id, repository) in questions.check {
            let finding = self.check(&repository, id).await;
            self.report.answers.checked.push((id, finding.clone().unwrap_or(Finding::Unknown)));
            self.report.outcomes.push((repository, finding.err()));
        }
        if let Some(listing) = questions.list {
            let known = std::mem::take(&mut self.report.answers.requests);
            self.report.exploring = Some(self.explore(questions.explore, listing).await);
            let answers = &mut self.report.answers;
            answers.exploring_requests = std::mem::replace(&mut answers.requests, known);
        }
        self.report
    }

    async fn explore(&mut self, repositories: Vec<String>, listing: Listing) -> Result<(), Problem> {
        let mut searches = Vec::new();
        for repository in repositories {
            if self.report.answers.requests < EXPLORING_REQUESTS_AT_ONCE {
                searches.push(self.search(&repository, Origin::Listed).await);
            } else {
                self.report.answers.skipped.push(repository);
            }
        }
        self.list(listing).await.and(unless_all_failed(searches))
    }

    async fn list(&mut self, listing: Listing) -> Result<(), Problem> {
        let rest = self.rest().await?;
        let listed = match listing {
            Listing::All => rest.repositories(&self.request.scope).await,
            Listing::Recent => rest.recent_repositories(&self.request.scope).await,
        };
        if listing == Listing::All {
            // One request is counted already: the last page, or the one that failed.
            let pages = rest.repository_pages(&self.request.scope).await;
            self.report.answers.requests += count(usize::from(listed.is_ok())..pages);
        }
        let listed = listed?;
        let usable = listed.into_iter().filter(|it| it.can_use_runners);
        let pushes = usable.map(|it| (it.name, it.pushed_at.unwrap_or_default())).collect();
        self.report.answers.listed = Some((listing, pushes));
        Ok(())
    }

    /// For one request, which it counts.
    async fn rest(&mut self) -> Result<RestClient, Problem> {
        self.report.answers.requests += 1;
        Ok(self.context.github.named(&self.request).await?.rest.clone())
    }

    async fn search(&mut self, repository: &str, origin: Origin) -> Result<(), Problem> {
        let jobs = self.rest().await?.active_jobs(repository).await?;
        // That took a second listing of runs, and each run's pages of jobs.
        let runs: BTreeSet<_> = jobs.iter().map(|job| job.run_id).collect();
        self.report.answers.requests += 1 + count(runs.iter()) + count(jobs.iter()) / 100;

        let unknown =
            jobs.iter().filter(|job| job.status == JobStatus::Queued && !self.open.contains(&job.id));
        let ours = unknown.filter(|job| !job.labels.is_empty() && self.served.labels.satisfy(&job.labels));
        let news = |id| News { id, repository: repository.into(), run: None, runner: None, completed: false };
        let found: Vec<_> = ours.map(|job| news(job.id)).collect();
        if !found.is_empty() && origin.counts(self.is_visible_to(repository).await) {
            self.report.answers.found.extend(found);
        }
        Ok(())
    }

    /// Whether the repository may use the pool's runner group. `None` without a group or an answer.
    async fn is_visible_to(&mut self, repository: &str) -> Option<bool> {
        let (owner, name) = repository.split_once('/').filter(|_| self.served.has_group())?;
        let groups = self.rest().await.ok()?.runner_groups_visible_to(owner, name).await.ok()?;
        let group = |VisibleGroup { name, default, inherited }| Group { name, default, inherited };
        Some(self.served.is_in(&groups.into_iter().map(group).collect::<Vec<_>>()))
    }

    async fn check(&mut self, repository: &str, id: JobId) -> Result<Finding, Problem> {
        match self.rest().await?.job(repository, id).await?.map(|it| it.status) {
            Some(JobStatus::Queued | JobStatus::InProgress) => Ok(Finding::Active),
            Some(JobStatus::Waiting) => Ok(Finding::Held),
            Some(JobStatus::Completed) => Ok(Finding::Completed),
            // GitHub answers alike for a job that is gone and for one that the credential may not see.
            None => Err(Problem::new(
                Reason::ScopeNotFound,
                "GitHub does not show one of its jobs. Give the credential read access to Actions there.",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_that_only_a_listing_names_needs_githubs_word_on_the_group() {
        let counts = |origin: Origin| [Some(true), None, Some(false)].map(|visible| origin.counts(visible));
        assert_eq!([Origin::Known, Origin::Listed].map(counts), [[true, true, false], [true, false, false]]);
    }

    #[test]
    fn exploring_fails_only_if_every_search_does() {
        let refused = || Err(Problem::new(Reason::ScopeNotFound, "no"));
        assert_eq!(unless_all_failed(vec![refused(), refused()]), refused());
        assert_eq!(unless_all_failed(vec![refused(), Ok(()), refused()]), Ok(()));
        assert_eq!(unless_all_failed(Vec::new()), Ok(()));
    }
}
