//! Runner: its pod registers itself with a token, and GitHub's listing says what became of it.

mod account;
mod launch;
mod observe;
mod registrar;
mod status;

pub use account::require_container_mode_role;
use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
pub use launch::pod_manifest;
use paddock_api::names::{finalizer, label};
use paddock_api::{Problem, Runner, RunnerStatus};
use paddock_engine::pool::Origin;
use paddock_engine::runner as engine;

use self::registrar::ByToken;
use crate::context::Context;
use crate::runner::{End, Fleet, RunnerKind, fault};

impl RunnerKind for Runner {
    type Status = RunnerStatus;
    type Registrar = ByToken;

    const FINALIZERS: &[&str] = &[finalizer::RUNNER];
    const POD_SELECTOR: &str = label::CLASSIC_RUNNER;

    fn fleet(context: &Context) -> &Fleet<Self> {
        &context.classic.fleet
    }

    fn observe(&self, context: &Context) -> engine::Runner {
        observe::observe(context, self)
    }

    fn origin(&self) -> Origin {
        Origin { unlisted: !self.status.as_ref().is_some_and(status::is_registered), ..Origin::default() }
    }

    fn fault(&self) -> Option<Problem> {
        self.status.as_ref().and_then(|status| fault(&status.reason, &status.message))
    }

    fn status(&self) -> Option<&RunnerStatus> {
        self.status.as_ref()
    }

    fn ended(&self, end: End) -> RunnerStatus {
        status::ended(self, end)
    }

    fn users_object(&self, context: &Context) -> ObjectReference {
        let classic = &context.classic;
        if let Some(set) = classic.replica_sets.owner_of(self) {
            return classic
                .deployments
                .owner_of(&*set)
                .map_or_else(|| set.object_ref(&()), |it| it.object_ref(&()));
        }
        classic.runner_sets.owner_of(self).map_or_else(|| self.object_ref(&()), |set| set.object_ref(&()))
    }
}
