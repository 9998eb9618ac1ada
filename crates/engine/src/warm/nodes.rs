//! The nodes of a replay. Each has room for one runner, and comes when a pod needs it.

use std::collections::VecDeque;
use std::time::Duration;

use super::seconds;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cluster {
    /// Until a new node is up and has the images.
    pub new_node: Duration,
    /// From then until its runner can take a job.
    pub runner_start: Duration,
    /// How long a node stays without a pod. With `None`, it goes with its job.
    pub keeps_empty_nodes: Option<Duration>,
}

/// Every runner takes this long to start.
impl From<Duration> for Cluster {
    fn from(new_node: Duration) -> Self {
        Self { new_node, ..Self::default() }
    }
}

/// Those without a job. Runners have the first, and placeholders the next.
#[derive(Default)]
pub struct Nodes {
    pub cluster: Cluster,
    pub ready_at: VecDeque<i64>,
    empty_since: VecDeque<i64>,
}

impl Nodes {
    pub fn of(cluster: Cluster) -> Self {
        Self { cluster, ..Self::default() }
    }

    /// Adds or removes nodes for this many pods without a job.
    pub fn scale(&mut self, pods: usize, now: i64) {
        self.ready_at.resize(pods.max(self.ready_at.len()), now + seconds(self.cluster.new_node));
        self.empty_since.resize(self.ready_at.len() - pods, now);
        while self.next_removal().is_some_and(|at| at <= now) {
            self.empty_since.pop_front();
            self.ready_at.pop_back();
        }
    }

    pub fn next_removal(&self) -> Option<i64> {
        Some(self.empty_since.front()? + seconds(self.cluster.keeps_empty_nodes.unwrap_or_default()))
    }

    /// The pod that has waited longest for a node takes the one that a job leaves.
    pub fn vacate(&mut self, now: i64) {
        if self.cluster.keeps_empty_nodes.is_some() {
            self.ready_at.insert(self.ready_at.partition_point(|it| *it <= now), now);
        }
    }
}
