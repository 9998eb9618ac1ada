//! The user's limit holds whatever becomes of the objects between the user's and the pods.

use paddock_tests::cluster::Kind;
use paddock_tests::{Pool, classic};

use crate::prelude::*;

scenarios![
    a_restored_namespace_keeps_its_runners_and_its_limits { own: Some(classic::values) },
    a_deployment_whose_replica_set_is_deleted_keeps_its_size { own: Some(classic::values) };
    in memory:
    a_pool_that_is_deleted_or_edited_by_hand_keeps_the_limit,
];

/// As a backup tool creates it again: with a new UID, and without owners or a status.
fn restore(s: &Scenario, kind: Kind, object: &Object) -> Result<()> {
    let mut copy = Value::clone(object);
    let fields = ["name", "labels", "annotations", "finalizers"];
    copy["metadata"] = fields.into_iter().map(|it| (it, object["metadata"][it].clone())).collect();
    copy["status"] = Value::Null;
    s.api.create(kind, &copy).map(drop)
}

fn remove_by_force(s: &Scenario, kind: Kind, name: &str) -> Result<()> {
    s.api.patch(kind, name, &json!({"metadata": {"finalizers": null}}))?;
    s.api.delete(kind, name)?;
    s.api.wait_until_gone(kind, name)
}

fn disown(s: &Scenario, kind: Kind, object: &Object) -> Result<()> {
    s.api.patch(kind, object.name(), &json!({"metadata": {"ownerReferences": null}})).map(drop)
}

fn a_restored_namespace_keeps_its_runners_and_its_limits(s: &Scenario) -> Result<()> {
    s.expect(Exception::ForgedObjects);
    s.allow_plain_sets()?;
    let pools = [
        s.create("ci", &json!({"minRunners": 2, "maxRunners": 2}))?,
        s.deploy("deployment", 2, &json!({}))?,
        s.deploy_set("set", 2, &json!({}))?,
    ];
    pools.iter().try_for_each(|pool| pool.wait_for_runners(2).and_then(|_| pool.wait_until_ready()))?;
    s.paddock.stop(Component::Controller)?;

    // The pods and their Secrets stay, as if their copies had started already.
    for kind in [kinds::PODS, kinds::SECRETS] {
        s.api.list(kind)?.iter().try_for_each(|object| disown(s, kind, object))?;
    }
    let from_the_bottom = [
        kinds::RUNNERS,
        kinds::CLASSIC_RUNNERS,
        kinds::POOLS,
        kinds::REPLICA_SETS,
        kinds::SCALE_SETS,
        kinds::RUNNER_DEPLOYMENTS,
        kinds::RUNNER_SETS,
    ];
    for kind in from_the_bottom {
        for object in s.api.list(kind)? {
            remove_by_force(s, kind, object.name())?;
            restore(s, kind, &object)?;
        }
    }
    s.paddock.start(Component::Controller)?;

    for pool in &pools {
        pool.wait_until_ready()?;
        pool.wait_for_runners(2)?;
    }
    assert_eq!(s.history.objects(kinds::PODS).len(), 6, "no runner was added or replaced");
    pools.iter().try_for_each(|pool| pool.run_jobs(1))?;
    pools[0].edit(&json!({"minRunners": 0, "maxRunners": 0}))?;
    pools[1..].iter().try_for_each(|pool| pool.edit(&json!({"replicas": 0})))?;
    s.nothing_left()
}

fn a_pool_that_is_deleted_or_edited_by_hand_keeps_the_limit(s: &Scenario) -> Result<()> {
    s.expect(Exception::ForgedObjects);
    let set = s.serve("ci", &json!({"minRunners": 2, "maxRunners": 2}))?;
    let (job, busy) = set.start_long_job()?;
    let pool =
        || s.api.list(kinds::POOLS)?.into_iter().find(|it| !it.is_deleting()).context("there is no pool");
    let settle = |set: &Pool| {
        eventually(|| {
            let (pools, runners) = (s.api.list(kinds::POOLS)?, s.api.list(kinds::RUNNERS)?);
            let is_in_the_pool =
                |it: &Object| it["metadata"]["ownerReferences"][0]["uid"] == pools[0]["metadata"]["uid"];
            ensure!(pools.len() == 1 && !pools[0].is_deleting(), "the pools are {:?}", names(&pools));
            ensure!(runners.iter().all(is_in_the_pool), "a runner is outside the pool");
            Ok(())
        })?;
        set.wait_for_runners(2).and_then(|_| set.wait_until_ready())
    };

    s.api.delete(kinds::POOLS, pool()?.name())?;
    settle(&set)?;
    s.api.delete_with(kinds::POOLS, pool()?.name(), &json!({"propagationPolicy": "Orphan"}))?;
    settle(&set)?;
    let mut copy = Value::clone(&*pool()?);
    copy["metadata"]["name"] = "restored".into();
    restore(s, kinds::POOLS, &serde_json::from_value(copy)?)?;
    settle(&set)?;

    s.paddock.stop(Component::Listener)?;
    let edited = s.api.patch(kinds::POOLS, pool()?.name(), &json!({"spec": {"replicas": 9}}))?;
    eventually(|| {
        ensure!(
            pool()?["status"]["observedGeneration"] == edited["metadata"]["generation"],
            "the edit is unseen"
        );
        Ok(())
    })?;
    s.paddock.start(Component::Listener)?;

    assert_still_running(s, &busy)?;
    s.github.finish(&[job])?;
    assert_eq!(s.history.peak(kinds::PODS), 2);
    Ok(())
}

fn a_deployment_whose_replica_set_is_deleted_keeps_its_size(s: &Scenario) -> Result<()> {
    let deployment = s.deploy("ci", 2, &json!({}))?;
    deployment.wait_for_runners(2)?;
    let (job, busy) = deployment.start_long_job()?;
    s.api.delete(kinds::REPLICA_SETS, s.api.list(kinds::REPLICA_SETS)?[0].name())?;
    eventually(|| {
        let (sets, runner) = (s.api.list(kinds::REPLICA_SETS)?, s.api.get(kinds::CLASSIC_RUNNERS, &busy)?);
        let is_its = |set: &Object| set["metadata"]["uid"] == runner["metadata"]["ownerReferences"][0]["uid"];
        sets.iter().any(is_its).then_some(()).context("the busy runner is in no pool")
    })?;
    deployment.run_jobs(1)?;
    s.github.finish(&[job])?;
    assert_eq!(s.history.peak(kinds::PODS), 2);
    Ok(())
}
