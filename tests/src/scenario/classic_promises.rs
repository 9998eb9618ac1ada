//! The promises that take another form for the classic kinds.

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::bound::{CACHE_LAG, counted, may_roll, trial};
use super::classic::pool_of;
use super::history::{Change, Verb};
use crate::cluster::kinds::{ALL_CLASSIC, AUTOSCALERS, CLASSIC_RUNNERS, PODS};
use crate::cluster::{FIELD_MANAGER, Kind, Object};

/// Returns the most runners that were allowed at once.
pub(super) fn check(changes: &[&Change]) -> Result<usize> {
    let mut pools = HashMap::<&str, Pool>::new();
    let mut most_runners = 0;
    for change in changes.iter().filter(|it| is_classic(it)) {
        let pool = pools.entry(pool_of(&change.object)).or_default();
        pool.apply(change);
        // Paddock makes a lone Runner to clean up after a pod that ARC has left without one.
        let is_adopted = !change.object["metadata"]["annotations"]["paddock.run/adopted"].is_null();
        if change.object.owner().is_empty() && !is_adopted {
            spec_is_the_users(&change.object)?;
        } else if change.verb == Verb::Added && !change.object.is_the_scenarios() {
            pool.check_room_for(change)?;
        }
        most_runners = most_runners.max(pools.values().map(|pool| pool.bound(change)).sum());
    }
    Ok(most_runners)
}

fn is_classic(change: &Change) -> bool {
    let is_runners_pod =
        change.kind == PODS && !change.object["metadata"]["labels"]["actions-runner"].is_null();
    is_runners_pod || (ALL_CLASSIC.contains(&change.kind) && change.kind != AUTOSCALERS)
}

/// One of the user's objects, and what was made for it, at one point of the replay.
#[derive(Default)]
struct Pool<'a> {
    /// Every version of the user's object.
    versions: Vec<&'a Change>,
    objects: HashMap<(Kind, &'a str), &'a Object>,
}

impl<'a> Pool<'a> {
    fn apply(&mut self, change: &'a Change) {
        let Change { kind, verb, object, .. } = change;
        self.versions.extend(object.owner().is_empty().then_some(change));
        match verb {
            Verb::Deleted => self.objects.remove(&(*kind, object.name())),
            _ => self.objects.insert((*kind, object.name()), object),
        };
    }

    fn all(&self, wanted: Kind) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(move |((kind, _), _)| *kind == wanted).map(|(_, object)| *object)
    }

    /// The target, plus a rollout's surge once the spec has been edited, plus the busy runners.
    fn bound(&self, at: &Change) -> usize {
        let settled =
            self.versions.iter().rposition(|it| at.seen.saturating_duration_since(it.seen) >= CACHE_LAG);
        let recent = self.versions.iter().skip(settled.unwrap_or_default());
        let replicas =
            |it: &&Change| if it.kind == CLASSIC_RUNNERS { 1 } else { it.object.count("/spec/replicas") };
        let target = recent.map(replicas).max().unwrap_or_default();
        let edited = self.versions.last().is_some_and(|it| may_roll(&it.object));
        let busy = self.all(CLASSIC_RUNNERS).filter(|runner| runner["status"]["busy"] == true).count();
        target + if edited { target.div_ceil(4) } else { 0 } + busy + trial(self.all(CLASSIC_RUNNERS))
    }

    fn check_room_for(&self, new: &Change) -> Result<()> {
        let bound = match new.kind {
            CLASSIC_RUNNERS => self.bound(new),
            PODS => self.all(CLASSIC_RUNNERS).count(),
            _ => 1,
        };
        let (count, name) = (
            counted(self.all(new.kind), self.all(PODS), self.all(CLASSIC_RUNNERS), &new.object),
            new.object.name(),
        );
        ensure!(count <= bound, "{name} made {count} {} where at most {bound} may be", new.kind.plural);
        Ok(())
    }
}

/// An autoscaler writes `replicas`, and nobody but the user writes the rest.
fn spec_is_the_users(object: &Object) -> Result<()> {
    for fields in object.items("/metadata/managedFields") {
        let written = fields["fieldsV1"]["f:spec"].as_object().into_iter().flatten();
        let others: Vec<_> = written.map(|(field, _)| field).filter(|field| *field != "f:replicas").collect();
        let (manager, name) = (&fields["manager"], object.name());
        ensure!(
            manager == FIELD_MANAGER || others.is_empty(),
            "{manager} wrote {others:?} in the spec of {name}"
        );
    }
    Ok(())
}
