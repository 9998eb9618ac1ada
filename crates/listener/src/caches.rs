//! Watches the objects that make up each listener's configuration.

use std::sync::Arc;

use anyhow::bail;
use k8s_openapi::api::core::v1::Secret;
use paddock_api::AutoscalingListener;
use paddock_api::names::{self, label};
use paddock_kube::{Key, Object, Store};
use paddock_service::Service;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::config::{ListenerConfig, SetMetadata};

pub(crate) struct Caches {
    listeners: Arc<Store<AutoscalingListener>>,
    secrets: Arc<Store<Secret>>,
    /// Metadata is enough to notice that somebody else changed a set.
    sets: Arc<Store<SetMetadata>>,
    watches: Watches,
}

#[derive(Default)]
struct Watches {
    tasks: JoinSet<()>,
    changed: Arc<Notify>,
}

impl Caches {
    pub(crate) fn start(service: &Service) -> Self {
        let (client, own) = (service.client(), [service.namespace().to_owned()]);
        let mut watches = Watches::default();
        let listeners = watches.add(Store::new(&client, &own), "");
        let secrets = watches.add(Store::new(&client, &own), label::LISTENER);
        let sets = watches.add(Store::new(&client, service.watched_namespaces()), "");
        Self { listeners, secrets, sets, watches }
    }

    /// The sets are not waited for: a right that is missing in one namespace must not stop the others.
    pub(crate) async fn filled(&self) {
        self.listeners.filled().await;
        self.secrets.filled().await;
    }

    /// Returns once anything has changed since the last call.
    pub(crate) async fn changed(&mut self) -> anyhow::Result<()> {
        tokio::select! {
            biased;
            () = self.watches.changed.notified() => Ok(()),
            _ = self.watches.tasks.join_next() => bail!("a watch ended"),
        }
    }

    pub(crate) fn configs(&self) -> impl Iterator<Item = ListenerConfig> {
        self.listeners.filter(|listener| self.is_to_serve(listener)).into_iter().map(|listener| {
            let spec = &listener.spec;
            let secret = Key::new(listener.namespace_str(), &names::listener_secret(listener.name_str()));
            let set = Key::new(&spec.autoscaling_runner_set_namespace, &spec.ephemeral_runner_set_name);
            ListenerConfig { listener, secret: self.secrets.get(&secret), set: self.sets.get(&set) }
        })
    }

    /// ARC, whose listeners name an image, or another installation may share our namespace.
    fn is_to_serve(&self, listener: &AutoscalingListener) -> bool {
        !listener.is_deleted()
            && listener.spec.image.is_empty()
            && self.sets.covers(&listener.spec.autoscaling_runner_set_namespace)
    }
}

impl Watches {
    fn add<K: Object>(&mut self, store: Store<K>, label_selector: &'static str) -> Arc<Store<K>> {
        let store = Arc::new(store);
        let (watching, changed) = (Arc::clone(&store), Arc::clone(&self.changed));
        self.tasks.spawn(async move { watching.watch(label_selector, |_| changed.notify_one()).await });
        store
    }
}
