use kube::Client;
use paddock_api::{
    AutoscalingListener, AutoscalingRunnerSet, EphemeralRunner, EphemeralRunnerSet, Problem, Reason,
};
use paddock_service::{Events, Service};

use crate::classic::Classic;
use crate::cluster::{Key, Store};
use crate::errors::RepeatedErrors;
use crate::eviction::Evictions;
use crate::github::{Connections, GitHubPulse, ScaleSetRolls};
use crate::metrics::Failures;
use crate::options::Settings;
use crate::policy::Policies;
use crate::pool::CountsPace;
use crate::queue::Queue;
use crate::rights::Rights;
use crate::runner::Fleet;
use crate::scale_set::{InputWatches, LateRemovals, ListenerPulse};
use crate::takeover::Takeover;

/// What the reconcilers share.
pub struct Context {
    pub client: Client,
    /// Paddock's own namespace.
    pub namespace: String,
    pub settings: Settings,
    pub events: Events,
    pub failures: Failures,
    pub errors: RepeatedErrors,

    pub scale_sets: Store<AutoscalingRunnerSet>,
    pub listeners: Store<AutoscalingListener>,
    pub pools: Store<EphemeralRunnerSet>,
    pub fleet: Fleet<EphemeralRunner>,
    pub policies: Policies,
    pub evictions: Evictions,
    pub queues: Queues,
    pub counts_pace: CountsPace,
    /// Empty and idle unless classic mode is on.
    pub classic: Classic,

    pub github: Connections,
    pub github_pulse: GitHubPulse,
    pub takeover: Takeover,
    pub rolls: ScaleSetRolls,
    pub rights: Rights,
    pub inputs: InputWatches,
    pub late_removals: LateRemovals,
    pub listener_pulse: ListenerPulse,
}

#[derive(Default)]
pub struct Queues {
    pub scale_sets: Queue,
    pub pools: Queue,
}

impl Context {
    pub fn new(service: &Service, settings: Settings) -> anyhow::Result<Self> {
        let (client, watched) = (service.client(), service.watched_namespaces());
        let namespace = service.namespace().to_owned();
        let github = Connections::new(settings.registration_limit);
        Ok(Self {
            classic: Classic::new(service, github.clients(), &settings)?,
            scale_sets: Store::new(&client, watched),
            listeners: Store::new(&client, std::slice::from_ref(&namespace)),
            pools: Store::new(&client, watched),
            fleet: Fleet::new(&client, watched),
            policies: Policies::new(&client, watched),
            evictions: Evictions::new(service, &settings)?,
            queues: Queues::default(),
            counts_pace: CountsPace::default(),
            github_pulse: GitHubPulse::default(),
            failures: Failures::default(),
            errors: RepeatedErrors::default(),
            takeover: Takeover::new(&client, watched, &namespace),
            rolls: ScaleSetRolls::default(),
            rights: Rights::default(),
            inputs: InputWatches::default(),
            late_removals: LateRemovals::new(&service.lease_of("controller")),
            listener_pulse: ListenerPulse::new(service.lease_of("listener")),
            events: Events::new(client.clone(), "paddock-controller"),
            client,
            namespace,
            settings,
            github,
        })
    }

    pub async fn caches_filled(&self) {
        self.scale_sets.filled().await;
        self.listeners.filled().await;
        self.takeover.filled().await;
        self.pools.filled().await;
        self.fleet.filled().await;
        self.policies.filled().await;
    }

    /// Those of classic mode too, if it is on.
    pub async fn all_caches_filled(&self) {
        self.caches_filled().await;
        if self.settings.classic.enabled {
            self.classic.filled().await;
        }
    }

    /// Logs a failure. A refused call also makes the namespace's pools check and report their rights.
    pub fn report(&self, key: &Key, problem: &Problem) {
        tracing::warn!(object = %key, reason = %problem.reason, "{}", problem.message);
        self.failures.count_step(problem.reason);
        if problem.reason == Reason::MissingRight && self.rights.doubt(&key.namespace) {
            self.wake_users_pools(&key.namespace);
        }
    }

    pub fn wake_users_pools(&self, namespace: &str) {
        let sets = self.scale_sets.keys().into_iter().filter(|it| it.namespace == namespace);
        sets.for_each(|it| self.queues.scale_sets.wake(it));
        self.classic.wake_pools(|it| it.namespace == namespace);
    }
}
