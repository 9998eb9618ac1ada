//! GitHub's state and rules. One lock guards it all, so each call is one atomic step.

mod classic;
mod connections;
mod credentials;
mod faults;
mod groups;
mod jobs;
mod queue;
mod quota;
mod refusal;
mod runners;
mod scale_sets;
mod scope;
mod sessions;
mod timers;
mod webhooks;
mod workflows;

use std::collections::{BTreeMap, BTreeSet, HashMap};

pub(crate) use classic::{Classic, Label};
pub(crate) use credentials::{Credential, Purpose};
pub(crate) use groups::Group;
pub(crate) use jobs::Job;
pub(crate) use quota::Bucket;
pub(crate) use refusal::{Outcome, Refusal};
pub(crate) use runners::Runner;
pub(crate) use scope::Scope;
pub(crate) use webhooks::Parcel;

use crate::{Endpoint, Settings, State};

const MAX_VIOLATIONS: usize = 100;

#[derive(Default)]
pub(crate) struct World {
    pub settings: Settings,
    pub credentials: credentials::Credentials,
    pub faults: faults::Faults,
    pub traffic: Traffic,
    pub vault_secrets: HashMap<String, String>,
    pub webhooks: webhooks::Webhooks,
    timers: timers::Timers,
    quotas: HashMap<(Credential, Bucket), quota::Quota>,
    points: HashMap<Credential, BTreeMap<Endpoint, quota::Window>>,
    registrations: HashMap<Scope, quota::Window>,
    groups: groups::Groups,
    sets: BTreeMap<i64, scale_sets::ScaleSet>,
    sets_made: i64,
    runners: BTreeMap<i64, runners::Runner>,
    runner_ids_by_name: HashMap<(Scope, String), i64>,
    runner_ids_by_client: HashMap<String, i64>,
    runners_made: i64,
    /// Runners that poll on without a registration.
    ghosts: BTreeSet<i64>,
    /// Connected classic runners without a job, by rank and id.
    idle_classic_runners: BTreeSet<(u32, i64)>,
    jobs: BTreeMap<i64, jobs::Job>,
    /// The ids of each workflow run's jobs, for each of its attempts.
    runs: BTreeMap<i64, Vec<Vec<i64>>>,
    /// Jobs that no scale set holds, grouped so that routing looks at kinds of job and not at each one.
    backlog: BTreeMap<jobs::Lane, BTreeSet<i64>>,
}

impl World {
    pub fn state(&self) -> State {
        State {
            jobs: self.jobs.values().map(|job| job.shown.clone()).collect(),
            runners: self.runners.values().map(|runner| self.show_runner(runner)).collect(),
            scale_sets: self.sets.values().map(scale_sets::ScaleSet::shown).collect(),
            total_registrations: self.runners_made.unsigned_abs(),
            requests: self.traffic.requests.clone(),
            proxied_requests: self.traffic.proxied.clone(),
            not_modified: self.traffic.not_modified,
            throttled: self.traffic.throttled,
            deliveries: self.webhooks.deliveries.clone(),
            violations: self.traffic.violations.clone(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Traffic {
    requests: BTreeMap<Endpoint, u64>,
    proxied: BTreeMap<Endpoint, u64>,
    pub not_modified: u64,
    throttled: u64,
    violations: Vec<String>,
}

impl Traffic {
    pub fn count(&mut self, endpoint: Endpoint, proxied: bool) {
        *self.requests.entry(endpoint).or_default() += 1;
        if proxied {
            *self.proxied.entry(endpoint).or_default() += 1;
        }
    }

    pub fn note_violation(&mut self, violation: String) {
        if self.violations.len() < MAX_VIOLATIONS {
            tracing::warn!(violation, "refused a request");
            self.violations.push(violation);
        }
    }
}
