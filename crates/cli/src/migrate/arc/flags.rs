//! A command line, as Go's `flag` package reads it.

/// ARC's flags that take no separate value.
const SWITCHES: [&str; 3] =
    ["auto-scaling-runner-set-only", "enable-leader-election", "runner-status-update-hook"];

#[derive(Clone, Debug, Default)]
pub struct Flags(Vec<(String, String)>);

impl Flags {
    pub fn parse(arguments: impl IntoIterator<Item = String>) -> Self {
        let (mut arguments, mut flags) = (arguments.into_iter(), Vec::new());
        while let Some(argument) = arguments.next() {
            // Go stops at `--`, and at the first argument that is no flag.
            let flag = argument.strip_prefix("--").or_else(|| argument.strip_prefix('-'));
            let Some(flag) = flag.filter(|it| !it.is_empty()) else { break };
            flags.push(match flag.split_once('=') {
                Some((name, value)) => (name.to_owned(), value.to_owned()),
                None if SWITCHES.contains(&flag) => (flag.to_owned(), "true".to_owned()),
                None => (flag.to_owned(), arguments.next().unwrap_or_default()),
            });
        }
        Self(flags)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Every value of a flag that may be repeated.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(it, _)| it == name).map(|(_, value)| value.trim())
    }

    /// The last value, unless that is empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(it, _)| it == name)?;
        Some(value.trim()).filter(|it| !it.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|it| ["1", "t", "true"].contains(&it.to_lowercase().as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_gos_is_read() {
        let line =
            "-log-level info --enable-leader-election --a=1=2 -a 3 --runner-status-update-hook=F x --b=1";
        let flags = Flags::parse(line.split(' ').map(String::from));
        assert_eq!(flags.get("log-level"), Some("info"));
        assert_eq!(flags.all("a").collect::<Vec<_>>(), ["1=2", "3"]);
        assert_eq!(flags.get("a"), Some("3"));
        assert!(flags.is_on("enable-leader-election") && !flags.is_on("runner-status-update-hook"));
        assert_eq!(flags.get("b"), None);
    }

    proptest::proptest! {
        #[test]
        fn a_flag_reads_the_same_in_each_spelling(dashes in "--?", name in "[a-z][a-z-]{0,8}", value in ".{0,12}") {
            let expected = Some(value.trim()).filter(|it| !it.is_empty());
            assert_eq!(Flags::parse([format!("{dashes}{name}={value}")]).get(&name), expected);
            assert_eq!(Flags::parse([format!("{dashes}{name}"), value.clone()]).get(&name), expected);
        }

        #[test]
        fn any_words_leave_the_flags_before_them_alone(words in proptest::collection::vec("-{0,3}.{0,4}=?.{0,4}", 0..6)) {
            let flags = Flags::parse(std::iter::once("--log-level=info".to_owned()).chain(words));
            assert_eq!(flags.all("log-level").next(), Some("info"));
        }
    }
}
