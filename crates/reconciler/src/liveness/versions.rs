//! Finds a pool's runner version and its expiry, and has idle runners renewed before that.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use paddock_api::names::RUNNER_CONTAINER;
use paddock_api::{Problem, RolloutState, RunnerVersionStatus};
use paddock_clock as clock;
use paddock_engine::pod::State;
use paddock_engine::pool::Place;
use paddock_engine::time::{after, doubling};
use paddock_engine::version::{Freshness, NodeCopies, Version, warning_begins_at};
use paddock_kube::{Object, OrProblem, diff};
use serde_json::{Value, json};

use super::CheckedPool;
use crate::cluster::{Cluster, Context};
use crate::pool::{ContextOf, revision, runner_manifest};
use crate::runner::{RunnerKind, log};

const ASK_EVERY: Duration = Duration::from_hours(24);
const ASK_AGAIN_AFTER: Duration = Duration::from_mins(10);
/// A pass reads every runner. It does not wait while the version is unknown, since a runner may live for a second.
const PASS_EVERY: Duration = Duration::from_secs(5);
/// Between the reads of a log that has yet to show the version.
const READ_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_mins(10)];
const MOST_IMAGES: usize = 4096;
const MOST_STALE_NODES: usize = 10;

/// A template's revision, and its image's digest. Where the node gives none, the node's name stands for it.
type Image = (String, String);

#[derive(Default)]
pub struct VersionCheck {
    next_pass: Timestamp,
    next_question: Timestamp,
    template: PresentTemplate,
    /// When a runner last showed its version, or else when the check began.
    seen_at: Option<Timestamp>,
    /// So only one runner's log is read for each image.
    images: BTreeMap<Image, Reading>,
    /// The time of the last answer for which runners were renewed.
    renewed_for: Option<Timestamp>,
}

#[derive(Default)]
struct PresentTemplate {
    revision: String,
    tagged: Option<Version>,
    freshness: Freshness,
    nodes: NodeCopies,
}

#[derive(Default)]
struct Reading {
    version: Option<Version>,
    attempts: u32,
    next_attempt: Timestamp,
}

struct Running<K> {
    runner: Arc<K>,
    image: Image,
    node: String,
    since: Timestamp,
}

impl VersionCheck {
    /// Returns when to look again.
    pub async fn run<P: CheckedPool>(&mut self, context: &ContextOf<P>, pool: &P) -> Option<Timestamp> {
        let (cluster, now, record, revision) =
            (context.cluster(), clock::now(), pool.record(), pool.revision());
        let stored = record.runner_version.clone();
        if now < self.next_pass && stored.is_some() && self.template.revision == revision {
            return Some(self.next_pass);
        }
        self.next_pass = after(now, PASS_EVERY);
        if self.template.revision != revision {
            self.template = PresentTemplate::of(cluster, pool, revision.clone());
        }
        let rollout = record.rollout.filter(|it| it.no_fallback.is_none());
        let fallback = record.proven_template.filter(|_| rollout.is_some()).map(|it| it.revision);
        let running = running(cluster, pool, &revision, fallback.as_deref());
        let read_due = self.read_a_log(cluster, &running).await;

        let seen: Vec<_> =
            running.iter().filter_map(|it| Some((it, self.images.get(&it.image)?.version?))).collect();
        for (it, version) in seen
            .iter()
            .filter(|(it, _)| it.image.0 == revision && self.template.freshness == Freshness::Cached)
        {
            self.template.nodes.note(&it.node, *version, it.since, now);
        }
        let stale = self.template.nodes.stale(now);
        let has_failed = rollout.is_some_and(|it| it.state == RolloutState::Failed);
        let seen_at = *self.seen_at.insert(self.seen_at.filter(|_| seen.is_empty()).unwrap_or(now));
        // The tag may have moved since the pool's last runner.
        let is_past = self.template.freshness == Freshness::Pulled && after(seen_at, ASK_EVERY) <= now;
        let last = stored
            .as_ref()
            .filter(|it| !is_past && (it.revision == revision || has_failed))
            .and_then(|it| Version::parse(&it.version));
        let oldest = seen.iter().map(|it| it.1).chain(stale.iter().map(|it| it.1)).min();

        let mut status = None;
        if let Some(version) = oldest.or(last).or(self.template.tagged) {
            let known =
                stored.as_ref().filter(|it| it.version == version.to_string()).and_then(|it| it.expires_at);
            let answer = self.expiry(context, pool, version).await;
            if let Some((asked_at, Some(expires_at))) = answer
                // The status says why first.
                && known == Some(expires_at)
                && warning_begins_at(expires_at) <= now
                && self.template.freshness != Freshness::Fixed
                && self.renewed_for.replace(asked_at) != Some(asked_at)
            {
                for (it, _) in seen.iter().filter(|it| it.1 == version) {
                    P::Runner::fleet(cluster).note(&it.runner.key(), |it| it.needs_renewal = true);
                }
                pool.wake(cluster);
            }
            // A version that only the previous template has must not outlast that template.
            let is_present = seen.iter().all(|(it, other)| *other != version || it.image.0 == revision);
            status = Some(RunnerVersionStatus {
                version: version.to_string(),
                expires_at: answer.map_or(known, |it| it.1),
                revision: fallback
                    .filter(|_| !is_present || oldest.is_none() && has_failed)
                    .unwrap_or(revision),
                stale_nodes: stale.into_iter().take(MOST_STALE_NODES).map(|it| it.0).collect(),
            });
        }
        if let Err(problem) = store(cluster, pool, stored.as_ref(), status.as_ref()).await {
            cluster.report(&pool.key(), &problem);
        }
        read_due
    }

    /// Returns when to read the next.
    async fn read_a_log<K: RunnerKind>(
        &mut self,
        cluster: &Cluster,
        running: &[Running<K>],
    ) -> Option<Timestamp> {
        if self.images.len() > MOST_IMAGES {
            self.images.retain(|image, _| running.iter().any(|it| it.image == *image));
        }
        let due = |images: &BTreeMap<Image, Reading>, it: &Running<K>| match images.get(&it.image) {
            Some(reading) => reading.version.is_none().then_some(reading.next_attempt),
            None => Some(Timestamp::MIN),
        };
        let unread = running.iter().filter(|it| due(&self.images, it).is_some_and(|at| at <= clock::now()));
        if let Some(oldest) = unread.min_by_key(|it| it.since) {
            let log = log::head(cluster, &*oldest.runner, RUNNER_CONTAINER).await;
            let reading = self.images.entry(oldest.image.clone()).or_default();
            reading.version = log.as_deref().and_then(Version::in_log);
            reading.attempts = reading.attempts.saturating_add(1);
            reading.next_attempt =
                after(clock::now(), doubling(READ_PAUSES[0], READ_PAUSES[1], reading.attempts));
        }
        running.iter().filter_map(|it| due(&self.images, it)).min()
    }

    /// When GitHub was asked, and its answer. `None` while it does not answer, which is no fault of the pool.
    async fn expiry<P: CheckedPool>(
        &mut self,
        context: &ContextOf<P>,
        pool: &P,
        version: Version,
    ) -> Option<(Timestamp, Option<Timestamp>)> {
        if clock::now() < self.next_question {
            return None;
        }
        let ask = || async {
            let (rest, scope) = pool.rest(context).await?;
            Ok::<_, Problem>((clock::now(), rest.runner_expiry(&scope, &version.to_string()).await?))
        };
        // A tenant's own proxy can answer in GitHub's place, so no answer passes between namespaces.
        let question = (pool.namespace_str().to_owned(), pool.scope_name(), version);
        let answer = context.cluster().expiries.try_get(question, ASK_EVERY, ask).await;
        if let Err(problem) = &answer {
            tracing::info!(pool = %pool.key(), "the runner version's expiry is not known: {}", problem.message);
            self.next_question = after(clock::now(), ASK_AGAIN_AFTER);
        }
        answer.ok()
    }
}

impl PresentTemplate {
    fn of<P: CheckedPool>(cluster: &Cluster, pool: &P, revision: String) -> Self {
        let template = runner_manifest(pool, &revision, Place::default()).template(cluster);
        let field = |name| {
            template.as_ref().and_then(|it| it.runner.get(name)).and_then(Value::as_str).unwrap_or_default()
        };
        let (image, pull_policy) = (field("image"), field("imagePullPolicy"));
        Self {
            revision,
            tagged: Version::in_tag(image),
            freshness: Freshness::of(image, pull_policy),
            nodes: NodeCopies::default(),
        }
    }
}

/// Those of the templates that serve jobs. Older ones only finish theirs.
fn running<P: CheckedPool>(
    cluster: &Cluster,
    pool: &P,
    present: &str,
    fallback: Option<&str>,
) -> Vec<Running<P::Runner>> {
    let fleet = P::Runner::fleet(cluster);
    let describe = |runner: Arc<P::Runner>| {
        let is_present = revision::is_on(&*runner, present) || pool.matches(&runner);
        let revision =
            if is_present { present } else { fallback.filter(|it| revision::is_on(&*runner, it))? };
        let pod = fleet.pod_of(&runner).filter(|_| !runner.is_deleted())?;
        let (State::Running { since }, node) = (pod.observe().state, pod.node()?) else { return None };
        let image = (revision.to_owned(), pod.image_id().unwrap_or(node).to_owned());
        Some(Running { image, node: node.to_owned(), since, runner })
    };
    fleet.runners.owned_by(pool).into_iter().filter_map(describe).collect()
}

async fn store<P: CheckedPool>(
    cluster: &Cluster,
    pool: &P,
    before: Option<&RunnerVersionStatus>,
    after: Option<&RunnerVersionStatus>,
) -> Result<(), Problem> {
    // An older CRD drops the field, as it does the pool's other news.
    let is_kept = pool.record().proven_template.is_some();
    let Some(change) =
        diff(&json!({ "runnerVersion": before }), &json!({ "runnerVersion": after })).filter(|_| is_kept)
    else {
        return Ok(());
    };
    P::store(cluster)
        .merge_status(pool, json!({ "status": change }))
        .await
        .or_problem("note a pool's runner version")
}
