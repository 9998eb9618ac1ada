//! Text on its way to a terminal. A [`Line`] cannot hold a control character, whoever wrote its words.

use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Good => AnsiColor::Green.on_default(),
            Self::Warning => AnsiColor::Yellow.on_default(),
            Self::Bad => AnsiColor::Red.on_default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line(Vec<(Tone, String)>);

impl Line {
    pub fn toned(tone: Tone, text: impl Display) -> Self {
        Self::default().and(tone, text)
    }

    pub fn and(mut self, tone: Tone, text: impl Display) -> Self {
        self.0.push((tone, printable(&text.to_string())));
        self
    }

    pub fn plain(self, text: impl Display) -> Self {
        self.and(Tone::Plain, text)
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// With an ellipsis in the place of what is beyond `longest` characters.
    pub fn shortened(mut self, longest: usize) -> Self {
        for (_, text) in self.0.iter_mut().filter(|(_, text)| text.chars().count() > longest) {
            *text = text.chars().take(longest.saturating_sub(1)).chain(['…']).collect();
        }
        self
    }

    /// In columns of a terminal.
    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| display_width(text)).sum()
    }

    pub(super) fn styled(&self) -> String {
        let span = |(tone, text): &(Tone, String)| format!("{0}{text}{0:#}", tone.style());
        self.0
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(span)
            .collect::<Vec<_>>()
            .concat()
            .trim_end()
            .to_owned()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        Self::toned(Tone::Plain, text.as_ref())
    }
}

/// Lines to print. It displays without colour.
#[derive(Clone, Debug, Default)]
pub struct Page(Vec<Line>);

impl Page {
    pub fn line(&mut self, line: impl Into<Line>) {
        self.0.push(line.into());
    }

    /// An empty line, except at the top or after another.
    pub fn gap(&mut self) {
        if self.0.last().is_some_and(|line| line.width() > 0) {
            self.0.push(Line::default());
        }
    }

    /// Returns how many lines that drops.
    pub(super) fn cut_after(&mut self, lines: usize) -> usize {
        self.0.drain(lines.min(self.0.len())..).count()
    }

    /// `text` beside `lead`, wrapped for the terminal and indented below it.
    pub fn hanging(&mut self, lead: impl Into<Line>, tone: Tone, text: &str) {
        const NARROWEST: usize = 30;
        let mut lead = lead.into();
        let indent = Line::from(" ".repeat(lead.width()));
        // Names and URLs stay whole, so that they can be copied.
        let options =
            textwrap::Options::new(super::prose_width().saturating_sub(lead.width()).max(NARROWEST))
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for paragraph in text.split('\n').map(printable) {
            for line in textwrap::wrap(&paragraph, &options) {
                self.line(std::mem::replace(&mut lead, indent.clone()).and(tone, line));
            }
        }
    }

    pub(super) fn styled(&self) -> String {
        self.0.iter().map(|line| line.styled() + "\n").collect()
    }
}

impl Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.styled()).fmt(f)
    }
}

/// Without escape sequences, and without characters that move the cursor or reorder what is around them.
pub fn printable(text: &str) -> String {
    let spaced = text.replace('\t', "    ").replace('\n', " ");
    anstream::adapter::strip_str(&spaced).flat_map(str::chars).filter(|c| !is_hazard(*c)).collect()
}

/// JSON escapes only the first 32 controls by itself. This escapes the others, which changes no value.
pub(super) fn escape_json(json: &str) -> String {
    let escape = |c: char| match c {
        c if c != '\n' && is_hazard(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    json.chars().map(escape).collect()
}

fn is_hazard(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_others_wrote_stays_text() {
        for (written, shown) in [
            ("\u{1b}[31mred\u{1b}[0m", "red"),
            ("a\u{1b}[2J\u{1b}[Hb", "ab"),
            ("\u{1b}]0;title\u{7}text", "text"),
            ("\u{1b}]8;;https://example.com\u{1b}\\link", "link"),
            ("back\u{8}\rspace\u{9b}\u{7f}", "backspace"),
            ("two\nlines", "two lines"),
            ("\u{202e}txet", "txet"),
            ("größe 构建 ✅", "größe 构建 ✅"),
        ] {
            assert_eq!(Line::from(written).styled(), shown);
        }
    }

    #[test]
    fn json_keeps_its_values_and_holds_no_controls() {
        let value = serde_json::json!({"name": "a\u{1b}\u{9b}\u{202e}\né"});
        let json = escape_json(&value.to_string());
        assert_eq!(json, r#"{"name":"a\u001b\u009b\u202e\né"}"#);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), value);
    }

    proptest::proptest! {
        #[test]
        fn no_text_steers_a_terminal_and_json_keeps_its_value(text in "(?s)(.|[\u{1b}\u{9b}\u{202e}\\[;m]){0,30}") {
            assert!(!printable(&text).contains(|c: char| c.is_control() || c == '\u{202e}'));
            let json = escape_json(&serde_json::to_string(&text).unwrap());
            assert!(!json.contains(|c: char| c.is_control() || c == '\u{202e}'));
            assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
        }
    }
}
