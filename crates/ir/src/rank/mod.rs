//! Ranks files for a prompt, in two passes: all files by BM25F over their terms, then a shortlist by
//! [signals](Signal) that take a closer look.
//!
//! Indexes only save time. A project's very first prompt gets the same answer as any later one.

mod bm25;
mod chatter;
mod counts;
mod focus;
mod query;
mod quotes;
mod references;
mod search;
mod signals;
mod symbols;
pub(crate) mod term_index;
mod terms;
#[cfg(test)]
mod tests;

use anyhow::Result;
use runecho_exec::Deadline;

pub use self::bm25::Bm25;
pub use self::focus::Focus;
pub use self::query::Query;
pub use self::search::{Candidate, Search};
pub use self::signals::{Signal, Signals};
use crate::{Codebase, Origin, Parser, Symbol};

#[derive(Debug)]
pub struct Match {
    /// The file's path. A linked project's comes after its namespace and a colon.
    pub path: String,
    pub origin: Option<Origin>,
    /// The symbols that are worth showing, in source order.
    pub symbols: Vec<Symbol>,
}

/// Up to `limit` files of `code` and its linked projects that bear on `query`, best first.
///
/// Files that the deadline leaves no time to read are judged by their paths.
pub fn best(
    code: &Codebase,
    query: &Query,
    focus: &Focus,
    limit: usize,
    parser: &Parser<'_>,
    deadline: Deadline,
) -> Result<Vec<Match>> {
    if query.is_empty() {
        return Ok(Vec::new());
    }
    let search = Search::new(code, query, deadline.share(0.7));
    let mut shortlist = search.shortlist(&Bm25::TUNED, focus, limit, parser, deadline)?;
    shortlist.sort_by(|a, b| b.signals.score().total_cmp(&a.signals.score()));
    let show = |it: Candidate<'_>| Match {
        path: it.code.qualified_path(it.file),
        origin: it.code.origin().cloned(),
        symbols: symbols::main_symbols(it.symbols, query, &it.reference.lines),
    };
    Ok(shortlist.into_iter().take(limit).map(show).collect())
}
