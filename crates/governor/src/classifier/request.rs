//! Finds the user's own words in a prompt.
//!
//! People ask before or after what they paste, so only a head and a tail are read, and a prompt of any
//! size costs about the same.

use crate::classifier::pasted::{is_dense_with_symbols, is_pasted};

/// How much is read at each end of a prompt, in bytes.
const WINDOW: usize = 4096;
/// How much is kept at each end of the user's words, in bytes.
const KEPT: usize = 600;

/// The user's own words, without pasted code, traces and logs: at most 1,201 bytes, and not redacted.
pub fn request_of(prompt: &str) -> String {
    let mut lines = Vec::new();
    if let Some((head, tail)) = ends_of(prompt, WINDOW) {
        // A line that was cut cannot be recognised, so it goes unless it is all there is.
        let head = head.rsplit_once('\n').map_or(head, |(whole, _)| whole);
        let tail = tail.trim_end().split_once('\n').map_or(tail, |(_, whole)| whole);
        let starts_in_block = tail.lines().filter(|line| toggles_block(line)).count() % 2 == 1;
        lines.extend(own_lines(head, false));
        lines.extend(own_lines(tail, starts_in_block));
    } else {
        let prompt = prompt.trim();
        // On a single line, an error message and the question about it cannot be told apart.
        if !prompt.contains('\n') && !prompt.contains(FENCE) && !is_dense_with_symbols(prompt) {
            lines.push(prompt);
        } else {
            lines.extend(own_lines(prompt, false));
        }
    }
    let request = lines.join("\n");
    match ends_of(&request, KEPT) {
        Some((head, tail)) => format!("{head}\n{tail}"),
        None => request,
    }
}

/// What people put around a paste. A prompt is not read as Markdown, since they also put it in the
/// middle of a line, and the tail of a long prompt may start inside a paste.
const FENCE: &str = "```";

/// The first and last `size` bytes, if something lies between them.
fn ends_of(text: &str, size: usize) -> Option<(&str, &str)> {
    (text.len() > 2 * size).then(|| {
        (
            &text[..text.floor_char_boundary(size)],
            &text[text.ceil_char_boundary(text.len() - size)..],
        )
    })
}

fn own_lines(text: &str, mut in_block: bool) -> Vec<&str> {
    let mut lines = Vec::new();
    for line in text.lines() {
        for (index, piece) in line.split(FENCE).enumerate() {
            in_block ^= index > 0;
            if !in_block && !piece.trim().is_empty() && !is_pasted(piece) {
                lines.push(piece.trim());
            }
        }
    }
    lines
}

fn toggles_block(line: &str) -> bool {
    line.matches(FENCE).count() % 2 == 1
}
