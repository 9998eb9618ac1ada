//! Removes scale sets at GitHub, and gives up on that rather than hold a deletion for ever.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::Resource;
use paddock_api::{AutoscalingRunnerSet, Problem, Reason, ScaleSetRecord};
use paddock_engine::time::after;
use paddock_github::Removal;

use super::registration::{find_unrecorded, identify};
use super::status::Findings;
use crate::cluster::Object;
use crate::context::Context;
use crate::github;

/// When each removal first failed.
#[derive(Default)]
pub struct Removals(HashMap<String, Timestamp>);

impl Removals {
    /// Removes the sets left behind by a change of URL, each once its last runner is gone.
    pub async fn remove_former(
        &mut self,
        context: &Context,
        set: &AutoscalingRunnerSet,
        findings: &mut Findings,
    ) {
        for former in std::mem::take(&mut findings.former_scale_sets) {
            if has_runners(context, set, &former) || self.remove(context, set, &former).await.is_err() {
                findings.former_scale_sets.push(former);
                findings.look_again = true;
            }
        }
        let in_use: Vec<_> =
            findings.former_scale_sets.iter().chain(&findings.scale_set).filter_map(identify).collect();
        context.github.release(&set.key(), &in_use);
    }

    /// Fails while it is worth trying again.
    pub async fn remove(
        &mut self,
        context: &Context,
        set: &AutoscalingRunnerSet,
        record: &ScaleSetRecord,
    ) -> Result<(), Problem> {
        let Some(scale_set) = identify(record) else { return Ok(()) };
        let attempt = async {
            let github =
                context.github.for_scale_set(context, set.namespace_str(), &record.github, record.id).await?;
            github.delete_scale_set(record.id).await.map_err(|error| github::problem(&error))
        };
        let what = format!("Scale set {} at {}", record.id, scale_set.url);
        let problem = match attempt.await {
            Ok(Removal::Removed) => {
                tracing::info!(object = %set.key(), id = record.id, "removed the scale set at GitHub");
                self.0.remove(&what);
                return Ok(());
            }
            Ok(Removal::JobRunning) => {
                Problem::new(Reason::Draining, "GitHub says that the scale set still has a job.")
            }
            Err(problem) => problem,
        };
        self.retry_or_give_up(context, set, &what, problem)
    }

    /// Removes a set that the status does not know of. Fails while it is worth trying again.
    pub async fn remove_unrecorded(
        &mut self,
        context: &Context,
        set: &AutoscalingRunnerSet,
        recorded: Option<&ScaleSetRecord>,
    ) -> Result<(), Problem> {
        match find_unrecorded(context, set, recorded).await {
            Ok(None) => Ok(()),
            Ok(Some(record)) => self.remove(context, set, &record).await,
            Err(problem) => self.retry_or_give_up(context, set, "Its scale set, if there is one,", problem),
        }
    }

    fn retry_or_give_up(
        &mut self,
        context: &Context,
        set: &AutoscalingRunnerSet,
        what: &str,
        problem: Problem,
    ) -> Result<(), Problem> {
        let now = Timestamp::now();
        let since = *self.0.entry(what.to_owned()).or_insert(now);
        if now < after(since, context.settings.deadlines().github) {
            return Err(problem);
        }
        let note =
            format!("{what} is left for GitHub to delete after 7 days without use. {}", problem.message);
        tracing::warn!(object = %set.key(), "{note}");
        context.events.warning(set.object_ref(&()), Reason::LeftAtGitHub, note);
        Ok(())
    }
}

fn has_runners(context: &Context, set: &AutoscalingRunnerSet, record: &ScaleSetRecord) -> bool {
    let mut runners =
        context.pools.owned_by(set).into_iter().flat_map(|pool| context.fleet.runners.owned_by(&*pool));
    runners.any(|runner| {
        runner.spec.runner_scale_set_id == record.id
            && runner.spec.github.github_config_url == record.github.github_config_url
    })
}
