//! Keeps Paddock from fighting ARC, and takes over what ARC has left.
//!
//! Every reconciler passes a gate first. It closes for a scope (one API group in one namespace) where ARC's controller
//! runs, or where something that ARC made has yet to be adopted. The scope's `handover` stands by, adopts, and
//! opens the gate again, so no other reconciler needs to ask whether ARC is active.
//!
//! Anybody can make a pod that looks like ARC's. Outside the namespaces that the operator has named, it gets a
//! probe with the gate open, and only an answer closes it.

mod api_group;
mod controllers;
mod handover;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Once};
use std::time::Duration;

pub use api_group::ApiGroup;
use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use paddock_api::AutoscalingListener;
use paddock_engine::takeover::{Sign, Signs, Suspicion};
use paddock_kube::{Gate, Key, Object, Queue};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

use crate::adoption::is_believed;
use crate::cluster::{Cluster, Context, Workers};
use crate::scale_set::{self, ScaleSets};

/// Each look goes through every namespace, so a stranger's pod must not set the pace.
const LOOK_AT_SUSPECTS_EVERY: Duration = Duration::from_secs(1);

/// A queue that falls further behind wakes all of its objects.
const CHANGES_IN_FLIGHT: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct AdoptionScope {
    api: ApiGroup,
    namespace: String,
}

pub struct Takeover {
    pub cluster: Arc<Cluster>,
    scale_sets: Arc<ScaleSets>,
    held: Mutex<HashSet<AdoptionScope>>,
    /// The UIDs of what could not be adopted, which must not hold up its neighbours.
    set_aside: Mutex<HashMap<AdoptionScope, HashSet<String>>>,
    suspicion: Mutex<Suspicion<AdoptionScope>>,
    surveyed: [Once; 2],
    /// For each API, the namespaces in which the gate has opened or closed.
    changes: [broadcast::Sender<String>; 2],
    handovers: Queue,
}

impl Context for Takeover {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }
}

impl Takeover {
    pub fn new(scale_sets: Arc<ScaleSets>) -> Self {
        Self {
            cluster: Arc::clone(&scale_sets.cluster),
            scale_sets,
            held: Mutex::default(),
            set_aside: Mutex::default(),
            suspicion: Mutex::new(Suspicion::none()),
            surveyed: [Once::new(), Once::new()],
            changes: std::array::from_fn(|_| broadcast::Sender::new(CHANGES_IN_FLIGHT)),
            handovers: Queue::default(),
        }
    }

    /// The gate for the reconcilers of one API.
    pub fn gate(self: &Arc<Self>, api: ApiGroup) -> Arc<dyn Gate> {
        Arc::new(GroupGate { takeover: Arc::clone(self), api })
    }

    /// Unlike the gate, a standby knows this too.
    pub fn sees_arc(&self, api: ApiGroup, namespace: &str) -> bool {
        controllers::serving(&self.cluster, &AdoptionScope::new(api, namespace)).is_some()
    }

    /// Whether the gate has closed for this API's objects in this namespace.
    pub fn holds(&self, api: ApiGroup, namespace: &str) -> bool {
        self.held.lock().contains(&AdoptionScope::new(api, namespace))
    }

    fn hold(&self, scope: &AdoptionScope) {
        if self.held.lock().insert(scope.clone()) {
            self.announce_change(scope);
        }
        self.handovers.wake(scope.key());
    }

    fn release(&self, scope: &AdoptionScope) {
        if self.held.lock().remove(scope) {
            self.announce_change(scope);
        }
    }

    fn changes(&self, api: ApiGroup) -> &broadcast::Sender<String> {
        let [scale_sets, classic] = &self.changes;
        if api == ApiGroup::ScaleSets { scale_sets } else { classic }
    }

    fn announce_change(&self, scope: &AdoptionScope) {
        // A standby has no queue that listens.
        self.changes(scope.api).send(scope.namespace.clone()).ok();
    }

    /// Whether the scope is open. If ARC or `unadopted_objects` close it, or a suspect calls for a probe, its handover begins.
    fn is_open(&self, scope: &AdoptionScope, unadopted_objects: impl IntoIterator<Item = String>) -> bool {
        let AdoptionScope { api, namespace } = scope;
        let is_served = self.cluster.scale_sets.covers(namespace);
        if self.holds(*api, namespace)
            || self.sees_arc(*api, namespace)
            || self.is_any_new(scope, unadopted_objects)
        {
            if is_served {
                self.hold(scope);
            }
            return false;
        }
        let suspects = controllers::suspects(&self.cluster, scope);
        if is_served && self.suspicion.lock().probe_at(scope, &suspects).is_some() {
            self.handovers.wake(scope.key());
        }
        true
    }

    fn is_any_new(&self, scope: &AdoptionScope, unadopted_objects: impl IntoIterator<Item = String>) -> bool {
        let is_set_aside = |uid: &String| self.set_aside.lock().get(scope).is_some_and(|it| it.contains(uid));
        unadopted_objects.into_iter().any(|uid| !is_set_aside(&uid))
    }
}

impl AdoptionScope {
    fn new(api: ApiGroup, namespace: &str) -> Self {
        Self { api, namespace: namespace.to_owned() }
    }

    fn of(listener: &AutoscalingListener) -> Self {
        Self::new(ApiGroup::ScaleSets, &listener.spec.autoscaling_runner_set_namespace)
    }

    fn key(&self) -> Key {
        Key::new(&self.namespace, self.api.group())
    }
}

/// The pods and listeners that claim the scope for ARC, and are not believed.
fn suspects(cluster: &Cluster, scope: &AdoptionScope) -> Signs {
    let mut signs = controllers::suspects(cluster, scope);
    let is_suspect = |it: &AutoscalingListener| {
        AdoptionScope::of(it) == *scope
            && scale_set::adoption::is_arcs(cluster, it)
            && !is_believed(cluster, it)
            && cluster.scale_sets.get(&crate::github::served_by(it)).is_some()
    };
    let listeners = cluster.arc.listeners.filter(is_suspect);
    signs.extend(listeners.iter().map(|it| Sign { state: it.uid_str().to_owned(), is_running: false }));
    signs
}

struct GroupGate {
    takeover: Arc<Takeover>,
    api: ApiGroup,
}

impl Gate for GroupGate {
    /// If not, the scope's handover is under way, and wakes the object in the end.
    fn admits(&self, key: &Key) -> bool {
        let (Self { takeover, api }, scope) = (self, AdoptionScope::new(self.api, &key.namespace));
        survey(takeover, *api);
        let unadopted = api.unadopted_objects(&takeover.cluster, Some(key));
        if !takeover.is_open(&scope, unadopted.into_iter().map(|it| it.uid)) {
            return false;
        }
        // Our own reconciler must not answer a probe. The handover removes one that an earlier process has left.
        let is_probe = api.is_probe(&takeover.cluster, key);
        if is_probe {
            takeover.handovers.wake(scope.key());
        }
        !is_probe
    }

    fn changes(&self) -> broadcast::Receiver<String> {
        self.takeover.changes(self.api).subscribe()
    }
}

/// Before the first reconcile, so that a pool is not acted on just because its turn came before its runners'.
fn survey(context: &Takeover, api: ApiGroup) {
    let Some(once) = context.surveyed.get(api as usize) else { return };
    if !once.is_completed() && api.filled(&context.cluster).now_or_never().is_some() {
        once.call_once(|| {
            for unadopted in api.unadopted_objects(&context.cluster, None) {
                context.hold(&AdoptionScope::new(api, &unadopted.namespace));
            }
        });
    }
}

/// Keeps the caches current.
pub async fn watch(context: &Takeover) {
    let cluster = &*context.cluster;
    let suspect_changed = Notify::new();
    let look_again = || {
        // A standby has no handovers to run, so what it held would stay closed until it leads.
        for api in ApiGroup::ALL.into_iter().filter(|api| context.changes(*api).receiver_count() > 0) {
            for namespace in api.namespaces(cluster) {
                context.is_open(&AdoptionScope::new(api, &namespace), []);
            }
        }
        context.held.lock().iter().for_each(|scope| context.handovers.wake(scope.key()));
    };
    let controller_changed =
        |pod: &Pod| if is_believed(cluster, pod) { look_again() } else { suspect_changed.notify_one() };
    let follow_suspects = async {
        loop {
            suspect_changed.notified().await;
            look_again();
            tokio::time::sleep(LOOK_AT_SUSPECTS_EVERY).await;
        }
    };
    let listener_changed = |listener: &AutoscalingListener| {
        let (scope, live) = (AdoptionScope::of(listener), cluster.arc.listeners.get(&listener.key()));
        let Some(live) = live.filter(|it| scale_set::adoption::is_arcs(cluster, it)) else { return };
        if !is_believed(cluster, &*live) {
            context.handovers.wake(scope.key());
        } else if context.is_any_new(&scope, [live.uid_str().to_owned()]) {
            context.hold(&scope);
        }
    };
    tokio::join!(
        controllers::watch(cluster, controller_changed),
        cluster.arc.listeners.watch("", listener_changed),
        follow_suspects
    );
}

pub async fn run(context: &Arc<Takeover>, workers: &Workers) -> anyhow::Result<()> {
    let scopes = || {
        let arcs =
            context.cluster.arc.listeners.filter(|it| scale_set::adoption::is_arcs(&context.cluster, it));
        let claimed = arcs.iter().map(|it| AdoptionScope::of(it).key());
        context.held.lock().iter().map(AdoptionScope::key).chain(claimed).collect()
    };
    workers.run::<handover::Handover>(&context.handovers, context, scopes).await
}
