//! Adds records up, one at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::advice::Signs;
use super::histogram::Histogram;
use super::{Advice, Ending, Percentiles, Phases, Prices, Record, Span, Usage};
use crate::time::{after, until};

const UNKNOWN: &str = "(unknown)";
const OTHERS: &str = "(others)";
/// Workflow authors choose the names, and could otherwise make the report as large as the database.
const MOST_GROUPS: usize = 20_000;
const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

/// Jobs count where they ended, and hours where they were spent.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub since: Timestamp,
    pub until: Timestamp,
    /// The end of the oldest record that there is.
    pub recorded_since: Option<Timestamp>,
    pub jobs: u64,
    /// The jobs that the cluster ended, by how.
    pub lost: BTreeMap<Ending, u64>,
    pub failed_runners: u64,
    pub waits: Waits,
    pub busy: Usage,
    pub idle: Usage,
    pub prices: Option<Prices>,
    /// The most costly come first, here and in the next two.
    pub repositories: Vec<Group>,
    pub workflows: Vec<Group>,
    pub pools: Vec<PoolGroup>,
    /// Days in UTC, or hours for a report of up to two days.
    pub periods: Vec<Period>,
    pub period_hours: u64,
    pub advice: Vec<Advice>,
}

/// In seconds, of the jobs that started.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Waits {
    pub total: Percentiles,
    #[serde(flatten)]
    pub phases: Phases<Percentiles>,
    /// How many of the jobs may have waited longer than is known.
    pub partial: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Group {
    pub repository: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<String>,
    pub jobs: u64,
    pub lost: u64,
    pub busy: Usage,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct PoolGroup {
    pub namespace: String,
    pub name: String,
    pub jobs: u64,
    pub lost: u64,
    pub wait: Percentiles,
    pub busy: Usage,
    pub idle: Usage,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    pub start: Timestamp,
    pub jobs: u64,
    pub busy_runner_hours: f64,
    pub idle_runner_hours: f64,
}

/// A report in the making.
#[derive(Default)]
pub struct Tally {
    report: Report,
    total_wait: Histogram,
    phases: Phases<Histogram>,
    workflows: BTreeMap<(String, String), Group>,
    pools: BTreeMap<(String, String), (PoolGroup, Histogram, Signs)>,
}

impl Tally {
    /// The window must be short enough to have an entry for each of its days.
    pub fn new(window: Span) -> Self {
        let step = if until(window.to, window.from) > 2 * DAY { DAY } else { HOUR };
        let seconds = window.from.as_second();
        let first = Timestamp::from_second(seconds - seconds.rem_euclid(step.as_secs().cast_signed())).ok();
        let starts =
            std::iter::successors(first, |start| Some(after(*start, step))).take_while(|it| *it < window.to);
        let periods = starts.map(|start| Period { start, ..Period::default() }).collect();
        let period_hours = step.as_secs() / HOUR.as_secs();
        let report =
            Report { since: window.from, until: window.to, periods, period_hours, ..Report::default() };
        Self { report, ..Self::default() }
    }

    pub fn add(&mut self, record: &Record) {
        let window = Span::new(self.report.since, self.report.until);
        let ended_at = record.ended_at.filter(|at| window.from <= *at && *at < window.to);
        let [busy, idle] = Usage::of(record, window);
        if ended_at.is_none() && busy == Usage::default() && idle == Usage::default() {
            return;
        }
        let jobs = u64::from(record.has_job && ended_at.is_some());
        let loss = record.ending.filter(|it| it.is_loss() && jobs > 0);
        let name = |name: &Option<String>| name.as_deref().unwrap_or(UNKNOWN).to_owned();
        self.add_to_periods(record, window);
        self.report.jobs += jobs;
        self.report.busy.add(busy);
        self.report.idle.add(idle);
        self.report.failed_runners += u64::from(ended_at.and(record.ending) == Some(Ending::RunnerFailed));
        if let Some(ending) = loss {
            *self.report.lost.entry(ending).or_default() += 1;
        }

        let (pool, waits, signs) =
            self.pools.entry((record.namespace.clone(), name(&record.pool))).or_default();
        (pool.jobs, pool.lost) = (pool.jobs + jobs, pool.lost + u64::from(loss.is_some()));
        pool.busy.add(busy);
        pool.idle.add(idle);
        if jobs > 0 {
            signs.add(record);
        }
        if jobs > 0 && record.pod.is_some() {
            waits.add(record.wait_seconds);
            self.total_wait.add(record.wait_seconds);
            self.report.waits.partial += u64::from(record.wait_is_partial);
            let phases = self.phases.each_mut().into_iter().zip(record.phases.each());
            phases.for_each(|(histogram, (_, seconds))| histogram.add(*seconds));
        }
        if record.has_job {
            let mut key = (name(&record.repository), name(&record.workflow));
            if self.workflows.len() >= MOST_GROUPS && !self.workflows.contains_key(&key) {
                OTHERS.clone_into(&mut key.1);
            }
            self.workflows.entry(key).or_default().add(jobs, loss.is_some().into(), busy);
        }
    }

    fn add_to_periods(&mut self, record: &Record, window: Span) {
        let step = Duration::from_hours(self.report.period_hours);
        let from = record.occupied.or(record.busy).map_or(record.updated_at, |it| it.from);
        let from = from.min(record.ended_at.unwrap_or(from));
        let first = self.report.periods.partition_point(|it| after(it.start, step) <= from);
        for period in
            self.report.periods.iter_mut().skip(first).take_while(|it| it.start <= record.updated_at)
        {
            let span = Span::new(period.start, after(period.start, step)).within(window);
            let [busy, idle] = Usage::of(record, span);
            period.jobs += u64::from(
                record.has_job && record.ended_at.is_some_and(|at| span.from <= at && at < span.to),
            );
            period.busy_runner_hours += busy.runner_hours;
            period.idle_runner_hours += idle.runner_hours;
        }
    }

    pub fn finish(self) -> Report {
        let mut report = self.report;
        report.waits.total = self.total_wait.percentiles();
        report.waits.phases = self.phases.map(Histogram::percentiles);
        for ((repository, workflow), group) in self.workflows {
            match report.repositories.last_mut().filter(|it| it.repository == repository) {
                Some(sum) => sum.add(group.jobs, group.lost, group.busy),
                None => report.repositories.push(Group { repository: repository.clone(), ..group.clone() }),
            }
            report.workflows.push(Group { repository, workflow: Some(workflow), ..group });
        }
        for ((namespace, name), (pool, waits, signs)) in self.pools {
            let pool = PoolGroup { namespace, name, wait: waits.percentiles(), ..pool };
            report.advice.extend(signs.advice(&pool));
            report.pools.push(pool);
        }
        report.sorted()
    }
}

impl Group {
    fn add(&mut self, jobs: u64, lost: u64, busy: Usage) {
        (self.jobs, self.lost) = (self.jobs + jobs, self.lost + lost);
        self.busy.add(busy);
    }
}

impl Report {
    pub fn priced(mut self, prices: Prices) -> Self {
        let of_groups = self.repositories.iter_mut().chain(&mut self.workflows).map(|it| &mut it.busy);
        let of_pools = self.pools.iter_mut().flat_map(|it| [&mut it.busy, &mut it.idle]);
        of_groups.chain(of_pools).chain([&mut self.busy, &mut self.idle]).for_each(|it| it.price(prices));
        Self { prices: Some(prices), ..self }.sorted()
    }

    fn sorted(mut self) -> Self {
        let weight = |it: &Usage| it.cost.unwrap_or(it.runner_hours);
        for groups in [&mut self.repositories, &mut self.workflows] {
            groups.sort_by(|a, b| weight(&b.busy).total_cmp(&weight(&a.busy)));
        }
        let whole = |pool: &PoolGroup| weight(&pool.busy) + weight(&pool.idle);
        self.pools.sort_by(|a, b| whole(b).total_cmp(&whole(a)));
        self
    }
}
