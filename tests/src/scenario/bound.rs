//! A pool never exceeds its target, plus its rollout surge and trial runner, plus the runners that GitHub says are busy.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::history::{Change, Verb};
use super::scale_set::NAME_LABEL;
use crate::cluster::kinds::{PODS, POOLS, RUNNERS, SCALE_SETS};
use crate::cluster::{Kind, Object};

/// A controller acts on its cache, so a target that was lowered this recently still excuses a new runner.
pub(super) const CACHE_LAG: Duration = Duration::from_secs(10);

/// The state of one scale set at one point of the replay.
#[derive(Default)]
struct Pool<'a> {
    objects: HashMap<(Kind, &'a str), &'a Change>,
    /// Versions of its EphemeralRunnerSets that were replaced, with the change that replaced them.
    former: Vec<(&'a Change, &'a Change)>,
}

impl<'a> Pool<'a> {
    fn apply(&mut self, change: &'a Change) {
        let key = (change.kind, change.object.name());
        let before = match change.verb {
            Verb::Deleted => self.objects.remove(&key),
            _ => self.objects.insert(key, change),
        };
        self.former.extend(before.filter(|it| it.kind == POOLS).map(|before| (before, change)));
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects.values().filter(move |it| it.kind == kind).map(|it| &it.object)
    }

    /// The target, plus a rollout's surge once the spec has been edited, plus the busy runners.
    fn bound(&self, at: &Change) -> usize {
        let replicas = |pool: &Object| pool.count("/spec/replicas") + headroom(pool);
        let recent =
            self.former.iter().filter(|(_, end)| at.seen.saturating_duration_since(end.seen) < CACHE_LAG);
        let target =
            recent.map(|(it, _)| replicas(&it.object)).fold(self.all(POOLS).map(replicas).sum(), usize::max);
        let edited = self.all(SCALE_SETS).any(may_roll);
        let busy = self.all(RUNNERS).filter(|runner| !runner.text("/status/jobId").is_empty()).count();
        target + if edited { target.div_ceil(4) } else { 0 } + busy + trial(self.all(RUNNERS))
    }
}

/// Whether the user's object has been edited, or has runners that are to be renewed.
pub(super) fn may_roll(pool: &Object) -> bool {
    pool.count("/metadata/generation") > 1 || !pool.text("/status/runnerVersion/expiresAt").is_empty()
}

/// A rollout may add one trial runner.
pub(super) fn trial<'a>(mut runners: impl Iterator<Item = &'a Object>) -> usize {
    runners.any(|it| it.text("/metadata/annotations/paddock.run~1trial") == "true").into()
}

/// How many of a pool's runners or pods count when `new` is made. A failed pod that a policy keeps, a runner
/// whose pod is past its grace, and one whose containers are at work of their own after its job, have caps of their own.
pub(super) fn counted<'a>(
    objects: impl Iterator<Item = &'a Object>,
    pods: impl Iterator<Item = &'a Object>,
    runners: impl Iterator<Item = &'a Object>,
    new: &Object,
) -> usize {
    let is_past_grace = |pod: &&Object| {
        pod.is_deleting() && pod.text("/metadata/deletionTimestamp") < new.text("/metadata/creationTimestamp")
    };
    let is_on_dead_node = |pod: &&Object| pod.is("ContainersReady") && !pod.is("Ready");
    let has_only_sidecars = |pod: &&Object| {
        let has_ended = |it: &Value| it["name"] == "runner" && !it["state"]["terminated"].is_null();
        pod.count("/metadata/deletionGracePeriodSeconds") > 2
            && pod.items("/status/containerStatuses").iter().any(has_ended)
    };
    let pods = pods.filter(|pod| is_past_grace(pod) && is_on_dead_node(pod) || has_only_sidecars(pod));
    let finishing = runners.filter(|runner| runner.text("/status/reason") == "Finishing");
    let stranded: Vec<_> = pods.chain(finishing).map(Object::name).collect();
    objects.filter(|it| it.label("paddock.run/failed").is_empty() && !stranded.contains(&it.name())).count()
}

/// The spare runners with which a pool that lacks room looks for more.
fn headroom(pool: &Object) -> usize {
    let room = pool.text("/metadata/annotations/paddock.run~1room").parse();
    room.map_or(0, |room: usize| room.div_ceil(4).max(1))
}

pub(super) fn pools_are_bounded(changes: &[&Change], most_registrations: usize) -> Result<()> {
    let mut pools = HashMap::<&str, Pool>::new();
    let mut most_runners = 0;
    for change in changes.iter().filter(|it| [SCALE_SETS, POOLS, RUNNERS, PODS].contains(&it.kind)) {
        let Change { kind, verb, object, .. } = change;
        let name = if *kind == SCALE_SETS { object.name() } else { object.label(NAME_LABEL) };
        let pool = pools.entry(name).or_default();
        pool.apply(change);
        // A pod may follow its runner late, when the target has moved on, but there is never one without a
        // runner.
        let bound = match *kind {
            _ if *verb != Verb::Added || name.is_empty() => continue,
            RUNNERS => pool.bound(change),
            PODS => pool.all(RUNNERS).count(),
            _ => continue,
        };
        let count = counted(pool.all(*kind), pool.all(PODS), pool.all(RUNNERS), object);
        ensure!(
            count <= bound,
            "{} made {count} {} where at most {bound} may be",
            object.name(),
            kind.plural
        );
        most_runners = most_runners.max(pools.values().map(|pool| pool.bound(change)).sum());
    }
    ensure!(
        most_registrations <= most_runners,
        "GitHub had {most_registrations} runners for a bound of {most_runners}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::Instant;

    use super::*;
    use crate::merged;

    /// Kind, name, further fields, and the second at which it was created or changed.
    type Step = (Kind, &'static str, Value, u64);

    fn holds(steps: &[&[Step]], registrations: usize) -> bool {
        let (start, steps) = (Instant::now(), steps.concat());
        let change = |(index, (kind, name, fields, second)): (usize, &Step)| {
            let is_new = !steps[..index].iter().any(|step| (step.0, step.1) == (*kind, *name));
            let object = merged(&json!({"metadata": {"name": name, "labels": {NAME_LABEL: "ci"}}}), fields);
            Change {
                kind: *kind,
                verb: if is_new { Verb::Added } else { Verb::Modified },
                object: serde_json::from_value(object).unwrap(),
                seen: start + Duration::from_secs(*second),
            }
        };
        let changes: Vec<Change> = steps.iter().enumerate().map(change).collect();
        pools_are_bounded(&changes.iter().collect::<Vec<_>>(), registrations).is_ok()
    }

    fn target(replicas: u32) -> Step {
        (POOLS, "ci", json!({"spec": {"replicas": replicas}}), 0)
    }

    fn new(kind: Kind, name: &'static str, second: u64) -> Step {
        (kind, name, json!({}), second)
    }

    #[test]
    fn one_runner_pod_or_registration_too_many_is_caught() {
        let full = [target(1), new(RUNNERS, "a", 0), new(PODS, "a", 0)];
        assert!(holds(&[&full], 1));
        assert!(!holds(&[&full], 2));
        assert!(!holds(&[&full, &[new(RUNNERS, "b", 0)]], 1));
        assert!(!holds(&[&full, &[new(PODS, "b", 0)]], 1));
    }

    #[test]
    fn an_edit_or_a_job_makes_room() {
        let edit = (SCALE_SETS, "ci", json!({"metadata": {"generation": 2}}), 0);
        let job = (RUNNERS, "a", json!({"status": {"jobId": "1"}}), 0);
        for excuse in [edit, job] {
            let two = [target(1), new(RUNNERS, "a", 0), excuse, new(RUNNERS, "b", 0)];
            assert!(holds(&[&two], 2));
            assert!(!holds(&[&two, &[new(RUNNERS, "c", 0)]], 2));
        }
    }

    #[test]
    fn a_lowered_target_counts_only_while_a_cache_may_lag() {
        assert!(holds(&[&[target(1), target(0), new(RUNNERS, "a", 9)]], 1));
        assert!(!holds(&[&[target(1), target(0), new(RUNNERS, "a", 11)]], 1));
    }
}
