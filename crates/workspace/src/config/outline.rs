//! Where the entries and comments of a settings file stand in its text, and the edits that this allows.
//!
//! The YAML editor is used only to find positions. Its own edits take the comments of what they remove.

use std::ops::Range;

use anyhow::Result;
use serde_json::Value;
use yaml_edit::{Mapping, SyntaxKind, YamlFile, YamlNode};

use crate::config::leaf::keys_below;
use crate::yaml;

/// The indentation of a new section's entries.
const INDENT: &str = "  ";

/// The entries and comments of a settings file.
pub(super) struct Outline<'a> {
    text: &'a str,
    /// Every token that is no white space.
    tokens: Vec<(SyntaxKind, Range<usize>)>,
    /// The whole file, and then its entries at every depth, in the order of the text.
    entries: Vec<Entry>,
}

/// A key with its value, which may be a section.
struct Entry {
    keys: Vec<String>,
    /// The offset of the key.
    start: usize,
    /// The value, without the comments after it. If there is none, this is empty and follows the colon.
    value: Range<usize>,
    /// The index of the section that it stands in.
    parent: Option<usize>,
    is_section: bool,
    is_within_braces: bool,
}

impl<'a> Outline<'a> {
    pub(super) fn of(text: &'a str) -> Result<Self> {
        let mut outline = Self { text, tokens: Vec::new(), entries: Vec::new() };
        for (kind, token) in yaml_edit::lex(text) {
            let start = token.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
            if !token.trim().is_empty() && start < text.len() {
                outline.tokens.push((kind, start..start + token.len()));
            }
        }
        let file: YamlFile = text.parse()?;
        if let Some(top) = file.document().and_then(|document| document.as_mapping()) {
            let value = outline.content_of(&YamlNode::Mapping(top.clone()));
            outline.entries.push(Entry {
                keys: Vec::new(),
                start: value.start,
                value,
                parent: None,
                is_section: true,
                is_within_braces: false,
            });
            outline.add_entries(&top, 0);
        }
        Ok(outline)
    }

    /// Returns the comments, in the order of the text.
    pub(super) fn comments(&self) -> Vec<&'a str> {
        self.comments_in(&(0..self.text.len()))
    }

    /// Returns the text with the setting `keys` set to `value`.
    pub(super) fn with_value(&self, keys: &[String], value: &Value) -> String {
        // Of two entries for one setting, the later one counts.
        if let Some(entry) = self.entries.iter().rfind(|entry| entry.keys == keys) {
            return self.with_replaced_value(entry, &inline(&[], value));
        }
        let may_hold_it = |(_, entry): &(usize, &Entry)| {
            keys.starts_with(&entry.keys) && (entry.is_section || self.is_null(entry))
        };
        let sections = self.entries.iter().enumerate().filter(may_hold_it);
        let Some((index, section)) = sections.max_by_key(|(_, entry)| entry.keys.len()) else {
            return self.with_lines_at(self.text.len(), &block(keys, value, ""));
        };
        let keys = &keys[section.keys.len()..];
        let last = self.entries.iter().rfind(|entry| entry.parent == Some(index));
        match last {
            Some(last) if last.is_within_braces => {
                let addition = format!(", {}: {}", scalar(&keys[0]), inline(&keys[1..], value));
                self.spliced(last.value.end..last.value.end, &addition, last)
            }
            Some(last) => {
                // A new section goes below any comments at the end of the file.
                let at = if index == 0 { self.text.len() } else { self.line_end(last.value.end) };
                self.with_lines_at(at, &block(keys, value, self.indentation(last)))
            }
            None if section.value.is_empty() && !section.is_within_braces => {
                let indentation = self.indentation(section).to_owned() + INDENT;
                self.with_lines_at(
                    self.line_end(section.value.end),
                    &block(keys, value, &indentation),
                )
            }
            None => self.with_replaced_value(section, &inline(keys, value)),
        }
    }

    /// Returns the text without the first entry that is `keys` or lies below it, if there is one.
    pub(super) fn without_first(&self, keys: &[String]) -> Option<String> {
        let mut entry = self.entries.iter().skip(1).find(|entry| entry.keys.starts_with(keys))?;
        // A section goes with its last setting, unless it has comments that need the heading.
        while let Some(index) = entry.parent.filter(|index| *index > 0)
            && self.entries.iter().filter(|other| other.parent == Some(index)).count() == 1
            && !self.has_comments(&self.entries[index])
        {
            entry = &self.entries[index];
        }
        if !entry.is_within_braces {
            let lines = self.line_start(entry.start)..self.line_end(entry.value.end);
            return Some(self.spliced(lines, "", entry));
        }
        let siblings = || self.entries.iter().filter(|other| other.parent == entry.parent);
        let next = siblings().find(|other| other.start > entry.start);
        let range = match (siblings().rfind(|other| other.start < entry.start), next) {
            (_, Some(next)) => entry.start..next.start,
            (Some(previous), None) => previous.value.end..entry.value.end,
            (None, None) => entry.start..entry.value.end,
        };
        Some(self.spliced(range, "", entry))
    }

    fn add_entries(&mut self, mapping: &Mapping, parent: usize) {
        for entry in mapping.entries() {
            let Some(key) = entry.key_node() else { continue };
            let Some(name) = key.as_scalar().map(yaml_edit::Scalar::as_string) else { continue };
            let (key, node) = (self.content_of(&key), entry.value_node());
            let colon = self.tokens_in(&(key.end..self.text.len())).first();
            let colon = colon.filter(|(kind, _)| *kind == SyntaxKind::COLON);
            let after_colon = colon.map_or(key.end, |(_, range)| range.end);
            let value = node.as_ref().map(|node| self.content_of(node));
            let section = node.as_ref().and_then(YamlNode::as_mapping);
            self.entries.push(Entry {
                keys: keys_below(&self.entries[parent].keys, &name),
                start: key.start,
                value: value.filter(|it| !it.is_empty()).unwrap_or(after_colon..after_colon),
                parent: Some(parent),
                is_section: section.is_some(),
                is_within_braces: mapping.is_flow_style(),
            });
            if let Some(section) = section {
                self.add_entries(section, self.entries.len() - 1);
            }
        }
    }

    /// Returns the place of `node`, without the white space and comments around it.
    fn content_of(&self, node: &YamlNode) -> Range<usize> {
        let position = node.byte_range();
        let tokens = self.tokens_in(&(position.start as usize..position.end as usize));
        let content = || tokens.iter().filter(|(kind, _)| *kind != SyntaxKind::COMMENT);
        match (content().next(), content().next_back()) {
            (Some((_, first)), Some((_, last))) => {
                first.start..first.start + self.text[first.start..last.end].trim_end().len()
            }
            _ => 0..0,
        }
    }

    fn tokens_in(&self, range: &Range<usize>) -> &[(SyntaxKind, Range<usize>)] {
        let index_at = |offset| self.tokens.partition_point(|(_, token)| token.start < offset);
        self.tokens.get(index_at(range.start)..index_at(range.end)).unwrap_or_default()
    }

    fn comments_in(&self, range: &Range<usize>) -> Vec<&'a str> {
        let comments =
            self.tokens_in(range).iter().filter(|(kind, _)| *kind == SyntaxKind::COMMENT);
        comments.map(|(_, comment)| &self.text[comment.clone()]).collect()
    }

    /// Returns whether `section` has a comment within its lines, or an indented one right below them.
    fn has_comments(&self, section: &Entry) -> bool {
        let end = self.line_end(section.value.end);
        let below = self.text[end..].strip_prefix(self.indentation(section)).unwrap_or_default();
        !self.comments_in(&(section.start..end)).is_empty()
            || below.starts_with(' ') && below.trim_start().starts_with('#')
    }

    fn is_null(&self, entry: &Entry) -> bool {
        matches!(&self.text[entry.value.clone()], "" | "~" | "null")
    }

    fn with_replaced_value(&self, entry: &Entry, value: &str) -> String {
        let is_on_the_keys_line = !entry.value.is_empty()
            && self.line_start(entry.value.start) == self.line_start(entry.start);
        if is_on_the_keys_line {
            return self.spliced(entry.value.clone(), value, entry);
        }
        let before = self.tokens_in(&(entry.start..entry.value.start));
        let colon = before.iter().find(|(kind, _)| *kind == SyntaxKind::COLON);
        let start = colon.map_or(entry.value.start, |(_, range)| range.end);
        self.spliced(start..entry.value.end, &format!(" {value}"), entry)
    }

    /// Returns the text with `new` in place of `range`. The comments in `range` move above `entry`.
    fn spliced(&self, range: Range<usize>, new: &str, entry: &Entry) -> String {
        let line_start = self.line_start(range.start.min(entry.start));
        let mut text = self.text[..line_start].to_owned();
        for comment in self.comments_in(&range) {
            text.extend([self.indentation(entry), comment, "\n"]);
        }
        text + &self.text[line_start..range.start] + new + &self.text[range.end.max(range.start)..]
    }

    fn with_lines_at(&self, offset: usize, lines: &str) -> String {
        let (before, after) = self.text.split_at(offset);
        let line_end = if before.is_empty() || before.ends_with('\n') { "" } else { "\n" };
        [before, line_end, lines, after].concat()
    }

    fn indentation(&self, entry: &Entry) -> &'a str {
        let line = &self.text[self.line_start(entry.start)..];
        &line[..line.len() - line.trim_start_matches(' ').len()]
    }

    fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |at| at + 1)
    }

    /// Returns the offset that follows the end of the line on which `offset` lies.
    fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |at| offset + at + 1)
    }
}

/// Returns a line for each of `keys`, each indented further, with `value` on the last.
fn block(keys: &[String], value: &Value, indentation: &str) -> String {
    let line = |(depth, key): (usize, &String)| {
        format!("{indentation}{}{}:", INDENT.repeat(depth), scalar(key))
    };
    let lines: Vec<_> = keys.iter().enumerate().map(line).collect();
    format!("{} {}\n", lines.join("\n"), inline(&[], value))
}

/// Returns `value` on one line, within a pair of braces for each of `keys`.
fn inline(keys: &[String], value: &Value) -> String {
    match (keys, value) {
        ([key, below @ ..], _) => format!("{{{}: {}}}", scalar(key), inline(below, value)),
        ([], Value::Array(items)) => {
            let items: Vec<_> = items.iter().map(|item| inline(&[], item)).collect();
            format!("[{}]", items.join(", "))
        }
        ([], Value::String(text)) => scalar(text),
        ([], _) => value.to_string(),
    }
}

/// Returns `text` as YAML, in quotes unless it is a plain word that means itself.
fn scalar(text: &str) -> String {
    let is_word = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_word && yaml::parse::<Value>(text).is_ok_and(|meaning| meaning == text) {
        text.to_owned()
    } else {
        Value::from(text).to_string()
    }
}
