//! Characters that stand in for text that is known only when the command runs.
//!
//! With these, an argument, a variable and a pipe's contents are all plain strings, and what is
//! known about them survives being joined, split, or parsed again by `bash -c`.

pub(crate) const UNKNOWN: char = '\u{fffc}';
/// Came from the network.
pub(crate) const DOWNLOAD: char = '\u{fff9}';
/// Came from a secret file.
pub(crate) const SECRET: char = '\u{fffa}';
/// The marker that stands in a path for any folders below, as a search such as `find` lists them.
pub(crate) const FOUND: char = '\u{fffb}';

pub(crate) const ALL: [char; 4] = [UNKNOWN, DOWNLOAD, SECRET, FOUND];

pub(crate) fn unknown() -> String {
    UNKNOWN.to_string()
}

pub fn is_known(text: &str) -> bool {
    !text.contains(ALL)
}

/// Returns `text` with its markers spelt for people to read.
pub(crate) fn shown(text: &str) -> String {
    text.replace(FOUND, "**").replace(ALL, "…")
}
