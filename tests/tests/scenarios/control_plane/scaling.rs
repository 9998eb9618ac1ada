//! The pool follows demand between its limits, and costs the API server little.

use std::time::Duration;

use paddock_sim::Settings;

use crate::prelude::*;

scenarios![
    spare_runners_come_on_top_of_jobs_up_to_the_maximum,
    a_burst_gets_one_runner_for_each_job,
    scaling_down_spares_a_runner_that_is_not_known_to_be_busy,
    limits_that_keep_changing_under_load_fail_no_job,
    a_job_costs_fewer_writes_than_under_arc,
    an_idle_scale_set_writes_nothing,
];

fn spare_runners_come_on_top_of_jobs_up_to_the_maximum(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 2, "maxRunners": 4}))?;
    set.wait_for_runners(2)?;
    let mut jobs = vec![set.start_long_job()?.0];
    set.wait_for_runners(3)?;

    jobs.extend(set.queue(set.job().count(6).hold())?);
    set.wait_for_runners(4)?;
    assert_eq!(set.at_github()?.capacity, Some(4));
    eventually(|| {
        let status = set.object()?["status"].clone();
        ensure!(status["currentRunners"] == 4 && status["runningEphemeralRunners"] == 4, "{status}");
        Ok(())
    })?;

    s.github.finish(&jobs)?;
    set.wait_for_runners(2)?;
    assert_eq!(s.history.peak(kinds::PODS), 4);
    Ok(())
}

fn a_burst_gets_one_runner_for_each_job(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let jobs = set.queue(set.job().count(40).hold())?;
    set.wait_for_runners(40)?;
    s.github.finish(&jobs)?;
    s.nothing_left()?;
    assert_eq!(s.github.state()?.total_registrations, 40);
    Ok(())
}

fn scaling_down_spares_a_runner_that_is_not_known_to_be_busy(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"minRunners": 2}))?;
    withhold_job_starts(s)?;
    let (job, runner) = set.start_long_job()?;
    set.wait_for_runners(3)?;

    set.edit(&json!({"minRunners": 0, "maxRunners": 0}))?;
    wait_for_requests(s, Endpoint::RemoveRunner, 3)?;
    assert_eq!(names(&set.wait_for_runners(1)?), [runner]);
    s.github.finish(&[job])?;
    s.nothing_left()
}

fn limits_that_keep_changing_under_load_fail_no_job(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let mut jobs = Vec::new();
    for (min, max) in [(6, 8), (0, 2), (5, 5), (0, 1), (0, 6)] {
        set.edit(&json!({"minRunners": min, "maxRunners": max}))?;
        let batch = set.queue(set.job().count(4).run("sleep 0.5"))?;
        s.github.wait_until_passed(&batch[..1])?;
        jobs.extend(batch);
    }
    s.github.wait_until_passed(&jobs)?;
    s.nothing_left()
}

fn writes_since(s: &Scenario, start: usize) -> Result<Vec<String>> {
    Ok(s.requests()?.iter().skip(start).filter(|it| it.is_work()).map(|it| format!("{it:?}")).collect())
}

/// One job at a time is the dearest case, since no write serves two. By its source, ARC needs 20 writes for it.
fn a_job_costs_fewer_writes_than_under_arc(s: &Scenario) -> Result<()> {
    const JOBS: usize = 4;
    let set = s.serve("ci", &json!({}))?;
    let start = s.requests()?.len();
    for _ in 0..JOBS {
        let (job, runner) = set.start_long_job()?;
        set.wait_for_runner_field(&runner, "/status/jobId")?;
        s.github.finish(&[job])?;
        s.nothing_left()?;
    }
    let writes = writes_since(s, start)?;
    assert!(writes.len() < 20 * JOBS, "{} writes for {JOBS} jobs: {writes:#?}", writes.len());
    Ok(())
}

fn an_idle_scale_set_writes_nothing(s: &Scenario) -> Result<()> {
    let settings = Settings { poll_hold: Duration::from_secs(1), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    let set = s.serve("ci", &json!({"minRunners": 2}))?;
    set.run_jobs(1)?;
    set.wait_for_runners(2)?;

    // The job's last writes may fall into a first attempt. Writes that keep coming fall into all.
    eventually(|| {
        let start = s.requests()?.len();
        wait_for_requests(s, Endpoint::Poll, requests_to(s, Endpoint::Poll)? + 10)?;
        let writes = writes_since(s, start)?;
        ensure!(writes.is_empty(), "during ten empty polls: {writes:#?}");
        Ok(())
    })
}
