//! Takes one site from ARC to Paddock: stands by while ARC is active, then adopts what it has left.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use paddock_api::Problem;
use paddock_engine::time::after;

use super::probe::Reply;
use super::standby::{Notice, Told};
use super::{Api, Site};
use crate::cluster::Key;
use crate::context::Context;
use crate::queue::{Next, Reconcile};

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

#[derive(Default)]
pub struct Handover {
    evidence: Evidence,
    told: Told,
    failed: bool,
    refused_since: Option<Instant>,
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
    async fn reconcile(&mut self, context: &Arc<Context>, key: &Key) -> Result<Next, Problem> {
        let Some(api) = Api::of_group(&key.name) else { return Ok(Next::Forget) };
        let site = Site::new(api, &key.namespace);
        api.filled(context).await;

        let outcome = self.hand_over(context, &site).await;
        // One blip is not worth telling users about.
        if let Some(problem) = outcome.as_ref().err().filter(|_| self.failed) {
            let message = format!("Paddock cannot take over from ARC yet. {}", problem.message);
            api.announce(context, &mut Notice::new(&site.namespace, &message, &mut self.told)).await?;
        }
        self.failed = outcome.is_err();
        outcome
    }
}

impl Handover {
    async fn hand_over(&mut self, context: &Context, site: &Site) -> Result<Next, Problem> {
        if let Some(sign) = self.sign_of_life(context, site).await? {
            self.stand_by(context, site, &sign).await?;
            let by_probe = self.evidence == Evidence::Answer;
            tokio::time::sleep(if by_probe { context.settings.arc_patience / 2 } else { REST }).await;
            let now = Timestamp::now();
            return Ok(Next::Wait(Some(if by_probe { now } else { after(now, LOOK_AGAIN_AFTER) })));
        }
        if self.evidence != Evidence::None {
            let before = traces(context, site);
            site.api.adopt(context, &site.namespace).await?;
            let left = &before & &traces(context, site);
            context.takeover.set_aside.lock().insert(site.clone(), left);
            tracing::info!(namespace = site.namespace, api = site.api.group(), "took over from ARC");
        }
        context.takeover.release(site);
        Ok(Next::Forget)
    }

    /// What shows that ARC is active here, if anything does.
    async fn sign_of_life(&mut self, context: &Context, site: &Site) -> Result<Option<String>, Problem> {
        let controllers = &context.takeover.controllers;
        let pod = || controllers.serving(context, site.api, &site.namespace);
        if pod().is_none() {
            let so_far = self.evidence;
            match so_far {
                Evidence::Pod if controllers.claiming(site.api, &site.namespace).is_empty() => {
                    tokio::time::sleep(SETTLE_FOR).await;
                }
                Evidence::Silence(at) if at.elapsed() < TRUST_SILENCE_FOR => {}
                Evidence::None if !context.takeover.is_any_new(site, traces(context, site)) => {}
                _ if self.is_answered(context, site).await? => {
                    self.evidence = Evidence::Answer;
                    return Ok(Some(
                        "Another controller, presumably ARC, is active in this namespace".into(),
                    ));
                }
                _ => self.evidence = Evidence::Silence(Instant::now()),
            }
        }
        Ok(pod().map(|pod| {
            self.evidence = Evidence::Pod;
            format!("ARC's controller is active in this namespace (pod {pod})")
        }))
    }

    async fn is_answered(&mut self, context: &Context, site: &Site) -> Result<bool, Problem> {
        let reply = site.api.probe(context, &site.namespace).await?;
        if let Reply::Refusal(problem) = reply {
            let since = *self.refused_since.get_or_insert_with(Instant::now);
            return if since.elapsed() < GIVE_UP_ASKING_AFTER { Err(problem) } else { Ok(false) };
        }
        self.refused_since = None;
        Ok(matches!(reply, Reply::Answer))
    }

    async fn stand_by(&mut self, context: &Context, site: &Site, sign: &str) -> Result<(), Problem> {
        context.takeover.set_aside.lock().remove(site);
        site.api.give_way(context, &site.namespace).await?;
        let message = format!("{sign}, so Paddock stands by. It takes over once ARC has stopped.");
        site.api.announce(context, &mut Notice::new(&site.namespace, &message, &mut self.told)).await
    }
}

fn traces(context: &Context, site: &Site) -> HashSet<String> {
    let here = site.api.traces(context).into_iter().filter(|trace| trace.namespace == site.namespace);
    here.map(|trace| trace.uid).collect()
}
