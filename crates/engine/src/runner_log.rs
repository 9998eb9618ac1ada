//! What a runner's log shows. It is the only evidence that does not come from GitHub.

use jiff::Timestamp;

const JOB_STARTED: &str = "Running job: ";
const JOB_ENDED: &str = " completed with result: ";
/// The official image also prints the traces of the runner's two programs.
const LISTENER_TRACE: &str = "[RUNNER ";
const WORKER_TRACE: &str = "[WORKER ";
const LISTENING: &str = "Listening for Jobs";
const CONNECT_ERROR: &str = "Runner connect error";
/// What newer and older runners print when GitHub has removed them.
const REMOVED: &[&str] = &["The runner no longer exists on the server", "RunnerNotFoundException"];
const ERRORS: &[&str] =
    &[CONNECT_ERROR, "An error occurred: ", "exit with terminated error", "exit with Session Conflict"];

/// Whether the runner has tried to connect. Until then its container is at some other work.
pub fn shows_attempt_to_connect(log: &str) -> bool {
    has_any(log, &[CONNECT_ERROR, "Connected to GitHub", LISTENING, LISTENER_TRACE, WORKER_TRACE])
}

/// Whether the runner got as far as registering, whatever GitHub lists.
pub fn shows_registration(log: &str) -> bool {
    has_any(log, &["Runner successfully added", LISTENING, JOB_STARTED, WORKER_TRACE])
}

/// Whether GitHub has refused the runner's registration token, which it does with either status.
pub fn shows_refused_token(log: &str) -> bool {
    log.lines()
        .any(|line| line.contains("/runner-registration'") && has_any(line, &["Unauthorized", "NotFound"]))
}

/// Whether the runner has been online.
pub fn shows_listening(log: &str) -> bool {
    log.contains(LISTENING)
}

/// Whether the runner took a job.
pub fn shows_job(log: &str) -> bool {
    has_any(log, &[JOB_STARTED, JOB_ENDED, WORKER_TRACE])
}

/// The runner begins that line with the time, as in `2026-01-01 00:00:00Z: `.
pub fn last_job_started_at(log: &str) -> Option<Timestamp> {
    let before = log.rsplit_once(JOB_STARTED)?.0.strip_suffix(": ")?;
    before.get(before.len().checked_sub("2026-01-01 00:00:00Z".len())?..)?.parse().ok()
}

/// The time that the node has put before the first line.
pub fn begins_at(log: &str) -> Option<Timestamp> {
    log.split_once(' ')?.0.parse().ok()
}

/// Whether a job reached the runner, and had been cancelled by the time that the runner answered.
pub fn shows_withdrawn_job(log: &str) -> bool {
    has_any(log, &["Acknowledge returned job-not-found", "Skipping message Job."])
}

/// Whether the runner was waiting for a job when the log ends, or until GitHub removed it.
pub fn shows_idle_to_the_end(log: &str) -> bool {
    let latest = |signs: &[&str]| signs.iter().filter_map(|it| log.rfind(it)).max();
    let connected = latest(&[LISTENING, "Runner reconnected"]);
    shows_listening(log) && (latest(ERRORS) < connected || latest(REMOVED) > connected)
}

/// Whether a 403 that gave no reason ended the runner, which then blames its version.
pub fn shows_bare_refusal(log: &str) -> bool {
    log.contains("Error: Forbidden Runner version")
}

/// Whether its latest job has not ended. A runner that listens anew has left its job.
pub fn shows_job_under_way(log: &str) -> bool {
    log.rfind(JOB_STARTED).max(log.rfind(WORKER_TRACE)) > log.rfind(JOB_ENDED).max(log.rfind(LISTENING))
}

fn has_any(log: &str, signs: &[&str]) -> bool {
    signs.iter().any(|it| log.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stage_of_a_runners_life_has_its_sign() {
        let mut log = String::new();
        let mut after = |line: &str| {
            log.extend([line, "\n"]);
            [shows_registration, shows_attempt_to_connect, shows_job, shows_job_under_way].map(|it| it(&log))
        };
        assert_eq!(after("waiting for the machine"), [false; 4]);
        assert_eq!(after("√ Runner successfully added"), [true, false, false, false]);
        assert_eq!(after("√ Connected to GitHub"), [true, true, false, false]);
        assert_eq!(after("2026-01-01 00:00:00Z: Running job: build"), [true; 4]);
        assert_eq!(after("Job build completed with result: Failed"), [true, true, true, false]);
        assert_eq!(after("Running job: test"), [true; 4]);
        assert_eq!(after("Listening for Jobs"), [true, true, true, false]);
    }

    #[test]
    fn a_workers_trace_shows_a_job_whose_first_line_has_scrolled_away() {
        let trace = "[WORKER 2026-01-01 00:00:00Z INFO StepsRunner] Starting the step.";
        assert!(shows_job(trace) && shows_job_under_way(trace));
    }
}
