//! Keeps this replica's certificate, and a path that nobody can guess, in the webhook's configuration.
//!
//! Each process makes a certificate of its own, so no key is ever stored and none has to be renewed.

use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration as Configuration;
use kube::api::{Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use paddock_clock as clock;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::Evictions;

/// Enough for the replicas of several rollouts. A live one whose certificate drops out puts it back at once.
const CERTIFICATES_KEPT: usize = 16;
const RETRY_AFTER: Duration = Duration::from_secs(2);

pub struct Registration {
    pub name: String,
    uid: Mutex<Option<String>>,
    /// Cancelled once the configuration has had this replica's certificate.
    pub done: CancellationToken,
    /// Notified when the configuration changes or goes. For one waiter only.
    pub changed: Notify,
}

impl Registration {
    pub fn new(name: &str) -> Self {
        let (uid, done, changed) = Default::default();
        Self { name: name.to_owned(), uid, done, changed }
    }

    /// The path is the configuration's UID, which a job on the pod network cannot read.
    pub fn is_path(&self, key: &str) -> bool {
        self.uid.lock().as_deref() == Some(key)
    }

    pub async fn keep(&self, evictions: &Evictions, certificate: &str) {
        let api = Api::<Configuration>::all(evictions.client.clone());
        let by_name = watcher::Config::default().fields(&format!("metadata.name={}", self.name));
        let mut events = watcher(api.clone(), by_name).default_backoff().touched_objects().boxed();
        while let Some(event) = events.next().await {
            if let Err(error) = event {
                tracing::warn!("cannot watch the eviction webhook's configuration: {error}");
                continue;
            }
            while let Err(error) = self.update(&api, certificate).await {
                tracing::warn!("cannot update the eviction webhook's configuration: {error}");
                tokio::time::sleep(clock::jitter(RETRY_AFTER, 0.0..1.0)).await;
            }
            self.changed.notify_one();
        }
    }

    async fn update(&self, api: &Api<Configuration>, certificate: &str) -> kube::Result<()> {
        let Some(configuration) = api.get_opt(&self.name).await? else { return Ok(()) };
        *self.uid.lock() = configuration.uid();
        match changes(&configuration, certificate) {
            Some(patch) => {
                drop(api.patch(&self.name, &PatchParams::default(), &Patch::Strategic(patch)).await?);
            }
            None => self.done.cancel(),
        }
        Ok(())
    }
}

/// `None` if every entry has the certificate and the path.
fn changes(configuration: &Configuration, certificate: &str) -> Option<Value> {
    let (own, path) = (pem::parse(certificate).ok()?, format!("/{}", configuration.uid()?));
    let entries = configuration.webhooks.iter().flatten().filter_map(|webhook| {
        let config = &webhook.client_config;
        let stored = config.ca_bundle.as_ref().and_then(|it| pem::parse_many(&it.0).ok());
        let mut bundle = stored.unwrap_or_default();
        if !bundle.contains(&own) {
            bundle.insert(0, own.clone());
            bundle.truncate(CERTIFICATES_KEPT);
        } else if config.service.as_ref()?.path.as_ref() == Some(&path) {
            return None;
        }
        let bundle = ByteString(pem::encode_many(&bundle).into());
        Some(json!({ "name": webhook.name, "clientConfig": { "caBundle": bundle, "service": { "path": path } } }))
    });
    let entries: Vec<_> = entries.collect();
    // Replicas add their certificates at the same moment, and none may overwrite another's.
    let metadata = json!({ "resourceVersion": configuration.resource_version() });
    (!entries.is_empty()).then(|| json!({ "metadata": metadata, "webhooks": entries }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn certificate(number: u8) -> String {
        pem::encode(&pem::Pem::new("CERTIFICATE", [number]))
    }

    fn configuration(client: &Value) -> Configuration {
        let webhook = json!({ "name": "leader", "clientConfig": client, "sideEffects": "None" });
        serde_json::from_value(json!({ "metadata": { "uid": "u" }, "webhooks": [webhook] })).unwrap()
    }

    #[test]
    fn each_replica_adds_its_certificate_once_and_the_oldest_make_room() {
        let mut stored = configuration(&json!({ "caBundle": ByteString("junk".into()), "service": {} }));
        for replica in 0..20 {
            let patch = changes(&stored, &certificate(replica)).unwrap();
            assert_eq!(patch["webhooks"][0]["clientConfig"]["service"]["path"], "/u");
            stored = configuration(&patch["webhooks"][0]["clientConfig"]);
            assert_eq!(changes(&stored, &certificate(replica)), None);
        }
        assert_eq!([3, 4].map(|it| changes(&stored, &certificate(it)).is_none()), [false, true]);
    }
}
