//! The end of a failed container's log, made fit for a status that many people can read.

use std::sync::LazyLock;

use regex::Regex;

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

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The last lines of `log`, without terminal escapes or anything that looks like a credential.
pub fn last_words(log: &str) -> String {
    tail(log, MAX_LINES)
}

/// The same at greater length, for somebody who asks.
pub fn last_output(log: &str) -> String {
    let mut output = tail(log, OUTPUT_LINES);
    output.split_off(output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_BYTES)))
}

fn tail(log: &str, max_lines: usize) -> String {
    let plain = TERMINAL_ESCAPES.replace_all(log, "").into_owned();
    let untraced = TRACE.replace_all(&plain, "").into_owned();
    let said = if untraced.trim().is_empty() { plain } else { untraced };
    let redacted = CREDENTIALS.iter().fold(said, |text, it| it.replace_all(&text, "${1}***").into_owned());
    let lines: Vec<_> = redacted.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let tail = lines.iter().skip(lines.len().saturating_sub(max_lines));
    tail.map(|line| line.chars().take(MAX_LINE_CHARS).collect::<String>()).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_last_lines_as_plain_text() {
        let log: String =
            (1..=30).flat_map(|n| ["\x1b[31m".into(), n.to_string(), "\x1b[0m\r\n\n".into()]).collect();
        assert_eq!(last_words(&log), "21\n22\n23\n24\n25\n26\n27\n28\n29\n30");
        assert_eq!(last_words(&"é ".repeat(500)).chars().count(), 200);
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
        assert_eq!(last_words(&log), "An error occurred: no such runner\nExiting runner...");
        assert_eq!(last_words(&format!("one {frame}\nline")), "one line");
        assert_eq!(last_words(frame), frame);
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
            assert_eq!(last_words(line), shown);
        }
    }

    #[test]
    fn hides_a_registration_token_wherever_it_stands() {
        let token = "AABCDEFGHIJKLMNOPQRSTUVW23456";
        for line in ["@", "+ echo @", "got '@', which expired", "-t@", "/tmp/runner_@.json", "token\n@"] {
            assert_eq!(last_words(&line.replace('@', token)), line.replace('@', "***"));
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
            assert_eq!(last_words(line), line);
        }
    }
}
