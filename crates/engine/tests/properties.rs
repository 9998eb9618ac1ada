//! A failed container may have printed anything.
#![cfg(test)]

use paddock_engine::log_tail::{self, last_output};
use proptest::prelude::*;

fn log_tail(log: &str) -> String {
    log_tail::log_tail(&last_output(&[log], &[]))
}

proptest! {
    #[test]
    fn last_words_are_few_and_short(log in "(.{0,300}\r?\n){0,20}") {
        let words = log_tail(&log);
        prop_assert!(words.lines().count() <= 10 && words.lines().all(|line| line.chars().count() <= 200));
    }

    #[test]
    fn last_words_hold_no_credential(
        (before, after) in ("(\\PC|\n){0,220}", "(?s).{0,40}"),
        lead in "ghp_|ghs_|github_pat_|eyJ|Bearer |--token |password=|\"token\": \"|-----BEGIN PRIVATE KEY-----\n",
        colour in "(\u{1b}\\[31m)?",
        secret in "[A-Za-z0-9]{20,40}",
    ) {
        let words = log_tail(&format!("{before} {lead}{colour}{secret} {after}"));
        prop_assert!(!words.contains(secret.split_at(10).0), "{words}");
    }

    #[test]
    fn no_output_holds_a_secrets_value(
        (before, after) in ("(\\PC|\n){0,220}", "(\\PC|\n){0,40}"),
        secret in "[!-)+-~]{6,40}",
        other in "(?s).{0,30}",
    ) {
        let output = last_output(&[&format!("{before}{secret}{after}")], &[other, format!("{secret}\n")]);
        prop_assert!(!output.contains(secret.split_at(6).0), "{output}");
    }

    #[test]
    fn last_words_hold_no_registration_token(
        (before, after) in ("[ -~\n]{0,220}", "[ -~\n]{0,40}"),
        token in "[A-Z][A-Z2-7]{28}|A[0-9A-F]{32}",
    ) {
        let words = log_tail(&format!("{before}{token}{after}"));
        prop_assert!(!words.contains(token.split_at(10).0), "{words}");
    }
}
