//! Removes what a pool's runners have left, where clean-up was cut short or something arrived after it.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use kube::api::{DeleteParams, ObjectMeta, Preconditions};
use paddock_api::names::label;
use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::naming;
use paddock_engine::pool::Place;
use paddock_engine::runner::Presence;
use paddock_engine::sweep::{confirmed, recent_sequences};
use paddock_engine::time::after;
use paddock_github::Removal;
use paddock_kube::{Object, OrProblem, code};

use super::{CheckedPool, Mark, orphans, round};
use crate::cluster::{Cluster, Context, ErrorStreak};
use crate::pool::{ContextOf, note_side_error};

#[derive(Default)]
pub struct Sweeper {
    due: Option<Timestamp>,
    /// The registrations that looked left over at the last sweep.
    suspects: BTreeSet<i64>,
    errors: ErrorStreak,
}

/// One pass over one pool.
pub struct Sweep<'a, P> {
    pub cluster: &'a Cluster,
    pool: &'a P,
    removed: Vec<String>,
}

impl Sweeper {
    pub async fn sweep_if_due<P: CheckedPool>(&mut self, context: &Arc<ContextOf<P>>, pool: &P) {
        let cluster = context.cluster();
        let next = || after(clock::now(), cluster.settings.sweep_interval);
        if clock::now() < *self.due.get_or_insert_with(next) {
            return;
        }
        let mut sweep = Sweep { cluster, pool, removed: Vec::new() };
        let in_cluster = pool.sweep(&mut sweep).await;
        let at_github = self.sweep_registrations(context, &mut sweep).await;
        sweep.announce();
        self.due = Some(next());
        note_side_error(&mut self.errors, cluster, pool, in_cluster.and(at_github).err().as_ref());
    }

    async fn sweep_registrations<P: CheckedPool>(
        &mut self,
        context: &Arc<ContextOf<P>>,
        sweep: &mut Sweep<'_, P>,
    ) -> Result<(), Problem> {
        let (pool, before) = (sweep.pool, std::mem::take(&mut self.suspects));
        let runner_list = pool.runner_list(context, round(context.cluster())).await?;
        let left: Vec<_> = (runner_list.entries())
            .filter(|(_, entry)| entry.presence == Presence::Offline)
            .filter(|(name, entry)| match entry.scale_set_id {
                Some(_) => pool.is_assigned(context, entry) && sweep.is_gone(name),
                None => sweep.was_ours(name),
            })
            .map(|(name, entry)| (name, entry.id))
            .collect();
        self.suspects = left.iter().map(|(_, id)| *id).collect();
        for (name, id) in confirmed(left, &before) {
            if pool.deregister(context, id).await? == Removal::Removed {
                self.suspects.remove(&id);
                sweep.removed.push(format!("the registration {name}"));
            }
        }
        Ok(())
    }
}

impl<P: CheckedPool> Sweep<'_, P> {
    /// Whether the pool lately had a runner of this name, which follows from its UID, and has it no more.
    fn was_ours(&self, name: &str) -> bool {
        let sequences = recent_sequences(name, self.pool.uid_str(), self.pool.record().runners_created);
        let is_named = |sequence| {
            naming::is_same_runner(
                name,
                self.pool.new_runner(Place { sequence, ..Place::default() }).name_str(),
            )
        };
        self.is_gone(name) && sequences.into_iter().any(is_named)
    }

    fn is_gone(&self, name: &str) -> bool {
        orphans::is_gone::<P::Runner>(self.cluster, self.pool.namespace_str(), name)
    }

    /// Deletes what the container hooks made for runners that have gone, and returns those runners' names.
    pub async fn delete_made_by_container_hooks<K: Object>(&mut self) -> Result<BTreeSet<String>, Problem> {
        let mark = Mark { label: label::RUNNER_POD, runner: |it| it.labels.as_ref()?.get(label::RUNNER_POD) };
        self.delete_strays::<K>(mark).await
    }

    /// Deletes what was made for the pool's runners that have gone, and returns those runners' names.
    pub async fn delete_strays<K: Object>(&mut self, mark: Mark) -> Result<BTreeSet<String>, Problem> {
        let found = orphans::find::<P::Runner, K>(self.cluster, self.pool.namespace_str(), mark).await?;
        let mut runners = BTreeSet::new();
        for orphan in found.iter() {
            if self.was_ours(&orphan.runner) {
                self.delete::<K>(&orphan.metadata).await?;
                runners.insert(orphan.runner.clone());
            }
        }
        Ok(runners)
    }

    /// Deletes those among the pool's own objects that are left over.
    pub async fn delete_selected<K: Object>(
        &mut self,
        selector: &str,
        is_left: impl Fn(&ObjectMeta) -> bool,
    ) -> Result<(), Problem> {
        let left = |it| Some(it).filter(&is_left);
        for object in orphans::list::<K, _>(self.cluster, self.pool.namespace_str(), selector, left).await? {
            self.delete::<K>(&object).await?;
        }
        Ok(())
    }

    async fn delete<K: Object>(&mut self, object: &ObjectMeta) -> Result<(), Problem> {
        let api = self.cluster.api::<K>(self.pool.namespace_str());
        let (kind, name) = (K::kind(&()), object.name.as_deref().unwrap_or_default());
        let this_one = Preconditions { uid: object.uid.clone(), resource_version: None };
        match api.delete(name, &DeleteParams::background().preconditions(this_one)).await {
            Err(error) if matches!(code(&error), Some(404 | 409)) => {}
            outcome => {
                outcome.or_problem(&format!("delete a leftover {kind}"))?;
                self.removed.push(format!("the {kind} {name}"));
            }
        }
        Ok(())
    }

    fn announce(&self) {
        if self.removed.is_empty() {
            return;
        }
        let note = format!("Removed what earlier runners had left: {}.", self.removed.join(", "));
        tracing::info!(pool = %self.pool.key(), "{note}");
        let top_level_owner = self.pool.owner_reference().unwrap_or_else(|| self.pool.object_ref(&()));
        self.cluster.events.normal(top_level_owner, Reason::Swept, note);
    }
}
