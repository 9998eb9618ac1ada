//! A pool, its pods and GitHub on a virtual clock, with the engine making every decision.
//!
//! Each run is fixed by its seed, which a failure prints. `PADDOCK_SEEDS` sets how many are tried.
#![cfg(test)]

mod controller;
mod outside;
mod world;

use world::{Faults, Image, Mode, World};

const MODES: [Mode; 3] = [Mode::JitConfig, Mode::Token, Mode::PersistentToken];
const HOUR: i64 = 3600;

#[test]
fn a_pool_keeps_its_promises_under_faults_and_then_converges() {
    let seeds = std::env::var("PADDOCK_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    for (seed, mode) in (0..seeds).zip(MODES.into_iter().cycle()) {
        let mut world = World::new(seed, mode, 3);
        for _ in 0..30 {
            world.shuffle();
            world.run(20);
        }
        world.calm_down();
        world.run(HOUR / 2);
        world.assert_converged();

        let writes = world.writes;
        world.run(600);
        assert_eq!(world.writes, writes, "seed {seed}: wrote while nothing changed");
    }
}

#[test]
fn a_pool_of_2_stays_2_for_hours_while_github_does_not_list_it() {
    for faults in
        [Faults { hides_runners: true, ..Faults::NONE }, Faults { github_down: true, ..Faults::NONE }]
    {
        let mut world = World::new(0, Mode::Token, 2);
        world.run(2);
        world.faults = faults;
        world.run(12 * HOUR);
        assert_eq!((world.pods_started, world.pods()), (2, 2));
    }
}

#[test]
fn an_image_that_dies_at_once_starts_few_pods_whatever_its_exit_code() {
    for mode in MODES {
        for code in [0, 1] {
            let mut world = World::new(0, mode, 3);
            world.edit_template(Image::DiesWith(code));
            world.run(120);
            assert!((4..=10).contains(&world.pods_started), "{mode:?}, {code}: {}", world.pods_started);
            assert!(world.memory.backoff.is_some());

            world.edit_template(Image::Works);
            world.run(30);
            world.assert_converged();
        }
    }
}

#[test]
fn one_second_jobs_are_never_mistaken_for_failures() {
    for mode in MODES {
        let mut world = World::new(0, mode, 3);
        (world.queued, world.longest_job) = (300, 1);
        for _ in 0..HOUR {
            world.run(1);
            assert_eq!(world.memory.backoff, None, "{mode:?}");
        }
        world.assert_converged();
    }
}

#[test]
fn a_rollout_finishes_when_there_is_no_room_for_one_more_pod() {
    for mode in MODES {
        let mut world = World::new(0, mode, 4);
        world.room = 4;
        world.run(60);
        world.edit_template(Image::Works);
        world.run(HOUR / 4);
        world.assert_converged();
    }
}
