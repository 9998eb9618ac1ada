//! The labels and annotations of what is made for a scale set.

use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::ExtraMetadata;
use paddock_api::names::label;
use paddock_engine::naming::label_value;
use paddock_kube::Object;
use paddock_pod::is_tracking;

use super::spec::Spec;
use crate::cluster::Cluster;

pub fn for_child(
    cluster: &Cluster,
    spec: &Spec,
    component: &str,
    extra: Option<&ExtraMetadata>,
) -> ObjectMeta {
    let set = spec.set;
    let own = [
        (label::PART_OF, "gha-runner-scale-set".to_owned()),
        (label::COMPONENT, component.to_owned()),
        (label::SCALE_SET_NAME, label_value(set.name_str())),
        (label::SCALE_SET_NAMESPACE, set.namespace_str().to_owned()),
    ];
    let scope = [
        (label::ENTERPRISE, spec.url.enterprise()),
        (label::ORGANIZATION, spec.url.organization()),
        (label::REPOSITORY, spec.url.repository()),
    ];
    let is_excluded = |key: &str| {
        let mut prefixes = cluster.settings.excluded_label_prefixes.iter();
        is_tracking(key) || prefixes.any(|prefix| !prefix.is_empty() && key.starts_with(prefix))
    };
    let inherited = set.labels().clone().into_iter().chain(own.map(|(key, value)| (key.to_owned(), value)));

    let ExtraMetadata { mut labels, annotations } = extra.cloned().unwrap_or_default();
    labels.extend(inherited.filter(|(key, _)| !is_excluded(key)));
    labels.extend(scope.into_iter().filter_map(|(key, name)| Some((key.to_owned(), label_value(name?)))));
    ObjectMeta { labels: Some(labels), annotations: Some(annotations), ..ObjectMeta::default() }
}
