use std::fmt;
use std::str::FromStr;

use url::Url;

use super::{Scope, server_url};
use crate::InvalidSetting;

const EXAMPLES: &str =
    "https://github.com/ORG, https://github.com/OWNER/REPO or https://github.com/enterprises/NAME";

/// The repository, organisation or enterprise that runners register with.
///
/// Two URLs that differ only in letter case are equal, as they are at GitHub.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConfigUrl {
    server: Url,
    scope: Scope,
}

impl ConfigUrl {
    pub(super) fn new(mut server: Url, scope: Scope) -> Self {
        server.set_path("/");
        server.set_query(None);
        server.set_fragment(None);
        Self { server, scope }
    }

    pub fn enterprise(&self) -> Option<&str> {
        match &self.scope {
            Scope::Enterprise(name) => Some(name),
            Scope::Organization(_) | Scope::Repository { .. } => None,
        }
    }

    /// The organisation, or the owner of the repository.
    pub fn organization(&self) -> Option<&str> {
        match &self.scope {
            Scope::Organization(name) | Scope::Repository { owner: name, .. } => Some(name),
            Scope::Enterprise(_) => None,
        }
    }

    /// The repository's name, without its owner.
    pub fn repository(&self) -> Option<&str> {
        match &self.scope {
            Scope::Repository { name, .. } => Some(name),
            Scope::Enterprise(_) | Scope::Organization(_) => None,
        }
    }

    /// Whether GitHub itself runs the server, which is otherwise an Enterprise Server.
    pub fn is_hosted(&self) -> bool {
        let host = self.server.host_str().unwrap_or_default();
        matches!(host, "github.com" | "github.localhost") || host.ends_with(".ghe.com")
    }

    /// The base of the REST API.
    pub(crate) fn api(&self, force_ghes: bool) -> Url {
        let mut api = self.server.clone();
        let host = self.server.host_str().unwrap_or_default();
        let on_subdomain = self.is_hosted() && !force_ghes && self.server.port().is_none();
        if !on_subdomain || api.set_host(Some(&format!("api.{host}"))).is_err() {
            api.set_path("/api/v3");
        }
        api
    }

    pub fn server(&self) -> &Url {
        &self.server
    }

    pub fn scope(&self) -> &Scope {
        &self.scope
    }
}

impl FromStr for ConfigUrl {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let invalid =
            |problem| InvalidSetting::new(format!("the GitHub URL {problem}; write it like {EXAMPLES}"));
        let mut server = server_url(text, "the GitHub URL", EXAMPLES)?;
        let scope = Scope::from_path(server.path())
            .ok_or_else(|| invalid("does not name one organisation, repository or enterprise"))?;
        match server.host_str() {
            Some("api.github.com") => return Err(invalid("names the API instead of the web site")),
            Some("www.github.com") => {
                server.set_host(Some("github.com")).map_err(|_| invalid("has no host"))?;
            }
            _ => {}
        }
        Ok(Self::new(server, scope))
    }
}

impl fmt::Display for ConfigUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = &self.server;
        match &self.scope {
            Scope::Enterprise(name) => write!(f, "{server}enterprises/{name}"),
            Scope::Organization(name) => write!(f, "{server}{name}"),
            Scope::Repository { owner, name } => write!(f, "{server}{owner}/{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn url(text: &str) -> ConfigUrl {
        text.parse().unwrap()
    }

    #[test]
    fn accepts_what_people_type() {
        for (typed, normal, path) in [
            (" https://github.com/acme/\n", "https://github.com/acme", "orgs/acme"),
            ("HTTPS://WWW.GitHub.com:443/Acme", "https://github.com/Acme", "orgs/Acme"),
            ("https://github.com/orgs/acme", "https://github.com/acme", "orgs/acme"),
            ("https://github.com/acme-?tab=people#top", "https://github.com/acme-", "orgs/acme-"),
            ("https://github.com/acme/web.js.git/", "https://github.com/acme/web.js", "repos/acme/web.js"),
            ("https://github.com/acme/.github", "https://github.com/acme/.github", "repos/acme/.github"),
            ("http://ghes:8080//Enterprises/big", "http://ghes:8080/enterprises/big", "enterprises/big"),
        ] {
            assert_eq!(
                (url(typed).to_string().as_str(), url(typed).scope.api_path().as_str()),
                (normal, path)
            );
            assert_eq!(url(normal), url(typed));
        }
    }

    #[test]
    fn finds_the_api_of_each_kind_of_host() {
        for (server, force_ghes, api) in [
            ("https://github.com", false, "https://api.github.com/"),
            ("https://github.com", true, "https://github.com/api/v3"),
            ("https://Acme.GHE.com", false, "https://api.acme.ghe.com/"),
            ("http://github.localhost", false, "http://api.github.localhost/"),
            ("https://git.notghe.com", false, "https://git.notghe.com/api/v3"),
            ("http://[::1]:8080", false, "http://[::1]:8080/api/v3"),
        ] {
            assert_eq!(url(&format!("{server}/acme")).api(force_ghes).as_str(), api);
        }
    }

    #[test]
    fn names_its_scope_and_ignores_case() {
        let repository = url("https://github.com/Acme/Web");
        assert_eq!(
            (repository.enterprise(), repository.organization(), repository.repository()),
            (None, Some("Acme"), Some("Web"))
        );
        assert_eq!(url("https://github.com/enterprises/big").enterprise(), Some("big"));
        assert_eq!(HashSet::from([repository, url("https://github.com/acme/web")]).len(), 1);
    }

    #[test]
    fn refuses_without_quoting() {
        for (typed, problem) in [
            ("", "is empty"),
            ("ghp_hunter2", "is not an https://"),
            ("git@github.com:acme/hunter2.git", "is not an https://"),
            ("ssh://hunter2@github.com/acme", "is not an https://"),
            ("https://hunter2@github.com/acme", "must not hold"),
            ("https://:hunter2@github.com/acme", "must not hold"),
            ("https://github.com", "does not name one"),
            ("https://github.com/enterprises", "does not name one"),
            ("https://github.com/acme/web/tree/hunter2", "does not name one"),
            ("https://github.com/acme%2Fhunter2", "does not name one"),
            ("https://api.github.com/orgs/acme", "names the API"),
        ] {
            let message = typed.parse::<ConfigUrl>().unwrap_err().to_string();
            assert!(message.contains(problem) && !message.contains("hunter2"), "{typed}: {message}");
        }
    }
}
