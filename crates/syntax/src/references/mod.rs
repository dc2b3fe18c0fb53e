//! Finds the references to a symbol.
//!
//! `usage` reads one file, `names` follows a name through imports and packages to its declaration,
//! and `search` picks the files to ask. Only files that hold a wanted word are parsed. Nothing is
//! stored, so the same code serves the work tree and what git has staged.

mod files;
mod members;
mod names;
mod search;
mod stand_ins;
#[cfg(test)]
mod tests;
mod usage;

pub(crate) use self::search::references;
