//! Keeps the runners of one template at a target, and slows down while they fail.

use jiff::Timestamp;
use paddock_clock as clock;
use paddock_engine::pool::{Losses, Plan, Pool, plan};

use super::Members;
use super::status::Failing;
use crate::cluster::Cluster;
use crate::runner::RunnerKind;

#[derive(Default)]
pub struct Scaler {
    pub failing: Option<Failing>,
    losses: Losses,
    surplus_since: Option<Timestamp>,
}

impl Scaler {
    pub fn after(failing: Option<Failing>) -> Self {
        Self { failing, ..Self::default() }
    }

    /// Takes note of the runners that have failed or proved themselves. `made` is the pool's next sequence number.
    pub fn review<K: RunnerKind>(&mut self, cluster: &Cluster, members: &mut Members<K>, made: u64) {
        let now = clock::now();
        self.losses.review(&mut members.states, self.failing.is_some(), made, now);
        self.failing = Failing::review(cluster, self.failing.take(), members, made, now);
    }

    pub fn plan(&mut self, pool: Pool) -> Plan {
        let backoff = self.failing.as_ref().map(Failing::backoff);
        let plan = plan(&Pool { backoff, surplus_since: self.surplus_since, ..pool }, clock::now());
        self.surplus_since = plan.surplus_since;
        plan
    }
}
