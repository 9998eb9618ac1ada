//! What only this process knows of each runner, for the reconcilers that share it.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use paddock_engine::history::Ending;
use paddock_kube::Key;
use parking_lot::Mutex;

#[derive(Clone, Default, PartialEq)]
#[expect(clippy::struct_excessive_bools, reason = "each is a separate observation")]
pub struct Notes {
    /// GitHub has repeatedly shown the runner as offline.
    pub is_offline: bool,
    /// A trial runner has been seen online.
    pub was_online: bool,
    /// It is to be replaced although its template is the present one, as when its version expires soon.
    pub needs_renewal: bool,
    /// How and when the cluster took its pod, or one of its job.
    pub taking: Option<(Ending, Option<Timestamp>)>,
    /// The pod of its only job has taken the room that was held for it.
    pub had_job_pod: bool,
    /// Since when it has had no placeholder for that pod, although it should.
    pub unheld_since: Option<Timestamp>,
    /// Its own UID, once its pod has ended or gone. After a create whose reply was lost, its task may never have seen that pod.
    pub had_pod: Option<String>,
    /// That pod was deleted, and has not merely left the watch.
    pub is_pod_deleted: bool,
    /// Its own UID and its ID at GitHub, while its status lacks the ID.
    pub runner_id: Option<(String, i64)>,
    /// A quota was the last to refuse its pod or its Secret.
    pub is_over_quota: bool,
    /// What first stopped its pod, which may be gone before the runner's task looks.
    pub interruption: Option<String>,
    pub loss: Option<Loss>,
}

/// A pod was taken away, or ended for no known fault. One such loss says nothing, but a pool backs off if they repeat.
#[derive(Clone, PartialEq)]
pub struct Loss {
    /// Completes "The pod …".
    pub cause: String,
    pub uptime: Duration,
}

#[derive(Default)]
pub struct RunnerNotes(Mutex<HashMap<Key, Notes>>);

impl RunnerNotes {
    pub fn of(&self, runner: &Key) -> Notes {
        self.0.lock().get(runner).cloned().unwrap_or_default()
    }

    /// Returns whether the notes have changed. Those that say nothing take no memory.
    pub fn update(&self, runner: Key, edit: impl FnOnce(&mut Notes)) -> bool {
        let mut all = self.0.lock();
        let before = all.remove(&runner).unwrap_or_default();
        let mut notes = before.clone();
        edit(&mut notes);
        let has_changed = notes != before;
        all.extend((notes != Notes::default()).then_some((runner, notes)));
        has_changed
    }
}
