//! Notices changes to the Secrets and ConfigMaps that scale sets refer to.
//!
//! There is one watch for each namespace that has a scale set, and one for Paddock's own. Each sees metadata only.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures::StreamExt;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::core::PartialObjectMeta;
use kube::runtime::{WatchStreamExt, watcher};
use paddock_api::AutoscalingRunnerSet;
use paddock_api::names::label;
use paddock_kube::{Key, Object};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::ScaleSets;
use crate::cluster::Cluster;

#[derive(Default)]
pub struct InputWatches(Mutex<State>);

#[derive(Default)]
struct State {
    sets: BTreeMap<Key, Interest>,
    secrets: HashMap<String, AbortOnDropHandle<()>>,
    config_maps: HashMap<String, AbortOnDropHandle<()>>,
}

struct Interest {
    objects: Vec<Key>,
    changed: bool,
}

impl InputWatches {
    /// Whether something has changed since the last call. From now on, a change to one of `objects` wakes `set`.
    pub fn take_changes(
        &self,
        context: &Arc<ScaleSets>,
        set: &AutoscalingRunnerSet,
        objects: Vec<Key>,
    ) -> bool {
        let (mut state, own) = (self.0.lock(), set.namespace_str());
        for namespace in [own, &context.cluster.namespace] {
            state.secrets.entry(namespace.to_owned()).or_insert_with(|| start::<Secret>(context, namespace));
        }
        if set.spec.github.github_server_tls.is_some() {
            state.config_maps.entry(own.to_owned()).or_insert_with(|| start::<ConfigMap>(context, own));
        }
        let is_same = state.sets.get(&set.key()).is_some_and(|it| !it.changed && it.objects == objects);
        state.sets.insert(set.key(), Interest { objects, changed: false });
        !is_same
    }

    pub fn forget(&self, set: &Key) {
        let State { sets, secrets, config_maps } = &mut *self.0.lock();
        if sets.remove(set).is_some() {
            let needed: HashSet<_> =
                sets.values().flat_map(|it| &it.objects).map(|it| &it.namespace).collect();
            secrets.retain(|namespace, _| needed.contains(namespace));
            config_maps.retain(|namespace, _| needed.contains(namespace));
        }
    }

    /// Without a name, anything may have changed.
    fn changed(&self, cluster: &Cluster, namespace: &str, name: Option<&String>) {
        let is_changed = |it: &Key| it.namespace == namespace && name.is_none_or(|name| it.name == *name);
        for (set, interest) in &mut self.0.lock().sets {
            if interest.objects.iter().any(is_changed) {
                interest.changed = true;
                cluster.queues.scale_sets.wake(set.clone());
            }
        }
    }
}

fn start<K: Object>(context: &Arc<ScaleSets>, namespace: &str) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(watch::<K>(Arc::clone(context), namespace.to_owned())))
}

async fn watch<K: Object>(context: Arc<ScaleSets>, namespace: String) {
    let api = context.cluster.api::<PartialObjectMeta<K>>(&namespace);
    let not_made_per_job =
        format!("!{},!{},!{}", label::JIT_CONFIG, label::REGISTRATION_TOKEN, label::RUNNER_POD);
    let mut events =
        watcher(api, watcher::Config::default().labels(&not_made_per_job)).default_backoff().boxed();
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Apply(object) | watcher::Event::Delete(object)) => {
                context.inputs.changed(&context.cluster, &namespace, object.metadata.name.as_ref());
            }
            Ok(watcher::Event::Init | watcher::Event::InitApply(_)) => {}
            Ok(watcher::Event::InitDone) => context.inputs.changed(&context.cluster, &namespace, None),
            // Reading again at each retry stands in for the watch.
            Err(error) => {
                tracing::warn!(namespace, kind = %K::kind(&()), "the watch failed and will resume: {error}");
                context.inputs.changed(&context.cluster, &namespace, None);
            }
        }
    }
}
