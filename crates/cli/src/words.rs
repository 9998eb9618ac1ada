//! Counts, ages, lists and near misses, as a person would put them.

use std::fmt::Display;

use jiff::Timestamp;

/// `noun` takes an `s` in the plural.
pub fn count<N: Copy + Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let ending = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{ending}")
}

/// As kubectl writes it. A time that is ahead of our clock has no age.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    let seconds = now.duration_since(since).as_secs().max(0);
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let both =
        |large: String, rest: i64, unit| if rest == 0 { large } else { format!("{large}{rest}{unit}") };
    match minutes {
        ..2 => format!("{seconds}s"),
        2..10 => both(format!("{minutes}m"), seconds % 60, 's'),
        10..180 => format!("{minutes}m"),
        180..480 => both(format!("{hours}h"), minutes % 60, 'm'),
        480..2880 => format!("{hours}h"),
        _ => format!("{days}d"),
    }
}

/// The first few of a list, and how many more there are.
pub fn some_of(items: &[impl Display]) -> String {
    const SHOWN: usize = 6;
    let shown: Vec<_> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    match items.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The first item with each key, in their order.
pub fn distinct<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut kept = Vec::new();
    for item in items {
        if !kept.iter().any(|it| key(it) == key(&item)) {
            kept.push(item);
        }
    }
    kept
}

/// The candidate that `typed` was most likely meant to be, if any is close.
pub fn nearest<T>(
    typed: &str,
    candidates: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &str,
) -> Option<T> {
    let typed = typed.to_lowercase();
    let close = candidates.into_iter().filter_map(|candidate| {
        let name = name(&candidate).to_lowercase();
        let edits = strsim::damerau_levenshtein(&typed, &name);
        let is_part = typed.len() >= 3 && name.contains(&typed);
        (edits <= (typed.len() / 3).max(1) || is_part).then_some((edits, candidate))
    });
    close.min_by_key(|(edits, _)| *edits).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_are_as_precise_as_is_useful() {
        let of = |seconds| age(Timestamp::UNIX_EPOCH, Timestamp::from_second(seconds).unwrap());
        let ages = [-5, 119, 120, 130, 3700, 11_100, 90_000, 900_000].map(of);
        assert_eq!(ages, ["0s", "119s", "2m", "2m10s", "61m", "3h5m", "25h", "10d"]);
    }

    #[test]
    fn only_a_near_miss_is_suggested() {
        let meant = |typed| nearest(typed, ["linux", "linux-large", "gpu"], |it| it);
        assert_eq!(
            ["Linxu", "large", "cpu", "windows"].map(meant),
            [Some("linux"), Some("linux-large"), Some("gpu"), None]
        );
    }
}
