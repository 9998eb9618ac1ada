//! Runner groups and scale sets.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::client::find_named;
use crate::json::Fields;
use crate::net::{Call, Exception, Reply};
use crate::{Client, Error, ErrorKind, Removal};

const RUNNER_GROUPS: &str = "runtime/runnergroups/";
pub(crate) const SCALE_SETS: &str = "runtime/runnerscalesets";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunnerGroup {
    pub id: i64,
    pub name: String,
}

/// A scale set as it should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleSetSpec {
    pub name: String,
    pub group_id: i64,
    /// Labels besides the name.
    pub extra_labels: Vec<String>,
}

/// A scale set as GitHub has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScaleSet {
    pub id: i64,
    pub name: String,
    pub group_id: i64,
    pub group_name: String,
    pub labels: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Relabelling {
    /// With the scale set as it is afterwards, which may be as it was.
    Accepted(ScaleSet),
    /// With GitHub's words.
    Refused(String),
}

impl ScaleSetSpec {
    fn without_labels(&self) -> Value {
        json!({
            "name": self.name,
            "runnerGroupId": self.group_id,
            // A runner that updated itself would do so for every job.
            "RunnerSetting": { "disableUpdate": true },
        })
    }

    fn to_json(&self) -> Value {
        let mut labels = vec![self.name.as_str()];
        for label in self.extra_labels.iter().map(|label| label.trim()) {
            if !label.is_empty() && !labels.iter().any(|known| known.eq_ignore_ascii_case(label)) {
                labels.push(label);
            }
        }
        let mut whole = self.without_labels();
        if let Value::Object(fields) = &mut whole {
            let labels = labels.iter().map(|name| json!({ "type": "System", "name": name })).collect();
            fields.insert("labels".into(), labels);
        }
        whole
    }
}

impl ScaleSet {
    fn read(object: &Value) -> Option<Self> {
        Some(Self {
            id: object.id("id")?,
            name: object.text("name"),
            group_id: object.int("runnerGroupId"),
            group_name: object.text("runnerGroupName"),
            labels: object.list("labels").iter().map(|label| label.text("name")).collect(),
        })
    }
}

impl Client {
    pub async fn runner_group(&self, name: &str) -> Result<Option<RunnerGroup>, Error> {
        let named = |call: Call| call.query("groupName", name);
        let reply = self.call_with("look up the runner group", Method::GET, RUNNER_GROUPS, named).await?;
        find_named(&reply, name, |group| Some(RunnerGroup { id: group.id("id")?, name: group.text("name") }))
    }

    pub async fn scale_set(&self, id: i64) -> Result<Option<ScaleSet>, Error> {
        let reply = self.call("read the scale set", Method::GET, &format!("{SCALE_SETS}/{id}")).await?;
        if is_gone(&reply) { Ok(None) } else { reply.read(ScaleSet::read).map(Some) }
    }

    pub async fn scale_set_by_name(&self, group_id: i64, name: &str) -> Result<Option<ScaleSet>, Error> {
        let named = |call: Call| call.query("name", name).query("runnerGroupId", &group_id.to_string());
        let reply = self.call_with("look up the scale set", Method::GET, SCALE_SETS, named).await?;
        find_named(&reply, name, ScaleSet::read)
    }

    /// After any failure the set may exist all the same, so look it up by name before trying again.
    pub async fn create_scale_set(&self, spec: &ScaleSetSpec) -> Result<ScaleSet, Error> {
        let with_spec = |call: Call| call.json(spec.to_json());
        let reply = self.call_with("create the scale set", Method::POST, SCALE_SETS, with_spec).await?;
        reply.read(ScaleSet::read)
    }

    /// Changes the name and the group, and leaves the labels.
    pub async fn update_scale_set(&self, id: i64, spec: &ScaleSetSpec) -> Result<ScaleSet, Error> {
        self.patch_scale_set("update the scale set", id, spec.without_labels()).await?.read(ScaleSet::read)
    }

    /// GitHub is known to take labels only for a new scale set.
    pub async fn relabel_scale_set(&self, id: i64, spec: &ScaleSetSpec) -> Result<Relabelling, Error> {
        let reply = self.patch_scale_set("change the labels", id, spec.to_json()).await?;
        if let Some(words) = reply.objection() {
            return Ok(Relabelling::Refused(words));
        }
        let answered = reply.read(ScaleSet::read)?;
        // The answer may merely repeat the request.
        Ok(Relabelling::Accepted(self.scale_set(id).await?.unwrap_or(answered)))
    }

    async fn patch_scale_set(&self, purpose: &'static str, id: i64, body: Value) -> Result<Reply, Error> {
        let path = format!("{SCALE_SETS}/{id}");
        let reply = self.call_with(purpose, Method::PATCH, &path, |call| call.json(body.clone())).await?;
        require_scale_set(&reply)?;
        Ok(reply)
    }

    pub async fn delete_scale_set(&self, id: i64) -> Result<Removal, Error> {
        let reply = self.call("delete the scale set", Method::DELETE, &format!("{SCALE_SETS}/{id}")).await?;
        match reply.exception() {
            Some(Exception::JobStillRunning) => Ok(Removal::JobRunning),
            _ if is_gone(&reply) => Ok(Removal::Removed),
            _ => reply.done().map(|()| Removal::Removed),
        }
    }
}

fn is_gone(reply: &Reply) -> bool {
    reply.status == StatusCode::NOT_FOUND || reply.exception() == Some(Exception::ScaleSetNotFound)
}

/// Checks the answer to a call that names a scale set and nothing else that could be missing.
pub(crate) fn require_scale_set(reply: &Reply) -> Result<(), Error> {
    if is_gone(reply) {
        return Err(
            reply.error(ErrorKind::ScaleSetNotFound, "the scale set is gone, so Paddock registers it again")
        );
    }
    Ok(())
}
