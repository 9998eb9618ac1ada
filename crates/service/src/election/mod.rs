//! Leader election on a Lease. Every write is a compare-and-swap on the `resourceVersion` last read.

mod fence;
mod rules;

use std::time::Duration;

use anyhow::anyhow;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use kube::Api;
use kube::api::{ObjectMeta, PostParams};
use paddock_clock as clock;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use self::fence::Fence;
use self::rules::{RENEW_DEADLINE, Standby};

/// Short enough to leave time for a second try, on a new connection, before the renewal deadline.
pub(crate) const CALL_DEADLINE: Duration = Duration::from_secs(5);
const RENEW_EVERY: Duration = Duration::from_secs(2);
/// How often a standby looks at the Lease, and how soon a failed call is repeated.
const RETRY_EVERY: Duration = Duration::from_millis(500);

pub(crate) struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    fence: Fence,
}

/// The Lease as we last wrote it.
struct Term {
    metadata: ObjectMeta,
    spec: LeaseSpec,
    /// When that write was sent. No standby can have seen it earlier.
    sent: Instant,
}

enum Outcome {
    Held(Box<Term>),
    HeldBy(String),
}

impl Election {
    pub fn new(client: kube::Client, namespace: &str, name: String, identity: String) -> Self {
        Self { leases: Api::namespaced(client, namespace), name, identity, fence: Fence::default() }
    }

    /// A client that refuses to write once this replica has led and another might.
    pub fn fenced(&self, client: kube::Client) -> kube::Client {
        self.fence.around(client)
    }

    /// Polls `work` only while no other replica can be leading.
    pub async fn lead(
        &self,
        shutdown: &CancellationToken,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        let Some(mut term) = shutdown.run_until_cancelled(self.acquire()).await else {
            return Ok(());
        };
        tracing::info!(lease = %self.name, "leading");
        let result = tokio::select! {
            // After a pause of the whole process, the deadline must be noticed before any more work is done.
            biased;
            loss = self.hold(&mut term) => return Err(loss),
            result = work => result,
        };
        self.release(&term).await;
        result
    }

    async fn acquire(&self) -> Term {
        let mut standby = Standby::default();
        let mut last_logged = String::new();
        loop {
            match self.try_acquire(&mut standby).await {
                Ok(Outcome::Held(term)) => return *term,
                Ok(Outcome::HeldBy(leader)) if leader != last_logged => {
                    tracing::info!(lease = %self.name, %leader, "standing by");
                    last_logged = leader;
                }
                Err(error) if !is_conflict(&error) && error.to_string() != last_logged => {
                    tracing::warn!(lease = %self.name, %error, "cannot take part in the election; retrying");
                    last_logged = error.to_string();
                }
                _ => {}
            }
            sleep(RETRY_EVERY).await;
        }
    }

    async fn try_acquire(&self, standby: &mut Standby) -> kube::Result<Outcome> {
        let Lease { metadata, spec } = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        let now = Instant::now();
        standby.observe(spec.as_ref(), now);
        match standby.rival(&self.identity, now) {
            Some(rival) => Ok(Outcome::HeldBy(rival.to_owned())),
            None => self.write(metadata, rules::acquired(spec.as_ref(), &self.identity, clock::now())).await,
        }
    }

    /// Renews the Lease for as long as that works, and returns why it no longer does.
    async fn hold(&self, term: &mut Term) -> anyhow::Error {
        loop {
            self.fence.close_at(term.sent + RENEW_DEADLINE);
            match timeout_at(term.sent + RENEW_DEADLINE, self.renew(term)).await {
                Ok(Outcome::Held(renewed)) => *term = *renewed,
                Ok(Outcome::HeldBy(other)) => {
                    self.fence.close_at(Instant::now());
                    return anyhow!("the Lease {} has passed to {other}", self.name);
                }
                Err(_) => {
                    return anyhow!(
                        "could not renew the Lease {} for {RENEW_DEADLINE:?}, so another replica may take over",
                        self.name
                    );
                }
            }
        }
    }

    async fn renew(&self, term: &Term) -> Outcome {
        sleep_until(term.sent + RENEW_EVERY).await;
        loop {
            match self.update(term, rules::renewed(&term.spec, clock::now())).await {
                Ok(outcome) => return outcome,
                Err(error) => tracing::warn!(lease = %self.name, %error, "cannot renew the Lease; retrying"),
            }
            sleep(RETRY_EVERY).await;
        }
    }

    async fn release(&self, term: &Term) {
        if let Ok(Ok(_)) = timeout(CALL_DEADLINE, self.update(term, rules::released(&term.spec))).await {
            tracing::info!(lease = %self.name, "released the Lease");
        } else {
            tracing::warn!(lease = %self.name, "cannot release the Lease; a standby takes over when it expires");
        }
    }

    /// Writes `spec`, unless the term is over.
    async fn update(&self, term: &Term, spec: LeaseSpec) -> kube::Result<Outcome> {
        match self.write(term.metadata.clone(), spec.clone()).await {
            Err(kube::Error::Api(status)) if status.is_conflict() || status.is_not_found() => {}
            outcome => return outcome,
        }
        // Not yet a loss: a reply to us may have gone missing, or somebody labelled or deleted the Lease.
        let current = self.leases.get_opt(&self.name).await?.unwrap_or_default();
        match current.spec {
            Some(other) if !rules::same_term(&term.spec, &other) => {
                Ok(Outcome::HeldBy(other.holder_identity.unwrap_or_else(|| "nobody".into())))
            }
            _ => self.write(current.metadata, spec).await,
        }
    }

    /// Replaces the version that `metadata` names, or creates the Lease if it names none.
    async fn write(&self, metadata: ObjectMeta, spec: LeaseSpec) -> kube::Result<Outcome> {
        let lease =
            Lease { metadata: ObjectMeta { name: Some(self.name.clone()), ..metadata }, spec: Some(spec) };
        let sent = Instant::now();
        let Lease { metadata, spec } = match lease.metadata.resource_version {
            Some(_) => self.leases.replace(&self.name, &PostParams::default(), &lease).await?,
            None => self.leases.create(&PostParams::default(), &lease).await?,
        };
        Ok(Outcome::Held(Box::new(Term { metadata, spec: spec.unwrap_or_default(), sent })))
    }
}

/// Another replica wrote first.
fn is_conflict(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 409)
}

#[cfg(test)]
mod tests;
