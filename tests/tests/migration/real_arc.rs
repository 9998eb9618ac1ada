//! ARC itself, from its own charts, under a stream of jobs: to Paddock, back, and to Paddock again.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use paddock_tests::cluster::kinds;
use paddock_tests::process::{Run, command};
use paddock_tests::{checkout, eventually, merged};
use serde_json::{Value, json};

use crate::stream;
use crate::world::{ARC, RUNNERS, World, classic_pools, job, scale_set_values};

/// ARC's `charts` folder.
pub const CHARTS: &str = "PADDOCK_ARC_CHARTS";
/// Archives of its controller's image, as `docker save` writes them.
pub const IMAGE: &str = "PADDOCK_ARC_IMAGE";
pub const CLASSIC_IMAGE: &str = "PADDOCK_ARC_CLASSIC_IMAGE";

pub fn chart(name: &str) -> Result<PathBuf> {
    Ok(PathBuf::from(std::env::var(CHARTS)?).join(name))
}

/// Imports the archive that a variable names, and returns the chart values for its image.
fn load(world: &World, variable: &str) -> Result<Value> {
    let archive = std::env::var(variable)?;
    let mut import = command("sh");
    import.args(["-c", r#""$0" load "$1" <"$2""#]).arg(checkout::path("tests/scripts/node"));
    import.arg(world.cluster.folder()).arg(&archive).run()?;
    let manifest: Value =
        serde_json::from_str(&command("tar").args(["-xOf", &archive, "manifest.json"]).run()?)?;
    let name = manifest[0]["RepoTags"][0].as_str().and_then(|it| it.rsplit_once(':'));
    let (repository, tag) = name.with_context(|| format!("{archive} names no image"))?;
    Ok(json!({"image": {"repository": repository, "tag": tag, "pullPolicy": "Never"}}))
}

/// Each change of hands has a long job of every pool running across it.
fn there_and_back_and_there(
    world: &World,
    labels: &[&str],
    under_paddock: impl Fn() -> Result<()>,
) -> Result<()> {
    let start_long_jobs = || labels.iter().map(|it| world.start_long_job(it)).collect::<Result<Vec<_>>>();
    let take_over = || {
        let long = start_long_jobs()?;
        world.take_over()?;
        world.run_jobs(labels)?;
        long.iter().try_for_each(|it| world.finish(it))?;
        under_paddock()
    };
    world.run_jobs(labels)?;
    stream::during(world, labels, || {
        take_over()?;

        let long = start_long_jobs()?;
        // A rollback waits for a RunnerSet's last jobs, with ARC already at work.
        let cue = if labels.contains(&"stateful") { "to finish its job" } else { "Uninstall Paddock" };
        let rollback = world.migrate_and("--rollback --yes", cue, |_| {
            world.run_jobs(labels)?;
            long.iter().try_for_each(|it| world.finish(it))
        });
        rollback?.expect(0, "ARC has its runners back")?;
        world.wait_until_none(
            "deployments,secrets,configmaps --all-namespaces --selector=paddock.run/migration",
        )?;
        world.wait_until_none(
            "pods,rolebindings --all-namespaces --selector=app.kubernetes.io/name=paddock",
        )?;

        take_over()?;
        world.run(&format!("helm uninstall arc --namespace={ARC} --wait"))?;
        world.run_jobs(labels)
    })?;
    print!("{}", fs::read_to_string(world.folder.path().join("transcript.txt"))?);
    Ok(())
}

pub fn scale_sets(world: &World) -> Result<()> {
    world.helm(ARC, "arc", &chart("gha-runner-scale-set-controller")?, &load(world, IMAGE)?)?;
    // One release finds its controller by the labels, and the other names ARC's account.
    let (stock, values) = (chart("gha-runner-scale-set")?, scale_set_values(&world.github));
    let account = json!({"controllerServiceAccount": {"name": "arc-gha-rs-controller", "namespace": ARC}});
    let releases =
        [("found", merged(&values, &json!({"minRunners": 1}))), ("fixed", merged(&values, &account))];
    let upgrade = || releases.iter().try_for_each(|(name, values)| world.helm(RUNNERS, name, &stock, values));
    upgrade()?;

    let ids =
        || Ok(world.github.state()?.scale_sets.into_iter().map(|it| (it.id, it.name)).collect::<Vec<_>>());
    let before =
        eventually(|| ids().ok().filter(|it| it.len() == 2).context("ARC has not made both scale sets"))?;
    eventually(|| mend_listeners(world))?;
    there_and_back_and_there(world, &["found", "fixed"], || {
        upgrade()?;
        world.wait_until_none(&format!("pods,autoscalinglisteners --namespace={ARC}"))
    })?;
    let after: Result<_> = ids();
    ensure!(after.as_ref().ok() == Some(&before), "the scale sets were {before:?}, and are {after:?}");

    upgrade()?;
    world.run(&format!("helm uninstall found fixed --namespace={RUNNERS} --wait"))?;
    world.wait_until_none(&format!("deployments,secrets,roles --namespace={ARC}"))?;
    world.check_nothing_is_left()
}

pub fn history_beside_it(world: &World) -> Result<()> {
    const JOBS: u32 = 50;
    world.helm(ARC, "arc", &chart("gha-runner-scale-set-controller")?, &load(world, IMAGE)?)?;
    let values = merged(&scale_set_values(&world.github), &json!({"maxRunners": 5}));
    world.helm(RUNNERS, "ci", &chart("gha-runner-scale-set")?, &values)?;
    let (audit, crds) = (world.cluster.audit()?, world.run("kubectl get crds --output=yaml")?);
    world.cluster.api.create_namespace("paddock-system")?;
    let values = json!({"history": {"standalone": true}, "image": {"tag": "dev", "pullPolicy": "Never"}});
    world.helm("paddock-system", "paddock", &checkout::path("charts/paddock"), &values)?;
    world.run("kubectl rollout status deployment/paddock-history --namespace=paddock-system --timeout=2m")?;
    eventually(|| mend_listeners(world))?;

    let batch = || world.github.wait_until_passed(&world.queue(job("ci").count(JOBS / 5).run("sleep 2"))?);
    let jobs = (0..5).map(|_| batch()).collect::<Result<Vec<_>>>()?.concat();
    let paddock = |arguments: &[&str]| {
        world.cluster.command(checkout::binaries()?.join("paddock")).args(arguments).run()
    };
    eventually(|| {
        let records: Value = serde_json::from_str(&paddock(&["history", "-ojson"])?)?;
        let mut recorded: Vec<_> =
            records["jobs"].as_array().into_iter().flatten().map(|it| it["pod"].as_str()).collect();
        let mut expected: Vec<_> = jobs.iter().map(|it| it.runner_name.as_deref()).collect();
        recorded.sort_unstable();
        expected.sort_unstable();
        ensure!(
            recorded == expected,
            "these runners had a job: {expected:?}\nand these are the records: {records}"
        );
        Ok(())
    })?;
    let requests = audit.requests_from("paddock-system")?;
    let write = requests.iter().find(|it| !["get", "list", "watch"].contains(&it.verb.as_str()));
    ensure!(
        !requests.is_empty() && write.is_none(),
        "it asked to {:?}",
        write.map(|it| (&it.verb, &it.resource))
    );
    ensure!(world.run("kubectl get crds --output=yaml")? == crds, "a CRD has changed");
    print!("{}\n{}\n{}", paddock(&["history"])?, paddock(&["report"])?, paddock(&["check"])?);

    world.take_over()?;
    world.run_jobs(&["ci"])?;
    eventually(|| {
        paddock(&["report"])?.contains("51 jobs ended").then_some(()).context("the takeover has lost records")
    })
}

/// From a stale cache ARC may make a new scale set's pool twice, and keep a listener for the one that it then
/// deletes. That listener crashes for ever. ARC replaces it once it is deleted.
fn mend_listeners(world: &World) -> Result<()> {
    let (arc, pools) = (world.cluster.api.within(ARC), world.api.list(kinds::POOLS)?);
    for listener in arc.list(kinds::LISTENERS)? {
        let is_served = pools.iter().any(|it| it.name() == listener.text("/spec/ephemeralRunnerSetName"));
        if !is_served {
            arc.delete(kinds::LISTENERS, listener.name())?;
        }
    }
    let is_polled = |set: &paddock_sim::ScaleSet| set.capacity.is_some();
    ensure!(
        world.github.state()?.scale_sets.iter().all(is_polled),
        "ARC does not listen for every scale set"
    );
    Ok(())
}

pub fn classic(world: &World) -> Result<()> {
    let github = &world.github;
    let values = json!({
        "certManagerEnabled": false,
        "metrics": {"proxy": {"enabled": false}},
        "authSecret": {"create": true, "github_token": github.token},
        "githubEnterpriseServerURL": github.url,
        "image": {"actionsRunnerRepositoryAndTag": "localhost/paddock-classic-runner:dev"},
        "githubWebhookServer": {
            "enabled": true,
            "secret": {"create": true, "github_webhook_secret_token": github.webhook_secret},
        },
    });
    world.helm(
        ARC,
        "arc",
        &chart("actions-runner-controller")?,
        &merged(&load(world, CLASSIC_IMAGE)?, &values),
    )?;
    world.run(&format!("kubectl rollout status deployments --namespace={ARC}"))?;
    world.deliver_to("arc-actions-runner-controller-github-webhook-server")?;

    let [deployment, autoscaler, set] = classic_pools(1, 5);
    let (pools, volumes) =
        ([deployment, autoscaler, with_cache(&set)], (0..24).map(volume).collect::<Vec<_>>());
    world.apply(&volumes)?;
    world.apply(&pools)?;
    there_and_back_and_there(world, &["deployed", "stateful"], || {
        world.apply(&pools)?;
        world.wait_until_none(&format!("statefulsets --namespace={RUNNERS}"))
    })?;
    let refused: Vec<_> =
        github.state()?.deliveries.into_iter().filter(|it| it.sent_at.is_some() && !it.succeeded()).collect();
    ensure!(refused.is_empty(), "webhook deliveries were lost: {refused:#?}");

    world.run(&format!("kubectl delete hra,rdeploy,runnersets --all --namespace={RUNNERS}"))?;
    eventually(|| world.api.list(kinds::CLAIMS)?.is_empty().then_some(()).context("claims are left"))?;
    world.check_nothing_is_left()
}

fn with_cache(set: &Value) -> Value {
    let claim = json!({"storageClassName": "cache", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}});
    let mut set = merged(
        set,
        &json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "cache"}, "spec": claim}]}}),
    );
    set["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        json!([{"name": "cache", "mountPath": "/cache"}]);
    set
}

fn volume(number: u32) -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("cache-{number}")}, "spec": {
        "storageClassName": "cache",
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Mi"},
        "persistentVolumeReclaimPolicy": "Retain",
        "hostPath": {"path": format!("/run/cache-{number}"), "type": "DirectoryOrCreate"},
    }})
}
