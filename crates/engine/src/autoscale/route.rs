//! Which pool a job is for. GitHub compares all these names without regard to case.

const SYSTEMS: [&str; 3] = ["linux", "windows", "macos"];
const ARCHITECTURES: [&str; 3] = ["x64", "arm64", "arm"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// `owner/name`.
    Repository(String),
    Organization(String),
    Enterprise(String),
}

/// Every label that a pool's runners register with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    listed: Vec<String>,
    implied: Vec<String>,
}

impl Labels {
    /// `os` and `arch` are Kubernetes' names, where the pods select them. Otherwise the listed labels
    /// say where the runners run, and failing that it is taken to be Linux on x64.
    pub fn new<'a>(listed: impl Iterator<Item = &'a str>, os: Option<&str>, arch: Option<&str>) -> Self {
        let listed: Vec<_> = listed.flat_map(|it| it.split(',')).map(normal).collect();
        let implied = |selected: Option<&str>, [usual, others @ ..]: [&str; 3]| {
            let says_otherwise = listed.iter().any(|it| others.contains(&it.as_str()));
            selected.or((!says_otherwise).then_some(usual)).map(normal)
        };
        let arch = arch.map(|it| if it == "amd64" { "x64" } else { it });
        let implied = implied(os, SYSTEMS).into_iter().chain(implied(arch, ARCHITECTURES)).collect();
        Self { listed, implied }
    }

    pub fn satisfy(&self, wanted: &[String]) -> bool {
        self.assumptions(wanted).is_some()
    }

    /// How many of the wanted labels are only implied. `None` if one is missing.
    fn assumptions(&self, wanted: &[String]) -> Option<usize> {
        let unlisted =
            wanted.iter().map(|it| normal(it)).filter(|it| it != "self-hosted" && !self.listed.contains(it));
        unlisted.map(|it| self.implied.contains(&it).then_some(1)).sum()
    }
}

fn normal(name: &str) -> String {
    name.trim().to_lowercase()
}

fn same(one: &str, other: &str) -> bool {
    normal(one) == normal(other)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pool {
    pub scope: Scope,
    /// Empty for the default group.
    pub group: String,
    pub labels: Labels,
}

#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// `owner/name`.
    pub repository: &'a str,
    /// `None` for a personal repository.
    pub organization: Option<&'a str>,
    pub enterprise: Option<&'a str>,
    pub labels: &'a [String],
}

/// A runner group that a repository may use.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub default: bool,
    /// It belongs to the enterprise.
    pub inherited: bool,
}

impl Pool {
    /// Lower is better. `None` if the pool cannot serve the job.
    pub fn rank(&self, job: &Job) -> Option<impl Ord + use<>> {
        let named = !self.group.trim().is_empty();
        let nearness = match &self.scope {
            Scope::Repository(name) => same(name, job.repository).then_some((false, 0)),
            Scope::Organization(name) => same(name, job.organization?).then_some((named, 1)),
            Scope::Enterprise(name) => {
                same(name, job.organization.and(job.enterprise)?).then_some((named, 2))
            }
        };
        Some((nearness?, self.labels.assumptions(job.labels)?))
    }

    /// A repository's own runners are in no group.
    pub fn has_group(&self) -> bool {
        !matches!(self.scope, Scope::Repository(_))
    }

    pub fn is_in(&self, groups: &[Group]) -> bool {
        let inherited = matches!(self.scope, Scope::Enterprise(_));
        let is_ours =
            |it: &Group| same(&it.name, &self.group) || (it.default && self.group.trim().is_empty());
        groups.iter().any(|it| it.inherited == inherited && is_ours(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(listed: &str) -> Labels {
        Labels::new([listed].into_iter(), None, None)
    }

    fn wanted(labels: &str) -> Vec<String> {
        labels.split_whitespace().map(String::from).collect()
    }

    fn pool(scope: Scope, group: &str) -> Pool {
        Pool { scope, group: group.into(), labels: labels("gpu") }
    }

    const JOB: Job =
        Job { repository: "Acme/App", organization: Some("Acme"), enterprise: Some("Corp"), labels: &[] };

    #[test]
    fn labels_match_in_any_case_with_those_that_a_runner_adds() {
        let matches = |labels: &Labels, job| labels.satisfy(&wanted(job));
        let plain = labels(" GPU,big");
        assert!(matches(&plain, "Self-Hosted Linux X64 gpu BIG") && matches(&plain, ""));
        assert!(
            !matches(&plain, "gpu ubuntu-latest") && !matches(&plain, "windows") && !matches(&plain, "arm64")
        );

        let selected = Labels::new([].into_iter(), Some("windows"), Some("amd64"));
        assert!(matches(&selected, "Windows x64") && !matches(&selected, "linux"));
        assert!(matches(&labels("ARM64"), "linux arm64") && !matches(&labels("ARM64"), "x64"));
    }

    #[test]
    fn scopes_are_tried_in_arcs_order() {
        let pools = [
            pool(Scope::Repository("acme/app".into()), "ignored"),
            pool(Scope::Organization("ACME".into()), ""),
            pool(Scope::Enterprise("corp".into()), ""),
            pool(Scope::Organization("acme".into()), "named"),
            pool(Scope::Enterprise("corp".into()), "named"),
        ];
        assert!(pools.iter().map(|it| it.rank(&JOB).unwrap()).is_sorted_by(|a, b| a < b));

        let serving = |job| pools.iter().filter(|it| it.rank(&job).is_some()).count();
        assert_eq!(serving(Job { organization: None, ..JOB }), 1);
        assert_eq!(serving(Job { repository: "else/app", organization: Some("else"), ..JOB }), 2);
    }

    #[test]
    fn a_scope_matches_only_whole_names_and_a_nearer_pool_needs_the_labels_too() {
        let serves = |scope, job: Job| pool(scope, "").rank(&job).is_some();
        assert!(serves(Scope::Repository(" acme/APP ".into()), JOB));
        assert!(
            !serves(Scope::Repository("acme/ap".into()), JOB)
                && !serves(Scope::Organization("acm".into()), JOB)
        );
        assert!(!serves(Scope::Enterprise("corp".into()), Job { enterprise: None, ..JOB }));
        assert!(!serves(Scope::Repository("acme/app".into()), Job { labels: &wanted("gpu big"), ..JOB }));
    }

    #[test]
    fn the_scope_counts_before_the_labels() {
        let near = pool(Scope::Repository("acme/app".into()), "");
        let exact = Pool { labels: labels("gpu,linux,x64"), ..pool(Scope::Organization("acme".into()), "") };
        let job = Job { labels: &wanted("linux x64 gpu"), ..JOB };
        assert!(near.rank(&job).unwrap() < exact.rank(&job).unwrap());
        assert_eq!([near, exact].map(|it| it.has_group()), [false, true]);
    }

    #[test]
    fn a_listed_label_beats_an_implied_one() {
        let implied = pool(Scope::Organization("acme".into()), "");
        let listed = Pool { labels: labels("gpu,linux"), ..implied.clone() };
        let job = Job { labels: &wanted("linux gpu"), ..JOB };
        assert!(listed.rank(&job).unwrap() < implied.rank(&job).unwrap());
    }

    #[test]
    fn a_group_is_found_by_name_or_as_the_default_of_its_level() {
        let group = |name: &str, default, inherited| Group { name: name.into(), default, inherited };
        let visible = [group("Default", true, false), group("Big", false, true)];
        let names = ["", "default", "big"];
        let found = |scope: Scope| names.map(|name| pool(scope.clone(), name).is_in(&visible));
        assert_eq!(found(Scope::Organization("acme".into())), [true, true, false]);
        assert_eq!(found(Scope::Enterprise("corp".into())), [false, false, true]);
    }
}
