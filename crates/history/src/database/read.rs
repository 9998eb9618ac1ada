//! The questions that the database answers.

use anyhow::Context;
use futures::TryStreamExt;
use jiff::Timestamp;
use paddock_clock as clock;
use paddock_engine::history::{
    Coverage, Filter, Listing, Record, Report, RunAnswer, RunnerFacts, Span, Tally,
};
use sqlx::{Row, query, query_as, query_scalar};

use super::{Database, readable};

/// A page is what passes the filter among this many records.
const PAGE: u16 = 2000;
const TRACES_AT_ONCE: i64 = 100;

const GET_PAGE: &str = "
    SELECT updated_at, id, record FROM records WHERE updated_at >= $1 AND (updated_at, id) < ($2, $3)
    ORDER BY updated_at DESC, id DESC LIMIT $4";

const GET_RUN: &str = "SELECT record FROM records WHERE repository = $1 AND run_id = $2 LIMIT $3";

const GET_COVERAGE: &str = "
    SELECT (SELECT MIN(updated_at) FROM records), (SELECT MIN(run_id) FROM records WHERE repository = $1),
        (SELECT rank FROM records WHERE repository = '' LIMIT 1)";

const GET_UNTRACED: &str = "
    SELECT record FROM records WHERE is_traced = 0 AND trace_due_at <= $1 ORDER BY trace_due_at LIMIT $2";

impl Database {
    pub async fn list(&self, filter: &Filter) -> anyhow::Result<Listing> {
        let (time, id) = match &filter.cursor {
            None => (i64::MAX, ""),
            Some(cursor) => cursor
                .split_once(' ')
                .and_then(|(time, id)| Some((time.parse().ok()?, id)))
                .context("no such page")?,
        };
        let page =
            query_as(GET_PAGE).bind(filter.since.as_millisecond()).bind(time).bind(id).bind(i64::from(PAGE));
        let rows: Vec<(i64, String, String)> = page.fetch_all(self.pool().await?).await?;
        let next = rows.get(usize::from(PAGE) - 1).map(|(time, id, _)| format!("{time} {id}"));
        let records =
            rows.iter().filter_map(|(.., record)| readable(record)).filter(|it| filter.lists(it)).collect();
        Ok(Listing { records, next })
    }

    pub async fn run(&self, repository: &str, id: i64) -> anyhow::Result<RunAnswer> {
        let (pool, repository) = (self.pool().await?, repository.to_lowercase());
        let jobs = query_scalar(GET_RUN).bind(&repository).bind(id).bind(i64::from(PAGE));
        let records = decoded(&jobs.fetch_all(pool).await?);
        Ok(RunAnswer { records, coverage: self.coverage(&repository).await? })
    }

    async fn coverage(&self, repository: &str) -> anyhow::Result<Coverage> {
        let (oldest_at, oldest_run_id, unnamed): (Option<i64>, Option<i64>, Option<i64>) =
            query_as(GET_COVERAGE).bind(repository).fetch_one(self.pool().await?).await?;
        Ok(Coverage {
            retention_days: self.retention_days,
            oldest_at: oldest_at.map(Timestamp::from_millisecond).transpose()?,
            oldest_run_id,
            has_unnamed_jobs: unnamed.is_some(),
        })
    }

    /// Records that end after the window may have begun in it, so they are read too.
    pub async fn report(&self, filter: &Filter) -> anyhow::Result<Report> {
        let (now, _turn) = (clock::now(), self.scans.acquire().await?);
        let window =
            Span::new(filter.since.max(self.kept_since()), filter.until.map_or(now, |it| it.min(now)));
        let since =
            query("SELECT record FROM records WHERE updated_at >= $1").bind(window.from.as_millisecond());
        let (mut rows, mut tally) = (since.fetch(self.pool().await?), Tally::new(window));
        while let Some(row) = rows.try_next().await? {
            if let Some(record) = readable(row.try_get(0)?).filter(|it| filter.admits(it)) {
                tally.add(&record);
            }
        }
        Ok(Report { recorded_since: self.coverage("").await?.oldest_at, ..tally.finish() })
    }

    pub async fn untraced(&self) -> anyhow::Result<Vec<Record>> {
        let due = query_scalar(GET_UNTRACED).bind(clock::now().as_millisecond()).bind(TRACES_AT_ONCE);
        Ok(decoded(&due.fetch_all(self.pool().await?).await?))
    }

    /// Calls `each` with the namespace, the name and the facts of every runner with a pod that is not known to have ended.
    pub async fn live_runners(&self, mut each: impl FnMut(&str, &str, &RunnerFacts)) -> anyhow::Result<()> {
        let live = query_as::<_, (String, String, String)>(
            "SELECT namespace, name, facts FROM runners WHERE is_live = 1",
        );
        let mut rows = live.fetch(self.pool().await?);
        while let Some((namespace, name, facts)) = rows.try_next().await? {
            each(&namespace, &name, &readable(&facts).unwrap_or_default());
        }
        Ok(())
    }
}

fn decoded(rows: &[String]) -> Vec<Record> {
    rows.iter().filter_map(|it| readable(it)).collect()
}
