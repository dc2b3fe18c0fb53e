//! The commits that a shell command has made, as its text and its output show them.

use runecho_workspace::transcript::CallOutcome;

/// A commit that a session has made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    /// The start of its hash, if git printed that.
    pub hash: Option<String>,
    pub subject: String,
}

/// Returns whether `command` makes a commit if it succeeds.
pub fn makes_commit(command: &str) -> bool {
    Committing::of(command).is_some()
}

/// What the text of a command that commits says of that commit.
#[derive(Debug)]
pub(super) struct Committing {
    subject: Option<String>,
    is_quiet: bool,
    pub(super) amends: bool,
}

impl Committing {
    /// Returns what the last `git commit` in `command` says, if it has one.
    pub(super) fn of(command: &str) -> Option<Self> {
        // Such a command tries something out in a repository of its own.
        if command.contains("git init") {
            return None;
        }
        let arguments = arguments_of_last_commit(command)?;
        let flags = arguments.split(['"', '\'', '\n', '&', ';']).next().unwrap_or_default();
        let has_letter = |flag: &str, letter| {
            flag.starts_with('-') && !flag.starts_with("--") && flag.contains(letter)
        };
        let mut words = flags.split_whitespace();
        let has_message = words.clone().any(|it| has_letter(it, 'm') || has_letter(it, 'F'));
        Some(Self {
            subject: if has_message { subject_in(arguments) } else { None },
            is_quiet: words.any(|flag| flag == "--quiet" || has_letter(flag, 'q')),
            amends: arguments.lines().next().is_some_and(|line| line.contains("--amend")),
        })
    }

    /// Returns the commits that the command has made.
    pub(super) fn made(self, outcome: &CallOutcome, output: &str) -> Vec<Commit> {
        let announced: Vec<_> = output.lines().filter_map(announced_in).collect();
        let would_be_silent = self.is_quiet || output.is_empty();
        match self.subject {
            Some(subject)
                if announced.is_empty()
                    && *outcome == CallOutcome::Succeeded
                    && (would_be_silent || output.contains(&subject)) =>
            {
                vec![Commit { hash: None, subject }]
            }
            _ => announced,
        }
    }
}

/// Reads a line such as `[main 1a2b3c4] Add tax`.
fn announced_in(line: &str) -> Option<Commit> {
    let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
    let (_, hash) = place.rsplit_once(' ')?;
    if hash.len() < 7 || !hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    Some(Commit { hash: Some(hash.to_owned()), subject: subject.trim().to_owned() })
}

/// Returns the first line of the message, which is in a here-document or else in quotes.
fn subject_in(arguments: &str) -> Option<String> {
    let mut lines = arguments.lines();
    let first = lines.next()?;
    if first.contains("<<") {
        return lines.next().map(|line| line.trim().to_owned());
    }
    let quote = first.chars().find(|c| matches!(c, '"' | '\''))?;
    let subject = first.split(quote).nth(1)?;
    // The shell makes a message such as `$MESSAGE`, so its text is not known.
    if subject.is_empty() || subject.starts_with('$') { None } else { Some(subject.to_owned()) }
}

/// Returns what follows the last `git commit` in `command`.
fn arguments_of_last_commit(command: &str) -> Option<&str> {
    const SEPARATORS: [char; 5] = ['\n', ';', '&', '|', '('];
    if !command.contains(" commit") {
        return None;
    }
    let (mut arguments, mut start, mut has_git, mut is_quoted) = (None, 0, false, false);
    for piece in command.split_inclusive(|c: char| c.is_whitespace() || SEPARATORS.contains(&c)) {
        let word = piece.trim_end();
        if word == "commit" && has_git && !is_quoted && command[..start].ends_with(' ') {
            arguments = Some(&command[start + word.len()..]);
        }
        start += piece.len();
        has_git |= word == "git";
        is_quoted ^= word.matches(['"', '\'', '`']).count() % 2 == 1;
        if piece.ends_with(SEPARATORS) {
            (has_git, is_quoted) = (false, false);
        }
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subjects(command: &str, output: &str) -> Vec<String> {
        let made = Committing::of(command).map(|it| it.made(&CallOutcome::Succeeded, output));
        made.into_iter().flatten().map(|commit| commit.subject).collect()
    }

    #[test]
    fn a_commit_is_known_by_gits_answer_or_else_by_its_message() {
        let answer = "[main (root-commit) 1a2b3c4] Add tax\n 1 file changed";
        assert_eq!(subjects("git add -A && git -C shop commit -m x", answer), ["Add tax"]);
        assert_eq!(subjects("git commit -qm 'Add tax' && git push", "To origin"), ["Add tax"]);
        assert_eq!(subjects("HUSKY=0 git commit", answer), ["Add tax"]);
        let here_document =
            "git commit -m \"$(cat <<'EOF'\nAdd tax\n\nThis commit rounds.\nEOF\n)\"";
        assert_eq!(subjects(here_document, ""), ["Add tax"]);
    }

    #[test]
    fn a_refused_or_merely_mentioned_commit_is_none() {
        assert_eq!(subjects("git commit -m 'Add tax' | tail -1", "pre-commit failed"), [""; 0]);
        assert_eq!(subjects("git commit -qm \"$MESSAGE\"", ""), [""; 0]);
        assert_eq!(subjects("echo the commit -m 'Add tax'", ""), [""; 0]);
    }

    #[test]
    fn a_line_full_of_the_word_commit_is_read() {
        let echo = "echo".to_owned() + &" commit".repeat(20_000);
        assert_eq!(subjects(&format!("git commit -qm 'Add tax'; {echo}"), ""), ["Add tax"]);
    }
}
