//! What can go wrong. Messages are fit for a status condition: one line, no secret, the same on every retry.

use std::time::Duration;

use paddock_api::{Problem, Reason};

/// A setting that cannot work. The message names the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSetting(String);

impl InvalidSetting {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

/// The ways in which a call fails that a caller treats differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// GitHub does not accept the credential, or it lacks a permission.
    CredentialRefused,
    /// The URL names nothing that the credential can see.
    ScopeNotFound,
    RateLimited,
    /// The network, a proxy, a time-out or a server error. The call may have taken effect.
    Unavailable,
    CertificateUntrusted,
    /// The vault did not yield a usable secret.
    Vault,
    ScaleSetNotFound,
    RunnerNameTaken,
    /// Another listener holds the scale set's message session.
    SessionConflict,
    SessionExpired,
    /// Any other refusal, or a reply that makes no sense.
    Rejected,
}

/// A failed call.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    retry_after: Option<Duration>,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let reason = match error.kind {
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
        Self::new(reason, error)
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }

    pub(crate) fn with_retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// How long trying again is pointless, where that is known.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }
}
