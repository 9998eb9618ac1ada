//! A link to a run or a job, as people paste it.

use std::str::FromStr;

use anyhow::{Context, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    /// `OWNER/NAME`.
    pub repository: String,
    pub run_id: i64,
    pub job_id: Option<i64>,
}

impl Link {
    /// No pool is named like this.
    pub fn is_meant(text: &str) -> bool {
        text.contains("://") || text.contains("github.com/") || text.contains("/actions/runs/")
    }
}

impl FromStr for Link {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let path = text.split(['?', '#', '|']).next().unwrap_or_default();
        let parts: Vec<_> = path.trim_end_matches(|c: char| !c.is_alphanumeric()).split('/').collect();
        let is_name = |name: &&str| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                && name.contains(char::is_alphanumeric)
        };
        let link = (0..parts.len()).find_map(|start| match parts.get(start..)? {
            [owner, name, "actions", "runs", run, rest @ ..] if [*owner, *name].iter().all(is_name) => {
                Some(Self {
                    repository: format!("{owner}/{name}"),
                    run_id: run.parse().ok()?,
                    job_id: rest
                        .iter()
                        .skip_while(|it| !["job", "jobs"].contains(it))
                        .nth(1)
                        .and_then(|it| it.parse().ok()),
                })
            }
            _ => None,
        });
        link.context("this link names no run. Open the job at GitHub, and copy the address that has /actions/runs/ in it")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_read_however_it_was_copied() {
        for (text, job_id) in [
            ("https://github.com/acme/web/actions/runs/7", None),
            (" <https://github.com/acme/web/actions/runs/7/>\r\n", None),
            ("github.com/acme/web/actions/runs/7/attempts/2", None),
            ("https://github.com/acme/web/actions/runs/7/workflow", None),
            ("https://ghes.example:8443/api/v3/repos/acme/web/actions/runs/7/jobs", None),
            ("https://github.com/acme/web/actions/runs/7/job/9?pr=12#step:3:1", Some(9)),
            ("[build](https://github.com/acme/web/actions/runs/7/jobs/9).", Some(9)),
            ("<https://github.com/acme/web/actions/runs/7/job/9|build>", Some(9)),
        ] {
            assert!(Link::is_meant(text));
            assert_eq!(
                text.parse::<Link>().unwrap(),
                Link { repository: "acme/web".into(), run_id: 7, job_id },
                "{text}"
            );
        }
    }

    #[test]
    fn other_links_are_refused() {
        for text in [
            "https://github.com/acme/web/pull/7",
            "https://github.com/acme/web/runs/9",
            "h://x/../a%2f/actions/runs/7",
            "h://a/b/actions/runs/x",
        ] {
            assert!(text.parse::<Link>().unwrap_err().to_string().contains("names no run"), "{text}");
        }
        assert!(!Link::is_meant("ci/runnerset/linux"));
    }
}
