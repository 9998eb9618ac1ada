//! What must hold, judged by what the API server and GitHub have stored, and not by what the controller sees.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use kube::api::DynamicObject;
use paddock_api::names::annotation;
use paddock_sim::api_server::Write;
use paddock_sim::{Conclusion, JobStatus};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::faults::LONGEST_LAG;
use crate::world::{Image, MOST_RUNNERS, Mode, POOL, World};

/// The controller may act on what was true this long ago: after a watch's lag, a change of leader or a retry's pause.
const STALE_FOR: Duration = LONGEST_LAG.saturating_mul(2);
/// A runner that is slow to go gives up its place after this long at the earliest, and only so many do, or the target again.
const STRANDED_AFTER: Duration = Duration::from_secs(4);
const MOST_STRANDED: usize = 10;
/// Enough for a log to be read twice.
const ENDED_POD_GOES_WITHIN: Duration = Duration::from_secs(2);
/// A request and its event take less than this.
const SPINNING_WITHIN: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Monitor {
    /// That of the last write that was checked.
    pub version: usize,
    target: Lately,
    ceiling: Lately,
    /// The surge that the policy sets, or `usize::MAX` if it sets none.
    surge: Lately,
    /// 1 while the policy does not suspend the pool.
    open: Lately,
    /// The runners whose creation has been checked.
    made: BTreeSet<String>,
    /// How many of the runners were made within the bound of their time. Busy ones outlast a limit that is lowered.
    rightful: usize,
    /// The runners that Paddock has seen listed at GitHub.
    listed: BTreeSet<String>,
    /// 1 while there are runners of two templates.
    rolling: Lately,
    /// By name, when a runner or its pod was deleted.
    leaving: BTreeMap<String, Instant>,
    /// The runners that have said that they only finish work of their own.
    finishing: BTreeSet<String>,
    /// By name, when a pod that is not being deleted ended.
    ended: BTreeMap<String, Instant>,
    /// The pods whose jobs may fail through no fault of Paddock's.
    excused: BTreeSet<String>,
    /// 1 while GitHub denies that runners exist.
    denial: Lately,
    /// By name, when a PodDisruptionBudget was last made.
    budgets: BTreeMap<String, Duration>,
    api_trouble_at: Option<Instant>,
    template_since: Option<Instant>,
    pods_of_template: usize,
    pods_made: usize,
    has_backed_off: bool,
}

/// A number's changes.
#[derive(Default)]
struct Lately(Vec<(Instant, usize)>);

impl Lately {
    fn set(&mut self, number: usize) {
        if self.0.last().is_none_or(|(_, last)| *last != number) {
            self.0.push((Instant::now(), number));
        }
    }

    /// Those that the controller may still believe.
    fn recent(&self) -> impl Iterator<Item = usize> {
        let first = self.0.iter().rposition(|(since, _)| since.elapsed() >= STALE_FOR).unwrap_or(0);
        self.0[first..].iter().map(|(_, number)| *number)
    }

    fn highest(&self) -> usize {
        self.recent().max().unwrap_or(0)
    }
}

impl Monitor {
    pub fn note_new_template(&mut self) {
        (self.template_since, self.pods_of_template) = (Some(Instant::now()), 0);
    }

    pub fn note_api_trouble(&mut self) {
        self.api_trouble_at = Some(Instant::now());
    }

    pub fn note_listing(&mut self, is_truthful: bool) {
        self.denial.set(usize::from(!is_truthful));
    }

    pub fn excuse(&mut self, pod: &str) {
        self.excused.insert(pod.to_owned());
    }
}

impl World<'_> {
    pub fn pods_made(&self) -> usize {
        self.monitor.pods_made
    }

    pub fn has_backed_off(&self) -> bool {
        self.monitor.has_backed_off
    }

    /// Paddock cannot tell such a runner from one that is at work under another name, until no job could still run.
    pub async fn has_unlisted_runner_hung_in_a_job(&self) -> Result<bool> {
        let jobs = self.github().state().await?.jobs;
        let has_hung = |pod: &DynamicObject| {
            pod.annotations().get("sim.paddock.run/fate").is_some_and(|it| it == "frozen")
                && !self.monitor.listed.contains(&pod.name_any())
                && jobs.iter().any(|job| job.runner_name == pod.metadata.name)
        };
        Ok(self.mode == Mode::Ephemeral && self.objects("pods").iter().any(|pod| has_hung(pod)))
    }

    pub async fn check_write(&mut self, write: &Write) -> Result<()> {
        self.monitor.version = write.version;
        let (resource, name) = (write.key.resource.as_str(), &write.key.name);
        let [of_user, pools, runners] = self.mode.resources();
        if resource == "leases" {
            return Ok(());
        }
        tracing::warn!("{} writes {resource}/{name}: {}", write.user, summary(write));
        let number = |pointer| count(write.after.as_deref()?.data.pointer(pointer)?);
        match resource {
            "pods" => self.check_pod(write).await?,
            "poddisruptionbudgets" if write.before.is_none() => {
                let last = self.monitor.budgets.insert(name.clone(), write.at);
                ensure!(
                    last.is_none_or(|at| write.at > at + SPINNING_WITHIN),
                    "the budget of {name} is made in a loop"
                );
            }
            "runnerpolicies" => {
                self.monitor.surge.set(number("/spec/rollout/maxSurge").unwrap_or(usize::MAX));
                self.monitor.open.set(usize::from(
                    write.after.as_ref().is_some_and(|it| it.data["spec"]["suspend"] != true),
                ));
            }
            _ if resource == of_user => {
                self.monitor.ceiling.set(number("/spec/maxRunners").unwrap_or(usize::MAX));
            }
            _ if resource == pools => {
                self.monitor.target.set(number("/spec/replicas").unwrap_or(0));
                self.monitor.has_backed_off |= number("/status/backoff/strikes").is_some();
            }
            _ if resource == runners => self.check_runner(write)?,
            _ => {}
        }
        Ok(())
    }

    /// Bounded: a new runner takes the pool no further than its target and its surge, and trials add one to that.
    fn check_runner(&mut self, write: &Write) -> Result<()> {
        let (mut runners, monitor) = (self.objects(self.mode.resources()[2]), &mut self.monitor);
        // The objects may be ahead of this write, and later runners may be for a target that has yet to be seen.
        monitor.made.insert(write.key.name.clone());
        runners.retain(|it| monitor.made.contains(&it.name_any()));
        if write.after.as_ref().is_some_and(|it| it.metadata.deletion_timestamp.is_some()) {
            monitor.leaving.entry(write.key.name.clone()).or_insert_with(Instant::now);
        }
        if write.after.as_ref().is_some_and(|it| it.data["status"]["reason"] == "Finishing") {
            monitor.finishing.insert(write.key.name.clone());
        }
        if write.after.as_ref().is_some_and(|it| !it.data["status"]["runnerId"].is_null()) {
            monitor.listed.insert(write.key.name.clone());
        }
        let revisions: BTreeSet<_> =
            runners.iter().map(|it| it.annotations().get(annotation::REVISION)).collect();
        monitor.rolling.set(usize::from(revisions.len() > 1));
        let is_stranded = |name: &String| {
            monitor.finishing.contains(name)
                || monitor.leaving.get(name).is_some_and(|since| since.elapsed() >= STRANDED_AFTER)
        };
        let target = monitor.target.highest();
        let stranded = runners.iter().map(|it| it.name_any()).filter(is_stranded).count();
        let size = runners.len() - stranded.min(target.max(MOST_STRANDED));
        monitor.rightful = monitor.rightful.min(size);
        if write.before.is_some() {
            return Ok(());
        }
        let surge =
            monitor.surge.recent().map(|it| if it == usize::MAX { target.div_ceil(4) } else { it }).max();
        let surge = monitor.rolling.highest() * surge.unwrap_or(0);
        let bound = (target + surge).min(monitor.ceiling.highest()) * monitor.open.highest();
        monitor.rightful = monitor.rightful.max(size.min(bound));
        let is_trial = |it: &DynamicObject| it.annotations().contains_key(annotation::TRIAL);
        let bound = if monitor.ceiling.highest() * monitor.open.highest() == 0 {
            bound
        } else if write.after.as_deref().is_some_and(is_trial) {
            let revision = |it: &DynamicObject| it.annotations().get(annotation::REVISION).cloned();
            let is_rival = |it: &&Arc<DynamicObject>| {
                is_trial(it)
                    && !is_stranded(&it.name_any())
                    && write.after.as_deref().map(revision) == Some(revision(it))
            };
            if runners.iter().filter(is_rival).count() > 1 { bound + 1 } else { monitor.rightful + 1 }
        } else {
            bound + usize::from(runners.iter().any(|it| is_trial(it)))
        };
        ensure!(
            size <= bound,
            "the pool is not bounded: {} makes {size} runners where {bound} may be",
            write.key.name
        );
        Ok(())
    }

    async fn check_pod(&mut self, write: &Write) -> Result<()> {
        let (name, is_deleted) =
            (&write.key.name, |it: &DynamicObject| it.metadata.deletion_timestamp.is_some());
        match write.after.as_deref() {
            Some(pod) if has_ended(pod) && !is_deleted(pod) => {
                _ = self.monitor.ended.entry(name.clone()).or_insert_with(Instant::now);
            }
            _ => _ = self.monitor.ended.remove(name),
        }
        match (write.before.as_deref(), write.after.as_deref()) {
            (None, Some(pod)) => self.check_new_pod(pod),
            (Some(before), Some(after)) if !is_deleted(before) && is_deleted(after) => {
                self.monitor.leaving.entry(name.clone()).or_insert_with(Instant::now);
                if write.user == "controller" && !has_ended(before) {
                    self.check_no_job_on(name).await
                } else {
                    Ok(())
                }
            }
            _ => Ok(()),
        }
    }

    /// Failure is slow: those that started before the first failure was known, the first trials, and then one a minute.
    fn check_new_pod(&mut self, pod: &DynamicObject) -> Result<()> {
        let is_current = pod.data["spec"]["containers"][0]["image"] == *self.image_name();
        let monitor = &mut self.monitor;
        (monitor.pods_made, monitor.pods_of_template) =
            (monitor.pods_made + 1, monitor.pods_of_template + usize::from(is_current));
        let minutes = monitor.template_since.map_or(0, |since| since.elapsed().as_secs() / 60);
        let is_slow = monitor.pods_of_template <= 3 * MOST_RUNNERS + usize::try_from(minutes)?;
        ensure!(
            is_slow || self.image == Image::Works,
            "failure is not slow: {} pods of a broken image",
            monitor.pods_of_template
        );
        Ok(())
    }

    /// No job is cut short. The one exception is a classic runner that GitHub has never listed.
    async fn check_no_job_on(&mut self, pod: &str) -> Result<()> {
        if self.mode != Mode::ScaleSet
            && self.monitor.denial.highest() > 0
            && !self.monitor.listed.contains(pod)
        {
            self.monitor.excuse(pod);
        }
        let jobs = self.github().state().await?.jobs;
        let job = jobs
            .iter()
            .find(|it| it.status == JobStatus::InProgress && it.runner_name.as_deref() == Some(pod));
        ensure!(
            job.is_none() || self.monitor.excused.contains(pod),
            "a job is cut short: the controller deletes {pod}, which has {job:?}"
        );
        Ok(())
    }

    /// Finished means gone, whatever GitHub is doing.
    pub fn check_finished_pods(&self) -> Result<()> {
        let is_calm = self.api_faults.lock().mishaps == 0
            && self.monitor.api_trouble_at.is_none_or(|at| at.elapsed() >= STALE_FOR);
        let late =
            self.monitor.ended.iter().find(|(_, since)| is_calm && since.elapsed() > ENDED_POD_GOES_WITHIN);
        ensure!(late.is_none(), "a finished pod stays: {late:?}");
        Ok(())
    }

    pub async fn check_jobs(&self) -> Result<()> {
        let state = self.github().state().await?;
        ensure!(state.violations.is_empty(), "requests broke GitHub's protocol: {:?}", state.violations);
        let is_excused = |name: &String| self.monitor.excused.contains(name);
        let mut failed = state.jobs.iter().filter(|it| it.conclusion == Some(Conclusion::Failure));
        let killed = failed.find(|it| !it.runner_name.as_ref().is_some_and(is_excused));
        ensure!(killed.is_none(), "a job is cut short: {killed:?}");
        Ok(())
    }

    /// Every job is done, and nothing is left but the wanted runners, idle and of the present template.
    pub async fn check_converged(&self) -> Result<()> {
        let (state, [_, pools, runners]) = (self.github().state().await?, self.mode.resources());
        ensure!(state.jobs.iter().all(|it| it.status == JobStatus::Completed), "jobs are not done");
        let idle =
            state.runners.iter().filter(|it| it.online && !it.busy && it.labels.iter().any(|it| it == POOL));
        let idle: BTreeSet<_> = idle.map(|it| it.name.clone()).collect();
        ensure!(idle.len() == self.min && state.runners.len() == self.min, "GitHub has {:?}", state.runners);
        for resource in [runners, "pods", "secrets"] {
            let mut objects = self.objects(resource);
            objects.retain(|it| it.namespace().is_some_and(|it| it == "ci") && it.name_any() != "github");
            let names: BTreeSet<_> = objects.iter().map(|it| it.name_any()).collect();
            ensure!(names == idle, "the {resource} are {names:?}, and the idle runners {idle:?}");
            ensure!(
                objects.iter().all(|it| it.metadata.deletion_timestamp.is_none()),
                "one of the {resource} is leaving"
            );
        }
        for pod in self.objects("pods") {
            let is_current = pod.data["spec"]["containers"][0]["image"] == *self.image_name();
            ensure!(
                is_current && !pod.labels().contains_key("paddock.run/busy"),
                "{} is old, or taken for busy",
                pod.name_any()
            );
        }
        let status = &self.simulation.api.get(&self.key()).context("the pool has gone")?.data["status"];
        let max = if self.mode == Mode::ScaleSet { self.max } else { self.min };
        let limits = json!({"minRunners": self.min, "maxRunners": max, "limitedBy": "Spec", "policy": POOL});
        ensure!(
            status["effectiveLimits"] == limits && status["runnersByStage"] == json!({"idle": self.min}),
            "the status is {status}"
        );
        for object in [self.objects(self.mode.resources()[0]), self.objects(pools)].concat() {
            let status = &object.data["status"];
            let is_ready = status["conditions"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| it["type"] == "Ready" && it["status"] == "True");
            ensure!(is_ready && status["backoff"].is_null(), "{} has the status {status}", object.name_any());
        }
        Ok(())
    }
}

fn count(number: &Value) -> Option<usize> {
    number.as_u64()?.try_into().ok()
}

fn has_ended(pod: &DynamicObject) -> bool {
    pod.data["status"]["containerStatuses"][0]["state"]["terminated"].is_object()
}

/// For the log of a replay.
fn summary(write: &Write) -> String {
    let json = |object: &Option<_>| serde_json::json!(object);
    match (&write.before, &write.after) {
        (None, _) if write.key.resource == "events" => json(&write.after)["message"].to_string(),
        (None, _) => "created".to_owned(),
        (_, None) => "gone".to_owned(),
        (before, after) => paddock_kube::diff(&json(before), &json(after)).unwrap_or_default().to_string(),
    }
}
