use proptest::prelude::*;

use super::replay::{Cluster, Job, Strategy, Workload};
use super::*;
use crate::demand::UNLIMITED;
use crate::time::at;

const START: Duration = Duration::from_secs(90);
const OPEN: Limits = Limits { min: 0, max: UNLIMITED };
const DAY: i64 = 86_400;
/// A start time before the next jobs would come.
const EVENING: i64 = 16 * 3600 + 1800 - 90;

fn goal(seconds: u64) -> Goal {
    Goal { target_wait: Duration::from_secs(seconds), max_idle: 50, placeholders: true }
}

fn job(run: i64, queued_at: i64, length: i64) -> Job {
    Job {
        run: Run::new(run, "acme/web", "ci.yml"),
        queued_at,
        started_at: queued_at,
        ended_at: queued_at + length,
    }
}

/// Eight jobs every five minutes, from nine to half past four.
fn office(days: i64) -> impl Iterator<Item = i64> {
    (0..days).flat_map(|day| (9 * 12..16 * 12 + 6).map(move |slot| day * DAY + slot * 300))
}

/// Those jobs each wait for a whole start.
fn taught(days: i64) -> Forecast {
    let mut forecast = Forecast::default();
    for (burst, time) in (0..).zip(office(days)) {
        let keys = || burst * 8..burst * 8 + 8;
        keys().for_each(|key| forecast.queued(key, None, at(time)));
        forecast.spares(goal(3600), OPEN, at(time));
        keys().for_each(|key| forecast.started(key, at(time + 90)));
        forecast.keep_only(|_| false, at(time + 100));
    }
    forecast
}

fn spares_at(mut forecast: Forecast, goal: Goal, limits: Limits, time: i64) -> u32 {
    forecast.spares(goal, limits, at(time)).total()
}

#[test]
fn it_meets_its_target_for_under_half_the_idle_time_of_a_fixed_minimum() {
    let bursts = (1..).zip(office(14)).flat_map(|(run, time)| [job(run, time, 100); 8]);
    let replay = {
        let workload = Workload::new(bursts.collect(), Duration::ZERO);
        move |strategy| workload.replay(strategy, START, Duration::from_hours(7 * 24))
    };
    assert_eq!([0, 4].map(|it| replay(Strategy::MinRunners(it)).mean_wait.to_string()), ["90", "45"]);
    let (warm, fixed) = (replay(Strategy::Warm(goal(45))), replay(Strategy::MinRunners(4)));
    assert!(
        (30.0..50.0).contains(&warm.mean_wait) && warm.idle_hours < fixed.idle_hours / 2.0,
        "{warm:?} {fixed:?}"
    );
    assert!(warm.registrations_per_job < 1.1, "{warm:?}");
}

#[test]
fn a_later_stage_finds_its_runners_just_in_time() {
    // Hours apart, so that nothing but the first stage announces them.
    let runs = (1..200).map(|run| (run, run * 7000));
    let jobs = runs.flat_map(|(run, time)| {
        [job(run, time, 600)].into_iter().chain((0..9).map(move |late| job(run, time + 602 + late, 60)))
    });
    let outcome = Workload::new(jobs.collect(), Duration::ZERO).replay(
        Strategy::Warm(goal(20)),
        START,
        Duration::from_hours(7 * 24),
    );
    assert_eq!(outcome.median_wait_of_later_stages, Some(0));
    assert!(
        outcome.idle_hours < outcome.starting_hours / 4.0 && outcome.registrations_per_job < 1.05,
        "{outcome:?}"
    );
}

#[test]
fn placeholders_stand_in_while_a_start_on_a_warm_node_is_quick() {
    let mut forecast = taught(1);
    let mut burst = |first_key: u64, time: i64, wait: i64, goal| {
        let keys = || first_key..first_key + 8;
        keys().for_each(|key| forecast.queued(key, None, at(time)));
        forecast.spares(goal, OPEN, at(time));
        keys().for_each(|key| forecast.started(key, at(time + wait)));
        forecast.keep_only(|_| false, at(time + wait));
        let spares = |goal| forecast.clone().spares(goal, Limits { min: 2, ..OPEN }, at(time + 200));
        [true, false].map(|placeholders| spares(Goal { placeholders, ..self::goal(1) }).placeholders)
    };
    assert_eq!(burst(1000, EVENING + 90, 90, goal(3600)), [0, 0]);
    assert_eq!(burst(2000, EVENING + 390, 5, goal(3600)), [4, 0]);

    // The cluster refuses them, so the jobs that come for them wait for a node after all.
    assert!(forecast.spares(goal(1), OPEN, at(EVENING + 590)).placeholders > 0);
    (3000..3008).for_each(|key| forecast.queued(key, None, at(EVENING + 700)));
    (3000..3008).for_each(|key| forecast.started(key, at(EVENING + 790)));
    assert_eq!(forecast.spares(goal(1), OPEN, at(EVENING + 790)).placeholders, 0);
}

#[test]
fn a_replay_reuses_the_node_that_a_job_has_left() {
    let [new_node, runner_start, kept] = [80, 10, 600].map(Duration::from_secs);
    let cluster = Cluster { new_node, runner_start, keeps_empty_nodes: Some(kept) };
    let jobs = vec![job(1, 0, 100), job(2, 500, 100), job(3, 2000, 100)];
    let outcome =
        Workload::new(jobs, Duration::ZERO).replay(Strategy::MinRunners(0), cluster, Duration::ZERO);
    let seconds = [outcome.mean_wait * 3.0, outcome.node_hours * 3600.0].map(|it| it.round().to_string());
    // The first node is there from 0 to 1,210, and the second from 2,000 to 2,790.
    assert_eq!(seconds, ["190", "2000"]);
}

#[test]
fn spares_come_in_busy_hours_and_go_when_work_stops() {
    let (forecast, evening) = (taught(14), 13 * DAY + EVENING);
    let spares = |time| spares_at(forecast.clone(), goal(0), OPEN, time);
    assert_eq!([evening, evening + 3600, 14 * DAY + 3 * 3600].map(spares), [8, 0, 0]);
    assert_eq!([14, 20].map(|day| spares(day * DAY + 9 * 3600)), [8, 0]);
}

#[test]
fn the_limits_hold_and_a_pool_that_is_fast_enough_gets_none() {
    let spares = |goal, limits| spares_at(taught(1), goal, limits, EVENING);
    assert_eq!(spares(Goal { max_idle: 3, ..goal(1) }, OPEN), 3);
    assert_eq!([2, 0].map(|max| spares(goal(1), Limits { min: 0, max })), [2, 0]);
    assert_eq!([0, 5].map(|min| spares(goal(90), Limits { min, ..OPEN })), [0, 5]);
}

#[test]
fn what_was_learnt_is_small_and_outlasts_a_restart() {
    let mut forecast = taught(14);
    for run in 1..1000 {
        for stage in 0..10 {
            let (key, time) =
                (JobKey::MAX - stage, 14 * DAY + run * 1000 + i64::try_from(stage).unwrap() * 90);
            forecast.queued(key, Run::new(run, "acme/web", &(run % 40).to_string()), at(time));
            forecast.ended(key, at(time + 85));
        }
    }
    let json = forecast.take_news().unwrap();
    assert!(json.len() < 64 * 1024 && forecast.take_news().is_none(), "{}", json.len());

    let restored = Forecast::restore(&taught(1).take_news().unwrap()).spares(goal(1), OPEN, at(EVENING));
    assert_eq!((restored.total(), restored.start_time), (8, Some(START)));
    assert_eq!(spares_at(Forecast::restore("{"), goal(1), OPEN, 0), 0);
}

#[test]
fn a_job_whose_end_is_lost_does_not_take_a_spares_place_for_ever() {
    let (mut forecast, limits) = (taught(1), Limits { min: 0, max: 4 });
    (1000..1004).for_each(|key| forecast.queued(key, None, at(EVENING - 130)));
    let spares = [EVENING - 130, EVENING].map(|time| {
        forecast.counted(1, at(time));
        forecast.spares(goal(1), limits, at(time)).total()
    });
    assert_eq!(spares, [0, 3]);
}

proptest! {
    #[test]
    fn no_order_of_news_and_no_clock_passes_the_limit(news in prop::collection::vec((0..3_u8, 0..9_u64, -9000..9000_i64), 0..60)) {
        let mut forecast = Forecast::default();
        for (kind, key, time) in news {
            match kind {
                0 => forecast.queued(key, Run::new(1, "", ""), at(time)),
                1 => forecast.started(key, at(time)),
                _ => forecast.ended(key, at(time)),
            }
            let spares = forecast.spares(Goal { max_idle: 2, ..goal(1) }, OPEN, at(time));
            prop_assert!(spares.total() <= 2);
        }
    }
}
