//! Weighs a runner's own word on whether it is busy against GitHub's.

use std::time::Duration;

use jiff::Timestamp;

use crate::time::after;

/// The job-completed hook runs before GitHub hears of the job's end.
const GITHUB_CATCHES_UP_IN: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug)]
pub struct Hint {
    pub busy: bool,
    pub at: Timestamp,
}

/// A hook is prompt but a job can forge it, so it stands only until GitHub has had time to say otherwise.
pub fn is_busy(hook: Option<Hint>, github: Option<Hint>) -> Option<bool> {
    let github =
        github.filter(|github| hook.is_none_or(|hook| github.at >= after(hook.at, GITHUB_CATCHES_UP_IN)));
    github.or(hook).map(|hint| hint.busy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::at;

    #[test]
    fn github_overrides_a_hook_once_it_has_caught_up() {
        let hint = |busy, second| Some(Hint { busy, at: at(second) });
        assert_eq!(is_busy(None, None), None);
        assert_eq!(is_busy(None, hint(true, 0)), Some(true));
        assert_eq!(is_busy(hint(false, 10), hint(true, 14)), Some(false));
        assert_eq!(is_busy(hint(false, 10), hint(true, 15)), Some(true));
    }
}
