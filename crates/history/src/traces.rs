//! Sends an OpenTelemetry trace for each job that has ended. The database says which are still to go.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use aws_lc_rs::digest::{SHA256, digest};
use jiff::Timestamp;
use opentelemetry::trace::{SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanExporter as _, SpanLinks};
use opentelemetry_semantic_conventions::attribute as convention;
use paddock_engine::history::{Ending, Phase, Record, Span};
use paddock_engine::time::after;

use crate::database::Database;
use crate::metrics::Metrics;

const LOOK_EVERY: Duration = Duration::from_secs(2);

/// `None` unless the standard variables name a collector.
pub(crate) fn exporter() -> anyhow::Result<Option<SpanExporter>> {
    let variable =
        |name: &str| std::env::var(name).ok().map(|it| it.trim().to_lowercase()).filter(|it| !it.is_empty());
    let setting = |name| {
        variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
            .or(variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
    };
    let is_off = variable("OTEL_SDK_DISABLED").is_some_and(|it| it == "true")
        || variable("OTEL_TRACES_EXPORTER").is_some_and(|it| it == "none");
    if is_off || setting("ENDPOINT").is_none() {
        return Ok(None);
    }
    let protocol = match setting("PROTOCOL").as_deref() {
        None | Some("http/protobuf") => Protocol::HttpBinary,
        Some("http/json") => Protocol::HttpJson,
        Some(other) => bail!(
            "cannot send traces by {other}: set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's port 4318"
        ),
    };
    let mut exporter =
        SpanExporter::builder().with_http().with_protocol(protocol).build().context("cannot send traces")?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
    let name = (!is_named).then(|| KeyValue::new(convention::SERVICE_NAME, "paddock"));
    exporter.set_resource(&Resource::builder().with_attributes(name).build());
    Ok(Some(exporter))
}

pub(crate) async fn export(exporter: SpanExporter, database: Arc<Database>, metrics: Metrics) {
    let mut is_failing = false;
    loop {
        let outcome = export_some(&exporter, &database).await;
        match &outcome {
            Ok(count) => metrics.traces.inc_by(*count),
            Err(error) => {
                metrics.failed_exports.inc();
                if !is_failing {
                    tracing::warn!("traces wait: {error}");
                }
            }
        }
        is_failing = outcome.is_err();
        if !outcome.is_ok_and(|count| count > 0) {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

async fn export_some(exporter: &SpanExporter, database: &Database) -> anyhow::Result<u64> {
    let records = database.untraced().await?;
    if !records.is_empty() {
        exporter.export(records.iter().flat_map(spans).collect()).await?;
        database.mark_traced(&records).await?;
    }
    Ok(records.len() as u64)
}

/// The job, and below it each phase that took time. The IDs follow from the record's, so a repeat is no new trace.
fn spans(record: &Record) -> Vec<SpanData> {
    let hash = |text: &str| {
        u128::from_be_bytes(*digest(&SHA256, text.as_bytes()).as_ref().first_chunk().unwrap_or(&[0; 16]))
    };
    #[expect(clippy::cast_possible_truncation, reason = "any half of a hash will do")]
    let id_of = |part: &str| SpanId::from(hash(&format!("{}/{part}", record.id)) as u64);
    let span = |part: &'static str, time: Span| SpanData {
        span_context: SpanContext::new(
            TraceId::from(hash(&record.id)),
            id_of(part),
            TraceFlags::SAMPLED,
            false,
            TraceState::NONE,
        ),
        parent_span_id: id_of("job"),
        parent_span_is_remote: false,
        span_kind: SpanKind::Internal,
        name: part.into(),
        start_time: time.from.into(),
        end_time: time.to.into(),
        attributes: Vec::new(),
        dropped_attributes_count: 0,
        events: SpanEvents::default(),
        links: SpanLinks::default(),
        status: Status::Unset,
        instrumentation_scope: InstrumentationScope::builder("paddock-history").build(),
    };
    let end = record.ended_at.unwrap_or(record.updated_at);
    let start = record.queued_at.or(record.started_at).or(record.runner_created_at).unwrap_or(end);
    let result = result(record);
    let job = SpanData {
        parent_span_id: SpanId::INVALID,
        name: record.name.clone().unwrap_or("job".into()).into(),
        attributes: attributes(record),
        status: result
            .filter(|it| ["failure", "error", "timeout"].contains(it))
            .map_or(Status::Unset, Status::error),
        ..span("job", Span::new(start, end))
    };
    let run = record.started_at.map(|from| span("run", Span::new(from, end)));
    [job]
        .into_iter()
        .chain(phases(record, start).map(|(phase, time)| span(phase.name(), time)))
        .chain(run)
        .collect()
}

fn phases(record: &Record, start: Timestamp) -> impl Iterator<Item = (Phase, Span)> {
    let mut reached = start;
    record.phases.each().filter_map(move |(phase, seconds)| {
        // The hold may be unknown, and the rest begins with the pod.
        let from = if phase == Phase::Held { reached } else { reached.max(record.runner_created_at?) };
        reached = after(from, Duration::try_from_secs_f64((*seconds)?).ok()?);
        (reached > from).then_some((phase, Span::new(from, reached)))
    })
}

/// In the words of the conventions for CI/CD, where `error` is the system's fault and `failure` the job's.
fn result(record: &Record) -> Option<&'static str> {
    match record.result.as_deref() {
        _ if record.ending.is_some_and(|it| it.is_loss() || it == Ending::RunnerFailed) => Some("error"),
        Some("succeeded" | "succeededwithissues") => Some("success"),
        Some("canceled") => Some("cancellation"),
        Some("skipped") => Some("skip"),
        Some("timed_out") => Some("timeout"),
        other => other.map(|_| "failure"),
    }
}

fn attributes(record: &Record) -> Vec<KeyValue> {
    let (owner, repository) = record.repository.as_deref().and_then(|it| it.split_once('/')).unzip();
    let (run, ending) = (record.run_id.map(|it| it.to_string()), record.ending.map(|it| format!("{it:?}")));
    let known = [
        (convention::CICD_PIPELINE_NAME, record.workflow.as_deref()),
        (convention::CICD_PIPELINE_RUN_ID, run.as_deref()),
        (convention::CICD_PIPELINE_TASK_NAME, record.name.as_deref()),
        (convention::CICD_PIPELINE_TASK_RUN_ID, Some(record.id.as_str())),
        (convention::CICD_PIPELINE_TASK_RUN_RESULT, result(record)),
        (convention::CICD_WORKER_NAME, record.pod.as_deref()),
        (convention::VCS_OWNER_NAME, owner),
        (convention::VCS_REPOSITORY_NAME, repository),
        (convention::K8S_NAMESPACE_NAME, Some(record.namespace.as_str())),
        (convention::K8S_POD_NAME, record.pod.as_deref()),
        (convention::K8S_NODE_NAME, record.node.as_deref()),
        (convention::CONTAINER_IMAGE_NAME, record.image.as_deref()),
        ("paddock.pool", record.pool.as_deref()),
        ("paddock.ending", ending.as_deref()),
    ];
    known.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?.to_owned()))).collect()
}
