//! What to do about each cause, with the names of the objects at hand.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use paddock_api::Reason as R;

use super::Case;
use crate::installation::{LISTENER, Service};
use crate::output::Fix;
use crate::pools::{Autoscaler, Credential, Kind, State};
use crate::shell::{kubectl, paddock};
use crate::words::age;

const NEW_TOKEN: &str = r#"{"stringData":{"github_token":"NEW_TOKEN"}}"#;

impl Case<'_> {
    /// For one of the pool's own conditions.
    pub(super) fn fix(self, condition: &Condition) -> Fix {
        let Some(reason) = R::parse(&condition.reason) else {
            return self.see_events("This command is older than the controller. See the pool's Events:");
        };
        self.fix_at_github(reason, &self.pool.credential, &condition.message)
            .or_else(|| self.fix_in_cluster(reason, &condition.message))
            .or_else(|| self.fix_for_runners(reason))
            .unwrap_or_else(|| match reason {
                _ if reason.is_progress() => self.watch("Wait a moment, and watch it change:"),
                R::Suspended => self.how_to_resume(),
                R::ClosedByTimetable => self.how_to_allow_more(),
                R::InvalidConfigUrl
                | R::InvalidSpec
                | R::InvalidTemplate
                | R::InvalidProxy
                | R::UnknownField
                | R::SettingWithoutEffect => self.edit("Correct the setting that the message names."),
                _ => self.see_events("Act on the message. The pool's Events show what led to it:"),
            })
    }

    pub(super) fn autoscaler_fix(self, autoscaler: &Autoscaler, condition: &Condition) -> Fix {
        let reason = R::parse(&condition.reason);
        let at_github =
            reason.and_then(|it| self.fix_at_github(it, &autoscaler.credential, &condition.message));
        at_github.unwrap_or_else(|| match reason {
            Some(reason) if reason.is_progress() => self.watch("Wait a moment, and watch it change:"),
            _ => Fix::new("Correct what the message names:")
                .run([self.kubectl(&["edit", &format!("hra/{}", autoscaler.name)])]),
        })
    }

    fn fix_at_github(self, reason: R, credential: &Credential, message: &str) -> Option<Fix> {
        let registration = &self.pool.registration;
        let (group_field, ca_field, proxy_field) = match self.pool.id.kind {
            Kind::AutoscalingRunnerSet => ("runnerGroup", "githubServerTLS", "the pool's proxy settings"),
            _ => ("group", "classic.network in Paddock's chart", "classic.network in Paddock's chart"),
        };
        let try_live =
            registration.url.iter().map(|url| format!("{} check --live {url}", crate::shell::program()));
        Some(match reason {
            R::SecretMissing | R::SecretInvalid | R::CredentialRefused => self.fix_credential(reason, credential, message),
            R::VaultFailed => Fix::new(format!(
                "Let Paddock read {credential}: check the vault's access policy, and keyVault.certificates in Paddock's chart."
            )),
            R::ScopeNotFound => self.edit(&format!("Correct the name, or give the credential in {credential} access to it.")),
            R::RunnerGroupNotFound => {
                self.edit(&format!("Create the runner group {:?} at GitHub, or change {group_field}.", registration.group))
            }
            R::CertificateUntrusted | R::InvalidCertificate => {
                Fix::new(format!("Give Paddock the PEM certificate of the server's authority, in {ca_field}."))
            }
            R::GitHubUnavailable => Fix::new(format!(
                "If GitHub is down, wait: running jobs are left alone, and the pool recovers by itself. If it is up, \
                 check the cluster's way out and {proxy_field}."
            ))
            .run(try_live),
            R::RateLimited => Fix::new(format!(
                "Wait: Paddock goes on when GitHub allows. If it recurs, let fewer pools share the credential in {credential}."
            )),
            R::GitHubRejected => Fix::new("Act on GitHub's words.").run(try_live),
            R::ScaleSetInUse => self.edit("Give this pool another runnerScaleSetName or runnerGroup."),
            R::ScaleSetNotFound => self.watch("Wait: Paddock registers the scale set again."),
            R::SessionConflict => Fix::new(
                "An abandoned session lapses in about 90 seconds. If this lasts, stop what else listens for the scale \
                 set: ARC, or a second cluster.",
            ),
            _ => return None,
        })
    }

    /// The message may be about another Secret, such as the proxy's.
    fn fix_credential(self, reason: R, credential: &Credential, message: &str) -> Fix {
        let Credential::Secret { namespace, name } = credential else {
            return match credential {
                Credential::Misnamed => {
                    self.edit("Put the credential in a Secret, and give the pool that Secret's name.")
                }
                _ => Fix::new(format!("Put a working token or GitHub App in {credential}.")),
            };
        };
        if reason != R::CredentialRefused && !message.contains(name.as_str()) {
            return Fix::new(
                "Create or correct the Secret that the message names. Paddock notices by itself.",
            );
        }
        if reason == R::SecretMissing {
            let create =
                ["create", "secret", "generic", name, "-n", namespace, "--from-literal=github_token=TOKEN"];
            return Fix::new(format!("Create {credential}, with a token or a GitHub App's keys:"))
                .run([kubectl(&create)]);
        }
        let change = if reason == R::SecretInvalid || message.contains("App") {
            kubectl(&["edit", "secret", name, "-n", namespace])
        } else {
            kubectl(&["patch", "secret", name, "-n", namespace, "-p", NEW_TOKEN])
        };
        Fix::new(format!("Put a working credential in {credential}. Nothing needs a restart:")).run([change])
    }

    fn fix_in_cluster(self, reason: R, message: &str) -> Option<Fix> {
        let check = |advice: &str| Fix::new(advice).run([paddock(&["check"])]);
        Some(match reason {
            R::MissingRight => check(
                "Grant the right; upgrading the charts restores theirs. This lists all that are missing:",
            ),
            R::KubernetesError => {
                check("Paddock keeps trying. If it lasts, check the API server, its webhooks and Paddock:")
            }
            R::StandingBy => Fix::new("ARC still runs this pool. To hand it over, see:")
                .run([paddock(&["migrate", "--help"])]),
            R::ListenerDown => match self.installation.serving(LISTENER, &self.pool.id.namespace) {
                Some(listener) => Service::revival(listener),
                None => check("Have Paddock's administrator look at the listener:"),
            },
            R::PodRefused => match quota_named_in(message) {
                Some(quota) => {
                    let advice = format!(
                        "Raise ResourceQuota {quota}, or let runners ask for less. They then start by themselves:"
                    );
                    Fix::new(advice).run(
                        ["describe", "edit"]
                            .map(|verb| self.kubectl(&[verb, &format!("resourcequota/{quota}")])),
                    )
                }
                None => self
                    .edit("Remove the obstacle that the message names, or change the template to avoid it."),
            },
            R::Unschedulable | R::CapacityLimited => {
                let mut fix = self.edit(
                    "Add a node that fits, or correct the template's selectors, tolerations and requests.",
                );
                fix.commands.splice(..0, self.describe_starting_pod());
                fix
            }
            _ => return None,
        })
    }

    fn fix_for_runners(self, reason: R) -> Option<Fix> {
        let image =
            self.pool.image.as_deref().map_or("the image".into(), |image| format!("the image {image}"));
        let logs = |flags: &[&str]| self.paddock(&[&["logs", &self.pool.id.resource()], flags].concat());
        let (mut fix, look) = match reason {
            R::ImageUnavailable => (
                self.edit("Correct the image's name, or add imagePullSecrets."),
                self.describe_starting_pod(),
            ),
            R::RunnerOutdated => {
                (self.edit(&format!("Replace {image} with one that has a newer runner.")), None)
            }
            R::RunnerFailed => (
                self.edit(&format!("Read the runner's output, and correct {image} or the template.")),
                Some(logs(&["--failed"])),
            ),
            R::StartTimedOut => (
                self.edit("See what the pod waited for, and correct the template."),
                Some(self.kubectl(&["events", "--types=Warning"])),
            ),
            R::SidecarFailing => {
                (self.edit("Correct the sidecar that the message names."), self.describe_starting_pod())
            }
            R::RunnerNotListed | R::RunnerOffline => return Some(self.how_to_read_logs()),
            _ => return None,
        };
        fix.commands.splice(..0, look);
        Some(fix)
    }

    pub(super) fn how_to_serve(self) -> Fix {
        if self.installation.services.is_empty() {
            Fix::new("Install Paddock. If ARC runs this pool, see `paddock migrate`. First:")
                .run([paddock(&["check", "--pre"])])
        } else {
            Fix::new(format!(
                "Add {} to watchNamespaces in the values of Paddock's chart.",
                self.pool.id.namespace
            ))
        }
    }

    pub(super) fn how_to_get_a_report(self) -> Fix {
        let created = self.pool.metadata.creation_timestamp.as_ref().map_or(self.now, |time| time.0);
        let advice = format!(
            "The pool is {} old, and a report takes seconds. If none comes, check the installation:",
            age(created, self.now)
        );
        Fix::new(advice).run([paddock(&["check"])])
    }

    pub(super) fn how_to_resume(self) -> Fix {
        match self.pool.policy.as_ref().filter(|policy| policy.suspends) {
            Some(policy) => self.edit_policy("Take suspend out of", &policy.name),
            None => {
                Fix::new("Let it take jobs again:").run([self.paddock(&["resume", &self.pool.id.resource()])])
            }
        }
    }

    /// The setting that gives the pool its present maximum.
    pub(super) fn maximum_setting(self) -> String {
        let window = self.pool.policy.as_ref().and_then(|policy| policy.window.as_ref());
        match (window.filter(|window| window.max_runners.is_some()), &self.pool.autoscaler, self.pool.id.kind)
        {
            (Some(window), ..) => format!("maxRunners of the window {}", window.name),
            (None, Some(autoscaler), _) => format!("maxReplicas of {}", autoscaler.name),
            (None, None, Kind::AutoscalingRunnerSet) => "maxRunners".into(),
            (None, None, _) => "replicas".into(),
        }
    }

    pub(super) fn how_to_allow_more(self) -> Fix {
        let sets_maximum = |policy: &&crate::pools::Policy| {
            policy.window.as_ref().is_some_and(|it| it.max_runners.is_some())
        };
        match (self.pool.policy.as_ref().filter(sets_maximum), &self.pool.autoscaler) {
            (Some(policy), _) => {
                let next =
                    policy.next_change.map(|time| format!(" {} for the next window", age(self.now, time)));
                self.edit_policy(
                    &format!("Wait{}, or change the timetable in", next.unwrap_or_default()),
                    &policy.name,
                )
            }
            (None, Some(autoscaler)) => Fix::new("Raise maxReplicas:")
                .run([self.kubectl(&["edit", &format!("hra/{}", autoscaler.name)])]),
            (None, None) => self.edit(&format!("Raise {}.", self.maximum_setting())),
        }
    }

    pub(super) fn how_to_inspect(self, pod: &str) -> Fix {
        Fix::new("Its pod's Events say what it waits for, such as an image or a volume:")
            .run([self.kubectl(&["describe", &format!("pod/{pod}")])])
    }

    pub(super) fn how_to_read_logs(self) -> Fix {
        Fix::new("See whether the runners reach GitHub:")
            .run([self.paddock(&["logs", &self.pool.id.resource()])])
    }

    /// An edit by hand would last only until the next `helm upgrade`.
    fn edit(self, advice: &str) -> Fix {
        let helm = self
            .pool
            .helm_release()
            .map(|it| format!(" Helm release {it} owns the pool, so change its values too."));
        Fix::new(advice.to_owned() + &helm.unwrap_or_default())
            .run([self.kubectl(&["edit", &self.pool.id.resource()])])
    }

    fn edit_policy(self, advice: &str, name: &str) -> Fix {
        Fix::new(format!("{advice} RunnerPolicy {name}:"))
            .run([self.kubectl(&["edit", &format!("runnerpolicy/{name}")])])
    }

    fn see_events(self, advice: &str) -> Fix {
        Fix::new(advice).run([self.kubectl(&["describe", &self.pool.id.resource()])])
    }

    fn watch(self, advice: &str) -> Fix {
        Fix::new(advice).run([self.paddock(&["status", "--watch"])])
    }

    fn describe_starting_pod(self) -> Option<String> {
        let starting = self.pool.runners().iter().filter(|runner| runner.state == State::Starting);
        starting
            .min_by_key(|runner| runner.created)
            .map(|it| self.kubectl(&["describe", &format!("pod/{}", it.name)]))
    }

    fn kubectl(self, arguments: &[&str]) -> String {
        kubectl(&[arguments, &["-n", &self.pool.id.namespace]].concat())
    }

    fn paddock(self, arguments: &[&str]) -> String {
        paddock(&[arguments, &["-n", &self.pool.id.namespace]].concat())
    }
}

/// The API server says `exceeded quota: NAME, requested: ...` or `failed quota: NAME: must specify ...`.
fn quota_named_in(message: &str) -> Option<&str> {
    let (_, rest) =
        message.split_once("exceeded quota: ").or_else(|| message.split_once("failed quota: "))?;
    rest.split([',', ':']).next()
}
