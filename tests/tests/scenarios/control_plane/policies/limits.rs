//! What lowers and raises a pool's limits: a suspension, a timetable, a lack of room.

use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use paddock_sim::JobStatus;
use paddock_tests::{Pool, classic};

use crate::autoscaler::autoscale;
use crate::policy::create_policy;
use crate::prelude::*;

scenarios![
    the_capacity_follows_the_quota_down_and_up;
    in memory:
    a_suspended_pool_finishes_its_jobs_and_takes_no_more { own: Some(classic::values) },
    a_timetable_moves_the_limits_of_each_kind_of_pool { own: Some(classic::values) },
    a_pool_shows_the_limits_of_its_autoscaler_while_it_has_one { own: Some(classic::values) },
    jobs_without_a_node_are_left_to_other_clusters,
];

const SUSPENDED: &str = "paddock.run/suspended";

fn wait_for_capacity(set: &Pool, capacity: usize) -> Result<()> {
    eventually(|| {
        let told = set.at_github()?.capacity;
        ensure!(told == Some(capacity), "GitHub was told {told:?}, not {capacity}");
        Ok(())
    })
}

fn wait_for_ready_reason(pool: &Pool, reason: &str) -> Result<()> {
    eventually(|| {
        let ready = pool.object()?.condition("Ready").context("no condition")?;
        ensure!(ready["status"] == "True" && ready["reason"] == reason, "{} has {ready:?}", pool.name);
        Ok(())
    })
}

fn wait_for_status(pool: &Pool, field: &str, expected: &Value) -> Result<()> {
    eventually(|| {
        let found = pool.object()?["status"][field].clone();
        ensure!(found == *expected, "{} has the {field} {found}, not {expected}", pool.name);
        Ok(())
    })
}

fn a_suspended_pool_finishes_its_jobs_and_takes_no_more(s: &Scenario) -> Result<()> {
    let pools = [s.serve("ci", &json!({"minRunners": 1}))?, s.deploy("classic", 2, &json!({}))?];
    let annotate = |value: Value| {
        let patch = json!({"metadata": {"annotations": {SUSPENDED: value}}});
        s.api.patch(kinds::SCALE_SETS, "ci", &patch)?;
        s.api.patch(kinds::RUNNER_DEPLOYMENTS, "classic", &patch)
    };
    let running = pools.iter().map(Pool::start_long_job).collect::<Result<Vec<_>>>()?;
    annotate("node upgrade".into())?;
    s.install("ci", &json!({"minRunners": 2}))?;
    wait_for_capacity(&pools[0], 0)?;

    let mut waiting = Vec::new();
    for (pool, (job, busy)) in pools.iter().zip(running) {
        wait_for_ready_reason(pool, "Suspended")?;
        assert_mentions(&pool.wait_for_warning("Suspended")?, &["node upgrade", "paddock resume"]);
        assert_eq!(names(&pool.wait_for_runners(1)?), [busy]);
        wait_for_status(pool, "runnersByStage", &json!({"busy": 1}))?;
        waiting.extend(pool.queue(pool.job())?);
        s.github.finish(&[job])?;
    }
    s.nothing_left()?;

    // It holds for the scale set too, although the chart's own policy governs that.
    let policy = create_policy(s, "maintenance", &json!({"poolSelector": {}, "suspend": true}))?;
    policy.wait_until_ready()?;
    assert_eq!(annotate(Value::Null)?.count("/metadata/generation"), 1);
    for pool in &pools {
        eventually(|| pool.wait_for_warning("Suspended")?.find("maintenance").context("it names no policy"))?;
    }
    let suspended = json!({
        "minRunners": 0, "maxRunners": 0, "limitedBy": "Suspension", "policy": "maintenance", "suspendedBy": "maintenance",
    });
    wait_for_status(
        &pools[0],
        "effectiveLimits",
        &paddock_tests::merged(&suspended, &json!({"policy": "ci"})),
    )?;
    wait_for_status(&pools[1], "effectiveLimits", &suspended)?;
    for job in &waiting {
        assert_eq!(s.github.job(*job)?.status, JobStatus::Queued);
    }

    policy.delete()?;
    wait_for_status(
        &pools[0],
        "effectiveLimits",
        &json!({"minRunners": 2, "limitedBy": "Spec", "policy": "ci"}),
    )?;
    wait_for_status(
        &pools[1],
        "effectiveLimits",
        &json!({"minRunners": 2, "maxRunners": 2, "limitedBy": "Spec"}),
    )?;
    s.github.wait_until_passed(&waiting)?;
    wait_for_ready_reason(&pools[0], "Listening")?;
    wait_for_ready_reason(&pools[1], "Serving")
}

fn a_pool_shows_the_limits_of_its_autoscaler_while_it_has_one(s: &Scenario) -> Result<()> {
    let pools = [s.deploy("first", 0, &json!({}))?, s.deploy("second", 0, &json!({}))?];
    let wait_for_maxima = |maxima: [u32; 2]| {
        pools.iter().zip(maxima).try_for_each(|(pool, max)| {
            let limits = json!({"minRunners": 0, "maxRunners": max, "limitedBy": "Spec"});
            wait_for_status(pool, "effectiveLimits", &limits)
        })
    };
    // None of these steps changes a pool's replicas, so only the autoscaler can wake it.
    let autoscaler = autoscale(s, "first", &json!({"maxReplicas": 4}))?;
    wait_for_maxima([4, 0])?;
    autoscaler.edit(&json!({"maxReplicas": 6}))?;
    wait_for_maxima([6, 0])?;
    autoscaler.edit(&json!({"scaleTargetRef": {"name": "second"}}))?;
    wait_for_maxima([0, 6])?;
    autoscaler.delete()?;
    wait_for_maxima([0, 0])
}

/// A daily window of an hour in Kathmandu, which keeps one odd offset all year.
fn hour_from(start: Timestamp, name: &str, limits: &Value) -> Result<Value> {
    let kathmandu = Offset::from_seconds(5 * 3600 + 45 * 60)?;
    let clock = |time| kathmandu.to_datetime(time).strftime("%T").to_string();
    let times = json!({"name": name, "start": clock(start), "end": clock(start + 1.hour())});
    Ok(paddock_tests::merged(&times, limits))
}

fn a_timetable_moves_the_limits_of_each_kind_of_pool(s: &Scenario) -> Result<()> {
    let set = s.serve("ci", &json!({"maxRunners": 1, "policy": {"create": false}}))?;
    let (scaled, fixed) = (s.deploy("scaled", 0, &json!({}))?, s.deploy_set("fixed", 4, &json!({}))?);
    let autoscaler = autoscale(s, "scaled", &json!({"maxReplicas": 1}))?;
    autoscaler.wait_until_ready()?;
    let wait_for_runners = |counts: [usize; 3]| {
        [&set, &scaled, &fixed]
            .into_iter()
            .zip(counts)
            .try_for_each(|(it, n)| it.wait_for_runners(n).map(drop))
    };
    wait_for_runners([0, 0, 4])?;

    // Nothing but a timer opens this window.
    let opens = paddock_clock::now() + 3.seconds();
    let rush = hour_from(opens, "rush", &json!({"minRunners": 2, "maxRunners": 3}))?;
    let timetable = json!({"timeZone": "Asia/Kathmandu", "windows": [rush]});
    let policy = create_policy(s, "hours", &json!({"poolSelector": {}, "timetable": timetable}))?;
    wait_for_runners([2, 2, 3])?;
    wait_for_capacity(&set, 3)?;
    let status = policy.object()?["status"].clone();
    assert_eq!(status["activeWindow"], json!({"name": "rush", "minRunners": 2, "maxRunners": 3}));
    assert_eq!(status["nextChangeTime"], (opens + 1.hour()).strftime("%FT%TZ").to_string());

    for (pool, min) in [(&set, 2), (&scaled, 2), (&fixed, 3)] {
        let limits = json!({
            "minRunners": min, "maxRunners": 3, "limitedBy": "Timetable",
            "policy": "hours", "window": "rush", "nextChangeTime": status["nextChangeTime"],
        });
        wait_for_status(pool, "effectiveLimits", &limits)?;
        wait_for_status(pool, "runnersByStage", &json!({"idle": min}))?;
    }

    let closed = hour_from(opens, "closed", &json!({"maxRunners": 0}))?;
    policy.edit(&json!({"timetable": {"windows": [closed, rush]}}))?;
    for pool in [&set, &scaled, &fixed] {
        assert_mentions(&pool.wait_for_warning("ClosedByTimetable")?, &["closed", "hours"]);
    }
    s.nothing_left()?;

    // And nothing but a timer closes this one.
    let ending =
        hour_from(paddock_clock::now() + 3.seconds() - 1.hour(), "closed", &json!({"maxRunners": 0}))?;
    policy.edit(&json!({"timetable": {"windows": [ending]}}))?;
    wait_for_runners([0, 0, 4])?;
    wait_for_capacity(&set, 1)?;
    assert_eq!(fixed.object()?.count("/metadata/generation"), 1);

    // A minimum that the pool's own maximum will cut is named before its window opens.
    let later = hour_from(opens + 2.hours(), "later", &json!({"minRunners": 5}))?;
    policy.edit(&json!({"timetable": {"windows": [later]}}))?;
    for (object, setting) in [(&set, "maxRunners is 1"), (&autoscaler, "maxReplicas is 1")] {
        assert_mentions(&object.wait_for_warning("SettingWithoutEffect")?, &["later", "5 runners", setting]);
    }
    Ok(())
}

fn fitting(values: &Value) -> Value {
    let policy = json!({"maxRunners": 20, "policy": {"capacity": {"fitToCluster": true, "grace": "3s"}}});
    paddock_tests::merged(&policy, values)
}

fn the_capacity_follows_the_quota_down_and_up(s: &Scenario) -> Result<()> {
    s.expect(Exception::ForbiddenRequests);
    let quota = |pods: &str| json!({"metadata": {"name": "pods"}, "spec": {"hard": {"pods": pods}}});
    s.api.create(kinds::QUOTAS, &quota("2"))?;
    let set = s.serve("ci", &fitting(&json!({})))?;
    let jobs = set.queue(set.job().count(5).hold())?;
    wait_for_capacity(&set, 2)?;
    assert_mentions(&set.wait_for_warning("CapacityLimited")?, &["capacity of 2"]);

    s.api.patch(kinds::QUOTAS, "pods", &quota("50"))?;
    wait_for_capacity(&set, 20)?;
    set.wait_for_runners(5)?;
    s.github.finish(&jobs)?;
    s.nothing_left()
}

fn jobs_without_a_node_are_left_to_other_clusters(s: &Scenario) -> Result<()> {
    let with_room =
        |pods: &str| pod_template(&json!({}), &json!({"nodeSelector": {"sim.paddock.run/room": pods}}));
    let set = s.serve("ci", &fitting(&json!({"template": with_room("2")})))?;
    let mut jobs = set.queue(set.job().count(4).hold())?;
    wait_for_capacity(&set, 2)?;

    s.paddock.kill(Component::Controller);
    s.paddock.start(Component::Controller)?;
    jobs.extend(set.queue(set.job().count(3).hold())?);
    // Two runners have jobs, and one waits to find out when there is room.
    eventually(|| {
        let pods = set.pods()?;
        ensure!(pods.len() == 3, "the pods are {:?}", names(&pods));
        Ok(())
    })?;
    assert_eq!(set.at_github()?.assigned_jobs, 4, "no job was taken once the capacity was lowered");

    set.edit(&json!({"template": with_room("99")}))?;
    wait_for_capacity(&set, 20)?;
    s.github.finish(&jobs)?;
    s.nothing_left()
}
