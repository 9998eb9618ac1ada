//! How a result and its remedy look, in every command.

use serde::Serialize;

use super::{Line, Page, Tone};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Mark {
    Passed,
    Warning,
    Failed,
    /// It was not tried, or cannot be seen.
    Skipped,
}

impl Mark {
    pub fn tone(self) -> Tone {
        match self {
            Self::Passed => Tone::Good,
            Self::Warning => Tone::Warning,
            Self::Failed => Tone::Bad,
            Self::Skipped => Tone::Faint,
        }
    }

    /// The start of a line.
    pub fn lead(self) -> Line {
        let sign = match self {
            Self::Passed => "✓ ",
            Self::Warning => "! ",
            Self::Failed => "✗ ",
            Self::Skipped => "- ",
        };
        Line::toned(self.tone(), sign)
    }
}

/// What to do about something.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Fix {
    pub advice: String,
    pub commands: Vec<String>,
}

impl Fix {
    pub fn new(advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), commands: Vec::new() }
    }

    pub fn run(mut self, commands: impl IntoIterator<Item = String>) -> Self {
        self.commands.extend(commands);
        self
    }

    /// Commands never wrap, so that they can be copied.
    pub fn onto(&self, page: &mut Page, lead: Line) {
        let indent = " ".repeat(lead.width() + 2);
        page.hanging(lead, Tone::Plain, &self.advice);
        for command in &self.commands {
            page.line(Line::from(&indent).and(Tone::Strong, command));
        }
    }
}
