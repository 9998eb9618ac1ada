//! GitHub's message queue fails, or miscounts.

use crate::prelude::*;

scenarios![
    the_listener_outlives_a_lost_session_a_conflict_and_failing_polls;
    in memory:
    jobs_that_github_assigns_but_does_not_count_are_run_and_reported,
];

fn jobs_that_github_assigns_but_does_not_count_are_run_and_reported(s: &Scenario) -> Result<()> {
    let none = Effect::Set { pointer: "/statistics/totalAssignedJobs".into(), value: 0.into() };
    s.github.fault(Fault::always(Endpoint::RefreshSession, none))?;
    s.github.fault(Fault::ZeroStatistics { times: None })?;
    s.github.fault(Fault::times(
        1,
        Endpoint::CreateSession,
        Effect::Set { pointer: "/statistics".into(), value: Value::Null },
    ))?;
    let set = s.serve("ci", &json!({}))?;
    // Without a count the listener asks again as soon as the queue is quiet, which shows that it has caught up.
    wait_for_requests(s, Endpoint::RefreshSession, 1)?;

    let (job, _) = set.start_long_job()?;
    assert_mentions(&set.wait_for_warning("JobCountDisputed")?, &["counts none"]);
    s.github.finish(&[job])?;
    eventually(|| set.object()?.condition("Warning").is_none().then_some(()).context("the warning stays"))?;
    s.nothing_left()
}

/// That the process never ends is among the checks after every scenario.
fn the_listener_outlives_a_lost_session_a_conflict_and_failing_polls(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({}))?;
    let troubles =
        [(Endpoint::CreateSession, 409, "SessionConflict"), (Endpoint::Poll, 502, "GitHubUnavailable")];
    for (endpoint, status, reason) in troubles {
        s.github.fault(Fault::always(endpoint, Effect::status(status)))?;
        s.github.fault(Fault::DropSession("ci".into()))?;
        set.wait_for_problem(reason)?;
        s.github.clear_faults()?;
        set.run_jobs(1)?;
        set.wait_until_ready()?;
    }

    s.paddock.stop(Component::Listener)?;
    ensure!(set.at_github()?.session.is_none(), "a listener that stopped has kept its session");
    s.paddock.start(Component::Listener)
}
