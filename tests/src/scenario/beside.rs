//! A second installation in the scenario's cluster.

use std::fs;

use anyhow::Result;
use serde_json::json;

use super::Scenario;
use crate::Paddock;
use crate::cluster::Api;

impl Scenario {
    /// Returns it and the new namespace that it serves, with rights there only. It runs until it is dropped.
    pub fn install_second_paddock(&self) -> Result<(Paddock, Api)> {
        let name = format!("paddock-beside-{}", self.api.namespace());
        let (served, logs) = (self.cluster.api.create_namespace(&name)?, self.folder.join("second"));
        fs::create_dir(&logs)?;
        let values = json!({"crds": {"install": false}, "watchNamespaces": [name]});
        Ok((Paddock::install(self.cluster.clone(), &name, &values, logs)?, served))
    }
}
