//! Takes one API group in one namespace from ARC to Paddock: stands by while ARC is active, then adopts what it has left.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::Problem;
use paddock_clock as clock;
use paddock_engine::takeover::{Evidence, PodCheck};
use paddock_engine::time::after;
use paddock_kube::Key;

use super::{AdoptionScope, ApiGroup, Takeover, controllers, suspects};
use crate::adoption::probe::Reply;
use crate::adoption::standby::{Notice, Served, Told};
use crate::cluster::{Cluster, Next, Reconcile};
use crate::runner::lost_jobs::release_pods;

/// A pod on a dead node never goes, and no event says when it has outstayed its grace.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(10);
/// Every change that ARC makes wakes this.
const REST: Duration = Duration::from_millis(500);
/// For ARC's last writes to reach our caches, and for a replacement of its pod to appear.
const SETTLE_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Handover {
    evidence: Evidence,
    told: Told,
    failed: bool,
    refused_since: Option<Timestamp>,
    pod_check: PodCheck,
}

impl Reconcile for Handover {
    type Context = Takeover;

    const NAME: &str = "takeover";

    async fn reconcile(&mut self, context: &Arc<Takeover>, key: &Key) -> Result<Next, Problem> {
        let Some(api) = ApiGroup::of_group(&key.name) else { return Ok(Next::Forget) };
        let scope = AdoptionScope::new(api, &key.namespace);
        api.filled(&context.cluster).await;

        let outcome = self.hand_over(context, &scope).await;
        // One blip is not worth telling users about.
        if let Some(problem) = outcome.as_ref().err().filter(|_| self.failed)
            && context.holds(api, &scope.namespace)
        {
            let message = format!("Paddock cannot take over from ARC yet. {}", problem.message);
            self.announce(&context.cluster, &scope, &message, Served::ByNobody).await?;
        }
        self.failed = outcome.is_err();
        outcome
    }
}

impl Handover {
    async fn hand_over(&mut self, context: &Takeover, scope: &AdoptionScope) -> Result<Next, Problem> {
        let cluster = &*context.cluster;
        scope.api.withdraw_probes(cluster, &scope.namespace).await?;
        if !context.holds(scope.api, &scope.namespace) {
            if let Some(next) = clear_suspects(context, scope).await? {
                return Ok(next);
            }
            context.hold(scope);
            self.evidence = Evidence::Answer;
            return self.stand_by(context, scope, None).await;
        }
        if self.is_arc_active(context, scope).await? {
            return self.stand_by(context, scope, controllers::serving(cluster, scope)).await;
        }
        if self.evidence != Evidence::None {
            let before = unadopted_objects(cluster, scope);
            scope.api.adopt(context, &scope.namespace).await?;
            let left = &before & &unadopted_objects(cluster, scope);
            context.set_aside.lock().insert(scope.clone(), left);
            tracing::info!(namespace = scope.namespace, api = scope.api.group(), "took over from ARC");
        }
        context.release(scope);
        *self = Self::default();
        // For any suspect that has come meanwhile.
        Ok(Next::Wait(Some(clock::now())))
    }

    async fn is_arc_active(&mut self, context: &Takeover, scope: &AdoptionScope) -> Result<bool, Problem> {
        let cluster = &*context.cluster;
        if controllers::serving(cluster, scope).is_none() {
            let suspects = suspects(cluster, scope);
            let has_suspect = context.suspicion.lock().probe_at(scope, &suspects).is_some();
            let has_new_objects = self.evidence == Evidence::None
                && context.is_any_new(scope, unadopted_objects(cluster, scope));
            if self.evidence.needs_probe(has_suspect, has_new_objects, clock::now()) {
                let reply = scope.api.probe(cluster, &scope.namespace).await?;
                if reply.is_answer(&mut self.refused_since, clock::now())? {
                    context.suspicion.lock().confirmed(scope);
                    self.evidence = Evidence::Answer;
                    return Ok(true);
                }
                if has_suspect && self.refused_since.is_none() {
                    context.suspicion.lock().asked(scope, suspects, clock::now());
                }
                self.evidence = Evidence::Silence(clock::now());
            } else if self.evidence == Evidence::Pod {
                tokio::time::sleep(SETTLE_FOR).await;
            }
        }
        let has_pod = controllers::serving(cluster, scope).is_some();
        if has_pod {
            self.evidence = Evidence::Pod;
        }
        Ok(has_pod)
    }

    async fn stand_by(
        &mut self,
        context: &Takeover,
        scope: &AdoptionScope,
        pod: Option<Key>,
    ) -> Result<Next, Problem> {
        let cluster = &*context.cluster;
        context.set_aside.lock().remove(scope);
        scope.api.give_way(context, &scope.namespace).await?;
        match scope.api {
            ApiGroup::ScaleSets => release_pods(&cluster.fleet, &scope.namespace).await?,
            ApiGroup::Classic => release_pods(&cluster.classic.fleet, &scope.namespace).await?,
        }
        let Some(pod) = pod else {
            let message = "Another controller, presumably ARC, is active in this namespace, so Paddock stands by. \
                           It takes over once ARC has stopped.";
            self.announce(cluster, scope, message, Served::ByArc).await?;
            tokio::time::sleep(cluster.settings.arc_patience / 2).await;
            return Ok(Next::Wait(Some(clock::now())));
        };

        self.check_on_pod(cluster, scope).await?;
        if self.pod_check.is_unresponsive {
            let message = format!(
                "Nothing serves this namespace: Paddock stands by for ARC's controller (pod {pod}), which does not \
                 react. Repair ARC, or stop it so that Paddock takes over."
            );
            self.announce(cluster, scope, &message, Served::ByNobody).await?;
        } else {
            let message = format!(
                "ARC's controller is active in this namespace (pod {pod}), so Paddock stands by. It takes over once \
                 ARC has stopped."
            );
            self.announce(cluster, scope, &message, Served::ByArc).await?;
        }
        tokio::time::sleep(REST).await;
        Ok(Next::Wait(Some(after(clock::now(), LOOK_AGAIN_AFTER))))
    }

    async fn check_on_pod(&mut self, cluster: &Cluster, scope: &AdoptionScope) -> Result<(), Problem> {
        let patience = cluster.settings.arc_patience;
        if !self.pod_check.take_if_due(patience, clock::now()) {
            return Ok(());
        }
        let pod_has_gone = async {
            while controllers::serving(cluster, scope).is_some() {
                tokio::time::sleep(REST).await;
            }
        };
        let reply = tokio::select! {
            biased;
            reply = scope.api.probe(cluster, &scope.namespace) => reply,
            () = pod_has_gone => return Ok(()),
        };
        self.pod_check.record(&reply?, patience, clock::now());
        Ok(())
    }

    async fn announce(
        &mut self,
        cluster: &Cluster,
        scope: &AdoptionScope,
        message: &str,
        served: Served,
    ) -> Result<(), Problem> {
        scope.api.announce(cluster, &mut Notice::new(&scope.namespace, message, served, &mut self.told)).await
    }
}

/// Probes with the gate open, if a suspect calls for it. `None` if ARC answers.
async fn clear_suspects(context: &Takeover, scope: &AdoptionScope) -> Result<Option<Next>, Problem> {
    let (suspicion, suspects, now) = (&context.suspicion, suspects(&context.cluster, scope), clock::now());
    let probe_at = suspicion.lock().probe_at(scope, &suspects);
    match probe_at {
        None => return Ok(Some(Next::Forget)),
        Some(due) if now < due => return Ok(Some(Next::Wait(Some(due)))),
        Some(_) => suspicion.lock().postpone(scope, now),
    }
    match scope.api.probe(&context.cluster, &scope.namespace).await? {
        Reply::Answer => {
            suspicion.lock().confirmed(scope);
            return Ok(None);
        }
        Reply::Silence => suspicion.lock().asked(scope, suspects, now),
        Reply::Refusal(_) => {}
        Reply::WebhookDown(problem) => return Err(problem),
    }
    Ok(Some(Next::Wait(Some(now))))
}

fn unadopted_objects(cluster: &Cluster, scope: &AdoptionScope) -> HashSet<String> {
    let all = scope.api.unadopted_objects(cluster, None).into_iter();
    all.filter(|it| it.namespace == scope.namespace).map(|it| it.uid).collect()
}
