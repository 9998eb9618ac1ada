//! Notices changes to the Secrets and ConfigMaps that scale sets refer to.
//!
//! There is one watch for each namespace that has a scale set, and it sees metadata only.

use std::collections::HashMap;
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::Api;
use kube::core::PartialObjectMeta;
use kube::runtime::{WatchStreamExt, watcher};
use paddock_api::AutoscalingRunnerSet;
use paddock_api::names::label;
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{Key, Object};
use crate::context::Context;

#[derive(Default)]
pub struct InputWatches {
    namespaces: Mutex<HashMap<String, Namespace>>,
}

struct Namespace {
    sets: HashMap<String, Interest>,
    _secrets: AbortOnDropHandle<()>,
    config_maps: Option<AbortOnDropHandle<()>>,
}

struct Interest {
    names: Vec<String>,
    changed: bool,
}

impl InputWatches {
    /// Whether something has changed since the last call. From now on, a change to one of `names` wakes `set`.
    pub fn take_changes(
        &self,
        context: &Arc<Context>,
        set: &AutoscalingRunnerSet,
        names: Vec<String>,
    ) -> bool {
        let mut namespaces = self.namespaces.lock();
        let namespace = namespaces.entry(set.namespace_str().to_owned()).or_insert_with(|| Namespace {
            sets: HashMap::new(),
            _secrets: start::<Secret>(context, set.namespace_str()),
            config_maps: None,
        });
        if set.spec.github.github_server_tls.is_some() {
            namespace.config_maps.get_or_insert_with(|| start::<ConfigMap>(context, set.namespace_str()));
        }
        let before = namespace.sets.insert(set.name_str().to_owned(), Interest { names, changed: false });
        before.is_none_or(|interest| interest.changed)
    }

    pub fn forget(&self, set: &Key) {
        let mut namespaces = self.namespaces.lock();
        let last = |namespace: &mut Namespace| {
            namespace.sets.remove(&set.name).is_some() && namespace.sets.is_empty()
        };
        if namespaces.get_mut(&set.namespace).is_some_and(last) {
            namespaces.remove(&set.namespace);
        }
    }

    /// Without a name, anything may have changed.
    fn changed(&self, context: &Context, namespace: &str, name: Option<&String>) {
        let mut namespaces = self.namespaces.lock();
        for (set, interest) in namespaces.get_mut(namespace).into_iter().flat_map(|it| &mut it.sets) {
            if name.is_none_or(|name| interest.names.contains(name)) {
                interest.changed = true;
                context.queues.scale_sets.wake(Key::new(namespace, set));
            }
        }
    }
}

fn start<K: Object>(context: &Arc<Context>, namespace: &str) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(watch::<K>(Arc::clone(context), namespace.to_owned())))
}

async fn watch<K: Object>(context: Arc<Context>, namespace: String) {
    let api = Api::<PartialObjectMeta<K>>::namespaced(context.client.clone(), &namespace);
    let not_made_per_job =
        format!("!{},!{},!{}", label::JIT_CONFIG, label::REGISTRATION_TOKEN, label::RUNNER_POD);
    let mut events =
        watcher(api, watcher::Config::default().labels(&not_made_per_job)).default_backoff().boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Apply(object) | watcher::Event::Delete(object)) => {
                context.inputs.changed(&context, &namespace, object.metadata.name.as_ref());
            }
            Ok(watcher::Event::Init | watcher::Event::InitApply(_)) => {}
            Ok(watcher::Event::InitDone) => context.inputs.changed(&context, &namespace, None),
            // Reading again at each retry stands in for the watch.
            Err(error) => {
                tracing::warn!(namespace, kind = %K::kind(&()), "the watch failed and will resume: {error}");
                context.inputs.changed(&context, &namespace, None);
            }
        }
    }
}
