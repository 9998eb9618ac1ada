use std::io::Write;

use anyhow::Context;
use clap::Args;
use comfy_table::Table;
use kube::api::ListParams;
use kube::config::KubeConfigOptions;
use kube::{Api, Client, Config, ResourceExt};
use paddock_api::AutoscalingRunnerSet;

#[derive(Args)]
pub struct Options {
    /// The namespace to look in, instead of the context's
    #[arg(short, long)]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    /// The kubeconfig context to use
    #[arg(long)]
    context: Option<String>,
}

pub async fn run(options: Options) -> anyhow::Result<()> {
    let config = match options.context {
        Some(_) => {
            Config::from_kubeconfig(&KubeConfigOptions { context: options.context, ..Default::default() })
                .await?
        }
        None => Config::infer().await.context("cannot find a cluster; set KUBECONFIG")?,
    };
    let client = Client::try_from(config)?;
    let api = match options.namespace {
        Some(namespace) => Api::<AutoscalingRunnerSet>::namespaced(client, &namespace),
        None if options.all_namespaces => Api::all(client),
        None => Api::default_namespaced(client),
    };
    let sets =
        api.list(&ListParams::default()).await.context("cannot list scale sets; is Paddock installed?")?;
    Ok(writeln!(std::io::stdout(), "{}", describe(&sets.items))?)
}

fn describe(sets: &[AutoscalingRunnerSet]) -> String {
    if sets.is_empty() {
        return "No scale sets found.".into();
    }
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.set_header(["NAMESPACE", "NAME", "READY", "MIN", "MAX", "PENDING", "RUNNING"]);
    let mut notes = Vec::new();
    for set in sets {
        let (namespace, status) =
            (set.namespace().unwrap_or_default(), set.status.clone().unwrap_or_default());
        let number = |value: Option<i64>| value.unwrap_or(0).to_string();
        for problem in status.conditions.problem().into_iter().chain(status.conditions.warning()) {
            notes.push(format!("\n\n{namespace}/{}: {problem}", set.name_any()));
        }
        table.add_row([
            namespace,
            set.name_any(),
            status.conditions.ready().map_or("Unknown", |ready| &ready.status).to_owned(),
            number(set.spec.min_runners),
            set.spec.max_runners.map_or("-".into(), |max| max.to_string()),
            number(status.runners.pending),
            number(status.runners.running),
        ]);
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table.trim_fmt() + &notes.concat()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fault_is_spelt_out_below_the_table_without_terminal_controls() {
        let failed = json!({
            "type": "Ready", "status": "False", "reason": "RunnerFailed", "message": "bad \u{1b}[2Jimage",
            "lastTransitionTime": "2026-01-01T00:00:00Z",
        });
        let sets = json!([
            { "metadata": { "namespace": "ci", "name": "new" }, "spec": { "maxRunners": 5 } },
            { "metadata": { "namespace": "ci", "name": "broken" }, "spec": { "minRunners": 2 },
              "status": { "conditions": [failed], "pendingEphemeralRunners": 1 } },
        ]);
        let sets: Vec<_> = serde_json::from_value(sets).unwrap();
        let expected = [
            "NAMESPACE   NAME     READY     MIN   MAX   PENDING   RUNNING",
            "ci          new      Unknown   0     5     0         0",
            "ci          broken   False     2     -     1         0",
            "",
            "ci/broken: RunnerFailed: bad [2Jimage",
        ];
        assert_eq!(describe(&sets), expected.join("\n"));
    }
}
