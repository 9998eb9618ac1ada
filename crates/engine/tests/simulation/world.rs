//! The state of a run, and the promises that must hold in it after every second.

use std::collections::BTreeMap;

use jiff::Timestamp;
use paddock_engine::pod::{Pod, State, Verdict};

use crate::controller::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The controller registers the runner.
    JitConfig,
    /// The pod registers itself, a little after it has started.
    Token,
    PersistentToken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    Works,
    DiesWith(i32),
}

#[derive(Clone, Copy)]
pub struct Faults {
    pub github_down: bool,
    pub hides_runners: bool,
    /// The chance, in percent, of each of: a failed call, a lost reply, a skipped pass and a late hint.
    pub mishaps: u8,
}

impl Faults {
    pub const NONE: Self = Self { github_down: false, hides_runners: false, mishaps: 0 };
}

/// A runner's object and what belongs to it.
pub struct Object {
    pub revision: u32,
    pub image: Image,
    pub deleted: bool,
    pub pod: Option<Pod>,
    pub log: &'static str,
    pub status: Status,
}

#[derive(Default)]
pub struct Status {
    pub had_pod: bool,
    pub listed: bool,
    pub busy: bool,
    pub verdict: Option<Verdict>,
    pub clean_exit_at: Option<Timestamp>,
}

pub struct World {
    pub seed: u64,
    pub rng: fastrand::Rng,
    pub second: i64,
    pub mode: Mode,
    pub faults: Faults,

    pub target: usize,
    pub revision: u32,
    pub image: Image,
    pub objects: BTreeMap<u64, Object>,
    /// How many pods the nodes can hold.
    pub room: usize,

    /// By runner: the second at which its job ends, if it has one.
    pub registrations: BTreeMap<u64, Option<i64>>,
    /// Registrations that the controller gave up on, as it may once GitHub has long been silent.
    pub abandoned: Vec<u64>,
    pub queued: u32,
    pub longest_job: i64,

    pub memory: Memory,
    pub pods_started: u32,
    pub writes: u32,
}

impl World {
    pub fn new(seed: u64, mode: Mode, target: usize) -> Self {
        Self {
            seed,
            rng: fastrand::Rng::with_seed(seed),
            second: 0,
            mode,
            faults: Faults::NONE,
            target,
            revision: 0,
            image: Image::Works,
            objects: BTreeMap::new(),
            room: usize::MAX,
            registrations: BTreeMap::new(),
            abandoned: Vec::new(),
            queued: 0,
            longest_job: 200,
            memory: Memory::default(),
            pods_started: 0,
            writes: 0,
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.second).unwrap()
    }

    pub fn mishap(&mut self) -> bool {
        self.rng.u8(..100) < self.faults.mishaps
    }

    pub fn pods(&self) -> usize {
        self.objects.values().filter(|it| it.pod.is_some()).count()
    }

    pub fn edit_template(&mut self, image: Image) {
        (self.revision, self.image, self.memory.backoff) = (self.revision + 1, image, None);
    }

    /// Has the user, GitHub or the cluster do something.
    pub fn shuffle(&mut self) {
        self.faults.mishaps = 20;
        self.queued += self.rng.u32(..4);
        match self.rng.u8(..8) {
            0 | 1 => self.target = self.rng.usize(..9),
            2 => self.edit_template(Image::Works),
            3 => self.edit_template(Image::DiesWith(self.second.rem_euclid(3).try_into().unwrap())),
            4 => self.faults.github_down ^= true,
            5 => self.room = self.rng.usize(2..12),
            6 => self.memory.restart(),
            _ => self.evict_a_pod(),
        }
    }

    pub fn calm_down(&mut self) {
        (self.faults, self.room, self.target) = (Faults::NONE, usize::MAX, self.target.max(4));
        self.longest_job = 5;
        if self.image != Image::Works {
            self.edit_template(Image::Works);
        }
    }

    pub fn run(&mut self, seconds: i64) {
        for _ in 0..seconds {
            self.second += 1;
            self.run_pods();
            self.run_github();
            let before = self.objects.len();
            self.run_controller();
            self.assert_promises(before);
        }
    }

    fn assert_promises(&self, objects_before: usize) {
        let seed = self.seed;
        let bound = self.target + self.target.div_ceil(4);
        assert!(self.objects.len() <= bound.max(objects_before), "seed {seed}: the pool grew past its bound");
        for runner in self.registrations.keys() {
            let accounted_for = self.objects.contains_key(runner) || self.abandoned.contains(runner);
            assert!(accounted_for, "seed {seed}: the registration of runner {runner} leaked");
        }
        for pod in self.objects.values().filter_map(|it| it.pod) {
            assert!(!pod.has_ended() || pod.deletion.is_some(), "seed {seed}: a finished pod lingers");
        }
    }

    pub fn assert_converged(&self) {
        let idle = |(runner, object): &(&u64, &Object)| {
            object.revision == self.revision
                && !object.deleted
                && matches!(object.pod, Some(Pod { state: State::Running { .. }, deletion: None }))
                && self.registrations.get(runner) == Some(&None)
        };
        let state =
            (self.objects.len(), self.objects.iter().filter(idle).count(), self.queued, self.memory.backoff);
        assert_eq!(state, (self.target, self.target, 0, None), "seed {}, {:?}", self.seed, self.mode);
    }
}
