//! The real node. `scripts/node` and `scripts/images` do the work.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use crate::checkout;
use crate::process::{Process, Run, command};

// These exist only inside the node's network namespace.
pub(super) const IP: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
pub(super) const SERVICE_CIDR: &str = "198.19.0.0/20";
pub(super) const API_SERVICE_IP: &str = "198.19.0.1";

pub(super) fn check() -> Result<()> {
    let output = command(checkout::path("tests/scripts/node")).arg("check").output()?;
    let why = String::from_utf8_lossy(&output.stderr);
    output.status.success().then_some(()).ok_or_else(|| anyhow!("{}", why.trim()))
}

pub(super) fn start(cluster: &Path) -> Result<Process> {
    let mut script = command(checkout::path("tests/scripts/node"));
    script.arg("run").arg(cluster).args([&IP.to_string(), SERVICE_CIDR]);
    let mut node = Process::start(&cluster.join("logs"), "node", &mut script)?;
    node.wait_until(|| cluster.join("node/booted").metadata().context("the node has not booted"))?;
    Ok(node)
}

/// Moves this thread, and the threads and programs that it starts from now on, into the node's network.
pub(super) fn join_network(cluster: &Path) -> Result<()> {
    let init = fs::read_to_string(cluster.join("node/init"))?;
    let namespace = File::open(format!("/proc/{}/ns/net", init.trim()))?;
    cfg_select! {
        target_os = "linux" => Ok(nix::sched::setns(namespace, nix::sched::CloneFlags::CLONE_NEWNET)?),
        _ => Err(anyhow!("only Linux can join {namespace:?}")),
    }
}

pub(super) fn load_images(cluster: &Path) -> Result<()> {
    command(checkout::path("tests/scripts/images")).arg(cluster).arg(checkout::binaries()?).run().map(drop)
}
