//! What `deploy/` ships for other tools, run by those tools against a living installation.

pub mod argo_cd;
pub mod queries;

use paddock_tests::checkout;

use crate::prelude::*;

fn shipped(path: &str) -> Result<Value> {
    Ok(serde_saphyr::from_str(&std::fs::read_to_string(checkout::path(path))?)?)
}
