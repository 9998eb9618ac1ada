//! Following the cluster's signing keys.

use std::time::Duration;

use paddock_service::tokens::Keys;
use serde_json::json;
use tokio::time::Instant;

use super::cluster::{Cluster, Signer};
use crate::refusal::Refusal;

/// The times given lie far ahead, so that how long a test really takes does not matter.
fn keys(cluster: &Cluster) -> impl AsyncFn(&str, u64) -> Result<(), Refusal> {
    let (keys, start) = (Keys::new(cluster.client()), Instant::now() + Duration::from_hours(1));
    async move |id, second| {
        keys.find(id, start + Duration::from_secs(second)).await.map(drop).map_err(Refusal::from)
    }
}

#[tokio::test]
async fn a_new_key_is_fetched_on_sight_and_a_withdrawn_one_lapses() {
    let cluster = Cluster::with_runners(&[]);
    let find = keys(&cluster);
    assert_eq!(find("ec", 0).await, Ok(()));

    cluster.objects().keys.push(Signer::ec("next").public());
    assert_eq!(find("next", 1).await, Ok(()));

    cluster.objects().keys.remove(0);
    assert_eq!(find("ec", 300).await, Ok(()));
    assert_eq!(find("ec", 301).await, Err(Refusal::TokenForeign));
    assert_eq!(cluster.objects().key_fetches, 3);
}

#[tokio::test]
async fn made_up_key_ids_cost_one_fetch_a_second() {
    let cluster = Cluster::with_runners(&[]);
    let find = keys(&cluster);
    for n in 0..300 {
        assert_eq!(find(&n.to_string(), n / 100).await, Err(Refusal::TokenForeign));
    }
    assert_eq!(cluster.objects().key_fetches, 3);
}

#[tokio::test]
async fn a_failed_fetch_prolongs_no_key_and_blames_no_token() {
    let cluster = Cluster::with_runners(&[]);
    let find = keys(&cluster);
    assert_eq!(find("ec", 0).await, Ok(()));

    cluster.objects().forbid_everything = true;
    assert_eq!(find("next", 298).await, Err(Refusal::Kubernetes));
    assert_eq!(find("ec", 299).await, Ok(()));
    assert_eq!(find("ec", 300).await, Err(Refusal::Kubernetes));
    assert_eq!(cluster.objects().key_fetches, 3);
}

#[tokio::test]
async fn a_key_of_an_unknown_type_is_passed_over() {
    let cluster = Cluster::with_runners(&[]);
    cluster.objects().keys.insert(0, json!({"kid": "odd", "kty": "future", "alg": 7}));
    assert_eq!(keys(&cluster)("ec", 0).await, Ok(()));
}
