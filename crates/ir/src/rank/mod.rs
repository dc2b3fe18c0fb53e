//! Ranks files for a prompt, in two passes: all files by BM25F over their terms, then a shortlist by
//! [signals](Signal) that take a closer look.
//!
//! Indexes only save time. A project's very first prompt gets the same answer as any later one.

mod bm25;
mod chatter;
mod clues;
pub(crate) mod commit_log;
mod counts;
mod focus;
#[cfg(test)]
mod fuzz;
mod history;
mod look_up;
mod mentions;
mod passages;
mod phrases;
mod plan;
mod query;
mod quotes;
mod references;
mod search;
mod signals;
mod subject;
mod symbols;
pub(crate) mod term_index;
mod terms;
#[cfg(test)]
mod tests;
mod weights;

use anyhow::Result;
use runecho_exec::Deadline;

use self::bm25::Scorer;
pub use self::clues::Clues;
use self::counts::Document;
pub use self::focus::Focus;
pub use self::history::History;
pub use self::passages::Span;
pub use self::query::Query;
use self::search::Search;
pub use self::subject::Subject;
pub use self::weights::{Signal, Signals};
use crate::walk::is_vendored_path;
use crate::{Codebase, Content, Origin, Parser, Symbol};

/// A file whose odds are under this share of the best one's is not worth a line.
const LEAST_ODDS: f64 = 0.003;

#[derive(Debug)]
pub struct Match {
    /// The file's path. A linked project's comes after its namespace and a colon.
    pub path: String,
    pub origin: Option<Origin>,
    /// The symbols that are worth showing, in source order.
    pub symbols: Vec<Symbol>,
    /// The lines that are worth reading first, in order.
    pub spans: Vec<Span>,
}

/// Returns up to `limit` files of `code` and its linked projects that are likely to bear on `clues`, best
/// first.
///
/// Files that the deadline leaves no time to read are judged by their paths.
pub fn best(
    code: &Codebase,
    clues: &Clues,
    focus: &Focus,
    limit: usize,
    parser: &Parser<'_>,
    deadline: Deadline,
) -> Result<Vec<Match>> {
    with_search(code, clues, focus, deadline, |search| {
        let shortlist = search.shortlist(limit, parser, deadline)?;
        let floor = shortlist.first().map_or(0.0, |(_, best)| best.score() + LEAST_ODDS.ln());
        let is_pointed_at = |signals: &Signals| {
            [Signal::Path, Signal::Frame, Signal::Planned].iter().any(|&it| signals.get(it) > 0.0)
        };
        let is_likely = |it: &Signals| it.score() >= floor || is_pointed_at(it);
        let likely = shortlist.into_iter().filter(|(_, signals)| is_likely(signals));
        Ok(likely.take(limit).map(|(candidate, _)| search.show(candidate)).collect())
    })
}

/// Returns the path and the signals of each file that [`best`] chooses from, for the tuning of weights.
pub fn shortlist(
    code: &Codebase,
    clues: &Clues,
    focus: &Focus,
    parser: &Parser<'_>,
) -> Result<Vec<(String, Signals)>> {
    with_search(code, clues, focus, Deadline::NEVER, |search| {
        let shortlist = search.shortlist(0, parser, Deadline::NEVER)?.into_iter();
        Ok(shortlist.map(|(it, signals)| (it.document.file.path.clone(), signals)).collect())
    })
}

/// Counts the terms of `clues` in every file, and returns what `finish` makes of that.
fn with_search<T>(
    code: &Codebase,
    clues: &Clues,
    focus: &Focus,
    deadline: Deadline,
    finish: impl FnOnce(&Search<'_>) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let planned = plan::read(clues, code, focus.home.as_deref()).map(|it| clues.with_plan(&it));
    let clues = planned.as_ref().unwrap_or(clues);
    if clues.subject == Subject::Nothing {
        return Ok(Vec::new());
    }
    let reading_time = deadline.share(0.7);
    let count = |code, files| {
        let mut documents = counts::documents(code, files, &clues.query, reading_time);
        // The branch's name adds to a clue, and is none by itself.
        let mut matches = documents.iter().flat_map(|document| &document.matches);
        if matches.all(|counts| clues.branch_terms.contains(&counts.term)) {
            for document in &mut documents {
                document.matches.clear();
            }
        }
        documents
    };
    let projects = code.with_linked(reading_time.share(0.5));
    let vendored;
    let mut documents: Vec<_> =
        projects.flat_map(|code| count(code, code.text_files().collect())).collect();
    if may_concern_vendored_code(clues, &documents) {
        vendored =
            code.sources.vendored_files(code.project.root(), &code.settings, reading_time)?;
        let ranked_last = |document| Document { content: Content::Generated, ..document };
        documents.extend(count(code, vendored.iter().collect()).into_iter().map(ranked_last));
    }

    let scorer = Scorer::new(&clues.query, &documents);
    finish(&Search { clues, focus, documents: &documents, scorer })
}

/// Vendored code ranks last, so it is read only if the prompt gives a path in it or nothing else matches.
fn may_concern_vendored_code(clues: &Clues, own: &[Document<'_>]) -> bool {
    clues.mentions.iter().any(|mention| is_vendored_path(&mention.path))
        || clues.query.term_of("vendored").is_some()
        || clues.subject == Subject::Code && own.iter().all(|it| it.matches.is_empty())
}
