//! Asks GitHub which runner groups a repository may use, at most once a minute for each.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use paddock_engine::autoscale::route::Group;
use paddock_github::{Clients, RestFlags, VisibleGroup};
use paddock_service::Service;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use crate::payload::Repository;

const ASK_AGAIN_AFTER: Duration = Duration::from_mins(1);
/// The delivery still has to be stored before GitHub hangs up.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const MAX_REPOSITORIES: usize = 5000;

pub(crate) struct Groups {
    secrets: Api<Secret>,
    secret_name: String,
    flags: RestFlags,
    clients: Clients,
    /// An entry's lock is held while GitHub is asked, so that a matrix's deliveries share one answer.
    known: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Known>>>>,
}

#[derive(Default)]
struct Known {
    asked_at: Option<Instant>,
    groups: Option<Arc<[Group]>>,
}

impl Groups {
    pub(crate) fn new(service: &Service, secret_name: String, flags: RestFlags) -> Self {
        let secrets = Api::namespaced(service.client(), service.namespace());
        Self { secrets, secret_name, flags, clients: Clients::new("webhook"), known: Mutex::default() }
    }

    /// While GitHub does not answer, its last answer stands. `None` if there never was one.
    pub(crate) async fn visible_to(&self, repository: &Repository) -> Option<Arc<[Group]>> {
        let entry = self.entry(repository);
        let mut known = entry.lock().await;
        if known.asked_at.is_none_or(|time| time.elapsed() >= ASK_AGAIN_AFTER) {
            match timeout(ANSWER_WITHIN, self.ask(repository)).await.context("no answer in time").flatten() {
                Ok(groups) => known.groups = Some(groups),
                Err(error) => {
                    tracing::warn!(repository.full_name, "cannot list the runner groups: {error:#}");
                }
            }
            known.asked_at = Some(Instant::now());
        }
        known.groups.clone()
    }

    fn entry(&self, repository: &Repository) -> Arc<tokio::sync::Mutex<Known>> {
        let (mut known, name) = (self.known.lock(), repository.full_name.to_ascii_lowercase());
        if known.len() >= MAX_REPOSITORIES && !known.contains_key(&name) {
            known.clear();
        }
        Arc::clone(known.entry(name).or_default())
    }

    async fn ask(&self, repository: &Repository) -> anyhow::Result<Arc<[Group]>> {
        let secret = self.secrets.get(&self.secret_name).await.context("cannot read the credential")?;
        let data = paddock_kube::secrets::data(secret);
        let rest = self.clients.rest(&self.flags.access(&data)?)?;
        let groups = rest.runner_groups_visible_to(&repository.owner, &repository.name).await?;
        let group = |VisibleGroup { name, default, inherited }| Group { name, default, inherited };
        Ok(groups.into_iter().map(group).collect())
    }
}
