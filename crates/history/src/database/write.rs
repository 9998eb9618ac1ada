//! Merges news into a runner's facts, and brings its records up to date in the same transaction.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use paddock_clock as clock;
use paddock_engine::history::{Record, RunnerFacts};
use sqlx::{AnyConnection, query, query_as};

use super::{Database, KEEP_FACTS_FOR, ago, readable};
use crate::subject::Subject;

const EXPIRE_EVERY: Duration = Duration::from_mins(10);

/// A job that is told of without its runner must not replace its own fuller record.
const PUT_RECORD: &str = "
    INSERT INTO records (id, updated_at, repository, run_id, rank, trace_due_at, record)
    VALUES ($1, $2, $3, $4, $5, $6, $7)
    ON CONFLICT (id) DO UPDATE SET
        updated_at = excluded.updated_at, repository = excluded.repository, run_id = excluded.run_id,
        rank = excluded.rank, trace_due_at = excluded.trace_due_at, record = excluded.record,
        is_traced = CASE WHEN records.rank = 0 AND excluded.rank > 0 THEN 0 ELSE records.is_traced END
    WHERE excluded.rank >= records.rank";

const PUT_FACTS: &str = "
    INSERT INTO runners (name, namespace, updated_at, is_live, facts) VALUES ($1, $2, $3, $4, $5)
    ON CONFLICT (name, namespace) DO UPDATE SET
        updated_at = excluded.updated_at, is_live = excluded.is_live, facts = excluded.facts";

const GET_FACTS: &str = "
    SELECT namespace, facts FROM runners WHERE name = $1 AND namespace = COALESCE($2, namespace)
    ORDER BY is_live DESC, updated_at DESC LIMIT 1";

/// A few at a time, so that no write waits for long.
const EXPIRE_RECORDS: &str =
    "DELETE FROM records WHERE id IN (SELECT id FROM records WHERE updated_at < $1 LIMIT 1000)";
const EXPIRE_FACTS: &str = "
    DELETE FROM runners WHERE (name, namespace) IN
        (SELECT name, namespace FROM runners WHERE is_live = 0 AND updated_at < $1 LIMIT 1000)";

impl Database {
    /// Repeating it changes nothing.
    pub async fn merge(&self, news: &[(Subject, RunnerFacts)]) -> anyhow::Result<()> {
        let (pool, _turn) = (self.pool().await?, self.writing.lock().await);
        let mut transaction = pool.begin().await?;
        for (subject, facts) in news {
            self.merge_one(&mut transaction, subject, facts.clone()).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn merge_one(
        &self,
        connection: &mut AnyConnection,
        subject: &Subject,
        news: RunnerFacts,
    ) -> anyhow::Result<()> {
        let (name, namespace) = subject.key();
        let unheard_of = namespace.map(|it| (it.to_owned(), RunnerFacts::default()));
        let Some((namespace, known)) = facts_of(connection, subject).await?.or(unheard_of) else {
            return Ok(());
        };

        let has_runner = matches!(subject, Subject::Runner { .. });
        let named_jobs: BTreeSet<_> = news.job_ids().filter(|_| has_runner).map(str::to_owned).collect();
        let mut facts = known.clone();
        facts.merge(news);
        for id in named_jobs {
            let waiting = Subject::WaitingJob { namespace: namespace.clone(), id };
            if let Some((_, waiting)) = facts_of(connection, &waiting).await? {
                facts.recall(&waiting);
            }
        }
        if facts == known {
            return Ok(());
        }

        let (before, after) = (subject.records(&namespace, &known), subject.records(&namespace, &facts));
        for outdated in before.iter().filter(|old| after.iter().all(|new| new.id != old.id)) {
            query("DELETE FROM records WHERE id = $1").bind(&outdated.id).execute(&mut *connection).await?;
        }
        for record in after.iter().filter(|it| !before.contains(it)) {
            self.put(connection, record).await?;
        }
        facts.settle(&after);
        let row = query(PUT_FACTS).bind(name).bind(namespace).bind(clock::now().as_millisecond());
        row.bind(i64::from(facts.has_live_pod()))
            .bind(serde_json::to_string(&facts)?)
            .execute(connection)
            .await?;
        Ok(())
    }

    async fn put(&self, connection: &mut AnyConnection, record: &Record) -> anyhow::Result<()> {
        let repository =
            record.has_job.then(|| record.repository.as_deref().unwrap_or_default().to_lowercase());
        let trace_due_at = record.trace_due_at().filter(|_| self.is_traced).map(Timestamp::as_millisecond);
        let row = query(PUT_RECORD).bind(&record.id).bind(record.updated_at.as_millisecond());
        let row = row.bind(repository).bind(record.run_id).bind(i64::from(record.rank())).bind(trace_due_at);
        row.bind(serde_json::to_string(record)?).execute(connection).await?;
        Ok(())
    }

    pub async fn mark_traced(&self, records: &[Record]) -> anyhow::Result<()> {
        let (pool, _turn) = (self.pool().await?, self.writing.lock().await);
        let mut transaction = pool.begin().await?;
        for record in records {
            query("UPDATE records SET is_traced = 1 WHERE id = $1")
                .bind(&record.id)
                .execute(&mut *transaction)
                .await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn expire_forever(&self) {
        loop {
            if let Err(error) = self.expire().await {
                tracing::warn!("cannot delete old records: {error}");
            }
            tokio::time::sleep(EXPIRE_EVERY).await;
        }
    }

    pub async fn expire(&self) -> anyhow::Result<()> {
        let pool = self.pool().await?;
        for (statement, before) in [(EXPIRE_RECORDS, self.kept_since()), (EXPIRE_FACTS, ago(KEEP_FACTS_FOR))]
        {
            loop {
                let _turn = self.writing.lock().await;
                if query(statement).bind(before.as_millisecond()).execute(pool).await?.rows_affected() == 0 {
                    break;
                }
            }
        }
        Ok(())
    }
}

/// With the namespace that they were found in.
async fn facts_of(
    connection: &mut AnyConnection,
    subject: &Subject,
) -> anyhow::Result<Option<(String, RunnerFacts)>> {
    let (name, namespace) = subject.key();
    let row: Option<(String, String)> =
        query_as(GET_FACTS).bind(name).bind(namespace).fetch_optional(connection).await?;
    Ok(row.map(|(namespace, facts)| (namespace, readable(&facts).unwrap_or_default())))
}
