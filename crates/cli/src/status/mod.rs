//! `paddock status`: every pool on one line, and below them what is wrong.

mod watch;

use clap::Args;
use jiff::Timestamp;
use paddock_api::{CredentialState, CredentialStatus, LimitedBy, RolloutState, WarmStatus};
use serde::Serialize;

use crate::cluster::{Connection, Reach};
use crate::diagnosis::{Cause, Diagnosis, Step};
use crate::exit::Verdict;
use crate::output::{Line, Mark, Output, Page, Table, Tone};
use crate::pools::{Kind, Pool, PoolId, Snapshot, State};
use crate::shell::paddock;
use crate::words::age;

#[derive(Args)]
pub struct Options {
    /// Keep the list up to date, until interrupted
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize)]
struct Report {
    pools: Vec<Summary>,
}

/// One pool in figures. Those that nothing counts, or that the user may not see, are `None`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    #[serde(flatten)]
    pub id: PoolId,
    pub waiting_jobs: Option<usize>,
    pub waiting_since: Option<Timestamp>,
    /// Whether GitHub may hold further jobs, of which the pool is not told.
    more_may_wait: bool,
    starting_runners: Option<usize>,
    idle_runners: Option<usize>,
    busy_runners: Option<usize>,
    min_runners: i64,
    max_runners: Option<i64>,
    pub credential: Option<CredentialInUse>,
    exposed_secrets: Vec<String>,
    pub warm: Option<WarmStatus>,
    pub rollout: Option<Rollout>,
    pub runner_version: Option<String>,
    pub runner_expires: Option<Timestamp>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    pub state: RolloutState,
    pub no_fallback: Option<String>,
}

#[derive(Serialize)]
pub struct CredentialInUse {
    pub source: String,
    pub shared: bool,
    pub identity: Option<String>,
    pub state: CredentialState,
}

impl CredentialInUse {
    fn of(status: &CredentialStatus) -> Self {
        let identity = Some(status.identity.clone()).filter(|it| !it.is_empty());
        Self { source: status.source.clone(), shared: status.shared, identity, state: status.state }
    }

    fn cell(&self) -> Line {
        let name = Line::from(self.identity.as_ref().unwrap_or(&self.source));
        match self.state {
            CredentialState::Current => name.and(Tone::Faint, if self.shared { " (shared)" } else { "" }),
            CredentialState::LastWorking => name.and(Tone::Warning, " (last working)"),
            CredentialState::CleanUpOnly => name.and(Tone::Bad, " (clean-up only)"),
            CredentialState::Refused => name.and(Tone::Bad, " (refused)"),
        }
    }
}

pub async fn run(connection: &Connection, options: Options) -> anyhow::Result<Verdict> {
    let cluster = connection.connect().await?;
    let namespace = cluster.scope(options.reach);
    let snapshot = Snapshot::take(&cluster, namespace).await?;
    snapshot.admit_gaps();
    if options.watch {
        watch::follow(&cluster, namespace, snapshot, options.output).await?;
    } else {
        options.output.show(&Report::of(&snapshot), |report| report.describe(namespace, snapshot.now))?;
    }
    Ok(Verdict::Good)
}

impl Summary {
    pub fn of(pool: &Pool, snapshot: &Snapshot) -> Self {
        let count = |state| pool.has_counts().then(|| pool.count(state));
        let diagnosis = Diagnosis::of(pool, snapshot);
        let more_may_wait = pool.waiting.is_some() && hears_of_no_more_jobs(pool, &diagnosis);
        Self {
            id: pool.id.clone(),
            waiting_jobs: pool.waiting.map(|waiting| waiting.jobs).filter(|jobs| *jobs > 0 || !more_may_wait),
            more_may_wait,
            waiting_since: pool.waiting.and_then(|waiting| waiting.since),
            starting_runners: count(State::Starting),
            idle_runners: count(State::Idle),
            busy_runners: count(State::Busy),
            min_runners: pool.limits.min_runners,
            max_runners: pool.limits.max_runners,
            credential: pool.credential_in_use.as_ref().map(CredentialInUse::of),
            exposed_secrets: pool.exposed_secrets.clone(),
            warm: pool.warm,
            rollout: pool.rollout.clone().map(|it| Rollout { state: it.state, no_fallback: it.no_fallback }),
            runner_version: pool.runner_version.as_ref().map(|it| it.version.clone()),
            runner_expires: pool.runner_version.as_ref().and_then(|it| it.expires_at),
            diagnosis,
        }
    }

    pub fn health(&self) -> Line {
        let (mark, cause) = (self.diagnosis.mark(), self.diagnosis.cause.as_ref());
        let is_untried = self.rollout.as_ref().is_some_and(|it| it.state == RolloutState::Waiting);
        let health = mark.lead().and(mark.tone(), cause.map_or("Healthy", |cause| &cause.reason));
        health.and(Tone::Faint, if is_untried { " (new template untried)" } else { "" })
    }

    fn cells(&self, now: Timestamp) -> [Line; 11] {
        let waiting = match self.waiting_jobs {
            None if self.more_may_wait => Line::from("?"),
            Some(jobs) if self.more_may_wait => Line::from(format!("{jobs}+")),
            jobs => figure(jobs),
        };
        let waiting = match self.waiting_since {
            Some(since) => waiting.and(Tone::Faint, format!(" ({})", age(since, now))),
            None => waiting,
        };
        [
            Line::from(&self.id.name),
            Line::toned(Tone::Faint, self.id.kind),
            waiting,
            figure(self.starting_runners),
            figure(self.idle_runners),
            figure(self.busy_runners),
            figure(Some(self.min_runners)),
            figure(self.max_runners),
            figure(self.runner_version.as_ref()).and(
                Tone::Faint,
                self.runner_expires.map(|it| it.strftime(" (until %F)").to_string()).unwrap_or_default(),
            ),
            self.health(),
            self.credential.as_ref().map_or_else(|| Line::toned(Tone::Faint, "-"), CredentialInUse::cell),
        ]
    }
}

/// GitHub tells a scale set of no more jobs than it has room for, and only while its listener asks.
fn hears_of_no_more_jobs(pool: &Pool, diagnosis: &Diagnosis) -> bool {
    let jobs = pool.waiting_jobs() + pool.count(State::Busy);
    let is_full =
        pool.limits.max_runners.is_some_and(|max| usize::try_from(max).is_ok_and(|max| jobs >= max));
    let is_cut_off = !diagnosis.still_serves
        && diagnosis.cause.as_ref().is_some_and(|it| (Step::Credentials..=Step::Limits).contains(&it.step));
    pool.id.kind == Kind::AutoscalingRunnerSet
        && (is_full || pool.limits.limited_by == LimitedBy::Capacity || is_cut_off)
}

/// Zeros recede, so that the eye finds the rest.
fn figure(value: Option<impl ToString>) -> Line {
    let text = value.map_or("-".into(), |value| value.to_string());
    Line::toned(if text == "0" || text == "-" { Tone::Faint } else { Tone::Plain }, text)
}

impl Report {
    fn of(snapshot: &Snapshot) -> Self {
        Self { pools: snapshot.pools.iter().map(|pool| Summary::of(pool, snapshot)).collect() }
    }

    fn describe(&self, namespace: Option<&str>, now: Timestamp) -> Page {
        let mut page = Page::default();
        if self.pools.is_empty() {
            page.line(match namespace {
                Some(namespace) => format!(
                    "No pools in namespace {namespace}. Look everywhere with: {}",
                    paddock(&["status", "-A"])
                ),
                None => "No pools in any namespace.".into(),
            });
            return page;
        }
        let headings = [
            "NAMESPACE",
            "POOL",
            "KIND",
            "WAITING",
            "STARTING",
            "IDLE",
            "BUSY",
            "MIN",
            "MAX",
            "VERSION",
            "HEALTH",
            "CREDENTIAL",
        ];
        let hidden = usize::from(namespace.is_some());
        let mut table = Table::new(headings.into_iter().skip(hidden));
        for pool in &self.pools {
            table.row([Line::from(&pool.id.namespace)].into_iter().chain(pool.cells(now)).skip(hidden));
        }
        table.onto(&mut page);
        self.explain(&mut page);
        page
    }

    /// Pools that share a cause, as all do in an outage, share its paragraph.
    fn explain(&self, page: &mut Page) {
        let mut notes: Vec<(Mark, &Cause, Vec<String>)> = Vec::new();
        for Summary { id, diagnosis, .. } in &self.pools {
            let cause = diagnosis.cause.iter().map(|cause| (diagnosis.mark(), cause));
            for (mark, cause) in cause.chain(diagnosis.warnings().map(|warning| (Mark::Warning, warning))) {
                match notes.iter_mut().find(|(_, known, _)| known.message == cause.message) {
                    Some((.., pools)) => pools.push(id.to_string()),
                    None => notes.push((mark, cause, vec![id.to_string()])),
                }
            }
        }
        notes.sort_by_key(|(mark, ..)| *mark != Mark::Failed);
        for (mark, cause, pools) in &notes {
            page.gap();
            page.line(
                mark.lead()
                    .and(Tone::Strong, crate::words::some_of(pools))
                    .and(mark.tone(), format!("  {}", cause.reason)),
            );
            page.hanging("  ", Tone::Plain, &cause.message);
        }
        if let Some(pool) =
            notes.first().filter(|(mark, ..)| *mark == Mark::Failed).and_then(|(.., pools)| pools.first())
        {
            page.gap();
            page.line(Line::from("For the fix: ").and(Tone::Strong, paddock(&["why", pool])));
        }
    }
}

#[cfg(test)]
mod tests {
    use paddock_api::LimitsStatus;

    use super::*;
    use crate::pools::{Waiting, examples};

    #[test]
    fn every_pool_of_both_apis_has_a_line() {
        let snapshot = examples::fleet();
        insta::assert_snapshot!(Report::of(&snapshot).describe(None, snapshot.now));
    }

    #[test]
    fn a_scale_set_that_takes_no_more_jobs_does_not_know_how_many_wait() {
        let snapshot = examples::fleet();
        let linux = snapshot.pools.iter().find(|pool| pool.id.name == "linux").unwrap();
        let shown = |jobs, max, suspended_by: Option<&str>| {
            let (waiting, suspended_by) = (Some(Waiting { jobs, since: None }), suspended_by.map(Into::into));
            let limits = LimitsStatus { max_runners: max, suspended_by, ..LimitsStatus::default() };
            let summary = Summary::of(&Pool { limits, waiting, ..linux.clone() }, &snapshot);
            let mut page = Page::default();
            page.line(summary.cells(snapshot.now)[2].clone());
            (page.to_string().trim().to_owned(), summary.waiting_jobs)
        };
        assert_eq!(shown(0, Some(3), None), ("0".into(), Some(0)));
        assert_eq!(shown(0, Some(2), None), ("?".into(), None));
        assert_eq!(shown(1, Some(3), None), ("1+".into(), Some(1)));
        assert_eq!(shown(0, None, Some("freeze")), ("?".into(), None));
    }

    #[test]
    fn jobs_may_wait_beyond_a_lowered_capacity_whatever_the_warning_says() {
        let snapshot = examples::short_of_room(8);
        let limited = &snapshot.pools[0];
        assert!(limited.conditions.warning().is_none());
        assert!(Summary::of(limited, &snapshot).more_may_wait);
        assert_eq!(Summary::of(limited, &snapshot).max_runners, Some(8));
        let limits = LimitsStatus { limited_by: LimitedBy::Spec, ..limited.limits.clone() };
        assert!(!Summary::of(&Pool { limits, ..limited.clone() }, &snapshot).more_may_wait);
    }

    /// Scripts read this. Fields may be added, but none may change.
    #[test]
    fn the_json_is_as_documented() {
        insta::assert_snapshot!(serde_json::to_string_pretty(&Report::of(&examples::fleet())).unwrap());
    }
}
