//! Which of a file's symbols are worth showing for a prompt.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{Query, Span};
use crate::{Kind, Symbol};

const MAX_SYMBOLS: usize = 8;

/// Returns the symbols to show: those around the `lines` that the prompt points at, those that it speaks
/// of, and then public ones, largest first. They stay in source order.
pub(super) fn main_symbols(mut symbols: Vec<Symbol>, query: &Query, lines: &[Span]) -> Vec<Symbol> {
    let is_pointed_at =
        |it: &Symbol| lines.iter().any(|line| (it.line..=it.end_line).contains(line.start()));
    symbols.retain(|it| {
        it.kind != Kind::Import && (!it.test || query.topics.tests || is_pointed_at(it))
    });
    symbols.sort_by_cached_key(|symbol| {
        let is_value = matches!(symbol.kind, Kind::Constant | Kind::Variable);
        let affinity = query.affinity(&symbol.name) * if is_value { 0.5 } else { 1.0 };
        // The bits of a number that is not negative sort as the number does.
        let size = symbol.end_line.saturating_sub(symbol.line);
        (
            !is_pointed_at(symbol),
            Reverse(affinity.to_bits()),
            is_value,
            symbol.visibility,
            Reverse(size),
        )
    });
    let mut seen = HashSet::new();
    symbols.retain(|symbol| seen.insert(symbol.name.clone()));
    symbols.truncate(MAX_SYMBOLS);
    symbols.sort_by_key(|symbol| symbol.line);
    symbols
}
