//! Mean wait against idle hours, with a line for fixed minimums and one for `warm`. It needs no style sheet.

use maud::{Markup, html};
use paddock_engine::warm::replay::Outcome;

use super::Replayed;
use crate::history::report::sections::hours;

/// The edges of the plot, in a picture of 480 by 300.
const LEFT: f64 = 48.0;
const RIGHT: f64 = 455.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 258.0;

pub fn svg(pool: &Replayed) -> Markup {
    let fixed: Vec<_> = pool.fixed.iter().map(|it| (it.min_runners.to_string(), &it.outcome)).collect();
    let warm: Vec<_> =
        pool.warm.iter().map(|it| (format!("{}s", it.target_wait_seconds), &it.outcome)).collect();
    let ticks =
        |of: fn(&Outcome) -> f64| ticks(fixed.iter().chain(&warm).map(|it| of(it.1)).fold(0.0, f64::max));
    let ((idle_ticks, most_idle), (wait_ticks, longest)) =
        (ticks(|it| it.idle_hours), ticks(|it| it.mean_wait));
    let x = |idle: f64| (LEFT + (RIGHT - LEFT) * idle / most_idle).round();
    let y = |wait: f64| (BOTTOM - (BOTTOM - TOP) * wait / longest).round();
    // Each line has its labels on the side away from the other.
    let lines = [
        ("fixed minRunners", "#c47f17", &fixed, (6.0, -5.0), 185),
        ("warm, by targetWait", "#2f72dd", &warm, (-22.0, 14.0), 320),
    ];
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 480 300" style="width:100%;max-width:44rem" role="img" font-family="system-ui, sans-serif" font-size="11" fill="#7a8494" {
            title { "Mean wait against idle hours. Lower and further left is better." }
            @for wait in wait_ticks {
                line x1=(LEFT) x2=(RIGHT) y1=(y(wait)) y2=(y(wait)) stroke="#7a8494" stroke-opacity="0.3" {}
                text x=(LEFT - 6.0) y=(y(wait) + 4.0) text-anchor="end" { (format!("{}s", (wait * 10.0).round() / 10.0)) }
            }
            @for idle in idle_ticks { text x=(x(idle)) y=(BOTTOM + 16.0) text-anchor="middle" { (hours(idle)) } }
            text x="8" y="14" { "Mean wait" }
            text x=(RIGHT) y="294" text-anchor="end" { "Idle hours" }
            @for (name, colour, points, (right, down), legend) in lines {
                @let path: Vec<_> = points.iter().map(|(_, it)| format!("{},{}", x(it.idle_hours), y(it.mean_wait))).collect();
                g fill=(colour) {
                    text x=(legend) y="14" font-weight="bold" { "● " (name) }
                    polyline points=(path.join(" ")) fill="none" stroke=(colour) stroke-width="2" {}
                    @for (label, it) in points {
                        circle cx=(x(it.idle_hours)) cy=(y(it.mean_wait)) r="3" {}
                        text x=((x(it.idle_hours) + right).max(LEFT + 1.0)) y=(y(it.mean_wait) + down) { (label) }
                    }
                }
            }
        }
    }
}

/// Round numbers from 0, and the last of them, which is at least `highest`.
fn ticks(highest: f64) -> (Vec<f64>, f64) {
    let highest = highest.max(0.5);
    let unit = 10_f64.powf((highest / 5.0).log10().floor());
    let step =
        [1.0, 2.0, 5.0].map(|it| it * unit).into_iter().find(|it| it * 5.0 >= highest).unwrap_or(10.0 * unit);
    let last = (highest / step).ceil();
    ((0..=5).map(f64::from).filter(|it| *it <= last).map(|it| it * step).collect(), last * step)
}
