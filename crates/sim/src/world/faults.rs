//! The faults in force.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use tokio_util::sync::CancellationToken;

use super::{Credential, Purpose, Scope, World};
use crate::{
    Caller, Conclusion, Effect, Endpoint, Fault, MessageEffect, MessageKind, WebhookAction, WebhookEffect,
};

#[derive(Clone, Copy)]
pub(super) enum Distortion {
    Stale,
    Zero,
}

/// Effects, each aimed at something and good for a number of uses.
struct Rules<Target, E>(Vec<(Target, E, Option<u32>)>);

impl<Target, E> Default for Rules<Target, E> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Target, E: Clone> Rules<Target, E> {
    /// Uses up one turn of each rule that applies.
    fn take(&mut self, applies: impl Fn(&Target) -> bool) -> Vec<E> {
        self.0.retain(|(_, _, times)| *times != Some(0));
        let rules = self.0.iter_mut().filter(|(target, ..)| applies(target));
        rules
            .map(|(_, effect, times)| {
                *times = times.map(|left| left - 1);
                effect.clone()
            })
            .collect()
    }
}

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "the faults are independent")]
pub(crate) struct Faults {
    requests: Rules<(Option<Caller>, Option<Endpoint>), Effect>,
    messages: Rules<Option<MessageKind>, MessageEffect>,
    webhooks: Rules<Option<WebhookAction>, WebhookEffect>,
    statistics: Rules<(), Distortion>,
    unknown_groups: HashSet<String>,
    unknown_scopes: HashSet<String>,
    pub(super) outdated_runners: bool,
    pub runners_expire_at: Option<jiff::Timestamp>,
    pub read_only_actions: bool,
    pub(super) hidden_runners: bool,
    late_completions: bool,
    pub(super) stuck_runners: bool,
    pub(super) busy_runners_offline: bool,
    /// Ends the requests that hang.
    pub cleared: CancellationToken,
}

impl Faults {
    fn add_for_requests(
        &mut self,
        target: (Option<Caller>, Option<Endpoint>),
        effect: Effect,
        times: Option<u32>,
    ) -> Result<()> {
        if let Effect::Fail { status, .. } = effect {
            ensure!((200..600).contains(&status), "the status must be from 200 to 599");
        }
        self.requests.0.push((target, effect, times));
        Ok(())
    }

    pub(super) fn for_message(&mut self, kind: MessageKind) -> Vec<MessageEffect> {
        self.messages.take(|target| target.is_none_or(|target| target == kind))
    }

    /// GitHub does not wake a held poll for a job's start, which waits for the next poll or another message.
    pub(super) fn wakes_poll(&self, kind: MessageKind) -> bool {
        kind != MessageKind::JobStarted && !(kind == MessageKind::JobCompleted && self.late_completions)
    }

    pub(super) fn for_webhook(&mut self, action: WebhookAction) -> Vec<WebhookEffect> {
        self.webhooks.take(|target| target.is_none_or(|target| target == action))
    }

    pub(super) fn for_statistics(&mut self) -> Option<Distortion> {
        self.statistics.take(|()| true).pop()
    }

    pub(super) fn hides_group(&self, name: &str) -> bool {
        self.unknown_groups.contains(&name.to_lowercase())
    }

    pub fn hides_scope(&self, scope: &Scope) -> bool {
        self.unknown_scopes.iter().any(|path| scope.is_within(path))
    }
}

impl World {
    /// The effects on a request with this token. Only the paths of the REST API have a `scope`.
    pub fn faults_for(&mut self, endpoint: Endpoint, token: &str, scope: Option<Scope>) -> Vec<Effect> {
        let (purpose, credential) = self.credentials.admit(token, Some).ok().unzip();
        let scope = scope.or_else(|| match purpose? {
            Purpose::Registration(scope) | Purpose::Admin(scope) => Some(scope),
            Purpose::Queue { set } => Some(self.sets.get(&set)?.scope.clone()),
            _ => None,
        });
        let is_from = |caller: &Caller| match caller {
            Caller::Scope(path) => scope.as_ref().is_some_and(|it| it.is_within(&path.to_lowercase())),
            Caller::Token(token) => matches!(&credential, Some(Credential::Personal(it)) if it == token),
        };
        self.faults.requests.take(|(caller, target)| {
            caller.as_ref().is_none_or(is_from)
                && target.map_or(endpoint.is_management(), |it| it == endpoint)
        })
    }

    pub fn inject(&mut self, fault: Fault) -> Result<()> {
        let faults = &mut self.faults;
        match fault {
            Fault::Request { endpoint, effect, times } => {
                faults.add_for_requests((None, endpoint), effect, times)?;
            }
            Fault::RequestOf { caller, endpoint, effect, times } => {
                faults.add_for_requests((Some(caller), endpoint), effect, times)?;
            }
            Fault::Message { kind, effect, times } => faults.messages.0.push((kind, effect, times)),
            Fault::Webhook { action, effect, times } => faults.webhooks.0.push((action, effect, times)),
            Fault::HideRunners => faults.hidden_runners = true,
            Fault::LateCompletions => faults.late_completions = true,
            Fault::StuckRunners => faults.stuck_runners = true,
            Fault::BusyRunnersOffline => faults.busy_runners_offline = true,
            Fault::StaleStatistics { times } => faults.statistics.0.push(((), Distortion::Stale, times)),
            Fault::ZeroStatistics { times } => faults.statistics.0.push(((), Distortion::Zero, times)),
            Fault::UnknownGroup(name) => faults.unknown_groups.extend([name.to_lowercase()]),
            Fault::UnknownScope(name) => faults.unknown_scopes.extend([name.to_lowercase()]),
            Fault::OutdatedRunners => {
                faults.outdated_runners = true;
                self.runners.values().for_each(|runner| runner.changed.notify_waiters());
            }
            Fault::ExpiringRunners(time) => faults.runners_expire_at = Some(time),
            Fault::ReadOnlyActions => faults.read_only_actions = true,
            Fault::DropRunner(name) => {
                let runner = self.runners.values().find(|runner| runner.name.eq_ignore_ascii_case(&name));
                self.forget_runner(runner.with_context(|| format!("no runner is named {name:?}"))?.id);
            }
            Fault::DropSession(name) => {
                for id in self.sets_named(&name)? {
                    self.end_session(id);
                }
            }
            Fault::DropScaleSet(name) => {
                for id in self.sets_named(&name)? {
                    self.forget_set(id);
                }
            }
            Fault::ExpireTokens => {
                self.credentials.expire_tokens();
                self.wake_listeners();
            }
            Fault::CompleteEarly(id) => {
                let job = self.jobs.get(&id).filter(|job| job.is_running());
                let job = job.with_context(|| format!("job {id} is not running"))?;
                let message = job.message(MessageKind::JobCompleted, Some(Conclusion::Success));
                self.send_message(job.set, MessageKind::JobCompleted, message);
            }
        }
        Ok(())
    }

    pub fn clear_faults(&mut self) {
        std::mem::take(&mut self.faults).cleared.cancel();
        self.sets.values_mut().for_each(|set| set.queue.release_overtaken());
        self.webhooks.release_overtaken();
    }

    fn sets_named(&self, name: &str) -> Result<Vec<i64>> {
        let sets = self.sets.values().filter(|set| set.name.eq_ignore_ascii_case(name));
        let ids: Vec<i64> = sets.map(|set| set.id).collect();
        ensure!(!ids.is_empty(), "no scale set is named {name:?}");
        Ok(ids)
    }
}
