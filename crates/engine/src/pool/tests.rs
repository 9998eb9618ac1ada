use super::*;
use crate::time::at;

/// One letter a runner, oldest first. Capitals are runners of an old template.
fn members(picture: &str) -> Vec<Member> {
    let member = |(sequence, letter): (u64, char)| {
        let stage = match letter.to_ascii_lowercase() {
            'r' => Stage::Refused,
            'u' => Stage::Unschedulable,
            's' => Stage::Starting,
            'i' => Stage::Idle,
            'o' => Stage::Occupied,
            'b' => Stage::Busy,
            'f' => Stage::Failed,
            'l' => Stage::Leaving,
            'x' => Stage::Stranded,
            other => panic!("unknown stage {other}"),
        };
        Member {
            sequence,
            slot: None,
            current: letter.is_lowercase(),
            stage,
            proven: stage == Stage::Busy,
            lost: false,
            changes_at: None,
        }
    };
    (0..).zip(picture.chars()).map(member).collect()
}

fn pool(target: usize, members: &[Member]) -> Pool<'_> {
    Pool { target, ceiling: usize::MAX, members, surplus_since: Some(at(0)), ..Pool::default() }
}

/// The picture after one plan: `-` for a retired runner, `+` for a new one.
fn outcome(picture: &str, pool: &Pool) -> String {
    let plan = plan(pool, at(100));
    let kept =
        picture.chars().enumerate().map(|(index, it)| if plan.retire.contains(&index) { '-' } else { it });
    kept.chain(std::iter::repeat_n('+', plan.create)).collect()
}

#[track_caller]
fn check(target: usize, before: &str, after: &str) {
    assert_eq!(outcome(before, &pool(target, &members(before))), after);
}

#[track_caller]
fn check_at_maximum(target: usize, before: &str, after: &str) {
    assert_eq!(outcome(before, &Pool { ceiling: target, ..pool(target, &members(before)) }), after);
}

#[test]
fn every_runner_counts_whatever_its_state() {
    check(3, "", "+++");
    check(6, "usibl", "usibl+");
    check(2, "fl", "-l");
}

#[test]
fn stranded_runners_count_against_a_cap_of_their_own() {
    check(2, "xx", "xx++");
    check(2, "xxxxxxxxxxx", "xxxxxxxxxxx+");
}

#[test]
fn a_refused_runner_stops_the_pool_from_growing() {
    check(5, "ir", "ir");
}

#[test]
fn surplus_goes_least_useful_first_and_never_a_busy_runner() {
    check(3, "iisub", "ii--b");
    check(1, "ii", "i-");
    check(0, "bib", "b-b");
}

#[test]
fn a_finished_runner_is_not_mistaken_for_surplus() {
    check(1, "ls", "ls");
}

#[test]
fn surplus_has_to_last() {
    let members = members("ii");
    let first = plan(&Pool { surplus_since: None, ..pool(1, &members) }, at(10));
    assert_eq!(first, Plan { surplus_since: Some(at(10)), wake_at: Some(at(12)), ..Plan::default() });
    assert_eq!(plan(&pool(2, &members), at(11)), Plan::default());
}

#[test]
fn a_rollout_starts_a_successor_before_it_retires_an_idle_runner() {
    check(4, "IIIB", "IIIB+");
    check(4, "IIIBs", "IIIBs");
    check(4, "IIIBi", "II-Bi");
    check(4, "IILBi", "IILBi");
    check(4, "IIBi", "IIBi+");
}

#[test]
fn the_surge_sets_how_many_are_replaced_at_once() {
    let with = |surge, picture| {
        outcome(
            picture,
            &Pool { tuning: Tuning { surge, ..Tuning::default() }, ..pool(8, &members(picture)) },
        )
    };
    assert_eq!(with(Surge::Runners(1), "IIIIIIII"), "IIIIIIII+");
    assert_eq!(with(Surge::Percent(30), "IIIIIIII"), "IIIIIIII+++");
    assert_eq!(with(Surge::Runners(usize::MAX), "IIIIIIBB"), "IIIIIIBB++++++");
    assert_eq!(with(Surge::Runners(0), "IIIIIIII"), "IIIIII--");
    assert_eq!(with(Surge::Percent(0), "IIIIIIss"), "IIIIIIss");
}

#[test]
fn idle_runners_of_a_forbidden_template_go_at_once() {
    let tuning = Tuning { forbids_fallback: true, ..Tuning::default() };
    assert_eq!(outcome("IOB", &Pool { tuning, ..pool(3, &members("IOB")) }), "--B");
}

#[test]
fn old_runners_that_never_came_up_go_at_once() {
    check(3, "SUR", "---");
}

#[test]
fn a_rollout_without_room_retires_one_batch_first() {
    check_at_maximum(4, "IIII", "III-");
    check_at_maximum(4, "III", "III+");
    check_at_maximum(4, "IIIs", "IIIs");
    check(4, "IIIIu", "III-u");
    check(4, "IIIu", "IIIu+");
    check(4, "IIIuu", "IIIuu");
}

#[test]
fn persistent_runners_are_rolled_and_scaled_down_although_they_are_never_idle() {
    check(2, "OOi", "O-i");
    check(2, "OLo", "OLo");
    check(1, "oio", "o--");
}

#[test]
fn a_blocked_pool_keeps_what_it_has() {
    assert_eq!(outcome("II", &Pool { ceiling: 3, blocked: true, ..pool(3, &members("II")) }), "II");
    assert_eq!(outcome("II", &Pool { ceiling: 2, blocked: true, ..pool(2, &members("II")) }), "II");
}

#[test]
fn a_failing_template_costs_no_more_working_runners() {
    let backoff = Some(Backoff { strikes: 1, failed_at: at(0), failed_sequence: 8, probe_sequence: 9 });
    assert_eq!(outcome("II", &Pool { ceiling: 2, backoff, ..pool(2, &members("II")) }), "II");
}

#[test]
fn a_pool_that_dies_at_once_starts_few_pods() {
    let (mut members, mut backoff, mut started) = (Vec::new(), None, 0);
    for now in (0..120).map(at) {
        backoff = review(backoff, &members, started, now).backoff;
        let plan = plan(&Pool { backoff, ..pool(3, &members) }, now);
        assert_eq!(plan.retire.len(), members.len());
        let failed = |sequence| Member {
            sequence,
            slot: None,
            current: true,
            stage: Stage::Failed,
            proven: false,
            lost: false,
            changes_at: None,
        };
        members = (started..).take(plan.create).map(failed).collect();
        started += plan.create as u64;
    }
    assert_eq!(started, 7);
}

/// From any mixture, with pods that come up and go in any order, the pool stays within its bound and
/// ends with exactly its target of new runners.
#[test]
fn any_pool_stays_bounded_and_converges() {
    for seed in 0..2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let picture: String =
            (0..rng.usize(..12)).map(|_| char::from(rng.choice(*b"rusioblRUSIOBL").unwrap())).collect();
        let (mut members, target) = (members(&picture), rng.usize(..12));
        let ceiling = target + rng.usize(..5);
        let surge = [Surge::default(), Surge::Runners(rng.usize(..4)), Surge::Percent(rng.u8(..=100))];
        let tuning = Tuning { surge: rng.choice(surge).unwrap(), ..Tuning::default() };

        for round in 0..300 {
            let plan = plan(&Pool { ceiling, tuning, ..pool(target, &members) }, at(100));
            let bound = (target + tuning.surge.of(target)).min(ceiling);
            assert!(plan.create == 0 || members.len() + plan.create <= bound, "seed {seed}");
            for index in plan.retire {
                assert_ne!(members[index].stage, Stage::Busy, "seed {seed}");
                members[index].stage = Stage::Leaving;
            }
            let new = Member {
                sequence: 100 + round,
                slot: None,
                current: true,
                stage: Stage::Starting,
                proven: false,
                lost: false,
                changes_at: None,
            };
            members.extend(std::iter::repeat_n(new, plan.create));
            members.retain_mut(|member| rng.bool() || advance(member));
        }
        let settled = members.iter().filter(|it| it.current && it.stage == Stage::Idle).count();
        assert_eq!((settled, members.len()), (target, target), "seed {seed}");
    }
}

/// Moves a runner on by one stage, and says whether it still exists.
fn advance(member: &mut Member) -> bool {
    member.stage = match member.stage {
        Stage::Refused | Stage::Unschedulable => Stage::Starting,
        Stage::Starting | Stage::Idle | Stage::Occupied => Stage::Idle,
        Stage::Busy => Stage::Leaving,
        Stage::Failed | Stage::Leaving | Stage::Stranded => return false,
    };
    true
}
