//! A pool, its pods and GitHub on a virtual clock, with the engine making every decision.
//!
//! Each run is fixed by its seed, which a failure prints. `PADDOCK_SEEDS` sets how many are tried, and
//! `PADDOCK_SEED` replays one, step by step.
#![cfg(test)]

mod cluster;
mod controller;
mod github;
mod nodes;
mod patrol;
mod pool;
mod promises;
mod world;

use std::panic::catch_unwind;

use promises::{Broken, Promise};
use world::{Faults, Flaw, Image, Mode, World};

const MODES: [Mode; 3] = [Mode::JitConfig, Mode::Token, Mode::PersistentToken];
const USUAL_SEEDS: u64 = 300;
const HOUR: i64 = 3600;

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|number| number.trim().parse().expect(name))
}

fn mode_of(seed: u64) -> Mode {
    MODES[usize::try_from(seed % 3).unwrap()]
}

/// About a quarter of an hour of faults, and then peace.
fn simulate(seed: u64, flaw: Option<Flaw>, tracing: bool) -> Result<(), Broken> {
    let mut world = World { flaw, tracing, ..World::new(seed, mode_of(seed), 3) };
    for _ in 0..80 {
        world.shuffle();
        let longest = if world.rng.u8(..20) == 0 { 200 } else { 12 };
        let seconds = world.rng.i64(1..longest);
        world.run(seconds)?;
    }
    world.calm_down();
    world.settle(HOUR)
}

#[test]
fn a_pool_keeps_its_promises_under_faults_and_then_converges() {
    let replay = variable("PADDOCK_SEED");
    let seeds = replay.map_or(0..variable("PADDOCK_SEEDS").unwrap_or(USUAL_SEEDS), |seed| seed..seed + 1);
    let fails = |seed| match catch_unwind(|| simulate(seed, None, replay.is_some())) {
        Ok(outcome) => outcome.err().map(|broken| broken.report),
        Err(_) => Some(format!("PADDOCK_SEED={seed} panics.")),
    };
    let failures: Vec<_> = seeds.filter_map(fails).take(20).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// In these, the target falls while more creates are unconfirmed than are still wanted. That is rare.
#[test]
fn creates_whose_replies_were_lost_count_when_the_target_falls() -> Result<(), Broken> {
    [50_856, 64_993].into_iter().try_for_each(|seed| simulate(seed, None, false))
}

#[test]
fn each_of_arcs_faults_is_found_in_each_mode() {
    for (flaw, promise) in [
        (Flaw::CountsOnlyRegisteredPods, Promise::Bounded),
        (Flaw::DeletesBeforeDeregistering, Promise::NoJobIsKilled),
        (Flaw::TrustsExitZero, Promise::FailureIsSlow),
        (Flaw::CreatesFromAStaleCache, Promise::Bounded),
    ] {
        for mode in MODES {
            let mut seeds = (0..USUAL_SEEDS).filter(|seed| mode_of(*seed) == mode);
            let broken = seeds.find_map(|seed| simulate(seed, Some(flaw), false).err());
            assert_eq!(broken.map(|it| it.promise), Some(promise), "{flaw:?} with {mode:?}");
        }
    }
}

#[test]
fn a_pool_of_2_stays_2_for_hours_while_github_does_not_list_it() -> Result<(), Broken> {
    let none = Faults::default();
    for faults in [Faults { hides_runners: true, ..none }, Faults { github_down: true, ..none }] {
        let mut world = World::new(0, Mode::Token, 2);
        world.run(2)?;
        world.faults = faults;
        world.run(12 * HOUR)?;
        assert_eq!((world.pods_started, world.stored.pods.len()), (2, 2));
    }
    Ok(())
}

#[test]
fn an_image_that_dies_at_once_starts_few_pods_whatever_its_exit_code() -> Result<(), Broken> {
    for mode in MODES {
        for code in [0, 1] {
            let mut world = World::new(0, mode, 3);
            world.edit_template(Image::DiesWith(code));
            world.run(120)?;
            assert!((4..=10).contains(&world.pods_started), "{mode:?}, {code}: {}", world.pods_started);
            assert!(world.record.backoff.is_some());

            world.edit_template(Image::Works);
            world.settle(30)?;
        }
    }
    Ok(())
}

#[test]
fn one_second_jobs_are_never_mistaken_for_failures() -> Result<(), Broken> {
    for mode in MODES {
        let mut world = World::new(0, mode, 3);
        (world.queued, world.longest_job) = (300, 1);
        for _ in 0..HOUR {
            world.run(1)?;
            assert_eq!(world.record.backoff, None, "{mode:?}");
        }
        world.settle(0)?;
    }
    Ok(())
}

#[test]
fn a_rollout_finishes_when_there_is_no_room_for_one_more_pod() -> Result<(), Broken> {
    for mode in MODES {
        let mut world = World::new(0, mode, 4);
        world.room = 4;
        world.run(60)?;
        world.edit_template(Image::Works);
        world.settle(HOUR / 4)?;
    }
    Ok(())
}
