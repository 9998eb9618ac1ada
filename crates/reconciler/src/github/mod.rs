//! Finds the credential, proxy and CA for a call to GitHub.

mod access;
mod classic;
mod connections;
mod grants;
mod health;
mod list_poller;
mod runner_list;

pub use access::{config_url, find_loss, read_access, read_runner_proxy, referenced_objects};
pub use classic::{ClassicConnections, Connection, InUse, Request, Source, scope};
pub use connections::{Connections, ScaleSetId, clean_up_only_from, served_by};
pub use health::{Finding, GitHubHealth};
pub use list_poller::{Connect, ListPollers, Subscription};
use paddock_api::{CredentialState, Problem, Reason};
use paddock_github::{Error, ErrorKind, UnusableAccess};
use paddock_kube::Key;
pub use runner_list::{ListEntry, RunnerList, ScaleSetRunnerLists};

fn unusable(secret: &Key, why: UnusableAccess) -> Problem {
    match why {
        UnusableAccess::Secret(why) => Problem::new(Reason::SecretInvalid, format!("Secret {secret}: {why}")),
        UnusableAccess::Proxy(why) => Problem::new(Reason::InvalidProxy, why),
        UnusableAccess::Certificate(why) => Problem::new(Reason::InvalidCertificate, why),
    }
}

/// Adds to a problem with the spec's credential what that means for jobs.
pub fn explain(problem: Problem, in_use: CredentialState, is_new_credential: bool) -> Problem {
    let Problem { reason, message } = problem;
    let meaning = match in_use {
        CredentialState::LastWorking => {
            "Jobs still run, with the last credential that worked; do not revoke it yet. The change was not taken up: "
        }
        CredentialState::CleanUpOnly => "No runner is started, and running jobs finish. ",
        CredentialState::Current | CredentialState::Refused => "",
    };
    let is_replacement = is_new_credential && in_use == CredentialState::LastWorking;
    let reason = if reason == Reason::CredentialRefused && is_replacement {
        Reason::NewCredentialRefused
    } else {
        reason
    };
    Problem::new(reason, format!("{meaning}{message}"))
}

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
