//! The state of a run, and what its seed makes happen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;
use paddock_engine::demand::Limits;
use paddock_engine::pool::Surge;

use crate::cluster::{Id, Lag, Objects};
use crate::controller::Memory;
use crate::github::Registration;
use crate::nodes::Container;
use crate::pool::Record;
use crate::promises::{Broken, Deaths, Promise};

pub const MOST_RUNNERS: u32 = 8;
/// The longest that a watch falls behind, in seconds.
const LONGEST_LAG: i64 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The controller registers the runner.
    JitConfig,
    /// The pod registers itself, a little after it has started.
    Token,
    PersistentToken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Image {
    #[default]
    Works,
    DiesWith(i32),
    NeverStarts,
}

#[derive(Clone, Copy, Default)]
pub struct Faults {
    /// For the controller and the listener. Runners still reach it, and take jobs.
    pub github_down: bool,
    pub hides_runners: bool,
    /// The chance, in percent, that a write fails or loses its reply.
    pub mishaps: u8,
}

/// One of ARC's faults, put into the controller to show that the simulation finds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    CountsOnlyRegisteredPods,
    DeletesBeforeDeregistering,
    TrustsExitZero,
    CreatesFromAStaleCache,
}

pub struct World {
    pub seed: u64,
    pub rng: fastrand::Rng,
    pub second: i64,
    pub mode: Mode,
    pub faults: Faults,
    pub flaw: Option<Flaw>,
    pub tracing: bool,

    pub limits: Limits,
    pub stored: Objects,
    /// The pool's status.
    pub record: Record,
    pub containers: BTreeMap<Id, Container>,
    /// How many pods the nodes can hold.
    pub room: usize,

    pub registrations: BTreeMap<Id, Registration>,
    pub queued: u32,
    pub longest_job: i64,
    pub jobs_heard_of: u32,
    pub unheard_ends: Vec<Id>,

    pub cache: Objects,
    pub lag: Lag,
    pub memory: Memory,
    pub crashed: bool,

    pub broken: Option<Broken>,
    /// Registrations that the controller gave up on, left to its sweep, or was told not to exist.
    pub written_off: BTreeSet<Id>,
    pub deaths: Deaths,
    pub pods_started: u32,
    pub writes: u32,
}

impl World {
    pub fn new(seed: u64, mode: Mode, runners: u32) -> Self {
        Self {
            seed,
            rng: fastrand::Rng::with_seed(seed),
            second: 0,
            mode,
            faults: Faults::default(),
            flaw: None,
            tracing: false,
            limits: Limits { min: runners, max: MOST_RUNNERS },
            stored: Objects::default(),
            record: Record::default(),
            containers: BTreeMap::new(),
            room: usize::MAX,
            registrations: BTreeMap::new(),
            queued: 0,
            longest_job: 200,
            jobs_heard_of: 0,
            unheard_ends: Vec::new(),
            cache: Objects::default(),
            lag: Lag::default(),
            memory: Memory::default(),
            crashed: false,
            broken: None,
            written_off: BTreeSet::new(),
            deaths: Deaths::default(),
            pods_started: 0,
            writes: 0,
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.second).unwrap()
    }

    pub fn trace(&self, what: fmt::Arguments) {
        if self.tracing {
            println!("{:5} {what}", self.second);
        }
    }

    pub fn edit_template(&mut self, image: Image) {
        self.trace(format_args!("the image is now one that {image:?}"));
        (self.stored.pool.revision, self.stored.pool.image) = (self.stored.pool.revision + 1, image);
        self.deaths = Deaths::since(self.second);
    }

    /// Has the user, GitHub or the cluster do something.
    pub fn shuffle(&mut self) {
        self.queued += self.rng.u32(..4);
        let until = self.second + self.rng.i64(0..=LONGEST_LAG);
        match self.rng.u8(..24) {
            0 | 1 => self.limits = Limits { min: self.rng.u32(..6), max: self.rng.u32(..=MOST_RUNNERS) },
            2 | 3 => self.edit_template(Image::Works),
            4 => {
                let images = [Image::DiesWith(0), Image::DiesWith(1), Image::DiesWith(7), Image::NeverStarts];
                let image = self.rng.choice(images).unwrap();
                self.edit_template(image);
            }
            5 | 6 => self.faults.github_down = self.rng.bool(),
            7 => self.faults.hides_runners = self.rng.u8(..4) == 0,
            8 | 9 => self.faults.mishaps = self.rng.choice([0, 10, 40]).unwrap(),
            10 => self.room = self.rng.usize(2..12),
            11 => self.crashed = true,
            12 | 13 => self.disrupt_a_pod(),
            14..=16 if self.lag.pods < self.second => self.lag.pods = until,
            17..=19 if self.lag.runners < self.second => self.lag.runners = until,
            20 if self.lag.pool < self.second => self.lag.pool = until,
            21 => self.stored.pool.surge = Surge::Runners(self.rng.usize(..4)),
            _ => {}
        }
    }

    pub fn calm_down(&mut self) {
        self.trace(format_args!("the faults stop"));
        (self.faults, self.room, self.longest_job) = (Faults::default(), usize::MAX, 5);
        self.limits = Limits { min: self.limits.min.max(2), max: self.limits.max.max(4) };
        if self.stored.pool.image != Image::Works {
            self.edit_template(Image::Works);
        }
    }

    pub fn run(&mut self, seconds: i64) -> Result<(), Broken> {
        (0..seconds).try_for_each(|_| self.advance(1))
    }

    /// One step of everything, after so many seconds.
    pub fn advance(&mut self, seconds: i64) -> Result<(), Broken> {
        self.second += seconds;
        self.run_nodes();
        self.run_github();
        self.deliver_watches();
        self.run_controller();
        self.check_promises();
        self.broken.take().map_or(Ok(()), Err)
    }

    /// Runs until the pool is as the user wants it, and then requires silence.
    pub fn settle(&mut self, within: i64) -> Result<(), Broken> {
        let deadline = self.second + within;
        while let Some(why_not) = self.unsettled() {
            self.require(self.second < deadline, Promise::Converges, format_args!("{why_not}"));
            self.advance(1)?;
        }
        // Time for the last statuses, and then longer than any of the engine's timers.
        self.run(40)?;
        let writes = self.writes;
        (0..40).try_for_each(|_| self.advance(60))?;
        let quiet = self.writes == writes && self.unsettled().is_none();
        self.require(quiet, Promise::Converges, format_args!("it wrote while nothing changed"));
        self.broken.take().map_or(Ok(()), Err)
    }
}
