//! Finds the words in which a file or a folder describes itself.

use pulldown_cmark::{Event, HeadingLevel, Tag};
use runecho_ir::Language;
use runecho_workspace::markdown;

use super::doc_comment;
use crate::project_files::{ProjectFiles, folder_and_name};

/// The files whose comment describes their folder, best first.
const FOLDER_HEADS: &str = "package-info.java lib.rs mod.rs src/lib.rs main.rs src/main.rs \
    __init__.py index.ts index.tsx index.js src/index.ts src/index.tsx src/index.js doc.go";
/// Any file of a Go package may have the package's comment.
const MAX_GO_FILES: usize = 100;

pub(super) fn of_file(files: &ProjectFiles<'_>, path: &str) -> Option<String> {
    let (language, name) = (Language::of(path.as_ref())?, folder_and_name(path).1);
    let text = doc_comment::of_file(language, &files.read(path)?)?;
    let is_about_package = match language {
        Language::Java => name == "package-info.java",
        Language::Go => {
            matches!(name, "doc.go" | "main.go")
                || text.starts_with("Package ")
                || text.starts_with("Command ")
        }
        _ => true,
    };
    if is_about_package { Some(text) } else { None }
}

pub(super) fn of_folder(files: &ProjectFiles<'_>, folder: &str) -> Option<String> {
    let heads = FOLDER_HEADS.split(' ').map(|name| format!("{folder}{name}"));
    let rust_head = format!("{}.rs", folder.trim_end_matches('/'));
    let go_files = files.below(folder).filter(|path| {
        folder_and_name(path).0 == folder
            && Language::of(path.as_ref()) == Some(Language::Go)
            && !path.ends_with("_test.go")
    });
    let go_files = go_files.take(MAX_GO_FILES).map(str::to_owned);
    heads.chain([rust_head]).chain(go_files).find_map(|path| of_file(files, &path))
}

/// The opening paragraph of the README in `folder`, if a person wrote one.
pub(super) fn of_readme(files: &ProjectFiles<'_>, folder: &str) -> Option<String> {
    let text = files.read(&format!("{folder}README.md"))?;
    let text = text.split("<!-- ai-document:").next()?;
    for (event, range) in markdown::events(text) {
        let source = text[range].trim();
        match event {
            Event::Start(Tag::Heading { level, .. }) if level > HeadingLevel::H1 => break,
            Event::Start(Tag::Paragraph) if !source.contains("![") => {
                // A paragraph that is no sentence leads on to an example.
                return if source.ends_with('.') { Some(source.to_owned()) } else { None };
            }
            _ => {}
        }
    }
    None
}
