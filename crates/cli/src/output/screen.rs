//! A terminal that is drawn again and again.

use std::io::{self, IsTerminal, Write};

use super::{Line, Page, Tone};

const HOME_AND_CLEAR: &str = "\x1b[H\x1b[J";

pub struct Screen(());

impl Screen {
    /// `None` unless standard output is a terminal that can be cleared.
    pub fn find() -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        (io::stdout().is_terminal() && !is_dumb).then_some(Self(()))
    }

    /// Shows as much of the page as fits, from its top.
    #[expect(clippy::unused_self, reason = "having a screen shows that there is a terminal")]
    pub fn draw(&self, page: &Page) -> anyhow::Result<()> {
        let rows = terminal_size::terminal_size().map_or(usize::MAX, |(_, height)| height.0.into());
        let mut page = page.clone();
        let cut = page.cut_after(rows.saturating_sub(2));
        if cut > 0 {
            page.line(Line::toned(Tone::Faint, format!("and {cut} more lines")));
        }
        // Around the stream that drops colour, which would drop this too.
        io::stdout().write_all(HOME_AND_CLEAR.as_bytes())?;
        super::print(&page)
    }
}
