//! The RoleBinding that the controller makes for itself beside ARC's chart.
//!
//! Every scale set of the namespace owns it, so the garbage collector takes it after the last of them.

use k8s_openapi::api::rbac::v1::RoleBinding;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Resource, ResourceExt};
use paddock_api::AutoscalingRunnerSet;
use paddock_kube::Object;
use serde_json::json;

use crate::cluster::Cluster;

/// Adds `set` to the binding's owners. With `create`, makes the binding if there is none.
pub async fn share(
    cluster: &Cluster,
    set: &AutoscalingRunnerSet,
    role: &str,
    create: bool,
) -> kube::Result<()> {
    let bindings = cluster.api::<RoleBinding>(set.namespace_str());
    let name = format!("{role}-for-scale-sets");
    let metadata = json!({ "name": name, "ownerReferences": [set.owner_ref(&())] });

    match bindings.get_metadata_opt(&name).await? {
        Some(binding) if binding.owner_references().iter().any(|owner| owner.uid == set.uid_str()) => Ok(()),
        Some(_) => {
            let add_owner = Patch::Strategic(json!({ "metadata": metadata }));
            bindings.patch_metadata(&name, &PatchParams::default(), &add_owner).await.map(drop)
        }
        None if create => {
            let account = &cluster.settings.service_account;
            let binding = serde_json::from_value(json!({
                "metadata": metadata,
                "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role },
                "subjects": [{ "kind": "ServiceAccount", "namespace": cluster.namespace, "name": account }],
            }));
            bindings
                .create(&PostParams::default(), &binding.map_err(kube::Error::SerdeError)?)
                .await
                .map(drop)
        }
        None => Ok(()),
    }
}
