//! What can be made to go wrong.

use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The name under which a route's requests are counted and its faults are set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Endpoint {
    InstallationToken,
    RegistrationToken,
    AdminToken,
    FindRunnerGroup,
    FindScaleSet,
    GetScaleSet,
    CreateScaleSet,
    UpdateScaleSet,
    DeleteScaleSet,
    CreateSession,
    RefreshSession,
    DeleteSession,
    Poll,
    Acknowledge,
    AcquireJobs,
    AcquirableJobs,
    GenerateJitConfig,
    GetRunner,
    FindRunner,
    RemoveRunner,
    ListRunners,
    ListRunnersByName,
    ShowRunner,
    DeleteRunner,
    RemoveCustomLabels,
    ListRunnerGroups,
    ListRepositories,
    ListWorkflowRuns,
    ShowRun,
    ListRunJobs,
    RerunFailedJobs,
    ShowJob,
    ShowRunnerDeprecation,
    ShowRateLimit,
    // Management endpoints go above this line: `is_management` relies on the order.
    RunnerConnect,
    RunnerToken,
    RunnerCreateSession,
    RunnerDeleteSession,
    RunnerPoll,
    RunnerAcknowledge,
    RunnerAcquireJob,
    RunnerRenewJob,
    RunnerCompleteJob,
    RunnerResults,
    ConfigSignIn,
    ConfigListGroups,
    ConfigFindRunner,
    ConfigAddRunner,
    ConfigReplaceRunner,
    ConfigRemoveRunner,
    VaultLogin,
    VaultSecret,
}

impl Endpoint {
    /// Whether this is one of the GitHub endpoints that a controller or listener calls.
    pub fn is_management(self) -> bool {
        self < Self::RunnerConnect
    }
}

/// A fault lasts until its `times` are used up or faults are cleared. Those named for an action happen once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fault {
    /// Affects requests to one endpoint, or without one, to every management endpoint.
    Request { endpoint: Option<Endpoint>, effect: Effect, times: Option<u32> },
    /// The same, for one caller's requests only.
    RequestOf { caller: Caller, endpoint: Option<Endpoint>, effect: Effect, times: Option<u32> },
    /// Affects job messages of one kind, or without one, of every kind.
    Message { kind: Option<MessageKind>, effect: MessageEffect, times: Option<u32> },
    /// Affects the webhook deliveries of one action, or without one, of every action.
    Webhook { action: Option<WebhookAction>, effect: WebhookEffect, times: Option<u32> },
    /// The REST API lists no runners and finds none by name. They still get jobs, and can be removed by id.
    HideRunners,
    /// Both APIs show a runner as offline while it has a job.
    BusyRunnersOffline,
    /// A job's end wakes no held poll, like its start.
    LateCompletions,
    /// An ephemeral runner stays registered after its job, and its removal is refused as if it were busy.
    StuckRunners,
    /// Envelopes repeat the statistics of the one before.
    StaleStatistics { times: Option<u32> },
    /// Envelopes carry statistics that are all zero.
    ZeroStatistics { times: Option<u32> },
    /// There is no runner group of this name.
    UnknownGroup(String),
    /// There is no `ORG` (nor any repository of it), `OWNER/REPO` or `enterprises/NAME` of this name.
    UnknownScope(String),
    /// Runners are refused for their version.
    OutdatedRunners,
    /// Every runner version is said to be refused from this time on.
    ExpiringRunners(jiff::Timestamp),
    /// No credential has the permission `actions: write`.
    ReadOnlyActions,
    /// Forgets the registration of this name. Its job fails.
    DropRunner(String),
    /// Forgets the session of the scale sets of this name.
    DropSession(String),
    /// Forgets the scale sets of this name.
    DropScaleSet(String),
    /// Ends every installation, registration, admin, queue and vault token issued so far.
    ExpireTokens,
    /// Sends `JobCompleted` for the job of this id, which goes on running.
    CompleteEarly(i64),
}

impl Fault {
    pub fn always(endpoint: Endpoint, effect: Effect) -> Self {
        Self::Request { endpoint: Some(endpoint), effect, times: None }
    }

    pub fn times(times: u32, endpoint: Endpoint, effect: Effect) -> Self {
        Self::Request { endpoint: Some(endpoint), effect, times: Some(times) }
    }

    /// Affects every management endpoint. Runners and the vault carry on.
    pub fn outage(effect: Effect) -> Self {
        Self::Request { endpoint: None, effect, times: None }
    }
}

/// Whose requests a fault is aimed at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Caller {
    /// Those about an `ORG` (or any repository of it), `OWNER/REPO` or `enterprises/NAME`.
    Scope(String),
    /// Those with this personal access token, or with a token obtained with it.
    Token(String),
}

/// What happens to a request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Effect {
    /// Waits, then handles it.
    Slow(Duration),
    /// Neither handles nor answers it. The connection closes when faults are cleared.
    Hang,
    /// Answers without handling it. A 2xx status gives an empty success.
    Fail { status: u16, body: ErrorBody, retry_after: Option<Duration> },
    /// Answers as the REST API does when the quota is spent: 403, with `x-ratelimit-*` headers.
    RateLimit { reset_in: Duration },
    /// Handles it, then closes the connection without a reply.
    LoseReply,
    /// Begins the reply with a UTF-8 byte order mark.
    ByteOrderMark,
    /// Swaps the case of the first letter of every key in the reply, job messages included.
    SwapKeyCase,
    /// Writes every zero, `false`, empty string and empty array in the reply as `null`.
    Nulls,
    /// Replaces the part of the reply that a JSON pointer such as `/messageQueueUrl` names.
    Set { pointer: String, value: Value },
}

impl Effect {
    /// Fails with this status and a JSON error.
    pub fn status(status: u16) -> Self {
        Self::Fail { status, body: ErrorBody::Json, retry_after: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum ErrorBody {
    Json,
    Text,
    Html,
    Empty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum MessageKind {
    JobAvailable,
    JobAssigned,
    JobStarted,
    JobCompleted,
}

/// What happens to a job message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum MessageEffect {
    /// It is sent twice.
    Repeat,
    /// It is sent after the scale set's next message.
    Reorder,
    /// It is cut from its batch. The statistics still arrive.
    Cut,
    /// It is sent late.
    Delay(Duration),
    /// One of its fields, such as `runnerName`, is replaced.
    Set { field: String, value: Value },
}

/// What happens to a webhook delivery.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum WebhookEffect {
    /// It is never sent.
    Drop,
    /// It is sent twice at once, under one delivery id.
    Repeat,
    /// It waits until a later delivery for its job has ended, or faults are cleared. A job's last never waits.
    Reorder,
    /// It is sent late.
    Delay(Duration),
    /// The part of its payload that a JSON pointer names is replaced, before it is signed.
    Set { pointer: String, value: Value },
    /// It is signed with another secret.
    WrongSignature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookAction {
    Queued,
    #[value(alias = "in_progress")]
    InProgress,
    Completed,
}
