//! A Markdown file, taken apart as GitHub reads it.

use std::fs;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::checkout;

#[derive(Default)]
pub(super) struct Page {
    /// From the checkout's root.
    pub(super) path: String,
    pub(super) blocks: Vec<Block>,
    /// Inline code. Under a heading such as `ai-task …`, a table's first column has that in front.
    pub(super) spans: Vec<String>,
    pub(super) links: Vec<Link>,
    pub(super) anchors: Vec<String>,
}

pub(super) struct Block {
    pub(super) language: String,
    /// A fence that ends in `file=PATH` shows that file. GitHub does not print this.
    pub(super) file: Option<String>,
    pub(super) text: String,
}

pub(super) struct Link {
    pub(super) target: String,
    pub(super) is_in_table: bool,
}

impl Page {
    /// The README and docs/.
    pub(super) fn manual() -> Vec<Self> {
        Self::all_in(&["README.md", "docs"])
    }

    /// The manual, and what the agent is given to read.
    pub(super) fn all() -> Vec<Self> {
        Self::all_in(&["README.md", "docs", "skills", "agents", "crates/audit-loop/text"])
    }

    /// Whether it lies right in docs/.
    pub(super) fn is_guide(&self) -> bool {
        self.path.strip_prefix("docs/").is_some_and(|name| !name.contains('/'))
    }

    fn all_in(paths: &[&str]) -> Vec<Self> {
        let mut pages = Vec::new();
        for path in paths {
            let place = checkout(path);
            if place.is_dir() {
                for entry in fs::read_dir(place).unwrap() {
                    let name = entry.unwrap().file_name();
                    pages.extend(Self::all_in(&[&format!("{path}/{}", name.display())]));
                }
            } else if place.extension().is_some_and(|it| it == "md") {
                pages.push(Self::parse(path, &fs::read_to_string(place).unwrap()));
            }
        }
        pages.sort_by(|a, b| a.path.cmp(&b.path));
        pages
    }

    pub(super) fn parse(path: &str, markdown: &str) -> Self {
        let mut page = Self { path: path.to_owned(), ..Self::default() };
        let mut text = String::new();
        let mut table: Option<Table> = None;
        let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        for event in Parser::new_ext(markdown, options) {
            if let Some(table) = &mut table {
                table.follow(&event);
            }
            match event {
                Event::Start(Tag::Table(_)) => table = Some(Table::default()),
                Event::End(TagEnd::Table) => table = None,
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&text),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    page.blocks.push(Block::of(&kind));
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.last_mut().unwrap().text = std::mem::take(&mut text);
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(Link { target: dest_url.into(), is_in_table: table.is_some() });
                }
                Event::Code(code) => {
                    text.push_str(&code);
                    let prefix = table.as_ref().map_or("", Table::prefix);
                    page.spans.push(format!("{prefix}{code}"));
                }
                Event::Text(part) => text.push_str(&part),
                _ => {}
            }
        }
        page
    }

    /// A heading that comes again is numbered.
    fn add_anchor(&mut self, heading: &str) {
        let is_kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        let slug: String = heading.to_lowercase().chars().filter(is_kept).collect();
        let slug = slug.replace(' ', "-");
        let numbered = (1..=self.anchors.len()).map(|number| format!("{slug}-{number}"));
        let free = [slug.clone()].into_iter().chain(numbered).find(|it| !self.anchors.contains(it));
        self.anchors.extend(free);
    }
}

impl Block {
    fn of(kind: &CodeBlockKind<'_>) -> Self {
        let fence = match kind {
            CodeBlockKind::Fenced(fence) => fence.as_ref(),
            CodeBlockKind::Indented => "",
        };
        let (language, file) = match fence.split_once(" file=") {
            Some((language, file)) => (language, Some(file.to_owned())),
            None => (fence, None),
        };
        Self { language: language.to_owned(), file, text: String::new() }
    }
}

/// Where the parser is in a table.
#[derive(Default)]
struct Table {
    row: usize,
    column: usize,
    command: String,
}

impl Table {
    fn follow(&mut self, event: &Event<'_>) {
        match event {
            Event::Start(Tag::TableRow) => (self.row, self.column) = (self.row + 1, 0),
            Event::End(TagEnd::TableCell) => self.column += 1,
            Event::Code(code) if (self.row, self.column) == (0, 0) => {
                code.strip_suffix('…').unwrap_or_default().clone_into(&mut self.command);
            }
            _ => {}
        }
    }

    fn prefix(&self) -> &str {
        if self.row > 0 && self.column == 0 { &self.command } else { "" }
    }
}
