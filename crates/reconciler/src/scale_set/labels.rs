//! A scale set's labels, which GitHub is known to take only when the set is made.
//!
//! A change is tried all the same. Whatever comes of it only warns.

use std::time::Duration;

use paddock_api::{Problem, Reason};
use paddock_github::{Access, Relabelling, ScaleSet, ScaleSetSpec};
use tokio::time::{Instant, timeout};

use super::ScaleSets;
use super::spec::{Spec, same_name};
use super::status::StatusDraft;

/// The rest of the reconcile waits for it.
const DEADLINE: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_secs(30);

/// What came of the last try.
#[derive(Default)]
pub enum Labels {
    #[default]
    Untried,
    Unanswered(Instant),
    Answered {
        refusal: Option<String>,
    },
}

impl Labels {
    pub async fn align(
        &mut self,
        context: &ScaleSets,
        access: &Access,
        spec: &Spec<'_>,
        scale_set: &mut ScaleSet,
        draft: &mut StatusDraft,
    ) {
        let is_due = match self {
            Self::Untried => true,
            Self::Unanswered(at) => at.elapsed() >= RETRY_AFTER,
            Self::Answered { .. } => false,
        };
        if is_due && difference(spec, scale_set).is_some() {
            *self = relabel(context, access, spec, scale_set).await;
        }
        let Some(difference) = difference(spec, scale_set) else { return };
        let advice = if let Self::Answered { refusal } = self {
            let refusal = refusal.as_ref().map(|words| format!(" ({words})")).unwrap_or_default();
            format!(
                "GitHub takes labels only for a new scale set{refusal}, so delete the AutoscalingRunnerSet and \
                 create it again.{}",
                server_hint(spec, scale_set)
            )
        } else {
            draft.look_again = true;
            "GitHub has not answered the request to change them. Paddock will try again.".to_owned()
        };
        draft.warnings.push(Problem::new(Reason::SettingWithoutEffect, format!("{difference} {advice}")));
    }
}

async fn relabel(context: &ScaleSets, access: &Access, spec: &Spec<'_>, scale_set: &mut ScaleSet) -> Labels {
    let (name, extra_labels) = (spec.name.clone(), spec.extra_labels.clone());
    let (id, wanted) = (scale_set.id, ScaleSetSpec { name, group_id: scale_set.group_id, extra_labels });
    let attempt = async { context.github.client(access)?.relabel_scale_set(id, &wanted).await };
    match timeout(DEADLINE, attempt).await {
        Ok(Ok(Relabelling::Accepted(relabelled))) => {
            scale_set.labels = relabelled.labels;
            Labels::Answered { refusal: None }
        }
        Ok(Ok(Relabelling::Refused(words))) => Labels::Answered { refusal: Some(words) },
        Ok(Err(error)) => {
            tracing::warn!(%error, id, "a scale set's labels are still to be changed");
            Labels::Unanswered(Instant::now())
        }
        Err(_) => Labels::Unanswered(Instant::now()),
    }
}

/// What the labels at GitHub mean for jobs, unless they are the spec's.
fn difference(spec: &Spec, scale_set: &ScaleSet) -> Option<String> {
    let wanted: Vec<_> = spec.extra_labels.iter().chain([&spec.name]).cloned().collect();
    let sentence = |these: &[String], those: &[String], verb, effect| {
        let odd: Vec<_> = these.iter().filter(|it| !those.iter().any(|other| same_name(it, other))).collect();
        (!odd.is_empty())
            .then(|| format!("The scale set {verb} the labels {odd:?}, so jobs that ask for them {effect}."))
    };
    let lacking = sentence(&wanted, &scale_set.labels, "lacks", "may never start");
    let kept = sentence(&scale_set.labels, &wanted, "keeps", "still come to it");
    lacking.into_iter().chain(kept).reduce(|first, second| format!("{first} {second}"))
}

fn server_hint(spec: &Spec, scale_set: &ScaleSet) -> &'static str {
    if spec.url.is_hosted() || spec.extra_labels.is_empty() || scale_set.labels.len() > 1 {
        return "";
    }
    " Enterprise Server takes extra labels from 3.21, or from 3.18 with a feature flag."
}
