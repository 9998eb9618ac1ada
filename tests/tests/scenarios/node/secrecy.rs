//! A runner gets only what it needs to register, and even that reaches no status, Event or log: the checks at
//! the end of every scenario look there for each Secret's value.

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_tests::{Pool, classic};

use crate::prelude::*;

scenarios![
    a_scale_sets_runner_has_only_its_registration_and_printing_it_leaks_nothing,
    a_classic_runner_has_only_its_token_and_printing_it_leaks_nothing { own: Some(classic::values) },
];

fn a_scale_sets_runner_has_only_its_registration_and_printing_it_leaks_nothing(s: &Scenario) -> Result<()> {
    let variable = "ACTIONS_RUNNER_INPUT_JITCONFIG";
    let set = s.install("ci", &json!({"minRunners": 1, "template": runner_with(&prints(variable))}))?;
    check(s, &set, variable)
}

fn a_classic_runner_has_only_its_token_and_printing_it_leaks_nothing(s: &Scenario) -> Result<()> {
    let runner = json!({"dockerEnabled": false, "containers": [prints("RUNNER_TOKEN")]});
    check(s, &s.deploy("ci", 1, &runner)?, "RUNNER_TOKEN")
}

fn prints(variable: &str) -> Value {
    json!({"name": "runner", "command": ["sh", "-c", format!("env | grep ^{variable}=; exit 1")]})
}

fn check(s: &Scenario, pool: &Pool, variable: &str) -> Result<()> {
    assert_mentions(&pool.wait_for_problem("RunnerFailed")?, &[&format!("{variable}=***")]);

    let pod = s.history.objects(kinds::PODS).remove(0);
    let is_used = |secret: &Object| pod["spec"].to_string().contains(&format!("{:?}", secret.name()));
    let used: Vec<_> = s.history.objects(kinds::SECRETS).into_iter().filter(is_used).collect();
    assert_eq!(names(&used), [pod.name()]);
    assert!(!used[0]["data"].to_string().contains(&BASE64_STANDARD.encode(&s.github.token)));
    Ok(())
}
