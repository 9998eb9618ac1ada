//! Conditions and Events, the same way on every object that a user creates.

use paddock_api::{Conditions, Health, Problem, Reason, unreadable_field};
use paddock_clock as clock;
use paddock_kube::{Object, OrProblem, Precondition, Store};
use serde::Serialize;

use crate::cluster::{Cluster, Impact};

/// The conditions that say `health` and `warnings`, and what keeps failing elsewhere on the object's behalf.
pub fn conditions(
    cluster: &Cluster,
    object: &impl Object,
    before: &Conditions,
    health: &Health,
    warnings: &[Problem],
) -> Conditions {
    let repeated = |impact| cluster.errors.of(object.uid_str(), impact);
    let own = match health {
        Health::NotReady(problem) => Some(problem.clone()),
        Health::Ready(_) => None,
    };
    // A fault says more than waiting does.
    let problems = [unreadable_field(object), own, repeated(Impact::Blocks)];
    let problem = problems.into_iter().flatten().min_by_key(|it| it.reason.is_progress());
    let degraded = repeated(Impact::Degrades)
        .filter(|it| problem.as_ref().is_none_or(|worse| worse.reason != it.reason));
    let health = &problem.map_or_else(|| health.clone(), Health::NotReady);
    let warning = joined(&[warnings, degraded.as_slice()].concat());
    // A suspended pool stays ready, or every release that waits for it would fail.
    let is_suspended = warnings.iter().any(|it| it.reason == Reason::Suspended);
    let health = match health {
        Health::Ready(_) if is_suspended => &Health::Ready(Reason::Suspended),
        health => health,
    };
    before.updated(health, warning.as_ref(), object.meta().generation, clock::now())
}

/// The warnings share one condition, under the first one's reason. A lack of nodes leads, since jobs wait for it,
/// and then a credential that they can read.
fn joined(warnings: &[Problem]) -> Option<Problem> {
    let mut warnings = Vec::from_iter(warnings);
    warnings.sort_by_key(|it| (it.reason != Reason::Unschedulable, it.reason != Reason::CredentialExposed));
    let (first, rest) = warnings.split_first()?;
    // An inner pool's warning may hold those of its owner already.
    let further = rest.iter().map(|it| it.message.as_str()).filter(|it| !first.message.contains(it));
    let messages: Vec<_> = [first.message.as_str()].into_iter().chain(further).collect();
    Some(Problem::new(first.reason, messages.join(" ")))
}

/// Writes the status of a user's object, and an Event for each change of its conditions.
pub async fn write_status<K: Object, S: Serialize>(
    cluster: &Cluster,
    store: &Store<K>,
    object: &K,
    (before, after): (&S, &S),
    conditions: fn(&S) -> &Conditions,
) -> Result<(), Problem> {
    let written = store.patch_status(object, Some(before), after, Precondition::None).await;
    announce(cluster, object, conditions(before), conditions(after));
    written.or_problem(&format!("update the {}'s status", K::kind(&())))
}

/// Events mark changes: a new fault, a new warning, a recovery.
pub fn announce(cluster: &Cluster, object: &impl Object, before: &Conditions, after: &Conditions) {
    let problem =
        after.problem().filter(|it| !it.reason.is_progress() && before.problem().as_ref() != Some(it));
    let warning = after.warning().filter(|it| before.warning().as_ref() != Some(it));
    for Problem { reason, message } in problem.into_iter().chain(warning) {
        cluster.events.warning(object.object_ref(&()), reason, message);
    }
    if let Some(ready) = after.ready().filter(|_| after.is_ready() && !before.is_ready()) {
        tracing::info!(object = %object.key(), "ready");
        let note = match Reason::parse(&ready.reason) {
            Some(Reason::Applied) => "In force.",
            Some(Reason::Suspended) => "Ready for jobs once it is resumed.",
            _ => "Ready for jobs.",
        };
        cluster.events.normal(object.object_ref(&()), &ready.reason, note);
    }
}
