//! The placeholder pods of all pools, and what is known of the room that their jobs need.

use paddock_api::Problem;
use paddock_kube::{Queue, Recent, Store};
use paddock_pod::RunnerPod;
use paddock_pod::job_pod::Reservation;
use paddock_service::KeyedSemaphore;

pub struct Placeholders {
    pub pods: Store<RunnerPod>,
    /// By the UID of a pool or a lone runner, its revision, and whether its policy has `fitToCluster`.
    pub job_pods: Recent<(String, String, bool), JobPods>,
    /// Held for a namespace from reading its quotas to using them.
    pub quota_turns: KeyedSemaphore,
    pub orphans: Queue,
}

/// What the pods of a runner's jobs need.
#[derive(Clone)]
pub enum JobPods {
    /// The container hooks have no template, or there are no hooks.
    None,
    /// Their template may change, but requests nothing now.
    Unsized,
    Room(Box<Reservation>),
    /// They may need room, and none is held for this reason.
    NotHeld(Problem),
}

impl Placeholders {
    pub(super) fn new(pods: Store<RunnerPod>) -> Self {
        Self {
            pods,
            job_pods: Recent::default(),
            quota_turns: KeyedSemaphore::new(1),
            orphans: Queue::default(),
        }
    }
}
