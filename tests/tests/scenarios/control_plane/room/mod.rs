//! Placeholder pods hold room for a job's pod, and keep nodes warm.

mod hooks;

use std::time::Duration;

use paddock_sim::JobStatus;
use paddock_tests::{Pool, classic, merged, sleep};

use self::hooks::{Hooks, runner_template};
use crate::policy::create_policy;
use crate::prelude::*;

scenarios![
    many_jobs_share_room_for_twenty_among_cordons_and_a_restart,
    a_pool_is_told_to_hold_room_and_then_its_job_waits_instead_of_failing { own: Some(classic::values) },
    a_quota_keeps_enough_for_each_jobs_pod_and_a_missing_priority_class_is_named,
    a_runner_whose_room_a_tenant_has_taken_is_replaced,
    a_job_on_other_nodes_than_its_runner_waits_for_room_there,
    a_warm_node_gives_way_to_any_pod_and_to_another_pools_job;
    in memory:
    placeholders_keep_nodes_warm_within_their_cap_and_never_outlive_their_pool,
];

const PURPOSE: &str = "paddock.run/placeholder";

fn fit_to_cluster(s: &Scenario) -> Result<()> {
    create_policy(s, "fit", &json!({"poolSelector": {}, "capacity": {"fitToCluster": true}})).map(drop)
}

fn fitted_set<'a>(s: &'a Scenario, template: &Value, min: u32) -> Result<Pool<'a>> {
    fit_to_cluster(s)?;
    s.allow_plain_sets()?;
    s.create("ci", &json!({"template": template, "minRunners": min}))
}

fn wait_for_placeholders(s: &Scenario, purpose: &str, count: usize) -> Result<Vec<Object>> {
    eventually(|| {
        let mut pods = s.api.list(kinds::PODS)?;
        pods.retain(|it| it.label(PURPOSE) == purpose);
        ensure!(pods.len() == count, "the {purpose} placeholders are {:?}, not {count}", names(&pods));
        Ok(pods)
    })
}

fn add_tenant(s: &Scenario, name: &str, cpu: &str, spec: &Value) -> Result<()> {
    let container = json!({"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}});
    let spec = merged(spec, &json!({"containers": [container], "terminationGracePeriodSeconds": 0}));
    s.api.create(kinds::PODS, &json!({"metadata": {"name": name}, "spec": spec}))?;
    eventually(|| s.api.get(kinds::PODS, name)?.is("Ready").then_some(()).context("the tenant does not run"))
}

/// Waits until just so many jobs run in their pods.
fn running(hooks: &mut Hooks, count: usize) -> Result<Vec<(i64, String)>> {
    eventually(|| match hooks.start_jobs() {
        Ok(jobs) if jobs.len() != count => anyhow::bail!("{} jobs run, not {count}", jobs.len()),
        outcome => Ok(outcome),
    })?
}

fn many_jobs_share_room_for_twenty_among_cordons_and_a_restart(s: &Scenario) -> Result<()> {
    let count: usize = std::env::var("PADDOCK_ROOM_JOBS").map_or(Ok(50), |it| it.parse())?;
    let placement = s.add_node_group(&["--count=5", "--cpu=9"])?;
    let nodes =
        eventually(|| Some(s.nodes_of_group()?).filter(|it| it.len() == 5).context("nodes are missing"))?;
    // A runner would preempt these, if there were no placeholder to take first.
    s.cluster
        .api
        .create(kinds::PRIORITY_CLASSES, &json!({"metadata": {"name": s.api.namespace()}, "value": -1}))?;
    for node in &nodes {
        add_tenant(
            s,
            node.name(),
            "1",
            &json!({"nodeName": node.name(), "priorityClassName": s.api.namespace()}),
        )?;
    }
    let set = fitted_set(s, &runner_template(s, "500m", "1500m", &placement)?, 0)?;
    let (jobs, mut hooks) = (set.queue(set.job().hold().count(count.try_into()?))?, Hooks::new(s));
    running(&mut hooks, 20)?;

    let cordon = |turn: usize, is_cordoned: bool| {
        s.cluster.api.patch(
            kinds::NODES,
            nodes[turn % 5].name(),
            &json!({"spec": {"unschedulable": is_cordoned}}),
        )
    };
    for done in 0..count {
        let oldest = eventually(|| match hooks.start_jobs() {
            Ok(jobs) => jobs.into_iter().next().map(Ok).context("no job's pod runs"),
            Err(rejection) => Ok(Err(rejection)),
        })?;
        hooks.finish(&oldest?)?;
        if done % 7 == 0 {
            cordon(done / 7 + 4, false)?;
            cordon(done / 7, true)?;
        }
        if done == count / 3 {
            s.paddock.kill(Component::Controller);
            s.paddock.start(Component::Controller)?;
        }
        if done % 10 == 9 {
            // No job ends meanwhile, so one whose room was not held would wait for ever.
            eventually(|| {
                let begun =
                    s.github.state()?.jobs.iter().filter(|it| it.status == JobStatus::InProgress).count();
                let running = hooks.start_jobs()?.len();
                ensure!(running == begun, "only {running} of {begun} jobs have a pod that runs");
                Ok(())
            })?;
        }
    }
    s.github.wait_until_passed(&jobs)?;

    let changes = s.history.changes();
    let mut real_pods =
        changes.iter().filter(|it| it.kind == kinds::PODS && it.object.label(PURPOSE).is_empty());
    let preempted = real_pods.find(|it| it.object.condition("DisruptionTarget").is_some());
    ensure!(preempted.is_none(), "{:?} was preempted", preempted.map(|it| it.object.name()));
    nodes.iter().try_for_each(|it| s.api.delete(kinds::PODS, it.name()))
}

fn a_pool_is_told_to_hold_room_and_then_its_job_waits_instead_of_failing(s: &Scenario) -> Result<()> {
    let placement = s.add_node_group(&["--cpu=4"])?;
    let pool = s.deploy_set("ci", 2, &json!({"template": runner_template(s, "1", "3", &placement)?}))?;
    assert_mentions(&pool.wait_for_warning("JobRoomNotHeld")?, &["capacity.fitToCluster"]);
    pool.wait_for_runners(2)?;
    let ((job, _), mut hooks) = (pool.start_long_job()?, Hooks::new(s));
    assert_eq!(running(&mut hooks, 1).map_err(|it| it.to_string()), Err("OutOfcpu".into()));
    pool.edit(&json!({"replicas": 0}))?;
    s.github.finish(&[job])?;
    s.nothing_left()?;

    fit_to_cluster(s)?;
    pool.edit(&json!({"replicas": 2}))?;
    let jobs = pool.queue(pool.job().hold().count(2))?;
    assert_mentions(
        &pool.wait_for_warning("Unschedulable")?,
        &["-placeholder has no node", "Insufficient cpu"],
    );
    for _ in &jobs {
        let job = running(&mut hooks, 1)?.remove(0);
        hooks.finish(&job)?;
    }
    s.github.wait_until_passed(&jobs).map(drop)
}

fn a_quota_keeps_enough_for_each_jobs_pod_and_a_missing_priority_class_is_named(s: &Scenario) -> Result<()> {
    s.api.create(
        kinds::QUOTAS,
        &json!({"metadata": {"name": "team"}, "spec": {"hard": {"requests.cpu": "12"}}}),
    )?;
    eventually(|| {
        s.api.get(kinds::QUOTAS, "team")?.pointer("/status/used").map(drop).context("it is not in force")
    })?;
    let placement = s.add_node_group(&["--cpu=99"])?;
    let set = fitted_set(s, &runner_template(s, "1", "3", &placement)?, 0)?;
    let (jobs, mut hooks) = (set.queue(set.job().hold().count(3))?, Hooks::new(s));
    let first = running(&mut hooks, 2)?;
    assert_mentions(&set.wait_for_problem("PodRefused")?, &["ResourceQuota team", "requests.cpu"]);
    first.iter().try_for_each(|job| hooks.finish(job))?;
    let last = running(&mut hooks, 1)?.remove(0);
    hooks.finish(&last)?;
    s.github.wait_until_passed(&jobs)?;

    s.expect(Exception::ForbiddenRequests);
    s.paddock.upgrade(
        &json!({"runnerNamespaces": [s.api.namespace()], "priorityClasses": {"prefix": "absent"}}),
    )?;
    assert_mentions(
        &set.wait_for_warning("JobRoomNotHeld")?,
        &["no PriorityClass with name absent-placeholder"],
    );
    set.run_jobs(1)
}

fn a_runner_whose_room_a_tenant_has_taken_is_replaced(s: &Scenario) -> Result<()> {
    let placement =
        s.add_node_group(&["--cpu=4", "--max-count=2", "--boot-seconds=1", "--empty-seconds=1"])?;
    let set = fitted_set(s, &runner_template(s, "1", "3", &placement)?, 1)?;
    let first = set.wait_for_runners(1)?.remove(0);
    add_tenant(s, "tenant", "2", &placement)?;
    s.api.wait_until_gone(kinds::PODS, first.name())?;
    let second = set.wait_for_runners(1)?.remove(0);
    assert_ne!(second["spec"]["nodeName"], first["spec"]["nodeName"]);
    assert_eq!(wait_for_placeholders(s, "job-pod", 1)?[0].owner(), second.name());

    set.delete()?;
    eventually(|| (s.nodes_of_group()?.len() == 1).then_some(()).context("the added node stays"))?;
    s.api.delete(kinds::PODS, "tenant")
}

fn a_job_on_other_nodes_than_its_runner_waits_for_room_there(s: &Scenario) -> Result<()> {
    let job_nodes = s.add_node_group(&["--cpu=3"])?;
    let mut template = runner_template(s, "1", "3", &json!({}))?;
    template["spec"]["containers"][0]["env"][2]["name"] = "NO_CLAIM".into();
    let job = json!({"containers": [{"name": "$job", "resources": {"requests": {"cpu": 3}}}]});
    let yaml = json!({"spec": merged(&job_nodes, &job)}).to_string();
    s.api.patch(kinds::CONFIG_MAPS, hooks::CONFIG_MAP, &json!({"data": {"job.yaml": yaml}}))?;
    let set = fitted_set(s, &template, 0)?;
    let (jobs, mut hooks) = (set.queue(set.job().hold().count(2))?, Hooks::new(s));
    for _ in &jobs {
        let job = running(&mut hooks, 1)?.remove(0);
        assert_eq!(s.github.state()?.jobs.iter().filter(|it| it.status == JobStatus::InProgress).count(), 1);
        hooks.finish(&job)?;
    }
    s.github.wait_until_passed(&jobs).map(drop)
}

fn a_warm_node_gives_way_to_any_pod_and_to_another_pools_job(s: &Scenario) -> Result<()> {
    let placement = s.add_node_group(&["--cpu=4"])?;
    let template = pod_template(&json!({"resources": {"requests": {"cpu": "2"}}}), &placement);
    s.serve("warm", &json!({"template": template, "policy": {"warm": {"targetWait": "5s"}}}))?;
    let policy = json!({"capacity": {"fitToCluster": true}});
    let set =
        s.serve("ci", &json!({"template": runner_template(s, "1", "3", &placement)?, "policy": policy}))?;
    // A forecast takes minutes to learn, so this writes its wish in the listener's place.
    s.paddock.kill(Component::Listener);
    let wish = json!({"assigned": 0, "warm": {"forNewRuns": 2, "placeholders": 2}}).to_string();
    s.api.patch(kinds::POOLS, "warm", &json!({"metadata": {"annotations": {"paddock.run/jobs": wish}}}))?;
    let wait_until_warm = |count| {
        eventually(|| {
            let ready = wait_for_placeholders(s, "warm-node", 2)?.iter().filter(|it| it.is("Ready")).count();
            (ready == count).then_some(()).context("the node is not warm")
        })
    };
    wait_until_warm(2)?;
    add_tenant(s, "tenant", "2", &placement)?;
    wait_until_warm(1)?;
    s.api.delete(kinds::PODS, "tenant")?;
    wait_until_warm(2)?;

    s.api.patch(kinds::POOLS, "ci", &json!({"spec": {"replicas": 1}}))?;
    set.wait_for_runners(1)?;
    s.paddock.start(Component::Listener)
}

fn placeholders_keep_nodes_warm_within_their_cap_and_never_outlive_their_pool(s: &Scenario) -> Result<()> {
    let values = |seconds: &str| {
        let template = json!({"metadata": {"annotations": {"sim.paddock.run/pull-seconds": seconds}}});
        json!({"template": template, "policy": {"warm": {"targetWait": "5s", "maxIdle": 8}}})
    };
    let set = s.serve("ci", &values("90"))?;
    let bursts = |count, size| {
        (0..count).try_for_each(|_| {
            set.run(set.job().count(size).run("sleep 5"))?;
            sleep(Duration::from_mins(3));
            anyhow::Ok(())
        })
    };
    bursts(4, 12)?;
    set.wait_for_runners(8)?;
    wait_for_placeholders(s, "warm-node", 0)?;

    // From here on, every runner starts as it would on a node that has its image.
    s.serve("ci", &values("3"))?;
    bursts(1, 20)?;
    set.wait_for_runners(2)?;
    let pods = wait_for_placeholders(s, "warm-node", 6)?;
    assert!(pods.iter().all(|it| it["spec"]["priority"] == -10 && it["spec"]["preemptionPolicy"] == "Never"));
    assert_eq!(s.github.state()?.runners.len(), 2);

    let restored =
        json!({"metadata": {"name": "restored", "labels": {PURPOSE: "warm-node"}}, "spec": pods[0]["spec"]});
    s.api.create(kinds::PODS, &restored)?;
    s.api.wait_until_gone(kinds::PODS, "restored")?;
    let quota = json!({"metadata": {"name": "team"}, "spec": {"hard": {"pods": "9"}}});
    s.api.create(kinds::QUOTAS, &quota)?;
    s.api.patch(
        kinds::QUOTAS,
        "team/status",
        &json!({"status": {"hard": {"pods": "9"}, "used": {"pods": "8"}}}),
    )?;
    s.api.delete_with(kinds::PODS, pods[1].name(), &json!({"gracePeriodSeconds": 0}))?;
    assert_mentions(&set.wait_for_warning("PlaceholderRefused")?, &["ResourceQuota team"]);
    s.api.delete(kinds::QUOTAS, "team")?;
    wait_for_placeholders(s, "warm-node", 6)?;

    sleep(Duration::from_hours(1));
    assert!(s.api.list(kinds::PODS)?.is_empty());
    bursts(1, 8)?;
    wait_for_placeholders(s, "warm-node", 6)?;
    s.uninstall("ci")?;
    assert!(s.api.list(kinds::PODS)?.is_empty());
    Ok(())
}
