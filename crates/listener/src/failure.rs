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

    /// `purpose` completes "the listener cannot ...".
    pub(crate) fn kubernetes(purpose: &str, error: &kube::Error) -> Self {
        let (reason, cause) = match error {
            kube::Error::Api(status) if status.code == 403 => {
                (Reason::MissingRight, format!("{}; grant its ServiceAccount that right", status.message))
            }
            kube::Error::Api(status) => {
                (Reason::KubernetesError, format!("{}; it will try again", status.message))
            }
            other => (Reason::KubernetesError, format!("{other}; it will try again")),
        };
        Self::new(reason, format!("the listener cannot {purpose}: {cause}"))
    }
}

impl From<paddock_github::Error> for Failure {
    fn from(error: paddock_github::Error) -> Self {
        let reason = match error.kind() {
            ErrorKind::CredentialRefused => Reason::CredentialRefused,
            ErrorKind::ScopeNotFound => Reason::ScopeNotFound,
            ErrorKind::RateLimited => Reason::RateLimited,
            ErrorKind::Unavailable => Reason::GitHubUnavailable,
            ErrorKind::CertificateUntrusted => Reason::CertificateUntrusted,
            ErrorKind::Vault => Reason::VaultFailed,
            ErrorKind::ScaleSetNotFound => Reason::ScaleSetNotFound,
            ErrorKind::SessionConflict => Reason::SessionConflict,
            ErrorKind::SessionExpired | ErrorKind::RunnerNameTaken | ErrorKind::Rejected => {
                Reason::GitHubRejected
            }
        };
        Self { retry_after: error.retry_after().unwrap_or_default(), ..Self::new(reason, &error) }
    }
}
