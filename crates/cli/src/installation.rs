//! Paddock's own services, as far as the user may see them.

use std::time::Duration;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::ResourceExt;
use paddock_api::names::label;

use crate::cluster::{Cluster, Failure};
use crate::output::Fix;
use crate::shell::kubectl;

pub const CONTROLLER: &str = "controller";
pub const LISTENER: &str = "listener";
pub const HISTORY: &str = "history";
pub const SELECTOR: &str = "app.kubernetes.io/name=paddock";
pub const USUAL_NAMESPACE: &str = "paddock-system";
const LEASE_LASTS: SignedDuration = SignedDuration::from_secs(15);
/// A leader renews its Lease every two seconds.
const RENEWED_WITHIN: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Default)]
pub struct Installation {
    pub services: Vec<Service>,
    /// Whether every namespace was searched, so that a service which is not here does not exist.
    pub is_complete: bool,
}

#[derive(Clone, Debug, Default, derive_more::Display)]
#[display("{namespace}/{name}")]
pub struct Service {
    pub component: String,
    pub namespace: String,
    /// Of its Deployment.
    pub name: String,
    pub account: String,
    pub version: String,
    pub arguments: Vec<String>,
    pub ready_pods: i32,
    /// Whether one of its pods holds its Lease. `None` if it has no Lease, or that may not be read.
    pub is_led: Option<bool>,
}

impl Installation {
    pub async fn find(cluster: &Cluster) -> Result<Self, Failure> {
        let (deployments, is_complete) = match cluster.list::<Deployment>(None, SELECTOR).await {
            Err(failure) if failure.is_forbidden() => {
                let mut likely = vec![cluster.namespace.as_str(), USUAL_NAMESPACE];
                likely.dedup();
                let lists = join_all(likely.into_iter().map(|it| cluster.list(Some(it), SELECTOR))).await;
                (lists.into_iter().flatten().flatten().collect(), false)
            }
            everywhere => (everywhere?, true),
        };
        let services = deployments
            .iter()
            .map(Service::of)
            .map(|service| async { Service { is_led: service.look_for_leader(cluster).await, ..service } });
        Ok(Self { services: join_all(services).await, is_complete })
    }

    /// As beside ARC.
    pub fn is_only_history(&self) -> bool {
        !self.services.is_empty() && self.services.iter().all(|it| it.component == HISTORY)
    }

    /// The one that serves `namespace`. Of several, one that runs.
    pub fn serving(&self, component: &str, namespace: &str) -> Option<&Service> {
        let serving = self.services.iter().filter(|it| it.component == component && it.watches(namespace));
        serving.min_by_key(|it| !it.is_up())
    }
}

impl Service {
    fn of(deployment: &Deployment) -> Self {
        let pod = deployment.spec.as_ref().and_then(|spec| spec.template.spec.clone()).unwrap_or_default();
        let label = |key| deployment.labels().get(key).cloned().unwrap_or_default();
        let component = label(label::COMPONENT);
        let container = pod.containers.into_iter().find(|it| it.name == component);
        Self {
            namespace: deployment.namespace().unwrap_or_default(),
            name: deployment.name_any(),
            account: pod.service_account_name.unwrap_or_else(|| "default".into()),
            version: label(label::VERSION),
            arguments: container.and_then(|it| it.args).unwrap_or_default(),
            ready_pods: deployment.status.as_ref().and_then(|it| it.ready_replicas).unwrap_or(0),
            is_led: None,
            component,
        }
    }

    /// The values of `--NAME=`.
    pub fn flag<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments
            .iter()
            .filter_map(move |it| it.strip_prefix("--")?.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn serves_classic(&self) -> bool {
        self.arguments.iter().any(|it| it == "--classic")
    }

    /// Empty if it serves them all.
    pub fn watched_namespaces(&self) -> Vec<&str> {
        self.flag("watch-namespace").flat_map(|it| it.split(',')).collect()
    }

    pub fn watches(&self, namespace: &str) -> bool {
        let watched = self.watched_namespaces();
        watched.is_empty() || watched.contains(&namespace)
    }

    pub fn is_up(&self) -> bool {
        self.is_led.unwrap_or(self.ready_pods > 0)
    }

    /// What shows that it is down.
    pub fn symptom(&self) -> String {
        let sign = if self.ready_pods == 0 { "has no ready pod" } else { "is not renewing its Lease" };
        format!("Deployment {self} {sign}")
    }

    pub fn revival(&self) -> Fix {
        let pods = format!("{SELECTOR},{}={}", label::COMPONENT, self.component);
        Fix::new(format!("Find out what stops the {}:", self.component)).run([
            kubectl(&["describe", "pods", "-n", &self.namespace, "-l", &pods]),
            kubectl(&["logs", "-n", &self.namespace, &format!("deployment/{}", self.name)]),
        ])
    }

    async fn look_for_leader(&self, cluster: &Cluster) -> Option<bool> {
        let installation = self
            .flag("installation")
            .last()
            .filter(|_| [CONTROLLER, LISTENER].contains(&&*self.component))?;
        let (leases, name) =
            (cluster.api::<Lease>(Some(&self.namespace)), format!("{installation}-{}", self.component));
        let renewal = async || {
            let lease = leases.get_opt(&name).await.ok()?.and_then(|lease| lease.spec);
            let LeaseSpec { holder_identity, renew_time, .. } = lease.unwrap_or_default();
            Some(holder_identity.filter(|it| !it.is_empty()).and(renew_time).map(|time| time.0))
        };
        let first = renewal().await?;
        if first.is_some_and(|time| Timestamp::now().duration_since(time).abs() <= LEASE_LASTS) {
            return Some(true);
        }
        // Our clock may be wrong, or a successor about to take over.
        tokio::time::sleep(RENEWED_WITHIN).await;
        Some(renewal().await?.is_some_and(|second| Some(second) != first))
    }
}
