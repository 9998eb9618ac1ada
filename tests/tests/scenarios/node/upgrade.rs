//! `helm upgrade` of Paddock itself.

use crate::prelude::*;

scenarios![an_upgrade_during_a_burst_loses_no_job_and_restarts_no_runner { alone: true }];

const BATCH: u32 = 4;

fn an_upgrade_during_a_burst_loses_no_job_and_restarts_no_runner(s: &Scenario) -> Result<()> {
    s.paddock.upgrade(&json!({"replicas": 2}))?;
    let before = s.paddock.api.list(kinds::PODS)?;
    let set = s.serve("ci", &json!({"maxRunners": BATCH + 1}))?;
    let spare = s.serve("spare", &json!({"minRunners": 1}))?;
    let idle = spare.wait_for_runners(1)?.remove(0);
    let (long_job, busy) = set.start_long_job()?;
    let busy = s.api.get(kinds::PODS, &busy)?;

    let mut jobs = 0;
    std::thread::scope(|scope| {
        let changes = json!({"replicas": 2, "podAnnotations": {"release": "next"}});
        let upgrade = scope.spawn(move || s.paddock.upgrade(&changes));
        while !upgrade.is_finished() {
            jobs += set.run(set.job().count(BATCH))?.len();
        }
        upgrade.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    set.run_jobs(BATCH)?;
    println!("{jobs} jobs ran during the upgrade");

    let after = s.paddock.api.list(kinds::PODS)?;
    assert!(names(&after).iter().all(|pod| !names(&before).contains(pod)), "a pod of Paddock's stayed");
    for pod in [idle, busy] {
        assert_still_running(s, pod.name())?;
        assert_eq!(s.api.get(kinds::PODS, pod.name())?["metadata"]["uid"], pod["metadata"]["uid"]);
    }
    s.github.finish(&[long_job]).map(drop)
}
