mod records;
mod reports;

use super::*;
use crate::time::at;

const GIB: f64 = 1024.0 * 1024.0 * 1024.0;

/// Made at 10, on a node at 40, started at 100, and ended well at 400.
fn pod() -> PodFacts {
    PodFacts {
        uid: "uid".into(),
        name: "linux-1".into(),
        pool: Some("linux".into()),
        image: Some("ghcr.io/actions/actions-runner:2.329.0".into()),
        requests: Resources { cpu: Some(2.0), memory_bytes: Some(4.0 * GIB), gpu: None },
        created_at: at(10),
        scheduled_at: Some(at(40)),
        started_at: Some(at(100)),
        ended_at: Some(at(400)),
        exit_code: Some(0),
        seen_at: at(400),
        gets_verdict: true,
        ..PodFacts::default()
    }
}

/// Assigned at 8, started at 105, and passed at 399.
fn job() -> JobFacts {
    JobFacts {
        id: Some("guid".into()),
        repository: Some("acme/web".into()),
        workflow: Some("ci.yaml".into()),
        run_id: Some(7),
        assigned_at: Some(at(8)),
        started_at: Some(at(105)),
        finished_at: Some(at(399)),
        result: Some("succeeded".into()),
        ..JobFacts::default()
    }
}

fn seen(pod: PodFacts) -> RunnerFacts {
    RunnerFacts { pods: vec![pod], ..RunnerFacts::default() }
}

fn told(job: JobFacts) -> RunnerFacts {
    RunnerFacts { jobs: vec![job], ..RunnerFacts::default() }
}

fn records(news: impl IntoIterator<Item = RunnerFacts>) -> Vec<Record> {
    let mut facts = RunnerFacts::default();
    news.into_iter().for_each(|it| facts.merge(it));
    facts.records("ci", Some("linux-1"))
}

fn only(news: impl IntoIterator<Item = RunnerFacts>) -> Record {
    let [record] = records(news).try_into().unwrap();
    record
}
