//! The comments that RunEcho writes, which it knows again by their first line.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use runecho_domain::binding::{MAX_BUDGET_CHARS, SENTINELS};
use runecho_privacy::{Class, Destination, excerpt, redact};
use runecho_workspace::digest;

use crate::link::fingerprint;
use crate::markdown::code;

const PREFIXES: [&str; 2] = ["## runecho-", "## iai-"];
const MAX_COMMENT_CHARS: usize = 65_536;
const MAX_ENVELOPE_CHARS: usize = MAX_COMMENT_CHARS - MAX_BUDGET_CHARS;
/// The one name that has a comment for each of its values.
pub(crate) const GATE: &str = "gate";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Sentinel {
    name: &'static str,
    value: String,
}

/// A comment that is yet to be posted.
#[derive(Debug)]
pub(crate) struct Note {
    pub(crate) sentinel: Sentinel,
    pub(crate) story: u64,
    /// The time that the note is about. A note without one gets the time at which it is posted.
    pub(crate) run: Option<Timestamp>,
    pub(crate) verdict: String,
    pub(crate) cases: Option<String>,
    pub(crate) text: String,
    /// The file that has the text, from the project's root.
    pub(crate) file: Option<String>,
    pub(crate) budget_chars: usize,
}

/// Why a comment cannot be posted yet. Unlike a failed call, it stops no batch.
#[derive(Debug)]
pub(crate) struct Unpostable(pub(crate) String);

impl Sentinel {
    pub(crate) fn new(name: &str, value: &str) -> Result<Self> {
        let known = SENTINELS.into_iter().find(|known| *known == name);
        let name = known.with_context(|| {
            format!("`{name}` is no sentinel; there are {}", SENTINELS.join(", "))
        })?;
        Ok(Self { name, value: excerpt(value, 100) })
    }

    /// The sentinel that `comment` starts with.
    pub(crate) fn of(comment: &str) -> Option<Self> {
        let line = comment.lines().next()?;
        let rest = PREFIXES.iter().find_map(|prefix| line.strip_prefix(prefix))?.trim_end();
        let (name, value) = rest.split_once(' ').unwrap_or((rest, ""));
        Self::new(name, value).ok()
    }

    /// An issue has one comment for each.
    pub(crate) fn key(&self) -> String {
        if self.name == GATE { format!("{GATE} {}", self.value) } else { self.name.to_owned() }
    }
}

impl fmt::Display for Sentinel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{}{} {}", PREFIXES[0], self.name, self.value).trim_end())
    }
}

impl Note {
    pub(crate) fn new(sentinel: Sentinel, story: u64, verdict: &str, text: &str) -> Self {
        Self {
            sentinel,
            story,
            run: None,
            verdict: excerpt(verdict, 100),
            cases: None,
            text: text.to_owned(),
            file: None,
            budget_chars: MAX_BUDGET_CHARS,
        }
    }

    /// Returns the note with a hash in place of its text.
    pub(crate) fn hashed(self) -> Self {
        let hash = digest::hex(&self.text);
        self.only(&hash)
    }

    pub(crate) fn only(self, hash: &str) -> Self {
        let text = format!("Private. SHA-256: {}", code(hash));
        Self { text, file: None, budget_chars: MAX_BUDGET_CHARS, ..self }
    }

    /// Changes when the comment has to.
    pub(crate) fn fingerprint(&self) -> String {
        let Self { sentinel, story, run, verdict, cases, text, .. } = self;
        let run = run.map(Timestamp::as_second).unwrap_or_default();
        let (cases, text) = (cases.as_deref().unwrap_or_default(), redact(text));
        fingerprint(&format!("{sentinel}\n{story} {run} {verdict}\n{cases}\n{text}"))
    }

    /// The comment. A text that cannot be inlined whole is left to the `permalink` of its file.
    pub(crate) fn render(
        &self,
        now: Timestamp,
        permalink: impl FnOnce(&str) -> Result<String>,
    ) -> Result<String> {
        let Self { sentinel, story, verdict, .. } = self;
        let run = self.run.unwrap_or(now);
        let cases = self.cases.as_ref().map_or(String::new(), |it| format!("**Cases:** {it}\n"));
        let envelope = format!(
            "{sentinel}\n**Story:** #{story} · **Run:** {run} · **Verdict:** {verdict}\n{cases}\n"
        );
        ensure!(envelope.chars().count() <= MAX_ENVELOPE_CHARS, "its envelope is too long");
        let text = redact(&self.text);
        let class = Class::of_text(&text);
        ensure!(
            class.may_go(Destination::Elsewhere),
            Unpostable(format!(
                "the text holds {class} data, so it was not posted; take that out and try again"
            ))
        );
        let length = text.chars().count();
        let obstacle = if length > self.budget_chars {
            format!("is over the {} characters that are inlined", self.budget_chars)
        } else if text.lines().any(|line| PREFIXES.iter().any(|it| line.starts_with(it))) {
            "has a sentinel line of its own".to_owned()
        } else {
            return Ok(envelope + &text);
        };
        let Some(file) = &self.file else {
            bail!(Unpostable(format!(
                "the text {obstacle}, so it was not posted; change it and try again"
            )))
        };
        let (lines, hash) = (text.lines().count(), digest::hex(&self.text));
        Ok(format!(
            "{envelope}The artifact {obstacle}. It has {lines} lines and {length} characters, and \
             its SHA-256 is `{hash}`.\n\n{}",
            permalink(file)?
        ))
    }
}

impl fmt::Display for Unpostable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unpostable {}

#[cfg(test)]
mod tests {
    use super::*;

    fn render(text: &str, file: Option<&str>) -> Result<String> {
        let note = Note::new(Sentinel::new("evidence", "")?, 7, "pass", text);
        Note { file: file.map(str::to_owned), ..note }
            .render(Timestamp::UNIX_EPOCH, |file| Ok(format!("link to {file}")))
    }

    #[test]
    fn a_sentinel_is_the_whole_first_line() {
        let check = |comment, key: Option<&str>| {
            assert_eq!(Sentinel::of(comment).map(|it| it.key()).as_deref(), key, "{comment}");
        };
        check("## runecho-design\r\nText", Some("design"));
        check("## iai-test-plan \n", Some("test-plan"));
        check("## runecho-verdict PASS", Some("verdict"));
        check("## iai-gate live-order", Some("gate live-order"));
        check(" ## runecho-design", None);
        check("> ## runecho-design", None);
        check("See\n## runecho-design", None);
        check("## runecho-designs", None);
    }

    #[test]
    fn sixty_thousand_characters_are_inlined_and_one_more_is_linked() {
        let text = "é".repeat(60_000);
        let envelope = "## runecho-evidence\n\
                        **Story:** #7 · **Run:** 1970-01-01T00:00:00Z · **Verdict:** pass\n\n";
        assert_eq!(render(&text, Some("a.md")).unwrap(), envelope.to_owned() + &text);
        let linked = render(&(text + "é"), Some("a.md")).unwrap();
        assert!(linked.ends_with("link to a.md") && !linked.contains('é'), "{linked}");
    }

    #[test]
    fn a_comment_never_has_two_sentinels() {
        let text = "output\n## iai-gate closure\n";
        assert!(!render(text, Some("a.md")).unwrap().contains("## iai-"));
        assert!(render(text, None).is_err());
    }
}
