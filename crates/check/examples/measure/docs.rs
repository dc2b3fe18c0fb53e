//! A package's docs as Markdown, and what its other files hold.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use ignore::WalkBuilder;
use regex_lite::Regex;

#[derive(Default)]
pub(crate) struct Package {
    pub(crate) pages: Vec<String>,
    pub(crate) file_names: HashSet<String>,
    /// Every word of every path, and of every file that is no page.
    pub(crate) words: HashSet<String>,
}

impl Package {
    pub(crate) fn read(root: &Path) -> Result<Self> {
        // These describe other versions than the one at hand.
        let history = Regex::new("(?i)change|history|news|release|migrat|upgrad")?;
        let mut package = Self::default();
        let mut walk = WalkBuilder::new(root);
        walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp);
        for entry in walk.build().flatten().filter(|entry| entry.path().is_file()) {
            let path = entry.path().strip_prefix(root)?.to_string_lossy();
            let text = String::from_utf8_lossy(&fs_err::read(entry.path())?).into_owned();
            package.file_names.insert(entry.file_name().to_string_lossy().into_owned());
            package.learn(&path);
            match path.rsplit('.').next() {
                Some("md" | "rst") if history.is_match(&path) => {}
                Some("md") => package.pages.push(text),
                Some("rst") => package.pages.push(markdown_of_rst(&text)?),
                _ => package.learn(&text),
            }
        }
        Ok(package)
    }

    fn learn(&mut self, text: &str) {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.words.extend(words.map(str::to_owned));
    }
}

/// Literal blocks become fences and roles become code. Directives, page links and bare
/// interpreter sessions are dropped.
fn markdown_of_rst(rst: &str) -> Result<String> {
    let opens_code = Regex::new(r"^\.\. \S*(code|example|run|doctest|toctree)|^[^.].*::$|^::$")?;
    let (mut markdown, mut code_deeper_than) = (String::new(), None);
    for line in rst.lines() {
        let text = line.trim();
        let indent = line.len() - line.trim_start().len();
        if code_deeper_than.take_if(|depth| !text.is_empty() && indent <= *depth).is_some() {
            markdown.push_str("```\n");
        }
        let is_markup =
            text.starts_with(".. ") || text.starts_with("~~~") || text.starts_with("```");
        let is_session = text.starts_with(">>> ") || text.starts_with("... ");
        let is_markup = is_markup || is_session && code_deeper_than.is_none();
        markdown.extend([if is_markup { "" } else { text }, "\n"]);
        if code_deeper_than.is_none() && opens_code.is_match(text) {
            markdown.push_str("```\n");
            code_deeper_than = Some(indent);
        }
    }
    let rewrites = [
        (r":(?:ref|doc|term|pep|rfc|issue|pr):`[^`]*`", "this page"),
        (r"`([^`<\n]*)(?:\s*<[^`>]*>)?`__?(\W)", "$1$2"),
        (r":[\w:]+:`(?:[^`<]*<)?[~.!]*([^`>]*)>?`", "`$1`"),
        (r"`(?:~\.?|[\w. ]+ <[~.]+)([\w.()]+)>?`", "`$1`"),
    ];
    rewrites.iter().try_fold(markdown, |text, (pattern, replacement)| {
        Ok(Regex::new(pattern)?.replace_all(&text, *replacement).into_owned())
    })
}
