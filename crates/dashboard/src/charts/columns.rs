//! Stacked columns.

use maud::{Markup, Render, html};

use super::{fraction, percent};
use crate::widgets::{scrolling, table};

const TOP: f64 = 10.0;
const PLOT_HEIGHT: f64 = 190.0;
const GRID_STEPS: u8 = 4;
const AXIS_LABELS: usize = 5;

pub(crate) struct Columns<'a> {
    /// A description of the chart, for those who cannot see it.
    pub(crate) description: &'a str,
    pub(crate) labels: Vec<String>,
    /// The chart's stacks, from the bottom up.
    pub(crate) stacks: Vec<Stack>,
    pub(crate) show: fn(f64) -> String,
    /// The finest step of the scale.
    pub(crate) unit: f64,
    pub(crate) marks: Vec<Marks>,
}

/// Lines that show before which columns something happened.
pub(crate) struct Marks {
    pub(crate) name: &'static str,
    pub(crate) colour: &'static str,
    pub(crate) positions: Vec<usize>,
}

/// One series, with a value for each label.
pub(crate) struct Stack {
    pub(crate) name: String,
    pub(crate) colour: &'static str,
    pub(crate) values: Vec<f64>,
}

impl Columns<'_> {
    pub(crate) fn draw(&self) -> Markup {
        let highest = (0..self.labels.len()).map(|at| self.total(at)).fold(0.0, f64::max);
        let step = round_up((highest / f64::from(GRID_STEPS)).max(self.unit));
        let lines =
            (1..GRID_STEPS).find(|it| f64::from(*it) * step >= highest).unwrap_or(GRID_STEPS);
        let top = step * f64::from(lines);
        html! {
            div.plot {
                svg.columns role="img" aria-label=(self.description) height=(TOP + PLOT_HEIGHT + 24.0) {
                    @for value in (0..=lines).map(|line| f64::from(line) * step) {
                        @let y = format!("{:.1}", height_of(value, top));
                        line x2="100%" y1=(y) y2=(y) {}
                        text x="-8" y=(y) dy="4" text-anchor="end" { ((self.show)(value).trim_end_matches(".00")) }
                    }
                    @for marks in &self.marks {
                        @for at in &marks.positions {
                            @let x = percent(*at as f64 / self.labels.len() as f64);
                            line.mark.(marks.colour) x1=(x) x2=(x) y1="0" y2=(TOP + PLOT_HEIGHT) { title { (marks.name) } }
                        }
                    }
                    @for at in 0..self.labels.len() { (self.column(at, top)) }
                }
            }
            @if self.stacks.len() > 1 || self.marks.iter().any(|it| !it.positions.is_empty()) {
                ul.legend {
                    @for stack in &self.stacks { li class=(stack.colour) { (stack.name) } }
                    @for marks in self.marks.iter().filter(|it| !it.positions.is_empty()) { li.mark.(marks.colour) { (marks.name) } }
                }
            }
        }
    }

    /// Renders the columns that have any figures as a table, the last first, since a tooltip needs a mouse.
    pub(crate) fn figures(&self, heading: &str, names: impl Iterator<Item = Markup>) -> Markup {
        let row = |(at, name): (usize, Markup)| {
            let parts: Vec<_> = self.parts(at).collect();
            if parts.is_empty() {
                return None;
            }
            Some([name, parts.join(", ").render(), (self.show)(self.total(at)).render()])
        };
        let rows: Vec<_> = names.enumerate().filter_map(row).collect();
        scrolling(self.description, &table([heading, "Of which", ">Total"], rows.into_iter().rev()))
    }

    fn total(&self, at: usize) -> f64 {
        self.stacks.iter().map(|stack| stack.values[at]).sum()
    }

    /// Returns each stack's part of a column in words, if it has one.
    fn parts(&self, at: usize) -> impl Iterator<Item = String> {
        let present = self.stacks.iter().filter(move |stack| stack.values[at] > 0.0);
        present.map(move |stack| format!("{}: {}", stack.name, (self.show)(stack.values[at])))
    }

    fn column(&self, at: usize, top: f64) -> Markup {
        let slot = 1.0 / self.labels.len() as f64;
        let (middle, width) = ((at as f64 + 0.5) * slot, (slot * 0.7).min(0.07));
        let parts =
            self.stacks.iter().map(|stack| (stack, stack.values[at])).filter(|it| it.1 > 0.0);
        let tooltip: Vec<_> = [self.labels[at].clone()].into_iter().chain(self.parts(at)).collect();
        let piled = parts.scan(0.0, |sum, (stack, value)| {
            let bottom = height_of(*sum, top);
            *sum += value;
            Some((stack.colour, height_of(*sum, top), bottom))
        });
        let from_end = self.labels.len() - 1 - at;
        html! {
            g {
                title { (tooltip.join("\n")) }
                rect.slot x=(percent(at as f64 * slot)) y=(TOP) width=(percent(slot)) height=(PLOT_HEIGHT) {}
                @for (colour, y, bottom) in piled {
                    rect class=(colour) x=(percent(middle - width / 2.0)) width=(percent(width))
                        y=(format!("{y:.1}")) height=(format!("{:.1}", bottom - y)) rx="1.5" {}
                }
            }
            @if from_end.is_multiple_of(self.labels.len().div_ceil(AXIS_LABELS)) {
                text x=(percent(middle)) y=(TOP + PLOT_HEIGHT + 18.0) text-anchor="middle" { (self.labels[at]) }
            }
        }
    }
}

fn height_of(value: f64, top: f64) -> f64 {
    TOP + PLOT_HEIGHT * (1.0 - fraction(value, top))
}

/// The next number that starts with 1, 2 or 5.
fn round_up(step: f64) -> f64 {
    let power = 10_f64.powf(step.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|it| *it >= step).unwrap_or(10.0 * power)
}
