//! Reads a runner and its pod into the engine's terms.

use paddock_api::{Reason, Runner, RunnerStatus, runner_phase as phase};
use paddock_engine::pod::Verdict;
use paddock_engine::runner::{self as engine, Job, Refusal, Registration, RunnerMode};
use paddock_kube::Object;

use crate::cluster::Cluster;
use crate::runner::finishing_since;

pub fn observe(cluster: &Cluster, runner: &Runner) -> engine::Runner {
    let no_status = RunnerStatus::default();
    let status = runner.status.as_ref().unwrap_or(&no_status);
    let mode = mode(runner);
    let pod = cluster.classic.fleet.pod_of(runner).map(|pod| pod.observe());
    let had_its_job = !mode.persistent && status.hook.as_ref().is_some_and(|hook| hook.had_job);
    let was_up = [phase::REGISTERING, phase::IDLE, phase::RUNNING].contains(&status.phase.as_str());
    let deleted_at = runner.metadata.deletion_timestamp.as_ref().map(|time| time.0);
    let is_held = pod.is_none() && status.busy && status.reason == Reason::Draining.as_str();
    let held_since = deleted_at.filter(|_| is_held && !has_claims(cluster, runner));
    engine::Runner {
        deleted_at,
        // The pool cannot see the memory of the runner's task, so this rebuilds GitHub's refusal from the status.
        registration: held_since
            .map(|at| Registration::Presumed.kept(Refusal::Busy, None, at))
            .unwrap_or_default(),
        pod,
        had_pod: pod.is_some() || was_up || !status.pod_uid.is_empty(),
        job: if status.busy || had_its_job { Job::Taken } else { Job::None },
        verdict: match status.phase.as_str() {
            phase::SUCCEEDED => Some(Verdict::Worked),
            phase::FAILED => Some(Verdict::Failed),
            _ => None,
        },
        replaceable: runner.is_deleted() && cluster.classic.still_counts(runner),
        mode,
        finishing_since: finishing_since(runner, &status.reason),
        ..engine::Runner::default()
    }
}

/// Such a runner keeps its place to the end, because another beside it would need claims of its own.
fn has_claims(cluster: &Cluster, runner: &Runner) -> bool {
    cluster
        .classic
        .runner_sets
        .owner_of(runner)
        .is_some_and(|set| !set.spec.volume_claim_templates.is_empty())
}

fn mode(runner: &Runner) -> RunnerMode {
    let pooled =
        runner.owner().is_some_and(|owner| matches!(owner.kind.as_str(), "RunnerReplicaSet" | "RunnerSet"));
    RunnerMode { persistent: !runner.config().is_ephemeral(), standalone: !pooled }
}
