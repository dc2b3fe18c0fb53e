//! The decisions and their relations, as a graph.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use runecho_privacy::excerpt;
use serde::Serialize;

use crate::decision::Decision;
use crate::folder::Decisions;

const LABEL_CHARS: usize = 60;

/// A graph of decisions, which is displayed as Mermaid.
#[derive(Debug, Serialize)]
pub struct Graph<'a> {
    nodes: &'a [Decision],
    edges: BTreeSet<Edge<'a>>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Edge<'a> {
    from: &'a str,
    to: &'a str,
    kind: &'static str,
}

impl Decisions {
    pub fn graph(&self) -> Graph<'_> {
        let edges = self
            .valid
            .iter()
            .flat_map(|it| it.relations.all().map(|(kind, to)| Edge { from: &it.id, to, kind }));
        Graph {
            nodes: &self.valid,
            edges: edges.filter(|edge| self.find(edge.to).is_some()).collect(),
        }
    }
}

impl fmt::Display for Graph<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // To Mermaid, two dashes are a link.
        let node = |id: &str| id.replace('-', "_");
        f.write_str("graph TD")?;
        for it in self.nodes {
            write!(f, "\n  {}[\"", node(&it.id))?;
            for c in excerpt(&it.decision, 8 * LABEL_CHARS).chars().take(LABEL_CHARS) {
                if "\"#$%&<>`\\".contains(c) {
                    write!(f, "#{};", u32::from(c))?;
                } else {
                    f.write_char(c)?;
                }
            }
            if !it.is_active() {
                write!(f, " ({})", it.status.name())?;
            }
            f.write_str("\"]")?;
        }
        self.edges.iter().try_for_each(|Edge { from, to, kind }| {
            write!(f, "\n  {} -->|{kind}| {}", node(from), node(to))
        })
    }
}
