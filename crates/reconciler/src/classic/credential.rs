//! What a classic pool's status says of its credential: which one is in use, and whether jobs can read any.

use paddock_api::{CredentialState, CredentialStatus, JobAccess, Reason};

use super::checks::example_runner;
use super::pool::ClassicPool;
use super::runner::pod_manifest;
use super::{Classic, blueprint};
use crate::github::{Connection, Request};
use crate::pool::{Inspection, PoolKind};
use crate::rbac::{ExposureCheck, Subject};

#[derive(Default)]
pub struct CredentialCheck {
    exposure: ExposureCheck,
    /// For a revision: what its jobs hold, and whether Paddock gives them an account that reads Secrets.
    jobs: Option<(String, JobAccess, bool)>,
}

impl CredentialCheck {
    pub async fn run(&mut self, context: &Classic, pool: &impl ClassicPool, revision: &str) -> Inspection {
        let Ok(request) = Request::of(pool.namespace_str(), pool.config()) else {
            return Inspection::default();
        };
        let in_use = match context.github.in_use(&request).await {
            Ok(in_use) => in_use,
            Err(problem) => return Inspection { problem: Some(problem), ..Inspection::default() },
        };
        // After a restart it takes a moment for GitHub to accept it again, and longer in an outage.
        let is_untried = in_use
            .problem
            .as_ref()
            .is_none_or(|it| matches!(it.reason, Reason::GitHubUnavailable | Reason::RateLimited));
        let presumed = context.github.status(&request, &in_use.connection, CredentialState::Current);
        let stored = pool.record().credential.filter(|it| is_untried && *it == presumed);
        let mut credential = in_use.state.map(|state| CredentialStatus { state, ..presumed }).or(stored);
        let is_refused =
            context.github_health.problem(pool).is_some_and(|it| it.reason == Reason::CredentialRefused);
        let stops = in_use.state == Some(CredentialState::CleanUpOnly);
        if let Some(credential) = credential.as_mut().filter(|_| is_refused && !stops) {
            credential.state = CredentialState::Refused;
        }

        let mut found = Inspection { stops, credential, ..Inspection::default() };
        if stops {
            found.blocker = in_use.problem;
        } else {
            found.problem = in_use.problem.filter(|_| !is_refused);
        }
        self.find_exposure(context, pool, revision, &in_use.connection, &mut found).await;
        found
    }

    async fn find_exposure(
        &mut self,
        context: &Classic,
        pool: &impl ClassicPool,
        revision: &str,
        connection: &Connection,
        found: &mut Inspection,
    ) {
        if self.jobs.as_ref().is_none_or(|(known, ..)| known != revision) {
            let runner = example_runner(pool, revision);
            let blueprint = blueprint(&context.cluster, &runner, pool.as_runner_set());
            self.jobs = pod_manifest(&blueprint, connection, None).ok().map(|pod| {
                // The controller may not read ServiceAccounts in a classic pool's namespace.
                let jobs = JobAccess {
                    account_decides_on_token: false,
                    ..JobAccess::of(pool.namespace_str(), pod.get("spec").unwrap_or(&pod))
                };
                (revision.to_owned(), jobs, blueprint.needs_service_account())
            });
        }
        let Some((_, jobs, reads_secrets)) = &self.jobs else { return };
        let subject = Subject {
            name: pool.owner().map_or(pool.name_str(), |owner| &owner.name).to_owned(),
            jobs: jobs.clone(),
            reads_secrets: *reads_secrets,
            expects_rights: pool.config().is_kubernetes_mode(),
            is_refused: false,
            secret: Some(connection.secret.clone()),
        };
        let exposure = self.exposure.run(&context.cluster, subject).await;
        found.warnings.extend(exposure.problem);
        (found.exposed_secrets, found.wake_at) = (exposure.secrets, Some(exposure.recheck_at));
    }
}
