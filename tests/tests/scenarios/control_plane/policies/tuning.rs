//! A policy's settings for rollouts and back-off.

use paddock_tests::classic;

use crate::policy::create_policy;
use crate::prelude::*;

scenarios![
    ;
    in memory:
    rollouts_and_pauses_follow_the_policy { own: Some(classic::values) },
];

fn rollouts_and_pauses_follow_the_policy(s: &Scenario) -> Result<()> {
    let settings =
        json!({"poolSelector": {}, "rollout": {"maxSurge": 0}, "backoff": {"initial": "1s", "max": "1s"}});
    create_policy(s, "all", &settings)?.wait_until_ready()?;
    let set = s.serve("ci", &json!({"minRunners": 2, "policy": {"create": false}}))?;
    let classic = s.deploy("classic", 2, &json!({}))?;
    let edit_runners = |container: Value| {
        set.edit(&json!({"template": runner_with(&container)}))?;
        let container = paddock_tests::merged(&container, &json!({"name": "runner"}));
        classic.edit(&json!({"template": {"spec": {"containers": [container]}}}))
    };
    let old = [set.wait_for_runners(2)?, classic.wait_for_runners(2)?].concat();

    edit_runners(json!({"env": [{"name": "VERSION", "value": "new"}]}))?;
    // A successor finishes the rollout from wherever it stands.
    eventually(|| {
        let pods = s.api.list(kinds::PODS)?;
        ensure!(names(&old).iter().any(|it| !names(&pods).contains(it)), "the rollout has not begun");
        Ok(())
    })?;
    s.paddock.kill(Component::Controller);
    s.paddock.start(Component::Controller)?;
    old.iter().try_for_each(|pod| s.api.wait_until_gone(kinds::PODS, pod.name()))?;
    set.wait_for_runners(2)?;
    classic.wait_for_runners(2)?;
    for kind in [kinds::RUNNERS, kinds::CLASSIC_RUNNERS] {
        assert_eq!(s.history.peak(kind), 3, "{} had more than the trial runner on top", kind.plural);
    }

    // The usual pauses before a sixth failure add up to more than a scenario's patience.
    edit_runners(json!({"command": ["sh", "-c", "exit 1"]}))?;
    eventually(|| {
        for kind in [kinds::POOLS, kinds::REPLICA_SETS] {
            let strikes = s.api.list(kind)?[0].count("/status/rollout/backoff/strikes");
            ensure!(strikes >= 6, "{} have had {strikes} strikes", kind.plural);
        }
        Ok(())
    })
}
