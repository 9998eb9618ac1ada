//! `paddock suspend` and `paddock resume`. Both change one annotation, which Helm and GitOps tools leave alone.

use anyhow::ensure;
use clap::Args;
use kube::api::{Patch, PatchParams};
use paddock_api::names::annotation;
use paddock_api::{AutoscalingRunnerSet, LimitedBy, RunnerDeployment, RunnerSet, suspension};
use serde_json::json;

use crate::cluster::{Cluster, Connection, Namespaced, Reach};
use crate::exit::Verdict;
use crate::output::{self, Fix, Line, Mark, Page};
use crate::pools::{Kind, Pool, Query, State};
use crate::shell::{kubectl, paddock};
use crate::words::count;

const LONGEST_REASON: usize = 200;

#[derive(Args)]
pub struct SuspendOptions {
    #[command(flatten)]
    pools: Pools,
    /// Why, for whoever finds the pool suspended
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(Args)]
pub struct Pools {
    /// NAME, KIND/NAME or NAMESPACE/NAME
    #[arg(value_name = "POOL", required = true)]
    queries: Vec<Query>,
}

pub async fn suspend(connection: &Connection, options: SuspendOptions) -> anyhow::Result<Verdict> {
    let reason = options
        .reason
        .as_deref()
        .map(str::trim)
        .filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case("false"));
    ensure!(
        reason.is_none_or(|it| it.chars().count() <= LONGEST_REASON),
        "--reason is over {LONGEST_REASON} characters"
    );
    let cluster = connection.connect().await?;
    for pool in options.pools.find(&cluster).await? {
        let reason = reason.or(suspension(&pool.metadata)).filter(|it| !it.is_empty());
        annotate(&cluster, &pool, reason.or(Some("true"))).await?;
        let running = match pool.count(State::Busy) {
            0 => String::new(),
            busy => format!(", and lets its {} finish", count(busy, "running job")),
        };
        let mut page = Page::default();
        page.line(
            Mark::Passed.lead().plain(format!("{} is suspended: it takes no new jobs{running}.", pool.id)),
        );
        page.line(format!(
            "  To undo: {}",
            paddock(&["resume", &pool.id.resource(), "-n", &pool.id.namespace])
        ));
        output::print(&page)?;
    }
    Ok(Verdict::Good)
}

pub async fn resume(connection: &Connection, pools: Pools) -> anyhow::Result<Verdict> {
    let (cluster, mut all_resumed) = (connection.connect().await?, true);
    for pool in pools.find(&cluster).await? {
        annotate(&cluster, &pool, None).await?;
        let mut page = Page::default();
        let news = |mark: Mark, text: &str| mark.lead().plain(format!("{} {text}.", pool.id));
        if let Some(policy) = &pool.limits.suspended_by {
            all_resumed = false;
            page.line(news(Mark::Failed, &format!("stays suspended, by RunnerPolicy {policy}")));
            let edit = kubectl(&["edit", &format!("runnerpolicy/{policy}"), "-n", &pool.id.namespace]);
            Fix::new("Take suspend out of it:").run([edit]).onto(&mut page, Line::from("  "));
        } else if suspension(&pool.metadata).is_some() {
            page.line(news(Mark::Passed, "is resumed"));
        } else if pool.is_suspended() && pool.limits.limited_by != LimitedBy::Suspension {
            all_resumed = false;
            page.line(news(Mark::Failed, "is still suspended. Its warning says by what"));
        } else {
            page.line(news(Mark::Passed, "was not suspended"));
        }
        output::print(&page)?;
    }
    Ok(Verdict::good_if(all_resumed))
}

impl Pools {
    /// All or none, so that a mistake in the last name does not leave the first changed.
    async fn find(&self, cluster: &Cluster) -> anyhow::Result<Vec<Pool>> {
        let mut pools = Vec::new();
        for query in &self.queries {
            let (pool, _) = query.find(cluster, Reach::default()).await?;
            // Somebody who names one runner does not mean to stop its whole pool.
            ensure!(
                pool.id.name == query.name()
                    || pool.runners().iter().all(|runner| runner.name != query.name()),
                "{} is one runner of the pool {}; name the pool if you mean all of it",
                query.name(),
                pool.id
            );
            ensure!(
                !matches!(pool.id.kind, Kind::Runner | Kind::RunnerReplicaSet),
                "a {} cannot be suspended; a RunnerDeployment can",
                pool.id.kind
            );
            pools.push(pool);
        }
        Ok(pools)
    }
}

async fn annotate(cluster: &Cluster, pool: &Pool, value: Option<&str>) -> anyhow::Result<()> {
    match pool.id.kind {
        Kind::AutoscalingRunnerSet => annotate_as::<AutoscalingRunnerSet>(cluster, pool, value).await,
        Kind::RunnerSet => annotate_as::<RunnerSet>(cluster, pool, value).await,
        _ => annotate_as::<RunnerDeployment>(cluster, pool, value).await,
    }
}

async fn annotate_as<K: Namespaced>(
    cluster: &Cluster,
    pool: &Pool,
    value: Option<&str>,
) -> anyhow::Result<()> {
    // Flux undoes what a manager named like kubectl has written.
    let params = PatchParams { field_manager: Some("paddock".into()), ..PatchParams::default() };
    let patch = Patch::Merge(json!({ "metadata": { "annotations": { annotation::SUSPENDED: value } } }));
    let patched = cluster.api::<K>(Some(&pool.id.namespace)).patch(&pool.id.name, &params, &patch).await;
    patched.map_err(|error| cluster.failure(&format!("annotate {}", pool.id), &error))?;
    Ok(())
}
