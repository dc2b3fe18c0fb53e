//! Runs tree-sitter on a file, or on a part of one, within a deadline.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use runecho_exec::Deadline;
use tree_sitter::{ParseOptions, ParseState, Parser, Range, Tree};

/// A parser for one grammar, which remembers whether its deadline has cut a parse short.
pub(crate) struct Reader {
    grammar: tree_sitter::Language,
    deadline: Deadline,
    was_cut_off: Cell<bool>,
}

impl Reader {
    pub(crate) fn new(grammar: tree_sitter::Language, deadline: Deadline) -> Self {
        Self { grammar, deadline, was_cut_off: Cell::new(false) }
    }

    /// Returns the tree of these `parts` of `source`, or of all of it if none is given. Positions are those
    /// in the whole source.
    pub(crate) fn parse(&self, source: &[u8], parts: &[Range]) -> Option<Tree> {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::default());
        let tree = PARSER.with_borrow_mut(|parser| {
            // This also forgets a parse that was cut off.
            parser.set_language(&self.grammar).expect("the grammars match the runtime");
            parser.set_included_ranges(parts).expect("the parts are in order");
            let mut check = |_: &ParseState| {
                if self.deadline.has_passed() {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                }
            };
            let options = ParseOptions::new().progress_callback(&mut check);
            let mut read = |offset, _| source.get(offset..).unwrap_or_default();
            // A short part is done before tree-sitter first looks at the clock.
            if !parts.is_empty() && self.deadline.has_passed() {
                return None;
            }
            parser.parse_with_options(&mut read, None, Some(options))
        });
        self.was_cut_off.set(self.was_cut_off.get() || tree.is_none());
        tree
    }

    /// Returns whether the deadline has passed. If so, the reading counts as cut short.
    pub(super) fn is_out_of_time(&self) -> bool {
        self.was_cut_off.set(self.was_cut_off.get() || self.deadline.has_passed());
        self.was_cut_off.get()
    }

    /// Returns whether the deadline has cut any parse short.
    pub(super) fn was_cut_off(&self) -> bool {
        self.was_cut_off.get()
    }
}
