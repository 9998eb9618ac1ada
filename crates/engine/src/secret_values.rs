//! Finds the values of Secrets in a text, in the forms in which programs print them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use regex::Regex;

/// So many bytes of a longer value count wherever they stand, since programs wrap and shorten what they print.
const FRAGMENT: usize = 20;
/// Anything shorter is in most lines by chance. It counts only as a word of its own.
const DISTINCTIVE: usize = 4;

static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:://|^)([^\s/:"]*(?::[^\s/"][^\s"]*)?)@"#));
/// In a Secret that is a file of settings. Short ones are mostly no secret, and would hide common words.
static SETTING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:[=:]|password\s)\s*["']?([^\s"',{\[]{8,})"#));

#[expect(clippy::expect_used, reason = "the patterns are constants, and the tests use each")]
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The bytes of `text` that give away any of `values`. The ranges may overlap.
pub fn find(text: &str, values: &[String]) -> Vec<Range<usize>> {
    let text = text.trim_end().as_bytes();
    let from = |start: usize| text.get(start..text.len().min(start + FRAGMENT)).unwrap_or_default();
    // With this index, a large Secret and a long log cost their sum and not their product.
    let mut starts: Vec<_> = (0..text.len()).collect();
    starts.sort_unstable_by_key(|start| from(*start));

    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for form in values.iter().flat_map(|value| forms(value)) {
        for fragment in form.as_bytes().windows(form.len().clamp(1, FRAGMENT)) {
            let first = starts.partition_point(|start| from(*start) < fragment);
            let mut hits =
                starts.iter().skip(first).take_while(|it| from(**it).starts_with(fragment)).peekable();
            if hits.peek().is_some() && seen.insert((first, fragment.len())) {
                let hits = hits.map(|start| *start..start + fragment.len());
                found.extend(hits.filter(|it| it.len() >= DISTINCTIVE || is_word(text, it)));
            }
        }
        found.extend(cut_off(text, form.as_bytes()));
    }
    found
}

fn forms(value: &str) -> Vec<String> {
    let encoded = |text: &str| BASE64_STANDARD_NO_PAD.encode(text);
    let lines = value.lines().map(str::trim);
    let settings = SETTING.captures_iter(value).filter_map(|it| Some(it.get(1)?.as_str()));
    let mut forms: Vec<_> = lines.chain(settings).map(str::to_owned).collect();
    forms.extend([encoded(value), encoded(value.trim())]);
    forms.retain(|it| it.len() >= DISTINCTIVE);

    for login in URL_LOGIN.captures_iter(value).filter_map(|it| Some(it.get(1)?.as_str())) {
        let password = login.split_once(':').map_or(login, |(_, password)| password);
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        forms.extend([password.to_owned(), decoded(password), encoded(login), encoded(&decoded(login))]);
    }
    // A longer one is there already, as its lines.
    forms.extend(Some(value.trim().to_owned()).filter(|it| it.len() < FRAGMENT));
    forms
}

/// A log's limit, or a termination message's, may leave only the end of a value, or only its start.
fn cut_off(text: &[u8], form: &[u8]) -> impl Iterator<Item = Range<usize>> {
    (DISTINCTIVE..form.len().min(FRAGMENT)).flat_map(move |length| {
        let (start, end) = (form.split_at(length).0, form.split_at(form.len() - length).1);
        let at_start = text.starts_with(end).then_some(0..length);
        at_start.into_iter().chain(text.ends_with(start).then(|| text.len() - length..text.len()))
    })
}

fn is_word(text: &[u8], range: &Range<usize>) -> bool {
    let neighbours = [range.start.checked_sub(1), Some(range.end)];
    !neighbours.into_iter().flatten().filter_map(|at| text.get(at)).any(u8::is_ascii_alphanumeric)
}
