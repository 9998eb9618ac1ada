//! Why listening stopped, in the terms of a status condition.

use std::time::Duration;

use paddock_api::{Problem, Reason};
use paddock_github::ErrorKind;

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) problem: Problem,
    /// Zero unless GitHub named a time.
    pub(crate) retry_after: Duration,
}

impl Failure {
    pub(crate) fn new(reason: Reason, message: impl std::fmt::Display) -> Self {
        Self { problem: Problem::new(reason, message), retry_after: Duration::ZERO }
    }

    /// `purpose` completes "Cannot …".
    pub(crate) fn kubernetes(purpose: &str, error: &kube::Error) -> Self {
        Self { problem: paddock_kube::problem(purpose, error), retry_after: Duration::ZERO }
    }
}

impl From<paddock_github::Error> for Failure {
    fn from(error: paddock_github::Error) -> Self {
        Self { retry_after: error.retry_after().unwrap_or_default(), problem: error.into() }
    }
}
