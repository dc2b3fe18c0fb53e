//! Missions, problems, goals and strategies.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::goal::documents::{Source, in_state};
use crate::goal::markdown::{self, Kind, is_same, plain};
use crate::goal::problem::Links;
use crate::goal::{Documents, Problem};

const FIELDS: [&str; 3] = ["current:", "ideal:", "serves:"];
/// The most entries that are read, since each is checked against all the others.
const MAX_ENTRIES: usize = 1000;

#[derive(Debug, Default, Serialize)]
pub struct Goals {
    /// The entries in the order of their files. Of two with one id, the first is kept.
    pub entries: Vec<GoalEntry>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct GoalEntry {
    pub id: String,
    pub kind: EntryKind,
    pub title: String,
    pub current: Option<String>,
    pub ideal: Option<String>,
    pub serves: Vec<String>,
    /// Whether the entry is from a private file, so that `current` and `ideal` were not kept.
    pub is_private: bool,
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    serves_line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Mission,
    Problem,
    Goal,
    Strategy,
}

/// How an entry began, which decides where it ends.
#[derive(Clone, Copy)]
enum Opening {
    Heading { level: usize },
    Item { indent: usize },
}

impl Documents<'_> {
    pub fn goals(&self) -> Result<Goals> {
        Ok(Goals::parse(&self.goal_sources()?))
    }
}

impl Goals {
    /// The goal `id`, provided that the goals have no errors.
    pub fn goal(&self, id: &str) -> Result<&GoalEntry> {
        Problem::refuse(&self.problems)?;
        let entry = self.entries.iter().find(|entry| entry.id.eq_ignore_ascii_case(id));
        let file = in_state(runecho_workspace::layout::GOALS);
        let entry = entry.with_context(|| {
            format!("there is no goal {id}; `ai-task goal list` shows those in {file}")
        })?;
        ensure!(
            entry.kind == EntryKind::Goal,
            "{} is not a goal; only `G` entries have milestones",
            entry.id
        );
        Ok(entry)
    }

    pub(crate) fn parse(sources: &[Source]) -> Self {
        let mut goals = Self::default();
        for source in sources {
            goals.read(source);
        }
        goals.drop_duplicates();
        goals.check_links();
        goals.problems.sort();
        goals
    }

    fn read(&mut self, source: &Source) {
        let mut open: Vec<(Opening, usize)> = Vec::new();
        for block in markdown::parse(&source.text) {
            let (opening, text) = match &block.kind {
                Kind::Heading { level, text } => (Some(Opening::Heading { level: *level }), text),
                Kind::Item { indent, text } => (Some(Opening::Item { indent: *indent }), text),
                Kind::Text { text, .. } => (None, text),
                Kind::Code(_) | Kind::Table(_) => continue,
            };
            let field = field(text);
            // A field belongs to the entry before it, however it is indented.
            if field.is_none() || matches!(block.kind, Kind::Heading { .. }) {
                open.retain(|(opening, _)| opening.includes(&block.kind));
            }
            let outcome = match (opening.zip(GoalEntry::parse(text, source, block.line)), field) {
                (Some(_), _) if self.entries.len() == MAX_ENTRIES => {
                    let message = format!("there are over {MAX_ENTRIES} entries; remove some");
                    return self.problems.push(Problem::new(&source.file, block.line, message));
                }
                (Some((opening, entry)), _) => {
                    let is_titled = !entry.title.is_empty();
                    open.push((opening, self.entries.len()));
                    self.entries.push(entry);
                    if is_titled {
                        Ok(())
                    } else {
                        Err("this entry needs a title after its id".into())
                    }
                }
                (None, Some((name, value))) => match open.last() {
                    Some(&(_, at)) => self.entries[at].set(name, &value, block.line),
                    None => Ok(()),
                },
                (None, None) => Ok(()),
            };
            self.problems.extend(
                outcome.err().map(|message| Problem::new(&source.file, block.line, message)),
            );
        }
    }

    fn drop_duplicates(&mut self) {
        let (mut places, mut titles) = (HashMap::new(), HashMap::new());
        for entry in std::mem::take(&mut self.entries) {
            let GoalEntry { id, file, line, .. } = &entry;
            if let Some(first) = places.get(id) {
                let message = format!("{id} is also at {first}; give one of them another id");
                self.problems.push(Problem::new(file, *line, message));
                continue;
            }
            if entry.kind == EntryKind::Goal {
                let twin = titles.entry(entry.title.to_lowercase()).or_insert_with(|| id.clone());
                if twin != id {
                    let message = format!(
                        "{id} has the title of {twin}, and a milestone is found by title; reword one"
                    );
                    self.problems.push(Problem::new(file, *line, message));
                }
            }
            places.insert(id.clone(), format!("{file}:{line}"));
            self.entries.push(entry);
        }
    }

    fn check_links(&mut self) {
        let links = Links::new(self.entries.iter().map(|entry| (&entry.id, &entry.serves)));
        for GoalEntry { id, serves, file, serves_line, .. } in &self.entries {
            let dangling = serves.iter().filter(|served| !links.has(served));
            let messages = dangling
                .map(|served| format!("{id} serves {served}, which no entry has as its id"))
                .chain(
                    links
                        .is_circular(id)
                        .then(|| format!("{id} ends up serving itself; break the circle")),
                );
            self.problems.extend(messages.map(|message| Problem::new(file, *serves_line, message)));
        }
    }
}

impl GoalEntry {
    /// The way from where things stand to where they should, if the entry says either.
    pub fn gap(&self) -> Option<String> {
        match (self.current.as_deref(), self.ideal.as_deref()) {
            (None, None) => None,
            (Some(current), Some(ideal)) if is_same(current, ideal) => {
                Some(format!("{ideal} (reached)"))
            }
            (current, ideal) => {
                Some(format!("{} → {}", current.unwrap_or("?"), ideal.unwrap_or("?")))
            }
        }
    }

    fn parse(text: &str, source: &Source, line: usize) -> Option<Self> {
        let text =
            ["[ ] ", "[x] ", "[X] "].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text);
        let (label, rest) = text.split_once(':')?;
        let id = label.trim_matches(['*', '_', ' ']).to_ascii_uppercase();
        let kind = EntryKind::of(&id)?;
        // In `**G0: Title** and more`, the title ends with the bold.
        let opener = &label[..label.len() - label.trim_start_matches(['*', '_']).len()];
        let is_open = !opener.is_empty() && !label.ends_with(opener);
        let split = if is_open { rest.split_once(opener) } else { None };
        let title = match split {
            Some((inside, after)) if inside.trim().is_empty() => after,
            Some((inside, _)) => inside,
            None => rest,
        };
        let mut title = plain(title);
        if source.is_private {
            // A value must not leave on the title's line either.
            let lower = title.to_ascii_lowercase();
            title.truncate(
                FIELDS.iter().filter_map(|name| lower.find(name)).min().unwrap_or(title.len()),
            );
            title.truncate(title.trim_end_matches([' ', '(', '-', '—', ',', ';', '|']).len());
        }
        Some(Self {
            id,
            kind,
            title: runecho_privacy::redact(&title).into_owned(),
            current: None,
            ideal: None,
            serves: Vec::new(),
            is_private: source.is_private,
            file: source.file.clone(),
            line,
            serves_line: line,
        })
    }

    /// An error never quotes `value`, which may be private.
    fn set(&mut self, field: &str, value: &str, line: usize) -> Result<(), String> {
        let slot = match field {
            "serves:" => return self.serve(value, line),
            _ if self.is_private || value.is_empty() => return Ok(()),
            "current:" => &mut self.current,
            _ => &mut self.ideal,
        };
        match slot.replace(runecho_privacy::redact(value).into_owned()) {
            Some(_) => Err(format!("{} has a `{field}` line already; keep one", self.id)),
            None => Ok(()),
        }
    }

    fn serve(&mut self, ids: &str, line: usize) -> Result<(), String> {
        let ids = ids.to_ascii_uppercase();
        let words = ids
            .split([',', ' '])
            .map(|word| word.trim_end_matches('.'))
            .filter(|word| !matches!(*word, "" | "AND"));
        let (ids, others): (Vec<_>, Vec<_>) = words.partition(|word| EntryKind::of(word).is_some());
        self.serves.extend(ids.into_iter().map(str::to_owned));
        self.serves_line = line;
        if others.is_empty() {
            Ok(())
        } else {
            Err("`Serves:` takes only ids, as in `Serves: M0, P1`".into())
        }
    }
}

impl EntryKind {
    fn of(id: &str) -> Option<Self> {
        let (prefix, number) = id.split_at_checked(1)?;
        let kind = match prefix {
            "M" => Self::Mission,
            "P" => Self::Problem,
            "G" => Self::Goal,
            "S" => Self::Strategy,
            _ => return None,
        };
        if !number.is_empty() && number.bytes().all(|it| it.is_ascii_digit()) {
            Some(kind)
        } else {
            None
        }
    }
}

impl Opening {
    fn includes(self, next: &Kind) -> bool {
        match (self, next) {
            (Self::Heading { level }, Kind::Heading { level: next, .. }) => *next > level,
            (Self::Item { .. }, Kind::Heading { .. }) => false,
            (
                Self::Item { indent },
                Kind::Item { indent: next, .. } | Kind::Text { indent: next, .. },
            ) => *next > indent,
            _ => true,
        }
    }
}

/// The name, as in [`FIELDS`], and the value of a line such as `**Ideal:** 3`.
fn field(text: &str) -> Option<(&'static str, String)> {
    let text = plain(text);
    FIELDS.into_iter().find_map(|name| {
        let (start, value) = text.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(name).then(|| (name, value.trim().to_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::goal::problem::assert_problems;

    fn parse(text: &str) -> Goals {
        Goals::parse(&[Source::sample(text)])
    }

    #[test]
    fn an_entry_may_be_a_heading_or_an_item_and_bold() {
        for text in [
            "## G0: Ship it",
            "- G0: Ship it",
            "* **G0:** Ship it",
            "- **G0**: Ship it",
            "1. G0: **Ship it**",
            "### **G0: Ship it**",
            "- **G0: Ship it** and more",
            "- __G0:__ Ship it <!-- soon -->",
            "- [ ] G0: Ship it",
            "- g0: Ship it",
        ] {
            let found: Vec<_> =
                parse(text).entries.into_iter().map(|it| (it.id, it.title)).collect();
            assert_eq!(found, [("G0".into(), "Ship it".into())], "{text}");
        }
        for text in [
            "G0: prose",
            "```\n- G0: code\n```",
            "<!--\n- G0: old\n-->",
            "- Go: now",
            "- G: x",
            "- é0: x",
        ] {
            assert_eq!(parse(text).entries, [], "{text}");
        }
    }

    #[test]
    fn fields_go_to_the_entry_that_they_are_under() {
        let goals = parse(
            "## G0: A\n- S0: B\n  - **Current:** 1\n  - Serves: G0\n\nProse.\n\nIdeal: 2\n\
             ## G1: C\nCurrent: 3\nIdeal: 3\n## Notes\nCurrent: 4\n",
        );
        assert_problems(&goals.problems, &[]);
        let gaps: Vec<_> = goals.entries.iter().filter_map(GoalEntry::gap).collect();
        assert_eq!(gaps, ["? → 2", "1 → ?", "3 (reached)"]);
    }

    #[test]
    fn errors_name_their_lines() {
        let goals = parse(
            "- G0: A\n  Serves: M9, G1\n- G0: B\n- G1: a\n  Serves: G0 mostly\n- P0:\n  Ideal: 1\n  Ideal: 2\n",
        );
        assert_problems(
            &goals.problems,
            &[
                (2, "G0 ends up serving itself"),
                (2, "serves M9"),
                (3, "also at sample.md:1"),
                (4, "the title of G0"),
                (5, "G1 ends up"),
                (5, "only ids"),
                (6, "needs a title"),
                (8, "already"),
            ],
        );
    }

    #[test]
    fn only_ids_and_titles_leave_a_private_file() {
        let text = "- G0: Get fit (Current: 97 kg)\n  97 kg\n  Ideal: 97 kg\n  Serves: 97kg\n";
        let goals = Goals::parse(&[Source { is_private: true, ..Source::sample(text) }]);
        assert_eq!((goals.entries[0].title.as_str(), goals.problems.len()), ("Get fit", 1));
        assert!(!format!("{goals:?}").contains("97"));
    }
}
