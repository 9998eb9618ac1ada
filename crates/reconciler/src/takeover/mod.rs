//! Keeps Paddock from fighting ARC, and takes over what ARC has left.
//!
//! Every reconciler passes a gate first. It closes for a site (one API in one namespace) where ARC's controller
//! runs, or where something that ARC made has yet to be adopted. The site's `handover` stands by, adopts, and
//! opens the gate again, so no other reconciler needs to know about ARC.
//!
//! Anybody can make a pod that looks like ARC's. Outside the namespaces that the operator has named, it gets a
//! probe with the gate open, and only an answer closes it.

pub mod alike;
mod controllers;
pub mod crds;
mod estate;
mod handover;
pub mod inherit;
pub mod probe;
pub mod standby;
mod suspicion;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Once};
use std::time::Duration;

pub use estate::{Api, Search, Trace};
use futures::FutureExt;
use k8s_openapi::api::core::v1::Pod;
use kube::Client;
use paddock_api::AutoscalingListener;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::sync::CancellationToken;

use self::controllers::Controllers;
use self::suspicion::{Sign, Signs, Suspicion};
use crate::cluster::{Key, Object, Store};
use crate::context::Context;
use crate::queue::Queue;
use crate::scale_set;

/// Each look wakes every reconciler, so a stranger's pod must not set the pace.
const LOOK_AT_SUSPECTS_EVERY: Duration = Duration::from_secs(1);

tokio::task_local! {
    static GUARDED: Api;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Site {
    api: Api,
    namespace: String,
}

pub struct Takeover {
    controllers: Controllers,
    /// ARC keeps its own in its namespace, so this looks wherever it may.
    pub listeners: Store<AutoscalingListener>,
    held: Mutex<HashSet<Site>>,
    /// The UIDs of what could not be adopted, which must not hold up its neighbours.
    set_aside: Mutex<HashMap<Site, HashSet<String>>>,
    suspicion: Suspicion,
    surveyed: [Once; 2],
    turned: watch::Sender<()>,
    handovers: Queue,
}

impl Takeover {
    pub fn new(client: &Client, watched: &[String], home: &str) -> Self {
        let mut visible = watched.to_vec();
        if !watched.is_empty() && !watched.iter().any(|it| it == home) {
            visible.push(home.to_owned());
        }
        Self {
            controllers: Controllers::new(client, &visible),
            listeners: Store::new(client, &visible),
            held: Mutex::default(),
            set_aside: Mutex::default(),
            suspicion: Suspicion::default(),
            surveyed: [Once::new(), Once::new()],
            turned: watch::Sender::default(),
            handovers: Queue::default(),
        }
    }

    pub async fn filled(&self) {
        self.controllers.filled().await;
        self.listeners.filled().await;
    }

    /// Unlike the gate, a standby knows this too.
    pub fn sees_arc(&self, context: &Context, api: Api, namespace: &str) -> bool {
        self.controllers.serving(context, api, namespace).is_some()
    }

    /// Whether the gate has closed for this API's objects in this namespace.
    pub fn holds(&self, api: Api, namespace: &str) -> bool {
        self.held.lock().contains(&Site::new(api, namespace))
    }

    fn hold(&self, site: &Site) {
        if self.held.lock().insert(site.clone()) {
            self.turned.send_replace(());
        }
        self.handovers.wake(site.key());
    }

    fn release(&self, site: &Site) {
        if self.held.lock().remove(site) {
            self.turned.send_replace(());
        }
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

/// Whether it is in a namespace where only ARC would make something that looks like ARC's.
pub fn is_believed(context: &Context, object: &impl Object) -> bool {
    let namespace = object.namespace_str();
    namespace == context.namespace || context.settings.arc_namespaces.iter().any(|it| it == namespace)
}

/// The pods and listeners that claim the site for ARC, and are not believed.
fn suspects(context: &Context, site: &Site) -> Signs {
    let mut signs = context.takeover.controllers.suspects(context, site.api, &site.namespace);
    let is_suspect = |it: &AutoscalingListener| {
        Site::of(it) == *site
            && scale_set::adoption::is_arcs(context, it)
            && !is_believed(context, it)
            && context.scale_sets.get(&crate::github::served_by(it)).is_some()
    };
    let listeners = context.takeover.listeners.filter(is_suspect);
    signs.extend(listeners.iter().map(|it| Sign { state: it.uid_str().to_owned(), is_running: false }));
    signs
}

/// Puts every queue that `work` runs behind the gate for `api`.
pub async fn guard<T>(api: Api, work: impl Future<Output = T>) -> T {
    GUARDED.scope(api, work).await
}

/// One queue's view of the gate. Outside [`guard`] it is always open.
#[derive(Clone)]
pub struct Gate {
    api: Option<Api>,
    turned: watch::Receiver<()>,
}

impl Gate {
    pub fn current(context: &Context) -> Self {
        Self { api: GUARDED.try_with(|api| *api).ok(), turned: context.takeover.turned.subscribe() }
    }

    pub fn admits(&self, context: &Context, key: &Key) -> bool {
        self.api.is_none_or(|api| admits(context, api, key))
    }

    /// Returns once the gate may have opened or closed somewhere.
    pub async fn turned(&mut self) {
        if self.api.is_none() || self.turned.changed().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

/// Whether the object may be reconciled. If not, its site's handover is under way, and wakes it in the end.
pub fn admits(context: &Context, api: Api, key: &Key) -> bool {
    let (takeover, site) = (&context.takeover, Site::new(api, &key.namespace));
    survey(context, api);
    let closed = takeover.holds(api, &key.namespace)
        || takeover.controllers.serving(context, api, &key.namespace).is_some()
        || takeover.is_any_new(&site, api.traces_at(context, key));
    if closed && context.scale_sets.covers(&key.namespace) {
        takeover.hold(&site);
    }
    if closed {
        return false;
    }
    // Our own reconciler must not answer a probe. The handover removes one that an earlier process has left.
    let is_probe = api.is_probe(context, key);
    let suspects = takeover.controllers.suspects(context, api, &key.namespace);
    let is_suspect = takeover.suspicion.probe_at(&site, &suspects).is_some();
    if (is_probe || is_suspect) && context.scale_sets.covers(&key.namespace) {
        takeover.handovers.wake(site.key());
    }
    !is_probe
}

/// Before the first reconcile, so that a pool is not acted on just because its turn came before its runners'.
fn survey(context: &Context, api: Api) {
    let Some(once) = context.takeover.surveyed.get(api as usize) else { return };
    if !once.is_completed() && api.filled(context).now_or_never().is_some() {
        once.call_once(|| {
            for trace in api.traces(context) {
                context.takeover.hold(&Site::new(api, &trace.namespace));
            }
        });
    }
}

/// Keeps the caches current.
pub async fn watch(context: &Context) {
    let (takeover, suspect_changed) = (&context.takeover, Notify::new());
    let look_again = || {
        takeover.turned.send_replace(());
        takeover.held.lock().iter().for_each(|site| takeover.handovers.wake(site.key()));
    };
    let controller_changed =
        |pod: &Pod| if is_believed(context, pod) { look_again() } else { suspect_changed.notify_one() };
    let follow_suspects = async {
        loop {
            suspect_changed.notified().await;
            look_again();
            tokio::time::sleep(LOOK_AT_SUSPECTS_EVERY).await;
        }
    };
    let listener_changed = |listener: &AutoscalingListener| {
        let (site, live) = (Site::of(listener), takeover.listeners.get(&listener.key()));
        let Some(live) = live.filter(|it| scale_set::adoption::is_arcs(context, it)) else { return };
        if !is_believed(context, &*live) {
            takeover.handovers.wake(site.key());
        } else if takeover.is_any_new(&site, [live.uid_str().to_owned()]) {
            takeover.hold(&site);
        }
    };
    tokio::join!(
        takeover.controllers.watch(controller_changed),
        takeover.listeners.watch("", listener_changed),
        follow_suspects
    );
}

pub async fn run(context: &Arc<Context>, stop: &CancellationToken) -> anyhow::Result<()> {
    let takeover = &context.takeover;
    let sites = || {
        let arcs = takeover.listeners.filter(|it| scale_set::adoption::is_arcs(context, it));
        let claimed = arcs.iter().map(|it| Site::of(it).key());
        takeover.held.lock().iter().map(Site::key).chain(claimed).collect()
    };
    takeover.handovers.run::<handover::Handover>(context, sites, stop).await
}
