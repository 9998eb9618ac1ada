//! One pool, its user, and the services that serve it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::api::{DynamicObject, ObjectMeta};
use paddock_sim::api_server::{Key, Write};
use paddock_sim::{Control, NewJobs, Settings};
use paddock_tests::simulation::{Replica, Simulation};
use paddock_tests::{Component, merged, pod_template};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::faults::ApiFaults;
use crate::promises::Monitor;

pub const MODES: [Mode; 3] = [Mode::ScaleSet, Mode::Ephemeral, Mode::Persistent];
pub const MOST_RUNNERS: usize = 5;
pub const NAMESPACE: &str = "ci";
pub const POOL: &str = "builders";
/// For what no write announces.
const CHECK_EVERY: Duration = Duration::from_secs(5);
const LONGEST_JOB: Duration = Duration::from_hours(5 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    ScaleSet,
    /// A RunnerDeployment whose runners take one job each.
    Ephemeral,
    Persistent,
}

impl Mode {
    /// The resources of the user's object, of its pool and of its runners.
    pub fn resources(self) -> [&'static str; 3] {
        match self {
            Self::ScaleSet => ["autoscalingrunnersets", "ephemeralrunnersets", "ephemeralrunners"],
            Self::Ephemeral | Self::Persistent => ["runnerdeployments", "runnerreplicasets", "runners"],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    Works,
    DiesWith(u8),
    NeverStarts,
    NeverConnects,
}

pub struct World<'a> {
    pub simulation: &'a Simulation,
    pub mode: Mode,
    /// A classic pool's `replicas` is the minimum.
    pub min: usize,
    pub max: usize,
    pub image: Image,
    /// How many pods the nodes hold, if that is limited.
    pub room: Option<usize>,
    /// Each edit of the template names another image.
    pub revision: u32,
    pub api_faults: Arc<Mutex<ApiFaults>>,
    pub monitor: Monitor,
    services: [Option<Replica>; 2],
}

impl World<'_> {
    /// Runs `steps` on a new pool of two runners, and returns every write that the API server has stored.
    pub fn simulate(
        seed: u64,
        mode: Mode,
        steps: impl AsyncFnOnce(&mut World) -> Result<()> + Send,
    ) -> Result<Vec<Write>> {
        // GitHub holds a dead runner's job for ten minutes, and a short lease lets more happen after it.
        let job_lease = Duration::from_secs(if seed % 4 == 1 { 600 } else { 20 });
        Simulation::run(seed, Settings { job_lease, ..Settings::default() }, |simulation| {
            let log = std::env::var_os("PADDOCK_SEED").map(|_| simulation.keep_log());
            let mut world = World::new(simulation, mode)?;
            let outcome = simulation.block_on(steps(&mut world));
            if log.is_some() {
                print!("{}", simulation.log());
            }
            outcome.map(|()| simulation.api.writes_after(0))
        })
    }

    fn new(simulation: &Simulation, mode: Mode) -> Result<World<'_>> {
        let mut world = World {
            simulation,
            mode,
            min: 2,
            max: MOST_RUNNERS,
            image: Image::Works,
            room: None,
            revision: 0,
            api_faults: ApiFaults::install(&simulation.api),
            monitor: Monitor::default(),
            services: Default::default(),
        };
        ["paddock", NAMESPACE].into_iter().try_for_each(|name| simulation.create_namespace(name))?;
        let token = json!({"stringData": {"github_token": simulation.github.token()}});
        for namespace in ["paddock", NAMESPACE] {
            simulation.api.create(&Key::new("secrets", namespace, "github"), &token)?;
        }
        let policy = json!({"spec": {"pools": [{"kind": world.kind(), "name": POOL}]}});
        simulation.api.create(&Key::new("runnerpolicies", NAMESPACE, POOL), &policy)?;
        let labels = json!({"helm.sh/chart": "paddock-runners-0.1.0"});
        simulation
            .api
            .create(&world.key(), &json!({"metadata": {"labels": labels}, "spec": world.spec()}))?;
        world.restart(Component::Controller)?;
        world.restart(Component::Listener)?;
        Ok(world)
    }

    pub fn github(&self) -> &Control {
        self.simulation.github.control()
    }

    pub fn objects(&self, resource: &str) -> Vec<Arc<DynamicObject>> {
        self.simulation.api.list(resource)
    }

    pub fn key(&self) -> Key {
        Key::new(self.mode.resources()[0], NAMESPACE, POOL)
    }

    fn kind(&self) -> &'static str {
        if self.mode == Mode::ScaleSet { "AutoscalingRunnerSet" } else { "RunnerDeployment" }
    }

    /// Kills the service if it runs, and starts it. A classic pool needs no listener.
    pub fn restart(&mut self, component: Component) -> Result<()> {
        let mut flags = vec!["--namespace=paddock".to_owned()];
        match (component, self.mode) {
            (_, Mode::ScaleSet) => {}
            (Component::Controller, _) => flags.extend([
                "--classic".to_owned(),
                "--classic-credentials-secret=github".to_owned(),
                format!("--github-enterprise-url={}", self.simulation.github.url()),
            ]),
            _ => return Ok(()),
        }
        let service = &mut self.services[usize::from(component == Component::Listener)];
        *service = Some(self.simulation.start(component, component.name(), &flags)?);
        Ok(())
    }

    /// Leaves the controller dead for a while.
    pub async fn kill_controller_for(&mut self, duration: Duration) -> Result<()> {
        self.services[0] = None;
        self.monitor.note_api_trouble();
        self.run_for(duration).await?;
        self.restart(Component::Controller)
    }

    pub fn status(&self) -> Value {
        self.simulation.api.get(&self.key()).map(|it| it.data["status"].clone()).unwrap_or_default()
    }

    pub fn image_name(&self) -> String {
        let name = match self.image {
            Image::NeverStarts => "missing",
            Image::NeverConnects => "offline",
            _ => "runner",
        };
        format!("{name}:{}", self.revision)
    }

    fn spec(&self) -> Value {
        let command = if let Image::DiesWith(code) = self.image {
            json!(["sh", "-c", format!("exit {code}")])
        } else {
            json!(["run.sh"])
        };
        let runner = json!({"name": "runner", "image": self.image_name(), "command": command});
        let pod =
            json!({"nodeSelector": self.room.map(|room| json!({"sim.paddock.run/room": room.to_string()}))});
        if self.mode == Mode::ScaleSet {
            return json!({
                "githubConfigUrl": format!("{}/acme", self.simulation.github.url()),
                "githubConfigSecret": "github",
                "minRunners": self.min,
                "maxRunners": self.max,
                "template": pod_template(&runner, &pod),
            });
        }
        let mut spec = merged(
            &pod,
            &json!({
                "organization": "acme",
                "labels": [POOL],
                "ephemeral": self.mode == Mode::Ephemeral,
                "dockerEnabled": false,
                "image": self.image_name(),
            }),
        );
        spec["containers"] = json!([runner]);
        json!({"replicas": self.min, "template": {"spec": spec}})
    }

    pub fn edit_template(&mut self, image: Image, room: Option<usize>) -> Result<()> {
        (self.image, self.room, self.revision) = (image, room, self.revision + 1);
        self.monitor.note_new_template();
        self.apply()
    }

    /// Stores the user's object as the fields now have it.
    pub fn apply(&self) -> Result<()> {
        Ok(self.simulation.api.patch(&self.key(), &json!({"spec": self.spec()})).map(drop)?)
    }

    pub async fn queue_jobs(&self, count: u32, seconds: u32) -> Result<Vec<i64>> {
        self.github()
            .queue(NewJobs::new("acme/web", &[POOL]).count(count).run(&format!("sleep {seconds}")))
            .await
    }

    /// Lets time pass, and checks the promises after every write.
    pub async fn run_for(&mut self, duration: Duration) -> Result<()> {
        let end = Instant::now() + duration;
        while Instant::now() < end {
            let next_check = end.min(Instant::now() + CHECK_EVERY);
            while let Ok(write) =
                timeout_at(next_check, self.simulation.api.next_write(self.monitor.version)).await
            {
                self.check_write(&write).await?;
            }
            self.check_finished_pods()?;
            self.services.iter_mut().flatten().try_for_each(Replica::check_alive)?;
        }
        Ok(())
    }

    /// Runs until the pool is as its user wants it, with all its jobs done.
    pub async fn converge_within(&mut self, patience: Duration) -> Result<()> {
        let (mut end, mut has_outwaited_jobs) = (Instant::now() + patience, false);
        loop {
            self.run_for(CHECK_EVERY).await?;
            match self.check_converged().await {
                Err(_) if Instant::now() < end => {}
                Err(_) if !has_outwaited_jobs && self.has_unlisted_runner_hung_in_a_job().await? => {
                    self.run_for(LONGEST_JOB).await?;
                    (end, has_outwaited_jobs) = (Instant::now() + patience, true);
                }
                outcome => break outcome.context("the pool does not converge")?,
            }
        }
        self.check_jobs().await
    }

    pub async fn stay_quiet_for(&mut self, duration: Duration) -> Result<()> {
        // The last counts may wait for half a minute, and a listing for as long.
        self.run_for(Duration::from_secs(65)).await?;
        let version = self.monitor.version;
        self.run_for(duration).await?;
        let writes = self.simulation.api.writes_after(version);
        let is_work = |it: &&Write| it.key.resource != "leases" && !only_forgets_lost_jobs(it);
        let work: Vec<_> = writes.iter().filter(is_work).map(|it| (it.at, &it.key)).collect();
        ensure!(
            work.is_empty(),
            "the pool does not converge: nothing has changed, and yet it wrote {work:?}"
        );
        self.check_converged().await
    }
}

/// A policy shows what was decided about a lost job for an hour or more, and then drops the entry.
fn only_forgets_lost_jobs(write: &Write) -> bool {
    let Some((before, after)) = write.before.as_ref().zip(write.after.as_ref()) else { return false };
    let change = paddock_kube::diff(&before.data, &after.data).unwrap_or_default();
    let Some(entries) = change.pointer("/status/lostJobs") else { return false };
    let are_removed = entries.as_object().is_none_or(|it| it.values().all(Value::is_null));
    let metadata = |it: &DynamicObject| ObjectMeta {
        resource_version: None,
        managed_fields: None,
        ..it.metadata.clone()
    };
    are_removed && metadata(before) == metadata(after) && change == json!({"status": {"lostJobs": entries}})
}
