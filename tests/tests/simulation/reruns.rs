//! Of many runs with lost jobs, exactly those that may be repeated are, once, while the controller is killed at random.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use paddock_sim::api_server::Key;
use paddock_sim::{Conclusion, Job, JobStatus, NewJobs};
use serde_json::json;

use crate::variable;
use crate::world::{Mode, NAMESPACE, POOL, World};

const USUAL_JOBS: u64 = 250;
const JOBS_IN_A_RUN: u32 = 4;
const STEP: Duration = Duration::from_secs(2);
const LOSSES: [&str; 3] = ["node-lost", "preempted", "evicted"];

/// What the test has done to the first attempt of each run.
#[derive(Default)]
struct Harm {
    seen: BTreeSet<i64>,
    lost_jobs: usize,
    with_a_loss: BTreeSet<i64>,
    ineligible: BTreeSet<i64>,
}

impl Harm {
    /// A tenth of the jobs are lost, in every attempt. Some others run out of memory or are cancelled.
    async fn befall(&mut self, world: &mut World<'_>, job: &Job) -> Result<()> {
        let (run, pod) = (job.workflow_run_id, job.runner_name.clone().unwrap_or_default());
        let fate = match fastrand::usize(..60) {
            way @ 0..6 => LOSSES[way % 3],
            6 | 7 => "out-of-memory",
            8 => "cancelled",
            _ => return Ok(()),
        };
        if job.run_attempt == 1 {
            let is_loss = LOSSES.contains(&fate);
            self.lost_jobs += usize::from(is_loss);
            if is_loss { &mut self.with_a_loss } else { &mut self.ineligible }.insert(run);
        }
        if fate == "cancelled" {
            return world.github().cancel(&[job.id]).await;
        }
        world.monitor.excuse(&pod);
        let annotation = json!({"metadata": {"annotations": {"sim.paddock.run/fate": fate}}});
        Ok(world.simulation.api.patch(&Key::new("pods", NAMESPACE, &pod), &annotation).map(drop)?)
    }
}

#[test]
fn each_eligible_run_is_repeated_once_and_soon_and_no_other_is() -> Result<()> {
    let (runs, seed) =
        (variable("PADDOCK_JOBS").unwrap_or(USUAL_JOBS) / u64::from(JOBS_IN_A_RUN), variable("PADDOCK_SEED"));
    World::simulate(seed.unwrap_or(0), Mode::ScaleSet, async |world| {
        (world.min, world.max) = (0, 200);
        world.apply()?;
        world.edit_policy(&json!({"rerun": {"workflows": ["ci.yml", "*-test.yml"], "attempts": 1}}))?;
        let (mut harm, mut queued, mut quiet_steps, mut kills) = (Harm::default(), 0, 0, 0);
        while quiet_steps < 45 {
            if queued < runs && fastrand::bool() {
                let workflow = ["ci.yml", "unit-test.yml", "ci.yml", "unit-test.yml", "deploy.yml"][fastrand::usize(..5)];
                let jobs = NewJobs::new("acme/web", &[POOL]).workflow(workflow).count(JOBS_IN_A_RUN).one_run();
                world.github().queue(jobs.run("sleep 20")).await?;
                queued += 1;
            }
            let jobs = world.github().state().await?.jobs;
            for job in jobs.iter().filter(|it| it.status == JobStatus::InProgress) {
                if harm.seen.insert(job.id) {
                    harm.befall(world, job).await?;
                }
            }
            let is_quiet = queued == runs && jobs.iter().all(|it| it.status == JobStatus::Completed);
            quiet_steps = if is_quiet { quiet_steps + 1 } else { 0 };
            if fastrand::u8(..12) == 0 {
                kills += 1;
                world.kill_controller_for(Duration::from_millis(fastrand::u64(..6000))).await?;
            }
            world.run_for(STEP.mul_f64(0.5 + fastrand::f64())).await?;
        }

        let jobs = world.github().state().await?.jobs;
        let (mut ended_at, mut repeated) = (BTreeMap::<_, Timestamp>::new(), BTreeMap::new());
        for job in &jobs {
            ensure!(job.run_attempt <= 2, "{job:?} is beyond the attempts");
            if job.run_attempt == 1 {
                let end = ended_at.entry(job.workflow_run_id).or_default();
                *end = job.completed_at.unwrap_or_default().max(*end);
                harm.ineligible.extend((job.workflow == "deploy.yml").then_some(job.workflow_run_id));
            } else {
                repeated.insert(job.workflow_run_id, job.queued_at.duration_since(ended_at[&job.workflow_run_id]));
            }
        }
        let eligible = &harm.with_a_loss - &harm.ineligible;
        assert_eq!(repeated.keys().copied().collect::<BTreeSet<_>>(), eligible, "{}", world.objects("runnerpolicies")[0].data["status"]);
        let longest = repeated.values().max().map_or(f64::NAN, jiff::SignedDuration::as_secs_f64);
        let passed = jobs.iter().filter(|it| it.run_attempt == 2 && it.conclusion == Some(Conclusion::Success)).count();
        println!(
            "{} jobs were lost in {} runs, with {kills} kills. {} runs were repeated, at most {longest:.1} s after their end.",
            harm.lost_jobs, harm.with_a_loss.len(), repeated.len(),
        );
        assert!(longest <= 30.0 && passed > 0 && eligible.len() < harm.with_a_loss.len());
        Ok(())
    })
    .map(drop)
}
