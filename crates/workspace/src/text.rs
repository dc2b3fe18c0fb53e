//! Turns bytes into text, and shapes text for names and messages.
//!
//! Bytes are UTF-8 unless a byte-order mark says that they are UTF-16.

use std::borrow::Cow;

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde::de::DeserializeOwned;

pub const UTF8_BOM: &str = "\u{feff}";
/// The character that text copied from a web page often has in place of a space.
pub const NO_BREAK_SPACE: char = '\u{a0}';

/// The text of a file that people edit, with LF line ends. An error names the line at fault.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = decode_keeping_line_ends(bytes)?;
    if !text.contains('\r') {
        return Ok(text.into_owned());
    }
    // A lone CR ends a line only in a file that has no other line ends. Elsewhere it is pasted output.
    let line_end = if text.contains('\n') { "\r\n" } else { "\r" };
    Ok(text.replace(line_end, "\n"))
}

/// The text of a file that will be written back with [`encode_like`]. No text holds a NUL.
pub fn decode_keeping_line_ends(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    let fault =
        if is_malformed { text.find(['\0', char::REPLACEMENT_CHARACTER]) } else { text.find('\0') };
    if let Some(offset) = fault {
        let line = text[..offset].split('\n').count();
        bail!("line {line} is not {} text; save the file as UTF-8", encoding.name());
    }
    Ok(text)
}

/// The UTF-8 bytes of text that is only searched or parsed. Malformed bytes become U+FFFD.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match UTF_8.decode(bytes).0 {
        Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
        Cow::Owned(text) => Cow::Owned(text.into_bytes()),
    }
}

/// The bytes of `text` in the encoding of the file `original`, with its byte-order mark.
pub fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let Some((encoding, _)) = Encoding::for_bom(original) else { return text.into() };
    let marked = [UTF8_BOM, text].concat();
    // `encoding_rs` reads UTF-16 but does not write it.
    if encoding == UTF_16LE {
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        marked.into()
    }
}

/// Parses JSON that JavaScript wrote. There, a string cut in the middle of an emoji is still a
/// string; here its lone surrogate becomes U+FFFD.
pub fn from_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&without_lone_surrogates(json)))
}

fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let mut json = json.to_vec();
    let unit_at = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match (unit_at(&json, at), unit_at(&json, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                json[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ if json[at] == b'\\' => 2,
            _ => 1,
        };
    }
    json
}

/// The ASCII words of `text` in lower case, joined by dashes, in at most `max_bytes`.
pub fn slug(text: &str, max_bytes: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    slug.truncate(max_bytes);
    slug.trim_end_matches('-').to_owned()
}

/// Whether `word` is one of the space-separated `words`.
pub fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

/// The first `most` of `items` and, if there are others, an item such as `and 2 more`.
pub fn first_few(items: impl ExactSizeIterator<Item = String>, most: usize) -> Vec<String> {
    let omitted = items.len().saturating_sub(most);
    let mut shown: Vec<_> = items.take(most).collect();
    if omitted > 0 {
        shown.push(format!("and {omitted} more"));
    }
    shown
}

/// A count with its noun: `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_reads_the_same() {
        let windows = "\u{feff}é: 1\r\n";
        let little: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = windows.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [windows.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), "é: 1\n");
            assert_eq!(encode_like(bytes, &decode_keeping_line_ends(bytes).unwrap()), bytes);
        }
    }

    #[test]
    fn half_an_emoji_does_not_spoil_its_string() {
        let text: String = from_json(br#""\ud83d\ude00 \ud83d \\ud83d""#).unwrap();
        assert_eq!(text, "😀 \u{fffd} \\ud83d");
    }

    #[test]
    fn other_encodings_are_named_by_line() {
        assert!(decode(b"a\ncaf\xe9").unwrap_err().to_string().starts_with("line 2 "));
        assert!(decode(b"a\0b\0").unwrap_err().to_string().starts_with("line 1 "));
        let half_an_emoji = decode(b"\xff\xfe\n\0\x3d\xd8").unwrap_err().to_string();
        assert!(half_an_emoji.starts_with("line 2 is not UTF-16LE"), "{half_an_emoji}");
    }
}
