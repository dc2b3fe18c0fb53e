//! The paths and stack frames in a prompt.

use super::Span;
use crate::walk::is_installed_path;

/// What stands between a path and its line, in the traces and messages of various languages and in links.
const BEFORE_A_LINE: &[&str] = &[PYTHON_LINE, ":line ", " on line ", " line ", "#L", ":", "("];
const PYTHON_LINE: &str = "\", line ";

/// The most mentions that are followed. A pasted log may name a file on every line.
const MAX_MENTIONS: usize = 400;

#[derive(Debug)]
pub(super) struct Mention {
    pub(super) path: String,
    pub(super) lines: Option<Span>,
    pub(super) source: Source,
    /// Whether the path is a Java frame's package, all of which a file must have.
    pub(super) is_package: bool,
    /// The word before a colon, which may be a linked project's name.
    pub(super) qualifier: String,
}

/// How a path is mentioned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    /// The prompt gives it with a folder, a line or an `@`.
    Path,
    /// The prompt has only the name, which may as well be that of a file which the product writes.
    BareName,
    StackTrace,
    Plan,
}

impl Mention {
    /// Returns the mention as one in a plan, whose line numbers may be out of date.
    pub(super) fn planned(self) -> Self {
        Self { source: Source::Plan, lines: None, ..self }
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Reads the mention of `path`, which has this text `before` and `after` it on its line.
    fn read(before: &str, path: &str, after: &str) -> Self {
        let lines = BEFORE_A_LINE.iter().find_map(|mark| lines_at_start(after.strip_prefix(mark)?));
        let opening = before.trim_start();
        // Go indents a bare path, PHP numbers it, Ruby says "from", and most others say "at".
        let is_frame = lines.is_some()
            && (after.starts_with(PYTHON_LINE)
                || ["at ", "from ", "#"].iter().any(|it| opening.starts_with(it))
                || opening.is_empty() && !before.is_empty());
        let package = if is_frame && !path.contains('/') { java_package(opening) } else { None };
        let qualifier =
            before.strip_suffix(':').and_then(|it| it.rsplit(|c| !is_in_path(c)).next());
        let source = if is_frame {
            Source::StackTrace
        } else if path.contains('/') || lines.is_some() || before.ends_with('@') {
            Source::Path
        } else {
            Source::BareName
        };
        Self {
            is_package: package.is_some(),
            path: package.unwrap_or_default() + path,
            lines,
            source,
            qualifier: qualifier.unwrap_or_default().to_owned(),
        }
    }
}

/// Returns each word of `text` that may be the path of one of the project's files. Frames come innermost first.
pub(super) fn all_in(text: &str) -> Vec<Mention> {
    let mut mentions = Vec::new();
    for line in text.replace('\\', "/").lines() {
        let mut end = 0;
        while let Some(gap) = line[end..].find(is_in_path) {
            if mentions.len() == MAX_MENTIONS {
                return mentions;
            }
            let start = end + gap;
            // A host quotes a path that has spaces: `@"My Notes.md"`.
            let closing_quote = line[..start].ends_with("@\"").then(|| line[start..].find('"'));
            end = start + closing_quote.flatten().unwrap_or_else(|| path_length(&line[start..]));
            let (before, after) = (&line[..start], &line[end..]);
            let path = line[start..end].trim_end_matches('.');
            if (path.contains(['.', '/']) || before.ends_with('@')) && !is_installed_path(path) {
                // Python prints the innermost frame last.
                let place = if after.starts_with(PYTHON_LINE) { 0 } else { mentions.len() };
                mentions.insert(place, Mention::read(before, path, after));
            }
        }
    }
    mentions
}

/// Returns the length of the path that `text` starts with. Web frameworks name folders and files
/// `[id]` and `(shop)`.
fn path_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(|c| !is_in_path(c)).unwrap_or(text.len() - end);
        let rest = &text[end..];
        if !text[..end].ends_with('/') || !rest.starts_with(['[', '(']) {
            return end;
        }
        let name_end = rest.find(|c| c == '/' || !is_in_path(c) && !"[]()".contains(c));
        let name = &rest[..name_end.unwrap_or(rest.len())];
        match name.rfind(if name.starts_with('(') { ')' } else { ']' }) {
            Some(closing) => end += closing + 1,
            None => return end,
        }
    }
}

/// Reads `12`, `12-30` or `12-L30` at the start of `text`.
fn lines_at_start(text: &str) -> Option<Span> {
    let (first, rest) = number_at_start(text)?;
    if first == 0 {
        return None;
    }
    let last = rest.strip_prefix('-').and_then(|it| number_at_start(it.trim_start_matches('L')));
    Some(first..=last.map_or(first, |(last, _)| last.max(first)))
}

fn number_at_start(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// `com/shop/` from `at app/com.shop.Cart.total(`.
fn java_package(opening: &str) -> Option<String> {
    let method = opening.strip_prefix("at ")?.strip_suffix('(')?.rsplit('/').next()?;
    let package = method.rsplitn(3, '.').nth(2).filter(|it| !it.contains(' '))?;
    Some(package.replace('.', "/") + "/")
}

/// A letter of a script without spaces ends a path, since the sentence goes on there.
fn is_in_path(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2000}' || "_-./+$~".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_with_its_lines() {
        for (text, path, lines) in [
            ("see @src/cart.py.", "src/cart.py", None),
            ("@\"docs/My Notes.md\" is wrong", "docs/My Notes.md", None),
            ("at a/node_modules/b/index.js:1 and index.ts", "index.ts", None),
            ("@Makefile", "Makefile", None),
            (
                "[the page](app/(shop)/[...id]/+page.svelte)",
                "app/(shop)/[...id]/+page.svelte",
                None,
            ),
            ("请看cart.py的", "cart.py", None),
            ("cart.go:12-30 is wrong", "cart.go", Some(12..=30)),
            ("cart.go#L12-L30", "cart.go", Some(12..=30)),
            ("src/cart.ts(12,3): error", "src/cart.ts", Some(12..=12)),
            ("in C:\\shop\\Cart.cs:line 12", "/shop/Cart.cs", Some(12..=12)),
            ("in /srv/cart.php on line 12", "/srv/cart.php", Some(12..=12)),
        ] {
            let found: Vec<_> = all_in(text).into_iter().map(|it| (it.path, it.lines)).collect();
            assert_eq!(found, [(path.to_owned(), lines)], "{text}");
        }
    }
}
