//! The lines of an issue's body that RunEcho reads and writes. The rest is people's, and is kept.

use std::collections::BTreeSet;

use crate::markdown::{code, lines_and_blocks, uncoded};

pub(crate) const PARENT: &str = "Parent";
pub(crate) const BLOCKED_BY: &str = "Blocked by";
pub(crate) const SCOPE: &str = "Scope";
pub(crate) const VERIFY: &str = "Verify";
const NAMES: [&str; 4] = [PARENT, BLOCKED_BY, SCOPE, VERIFY];

const MARK_START: &str = "<!-- runecho-item ";
const MARK_END: &str = " -->";

#[derive(Debug)]
pub(crate) struct Body {
    parts: Vec<String>,
}

impl Body {
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = Vec::<String>::new();
        for part in lines_and_blocks(&(text.replace("\r\n", "\n") + "\n")) {
            match parts.last_mut() {
                // A command of several lines is a block below its name.
                Some(last) if value_of(last, VERIFY) == Some("") && part.starts_with("```") => {
                    last.push_str(&part);
                }
                _ => parts.push(part),
            }
        }
        Self { parts }
    }

    /// A body that says which item it was made for, so that an interrupted sync finds it again.
    pub(crate) fn marked(key: &str) -> Self {
        Self { parts: vec![format!("{MARK_START}{key}{MARK_END}\n")] }
    }

    pub(crate) fn mark(&self) -> Option<&str> {
        self.parts.iter().find_map(|part| mark_in(part))
    }

    /// All that people wrote.
    pub(crate) fn description(&self) -> String {
        let text: String =
            self.parts.iter().filter(|it| !is_ours(it)).map(String::as_str).collect();
        text.trim_start_matches('\n').trim_end().to_owned()
    }

    /// A line that looks like one of ours is indented, and so stays text.
    pub(crate) fn set_description(&mut self, text: &str) {
        self.parts.retain(|part| is_ours(part));
        self.parts.push("\n".to_owned());
        for part in lines_and_blocks(&text.replace("\r\n", "\n")) {
            self.parts.push(format!("{}{part}", if is_ours(&part) { " " } else { "" }));
        }
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        let value = self.parts.iter().find_map(|part| value_of(part, name));
        value.map(uncoded).filter(|it| !it.is_empty())
    }

    /// The issues of this repository that a line names.
    pub(crate) fn numbers(&self, name: &str) -> BTreeSet<u64> {
        let words = self.text(name).unwrap_or_default().split([',', ' ']);
        words.filter_map(|it| it.strip_prefix('#')?.trim_end_matches('.').parse().ok()).collect()
    }

    pub(crate) fn set_text(&mut self, name: &str, text: Option<&str>) {
        self.set(name, text.map(code));
    }

    pub(crate) fn set_numbers(&mut self, name: &str, numbers: impl IntoIterator<Item = u64>) {
        let named: Vec<_> = numbers.into_iter().map(|number| format!("#{number}")).collect();
        self.set(name, (!named.is_empty()).then(|| named.join(", ")));
    }

    pub(crate) fn render(&self) -> String {
        self.parts.concat().trim_start_matches('\n').trim_end().to_owned()
    }

    fn set(&mut self, name: &str, value: Option<String>) {
        let gap = |value: &str| if value.starts_with('\n') { "" } else { " " };
        let line = value.map(|value| format!("{name}:{}{value}\n", gap(&value)));
        let at = self.parts.iter().position(|part| value_of(part, name).is_some());
        // A new line goes first: at the end, it could fall into a block that nobody closed.
        let at = at.unwrap_or_default();
        self.parts.retain(|part| value_of(part, name).is_none());
        self.parts.splice(at..at, line);
    }
}

fn is_ours(part: &str) -> bool {
    mark_in(part).is_some() || NAMES.iter().any(|name| value_of(part, name).is_some())
}

fn mark_in(part: &str) -> Option<&str> {
    part.trim_end().strip_prefix(MARK_START)?.strip_suffix(MARK_END)
}

fn value_of<'a>(part: &'a str, name: &str) -> Option<&'a str> {
    let (found, value) = part.split_once(':')?;
    found.eq_ignore_ascii_case(name).then(|| value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_command_comes_back_as_it_went() {
        for command in [
            "pytest -q",
            "echo `date` @everyone",
            "`a` && `b`",
            "echo ``` x",
            "make\nBlocked by: #9\n```\necho a: \nmake test",
        ] {
            let mut body = Body::marked("key");
            body.set_text(VERIFY, Some(command));
            let read = Body::parse(&body.render().replace('\n', "\r\n"));
            assert_eq!((read.text(VERIFY), read.mark()), (Some(command), Some("key")));
            assert!(read.numbers(BLOCKED_BY).is_empty());
        }
    }

    #[test]
    fn a_description_cannot_pose_as_a_field() {
        let mut body = Body::marked("key");
        body.set_description("Verify: by hand\n<!-- runecho-item other -->\n```\nnever closed");
        body.set_text(SCOPE, Some("src"));
        let read = Body::parse(&body.render());
        assert_eq!((read.text(VERIFY), read.text(SCOPE)), (None, Some("src")));
        assert_eq!(read.mark(), Some("key"));
        assert!(read.description().starts_with(" Verify: by hand\n"));
    }

    #[test]
    fn peoples_text_survives_an_edit() {
        let text = "Why.\n```\nParent: #1\n```\nblocked by: #4, #2 and other/repo#7\nMore.";
        let mut body = Body::parse(text);
        assert_eq!(body.numbers(BLOCKED_BY), [2, 4].into());
        assert_eq!(body.numbers(PARENT), [].into());
        body.set_numbers(BLOCKED_BY, [5]);
        body.set_numbers(PARENT, [3]);
        assert_eq!(body.render(), "Parent: #3\nWhy.\n```\nParent: #1\n```\nBlocked by: #5\nMore.");
    }
}
