//! Scaling by `workflow_job` deliveries.

use std::time::Duration;

use paddock_sim::{DeliveryOutcome, NewJobs, RunnerGroup, Webhook, WebhookAction, WebhookEffect};
use paddock_tests::{Pool, classic};
use tokio::time::Instant;

use super::{break_endpoint, cancel, impatient, wait_for_metric};
use crate::autoscaler::{
    autoscale, autoscale_by_jobs, connect_webhook, deploy_without_runners, trigger, wait_for_replicas,
};
use crate::prelude::*;

scenarios![
    repeated_and_late_deliveries_start_one_runner_for_each_job { own: Some(classic::with_webhook) },
    a_job_reaches_the_nearest_autoscaler_and_stays_with_it { own: Some(classic::with_webhook) },
    a_backlog_outlasts_its_duration_and_refills_the_pool { own: Some(classic::with_webhook) },
    two_servers_lose_nothing_of_a_burst { own: Some(classic::with_webhook) },
    a_stopping_server_takes_deliveries_until_load_balancers_have_dropped_it {
        own: Some(classic::with_webhook)
    },
    lost_deliveries_are_made_up_for { own: Some(impatient) },
    a_job_that_was_never_announced_starts_in_a_repository_that_was_never_seen { own: Some(impatient) },
];

fn disturb(s: &Scenario, action: WebhookAction, effect: WebhookEffect) -> Result<()> {
    s.github.fault(Fault::Webhook { action: Some(action), effect, times: None })
}

/// Waits until no delivery is under way, and returns every answer so far.
fn answers(s: &Scenario) -> Result<Vec<(u16, String)>> {
    let deliveries = eventually(|| {
        let deliveries = s.github.state()?.deliveries;
        ensure!(
            !deliveries.iter().any(|it| matches!(it.outcome, DeliveryOutcome::Pending)),
            "some are pending"
        );
        Ok(deliveries)
    })?;
    let answer = |outcome| match outcome {
        DeliveryOutcome::Answered { status, body } => Ok((status, body)),
        other => Err(anyhow::anyhow!("a delivery got no answer: {other:?}")),
    };
    deliveries.into_iter().map(|it| answer(it.outcome)).collect()
}

fn open_jobs(autoscaler: &Pool) -> Result<usize> {
    let jobs = &autoscaler.object()?["status"]["jobs"];
    Ok(jobs.as_object().into_iter().flatten().filter(|(_, job)| job["endedAt"].is_null()).count())
}

fn repeated_and_late_deliveries_start_one_runner_for_each_job(s: &Scenario) -> Result<()> {
    let webhook = Webhook { form: true, ..Webhook::new(&s.paddock.webhook_url()?, &s.github.webhook_secret) };
    s.github.steer(async |it| it.set_webhook(Some(webhook)).await)?;
    disturb(s, WebhookAction::Queued, WebhookEffect::Repeat)?;
    disturb(s, WebhookAction::InProgress, WebhookEffect::Reorder)?;
    disturb(s, WebhookAction::Completed, WebhookEffect::Repeat)?;
    let pool = s.deploy_set("builders", 0, &json!({}))?;
    let spec = json!({"scaleTargetRef": {"kind": "RunnerSet"}, "scaleDownDelaySecondsAfterScaleOut": 600});
    let autoscaler = autoscale_by_jobs(s, "builders", &spec)?;

    let jobs = pool.queue(pool.job().count(4).hold())?;
    pool.wait_for_runners(4)?;
    s.paddock.kill(Component::Controller);
    s.paddock.start(Component::Controller)?;
    s.github.finish(&jobs)?;
    wait_for_replicas(&pool, 0)?;
    s.nothing_left()?;

    assert!(answers(s)?.iter().all(|(status, _)| *status == 200));
    assert_eq!((pool.object()?.count("/status/runnersCreated"), open_jobs(&autoscaler)?), (4, 0));
    assert_eq!(autoscaler.object()?.count("/metadata/generation"), 1);
    wait_for_metric(s, Component::Webhook, "paddock_webhook_deliveries_total", 4 * (2 + 1 + 2))?;
    let page = s.paddock.metrics(Component::Webhook)?;
    let completed = page.lines().filter(|it| it.starts_with("github_workflow_jobs_completed_total{"));
    assert_eq!(completed.filter_map(|it| it.rsplit(' ').next()?.parse::<u32>().ok()).sum::<u32>(), 4);
    Ok(())
}

fn a_job_reaches_the_nearest_autoscaler_and_stays_with_it(s: &Scenario) -> Result<()> {
    connect_webhook(s)?;
    break_endpoint(s, Endpoint::ListWorkflowRuns)?;
    for (name, repository) in [("docs", "acme/docs"), ("ml", "acme/ml")] {
        let group =
            RunnerGroup { name: name.into(), enterprise: false, repositories: Some(vec![repository.into()]) };
        s.github.steer(async |it| it.set_group(group).await)?;
    }
    autoscale(s, "aimless", &trigger("10m"))?.wait_for_problem("TargetNotFound")?;
    let mut pools = Vec::new();
    for (name, runner) in [
        ("docs", json!({"group": "docs", "labels": ["gpu"]})),
        ("ml", json!({"group": "ML", "labels": ["gpu"]})),
        ("web", json!({"organization": null, "repository": "Acme/Web", "labels": ["gpu", "big"]})),
        ("shared", json!({"organization": null, "enterprise": "megacorp", "labels": ["big"]})),
    ] {
        pools.push((deploy_without_runners(s, name, &runner)?, autoscale_by_jobs(s, name, &json!({}))?));
    }
    let queue = |repository, labels: &[&str]| {
        let jobs = s.github.steer(async |it| it.queue(NewJobs::new(repository, labels)).await)?;
        anyhow::Ok((jobs, answers(s)?.pop().context("no delivery")?))
    };

    let mut jobs = Vec::new();
    for (repository, labels, expected) in [
        ("acme/web", &["Self-Hosted", "Linux", "X64", "BIG"][..], " on web"),
        ("acme/ml", &["gpu"], " on ml"),
        ("acme/ml", &["big"], " on shared"),
        ("acme/other", &["gpu"], "no horizontalrunnerautoscaler"),
        ("acme/web", &["gpu", "windows"], "no horizontalrunnerautoscaler"),
    ] {
        let (queued, (status, text)) = queue(repository, labels)?;
        ensure!(status == 200 && text.contains(expected), "{repository} {labels:?}: {status} {text}");
        jobs.extend(queued);
    }
    assert_eq!(requests_to(s, Endpoint::ListRunnerGroups)?, 2);
    pools.iter().zip([0, 1, 1, 1]).try_for_each(|((pool, _), replicas)| wait_for_replicas(pool, replicas))?;

    pools[2].0.edit(&json!({"template": {"spec": {"labels": ["renamed"]}}}))?;
    cancel(s, &jobs)?;
    pools.iter().try_for_each(|(pool, _)| wait_for_replicas(pool, 0))?;

    disturb(s, WebhookAction::Queued, WebhookEffect::WrongSignature)?;
    let (forged, (status, _)) = queue("acme/ml", &["gpu"])?;
    assert_eq!((status, open_jobs(&pools[1].1)?), (401, 0));
    cancel(s, &forged)
}

/// Nothing is polled and no delivery comes later, so only the jobs that were noted at first can bring runners.
fn a_backlog_outlasts_its_duration_and_refills_the_pool(s: &Scenario) -> Result<()> {
    connect_webhook(s)?;
    break_endpoint(s, Endpoint::ListWorkflowRuns)?;
    let pool = s.deploy("narrow", 0, &json!({}))?;
    autoscale_by_jobs(s, "narrow", &paddock_tests::merged(&trigger("1s"), &json!({"maxReplicas": 2})))?;
    pool.run(pool.job().count(8).run("sleep 1"))?;
    wait_for_replicas(&pool, 0)?;
    assert_eq!(s.history.peak(kinds::PODS), 2);
    s.nothing_left()
}

fn two_servers_lose_nothing_of_a_burst(s: &Scenario) -> Result<()> {
    // Without listings, only the deliveries can bring jobs.
    break_endpoint(s, Endpoint::ListWorkflowRuns)?;
    let (_second, second_url) = s.paddock.start_second_webhook()?;
    let servers = [s.paddock.webhook_url()?, second_url];
    let pool = deploy_without_runners(s, "matrix", &json!({}))?;
    let autoscaler = autoscale_by_jobs(s, "matrix", &json!({}))?;
    let queue_at = |server: &str, count| {
        s.github.deliver_to(server)?;
        pool.queue(pool.job().count(count).one_run())
    };

    // A slow machine may cost some deliveries their acknowledgement, but none its effect.
    let check_acknowledged_are_stored = || {
        answers(s)?;
        let (deliveries, stored) = (s.github.state()?.deliveries, autoscaler.object()?);
        for delivery in deliveries.iter().filter(|it| it.succeeded()) {
            let field = if delivery.action == WebhookAction::Completed { "endedAt" } else { "seenAt" };
            ensure!(
                !stored.text(&format!("/status/jobs/{}/{field}", delivery.job)).is_empty(),
                "{delivery:?}"
            );
        }
        Ok(deliveries.len())
    };

    for server in &servers {
        queue_at(server, 128)?;
    }
    assert_eq!(check_acknowledged_are_stored()?, 256);
    wait_for_replicas(&pool, 256)?;

    for round in 1..=10 {
        let jobs = queue_at(&servers[round % 2], 100)?;
        s.github.deliver_to(&servers[(round + 1) % 2])?;
        cancel(s, &jobs[50..])?;
        assert_eq!(check_acknowledged_are_stored()?, 256 + round * 150);
    }
    wait_for_replicas(&pool, 256 + 500)?;
    assert_mentions(&autoscaler.wait_for_warning("JobsUnverified")?, &["acme/web"]);

    let writes = s.requests()?.into_iter().filter(|it| it.verb == "patch" && it.user.ends_with("-webhook"));
    ensure!(writes.count() < 1500 / 2, "deliveries did not share writes");
    Ok(())
}

fn a_stopping_server_takes_deliveries_until_load_balancers_have_dropped_it(s: &Scenario) -> Result<()> {
    connect_webhook(s)?;
    break_endpoint(s, Endpoint::ListWorkflowRuns)?;
    let pool = deploy_without_runners(s, "ci", &json!({}))?;
    autoscale_by_jobs(s, "ci", &json!({}))?;

    std::thread::scope(|scope| {
        let stopping = scope.spawn(|| s.paddock.stop(Component::Webhook));
        let (signalled, mut jobs) = (Instant::now(), 0);
        while signalled.elapsed() < Duration::from_secs(6) {
            jobs += pool.queue(pool.job())?.len();
            ensure!(answers(s)?.iter().all(|(status, _)| *status == 200), "a delivery was refused");
            wait_for_replicas(&pool, jobs)?;
        }
        stopping.join().ok().context("the stop panicked")?
    })?;
    s.paddock.start(Component::Webhook)
}

fn lost_deliveries_are_made_up_for(s: &Scenario) -> Result<()> {
    connect_webhook(s)?;
    let stuck = deploy_without_runners(s, "stuck", &json!({}))?;
    let waiting = autoscale_by_jobs(s, "stuck", &trigger("1s"))?;
    let working = s.deploy("working", 0, &json!({"organization": null, "repository": "acme/api"}))?;
    autoscale_by_jobs(s, "working", &json!({}))?;
    disturb(s, WebhookAction::Completed, WebhookEffect::Drop)?;

    // The job outlives its duration for as long as GitHub says that it is queued.
    let jobs = stuck.queue(stuck.job())?;
    wait_for_requests(s, Endpoint::ShowJob, 1)?;
    disturb(s, WebhookAction::Queued, WebhookEffect::Drop)?;
    working.run(NewJobs::new("acme/api", &["working"]))?;
    wait_for_replicas(&working, 0)?;
    assert_eq!((open_jobs(&waiting)?, stuck.object()?.count("/spec/replicas")), (1, 1));

    cancel(s, &jobs)?;
    wait_for_replicas(&stuck, 0)?;
    s.nothing_left()
}

/// The simulator delivers nothing at all here.
fn a_job_that_was_never_announced_starts_in_a_repository_that_was_never_seen(s: &Scenario) -> Result<()> {
    let began = tokio::time::Instant::now();
    let near = s.deploy("near", 0, &json!({}))?;
    let far = s.deploy("far", 0, &json!({"organization": null, "enterprise": "megacorp"}))?;
    for name in ["near", "far"] {
        autoscale_by_jobs(s, name, &json!({}))?;
    }
    let jobs =
        [near.queue(NewJobs::new("acme/new", &["near"]))?, far.queue(NewJobs::new("acme/new", &["far"]))?];
    s.github.wait_until_passed(&jobs.concat())?;

    let state = s.github.state()?;
    let searches = [Endpoint::ListRepositories, Endpoint::ListWorkflowRuns, Endpoint::ListRunJobs];
    let requests: u64 = searches.map(|it| state.requests_to(it)).iter().sum();
    // Each autoscaler has a request every four seconds, and pauses after a round rather than before it.
    ensure!(requests <= 2 * (began.elapsed().as_secs() / 4 + 6), "{:?}", state.requests);
    Ok(())
}
