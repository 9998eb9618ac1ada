//! Elections against a Lease in memory, with faults.

use std::future::pending;
use std::sync::Arc;

use http::{Method, Request, Response};
use kube::client::Body;
use paddock_clock as clock;
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinHandle;

use super::*;

#[derive(Default)]
struct World {
    lease: Option<Lease>,
    /// The holder in each write, "-" for none.
    writes: Vec<String>,
    /// When each replica's work began and ended, in order.
    history: Vec<String>,
    /// A replica whose calls hang.
    cut_off: Option<&'static str>,
    calls_to_fail: usize,
    replies_to_lose: usize,
}

impl World {
    fn answer(&mut self, method: &Method, body: &[u8]) -> Result<Lease, (u16, &'static str)> {
        if self.calls_to_fail > 0 {
            self.calls_to_fail -= 1;
            return Err((503, "ServiceUnavailable"));
        }
        let stored = self.lease.clone().ok_or((404, "NotFound"));
        if method == Method::GET {
            return stored;
        }
        let lease: Lease = serde_json::from_slice(body).unwrap();
        if method == Method::POST && stored.is_ok() {
            return Err((409, "AlreadyExists"));
        }
        if method == Method::PUT && stored?.metadata.resource_version != lease.metadata.resource_version {
            return Err((409, "Conflict"));
        }
        let lease = self.store(lease);
        if self.replies_to_lose > 0 {
            self.replies_to_lose -= 1;
            return Err((504, "Timeout"));
        }
        Ok(lease)
    }

    fn store(&mut self, mut lease: Lease) -> Lease {
        self.writes.push(lease.spec.clone().unwrap().holder_identity.unwrap_or("-".into()));
        lease.metadata.resource_version = Some(self.writes.len().to_string());
        self.lease.insert(lease).clone()
    }
}

#[derive(Clone, Default)]
struct Cluster(Arc<Mutex<World>>);

struct Replica {
    shutdown: CancellationToken,
    ended: JoinHandle<anyhow::Result<()>>,
    /// What its work would write with. Every call that is let through succeeds.
    client: kube::Client,
}

impl Replica {
    async fn may_write(&self) -> bool {
        self.client.send(Request::patch("/").body(Body::empty()).unwrap()).await.is_ok()
    }
}

/// Notes the end of a replica's work, whether that returned or was dropped.
struct Working(Cluster, &'static str);

impl Drop for Working {
    fn drop(&mut self) {
        self.0.0.lock().history.push(format!("{} stops", self.1));
    }
}

impl Cluster {
    fn start(&self, name: &'static str) -> Replica {
        let cluster = self.clone();
        let api = tower::service_fn(move |request| cluster.clone().serve(name, request));
        let election = Election::new(kube::Client::new(api, "ci"), "ci", "lease".into(), name.into());
        let accept = tower::service_fn(async |_| Ok::<_, kube::Error>(Response::new(Body::empty())));
        let client = election.fenced(kube::Client::new(accept, "ci"));
        let (cluster, shutdown) = (self.clone(), CancellationToken::new());
        let stop = shutdown.clone();
        let ended = tokio::spawn(async move {
            let work = async {
                cluster.0.lock().history.push(format!("{name} starts"));
                let _working = Working(cluster, name);
                stop.cancelled().await;
                Ok(())
            };
            election.lead(&stop, work).await
        });
        Replica { shutdown, ended, client }
    }

    async fn start_leader(&self, name: &'static str) -> Replica {
        let leader = self.start(name);
        self.until(|world| world.history.contains(&format!("{name} starts"))).await;
        leader
    }

    async fn serve(self, caller: &str, request: Request<Body>) -> kube::Result<Response<Body>> {
        if self.0.lock().cut_off == Some(caller) {
            pending::<()>().await;
        }
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let (code, reply) = match self.0.lock().answer(&head.method, &body) {
            Ok(lease) => (200, json!(lease)),
            Err((code, reason)) => (code, json!({"code": code, "reason": reason})),
        };
        Ok(Response::builder().status(code).body(reply.to_string().into_bytes().into()).unwrap())
    }

    async fn until(&self, condition: impl Fn(&World) -> bool) {
        let wait = async {
            while !condition(&self.0.lock()) {
                sleep(Duration::from_millis(10)).await;
            }
        };
        timeout(Duration::from_mins(1), wait).await.unwrap();
    }
}

#[tokio::test]
async fn a_leader_that_stops_releases_the_lease_to_a_standby() {
    let cluster = Cluster::default();
    let leader = cluster.start_leader("a").await;
    let (_standby, leaving) = (cluster.start("b"), cluster.start("c"));
    leaving.shutdown.cancel();
    leaving.ended.await.unwrap().unwrap();
    leader.shutdown.cancel();
    leader.ended.await.unwrap().unwrap();
    cluster.until(|world| world.history.len() == 3).await;

    let mut world = cluster.0.lock();
    world.writes.dedup();
    assert_eq!(world.writes, ["a", "-", "b"]);
    assert_eq!(world.history, ["a starts", "a stops", "b starts"]);
}

#[tokio::test]
async fn a_leader_that_is_cut_off_stops_before_its_successor_starts() {
    let cluster = Cluster::default();
    let leader = cluster.start_leader("a").await;
    cluster.0.lock().cut_off = Some("a");
    assert!(leader.may_write().await);
    let successor = cluster.start_leader("b").await;

    assert_eq!([leader.may_write().await, successor.may_write().await], [false, true]);
    assert_eq!(cluster.0.lock().history, ["a starts", "a stops", "b starts"]);
    let error = leader.ended.await.unwrap().unwrap_err();
    assert!(error.to_string().starts_with("could not renew the Lease"), "{error}");
}

#[tokio::test]
async fn an_outage_a_lost_reply_or_a_deleted_lease_does_not_end_a_term() {
    let cluster = Cluster::default();
    let _leader = cluster.start_leader("a").await;
    let _standby = cluster.start("b");
    let faults: [fn(&mut World); 3] =
        [|world| world.calls_to_fail = 8, |world| world.replies_to_lose = 1, |world| world.lease = None];
    for fault in faults {
        let before = cluster.0.lock().writes.len();
        fault(&mut cluster.0.lock());
        cluster.until(|world| world.writes.len() >= before + 2).await;
    }
    assert_eq!(cluster.0.lock().history, ["a starts"]);
}

#[tokio::test]
async fn a_leader_that_finds_the_lease_taken_stops_and_leaves_it_alone() {
    let cluster = Cluster::default();
    let mut leader = cluster.start_leader("a").await;
    let taken = Lease { spec: Some(rules::acquired(None, "b", clock::now())), ..Lease::default() };
    let taken = cluster.0.lock().store(taken);

    let error = (&mut leader.ended).await.unwrap().unwrap_err();
    assert_eq!(error.to_string(), "the Lease lease has passed to b");
    assert!(!leader.may_write().await);
    assert_eq!(cluster.0.lock().lease, Some(taken));
}
