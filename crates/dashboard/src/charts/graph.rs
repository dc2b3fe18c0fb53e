//! Boxes and arrows.

use std::collections::HashMap;

use maud::{Markup, html};

use super::layers::{self, Place};
use crate::widgets::Tone;

/// The most nodes that are drawn. More cannot be taken in at a look.
pub(crate) const MAX_NODES: usize = 40;
const MAX_EDGES: usize = 200;
const BOX_WIDTH: f64 = 204.0;
const BOX_HEIGHT: f64 = 70.0;
const ROW_HEIGHT: f64 = 86.0;
const LINE_CHARS: usize = 27;

pub(crate) struct Node<'a> {
    pub(crate) id: &'a str,
    pub(crate) caption: String,
    pub(crate) text: String,
    pub(crate) tone: Tone,
    pub(crate) url: Option<String>,
}

pub(crate) struct Edge<'a> {
    pub(crate) from: &'a str,
    pub(crate) to: &'a str,
    pub(crate) label: String,
    pub(crate) tone: Tone,
}

/// An edge that leads to none of `nodes` is left out.
pub(crate) fn graph<'a>(
    description: &str,
    nodes: &[Node<'_>],
    edges: impl Iterator<Item = Edge<'a>>,
) -> Markup {
    let index: HashMap<_, _> = nodes.iter().enumerate().map(|(at, node)| (node.id, at)).collect();
    let resolved =
        edges.filter_map(|edge| Some(((*index.get(edge.from)?, *index.get(edge.to)?), edge)));
    let (ends, edges): (Vec<_>, Vec<_>) =
        resolved.filter(|((a, b), _)| a != b).take(MAX_EDGES).unzip();
    let layout = layers::arrange(nodes.len(), &ends);
    let gap = if edges.iter().all(|edge| edge.label.is_empty()) { 52.0 } else { 140.0 };
    let left_middle = |(column, row): &Place| {
        (*column as f64 * (BOX_WIDTH + gap) + 4.0, (row * ROW_HEIGHT).round())
    };
    let width = left_middle(&(layout.columns, 0.0)).0 - gap + 4.0;
    html! {
        div.scroll tabindex="0" role="group" aria-label=(description) {
            svg.graph width=(width) height=((layout.rows * ROW_HEIGHT).ceil()) {
                @for ((edge, route), (from, _)) in edges.iter().zip(&layout.routes).zip(&ends) {
                    @let points: Vec<_> = route.iter().map(left_middle).collect();
                    (arrow(edge, &points, route[0].0 != layout.nodes[*from].0))
                }
                @for (node, place) in nodes.iter().zip(&layout.nodes) { (card(node, left_middle(place))) }
            }
        }
    }
}

fn arrow(edge: &Edge<'_>, points: &[(f64, f64)], points_left: bool) -> Markup {
    let (start, end) = ((points[0].0 + BOX_WIDTH, points[0].1), points[points.len() - 1]);
    let hops = points.array_windows().map(|[(x, y), (next_x, next_y)]| {
        let (right, middle) = (x + BOX_WIDTH, f64::midpoint(x + BOX_WIDTH, *next_x));
        format!("H{right}C{middle} {y} {middle} {next_y} {next_x} {next_y}")
    });
    let ((x, y), back) = if points_left { (start, 7) } else { (end, -7) };
    html! {
        g.edge.(edge.tone.class()) {
            path d=(format!("M{} {}{}", start.0, start.1, hops.collect::<String>())) {}
            path.tip d=(format!("M{x} {y}l{back} -4v8z")) {}
            @if !edge.label.is_empty() {
                text x=(f64::midpoint(start.0, points[1].0)) y=(f64::midpoint(start.1, points[1].1) + 4.0) { (edge.label) }
            }
        }
    }
}

fn card(node: &Node<'_>, (x, middle): (f64, f64)) -> Markup {
    let y = middle - BOX_HEIGHT / 2.0;
    html! {
        a.node.(node.tone.class()) href=[&node.url] {
            title { (node.text) }
            rect x=(x) y=(y) width=(BOX_WIDTH) height=(BOX_HEIGHT) rx="8" {}
            // An inner picture clips what wide letters would push out of the box.
            svg x=(x + 12.0) y=(y) width=(BOX_WIDTH - 18.0) height=(BOX_HEIGHT) {
                text.caption y="20" { (node.caption) }
                @for (line, y) in two_lines(&node.text).iter().zip([40, 57]) { text y=(y) { (line) } }
            }
        }
    }
}

fn two_lines(text: &str) -> [String; 2] {
    let end_of_line = |text: &str| text.char_indices().nth(LINE_CHARS).map(|(at, _)| at);
    let cut = end_of_line(text).map_or(text.len(), |end| text[..end].rfind(' ').unwrap_or(end));
    let (first, rest) = (&text[..cut], text[cut..].trim_start());
    [
        first.to_owned(),
        end_of_line(rest).map_or(rest.to_owned(), |end| format!("{}…", &rest[..end])),
    ]
}
