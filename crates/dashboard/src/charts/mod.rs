//! Charts as inline SVG. Widths are percentages, so a chart fills its panel and its text keeps its size.

mod columns;
mod graph;
mod layers;

use maud::{Markup, html};

pub(crate) use self::columns::{Columns, Marks, Stack};
pub(crate) use self::graph::{Edge, MAX_NODES, Node, graph};

/// The classes that tell series apart. The last is for all the rest.
pub(crate) const COLOURS: [&str; 6] = ["c1", "c2", "c3", "c4", "c5", "plain"];

pub(crate) struct Bar {
    pub(crate) label: Markup,
    pub(crate) value: f64,
    /// The value in words.
    pub(crate) figure: String,
    pub(crate) colour: &'static str,
}

/// Bars against the longest of them.
pub(crate) fn bars(bars: impl IntoIterator<Item = Bar>) -> Markup {
    let bars = Vec::from_iter(bars);
    let longest = bars.iter().map(|bar| bar.value).fold(0.0, f64::max);
    html! { @for bar in &bars { (gauge(bar, longest)) } }
}

pub(crate) fn gauge(bar: &Bar, full: f64) -> Markup {
    html! {
        div.bar { span { (bar.label) } b { (bar.figure) } (track(&[(bar.colour, bar.value)], full)) }
    }
}

/// Lengths from one start, each drawn over the one before.
pub(crate) fn track(lengths: &[(&str, f64)], full: f64) -> Markup {
    html! {
        svg.track aria-hidden="true" {
            @for (colour, length) in lengths {
                rect class=(colour) width=(percent(fraction(*length, full))) height="100%" rx="3" {}
            }
        }
    }
}

/// Returns `part` as a share of `whole`. The share lies between 0 and 1, whatever numbers a log holds.
fn fraction(part: f64, whole: f64) -> f64 {
    Some(part / whole).filter(|it| it.is_finite()).map_or(0.0, |it| it.clamp(0.0, 1.0))
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}
