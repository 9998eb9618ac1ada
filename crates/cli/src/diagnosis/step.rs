use paddock_api::Reason;
use serde::Serialize;

/// What has to work for a job to run, in the order in which it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Step {
    Controller,
    Settings,
    Rights,
    Credentials,
    GitHub,
    Listener,
    Autoscaler,
    Limits,
    Quota,
    Scheduling,
    Image,
    Runner,
}

impl Step {
    pub const ALL: [Self; 12] = [
        Self::Controller,
        Self::Settings,
        Self::Rights,
        Self::Credentials,
        Self::GitHub,
        Self::Listener,
        Self::Autoscaler,
        Self::Limits,
        Self::Quota,
        Self::Scheduling,
        Self::Image,
        Self::Runner,
    ];

    /// Where a pool's condition with this reason belongs. One from a newer controller comes last.
    pub(super) fn of(reason: Option<Reason>) -> Self {
        use Reason as R;
        match reason {
            Some(R::KubernetesError | R::StandingBy | R::EvictionWebhookUnreachable) => Self::Controller,
            Some(
                R::InvalidConfigUrl
                | R::InvalidSpec
                | R::InvalidTemplate
                | R::InvalidProxy
                | R::InvalidCertificate
                | R::UnknownField
                | R::SettingWithoutEffect
                | R::PolicyOverlap
                | R::Draining,
            ) => Self::Settings,
            Some(R::MissingRight) => Self::Rights,
            Some(
                R::SecretMissing
                | R::SecretInvalid
                | R::VaultFailed
                | R::CredentialNotGranted
                | R::CredentialExposed
                | R::HostNotAllowed
                | R::CredentialRefused
                | R::NewCredentialRefused,
            ) => Self::Credentials,
            Some(
                R::ScopeNotFound
                | R::CertificateUntrusted
                | R::GitHubUnavailable
                | R::RateLimited
                | R::GitHubRejected
                | R::RunnerGroupNotFound
                | R::ScaleSetInUse
                | R::ScaleSetNotFound,
            ) => Self::GitHub,
            Some(R::WaitingForListener | R::ListenerDown | R::SessionConflict) => Self::Listener,
            Some(R::Suspended | R::ClosedByTimetable | R::CapacityLimited) => Self::Limits,
            Some(R::PodRefused) => Self::Quota,
            Some(R::Unschedulable) => Self::Scheduling,
            Some(R::ImageUnavailable) => Self::Image,
            _ => Self::Runner,
        }
    }
}
