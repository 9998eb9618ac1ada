//! The templates whose runners GitHub has listed under the expected name.
//!
//! An image may register under any name, so a runner's absence means something only where its like has been present.

use std::collections::HashSet;

use paddock_api::Runner;
use paddock_api::names::annotation;
use paddock_kube::Object;
use parking_lot::Mutex;

#[derive(Default)]
pub struct ListedRevisions(Mutex<HashSet<String>>);

impl ListedRevisions {
    pub fn note(&self, runner: &Runner) {
        let is_listed = runner.status.as_ref().is_some_and(|status| status.runner_id.is_some());
        let revision = runner.annotation(annotation::REVISION).filter(|_| is_listed && !self.covers(runner));
        self.0.lock().extend(revision.map(str::to_owned));
    }

    pub(super) fn covers(&self, runner: &Runner) -> bool {
        runner.annotation(annotation::REVISION).is_some_and(|revision| self.0.lock().contains(revision))
    }
}
