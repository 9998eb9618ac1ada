//! A Kubernetes cluster that lives in one folder: a real control plane, with a real node or simulated ones.

mod api;
mod audit;
mod control_plane;
mod node;
mod object;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{fmt, fs};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::api::{Api, FIELD_MANAGER};
pub use self::audit::{Audit, Request};
pub use self::object::{Kind, Object, kinds, names};
use crate::process::{Process, Run, command};
use crate::{checkout, eventually, net, random_secret, simulation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Nodes {
    /// A kubelet and containerd. Needs root.
    Real,
    /// `paddock-sim nodes`, which plays the kubelet's part and the stand-in runner's.
    Simulated,
}

impl Nodes {
    /// The error says why this machine cannot run such a cluster.
    pub fn check(self) -> Result<()> {
        ensure!(cfg!(target_os = "linux"), "Kubernetes' servers need Linux");
        for program in ["etcd", "kube-apiserver", "helm"] {
            let found = command("sh").args(["-c", "command -v \"$0\"", program]).run();
            ensure!(found.is_ok(), "{program} is not on PATH; `./dev test` installs it and puts it there");
        }
        if self == Self::Real { node::check() } else { Ok(()) }
    }
}

impl fmt::Display for Nodes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Real { "a real node" } else { "simulated nodes" })
    }
}

/// What a later `./dev up` needs to find its way back in.
#[derive(Serialize, Deserialize)]
struct Record {
    nodes: Nodes,
    address: SocketAddr,
    etcd: SocketAddr,
    authority: String,
    token: String,
}

pub struct Cluster {
    pub api: Api,
    folder: PathBuf,
    record: Record,
    processes: Vec<Process>,
    restarted_api_server: Mutex<Option<Process>>,
    janitor: Option<Janitor>,
}

impl Cluster {
    /// A cluster that ends with this value, or with this program however that ends.
    ///
    /// A real node has a network of its own, and the calling thread moves into it. So start such a cluster
    /// first.
    pub fn temporary(nodes: Nodes) -> Result<Self> {
        let parent = checkout::path(".dev/clusters");
        fs::create_dir_all(&parent)?;
        let folder = tempfile::Builder::new().prefix("test-").tempdir_in(parent)?.keep();
        let janitor = Janitor::hire(&folder)?;
        let mut cluster = Self::start(folder, nodes)?;
        cluster.janitor = Some(janitor);
        Ok(cluster)
    }

    /// The cluster of this thread's simulation. `folder` is for the files that a scenario needs.
    pub(crate) fn in_memory(folder: &Path) -> Result<Self> {
        fs::create_dir(folder.join("logs"))?;
        let (address, token) = ((Ipv4Addr::LOCALHOST, 0).into(), FIELD_MANAGER.to_owned());
        let record =
            Record { nodes: Nodes::Simulated, address, etcd: address, authority: String::new(), token };
        Self::connect(folder.to_owned(), record)
    }

    /// The cluster that runs in `folder`, or else a new one there. Forget the value to leave it running.
    pub fn lasting(folder: PathBuf, nodes: Nodes) -> Result<Self> {
        let record = fs::read(folder.join("cluster.json")).ok();
        let record = record.and_then(|json| serde_json::from_slice::<Record>(&json).ok());
        let Some(record) = record.filter(|_| Process::is_running(&folder.join("logs"), "kube-apiserver"))
        else {
            command(checkout::path("tests/scripts/teardown")).arg(&folder).run()?;
            return Self::start(folder, nodes);
        };
        if record.nodes == Nodes::Real {
            node::join_network(&folder)?;
            node::load_images(&folder)?;
        }
        Self::connect(folder, record)
    }

    fn start(folder: PathBuf, nodes: Nodes) -> Result<Self> {
        fs::create_dir_all(folder.join("logs"))?;
        let address = match nodes {
            Nodes::Real => (node::IP, 6443).into(),
            Nodes::Simulated => net::free_address(Ipv4Addr::LOCALHOST.into())?,
        };
        let token = random_secret();
        let authority = control_plane::write_files(&folder, address, &token)?;
        let etcd = net::free_address(Ipv4Addr::LOCALHOST.into())?;
        let mut cluster = Self::connect(folder, Record { nodes, address, etcd, authority, token })?;
        fs::write(cluster.kubeconfig(), cluster.kubeconfig_for(&cluster.record.token))?;

        cluster.processes = match nodes {
            Nodes::Real => cluster.start_with_real_node()?,
            Nodes::Simulated => cluster.start_with_simulated_nodes()?,
        };
        cluster.wait_for_nodes()?;
        fs::write(cluster.folder.join("cluster.json"), serde_json::to_vec(&cluster.record)?)?;
        Ok(cluster)
    }

    fn connect(folder: PathBuf, record: Record) -> Result<Self> {
        let api = Api::new(&format!("https://{}", record.address), &record.authority, &record.token)?;
        Ok(Self {
            api,
            folder,
            record,
            processes: Vec::new(),
            restarted_api_server: Mutex::default(),
            janitor: None,
        })
    }

    fn start_with_real_node(&self) -> Result<Vec<Process>> {
        let node = node::start(&self.folder)?;
        node::join_network(&self.folder)?;
        let control_plane = control_plane::start(self)?;
        node::load_images(&self.folder)?;
        Ok([node].into_iter().chain(control_plane).collect())
    }

    fn start_with_simulated_nodes(&self) -> Result<Vec<Process>> {
        let control_plane = control_plane::start(self)?;
        let mut simulator = self.command(checkout::binaries()?.join("paddock-sim"));
        simulator
            .args(["nodes", "--windows-count=1"])
            .env("TMPDIR", &self.folder)
            .env("RUST_LOG", "warn,pod_steps=debug");
        let nodes = Process::start(&self.logs(), "nodes", &mut simulator)?;
        Ok([nodes].into_iter().chain(control_plane).collect())
    }

    fn wait_for_nodes(&mut self) -> Result<()> {
        let api = &self.api;
        let check = || {
            let nodes = api.list(kinds::NODES)?;
            ensure!(!nodes.is_empty() && nodes.iter().all(|node| node.is("Ready")), "no node is ready");
            Ok(())
        };
        match self.processes.first_mut() {
            Some(nodes) => nodes.wait_until(check),
            None => eventually(check),
        }
    }

    /// Kills the API server, and waits until another is ready.
    pub fn restart_api_server(&self) -> Result<()> {
        *self.restarted_api_server.lock() = Some(control_plane::start_api_server(self)?);
        Ok(())
    }

    pub fn nodes(&self) -> Nodes {
        self.record.nodes
    }

    /// Where runners reach a program that we start.
    pub fn host_ip(&self) -> IpAddr {
        self.record.address.ip()
    }

    /// Where the API server listens.
    pub fn address(&self) -> SocketAddr {
        self.record.address
    }

    /// Replaces the controller manager with one that runs until the value is dropped.
    pub(crate) fn restart_controller_manager(&self) -> Result<Process> {
        control_plane::start_manager(self)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn logs(&self) -> PathBuf {
        self.folder.join("logs")
    }

    pub fn audit(&self) -> Result<Audit> {
        Audit::from_now(self.logs().join("audit.jsonl"))
    }

    /// A program such as `kubectl` or `helm`, as the cluster's administrator.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        assert!(simulation::current().is_none(), "no other process can reach a simulation");
        let mut command = command(program);
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.folder.join("cache"));
        command
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    pub fn kubeconfig_for(&self, token: &str) -> String {
        let server = json!({
            "server": format!("https://{}", self.record.address),
            "certificate-authority-data": BASE64_STANDARD.encode(&self.record.authority),
        });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        config.to_string()
    }
}

/// Tears a cluster down when a pipe from this program closes, which not even SIGKILL can prevent.
struct Janitor(Child);

impl Janitor {
    fn hire(cluster: &Path) -> Result<Self> {
        let mut shell = command("sh");
        shell.args(["-c", r#"read -r _; exec "$0" "$1""#]);
        shell.arg(checkout::path("tests/scripts/teardown")).arg(cluster);
        // A group of its own keeps Ctrl-C from it.
        Ok(Self(shell.stdin(Stdio::piped()).process_group(0).spawn()?))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.wait(); // closes the pipe first
    }
}
