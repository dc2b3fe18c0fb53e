//! Reads Markdown into the references that it makes, each with its sentence.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{Event, Tag, TagEnd};
use runecho_workspace::markdown::events;
use runecho_workspace::text::is_among;

use crate::claims::reference::Reference;
use crate::claims::spelling::{identifiers, is_name_char};

/// How much of an endless sentence is kept on either side of a reference.
const MAX_SIDE_BYTES: usize = 400;

#[derive(Debug, Default)]
pub(crate) struct Prose {
    pub(crate) mentions: Vec<Mention>,
    /// The names in code blocks, which are examples and proposals as often as quotations, and
    /// the blanks that the reader is to fill in.
    pub(crate) shown: HashSet<String>,
}

#[derive(Debug)]
pub(crate) struct Mention {
    pub(crate) reference: Reference,
    pub(crate) setting: Setting,
    /// The sentence, in three pieces.
    pub(crate) before: String,
    pub(crate) written: String,
    pub(crate) after: String,
    /// The heading or the line ending in a colon that introduces its list, if it is in one.
    pub(crate) lead: String,
}

/// How a reference is set off from the words around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Setting {
    /// The name has backticks of its own, or the brackets of a call.
    Marked,
    /// The name is a piece of a longer span of code.
    Embedded,
    Bare,
}

/// A paragraph, heading, list item or table row.
#[derive(Default)]
struct Block {
    text: String,
    code_spans: Vec<Range<usize>>,
}

impl Prose {
    pub(crate) fn read(markdown: &str) -> Self {
        let (mut prose, mut block) = (Self::default(), Block::default());
        let (mut lead, mut list_depth, mut is_in_code_block) = (String::new(), 0, false);
        for (event, _) in events(markdown) {
            match event {
                Event::Text(code) if is_in_code_block => {
                    prose.shown.extend(identifiers(&code).map(str::to_owned));
                }
                Event::Text(text) => block.text.push_str(&text),
                Event::Code(code) => {
                    prose.shown.extend(blanks(&code).map(str::to_owned));
                    let start = block.text.len();
                    block.text.extend(["`", &code, "`"]);
                    block.code_spans.push(start..block.text.len());
                }
                Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::TableCell) => {
                    block.text.push(' ');
                }
                Event::Start(Tag::CodeBlock(_) | Tag::List(_) | Tag::Paragraph)
                | Event::End(
                    TagEnd::CodeBlock
                    | TagEnd::List(_)
                    | TagEnd::Paragraph
                    | TagEnd::Heading(_)
                    | TagEnd::Item
                    | TagEnd::TableHead
                    | TagEnd::TableRow,
                ) => {
                    let ended = std::mem::take(&mut block);
                    prose.mentions.extend(ended.mentions(if list_depth > 0 { &lead } else { "" }));
                    if list_depth == 0 && !ended.text.is_empty() {
                        ended.sentence_before(ended.text.len()).clone_into(&mut lead);
                    }
                    is_in_code_block = matches!(event, Event::Start(Tag::CodeBlock(_)));
                    list_depth += i32::from(matches!(event, Event::Start(Tag::List(_))));
                    list_depth -= i32::from(matches!(event, Event::End(TagEnd::List(_))));
                }
                _ => {}
            }
        }
        prose
    }
}

impl Mention {
    pub(crate) fn sentence(&self) -> String {
        [&*self.before, &self.written, &self.after].concat()
    }
}

impl Block {
    fn mentions(&self, lead: &str) -> Vec<Mention> {
        let mention = |reference, place: &Range<usize>, setting| Mention {
            reference,
            setting,
            before: self.sentence_before(place.start).to_owned(),
            written: self.text[place.clone()].to_owned(),
            after: self.sentence_after(place.end).to_owned(),
            lead: lead.to_owned(),
        };
        let (mut found, mut at) = (Vec::new(), 0);
        for span in self.code_spans.iter().map(Some).chain([None]) {
            let plain = &self.text[at..span.map_or(self.text.len(), |span| span.start)];
            for (start, word) in bare_words(plain) {
                let place = at + start..at + start + word.len();
                let setting = if word.ends_with("()") { Setting::Marked } else { Setting::Bare };
                found.extend(Reference::in_prose(word).map(|it| mention(it, &place, setting)));
            }
            let Some(span) = span else { break };
            let code = &self.text[span.start + 1..span.end - 1];
            let whole = Reference::in_code(code);
            let arguments = code.split_once(['(', '<']).unwrap_or_default().1;
            let rest = if whole.is_some() { arguments } else { code };
            let rest = rest.replace(['(', '<', '>'], " ");
            found.extend(whole.clone().map(|it| mention(it, span, Setting::Marked)));
            if code.len() <= MAX_SIDE_BYTES {
                for (_, word) in bare_words(&rest) {
                    let piece = Reference::in_prose(word).filter(|it| Some(it) != whole.as_ref());
                    found.extend(piece.map(|it| mention(it, span, Setting::Embedded)));
                }
            }
            at = span.end;
        }
        found
    }

    fn sentence_before(&self, end: usize) -> &str {
        let from = self.text.floor_char_boundary(end.saturating_sub(MAX_SIDE_BYTES));
        let stop = (from..end.saturating_sub(1)).rev().find(|&at| self.ends_sentence(at));
        self.text[stop.map_or(from, |at| at + 1)..end].trim_start()
    }

    fn sentence_after(&self, start: usize) -> &str {
        let to = self.text.floor_char_boundary(start + MAX_SIDE_BYTES);
        &self.text[start..(start..to).find(|&at| self.ends_sentence(at)).map_or(to, |at| at + 1)]
    }

    fn ends_sentence(&self, at: usize) -> bool {
        matches!(self.text.as_bytes()[at..], [b'.' | b'!' | b'?', b' ', ..])
            && !is_among(self.text[..at].rsplit([' ', '(']).next().unwrap_or(""), "e.g i.e vs")
    }
}

/// The names in `{name}`, `<name>` and `<name.py>`, but not in `Vec<Item>` or `cart::{Item}`.
fn blanks(code: &str) -> impl Iterator<Item = &str> {
    code.match_indices(['{', '<']).filter_map(|(at, _)| {
        let opened = &code[at + 1..];
        let (inside, rest) = opened.split_at(opened.find(|c| !is_name_char(c) && c != '.')?);
        let rest = rest.strip_prefix(['}', '>'])?;
        let is_attached = code[..at].ends_with(is_name_char) || code[..at].ends_with("::");
        if !is_attached && !rest.starts_with("::") { identifiers(inside).next() } else { None }
    })
}

/// Returns each word and its offset, without the punctuation around it but with the brackets of a call.
fn bare_words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let pieces = text.split_inclusive(|c| " —[]{},|'\"“”‘’".contains(c));
    pieces.scan(0, |at, piece| {
        let word = piece.trim_start_matches(['(', '*']);
        let start = *at + piece.len() - word.len();
        *at += piece.len();
        let end = if word.contains('(') { "_()" } else { "_" };
        Some((start, word.trim_end_matches(|c: char| !c.is_alphanumeric() && !end.contains(c))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_after_many_open_brackets_are_found() {
        let code = "<".repeat(50_000) + " <name>";
        assert_eq!(blanks(&code).collect::<Vec<_>>(), ["name"]);
    }
}
