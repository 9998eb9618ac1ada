use anyhow::bail;
use clap::Args;
use kube::ResourceExt;
use paddock_api::AutoscalingRunnerSet;

use crate::cluster::{Connection, Reach};
use crate::exit::Verdict;
use crate::output::{Line, Output, Page, Table, Tone};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    output: Output,
}

pub async fn run(connection: &Connection, options: Options) -> anyhow::Result<Verdict> {
    let cluster = connection.connect().await?;
    let sets = match cluster.list::<AutoscalingRunnerSet>(cluster.scope(options.reach), "").await {
        Err(failure) if failure.is_not_found() => bail!("Paddock is not installed in this cluster"),
        Err(failure) if failure.is_forbidden() => bail!("{failure}; try a namespace of yours with -n"),
        sets => sets?,
    };
    options.output.show(&sets, |sets| describe(sets))?;
    Ok(Verdict::good_if(true))
}

fn describe(sets: &[AutoscalingRunnerSet]) -> Page {
    let (mut page, mut problems) = (Page::default(), Vec::new());
    let mut table = Table::new(["NAMESPACE", "NAME", "READY"]);
    for set in sets {
        let conditions = set.status.clone().unwrap_or_default().conditions;
        let ready =
            Line::toned(if conditions.is_ready() { Tone::Good } else { Tone::Faint }, conditions.is_ready());
        table.row([set.namespace().unwrap_or_default().into(), set.name_any().into(), ready]);
        problems.extend(conditions.problem().map(|problem| (set.name_any(), problem)));
    }
    table.onto(&mut page);
    for (name, problem) in problems {
        page.gap();
        page.hanging(format!("{name}: "), Tone::Plain, &problem.to_string());
    }
    page
}
