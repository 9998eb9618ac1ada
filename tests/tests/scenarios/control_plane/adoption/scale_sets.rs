//! Scale sets pass from ARC to Paddock and back, and never have two masters.

use paddock_sim::NewJobs;
use paddock_tests::cluster::Api;
use paddock_tests::merged;

use super::gitops::{assert_no_child_is_tracked, while_syncing};
use super::left_scale_set::{Era, LATER_FINALIZER, Left, RELEASE_FINALIZER, custom, leave};
use super::{arc, assert_adopted, made_by_paddock, wait_until_standing_by};
use crate::prelude::*;

scenarios![
    scale_sets_of_any_version_are_adopted_with_their_runners_and_given_back,
    with_namespaced_rights_an_arc_that_is_out_of_sight_is_still_noticed,
    two_installations_work_side_by_side_beside_an_arc_for_other_namespaces;
    in memory:
    a_strangers_pod_stops_nothing_and_an_arc_that_nobody_named_is_still_noticed,
    standing_by_for_an_arc_that_does_not_work_is_a_fault,
];

fn arcs_namespace(s: &Scenario) -> Result<Api> {
    s.put_secret("login", &json!({"github_token": s.github.token}))?;
    s.cluster.api.create_namespace(&format!("{}-arc", s.api.namespace()))
}

fn watch_both(s: &Scenario, other: &Api, arc_namespaces: &[&str], arc_patience: &str) -> Result<()> {
    let watch = format!("--watch-namespace={},{}", s.api.namespace(), other.namespace());
    s.paddock.upgrade(&json!({
        "runnerNamespaces": [s.api.namespace()],
        "arcNamespaces": arc_namespaces,
        "extraArgs": [watch],
        "controller": {"extraArgs": [watch, format!("--arc-patience={arc_patience}")]},
    }))
}

fn scale_sets_of_any_version_are_adopted_with_their_runners_and_given_back(s: &Scenario) -> Result<()> {
    let home = arcs_namespace(s)?;
    arc::start_for_scale_sets(&home, s.api.namespace())?;
    watch_both(s, &home, &[home.namespace()], "10s")?;
    let eras = [("oldest", Era::Oldest), ("release", Era::Release), ("later", Era::Later)];
    let all = eras.into_iter().map(|(name, era)| leave(s, &home, name, era)).collect::<Result<Vec<_>>>()?;
    let manifests: Vec<_> = all.iter().map(|left| left.manifest.clone()).collect();

    while_syncing(s, &manifests, || {
        for Left { set, .. } in &all {
            assert_mentions(&wait_until_standing_by(s, kinds::SCALE_SETS, &set.name)?, &[arc::POD]);
            set.wait_for_event("StandingBy")?;
        }
        assert_eq!(requests_to(s, Endpoint::CreateSession)?, 3, "only ARC may ask for a session");
        assert_eq!((s.api.list(kinds::POOLS)?.len(), s.history.objects(kinds::LISTENERS).len()), (4, 0));

        home.delete(kinds::PODS, arc::POD)?;
        for left in &all {
            home.wait_until_gone(kinds::PODS, &left.listener)?;
            left.listening.close()?;
        }
        all.iter().try_for_each(|left| left.set.wait_until_ready())?;
        wait_until_only_runners_are_left(s, &home)?;
        assert_eq!(names(&made_by_paddock(s, kinds::RUNNERS)), [""; 0], "inherited runners count, and stay");
        all.iter().try_for_each(|left| serves_on(s, left))?;
        assert_eq!(requests_to(s, Endpoint::CreateScaleSet)?, 3, "only ARC made scale sets");
        assert_no_child_is_tracked(s, &[kinds::RUNNERS, kinds::PODS, kinds::SECRETS, kinds::LISTENERS]);

        arc::start_for_scale_sets(&home, s.api.namespace())?;
        all.iter().try_for_each(|left| is_fit_for_arc(s, left))?;
        home.delete(kinds::PODS, arc::POD)?;
        all.iter().try_for_each(|left| left.set.run_jobs(2))
    })
}

fn wait_until_only_runners_are_left(s: &Scenario, home: &Api) -> Result<()> {
    let listeners = [kinds::LISTENERS, kinds::SECRETS, kinds::SERVICE_ACCOUNTS].map(|kind| (home, kind));
    eventually(|| {
        for (api, kind) in
            listeners.into_iter().chain([(&s.api, kinds::ROLES), (&s.api, kinds::ROLE_BINDINGS)])
        {
            let left = api.list(kind)?;
            ensure!(
                !names(&left).iter().any(|name| name.contains("-listener")),
                "{:?} are left",
                names(&left)
            );
        }
        let (pools, runners) = (s.api.list(kinds::POOLS)?, s.api.list(kinds::RUNNERS)?);
        ensure!(
            names(&pools) == ["later", "oldest-ccccc", "release-ccccc"],
            "the pools are {:?}",
            names(&pools)
        );
        ensure!(runners.len() == 6, "the runners are {:?}", names(&runners));
        Ok(())
    })
}

fn serves_on(s: &Scenario, Left { set, job, busy, idle, listening, .. }: &Left) -> Result<()> {
    assert_adopted(s, busy)?;
    assert_adopted(s, idle)?;
    assert_eq!(set.run(set.job())?[0].runner_name.as_deref(), Some(idle.name()));
    set.run_jobs(1)?;
    s.github.finish(&[*job])?;
    s.api.wait_until_gone(kinds::RUNNERS, busy.name())?;
    assert_eq!(listening.id, set.at_github()?.id);
    Ok(())
}

fn is_fit_for_arc(s: &Scenario, Left { set, listening, .. }: &Left) -> Result<()> {
    wait_until_standing_by(s, kinds::SCALE_SETS, &set.name)?;
    eventually(|| {
        ensure!(set.at_github()?.session.is_none(), "Paddock keeps the session");
        s.paddock.api.list(kinds::LISTENERS)?.is_empty().then_some(()).context("Paddock keeps a listener")
    })?;
    assert_eq!(set.object()?.text("/metadata/annotations/runner-scale-set-id"), listening.id.to_string());
    let pool =
        s.api.list(kinds::POOLS)?.into_iter().find(|pool| pool.owner() == set.name).context("no pool")?;
    let known = if set.name == "later" { LATER_FINALIZER } else { RELEASE_FINALIZER };
    assert_eq!(pool["metadata"]["finalizers"], json!([known]));
    Ok(())
}

fn with_namespaced_rights_an_arc_that_is_out_of_sight_is_still_noticed(s: &Scenario) -> Result<()> {
    let home = arcs_namespace(s)?;
    s.paddock.stop(Component::Controller)?;
    let left = leave(s, &home, "ci", Era::Oldest)?;
    let controller = json!({"extraArgs": ["--arc-patience=5s"]});
    s.paddock.upgrade(
        &json!({"watchNamespaces": [s.api.namespace()], "extraArgs": [], "controller": controller}),
    )?;

    let message = answer_probes_until(s, || warning_of(&left.set))?;
    assert_mentions(&message, &["presumably ARC", "stands by"]);
    assert!(
        s.history.objects(kinds::LISTENERS).is_empty() && s.api.find(kinds::ROLES, &left.listener)?.is_some()
    );

    // Now nobody answers. The listener's pod is out of reach, and ends when it has lost its rights.
    s.api.wait_until_gone(kinds::ROLES, &left.listener)?;
    left.listening.close()?;
    left.set.wait_until_ready()?;
    serves_on(s, &left)?;

    // What has been adopted once is not asked about again.
    let probes = made_by_paddock(s, kinds::POOLS).len();
    s.paddock.stop(Component::Controller)?;
    s.paddock.start(Component::Controller)?;
    left.set.run_jobs(2)?;
    assert_eq!((made_by_paddock(s, kinds::POOLS).len(), s.api.list(kinds::POOLS)?.len()), (probes, 1));
    home.patch(kinds::LISTENERS, &left.listener, &json!({"metadata": {"finalizers": null}}))?;
    home.delete(kinds::LISTENERS, &left.listener)
}

/// ARC gives every pool its finalizer.
fn answer_probes_until<T>(s: &Scenario, outcome: impl Fn() -> Result<T>) -> Result<T> {
    eventually(|| {
        for pool in s.api.list(kinds::POOLS)?.iter().filter(|it| it["metadata"]["finalizers"].is_null()) {
            s.api.patch(
                kinds::POOLS,
                pool.name(),
                &json!({"metadata": {"finalizers": [RELEASE_FINALIZER]}}),
            )?;
        }
        outcome()
    })
}

fn warning_of(set: &ScaleSet) -> Result<String> {
    Ok(set.object()?.condition("Warning").context("there is no warning")?.text("/message").to_owned())
}

fn a_strangers_pod_stops_nothing_and_an_arc_that_nobody_named_is_still_noticed(s: &Scenario) -> Result<()> {
    let elsewhere = arcs_namespace(s)?;
    watch_both(s, &elsewhere, &[], "3s")?;
    let set = s.serve("ci", &json!({}))?;
    let wait_for_probes = |count: usize| {
        eventually(|| {
            let made = s.history.objects(kinds::POOLS).len() - 1;
            ensure!(made == count && s.api.list(kinds::POOLS)?.len() == 1, "there were {made} probes");
            Ok(())
        })
    };

    let labels = json!({"app.kubernetes.io/part-of": "gha-rs-controller"});
    let unschedulable = json!({"metadata": {"name": "stranger"}, "spec": {"nodeSelector": {"no": "node"}}});
    elsewhere.create(
        kinds::PODS,
        &merged(&arc::pod(&labels, &["--auto-scaling-runner-set-only"]), &unschedulable),
    )?;
    set.run_jobs(1)?;
    wait_for_probes(1)?;
    let spec = json!({
        "image": "any", "autoscalingRunnerSetNamespace": s.api.namespace(), "autoscalingRunnerSetName": "ci",
    });
    elsewhere
        .create(kinds::LISTENERS, &custom("AutoscalingListener", &json!({"name": "stranger"}), &spec))?;
    wait_for_probes(2)?;
    set.run_jobs(1)?;
    assert!(s.history.versions(kinds::SCALE_SETS, "ci").iter().all(|it| it.condition("Warning").is_none()));
    assert_eq!(requests_to(s, Endpoint::CreateSession)?, 1);
    wait_for_probes(2)?;

    // The stranger has lengthened the pause between probes, which a new process does not remember.
    s.paddock.stop(Component::Controller)?;
    arc::start_for_scale_sets(&elsewhere, s.api.namespace())?;
    s.paddock.start(Component::Controller)?;
    assert_mentions(&answer_probes_until(s, || warning_of(&set))?, &["presumably ARC"]);
    elsewhere.delete(kinds::PODS, arc::POD)?;
    set.wait_until_ready()?;
    set.run_jobs(1)
}

fn standing_by_for_an_arc_that_does_not_work_is_a_fault(s: &Scenario) -> Result<()> {
    watch_both(s, &s.paddock.api, &[], "1s")?;
    let set = s.serve("ci", &json!({}))?;
    set.run_jobs(1)?;
    arc::start_for_scale_sets(&s.paddock.api, s.api.namespace())?;
    let ready = eventually(|| {
        let ready = set.object()?.condition("Ready");
        ready.filter(|it| it["status"] == "False").context("it is not said to be unserved")
    })?;
    assert_mentions(ready.text("/message"), &["Nothing serves", arc::POD]);

    // ARC's listener asks for two runners.
    let pool = s.api.list(kinds::POOLS)?.into_iter().find(|it| it.owner() == "ci").context("no pool")?;
    assert!(pool["metadata"]["annotations"]["paddock.run/jobs"].is_null());
    s.api.patch(kinds::POOLS, pool.name(), &json!({"spec": {"replicas": 2}}))?;
    eventually(|| {
        let metrics = s.paddock.metrics(Component::Controller)?;
        let has = |name, end| metrics.lines().any(|line| line.starts_with(name) && line.ends_with(end));
        ensure!(
            has("paddock_ready{", r#"reason="StandingBy"} 0"#) && has("paddock_pool_waiting_jobs{", " 2")
        );
        Ok(())
    })?;
    s.api.patch(kinds::POOLS, pool.name(), &json!({"spec": {"replicas": 0}}))?;

    answer_probes_until(s, || set.object()?.condition("Ready").is_none().then_some(()).context("not ready"))?;
    s.paddock.api.delete(kinds::PODS, arc::POD)?;
    set.run_jobs(1)
}

fn two_installations_work_side_by_side_beside_an_arc_for_other_namespaces(s: &Scenario) -> Result<()> {
    arc::start_for_scale_sets(&s.paddock.api, "elsewhere")?;
    s.paddock.upgrade(&json!({"watchNamespaces": [s.api.namespace()], "extraArgs": []}))?;
    let ours = s.serve("ci", &json!({}))?;

    let (second, api) = s.install_second_paddock()?;
    let login = json!({"metadata": {"name": "login"}, "stringData": {"github_token": s.github.token}});
    api.create(kinds::SECRETS, &login)?;
    let spec = json!({
        "githubConfigUrl": s.url_of("initech"),
        "githubConfigSecret": "login",
        "template": runner_with(&json!({})),
    });
    api.create(kinds::SCALE_SETS, &custom("AutoscalingRunnerSet", &json!({"name": "ci"}), &spec))?;

    ours.run_jobs(3)?;
    s.nothing_left()?;
    ours.run(NewJobs::new("initech/web", &["ci"]))?;
    for (paddock, served) in [(&*s.paddock, &s.api), (&second, &api)] {
        let listeners = paddock.api.list(kinds::LISTENERS)?;
        let namespaces: Vec<_> =
            listeners.iter().map(|it| it.text("/spec/autoscalingRunnerSetNamespace")).collect();
        assert_eq!(namespaces, [served.namespace()]);
    }

    api.delete(kinds::SCALE_SETS, "ci")?;
    api.wait_until_gone(kinds::SCALE_SETS, "ci")?;
    ours.run_jobs(1)
}
