//! Notices that GitHub is down or refuses a credential, also for pools that have no reason to call it.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::join_all;
use paddock_api::{AutoscalingRunnerSet, CredentialStatus, Problem, RunnerConfig};
use parking_lot::Mutex;

use super::{Request, problem};
use crate::cluster::Object;
use crate::context::Context;

/// GitHub is asked less often than this: the client sets the pace, for each credential.
const ROUND_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct GitHubPulse {
    /// By the pool's UID.
    findings: Mutex<HashMap<String, Finding>>,
}

#[derive(Default, PartialEq)]
struct Finding {
    failure: Option<Problem>,
    /// No watch tells a classic pool of a change in its credential, so this does.
    credential: (Option<CredentialStatus>, Option<Problem>),
}

impl GitHubPulse {
    pub fn problem(&self, pool: &impl Object) -> Option<Problem> {
        self.findings.lock().get(pool.uid_str())?.failure.clone()
    }

    pub async fn follow(&self, context: &Context) {
        loop {
            tokio::time::sleep(ROUND_EVERY).await;
            self.round(context).await;
        }
    }

    async fn round(&self, context: &Context) {
        let sets = context.scale_sets.filter(|it| !it.is_deleted());
        let replica_sets = context.classic.replica_sets.filter(|it| !it.is_deleted());
        let runner_sets = context.classic.runner_sets.filter(|it| !it.is_deleted());
        let uids = (sets.iter().map(|it| it.uid_str()))
            .chain(replica_sets.iter().map(|it| it.uid_str()))
            .chain(runner_sets.iter().map(|it| it.uid_str()));
        self.keep_only(uids);
        tokio::join!(
            join_all(sets.iter().map(|it| self.take_for_scale_set(context, it))),
            join_all(replica_sets.iter().map(|it| self.take_for_classic(
                context,
                &**it,
                &it.spec.template.spec.config
            ))),
            join_all(runner_sets.iter().map(|it| self.take_for_classic(context, &**it, &it.spec.config))),
        );
    }

    /// A set that has no client says why by itself.
    async fn take_for_scale_set(&self, context: &Context, set: &AutoscalingRunnerSet) {
        let Some(record) = set.status.as_ref().and_then(|status| status.scale_set.as_ref()) else { return };
        let failure =
            match context.github.for_scale_set(context, set.namespace_str(), &record.github, record.id).await
            {
                Ok(client) => client.pulse().await.err(),
                Err(_) => None,
            };
        if self.note(set, Finding { failure: failure.as_ref().map(problem), ..Finding::default() }) {
            context.queues.scale_sets.wake(set.key());
        }
    }

    async fn take_for_classic(&self, context: &Context, pool: &impl Object, config: &RunnerConfig) {
        let Ok(request) = Request::of(pool.namespace_str(), config) else { return };
        let in_use = context.classic.github.in_use(&request).await;
        let failure = match &in_use {
            Ok(in_use) => in_use.connection.rest.pulse().await.err().as_ref().map(problem),
            Err(problem) => Some(problem.clone()),
        };
        let seen = in_use.ok().map(|it| {
            (it.state.map(|state| context.classic.github.status(&request, &it.connection, state)), it.problem)
        });
        let found = Finding { failure, credential: seen.unwrap_or_default() };
        if self.note(pool, found) {
            context.classic.wake_pools(|key| *key == pool.key());
        }
    }

    /// Returns whether that is news.
    fn note(&self, pool: &impl Object, found: Finding) -> bool {
        let mut findings = self.findings.lock();
        let before = findings.entry(pool.uid_str().to_owned()).or_default();
        std::mem::replace(before, found) != *before
    }

    fn keep_only<'a>(&self, uids: impl Iterator<Item = &'a str>) {
        let mut findings = self.findings.lock();
        *findings = uids.filter_map(|uid| findings.remove_entry(uid)).collect();
    }
}
