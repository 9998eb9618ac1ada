//! The two replicas of a service that elects a leader, as local processes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::cluster::kinds::LEASES;
use crate::process::Process;
use crate::{Component, Paddock, eventually};

pub struct Replicas<'a> {
    paddock: &'a Paddock,
    component: Component,
    /// By the name of their pod.
    running: BTreeMap<String, Process>,
}

impl<'a> Replicas<'a> {
    /// Takes the place of the installation's one process, until [`Self::finish`].
    pub fn start(paddock: &'a Paddock, component: Component) -> Result<Self> {
        paddock.stop(component)?;
        let mut replicas = Self { paddock, component, running: BTreeMap::new() };
        replicas.refill()?;
        Ok(replicas)
    }

    /// Starts those that were taken or have ended, as a kubelet would. Returns how many had ended.
    pub fn refill(&mut self) -> Result<usize> {
        let ended = self.running.extract_if(.., |_, process| process.check_alive().is_err()).count();
        for name in self.component.replica_names() {
            if !self.running.contains_key(&name) {
                let process = self.paddock.start_as(self.component, &name)?;
                self.running.insert(name, process);
            }
        }
        Ok(ended)
    }

    /// Waits until one of them holds the Lease, and returns its name.
    pub fn leader(&self) -> Result<String> {
        eventually(|| {
            let lease = self.paddock.api.get(LEASES, &self.paddock.name_of(self.component))?;
            let holder = lease.text("/spec/holderIdentity");
            ensure!(self.running.contains_key(holder), "{} is held by {holder:?}", lease.name());
            Ok(holder.to_owned())
        })
    }

    /// The leader's process, for the caller to end.
    pub fn take_leader(&mut self) -> Result<Process> {
        self.running.remove(&self.leader()?).context("the leader is not running")
    }

    pub fn finish(self) -> Result<()> {
        self.running.into_values().try_for_each(Process::stop)?;
        self.paddock.start(self.component)
    }
}
