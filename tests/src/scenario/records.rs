//! The history service's records, as the `paddock` command shows them.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Scenario;
use crate::cluster::Object;
use crate::process::Run;
use crate::{Component, Postgres, checkout, eventually, merged};

impl Scenario {
    /// The command in the scenario's namespace, as the cluster's administrator.
    pub fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = self.cluster.command(checkout::binaries()?.join("paddock"));
        command.args(arguments).args(["-n", self.api.namespace()]).env_remove("CLICOLOR_FORCE");
        command.env("PADDOCK_HISTORY_NAMESPACE", self.paddock.api.namespace());
        Ok(command)
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.command(arguments)?.arg("-ojson").run()?)?)
    }

    /// What `paddock history` lists with these arguments.
    pub fn records(&self, arguments: &[&str]) -> Result<Vec<Object>> {
        Ok(serde_json::from_value(self.json(&[&["history"], arguments].concat())?["jobs"].take())?)
    }

    /// Waits until there are so many records, each with its result and its pod's end.
    pub fn wait_for_records(&self, count: usize) -> Result<Vec<Object>> {
        eventually(|| {
            let records = self.records(&[])?;
            let is_whole = records.len() == count && records.iter().all(|it| it["isComplete"] == true);
            ensure!(
                is_whole,
                "not {count} complete records: {}",
                json!(records.iter().map(|it| &**it).collect::<Vec<_>>())
            );
            Ok(records)
        })
    }

    /// The link that a browser shows for a job.
    pub fn link_to(&self, job: i64) -> Result<String> {
        let job = self.github.job(job)?;
        Ok(format!("{}/actions/runs/{}/job/{}", self.url_of(&job.repository), job.workflow_run_id, job.id))
    }

    /// Moves the history to a new PostgreSQL, with these further values for the service.
    pub fn move_history_to_postgres(&self, values: &Value) -> Result<Postgres> {
        let postgres = Postgres::start(&self.folder)?;
        super::put_secret(&self.paddock.api, "database", &json!({"url": postgres.url() + "\n"}))?;
        let history = merged(&json!({"postgresql": {"secretName": "database"}}), values);
        self.paddock.upgrade(&json!({Component::History.name(): history}))?;
        Ok(postgres)
    }
}
