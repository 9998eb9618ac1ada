//! What holds for every delivery.

use std::convert::Infallible;

use aws_lc_rs::hmac;
use futures::{FutureExt, stream};
use paddock_engine::autoscale::ledger::{LONGEST_REPOSITORY, LONGEST_RUNNER};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;

use super::*;

const SECRET: &str = "secret";

/// Delivers `sent` in pieces of `piece` bytes, with the signature of `signed`.
fn deliver(signed: &[u8], sent: &[u8], piece: usize) -> Result<Delivery, Refusal> {
    let digest = hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()), signed));
    let pieces: Vec<Result<_, Infallible>> = sent.chunks(piece).map(|bytes| Ok(bytes.to_vec())).collect();
    let request = Request::post("/")
        .header("X-GitHub-Event", "workflow_job")
        .header("X-Hub-Signature-256", format!("sha256={digest}"))
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(Body::from_stream(stream::iter(pieces)));
    Intake::new(Some(SECRET.into())).read(request.unwrap()).now_or_never().unwrap()
}

fn payload(owner: &str, repository: &str, label: &str, runner: &str) -> String {
    let job = json!({"id": 7, "labels": [label], "runner_name": runner});
    let repository = json!({"name": repository, "owner": {"login": owner}});
    json!({"action": "in_progress", "workflow_job": job, "repository": repository}).to_string()
}

proptest! {
    #[test]
    fn a_job_reads_the_same_as_json_or_a_form_in_any_pieces(label in ".{0,20}", piece in 1_usize..200) {
        let json = payload("acme", "web", &label, "runner");
        let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("payload", &json).finish();
        for body in [json.as_bytes(), form.as_bytes()] {
            let delivery = deliver(body, body, piece);
            prop_assert!(matches!(&delivery, Ok(Delivery::Job(event)) if event.job.labels == [label.clone()]));
        }
    }

    #[test]
    fn any_changed_byte_breaks_the_signature(place: Index, change in 1_u8.., piece in 1_usize..200) {
        let signed = payload("acme", "web", "linux", "runner").into_bytes();
        let mut sent = signed.clone();
        *place.get_mut(&mut sent) ^= change;
        prop_assert!(matches!(deliver(&signed, &sent, piece), Err(Refusal::BadSignature)));
    }

    #[test]
    fn what_is_stored_of_a_job_is_short_and_safe_in_a_path(
        (owner, repository) in ("[a-z]{1,200}|[a./%]{0,3}", "[a-z]{1,200}|.{0,3}"),
        runner in ".{0,300}",
    ) {
        let body = payload(&owner, &repository, "linux", &runner);
        if let Ok(Delivery::Job(event)) = deliver(body.as_bytes(), body.as_bytes(), usize::MAX) {
            let news = event.news().unwrap();
            let url = url::Url::parse(&format!("https://github.test/{}", news.repository)).unwrap();
            prop_assert_eq!(url.path_segments().unwrap().collect::<Vec<_>>(), [owner, repository]);
            prop_assert!(news.repository.len() <= LONGEST_REPOSITORY);
            prop_assert!(json!(news.runner).to_string().len() <= LONGEST_RUNNER + r#""""#.len());
        }
    }

    #[test]
    fn any_other_body_is_refused_in_few_words(body in proptest::collection::vec(any::<u8>(), 0..2000)) {
        let refusal = deliver(&body, &body, 64);
        prop_assert!(matches!(refusal, Err(Refusal::Unreadable(why)) if why.chars().count() <= 200));
    }
}
