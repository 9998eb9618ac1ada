//! Deletes pods whose runner has ended. It has its own queue so that it never waits behind a call to GitHub.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::LogParams;
use paddock_api::{Problem, Reason};
use paddock_engine::last_words::last_words;
use paddock_engine::pod::{Ending, Reap, SHORT_GRACE, Verdict, judge, reap};
use paddock_engine::runner::Job;

use super::{End, RunnerKind};
use crate::cluster::{Key, Object, OrProblem};
use crate::context::Context;
use crate::pod::RunnerPod;
use crate::queue::{Next, Reconcile};

const LOG_DEADLINE: Duration = Duration::from_secs(4);
/// The runner prints some dozens of diagnostic lines after the one that names its job.
const LOG_LINES: i64 = 200;
const LOG_BYTES: i64 = 256 * 1024;

pub struct Reaper<K>(PhantomData<K>);

impl<K> Default for Reaper<K> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<K: RunnerKind> Reconcile for Reaper<K> {
    async fn reconcile(&mut self, context: &Arc<Context>, key: &Key) -> Result<Next, Problem> {
        let fleet = K::fleet(context);
        let Some(pod) = fleet.pods.get(key) else { return Ok(Next::Forget) };
        let Some(runner) = fleet.runners.owner_of(&*pod) else { return Ok(Next::Forget) };

        let seen = runner.observe(context);
        match reap(&pod.observe(), seen.is_accounted_for()) {
            Reap::Leave => return Ok(Next::Forget),
            Reap::JudgeFirst(ending) => {
                examine(context, &pod, ending, seen.job).await.record(context, &*runner).await?;
            }
            Reap::Delete => {}
        }
        fleet.pods.delete_within(&pod, SHORT_GRACE).await.or_problem("delete a finished runner's pod")?;
        Ok(Next::Forget)
    }
}

async fn examine(context: &Context, pod: &RunnerPod, ending: Ending, job: Job) -> End {
    let (verdict, log) = if job == Job::None {
        let log = read_log(context, pod).await;
        (judge(ending, log.as_deref().unwrap_or_default()), log)
    } else {
        (Verdict::Worked, None)
    };
    let exit_code = pod.culprit().map(|(_, exit)| exit.exit_code);
    End { verdict, explanation: explain(verdict, pod, log.as_deref()), exit_code }
}

async fn read_log(context: &Context, pod: &RunnerPod) -> Option<String> {
    let params = LogParams {
        container: Some(pod.culprit()?.0.to_owned()),
        tail_lines: Some(LOG_LINES),
        limit_bytes: Some(LOG_BYTES),
        ..LogParams::default()
    };
    let pods = Api::<Pod>::namespaced(context.client.clone(), pod.namespace_str());
    // As bytes, because a log need not be UTF-8 and the limit may cut a character in two.
    let read = async {
        let mut log = Vec::new();
        let mut stream = Box::pin(pods.log_stream(pod.name_str(), &params).await.ok()?);
        futures::AsyncReadExt::read_to_end(&mut stream, &mut log).await.ok()?;
        Some(String::from_utf8_lossy(&log).into_owned())
    };
    tokio::time::timeout(LOG_DEADLINE, read).await.ok()?
}

fn explain(verdict: Verdict, pod: &RunnerPod, log: Option<&str>) -> Problem {
    let name = pod.name_str();
    let Some((container, exit)) = pod.culprit() else {
        return Problem::new(
            Reason::RunnerFailed,
            format!("Pod {name} never started: {}", pod.node_message().unwrap_or("the node gave no reason")),
        );
    };
    let cause =
        pod.node_message().or(exit.reason.as_deref().filter(|it| !matches!(*it, "Error" | "Completed")));
    let cause = cause.map(|it| format!(" ({it})")).unwrap_or_default();
    let output = format!("{}\n{}", log.unwrap_or_default(), exit.message.as_deref().unwrap_or_default());
    let words = match last_words(&output) {
        words if !words.is_empty() => format!("Its last words:\n{words}"),
        _ if log.is_some() => "It printed nothing.".to_owned(),
        _ => "Its log could not be read.".to_owned(),
    };
    match verdict {
        Verdict::Worked => Problem::new(Reason::Finished, "The runner ended after a job."),
        Verdict::Outdated => Problem::new(
            Reason::RunnerOutdated,
            format!("GitHub refuses the runner version in pod {name}. Use a newer image. {words}"),
        ),
        Verdict::Failed => Problem::new(
            Reason::RunnerFailed,
            format!(
                "Container {container} of pod {name} ended with exit code {}{cause} before it had a job. {words}",
                exit.exit_code
            ),
        ),
    }
}
