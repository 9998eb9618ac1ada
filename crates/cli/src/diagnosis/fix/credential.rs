//! Fixes for a credential that is missing, refused or within a job's reach.

use paddock_api::Reason as R;
use paddock_api::names::annotation;

use super::Case;
use crate::exposure;
use crate::output::Fix;
use crate::pools::{Credential, Kind};
use crate::shell::kubectl;

const NEW_TOKEN: &str = r#"{"stringData":{"github_token":"NEW_TOKEN"}}"#;

impl Case<'_> {
    /// A new Secret of the pool's own wins over the shared one, which serves on while the new one does not work.
    pub(super) fn shared_secret(self, named: &Credential, message: &str) -> Option<Credential> {
        let is_about_its_own = self.pool.serves_on_last_working() && message.contains(&named.to_string());
        self.pool.shared_in_place_of(named).filter(|_| !is_about_its_own)
    }

    /// The message may be about another Secret, such as the proxy's.
    pub(super) fn fix_credential(self, reason: R, credential: &Credential, message: &str) -> Fix {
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
            return self.how_to_provide(namespace, name);
        }
        let who =
            if *namespace == self.pool.id.namespace { "Put" } else { "Have Paddock's administrator put" };
        let advice = format!("{who} a working credential in {credential}. Nothing needs a restart");
        let edit = kubectl(&["edit", "secret", name, "-n", namespace]);
        if reason == R::SecretInvalid {
            return Fix::new(format!("{advice}:")).run([edit]);
        }
        Fix::new(format!("{advice}. The first command is for a token, and the second for a GitHub App:"))
            .run([kubectl(&["patch", "secret", name, "-n", namespace, "-p", NEW_TOKEN]), edit])
    }

    /// The controller does not tell a namespace whether a Secret that is not granted to it exists.
    fn how_to_provide(self, namespace: &str, name: &str) -> Fix {
        let id = &self.pool.id;
        let list = match id.kind {
            Kind::AutoscalingRunnerSet => annotation::SHARED_WITH,
            _ => annotation::SHARED_WITH_CLASSIC,
        };
        let grant = format!("{} in its annotation {list}", id.namespace);
        if namespace != id.namespace {
            return Fix::new(format!(
                "Have Paddock's administrator see to it that Secret {namespace}/{name} exists, with {grant}:"
            ))
            .run([kubectl(&["describe", "secret", name, "-n", namespace])]);
        }
        let create = ["create", "secret", "generic", name, "-n", namespace, "--from-file=github_token=FILE"];
        Fix::new(format!(
            "If {name} is a shared credential, have Paddock's administrator put {grant}. Otherwise create Secret \
             {namespace}/{name}, with a token or a GitHub App's keys:"
        ))
        .run([kubectl(&create)])
    }

    pub(in crate::diagnosis) fn how_to_hide(self) -> Fix {
        exposure::remedy([self.pool], self.pools)
    }
}
