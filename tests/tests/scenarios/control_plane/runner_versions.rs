//! Each pool knows its runners' version, and when GitHub will refuse it.

use std::time::Duration;

use paddock_sim::ErrorBody;
use paddock_tests::{Pool, classic, sleep};

use crate::prelude::*;

scenarios![
    ;
    in memory:
    an_expiry_is_asked_for_daily_warned_of_and_met_by_renewing_a_moving_tag { own: Some(classic::values) },
    a_moving_tag_is_not_blamed_for_the_version_that_it_had_a_day_ago,
    a_tag_gives_the_version_of_a_pool_at_zero_and_a_server_without_the_call_gives_no_date,
];

fn version(pool: &Pool) -> Result<Value> {
    eventually(|| pool.object()?.pointer("/status/runnerVersion").cloned().context("it has no version"))
}

fn an_expiry_is_asked_for_daily_warned_of_and_met_by_renewing_a_moving_tag(s: &Scenario) -> Result<()> {
    let moving = json!({"image": "localhost/paddock-runner:latest", "imagePullPolicy": "Always"});
    let pools = [
        s.serve("moving", &json!({"minRunners": 1, "template": runner_with(&moving)}))?,
        s.deploy("classic", 1, &moving)?,
        s.serve("fixed", &json!({"minRunners": 1}))?,
    ];
    let pods = || {
        pools.iter().map(|it| Ok(it.wait_for_runners(1)?[0].name().to_owned())).collect::<Result<Vec<_>>>()
    };
    let first = pods()?;
    for pool in &pools {
        assert_eq!(
            (&version(pool)?["version"], &version(pool)?["expiresAt"]),
            (&json!("2.336.0"), &Value::Null)
        );
    }

    let date = expire_runners_in_ten_days(s)?;
    sleep(Duration::from_mins(24 * 60 + 5));
    for pool in &pools {
        assert_mentions(&pool.wait_for_warning("RunnerExpiring")?, &["2.336.0", &date]);
        pool.wait_until_ready()?;
    }
    let kept: Vec<_> = first.iter().zip(pods()?).map(|(before, now)| *before == now).collect();
    assert_eq!((kept, s.history.objects(kinds::PODS).len()), (vec![false, false, true], 5));
    assert_eq!(requests_to(s, Endpoint::ShowRunnerDeprecation)?, 4, "once a day for each API");
    Ok(())
}

fn a_moving_tag_is_not_blamed_for_the_version_that_it_had_a_day_ago(s: &Scenario) -> Result<()> {
    expire_runners_in_ten_days(s)?;
    let moving =
        runner_with(&json!({"image": "localhost/paddock-runner:latest", "imagePullPolicy": "Always"}));
    let set = s.serve("ci", &json!({"template": moving}))?;
    set.run(set.job().run("sleep 10"))?;
    set.wait_for_warning("RunnerExpiring")?;
    sleep(Duration::from_mins(24 * 60 + 5));
    assert!(set.object()?.condition("Warning").is_none());
    Ok(())
}

fn a_tag_gives_the_version_of_a_pool_at_zero_and_a_server_without_the_call_gives_no_date(
    s: &Scenario,
) -> Result<()> {
    let tagged = |tag| json!({"template": runner_with(&json!({"image": format!("localhost/runner:{tag}")}))});
    expire_runners_in_ten_days(s)?;
    let set = s.serve("ci", &tagged("2.329.0"))?;
    assert_mentions(&set.wait_for_warning("RunnerExpiring")?, &["2.329.0"]);

    let absent = Effect::Fail { status: 404, body: ErrorBody::Html, retry_after: None };
    s.github.fault(Fault::always(Endpoint::ShowRunnerDeprecation, absent))?;
    set.edit(&tagged("2.330.0"))?;
    eventually(|| (version(&set)?["version"] == "2.330.0").then_some(()).context("the old version stays"))?;
    set.wait_until_ready()?;
    assert!(version(&set)?["expiresAt"].is_null() && set.object()?.condition("Warning").is_none());
    Ok(())
}
