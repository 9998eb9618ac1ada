use super::*;
use crate::naming::workflow_file;

fn sighted(second: i64, is_busy: bool, is_persistent: bool, job: JobFacts) -> RunnerFacts {
    let sighting = Sighting { at: at(second), is_busy, is_persistent, job, failure: None };
    RunnerFacts { sightings: vec![sighting], ..RunnerFacts::default() }
}

fn delivered(number: i64, [queued, started, finished]: [i64; 3]) -> RunnerFacts {
    let [queued_at, started_at, finished_at] = [queued, started, finished].map(|it| Some(at(it)));
    told(JobFacts {
        id: None,
        number: Some(number),
        assigned_at: None,
        queued_at,
        started_at,
        finished_at,
        ..job()
    })
}

fn phases(record: &Record) -> Vec<Option<f64>> {
    record.phases.each().map(|(_, seconds)| *seconds).collect()
}

fn interrupted(ending: Ending, second: i64) -> PodFacts {
    PodFacts {
        interruption: Some(Interruption { ending, at: at(second), detail: Some("why".into()) }),
        ..pod()
    }
}

#[test]
fn an_exit_that_is_heard_of_late_is_put_early_in_what_is_possible() {
    let late = |milliseconds| at(400) + std::time::Duration::from_millis(milliseconds);
    let record = only([seen(PodFacts { ended_at: Some(late(800)), ..pod() }), told(job())]);
    assert_eq!(record.occupied, Some(Span::new(at(40), late(200))));
}

#[test]
fn a_wait_is_split_where_the_pod_was_made_placed_and_started() {
    let record = only([seen(pod()), told(job())]);
    assert_eq!(phases(&record), [2.0, 30.0, 60.0, 5.0].map(Some));
    assert_eq!((record.wait_seconds, record.run_seconds), (Some(97.0), Some(294.0)));
    assert_eq!((record.id.as_str(), record.ending), ("ci/guid", Some(Ending::Completed)));
    assert_eq!(record.occupied, Some(Span::new(at(40), at(400))));
    assert_eq!(record.trace_due_at(), Some(at(399)));
}

#[test]
fn a_job_waits_only_for_the_part_of_a_start_that_is_still_to_come() {
    let assigned_at = |second| JobFacts {
        assigned_at: Some(at(second)),
        started_at: Some(at(second.max(104) + 1)),
        ..job()
    };
    assert_eq!(phases(&only([seen(pod()), told(assigned_at(70))])), [0.0, 0.0, 30.0, 5.0].map(Some));
    assert_eq!(phases(&only([seen(pod()), told(assigned_at(300))])), [1.0, 0.0, 0.0, 0.0].map(Some));
}

proptest::proptest! {
    #[test]
    fn news_in_any_order_and_any_number_of_times_gives_the_same_record(order in proptest::collection::vec(0..5_usize, 0..12)) {
        let started = JobFacts { finished_at: None, result: None, ..job() };
        let in_status = JobFacts { assigned_at: None, started_at: None, ..started.clone() };
        let news = [seen(pod()), told(started), told(job()), sighted(150, true, false, in_status), told(JobFacts { id: None, number: Some(9), workflow: text("CI"), ..job() })];
        let shuffled = order.into_iter().chain(0..5).map(|index| news[index].clone());
        assert_eq!(only(shuffled), only(news.clone()));
    }
}

#[test]
fn missing_news_leaves_its_fields_unknown() {
    let without_pod = only([told(job())]);
    assert_eq!((without_pod.wait_seconds, phases(&without_pod)), (Some(97.0), vec![None; 4]));
    assert!(
        without_pod.requests.cpu.is_none() && without_pod.rank() < only([seen(pod()), told(job())]).rank()
    );

    let without_end = only([seen(pod()), told(JobFacts { finished_at: None, result: None, ..job() })]);
    assert_eq!((&without_end.result, without_end.ending), (&None, Some(Ending::Completed)));
    assert_eq!(without_end.trace_due_at(), Some(at(520)));

    let brief = PodFacts { ended_at: Some(at(110)), ..pod() };
    let by_verdict = only([seen(brief), sighted(111, true, false, JobFacts::default())]);
    assert_eq!((by_verdict.has_job, &by_verdict.name, by_verdict.run_seconds), (true, &None, None));
    assert_eq!(
        (by_verdict.wait_seconds, phases(&by_verdict)),
        (None, vec![None, Some(30.0), Some(60.0), None])
    );

    let heard_late = only([seen(pod()), sighted(150, true, false, JobFacts::default())]);
    assert_eq!((heard_late.wait_seconds, heard_late.phases.image), (None, Some(60.0)));
    assert_eq!((heard_late.run_seconds, heard_late.start_is_estimated), (Some(250.0), true));
}

#[test]
fn exit_code_0_counts_as_a_job_only_where_nobody_has_read_the_log() {
    let of_arc = PodFacts { gets_verdict: false, ..pod() };
    let scaled_down = PodFacts { deleted_at: Some(at(398)), ..of_arc.clone() };
    let endings =
        [pod(), of_arc, scaled_down].map(|it| only([seen(it)])).map(|it| (it.has_job, it.ending.unwrap()));
    assert_eq!(endings, [(false, Ending::Idle), (true, Ending::Completed), (false, Ending::Idle)]);
    assert_eq!(
        only([seen(PodFacts { exit_code: Some(7), gets_verdict: false, ..pod() })]).ending,
        Some(Ending::RunnerFailed)
    );
}

#[test]
fn a_wait_that_github_hides_is_unknown_and_not_0() {
    let full_pool = Some(FullPool { max_runners: 2, since: at(0), until: at(8) });
    let hidden = only([seen(pod()), told(JobFacts { full_pool, ..job() })]);
    assert_eq!(
        (hidden.phases.held, hidden.wait_is_partial, hidden.delays.full_pool),
        (None, true, full_pool)
    );

    let mut late = pod();
    late.delays.full_pool = full_pool;
    let known = only([seen(late.clone()), delivered(9, [1, 105, 399])]);
    assert_eq!(
        (known.phases.held, known.wait_is_partial, known.delays.full_pool),
        (Some(9.0), false, full_pool)
    );
    assert_eq!(only([seen(late), delivered(9, [-100, 105, 399])]).delays.full_pool, None);
}

#[test]
fn the_cluster_is_blamed_only_for_what_it_did_before_a_job_ended_badly() {
    let ending = |pod, result: &str, second| {
        let job = JobFacts { result: text(result), finished_at: Some(at(second)), ..job() };
        only([seen(pod), told(job)]).ending.unwrap()
    };
    assert_eq!(ending(interrupted(Ending::Evicted, 380), "canceled", 399), Ending::Evicted);
    assert_eq!(ending(interrupted(Ending::Evicted, 380), "succeeded", 399), Ending::Completed);
    assert_eq!(ending(interrupted(Ending::Preempted, 380), "failed", 370), Ending::Completed);
    assert_eq!(ending(interrupted(Ending::OutOfMemory, 400), "failed", 390), Ending::OutOfMemory);
    assert_eq!(ending(PodFacts { deleted_at: Some(at(380)), ..pod() }, "canceled", 399), Ending::Deleted);
    assert_eq!(ending(PodFacts { deleted_at: Some(at(380)), ..pod() }, "canceled", 379), Ending::Cancelled);

    let given_up = JobFacts { result: text("failed"), finished_at: Some(at(1000)), ..job() };
    let lost = only([seen(interrupted(Ending::NodeLost, 380)), told(given_up)]);
    assert_eq!((lost.ending, lost.ended_at), (Some(Ending::NodeLost), Some(at(400))));
}

#[test]
fn a_job_pod_adds_its_requests_and_its_fate() {
    let job_pod =
        PodFacts { uid: "job".into(), created_at: at(110), ..interrupted(Ending::OutOfMemory, 300) };
    let news = RunnerFacts { job_pods: vec![job_pod], ..told(JobFacts { result: text("failed"), ..job() }) };
    let record = only([seen(pod()), news]);
    assert_eq!((record.ending, record.job_pods[0].requests.cpu), (Some(Ending::OutOfMemory), Some(2.0)));
}

#[test]
fn a_node_that_comes_back_is_not_blamed() {
    let running = |pod| PodFacts { ended_at: None, exit_code: None, ..pod };
    let news = [running(interrupted(Ending::NodeLost, 200)), running(pod()), pod()].map(seen);
    let failed = told(JobFacts { result: text("failed"), ..job() });
    assert_eq!(only(news.into_iter().chain([failed])).ending, Some(Ending::Completed));
}

#[test]
fn a_job_that_github_takes_back_keeps_its_first_assignment() {
    let assigned = |second| JobFacts {
        assigned_at: Some(at(second)),
        started_at: None,
        finished_at: None,
        result: None,
        ..job()
    };
    let mut waiting = told(JobFacts { finished_at: Some(at(5)), result: text("canceled"), ..assigned(-300) });
    assert_eq!(waiting.records("ci", None)[0].ending, Some(Ending::Cancelled));
    waiting.merge(told(assigned(8)));
    assert_eq!(waiting.records("ci", None)[0].ending, None);

    let mut started = told(job());
    started.recall(&waiting);
    assert_eq!(only([seen(pod()), started]).phases.held, Some(310.0));
}

#[test]
fn a_persistent_runner_has_a_record_for_each_job_and_one_for_the_rest() {
    let pod = seen(PodFacts { ended_at: None, exit_code: None, seen_at: at(2000), ..pod() });
    let listed = [(130, true), (260, false), (900, true), (960, false)];
    let listed = listed.map(|(second, is_busy)| sighted(second, is_busy, true, JobFacts::default()));
    let all =
        records([pod, delivered(1, [8, 105, 200]), delivered(2, [150, 201, 250])].into_iter().chain(listed));

    let spans: Vec<_> =
        all.iter().map(|it| (it.has_job, it.occupied.unwrap().seconds(), it.run_seconds)).collect();
    assert_eq!(
        spans,
        [
            (true, 160.0, Some(95.0)),
            (true, 50.0, Some(49.0)),
            (true, 710.0, Some(60.0)),
            (false, 1040.0, None)
        ]
    );
    assert!(all[1].delays.busy_runner && all[2].start_is_estimated);
    assert_eq!(phases(&all[1]), [51.0, 0.0, 0.0, 0.0].map(Some));
}

#[test]
fn settling_changes_no_later_record_and_keeps_the_facts_small() {
    let (mut whole, mut settled) = (RunnerFacts::default(), RunnerFacts::default());
    for number in 0..300 {
        let start = 105 + number * 10;
        let running = seen(PodFacts { ended_at: None, exit_code: None, seen_at: at(start), ..pod() });
        for news in
            [running, delivered(number, [start - 1, start, start + 10]), delivered(0, [104, 105, 115])]
        {
            whole.merge(news.clone());
            settled.merge(news);
        }
        settled.settle(&settled.records("ci", Some("a")));
    }
    let open = settled.records("ci", Some("a"));
    assert!((50..=100).contains(&open.len()) && whole.records("ci", Some("a")).ends_with(&open));
}

#[test]
fn a_pod_that_went_unseen_ran_until_its_job_ended_whichever_is_told_first() {
    let running = seen(PodFacts { ended_at: None, exit_code: None, seen_at: at(102), ..pod() });
    assert_eq!(running.vanished(|_| true), RunnerFacts::default());
    let gone = running.vanished(|_| false);
    for news in [[gone.clone(), told(job())], [told(job()), gone.clone()]] {
        let record = only([running.clone()].into_iter().chain(news));
        assert_eq!((record.run_seconds, record.occupied), (Some(294.0), Some(Span::new(at(40), at(399)))));
    }
    assert_eq!(only([seen(pod()), gone]).ended_at, Some(at(400)));

    let missed_at_900 =
        PodFacts { ended_at: Some(at(900)), seen_at: at(900), exit_code: None, has_vanished: true, ..pod() };
    assert_eq!(only([running, seen(missed_at_900), told(job())]).occupied, Some(Span::new(at(40), at(399))));
}

#[test]
fn an_end_without_a_time_of_its_own_does_not_move() {
    let again = PodFacts { ended_at: Some(at(9000)), seen_at: at(9000), ..pod() };
    assert_eq!(only([seen(pod()), seen(again)]).ended_at, Some(at(400)));
}

#[test]
fn two_reports_of_a_start_are_two_jobs_of_a_persistent_runner() {
    let started = |second| {
        sighted(second, true, true, JobFacts { started_at: Some(at(second)), ..JobFacts::default() })
    };
    let all = records([seen(pod()), started(110), started(110), started(200)]);
    assert_eq!(all.iter().map(|it| it.run_seconds).collect::<Vec<_>>(), [Some(90.0), Some(200.0)]);
}

#[test]
fn a_kill_long_before_or_after_a_job_is_not_its_ending() {
    let failed = JobFacts { result: text("failed"), finished_at: Some(at(200)), ..job() };
    let ending = |second| {
        records([seen(interrupted(Ending::OutOfMemory, second)), told(failed.clone())])[0].ending.unwrap()
    };
    assert_eq!([100, 150, 300].map(ending), [Ending::Completed, Ending::OutOfMemory, Ending::Completed]);
}

#[test]
fn a_job_that_began_after_a_pods_end_is_not_that_pods() {
    let all = records([seen(pod()), delivered(1, [8, 105, 399]), delivered(2, [900, 1000, 1100])]);
    let shown: Vec<_> = all.iter().map(|it| (it.runner_created_at, it.run_seconds)).collect();
    assert_eq!(shown, [(Some(at(10)), Some(294.0)), (None, Some(100.0))]);
}

#[test]
fn a_job_that_nobody_saw_start_was_short_unless_nobody_could_have() {
    let by_verdict = only([seen(pod()), sighted(401, true, false, JobFacts::default())]);
    assert_eq!((by_verdict.busy.unwrap().from, by_verdict.phases.node), (at(280), None));
    let of_classic_arc = only([seen(PodFacts { gets_verdict: false, ..pod() })]);
    assert_eq!((of_classic_arc.busy.unwrap().from, of_classic_arc.jobs_are_unseen), (at(100), true));
}

#[test]
fn a_whole_second_is_refined_by_when_it_was_heard_of() {
    let heard = [9_900, 10_200, 11_400].map(|it| jiff::Timestamp::from_millisecond(it).unwrap());
    assert_eq!(heard.map(|it| uncut(at(10), it).as_millisecond()), [10_000, 10_200, 10_900]);
}

#[test]
fn only_a_runners_version_is_taken_from_a_tag() {
    let version = |image: &str| only([seen(PodFacts { image: text(image), ..pod() })]).runner_version;
    for image in ["runner:2.329.0", "host:5000/runner:v2.329.0-ubuntu-22.04", "runner:2.329.0@sha256:ab"] {
        assert_eq!(version(image).as_deref(), Some("2.329.0"), "{image}");
    }
    assert_eq!(["runner:latest", "runner:2.1.0", "host:2.329.0/runner"].map(version), [None, None, None]);
}

proptest::proptest! {
    #[test]
    fn a_workflows_file_is_found_whatever_its_ref(file in "[^/@]{0,12}", git_ref in "(@.{0,12})?") {
        assert_eq!(workflow_file(&format!("acme/web/.github/workflows/{file}{git_ref}")), file);
    }
}
