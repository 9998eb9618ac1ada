//! Whether to repeat a workflow run in which the cluster has ended a job.
//!
//! GitHub repeats all of a run's failed and cancelled jobs at once. So a run is repeated only if each of those was lost,
//! or was cancelled because of one that was.

use std::time::Duration;

use jiff::Timestamp;
use regex::RegexSet;
use serde::{Deserialize, Serialize};

use crate::naming::workflow_file;
use crate::time::after;

/// Both times are whole seconds, by different clocks.
const CLOCK_SKEW: Duration = Duration::from_secs(5);
/// GitHub gives a cancelled job five minutes to end. A later cancellation has another cause, such as a time-out.
const CANCELLED_WITHIN: Duration = Duration::from_mins(6);

/// What a policy allows.
#[derive(Clone, Debug)]
pub struct Rule {
    workflows: RegexSet,
    pub attempts: i64,
}

/// A workflow run, at its latest attempt.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    pub attempt: i64,
    /// Whether it was Paddock that started this attempt.
    pub is_ours: bool,
    pub conclusion: &'a str,
    pub jobs: &'a [Job],
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub runner: String,
    pub conclusion: String,
    pub started_at: Timestamp,
    pub completed_at: Timestamp,
    /// When the cluster took its pod, if it did.
    pub lost_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub enum Decision {
    Repeated,
    WorkflowNotNamed,
    RunCancelled,
    NotLost,
    AlreadyRepeated,
    AttemptsUsed,
    OtherJobFailed,
    RunUnknown,
    NotPermitted,
}

impl Decision {
    pub fn parse(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Repeated => "Paddock has had GitHub run it again.",
            Self::WorkflowNotNamed => {
                "It is not run again: the policy's rerun.workflows does not name its workflow."
            }
            Self::RunCancelled => "It is not run again: GitHub reports its run as cancelled.",
            Self::NotLost => "It is not run again: it had ended by itself, or its run passed.",
            Self::AlreadyRepeated => "It is not run again: somebody has already repeated its run.",
            Self::AttemptsUsed => "It is not run again: its run has used up the policy's rerun.attempts.",
            Self::OtherJobFailed => {
                "It is not run again: another job of its run failed by itself, and GitHub would repeat that too."
            }
            Self::RunUnknown => {
                "It is not run again: its run or its pool is not known, or GitHub gave no answer for a day. A classic pool needs the status hook or the webhook server."
            }
            Self::NotPermitted => {
                "It is not run again: the pool's credential needs the permission actions: write on its repository."
            }
        }
    }
}

impl Rule {
    /// People write a workflow's path as well as its name.
    pub fn new(workflows: &[String], attempts: i64) -> Result<Self, String> {
        let pattern =
            |it: &String| format!("^{}$", regex::escape(workflow_file(it.trim())).replace(r"\*", ".*"));
        let workflows = RegexSet::new(workflows.iter().map(pattern)).map_err(|_| "the list is too long")?;
        Ok(Self { workflows, attempts })
    }

    pub fn names(&self, workflow_path: &str) -> bool {
        self.workflows.is_match(workflow_file(workflow_path))
    }

    /// For the job of `runner`, once the run has ended.
    pub fn decide(&self, run: &Run, runner: &str) -> Decision {
        let own = run.jobs.iter().filter(|it| it.runner == runner);
        let losses = || run.jobs.iter().filter(|it| it.was_lost()).map(|it| it.completed_at);
        // A matrix cancels its other jobs when one fails.
        let followed = |it: &Job| {
            let is_soon_after = |loss| {
                loss <= after(it.completed_at, CLOCK_SKEW) && it.completed_at <= after(loss, CANCELLED_WITHIN)
            };
            it.conclusion == "cancelled" && losses().any(is_soon_after)
        };
        match run.conclusion {
            "cancelled" => Decision::RunCancelled,
            _ if run.attempt > 1 && (!run.is_ours || own.clone().next().is_none()) => {
                Decision::AlreadyRepeated
            }
            _ if run.conclusion != "failure" || !own.clone().any(Job::was_lost) => Decision::NotLost,
            _ if run.attempt > self.attempts => Decision::AttemptsUsed,
            _ if run.jobs.iter().all(|it| it.has_passed() || it.was_lost() || followed(it)) => {
                Decision::Repeated
            }
            _ => Decision::OtherJobFailed,
        }
    }
}

impl Job {
    fn has_passed(&self) -> bool {
        ["success", "skipped", "neutral"].contains(&self.conclusion.as_str())
    }

    fn was_lost(&self) -> bool {
        let is_during =
            |at| self.started_at <= after(at, CLOCK_SKEW) && at <= after(self.completed_at, CLOCK_SKEW);
        !self.has_passed() && self.lost_at.is_some_and(is_during)
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::*;
    use super::*;
    use crate::time::at;

    fn job(runner: &str, conclusion: &str, completed_at: i64, lost_at: Option<i64>) -> Job {
        Job {
            runner: runner.into(),
            conclusion: conclusion.into(),
            started_at: at(0),
            completed_at: at(completed_at),
            lost_at: lost_at.map(at),
        }
    }

    fn decide(conclusion: &str, (attempt, is_ours): (i64, bool), jobs: &[Job]) -> Decision {
        Rule::new(&[], 2).unwrap().decide(&Run { attempt, is_ours, conclusion, jobs }, "a")
    }

    #[test]
    fn workflows_go_by_their_files_name_however_it_is_written() {
        let rule =
            Rule::new(&[" ci.yml", "*-test.yml", ".github/workflows/a+b.yaml"].map(String::from), 1).unwrap();
        let names = |file: &str| rule.names(&format!(".github/workflows/{file}"));
        assert!(["ci.yml", "ci.yml@main", "unit-test.yml", "a+b.yaml"].into_iter().all(names));
        assert!(!["ci-yml", "deploy-ci.yml", "unit-test.yml.bak", "aab.yaml"].into_iter().any(names));
    }

    #[test]
    fn a_run_is_repeated_only_if_the_cluster_is_to_blame_for_all_that_did_not_pass() {
        let beside = |other| decide("failure", (1, false), &[job("a", "failure", 100, Some(90)), other]);
        assert_eq!(beside(job("b", "success", 50, None)), Repeated);
        assert_eq!(beside(job("b", "failure", 700, Some(95))), Repeated);
        assert_eq!(beside(job("b", "cancelled", 110, None)), Repeated);
        assert_eq!(beside(job("b", "cancelled", 50, None)), OtherJobFailed);
        assert_eq!(beside(job("b", "cancelled", 461, None)), OtherJobFailed, "it timed out");
        assert_eq!(beside(Job { started_at: at(101), ..job("a", "failure", 200, Some(90)) }), OtherJobFailed);
        assert_eq!(beside(job("b", "failure", 110, None)), OtherJobFailed);
        assert_eq!(beside(job("b", "failure", 50, Some(90))), OtherJobFailed);
        assert_eq!(
            beside(job("a", "failure", 50, Some(90))),
            OtherJobFailed,
            "an earlier job of a persistent runner"
        );
    }

    #[test]
    fn a_persons_word_and_the_budget_stand() {
        let lost = [job("a", "failure", 100, Some(90))];
        assert_eq!(decide("cancelled", (1, false), &lost), RunCancelled);
        assert_eq!(
            [(2, false), (2, true), (3, true)].map(|it| decide("failure", it, &lost)),
            [AlreadyRepeated, Repeated, AttemptsUsed]
        );
        assert_eq!(decide("failure", (2, true), &[job("b", "failure", 100, None)]), AlreadyRepeated);
    }

    #[test]
    fn a_job_that_had_ended_before_its_pod_was_taken_was_not_lost() {
        for own in [job("a", "failure", 80, Some(90)), job("a", "success", 100, Some(90))] {
            assert_eq!(decide("failure", (1, false), &[own]), NotLost);
        }
        assert_eq!(decide("success", (1, false), &[job("a", "failure", 100, Some(90))]), NotLost);
        assert_eq!(Decision::parse(&NotLost.name()), Some(NotLost));
    }
}
