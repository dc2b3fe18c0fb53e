//! The fuzz target for marked sections.

use runecho_fuzz::fuzz;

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

/// The lines that are not `part`'s. A new section may bring blank ones.
fn outside(page: &Page, part: Part) -> Vec<String> {
    let text = page.without(part);
    let lines = text.lines().map(|line| line.trim_end_matches('\r'));
    lines.filter(|it| !matches!(*it, "" | "[YOUR SECTION]")).map(str::to_owned).collect()
}
