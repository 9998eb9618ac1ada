//! Fixes for what the cluster does to a pool, and for its runners.

use paddock_api::Reason as R;

use super::Case;
use crate::installation::LISTENER;
use crate::output::Fix;
use crate::pools::State;
use crate::shell::{kubectl, paddock};

impl Case<'_> {
    pub(super) fn fix_in_cluster(self, reason: R, message: &str) -> Option<Fix> {
        Some(match reason {
            R::MissingRight => self.check("Upgrade the charts, or grant it. To list all that are missing:"),
            R::KubernetesError => self.check("Paddock keeps trying. If it lasts, check the API server, and:"),
            R::StandingBy => {
                Fix::new("ARC still has this pool. To hand it over:").run([paddock(&["migrate", "--help"])])
            }
            R::ListenerDown => match self.installation.serving(LISTENER, &self.pool.id.namespace) {
                Some(listener) => listener.revival(),
                None => self.check("Have Paddock's administrator look at the listener:"),
            },
            R::PodRefused => match quota_named_in(message) {
                Some(quota) => self.raise(quota),
                None => self.edit("Remove the obstacle, or change the template to avoid it."),
            },
            R::Unschedulable | R::CapacityLimited => self.how_to_schedule(message),
            _ => return None,
        })
    }

    pub(super) fn fix_for_runners(self, reason: R) -> Option<Fix> {
        let image = self.pool.image.as_deref().map_or("the image".into(), |it| format!("the image {it}"));
        let pod = self.describe_starting_pod();
        Some(match reason {
            R::ImageUnavailable => self.look_then_edit(pod, "Correct its name, or add imagePullSecrets."),
            R::SidecarFailing => self.look_then_edit(pod, "Correct the sidecar that the message names."),
            R::StaleImage => self.edit("Set imagePullPolicy: Always, or use a new tag for each version."),
            R::RolloutFailed => self.look_then_edit(
                Some(self.paddock(&["logs", &self.pool.id.resource(), "--failed"])),
                &format!("Correct {image} or the template, or go back to the previous one."),
            ),
            R::RunnerOutdated | R::RunnerExpiring => {
                self.edit(&format!("Replace {image} with one that has a newer runner."))
            }
            R::RunnerFailed => self.look_then_edit(
                Some(self.paddock(&["logs", &self.pool.id.resource(), "--failed"])),
                &format!("Read the runner's output, and correct {image} or the template."),
            ),
            R::StartTimedOut => self.look_then_edit(
                Some(self.kubectl(&["events", "--types=Warning"])),
                "See what the pod waited for, and correct the template.",
            ),
            R::RunnerNotListed | R::RunnerOffline => self.how_to_read_logs(),
            _ => return None,
        })
    }

    /// Goes by the scheduler's words, since no new node helps a pod that waits for something else.
    fn how_to_schedule(self, message: &str) -> Fix {
        let mentions = |words: &[&str]| words.iter().any(|it| message.to_lowercase().contains(it));
        let pod = self.describe_starting_pod();
        if mentions(&[
            "persistentvolumeclaim",
            "persistent volumes",
            "ephemeral volume",
            "storageclass",
            "free storage",
        ]) {
            let Fix { advice, commands } = self.edit(
                "The pod waits for a volume. Give its claim a storageClassName that the cluster can provide, or \
                 make a storage class the default.",
            );
            let look = [self.kubectl(&["describe", "pvc"]), kubectl(&["get", "storageclasses"])];
            return Fix::new(advice).run(look).run(commands);
        }
        let advice = if mentions(&["volume node affinity", "volume zone", "persistentvolume's node affinity"])
        {
            "Add a node where the pod's volume is, or use a storage class that binds on WaitForFirstConsumer."
        } else if mentions(&["scheduling gates"]) {
            "See why the controller that gates the pod, such as a job queue, holds it back."
        } else if mentions(&["no scheduler"]) {
            "Check that the scheduler runs, and correct the template's schedulerName."
        } else if mentions(&["no node yet"]) {
            "Wait, if a node autoscaler is adding a node. Otherwise add a node that fits, or correct the template's \
             selectors, tolerations and requests."
        } else {
            "Add a node that fits, or correct the template's selectors, tolerations and requests."
        };
        self.look_then_edit(pod, advice)
    }

    fn raise(self, quota: &str) -> Fix {
        let commands = ["describe", "edit"].map(|it| self.kubectl(&[it, &format!("resourcequota/{quota}")]));
        Fix::new(format!("Raise ResourceQuota {quota}, or let runners ask for less:")).run(commands)
    }

    fn look_then_edit(self, look: Option<String>, advice: &str) -> Fix {
        let Fix { advice, commands } = self.edit(advice);
        Fix::new(advice).run(look).run(commands)
    }

    /// The one that the condition names, or else the oldest.
    fn describe_starting_pod(self) -> Option<String> {
        let starting = self.pool.runners().iter().filter(|runner| runner.state == State::Starting);
        let is_named = |name: &str| self.pool.conditions.0.iter().any(|it| it.message.contains(name));
        let runner = starting.min_by_key(|it| (!is_named(&it.name), it.created))?;
        Some(self.kubectl(&["describe", &format!("pod/{}", runner.name)]))
    }
}

/// The API server says `exceeded quota: NAME, requested: ...` or `failed quota: NAME: must specify ...`.
fn quota_named_in(message: &str) -> Option<&str> {
    let (_, rest) =
        message.split_once("exceeded quota: ").or_else(|| message.split_once("failed quota: "))?;
    rest.split([',', ':']).next()
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_quota_is_found_in_either_wording(name in "[a-z0-9.-]{1,12}", before in ".{0,12}", after in ".{0,12}") {
            for message in [format!("{before}exceeded quota: {name}, {after}"), format!("{before}failed quota: {name}: {after}")] {
                assert_eq!(quota_named_in(&message), Some(name.as_str()));
            }
            assert_eq!(quota_named_in(&before), None);
        }
    }
}
