//! Sending webhooks as GitHub does: signed, all at once, with ten seconds for each and no second try.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::hmac;
use http::header::{ACCEPT, CONTENT_TYPE};
use paddock_clock as clock;
use reqwest::Client;
use reqwest::redirect::Policy;
use tokio::task::JoinSet;

use super::Shared;
use crate::DeliveryOutcome;
use crate::world::Parcel;

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_ANSWER_KEPT: usize = 500;

pub(super) fn client() -> Result<Client> {
    let builder = Client::builder().no_proxy().tls_certs_only([]).user_agent("GitHub-Hookshot/simulated");
    Ok(builder.redirect(Policy::none()).pool_max_idle_per_host(0).timeout(DEADLINE).build()?)
}

pub(super) async fn deliver_forever(server: Shared, http: Client) {
    let posted = server.world.lock().webhooks.posted.clone();
    let mut deliveries = JoinSet::new();
    loop {
        posted.notified().await;
        let parcels = std::mem::take(&mut server.world.lock().webhooks.outbox);
        for parcel in parcels {
            deliveries.spawn(deliver(server.clone(), http.clone(), parcel));
        }
        while deliveries.try_join_next().is_some() {}
    }
}

async fn deliver(server: Shared, http: Client, parcel: Parcel) {
    tokio::time::sleep(parcel.delay).await;
    let sent_at = clock::now();
    let outcome =
        send(&http, &parcel).await.unwrap_or_else(|error| DeliveryOutcome::Failed(format!("{error:#}")));
    server.world.lock().webhooks.settle(parcel.index, Some(sent_at), outcome);
}

async fn send(http: &Client, Parcel { id, webhook, payload, .. }: &Parcel) -> Result<DeliveryOutcome> {
    let json = payload.to_string();
    let (content_type, body) = if webhook.form {
        let form =
            url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &json).finish();
        ("application/x-www-form-urlencoded", form)
    } else {
        ("application/json", json)
    };
    let mut request = http
        .post(&webhook.url)
        .header(ACCEPT, "*/*")
        .header(CONTENT_TYPE, content_type)
        .header("x-github-event", "workflow_job")
        .header("x-github-delivery", id)
        .header("x-github-hook-id", 1)
        .header("x-github-hook-installation-target-id", 9919)
        .header("x-github-hook-installation-target-type", "organization");
    if let Some(secret) = &webhook.secret {
        let sign = |algorithm| {
            hex(hmac::sign(&hmac::Key::new(algorithm, secret.as_bytes()), body.as_bytes()).as_ref())
        };
        request = request
            .header("x-hub-signature", format!("sha1={}", sign(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY)))
            .header("x-hub-signature-256", format!("sha256={}", sign(hmac::HMAC_SHA256)));
    }
    let response = request.body(body).send().await?;
    let status = response.status().as_u16();
    Ok(DeliveryOutcome::Answered {
        status,
        body: response.text().await?.chars().take(MAX_ANSWER_KEPT).collect(),
    })
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
