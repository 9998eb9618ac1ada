use http::StatusCode;

/// Why a delivery was not accepted. GitHub shows the text beside the delivery.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("the signature is missing or wrong; give GitHub's webhook and this server the same secret")]
    BadSignature,
    #[error("the delivery cannot be read: {0}")]
    Unreadable(String),
    #[error("the body is larger than GitHub's maximum of 25 MB")]
    TooLarge,
    #[error("too many deliveries are under way; redeliver this one")]
    Overloaded,
    #[error("the autoscaler holds as many jobs as it can; redeliver this one")]
    LedgerFull,
    #[error("the job is not stored yet; the server keeps trying, and its log says what is wrong")]
    NotStored,
}

impl Refusal {
    pub(crate) fn status(&self) -> StatusCode {
        match self {
            Self::BadSignature => StatusCode::UNAUTHORIZED,
            Self::Unreadable(_) => StatusCode::BAD_REQUEST,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Overloaded | Self::LedgerFull | Self::NotStored => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}
