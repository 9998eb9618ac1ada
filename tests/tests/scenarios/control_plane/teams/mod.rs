//! One installation and one credential for several teams.

pub mod exposure;
pub mod grants;
pub mod hostile;

use paddock_tests::Pool;

use crate::prelude::*;

/// Waits until the pool's `status.credential` has these fields.
fn wait_for_credential(pool: &Pool, fields: &Value) -> Result<()> {
    eventually(|| {
        let found = &pool.object()?["status"]["credential"];
        let fits = fields.as_object().into_iter().flatten().all(|(key, value)| found[key] == *value);
        ensure!(fits, "{} uses {found}, not {fields}", pool.name);
        Ok(())
    })
}

fn credentials_from(secret: &str) -> Value {
    json!({"githubAPICredentialsFrom": {"secretRef": {"name": secret}}})
}
