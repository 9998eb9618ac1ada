//! The pool follows demand between its limits, and costs the API server little.

use std::ops::RangeInclusive;
use std::time::Duration;

use paddock_sim::{MessageEffect, MessageKind, Settings};
use paddock_tests::cluster::Request;
use tokio::time::Instant;

use crate::prelude::*;

scenarios![
    a_burst_costs_one_runner_and_eleven_writes_for_each_job,
    a_job_costs_twelve_writes,
    an_idle_scale_set_writes_nothing;
    in memory:
    spare_runners_come_on_top_of_jobs_up_to_the_maximum,
    a_burst_past_githubs_limit_on_registrations_is_paced,
    runners_that_end_before_github_says_so_are_not_replaced,
    scaling_down_spares_a_runner_that_is_not_known_to_be_busy,
    limits_that_keep_changing_under_load_fail_no_job,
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

/// Changes of the target serve many jobs each.
fn a_burst_costs_one_runner_and_eleven_writes_for_each_job(s: &Scenario) -> Result<()> {
    const JOBS: usize = 40;
    let set = s.serve("ci", &json!({}))?;
    let (start, started) = (s.requests()?.len(), Instant::now());
    let jobs = set.queue(set.job().count(JOBS.try_into()?).hold())?;
    for pod in set.wait_for_runners(JOBS)? {
        set.wait_for_runner_field(pod.name(), "/status/jobId")?;
        set.wait_for_runner_field(pod.name(), "/status/phase")?;
    }
    s.github.finish(&jobs)?;
    s.nothing_left()?;
    assert_eq!(usize::try_from(s.github.state()?.total_registrations)?, JOBS);
    assert_writes(s, start, started, 9 * JOBS..=11 * JOBS)
}

/// Paddock stays under GitHub's usual limit by itself. This one is lower, so GitHub has to refuse.
fn a_burst_past_githubs_limit_on_registrations_is_paced(s: &Scenario) -> Result<()> {
    let registration_window = Duration::from_secs(8);
    let limited = Settings { registration_limit: 4, registration_window, ..Settings::default() };
    s.github.steer(async |it| it.configure(limited).await)?;
    let set = s.serve("ci", &json!({}))?;
    let jobs = set.queue(set.job().count(8).hold())?;
    set.wait_for_runners(8)?;
    assert!(requests_to(s, Endpoint::GenerateJitConfig)? > 8, "GitHub refused none");
    s.github.finish(&jobs)?;
    s.nothing_left()?;

    assert_eq!(s.history.objects(kinds::RUNNERS).len(), 8, "none failed and was replaced");
    assert_eq!(s.github.state()?.total_registrations, 8);
    let asked = requests_to(s, Endpoint::GenerateJitConfig)?;
    assert!(asked <= 16, "{asked} requests: those that were refused did not wait as long as they were told");
    set.wait_until_ready()
}

/// Until the messages come, the target still includes their jobs.
fn runners_that_end_before_github_says_so_are_not_replaced(s: &Scenario) -> Result<()> {
    let effect = MessageEffect::Delay(Duration::from_secs(2));
    s.github.fault(Fault::Message { kind: Some(MessageKind::JobCompleted), effect, times: None })?;
    let set = s.serve("ci", &json!({}))?;
    let jobs = set.queue(set.job().count(3).hold())?;
    for pod in set.wait_for_runners(3)? {
        set.wait_for_runner_field(pod.name(), "/status/jobId")?;
    }

    s.github.finish(&jobs)?;
    eventually(|| {
        let target = s.api.get(kinds::POOLS, "ci")?.count("/spec/replicas");
        ensure!(target == 0, "the target is {target}");
        Ok(())
    })?;
    s.nothing_left()?;
    assert_eq!(s.history.objects(kinds::RUNNERS).len(), 3, "a runner was made for a job that had ended");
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

fn writes_since(s: &Scenario, start: usize) -> Result<Vec<Request>> {
    Ok(s.requests()?.into_iter().skip(start).filter(Request::is_work).collect())
}

/// One job at a time is the dearest case, since no write serves two.
///
/// The target goes up and down (2); a runner, a Secret and a pod come and go (6); the runner is running and
/// busy (2), and loses its finalizers (1); the pod is labelled with its job (1).
fn a_job_costs_twelve_writes(s: &Scenario) -> Result<()> {
    const JOBS: usize = 4;
    let set = s.serve("ci", &json!({}))?;
    // These follow the conditions that they announce, and are no job's.
    eventually(|| {
        let events = s.api.list(kinds::EVENTS)?;
        let is_sent = |reason: &&str| events.iter().any(|event| event["reason"] == *reason);
        ensure!(["Applied", "Listening"].iter().all(is_sent), "the set has not been announced");
        Ok(())
    })?;
    let (start, started) = (s.requests()?.len(), Instant::now());
    for _ in 0..JOBS {
        let (job, runner) = set.start_long_job()?;
        set.wait_for_runner_field(&runner, "/status/jobId")?;
        s.github.finish(&[job])?;
        s.nothing_left()?;
    }
    assert_writes(s, start, started, 9 * JOBS..=12 * JOBS)
}

/// The counts in the sets' status cost time, not jobs, so they have a bound of their own.
fn assert_writes(s: &Scenario, start: usize, started: Instant, bounds: RangeInclusive<usize>) -> Result<()> {
    // How many writes lose a race and are repeated depends on the machine.
    let stored = writes_since(s, start)?.into_iter().filter(|it| it.status < 300);
    let (counts, rest): (Vec<_>, Vec<_>) = stored.partition(|it| it.resource.ends_with("runnersets/status"));
    assert!(bounds.contains(&rest.len()), "{} writes, not {bounds:?}: {rest:#?}", rest.len());
    let seconds = usize::try_from(started.elapsed().as_secs())? + 2;
    assert!(counts.len() <= 2 * seconds, "each set's counts may be written once a second: {counts:#?}");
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
