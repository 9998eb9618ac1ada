//! Names and label values derived from what users write. Each is valid whatever it is made from.

pub const MAX_LABEL_CHARS: usize = 63;
/// The container hooks name a job's pod after this much of its runner's name.
const MAX_RUNNER_CHARS: usize = 54;
/// They cut a runner's name as short as this for a step's Secret, and a cut after a dot makes no valid name.
const SHORTEST_CUT: usize = 47;
/// A pool's name that is cut keeps this much beside the longest ending, a scale set's.
const FEWEST_KEPT: usize = 40;

/// Kubernetes' alphabet for generated names, which spells no words.
const SUFFIX_ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_CHARS: u32 = 5;
/// Shares no factor with 27, so stepping by it visits every suffix before it repeats one.
const SUFFIX_STEP: u64 = 8_868_113;
/// Multiplying by it undoes [`SUFFIX_STEP`].
const SUFFIX_STEP_BACK: u64 = 7_925_777;

/// A pool's `sequence`th runner always has the same name, so creating it twice makes one.
///
/// `shape` puts the generated letters into what follows the pool's name. The whole fits a label, a host name,
/// GitHub's limit of 64 characters, and the names that the container hooks make from it.
pub fn runner(pool_name: &str, pool_uid: &str, sequence: u64, shape: fn(&str) -> String) -> String {
    let base = SUFFIX_ALPHABET.len() as u64;
    let suffixes = base.pow(SUFFIX_CHARS);
    let number = u64::from(fnv1a(pool_uid)) + sequence % suffixes * SUFFIX_STEP;
    let suffix: String = (0..SUFFIX_CHARS)
        .filter_map(|place| SUFFIX_ALPHABET.get(usize::try_from(number / base.pow(place) % base).ok()?))
        .map(|letter| char::from(*letter))
        .collect();
    let name = child(pool_name, &shape(&suffix), MAX_RUNNER_CHARS);
    name.char_indices().map(|(at, c)| if c == '.' && at + 1 >= SHORTEST_CUT { '-' } else { c }).collect()
}

/// Whether `found` names the runner that [`runner`] calls `name`. Stored runners may have kept more of their pool's
/// name, and all its dots.
pub fn is_same_runner(found: &str, name: &str) -> bool {
    let [found, name] = [found, name].map(|it| it.replace('.', "-"));
    let start = found.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count();
    let was_cut = start >= FEWEST_KEPT && found.len() > MAX_RUNNER_CHARS;
    found == name || was_cut && name.get(start..).is_some_and(|end| found.ends_with(end))
}

/// The sequence for which [`runner`] gives these letters. Any five of its alphabet have one.
pub fn sequence(pool_uid: &str, letters: &str) -> Option<u64> {
    let base = SUFFIX_ALPHABET.len() as u64;
    let suffixes = base.pow(SUFFIX_CHARS);
    let letters = Some(letters).filter(|it| it.len() == SUFFIX_CHARS as usize)?;
    let number = letters.bytes().rev().try_fold(0, |number, letter| {
        Some(number * base + SUFFIX_ALPHABET.iter().position(|it| *it == letter)? as u64)
    })?;
    Some((number + suffixes - u64::from(fnv1a(pool_uid)) % suffixes) * SUFFIX_STEP_BACK % suffixes)
}

/// `name`, made distinct by a UID.
pub fn distinct(name: &str, uid: &str) -> String {
    child(name, &format!("-{}", arc_digest(uid)), 253)
}

/// The digest keeps apart claims whose template and set names join to the same text.
pub fn claim(template: &str, set_name: &str, slot: usize) -> String {
    let digest = arc_digest(&format!("{template}/{set_name}"));
    child(&format!("{template}-{set_name}"), &format!("-{digest}-{slot}"), 253)
}

/// The name that ARC gives a scale set's AutoscalingListener.
pub fn listener(name: &str, namespace: &str, runner_group: &str, config_url: &str) -> String {
    let digest = arc_digest(&format!("{namespace}@{runner_group}@{config_url}"));
    child(name, &format!("-{digest}-listener"), 240)
}

/// The same up to ARC 0.13.0.
pub fn older_listener(name: &str, namespace: &str) -> String {
    child(name, &format!("-{}-listener", arc_digest(namespace)), 240)
}

/// The name that ARC gives the Secret with a set's proxy variables.
pub fn proxy_secret(set_name: &str, namespace: &str) -> String {
    child(set_name, &format!("-{}-runner-proxy", arc_digest(namespace)), 253)
}

/// Shortens as ARC does, and replaces what a label cannot hold.
pub fn label_value(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '-' };
    let mut value: String = text.chars().map(allowed).collect();
    if value.len() > MAX_LABEL_CHARS {
        value.truncate(MAX_LABEL_CHARS - "-trim".len());
        value.push_str("-trim");
    }
    value.trim_matches(['-', '_', '.']).to_owned()
}

/// A workflow's file name, from a reference like `acme/web/.github/workflows/ci.yaml@refs/heads/main`.
pub fn workflow_file(reference: &str) -> &str {
    let path = reference.split('@').next().unwrap_or(reference);
    path.rsplit('/').next().unwrap_or(path)
}

fn child(parent: &str, suffix: &str, max_chars: usize) -> String {
    let prefix: String = parent.chars().take(max_chars.saturating_sub(suffix.len())).collect();
    format!("{}{suffix}", prefix.trim_end_matches('.'))
}

fn arc_digest(text: &str) -> String {
    let letter = |digit: char| "456789bcdf".chars().nth(digit.to_digit(10)? as usize);
    fnv1a(text).to_string().chars().filter_map(letter).take(8).collect()
}

pub(crate) fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    fn runner(pool: &str, uid: &str, sequence: u64) -> String {
        super::runner(pool, uid, sequence, |letters| format!("-runner-{letters}"))
    }

    #[test]
    fn claims_of_different_sets_never_share_a_name() {
        assert_ne!(claim("cache", "a-b", 0), claim("cache-a", "b", 0));
    }

    #[test]
    fn names_are_the_ones_that_arc_derives() {
        assert_eq!(listener("ci", "arc-runners", "", "https://github.com/octo-org"), "ci-cd56457f-listener");
        assert_eq!(proxy_secret("ci", "arc-runners"), "ci-754b578d-runner-proxy");
        assert_eq!(label_value(&"a".repeat(64)), format!("{}-trim", "a".repeat(58)));
        assert_eq!(label_value(".github-"), "github");
    }

    #[test]
    fn a_pools_runners_have_distinct_names_that_differ_from_a_namesakes() {
        let names: HashSet<_> = (0..20_000).map(|sequence| runner("ci", "uid-1", sequence)).collect();
        assert_eq!(names.len(), 20_000);
        assert_ne!(runner("ci", "uid-1", 0), runner("ci", "uid-2", 0));
    }

    fn is_label(value: &str) -> bool {
        value.len() <= 63
            && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && value.trim_matches(['-', '_', '.']) == value
    }

    fn is_object_name(name: &str) -> bool {
        name.len() <= 253 && name.split('.').all(|part| !part.is_empty() && part.trim_matches('-') == part)
    }

    /// Most lengths are near those at which something is cut.
    fn pool_name() -> impl Strategy<Value = String> {
        let length = prop_oneof![3 => 35..70_usize, 1 => 1..=253_usize];
        ("[a-z]([.-]?[a-z0-9]){252}", length)
            .prop_map(|(name, length)| name.chars().take(length).collect::<String>())
            .prop_map(|name| name.trim_end_matches(['.', '-']).to_owned())
    }

    /// A scale set's, a RunnerDeployment's and a RunnerSet's.
    fn shape() -> impl Strategy<Value = fn(&str) -> String> {
        let shapes: [fn(&str) -> String; 3] =
            [|it| format!("-runner-{it}"), |it| format!("-{it}"), |it| format!("-{it}-0")];
        proptest::sample::select(shapes.to_vec())
    }

    /// A job's pod, a step's Job and a step's Secret.
    fn made_by_container_hooks(runner: &str) -> [String; 3] {
        ["-workflow", "-step-0123abcd", "-secret-0123abcd"]
            .map(|end| runner.chars().take(63 - end.len()).chain(end.chars()).collect())
    }

    proptest! {
        #[test]
        fn any_text_makes_a_label(text in ".{0,100}") {
            prop_assert!(is_label(&label_value(&text)));
        }

        #[test]
        fn a_runners_letters_give_its_sequence_back(uid in ".{0,40}", made in 0..14_000_000_u64) {
            prop_assert_eq!(sequence(&uid, &super::runner("", &uid, made, str::to_owned)), Some(made));
        }

        #[test]
        fn whatever_a_pool_is_called_all_that_is_named_after_it_is_valid(pool in pool_name(), shape in shape()) {
            let name = super::runner(&pool, "uid", 7, shape);
            prop_assert!(is_label(&name) && is_object_name(&name), "{name}");
            for made in made_by_container_hooks(&name) {
                prop_assert!(is_label(&made) && is_object_name(&made), "{made}");
            }
            let config = format!("{}-config", listener(&pool, "ci", "", ""));
            let work_claim = format!("{name}-work");
            for derived in [distinct(&pool, "uid"), claim("cache", &pool, 99), proxy_secret(&pool, "ci"), config, work_claim] {
                prop_assert!(is_object_name(&derived), "{derived}");
            }
            prop_assert!(is_label(&label_value(&pool)));
        }

        #[test]
        fn whatever_a_pool_is_called_its_jobs_get_pods_of_their_own(pool in pool_name(), shape in shape()) {
            let job_pod = |sequence| made_by_container_hooks(&super::runner(&pool, "uid", sequence, shape))[0].clone();
            prop_assert_eq!((0..800).map(job_pod).collect::<HashSet<_>>().len(), 800);
        }

        #[test]
        fn a_runner_that_was_named_within_63_characters_is_recognised(pool in pool_name(), shape in shape()) {
            let stored = child(&pool, &super::runner("", "uid", 7, shape), MAX_LABEL_CHARS);
            prop_assert!(is_same_runner(&stored, &super::runner(&pool, "uid", 7, shape)), "{stored}");
            prop_assert!(!is_same_runner(&stored, &super::runner(&pool, "uid", 8, shape)));
            let another_pools = format!("0{stored}");
            prop_assert!(!is_same_runner(&another_pools, &super::runner(&pool, "uid", 7, shape)));
        }
    }
}
