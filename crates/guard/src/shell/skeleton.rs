//! One linear pass that makes a command safe to hand to the parsers.
//!
//! It caps nesting, since brush takes exponential time on brackets. And it lifts out the bodies of
//! here-documents, since both parsers mistake their text for syntax: a commit message with a `1)`
//! list would close the `$(cat <<EOF` around it.

use super::{Parsed, Unreadable};

/// Stands before a body's number, in the body's place.
pub(super) const PLACEHOLDER: char = '\u{e000}';

const MAX_PARENTHESES: usize = 12;
const MAX_NESTING: usize = 32;

pub(super) struct Skeleton<'a> {
    pub(super) text: String,
    pub(super) bodies: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Parenthesis,
    /// The inner one of `((`, where `<<` is a shift.
    Arithmetic,
    Brace,
    Bracket,
    DoubleQuote,
    Backtick,
}

struct Heredoc {
    tag: String,
    strips_tabs: bool,
}

struct Scanner<'a> {
    source: &'a str,
    at: usize,
    /// Everything before this is in `skeleton` already.
    copied: usize,
    open: Vec<Open>,
    /// Announced on the current line.
    heredocs: Vec<Heredoc>,
    skeleton: Skeleton<'a>,
}

impl<'a> Skeleton<'a> {
    pub(super) fn of(source: &'a str) -> Parsed<Self> {
        let skeleton = Self { text: String::new(), bodies: Vec::new() };
        let mut scanner =
            Scanner { source, at: 0, copied: 0, open: Vec::new(), heredocs: Vec::new(), skeleton };
        while scanner.at < source.len() {
            scanner.step()?;
        }
        scanner.skeleton.text.push_str(&source[scanner.copied..]);
        Ok(scanner.skeleton)
    }
}

impl Scanner<'_> {
    fn step(&mut self) -> Parsed<()> {
        let bytes = self.source.as_bytes();
        let (byte, previous) =
            (bytes[self.at], self.at.checked_sub(1).map_or(b'\n', |at| bytes[at]));
        self.at += 1;
        let innermost = self.open.last().copied();
        let is_quoted = innermost == Some(Open::DoubleQuote);
        match byte {
            b'\\' => self.at += 1,
            b'"' if is_quoted => self.close(Open::DoubleQuote),
            b'`' if innermost == Some(Open::Backtick) => self.close(Open::Backtick),
            b'"' => self.open(Open::DoubleQuote)?,
            b'`' => self.open(Open::Backtick)?,
            b'(' | b'{'
                if is_quoted && (previous != b'$' || bytes[..self.at - 1].ends_with(b"\\$")) => {}
            b'(' if previous == b'(' => self.open(Open::Arithmetic)?,
            b'(' => self.open(Open::Parenthesis)?,
            b'{' => self.open(Open::Brace)?,
            _ if is_quoted => {}
            b'[' => self.open(Open::Bracket)?,
            b')' => self.close(Open::Parenthesis),
            b'}' => self.close(Open::Brace),
            b']' => self.close(Open::Bracket),
            b'\'' => self.at += quoted_length(&bytes[self.at..], b'\'', previous == b'$'),
            b'#' if b" \t\n;&|(".contains(&previous) => self.at = self.line_end(self.at),
            b'<' if previous != b'<' && innermost != Some(Open::Arithmetic) => self.note_heredoc(),
            b'\n' => self.lift_bodies(),
            _ => {}
        }
        Ok(())
    }

    fn open(&mut self, what: Open) -> Parsed<()> {
        self.open.push(what);
        let parentheses =
            self.open.iter().filter(|open| matches!(open, Open::Parenthesis | Open::Arithmetic));
        let is_shallow = self.open.len() <= MAX_NESTING && parentheses.count() <= MAX_PARENTHESES;
        if is_shallow { Ok(()) } else { Err(Unreadable::TooDeep) }
    }

    /// A closer with no opener, as after a `case` pattern, closes nothing.
    fn close(&mut self, what: Open) {
        // A brace or bracket may have been plain text, which nothing closes.
        let is_real = |open: &Open| *open == what || !matches!(open, Open::Brace | Open::Bracket);
        if let Some(at) = self.open.iter().rposition(is_real)
            && (self.open[at] == what
                || (self.open[at], what) == (Open::Arithmetic, Open::Parenthesis))
        {
            self.open.truncate(at);
        }
    }

    fn note_heredoc(&mut self) {
        let Some(rest) =
            self.source[self.at..].strip_prefix('<').filter(|rest| !rest.starts_with('<'))
        else {
            return;
        };
        let strips_tabs = rest.starts_with('-');
        let word = rest[usize::from(strips_tabs)..].trim_start_matches([' ', '\t']);
        let mut quote = None;
        let ends_word = |c: char| {
            if let Some(open) = quote {
                quote = if c == open { None } else { quote };
                false
            } else {
                quote = if matches!(c, '\'' | '"') { Some(c) } else { None };
                " \t\n;&|<>()".contains(c)
            }
        };
        let length = word.find(ends_word).unwrap_or(word.len());
        self.at = self.source.len() - word.len() + length;
        self.heredocs
            .push(Heredoc { tag: word[..length].replace(['\'', '"', '\\'], ""), strips_tabs });
    }

    fn lift_bodies(&mut self) {
        for Heredoc { tag, strips_tabs } in std::mem::take(&mut self.heredocs) {
            let start = self.at;
            // Bash lets the end of the input, or of a substitution, end a here-document.
            let (mut end, mut resume) = (self.source.len(), self.source.len());
            while self.at < self.source.len() {
                let line_end = self.line_end(self.at);
                let line =
                    self.source[self.at..line_end].trim_start_matches(|c| strips_tabs && c == '\t');
                match line.strip_prefix(&tag) {
                    Some("") => (end, resume) = (self.at, self.source.len().min(line_end + 1)),
                    Some(rest) if rest.starts_with(')') && !self.open.is_empty() => {
                        (end, resume) = (self.at, line_end - rest.len());
                    }
                    _ => {
                        self.at = line_end + 1;
                        continue;
                    }
                }
                break;
            }
            let Skeleton { text, bodies } = &mut self.skeleton;
            text.extend([
                &self.source[self.copied..start],
                &format!("{PLACEHOLDER}{}\n{tag}\n", bodies.len()),
            ]);
            bodies.push(&self.source[start..end]);
            (self.at, self.copied) = (resume, resume);
        }
    }

    fn line_end(&self, from: usize) -> usize {
        self.source[from..].find('\n').map_or(self.source.len(), |length| from + length)
    }
}

/// Returns the length of `text` up to and including its closing `quote`.
///
/// It is 0 if the quote never closes, since what follows must then still be counted.
pub(super) fn quoted_length(text: &[u8], quote: u8, has_escapes: bool) -> usize {
    let mut at = 0;
    while at < text.len() && text[at] != quote {
        at += 1 + usize::from(has_escapes && text[at] == b'\\');
    }
    if at < text.len() { at + 1 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lifts_each_body_and_nothing_else() {
        let source = "a \"$(cat <<'E'\n1) \"\nE\n)\" <<-F '<<G' $((1<<2)) <<<H # <<I\n\tx\n\tF\nb";
        let Skeleton { text, bodies } = Skeleton::of(source).unwrap();
        assert_eq!(bodies, ["1) \"\n", "\tx\n"]);
        assert_eq!(
            text.replace(PLACEHOLDER, "#"),
            "a \"$(cat <<'E'\n#0\nE\n)\" <<-F '<<G' $((1<<2)) <<<H # <<I\n#1\nF\nb"
        );
    }

    #[test]
    fn only_brackets_that_are_syntax_count_as_nesting() {
        let deep = "(".repeat(100);
        for data in [
            format!("a '{deep}'"),
            format!("a \"{deep}\""),
            format!("a <<E\n{deep}\nE"),
            format!("# {deep}"),
        ] {
            assert!(Skeleton::of(&data).is_ok(), "{data}");
        }
        for opener in ["(", "{ ", "[", "$(", "\"${a:-"] {
            assert!(Skeleton::of(&opener.repeat(100)).is_err(), "{opener}");
        }
    }
}
