//! Runs scenarios as `cargo test` runs tests, on one cluster for each tier.

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use parking_lot::Mutex;

use crate::cluster::Nodes;
use crate::{Scenario, Stage, Values};

/// Scenarios mostly wait, so this many keep two cores busy without starving anything.
const AT_ONCE: usize = 8;
const SLOWEST_SHOWN: usize = 15;

/// How long each scenario took from its first step, which leaves out the wait for its turn.
static DURATIONS: Mutex<Vec<(Duration, &str)>> = Mutex::new(Vec::new());

pub struct Case {
    /// The function's path, as in `scenarios::node::hooks::name`.
    pub path: &'static str,
    pub steps: fn(&Scenario) -> Result<()>,
    /// Whether it changes the installation that the scenarios on a real node share.
    pub alone: bool,
    /// The environment variables without which it is skipped, separated by spaces.
    pub needs: Option<&'static str>,
    /// Chart values for an installation that serves this scenario only, even on a real node.
    pub own: Option<Values>,
    /// Whether it runs in a simulation, on a virtual clock.
    pub in_memory: bool,
}

/// Lists a module's scenarios. Each may be followed by fields of [`Case`] in braces. Those after `; in memory:` only
/// check a rule, and need no real API server, no network and no other program.
#[macro_export]
macro_rules! scenarios {
    (
        $($steps:ident $({ $($field:ident: $value:expr),* })?),* $(,)?
        $(; in memory: $($rule:ident $({ $($its_field:ident: $its_value:expr),* })?),* $(,)?)?
    ) => {
        pub const ALL: &[$crate::suite::Case] = &[
            $($crate::suite::Case {
                $($($field: $value,)*)?
                ..$crate::suite::Case::new(concat!(module_path!(), "::", stringify!($steps)), $steps)
            },)*
            $($($crate::suite::Case {
                $($($its_field: $its_value,)*)?
                in_memory: true,
                ..$crate::suite::Case::new(concat!(module_path!(), "::", stringify!($rule)), $rule)
            },)*)?
        ];
    };
}

impl Case {
    pub const fn new(path: &'static str, steps: fn(&Scenario) -> Result<()>) -> Self {
        Self { path, steps, alone: false, needs: None, own: None, in_memory: false }
    }

    fn name(&self) -> &'static str {
        self.path.split_once("::").map_or(self.path, |(_, name)| name)
    }

    fn simulate(&self) -> Result<(), Failed> {
        let started = Instant::now();
        let outcome = Stage::simulate(self.name(), self.own, self.steps);
        DURATIONS.lock().push((started.elapsed(), self.name()));
        Ok(outcome?)
    }

    fn play(&self, tier: &Tier) -> Result<Completion, Failed> {
        let stage = match tier {
            Tier::Ready(stage) => stage,
            Tier::Impossible(why) if !in_ci() => return Ok(Completion::ignored_with(why)),
            Tier::Impossible(why) | Tier::Broken(why) => return Err(why.into()),
        };
        if let Some(variable) = self.needs.unwrap_or_default().split_whitespace().find(|it| !is_set(it)) {
            return Ok(Completion::ignored_with(format!("{variable} is not set")));
        }
        let play = if self.alone { Stage::play_alone } else { Stage::play };
        let mut started = None;
        let steps = |scenario: &Scenario| {
            started = Some(Instant::now());
            (self.steps)(scenario)
        };
        let outcome = play(stage, self.name(), self.own, steps);
        DURATIONS.lock().extend(started.map(|started| (started.elapsed(), self.name())));
        outcome.map(|()| Completion::Completed).map_err(Failed::from)
    }
}

enum Tier {
    Ready(Box<Stage>),
    /// This machine cannot run it.
    Impossible(String),
    Broken(String),
}

impl Tier {
    fn start(nodes: Nodes) -> Self {
        let name = if nodes == Nodes::Real { "node" } else { "control-plane" };
        if let Err(why) = nodes.check() {
            eprintln!("The {name} tier cannot run here: {why}");
            return Self::Impossible(format!("no {name} tier: {why}"));
        }
        eprintln!("Starting the {name} tier's cluster");
        match Stage::new(nodes) {
            Ok(stage) => Self::Ready(Box::new(stage)),
            Err(error) => {
                eprintln!("{error:#}");
                Self::Broken(format!("the {name} tier's cluster did not start; the cause is at the top"))
            }
        }
    }
}

pub fn in_ci() -> bool {
    std::env::var("CI").is_ok_and(|value| value == "true")
}

/// Whether the tests that start a cluster are left to other runs.
pub fn skips_clusters() -> bool {
    is_set("PADDOCK_SKIP_CLUSTERS")
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// One of several runs that share the scenarios between them.
struct Shard {
    number: usize,
    of: usize,
}

impl Shard {
    /// Reads `2/3`. Empty text is the only shard.
    fn parse(text: &str) -> Result<Self> {
        let numbers = if text.is_empty() { Some(("1", "1")) } else { text.split_once('/') };
        numbers
            .and_then(|(number, of)| Some(Self { number: number.parse().ok()?, of: of.parse().ok()? }))
            .filter(|shard| (1..=shard.of).contains(&shard.number))
            .with_context(|| format!("PADDOCK_SHARD is {text:?}, but must be like 2/3"))
    }

    /// Neighbours take about as long as each other, so they are dealt out in turn.
    fn select<T>(&self, all: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        all.skip(self.number - 1).step_by(self.of)
    }
}

/// Takes `cargo test`'s arguments, and starts only the clusters that the chosen scenarios need.
pub fn run(on_real_node: &[&'static [Case]], on_simulated_nodes: &[&'static [Case]]) -> ExitCode {
    if skips_clusters() {
        return ExitCode::SUCCESS;
    }
    let shard = match Shard::parse(&std::env::var("PADDOCK_SHARD").unwrap_or_default()) {
        Ok(shard) => shard,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    let mut arguments = Arguments::from_args();
    arguments.test_threads.get_or_insert(AT_ONCE);

    let mut tiers = HashMap::new();
    let (mut trials, mut alone_on_node) = (Vec::new(), Vec::new());
    // The real node comes first, because starting it moves this thread into its network.
    for (nodes, modules) in [(Nodes::Real, on_real_node), (Nodes::Simulated, on_simulated_nodes)] {
        for case in shard.select(modules.iter().copied().flatten()) {
            let unplayed = Trial::test(case.name(), || Ok(()));
            if arguments.list || arguments.is_filtered_out(&unplayed) || arguments.is_ignored(&unplayed) {
                trials.push(unplayed);
                continue;
            }
            if case.in_memory && !is_set("PADDOCK_REAL_API_SERVER") {
                trials.push(Trial::test(case.name(), || case.simulate()));
                continue;
            }
            let tier = tiers.entry(nodes).or_insert_with(|| Arc::new(Tier::start(nodes))).clone();
            let trial = Trial::ignorable_test(case.name(), move || case.play(&tier));
            if case.alone && nodes == Nodes::Real {
                alone_on_node.push(trial);
            } else {
                trials.push(trial);
            }
        }
    }
    // While one of these has the real node to itself, the other tier keeps the machine busy.
    let on_node = shard.select(on_real_node.iter().copied().flatten()).count();
    for (turn, trial) in alone_on_node.into_iter().enumerate() {
        trials.insert((on_node + turn * 2 * AT_ONCE).min(trials.len()), trial);
    }
    // Each cluster now ends with its last scenario.
    drop(tiers);
    let conclusion = libtest_mimic::run(&arguments, trials);
    print_slowest();
    conclusion.exit_code()
}

fn print_slowest() {
    let mut durations = DURATIONS.lock();
    durations.sort_unstable();
    if !durations.is_empty() {
        eprintln!("The slowest scenarios:");
    }
    for (duration, name) in durations.iter().rev().take(SLOWEST_SHOWN) {
        eprintln!("{:>5} s  {name}", duration.as_secs());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_every_scenario_once() {
        let select = |text| Shard::parse(text).unwrap().select(0..5).collect::<Vec<_>>();
        assert_eq!(["1/3", "2/3", "3/3"].map(select), [vec![0, 3], vec![1, 4], vec![2]]);
        assert_eq!(select(""), [0, 1, 2, 3, 4]);
        assert!(["0/3", "4/3", "1/0", "2", "a/b"].iter().all(|text| Shard::parse(text).is_err()));
    }
}
