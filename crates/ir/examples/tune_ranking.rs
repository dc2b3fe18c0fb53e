//! Finds the weights of the ranker's second pass, and scores each project with weights that were tuned
//! without it.
//!
//! Usage: `tune_ranking CASES.jsonl`, where each line is a [`Case`]. A case's commit is checked out by
//! force, so give each project a scratch clone.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;
use runecho_exec::{Deadline, git};
use runecho_ir::rank::{self, Clues, Focus, History, Signal, Signals};
use runecho_ir::{Codebase, Parser};
use runecho_syntax::TreeSitter;
use runecho_workspace::Project;
use runecho_workspace::config::IndexSettings;
use serde::Deserialize;

const TOP: usize = 10;

/// How strongly the weights are pulled towards zero.
const SHRINKAGE: f64 = 0.004;

/// A prompt, the state of the project that it was given in, and the files that answer it.
#[derive(Deserialize)]
struct Case {
    project: String,
    /// The kind of prompt, by which the figures are summed up.
    group: String,
    /// How much the case counts in tuning.
    weight: f64,
    root: PathBuf,
    commit: Option<String>,
    /// The commit that the branch `main` is set to, if the case is on a branch of its own.
    base: Option<String>,
    branch: Option<String>,
    #[serde(default)]
    uncommitted: HashSet<String>,
    #[serde(default)]
    handed_over: HashSet<String>,
    prompt: String,
    files: Vec<String>,
}

/// A case, and for each file on its shortlist the signals and whether it is an answer.
struct Ranked {
    case: Case,
    shortlist: Vec<(Signals, bool)>,
}

type Weights = Vec<(Signal, f64)>;

fn main() -> Result<()> {
    let lines = fs_err::read_to_string(std::env::args().nth(1).context("name the cases' file")?)?;
    let ranked = lines.lines().map(|line| rank_case(serde_json::from_str(line)?));
    let all = ranked.collect::<Result<Vec<_>>>()?;

    let weights = fit(&all.iter().collect::<Vec<_>>(), None);
    println!("{weights:.2?}");
    let places: Vec<_> = all.iter().map(|it| (&it.case, place(it, &weights))).collect();
    report("Tuned on all", &places, |case| &case.group);
    let places = left_out(&all, None);
    report("Left out", &places, |case| &case.group);
    report("Left out", &places, |case| &case.project);
    for (signal, _) in Signal::TUNED.into_iter().chain(Signal::JUDGED) {
        report(&format!("Without {signal:?}"), &left_out(&all, Some(signal)), |case| &case.group);
    }
    Ok(())
}

fn rank_case(case: Case) -> Result<Ranked> {
    let (project, settings) = (Project::at(&case.root)?, IndexSettings::default());
    let clues = Clues::of(&case.prompt, case.branch.as_deref());
    let (uncommitted, handed_over) = (case.uncommitted.clone(), case.handed_over.clone());
    let mut focus = Focus { uncommitted, handed_over, ..Focus::default() };
    if let Some(commit) = &case.commit {
        let git = |args: &[&str]| git::run(&case.root, args, Deadline::NEVER);
        git(&["checkout", "--force", "--detach", commit])?;
        for name in ["refs/heads/main", "refs/remotes/origin/main"] {
            git(&["update-ref", name, case.base.as_ref().unwrap_or(commit)])?;
        }
        focus.history = History::read(&project, &clues, Deadline::NEVER)?;
    }
    // Or every shortlist would be parsed anew.
    runecho_ir::update(&project, &settings, &TreeSitter, &|_| ())?;
    let code = Codebase::survey(&project, &settings, Deadline::NEVER)?;
    let parser = Parser::Local(&TreeSitter);
    let found = rank::shortlist(&code, &clues, &focus, &parser)?;
    let shortlist =
        found.iter().map(|(path, signals)| (*signals, case.files.contains(path))).collect();
    Ok(Ranked { case, shortlist })
}

/// Returns the place of each case's first answer, by weights that were tuned on the other projects.
fn left_out(all: &[Ranked], without: Option<Signal>) -> Vec<(&Case, Option<usize>)> {
    let projects: BTreeSet<_> = all.iter().map(|it| &it.case.project).collect();
    let places = |project: &String| {
        let (own, others): (Vec<_>, Vec<_>) =
            all.iter().partition(|it| it.case.project == *project);
        let weights = fit(&others, without);
        own.into_iter().map(move |it| (&it.case, place(it, &weights)))
    };
    projects.into_par_iter().flat_map_iter(places).collect()
}

/// Makes it as likely as it can that a file drawn by its odds is an answer, by gradient descent. Judged
/// weights stay as they are.
fn fit(cases: &[&Ranked], without: Option<Signal>) -> Weights {
    let can_be_won = |it: &(Signals, bool)| it.1 && it.0.get(Signal::Generated) == 0.0;
    let cases: Vec<_> = cases.iter().filter(|it| it.shortlist.iter().any(can_be_won)).collect();
    let total_weight: f64 = cases.iter().map(|it| it.case.weight).sum();
    let is_kept = |(signal, _): &(Signal, f64)| Some(*signal) != without;
    let mut weights: Weights =
        Signal::TUNED.into_iter().filter(is_kept).map(|(signal, _)| (signal, 0.0)).collect();
    let mut velocities = vec![0.0; weights.len()];
    weights.extend(Signal::JUDGED.into_iter().filter(is_kept));
    for _ in 0..150 {
        let mut slopes: Vec<_> = weights.iter().map(|(_, weight)| SHRINKAGE * weight).collect();
        for Ranked { case, shortlist } in &cases {
            let odds: Vec<_> = shortlist.iter().map(|it| it.0.weighted(&weights).exp()).collect();
            let total: f64 = odds.iter().sum();
            let of_answers: f64 = odds.iter().zip(shortlist).map(|(a, b)| a * f64::from(b.1)).sum();
            for ((signals, is_answer), odds) in shortlist.iter().zip(odds) {
                let error = odds / total - f64::from(*is_answer) * odds / of_answers;
                for (slope, (signal, _)) in slopes.iter_mut().zip(&weights) {
                    *slope += case.weight / total_weight * error * signals.get(*signal);
                }
            }
        }
        for ((velocity, slope), (_, weight)) in velocities.iter_mut().zip(slopes).zip(&mut weights)
        {
            *velocity = 0.9 * *velocity - slope;
            *weight += *velocity;
        }
    }
    weights
}

/// Returns the place of the first answer, counted from 1, if it is among the first ten.
fn place(ranked: &Ranked, weights: &Weights) -> Option<usize> {
    let mut scored: Vec<_> =
        ranked.shortlist.iter().map(|it| (it.0.weighted(weights), it.1)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    Some(scored.iter().take(TOP).position(|(_, is_answer)| *is_answer)? + 1)
}

/// Prints hit@10 and the mean reciprocal rank for each value of `key`.
fn report(title: &str, places: &[(&Case, Option<usize>)], key: fn(&Case) -> &String) {
    let mut sums = BTreeMap::<_, [f64; 3]>::new();
    for (case, place) in places {
        let [cases, hits, reciprocal_ranks] = sums.entry(key(case)).or_default();
        *cases += 1.0;
        *hits += f64::from(place.is_some());
        *reciprocal_ranks += place.map_or(0.0, |place| 1.0 / place as f64);
    }
    let figures = sums.iter().map(|(name, [cases, hits, reciprocal_ranks])| {
        format!("{name} {:.3}/{:.3}", hits / cases, reciprocal_ranks / cases)
    });
    println!("{title}: {}", figures.collect::<Vec<_>>().join(", "));
}
