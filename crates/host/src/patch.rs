//! The files that an `apply_patch` call would change.

use runecho_workspace::tool_call::{Edit, Replacement};

const HEADERS: [&str; 4] = ["Add File:", "Update File:", "Delete File:", "Move to:"];

/// Returns the edits in `patch`, for a host that trims what `is_trimmed` from a path.
///
/// A header counts however it is indented: to miss one would be to miss a write.
pub(crate) fn edits(patch: &str, is_trimmed: fn(char) -> bool) -> Vec<Edit> {
    let is_space = |character: char| character.is_whitespace() || is_trimmed(character);
    let mut edits: Vec<Edit> = Vec::new();
    for line in patch.lines() {
        let header = line
            .trim_start_matches(is_space)
            .strip_prefix("***")
            .map(|it| it.trim_start_matches(is_space));
        if let Some(path) =
            header.and_then(|rest| HEADERS.iter().find_map(|it| rest.strip_prefix(it)))
        {
            edits.push(Edit {
                path: path.trim_matches(is_trimmed).into(),
                replacements: vec![Replacement { old: Some(String::new()), new: String::new() }],
            });
        } else if let Some(edit) = edits.last_mut() {
            add_line(&mut edit.replacements[0], line);
        }
    }
    edits
}

/// Returns the lines that the hunks of a unified `diff` take out and put in.
pub(crate) fn replacement_in_diff(diff: &str) -> Replacement {
    let mut replacement = Replacement { old: Some(String::new()), new: String::new() };
    for line in diff.lines() {
        add_line(&mut replacement, line);
    }
    replacement
}

fn add_line(replacement: &mut Replacement, line: &str) {
    match line.split_at_checked(1) {
        Some(("+", added)) => replacement.new.extend([added, "\n"]),
        Some(("-", removed)) => replacement.old.get_or_insert_default().extend([removed, "\n"]),
        _ => {}
    }
}

/// Returns whether JavaScript trims `character`. Unlike Rust, it trims the byte-order mark and keeps U+0085.
pub(crate) fn is_javascript_space(character: char) -> bool {
    character == '\u{feff}' || character.is_whitespace() && character != '\u{85}'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_file_is_found_and_content_is_no_header() {
        let patch = "*** Begin Patch\r\n*** Add File: a b.txt\r\n+*** Delete File: no\n  *** Update File:src/a\n\
                     *** Move to: .env\n@@\n-old\n+new\n*** Delete File: \u{feff}/etc/x \n*** End Patch";
        let edits = edits(patch, is_javascript_space);
        let paths: Vec<_> = edits.iter().map(|it| it.path.to_str().unwrap()).collect();
        assert_eq!(paths, ["a b.txt", "src/a", ".env", "/etc/x"]);
        assert_eq!(
            edits[2].replacements,
            [Replacement { old: Some("old\n".to_owned()), new: "new\n".to_owned() }]
        );
    }

    #[test]
    fn a_path_is_trimmed_as_its_host_trims_it() {
        let patch = "*** Add File: \u{feff}a\u{85}";
        assert_eq!(edits(patch, is_javascript_space)[0].path.to_str(), Some("a\u{85}"));
        assert_eq!(edits(patch, char::is_whitespace)[0].path.to_str(), Some("\u{feff}a"));
    }
}
