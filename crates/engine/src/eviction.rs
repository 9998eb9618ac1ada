//! What to answer when somebody asks to evict a runner's pod, or a pod of its job.
//!
//! Nothing says in time that a runner has taken a job. So no live runner is ever evicted: it is removed at GitHub
//! first, like any other that is to go, and the eviction is allowed once its pod is on its way out.

use crate::runner::Runner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Allow,
    /// It is said to have a job, so the drain has to come back later.
    Busy,
    /// GitHub has yet to agree that it is idle, which takes a moment.
    Unconfirmed,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// Nothing may change, so the answer is the one that the real request would most likely end with.
    pub dry_run: bool,
    /// Paddock has left the pool to ARC and removes no runner, so only a pod that ends by itself can be waited for.
    pub standing_by: bool,
}

pub fn answer(runner: &Runner, Circumstances { dry_run, standing_by }: Circumstances) -> Answer {
    match runner.pod {
        Some(pod) if !pod.is_live() || (standing_by && runner.mode.persistent) => Answer::Allow,
        Some(_) if runner.may_be_busy() => Answer::Busy,
        Some(_) if !dry_run && !standing_by => Answer::Unconfirmed,
        _ => Answer::Allow,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::pod::{Deletion, Ending, Pod, State};
    use crate::runner::{Job, RunnerMode};
    use crate::time::at;

    const REAL: Circumstances = Circumstances { dry_run: false, standing_by: false };

    fn runner(state: State, job: Job) -> Runner {
        Runner { pod: Some(Pod { state, deletion: None }), job, ..Runner::default() }
    }

    #[test]
    fn no_live_pod_is_evicted_whatever_is_known_of_it() {
        let since = at(0);
        for state in [State::Unscheduled { since }, State::Starting { since }, State::Running { since }] {
            assert_eq!(answer(&runner(state, Job::None), REAL), Answer::Unconfirmed);
            assert_eq!(answer(&runner(state, Job::Taken), REAL), Answer::Busy);
            assert_eq!(answer(&runner(state, Job::Completed), REAL), Answer::Busy);
        }
    }

    #[test]
    fn a_pod_that_has_ended_or_is_being_deleted_may_go() {
        assert_eq!(answer(&runner(State::Ended(Ending::Disrupted), Job::Taken), REAL), Answer::Allow);
        let deletion = Some(Deletion { grace: Duration::from_secs(2), due: at(2) });
        let pod = Some(Pod { state: State::Running { since: at(0) }, deletion });
        assert_eq!(answer(&Runner { pod, ..Runner::default() }, REAL), Answer::Allow);
    }

    #[test]
    fn a_dry_run_is_refused_only_for_a_job() {
        let dry_run = |job| {
            answer(&runner(State::Running { since: at(0) }, job), Circumstances { dry_run: true, ..REAL })
        };
        assert_eq!([dry_run(Job::None), dry_run(Job::Taken)], [Answer::Allow, Answer::Busy]);
    }

    #[test]
    fn while_standing_by_only_a_job_that_ends_its_pod_is_waited_for() {
        let ask = |job, persistent| {
            let mode = RunnerMode { persistent, standalone: false };
            let runner = Runner { mode, ..runner(State::Running { since: at(0) }, job) };
            answer(&runner, Circumstances { standing_by: true, ..REAL })
        };
        assert_eq!(ask(Job::Taken, false), Answer::Busy);
        assert_eq!([ask(Job::None, false), ask(Job::Taken, true)], [Answer::Allow; 2]);
    }
}
