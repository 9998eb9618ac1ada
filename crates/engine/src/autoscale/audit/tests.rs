use super::*;
use crate::time::at;

fn pool(runners: &[(&str, Activity)]) -> Pool {
    Pool {
        runners: runners.iter().map(|(name, activity)| ((*name).into(), *activity)).collect(),
        ephemeral: true,
        can_grow: false,
        patience: Duration::from_mins(10),
        search_every: Duration::from_mins(1),
        may_explore: false,
    }
}

/// Jobs are numbered from 0.
fn ledger(runners: &[Option<&str>]) -> Ledger {
    let record = |runner: Option<&str>| Record {
        repository: "acme/app".into(),
        runner: runner.map(String::from),
        ..Record::default()
    };
    Ledger((0..).zip(runners.iter().copied().map(record)).collect())
}

fn answer(checked: &[(JobId, Finding)]) -> Answers {
    Answers { checked: checked.into(), requests: count(checked.iter()), ..Answers::default() }
}

#[test]
fn a_job_on_a_runner_that_is_not_ours_ends_without_a_question() {
    let mut ledger = ledger(&[None, Some("ours"), Some("gone")]);
    let needed = Auditor::default().review(&mut ledger, &pool(&[("ours", Activity::Busy)]), at(5));
    assert_eq!((needed, ledger.0[&2].ended_at), ((2, None), Some(at(5))));
}

#[test]
fn a_runner_that_stays_busy_with_an_unknown_job_is_counted() {
    let (mut auditor, pool) = (Auditor::default(), pool(&[("taken", Activity::Busy)]));
    assert_eq!(auditor.review(&mut ledger(&[None]), &pool, at(0)), (1, Some(at(60))));
    assert_eq!(auditor.review(&mut ledger(&[None]), &pool, at(60)), (2, None));
}

#[test]
fn only_githubs_answer_ends_an_overdue_job() {
    let (mut auditor, mut ledger, pool) = (Auditor::default(), ledger(&[None; 4]), pool(&[]));
    assert_eq!(auditor.inquire(&ledger, &pool, at(599)), Inquiry::Wait(Some(at(600))));
    assert!(matches!(auditor.inquire(&ledger, &pool, at(600)), Inquiry::Ask(it) if it.check.len() == 4));

    let findings = [(0, Finding::Active), (1, Finding::Unknown), (2, Finding::Completed), (3, Finding::Held)];
    auditor.absorb(&answer(&findings), &mut ledger, at(600));
    assert_eq!(auditor.review(&mut ledger, &pool, at(9000)), (2, Some(at(24 * 3600))));
    assert_eq!(ledger.0.keys().collect::<Vec<_>>(), [&0, &1, &2]);
    assert_eq!(auditor.review(&mut ledger, &pool, at(24 * 3600)), (1, None));
}

#[test]
fn without_an_answer_a_job_goes_once_a_runner_stays_idle() {
    let (mut auditor, mut ledger) = (Auditor::default(), ledger(&[None, Some("working")]));
    let pool = pool(&[("spare", Activity::Idle), ("working", Activity::Busy)]);
    auditor.absorb(&answer(&[(0, Finding::Unknown), (1, Finding::Unknown)]), &mut ledger, at(600));
    assert_eq!(auditor.review(&mut ledger, &pool, at(600)), (2, Some(at(660))));
    assert_eq!(auditor.review(&mut ledger, &pool, at(660)).0, 1);
    assert!(ledger.0.contains_key(&1));
}

#[test]
fn a_backlog_behind_busy_runners_costs_no_requests() {
    let pool = pool(&[("working", Activity::Busy)]);
    assert_eq!(Auditor::default().inquire(&ledger(&[None; 500]), &pool, at(9000)), Inquiry::Wait(None));
}

#[test]
fn questions_keep_to_their_hourly_budget() {
    let (mut auditor, mut ledger, pool) = (Auditor::default(), ledger(&[None; 1000]), pool(&[]));
    let mut asked = BTreeSet::new();
    for second in 600..600 + 3600 {
        if let Inquiry::Ask(questions) = auditor.inquire(&ledger, &pool, at(second)) {
            let findings: Vec<_> = questions.check.iter().map(|(id, _)| (*id, Finding::Active)).collect();
            assert!(findings.iter().all(|(id, _)| asked.insert(*id)));
            auditor.absorb(&answer(&findings), &mut ledger, at(second));
        }
    }
    assert_eq!(asked.len(), 900);
}

#[test]
fn repositories_are_searched_in_turn_and_only_without_an_idle_runner() {
    let (mut auditor, mut ledger) = (Auditor::default(), Ledger::default());
    for name in ["a", "b", "c", "d", "e", "f", "A"] {
        auditor.watch(name);
    }
    let mut searched = |runners, second| {
        let pool = Pool { can_grow: true, ..pool(runners) };
        auditor.review(&mut ledger, &pool, at(second));
        match auditor.inquire(&ledger, &pool, at(second)) {
            Inquiry::Ask(questions) => questions.search.concat(),
            Inquiry::Wait(_) => String::new(),
        }
    };
    assert_eq!([searched(&[], 0), searched(&[], 59), searched(&[], 60)], ["abcde", "", "fabcd"]);
    assert_eq!(searched(&[("spare", Activity::Idle)], 600), "");
}

#[test]
fn only_a_search_that_began_well_after_its_end_revives_a_job() {
    let searched_at = |second| {
        let (mut auditor, mut ledger) = (Auditor::default(), ledger(&[Some("gone")]));
        let pool = Pool { can_grow: true, ..pool(&[]) };
        auditor.review(&mut ledger, &pool, at(0));
        assert!(matches!(auditor.inquire(&ledger, &pool, at(second)), Inquiry::Ask(_)));
        let found =
            vec![News { id: 0, repository: "acme/app".into(), run: None, runner: None, completed: false }];
        auditor.absorb(&Answers { found, ..Answers::default() }, &mut ledger, at(90));
        auditor.review(&mut ledger, &pool, at(90)).0
    };
    assert_eq!([searched_at(59), searched_at(60)], [0, 1]);
}

#[test]
fn a_forgotten_repository_is_watched_again_only_for_a_new_job() {
    let (mut auditor, mut ledger, pool) = (Auditor::default(), ledger(&[None]), pool(&[]));
    auditor.review(&mut ledger, &pool, at(0));
    auditor.forget("Acme/App", &ledger, at(1));
    assert!(auditor.is_watching("acme/app"));

    let completed = |id| News { id, repository: "acme/app".into(), run: None, runner: None, completed: true };
    ledger.record(&[completed(0)], at(2));
    auditor.forget("Acme/App", &ledger, at(3));
    auditor.review(&mut ledger, &pool, at(3));
    assert!(!auditor.is_watching("acme/app"));

    ledger.record(&[completed(1)], at(4));
    auditor.review(&mut ledger, &pool, at(4));
    assert!(auditor.is_watching("acme/app"));
}

#[test]
fn a_single_use_runner_keeps_its_place_after_its_job_and_a_persistent_one_does_not() {
    let needed = |ephemeral| {
        let mut ledger = ledger(&[Some("ours"), None]);
        ledger.0.get_mut(&0).unwrap().ended_at = Some(at(1));
        Auditor::default()
            .review(&mut ledger, &Pool { ephemeral, ..pool(&[("ours", Activity::Idle)]) }, at(2))
            .0
    };
    assert_eq!([true, false].map(needed), [2, 1]);
}

#[test]
fn two_jobs_that_name_one_runner_need_one() {
    let pool = pool(&[("ours", Activity::Busy)]);
    assert_eq!(Auditor::default().review(&mut ledger(&[Some("ours"); 2]), &pool, at(0)), (1, None));
}

#[test]
fn a_job_that_github_vouches_for_never_expires() {
    let (mut auditor, mut ledger) = (Auditor::default(), ledger(&[None]));
    let pool = pool(&[("spare", Activity::Idle)]);
    auditor.absorb(&answer(&[(0, Finding::Active)]), &mut ledger, at(600));
    assert_eq!([600, 99 * 3600].map(|second| auditor.review(&mut ledger, &pool, at(second))), [(1, None); 2]);
    assert_eq!(auditor.inquire(&ledger, &pool, at(700)), Inquiry::Wait(Some(at(1200))));
}

#[test]
fn an_answer_that_a_completion_has_overtaken_changes_nothing() {
    let mut ledger = ledger(&[None; 3]);
    ledger.0.values_mut().for_each(|record| record.ended_at = Some(at(5)));
    let (before, late) =
        (ledger.clone(), [(0, Finding::Active), (1, Finding::Held), (2, Finding::Completed)]);
    Auditor::default().absorb(&answer(&late), &mut ledger, at(6));
    assert_eq!(ledger, before);
}

#[test]
fn a_pool_at_its_maximum_searches_nothing_and_the_newest_repository_always_has_a_place() {
    let mut auditor = Auditor::default();
    (0..500).for_each(|number| auditor.watch(&format!("acme/{number}")));
    assert!(auditor.is_watching("acme/499") && auditor.repositories.len() == MAX_REPOSITORIES);
    assert_eq!(auditor.inquire(&Ledger::default(), &pool(&[]), at(0)), Inquiry::Wait(None));
}

/// Explores a thousand quiet repositories for seven hours. `pushed` gets a push after the first.
/// Returns when each was first searched after that, and the requests in all.
fn explore(pushed: &str) -> (BTreeMap<String, i64>, u32) {
    const HOUR: i64 = 3600;
    let (mut auditor, mut ledger) = (Auditor::default(), Ledger::default());
    let pool = Pool { can_grow: true, may_explore: true, ..pool(&[]) };
    let (mut searched, mut total) = (BTreeMap::new(), 0);
    for second in HOUR..8 * HOUR {
        let Inquiry::Ask(Questions { explore: search, list: Some(listing), .. }) =
            auditor.inquire(&ledger, &pool, at(second))
        else {
            continue;
        };
        let (is_after, size) = (second >= 2 * HOUR, if listing == Listing::All { 1000 } else { 100 });
        let mut listed: Vec<_> = (0..size).map(|number| (format!("acme/{number}"), at(0))).collect();
        listed.extend(is_after.then(|| (pushed.to_owned(), at(2 * HOUR))));
        let requests = size / 100 + 2 * count(search.iter());
        auditor.absorb(
            &Answers { listed: Some((listing, listed)), exploring_requests: requests, ..Answers::default() },
            &mut ledger,
            at(second),
        );
        total += requests;
        for name in search.into_iter().filter(|_| is_after) {
            searched.entry(name).or_insert(second - 2 * HOUR);
        }
    }
    (searched, total)
}

#[test]
fn a_repository_that_was_never_seen_is_searched_soon_after_a_push_and_every_other_in_its_turn() {
    let (searched, requests) = explore("acme/new");
    assert!(searched["acme/new"] <= 180, "after {} s", searched["acme/new"]);
    assert_eq!(searched.len(), 1001);
    assert!(requests <= 7 * 900, "{requests}");
}

#[test]
fn costly_exploring_holds_up_known_repositories_for_a_minute_and_a_skipped_repository_keeps_its_turn() {
    let (mut auditor, mut ledger) = (Auditor::default(), Ledger::default());
    let pool = Pool { can_grow: true, may_explore: true, ..pool(&[]) };
    auditor.watch("acme/app");
    let listed = Some((Listing::All, (0..9).map(|number| (format!("acme/{number}"), at(0))).collect()));
    auditor.absorb(&Answers { listed, ..Answers::default() }, &mut ledger, at(9000));
    let mut ask = |second, answers: Answers| {
        let Inquiry::Ask(questions) = auditor.inquire(&ledger, &pool, at(second)) else { panic!("{second}") };
        auditor.absorb(&answers, &mut ledger, at(second));
        questions
    };
    let costly = Answers { exploring_requests: 100, skipped: vec!["acme/2".into()], ..Answers::default() };
    assert_eq!(ask(9000, costly).explore, ["acme/0", "acme/1", "acme/2"]);
    let known_only = Questions { search: vec!["acme/app".into()], ..Questions::default() };
    assert_eq!(ask(9060, Answers::default()), known_only);
    assert_eq!(ask(9400, Answers::default()).explore, ["acme/2", "acme/3", "acme/4"]);
}
