//! What a doc already explains outside its reference section, which need not be said twice.

use pulldown_cmark::{Event, Tag, TagEnd};
use runecho_workspace::markdown;
use runecho_workspace::text::is_among;

use crate::manifests::{Activity, Command};

const BUILD_HEADINGS: [&str; 5] =
    ["build", "building", "how to build", "compiling", "development setup"];
const TEST_HEADINGS: [&str; 6] =
    ["test", "tests", "testing", "running tests", "running the tests", "how to test"];
const LAYOUT_HEADINGS: [&str; 5] = ["layout", "structure", "architecture", "modules", "packages"];
const LAYOUT_QUALIFIERS: [&str; 7] =
    ["project", "repository", "repo", "directory", "folder", "code", "source"];

#[derive(Debug, Default)]
pub(crate) struct Coverage {
    /// Whether the doc has text besides its headings.
    pub(crate) has_introduction: bool,
    /// The doc's headings, in lower case and without punctuation.
    headings: Vec<String>,
    /// Each command in the doc, as its [`essential_words`].
    code_lines: Vec<String>,
}

impl Coverage {
    pub(crate) fn of(text: &str) -> Self {
        let (mut coverage, mut is_in_code) = (Self::default(), false);
        for (event, range) in markdown::events(text) {
            match event {
                Event::Start(Tag::Heading { .. }) => {
                    let words = text[range].split(|c: char| !c.is_alphabetic());
                    let words: Vec<_> = words.filter(|it| !it.is_empty()).collect();
                    coverage.headings.push(words.join(" ").to_lowercase());
                }
                Event::Start(Tag::Paragraph) => coverage.has_introduction = true,
                Event::Start(Tag::CodeBlock(_)) => is_in_code = true,
                Event::End(TagEnd::CodeBlock) => is_in_code = false,
                Event::Code(code) => coverage.add_code(&code),
                Event::Text(code) if is_in_code => coverage.add_code(&code),
                _ => {}
            }
        }
        coverage
    }

    /// Whether the doc has a heading for `activity`, or shows one of the `commands` for it.
    pub(crate) fn explains(&self, activity: Activity, commands: &[Command]) -> bool {
        let has_heading = self.headings.iter().any(|heading| {
            let mut topics = heading.split(" and ");
            match activity {
                Activity::SetUp | Activity::Build => {
                    heading.ends_with("from source")
                        || topics.any(|it| BUILD_HEADINGS.contains(&it))
                }
                Activity::Test => topics.any(|it| TEST_HEADINGS.contains(&it)),
                _ => false,
            }
        });
        let mut own = commands.iter().filter(|command| command.activity == activity);
        has_heading || activity != Activity::Other && own.any(|command| self.shows(&command.line))
    }

    /// Whether the doc has the command `line`, perhaps with other flags.
    pub(crate) fn shows(&self, line: &str) -> bool {
        let wanted = essential_words(line.rsplit("&&").next().unwrap_or(line));
        // With a further word, `npm install` installs something else.
        let may_go_on = !wanted.ends_with(" install ");
        self.code_lines.iter().any(|it| *it == wanted || may_go_on && it.starts_with(&wanted))
    }

    pub(crate) fn explains_layout(&self) -> bool {
        self.headings.iter().any(|heading| {
            let topic = match heading.split_once(' ') {
                Some((first, rest)) if LAYOUT_QUALIFIERS.contains(&first) => rest,
                _ => heading,
            };
            LAYOUT_HEADINGS.contains(&topic)
        })
    }

    fn add_code(&mut self, code: &str) {
        self.code_lines.extend(code.split(['\n', '&', ';']).map(essential_words));
    }
}

/// The words that tell one command from another, each between spaces.
fn essential_words(line: &str) -> String {
    let mut essential = String::from(" ");
    for word in line.split_whitespace().take_while(|word| !word.starts_with('#')) {
        let is_option = word.starts_with('-') || word.contains('=');
        if !is_option && !is_among(word, "$ run ./... python python3 uv poetry") {
            essential.extend([word, " "]);
        }
    }
    essential
}
