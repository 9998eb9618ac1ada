//! Classic runners that ARC cannot keep.
//!
//! ARC lets a deleted Runner go at once, and its pod and job with it. So each such runner's pod is cut loose and
//! marked for ARC's own deregistration, and is deleted only when that is done or its runner has ended.

use paddock_api::names::{RUNNER_CONTAINER, annotation};
use paddock_engine::naming;
use serde_json::{Value, json};

use crate::migrate::cluster::edit::Edit;
use crate::migrate::cluster::survey::{CLASSIC_PODS, Read, Survey};
use crate::migrate::setup::Setup;
use crate::migrate::step::{Work, has_ended};
use crate::object::{Json, Object, kind};

const LEAVING: &str = "paddock.run/leaving";
const DEREGISTER: &str = "actions-runner/unregistration-request-timestamp";
const DEREGISTERED: &str = "actions-runner/unregistration-complete-timestamp";

pub const READS: &[Read] = &[Read::Everywhere(&[kind::RUNNER, kind::REPLICA_SET]), CLASSIC_PODS];

pub fn start_draining(survey: &Survey, setup: &Setup) -> Work {
    let sets = setup.objects(survey, [kind::RUNNER_SET]);
    sets.filter_map(|it| Edit::annotate(it, "drain", annotation::HANDING_BACK, Some("true"))).collect()
}

pub fn stop_draining<'a>(survey: &'a Survey, setup: &'a Setup) -> impl Iterator<Item = Edit> + 'a {
    let sets = setup.objects(survey, [kind::RUNNER_SET]);
    sets.filter_map(|it| Edit::annotate(it, "stop draining", annotation::HANDING_BACK, None))
}

pub fn until_only_busy_ones_are_left(survey: &Survey, setup: &Setup) -> Work {
    let is_on_its_last_job = |it: &Object| it.is_deleted() && *it.at("/status/busy") == true;
    let of_sets = setup.objects(survey, [kind::RUNNER]).filter(|it| it.owner(kind::RUNNER_SET).is_some());
    Work::wait(of_sets.filter(|it| !is_on_its_last_job(it)).map(|it| format!("{it} to leave")))
}

pub fn must_leave(survey: &Survey, runner: &Object) -> bool {
    let pool = runner.owner(kind::REPLICA_SET);
    // ARC works out the hash of a replica set that is no deployment's, and kills the runners that lack it.
    let is_handmade = |it: &Object| it.owner(kind::RUNNER_DEPLOYMENT).is_none();
    let lacks_hash = pool.as_ref().and_then(|it| survey.get(it)).is_some_and(is_handmade)
        && runner.annotation(annotation::SEQUENCE).is_some();
    runner.is_deleted()
        || runner.owner(kind::RUNNER_SET).is_some()
        || lacks_hash
        || (pool.is_some() && uses_paddocks_role(survey, runner))
}

/// In Kubernetes container mode, a runner's rights come from a ClusterRole of Paddock's release.
pub fn uses_paddocks_role(survey: &Survey, runner: &Object) -> bool {
    survey.pod_of(runner).is_some_and(|pod| pod.text("/spec/serviceAccountName") == own_account(runner))
}

fn own_account(runner: &Object) -> String {
    naming::distinct(runner.name(), runner.uid())
}

pub fn detach(survey: &Survey, setup: &Setup) -> Work {
    let mut edits = Vec::new();
    for runner in setup.objects(survey, [kind::RUNNER]).filter(|it| must_leave(survey, it)) {
        if let Some(pod) = survey.pod_of(runner) {
            let now = survey.taken_at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
            // A controller that found the UID of a Runner that is gone would delete the pod.
            let annotations = json!({LEAVING: "true", DEREGISTER: now, annotation::RUNNER_UID: null});
            let metadata = json!({"ownerReferences": null, "annotations": annotations});
            edits.push(Edit::patch(pod, "keep until its job ends", json!({ "metadata": metadata })));
            edits.extend(belongings(runner, pod));
        }
        edits.extend(Edit::discard(runner));
    }
    edits.into_iter().collect()
}

/// What the job still needs: its Secret, and its account under ARC's name or Paddock's.
fn belongings<'a>(runner: &'a Object, pod: &'a Object) -> impl Iterator<Item = Edit> {
    let account = pod.text("/spec/serviceAccountName");
    let is_own = account == runner.name() || account == own_account(runner);
    let of_account =
        [kind::SERVICE_ACCOUNT, kind::ROLE, kind::ROLE_BINDING].into_iter().filter(move |_| is_own);
    let all = of_account.map(move |kind| (kind, account)).chain([(kind::SECRET, runner.name())]);
    all.map(|(kind, name)| Edit::Rehome {
        target: kind.at(runner.namespace(), name),
        from: runner.uid().to_owned(),
        to: pod.as_owner(),
    })
}

pub fn any_pod(survey: &Survey) -> bool {
    survey.all(kind::POD).any(|it| it.annotation(LEAVING).is_some())
}

pub fn sweep(survey: &Survey, setup: &Setup) -> Work {
    let is_ours = |pod: &&Object| setup.controllers().any(|it| it.serves(kind::RUNNER, pod.namespace()));
    let pods = survey.all(kind::POD).filter(|it| it.annotation(LEAVING).is_some() && !it.is_deleted());
    let (done, busy): (Vec<_>, Vec<_>) = pods.filter(is_ours).partition(|it| is_done(it));
    let edits = done.into_iter().map(Edit::delete).collect();
    Work { edits, ..Work::wait(busy.into_iter().map(|it| format!("{it} to finish its job"))) }
}

/// ARC never deregisters a pod that has not started, and such a pod has no job.
fn is_done(pod: &Object) -> bool {
    let is_runners_end =
        |it: &Value| it.text("/name") == RUNNER_CONTAINER && it.at("/state/terminated").is_object();
    pod.annotation(DEREGISTERED).is_some()
        || pod.text("/status/phase") == "Pending"
        || has_ended(pod)
        || pod.items("/status/containerStatuses").iter().any(is_runners_end)
}
