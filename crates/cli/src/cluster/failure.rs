//! A failed call to the API server, in words that say what to do.

use std::error::Error;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The HTTP status, if there was an answer.
    code: Option<u16>,
    message: String,
}

impl Failure {
    pub(super) fn new(purpose: &str, server: &str, error: &kube::Error) -> Self {
        let code = if let kube::Error::Api(status) = error { Some(status.code) } else { None };
        let message = match error {
            kube::Error::Api(status) if status.code == 401 => {
                format!(
                    "the cluster at {server} does not accept your login; renew it, or pass another --context"
                )
            }
            kube::Error::Api(status) => format!("cannot {purpose}: {}", status.message.trim()),
            kube::Error::Service(error) if error.is::<kube::client::AuthError>() => {
                format!("cannot use your login for the cluster at {server}: {error}")
            }
            kube::Error::Service(_) | kube::Error::HyperError(_) => {
                format!("cannot reach the cluster at {server}: {}", root_cause(error))
            }
            other => format!("cannot {purpose}: {other}"),
        };
        Self { code, message }
    }

    /// For a list, this means that the kind's CRD is not installed.
    pub fn is_not_found(&self) -> bool {
        self.code == Some(404)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code == Some(403)
    }

    /// The API server says `... is forbidden: User "NAME" cannot list ...`.
    pub fn refused_user(&self) -> Option<&str> {
        self.message.split_once("User \"")?.1.split('"').next()
    }
}

/// The outer layers only say "client error".
fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
