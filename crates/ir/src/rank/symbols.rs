//! Which of a file's symbols are worth showing for a prompt.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::Query;
use crate::{Kind, Symbol};

const MAX_SYMBOLS: usize = 8;

/// Those that the prompt speaks of, then public ones, largest first. They stay in source order.
pub fn main_symbols(mut symbols: Vec<Symbol>, query: &Query) -> Vec<Symbol> {
    symbols.retain(|symbol| !symbol.test && symbol.kind != Kind::Import);
    symbols.sort_by_cached_key(|symbol| {
        let is_value = matches!(symbol.kind, Kind::Constant | Kind::Variable);
        let affinity = query.affinity(&symbol.name) * if is_value { 0.5 } else { 1.0 };
        // The bits of a number that is not negative sort as the number does.
        let size = symbol.end_line.saturating_sub(symbol.line);
        (Reverse(affinity.to_bits()), is_value, symbol.visibility, Reverse(size))
    });
    let mut seen = HashSet::new();
    symbols.retain(|symbol| seen.insert(symbol.name.clone()));
    symbols.truncate(MAX_SYMBOLS);
    symbols.sort_by_key(|symbol| symbol.line);
    symbols
}
