//! What Argo CD and Flux do: mark the user's manifests, and apply them again and again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use paddock_tests::cluster::Kind;
use paddock_tests::merged;

use super::made_by_paddock;
use crate::prelude::*;

const SYNC_EVERY: Duration = Duration::from_millis(500);

pub fn tracked(manifest: &Value) -> Value {
    let marks = json!({
        "labels": {"argocd.argoproj.io/instance": "ci", "kustomize.toolkit.fluxcd.io/name": "ci"},
        "annotations": {"argocd.argoproj.io/tracking-id": "ci:runners", "kustomize.toolkit.fluxcd.io/prune": "on"},
    });
    merged(manifest, &json!({"metadata": marks}))
}

/// Runs `steps` meanwhile. A field that anybody else has changed fails the next apply, as a conflict.
pub fn while_syncing(
    s: &Scenario,
    manifests: &[(Kind, Value)],
    steps: impl FnOnce() -> Result<()>,
) -> Result<()> {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let (api, stopped) = (&s.api, AtomicBool::new(false));
    let sync = || manifests.iter().try_for_each(|(kind, it)| api.apply(*kind, it).map(drop).context("drift"));
    std::thread::scope(|scope| {
        let syncing = scope.spawn(|| {
            while !stopped.load(Ordering::Relaxed) {
                sync()?;
                std::thread::sleep(SYNC_EVERY);
            }
            sync()
        });
        let stop = Stop(&stopped);
        let outcome = steps();
        drop(stop);
        outcome.and(syncing.join().map_err(|_| anyhow::anyhow!("syncing panicked"))?)
    })
}

/// Each of these kinds must have had a child.
pub fn assert_no_child_is_tracked(s: &Scenario, children: &[Kind]) {
    for kind in children {
        let made = made_by_paddock(s, *kind);
        assert!(!made.is_empty(), "Paddock made no {}", kind.plural);
        for child in made {
            let marks = json!([child["metadata"]["labels"], child["metadata"]["annotations"]]).to_string();
            assert!(!marks.contains("argoproj") && !marks.contains("fluxcd"), "{} has {marks}", child.name());
        }
    }
}
