//! Finds the autoscaler for a job. Every replica finds the same one.

use std::collections::HashMap;
use std::sync::Arc;

use kube::ResourceExt;
use paddock_api::{
    CredentialState, HorizontalRunnerAutoscaler, PoolStatus, Reason, RunnerConfig, ScaleTargetKind,
};
use paddock_autoscaling::{Target, follows_jobs};
use paddock_engine::autoscale::route::Pool;
use paddock_github::Scope;
use paddock_kube::{Key, Object};

use crate::caches::Caches;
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
        let holders = self
            .caches
            .autoscalers
            .filter(|it| it.status.as_ref().is_some_and(|it| it.jobs.contains_key(&id)));
        if holders.is_empty() {
            return self.best(event).await.into_iter().collect();
        }
        holders.iter().map(|it| it.key()).collect()
    }

    /// ARC does not read the records of jobs, so writing them fights nothing, and none is lost in a takeover.
    pub(crate) fn is_left_to_arc(&self, autoscaler: &Key) -> bool {
        let warning =
            self.caches.autoscalers.get(autoscaler).and_then(|it| it.status.as_ref()?.conditions.warning());
        warning.is_some_and(|it| it.reason == Reason::StandingBy)
    }

    async fn best(&self, event: &JobEvent) -> Option<Key> {
        let (job, served) = (event.route(), self.served(event));
        let suitable = self.caches.autoscalers.filter(follows_jobs).into_iter().filter_map(|autoscaler| {
            let (pool, standing) = self.pool(&autoscaler, &served, event)?;
            let rank = (standing?, pool.rank(&job)?);
            Some(((rank, autoscaler.creation_timestamp(), autoscaler.key()), pool))
        });
        let mut suitable: Vec<_> = suitable.collect();
        suitable.sort_by(|one, other| one.0.cmp(&other.0));

        let visible = match &self.groups {
            Some(groups) if suitable.first()?.1.has_group() => groups.visible_to(&event.repository).await,
            _ => None,
        };
        let usable = suitable.into_iter().find(|(_, pool)| visible.as_ref().is_none_or(|it| pool.is_in(it)));
        usable.map(|((.., key), _)| key)
    }

    /// What each RunnerDeployment's newest RunnerReplicaSet serves, by the RunnerDeployment's UID.
    fn served(&self, event: &JobEvent) -> HashMap<String, Candidate> {
        let mut sets = self.caches.replica_sets.filter(|set| !set.is_deleted());
        sets.sort_by_key(|set| (set.creation_timestamp(), set.name_any()));
        let served = sets.iter().filter_map(|set| {
            let pool = self.candidate((&set.spec.template).into(), set.status.as_ref(), event)?;
            Some((set.owner()?.uid.clone(), pool))
        });
        served.collect()
    }

    fn pool(
        &self,
        autoscaler: &HorizontalRunnerAutoscaler,
        served: &HashMap<String, Candidate>,
        event: &JobEvent,
    ) -> Option<Candidate> {
        let target = &autoscaler.spec.scale_target_ref;
        let key = Key::new(autoscaler.namespace_str(), target.name.trim());
        match target.kind {
            ScaleTargetKind::RunnerDeployment => {
                let target = self.caches.deployments.get(&key)?;
                let unserved =
                    || self.candidate((&target.spec.template).into(), target.status.as_ref(), event);
                served.get(target.uid_str()).cloned().or_else(unserved)
            }
            ScaleTargetKind::RunnerSet => {
                let target = self.caches.sets.get(&key)?;
                self.candidate((&*target).into(), target.status.as_ref(), event)
            }
        }
    }

    fn candidate(&self, target: Target, status: Option<&PoolStatus>, event: &JobEvent) -> Option<Candidate> {
        let standing = Standing::of(target.config, status, event.api_address().as_deref());
        Some((target.pool(&self.common_labels)?, standing))
    }
}

type Candidate = (Pool, Option<Standing>);

/// What GitHub has said of a pool's credential, the best first. Naming a repository is no proof of serving it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Accepted,
    /// The pool is new, or still ARC's.
    Untried,
    /// By a host that the pool chose, which may be an alias of the sender or a server of the tenant's own.
    AcceptedElsewhere,
}

impl Standing {
    fn of(config: &RunnerConfig, status: Option<&PoolStatus>, sender: Option<&str>) -> Option<Self> {
        let Some(credential) = status.and_then(|it| it.credential.as_ref()) else {
            let problem = status.and_then(|it| it.conditions.problem());
            return problem.is_none_or(|it| it.reason.is_progress()).then_some(Self::Untried);
        };
        let RunnerConfig { enterprise, organization, repository, .. } = config;
        let scope = Scope::new(enterprise.as_deref(), organization.as_deref(), repository.as_deref()).ok()?;
        let is_accepted = credential.accepted_for.eq_ignore_ascii_case(&scope.to_string())
            && credential.state != CredentialState::CleanUpOnly;
        let is_by_sender =
            credential.accepted_by.is_empty() || Some(credential.accepted_by.as_str()) == sender;
        is_accepted.then_some(if is_by_sender { Self::Accepted } else { Self::AcceptedElsewhere })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_pool_counts_only_for_the_scope_and_the_github_that_accepted_its_credential() {
        let config = RunnerConfig { repository: Some("Acme/web".into()), ..RunnerConfig::default() };
        let of = |status: Value| {
            Standing::of(&config, Some(&serde_json::from_value(status).unwrap()), Some("ghes:443"))
        };
        let accepted = |scope, by, state| {
            of(json!({ "credential": { "acceptedFor": scope, "acceptedBy": by, "state": state } }))
        };
        assert_eq!(accepted("repository acme/web", "", "Current"), Some(Standing::Accepted));
        assert_eq!(accepted("repository acme/web", "ghes:443", "Refused"), Some(Standing::Accepted));
        assert_eq!(
            accepted("repository acme/web", "tenants-own:443", "Current"),
            Some(Standing::AcceptedElsewhere)
        );
        assert_eq!(accepted("repository tenant/web", "", "Current"), None);
        assert_eq!(accepted("repository acme/web", "", "CleanUpOnly"), None);

        let unready = |reason| {
            let at = "2030-01-01T00:00:00Z";
            of(
                json!({ "conditions": [{ "type": "Ready", "status": "False", "reason": reason, "message": "", "lastTransitionTime": at }] }),
            )
        };
        assert_eq!([of(json!({})), unready("Starting")], [Some(Standing::Untried); 2]);
        assert_eq!(unready("CredentialRefused"), None);
    }
}
