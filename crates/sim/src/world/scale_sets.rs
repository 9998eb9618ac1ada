//! Runner groups and scale sets.

use std::collections::BTreeSet;

use http::StatusCode;
use jiff::Timestamp;
use paddock_clock as clock;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::queue::Queue;
use super::sessions::Session;
use super::{Outcome, Refusal, Scope, World};
use crate::{LabelUpdates, state};

pub(super) struct ScaleSet {
    pub id: i64,
    pub scope: Scope,
    pub name: String,
    pub labels: Vec<String>,
    pub group: (i64, String),
    disable_update: bool,
    created: Timestamp,
    pub session: Option<Session>,
    pub last_connected: Instant,
    pub capacity: Option<usize>,
    pub queue: Queue,
    /// Jobs offered and not yet acquired.
    pub offered: BTreeSet<i64>,
    /// Jobs assigned and still without a runner.
    pub waiting: BTreeSet<i64>,
    pub running: BTreeSet<i64>,
    pub runners: BTreeSet<i64>,
    /// Connected runners without a job, by rank and id.
    pub idle: BTreeSet<(u32, i64)>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::struct_field_names, reason = "these are GitHub's names")]
pub(super) struct Statistics {
    total_available_jobs: usize,
    total_acquired_jobs: usize,
    total_assigned_jobs: usize,
    total_running_jobs: usize,
    total_registered_runners: usize,
    total_busy_runners: usize,
    total_idle_runners: usize,
}

/// The body of a create or an update.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ScaleSetFields {
    name: Option<String>,
    runner_group_id: Option<i64>,
    labels: Option<Vec<Label>>,
    #[serde(alias = "RunnerSetting")]
    runner_setting: Option<RunnerSetting>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RunnerSetting {
    disable_update: Option<bool>,
}

impl ScaleSetFields {
    fn labels(&self, drop_extra: bool) -> Outcome<Option<Vec<String>>> {
        let Some(labels) = self.labels.as_ref().filter(|labels| !labels.is_empty()) else { return Ok(None) };
        let mut seen = BTreeSet::new();
        if !labels
            .iter()
            .all(|l| !l.name.is_empty() && !l.kind.is_empty() && seen.insert(l.name.to_lowercase()))
        {
            return Err(Refusal::malformed("each label needs a type and a name of its own"));
        }
        let kept = if drop_extra { 1 } else { labels.len() };
        Ok(Some(labels.iter().take(kept).map(|label| label.name.clone()).collect()))
    }

    fn disable_update(&self) -> Option<bool> {
        self.runner_setting.as_ref()?.disable_update
    }
}

impl ScaleSet {
    pub fn assigned(&self) -> usize {
        self.waiting.len() + self.running.len()
    }

    pub fn statistics(&self) -> Statistics {
        Statistics {
            total_available_jobs: self.offered.len(),
            total_acquired_jobs: 0,
            total_assigned_jobs: self.assigned(),
            total_running_jobs: self.running.len(),
            total_registered_runners: self.runners.len(),
            total_busy_runners: self.running.len(),
            total_idle_runners: self.idle.len(),
        }
    }

    pub fn wire(&self) -> Value {
        let labels: Vec<Value> =
            self.labels.iter().map(|name| json!({ "type": "System", "name": name })).collect();
        json!({
            "id": self.id, "name": self.name, "runnerGroupId": self.group.0, "runnerGroupName": self.group.1,
            "labels": labels, "runnerSetting": { "ephemeral": true, "disableUpdate": self.disable_update },
            "createdOn": self.created, "statistics": self.statistics(),
        })
    }

    pub fn shown(&self) -> state::ScaleSet {
        state::ScaleSet {
            id: self.id,
            name: self.name.clone(),
            labels: self.labels.clone(),
            scope: self.scope.as_str().to_owned(),
            group_id: self.group.0,
            group_name: self.group.1.clone(),
            disable_update: self.disable_update,
            session: self.session.as_ref().map(Session::shown),
            capacity: self.capacity,
            assigned_jobs: self.assigned(),
            unacknowledged_messages: self.queue.unacknowledged(),
        }
    }
}

impl World {
    pub fn find_sets(&self, scope: &Scope, group_id: i64, name: Option<&str>) -> Vec<Value> {
        self.sets_in(scope, group_id, name).map(ScaleSet::wire).collect()
    }

    pub fn get_set(&mut self, scope: &Scope, id: i64) -> Outcome<Value> {
        Ok(self.set_in(scope, id)?.wire())
    }

    pub fn create_set(&mut self, scope: &Scope, fields: &ScaleSetFields) -> Outcome<Value> {
        let name = fields.name.clone().filter(|name| !name.is_empty());
        let labels = fields.labels(self.settings.drop_extra_labels)?;
        let (Some(name), Some(group_id), Some(labels)) = (name, fields.runner_group_id, labels) else {
            return Err(Refusal::malformed("a scale set needs a name, a runnerGroupId and labels"));
        };
        let group = self.group_for(scope, group_id, &name, None)?;
        self.sets_made += 1;
        let set = ScaleSet {
            id: self.sets_made,
            scope: scope.clone(),
            name,
            labels,
            group,
            disable_update: fields.disable_update().unwrap_or_default(),
            created: clock::now(),
            session: None,
            last_connected: Instant::now(),
            capacity: None,
            queue: Queue::default(),
            offered: BTreeSet::new(),
            waiting: BTreeSet::new(),
            running: BTreeSet::new(),
            runners: BTreeSet::new(),
            idle: BTreeSet::new(),
        };
        Ok(self.sets.entry(set.id).or_insert(set).wire())
    }

    pub fn update_set(&mut self, scope: &Scope, id: i64, fields: &ScaleSetFields) -> Outcome<Value> {
        let labels = match (fields.labels(self.settings.drop_extra_labels)?, self.settings.label_updates) {
            (Some(_), LabelUpdates::Refused) => {
                let message = "The labels of a runner scale set cannot be updated.";
                return Err(Refusal::service(StatusCode::BAD_REQUEST, "ArgumentException", message));
            }
            (labels, updates) => labels.filter(|_| updates == LabelUpdates::Applied),
        };
        let set = self.set_in(scope, id)?;
        let name = fields.name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| set.name.clone());
        let group_id = fields.runner_group_id.filter(|id| *id != 0).unwrap_or(set.group.0);
        let group = self.group_for(scope, group_id, &name, Some(id))?;
        let set = self.set_in(scope, id)?;
        (set.name, set.group) = (name, group);
        set.disable_update = fields.disable_update().unwrap_or(set.disable_update);
        if let Some(labels) = labels {
            set.labels = labels;
        }
        self.fill(id);
        self.get_set(scope, id)
    }

    pub fn delete_set(&mut self, scope: &Scope, id: i64) -> Outcome<()> {
        if !self.set_in(scope, id)?.running.is_empty() {
            return Err(self.job_still_running());
        }
        self.forget_set(id);
        Ok(())
    }

    /// Jobs that have not started go back to the backlog. Running ones finish.
    pub(super) fn forget_set(&mut self, id: i64) {
        self.end_session(id);
        let Some(set) = self.sets.remove(&id) else { return };
        for id in set.runners {
            if self.runners.get(&id).is_some_and(|runner| runner.job().is_none()) {
                self.forget_runner(id);
            }
        }
        set.offered.into_iter().chain(set.waiting).for_each(|job| self.add_to_backlog(job));
        self.fill_all();
    }

    pub(super) fn forget_dormant_sets(&mut self) {
        let is_dormant =
            |set: &&ScaleSet| set.session.is_none() && set.last_connected.elapsed() >= self.settings.dormancy;
        let dormant: Vec<i64> = self.sets.values().filter(is_dormant).map(|set| set.id).collect();
        for id in dormant {
            self.forget_set(id);
        }
    }

    /// The scale set, provided that it belongs to the caller's scope.
    pub(super) fn set_in(&mut self, scope: &Scope, id: i64) -> Outcome<&mut ScaleSet> {
        self.sets.get_mut(&id).filter(|set| set.scope == *scope).ok_or_else(|| {
            let message = format!("No runner scale set found with identifier {id}.");
            Refusal::service(StatusCode::NOT_FOUND, "RunnerScaleSetNotFoundException", &message)
        })
    }

    fn sets_in(&self, scope: &Scope, group_id: i64, name: Option<&str>) -> impl Iterator<Item = &ScaleSet> {
        let in_group = self.sets.values().filter(move |set| set.group.0 == group_id && set.scope == *scope);
        in_group.filter(move |set| name.is_none_or(|name| set.name.eq_ignore_ascii_case(name)))
    }

    /// The group, provided that it exists and no other scale set in it has this name.
    fn group_for(
        &self,
        scope: &Scope,
        group_id: i64,
        name: &str,
        own_id: Option<i64>,
    ) -> Outcome<(i64, String)> {
        let Some(group) = self.groups().find(|group| group.id == group_id).map(|group| &group.name) else {
            let message = format!("No runner group found with identifier {group_id}.");
            return Err(Refusal::service(StatusCode::NOT_FOUND, "RunnerGroupNotFoundException", &message));
        };
        if self.sets_in(scope, group_id, Some(name)).any(|set| Some(set.id) != own_id) {
            let message = format!("A runner scale set named {name} already exists in runner group {group}.");
            return Err(Refusal::service(StatusCode::BAD_REQUEST, "RunnerScaleSetExistsException", &message));
        }
        Ok((group_id, group.clone()))
    }
}
