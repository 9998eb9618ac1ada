//! Where things are, wherever the repository was cloned to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A path given from the top of the repository.
pub fn path(relative: &str) -> PathBuf {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    this_crate.parent().unwrap_or(this_crate).join(relative)
}

/// The folder in which Cargo put the workspace's programs.
pub fn binaries() -> Result<PathBuf> {
    let this_program = std::env::current_exe()?;
    let found = this_program.ancestors().find(|folder| folder.join("paddock-sim").is_file());
    Ok(found.context("the programs are not built: run `./dev test`, which builds them first")?.to_owned())
}

/// Links `paddock` under the name by which kubectl finds a plugin, and returns the folder with both.
pub fn kubectl_plugin() -> Result<PathBuf> {
    let folder = binaries()?;
    match std::os::unix::fs::symlink("paddock", folder.join("kubectl-paddock")) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(folder),
    }
}
