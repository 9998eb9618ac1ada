//! In a burst, pods come first. What describes the runners follows, also if the controller has restarted meanwhile.

use std::time::Duration;

use anyhow::Result;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::DeleteOptions;
use kube::ResourceExt;
use paddock_api::names::label;
use paddock_sim::api_server::Key;
use paddock_sim::{Effect, Fault};
use paddock_tests::Component;
use serde_json::json;

use crate::HOUR;
use crate::world::{Mode, NAMESPACE, World};

const JOBS: usize = 200;

/// Returns as soon as so many of the jobs have pods.
async fn burst(world: &mut World<'_>, pods: usize) -> Result<()> {
    world.converge_within(HOUR).await?;
    world.github().fault(Fault::outage(Effect::Slow(Duration::from_millis(300)))).await?;
    (world.min, world.max) = (JOBS, JOBS);
    world.apply()?;
    world.queue_jobs(JOBS.try_into()?, 600).await?;
    while world.objects("pods").len() < pods {
        world.run_for(Duration::from_millis(10)).await?;
    }
    Ok(())
}

#[test]
fn a_bursts_runners_get_their_status_and_labels_once_all_have_pods() -> Result<()> {
    for (mode, restarts) in [(Mode::ScaleSet, false), (Mode::ScaleSet, true), (Mode::Ephemeral, false)] {
        World::simulate(0, mode, async |world| {
            let (runners, idle) = (mode.resources()[2], world.min);
            burst(world, JOBS).await?;
            let reported = |world: &World| {
                world.objects(runners).iter().filter(|it| it.data["status"]["phase"] == "Running").count()
            };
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

#[test]
fn a_busy_runner_that_is_deleted_before_its_first_status_gets_its_id() -> Result<()> {
    World::simulate(0, Mode::ScaleSet, async |world| {
        burst(world, JOBS).await?;
        world.kill_controller_for(Duration::from_secs(30)).await?;
        let runner = world
            .objects("ephemeralrunners")
            .into_iter()
            .find(|it| it.data["status"]["jobId"].is_string() && it.data["status"]["runnerId"].is_null());
        let key = Key::new("ephemeralrunners", NAMESPACE, &runner.unwrap().name_any());
        world.simulation.api.delete(&key, &DeleteOptions::default())?;

        world.run_for(Duration::from_secs(45)).await?;
        assert!(world.simulation.api.get(&key).unwrap().data["status"]["runnerId"].is_i64());
        Ok(())
    })
    .map(drop)
}

#[test]
fn a_secret_that_cannot_be_read_holds_up_only_the_id() -> Result<()> {
    World::simulate(0, Mode::ScaleSet, async |world| {
        let having = |world: &World, field: &str| {
            world.objects("ephemeralrunners").iter().filter(|it| !it.data["status"][field].is_null()).count()
        };
        burst(world, JOBS).await?;
        world.simulation.api.authorize(|it| it.resource != "secrets" || !it.name.contains("-runner-"));
        world.restart(Component::Controller)?;
        world.run_for(Duration::from_secs(45)).await?;
        assert_eq!(having(world, "phase"), JOBS);
        assert!(having(world, "runnerId") < JOBS);

        world.simulation.api.authorize(|_| true);
        world.run_for(Duration::from_secs(45)).await?;
        assert_eq!(having(world, "runnerId"), JOBS);
        Ok(())
    })
    .map(drop)
}

#[test]
fn a_runner_whose_pod_is_lost_unseen_before_its_first_status_gets_no_second_pod() -> Result<()> {
    World::simulate(0, Mode::ScaleSet, async |world| {
        burst(world, JOBS * 3 / 4).await?;
        let jobs = world.github().state().await?.jobs;
        let runner = world.objects("ephemeralrunners").into_iter().find(|runner| {
            runner.data["status"].is_null() && jobs.iter().any(|job| job.runner_name == runner.metadata.name)
        });
        let key = Key::new("pods", NAMESPACE, &runner.unwrap().name_any());
        let at_once = DeleteOptions { grace_period_seconds: Some(0), ..DeleteOptions::default() };
        world.monitor.excuse(&key.name);
        let fate = json!({"metadata": {"annotations": {"sim.paddock.run/fate": "node-lost"}}});
        world.simulation.api.patch(&key, &fate)?;
        world.kill_controller_for(Duration::from_millis(100)).await?;
        world.simulation.api.delete(&key, &at_once)?;
        let runner = world.simulation.api.get(&Key::new("ephemeralrunners", NAMESPACE, &key.name)).unwrap();
        assert!(runner.data["status"].is_null());

        world.run_for(Duration::from_secs(90)).await?;
        let writes = world.simulation.api.writes_after(0);
        assert_eq!(writes.iter().filter(|it| it.key == key && it.before.is_none()).count(), 1);
        assert!(world.objects("ephemeralrunners").iter().all(|it| it.name_any() != key.name));
        assert_eq!(world.objects("pods").len(), JOBS);
        Ok(())
    })
    .map(drop)
}
