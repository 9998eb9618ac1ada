//! Checks an autoscaler's spec. A fault in one source of demand leaves the others working.

use std::time::Duration;

use jiff::fmt::friendly::SpanParser;
use paddock_api::{
    CredentialsFrom, HorizontalRunnerAutoscalerSpec as Spec, MetricSpec, Problem, Reason,
    RecurrenceFrequency, ScaleUpTrigger, ScheduledOverride,
};
use paddock_engine::autoscale::Reservation;
use paddock_engine::autoscale::metric::{BusyRule, Change, Metrics};
use paddock_engine::autoscale::schedule::{Frequency, Override};
use paddock_engine::demand::runners;

const BUSY: &str = "PercentageRunnersBusy";
const QUEUE: &str = "TotalNumberOfQueuedAndInProgressWorkflowRuns";
const DEFAULT_PATIENCE: Duration = Duration::from_mins(10);

#[derive(Debug)]
pub struct Settings {
    pub min: u32,
    pub max: u32,
    pub scale_down_delay: Option<Duration>,
    pub metrics: Result<Metrics, Problem>,
    /// Without their owner.
    pub repository_names: Vec<String>,
    /// How long a job may go without news. `None` without scaling by webhook.
    pub patience: Option<Duration>,
    pub reservations: Vec<Reservation>,
    pub overrides: Vec<Override>,
    /// What was left out, or replaced by its default.
    pub faults: Vec<Problem>,
    pub warnings: Vec<Problem>,
    pub credentials: Option<CredentialsFrom>,
}

impl Settings {
    pub fn read(spec: &Spec) -> Result<Self, Problem> {
        let (Some(min), Some(max)) = (spec.min_replicas, spec.max_replicas) else {
            return Err(invalid(
                "Set both minReplicas and maxReplicas. Until then the target is left alone.",
            ));
        };
        let mut faults = Vec::new();
        let overrides = spec.scheduled_overrides.iter().enumerate().map(read_override);
        let overrides = overrides.filter_map(|it| it.map_err(|fault| faults.push(fault)).ok()).collect();
        let patience = spec.job_trigger().map(patience);
        let reservations = spec.capacity_reservations.iter().filter_map(|it| {
            Some(Reservation { replicas: runners(it.replicas), expires_at: it.expiration_time? })
        });
        let names =
            spec.metrics.iter().flat_map(|it| &it.repository_names).map(|it| it.trim().to_lowercase());
        let mut repository_names: Vec<_> = names.collect();
        repository_names.sort();
        repository_names.dedup();
        Ok(Self {
            credentials: spec.github_api_credentials_from.clone(),
            // As in ARC.
            min: if min < 0 { 1 } else { runners(min) },
            max: runners(max),
            scale_down_delay: (spec.scale_down_delay_seconds_after_scale_out)
                .map(|seconds| Duration::from_secs(seconds.try_into().unwrap_or(0))),
            metrics: metrics(&spec.metrics),
            repository_names,
            patience: patience.map(|it| it.map_err(|fault| faults.push(fault)).unwrap_or(DEFAULT_PATIENCE)),
            reservations: reservations.collect(),
            overrides,
            faults,
            warnings: warnings(spec),
        })
    }
}

fn invalid(message: impl std::fmt::Display) -> Problem {
    Problem::new(Reason::InvalidSpec, message)
}

fn metrics(specs: &[MetricSpec]) -> Result<Metrics, Problem> {
    let is = |spec: &MetricSpec, name| spec.type_.trim().eq_ignore_ascii_case(name);
    let (busy, queue) = match specs {
        [] => (None, false),
        [only] if is(only, BUSY) => (Some(only), false),
        [only] if is(only, QUEUE) => (None, true),
        [first, second] if is(first, BUSY) && is(second, QUEUE) => (Some(first), true),
        _ => return Err(invalid(format!("metrics must be of type {BUSY}, {QUEUE}, or both in that order."))),
    };
    Ok(Metrics { busy: busy.map(busy_rule).transpose()?, queue })
}

fn busy_rule(spec: &MetricSpec) -> Result<BusyRule, Problem> {
    let usual = BusyRule::default();
    Ok(BusyRule {
        up_threshold: number("scaleUpThreshold", &spec.scale_up_threshold)?.unwrap_or(usual.up_threshold),
        down_threshold: number("scaleDownThreshold", &spec.scale_down_threshold)?
            .unwrap_or(usual.down_threshold),
        up: change("scaleUp", &spec.scale_up_factor, spec.scale_up_adjustment)?.unwrap_or(usual.up),
        down: change("scaleDown", &spec.scale_down_factor, spec.scale_down_adjustment)?.unwrap_or(usual.down),
    })
}

fn number(field: &str, text: &str) -> Result<Option<f64>, Problem> {
    match text.trim().parse::<f64>() {
        _ if text.trim().is_empty() => Ok(None),
        Ok(number) if number.is_finite() && number >= 0.0 => Ok(Some(number)),
        _ => Err(invalid(format!(
            "{field} is {text:?}. Set it to a number that is not negative, like \"0.8\"."
        ))),
    }
}

fn change(direction: &str, factor: &str, adjustment: i64) -> Result<Option<Change>, Problem> {
    match (number(&format!("{direction}Factor"), factor)?, adjustment) {
        (factor, 0) => Ok(factor.map(Change::Factor)),
        (_, ..0) => Err(invalid(format!("{direction}Adjustment is negative. Give a number of runners."))),
        (None, _) => Ok(Some(Change::Runners(runners(adjustment)))),
        (Some(_), _) => Err(invalid(format!("Set only one of {direction}Factor and {direction}Adjustment."))),
    }
}

fn patience(trigger: &ScaleUpTrigger) -> Result<Duration, Problem> {
    let text = trigger.duration.trim().to_ascii_lowercase();
    match SpanParser::new().parse_duration(&text) {
        Ok(duration) if duration.is_positive() => Ok(duration.unsigned_abs()),
        Err(_) if !matches!(text.as_str(), "" | "0") => Err(invalid(format!(
            "The trigger's duration is {text:?}. Write it like 30m; until then it is 10m."
        ))),
        _ => Ok(DEFAULT_PATIENCE),
    }
}

fn read_override((index, spec): (usize, &ScheduledOverride)) -> Result<Override, Problem> {
    let rule = spec.recurrence_rule.clone().unwrap_or_default();
    let entry = Override {
        start: spec.start_time,
        end: spec.end_time,
        min: spec.min_replicas.map(runners),
        frequency: rule.frequency.map(|frequency| match frequency {
            RecurrenceFrequency::Daily => Frequency::Daily,
            RecurrenceFrequency::Weekly => Frequency::Weekly,
            RecurrenceFrequency::Monthly => Frequency::Monthly,
            RecurrenceFrequency::Yearly => Frequency::Yearly,
        }),
        until: rule.until_time,
    };
    if entry.outlasts_its_period() {
        return Err(invalid(format!(
            "scheduledOverrides[{index}] lasts longer than its frequency allows, and is ignored. Set endTime \
             to the end of the first occurrence, and untilTime to the start of the last."
        )));
    }
    Ok(entry)
}

fn warnings(spec: &Spec) -> Vec<Problem> {
    let checks = [
        (spec.min_replicas > spec.max_replicas, "minReplicas is above maxReplicas, which wins."),
        (
            spec.scheduled_overrides.iter().any(|it| it.min_replicas > spec.max_replicas),
            "A scheduled override's minReplicas is above maxReplicas, which wins.",
        ),
        (
            spec.scale_up_triggers.len() > usize::from(spec.job_trigger().is_some()),
            "Only the first of scaleUpTriggers with githubEvent.workflowJob has an effect.",
        ),
        (
            spec.capacity_reservations.iter().any(|it| it.expiration_time.is_none()),
            "A capacity reservation without an expirationTime does not count.",
        ),
    ];
    let failed = checks.into_iter().filter(|(applies, _)| *applies);
    failed.map(|(_, message)| Problem::new(Reason::SettingWithoutEffect, message)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::classic::fields::assert_manual_lists_fields_without_effect;
    use crate::cluster::TargetKey;

    fn read(mut spec: Value) -> Settings {
        (spec["minReplicas"], spec["maxReplicas"]) = (json!(-3), json!(i64::MAX));
        Settings::read(&serde_json::from_value(spec).unwrap()).unwrap()
    }

    #[test]
    fn a_scheduled_minimum_above_the_maximum_is_named() {
        let time = "2030-01-01T00:00:00Z";
        let overrides = [json!({ "startTime": time, "endTime": time, "minReplicas": 3 })];
        let warned = |max| {
            let spec = json!({ "minReplicas": 0, "maxReplicas": max, "scheduledOverrides": overrides });
            warnings(&serde_json::from_value(spec).unwrap()).len()
        };
        assert_eq!([2, 3].map(warned), [1, 0]);
    }

    #[test]
    fn each_field_has_an_effect_or_is_in_the_manual() {
        let (start, end) = ("2030-01-01T00:00:00Z", "2030-01-01T12:00:00Z");
        let specs = [
            json!({ "minReplicas": 1, "maxReplicas": 9 }),
            json!({
                "minReplicas": 1,
                "maxReplicas": 9,
                "metrics": [{ "type": BUSY }],
                "scaleUpTriggers": [{ "githubEvent": { "workflowJob": {} } }],
                "capacityReservations": [{ "replicas": 1, "expirationTime": end }],
                "scheduledOverrides": [{ "startTime": start, "endTime": end }],
            }),
        ];
        assert_manual_lists_fields_without_effect(
            &specs,
            |autoscaler: &paddock_api::HorizontalRunnerAutoscaler| {
                let target = TargetKey::of(autoscaler);
                let settings = Settings { warnings: Vec::new(), ..Settings::read(&autoscaler.spec).ok()? };
                let is_sound = settings.faults.is_empty() && settings.metrics.is_ok();
                is_sound.then(|| format!("{target:?} {settings:?}").into())
            },
        );
    }

    #[test]
    fn numbers_are_read_with_arcs_defaults() {
        let busy = json!({
            "type": " percentagerunnersbusy", "scaleUpThreshold": " 0.75\n", "scaleDownAdjustment": 2,
        });
        let settings =
            read(json!({ "metrics": [busy, { "type": QUEUE, "repositoryNames": ["App", "app "] }] }));
        let rule = BusyRule { up_threshold: 0.75, down: Change::Runners(2), ..BusyRule::default() };
        assert_eq!(settings.metrics, Ok(Metrics { busy: Some(rule), queue: true }));
        assert_eq!((settings.min, settings.max), (1, 2_147_483_647));
        assert_eq!(settings.repository_names, ["app"]);
        assert!(Settings::read(&Spec { min_replicas: Some(1), ..Spec::default() }).is_err());
    }

    #[test]
    fn a_bad_metric_names_its_field() {
        for (metrics, named) in [
            (json!([{ "type": BUSY, "scaleUpThreshold": "80%" }]), "scaleUpThreshold is \"80%\""),
            (json!([{ "type": BUSY, "scaleDownFactor": "NaN" }]), "scaleDownFactor"),
            (json!([{ "type": BUSY, "scaleUpAdjustment": -1 }]), "scaleUpAdjustment is negative"),
            (json!([{ "type": BUSY, "scaleUpAdjustment": 1, "scaleUpFactor": "2" }]), "only one of"),
            (json!([{ "type": QUEUE }, { "type": BUSY }]), "in that order"),
            (json!([{ "type": "Cpu" }]), "must be of type"),
        ] {
            let message = read(json!({ "metrics": metrics })).metrics.unwrap_err().message;
            assert!(message.contains(named), "{message}");
        }
    }

    #[test]
    fn a_duration_is_written_as_in_go() {
        let seen = ["1h30m0s", "", "0", "0s", "-5m", "soon"].map(|duration| {
            let trigger = json!({ "githubEvent": { "workflowJob": {} }, "duration": duration });
            let settings = read(json!({ "scaleUpTriggers": [trigger] }));
            (settings.patience.unwrap().as_secs(), settings.faults.len())
        });
        assert_eq!(seen, [(5400, 0), (600, 0), (600, 0), (600, 0), (600, 0), (600, 1)]);
    }

    #[test]
    fn an_override_that_is_too_long_spoils_no_other() {
        let entry = |frequency| {
            let (start, end) = ("2026-01-01T00:00:00Z", "2026-01-03T00:00:00Z");
            json!({ "startTime": start, "endTime": end, "recurrenceRule": { "frequency": frequency } })
        };
        let settings = read(json!({ "scheduledOverrides": [entry("Weekly"), entry("Daily")] }));
        assert_eq!(settings.overrides.len(), 1);
        assert!(settings.faults[0].message.starts_with("scheduledOverrides[1]"));
    }

    proptest::proptest! {
        #[test]
        fn an_accepted_number_is_finite_and_not_negative(text in " ?-?([0-9.]{0,6}(e[0-9]{1,3})?|inf|NaN)") {
            assert!(number("factor", &text).ok().flatten().is_none_or(|it| it.is_finite() && it >= 0.0));
        }
    }
}
