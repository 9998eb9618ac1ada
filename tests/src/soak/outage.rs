//! A second GitHub, which Paddock cannot reach from the first job to the last.
//!
//! Its pools have busy and idle runners, and are told to shrink to nothing. Only GitHub can say which is which.

use std::time::Instant;

use anyhow::{Result, ensure};
use paddock_sim::{Effect, Fault, NewJobs};
use serde_json::json;

use crate::cluster::Object;
use crate::cluster::kinds::PODS;
use crate::{GitHub, Pool, Scenario, eventually};

const NAMES: [&str; 2] = ["cut-off", "cut-off-classic"];
/// In each pool: one with a job, and two without.
const RUNNERS: usize = 3;
/// After so many errors it stops answering at all.
const ERRORS: u32 = 100;

pub(super) struct Outage<'a> {
    scenario: &'a Scenario,
    github: GitHub,
    pools: [Pool<'a>; 2],
    pods: Vec<Object>,
    jobs: Vec<i64>,
    since: Instant,
}

impl<'a> Outage<'a> {
    pub fn begin(scenario: &'a Scenario) -> Result<Self> {
        let (github, [set, classic]) = (GitHub::start(scenario.cluster.host_ip())?, NAMES);
        scenario
            .put_secret(set, &json!({"github_token": github.token, "github_enterprise_url": github.url}))?;
        let url = format!("{}/acme", github.url);
        let spec = json!({"githubConfigUrl": url, "githubConfigSecret": set, "minRunners": RUNNERS - 1});
        let login = json!({"githubAPICredentialsFrom": {"secretRef": {"name": set}}});
        let pools = [scenario.create(set, &spec)?, scenario.deploy(classic, RUNNERS, &login)?];

        let mut jobs = Vec::new();
        for name in NAMES {
            jobs.extend(github.steer(async |it| it.queue(NewJobs::new("acme/web", &[name]).hold()).await)?);
        }
        jobs.iter().try_for_each(|job| github.wait_until_running(*job).map(drop))?;
        let pods = eventually(|| {
            let online = github.state()?.runners.iter().filter(|runner| runner.online).count();
            let listed = pools[1].object()?.count("/status/readyReplicas");
            ensure!((online, listed) == (2 * RUNNERS, RUNNERS), "{online} are online, {listed} ready");
            Ok([pools[0].pods()?, pools[1].pods()?].concat())
        })?;

        github.fault(Fault::Request { endpoint: None, effect: Effect::status(503), times: Some(ERRORS) })?;
        github.fault(Fault::outage(Effect::Hang))?;
        pools[0].edit(&json!({"minRunners": 0, "maxRunners": 0}))?;
        pools[1].edit(&json!({"replicas": 0}))?;
        Ok(Self { scenario, github, pools, pods, jobs, since: Instant::now() })
    }

    pub fn end(self) -> Result<String> {
        let lasted = self.since.elapsed().as_secs();
        for before in &self.pods {
            let pod = self.scenario.api.get(PODS, before.name())?;
            let is_same = pod["metadata"]["uid"] == before["metadata"]["uid"];
            ensure!(is_same && pod.is("Ready") && !pod.is_deleting(), "{} went without GitHub", pod.name());
        }
        self.github.clear_faults()?;
        self.github.finish(&self.jobs)?;
        self.pools.iter().try_for_each(Pool::delete)?;
        eventually(|| {
            let state = self.github.state()?;
            ensure!(state.runners.is_empty() && state.scale_sets.is_empty(), "left at GitHub: {state:#?}");
            Ok(())
        })?;
        Ok(format!(
            "All {} runners of two further pools outlived {lasted} s without GitHub.",
            self.pods.len()
        ))
    }
}
