//! The fuzz targets for marked sections, and for the facts that are read from a project's files.

use pulldown_cmark::{Event, Tag, TagEnd};
use runecho_fuzz::fuzz;
use runecho_ir::Language;
use runecho_workspace::markdown;

use crate::coverage::Coverage;
use crate::facts::doc_comment;
use crate::inline::{code, sentence};
use crate::manifests::{jvm, task_files};
use crate::page::{Basis, Page, Part};

const WORDS: [&str; 10] =
    ["```\n", "~~~", "    ", "> ", "- ", "## ", "<!--", "-->", "\r\n", "<div>\n"];
const PARTS: [Part; 3] = [Part::Prose, Part::Reference, Part::Changes];

#[test]
fn marked_sections() {
    let marked = |name| {
        format!(
            "<!-- ai-document:{name} structure=a -->\n\n## Old\n\n<!-- /ai-document:{name} -->\n"
        )
    };
    let seeds = [
        "# Log\n\nIntro\n## 1.0\n- First".to_owned(),
        format!("# Shop\n{}Mine\n{}", marked("prose"), marked("reference")),
        format!("Mine\n```\n{}```\n{}## 1.0\n", marked("prose"), marked("changes")),
    ];
    let basis = Basis { structure: "b".to_owned(), diff: None };
    fuzz(&seeds, &WORDS, |text| {
        let Ok(page) = Page::parse(text.to_owned()) else { return };
        for part in PARTS {
            let written = match part {
                Part::Changes => page.with_entry(&basis, "## Today", "- New"),
                _ => page.with(part, &basis, "New"),
            };
            let Ok(written) = written else { continue };
            assert_eq!(written.basis(part).as_ref(), Some(&basis));
            assert_eq!(outside(&written, part), outside(&page, part));
            if part == Part::Changes {
                assert!(
                    written
                        .body(part)
                        .ends_with(page.body(part).trim_start_matches("## Today").trim())
                );
            } else {
                assert!(!written.is_edited(part));
                assert_eq!(written.with(part, &basis, "New").unwrap().text, written.text);
            }
            for other in PARTS.into_iter().filter(|other| *other != part) {
                assert_eq!(written.body(other), page.body(other));
            }
        }
    });
}

#[test]
fn project_facts() {
    let seeds = [
        "//! # A\n//! Has [`b`] and <i>c</i>. More\n/// D\n#[e]\nstruct F;",
        "/** @file Has {@link A} &amp; ![b](c) */\n\n// Package d\npackage d",
        "r\"\"\"1. :class:`~a` __b__\"\"\"\nclass C:\n    '''D'''",
        ".PHONY: a\n# A\na: b ## C\nifdef D\nendif\n[private]\n@e f='g':",
        "desc 'A'\ntask :b do\nRake::TestTask.new(:c)\ntest {\n  api(project(\":d\"))\n}",
    ];
    let words =
        ["<!-- /ai-document:reference -->", "```", "`", "*/", "/**", "&#10;", "- ", "]", "<b>"];
    let languages = [Language::Go, Language::Python, Language::Rust, Language::TypeScript];
    fuzz(&seeds, &words, |text| {
        let mut found = vec![text.to_owned()];
        for language in languages {
            found.extend(doc_comment::of_file(language, text));
            found.extend(doc_comment::of_declaration(language, text, text.len() % 6));
        }
        for read in [task_files::make_targets, task_files::just_recipes, task_files::rake_tasks] {
            assert!(read(text).iter().all(|task| !task.name.contains(char::is_whitespace)));
        }
        assert!(jvm::gradle_dependencies(text).iter().all(|name| !name.contains(':')));
        assert!(Coverage::of(&format!("`make all`\n\n{text}")).has_introduction);
        for text in found {
            assert_is_only_text(&sentence(&text));
            assert_is_only_text(&format!("{}: {}", code(&format!("a{text}")), sentence(&text)));
        }
    });
}

fn assert_is_only_text(line: &str) {
    assert!(!line.contains(['\n', '\r']), "{line:?}");
    for (event, _) in markdown::events(line) {
        let is_paragraph =
            matches!(event, Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph));
        assert!(
            is_paragraph || matches!(event, Event::Text(_) | Event::Code(_)),
            "{line}: {event:?}"
        );
    }
}

/// The lines that are not `part`'s. A new section may bring blank ones.
fn outside(page: &Page, part: Part) -> Vec<String> {
    let text = page.without(part, "");
    let lines = text.lines().map(|line| line.trim_end_matches('\r'));
    lines.filter(|it| !it.is_empty()).map(str::to_owned).collect()
}
