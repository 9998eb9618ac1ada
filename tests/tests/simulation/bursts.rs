//! In a burst, pods come first. What describes the runners follows, also if the controller has restarted meanwhile.

use std::time::Duration;

use anyhow::Result;
use kube::ResourceExt;
use paddock_api::names::label;
use paddock_sim::{Effect, Fault};
use paddock_tests::Component;

use crate::HOUR;
use crate::world::{Mode, World};

const JOBS: usize = 200;

#[test]
fn a_bursts_runners_get_their_status_and_labels_once_all_have_pods() -> Result<()> {
    for (mode, restarts) in [(Mode::ScaleSet, false), (Mode::ScaleSet, true), (Mode::Ephemeral, false)] {
        World::simulate(0, mode, async |world| {
            world.converge_within(HOUR).await?;
            world.github().fault(Fault::outage(Effect::Slow(Duration::from_millis(300)))).await?;
            let (runners, idle) = (mode.resources()[2], world.min);
            (world.min, world.max) = (JOBS, JOBS);
            world.apply()?;
            world.queue_jobs(JOBS.try_into()?, 600).await?;

            let reported = |world: &World| {
                world.objects(runners).iter().filter(|it| it.data["status"]["phase"] == "Running").count()
            };
            while world.objects("pods").len() < JOBS {
                world.run_for(Duration::from_millis(10)).await?;
            }
            assert!(reported(world) <= idle + JOBS / 10, "{mode:?}: {}", reported(world));
            if restarts {
                world.restart(Component::Controller)?;
            }

            world.run_for(Duration::from_secs(90)).await?;
            let labelled =
                world.objects("pods").iter().filter(|it| it.labels().contains_key(label::BUSY)).count();
            assert_eq!((reported(world), labelled, world.pods_made()), (JOBS, JOBS, JOBS), "{mode:?}");
            for runner in world.objects(runners) {
                assert!(runner.data["status"]["runnerId"].is_i64(), "{mode:?}: {}", runner.data["status"]);
            }
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_runner_whose_job_ends_before_its_first_status_makes_way_at_once() -> Result<()> {
    World::simulate(0, Mode::ScaleSet, async |world| {
        world.converge_within(HOUR).await?;
        world.max = JOBS / 4;
        world.apply()?;
        world.queue_jobs(JOBS.try_into()?, 1).await?;

        for _ in 0..60 {
            world.run_for(Duration::from_millis(500)).await?;
            let (jobs, runners) = (world.github().state().await?.jobs, world.objects("ephemeralrunners"));
            let a_while_ago = paddock_clock::now() - Duration::from_secs(3);
            for job in jobs.iter().filter(|job| job.completed_at.is_some_and(|it| it < a_while_ago)) {
                assert!(runners.iter().all(|it| it.metadata.name != job.runner_name), "{job:?}");
            }
        }
        let jobs = world.github().state().await?.jobs;
        assert_eq!(jobs.iter().filter(|job| job.completed_at.is_some()).count(), JOBS);
        Ok(())
    })
    .map(drop)
}
