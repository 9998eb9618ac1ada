//! A PostgreSQL server of the test's own.

use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::net::free_address;
use crate::process::{Process, Run, command};
use crate::random_secret;

pub struct Postgres {
    pub password: String,
    address: SocketAddr,
    folder: PathBuf,
    server: Option<Process>,
}

impl Postgres {
    pub fn start(folder: &Path) -> Result<Self> {
        let (password, address) = (random_secret(), free_address(Ipv4Addr::LOCALHOST.into())?);
        let mut postgres = Self { password, address, folder: folder.into(), server: None };
        let mut initdb = unprivileged("initdb");
        let file = folder.join("postgres.password");
        std::fs::write(&file, &postgres.password)?;
        initdb.args([
            "--username=paddock",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-locale",
            "--no-sync",
            "--pwfile",
        ]);
        initdb.arg(file).arg(folder.join("postgres")).run()?;
        postgres.resume()?;
        Ok(postgres)
    }

    pub fn url(&self) -> String {
        format!("postgres://paddock:{}@{}/postgres", self.password, self.address)
    }

    /// Without waiting for its clients, as in a failover.
    pub fn halt(&mut self) -> Result<()> {
        self.server.take().map_or(Ok(()), Process::interrupt)
    }

    pub fn resume(&mut self) -> Result<()> {
        let mut postgres = unprivileged("postgres");
        postgres.args(["-h", "127.0.0.1", "-k", "", "-p", &self.address.port().to_string(), "-D"]);
        let mut server =
            Process::start(&self.folder, "postgres", postgres.arg(self.folder.join("postgres")))?;
        server.wait_until(|| Ok(TcpStream::connect(self.address)?))?;
        self.server = Some(server);
        Ok(())
    }
}

/// Its workers leave its process group, so only the server itself can end them.
impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.halt();
    }
}

/// PostgreSQL refuses to run as root. In a user namespace it is somebody else, who can still read root's files.
fn unprivileged(program: &str) -> Command {
    if !nix::unistd::geteuid().is_root() {
        return command(program);
    }
    let mut unshare = command("unshare");
    unshare.args(["--map-user=65534", "--map-group=65534", program]);
    unshare
}
