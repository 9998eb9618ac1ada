//! Carries steps out, and says how far it has come.

use std::time::{Duration, Instant};

use anyhow::bail;
use serde_json::json;

use super::cluster::api::{Api, Conflict};
use super::cluster::edit::Edit;
use super::cluster::helm::Helm;
use super::cluster::survey::Survey;
use super::setup::Setup;
use super::step::{Patience, Phase, Step, Work};
use crate::exit::Verdict;
use crate::object::Json;
use crate::output::{self, Line, Mark, Tone};

const POLL_EVERY: Duration = Duration::from_millis(400);
/// Shorter waits pass in silence, and longer ones are mentioned no more often.
const MENTION_AFTER: Duration = Duration::from_secs(3);

pub struct Run<'a> {
    pub api: &'a Api,
    pub helm: &'a Helm,
    pub setup: &'a Setup,
    pub survey: Survey,
    pub timeout: Duration,
}

impl Run<'_> {
    pub async fn all(mut self, steps: &[&Step]) -> anyhow::Result<Verdict> {
        let mut verdict = Verdict::Good;
        for (index, step) in steps.iter().enumerate() {
            output::note(
                Line::toned(Tone::Strong, format!("[{}/{}] ", index + 1, steps.len())).plain(step.title),
            );
            for phase in &step.phases {
                let missing = self.phase(phase).await?;
                if matches!(phase.patience, Patience::Brief(_)) {
                    continue;
                }
                for it in &missing {
                    output::note(
                        Line::from("      ").join(Mark::Warning.lead()).plain("still waiting for ").plain(it),
                    );
                }
                if !missing.is_empty() && matches!(phase.patience, Patience::Expected(_)) {
                    verdict = Verdict::Bad;
                }
            }
        }
        Ok(verdict)
    }

    /// Returns what it gave up waiting for.
    async fn phase(&mut self, phase: &Phase) -> anyhow::Result<Vec<String>> {
        let (started, mut mentioned) = (Instant::now(), (Instant::now(), String::new()));
        loop {
            self.survey.refresh(self.api, phase.reads, &self.setup.homes()).await?;
            let Work { edits, waiting_for, obstacle } = (phase.work)(&self.survey, self.setup);
            if let Some(obstacle) = obstacle {
                bail!(obstacle);
            }
            match self.make(&edits).await {
                Err(error) if error.is::<Conflict>() && started.elapsed() < self.timeout => continue,
                outcome => outcome?,
            }
            let Some(summary) = summarise(&waiting_for) else { return Ok(waiting_for) };
            match phase.patience {
                Patience::Required if started.elapsed() > self.timeout => {
                    bail!("gave up waiting for {summary}")
                }
                Patience::Brief(limit) | Patience::Advisory(limit) | Patience::Expected(limit)
                    if started.elapsed() > limit.min(self.timeout) =>
                {
                    return Ok(waiting_for);
                }
                _ => {}
            }
            if mentioned.0.elapsed() > MENTION_AFTER && mentioned.1 != summary {
                detail(format!("waiting for {summary}"));
                mentioned = (Instant::now(), summary);
            }
            // Gently, once it is clear that this will take a while.
            tokio::time::sleep((started.elapsed() / 20).clamp(POLL_EVERY, MENTION_AFTER)).await;
        }
    }

    async fn make(&self, edits: &[Edit]) -> anyhow::Result<()> {
        for edit in edits {
            detail(edit);
            match edit {
                Edit::Patch { target, patch, .. } => self.api.patch(target, patch).await?,
                Edit::PatchStatus { target, patch, .. } => self.api.patch_status(target, patch).await?,
                Edit::Put(object) => self.api.put(object).await?,
                Edit::PutAsHelm(object) => self.api.put_as("helm", object).await?,
                Edit::Delete(target) => self.api.delete(target).await?,
                Edit::Rehome { target, from, to } => {
                    let found = self.api.get(target).await?;
                    if found.is_some_and(|it| it.json.text("/metadata/ownerReferences/0/uid") == from) {
                        self.api.patch(target, &json!({"metadata": {"ownerReferences": to}})).await?;
                    }
                }
                Edit::InstallCrds => {
                    for crd in self.helm.crds(&self.survey.kubernetes).await? {
                        self.api.put_as("helm", &crd).await?;
                    }
                }
                Edit::Install { discovery_labels } => self.helm.install(*discovery_labels).await?,
                Edit::Uninstall(_) => self.helm.uninstall().await?,
            }
        }
        Ok(())
    }
}

fn summarise(waiting_for: &[String]) -> Option<String> {
    let (first, rest) = waiting_for.split_first()?;
    Some(if rest.is_empty() { first.clone() } else { format!("{first}, and {} more", rest.len()) })
}

fn detail(text: impl std::fmt::Display) {
    output::note(Line::toned(Tone::Faint, format!("      {text}")));
}
