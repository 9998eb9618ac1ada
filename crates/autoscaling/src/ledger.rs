//! The engine's ledger, as an autoscaler's `status.jobs`.

use jiff::Timestamp;
use paddock_api::{HorizontalRunnerAutoscaler, JobRecord};
use paddock_engine::autoscale::ledger::{Ledger, Record};
use paddock_engine::warm::Run;
use serde_json::{Map, Value, json};

pub fn read(autoscaler: &HorizontalRunnerAutoscaler) -> Ledger {
    let stored = autoscaler.status.iter().flat_map(|status| &status.jobs);
    let records = stored.filter_map(|(id, record)| {
        let JobRecord { repository, run, seen_at, runner, ended_at } = record.clone();
        Some((
            id.parse().ok()?,
            Record { repository, run: run.map(Run), seen_at: seen_at.unwrap_or_default(), runner, ended_at },
        ))
    });
    Ledger(records.collect())
}

/// A merge patch of the autoscaler's status. It has only the fields that were filled in, so it cannot undo
/// what another writer did meanwhile. The exception is a job that the audit has revived, which starts afresh.
pub fn patch(before: &Ledger, after: &Ledger) -> Value {
    let removed =
        before.0.keys().filter(|id| !after.0.contains_key(id)).map(|id| (id.to_string(), Value::Null));
    let changed = after.0.iter().filter(|(id, new)| before.0.get(id) != Some(new)).map(|(id, new)| {
        let old = before.0.get(id).cloned().unwrap_or_default();
        let filled_in = JobRecord {
            repository: if old.repository.is_empty() { new.repository.clone() } else { String::new() },
            run: new.run.filter(|_| old.run.is_none()).map(|it| it.0),
            seen_at: (old.seen_at != new.seen_at).then(|| whole_seconds(new.seen_at)),
            runner: new.runner.clone().filter(|_| old.runner.is_none()),
            ended_at: new.ended_at.filter(|_| old.ended_at.is_none()).map(whole_seconds),
        };
        let mut fields = json!(filled_in);
        let is_revived = old.ended_at.is_some() && new.ended_at.is_none();
        if let Some(fields) = fields.as_object_mut().filter(|_| is_revived) {
            fields.extend([("endedAt".into(), Value::Null), ("runner".into(), json!(new.runner))]);
        }
        (id.to_string(), fields)
    });
    json!({ "status": { "jobs": removed.chain(changed).collect::<Map<_, _>>() } })
}

fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}

#[cfg(test)]
mod tests {
    use paddock_api::MAX_JOB_RECORDS;
    use paddock_engine::autoscale::ledger::{LONGEST_REPOSITORY, LONGEST_RUNNER, MAX_ENDED, MAX_OPEN, News};

    use super::*;

    #[test]
    fn a_patch_has_only_what_is_new() {
        let stored = json!({ "metadata": {}, "spec": {}, "status": { "jobs": {
            "1": { "repository": "acme/app", "seenAt": "2026-01-01T00:00:00Z" },
            "2": { "repository": "acme/app", "endedAt": "2026-01-01T00:00:00Z" },
            "3": { "repository": "acme/app", "seenAt": "2026-01-01T00:00:00Z" },
        } } });
        let before = read(&serde_json::from_value(stored).unwrap());
        let (mut after, now) = (before.clone(), "2026-01-01T01:00:00.5Z".parse().unwrap());
        let started = News {
            id: 1,
            repository: "acme/app".into(),
            run: None,
            runner: Some("one".into()),
            completed: false,
        };
        after.record(&[started.clone(), News { id: 4, runner: None, ..started }], now);
        after.tidy(now);

        let new = json!({ "repository": "acme/app", "seenAt": "2026-01-01T01:00:00Z" });
        assert_eq!(
            patch(&before, &after)["status"]["jobs"],
            json!({ "1": { "runner": "one" }, "2": null, "4": new })
        );
    }

    #[test]
    fn a_revived_job_loses_its_end_and_its_runner() {
        let queued = Record { repository: "acme/app".into(), ..Record::default() };
        let ended = Record { runner: Some("one".into()), ended_at: Some(Timestamp::MAX), ..queued.clone() };
        let revived = patch(&Ledger([(1, ended)].into()), &Ledger([(1, queued)].into()));
        assert_eq!(revived["status"]["jobs"], json!({ "1": { "endedAt": null, "runner": null } }));
    }

    #[test]
    fn the_largest_ledger_leaves_room_in_an_etcd_object() {
        const { assert!(MAX_OPEN + MAX_ENDED < MAX_JOB_RECORDS) };
        let record = Record {
            repository: "r".repeat(LONGEST_REPOSITORY),
            run: Some(Run(1 << 46)),
            seen_at: Timestamp::MAX,
            runner: Some("n".repeat(LONGEST_RUNNER)),
            ended_at: Some(Timestamp::MAX),
        };
        let ledger = Ledger((0..).map(|n| (i64::MAX - n, record.clone())).take(MAX_JOB_RECORDS).collect());
        let (size, etcd_limit) = (patch(&Ledger::default(), &ledger).to_string().len(), 1536 * 1024);
        assert!(size + 128 * 1024 < etcd_limit, "{size} bytes");
    }
}
