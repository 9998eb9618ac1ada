//! The recorder and the database together, on SQLite. The scenarios also run them on PostgreSQL.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use paddock_engine::history::{Ending, Filter, JobFacts, PodFacts, Record, RunnerFacts};
use prometheus::Registry;
use tempfile::TempDir;

use crate::database::{Database, DatabaseFlags, ago};
use crate::metrics::Metrics;
use crate::recorder::{CAPACITY, Recorder};
use crate::subject::Subject;

struct Rig {
    database: Arc<Database>,
    recorder: Recorder,
    metrics: Metrics,
    folder: TempDir,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let flags =
            DatabaseFlags { sqlite: folder.path().join("a b?%.db"), database_url: None, retention_days: 30 };
        let (database, metrics) =
            (Arc::new(Database::new(&flags, true).unwrap()), Metrics::new(&Registry::new()).unwrap());
        Self { recorder: Recorder::new(Arc::clone(&database), metrics.clone()), database, metrics, folder }
    }

    async fn store(&self, subject: Subject, facts: RunnerFacts) {
        self.recorder.tell(subject, facts);
        self.recorder.flush().await.unwrap();
    }

    async fn records(&self, idle: bool) -> Vec<Record> {
        let (mut filter, mut all) = (Filter { idle, ..Filter::default() }, Vec::new());
        loop {
            let listing = self.database.list(&filter).await.unwrap();
            all.extend(listing.records);
            let Some(next) = listing.next else { return all };
            filter.cursor = Some(next);
        }
    }

    async fn run(&self, statement: &'static str) {
        sqlx::query(statement).execute(self.database.pool().await.unwrap()).await.unwrap();
    }
}

fn minutes_ago(minutes: i64) -> Timestamp {
    ago(SignedDuration::from_mins(minutes))
}

fn pod(name: &str, ended_at: Timestamp) -> (Subject, RunnerFacts) {
    let created_at = ended_at - SignedDuration::from_mins(5);
    let pod = PodFacts {
        uid: name.into(),
        name: name.into(),
        created_at,
        ended_at: Some(ended_at),
        ..PodFacts::default()
    };
    (Subject::runner("ci", name), RunnerFacts { pods: vec![pod], ..RunnerFacts::default() })
}

fn job(id: &str, result: &str) -> RunnerFacts {
    let job = JobFacts {
        id: Some(id.into()),
        repository: Some("Acme/Web".into()),
        name: Some("'); DROP TABLE records; --".into()),
        run_id: Some(7),
        finished_at: Some(minutes_ago(10)),
        result: Some(result.into()),
        ..JobFacts::default()
    };
    RunnerFacts { jobs: vec![job], ..RunnerFacts::default() }
}

#[tokio::test]
async fn late_news_turns_an_idle_runners_record_into_a_jobs_and_poorer_news_does_not_replace_it() {
    let (rig, (runner, ended)) = (Rig::new(), pod("a", minutes_ago(10)));
    rig.store(runner.clone(), ended).await;
    assert_eq!(rig.records(true).await.len(), 1);

    rig.store(runner, job("guid", "succeeded")).await;
    rig.store(Subject::WaitingJob { namespace: "ci".into(), id: "guid".into() }, job("guid", "canceled"))
        .await;
    let [record] = rig.records(false).await.try_into().unwrap();
    assert_eq!(
        (record.ending, record.name.as_deref()),
        (Some(Ending::Completed), Some("'); DROP TABLE records; --"))
    );
    assert_eq!(rig.records(true).await, []);
    assert_eq!(rig.database.run("acme/WEB", 7).await.unwrap().records, [record]);
    assert!(rig.folder.path().join("a b?%.db").exists());
}

#[tokio::test]
async fn a_webhook_counts_only_for_a_runner_of_this_cluster() {
    let (rig, (runner, ended)) = (Rig::new(), pod("ours", minutes_ago(10)));
    for name in ["ours", "GitHub Actions 7"] {
        rig.recorder.tell(Subject::RunnerNamed(name.into()), job(name, "succeeded"));
    }
    rig.store(runner, ended).await;
    assert_eq!(rig.records(false).await.into_iter().map(|it| it.id).collect::<Vec<_>>(), ["ci/ours"]);
}

#[tokio::test]
async fn a_job_is_traced_once() {
    let (rig, (runner, ended)) = (Rig::new(), pod("a", minutes_ago(10)));
    rig.store(runner.clone(), job("guid", "succeeded")).await;
    let due = rig.database.untraced().await.unwrap();
    rig.database.mark_traced(&due).await.unwrap();
    rig.store(runner, ended).await;
    assert_eq!((due.len(), rig.database.untraced().await.unwrap().len()), (1, 0));
}

#[tokio::test]
async fn pages_miss_no_record_of_one_instant_and_old_records_expire() {
    let (rig, instant) = (Rig::new(), minutes_ago(10));
    let all = (0..2100)
        .map(|number| pod(&number.to_string(), instant))
        .chain([pod("old", minutes_ago(31 * 24 * 60))]);
    all.for_each(|(runner, facts)| rig.recorder.tell(runner, facts));
    rig.recorder.flush().await.unwrap();
    assert_eq!(rig.records(true).await.len(), 2101);
    rig.database.expire().await.unwrap();
    assert_eq!(rig.records(true).await.len(), 2100);
}

#[tokio::test]
async fn news_waits_for_a_database_that_refuses_writes_and_beyond_the_buffer_is_counted() {
    let (rig, (runner, ended)) = (Rig::new(), pod("a", minutes_ago(10)));
    rig.run("CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
        .await;
    rig.recorder.tell(runner.clone(), ended);
    assert!(rig.recorder.flush().await.unwrap_err().to_string().contains("disk is full"));
    assert!(!rig.recorder.store(vec![(runner.clone(), job("guid", "failed"))]).await);
    assert_eq!((rig.metrics.database_up.get(), rig.metrics.buffered.get()), (0, 1));

    rig.run("DROP TRIGGER full").await;
    rig.store(runner, job("guid", "succeeded")).await;
    assert!(rig.records(false).await[0].is_complete && rig.metrics.database_up.get() == 1);

    (0..=CAPACITY).for_each(|number| {
        rig.recorder.tell(Subject::runner("ci", &number.to_string()), RunnerFacts::default());
    });
    assert_eq!(rig.metrics.dropped.get(), 1);
}

#[tokio::test]
async fn a_wrong_url_is_refused_without_being_quoted() {
    for url in ["mysql://a:secret@127.0.0.1/b", "postgres://a:secret/x@127.0.0.1/b", ""] {
        let flags =
            DatabaseFlags { sqlite: "unused".into(), database_url: Some(url.into()), retention_days: 1 };
        let error = format!("{:#}", Database::new(&flags, false).err().unwrap());
        assert!(error.contains("DATABASE_URL") && !error.contains("secret"), "{error}");
    }
}
