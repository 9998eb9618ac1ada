//! Finds the autoscaler for a job. Every replica finds the same one.

use std::collections::HashMap;
use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::{HorizontalRunnerAutoscaler, Reason, ScaleTargetKind};
use paddock_autoscaling::{Target, follows_jobs};
use paddock_engine::autoscale::route::Pool;

use crate::caches::{Caches, Key};
use crate::groups::Groups;
use crate::payload::JobEvent;

pub(crate) struct Routing {
    pub caches: Arc<Caches>,
    pub groups: Option<Groups>,
    pub common_labels: Vec<String>,
}

impl Routing {
    /// Those that already hold the job, whatever has been edited since. Otherwise the best that suits it.
    pub(crate) async fn autoscalers_for(&self, event: &JobEvent) -> Vec<Key> {
        let id = event.job.id.to_string();
        let holders = (self.caches.autoscalers)
            .filter_map(|it| it.status.as_ref()?.jobs.contains_key(&id).then(|| Key::of(it)));
        if holders.is_empty() { self.best(event).await.into_iter().collect() } else { holders }
    }

    /// ARC does not read the records of jobs, so writing them fights nothing, and none is lost in a takeover.
    pub(crate) fn is_left_to_arc(&self, autoscaler: &Key) -> bool {
        let warning = self.caches.autoscalers.read(autoscaler, |it| it.status.as_ref()?.conditions.warning());
        warning.flatten().is_some_and(|it| it.reason == Reason::StandingBy)
    }

    async fn best(&self, event: &JobEvent) -> Option<Key> {
        let (job, served) = (event.route(), self.served());
        let mut suitable = self.caches.autoscalers.filter_map(|autoscaler| {
            let pool = self.pool(autoscaler, &served)?;
            Some(((pool.rank(&job)?, autoscaler.creation_timestamp(), Key::of(autoscaler)), pool))
        });
        suitable.sort_by(|one, other| one.0.cmp(&other.0));

        let visible = match &self.groups {
            Some(groups) if suitable.first()?.1.has_group() => groups.visible_to(&event.repository).await,
            _ => None,
        };
        let usable = suitable.into_iter().find(|(_, pool)| visible.as_ref().is_none_or(|it| pool.is_in(it)));
        usable.map(|((.., key), _)| key)
    }

    /// What each RunnerDeployment's newest RunnerReplicaSet serves, by the RunnerDeployment's UID.
    fn served(&self) -> HashMap<String, Pool> {
        let mut sets = self.caches.replica_sets.filter_map(|set| {
            let owner = set.owner_references().iter().find(|it| it.controller == Some(true));
            let owner = owner.filter(|_| set.metadata.deletion_timestamp.is_none())?;
            let pool = Target::from(&set.spec.template).pool(&self.common_labels)?;
            Some(((set.creation_timestamp(), set.name_any()), owner.uid.clone(), pool))
        });
        sets.sort_by(|one, other| one.0.cmp(&other.0));
        sets.into_iter().map(|(_, owner, pool)| (owner, pool)).collect()
    }

    fn pool(&self, autoscaler: &HorizontalRunnerAutoscaler, served: &HashMap<String, Pool>) -> Option<Pool> {
        if !follows_jobs(autoscaler) {
            return None;
        }
        let target = &autoscaler.spec.scale_target_ref;
        let key = Key { name: target.name.trim().into(), ..Key::of(autoscaler) };
        let pool = |target: Target| target.pool(&self.common_labels);
        match target.kind {
            ScaleTargetKind::RunnerDeployment => self.caches.deployments.read(&key, |it| {
                served.get(it.metadata.uid.as_ref()?).cloned().or_else(|| pool((&it.spec.template).into()))
            })?,
            ScaleTargetKind::RunnerSet => self.caches.sets.read(&key, |it| pool(it.into()))?,
        }
    }
}
