//! `evaluator/RUN-N.md`: what the evaluator ran, and its verdict.

use super::{EVALUATOR, field, first_number, first_word, numbered};

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Artifact {
    /// The iteration that its first line names, if that names the run too.
    pub(crate) iteration: Option<u64>,
    pub(crate) last_line: usize,
    pub(crate) ends_on_pass: bool,
    /// The first line that gives another verdict.
    pub(crate) dissent: Option<usize>,
}

impl Artifact {
    pub(crate) fn name(run_id: &str, ordinal: u32) -> String {
        format!("{EVALUATOR}/{run_id}-{ordinal}.md")
    }

    /// The ordinal in the name of one of this run's artifacts.
    pub(crate) fn ordinal(run_id: &str, file_name: &str) -> Option<u32> {
        file_name.strip_prefix(run_id)?.strip_prefix('-')?.strip_suffix(".md")?.parse().ok()
    }

    /// Reads an evaluator's artifact. Returns `None` if there is no text.
    pub(crate) fn parse(text: &str, run_id: &str) -> Option<Self> {
        let lines: Vec<_> = numbered(text).filter(|(_, line)| !line.trim().is_empty()).collect();
        let (first, &(last_line, last)) = (lines.first()?.1.to_lowercase(), lines.last()?);
        let iteration = first.rsplit_once("iter").and_then(|(_, rest)| first_number(rest));
        Some(Self {
            iteration: if first.contains(run_id) { iteration } else { None },
            last_line,
            ends_on_pass: last.trim() == "Verdict: PASS",
            dissent: lines.iter().find(|(_, line)| dissents(line)).map(|(line, _)| *line),
        })
    }
}

fn dissents(line: &str) -> bool {
    let line = line.trim_start_matches(['#', '>', ' ']);
    let labels = ["Verdict", "Final verdict", "Overall verdict", "Overall", "Result", "Evaluator"];
    labels.iter().filter_map(|label| field(line, label)).any(|value| {
        let word = first_word(value).to_lowercase();
        word.starts_with("reject") || word.starts_with("fail")
    })
}
