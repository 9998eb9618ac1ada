//! Keeps Paddock from fighting ARC, and takes over what ARC has left.
//!
//! Every reconciler passes a gate first. It closes for a site (one API in one namespace) where ARC's controller
//! runs, or where something that ARC made has yet to be adopted. The site's `handover` stands by, adopts, and
//! opens the gate again, so no other reconciler needs to know about ARC.
//!
//! Anybody can make a pod that looks like ARC's. Outside the namespaces that the operator has named, it gets a
//! probe with the gate open, and only an answer closes it.

mod controllers;
mod estate;
mod handover;
mod suspicion;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Once};
use std::time::Duration;

pub use estate::Api;
use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use paddock_api::AutoscalingListener;
use paddock_kube::{Gate, Key, Object, Queue};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

use self::suspicion::{Sign, Signs, Suspicion};
use crate::adoption::is_believed;
use crate::cluster::{Cluster, Context, Workers};
use crate::scale_set::{self, ScaleSets};

/// Each look goes through every namespace, so a stranger's pod must not set the pace.
const LOOK_AT_SUSPECTS_EVERY: Duration = Duration::from_secs(1);

/// A queue that falls further behind wakes all of its objects.
const CHANGES_IN_FLIGHT: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Site {
    api: Api,
    namespace: String,
}

pub struct Takeover {
    pub cluster: Arc<Cluster>,
    scale_sets: Arc<ScaleSets>,
    held: Mutex<HashSet<Site>>,
    /// The UIDs of what could not be adopted, which must not hold up its neighbours.
    set_aside: Mutex<HashMap<Site, HashSet<String>>>,
    suspicion: Suspicion,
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
            suspicion: Suspicion::default(),
            surveyed: [Once::new(), Once::new()],
            changes: std::array::from_fn(|_| broadcast::Sender::new(CHANGES_IN_FLIGHT)),
            handovers: Queue::default(),
        }
    }

    /// The gate for the reconcilers of one API.
    pub fn gate(self: &Arc<Self>, api: Api) -> Arc<dyn Gate> {
        Arc::new(ApiGate { takeover: Arc::clone(self), api })
    }

    /// Unlike the gate, a standby knows this too.
    pub fn sees_arc(&self, api: Api, namespace: &str) -> bool {
        controllers::serving(&self.cluster, api, namespace).is_some()
    }

    /// Whether the gate has closed for this API's objects in this namespace.
    pub fn holds(&self, api: Api, namespace: &str) -> bool {
        self.held.lock().contains(&Site::new(api, namespace))
    }

    fn hold(&self, site: &Site) {
        if self.held.lock().insert(site.clone()) {
            self.announce_change(site);
        }
        self.handovers.wake(site.key());
    }

    fn release(&self, site: &Site) {
        if self.held.lock().remove(site) {
            self.announce_change(site);
        }
    }

    fn changes(&self, api: Api) -> &broadcast::Sender<String> {
        let [scale_sets, classic] = &self.changes;
        if api == Api::ScaleSets { scale_sets } else { classic }
    }

    fn announce_change(&self, site: &Site) {
        // A standby has no queue that listens.
        self.changes(site.api).send(site.namespace.clone()).ok();
    }

    /// Whether the site is open. If ARC or `traces` close it, or a suspect calls for a probe, its handover begins.
    fn is_open(&self, site: &Site, traces: impl IntoIterator<Item = String>) -> bool {
        let Site { api, namespace } = site;
        let is_served = self.cluster.scale_sets.covers(namespace);
        if self.holds(*api, namespace) || self.sees_arc(*api, namespace) || self.is_any_new(site, traces) {
            if is_served {
                self.hold(site);
            }
            return false;
        }
        let suspects = controllers::suspects(&self.cluster, *api, namespace);
        if is_served && self.suspicion.probe_at(site, &suspects).is_some() {
            self.handovers.wake(site.key());
        }
        true
    }

    fn is_any_new(&self, site: &Site, traces: impl IntoIterator<Item = String>) -> bool {
        let is_set_aside = |uid: &String| self.set_aside.lock().get(site).is_some_and(|it| it.contains(uid));
        traces.into_iter().any(|uid| !is_set_aside(&uid))
    }
}

impl Site {
    fn new(api: Api, namespace: &str) -> Self {
        Self { api, namespace: namespace.to_owned() }
    }

    fn of(listener: &AutoscalingListener) -> Self {
        Self::new(Api::ScaleSets, &listener.spec.autoscaling_runner_set_namespace)
    }

    fn key(&self) -> Key {
        Key::new(&self.namespace, self.api.group())
    }
}

/// The pods and listeners that claim the site for ARC, and are not believed.
fn suspects(cluster: &Cluster, site: &Site) -> Signs {
    let mut signs = controllers::suspects(cluster, site.api, &site.namespace);
    let is_suspect = |it: &AutoscalingListener| {
        Site::of(it) == *site
            && scale_set::adoption::is_arcs(cluster, it)
            && !is_believed(cluster, it)
            && cluster.scale_sets.get(&crate::github::served_by(it)).is_some()
    };
    let listeners = cluster.arc.listeners.filter(is_suspect);
    signs.extend(listeners.iter().map(|it| Sign { state: it.uid_str().to_owned(), is_running: false }));
    signs
}

struct ApiGate {
    takeover: Arc<Takeover>,
    api: Api,
}

impl Gate for ApiGate {
    /// If not, the site's handover is under way, and wakes the object in the end.
    fn admits(&self, key: &Key) -> bool {
        let (Self { takeover, api }, site) = (self, Site::new(self.api, &key.namespace));
        survey(takeover, *api);
        if !takeover.is_open(&site, api.traces_at(&takeover.cluster, key)) {
            return false;
        }
        // Our own reconciler must not answer a probe. The handover removes one that an earlier process has left.
        let is_probe = api.is_probe(&takeover.cluster, key);
        if is_probe {
            takeover.handovers.wake(site.key());
        }
        !is_probe
    }

    fn changes(&self) -> broadcast::Receiver<String> {
        self.takeover.changes(self.api).subscribe()
    }
}

/// Before the first reconcile, so that a pool is not acted on just because its turn came before its runners'.
fn survey(context: &Takeover, api: Api) {
    let Some(once) = context.surveyed.get(api as usize) else { return };
    if !once.is_completed() && api.filled(&context.cluster).now_or_never().is_some() {
        once.call_once(|| {
            for trace in api.traces(&context.cluster) {
                context.hold(&Site::new(api, &trace.namespace));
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
        for api in [Api::ScaleSets, Api::Classic]
            .into_iter()
            .filter(|api| context.changes(*api).receiver_count() > 0)
        {
            for namespace in api.namespaces(cluster) {
                context.is_open(&Site::new(api, &namespace), []);
            }
        }
        context.held.lock().iter().for_each(|site| context.handovers.wake(site.key()));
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
        let (site, live) = (Site::of(listener), cluster.arc.listeners.get(&listener.key()));
        let Some(live) = live.filter(|it| scale_set::adoption::is_arcs(cluster, it)) else { return };
        if !is_believed(cluster, &*live) {
            context.handovers.wake(site.key());
        } else if context.is_any_new(&site, [live.uid_str().to_owned()]) {
            context.hold(&site);
        }
    };
    tokio::join!(
        controllers::watch(cluster, controller_changed),
        cluster.arc.listeners.watch("", listener_changed),
        follow_suspects
    );
}

pub async fn run(context: &Arc<Takeover>, workers: &Workers) -> anyhow::Result<()> {
    let sites = || {
        let arcs =
            context.cluster.arc.listeners.filter(|it| scale_set::adoption::is_arcs(&context.cluster, it));
        let claimed = arcs.iter().map(|it| Site::of(it).key());
        context.held.lock().iter().map(Site::key).chain(claimed).collect()
    };
    workers.run::<handover::Handover>(&context.handovers, context, sites).await
}
