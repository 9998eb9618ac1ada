//! What happens without the controller: pods start and end, and GitHub hands out jobs.

use std::time::Duration;

use paddock_engine::pod::{Deletion, Ending, State};
use paddock_engine::runner::Refusal;
use paddock_engine::time::after;

use crate::world::{Image, Mode, World};

/// Seconds from a pod's start to its own registration.
const REGISTERS_AFTER: i64 = 2;
/// Seconds for which GitHub holds the job of a runner that has died.
const JOB_LEASE: i64 = 600;

impl World {
    pub fn run_pods(&mut self) {
        let now = self.now();
        let on_a_node = |state| !matches!(state, State::Unscheduled { .. });
        let mut placed =
            self.objects.values().filter(|it| it.pod.is_some_and(|pod| on_a_node(pod.state))).count();

        for (runner, object) in &mut self.objects {
            object.pod = object.pod.filter(|pod| pod.deletion.is_none_or(|deletion| now < deletion.due));
            let Some(pod) = object.pod.as_mut() else { continue };
            pod.state = match (pod.state, object.image) {
                (State::Unscheduled { .. }, _) if placed < self.room => {
                    placed += 1;
                    State::Starting { since: now }
                }
                (State::Starting { .. }, _) if pod.deletion.is_none() && self.rng.bool() => {
                    State::Running { since: now }
                }
                (State::Running { .. }, Image::DiesWith(code)) => State::Ended(Ending::Exited { code }),
                (State::Running { since }, Image::Works) => {
                    let age = self.second - since.as_second();
                    let has_to_register = self.mode != Mode::JitConfig && age <= REGISTERS_AFTER;
                    if has_to_register && age == REGISTERS_AFTER {
                        self.registrations.insert(*runner, None);
                    }
                    let known = has_to_register || self.registrations.contains_key(runner);
                    if known { pod.state } else { State::Ended(Ending::Exited { code: 0 }) }
                }
                (state, _) => state,
            };
        }
    }

    pub fn run_github(&mut self) {
        let (second, persistent) = (self.second, self.mode == Mode::PersistentToken);
        self.registrations.retain(|_, job| job.take_if(|end| *end <= second).is_none() || persistent);

        for (runner, job) in &mut self.registrations {
            let Some(object) = self.objects.get_mut(runner).filter(|it| it.image == Image::Works) else {
                continue;
            };
            let online =
                object.pod.is_some_and(|pod| pod.is_live() && matches!(pod.state, State::Running { .. }));
            // A persistent runner that is to go has lost its labels.
            let matches = !(persistent && object.deleted && object.status.busy);
            if online && matches && job.is_none() && self.queued > 0 {
                (*job, object.log) =
                    (Some(second + self.rng.i64(1..=self.longest_job)), "Running job: build");
                self.queued -= 1;
            }
            // Messages and listings come late, and may miss a short job altogether.
            let heard = !self.faults.github_down && !self.faults.hides_runners && self.rng.u8(..5) == 0;
            if online && heard {
                object.status.listed = true;
                object.status.busy = job.is_some() || (object.status.busy && !persistent);
            }
        }
    }

    /// GitHub's answer to a removal: why it did not happen, if it did not.
    pub fn remove_registration(&mut self, runner: u64) -> Option<Refusal> {
        if self.faults.github_down || self.mishap() {
            return Some(Refusal::Unanswered);
        }
        let id_is_known = self.mode == Mode::JitConfig || self.objects[&runner].status.listed;
        let refusal = match self.registrations.get(&runner) {
            None if !id_is_known => Some(Refusal::Unlisted),
            Some(Some(_)) => Some(Refusal::Busy),
            _ => None,
        };
        if refusal.is_none() {
            self.registrations.remove(&runner);
        }
        if self.mishap() { Some(Refusal::Unanswered) } else { refusal }
    }

    pub fn evict_a_pod(&mut self) {
        let (grace, now) = (Duration::from_secs(30), self.now());
        let chosen = self.rng.choice(self.objects.iter_mut());
        if let Some((runner, pod)) = chosen.and_then(|(runner, object)| Some((runner, object.pod.as_mut()?)))
        {
            pod.deletion.get_or_insert(Deletion { grace, due: after(now, grace) });
            if let Some(Some(job_end)) = self.registrations.get_mut(runner) {
                *job_end = self.second + JOB_LEASE;
            }
        }
    }
}
