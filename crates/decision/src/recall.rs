//! Scores decisions against a query.
//!
//! Ranking sees only outlines, so that commands and the write hook's index share it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use runecho_privacy::excerpt;
use runecho_workspace::config::DecisionSettings;
use runecho_workspace::glob;
use serde::{Deserialize, Serialize, Serializer};

use crate::decision::{Decision, Status};
use crate::folder::Decisions;
use crate::query::Query;

/// Scores are hundredths, so that sums are exact.
const PATH_POINTS: usize = 100;
const MODULE_POINTS: usize = 60;
const KEYWORD_POINTS: usize = 30;
const EXPLAINED: usize = 10;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    top: usize,
    min_score: f64,
}

#[derive(Debug)]
pub struct Hit<'a> {
    pub decision: &'a Decision,
    pub why: Why,
    /// Whether the hit is shown. This is false only for what `explain` adds.
    pub is_shown: bool,
}

/// What a decision has in common with a query.
#[derive(Debug, Clone, Default)]
pub struct Why {
    paths: BTreeSet<String>,
    /// The superseded decisions whose paths count for this one.
    predecessors: BTreeSet<String>,
    modules: Vec<String>,
    keywords: Vec<String>,
    /// The best hit among its neighbours, and the points that this one gets from it.
    neighbour: Option<(String, usize)>,
}

/// The score is the first three together, or the last if that is more.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Signals {
    pub paths: f64,
    pub modules: f64,
    pub keywords: f64,
    pub neighbour: f64,
}

/// All that matching by path needs to know of a decision.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outline<'a> {
    pub(crate) id: &'a str,
    status: Status,
    successor: Option<&'a str>,
    globs: Vec<&'a str>,
    related: Vec<&'a str>,
}

/// The decisions that may be recalled, by their place among the outlines.
pub(crate) type Candidates = BTreeMap<usize, Why>;

impl Decisions {
    /// The hits, best first.
    pub fn recall(&self, query: &Query, limits: Limits) -> Vec<Hit<'_>> {
        self.candidates(query, limits).take_while(|hit| hit.is_shown).collect()
    }

    /// The best candidates, whether or not they are hits.
    pub fn explain(&self, query: &Query, limits: Limits) -> Vec<Hit<'_>> {
        self.candidates(query, limits).take(EXPLAINED).collect()
    }

    fn candidates(&self, query: &Query, limits: Limits) -> impl Iterator<Item = Hit<'_>> {
        let outlines: Vec<_> = self.valid.iter().map(Outline::of).collect();
        let mut found = by_path(&outlines, query.paths.iter().map(String::as_str));
        for (at, it) in self.valid.iter().enumerate().filter(|(_, it)| it.is_active()) {
            let texts =
                [&it.problem, &it.decision].into_iter().chain(&it.constraints).chain(&it.failures);
            let text = texts.map(|text| text.to_lowercase()).collect::<Vec<_>>().join("\n");
            let modules = query.modules.iter().filter(|name| it.affected_modules.contains(name));
            let keywords = query.keywords.iter().filter(|word| text.contains(*word));
            let why = found.entry(at).or_default();
            (why.modules, why.keywords) = (modules.cloned().collect(), keywords.cloned().collect());
        }
        found.retain(|_, why| why.points() > 0);
        rank(&outlines, found, limits).into_iter().enumerate().map(move |(place, (at, why))| Hit {
            decision: &self.valid[at],
            is_shown: limits.shows(place, &why),
            why,
        })
    }
}

/// The active decisions that govern `paths`. `outlines` are sorted by id.
pub(crate) fn by_path<'q>(
    outlines: &[Outline<'_>],
    paths: impl IntoIterator<Item = &'q str>,
) -> Candidates {
    let mut found = Candidates::new();
    for path in paths {
        for (at, outline) in outlines.iter().enumerate() {
            let governs = outline.globs.iter().any(|pattern| glob::matches_whole(pattern, path));
            if governs && let Some(heir) = active_heir(outlines, at) {
                let why = found.entry(heir).or_default();
                why.paths.insert(path.to_owned());
                why.predecessors.extend((heir != at).then(|| outline.id.to_owned()));
            }
        }
    }
    found
}

/// `found` and the neighbours of its hits, best first.
pub(crate) fn rank(
    outlines: &[Outline<'_>],
    mut found: Candidates,
    limits: Limits,
) -> Vec<(usize, Why)> {
    let scores = found.iter().map(|(&at, why)| (outlines[at].id, why.points()));
    let hits: BTreeMap<_, _> = scores.filter(|&(_, points)| limits.admits(points)).collect();
    let links = outlines.iter().flat_map(|it| it.related.iter().map(|&other| (it.id, other)));
    for (from, to) in links.flat_map(|(one, other)| [(one, other), (other, one)]) {
        if let Some(points) = hits.get(from).map(|points| points / 2)
            && let Some(at) = place_of(outlines, to)
            && from != to
            && outlines[at].status == Status::Active
        {
            let best = &mut found.entry(at).or_default().neighbour;
            if best.as_ref().is_none_or(|(_, best)| points > *best) {
                *best = Some((from.to_owned(), points));
            }
        }
    }
    let mut ranked = Vec::from_iter(found);
    ranked.sort_by_key(|(at, why)| (Reverse(why.points()), *at));
    ranked
}

/// The decision itself, or the one that has taken its place.
fn active_heir(outlines: &[Outline<'_>], at: usize) -> Option<usize> {
    let next = |&at: &usize| {
        if outlines[at].status != Status::Superseded {
            return None;
        }
        place_of(outlines, outlines[at].successor?)
    };
    // Files that were merged or edited by hand can form a ring.
    let mut line = std::iter::successors(Some(at), next).take(outlines.len());
    line.find(|&at| outlines[at].status == Status::Active)
}

fn place_of(outlines: &[Outline<'_>], id: &str) -> Option<usize> {
    outlines.binary_search_by_key(&id, |it| it.id).ok()
}

fn score(points: usize) -> f64 {
    points as f64 / 100.0
}

impl<'a> Outline<'a> {
    pub(crate) fn of(decision: &'a Decision) -> Self {
        Self {
            id: &decision.id,
            status: decision.status,
            successor: decision.relations.superseded_by.as_deref(),
            globs: decision.affected_files.iter().map(String::as_str).collect(),
            related: decision.relations.all().map(|(_, id)| id).collect(),
        }
    }
}

impl Limits {
    pub fn of(settings: &DecisionSettings) -> Self {
        Self { top: settings.top, min_score: settings.min_score.0 }
    }

    /// Returns these limits, with any that are given in their place.
    pub fn unless(self, top: Option<usize>, min_score: Option<f64>) -> Self {
        Self { top: top.unwrap_or(self.top), min_score: min_score.unwrap_or(self.min_score) }
    }

    pub(crate) fn shows(self, place: usize, why: &Why) -> bool {
        place < self.top && self.admits(why.points())
    }

    fn admits(self, points: usize) -> bool {
        score(points) >= self.min_score
    }
}

impl Why {
    pub fn score(&self) -> f64 {
        score(self.points())
    }

    pub fn signals(&self) -> Signals {
        let [paths, modules, keywords, neighbour] = self.points_by_signal().map(score);
        Signals { paths, modules, keywords, neighbour }
    }

    fn points(&self) -> usize {
        let [paths, modules, keywords, neighbour] = self.points_by_signal();
        neighbour.max(paths + modules + keywords)
    }

    fn points_by_signal(&self) -> [usize; 4] {
        [
            self.paths.len() * PATH_POINTS,
            self.modules.len() * MODULE_POINTS,
            self.keywords.len() * KEYWORD_POINTS,
            self.neighbour.as_ref().map_or(0, |(_, points)| *points),
        ]
    }

    fn reasons(&self) -> Vec<String> {
        let paths = self.paths.iter().map(|it| format!("file {it}"));
        paths
            .chain(self.predecessors.iter().map(|it| format!("supersedes {it}")))
            .chain(self.modules.iter().map(|it| format!("module {it}")))
            .chain(self.keywords.iter().map(|it| format!("keyword {it}")))
            .chain(self.neighbour.iter().map(|(it, _)| format!("related to {it}")))
            .collect()
    }
}

/// Up to four lines, redacted and of bounded length.
impl fmt::Display for Hit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Decision { id, problem, decision, expiry_conditions, .. } = self.decision;
        let why = excerpt(&self.why.reasons().join(", "), 200);
        writeln!(f, "{id} ({:.2}: {why})", self.why.score())?;
        writeln!(f, "  Problem: {}", excerpt(problem, 400))?;
        write!(f, "  Decision: {}", excerpt(decision, 600))?;
        if !expiry_conditions.is_empty() {
            write!(f, "\n  Expires if: {}", excerpt(&expiry_conditions.join("; "), 400))?;
        }
        Ok(())
    }
}

impl Serialize for Hit<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Decision { id, problem, decision, expiry_conditions, .. } = self.decision;
        let fields = serde_json::json!({
            "id": id,
            "score": self.why.score(),
            "problem": problem,
            "decision": decision,
            "expiry_conditions": expiry_conditions,
            "reasons": self.why.reasons(),
            "signals": self.why.signals(),
            "shown": self.is_shown,
        });
        fields.serialize(to)
    }
}
