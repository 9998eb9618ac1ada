//! `workflow_job` deliveries, as a receiver sees them.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use axum::Router;
use axum::routing::post;
use http::{HeaderMap, StatusCode};
use paddock_sim::{Delivery, DeliveryOutcome, Fault, Options, Webhook, WebhookAction, WebhookEffect};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Barrier, mpsc};

use crate::support::{GitHub, job};

const SECRET: &str = "shared secret";

struct Received {
    headers: HeaderMap,
    body: String,
}

impl Received {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn is_signed(&self) -> bool {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), self.body.as_bytes());
        let mut expected = "sha256=".to_owned();
        tag.as_ref().iter().for_each(|byte| write!(expected, "{byte:02x}").unwrap());
        self.headers["x-hub-signature-256"] == expected
    }
}

/// A receiver that answers with `status`, but only once `together` deliveries are waiting.
async fn receiver(status: StatusCode, together: usize) -> (Webhook, mpsc::UnboundedReceiver<Received>) {
    let (sender, received) = mpsc::unbounded_channel();
    let barrier = Arc::new(Barrier::new(together));
    let handler = move |headers, body| async move {
        let _ = sender.send(Received { headers, body });
        barrier.wait().await;
        (status, "noted")
    };
    let listener = TcpListener::bind(Options::ANY_PORT).await.unwrap();
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/hook", post(handler))).into_future());
    (Webhook::new(&url, SECRET), received)
}

async fn start(webhook: Webhook) -> GitHub {
    let github = GitHub::start().await;
    github.control().set_webhook(Some(webhook)).await.unwrap();
    github
}

async fn settled(github: &GitHub) -> Vec<Delivery> {
    let state = github.control().wait_for("every delivery to end", |state| {
        state.deliveries.iter().all(|delivery| delivery.outcome != DeliveryOutcome::Pending)
    });
    state.await.unwrap().deliveries
}

#[tokio::test]
async fn each_step_of_a_job_is_delivered_signed() {
    let (webhook, mut received) = receiver(StatusCode::OK, 1).await;
    let github = start(webhook).await;
    github.control().queue(job().run("exit 1")).await.unwrap();
    let queued = received.recv().await.unwrap();
    assert!(queued.is_signed());
    assert_eq!(queued.headers["x-github-event"], "workflow_job");
    assert_eq!(queued.headers["x-github-delivery"], settled(&github).await[0].id);
    let paths = ["/action", "/workflow_job/status", "/workflow_job/runner_name", "/workflow_job/conclusion"];
    let facts =
        |payload: Value| paths.iter().map(|path| payload.pointer(path).unwrap().clone()).collect::<Value>();
    assert_eq!(facts(queued.json()), json!(["queued", "queued", null, null]));
    assert_eq!(queued.json()["repository"]["owner"]["login"], "acme");
    assert_eq!(queued.json()["workflow_job"]["labels"], json!(["linux"]));

    let _runner = github.classic("one", &[]).await;
    let later = [received.recv().await.unwrap(), received.recv().await.unwrap()].map(|it| facts(it.json()));
    assert!(later.contains(&json!(["in_progress", "in_progress", "one", null])), "{later:?}");
    assert!(later.contains(&json!(["completed", "completed", "one", "failure"])), "{later:?}");
    assert!(settled(&github).await.iter().all(Delivery::succeeded));
}

#[tokio::test]
async fn deliveries_go_out_together_and_a_refused_one_is_not_repeated() {
    let (webhook, mut received) = receiver(StatusCode::SERVICE_UNAVAILABLE, 20).await;
    let github = start(Webhook { form: true, ..webhook }).await;
    github.control().queue(job().count(20)).await.unwrap();
    let refused = DeliveryOutcome::Answered { status: 503, body: "noted".into() };
    let outcomes: Vec<_> = settled(&github).await.into_iter().map(|delivery| delivery.outcome).collect();
    assert_eq!((outcomes, received.len()), (vec![refused; 20], 20));
    let first = received.recv().await.unwrap();
    assert!(first.is_signed() && first.body.starts_with("payload=%7B"), "{}", first.body);
}

#[tokio::test]
async fn a_receiver_has_ten_seconds() {
    let (webhook, _received) = receiver(StatusCode::OK, 2).await;
    let github = start(webhook).await;
    github.control().queue(job()).await.unwrap();
    let delivery = settled(&github).await.remove(0);
    assert!(
        matches!(&delivery.outcome, DeliveryOutcome::Failed(why) if why.contains("timed out")),
        "{delivery:?}"
    );
    assert!(jiff::Timestamp::now().duration_since(delivery.sent_at.unwrap()).as_secs() >= 10);
}

#[tokio::test]
async fn faults_drop_repeat_reorder_delay_and_alter() {
    let (webhook, mut received) = receiver(StatusCode::OK, 1).await;
    let github = start(webhook).await;
    let mut suffer = async |effect, cancel: bool| {
        let fault = Fault::Webhook { action: Some(WebhookAction::Queued), effect, times: Some(1) };
        github.control().fault(fault).await.unwrap();
        let ids = github.control().queue(job()).await.unwrap();
        if cancel {
            github.control().cancel(&ids).await.unwrap();
        }
        let last = settled(&github).await.pop().unwrap();
        (last, std::iter::from_fn(|| received.try_recv().ok()).collect::<Vec<_>>())
    };
    let (last, got) = suffer(WebhookEffect::Drop, false).await;
    assert_eq!((last.outcome, got.len()), (DeliveryOutcome::Dropped, 0));
    let (_, got) = suffer(WebhookEffect::Repeat, false).await;
    assert_eq!(got[0].headers["x-github-delivery"], got[1].headers["x-github-delivery"]);
    let (_, got) = suffer(WebhookEffect::Reorder, true).await;
    assert_eq!(
        got.iter().map(|it| it.json()["action"].clone()).collect::<Value>(),
        json!(["completed", "queued"])
    );
    let before = jiff::Timestamp::now();
    let (last, _) = suffer(WebhookEffect::Delay(Duration::from_millis(300)), false).await;
    assert!(last.sent_at.unwrap().duration_since(before).as_millis() >= 300);
    let (_, got) =
        suffer(WebhookEffect::Set { pointer: "/action".into(), value: json!("waiting") }, false).await;
    assert!(got[0].is_signed() && got[0].json()["action"] == "waiting");
    let (_, got) = suffer(WebhookEffect::WrongSignature, false).await;
    assert!(!got[0].is_signed());
}
