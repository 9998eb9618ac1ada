//! Whatever fails, a pool stays within its size and says why.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::classic;

use super::{impatient, pod_starts};
use crate::prelude::*;

scenarios![
    a_pool_that_github_or_the_hook_is_silent_about_keeps_its_size { own: Some(impatient) };
    in memory:
    dying_images_start_few_pods_and_short_jobs_are_no_failure { own: Some(classic::values) },
    a_pod_that_outwaited_its_token_registers { own: Some(classic::values) },
];

fn dying_images_start_few_pods_and_short_jobs_are_no_failure(s: &Scenario) -> Result<()> {
    let dying = |code: u8| {
        let command = json!(["sh", "-c", format!("echo no such certificate >&2; exit {code}")]);
        s.deploy(&format!("exit-{code}"), 3, &json!({"containers": [{"name": "runner", "command": command}]}))
    };
    let pools = [dying(0)?, dying(1)?];

    let healthy = s.deploy("healthy", 2, &json!({}))?;
    healthy.run(healthy.job().run("sleep 1").count(12))?;
    healthy.run_jobs(12)?;
    healthy.wait_for_runners(2)?;
    for version in s.history.versions(kinds::RUNNER_DEPLOYMENTS, "healthy") {
        assert!(!version["status"].to_string().contains("RunnerFailed"), "{}", version["status"]);
    }

    // The pauses only grow, so the last one seen bounds how many more pods fit in the first two minutes.
    for (code, pool) in pools.iter().enumerate() {
        assert_mentions(
            &pool.wait_for_problem("RunnerFailed")?,
            &["no such certificate", &format!("code {code}")],
        );
        eventually(|| {
            let starts = pod_starts(s, pool);
            let [first, .., before, last] = starts[..] else { anyhow::bail!("there are too few pods yet") };
            let left = Duration::from_mins(2).saturating_sub(last - first);
            let to_come = left.as_millis() / (last - before).as_millis().max(1);
            ensure!(
                starts.len() as u128 + to_come <= 10,
                "{} pods so far, and room for {to_come}",
                starts.len()
            );
            Ok(())
        })?;
    }
    Ok(())
}

fn a_pool_that_github_or_the_hook_is_silent_about_keeps_its_size(s: &Scenario) -> Result<()> {
    s.paddock.kill(Component::Hookd);
    s.github.fault(Fault::HideRunners)?;
    let pool = s.deploy_set("ci", 2, &json!({}))?;
    assert_mentions(&pool.wait_for_problem("RunnerNotListed")?, &["does not list it"]);
    assert_mentions(&pool.wait_for_warning("HookSilent")?, &["hookd"]);

    s.github.clear_faults()?;
    for endpoint in [Endpoint::ListRunners, Endpoint::ListRunnersByName] {
        s.github.fault(Fault::always(endpoint, Effect::status(503)))?;
    }
    assert_mentions(&pool.wait_for_problem("GitHubUnavailable")?, &["cannot be listed", "503"]);

    // A finished runner keeps its place while GitHub cannot confirm that it is gone, and that must show too.
    pool.run_jobs(2)?;
    pool.wait_for_runners(0)?;
    eventually(|| {
        let message = pool.wait_for_problem("GitHubUnavailable")?;
        message.contains("cannot be deregistered").then_some(()).context(message)
    })?;

    s.github.clear_faults()?;
    s.paddock.start(Component::Hookd)?;
    pool.run_jobs(2)?;
    pool.wait_until_ready()?;
    eventually(|| (!pool.object()?.is("Warning")).then_some(()).context("the warning stays"))?;
    assert_eq!([s.history.peak(kinds::CLASSIC_RUNNERS), s.history.peak(kinds::PODS)], [2, 2]);
    Ok(())
}

fn a_pod_that_outwaited_its_token_registers(s: &Scenario) -> Result<()> {
    let life = Duration::from_secs(10);
    let settings = Settings { registration_token_life: Some(life), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    let gated = json!({"template": {"spec": {"schedulingGates": [{"name": "example.com/wait"}]}}});
    let pool = s.deploy_set("ci", 1, &gated)?;
    let pod = eventually(|| pool.pods()?.pop().context("there is no pod"))?;

    eventually(|| {
        let changes = s.history.changes();
        let written = changes.iter().filter(|it| it.kind == kinds::SECRETS).map(|it| it.seen);
        let (first, last) = written.clone().min().zip(written.max()).context("there is no Secret")?;
        ensure!(last - first > life, "the token has not been replaced since the first one expired");
        Ok(())
    })?;
    s.api.patch(kinds::PODS, pod.name(), &json!({"spec": {"schedulingGates": null}}))?;
    assert_eq!(names(&pool.wait_for_runners(1)?), [pod.name()]);
    Ok(())
}
