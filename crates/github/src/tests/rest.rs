//! The REST API of classic mode.

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use paddock_clock as clock;
use paddock_sim::{Effect, ErrorBody, NewJobs, StandIn};
use secrecy::ExposeSecret;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::*;

impl GitHub {
    fn rest(&self) -> RestClient {
        self.rest_with(secret(&[("github_token", self.sim.token())]))
    }

    fn rest_with(&self, mut keys: BTreeMap<String, Vec<u8>>) -> RestClient {
        keys.extend(secret(&[("github_enterprise_url", self.sim.url())]));
        self.clients.rest(&RestFlags::default().access(&keys).unwrap()).unwrap()
    }

    /// The IDs of new, offline runners in `acme`, named from `runner-0` on.
    async fn register(&self, count: usize) -> Vec<i64> {
        let (client, scale_set) = self.scale_set().await;
        let mut ids = Vec::new();
        for index in 0..count {
            let config = client.generate_jit_config(scale_set, &format!("runner-{index}"), "_work").await;
            ids.push(config.unwrap().runner.id);
        }
        ids
    }
}

fn acme() -> Scope {
    Scope::new(None, Some("acme"), None).unwrap()
}

#[tokio::test]
async fn a_runner_registers_with_the_token_and_is_removed_only_when_idle() {
    for (variable, name, scope) in [
        ("RUNNER_ENTERPRISE", "megacorp", Scope::new(Some("megacorp"), None, None)),
        ("RUNNER_ORG", "acme", Ok(acme())),
        ("RUNNER_REPO", "acme/web", Scope::new(None, None, Some("Acme/Web"))),
    ] {
        let (github, scope) = (GitHub::start().await, scope.unwrap());
        let (rest, control) = (github.rest(), github.sim.control());
        let token = rest.registration_token(&scope).await.unwrap().token;
        let _runner = StandIn::classic(&[
            (variable, name),
            ("GITHUB_URL", &format!("{}/", github.sim.url())),
            ("RUNNER_NAME", "one"),
            ("RUNNER_LABELS", "gpu"),
            ("RUNNER_EPHEMERAL", "false"),
            ("RUNNER_TOKEN", token.expose_secret()),
        ])
        .unwrap();
        let jobs = control.queue(NewJobs::new("acme/web", &["gpu"]).hold()).await.unwrap();
        let has_status = |status| move |state: &State| state.jobs[0].status == status;
        control.wait_for("the job", has_status(paddock_sim::JobStatus::InProgress)).await.unwrap();

        let runner = rest.runner_named(&scope, "one").await.unwrap().unwrap();
        assert!(runner.online && runner.busy, "{runner:?}");
        assert_eq!(rest.job("acme/web", jobs[0]).await.unwrap().unwrap().status, JobStatus::InProgress);
        assert_eq!(rest.remove_runner(&scope, runner.id).await.unwrap(), Removal::JobRunning);
        rest.remove_custom_labels(&scope, runner.id).await.unwrap();
        assert_eq!(github.state().await.runners[0].labels.len(), 3, "only the default labels stay");

        control.release(&jobs).await.unwrap();
        control.wait_for("its end", has_status(paddock_sim::JobStatus::Completed)).await.unwrap();
        for _ in 0..2 {
            assert_eq!(rest.remove_runner(&scope, runner.id).await.unwrap(), Removal::Removed);
            rest.remove_custom_labels(&scope, runner.id).await.unwrap();
        }
        assert_eq!(rest.runner_named(&scope, "one").await.unwrap(), None);
    }
}

#[tokio::test]
async fn a_burst_shares_one_registration_token_for_each_scope() {
    let github = GitHub::start().await;
    github.sim.control().add_app(&APP).await.unwrap();
    let keys = app_secret(&APP.id.to_string(), &APP.installation_id.to_string(), &APP.private_key);
    let token = |organization| {
        let (rest, scope) = (github.rest_with(keys.clone()), Scope::new(None, Some(organization), None));
        async move { rest.registration_token(&scope.unwrap()).await }
    };
    let tokens = try_join_all(["acme", "ACME", "other"].repeat(10).into_iter().map(token)).await.unwrap();
    assert!(tokens[0].expires_at > clock::now() + Duration::from_mins(30));
    assert_eq!(github.requests(Endpoint::RegistrationToken).await, 2);
    assert_eq!(github.requests(Endpoint::InstallationToken).await, 1);
}

#[tokio::test]
async fn an_ageing_registration_token_is_replaced() {
    let registration_token_life = Some(Duration::from_secs(2));
    let github = GitHub::with_settings(Settings { registration_token_life, ..Settings::default() }).await;
    let rest = github.rest();
    let first = rest.registration_token(&acme()).await.unwrap();
    loop {
        let asked_at = clock::now();
        if rest.registration_token(&acme()).await.unwrap().expires_at != first.expires_at {
            break;
        }
        assert!(asked_at < first.expires_at, "an expired token was handed out");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

#[tokio::test]
async fn a_listing_is_paged_and_an_unchanged_one_is_free() {
    let github = GitHub::start().await;
    let (ids, rest, mut pages) = (github.register(201).await, github.rest(), Pages::default());
    let mut list = async || -> Vec<_> {
        rest.runners(&acme(), &mut pages).await.unwrap().into_iter().map(|runner| runner.id).collect()
    };
    assert_eq!(list().await, ids);
    assert_eq!(list().await, ids);
    assert_eq!((github.requests(Endpoint::ListRunners).await, github.state().await.not_modified), (6, 3));
    assert_eq!(github.clients.rate_limit(), Some(Quota { limit: 5000, remaining: 4996 }));

    rest.remove_runner(&acme(), ids[0]).await.unwrap();
    assert_eq!(list().await, ids[1..]);
    assert_eq!(pages.count(), 2);
    assert_eq!(rest.runner_named(&acme(), "runner-200").await.unwrap().unwrap().id, ids[200]);
    assert_eq!(github.requests(Endpoint::ListRunnersByName).await, 1);
}

#[tokio::test]
async fn listings_leave_the_last_of_the_quota_to_removals() {
    let github = GitHub::with_settings(Settings { rate_limit: 21, ..Settings::default() }).await;
    let (ids, rest) = (github.register(1).await, github.rest());
    for _ in 0..18 {
        rest.runners(&acme(), &mut Pages::default()).await.unwrap();
    }
    let refused = rest.runners(&acme(), &mut Pages::default()).await;
    assert!(assert_fails(refused, ErrorKind::RateLimited, "nearly reached").retry_after().is_some());
    assert_eq!(rest.runner_named(&acme(), "runner-0").await.unwrap().unwrap().id, ids[0]);
    assert_eq!(rest.remove_runner(&acme(), ids[0]).await.unwrap(), Removal::Removed);
    assert_fails(rest.remove_runner(&acme(), ids[0]).await, ErrorKind::RateLimited, "is reached");
    assert_eq!(github.requests(Endpoint::DeleteRunner).await, 1);
}

#[tokio::test]
async fn no_strange_answer_passes_for_an_absent_runner() {
    let github = GitHub::start().await;
    let (ids, rest) = (github.register(1).await, github.rest());
    let gateway = Effect::Fail { status: 404, body: ErrorBody::Html, retry_after: None };
    github.fault(Fault::times(1, Endpoint::DeleteRunner, gateway)).await;
    assert_fails(rest.remove_runner(&acme(), ids[0]).await, ErrorKind::ScopeNotFound, "answered 404");

    let no_list = Effect::Set { pointer: "/runners".into(), value: "none".into() };
    github.fault(Fault::times(1, Endpoint::ListRunnersByName, no_list)).await;
    assert_fails(rest.runner_named(&acme(), "runner-0").await, ErrorKind::Rejected, "expected content");

    github.fault(Fault::UnknownScope("acme".into())).await;
    let hidden = rest.runner_named(&acme(), "runner-0").await;
    assert_fails(hidden, ErrorKind::ScopeNotFound, "check that the organization acme exists");
    let stranger = github.rest_with(secret(&[("github_token", "wrong")]));
    assert_fails(stranger.remove_runner(&acme(), ids[0]).await, ErrorKind::CredentialRefused, "replace it");
}

#[tokio::test]
async fn active_jobs_span_runs_and_pages() {
    let github = GitHub::start().await;
    let (rest, control) = (github.rest(), github.sim.control());
    let jobs = NewJobs::new("acme/web", &["self-hosted", "gpu"]);
    let matrix = control.queue(jobs.clone().count(101).one_run()).await.unwrap();
    let singles = control.queue(jobs.count(2)).await.unwrap();
    control.queue(NewJobs::new("acme/other", &["gpu"])).await.unwrap();

    let active = rest.active_jobs("acme/web").await.unwrap();
    assert_eq!(
        active.iter().map(|job| job.id).collect::<Vec<_>>(),
        [matrix.clone(), singles.clone()].concat()
    );
    let labels = vec!["self-hosted".into(), "gpu".into()];
    assert_eq!(
        active[0],
        WorkflowJob { id: matrix[0], run_id: active[1].run_id, status: JobStatus::Queued, labels }
    );
    assert_eq!(github.rest().active_jobs("Acme/Web").await.unwrap(), active);
    assert_eq!(github.state().await.not_modified, 6);

    control.cancel(&singles).await.unwrap();
    assert_eq!(rest.active_jobs("acme/web").await.unwrap().len(), 101);
    assert_eq!(rest.job("acme/web", singles[0]).await.unwrap().unwrap().status, JobStatus::Completed);
    assert_eq!(rest.job("acme/web", i64::MAX).await.unwrap(), None);
    assert_fails(rest.active_jobs("../../user").await, ErrorKind::ScopeNotFound, "OWNER/NAME");
}

#[tokio::test]
async fn groups_are_those_that_the_repository_may_use() {
    let github = GitHub::start().await;
    for (name, enterprise, repository) in [("shared", true, "acme/web"), ("private", false, "acme/other")] {
        let repositories = Some(vec![repository.into()]);
        let group = paddock_sim::RunnerGroup { name: name.into(), enterprise, repositories };
        github.sim.control().set_group(group).await.unwrap();
    }
    let groups = github.rest().runner_groups_visible_to("acme", "web").await.unwrap();
    let groups: Vec<_> = groups.iter().map(|it| (it.name.as_str(), it.default, it.inherited)).collect();
    assert_eq!(groups, [("Default", true, false), ("Default", true, true), ("shared", false, true)]);
}

#[tokio::test]
async fn an_endless_listing_is_cut_off() {
    let server = tokio::net::TcpListener::bind(Options::ANY_PORT).await.unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let (asked, mut requests) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        let page = "HTTP/1.1 200 OK\r\nConnection: close\r\nLink: </more>; rel=\"next\"\r\n\r\n{\"runners\":[{\"id\":1}]}";
        loop {
            let (mut stream, _) = server.accept().await.unwrap();
            let mut lines = BufReader::new(&mut stream).lines();
            asked.send(lines.next_line().await.unwrap().unwrap()).unwrap();
            while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
            stream.write_all(page.as_bytes()).await.unwrap();
        }
    });
    let keys = secret(&[("github_token", "any"), ("github_enterprise_url", url.as_str())]);
    let clients = Clients::with("test", |_| None, None);
    let rest = clients.rest(&RestFlags::default().access(&keys).unwrap()).unwrap();

    let listing = rest.runners(&acme(), &mut Pages::default()).await;
    assert_fails(listing, ErrorKind::Rejected, "over 50,000 entries");
    let pages = std::iter::from_fn(|| requests.try_recv().ok());
    assert_eq!(pages.filter(|line| line.contains("per_page=100")).count(), 500);
}

#[tokio::test]
async fn removals_stay_within_githubs_points_and_leave_room_for_a_drain() {
    let github = GitHub::start().await;
    let (ids, rest) = (github.register(200).await, github.rest());
    let remove = async |urgency, ids: &[i64]| {
        let one = async |id: &i64| rest.remove_runner_with(rest.allow_removal(urgency)?, &acme(), *id).await;
        join_all(ids.iter().map(one)).await.iter().flatten().count()
    };
    assert_eq!(remove(Urgency::Routine, &ids).await, 120);
    assert_fails(rest.remove_runner(&acme(), ids[199]).await, ErrorKind::RateLimited, "waits its turn");
    assert_eq!(remove(Urgency::Urgent, &ids[120..]).await, 40);

    let state = github.state().await;
    assert_eq!((state.requests_to(Endpoint::DeleteRunner), state.throttled), (160, 0));
    rest.registration_token(&acme()).await.unwrap();
}

#[tokio::test]
async fn removals_that_fail_count_against_the_pace() {
    for status in [403, 500] {
        let github = GitHub::start().await;
        github.fault(Fault::always(Endpoint::DeleteRunner, Effect::status(status))).await;
        let rest = github.rest();
        for id in 1..=120 {
            rest.remove_runner(&acme(), id).await.unwrap_err();
        }
        assert_fails(rest.remove_runner(&acme(), 121).await, ErrorKind::RateLimited, "waits its turn");
        assert_eq!(github.state().await.requests_to(Endpoint::DeleteRunner), 120);
    }
}

#[tokio::test]
async fn repositories_are_listed_whole_or_by_their_last_push() {
    let github = GitHub::start().await;
    for name in (0..101).map(|number| format!("acme/r{number}")).chain(["other/web".into()]) {
        github.sim.control().queue(NewJobs::new(&name, &["any"])).await.unwrap();
    }
    let (rest, enterprise) = (github.rest(), Scope::new(Some("megacorp"), None, None).unwrap());
    assert_eq!(rest.repositories(&acme()).await.unwrap().len(), 101);
    assert_eq!(rest.repository_pages(&acme()).await, 2);
    assert_eq!(rest.repositories(&enterprise).await.unwrap().len(), 102);
    let recent = rest.recent_repositories(&acme()).await.unwrap();
    assert_eq!((recent.len(), recent[0].name.as_str(), recent[0].can_use_runners), (100, "acme/r100", true));
    assert!(recent[0].pushed_at.is_some());
}
