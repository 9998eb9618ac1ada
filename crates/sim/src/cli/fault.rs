//! `paddock-sim fault`.

use std::time::Duration;

use clap::{Args, Subcommand};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};
use paddock_sim::{
    Caller, Effect, Endpoint, ErrorBody, Fault, MessageEffect, MessageKind, WebhookAction, WebhookEffect,
    parse_duration,
};
use serde_json::Value;

#[derive(Subcommand)]
pub enum FaultCommand {
    /// End all faults
    Clear,
    /// Delay requests
    Slow {
        #[arg(value_parser = parse_duration)]
        delay: Duration,
        #[command(flatten)]
        requests: Requests,
    },
    /// Leave requests unanswered
    Hang(Requests),
    /// Answer requests without handling them; a 2xx status gives an empty success
    Fail {
        #[command(flatten)]
        requests: Requests,
        #[arg(long, default_value = "500")]
        status: u16,
        #[arg(long, value_enum, default_value = "json")]
        body: ErrorBody,
        #[arg(long, value_parser = parse_duration)]
        retry_after: Option<Duration>,
    },
    /// Answer that the REST quota is spent
    RateLimit {
        #[command(flatten)]
        requests: Requests,
        #[arg(long, value_parser = parse_duration, default_value = "1m")]
        reset_in: Duration,
    },
    /// Handle requests, then close the connection without a reply
    LoseReply(Requests),
    /// Begin replies with a byte order mark
    ByteOrderMark(Requests),
    /// Swap the case of the first letter of every key in replies
    SwapKeyCase(Requests),
    /// Write empty values in replies as null
    Nulls(Requests),
    /// Replace a part of replies
    AlterReply {
        /// A JSON pointer, such as /messageQueueUrl
        pointer: String,
        /// JSON, or else text
        value: String,
        #[command(flatten)]
        requests: Requests,
    },
    /// Send job messages twice
    RepeatMessage(Messages),
    /// Send job messages after the next one
    ReorderMessage(Messages),
    /// Cut job messages from their batch
    CutMessage(Messages),
    /// Send job messages late
    DelayMessage {
        #[arg(value_parser = parse_duration)]
        delay: Duration,
        #[command(flatten)]
        messages: Messages,
    },
    /// Replace a field of job messages
    AlterMessage {
        field: String,
        /// JSON, or else text
        value: String,
        #[command(flatten)]
        messages: Messages,
    },
    /// Never send webhooks
    DropWebhook(Webhooks),
    /// Send webhooks twice
    RepeatWebhook(Webhooks),
    /// Send webhooks after a later one for the same job
    ReorderWebhook(Webhooks),
    /// Send webhooks late
    DelayWebhook {
        #[arg(value_parser = parse_duration)]
        delay: Duration,
        #[command(flatten)]
        webhooks: Webhooks,
    },
    /// Replace a part of webhook payloads
    AlterWebhook {
        /// A JSON pointer, such as /workflow_job/labels
        pointer: String,
        /// JSON, or else text
        value: String,
        #[command(flatten)]
        webhooks: Webhooks,
    },
    /// Sign webhooks with another secret
    WrongSignature(Webhooks),
    /// Leave all runners out of REST listings and look-ups by name
    HideRunners,
    /// Show runners as offline while they have a job
    BusyRunnersOffline,
    /// Tell of a job's end only with the next poll
    LateCompletions,
    /// Keep runners registered and busy after their only job
    StuckRunners,
    /// Repeat the previous envelope's statistics
    StaleStatistics(Limit),
    /// Send statistics that are all zero
    ZeroStatistics(Limit),
    /// Send JobCompleted for a job that goes on running
    CompleteEarly { job: i64 },
    /// Deny that a runner group exists
    UnknownGroup { name: String },
    /// Deny that ORG, OWNER/REPO or enterprises/NAME exists
    UnknownScope { name: String },
    /// Refuse runners for their version
    OutdatedRunners,
    /// Give every runner version this deprecation date
    ExpiringRunners {
        /// Such as 2027-01-15T00:00:00Z, 2027-01-15, or 10d from now
        #[arg(value_parser = parse_time)]
        time: Timestamp,
    },
    /// Deny every credential the permission actions: write
    ReadOnlyActions,
    /// Forget a registration
    DropRunner { name: String },
    /// Forget a scale set's session
    DropSession { scale_set: String },
    /// Forget a scale set
    DropScaleSet { name: String },
    /// End the tokens issued to controllers and listeners
    ExpireTokens,
}

#[derive(Args)]
pub struct Limit {
    /// End the fault after this many uses
    #[arg(long)]
    times: Option<u32>,
}

#[derive(Args)]
pub struct Requests {
    /// Without one: all that a controller or listener calls at GitHub
    endpoint: Option<Endpoint>,
    /// Only requests about this ORG, OWNER/REPO or enterprises/NAME
    #[arg(long)]
    scope: Option<String>,
    /// Only requests with this personal access token, or with a token obtained with it
    #[arg(long, value_name = "TOKEN", conflicts_with = "scope")]
    credential: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

impl Requests {
    fn suffer(self, effect: Effect) -> Fault {
        let (endpoint, times) = (self.endpoint, self.limit.times);
        match self.scope.map(Caller::Scope).or(self.credential.map(Caller::Token)) {
            Some(caller) => Fault::RequestOf { caller, endpoint, effect, times },
            None => Fault::Request { endpoint, effect, times },
        }
    }
}

#[derive(Args)]
pub struct Messages {
    /// Without one: every kind
    kind: Option<MessageKind>,
    #[command(flatten)]
    limit: Limit,
}

impl Messages {
    fn suffer(self, effect: MessageEffect) -> Fault {
        Fault::Message { kind: self.kind, effect, times: self.limit.times }
    }
}

#[derive(Args)]
pub struct Webhooks {
    /// Without one: every action
    action: Option<WebhookAction>,
    #[command(flatten)]
    limit: Limit,
}

impl Webhooks {
    fn suffer(self, effect: WebhookEffect) -> Fault {
        Fault::Webhook { action: self.action, effect, times: self.limit.times }
    }
}

impl FaultCommand {
    /// `None` stands for `clear`.
    pub fn into_fault(self) -> Option<Fault> {
        Some(match self {
            Self::Clear => return None,
            Self::Slow { delay, requests } => requests.suffer(Effect::Slow(delay)),
            Self::Hang(requests) => requests.suffer(Effect::Hang),
            Self::Fail { requests, status, body, retry_after } => {
                requests.suffer(Effect::Fail { status, body, retry_after })
            }
            Self::RateLimit { requests, reset_in } => requests.suffer(Effect::RateLimit { reset_in }),
            Self::LoseReply(requests) => requests.suffer(Effect::LoseReply),
            Self::ByteOrderMark(requests) => requests.suffer(Effect::ByteOrderMark),
            Self::SwapKeyCase(requests) => requests.suffer(Effect::SwapKeyCase),
            Self::Nulls(requests) => requests.suffer(Effect::Nulls),
            Self::AlterReply { pointer, value, requests } => {
                requests.suffer(Effect::Set { pointer, value: json_or_text(value) })
            }
            Self::RepeatMessage(messages) => messages.suffer(MessageEffect::Repeat),
            Self::ReorderMessage(messages) => messages.suffer(MessageEffect::Reorder),
            Self::CutMessage(messages) => messages.suffer(MessageEffect::Cut),
            Self::DelayMessage { delay, messages } => messages.suffer(MessageEffect::Delay(delay)),
            Self::AlterMessage { field, value, messages } => {
                messages.suffer(MessageEffect::Set { field, value: json_or_text(value) })
            }
            Self::DropWebhook(webhooks) => webhooks.suffer(WebhookEffect::Drop),
            Self::RepeatWebhook(webhooks) => webhooks.suffer(WebhookEffect::Repeat),
            Self::ReorderWebhook(webhooks) => webhooks.suffer(WebhookEffect::Reorder),
            Self::DelayWebhook { delay, webhooks } => webhooks.suffer(WebhookEffect::Delay(delay)),
            Self::AlterWebhook { pointer, value, webhooks } => {
                webhooks.suffer(WebhookEffect::Set { pointer, value: json_or_text(value) })
            }
            Self::WrongSignature(webhooks) => webhooks.suffer(WebhookEffect::WrongSignature),
            Self::HideRunners => Fault::HideRunners,
            Self::LateCompletions => Fault::LateCompletions,
            Self::StuckRunners => Fault::StuckRunners,
            Self::BusyRunnersOffline => Fault::BusyRunnersOffline,
            Self::StaleStatistics(Limit { times }) => Fault::StaleStatistics { times },
            Self::ZeroStatistics(Limit { times }) => Fault::ZeroStatistics { times },
            Self::CompleteEarly { job } => Fault::CompleteEarly(job),
            Self::UnknownGroup { name } => Fault::UnknownGroup(name),
            Self::UnknownScope { name } => Fault::UnknownScope(name),
            Self::OutdatedRunners => Fault::OutdatedRunners,
            Self::ExpiringRunners { time } => Fault::ExpiringRunners(time),
            Self::ReadOnlyActions => Fault::ReadOnlyActions,
            Self::DropRunner { name } => Fault::DropRunner(name),
            Self::DropSession { scale_set } => Fault::DropSession(scale_set),
            Self::DropScaleSet { name } => Fault::DropScaleSet(name),
            Self::ExpireTokens => Fault::ExpireTokens,
        })
    }
}

fn parse_time(text: &str) -> Result<Timestamp, jiff::Error> {
    let from_now = |span: Span| paddock_clock::now().to_zoned(TimeZone::UTC).checked_add(span);
    let in_utc = || {
        text.parse().and_then(from_now).or_else(|_| text.parse::<civil::DateTime>()?.to_zoned(TimeZone::UTC))
    };
    text.parse().or_else(|_| Ok(in_utc()?.timestamp()))
}

fn json_or_text(value: String) -> Value {
    serde_json::from_str(&value).unwrap_or(Value::String(value))
}
