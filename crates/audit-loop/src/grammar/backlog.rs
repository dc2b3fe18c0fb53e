//! `BACKLOG.md`: tasks, what was set aside, and certificates.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use runecho_workspace::markdown;
use runecho_workspace::text::NO_BREAK_SPACE;

use super::{BACKLOG, Item, Part, Problem, field, first_word, parts, quoted, returned_numbers};

#[derive(Debug, Default)]
pub(crate) struct Backlog {
    pub(crate) tasks: Vec<Task>,
    /// The position of each id in `tasks`.
    places: HashMap<String, usize>,
    /// The lines of tasks whose severity is unknown.
    pub(crate) unrated: Vec<usize>,
    pub(crate) proposed: Vec<Item>,
    pub(crate) settled: Vec<Item>,
    pub(crate) declined: Vec<Item>,
    pub(crate) converged: Option<Vec<Certificate>>,
    pub(crate) hunted: Option<Vec<Certificate>>,
    pub(crate) has_now: bool,
    /// The line and the number of each `returns N` in the prose.
    pub(crate) returns: Vec<(usize, u64)>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) line: usize,
    pub(crate) id: String,
    pub(crate) severity: Severity,
    pub(crate) class: Class,
    pub(crate) section: Section,
    pub(crate) is_blocked: bool,
    /// All of it, from the id on.
    pub(crate) text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Severity {
    Low,
    Medium,
    High,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Class {
    Runtime,
    Test,
    BuildCi,
    Docs,
    DevTooling,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Section {
    Now,
    Next,
    Later,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Certificate {
    pub(crate) line: usize,
    /// The commit as it is written, which need not be a hash.
    pub(crate) commit: String,
    pub(crate) repoints: Option<String>,
}

/// Why a line is no task.
pub(super) enum Unreadable<'a> {
    Severity,
    Class(&'a str),
}

impl Backlog {
    pub(crate) fn parse(text: &str) -> Self {
        let mut backlog = Self::default();
        let parts = parts(BACKLOG, text, &mut backlog.problems);
        for part in &parts {
            let entries = part.items.iter().filter(|item| item.is_entry());
            let certificates =
                |name| part.items.iter().filter_map(move |item| Certificate::parse(item, name));
            match first_word(&part.title) {
                "now" => {
                    backlog.has_now = true;
                    backlog.read_tasks(entries, Section::Now);
                }
                "next" => backlog.read_tasks(entries, Section::Next),
                "later" => backlog.read_tasks(entries, Section::Later),
                "proposed" => backlog.proposed.extend(entries.cloned()),
                "settled" => backlog.settled.extend(entries.cloned()),
                "declined" => backlog.declined.extend(entries.cloned()),
                "converged" => {
                    backlog.converged.get_or_insert_default().extend(certificates("Converged"));
                }
                "hunted" => backlog.hunted.get_or_insert_default().extend(certificates("Hunted")),
                _ => {}
            }
            // A heading that is misspelt, or meant for other lines, does not close a task.
            if !matches!(
                first_word(&part.title),
                "now" | "next" | "later" | "proposed" | "declined"
            ) {
                let is_open = |item: &&Item| matches!(item.checkbox(), Some((' ' | 'b', _)));
                backlog.read_tasks(part.items.iter().filter(is_open), Section::Later);
            }
        }
        if !backlog.has_now {
            backlog.problems.push(Problem::at(BACKLOG, 1, "the section `## Now` is missing"));
        }
        backlog.returns = returned_numbers(&parts);
        backlog
    }

    pub(crate) fn certificates(&self, is_hunt: bool) -> &[Certificate] {
        if is_hunt { &self.hunted } else { &self.converged }.as_deref().unwrap_or_default()
    }

    pub(crate) fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.get(*self.places.get(id)?)
    }

    /// The Highs and Mediums, blocked or not.
    pub(crate) fn serious(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.severity > Severity::Low)
    }

    /// Whether a task of this severity can be worked on.
    pub(crate) fn has_open(&self, severity: Severity) -> bool {
        self.tasks.iter().any(|task| task.severity == severity && !task.is_blocked)
    }

    /// `text` with `task` marked as blocked. If the task is gone, it is put back.
    pub(crate) fn with_blocked(text: &str, task: &Task) -> String {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        if let Some(listed) = Self::parse(text).task(&task.id) {
            if !listed.is_blocked {
                let line = &mut lines[listed.line - 1];
                *line = line.replace(NO_BREAK_SPACE, " ").replacen("[ ]", "[b]", 1);
            }
        } else {
            let title = format!("{:?}", task.section);
            let is_its = |part: &Part| first_word(&part.title).eq_ignore_ascii_case(&title);
            let heading = parts(BACKLOG, text, &mut Vec::new()).into_iter().find(is_its);
            let at = if let Some(heading) = heading {
                heading.line
            } else {
                // A block that is left open hides the rest of the file, unless a list ends it.
                let blocks = markdown::raw_blocks(text);
                let endless = blocks.iter().find(|block| !block.is_closed && !block.is_nested);
                let end = endless.map_or(lines.len(), |block| block.lines.start);
                lines.insert(end, format!("## {title}"));
                end + 1
            };
            let next = lines[at..].iter().find(|line| !line.trim().is_empty());
            let ends_the_task =
                |line: &String| ["- ", "## ", "<!--"].iter().any(|it| line.starts_with(it));
            if !next.is_none_or(ends_the_task) {
                // Without this, the text and fences below would become a part of the task.
                lines.insert(at, "<!-- -->".to_owned());
            }
            lines.insert(at, format!("- [b] {}", task.text));
        }
        lines.join("\n") + "\n"
    }

    fn read_tasks<'a>(&mut self, items: impl Iterator<Item = &'a Item>, section: Section) {
        for item in items {
            let (mark, text) = item.checkbox().unwrap_or(('?', &item.text));
            let complaint = match (Task::parse(item.line, text), mark) {
                (Err(Unreadable::Severity), _) => {
                    self.unrated.push(item.line);
                    continue;
                }
                (Err(Unreadable::Class(class)), _) => format!(
                    "the class is runtime, test, build-ci, docs or dev-tooling, not {}",
                    quoted(class)
                ),
                (Ok(task), _) if self.task(&task.id).is_some() => {
                    format!("an earlier task has the id {}", quoted(&task.id))
                }
                (Ok(task), ' ' | 'b') => {
                    self.places.insert(task.id.clone(), self.tasks.len());
                    self.tasks.push(Task { section, is_blocked: mark == 'b', ..task });
                    continue;
                }
                (Ok(_), _) => "a task starts `- [ ]`, or `- [b]` if it is blocked; a finished one \
                               leaves the backlog for the journal"
                    .to_owned(),
            };
            self.problems.push(Problem::at(BACKLOG, item.line, complaint));
        }
    }
}

impl Task {
    /// Reads `ID (severity, class, dimension): finding`, in which the class may be left out.
    pub(super) fn parse(line: usize, text: &str) -> Result<Self, Unreadable<'_>> {
        let (id, rest) = text.split_once('(').ok_or(Unreadable::Severity)?;
        let id = id.trim().trim_matches(['*', '`']);
        if !is_id(id) {
            return Err(Unreadable::Severity);
        }
        let (tags, _) = rest.split_once(')').ok_or(Unreadable::Severity)?;
        let tags: Vec<_> = tags.split(',').map(str::trim).collect();
        let severity = match &*tags[0].to_lowercase() {
            "high" => Severity::High,
            "medium" => Severity::Medium,
            "low" => Severity::Low,
            _ => return Err(Unreadable::Severity),
        };
        let class = match tags.get(1).map(|tag| tag.to_lowercase()).as_deref() {
            Some("runtime") => Class::Runtime,
            Some("test") => Class::Test,
            Some("build-ci") => Class::BuildCi,
            Some("docs") => Class::Docs,
            Some("dev-tooling") => Class::DevTooling,
            _ if tags.len() < 3 => Class::Runtime,
            _ => return Err(Unreadable::Class(tags[1])),
        };
        let (id, text) = (id.to_owned(), text.to_owned());
        Ok(Self { line, id, severity, class, section: Section::Later, is_blocked: false, text })
    }
}

impl Certificate {
    fn parse(item: &Item, name: &str) -> Option<Self> {
        let text = item.text.replace('`', "");
        let value = field(&text, name)?;
        Some(Self {
            line: item.line,
            commit: value.split_whitespace().next().unwrap_or_default().to_owned(),
            repoints: value.split_once("(repoints ").map(|(_, old)| first_word(old).to_owned()),
        })
    }
}

pub(super) fn is_id(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    (1..=40).contains(&text.len()) && text.chars().all(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_that_is_put_back_moves_and_uncovers_no_other_around_an_open_fence() {
        let gone = Backlog::parse("## Now\n- [ ] H9 (High): was here").tasks.remove(0);
        for text in [
            "- ```\n- [ ] H1 (High): after a fence that the list ends\n",
            "  ```\n- [ ] H1 (High): hidden\n",
            "## Now\nText\n  ```\n- [ ] H1 (High): hidden\n",
            "## Now\n  ```\n- [ ] H1 (High): hidden\n",
        ] {
            let section_of_other =
                |text: &str| Backlog::parse(text).task("H1").map(|it| it.section);
            let edited = Backlog::with_blocked(text, &gone);
            assert!(Backlog::parse(&edited).task("H9").is_some(), "{edited}");
            assert_eq!(section_of_other(&edited), section_of_other(text), "{edited}");
        }
    }
}
