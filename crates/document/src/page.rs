//! A doc's text and its marked sections. An edit replaces one range, so all else keeps its bytes.

use std::fmt::Write;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use pulldown_cmark::{Event, HeadingLevel, Tag};
use runecho_workspace::markdown;
use serde::{Deserialize, Serialize};

use crate::outline::short_hash;

#[derive(Debug, Clone)]
pub(crate) struct Page {
    pub(crate) text: String,
    sections: Vec<Section>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// The model's.
    Prose,
    /// The facts that the project's files state.
    Reference,
    /// A changelog's entries, which are only ever added to.
    Changes,
}

#[derive(Debug, Clone)]
struct Section {
    part: Part,
    /// The offset at which the line of the opening marker starts.
    start: usize,
    /// The lines between the markers.
    body: Range<usize>,
}

/// What a section was written from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) structure: String,
    /// The hash of an `--ir-diff`.
    pub(crate) diff: Option<String>,
}

enum Marker {
    Opening(Part),
    Closing(Part),
}

impl Page {
    pub(crate) fn parse(text: String) -> Result<Self> {
        let is_code = |event: &Event<'_>| matches!(event, Event::Start(Tag::CodeBlock(_)));
        let examples: Vec<_> = ranges_of(&text, is_code).collect();
        let (mut sections, mut open) = (Vec::<Section>::new(), None::<(Section, usize)>);
        let mut end = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let start = end;
            end += line.len();
            let is_example = || examples.iter().any(|it| it.start < end && start < it.end);
            let Some(marker) = Marker::on(line) else { continue };
            if is_example() {
                continue;
            }
            match (marker, &open) {
                (Marker::Closing(part), Some((section, _))) if part == section.part => {
                    sections.push(Section { body: section.body.start..start, ..*section });
                    open = None;
                }
                (_, Some(_)) => break,
                (Marker::Closing(_), None) => {
                    bail!(
                        "line {number} closes a section that nothing opens; restore the opening marker, or remove this one"
                    )
                }
                (Marker::Opening(part), None) => {
                    let is_first = sections.iter().all(|section| section.part != part);
                    ensure!(
                        is_first,
                        "line {number} opens a second `{}` section; remove one",
                        part.name()
                    );
                    open = Some((Section { part, start, body: end..end }, number));
                }
            }
        }
        if let Some((Section { part, .. }, number)) = open {
            bail!("the section at line {number} has no end; put `{}` after it", part.closing());
        }
        Ok(Self { text, sections })
    }

    pub(crate) fn has(&self, part: Part) -> bool {
        self.section(part).is_some()
    }

    pub(crate) fn is_marked(&self) -> bool {
        !self.sections.is_empty()
    }

    /// Returns a section's text, with LF line ends and no blank lines around it. It is empty if there is no
    /// such section.
    pub(crate) fn body(&self, part: Part) -> String {
        self.raw_body(part).trim().replace("\r\n", "\n")
    }

    /// Returns the page's text with `placeholder` in place of the section `part` and its markers.
    pub(crate) fn without(&self, part: Part, placeholder: &str) -> String {
        let Some(Section { start, body, .. }) = self.section(part) else {
            return self.text.clone();
        };
        let after = self.text[body.end..].split_once('\n').unwrap_or_default().1;
        [&self.text[..*start], placeholder, after].concat()
    }

    pub(crate) fn basis(&self, part: Part) -> Option<Basis> {
        let diff = self.field(part, "diff").map(str::to_owned);
        Some(Basis { structure: self.field(part, "structure")?.to_owned(), diff })
    }

    /// Whether the section has text that is not what was generated.
    pub(crate) fn is_edited(&self, part: Part) -> bool {
        let body = self.raw_body(part);
        !body.trim().is_empty() && self.field(part, "text") != Some(&text_hash(body))
    }

    /// Returns the page with `text` as the section `part`.
    pub(crate) fn with(&self, part: Part, basis: &Basis, text: &str) -> Result<Self> {
        let body = self.with_own_line_ends(&format!("\n{text}\n\n"));
        self.splice(part, &format!("{} text={}", basis.fields(), text_hash(text)), &body)
    }

    /// Returns the page with `items` first under `heading`, at the top of its changes.
    pub(crate) fn with_entry(&self, basis: &Basis, heading: &str, items: &str) -> Result<Self> {
        let old = self.raw_body(Part::Changes);
        let top = self.with_own_line_ends(&format!("\n{heading}\n\n"));
        let items = self.with_own_line_ends(&format!("{items}\n"));
        let body = match old.strip_prefix(&top) {
            _ if items.trim().is_empty() => old.to_owned(),
            Some(earlier) => [&top, &items, earlier].concat(),
            None if old.starts_with(['\r', '\n']) => [&top, &items, old].concat(),
            None => [&top, &items, &self.with_own_line_ends("\n"), old].concat(),
        };
        self.splice(Part::Changes, &basis.fields(), &body)
    }

    fn splice(&self, part: Part, fields: &str, body: &str) -> Result<Self> {
        let opening =
            self.with_own_line_ends(&format!("<!-- ai-document:{} {fields} -->\n", part.name()));
        let mut text = self.text.clone();
        if let Some(section) = self.section(part) {
            text.replace_range(section.start..section.body.end, &(opening + body));
        } else {
            let at = self.place_for(part);
            let ending = text[..at].bytes().rev().filter(|&byte| byte != b'\r').take(2);
            let blank = match text[..at].chars().last() {
                None => 2,
                Some('\n') => ending.take_while(|&byte| byte == b'\n').count(),
                Some(_) => 0,
            };
            let gap = if at < text.len() { "\n" } else { "" };
            let before = self.with_own_line_ends(&"\n".repeat(2 - blank));
            let closing = self.with_own_line_ends(&format!("{}\n{gap}", part.closing()));
            text.insert_str(at, &[&before, &opening, body, &closing].concat());
        }
        let count = self.sections.len() + usize::from(!self.has(part));
        let is_intact = |it: &Self| it.sections.len() == count && it.raw_body(part) == body;
        let page = Self::parse(text).ok().filter(is_intact);
        page.context("a code block that is not closed would hide the section's markers")
    }

    /// Prose comes before the reference, and new changes before old ones.
    fn place_for(&self, part: Part) -> usize {
        let is_entry = |event: &Event<'_>| matches!(event, Event::Start(Tag::Heading { level, .. }) if *level > HeadingLevel::H1);
        let is_free = |at: &usize| {
            (*at == 0 || self.text[..*at].ends_with('\n'))
                && !self.sections.iter().any(|it| it.body.contains(at))
        };
        let place = match part {
            Part::Prose => self.section(Part::Reference).map(|it| it.start),
            Part::Changes => ranges_of(&self.text, is_entry).map(|it| it.start).find(is_free),
            Part::Reference => None,
        };
        place.unwrap_or(self.text.len())
    }

    fn section(&self, part: Part) -> Option<&Section> {
        self.sections.iter().find(|section| section.part == part)
    }

    fn raw_body(&self, part: Part) -> &str {
        self.section(part).map_or("", |section| &self.text[section.body.clone()])
    }

    fn field(&self, part: Part, name: &str) -> Option<&str> {
        let section = self.section(part)?;
        let mut words = self.text[section.start..section.body.start].split_whitespace();
        words.find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    fn with_own_line_ends(&self, text: &str) -> String {
        let is_crlf = self.text.split('\n').next().is_some_and(|first| first.ends_with('\r'));
        if is_crlf { text.replace('\n', "\r\n") } else { text.to_owned() }
    }
}

impl Part {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Prose => "prose",
            Self::Reference => "reference",
            Self::Changes => "changes",
        }
    }

    fn closing(self) -> String {
        format!("<!-- /ai-document:{} -->", self.name())
    }
}

impl Basis {
    fn fields(&self) -> String {
        let mut fields = format!("structure={}", self.structure);
        if let Some(diff) = &self.diff {
            _ = write!(fields, " diff={diff}");
        }
        fields
    }
}

impl Marker {
    fn on(line: &str) -> Option<Self> {
        let comment = line.trim().strip_prefix("<!--")?.strip_suffix("-->")?;
        // Two comments with text between them are a person's line.
        if comment.contains("-->") {
            return None;
        }
        let first = comment.split_whitespace().next()?;
        let (prefix, name) = first.split_once(':')?;
        let parts = [Part::Prose, Part::Reference, Part::Changes];
        let part = parts.into_iter().find(|part| part.name() == name)?;
        match prefix {
            "ai-document" => Some(Self::Opening(part)),
            "/ai-document" => Some(Self::Closing(part)),
            _ => None,
        }
    }
}

/// Whether a closing marker after `text` would be seen.
pub(crate) fn can_hold(text: &str) -> bool {
    let empty = Page { text: String::new(), sections: Vec::new() };
    empty.with(Part::Prose, &Basis::default(), text).is_ok()
}

pub(crate) fn is_marker(line: &str) -> bool {
    Marker::on(line).is_some()
}

/// Returns a hash of `text` without its white space, which git and formatters change.
pub(crate) fn text_hash(text: &str) -> String {
    short_hash(text.split_whitespace().collect::<String>())
}

fn ranges_of(
    text: &str,
    select: impl Fn(&Event<'_>) -> bool,
) -> impl Iterator<Item = Range<usize>> {
    markdown::events(text).filter(move |(event, _)| select(event)).map(|(_, range)| range)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_starts_a_line_even_after_a_lone_carriage_return() {
        let basis = Basis { structure: "a".to_owned(), diff: None };
        let page = Page::parse("# Shop\n\n\r".to_owned()).unwrap();
        assert!(page.with(Part::Prose, &basis, "New").unwrap().text.contains("\n<!-- ai-document"));
    }

    const OPEN: &str = "<!-- ai-document:prose -->\n";
    const CLOSE: &str = "<!-- /ai-document:prose -->\n";

    fn page(text: &str) -> Page {
        Page::parse(text.to_owned()).unwrap()
    }

    fn basis() -> Basis {
        Basis { structure: "abc".into(), diff: None }
    }

    #[test]
    fn markers_in_examples_are_text() {
        for example in [
            format!("```\n{OPEN}```\n"),
            format!("~~~~md\n```\n{OPEN}{CLOSE}~~~~\n"),
            format!("Like so:\n\n    {OPEN}"),
            format!("- Like so:\n\n  ```\n  {CLOSE}  ```\n"),
            format!("> {OPEN}"),
            format!("`{}`", OPEN.trim()),
            format!("{} mine {CLOSE}", OPEN.trim()),
        ] {
            assert!(!page(&example).is_marked(), "{example}");
            let written = page(&example).with(Part::Prose, &basis(), "New").unwrap();
            assert!(written.text.starts_with(&example) && written.body(Part::Prose) == "New");
        }
    }

    #[test]
    fn broken_markers_are_reported_with_their_line() {
        for (text, complaint) in [
            (format!("A\n{OPEN}Mine\n"), "line 2 has no end"),
            (format!("{OPEN}Mine\n{OPEN}{CLOSE}"), "line 1 has no end"),
            (format!("{OPEN}Mine\n<!-- /ai-document:reference -->"), "line 1 has no end"),
            (format!("Mine\n{CLOSE}"), "line 2 closes"),
            (format!("{OPEN}{CLOSE}{OPEN}{CLOSE}"), "line 3 opens a second"),
        ] {
            let error = Page::parse(text).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }

    #[test]
    fn an_open_code_block_is_refused_on_either_side() {
        assert!(page("```\ncode").with(Part::Prose, &basis(), "New").is_err());
        assert!(page("# A\n").with(Part::Prose, &basis(), "```\ncode").is_err());
    }

    #[test]
    fn rewrapping_is_no_edit() {
        let text = page("").with(Part::Prose, &basis(), "One two\nthree.").unwrap().text;
        let is_edited = |from, to| page(&text.replace(from, to)).is_edited(Part::Prose);
        assert!(!is_edited("\n", "\r\n") && !is_edited("two\n", "two "));
        assert!(!is_edited("One two\nthree.", ""));
        assert!(is_edited("three.", "three!"));
        assert!(page(&format!("{OPEN}Mine\n{CLOSE}")).is_edited(Part::Prose));
    }

    #[test]
    fn entries_go_on_top_and_share_their_day() {
        let mut log = page("# Log\n\nIntro\n## 1.0\n- First");
        for (day, item) in [("## Mon", "- a"), ("## Tue", "- b"), ("## Tue", "- c")] {
            log = log.with_entry(&basis(), day, item).unwrap();
        }
        assert_eq!(
            log.text,
            "# Log\n\nIntro\n\n<!-- ai-document:changes structure=abc -->\n\n## Tue\n\n- c\n- b\n\n\
             ## Mon\n\n- a\n\n<!-- /ai-document:changes -->\n\n## 1.0\n- First"
        );
    }

    #[test]
    fn writing_again_changes_no_line_ends() {
        let write = |page: Page| page.with(Part::Prose, &basis(), "New").unwrap();
        let once = write(page("# Log\r"));
        assert_eq!(write(once.clone()).text, once.text);
    }
}
