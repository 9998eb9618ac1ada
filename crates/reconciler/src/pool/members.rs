//! A pool's runners, as the engine sees them and as a user would describe them.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use paddock_api::names::annotation;
use paddock_api::{EphemeralRunner, EphemeralRunnerSet, EphemeralRunnerSpec, Problem, Reason};
use paddock_engine::pool::{Member, Origin, Stage};
use serde_json::json;

use crate::cluster::Object;
use crate::context::Context;
use crate::runner::Observer;

/// `runners` and `states` are the same runners, oldest first.
pub struct Members {
    pub revision: String,
    pub runners: Vec<Arc<EphemeralRunner>>,
    pub states: Vec<Member>,
}

impl Members {
    pub fn observe(context: &Context, pool: &EphemeralRunnerSet, now: Timestamp) -> Self {
        let revision = revision(&pool.spec.ephemeral_runner_spec);
        let observer = Observer::new(context, Some(pool));
        let member = |runner: Arc<EphemeralRunner>| {
            let status = runner.status.as_ref();
            let origin = Origin {
                sequence: runner.annotation(annotation::SEQUENCE).and_then(|it| it.parse().ok()).unwrap_or(0),
                current: runner.annotation(annotation::REVISION) == Some(&revision)
                    || is_current(&runner, pool),
                launch_refused: status.is_some_and(|it| !it.reason.is_empty()),
                clean_exit_at: status.filter(|it| it.exit_code == Some(0)).and_then(|it| it.ended_at),
            };
            (Member::new(&observer.observe(&runner), origin, now), runner)
        };
        let mut both: Vec<_> = context.runners.owned_by(pool).into_iter().map(member).collect();
        both.sort_by_key(|(member, _)| member.sequence);
        let (states, runners) = both.into_iter().unzip();
        Self { revision, runners, states }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Member, &EphemeralRunner)> {
        self.states.iter().zip(self.runners.iter().map(|runner| &**runner))
    }

    /// What holds up the oldest runner that cannot start.
    pub fn obstacle(&self, context: &Context) -> Option<Problem> {
        self.iter().filter(|(member, _)| member.current).find_map(|(member, runner)| match member.stage {
            Stage::Refused | Stage::Starting => fault(runner),
            Stage::Unschedulable => context.pods.get(&runner.key()).map(|pod| {
                let message = format!("Pod {} has no node: {}", pod.name_str(), pod.scheduler_message());
                Problem::new(Reason::Unschedulable, message)
            }),
            _ => None,
        })
    }

    /// What a deletion is waiting for.
    pub fn draining(&self) -> Problem {
        let stuck =
            self.iter().filter(|(_, runner)| runner.is_deleted()).find_map(|(_, runner)| fault(runner));
        let stuck = stuck.map(|fault| {
            format!(
                " A running pod is kept until GitHub agrees; delete it to give up on its job. {}",
                fault.message
            )
        });
        let message =
            format!("Waiting for runners to finish their jobs and deregister.{}", stuck.unwrap_or_default());
        Problem::new(Reason::Draining, message)
    }
}

/// Whether the runner was made from the pool's present spec.
pub fn is_current(runner: &EphemeralRunner, pool: &EphemeralRunnerSet) -> bool {
    runner.spec == pool.spec.ephemeral_runner_spec
}

/// A digest of the spec. It only saves comparing specs, so a change in how it is made replaces no runner.
pub fn revision(spec: &EphemeralRunnerSpec) -> String {
    let digest = digest(&SHA256, json!(spec).to_string().as_bytes());
    format!("{:016x}", digest.as_ref().first_chunk().copied().map_or(0, u64::from_be_bytes))
}

pub fn fault(runner: &EphemeralRunner) -> Option<Problem> {
    runner.status.as_ref()?.conditions.problem().filter(|problem| !problem.reason.is_progress())
}
