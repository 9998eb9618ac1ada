//! `paddock report`: waits, losses and cost, with advice.

mod html;
mod sections;
mod what_if;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use jiff::SignedDuration;
use paddock_engine::history::{Prices, Report};

use self::sections::Section;
use self::what_if::WhatIf;
use super::selection::Selection;
use crate::cluster::Connection;
use crate::exit::Verdict;
use crate::output::{self, Line, Mark, Output, Page, Table, Tone};

const ROWS: usize = 10;
const LONGEST_NAME: usize = 50;

#[derive(Args)]
pub struct Options {
    /// What one CPU costs for an hour, in any currency
    #[arg(long, value_name = "AMOUNT", value_parser = price)]
    cpu_price: Option<f64>,
    /// What one GiB of memory costs for an hour
    #[arg(long, value_name = "AMOUNT", value_parser = price)]
    memory_price: Option<f64>,
    /// What one GPU costs for an hour
    #[arg(long, value_name = "AMOUNT", value_parser = price)]
    gpu_price: Option<f64>,
    /// Also write it as one page with charts, which needs no network
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    what_if: what_if::Options,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    selection: Selection,
}

pub async fn run(connection: &Connection, options: Options) -> anyhow::Result<Verdict> {
    let page = if let Some(files) = &options.what_if.files {
        let what_if = if files.is_empty() {
            let (history, filter) =
                options.selection.open(connection, SignedDuration::from_hours(28 * 24)).await?;
            options.what_if.replay_records(&history, filter).await?
        } else {
            ensure!(
                options.selection.is_empty(),
                "the jobs of a file cannot be filtered; leave out the pool, the times and the names"
            );
            options.what_if.replay_files(files)?
        };
        options.output.show(&what_if, WhatIf::describe)?;
        what_if.page()
    } else {
        let (history, filter) =
            options.selection.open(connection, SignedDuration::from_hours(7 * 24)).await?;
        let mut report: Report = history.ask("report", &filter).await?;
        let prices = [options.cpu_price, options.memory_price, options.gpu_price];
        if prices.iter().any(Option::is_some) {
            let [cpu, memory, gpu] = prices.map(Option::unwrap_or_default);
            report = report.priced(Prices { cpu, memory, gpu });
        }
        let scope = sections::scope(&report, &filter);
        options.output.show(&report, |report| describe(report, &scope))?;
        html::page(&report, &scope)
    };
    if let Some(file) = options.html {
        std::fs::write(&file, page).with_context(|| format!("cannot write {}", file.display()))?;
        output::note(format!("Wrote {}.", file.display()));
    }
    Ok(Verdict::Good)
}

fn price(text: &str) -> anyhow::Result<f64> {
    let amount = text.trim_matches(|c: char| c.is_whitespace() || "$€£¥".contains(c)).parse().ok();
    amount
        .filter(|it| (0.0..1e12).contains(it))
        .context("expected an amount with a decimal point, such as 0.04")
}

fn describe(report: &Report, scope: &str) -> Page {
    let mut page = Page::default();
    page.hanging("", Tone::Strong, scope);
    page.hanging("", Tone::Plain, &sections::summary(report));
    for section in sections::all(report, ROWS) {
        section_onto(section, &mut page);
    }
    page.gap();
    for advice in &report.advice {
        page.hanging(
            Mark::Warning.lead(),
            Tone::Plain,
            &format!("{}/{}: {}", advice.namespace, advice.pool, advice.message),
        );
    }
    if report.advice.is_empty() {
        page.line(sections::NO_ADVICE);
    }
    page
}

fn section_onto(Section { headings, rows, note, .. }: Section, page: &mut Page) {
    let headings: Vec<_> = headings.iter().map(|it| it.to_uppercase()).collect();
    let mut table = Table::new(headings.iter().map(String::as_str));
    for row in rows {
        table.row(row.cells.iter().map(|it| Line::from(it).shortened(LONGEST_NAME)));
    }
    page.gap();
    table.onto(page);
    if let Some(note) = note {
        page.hanging("", Tone::Faint, &note);
    }
}

#[cfg(test)]
mod tests {
    use paddock_engine::history::{Filter, Span, Tally};

    use super::*;
    use crate::history::examples;

    fn report(records: usize) -> Report {
        let mut tally =
            Tally::new(Span::new(examples::now() - SignedDuration::from_hours(2), examples::now()));
        examples::jobs().iter().take(records).for_each(|it| tally.add(it));
        Report { recorded_since: (records > 0).then(Default::default), ..tally.finish() }.priced(Prices {
            cpu: 0.5,
            memory: 0.1,
            gpu: 0.0,
        })
    }

    #[test]
    fn it_ends_with_advice() {
        let pages =
            [6, 0].map(report).map(|it| describe(&it, &sections::scope(&it, &Filter::default())).to_string());
        insta::assert_snapshot!(pages.join("\n=====\n"));
    }

    #[test]
    fn the_page_needs_nothing_else_and_a_name_stays_text() {
        for page in [6, 0].map(|records| html::page(&report(records), examples::HOSTILE)) {
            assert!(page.contains("&lt;script&gt;alert(1)"));
            for banned in ["<script", "src=", "href=", "url(", "@import", "NaN"] {
                assert!(!page.contains(banned), "{banned}");
            }
        }
    }

    #[test]
    fn a_price_may_have_its_currency_but_no_comma() {
        assert_eq!([" $0.04", "2 €"].map(|it| price(it).unwrap().to_string()), ["0.04", "2"]);
        assert!(["0,04", "-1", "NaN", "inf", ""].into_iter().all(|it| price(it).is_err()));
    }
}
