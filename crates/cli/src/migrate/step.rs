//! A plan's steps. Each looks at the cluster as it is then, and says what is still to do, so a run that was
//! interrupted anywhere can start over from the top.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::cluster::edit::Edit;
use super::cluster::survey::{Read, Survey};
use super::setup::Setup;
use crate::object::{Json, Object, kind, selects};

/// A pod that outstays its grace by this much is on a node that no longer answers.
const DEAD_AFTER: SignedDuration = SignedDuration::from_secs(30);

pub const WORKLOADS: &[Read] = &[Read::AtHome(&[kind::DEPLOYMENT, kind::POD])];

/// Says what is still to do.
type Planner = fn(&Survey, &Setup) -> Work;

pub struct Step {
    pub title: &'static str,
    pub phases: Vec<Phase>,
    pub is_needed: bool,
}

/// It is repeated, on a fresh reading, until its work has nothing left to wait for.
pub struct Phase {
    pub reads: &'static [Read],
    pub work: Planner,
    pub patience: Patience,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// The run fails after `--timeout`.
    Required,
    /// Jobs are being waited for, and they may take any time.
    Endless,
    /// After this long the run goes on in silence.
    Brief(Duration),
    /// After this long the run goes on, and says what is missing.
    Advisory(Duration),
    /// The same, and the run ends as a failure.
    Expected(Duration),
}

#[derive(Default)]
pub struct Work {
    pub edits: Vec<Edit>,
    pub waiting_for: Vec<String>,
    /// Why the run must stop here.
    pub obstacle: Option<String>,
}

impl Work {
    pub fn wait(waiting_for: impl IntoIterator<Item = String>) -> Self {
        Self { waiting_for: waiting_for.into_iter().collect(), ..Self::default() }
    }
}

impl FromIterator<Edit> for Work {
    fn from_iter<T: IntoIterator<Item = Edit>>(edits: T) -> Self {
        Self { edits: edits.into_iter().collect(), ..Self::default() }
    }
}

impl Step {
    pub fn new(title: &'static str) -> Self {
        Self { title, phases: Vec::new(), is_needed: true }
    }

    pub fn then(self, reads: &'static [Read], work: Planner) -> Self {
        self.then_for(Patience::Required, reads, work)
    }

    pub fn then_for(mut self, patience: Patience, reads: &'static [Read], work: Planner) -> Self {
        self.phases.push(Phase { reads, work, patience });
        self
    }

    pub fn only_if(self, is_needed: bool) -> Self {
        Self { is_needed, ..self }
    }
}

/// Waits until each Deployment runs its current pods, and no others. An image that cannot be had ends the wait.
pub fn until_running<'a>(survey: &Survey, deployments: impl Iterator<Item = &'a Object>) -> Work {
    let mut work = Work::default();
    for deployment in deployments.filter_map(|it| survey.get(&it.address)) {
        let count = |field| deployment.at("/status").number(field);
        let wanted = deployment.number("/spec/replicas");
        let is_current = count("/observedGeneration") >= deployment.number("/metadata/generation");
        if is_current && ["/replicas", "/updatedReplicas", "/availableReplicas"].map(count) == [wanted; 3] {
            continue;
        }
        let image = deployment.text("/spec/template/spec/containers/0/image");
        let current = pods(survey, deployment).filter(|it| it.text("/spec/containers/0/image") == image);
        let reason = current.map(|it| it.text("/status/containerStatuses/0/state/waiting/reason")).max();
        let reason = reason.unwrap_or_default();
        if ["ErrImageNeverPull", "ImagePullBackOff", "InvalidImageName"].contains(&reason) {
            work.obstacle = Some(format!("{deployment} cannot get its image {image} ({reason})"));
        }
        let reason = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
        work.waiting_for.push(format!("{deployment} to be available{reason}"));
    }
    work
}

/// A Deployment's status leaves out the pods that are still shutting down, so this looks at the pods too.
pub fn until_stopped<'a>(survey: &Survey, deployments: impl Iterator<Item = &'a Object>) -> Work {
    let is_on_dead_node = |pod: &Object| {
        let due = pod.text("/metadata/deletionTimestamp").parse::<Timestamp>();
        due.is_ok_and(|due| survey.taken_at.duration_since(due) > DEAD_AFTER)
    };
    let has_ended = |pod: &Object| has_ended(pod) || is_on_dead_node(pod);
    let is_running = |it: &&Object| it.number("/status/replicas") > 0 || !pods(survey, it).all(has_ended);
    let running = deployments.filter_map(|it| survey.get(&it.address)).filter(is_running);
    Work::wait(running.map(|it| format!("the pods of {it} to end")))
}

pub fn has_ended(pod: &Object) -> bool {
    ["Failed", "Succeeded"].contains(&pod.text("/status/phase"))
}

fn pods<'a>(survey: &'a Survey, deployment: &Object) -> impl Iterator<Item = &'a Object> + use<'a> {
    let selector = deployment.labels("/spec/selector/matchLabels");
    let pods = survey.within(kind::POD, deployment.namespace());
    pods.filter(move |pod| selects(&selector, &pod.labels("/metadata/labels")))
}
