//! Classic runners: they register themselves, belong to no scale set, and get jobs by scope, group and labels.

use http::StatusCode;
use jsonwebtoken::DecodingKey;

use super::jobs::{Lane, oldest};
use super::runners::Kind;
use super::{Outcome, Refusal, Runner, Scope, World};

#[derive(Clone)]
pub(crate) struct Label {
    pub name: String,
    /// Whether it came from `--labels`, and not from the runner itself.
    pub custom: bool,
}

/// What `config.sh` says of a runner.
pub(crate) struct Classic {
    pub group: i64,
    pub labels: Vec<Label>,
    pub ephemeral: bool,
    pub disable_update: bool,
    pub key: DecodingKey,
}

impl World {
    pub fn add_classic_runner(&mut self, scope: &Scope, name: &str, classic: Classic) -> Outcome<&Runner> {
        self.require_group(scope, classic.group)?;
        self.add_runner(scope, name, Kind::Classic(classic))
    }

    /// Keeps the id. Whoever held the registration before is signed out.
    pub fn replace_classic_runner(&mut self, scope: &Scope, id: i64, classic: Classic) -> Outcome<&Runner> {
        self.require_group(scope, classic.group)?;
        let runner = self.get_runner(scope, id)?;
        if runner.job().is_some() {
            return Err(self.job_still_running());
        }
        let name = runner.name.clone();
        self.forget_runner(id);
        self.credentials.sign_out_runner(id);
        Ok(self.insert_runner(id, scope, &name, Kind::Classic(classic)))
    }

    pub fn scope_of_runner(&self, id: i64) -> Outcome<Scope> {
        self.runners.get(&id).map(|runner| runner.scope.clone()).ok_or_else(Refusal::bad_credentials)
    }

    /// The REST API's removal, which is the only atomic test for an idle runner.
    pub fn delete_runner(&mut self, scope: &Scope, id: i64) -> Outcome<()> {
        let runner = self.get_runner(scope, id).map_err(|_| Refusal::not_found())?;
        if runner.job().is_some() {
            let message = format!("Bad request - Runner \"{}\" is still running a job\"", runner.name);
            return Err(Refusal::rest(StatusCode::UNPROCESSABLE_ENTITY, &message));
        }
        self.forget_runner(id);
        Ok(())
    }

    pub fn remove_custom_labels(&mut self, scope: &Scope, id: i64) -> Outcome<&Runner> {
        let runner = self.runners.get_mut(&id).filter(|runner| runner.scope == *scope);
        let runner = runner.ok_or_else(Refusal::not_found)?;
        if let Kind::Classic(classic) = &mut runner.kind {
            classic.labels.retain(|label| !label.custom);
        }
        Ok(runner)
    }

    /// What the REST API lists, which includes the runners of scale sets.
    pub fn listed_runners(&self, scope: &Scope, name: Option<&str>) -> Vec<&Runner> {
        if self.faults.hidden_runners { Vec::new() } else { self.find_runners(scope, name) }
    }

    pub(super) fn dispatch_to_classic_runners(&mut self) {
        for (_, id) in self.idle_classic_runners.clone() {
            self.dispatch_to_classic_runner(id);
        }
    }

    /// Gives an idle runner the oldest job that it may take.
    pub(super) fn dispatch_to_classic_runner(&mut self, id: i64) {
        let Some(Runner { scope, kind: Kind::Classic(classic), .. }) = self.runners.get(&id) else { return };
        let Some(group) = self.groups.get(classic.group) else { return };
        let fits = |lane: &Lane| {
            (scope.is_repository() || group.admits(&lane.repository))
                && lane.suits(scope, &classic.labels.iter().map(|label| &label.name))
        };
        if let Some(job) =
            oldest(self.backlog.iter_mut().filter(|(lane, _)| fits(lane)).map(|(_, jobs)| jobs))
        {
            self.set_idle(id, false);
            self.start_job(job, id);
        }
    }

    fn require_group(&self, scope: &Scope, id: i64) -> Outcome<()> {
        self.groups_in(scope).find(|group| group.id == id).map(drop).ok_or_else(|| {
            let message = format!("No runner group found with identifier {id}.");
            Refusal::service(StatusCode::NOT_FOUND, "TaskAgentPoolNotFoundException", &message)
        })
    }
}
