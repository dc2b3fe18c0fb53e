//! Finds the first paragraph of a doc comment.
//!
//! The grammars are not linked here. They are not needed either, since a file's own comment stands
//! before any code, and the index gives the line of a declaration.

use runecho_ir::Language;

/// How far a comment is looked for, and read.
const MAX_LINES: usize = 200;
const FILE_TAGS: [&str; 4] = ["@fileoverview", "@file", "@overview", "@packageDocumentation"];
/// A comment with one of these is a legal notice or speaks to a tool.
const BOILERPLATE: [&str; 9] = [
    "copyright",
    "spdx-",
    "licensed ",
    "@license",
    "eslint",
    "@ts-",
    "<reference",
    "do not edit",
    ":nodoc:",
];

/// The comment with which `source` describes itself or its package.
pub(crate) fn of_file(language: Language, source: &str) -> Option<String> {
    let lines: Vec<_> = source.lines().take(MAX_LINES).map(str::trim).collect();
    match language {
        Language::Python => {
            let start = lines.iter().position(|it| !it.is_empty() && !it.starts_with('#'))?;
            docstring(&lines[start..])
        }
        Language::Rust => {
            let start =
                lines.iter().position(|it| it.starts_with("//!") || it.starts_with("/*!"))?;
            let is_code = |line: &&str| line.ends_with([';', '{']) && !line.starts_with('/');
            if lines[..start].iter().any(is_code) {
                return None;
            }
            if lines[start].starts_with("/*!") {
                return block_comment(&lines[start..]);
            }
            first_paragraph(lines[start..].iter().map_while(|line| line.strip_prefix("//!")))
        }
        Language::Go | Language::Java => {
            comment_above(&lines[..lines.iter().position(|it| it.starts_with("package "))?])
        }
        _ => file_overview(&lines),
    }
}

/// The comment on the declaration that starts at `line`, counted from 1.
pub(crate) fn of_declaration(language: Language, source: &str, line: usize) -> Option<String> {
    let skipped = line.saturating_sub(MAX_LINES);
    let lines: Vec<_> = source.lines().skip(skipped).take(2 * MAX_LINES).map(str::trim).collect();
    let (above, own) = lines.split_at_checked(line.checked_sub(skipped + 1)?)?;
    if language != Language::Python {
        return comment_above(above);
    }
    let is_header_end = |line: &&str| line.split('#').next().is_some_and(|it| it.contains(':'));
    docstring(&own[own.iter().position(is_header_end)? + 1..])
}

/// A `/** */` at the top is the file's own if a tag says so, or if no declaration follows it directly.
fn file_overview(lines: &[&str]) -> Option<String> {
    let is_preamble = |line: &str| {
        line.is_empty() || ["//", "#!", "'use ", "\"use "].iter().any(|it| line.starts_with(it))
    };
    let mut rest = lines;
    loop {
        rest = &rest[rest.iter().position(|line| !is_preamble(line))?..];
        if !rest[0].starts_with("/*") {
            return None;
        }
        let (comment, after) = rest.split_at(rest.iter().position(|it| it.contains("*/"))? + 1);
        let is_tagged =
            |line: &&str| FILE_TAGS.iter().chain(&["@module"]).any(|it| line.contains(it));
        let stands_alone =
            after.first().is_none_or(|it| it.is_empty() || it.starts_with("import "));
        if comment[0].starts_with("/**")
            && (stands_alone || comment.iter().any(is_tagged))
            && let Some(text) = block_comment(comment)
        {
            return Some(text);
        }
        rest = after;
    }
}

/// The comment that ends `lines`, before any attributes and directives.
fn comment_above(lines: &[&str]) -> Option<String> {
    let is_attribute =
        |line: &str| ["@", "#[", "[", "//go:", "//nolint"].iter().any(|it| line.starts_with(it));
    let lines = &lines[..=lines.iter().rposition(|line| !is_attribute(line))?];
    let last = lines.last()?;
    if last.ends_with("*/") {
        return block_comment(&lines[lines.iter().rposition(|it| it.starts_with("/*"))?..]);
    }
    let mark = ["///", "//", "# "].into_iter().find(|mark| last.starts_with(mark))?.trim_end();
    let start = lines.iter().rposition(|it| !it.starts_with(mark)).map_or(0, |at| at + 1);
    first_paragraph(lines[start..].iter().map(|line| &line[mark.len()..]))
}

fn block_comment(lines: &[&str]) -> Option<String> {
    let text = lines.join("\n");
    let (inside, _) = text.strip_prefix("/*")?.split_once("*/")?;
    first_paragraph(inside.lines().map(|line| line.trim_start_matches(['*', '!'])))
}

fn docstring(lines: &[&str]) -> Option<String> {
    let text = lines.join("\n");
    let text = text.trim_start_matches(['r', 'u']);
    let quotes = ["\"\"\"", "'''"].into_iter().find(|quotes| text.starts_with(quotes))?;
    first_paragraph(text[quotes.len()..].split_once(quotes)?.0.lines())
}

/// The first paragraph that is not a title, on one line.
fn first_paragraph<'a>(lines: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut paragraph = Vec::new();
    for line in lines.map(str::trim) {
        let line = FILE_TAGS.iter().find_map(|tag| line.strip_prefix(tag)).unwrap_or(line).trim();
        let is_underline = line.len() > 2 && line.chars().all(|c| "=-~*".contains(c));
        let is_decoration = ["# ", "[![", "![", "@module"].iter().any(|it| line.starts_with(it));
        if is_underline {
            paragraph.clear();
        } else if line.starts_with("```")
            || line.starts_with(['@', ':']) && !is_decoration && !line.contains('`')
        {
            break;
        } else if !line.is_empty() && !is_decoration {
            paragraph.push(line);
        } else if !paragraph.is_empty() {
            break;
        }
    }
    let text = without_inline_tags(&paragraph.join(" "));
    let lowercase = text.to_lowercase();
    if text.is_empty() || BOILERPLATE.iter().any(|it| lowercase.contains(it)) {
        return None;
    }
    Some(text)
}

/// Rewrites `{@code x}` and `{@link x}` as code spans, and removes the tags that only wrap a comment.
fn without_inline_tags(text: &str) -> String {
    let mut pieces = text.split("{@");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(' ').and_then(|(_, rest)| rest.split_once('}')) {
            Some((name, rest)) => plain.extend(["`", name, "`", rest]),
            None => plain.extend(["{@", piece]),
        }
    }
    for tag in ["<p>", "</p>", "<summary>", "</summary>"] {
        plain = plain.replace(tag, "");
    }
    plain.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_comment_is_told_from_other_comments() {
        for (language, source, expected) in [
            (
                Language::Rust,
                "// Legal\n//! # Title\n//!\n//! One\n//! two.\n//!\n//! More.",
                "One two.",
            ),
            (Language::Rust, "mod inner {\n//! Inner.\n}", ""),
            (Language::Go, "// Copyright A\n\n// Package a adds.\npackage a", "Package a adds."),
            (Language::Go, "// Copyright A\npackage a", ""),
            (
                Language::Java,
                "/**\n * Has {@link Cart}.\n * @since 1\n */\n@Safe\npackage a;",
                "Has `Cart`.",
            ),
            (Language::Python, "#!/bin/python\nr'''\ncart\n~~~~\n\nCarts.\n'''", "Carts."),
            (Language::Python, "x = 1\n\"\"\"Not the file's.\"\"\"", ""),
            (Language::TypeScript, "/* Legal */\n/** @file Carts. */\nlet a", "Carts."),
            (Language::TypeScript, "/** Adds. */\nexport function add() {}", ""),
        ] {
            assert_eq!(of_file(language, source).unwrap_or_default(), expected, "{source}");
        }
    }
}
