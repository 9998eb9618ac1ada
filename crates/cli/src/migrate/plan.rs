//! A plan, as a pure function of what was found, and as the user reads it.

use serde::Serialize;
use serde_json::Value;

use super::cluster::survey::Survey;
use super::rollback::{self, hand_back};
use super::setup::{Setup, deployments};
use super::step::Step;
use super::{credentials, findings, gitops, takeover, values};
use crate::output::{Line, Mark, Page, Tone};

/// A step may change thousands of runners.
const CHANGES_SHOWN: usize = 8;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    pub found: Vec<String>,
    pub steps: Vec<Outline>,
    /// In place of the steps, where a GitOps tool would undo them.
    pub git_changes: Vec<String>,
    pub without_effect: Vec<String>,
    pub notes: Vec<String>,
    pub blockers: Vec<String>,
    /// For `charts/paddock`.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub values: Value,
}

/// A step, with the changes that it would make if it ran now.
#[derive(Serialize)]
pub struct Outline {
    pub title: &'static str,
    pub changes: Vec<String>,
    #[serde(skip)]
    pub step: Step,
}

impl Plan {
    pub fn takeover(survey: &Survey, setup: &Setup, heed_gitops: bool, values_file: &str) -> Self {
        let owners = gitops::owners(survey, deployments(&setup.programs).filter(|_| heed_gitops));
        let git_changes = gitops::takeover(survey, setup, &owners, values_file);
        Self {
            without_effect: findings::without_effect(survey, setup),
            notes: findings::takeover_notes(survey, setup),
            blockers: findings::takeover_blockers(survey, setup),
            values: values::derive(survey, setup),
            ..Self::new(survey, setup, takeover::steps(survey, setup), git_changes)
        }
    }

    pub fn rollback(survey: &Survey, setup: &Setup, heed_gitops: bool) -> Self {
        let deployments = deployments(&setup.programs).chain(setup.paddocks(survey));
        let owners = gitops::owners(survey, deployments.filter(|_| heed_gitops));
        Self {
            notes: findings::rollback_notes(survey, setup),
            blockers: hand_back::doomed_scale_sets(survey, setup)
                .chain(credentials::shared(survey, setup))
                .collect(),
            ..Self::new(survey, setup, rollback::steps(survey, setup), gitops::rollback(&owners))
        }
    }

    fn new(survey: &Survey, setup: &Setup, steps: Vec<Step>, git_changes: Vec<String>) -> Self {
        let outline = |step: Step| {
            let edits = step.phases.iter().flat_map(|phase| (phase.work)(survey, setup).edits);
            Outline { title: step.title, changes: edits.map(|it| it.to_string()).collect(), step }
        };
        let steps =
            steps.into_iter().filter(|it| it.is_needed && git_changes.is_empty()).map(outline).collect();
        Self { found: findings::found(survey, setup), steps, git_changes, ..Self::default() }
    }

    pub fn page(&self) -> Page {
        let mut page = Page::default();
        section(&mut page, "Found", &self.found, |_| "  ".into());
        if !self.steps.is_empty() {
            heading(&mut page, "Steps");
        }
        for (index, Outline { title, changes, .. }) in self.steps.iter().enumerate() {
            page.hanging(numbered(index), Tone::Plain, title);
            let more = changes.len().saturating_sub(CHANGES_SHOWN);
            let more = (more > 0).then(|| format!("and {more} more, which -o json lists"));
            for change in changes.iter().take(CHANGES_SHOWN).chain(&more) {
                page.hanging("       ", Tone::Faint, change);
            }
        }
        let in_git =
            "Self-healing would undo changes made here. Make these in Git, and let each sync before the next";
        section(&mut page, in_git, &self.git_changes, numbered);
        section(&mut page, "Will have no effect", &self.without_effect, |_| "  ".into());
        section(&mut page, "Notes", &self.notes, |_| Line::from("  ").join(Mark::Warning.lead()));
        section(&mut page, "Blocked", &self.blockers, |_| Line::from("  ").join(Mark::Failed.lead()));
        page
    }
}

fn heading(page: &mut Page, text: &str) {
    page.gap();
    page.line(Line::toned(Tone::Strong, text));
}

pub fn section(page: &mut Page, title: &str, items: &[String], lead: impl Fn(usize) -> Line) {
    if !items.is_empty() {
        heading(page, title);
    }
    for (index, item) in items.iter().enumerate() {
        page.hanging(lead(index), Tone::Plain, item);
    }
}

pub fn numbered(index: usize) -> Line {
    format!("{:3}. ", index + 1).into()
}
