//! GitHub's runner with a job container, a service container and a `docker://` step, in each container mode.

use paddock_sim::{Conclusion, Containers, NewJobs};
use paddock_tests::process::Run;
use paddock_tests::{GitHub, Pool, REAL_RUNNER, REAL_RUNNER_IMAGE, checkout, merged};

use super::config_sh;
use crate::prelude::*;

const STOCK_CHART: &str = "PADDOCK_STOCK_CHART";
const WITH_STOCK_CHART: &str = "PADDOCK_REAL_RUNNER PADDOCK_STOCK_CHART";
const WITH_HOOKS: &str = "PADDOCK_REAL_RUNNER PADDOCK_CONTAINER_HOOKS";
const WITH_BOTH: &str = "PADDOCK_REAL_RUNNER PADDOCK_STOCK_CHART PADDOCK_CONTAINER_HOOKS";
const DOCKER: &str = "localhost/docker:dev";
const IMAGE: &str = "localhost/busybox:1";

scenarios![
    dind_mode { needs: Some(REAL_RUNNER) },
    dind_mode_of_arcs_chart { needs: Some(WITH_STOCK_CHART) },
    classic_docker_sidecar { own: Some(classic), needs: Some(REAL_RUNNER) },
    kubernetes_mode { needs: Some(WITH_HOOKS) },
    kubernetes_mode_of_arcs_chart { needs: Some(WITH_BOTH) },
    novolume_mode { needs: Some(WITH_HOOKS) },
    novolume_mode_of_arcs_chart { needs: Some(WITH_BOTH) },
    room_is_held_for_the_real_hooks { needs: Some(WITH_HOOKS), alone: true },
    classic_kubernetes_mode { own: Some(classic), needs: Some(WITH_HOOKS) },
];

fn classic(github: &GitHub) -> Value {
    let own = json!({"dockerImage": DOCKER, "allowKubernetesMode": true, "statusHook": false});
    merged(&config_sh::values(github), &json!({"classic": own}))
}

fn values(mode: &Value) -> Value {
    json!({"containerMode": mode, "template": runner_with(&json!({"image": REAL_RUNNER_IMAGE}))})
}

fn with_our_chart<'a>(s: &'a Scenario, mode: &str) -> Result<Pool<'a>> {
    s.serve("ci", &merged(&values(&json!({})), &in_kubernetes_mode(s, mode)?))
}

fn with_arcs_chart<'a>(s: &'a Scenario, values: &Value) -> Result<Pool<'a>> {
    s.install_chart(&checkout::path(&std::env::var(STOCK_CHART)?), "stock", values)
}

fn work_claim() -> Value {
    let size = json!({"requests": {"storage": "1Gi"}});
    json!({"storageClassName": "standard", "accessModes": ["ReadWriteOnce"], "resources": size})
}

fn classic_runner() -> Value {
    json!({"name": "runner", "command": ["entrypoint.sh"]})
}

fn dind_mode(s: &Scenario) -> Result<()> {
    every_ending(s, &s.serve("ci", &values(&json!({"type": "dind", "dind": {"image": DOCKER}})))?)
}

fn dind_mode_of_arcs_chart(s: &Scenario) -> Result<()> {
    every_ending(s, &with_arcs_chart(s, &values(&json!({"type": "dind"})))?)
}

/// Its work folder is on a volume of the user's, which only the runner was told to mount.
fn classic_docker_sidecar(s: &Scenario) -> Result<()> {
    let spec = json!({
        "containers": [classic_runner()],
        "workDir": "/data/jobs",
        "volumeMounts": [{"name": "fast-disk", "mountPath": "/data/jobs"}],
        "volumes": [{"name": "fast-disk", "emptyDir": {}}],
    });
    every_ending(s, &s.deploy("ci", 1, &spec)?)
}

fn kubernetes_mode(s: &Scenario) -> Result<()> {
    every_ending(s, &with_our_chart(s, "kubernetes")?)
}

fn kubernetes_mode_of_arcs_chart(s: &Scenario) -> Result<()> {
    let mut values = values(&json!({"type": "kubernetes", "kubernetesModeWorkVolumeClaim": work_claim()}));
    // That chart leaves it to the user to make the volume writable.
    values["template"]["spec"]["securityContext"] = json!({"fsGroup": 123});
    every_ending(s, &with_arcs_chart(s, &values)?)
}

fn novolume_mode(s: &Scenario) -> Result<()> {
    every_ending(s, &with_our_chart(s, "kubernetes-novolume")?)
}

fn novolume_mode_of_arcs_chart(s: &Scenario) -> Result<()> {
    every_ending(s, &with_arcs_chart(s, &values(&json!({"type": "kubernetes-novolume"})))?)
}

/// Its name is so long that the container hooks would cut that of a runner which kept all of it.
fn classic_kubernetes_mode(s: &Scenario) -> Result<()> {
    let spec = json!({
        "containers": [classic_runner()],
        "containerMode": "kubernetes",
        "workVolumeClaimTemplate": work_claim(),
        // ARC's image takes the volume over with sudo, which ours lacks.
        "securityContext": {"fsGroup": 123},
    });
    every_ending(s, &s.deploy("integration-builders-for-ubuntu-with-big-disk-2.04", 1, &spec)?)
}

/// The node has room for one job's pod, and only by preempting its placeholder.
fn room_is_held_for_the_real_hooks(s: &Scenario) -> Result<()> {
    let node = s.cluster.api.list(kinds::NODES)?.remove(0);
    let slots = json!({"example.com/slot": "1"});
    let status = json!({"status": {"capacity": slots, "allocatable": slots}});
    s.cluster.api.patch(kinds::NODES, &format!("{}/status", node.name()), &status)?;
    let yaml = "spec:\n  containers:\n    - name: $job\n      resources: {limits: {example.com/slot: 1}}\n";
    create_config_map(s, "job-pods", &json!({"job.yaml": yaml}))?;
    let runner = json!({
        "image": REAL_RUNNER_IMAGE,
        "env": [{"name": "ACTIONS_RUNNER_CONTAINER_HOOK_TEMPLATE", "value": "/templates/job.yaml"}],
        "volumeMounts": [{"name": "templates", "mountPath": "/templates"}],
    });
    let volumes = json!({"volumes": [{"name": "templates", "configMap": {"name": "job-pods"}}]});
    let own =
        json!({"template": pod_template(&runner, &volumes), "policy": {"capacity": {"fitToCluster": true}}});
    for mode in ["kubernetes", "kubernetes-novolume"] {
        let pool = s.serve(mode, &merged(&own, &in_kubernetes_mode(s, mode)?))?;
        let containers = Containers { container: Some(IMAGE.into()), ..Containers::default() };
        pool.run(pool.job().run("test ! -e /home/runner").containers(containers).count(2))?;
    }
    let changes = s.history.changes();
    let preempted = changes.iter().filter(|it| it.kind == kinds::PODS && it.object.is("DisruptionTarget"));
    let purposes: Vec<_> = preempted.map(|it| it.object.label("paddock.run/placeholder")).collect();
    assert!(purposes.contains(&"job-pod") && !purposes.contains(&""), "{purposes:?}");
    Ok(())
}

fn every_ending(s: &Scenario, pool: &Pool) -> Result<()> {
    pool.wait_until_ready()?;
    passes(s, pool).context("when the job passes")?;

    let (job, runner) = start_endless_step(s, pool)?;
    s.github.steer(async |it| it.cancel(&[job]).await)?;
    nothing_left_of(s, &runner).context("when the job is cancelled")?;
    assert_eq!(s.github.job(job)?.conclusion, Some(Conclusion::Cancelled));

    s.expect(Exception::FailedJobs);
    let (_, runner) = start_endless_step(s, pool)?;
    // The worker gets no chance to clean up, as when its container runs out of memory.
    in_runner(s, &runner, "kill -KILL -1").ok();
    s.api.delete_with(kinds::PODS, &runner, &json!({"gracePeriodSeconds": 0})).ok();
    nothing_left_of(s, &runner).context("when the runner's pod is killed")?;
    pool.wait_until_ready()
}

fn job(pool: &Pool, script: &str, step: &str) -> NewJobs {
    pool.job().run(script).containers(Containers {
        container: Some(IMAGE.into()),
        services: vec!["localhost/web:1".into()],
        docker_step: Some(format!("{IMAGE} {step}")),
    })
}

fn passes(s: &Scenario, pool: &Pool) -> Result<()> {
    // Docker gives a service its name. The container hooks put it in the job's pod.
    let script = r#"
        test ! -e /home/runner
        test -d /__e/node20
        ask() { wget -Y off -qO served "http://$1:8080/passwd"; }
        until ask localhost || ask web; do sleep 1; done
        echo "from the service: $(tail -n 1 served)" >note
    "#;
    let job = pool.run(job(pool, script, "cat note"))?.remove(0);
    assert_mentions(&job.output, &["from the service: runner:x:1001"]);
    nothing_left_of(s, &job.runner_name.context("the job had no runner")?)
}

/// Returns the job and its runner, once a `docker://` step runs that never ends by itself.
fn start_endless_step(s: &Scenario, pool: &Pool) -> Result<(i64, String)> {
    let job = pool.queue(job(pool, "echo the script ran", "sleep 86400"))?[0];
    let runner = s.github.wait_until_running(job)?;
    eventually(|| {
        let output = s.github.job(job)?.output;
        ensure!(output.contains("the script ran"), "the job has printed: {output}");
        Ok(())
    })?;
    eventually(|| {
        let is_step = |pod: &Object| pod.name().contains("-step-") && pod.is("Ready");
        let runs = s.api.list(kinds::PODS)?.iter().any(is_step)
            || in_runner(s, &runner, "docker ps --no-trunc")?.contains("sleep 86400");
        runs.then_some(()).context("the step has not started")
    })?;
    Ok((job, runner))
}

fn in_runner(s: &Scenario, runner: &str, script: &str) -> Result<String> {
    let mut exec = s.cluster.command("kubectl");
    exec.args(["exec", "-n", s.api.namespace(), runner, "-c", "runner", "--", "sh", "-c", script]).run()
}

/// Only a classic pool's next runner may be there, with its own belongings.
fn nothing_left_of(s: &Scenario, runner: &str) -> Result<()> {
    eventually(|| {
        let others = s.api.list(kinds::CLASSIC_RUNNERS)?;
        let of_next =
            |name: &str| others.iter().any(|next| next.name() != runner && name.starts_with(next.name()));
        for kind in [kinds::RUNNERS, kinds::CLASSIC_RUNNERS, kinds::PODS, kinds::JOBS, kinds::CLAIMS] {
            let mut left = s.api.list(kind)?;
            left.retain(|it| !of_next(it.name()));
            ensure!(left.is_empty(), "{} are left: {:?}", kind.plural, names(&left));
        }
        let mut secrets = s.api.list(kinds::SECRETS)?;
        secrets.retain(|it| it.name().starts_with(runner) || !it.label("runner-pod").is_empty());
        ensure!(secrets.is_empty(), "Secrets are left: {:?}", names(&secrets));
        let mut volumes = s.cluster.api.list(kinds::VOLUMES)?;
        volumes.retain(|it| it.text("/spec/claimRef/name").starts_with(runner));
        ensure!(volumes.is_empty(), "volumes are left: {:?}", names(&volumes));
        ensure!(s.github.state()?.runners.iter().all(|it| it.name != runner), "it is still registered");
        Ok(())
    })
}
