//! A standby takes over, however the leader goes. `--nocapture` shows how long new jobs waited for it.

use paddock_tests::process::{Process, Run};
use paddock_tests::{Replicas, Verb};
use tokio::time::Instant;

use crate::prelude::*;

scenarios![
    standbys_take_over_from_leaders_that_crash,
    standbys_take_over_from_leaders_that_stop,
    a_leader_that_wakes_from_a_long_pause_ends_itself,
    the_api_server_queues_renewals_apart_from_other_calls,
];

/// Ends each leader in turn while a job runs, and queues another in the same instant.
fn take_over(s: &Scenario, signal: &str, end: fn(Process) -> Result<()>, sessions: u64) -> Result<()> {
    let mut services = Vec::new();
    for component in [Component::Controller, Component::Listener] {
        services.push((component, Replicas::start(&s.paddock, component)?));
    }
    let set = s.serve("ci", &json!({}))?;
    let mut jobs = vec![set.start_long_job()?.0];

    for (component, replicas) in &mut services {
        let leader = replicas.take_leader()?;
        let ended = Instant::now();
        end(leader)?;
        let (job, runner) = set.start_long_job()?;
        jobs.push(job);
        let made = eventually(|| {
            let mut pods = s.history.changes().into_iter().filter(|it| it.kind == kinds::PODS);
            let pod = pods.find(|it| it.verb == Verb::Added && it.object.name() == runner);
            Ok(pod.context("the job's pod has not been seen")?.seen)
        })?;
        println!("{signal} of the {}: a new job had a pod after {:.1?}", component.name(), made - ended);
    }
    s.github.finish(&jobs)?;
    s.nothing_left()?;
    assert_eq!(requests_to(s, Endpoint::CreateSession)?, sessions);
    services.into_iter().try_for_each(|(_, replicas)| replicas.finish())
}

fn standbys_take_over_from_leaders_that_crash(s: &Scenario) -> Result<()> {
    let kill = |process| {
        drop(process);
        Ok(())
    };
    take_over(s, "SIGKILL", kill, 1)
}

fn standbys_take_over_from_leaders_that_stop(s: &Scenario) -> Result<()> {
    take_over(s, "SIGTERM", Process::stop, 2)
}

fn a_leader_that_wakes_from_a_long_pause_ends_itself(s: &Scenario) -> Result<()> {
    let mut controllers = Replicas::start(&s.paddock, Component::Controller)?;
    let set = s.serve("ci", &json!({}))?;
    let mut paused = controllers.take_leader()?;
    paused.pause();
    let (job, runner) = set.start_long_job()?;
    set.wait_for_runners(1)?;

    // It wakes to a target of one, and has not yet heard of the runner that its successor made.
    paused.resume();
    eventually(|| paused.check_alive().err().context("the former leader still runs"))?;
    assert_mentions(&s.paddock.log(Component::Controller)?, &["could not renew the Lease"]);
    assert_still_running(s, &runner)?;
    s.github.finish(&[job])?;
    assert_eq!(requests_to(s, Endpoint::GenerateJitConfig)?, 1);
    controllers.finish()
}

fn the_api_server_queues_renewals_apart_from_other_calls(s: &Scenario) -> Result<()> {
    let (level, home) = ("prioritylevelconfiguration/leader-election", s.paddock.api.namespace());
    let level = s.cluster.command("kubectl").args(["get", level, "-o=jsonpath={.metadata.uid}"]).run()?;
    for component in [Component::Controller, Component::Listener] {
        let name = s.paddock.name_of(component);
        // The reply's headers name the level that served it.
        let has_priority = |path: &str| -> Result<bool> {
            let user = format!("--as=system:serviceaccount:{home}:{name}");
            let output = s.cluster.command("kubectl").args(["get", "-v=8", &user, "--raw", path]).output()?;
            Ok(output.status.success() && String::from_utf8_lossy(&output.stderr).contains(level.trim()))
        };
        let lease = format!("/apis/coordination.k8s.io/v1/namespaces/{home}/leases/{name}");
        eventually(|| has_priority(&lease)?.then_some(()).context("a Lease has no priority"))?;
        assert!(!has_priority(&format!(
            "/apis/actions.github.com/v1alpha1/namespaces/{home}/autoscalinglisteners"
        ))?);
    }
    Ok(())
}
