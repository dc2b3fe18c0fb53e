//! The languages that are outlined by a query file, with one row for each.
//!
//! `docs/contributing/extending.md` says how to add one, and what the captures of a query mean.

mod captures;
mod walk;

use std::borrow::Cow;
use std::sync::OnceLock;

use runecho_exec::Deadline;
use runecho_ir::{Language, Parsed, Role};
use tree_sitter::Node;
use tree_sitter_language::LanguageFn;

use self::captures::{Matcher, Patterns};
use super::respell::{
    drop_conditionals, drop_top_level_modifiers, empty_method_bodies, flatten_conditionals,
    keep_declarations,
};
use super::{Reader, recovery};
use crate::outline::Outline;

macro_rules! query {
    ($name:literal) => {
        include_str!(concat!("../../../queries/", $name, ".scm"))
    };
}

static GRAMMARS: [QueriedGrammar; 7] = [
    row(Language::C, tree_sitter_c::LANGUAGE, &[query!("c")]).prepared_by(keep_declarations),
    row(Language::Cpp, tree_sitter_cpp::LANGUAGE, &[query!("cpp"), query!("c")])
        .prepared_by(keep_declarations),
    row(Language::CSharp, tree_sitter_c_sharp::LANGUAGE, &[query!("csharp")])
        .prepared_by(flatten_conditionals)
        .recovered_by_layout(),
    row(Language::Kotlin, tree_sitter_kotlin_sg::LANGUAGE, &[query!("kotlin")])
        .repaired_by(drop_top_level_modifiers)
        .recovered_by_layout(),
    row(Language::Php, tree_sitter_php::LANGUAGE_PHP, &[query!("php")]),
    row(Language::Ruby, tree_sitter_ruby::LANGUAGE, &[query!("ruby")])
        .repaired_by(empty_method_bodies),
    row(Language::Swift, tree_sitter_swift::LANGUAGE, &[query!("swift")])
        .prepared_by(drop_conditionals)
        .recovered_by_layout(),
];

/// A rewrite of source into text that a grammar reads better, in which no position has moved.
type Respell = fn(&[u8]) -> Vec<u8>;

/// How the files of a language with a query are parsed and outlined.
pub(super) struct QueriedGrammar {
    language: Language,
    pub(super) tables: LanguageFn,
    /// The query's files. Where two patterns disagree, the earlier one holds.
    queries: &'static [&'static str],
    /// The query, once a file has needed it.
    patterns: OnceLock<Patterns>,
    /// The rewrite that every file gets.
    prepare: Option<Respell>,
    /// The rewrite that a file gets if its tree has errors, or the query says that it is misread.
    repair: Option<Respell>,
    /// Whether a file with errors is read again by its indentation. That suits a language whose
    /// blocks are in braces, are always indented, and parse without the top of their file.
    is_recovered_by_layout: bool,
}

const fn row(
    language: Language,
    tables: LanguageFn,
    queries: &'static [&'static str],
) -> QueriedGrammar {
    let patterns = OnceLock::new();
    QueriedGrammar {
        language,
        tables,
        queries,
        patterns,
        prepare: None,
        repair: None,
        is_recovered_by_layout: false,
    }
}

impl QueriedGrammar {
    pub(super) fn of(language: Language) -> Option<&'static Self> {
        GRAMMARS.iter().find(|grammar| grammar.language == language)
    }

    /// Returns what `source` declares, or `None` if the deadline came first.
    pub(super) fn parse(&self, path: &str, source: &[u8], deadline: Deadline) -> Option<Parsed> {
        let reader = Reader::new(self.tables.into(), deadline);
        let mut text = self.prepare.map_or(Cow::Borrowed(source), |prepare| prepare(source).into());
        let mut tree = reader.parse(&text, &[])?;
        let compile = || Patterns::new(&self.tables.into(), &self.queries.concat());
        let patterns = self.patterns.get_or_init(compile);
        let mut outline = Outline::new(source, &reader, Role::of(path) == Role::Test);
        let has_errors = tree.root_node().has_error();
        if let Some(repair) = self.repair
            && (has_errors
                || Matcher::new(patterns, &reader).facts(&outline, tree.root_node()).is_misread)
        {
            text = repair(&text).into();
            tree = reader.parse(&text, &[])?;
        }
        let walk =
            |out: &mut Outline<'_>, root: Node<'_>| walk::outline(out, patterns, &reader, root);
        let root = tree.root_node();
        if root.has_error() && self.is_recovered_by_layout {
            recovery::outline(&mut outline, &walk, &reader, &text, root);
        } else {
            walk(&mut outline, root);
        }
        (!reader.was_cut_off()).then(|| outline.finish(has_errors))
    }

    const fn prepared_by(mut self, prepare: Respell) -> Self {
        self.prepare = Some(prepare);
        self
    }

    const fn repaired_by(mut self, repair: Respell) -> Self {
        self.repair = Some(repair);
        self
    }

    const fn recovered_by_layout(mut self) -> Self {
        self.is_recovered_by_layout = true;
        self
    }
}
