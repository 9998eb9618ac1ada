//! What a hook says, made safe to store and to print.

use jiff::Timestamp;
use paddock_api::runner_phase;
use paddock_clock as clock;

use crate::proto::paddock::hook::v1::Job;
use crate::refusal::Refusal;

const MAX_TEXT_BYTES: usize = 512;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Moment {
    Registering,
    /// Waiting for a first job.
    Idle,
    Started,
    Completed,
}

impl Moment {
    /// A job's own code can call, so the phases that end a runner are not among these.
    pub fn of_phase(phase: &str, job: &Job) -> Result<Self, Refusal> {
        let is = |name: &str| phase.trim().eq_ignore_ascii_case(name);
        if is(runner_phase::REGISTERING) {
            Ok(Self::Registering)
        } else if is(runner_phase::RUNNING) {
            Ok(Self::Started)
        } else if is(runner_phase::IDLE) {
            Ok(if job.run_id > 0 { Self::Completed } else { Self::Idle })
        } else {
            Err(Refusal::UnknownPhase)
        }
    }
}

/// Empty text and a run ID of 0 mean that the hook did not say.
#[derive(Debug)]
pub(crate) struct Report {
    pub moment: Moment,
    /// By our clock, not the pod's.
    pub at: Timestamp,
    pub repository: String,
    pub run_id: i64,
    pub workflow_ref: String,
    pub job_name: String,
    pub workflow: String,
    pub run_number: String,
    pub repository_owner: String,
    pub action: String,
    pub message: String,
}

impl Report {
    pub fn new(moment: Moment, job: &Job, message: &str) -> Self {
        Self {
            moment,
            at: clock::now(),
            repository: printable(&job.repository),
            run_id: job.run_id.max(0),
            workflow_ref: printable(&job.workflow_ref),
            job_name: printable(&job.name),
            workflow: printable(&job.workflow),
            run_number: printable(&job.run_number),
            repository_owner: printable(&job.repository_owner),
            action: printable(&job.action),
            message: printable(message),
        }
    }
}

/// The text ends up in `kubectl get`, on an operator's terminal.
fn printable(text: &str) -> String {
    let moves_text = |c| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut text = text.replace(|c: char| c.is_control() || moves_text(c), "").trim().to_owned();
    text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_loses_whatever_could_drive_a_terminal() {
        assert_eq!(printable(" bu\x1b[2Jild\u{9b}\u{202e} für\0 \"all\"\r\n"), "bu[2Jild für \"all\"");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(printable(&"€".repeat(200)), "€".repeat(170));
    }
}
