//! The warnings that follow from a pool's runner version.

use paddock_api::{Problem, Reason, RunnerVersionStatus};
use paddock_clock as clock;
use paddock_engine::version::warning_begins_at;

use super::Due;

/// Also returns when they will change.
pub fn warnings(status: Option<&RunnerVersionStatus>) -> (Vec<Problem>, Due) {
    let Some(RunnerVersionStatus { version, expires_at, stale_nodes, .. }) = status else {
        return (Vec::new(), None);
    };
    let (warn_at, now) = (expires_at.map(warning_begins_at), clock::now());
    let expiring = expires_at.filter(|_| warn_at <= Some(now)).map(|at| {
        let date = at.strftime("%F %R UTC");
        Problem::new(
            Reason::RunnerExpiring,
            format!("GitHub refuses runner version {version} from {date}. Use an image with a newer one."),
        )
    });
    let stale = (!stale_nodes.is_empty()).then(|| {
        let message = format!(
            "These nodes keep an old copy of the runner image's tag: {}. Set imagePullPolicy: Always, or use a new tag for each version.",
            stale_nodes.join(", ")
        );
        Problem::new(Reason::StaleImage, message)
    });
    (expiring.into_iter().chain(stale).collect(), warn_at.filter(|at| *at > now))
}
