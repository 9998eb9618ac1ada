use std::fmt;

/// Declares each reason once: its name is its text in conditions, Events and metrics.
macro_rules! reasons {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Why an object is or is not ready. `docs/troubleshooting.md` says what to do about each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$doc])* $name,)*
        }

        impl Reason {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }
    };
}

reasons! {
    // Ready.
    Listening,
    Serving,
    Scaling,
    Applied,
    Suspended,

    // On the way.
    WaitingForListener,
    Starting,
    RollingOut,
    Finishing,
    Finished,
    Draining,

    // The user's settings.
    InvalidConfigUrl,
    InvalidSpec,
    InvalidTemplate,
    TargetNotFound,
    TargetContested,
    SecretMissing,
    SecretInvalid,
    InvalidProxy,
    InvalidCertificate,
    VaultFailed,
    CredentialNotGranted,
    CredentialExposed,
    HostNotAllowed,

    // GitHub.
    CredentialRefused,
    NewCredentialRefused,
    ScopeNotFound,
    CertificateUntrusted,
    GitHubUnavailable,
    RateLimited,
    GitHubRejected,
    RunnerGroupNotFound,
    ScaleSetInUse,
    ScaleSetNotFound,
    SessionConflict,

    // The cluster.
    MissingRight,
    ListenerDown,
    PodRefused,
    Unschedulable,
    KubernetesError,

    // The runners.
    RunnerFailed,
    RolloutFailed,
    RunnerOutdated,
    ImageUnavailable,
    StartTimedOut,
    SidecarFailing,
    RunnerNotListed,
    RunnerOffline,
    PodLost,

    // Only worth a warning.
    StandingBy,
    CrdsOutdated,
    UnknownField,
    SettingWithoutEffect,
    HookSilent,
    LeftAtGitHub,
    AccountDeleted,
    RunnerInterrupted,
    JobCountDisputed,
    Swept,
    JobsUnverified,
    TooManyJobs,
    PolicyOverlap,
    EvictionWebhookUnreachable,
    CapacityLimited,
    JobRoomNotHeld,
    PlaceholderRefused,
    ClosedByTimetable,
    RunnerExpiring,
    StaleImage,
    Rerun,
    NoRerun,
    RerunRefused,
}

impl Reason {
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|reason| reason.as_str() == text)
    }

    /// Whether retrying cannot help until somebody changes something.
    ///
    /// GitOps tools fail a release on `Stalled`, so what often arrives a moment after the object itself
    /// (its Secret, its rights, its ServiceAccount) does not count.
    pub fn stalls(self) -> bool {
        matches!(
            self,
            Self::InvalidConfigUrl
                | Self::InvalidSpec
                | Self::InvalidTemplate
                | Self::SecretInvalid
                | Self::InvalidProxy
                | Self::HostNotAllowed
                | Self::CredentialRefused
                | Self::NewCredentialRefused
                | Self::ScopeNotFound
                | Self::CertificateUntrusted
                | Self::RunnerGroupNotFound
                | Self::ScaleSetInUse
                | Self::RunnerOutdated
                | Self::RolloutFailed
        )
    }

    /// Whether this is an ordinary stage of life rather than a fault.
    pub fn is_progress(self) -> bool {
        matches!(
            self,
            Self::WaitingForListener
                | Self::Starting
                | Self::RollingOut
                | Self::Finishing
                | Self::Finished
                | Self::Draining
        )
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
