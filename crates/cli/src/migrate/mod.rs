//! `paddock migrate`: takes a live installation of actions-runner-controller (ARC) over, and gives it back.
//!
//! A [`Survey`] reads the cluster. From it alone come the [`Plan`], the chart's values, and the steps in
//! `takeover` and `rollback`, which say what is still to be changed or awaited. Only `run` acts.

mod arc;
pub mod cluster;
mod credentials;
mod findings;
pub mod gitops;
mod inventory;
pub mod plan;
mod rollback;
mod run;
mod setup;
mod step;
mod takeover;
#[cfg(test)]
mod tests;
mod values;
mod webhooks;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, anyhow};
use clap::Args;
use jiff::SignedDuration;
use serde_json::Value;

use self::cluster::helm::{ChartOptions, Helm};
use self::cluster::survey::Survey;
use self::plan::Plan;
use self::run::Run;
use self::setup::{Choice, Setup};
use self::values::secrets;
use crate::cluster::{Connection, object_name};
use crate::exit::Verdict;
use crate::object::kind;
use crate::output::{self, Line, Mark, Output, Tone};

const USUAL_VALUES_FILE: &str = "paddock-values.yaml";

#[derive(Args)]
#[command(
    after_help = "--namespace is where Paddock is installed: by default paddock-system, or the namespace of \
                  ARC's webhook server if it has one."
)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub struct Options {
    /// Carry the plan out. It is safe to interrupt, and to run again
    #[arg(long)]
    apply: bool,
    /// Return to ARC. This too is safe to interrupt, and to run again
    #[arg(long)]
    rollback: bool,
    /// Do not ask for confirmation
    #[arg(short, long)]
    yes: bool,
    /// Take over only the ARC in this namespace, or only this release or Deployment there
    #[arg(long, value_name = "NAMESPACE[/NAME]", conflicts_with = "rollback")]
    from: Vec<String>,
    /// The name of Paddock's Helm release
    #[arg(long, value_name = "NAME", default_value = "paddock", value_parser = object_name)]
    release: String,
    /// Where to write the chart values that match ARC's settings [default: paddock-values.yaml, unless that
    /// file has other content]
    #[arg(long, value_name = "FILE", conflicts_with = "rollback")]
    write_values: Option<PathBuf>,
    /// Go ahead although Argo CD or Flux owns a controller, because you have suspended syncing
    #[arg(long)]
    ignore_gitops: bool,
    /// How long to wait for pods to start or stop
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    timeout: Duration,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    chart: ChartOptions,
}

pub async fn run(connection: &Connection, options: Options) -> anyhow::Result<Verdict> {
    let cluster = connection.connect().await?;
    let choice = Choice {
        release: options.release.clone(),
        namespace: connection.namespace.as_deref().map(object_name).transpose()?,
        from: options.from.iter().map(|it| it.trim().to_lowercase()).collect(),
    };
    let mut survey = inventory::take(&cluster, &choice.release).await?;
    let setup = if options.rollback {
        Setup::for_rollback(&survey, &choice)
    } else {
        Setup::for_takeover(&survey, &choice)?
    };
    if setup.programs.is_empty() {
        return Ok(nothing_to_do(&survey, &setup, options.rollback));
    }
    let home = kind::NAMESPACE.at("", &setup.paddock.namespace);
    survey
        .look_up(&cluster, secrets::destinations(&survey, &setup).into_iter().chain([home]).collect())
        .await?;
    if options.rollback {
        survey.look_up(&cluster, credentials::places(&survey, &setup)).await?;
    }

    // A rollback reuses the release's other values, so it gives only the lists of variables and volumes.
    let values = if options.rollback { values::pods::without_arcs_equipment } else { values::for_release };
    let helm = Helm::new(connection, &options.chart, &setup.paddock, &values(&survey, &setup))?;
    let mut plan = plan(&survey, &setup, &helm, &options).await;
    if !options.rollback {
        plan.notes.extend(credentials::exposed(&cluster, &survey, &setup).await);
    }
    options.output.show(&plan, Plan::page)?;
    output::note("");
    if !options.rollback {
        save_values(&plan.values, options.write_values.as_deref())?;
    }

    let acts = options.apply || options.rollback;
    if !plan.blockers.is_empty() || !plan.git_changes.is_empty() || !acts {
        let hint = if acts || plan.steps.is_empty() || !plan.blockers.is_empty() {
            ""
        } else {
            " --apply takes these steps."
        };
        output::note(format!("The cluster was not changed.{hint}"));
        return Ok(Verdict::good_if(plan.blockers.is_empty() && !acts));
    }
    if !options.yes && !confirm(&cluster.server)? {
        output::note("The cluster was not changed. To go ahead without being asked, pass --yes.");
        return Ok(Verdict::Bad);
    }
    let steps: Vec<_> = plan.steps.iter().map(|it| &it.step).collect();
    let run = Run { cluster: &cluster, helm: &helm, setup: &setup, survey, timeout: options.timeout };
    let verdict =
        run.all(&steps).await.map_err(|error| anyhow!("{error:#}\n{}", way_on(options.rollback)))?;
    output::note(match (verdict, options.rollback) {
        (_, true) => Mark::Passed.lead().plain("ARC has its runners back."),
        (Verdict::Good, _) => {
            Mark::Passed.lead().plain("Paddock has taken over. `paddock migrate --rollback` returns to ARC.")
        }
        (Verdict::Bad, _) => Mark::Warning
            .lead()
            .plain("Paddock has taken over, but not every pool is ready. See `paddock status -A`."),
    });
    Ok(verdict)
}

async fn plan(survey: &Survey, setup: &Setup, helm: &Helm, options: &Options) -> Plan {
    if options.rollback {
        return Plan::rollback(survey, setup, !options.ignore_gitops);
    }
    let values_file = options.write_values.as_deref().unwrap_or(Path::new(USUAL_VALUES_FILE));
    let mut plan = Plan::takeover(survey, setup, !options.ignore_gitops, &values_file.to_string_lossy());
    if plan.git_changes.is_empty() && plan.blockers.is_empty() {
        match helm.render(&survey.kubernetes).await {
            Ok(objects) => plan.notes.extend(findings::unpublished_image(&objects)),
            Err(error) => plan.blockers.push(format!("{error:#}")),
        }
    }
    plan
}

fn nothing_to_do(survey: &Survey, setup: &Setup, rollback: bool) -> Verdict {
    let (has_paddock, has_arc) = (setup.paddocks(survey).next().is_some(), !setup.others.is_empty());
    let (verdict, text) = match (rollback, has_arc, has_paddock) {
        (true, true, _) => (
            Verdict::Good,
            "Paddock has taken over none of ARC's controllers, so there is nothing to roll back.",
        ),
        (true, false, _) => (
            Verdict::Bad,
            "ARC is not installed, so there is nothing to return to. Install it with its Deployment at 0 replicas, \
             and run this again. Started as it is, it would delete each scale set of another version.",
        ),
        (false, true, _) => {
            (Verdict::Good, "Another release of Paddock has taken over all of ARC. Name it with --release.")
        }
        (false, false, true) => {
            (Verdict::Good, "Paddock is installed and ARC is not, so there is nothing to take over.")
        }
        (false, false, false) => (
            Verdict::Bad,
            "No Deployment of ARC's was found in this cluster, so there is nothing to take over.",
        ),
    };
    output::note(text);
    verdict
}

/// The usual file may have been edited, so it is never replaced, and a plan does not depend on writing it.
fn save_values(values: &Value, chosen: Option<&Path>) -> anyhow::Result<()> {
    let yaml = format!(
        "# Values of charts/paddock that match ARC's settings.\n{}",
        serde_saphyr::to_string(values)?
    );
    let file = chosen.unwrap_or(Path::new(USUAL_VALUES_FILE));
    let written = match fs::read_to_string(file) {
        Ok(existing) if chosen.is_none() && existing != yaml => {
            Err(io::Error::other("it exists, and differs"))
        }
        _ => fs::write(file, yaml),
    };
    match written {
        Ok(()) => output::note(format!(
            "The chart values that match ARC's settings are in {}. It leaves out --set and --values.",
            file.display()
        )),
        Err(error) if chosen.is_some() => {
            return Err(error).context(format!("cannot write {}", file.display()));
        }
        Err(error) => output::note(format!(
            "{} was not written: {error}. Name a file with --write-values.",
            file.display()
        )),
    }
    Ok(())
}

pub fn confirm(server: &str) -> anyhow::Result<bool> {
    output::note(Line::toned(Tone::Strong, format!("Take these steps on {server}? [y/N]")));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("cannot read the answer")?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

fn way_on(rollback: bool) -> &'static str {
    if rollback {
        "Run this again to go on from here, or with --apply instead to return to Paddock."
    } else {
        "Run this again to go on from here, or with --rollback instead to undo it."
    }
}

pub fn duration(text: &str) -> anyhow::Result<Duration> {
    Ok(text.trim().parse::<SignedDuration>()?.try_into()?)
}
