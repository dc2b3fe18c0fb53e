//! Finds the ranker's weights, and scores each corpus with weights that were tuned without it.
//!
//! Usage: `tune_ranking PROMPTS.jsonl NAME=FOLDER…`, where each line of the first has a `corpus`
//! name, a `prompt` and the `files` that answer it. Tuning starts from the textbook's BM25 and from
//! zero weights, so nothing that was learnt from a corpus reaches its own score.

#![allow(clippy::print_stdout, reason = "the figures are the output")]

use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use runecho_exec::Deadline;
use runecho_ir::rank::{Bm25, Focus, Query, Search, Signal, Signals};
use runecho_ir::{Codebase, Parser};
use runecho_workspace::Project;
use runecho_workspace::config::IndexSettings;
use serde::Deserialize;

const TOP: usize = 10;

const TEXTBOOK: Bm25 = Bm25 {
    saturation: 1.2,
    length_normalisation: 0.75,
    path_weight: 1.0,
    name_weight: 1.0,
    path_bonus: 0.0,
    title_weight: 1.0,
    test_prior: 1.0,
    side_prior: 1.0,
};

/// A parameter, and the values that are tried for it.
type Axis = (fn(&mut Bm25) -> &mut f64, &'static [f64]);

/// No answer in the set is a test or an example, so it would drive their priors to zero.
const AXES: [Axis; 8] = [
    (|it| &mut it.test_prior, &[0.4, 0.7, 1.0]),
    (|it| &mut it.side_prior, &[0.6, 1.0]),
    (|it| &mut it.title_weight, &[1.0, 3.0, 6.0]),
    (|it| &mut it.saturation, &[1.2, 4.0, 8.0]),
    (|it| &mut it.length_normalisation, &[0.3, 0.5, 0.75]),
    (|it| &mut it.path_weight, &[1.0, 3.0, 6.0]),
    (|it| &mut it.name_weight, &[1.0, 4.0, 8.0]),
    (|it| &mut it.path_bonus, &[0.0, 0.75, 1.5]),
];

#[derive(Deserialize)]
struct Prompt {
    corpus: String,
    #[serde(rename = "prompt")]
    text: String,
    files: Vec<String>,
}

type Case<'a> = (&'a Prompt, Search<'a>);

/// Each file's signals, and whether it is an answer.
type Shortlist = Vec<(Signals, bool)>;

type Weights = Vec<(Signal, f64)>;

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let lines = fs_err::read_to_string(args.next().context("name the prompts' file")?)?;
    let prompts: Vec<Prompt> = lines.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let corpora = args.map(|arg| corpus(&arg)).collect::<Result<Vec<_>>>()?;
    let queries: Vec<_> = prompts.iter().map(|prompt| Query::new(&prompt.text)).collect();
    let mut cases = Vec::new();
    for (prompt, query) in prompts.iter().zip(&queries) {
        let code = corpora.iter().find(|(name, _)| *name == prompt.corpus);
        cases.extend(code.map(|(_, code)| (prompt, Search::new(code, query, Deadline::NEVER))));
    }

    let mut folds = Vec::new();
    for (name, _) in &corpora {
        let (held_out, training): (Vec<_>, Vec<_>) =
            cases.iter().partition(|it| it.0.corpus == *name);
        let bm25 = tune_first_pass(&training);
        let fold = [&training, &held_out].map(|cases| shortlists(cases, &bm25));
        report(&format!("{name}, left out"), &held_out_scores(&fold, |_| true));
        folds.push(fold);
    }
    let together = |keeps: &(dyn Fn(Signal) -> bool + Sync)| -> Vec<_> {
        folds.par_iter().flat_map(|fold| held_out_scores(fold, keeps)).collect()
    };
    report("Together", &together(&|_| true));
    report("  first pass only", &together(&|it| it == Signal::Text));
    let is_seen =
        |signal| folds.iter().flatten().flatten().flatten().any(|it| it.0.get(signal) != 0.0);
    for (signal, _) in Signal::TUNED.into_iter().chain(Signal::JUDGED).filter(|it| is_seen(it.0)) {
        report(&format!("  without {signal:?}"), &together(&|it| it != signal));
    }

    let all: Vec<_> = cases.iter().collect();
    let bm25 = tune_first_pass(&all);
    let lists = shortlists(&all, &bm25);
    let weights = fit(&lists, |_| true);
    println!("{bm25:?}\n{weights:.2?}");
    report("Tuned on all", &lists.iter().map(|it| score(it, &weights)).collect::<Vec<_>>());
    Ok(())
}

fn corpus(arg: &str) -> Result<(String, Codebase)> {
    let (name, folder) = arg.rsplit_once('=').context("give each corpus as NAME=FOLDER")?;
    let project = Project::at(Path::new(folder))?;
    // Or every shortlist would be parsed anew.
    runecho_ir::update(&project, &IndexSettings::default(), &runecho_syntax::TreeSitter, &|_| ())?;
    Ok((name.to_owned(), Codebase::survey(&project, &IndexSettings::default(), Deadline::NEVER)?))
}

/// One parameter at a time. The first pass is to bring an answer near the top, not to the very top.
fn tune_first_pass(cases: &[&Case<'_>]) -> Bm25 {
    let merit = |bm25: &Bm25| -> f64 {
        let gain = |(prompt, search): &&Case<'_>| {
            let place = search.first_pass(bm25).position(|file| prompt.files.contains(&file.path));
            place.map_or(0.0, |place| 1.0 / (place + TOP) as f64)
        };
        cases.par_iter().map(gain).collect::<Vec<_>>().iter().sum()
    };
    let mut best = (TEXTBOOK, merit(&TEXTBOOK));
    for (parameter, values) in AXES.iter().chain(&AXES) {
        for &value in *values {
            let mut tried = best.0;
            *parameter(&mut tried) = value;
            if tried != best.0 {
                best = Some((tried, merit(&tried))).filter(|it| it.1 > best.1).unwrap_or(best);
            }
        }
    }
    best.0
}

fn shortlists(cases: &[&Case<'_>], bm25: &Bm25) -> Vec<Shortlist> {
    let shortlist = |(prompt, search): &&Case<'_>| {
        let parser = Parser::Local(&runecho_syntax::TreeSitter);
        let candidates = search.shortlist(bm25, &Focus::default(), TOP, &parser, Deadline::NEVER);
        let candidates = candidates.expect("parsing in this process cannot fail");
        candidates.iter().map(|it| (it.signals, prompt.files.contains(&it.file.path))).collect()
    };
    cases.par_iter().map(shortlist).collect()
}

/// Softmax regression by gradient descent, with a pull towards zero. Judged weights stay as they are.
fn fit(lists: &[Shortlist], keeps: impl Fn(Signal) -> bool) -> Weights {
    let mut weights: Weights =
        Signal::TUNED.iter().filter(|it| keeps(it.0)).map(|it| (it.0, 0.0)).collect();
    let mut velocities = vec![0.0; weights.len()];
    weights.extend(Signal::JUDGED.into_iter().filter(|it| keeps(it.0)));
    for _ in 0..300 {
        let mut slopes: Vec<_> = weights.iter().map(|it| it.1).collect();
        for list in lists.iter().filter(|list| list.iter().any(|it| it.1)) {
            let answers = list.iter().filter(|it| it.1).count() as f64;
            for ((signals, is_answer), chance) in list.iter().zip(chances(list, &weights)) {
                let error = chance - f64::from(*is_answer) / answers;
                for (slope, (signal, _)) in slopes.iter_mut().zip(&weights) {
                    *slope += error * signals.get(*signal);
                }
            }
        }
        for ((velocity, slope), (_, weight)) in velocities.iter_mut().zip(slopes).zip(&mut weights)
        {
            *velocity = 0.9 * *velocity - 0.5 * slope / lists.len() as f64;
            *weight += *velocity;
        }
    }
    weights
}

fn chances(list: &Shortlist, weights: &Weights) -> Vec<f64> {
    let odds: Vec<_> = list.iter().map(|it| it.0.weighted(weights).exp()).collect();
    let total: f64 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / total).collect()
}

struct Score {
    reciprocal_rank: f64,
    /// Minus the logarithm of the answers' chance, if one is on the shortlist. It is far less noisy.
    loss: Option<f64>,
}

fn held_out_scores(
    [training, held_out]: &[Vec<Shortlist>; 2],
    keeps: impl Fn(Signal) -> bool,
) -> Vec<Score> {
    let weights = fit(training, keeps);
    held_out.iter().map(|list| score(list, &weights)).collect()
}

fn score(list: &Shortlist, weights: &Weights) -> Score {
    let mut ranked: Vec<_> =
        chances(list, weights).into_iter().zip(list.iter().map(|it| it.1)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let place = ranked.iter().position(|it| it.1);
    Score {
        reciprocal_rank: place.filter(|&it| it < TOP).map_or(0.0, |it| 1.0 / (it + 1) as f64),
        loss: place.map(|_| -ranked.iter().filter(|it| it.1).map(|it| it.0).sum::<f64>().ln()),
    }
}

fn report(name: &str, scores: &[Score]) {
    let mean = |of: fn(&Score) -> Option<f64>| {
        scores.iter().filter_map(of).sum::<f64>() / scores.iter().filter_map(of).count() as f64
    };
    let hit = mean(|it| Some(f64::from(it.reciprocal_rank > 0.0)));
    let (mrr, loss) = (mean(|it| Some(it.reciprocal_rank)), mean(|it| it.loss));
    println!("{name}: hit@10 {hit:.3}, MRR {mrr:.3}, loss {loss:.3}");
}
