//! Watches the objects that make up each listener's configuration.

use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, bail};
use futures::{Stream, StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Secret;
use kube::runtime::WatchStreamExt;
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::watcher::{self, Config, Event, watcher};
use kube::{Api, Resource, ResourceExt};
use paddock_api::names::{self, label};
use paddock_api::{AutoscalingListener, Lenient};
use paddock_service::Service;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use crate::config::{ListenerConfig, SetMetadata};

pub(crate) struct Caches {
    listeners: Store<AutoscalingListener>,
    secrets: Store<Secret>,
    /// One for each watched namespace. Metadata is enough to notice that somebody else changed a set.
    sets: Vec<Store<SetMetadata>>,
    /// None means all.
    namespaces: Vec<String>,
    watches: Watches,
}

#[derive(Default)]
struct Watches {
    tasks: JoinSet<()>,
    changed: Arc<Notify>,
}

impl Caches {
    pub(crate) fn start(service: &Service) -> Self {
        let mut watches = Watches::default();
        let listeners = watcher(Api::namespaced(service.client(), service.namespace()), Config::default());
        let listeners = watches.add(listeners.map_ok(unwrapped));
        let labelled = Config::default().labels(label::LISTENER);
        let secrets = watches.add(watcher(Api::namespaced(service.client(), service.namespace()), labelled));
        let sets = match service.watched_namespaces() {
            [] => vec![Api::all(service.client())],
            namespaces => namespaces.iter().map(|name| Api::namespaced(service.client(), name)).collect(),
        };
        let sets = sets.into_iter().map(|api| watches.add(watcher(api, Config::default()))).collect();
        Self { listeners, secrets, sets, namespaces: service.watched_namespaces().to_vec(), watches }
    }

    /// The sets are not waited for: a right that is missing in one namespace must not stop the others.
    pub(crate) async fn filled(&self) -> anyhow::Result<()> {
        self.listeners.wait_until_ready().await.context("the watch of AutoscalingListeners ended")?;
        self.secrets.wait_until_ready().await.context("the watch of Secrets ended")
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
        let live = self.listeners.state_filter(|listener| self.is_to_serve(listener));
        live.into_iter().map(|listener| {
            let secret = ObjectRef::new(&names::listener_secret(&listener.name_any()))
                .within(&listener.namespace().unwrap_or_default());
            let set = ObjectRef::new(&listener.spec.ephemeral_runner_set_name)
                .within(&listener.spec.autoscaling_runner_set_namespace);
            let set = self.sets.iter().find_map(|sets| sets.get(&set));
            ListenerConfig { listener, secret: self.secrets.get(&secret), set }
        })
    }

    /// ARC, whose listeners name an image, or another installation may share our namespace.
    fn is_to_serve(&self, listener: &AutoscalingListener) -> bool {
        let namespace = &listener.spec.autoscaling_runner_set_namespace;
        listener.metadata.deletion_timestamp.is_none()
            && listener.spec.image.is_empty()
            && (self.namespaces.is_empty() || self.namespaces.contains(namespace))
    }
}

impl Watches {
    fn add<K>(&mut self, events: impl Stream<Item = watcher::Result<Event<K>>> + Send + 'static) -> Store<K>
    where
        K: Resource<DynamicType = ()> + Clone + Send + Sync + 'static,
    {
        let (store, writer) = reflector::store();
        let events =
            events.default_backoff().modify(|object| object.managed_fields_mut().clear()).reflect(writer);
        let changed = self.changed.clone();
        self.tasks.spawn(async move {
            let mut events = pin!(events);
            while let Some(event) = events.next().await {
                match event {
                    Ok(_) => changed.notify_one(),
                    Err(error) => tracing::warn!(kind = %K::kind(&()), %error, "cannot watch; trying again"),
                }
            }
        });
        store
    }
}

fn unwrapped<K>(event: Event<Lenient<K>>) -> Event<K> {
    match event {
        Event::Apply(object) => Event::Apply(object.0),
        Event::InitApply(object) => Event::InitApply(object.0),
        Event::Delete(object) => Event::Delete(object.0),
        Event::Init => Event::Init,
        Event::InitDone => Event::InitDone,
    }
}
