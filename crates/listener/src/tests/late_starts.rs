//! GitHub holds a poll through a job's start, and perhaps through its end.

use std::time::Duration;

use paddock_sim::{Effect, Endpoint, Fault, MessageEffect, MessageKind, Settings};
use tokio::time::Instant;

use super::rig::Rig;

/// Two cut polls, which is well below the 50 seconds of a held one.
const PROMPTLY: Duration = Duration::from_secs(11);

async fn assert_start_is_heard_promptly(rig: &Rig) {
    let since = Instant::now();
    rig.wait_for("runner", "/status/jobRepositoryName", "acme/web").await;
    assert!(since.elapsed() < PROMPTLY, "it took {:?}", since.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_start_is_heard_promptly_with_no_refresh_and_no_failure() {
    let rig = Rig::start(Settings::default()).await;
    rig.queue(1).await;
    rig.wait_for_replicas(1).await;
    // A session's first message is checked by a refresh, which is over by then.
    let polls = rig.drained().await.requests_to(Endpoint::Poll);
    let before = rig.github_until("a cut poll", |state| state.requests_to(Endpoint::Poll) > polls + 1).await;

    let _runner = rig.start_runner("runner").await;
    assert_start_is_heard_promptly(&rig).await;
    let refreshes = [before, rig.drained().await].map(|it| it.requests_to(Endpoint::RefreshSession));
    assert_eq!(refreshes[0], refreshes[1]);
    assert_eq!(rig.written("listener", "/status/conditions/0/status"), ["True"]);
}

#[tokio::test(start_paused = true)]
async fn a_warm_runners_start_is_heard_although_the_counts_say_that_no_job_waits() {
    let rig = Rig::start(Settings::default()).await;
    let _runner = rig.start_runner("runner").await;
    rig.github_until("an idle runner", |state| state.requests_to(Endpoint::RunnerPoll) > 0).await;
    let effect = MessageEffect::Delay(Duration::from_secs(4));
    rig.fault(Fault::Message { kind: Some(MessageKind::JobStarted), effect, times: None }).await;
    rig.queue(1).await;
    assert_start_is_heard_promptly(&rig).await;
}

#[tokio::test(start_paused = true)]
async fn a_queue_that_is_slower_than_the_cut_still_delivers() {
    let rig = Rig::start(Settings::default()).await;
    rig.fault(Fault::always(Endpoint::Poll, Effect::Slow(Duration::from_secs(6)))).await;
    rig.queue(1).await;
    rig.wait_for_replicas(1).await;
    let _runner = rig.start_runner("runner").await;
    rig.wait_for("runner", "/status/jobRepositoryName", "acme/web").await;
}

#[tokio::test(start_paused = true)]
async fn once_an_end_has_come_late_the_next_does_not_wait_for_its_poll() {
    let hold = |poll_hold| Settings { poll_hold, ..Settings::default() };
    let rig = Rig::start(hold(Duration::from_secs(3))).await;
    rig.fault(Fault::LateCompletions).await;
    let _runners = (rig.start_runner("first").await, rig.start_runner("second").await);
    let jobs = rig.queue(2).await;
    rig.wait_for("first", "/status/jobRepositoryName", "acme/web").await;
    rig.wait_for("second", "/status/jobRepositoryName", "acme/web").await;

    for (job, left) in jobs.into_iter().zip([1, 0]) {
        let polls = rig.drained().await.requests_to(Endpoint::Poll);
        rig.github_until("an empty poll", |state| state.requests_to(Endpoint::Poll) > polls + 1).await;
        rig.control().release(&[job]).await.unwrap();
        rig.wait_for_replicas(left).await;
        rig.control().configure(hold(Duration::from_hours(1))).await.unwrap();
    }
}
