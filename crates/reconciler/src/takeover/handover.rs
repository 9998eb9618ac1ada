//! Takes one API group in one namespace from ARC to Paddock: stands by while ARC is active, then adopts what it has left.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::Problem;
use paddock_clock as clock;
use paddock_engine::time::after;
use paddock_kube::Key;
use tokio::time::Instant;

use super::{AdoptionScope, ApiGroup, Takeover, controllers, suspects};
use crate::adoption::probe::Reply;
use crate::adoption::standby::{Notice, Served, Told};
use crate::cluster::{Cluster, Next, Reconcile};

/// A pod on a dead node never goes, and no event says when it has outstayed its grace.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(10);
/// Every change that ARC makes wakes this.
const REST: Duration = Duration::from_millis(500);
/// For ARC's last writes to reach our caches, and for a replacement of its pod to appear.
const SETTLE_FOR: Duration = Duration::from_secs(1);
/// An adoption that has to be tried again need not wait out another probe.
const TRUST_SILENCE_FOR: Duration = Duration::from_secs(15);
/// Where probes are refused, this long without a pod of ARC's in sight has to do.
const GIVE_UP_ASKING_AFTER: Duration = Duration::from_mins(2);
/// In probes' lengths: how long after ARC's pod is seen, or has failed to answer, it is asked whether it works.
const CHECK_POD_AFTER: u32 = 6;
/// The same after an answer.
const CHECK_WORKING_POD_AFTER: u32 = 30;

#[derive(Default)]
pub struct Handover {
    evidence: Evidence,
    told: Told,
    failed: bool,
    refused_since: Option<Instant>,
    /// When to ask next whether the ARC whose pod is in sight works.
    check_at: Option<Timestamp>,
    is_unresponsive: bool,
}

/// What was last learnt about ARC.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Evidence {
    #[default]
    None,
    /// Its pod was in sight, so it has stopped when that has gone.
    Pod,
    Answer,
    Silence(Instant),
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
            let (so_far, suspects) = (self.evidence, suspects(cluster, scope));
            let is_unasked = context.suspicion.probe_at(scope, &suspects).is_some();
            match so_far {
                Evidence::Pod if !is_unasked => tokio::time::sleep(SETTLE_FOR).await,
                Evidence::Silence(at) if at.elapsed() < TRUST_SILENCE_FOR => {}
                Evidence::None if !context.is_any_new(scope, unadopted_objects(cluster, scope)) => {}
                _ if self.is_answered(cluster, scope).await? => {
                    context.suspicion.confirmed(scope);
                    self.evidence = Evidence::Answer;
                    return Ok(true);
                }
                _ => {
                    if is_unasked && self.refused_since.is_none() {
                        context.suspicion.asked(scope, suspects, clock::now());
                    }
                    self.evidence = Evidence::Silence(Instant::now());
                }
            }
        }
        let has_pod = controllers::serving(cluster, scope).is_some();
        if has_pod {
            self.evidence = Evidence::Pod;
        }
        Ok(has_pod)
    }

    async fn is_answered(&mut self, cluster: &Cluster, scope: &AdoptionScope) -> Result<bool, Problem> {
        let reply = scope.api.probe(cluster, &scope.namespace).await?;
        match reply {
            Reply::WebhookDown(problem) => return Err(problem),
            Reply::Refusal(problem) => {
                let since = *self.refused_since.get_or_insert_with(Instant::now);
                return if since.elapsed() < GIVE_UP_ASKING_AFTER { Err(problem) } else { Ok(false) };
            }
            Reply::Answer | Reply::Silence => self.refused_since = None,
        }
        Ok(matches!(reply, Reply::Answer))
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
        let Some(pod) = pod else {
            let message = "Another controller, presumably ARC, is active in this namespace, so Paddock stands by. \
                           It takes over once ARC has stopped.";
            self.announce(cluster, scope, message, Served::ByArc).await?;
            tokio::time::sleep(cluster.settings.arc_patience / 2).await;
            return Ok(Next::Wait(Some(clock::now())));
        };

        self.check_on_pod(cluster, scope).await?;
        if self.is_unresponsive {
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

    /// A pod that is pending, crashing or without rights keeps Paddock out, and serves nothing itself.
    async fn check_on_pod(&mut self, cluster: &Cluster, scope: &AdoptionScope) -> Result<(), Problem> {
        let later = |lengths| after(clock::now(), cluster.settings.arc_patience.saturating_mul(lengths));
        if clock::now() < *self.check_at.get_or_insert_with(|| later(CHECK_POD_AFTER)) {
            return Ok(());
        }
        self.check_at = None;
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
        self.is_unresponsive = match reply? {
            Reply::Answer => false,
            Reply::Silence | Reply::WebhookDown(_) => true,
            // A quota says nothing about ARC.
            Reply::Refusal(_) => self.is_unresponsive,
        };
        self.check_at = (!self.is_unresponsive).then(|| later(CHECK_WORKING_POD_AFTER));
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
    match suspicion.probe_at(scope, &suspects) {
        None => return Ok(Some(Next::Forget)),
        Some(due) if now < due => return Ok(Some(Next::Wait(Some(due)))),
        Some(_) => suspicion.postpone(scope, now),
    }
    match scope.api.probe(&context.cluster, &scope.namespace).await? {
        Reply::Answer => {
            suspicion.confirmed(scope);
            return Ok(None);
        }
        Reply::Silence => suspicion.asked(scope, suspects, now),
        Reply::Refusal(_) => {}
        Reply::WebhookDown(problem) => return Err(problem),
    }
    Ok(Some(Next::Wait(Some(now))))
}

fn unadopted_objects(cluster: &Cluster, scope: &AdoptionScope) -> HashSet<String> {
    let all = scope.api.unadopted_objects(cluster, None).into_iter();
    all.filter(|it| it.namespace == scope.namespace).map(|it| it.uid).collect()
}
