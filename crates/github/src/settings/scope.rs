use std::hash::{Hash, Hasher};

use super::is_plain_name;
use crate::InvalidSetting;

/// What runners register with. Scopes that differ only in letter case are equal, as they are at GitHub.
#[derive(Clone, Debug, derive_more::Display)]
pub enum Scope {
    #[display("enterprise {_0}")]
    Enterprise(String),
    #[display("organization {_0}")]
    Organization(String),
    #[display("repository {owner}/{name}")]
    Repository { owner: String, name: String },
}

impl Scope {
    /// From the three fields of a classic spec, of which exactly one must be set.
    pub fn new(
        enterprise: Option<&str>,
        organization: Option<&str>,
        repository: Option<&str>,
    ) -> Result<Self, InvalidSetting> {
        let given = [enterprise, organization, repository];
        let checked = |name: &str| is_plain_name(name).then(|| name.to_owned());
        let (scope, problem) = match given.map(|it| it.map(str::trim).filter(|it| !it.is_empty())) {
            [Some(name), None, None] => {
                (checked(name).map(Self::Enterprise), "enterprise is not a name; give the one in its URL")
            }
            [None, Some(name), None] => {
                (checked(name).map(Self::Organization), "organization is not a name; give the one in its URL")
            }
            [None, None, Some(path)] => (
                path.split_once('/').and_then(|(owner, name)| {
                    Some(Self::Repository { owner: checked(owner)?, name: checked(name)? })
                }),
                "repository is not of the form OWNER/NAME; write it so",
            ),
            _ => (None, "set exactly one of enterprise, organization and repository"),
        };
        scope.ok_or_else(|| InvalidSetting::new(problem))
    }

    /// From the path of a page on GitHub's web site.
    pub(super) fn from_path(path: &str) -> Option<Self> {
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let checked = |name: &str| is_plain_name(name).then(|| name.to_owned());
        let (first, rest) = segments.split_first()?;
        match (first.to_ascii_lowercase().as_str(), rest) {
            ("enterprises", [name]) => checked(name).map(Self::Enterprise),
            ("orgs" | "organizations", [name]) => checked(name).map(Self::Organization),
            ("enterprises" | "orgs" | "organizations", _) => None,
            (_, []) => checked(first).map(Self::Organization),
            (_, [name]) => {
                let name = match name.rsplit_once('.') {
                    Some((stem, suffix)) if suffix.eq_ignore_ascii_case("git") => stem,
                    _ => name,
                };
                Some(Self::Repository { owner: checked(first)?, name: checked(name)? })
            }
            _ => None,
        }
    }

    /// The scope's path below the base of the REST API.
    pub(crate) fn api_path(&self) -> String {
        match self {
            Self::Enterprise(name) => format!("enterprises/{name}"),
            Self::Organization(name) => format!("orgs/{name}"),
            Self::Repository { owner, name } => format!("repos/{owner}/{name}"),
        }
    }
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.api_path().eq_ignore_ascii_case(&other.api_path())
    }
}

impl Eq for Scope {}

impl Hash for Scope {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.api_path().to_ascii_lowercase().hash(state);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn ignores_case_and_stray_whitespace() {
        let typed = Scope::new(Some(""), Some(" "), Some(" Acme/Web.js\n")).unwrap();
        assert_eq!(typed.to_string(), "repository Acme/Web.js");
        let scopes = [
            typed,
            Scope::new(None, None, Some("acme/web.js")).unwrap(),
            Scope::new(None, Some("acme"), None).unwrap(),
            Scope::new(Some("acme"), None, None).unwrap(),
        ];
        assert_eq!(HashSet::from(scopes).len(), 3);
    }

    #[test]
    fn refuses_what_is_not_one_scope() {
        for (enterprise, organization, repository, problem) in [
            (None, None, None, "exactly one"),
            (None, Some("acme"), Some("acme/web"), "exactly one"),
            (Some(".."), None, None, "enterprise is not a name"),
            (None, Some("acme/web"), None, "organization is not a name"),
            (None, None, Some("web"), "OWNER/NAME"),
            (None, None, Some("acme/web/issues?x"), "OWNER/NAME"),
        ] {
            let message = Scope::new(enterprise, organization, repository).unwrap_err().to_string();
            assert!(message.contains(problem), "{message}");
        }
    }
}
