//! One pool's trouble is no other's.

use paddock_sim::{Caller, NewJobs};
use paddock_tests::classic;

use crate::prelude::*;

scenarios![a_hanging_organisation_credential_or_endpoint_holds_up_no_other { own: Some(classic::values) }];

/// More jobs than a pool launches at once, which is more than the calls that a credential may have in flight.
/// A job that had to wait for those calls to time out would outlast any patience.
const CROWD: u32 = 160;

fn a_hanging_organisation_credential_or_endpoint_holds_up_no_other(s: &Scenario) -> Result<()> {
    let hang = |caller, endpoint| {
        s.github.fault(Fault::RequestOf { caller, endpoint, effect: Effect::Hang, times: None })
    };
    let token = s.github.new_token()?;
    s.put_secret("slow", &json!({"github_token": token}))?;
    hang(Caller::Token(token), None)?;
    hang(Caller::Scope("globex".into()), Some(Endpoint::GenerateJitConfig))?;

    let crowded = s.serve("crowded", &json!({"githubConfigUrl": s.url_of("globex")}))?;
    let slow = [
        s.create("slow", &json!({"githubConfigSecret": "slow"}))?,
        s.deploy("slow-classic", 1, &json!({"githubAPICredentialsFrom": {"secretRef": {"name": "slow"}}}))?,
    ];
    let stuck = crowded.queue(NewJobs::new("globex/web", &["crowded"]).count(CROWD))?;
    eventually(|| {
        let runners = s.api.list(kinds::RUNNERS)?.len();
        // While that many launches hang, the pool need not create more runners.
        ensure!(runners >= paddock_engine::pool::LAUNCHES_PER_POOL, "there are {runners} runners");
        Ok(())
    })?;

    // Both share the crowded set's credential.
    for pool in [s.create("ci", &json!({}))?, s.deploy("classic", 1, &json!({}))?] {
        pool.run_jobs(1)?;
    }
    assert_eq!(crowded.pods()?.len() + slow[1].pods()?.len(), 0);

    s.github.steer(async |it| it.cancel(&stuck).await)?;
    crowded.edit(&json!({"maxRunners": 0}))?;
    eventually(|| {
        let is_kept = |it: &Object| it.name().starts_with("crowded") && !it.is_deleting();
        (!s.api.list(kinds::RUNNERS)?.iter().any(is_kept)).then_some(()).context("a runner is not retired")
    })?;
    s.github.clear_faults()?;
    slow.iter().try_for_each(|pool| pool.run_jobs(1))?;

    let pods = s.history.objects(kinds::PODS);
    assert!(!names(&pods).iter().any(|it| it.starts_with("crowded")), "a retired runner got a pod");
    // Only those that were waiting for GitHub itself have registered.
    assert!(s.github.state()?.total_registrations < u64::from(CROWD / 2));
    Ok(())
}
