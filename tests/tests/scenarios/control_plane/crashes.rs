//! A pool's whole life, again and again, with a service killed after a different write each time.

use std::time::Duration;

use paddock_sim::Settings;
use paddock_tests::{Pool, Tripwire, classic};

use crate::prelude::*;

scenarios![
    a_scale_set_ends_the_same_whichever_write_is_a_services_last { own: Some(classic::values) },
    a_classic_pool_ends_the_same_whichever_write_is_the_controllers_last { own: Some(classic::values) },
];

/// Set to N, only every Nth write is tried.
const STRIDE: &str = "PADDOCK_CRASH_STRIDE";
const USUAL_STRIDE: usize = 4;
const SECRET: &str = "login";

fn a_scale_set_ends_the_same_whichever_write_is_a_services_last(s: &Scenario) -> Result<()> {
    // A listener that dies between opening a session and storing its ID has to wait for that session to lapse.
    let settings = Settings { session_expiry: Duration::from_secs(5), ..Settings::default() };
    s.github.steer(async |it| it.configure(settings).await)?;
    s.allow_plain_sets()?;
    crash_at_every_write(s, 0, |name, github| {
        s.create(name, &json!({"githubConfigUrl": format!("{github}/acme"), "githubConfigSecret": SECRET}))
    })
}

fn a_classic_pool_ends_the_same_whichever_write_is_the_controllers_last(s: &Scenario) -> Result<()> {
    let login = json!({"githubAPICredentialsFrom": {"secretRef": {"name": SECRET}}});
    crash_at_every_write(s, 1, |name, _| s.deploy(name, 1, &login))
}

fn crash_at_every_write<'a>(
    s: &'a Scenario,
    idle_runners: usize,
    create: impl Fn(&str, &str) -> Result<Pool<'a>>,
) -> Result<()> {
    let wire = Tripwire::lay(s)?;
    s.put_secret(SECRET, &json!({"github_token": s.github.token, "github_enterprise_url": wire.github_url}))?;
    let before = census(s)?;
    let mut after_the_job = None;
    let mut live = |fatal: Option<usize>| {
        wire.run(fatal, || {
            let name = fatal.map_or("clean".into(), |write| format!("crash-{write}"));
            let pool = create(&name, &wire.github_url)?;
            run_one_job(s, &pool, idle_runners)?;
            match &after_the_job {
                Some(expected) => wait_for_census(s, expected)?,
                None => after_the_job = Some(census(s)?),
            }
            pool.delete()?;
            wait_for_census(s, &before)
        })
    };

    let writes = live(None)?;
    let to_kubernetes = writes.iter().filter(|write| write.contains("/namespaces/")).count();
    ensure!((1..writes.len()).contains(&to_kubernetes), "one server's writes are missing: {writes:#?}");
    let stride = std::env::var(STRIDE).map_or(Ok(USUAL_STRIDE), |number| number.trim().parse())?;
    let mut crashes = 0;
    for fatal in (0..writes.len()).step_by(stride.max(1)) {
        // Writes merge differently from run to run, so a run may be over before the last few.
        crashes += usize::from(live(Some(fatal))?.len() > fatal);
    }
    println!("{crashes} crashes, for the {} writes of a clean run", writes.len());
    ensure!(crashes * stride * 4 >= writes.len() * 3, "only {crashes} runs came as far as their crash");
    wire.remove()
}

fn run_one_job(s: &Scenario, pool: &Pool, idle_runners: usize) -> Result<()> {
    pool.wait_until_ready()?;
    let used = pool.run(pool.job())?.remove(0).runner_name.context("the job had no runner")?;
    for kind in [kinds::RUNNERS, kinds::CLASSIC_RUNNERS] {
        s.api.wait_until_gone(kind, &used)?;
    }
    eventually(|| {
        pool.wait_for_runners(idle_runners)?;
        let status = pool.object()?["status"].clone();
        let runners = status["currentRunners"].as_u64().or(status["replicas"].as_u64()).unwrap_or_default();
        let ready = status["readyReplicas"].as_u64().unwrap_or_default();
        let at_rest = [runners, ready] == [idle_runners as u64; 2];
        ensure!(at_rest, "not at rest after the job: {status}");
        Ok(())
    })?;
    pool.wait_until_ready()
}

/// How many there are of everything, on both sides.
fn census(s: &Scenario) -> Result<Value> {
    let github = s.github.state()?;
    let mut census = json!({
        "registrations": github.runners.len(),
        "scale sets": github.scale_sets.len(),
        "sessions": github.scale_sets.iter().filter(|set| set.session.is_some()).count(),
        "listeners": s.paddock.api.list(kinds::LISTENERS)?.len(),
        "Paddock's secrets": s.paddock.api.list(kinds::SECRETS)?.len(),
    });
    for kind in [
        kinds::POOLS,
        kinds::RUNNERS,
        kinds::REPLICA_SETS,
        kinds::CLASSIC_RUNNERS,
        kinds::PODS,
        kinds::SECRETS,
    ] {
        census[kind.plural] = s.api.list(kind)?.len().into();
    }
    Ok(census)
}

fn wait_for_census(s: &Scenario, expected: &Value) -> Result<()> {
    eventually(|| {
        let found = census(s)?;
        ensure!(found == *expected, "there is {found}, not {expected}");
        Ok(())
    })
}
