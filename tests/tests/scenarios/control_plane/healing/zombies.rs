//! A container that runs is not yet a runner that works.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::classic;
use tokio::time::Instant;

use super::{
    alone, assert_never_backed_off, impatient, one_of_each, pool_versions, wait_for_news, wait_until_replaced,
};
use crate::prelude::*;

scenarios![
    ;
    in memory:
    useless_runners_are_replaced_but_not_on_the_word_of_an_outage_or_a_listing { own: Some(impatient) },
    a_runner_that_never_comes_online_fails_and_so_does_an_unused_token { own: Some(impatient) },
    mesh_sidecars_and_a_late_network_cost_no_runner { own: Some(classic::values) },
];

fn wait_for_more(s: &Scenario, endpoint: Endpoint, more: u64) -> Result<()> {
    wait_for_requests(s, endpoint, requests_to(s, endpoint)? + more)
}

fn assert_not_given_up(s: &Scenario, name: &str) {
    let versions = [kinds::RUNNERS, kinds::CLASSIC_RUNNERS].map(|kind| s.history.versions(kind, name));
    for runner in versions.concat() {
        assert!(!runner.is_deleting() && runner.text("/status/phase") != "Failed", "{}", runner.name());
    }
}

fn useless_runners_are_replaced_but_not_on_the_word_of_an_outage_or_a_listing(s: &Scenario) -> Result<()> {
    let pools = one_of_each(s, 2, alone)?;
    let pods = [pools[0].wait_for_runners(2)?, pools[1].wait_for_runners(2)?];
    wait_for_more(s, Endpoint::FindRunner, 3)?;
    wait_for_more(s, Endpoint::ListRunners, 2)?;

    s.github.fault(Fault::HideRunners)?;
    wait_for_more(s, Endpoint::ShowRunner, 3)?;
    s.github.clear_faults()?;
    s.github.fault(Fault::outage(Effect::status(503)))?;
    let twice_the_patience = Instant::now() + Duration::from_secs(8);
    pods.iter().try_for_each(|pods| befall(s, pods[0].name(), "frozen"))?;
    while Instant::now() < twice_the_patience {
        wait_for_more(s, Endpoint::FindRunner, 1)?;
    }
    for pod in pods.iter().flatten() {
        assert_not_given_up(s, pod.name());
    }

    s.github.clear_faults()?;
    for (pool, pods) in pools.iter().zip(&pods) {
        let (offline, healthy) = (pods[0].name(), pods[1].name());
        assert_mentions(&wait_for_news(s, "RunnerInterrupted", offline)?, &["stayed offline"]);
        wait_until_replaced(s, pool, offline, 2)?;
        assert_still_running(s, healthy)?;

        befall(s, healthy, "frozen")?;
        eventually(|| {
            let is_online = s.github.state()?.runners.iter().any(|it| it.name == healthy && it.online);
            (!is_online).then_some(()).context("it would notice the loss of its registration")
        })?;
        s.github.fault(Fault::DropRunner(healthy.into()))?;
        assert_mentions(&wait_for_news(s, "RunnerInterrupted", healthy)?, &["without a registration"]);
        wait_until_replaced(s, pool, healthy, 2)?;
        pool.wait_until_ready()?;
    }
    assert_never_backed_off(s);
    Ok(())
}

fn a_runner_that_never_comes_online_fails_and_so_does_an_unused_token(s: &Scenario) -> Result<()> {
    let life = Some(Duration::from_secs(10));
    s.github.steer(async |it| {
        it.configure(Settings { registration_token_life: life, ..Settings::default() }).await
    })?;
    s.github.fault(Fault::always(Endpoint::RunnerConnect, Effect::status(503)))?;
    s.github.fault(Fault::always(Endpoint::ConfigSignIn, Effect::Hang))?;
    let pools = one_of_each(s, 1, alone)?;

    let failures = eventually(|| {
        let latest = pool_versions(s)
            .map(|mut versions| versions.pop().filter(|it| it.count("/status/backoff/strikes") > 0));
        latest.into_iter().collect::<Option<Vec<_>>>().context("a pool has not backed off")
    })?;
    assert_mentions(failures[0].text("/status/backoff/message"), &["stayed offline", "Runner connect error"]);
    assert_mentions(
        failures[1].text("/status/backoff/message"),
        &["without a registration", "never seen online"],
    );
    assert_mentions(
        &wait_for_news(s, "RunnerOffline", "is running, but")?,
        &["scale-set-runner-", "4 seconds"],
    );

    s.github.clear_faults()?;
    for pool in &pools {
        pool.run_jobs(1)?;
        pool.wait_until_ready()?;
    }
    Ok(())
}

/// The pod is as a mesh's webhook leaves it: a native and an ordinary sidecar, both before the runner.
fn mesh_sidecars_and_a_late_network_cost_no_runner(s: &Scenario) -> Result<()> {
    for endpoint in [Endpoint::RunnerConnect, Endpoint::ConfigSignIn] {
        s.github.fault(Fault::times(1, endpoint, Effect::status(503)))?;
    }
    let pools = one_of_each(s, 1, |runner| {
        let image = "localhost/busybox:1";
        json!({
            "initContainers": [
                {"name": "mesh-init", "image": image},
                {"name": "native-proxy", "image": image, "restartPolicy": "Always"},
            ],
            "containers": [{"name": "proxy", "image": image}, runner],
        })
    })?;
    let first = [pools[0].wait_for_runners(1)?.remove(0), pools[1].wait_for_runners(1)?.remove(0)];
    assert_eq!(s.history.objects(kinds::PODS).len(), 2);

    for (pool, pod) in pools.iter().zip(&first) {
        assert_eq!(pod.text("/spec/containers/0/name"), "proxy");
        assert_eq!(pool.run(pool.job())?[0].runner_name.as_deref(), Some(pod.name()));
        wait_until_replaced(s, pool, pod.name(), 1)?;
    }
    assert_never_backed_off(s);
    Ok(())
}
