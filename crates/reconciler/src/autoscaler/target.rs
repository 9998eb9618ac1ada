//! The pool that an autoscaler scales, whichever its kind.

use std::sync::Arc;

use paddock_api::{
    Problem, Reason, Runner, RunnerConfig, RunnerDeployment, RunnerReplicaSet, RunnerSet, ScaleTargetKind,
};
use paddock_engine::autoscale::route::Pool;
use paddock_kube::OrProblem;
use serde_json::json;

use crate::cluster::{ClassicObjects, Cluster, TargetKey};
use crate::effective_limits::EffectiveLimits;
use crate::pool::newest;

pub enum Target {
    /// With the set whose template it serves, once it has one.
    Deployment(Arc<RunnerDeployment>, Option<Arc<RunnerReplicaSet>>),
    Set(Arc<RunnerSet>),
}

impl Target {
    pub fn find(classic: &ClassicObjects, target: &TargetKey) -> Result<Self, Problem> {
        let found = match target.kind {
            ScaleTargetKind::RunnerDeployment => classic.deployments.get(&target.key).map(|deployment| {
                let set = newest(classic.replica_sets.owned_by(&*deployment));
                Self::Deployment(deployment, set)
            }),
            ScaleTargetKind::RunnerSet => classic.runner_sets.get(&target.key).map(Self::Set),
        };
        found.ok_or_else(|| {
            let namespace = &target.key.namespace;
            let message =
                format!("There is no {target} in {namespace}. Create it, or correct scaleTargetRef.");
            Problem::new(Reason::TargetNotFound, message)
        })
    }

    fn shared(&self) -> paddock_autoscaling::Target<'_> {
        match self {
            Self::Deployment(_, Some(set)) => (&set.spec.template).into(),
            Self::Deployment(deployment, None) => (&deployment.spec.template).into(),
            Self::Set(set) => (&**set).into(),
        }
    }

    pub fn config(&self) -> &RunnerConfig {
        self.shared().config
    }

    /// Which jobs it can serve.
    pub fn pool(&self, cluster: &Cluster) -> Result<Pool, Problem> {
        self.shared().pool(&cluster.settings.classic.pods.common_labels).ok_or_else(|| {
            let message =
                "The target names no enterprise, organization or repository. Set one of them there.";
            Problem::new(Reason::InvalidSpec, message)
        })
    }

    pub fn effective(&self, cluster: &Cluster) -> EffectiveLimits {
        match self {
            Self::Deployment(deployment, _) => EffectiveLimits::of(cluster, &**deployment),
            Self::Set(set) => EffectiveLimits::of(cluster, &**set),
        }
    }

    pub fn replicas(&self) -> i64 {
        match self {
            Self::Deployment(deployment, _) => deployment.spec.replicas,
            Self::Set(set) => set.spec.replicas,
        }
        .unwrap_or(1)
    }

    pub fn as_runner_set(&self) -> Option<&RunnerSet> {
        match self {
            Self::Deployment(..) => None,
            Self::Set(set) => Some(set),
        }
    }

    pub fn runners(&self, classic: &ClassicObjects) -> Vec<Arc<Runner>> {
        match self {
            Self::Deployment(deployment, _) => (classic.replica_sets.owned_by(&**deployment).iter())
                .flat_map(|set| classic.fleet.runners.owned_by(&**set))
                .collect(),
            Self::Set(set) => classic.fleet.runners.owned_by(&**set),
        }
    }

    pub async fn scale(&self, classic: &ClassicObjects, replicas: i64) -> Result<(), Problem> {
        let patch = json!({ "spec": { "replicas": replicas } });
        match self {
            _ if self.replicas() == replicas => Ok(()),
            Self::Deployment(deployment, _) => classic.deployments.patch(deployment, patch).await.map(drop),
            Self::Set(set) => classic.runner_sets.patch(set, patch).await.map(drop),
        }
        .or_problem("scale the target")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deployment_serves_the_template_of_its_replica_set() {
        let object = |organization| json!({ "metadata": {}, "spec": { "template": { "spec": { "organization": organization } } } });
        let organization = |set| {
            let deployment = Arc::new(serde_json::from_value(object("rejected")).unwrap());
            Target::Deployment(deployment, set).config().organization.clone().unwrap()
        };
        assert_eq!(organization(Some(Arc::new(serde_json::from_value(object("acme")).unwrap()))), "acme");
        assert_eq!(organization(None), "rejected");
    }
}
