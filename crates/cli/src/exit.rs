//! Exit codes, as `grep` and `diff` use them.

use std::process::ExitCode;

use crate::output::{self, Line, Tone};

/// What a command found, once it has run to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Good,
    /// A pool is unhealthy, a check failed, or there is nothing to show. The output has said so.
    Bad,
}

impl Verdict {
    pub fn good_if(good: bool) -> Self {
        if good { Self::Good } else { Self::Bad }
    }
}

/// 0 for good, 1 for bad, and 2 where the command could not find out, as for a mistake in its arguments.
pub fn finish(outcome: anyhow::Result<Verdict>) -> ExitCode {
    match outcome {
        Ok(Verdict::Good) => ExitCode::SUCCESS,
        Ok(Verdict::Bad) => ExitCode::from(1),
        Err(error) => {
            let message = format!("{error:#}");
            let mut lines = message.lines();
            output::note(Line::toned(Tone::Bad, "error: ").plain(lines.next().unwrap_or_default()));
            lines.for_each(output::note);
            ExitCode::from(2)
        }
    }
}
