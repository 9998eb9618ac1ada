//! Everything that the command prints goes through here.
//!
//! Colour is dropped where the output is no terminal or `NO_COLOR` is set. A reader that goes away, as `head`
//! does, is no error.

mod table;
mod text;

use std::io::{self, ErrorKind, Write};

use anyhow::Context;
use clap::{Args, ValueEnum};
use serde::Serialize;
pub use table::Table;
pub use text::{Line, Page, Tone};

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

/// Says something on standard error, beside the result.
pub fn note(line: impl Into<Line>) {
    _ = writeln!(anstream::stderr(), "{}", line.into().styled());
}

fn write(text: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

/// The column at which prose wraps. Piped output does not wrap, so that `grep` finds whole sentences.
fn prose_width() -> usize {
    const READABLE: usize = 100;
    terminal_size::terminal_size_of(io::stdout())
        .map_or(usize::MAX, |(width, _)| READABLE.min(width.0.into()))
}
