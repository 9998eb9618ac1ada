//! Why listening stopped, in the terms of a status condition.

use std::time::Duration;

use paddock_api::Problem;

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) problem: Problem,
    /// Zero unless GitHub named a time.
    pub(crate) retry_after: Duration,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self { problem, retry_after: Duration::ZERO }
    }
}

impl From<paddock_github::Error> for Failure {
    fn from(error: paddock_github::Error) -> Self {
        Self { retry_after: error.retry_after().unwrap_or_default(), problem: error.into() }
    }
}
