//! Everything that the command prints goes through here.
//!
//! Colour is dropped where the output is no terminal or `NO_COLOR` is set. A reader that goes away, as `head`
//! does, is no error.

mod mark;
mod screen;
mod table;
mod text;

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Context;
use clap::{Args, ValueEnum};
pub use mark::{Fix, Mark};
pub use screen::Screen;
use serde::Serialize;
pub use table::Table;
pub use text::{Line, Page, Tone, printable};

static IS_UNREAD: AtomicBool = AtomicBool::new(false);

#[derive(Args, Clone, Copy)]
pub struct Output {
    /// How to print the result
    #[arg(short, long, value_name = "FORMAT", default_value = "text", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Output {
    pub fn is_json(self) -> bool {
        self.output == Format::Json
    }

    /// Prints `report` as JSON, or as `describe` lays it out.
    pub fn show<T: Serialize>(self, report: &T, describe: impl FnOnce(&T) -> Page) -> anyhow::Result<()> {
        if self.is_json() {
            write(&format!("{}\n", text::escape_json(&serde_json::to_string_pretty(report)?)))
        } else {
            print(&describe(report))
        }
    }
}

pub fn print(page: &Page) -> anyhow::Result<()> {
    write(&page.styled())
}

/// One of a stream of JSON documents.
pub fn json_line(report: &impl Serialize) -> anyhow::Result<()> {
    write(&format!("{}\n", json(report)?))
}

/// On one line, and safe for a terminal.
pub fn json(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(text::escape_json(&serde_json::to_string(value)?))
}

/// Whether the reader has gone, so that a command without end should stop.
pub fn is_unread() -> bool {
    IS_UNREAD.load(Ordering::Relaxed)
}

/// Says something on standard error, beside the result.
pub fn note(line: impl Into<Line>) {
    _ = writeln!(anstream::stderr(), "{}", line.into().styled());
}

/// For text that is all our own.
pub fn write(text: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            IS_UNREAD.store(true, Ordering::Relaxed);
            Ok(())
        }
        written => written.context("cannot write the output"),
    }
}

/// The column at which prose wraps. Piped output does not wrap, so that `grep` finds whole sentences.
fn prose_width() -> usize {
    const READABLE: usize = 100;
    if cfg!(test) {
        return READABLE;
    }
    terminal_size::terminal_size_of(io::stdout())
        .map_or(usize::MAX, |(width, _)| READABLE.min(width.0.into()))
}
