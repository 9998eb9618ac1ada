//! What a pool's template must pass before any runner is made from it.

use paddock_api::{Problem, Runner};
use paddock_engine::pool::Place;
use paddock_pod::unknown_fields;

use super::pool::ClassicPool;
use super::runner::{pod_manifest, require_container_mode_role};
use super::{Classic, blueprint};
use crate::github::Request;
use crate::pool::{PoolKind, runner_manifest};
use crate::rbac;
use crate::runner::children;

/// Remembers the revision that passed, with its warnings. Later trouble shows in the runners themselves.
#[derive(Default)]
pub struct Checks(Option<(String, Vec<Problem>)>);

impl Checks {
    /// `has_runners`: the pool's own pods may be what fills a quota.
    pub async fn run(
        &mut self,
        context: &Classic,
        pool: &impl ClassicPool,
        has_runners: bool,
    ) -> Result<Vec<Problem>, Problem> {
        let cluster = &*context.cluster;
        rbac::check_classic(cluster, pool.namespace_str()).await?;
        let revision = pool.revision();
        if let Some((_, warnings)) = self.0.as_ref().filter(|(passed, _)| *passed == revision) {
            return Ok(warnings.clone());
        }

        let request = Request::of(pool.namespace_str(), pool.config())?;
        let connection = context.github.named(&request).await?;
        connection.rest.registration_token(&request.scope).await?;

        let runner = example_runner(pool, &revision);
        let blueprint = blueprint(cluster, &runner, pool.as_runner_set());
        if blueprint.needs_service_account() {
            require_container_mode_role(cluster)?;
        }
        let pod = pod_manifest(&blueprint, &connection, None)?;
        let unknown = children::try_pod(cluster, runner.clone(), pod, has_runners).await?;
        let warnings: Vec<_> =
            unknown_fields(&unknown).into_iter().chain(blueprint.settings_without_effect()).collect();
        self.0 = Some((revision, warnings.clone()));
        Ok(warnings)
    }
}

/// No real runner ever gets this far in the sequence, so the name is free.
pub fn example_runner(pool: &impl ClassicPool, revision: &str) -> Runner {
    runner_manifest(pool, revision, Place { sequence: u64::MAX, slot: 0 })
}
