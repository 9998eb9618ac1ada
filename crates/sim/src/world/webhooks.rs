//! Which `workflow_job` deliveries are due, and what became of them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::workflows::{account, repository};
use super::{Job, World};
use crate::{Delivery, DeliveryOutcome, Webhook, WebhookAction, WebhookEffect};

/// A delivery on its way.
#[derive(Clone)]
pub(crate) struct Parcel {
    /// Its place in the list of deliveries.
    pub index: usize,
    pub id: String,
    pub webhook: Webhook,
    pub payload: Value,
    pub delay: Duration,
}

#[derive(Default)]
pub(crate) struct Webhooks {
    /// The simulator's own URL, for those in payloads.
    pub origin: String,
    /// Announces that the outbox has parcels.
    pub posted: Arc<Notify>,
    pub outbox: Vec<Parcel>,
    pub(super) deliveries: Vec<Delivery>,
    target: Option<Webhook>,
    /// By job: what waits for that job's next delivery to end.
    overtaken: HashMap<i64, Vec<Parcel>>,
}

impl Webhooks {
    pub fn aim(&mut self, target: Option<Webhook>) -> Result<()> {
        let is_http = |url: &str| url::Url::parse(url).is_ok_and(|url| url.scheme() == "http");
        ensure!(
            target.as_ref().is_none_or(|it| is_http(&it.url)),
            "the webhook's URL must begin with http://"
        );
        self.target = target;
        Ok(())
    }

    pub fn settle(&mut self, index: usize, sent_at: Option<Timestamp>, outcome: DeliveryOutcome) {
        let Some(delivery) = self.deliveries.get_mut(index) else { return };
        (delivery.sent_at, delivery.outcome) = (sent_at, outcome);
        let job = delivery.job;
        let is_overtaken = |parcel: &mut Parcel| parcel.index < index;
        let due =
            self.overtaken.get_mut(&job).map(|held| held.extract_if(.., is_overtaken).collect::<Vec<_>>());
        self.post(due.unwrap_or_default());
    }

    pub(super) fn release_overtaken(&mut self) {
        let parcels = std::mem::take(&mut self.overtaken);
        self.post(parcels.into_values().flatten());
    }

    fn post(&mut self, parcels: impl IntoIterator<Item = Parcel>) {
        self.outbox.extend(parcels);
        self.posted.notify_one();
    }
}

impl World {
    pub(super) fn send_webhook(&mut self, job: i64, action: WebhookAction) {
        let (Some(webhook), Some(found)) = (self.webhooks.target.clone(), self.jobs.get(&job)) else {
            return;
        };
        let payload = payload(found, action, &self.webhooks.origin, &self.settings.enterprise);
        let mut parcel =
            Parcel { index: 0, id: crate::uuid().to_string(), webhook, payload, delay: Duration::ZERO };
        let (mut copies, mut dropped, mut held) = (1, false, false);
        for effect in self.faults.for_webhook(action) {
            match effect {
                WebhookEffect::Drop => dropped = true,
                WebhookEffect::Repeat => copies += 1,
                WebhookEffect::Reorder => held = action != WebhookAction::Completed,
                WebhookEffect::Delay(delay) => parcel.delay = delay,
                WebhookEffect::WrongSignature => parcel.webhook.secret = Some(crate::uuid().to_string()),
                WebhookEffect::Set { pointer, value } => {
                    parcel.payload.pointer_mut(&pointer).into_iter().for_each(|part| part.clone_from(&value));
                }
            }
        }
        let webhooks = &mut self.webhooks;
        for _ in 0..copies {
            parcel.index = webhooks.deliveries.len();
            let outcome = DeliveryOutcome::Pending;
            webhooks.deliveries.push(Delivery { id: parcel.id.clone(), job, action, sent_at: None, outcome });
            if dropped {
                webhooks.settle(parcel.index, None, DeliveryOutcome::Dropped);
            } else if held {
                webhooks.overtaken.entry(job).or_default().push(parcel.clone());
            } else {
                webhooks.post([parcel.clone()]);
            }
        }
    }
}

fn payload(job: &Job, action: WebhookAction, origin: &str, enterprise: &str) -> Value {
    let owner = job.shown.repository.split('/').next().unwrap_or_default();
    json!({
        "action": action,
        "workflow_job": job.wire(origin),
        "repository": repository(&job.shown.repository, origin),
        "organization": {
            "login": owner, "id": 9919, "node_id": "O_9919", "description": "",
            "url": format!("{origin}/api/v3/orgs/{owner}"),
        },
        "enterprise": {
            "id": 1, "node_id": "E_1", "slug": enterprise, "name": enterprise,
            "html_url": format!("{origin}/enterprises/{enterprise}"),
        },
        "sender": account("paddock-sim", "User", origin),
    })
}
