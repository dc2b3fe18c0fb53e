//! Empties Ruby's methods by their indentation, which survives a missing `end`.

use super::tokens::{blank_bytes, word_length};

/// Blanks the lines between each `def` and the `end` that stands straight below it.
pub(in crate::languages) fn empty_method_bodies(source: &[u8]) -> Vec<u8> {
    let mut text = source.to_vec();
    // The indentation of the `def` whose `end` is still to come, and the start of its body.
    let mut method: Option<(usize, usize)> = None;
    let mut end = 0;
    for line in source.split_inclusive(|&byte| byte == b'\n') {
        let start = end;
        end += line.len();
        let code = line.trim_ascii_start();
        let indent = line.len() - code.len();
        if code.is_empty() || method.is_some_and(|(margin, _)| indent > margin) {
            continue;
        }
        let word = &code[..word_length(code)];
        if word == b"end"
            && let Some((margin, body_start)) = method
            && indent == margin
        {
            blank_bytes(&mut text[body_start..start]);
        }
        // Parameters that go on in the next line would be left open.
        let has_whole_head = !matches!(code.trim_ascii_end(), [.., b',' | b'(']);
        method = if word == b"def" && has_whole_head { Some((indent, end)) } else { None };
    }
    text
}
