//! Finds the credential, proxy and CA for a call to GitHub.

mod access;
mod classic;
mod connections;
mod pulse;
mod roll;
mod roster;

pub use access::{config_url, read_access, referenced_names};
pub use classic::{ClassicConnections, ClassicFlags, Connection, Source};
pub use connections::{Connections, ScaleSetId};
use paddock_api::{Problem, Reason};
use paddock_github::{Error, ErrorKind};
pub use pulse::GitHubPulse;
pub use roll::{Enrolled, Roll, ScaleSetRolls};
pub use roster::{Connect, Rosters, Subscription};

pub fn problem(error: &Error) -> Problem {
    let reason = match error.kind() {
        ErrorKind::CredentialRefused => Reason::CredentialRefused,
        ErrorKind::ScopeNotFound => Reason::ScopeNotFound,
        ErrorKind::RateLimited => Reason::RateLimited,
        ErrorKind::Unavailable => Reason::GitHubUnavailable,
        ErrorKind::CertificateUntrusted => Reason::CertificateUntrusted,
        ErrorKind::Vault => Reason::VaultFailed,
        ErrorKind::ScaleSetNotFound => Reason::ScaleSetNotFound,
        _ => Reason::GitHubRejected,
    };
    Problem::new(reason, error)
}
