//! Creates runners, under names that make it safe to try again.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use kube::api::ObjectMeta;
use paddock_api::names::{annotation, label};
use paddock_api::{EphemeralRunner, EphemeralRunnerSet, Problem};
use paddock_engine::naming;
use paddock_engine::pool::Member;

use super::WRITES_AT_ONCE;
use super::members::revision;
use crate::cluster::{Object, OrProblem};
use crate::context::Context;
use crate::runner;

/// Between batches the pool looks again, so it notices a lowered target or the first failures.
const BATCH: usize = 128;

#[derive(Default)]
pub struct NewRunners {
    next_sequence: u64,
    /// Creates that failed, and may yet have happened. Their names are used again before any new one.
    unconfirmed: BTreeSet<u64>,
}

impl NewRunners {
    pub fn after(made: u64) -> Self {
        Self { next_sequence: made, unconfirmed: BTreeSet::new() }
    }

    pub fn made(&self) -> u64 {
        self.next_sequence
    }

    pub fn saw(&mut self, members: &[Member]) {
        for member in members {
            self.unconfirmed.remove(&member.sequence);
            self.next_sequence = self.next_sequence.max(member.sequence.saturating_add(1));
        }
    }

    pub async fn create(
        &mut self,
        context: &Context,
        pool: &EphemeralRunnerSet,
        count: usize,
    ) -> Result<(), Problem> {
        let sequences: Vec<_> = (0..count.min(BATCH)).map(|_| self.take_sequence()).collect();
        let creations = stream::iter(sequences).map(|sequence| async move {
            let runner = runner_manifest(pool, sequence);
            let created = context.runners.create(&runner.key(), &runner).await;
            // Sooner than the watch would.
            context.queues.runners.wake(runner.key());
            (sequence, created)
        });

        let mut outcome = Ok(());
        for (sequence, created) in creations.buffer_unordered(WRITES_AT_ONCE).collect::<Vec<_>>().await {
            if created.is_err() {
                self.unconfirmed.insert(sequence);
                outcome = outcome.and(created.map(drop));
            }
        }
        outcome.or_problem("create an EphemeralRunner")
    }

    fn take_sequence(&mut self) -> u64 {
        self.unconfirmed.pop_first().unwrap_or_else(|| {
            let sequence = self.next_sequence;
            self.next_sequence = sequence.saturating_add(1);
            sequence
        })
    }
}

pub fn runner_manifest(pool: &EphemeralRunnerSet, sequence: u64) -> EphemeralRunner {
    let extra = pool.spec.ephemeral_runner_metadata.clone().unwrap_or_default();
    let (mut labels, mut annotations) = (extra.labels, extra.annotations);
    labels.extend(pool.labels().clone());
    labels.insert(label::COMPONENT.into(), "runner".into());
    for key in [annotation::RUNNER_GROUP_NAME, annotation::SCALE_SET_NAME] {
        annotations.extend(pool.annotation(key).map(|value| (key.to_owned(), value.to_owned())));
    }
    annotations.insert(annotation::PATCH_ID.into(), pool.spec.patch_id.to_string());
    annotations.insert(annotation::REVISION.into(), revision(&pool.spec.ephemeral_runner_spec));
    annotations.insert(annotation::SEQUENCE.into(), sequence.to_string());

    EphemeralRunner {
        metadata: ObjectMeta {
            name: Some(naming::runner(pool.name_str(), pool.uid_str(), sequence)),
            namespace: pool.namespace(),
            labels: Some(labels),
            annotations: Some(annotations),
            finalizers: Some(runner::FINALIZERS.map(String::from).into()),
            owner_references: pool.as_owner(),
            ..ObjectMeta::default()
        },
        spec: pool.spec.ephemeral_runner_spec.clone(),
        status: None,
    }
}
