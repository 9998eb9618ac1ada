//! Every reason to turn a call down, and how each is told to the caller and counted.

use connectrpc::{ConnectError, ErrorCode};
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use paddock_api::names::HOOKD_AUDIENCE;
use paddock_service::tokens::Rejection;

pub(crate) const MAX_BODY: usize = 16 * 1024;

/// The messages reach a job's own code, so they say nothing about the rest of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("no token: send the pod's projected token as \"Authorization: Bearer TOKEN\"")]
    TokenMissing,
    #[error("the token is not one that this cluster signed: send the pod's projected token")]
    TokenForeign,
    #[error("the token has expired: read its file again for each call")]
    TokenExpired,
    #[error("the token is meant for another service: send one with the audience {HOOKD_AUDIENCE}")]
    WrongAudience,
    #[error("the token names no pod: send the pod's projected token")]
    TokenUnbound,
    #[error("the pod that the token was made for no longer exists")]
    PodGone,
    #[error("the pod is not a runner's pod, so there is no status to record this in")]
    NotARunner,
    #[error("this installation of Paddock does not serve the pod's namespace")]
    NamespaceNotServed,
    #[error("the request's body did not arrive whole")]
    BodyIncomplete,
    #[error("the request's body is over the limit of {MAX_BODY} bytes")]
    BodyTooLarge,
    #[error("the phase is unknown: send Registering, Idle or Running")]
    UnknownPhase,
    #[error("this pod has called too often: try again in a second")]
    RateLimited,
    #[error("hookd has too many calls under way: try again")]
    Overloaded,
    #[error("hookd cannot use the Kubernetes API, and its log says why: try again")]
    Kubernetes,
}

impl Refusal {
    /// Logs the cause, which the caller is not told.
    pub fn kubernetes(action: &str, error: &kube::Error) -> Self {
        let error = match error {
            kube::Error::Api(status) => status.message.clone(),
            other => other.to_string(),
        };
        tracing::warn!(%error, "cannot {action}");
        Self::Kubernetes
    }

    /// The metric's label.
    pub fn outcome(self) -> &'static str {
        match self {
            Self::BodyTooLarge => "too_large",
            Self::RateLimited => "rate_limited",
            _ => self.code().as_str(),
        }
    }

    fn code(self) -> ErrorCode {
        match self {
            Self::TokenMissing
            | Self::TokenForeign
            | Self::TokenExpired
            | Self::WrongAudience
            | Self::TokenUnbound
            | Self::PodGone => ErrorCode::Unauthenticated,
            Self::NotARunner | Self::NamespaceNotServed => ErrorCode::PermissionDenied,
            Self::BodyIncomplete | Self::UnknownPhase => ErrorCode::InvalidArgument,
            Self::BodyTooLarge | Self::RateLimited => ErrorCode::ResourceExhausted,
            Self::Overloaded | Self::Kubernetes => ErrorCode::Unavailable,
        }
    }
}

impl From<Rejection> for Refusal {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Missing => Self::TokenMissing,
            Rejection::Foreign => Self::TokenForeign,
            Rejection::Expired => Self::TokenExpired,
            Rejection::WrongAudience => Self::WrongAudience,
            Rejection::KeysUnavailable => Self::Kubernetes,
        }
    }
}

impl From<Refusal> for ConnectError {
    fn from(refusal: Refusal) -> Self {
        let mut error = Self::new(refusal.code(), refusal.to_string());
        let (name, value) = match refusal {
            Refusal::BodyTooLarge => return error.with_http_status(StatusCode::PAYLOAD_TOO_LARGE),
            Refusal::RateLimited => (RETRY_AFTER, "1"),
            _ if refusal.code() == ErrorCode::Unauthenticated => (WWW_AUTHENTICATE, "Bearer"),
            _ => return error,
        };
        error.response_headers_mut().insert(name, HeaderValue::from_static(value));
        error
    }
}
