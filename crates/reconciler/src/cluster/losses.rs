//! The pods that were taken away, or ended for no known fault. One says nothing, but a pool backs off if they repeat.

use std::collections::HashMap;
use std::time::Duration;

use paddock_api::{Problem, Reason};
use paddock_clock as clock;
use paddock_engine::pool::PROOF_OF_HEALTH;
use paddock_kube::{Key, Object};
use paddock_pod::RunnerPod;
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Loss {
    /// Completes "The pod …".
    cause: String,
    pub uptime: Duration,
}

/// By runner, for as long as it exists.
#[derive(Default)]
pub struct LostPods(Mutex<HashMap<Key, Loss>>);

impl Loss {
    pub fn repeated(&self, pod: &str) -> Problem {
        let message = format!(
            "One runner after another has stopped within {} seconds, without a job. The latest pod, {pod}, {}.",
            PROOF_OF_HEALTH.as_secs(),
            self.cause
        );
        Problem::new(Reason::RunnerInterrupted, message)
    }
}

impl LostPods {
    pub fn of(&self, runner: &Key) -> Option<Loss> {
        self.0.lock().get(runner).cloned()
    }

    /// The first cause stands.
    pub fn note(&self, pod: &RunnerPod, cause: String) {
        self.0.lock().entry(pod.key()).or_insert_with(|| Loss { cause, uptime: pod.uptime(clock::now()) });
    }

    pub fn forget(&self, runner: &Key) {
        self.0.lock().remove(runner);
    }
}
