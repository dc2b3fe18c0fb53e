//! Text as editors save it: with a byte-order mark, in UTF-16, with CRLF.

use std::borrow::Cow;

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;

pub const UTF8_BOM: &str = "\u{feff}";

/// Decodes a file that people edit, with LF line ends. An error names the line at fault.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let bytes = to_utf8(bytes);
    let before_nul = &bytes[..memchr::memchr(0, &bytes).unwrap_or(bytes.len())];
    let readable = match str::from_utf8(before_nul) {
        Ok(text) if text.len() == bytes.len() => return Ok(with_line_feeds(text)),
        text => text.map_or_else(|error| error.valid_up_to(), str::len),
    };
    let line = bytes[..readable].split(|&byte| byte == b'\n').count();
    bail!("line {line} is not UTF-8 text; save the file as UTF-8")
}

/// A lone CR ends a line only in a file that has no other line ends. Elsewhere it is pasted output.
fn with_line_feeds(text: &str) -> String {
    text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n")
}

/// Drops a byte-order mark and converts what it announces as UTF-16. Nothing is validated.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    let from_utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = units.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units).into_bytes().into()
    };
    match bytes {
        [0xff, 0xfe, units @ ..] => from_utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => from_utf16(units, u16::from_be_bytes),
        _ => bytes.strip_prefix(UTF8_BOM.as_bytes()).unwrap_or(bytes).into(),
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
    }
}
