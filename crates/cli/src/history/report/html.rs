//! The report as one page. Its charts are plain elements, so it has no script and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use paddock_engine::history::{Period, Report};

use super::sections::{self, NO_ADVICE, Section, hours, money, seconds};

const STYLE: &str = include_str!("page.css");
const ROWS: usize = 20;
const MOST_DATES: usize = 8;

pub fn page(report: &Report, scope: &str) -> String {
    let body = html! {
        (figures(report))
        p { (sections::summary(report)) }
        @if !report.pools.is_empty() { (over_time(report)) }
        @for section in sections::all(report, ROWS) { (table(&section)) }
        section {
            h2 { "Advice" }
            @for advice in &report.advice {
                p.advice { strong { (advice.namespace) "/" (advice.pool) } " " (advice.message) }
            }
            @if report.advice.is_empty() { p { (NO_ADVICE) } }
        }
    };
    frame("Runner report", scope, &body)
}

pub fn frame(title: &str, scope: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) ", " (scope) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                header {
                    h1 { (title) }
                    p.faint { (scope) }
                }
                (body)
            }
        }
    };
    page.into_string()
}

fn figures(report: &Report) -> Markup {
    let (busy, idle) = (report.busy, report.idle);
    let all_hours = busy.runner_hours + idle.runner_hours;
    let total =
        busy.cost.zip(idle.cost).map_or((hours(all_hours), "runner-hours"), |(a, b)| (money(a + b), "cost"));
    let figures = [
        (report.jobs.to_string(), "jobs"),
        (seconds(report.waits.total.median), "median wait"),
        (seconds(report.waits.total.p95), "95th percentile"),
        (report.lost.values().sum::<u64>().to_string(), "lost to the cluster"),
        (format!("{:.0}%", percent(idle.runner_hours, all_hours)), "of runner time idle"),
        total,
    ];
    html! { .figures { @for (value, name) in figures { div { strong { (value) } span.faint { (name) } } } } }
}

fn over_time(report: &Report) -> Markup {
    let (unit, pattern) = if report.period_hours == 1 { ("hour", "%H:%M") } else { ("day", "%b %-d") };
    let whole = |it: &Period| it.busy_runner_hours + it.idle_runner_hours;
    let highest = report.periods.iter().map(whole).fold(0.0, f64::max);
    let every = report.periods.len().div_ceil(MOST_DATES).max(1);
    html! {
        section {
            h2 { "Runner-hours by " (unit) (legend(["with a job", "idle or starting"])) }
            p.scale.faint { (hours(highest)) }
            .columns {
                @for (index, period) in report.periods.iter().enumerate() {
                    @let (busy, idle, date) = (period.busy_runner_hours, period.idle_runner_hours, period.start.strftime(pattern));
                    div title={ (date) ": " (period.jobs) " jobs, " (hours(busy)) " hours with a job, " (hours(idle)) " idle" } {
                        i.second style={ "height:" (percent(idle, highest)) "%" } {}
                        i.first style={ "height:" (percent(busy, highest)) "%" } {}
                        @if index % every == 0 { span.faint.minor[index / every % 2 == 1] { (date) } }
                    }
                }
            }
        }
    }
}

pub fn table(section: &Section) -> Markup {
    let longest = section.rows.iter().map(|it| it.bar.iter().sum()).fold(0.0, f64::max);
    html! {
        section {
            h2 { (section.title) (legend(section.legend)) }
            .scrolls tabindex="0" {
                table {
                    thead { tr { @for heading in &section.headings { th scope="col" { (heading) } } } }
                    @for row in &section.rows {
                        tr {
                            th scope="row" {
                                @if let Some(name) = row.cells.first() { bdi { (name) } }
                                .bar { @for (class, part) in ["first", "second"].iter().zip(row.bar) { i class=(class) style={ "width:" (percent(part, longest)) "%" } {} } }
                            }
                            @for cell in row.cells.iter().skip(1) { td { (cell) } }
                        }
                    }
                }
            }
            @if let Some(note) = &section.note { p.faint { (note) } }
        }
    }
}

fn legend(names: [&str; 2]) -> Markup {
    html! { @for (class, name) in ["first", "second"].iter().zip(names).filter(|(_, it)| !it.is_empty()) { small { i class=(class) {} (name) } } }
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole * 1000.0).round() / 10.0 } else { 0.0 }
}
