//! Notices that GitHub is down or refuses a credential, also for pools that have no reason to call it.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::join_all;
use paddock_api::{AutoscalingRunnerSet, Problem, RunnerConfig};
use parking_lot::Mutex;

use super::problem;
use crate::cluster::Object;
use crate::context::Context;

/// GitHub is asked less often than this: the client sets the pace, for each credential.
const ROUND_EVERY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct GitHubPulse {
    /// By the pool's UID.
    problems: Mutex<HashMap<String, Problem>>,
}

impl GitHubPulse {
    pub fn problem(&self, pool: &impl Object) -> Option<Problem> {
        self.problems.lock().get(pool.uid_str()).cloned()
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
        if self.note(set, failure.as_ref().map(problem)) {
            context.queues.scale_sets.wake(set.key());
        }
    }

    async fn take_for_classic(&self, context: &Context, pool: &impl Object, config: &RunnerConfig) {
        let from = config.github_api_credentials_from.as_ref();
        let found = match context
            .classic
            .github
            .get(&context.client, &context.namespace, pool.namespace_str(), from)
            .await
        {
            Ok(connection) => connection.rest.pulse().await.err().as_ref().map(problem),
            Err(problem) => Some(problem),
        };
        if self.note(pool, found) {
            context.classic.wake_pools(|key| *key == pool.key());
        }
    }

    /// Returns whether that is news.
    fn note(&self, pool: &impl Object, found: Option<Problem>) -> bool {
        let mut problems = self.problems.lock();
        let is_news = problems.remove(pool.uid_str()) != found;
        problems.extend(found.map(|problem| (pool.uid_str().to_owned(), problem)));
        is_news
    }

    fn keep_only<'a>(&self, uids: impl Iterator<Item = &'a str>) {
        let mut problems = self.problems.lock();
        *problems = uids.filter_map(|uid| problems.remove_entry(uid)).collect();
    }
}
