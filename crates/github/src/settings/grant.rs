//! Who may use a credential that the operator shares, and for what.

use super::{ConfigUrl, Scope};

/// GitHub's name for the group of a runner that names none.
const DEFAULT_GROUP: &str = "Default";

/// Three lists, as the operator wrote them. An entry that cannot be read grants nothing and spoils no other.
#[derive(Clone, Copy, Debug)]
pub struct Grant<'a> {
    pub tenants: &'a str,
    /// Each covers what lies below it. `TENANT=URL` is for that tenant alone.
    pub urls: &'a str,
    /// Without the list, any group is granted. `TENANT=GROUP` is for that tenant alone.
    pub groups: Option<&'a str>,
}

/// What a tenant wants to do with a credential.
#[derive(Clone, Copy, Debug)]
pub struct Usage<'a> {
    pub tenant: &'a str,
    pub url: &'a ConfigUrl,
    /// Empty for the default group.
    pub group: &'a str,
}

/// The entry that a grant lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ungranted {
    Tenant,
    /// With the number of the first entry that is not a URL. Its text is not repeated, since it may be a token.
    Url {
        malformed: Option<usize>,
    },
    Group(String),
}

impl Grant<'_> {
    pub fn names(&self, tenant: &str) -> bool {
        words(self.tenants).any(|it| it.eq_ignore_ascii_case(tenant))
    }

    pub fn check(&self, usage: Usage) -> Result<(), Ungranted> {
        if !self.names(usage.tenant) {
            return Err(Ungranted::Tenant);
        }
        let own = self.url_entries().filter(|(only, _)| is_for(*only, usage.tenant));
        let covering: Vec<ConfigUrl> =
            own.filter_map(|(_, url)| url.parse().ok()).filter(|it| covers(it, usage.url)).collect();
        if covering.is_empty() {
            return Err(Ungranted::Url { malformed: self.malformed_url() });
        }

        // A repository's runners are in no group of the organization, and take that repository's jobs whatever its groups.
        let is_repository = usage.url.repository().is_some();
        let Some(groups) = self.groups.filter(|_| !(is_repository && covering.contains(usage.url))) else {
            return Ok(());
        };
        if is_repository {
            return Err(Ungranted::Url { malformed: None });
        }
        let wanted = Some(usage.group.trim()).filter(|it| !it.is_empty()).unwrap_or(DEFAULT_GROUP);
        let is_wanted = |group: &str| group.to_lowercase() == wanted.to_lowercase();
        let is_granted = entries(groups).any(|(only, group)| is_for(only, usage.tenant) && is_wanted(group));
        if is_granted { Ok(()) } else { Err(Ungranted::Group(wanted.to_owned())) }
    }

    /// The number of the first entry that is not a URL.
    pub fn malformed_url(&self) -> Option<usize> {
        self.url_entries().position(|(_, url)| url.parse::<ConfigUrl>().is_err()).map(|index| index + 1)
    }

    /// Those that every tenant is granted.
    pub fn common_urls(&self) -> Vec<ConfigUrl> {
        self.url_entries()
            .filter(|(only, _)| only.is_none())
            .filter_map(|(_, url)| url.parse().ok())
            .collect()
    }

    /// Those that every tenant is granted. `None` for any.
    pub fn common_groups(&self) -> Option<Vec<&str>> {
        let common = entries(self.groups?).filter(|(only, group)| only.is_none() && !group.is_empty());
        Some(common.map(|(_, group)| group).collect())
    }

    fn url_entries(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        entries(self.urls).flat_map(|(only, urls)| words(urls).map(move |it| (only, it)))
    }
}

fn covers(granted: &ConfigUrl, wanted: &ConfigUrl) -> bool {
    let is_its_repository = matches!(
        (granted.scope(), wanted.scope()),
        (Scope::Organization(name), Scope::Repository { owner, .. }) if name.eq_ignore_ascii_case(owner)
    );
    granted == wanted || is_its_repository && granted.server() == wanted.server()
}

fn is_for(only: Option<&str>, tenant: &str) -> bool {
    only.is_none_or(|it| it.eq_ignore_ascii_case(tenant))
}

/// Each entry, with the one tenant that it is for. Lines separate entries as commas do.
fn entries(list: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    list.split([',', '\n']).map(|entry| match entry.split_once('=') {
        // A URL may have that sign in its query.
        Some((tenant, rest)) if !tenant.contains('/') => (Some(tenant.trim()), rest.trim()),
        _ => (None, entry.trim()),
    })
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|it| !it.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_URL: Result<(), Ungranted> = Err(Ungranted::Url { malformed: None });

    fn check(grant: Grant, tenant: &str, path: &str, group: &str) -> Result<(), Ungranted> {
        let url = if path.contains("://") { path.to_owned() } else { format!("https://github.com/{path}") };
        grant.check(Usage { tenant, url: &url.parse().unwrap(), group })
    }

    #[test]
    fn a_url_covers_what_lies_below_it_and_nothing_that_only_looks_alike() {
        let urls = " HTTPS://GitHub.com/Acme/ ,\r\nhttps://github.com/other/web.git?tab=readme https://github.com/enterprises/big";
        let grant = Grant { tenants: "Team-A ,\n team-b", urls, groups: None };
        for path in [
            "acme",
            "ACME/web",
            "orgs/acme",
            "other/web",
            "enterprises/big",
            "https://www.github.com:443/acme",
        ] {
            assert_eq!(check(grant, "team-a", path, "any"), Ok(()), "{path}");
        }
        for path in [
            "acme-evil",
            "evil/acme",
            "other",
            "other/web-evil",
            "big",
            "enterprises/acme",
            "acme/../evil",
            "http://github.com/acme",
            "https://github.com:8443/acme",
            "https://github.com.evil.test/acme/web",
        ] {
            assert_eq!(check(grant, "team-b", path, ""), NO_URL, "{path}");
        }
        assert_eq!(check(grant, "team", "acme", ""), Err(Ungranted::Tenant));
    }

    #[test]
    fn a_malformed_entry_grants_nothing_and_spoils_no_other() {
        let grant = Grant {
            tenants: "*, team-b;, team-a",
            urls: "https://github.com/acme, https://github.com, *",
            groups: None,
        };
        assert_eq!(check(grant, "team-a", "acme", ""), Ok(()));
        assert_eq!(check(grant, "team-a", "other", ""), Err(Ungranted::Url { malformed: Some(2) }));
        assert_eq!(check(grant, "team-b", "acme", ""), Err(Ungranted::Tenant));
        assert_eq!(check(Grant { urls: "", ..grant }, "team-a", "acme", ""), NO_URL);
    }

    #[test]
    fn groups_and_urls_can_be_for_one_tenant() {
        let urls = "https://github.com/acme, a = https://github.com/acme/web";
        let grant = Grant { tenants: "a,b", urls, groups: Some("a=Team A, B = default\nEverybody") };
        let refused = |group: &str| Err(Ungranted::Group(group.into()));
        assert_eq!(check(grant, "a", "acme", " team a"), Ok(()));
        assert_eq!(check(grant, "a", "acme", "Everybody"), Ok(()));
        assert_eq!(check(grant, "a", "acme", ""), refused("Default"));
        assert_eq!(check(grant, "b", "acme", ""), Ok(()));
        assert_eq!(check(grant, "b", "acme", "Team A"), refused("Team A"));
        assert_eq!(check(Grant { groups: Some(""), ..grant }, "b", "acme", ""), refused("Default"));

        // Registering with a repository would be a way around the groups.
        assert_eq!(check(grant, "a", "acme/web", ""), Ok(()));
        assert_eq!(check(grant, "b", "acme/web", ""), NO_URL);
    }
}
