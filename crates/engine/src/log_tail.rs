//! The end of a failed container's log, made fit for a status that many people can read.

use std::sync::LazyLock;

use regex::Regex;

use crate::secret_values::{self, pattern};

const MAX_LINES: usize = 10;
const MAX_LINE_CHARS: usize = 200;
const OUTPUT_LINES: usize = 60;
const OUTPUT_BYTES: usize = 8 * 1024;

static TERMINAL_ESCAPES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;?]*[ -/]*[@-~]"));

/// GitHub's image has the runner trace every call. Its stack frames would crowd out what it says to people.
static TRACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[(?:RUNNER|WORKER) \d{4}-.*\n?"));

/// Each keeps its first group and hides the rest.
static CREDENTIALS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
        r"(://)[^/\s]+@",
        r"(?i)((?:bearer|basic|remoteauth|--token|--pat|--jitconfig)\s+)\S{8,}",
        r#"(?i)((?:token|secret|passw(?:or)?d|api_?key|jitconfig)\w*["']?\s*[=:]\s*)\S+"#,
        r"()\b(?:gh[pousr]_|github_pat_|eyJ)[\w.+/=-]{8,}",
        r"()[A-Za-z0-9+/]{64,}=*",
        // A registration token has no prefix: it is 29 or more capitals and digits.
        r"()[A-Z][A-Z0-9]{28,}",
    ]
    .map(pattern)
});

/// The last lines of `texts`, without terminal escapes, the values of `secrets`, or anything that looks like a
/// credential. Each of the texts may have been cut off at either end.
pub fn last_output(texts: &[&str], secrets: &[String]) -> String {
    let redacted: Vec<_> = texts.iter().map(|text| redact(&readable(text), secrets)).collect();
    let mut output = tail(&redacted.join("\n"));
    output.split_off(output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)))
}

/// As much of a [`last_output`] as fits a condition or an Event.
pub fn log_tail(output: &str) -> String {
    let skipped = output.lines().count().saturating_sub(MAX_LINES);
    output.lines().skip(skipped).collect::<Vec<_>>().join("\n")
}

fn readable(log: &str) -> String {
    let plain = TERMINAL_ESCAPES.replace_all(log, "").into_owned();
    let untraced = TRACE.replace_all(&plain, "").into_owned();
    if untraced.trim().is_empty() { plain } else { untraced }
}

/// Everything is found before anything is replaced, since hiding one thing could make another unrecognizable.
fn redact(text: &str, secrets: &[String]) -> String {
    let matches = CREDENTIALS.iter().flat_map(|it| it.captures_iter(text));
    let credentials = matches.filter_map(|it| Some(it.get(1)?.end()..it.get(0)?.end()));
    let mut hidden = vec![false; text.len()];
    for range in credentials.chain(secret_values::find(text, secrets)) {
        hidden.get_mut(range).unwrap_or_default().fill(true);
    }
    let (mut redacted, mut was_hidden) = (String::new(), false);
    for (at, character) in text.char_indices() {
        let is_hidden = hidden.get(at) == Some(&true);
        match (is_hidden, was_hidden) {
            (false, _) => redacted.push(character),
            (true, false) => redacted.push_str("***"),
            (true, true) => {}
        }
        was_hidden = is_hidden;
    }
    redacted
}

fn tail(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let tail = lines.iter().skip(lines.len().saturating_sub(OUTPUT_LINES));
    tail.map(|line| line.chars().take(MAX_LINE_CHARS).collect::<String>()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    fn last_output(log: &str) -> String {
        super::last_output(&[log], &[])
    }

    fn log_tail(log: &str) -> String {
        super::log_tail(&last_output(log))
    }

    #[track_caller]
    fn assert_shown(secret: &str, cases: &[(&str, &str)]) {
        for (log, shown) in cases {
            assert_eq!(super::last_output(&[log], &[secret.into()]), *shown);
        }
    }

    #[test]
    fn hides_a_secret_however_it_is_laid_out() {
        assert_shown(
            "hunter2\n",
            &[("-phunter2 failed", "-p*** failed"), ("as aHVudGVyMgo= or", "as ***= or")],
        );
        assert_shown("grüße-€", &[("a \x1b[1mgrü\x1b[0mße-€ b", "a *** b")]);
        assert_shown(
            "{\r\n  first line\r\n  \"key\": \"tr0ub4dor&3\"\r\n}\r\n",
            &[("{ first line }", "{ *** }"), ("got tr0ub4dor&3.", "got ***.")],
        );
        assert_shown(
            "correct-horse-battery-staple-and-then-some-more",
            &[("a correct-horse-battery-\nstaple-and-then-some-more b", "a ***\n*** b")],
        );
    }

    #[test]
    fn hides_the_password_in_a_proxys_url() {
        assert_shown(
            "http://joe:p%40ss%2Fw@proxy:3128",
            &[
                ("via joe:p%40ss%2Fw@proxy:3128 failed", "via *** failed"),
                ("sent p%40ss%2Fw to proxy:3128", "sent *** to proxy:3128"),
                ("sent p@ss/w for joe", "sent *** for joe"),
                ("header am9lOnBAc3Mvdw== refused", "header ***== refused"),
            ],
        );
        assert_shown("https://s3cret@host/x", &[("sent s3cret", "sent ***")]);
        assert_shown("joe:pw@proxy", &[("sent pw upwards", "sent *** upwards")]);
    }

    #[test]
    fn hides_what_a_cut_leaves_of_a_secret() {
        assert_shown(
            "open-sesame",
            &[("sesame was wrong", "*** was wrong"), ("tried open-ses", "tried ***")],
        );
        let secrets = ["open-sesame".to_owned()];
        assert_eq!(super::last_output(&["log open-s\n", "esame message"], &secrets), "log ***\n*** message");
        let long = format!("{}open-sesame", "x ".repeat(97));
        assert!(super::last_output(&[&long], &secrets).ends_with("x ***"));
    }

    #[test]
    fn a_short_or_common_value_spoils_nothing_else() {
        assert_shown("e", &[("the pin e was refused", "the pin *** was refused")]);
        for empty in ["", " \n"] {
            assert_shown(empty, &[("no such host", "no such host")]);
        }
        assert_shown("password", &[("a password=hunter2", "a ***=***")]);
    }

    #[test]
    fn a_large_secret_and_a_long_log_that_repeat_themselves_are_no_trouble() {
        assert_shown(&"-".repeat(100_000), &[(&"-".repeat(100_000), "***")]);
    }

    #[test]
    fn keeps_the_last_lines_as_plain_text() {
        let log: String =
            (1..=30).flat_map(|n| ["\x1b[31m".into(), n.to_string(), "\x1b[0m\r\n\n".into()]).collect();
        assert_eq!(log_tail(&log), "21\n22\n23\n24\n25\n26\n27\n28\n29\n30");
        assert_eq!(log_tail(&"é ".repeat(500)).chars().count(), 200);
        assert_eq!(last_output(&log).lines().count(), 30);
        assert!(
            (8190..=8192).contains(&last_output(&["€ ".repeat(150), "\n".into()].concat().repeat(99)).len())
        );
    }

    #[test]
    fn the_runners_trace_shows_only_when_there_is_nothing_else() {
        let frame =
            "[RUNNER 2025-05-18 09:30:00Z ERR  Listener]    at GitHub.Runner.Listener.Program.MainAsync()";
        let log = format!(
            "An error occurred: no such runner\n{}Exiting runner...",
            [frame, "\n"].concat().repeat(20)
        );
        assert_eq!(log_tail(&log), "An error occurred: no such runner\nExiting runner...");
        assert_eq!(log_tail(&format!("one {frame}\nline")), "one line");
        assert_eq!(log_tail(frame), frame);
    }

    #[test]
    fn hides_credentials_and_keeps_the_cause() {
        for (line, shown) in [
            (
                "x509: certificate signed by unknown authority",
                "x509: certificate signed by unknown authority",
            ),
            ("proxy http://joe:p@ss@proxy:3128/ refused", "proxy http://***proxy:3128/ refused"),
            ("Authorization: Bearer abcdefgh123", "Authorization: Bearer ***"),
            ("+ ./config.sh --token AABBCCDDEEFF --name x", "+ ./config.sh --token *** --name x"),
            ("RUNNER_TOKEN=AABBCC ok", "RUNNER_TOKEN=*** ok"),
            (r#"{"password": "hunter2"}"#, r#"{"password": ***"#),
            ("using ghp_0123456789abcdef now", "using *** now"),
            (
                "config eyIucnVubmVyIjoiZXlKaFoyVnVkRWxrSWpveGZRPT0iLCIuY3JlZGVudGlhbHMiOiJlMzA9In0= bad",
                "config *** bad",
            ),
            ("key -----BEGIN RSA PRIVATE KEY-----\nMIIE\nshort", "key ***"),
        ] {
            assert_eq!(log_tail(line), shown);
        }
    }

    #[test]
    fn hides_a_registration_token_wherever_it_stands() {
        let token = "AABCDEFGHIJKLMNOPQRSTUVW23456";
        for line in ["@", "+ echo @", "got '@', which expired", "-t@", "/tmp/runner_@.json", "token\n@"] {
            assert_eq!(log_tail(&line.replace('@', token)), line.replace('@', "***"));
            assert_eq!(last_output(&line.replace('@', token)), line.replace('@', "***"));
        }
    }

    #[test]
    fn long_names_and_numbers_are_no_tokens() {
        for line in [
            "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER is not set",
            "RUNNER REGISTRATION FAILED AFTER TEN ATTEMPTS",
            "System.Security.Authentication.AuthenticationException: RemoteCertificateNameMismatch",
            "request C0DE:3F2A1B:1A2B3C4:1B2C3D4:67890ABC, session 3F2504E0-4F89-11D3-9A0C-0305E82C3301",
            "commit 0123456789abcdef0123456789abcdef01234567",
            "read 123456789012345678901234567890 bytes",
        ] {
            assert_eq!(log_tail(line), line);
        }
    }
}
