//! Kubernetes' own etcd, API server, controller manager and scheduler, as local processes.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use paddock_sim::Tls;
use rcgen::{KeyPair, PKCS_RSA_SHA256};

use super::{Cluster, Nodes, audit, node};
use crate::net::free_address;
use crate::process::{Process, command};

/// Writes the files that the programs below read, and returns the authority that signed the API server.
pub(super) fn write_files(folder: &Path, address: SocketAddr, admin_token: &str) -> Result<String> {
    let (serving, authority) =
        Tls::generate(&[&address.ip().to_string(), node::API_SERVICE_IP, "kubernetes.default.svc"])?;
    for (name, content) in [
        ("ca.crt", authority.clone()),
        ("api.crt", serving.certificate),
        ("api.key", serving.key),
        ("accounts.key", KeyPair::generate_for(&PKCS_RSA_SHA256)?.serialize_pem()),
        ("tokens.csv", format!("{admin_token},admin,admin,system:masters")),
        ("audit.yaml", audit::POLICY.to_owned()),
    ] {
        fs::write(folder.join(name), content)?;
    }
    Ok(authority)
}

pub(super) fn start_manager(cluster: &Cluster) -> Result<Process> {
    start_program(cluster, "kube-controller-manager", &|command| manager_flags(command, cluster.nodes()))
}

pub(super) fn start(cluster: &Cluster) -> Result<Vec<Process>> {
    let start = |name, add_flags: &dyn Fn(&mut Command)| start_program(cluster, name, add_flags);
    let clients = cluster.record.etcd;
    let peers = free_address(Ipv4Addr::LOCALHOST.into())?;

    let mut etcd = start("etcd", &|command| etcd_flags(command, clients, peers))?;
    etcd.wait_until(|| crate::net::get(&format!("http://{clients}/health")))?;
    let api_server = start_api_server(cluster)?;
    let manager = start_manager(cluster)?;
    // Simulated nodes bind their own pods.
    let scheduler = (cluster.nodes() == Nodes::Real).then(|| start("kube-scheduler", &client_flags));
    Ok(scheduler.transpose()?.into_iter().chain([manager, api_server, etcd]).collect())
}

/// It takes the place of one that runs.
pub(super) fn start_api_server(cluster: &Cluster) -> Result<Process> {
    let flags = |command: &mut Command| api_server_flags(command, cluster, cluster.record.etcd);
    let mut api_server = start_program(cluster, "kube-apiserver", &flags)?;
    api_server.wait_until(|| cluster.api.check_ready())?;
    Ok(api_server)
}

fn start_program(cluster: &Cluster, name: &str, add_flags: &dyn Fn(&mut Command)) -> Result<Process> {
    let mut command = command(name);
    add_flags(command.current_dir(&cluster.folder));
    Process::start(&cluster.logs(), name, &mut command)
}

fn etcd_flags(command: &mut Command, clients: SocketAddr, peers: SocketAddr) {
    command.args(["--data-dir=etcd", "--unsafe-no-fsync"]).args([
        format!("--listen-client-urls=http://{clients}"),
        format!("--advertise-client-urls=http://{clients}"),
        format!("--listen-peer-urls=http://{peers}"),
    ]);
}

fn api_server_flags(command: &mut Command, cluster: &Cluster, etcd: SocketAddr) {
    let address = cluster.record.address;
    command.args([
        format!("--etcd-servers=http://{etcd}"),
        format!("--bind-address={}", address.ip()),
        format!("--advertise-address={}", address.ip()),
        format!("--secure-port={}", address.port()),
        format!("--service-cluster-ip-range={}", node::SERVICE_CIDR),
    ]);
    command.args([
        "--authorization-mode=RBAC",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        "--allow-privileged",
        "--tls-cert-file=api.crt",
        "--tls-private-key-file=api.key",
        "--token-auth-file=tokens.csv",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--kubelet-preferred-address-types=InternalIP",
        "--kubelet-client-certificate=api.crt",
        "--kubelet-client-key=api.key",
        "--audit-policy-file=audit.yaml",
        "--audit-log-path=logs/audit.jsonl",
        "--audit-log-maxsize=10000",
    ]);
    if cluster.nodes() == Nodes::Simulated {
        // A loopback address cannot be the endpoint of the `kubernetes` Service.
        command.arg("--endpoint-reconciler-type=none");
    }
}

fn manager_flags(command: &mut Command, nodes: Nodes) {
    client_flags(command);
    command.args(["--service-account-private-key-file=accounts.key", "--root-ca-file=ca.crt"]);
    if nodes == Nodes::Simulated {
        // Local processes take the place of the chart's pods.
        command.arg("--controllers=*,-deployment");
    }
}

fn client_flags(command: &mut Command) {
    command.args(["--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"]);
    command.args(["--kube-api-qps=200", "--kube-api-burst=400"]);
}
