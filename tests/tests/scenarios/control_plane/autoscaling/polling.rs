//! Scaling by metrics, schedules and reservations.

use std::time::Duration;

use jiff::Timestamp;
use paddock_sim::NewJobs;
use paddock_tests::classic;

use super::{break_endpoint, cancel, impatient, wait_for_metric};
use crate::autoscaler::{autoscale, deploy_without_runners, wait_for_replicas};
use crate::prelude::*;

scenarios![
    the_queue_is_the_fallback_and_its_failure_blocks_nothing { own: Some(impatient) };
    in memory:
    the_busy_share_moves_a_pool_by_arcs_steps { own: Some(classic::values) },
    timers_fire_and_faults_are_conditions { own: Some(classic::values) },
];

const BUSY: &str = "PercentageRunnersBusy";
const QUEUE: &str = "TotalNumberOfQueuedAndInProgressWorkflowRuns";

fn in_seconds(seconds: u64) -> String {
    (paddock_clock::now() + Duration::from_secs(seconds)).strftime("%FT%TZ").to_string()
}

fn the_busy_share_moves_a_pool_by_arcs_steps(s: &Scenario) -> Result<()> {
    let pool = s.deploy("busy", 0, &json!({}))?;
    let jobs = pool.queue(pool.job().count(8).hold())?;
    pool.edit(&json!({"replicas": 10}))?;
    eventually(|| {
        let runners = s.api.list(kinds::CLASSIC_RUNNERS)?;
        let busy = runners.iter().filter(|runner| runner["status"]["busy"] == true).count();
        ensure!(busy == 8, "{busy} runners are busy");
        Ok(())
    })?;

    // The listing is what counts, whatever else fails.
    break_endpoint(s, Endpoint::ShowRateLimit)?;
    pool.wait_for_problem("GitHubUnavailable")?;
    let autoscaler = autoscale(s, "busy", &json!({"metrics": [{"type": BUSY}]}))?;
    wait_for_replicas(&pool, 13)?;
    s.github.clear_faults()?;
    wait_for_metric(s, Component::Controller, "horizontalrunnerautoscaler_runners_busy", 8)?;
    wait_for_metric(s, Component::Controller, "horizontalrunnerautoscaler_status_desired_replicas", 13)?;
    wait_for_metric(s, Component::Controller, "runnerdeployment_spec_replicas", 13)?;
    wait_for_metric(s, Component::Controller, "github_rate_limit", 5000)?;

    eventually(|| {
        let runners = s.api.list(kinds::CLASSIC_RUNNERS)?;
        let listed = runners.iter().filter(|runner| runner.count("/status/runnerId") > 0).count();
        ensure!(listed == 13, "{listed} runners are listed");
        Ok(())
    })?;
    // 8 of 13 is below this threshold and 8 of 9 is not, and 13 × 0.7 is 9.
    let shrinking = json!({"type": BUSY, "scaleUpThreshold": "0.95", "scaleDownThreshold": "0.7"});
    autoscaler.edit(&json!({"metrics": [shrinking]}))?;
    wait_for_replicas(&pool, 9)?;
    s.github.finish(&jobs).map(drop)
}

fn the_queue_is_the_fallback_and_its_failure_blocks_nothing(s: &Scenario) -> Result<()> {
    let pool = deploy_without_runners(s, "queue", &json!({}))?;
    let mut jobs = pool.queue(NewJobs::new("acme/web", &["self-hosted", "Linux", "QUEUE"]).count(3))?;
    jobs.extend(pool.queue(NewJobs::new("acme/web", &["queue", "gpu"]))?);
    let queue = json!({"type": QUEUE, "repositoryNames": ["web"]});
    let busy = json!({"type": BUSY, "scaleDownFactor": "0"});
    let autoscaler = autoscale(s, "queue", &json!({"metrics": [busy, queue]}))?;
    wait_for_replicas(&pool, 3)?;
    wait_for_metric(s, Component::Controller, "horizontalrunnerautoscaler_workflow_runs_queued", 3)?;
    autoscaler.wait_until_ready()?;
    assert_eq!(autoscaler.object()?.count("/status/queuedJobs"), 3);

    break_endpoint(s, Endpoint::ListWorkflowRuns)?;
    autoscaler.wait_for_problem("GitHubUnavailable")?;
    s.paddock.kill(Component::Controller);
    let before_restart = requests_to(s, Endpoint::ListWorkflowRuns)?;
    s.paddock.start(Component::Controller)?;
    wait_for_requests(s, Endpoint::ListWorkflowRuns, before_restart + 2)?;
    cancel(s, &jobs)?;
    let reservation = json!({"replicas": 2, "expirationTime": in_seconds(3600)});
    autoscaler.edit(&json!({"capacityReservations": [reservation]}))?;
    autoscaler.wait_for_problem("GitHubUnavailable")?;
    wait_for_replicas(&pool, 3 + 2)?;

    s.github.clear_faults()?;
    wait_for_replicas(&pool, 2)?;
    autoscaler.wait_until_ready()
}

fn timers_fire_and_faults_are_conditions(s: &Scenario) -> Result<()> {
    let reported = s.create_from_yaml(include_str!("../../node/reports/missing-target.yaml"))?;
    assert_mentions(
        &reported.wait_for_problem("TargetNotFound")?,
        &["RunnerDeployment", "no-such-deployment"],
    );
    reported.wait_for_event("TargetNotFound")?;

    let metric = json!({"type": BUSY, "scaleUpThreshold": "most"});
    let autoscaler = autoscale(s, "timed", &json!({"minReplicas": 3, "metrics": [metric]}))?;
    autoscaler.wait_for_problem("TargetNotFound")?;
    let pool = deploy_without_runners(s, "timed", &json!({}))?;
    assert_mentions(&autoscaler.wait_for_problem("InvalidSpec")?, &["scaleUpThreshold", "most"]);
    wait_for_replicas(&pool, 3)?;

    let rival = autoscale(s, "usurper", &json!({"scaleTargetRef": {"name": "timed"}, "minReplicas": 40}))?;
    assert_mentions(&rival.wait_for_problem("TargetContested")?, &["timed"]);
    rival.delete()?;

    // Nothing is polled any more, so only a timer can cause each of these.
    let (start, end) = (in_seconds(2), in_seconds(3600));
    let daily = json!({
        "startTime": start, "endTime": end, "minReplicas": 7, "recurrenceRule": {"frequency": "Daily"},
    });
    autoscaler.edit(&json!({"metrics": null, "scheduledOverrides": [daily]}))?;
    wait_for_replicas(&pool, 7)?;
    let summary = format!("min=3 time={} +0000 UTC", end.replace('T', " ").replace('Z', ""));
    eventually(|| {
        let status = &autoscaler.object()?["status"];
        ensure!(status["scheduledOverridesSummary"] == summary, "the status is {status}");
        Ok(())
    })?;

    autoscaler.edit(&json!({"capacityReservations": [{"replicas": 5, "expirationTime": end}]}))?;
    wait_for_replicas(&pool, 7 + 5)?;
    autoscaler.edit(&json!({"capacityReservations": [{"replicas": 5, "expirationTime": in_seconds(2)}]}))?;
    wait_for_replicas(&pool, 7)?;

    autoscaler.edit(&json!({"scaleDownDelaySecondsAfterScaleOut": 3600, "scheduledOverrides": null}))?;
    autoscaler.wait_until_ready()?;
    let scaled_out: Timestamp = autoscaler.object()?.text("/status/lastSuccessfulScaleOutTime").parse()?;
    assert_eq!(pool.object()?.count("/spec/replicas"), 7);
    let so_far = paddock_clock::now().duration_since(scaled_out).as_secs();
    autoscaler.edit(&json!({"scaleDownDelaySecondsAfterScaleOut": so_far + 2}))?;
    wait_for_replicas(&pool, 3)
}
