//! A cluster that scenarios share.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, anyhow};
use paddock_sim::Settings;
use parking_lot::RwLock;
use serde_json::{Value, json};

use super::{Scenario, report};
use crate::cluster::kinds::NAMESPACES;
use crate::cluster::{Cluster, Nodes};
use crate::process::Run;
use crate::simulation::{self, Simulation};
use crate::{GitHub, Paddock, checkout, classic, merged};

/// Chart values that depend on the scenario's simulator.
pub type Values = fn(&GitHub) -> Value;

pub struct Stage {
    /// A real node has one installation, as users have it. Otherwise each scenario gets its own, to stop or
    /// break.
    shared: Option<Arc<Paddock>>,
    cluster: Arc<Cluster>,
    scenarios: AtomicUsize,
    turn: RwLock<()>,
}

impl Stage {
    /// See [`Cluster::temporary`].
    pub fn new(nodes: Nodes) -> Result<Self> {
        let cluster = Arc::new(Cluster::temporary(nodes)?);
        classic::apply_crds(&cluster, |_| {})?;
        let shared = if nodes == Nodes::Real {
            // A debug build needs more than the chart's share of a busy machine to renew its Lease in time.
            let values = json!({"replicas": 1, "logLevel": "debug", "resources": {"requests": {"cpu": "150m"}}, "history": {"enabled": true, "resources": {"requests": {"cpu": "10m"}}}});
            Some(Arc::new(Paddock::install(cluster.clone(), "paddock", &values, cluster.logs())?))
        } else {
            apply_crds(&cluster)?;
            None
        };
        Ok(Self { shared, cluster, scenarios: AtomicUsize::new(1), turn: RwLock::default() })
    }

    /// Like [`Self::play`], in a simulation of its own.
    pub fn simulate(
        name: &str,
        own: Option<Values>,
        steps: impl FnOnce(&Scenario) -> Result<()> + Send,
    ) -> Result<()> {
        let seed = std::env::var("PADDOCK_SEED").map_or(Ok(0), |seed| seed.trim().parse())?;
        Simulation::run(seed, Settings::default(), |simulation| {
            let (_log, folder) = (simulation.keep_log(), tempfile::tempdir()?);
            let cluster = Cluster::in_memory(folder.path())?.into();
            Self { shared: None, cluster, scenarios: AtomicUsize::new(1), turn: RwLock::default() }
                .play(name, own, steps)
        })
    }

    /// Runs `steps`, removes the scale sets that they leave, and checks the promises. The error is a full
    /// report.
    pub fn play(
        &self,
        name: &str,
        own: Option<Values>,
        steps: impl FnOnce(&Scenario) -> Result<()>,
    ) -> Result<()> {
        let _turn = self.turn.read();
        self.play_now(name, own, steps)
    }

    /// For `steps` that upgrade the shared installation, which is put back afterwards.
    pub fn play_alone(
        &self,
        name: &str,
        own: Option<Values>,
        steps: impl FnOnce(&Scenario) -> Result<()>,
    ) -> Result<()> {
        let _turn = self.turn.write();
        let outcome = self.play_now(name, own, steps);
        outcome.and(self.shared.iter().try_for_each(|paddock| paddock.upgrade(&json!({}))))
    }

    fn play_now(
        &self,
        name: &str,
        own: Option<Values>,
        steps: impl FnOnce(&Scenario) -> Result<()>,
    ) -> Result<()> {
        let scenario = self.set_up(own)?;
        let outcome = catch_unwind(AssertUnwindSafe(|| steps(&scenario))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(anyhow!("{}", text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("panicked")))
        });
        let outcome = outcome
            .and_then(|()| scenario.finish())
            .map_err(|error| anyhow!(report::write(&scenario, name, &error)));
        if (own.is_some() || self.shared.is_none()) && simulation::current().is_none() {
            scenario.paddock.remove_from_admission()?;
        }
        if own.is_some() && self.shared.is_some() {
            return outcome.and(self.cluster.api.delete(NAMESPACES, scenario.paddock.api.namespace()));
        }
        outcome
    }

    /// The shared installation goes on serving all scale sets, and ARC's chart must find no second controller.
    fn beside_shared(&self, values: Value) -> Value {
        if self.shared.is_none() {
            return values;
        }
        merged(&json!({"discoveryLabels": {"enabled": false}, "listener": {"replicas": 0}}), &values)
    }

    fn set_up(&self, own: Option<Values>) -> Result<Scenario> {
        let number = self.scenarios.fetch_add(1, Ordering::Relaxed);
        let api = self.cluster.api.create_namespace(&format!("runners-{number}"))?.on_own_connection()?;
        let folder = self.cluster.logs().join(api.namespace());
        fs::create_dir(&folder)?;
        let simulation = simulation::current();
        let github = simulation
            .as_deref()
            .map_or_else(|| GitHub::start(self.cluster.host_ip()), |it| Ok(GitHub::of(it)))?;
        let audit = self.cluster.audit()?;
        let paddock = if let Some(shared) = self.shared.as_ref().filter(|_| own.is_none()) {
            shared.clone()
        } else {
            // The rights are the chart's defaults. Only the watch is narrowed, to keep out of other
            // scenarios.
            let values = json!({
                "crds": {"install": false},
                "replicas": 1,
                "extraArgs": [format!("--watch-namespace={}", api.namespace())],
                "keyVault": {"authorityHost": github.url},
                "logLevel": "debug",
            });
            let values = if simulation.is_some() {
                merged(&values, &json!({"evictionWebhook": {"enabled": false}}))
            } else {
                values
            };
            let values = own.map_or(values.clone(), |own| merged(&values, &self.beside_shared(own(&github))));
            Arc::new(Paddock::install(
                self.cluster.clone(),
                &format!("paddock-{number}"),
                &values,
                folder.clone(),
            )?)
        };
        Scenario::begin(self.cluster.clone(), api, github, paddock, audit, folder)
    }
}

fn apply_crds(cluster: &Cluster) -> Result<()> {
    let mut helm = cluster.command("helm");
    let crds = helm
        .args(["template", "--show-only=templates/crds.yaml"])
        .arg(checkout::path("charts/paddock"))
        .run()?;
    cluster.command("kubectl").args(["apply", "--filename=-"]).run_with_input(&crds)?;
    cluster.command("kubectl").args(["wait", "--for=condition=Established", "crds", "--all"]).run().map(drop)
}
