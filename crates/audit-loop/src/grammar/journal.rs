//! `JOURNAL.md`: one entry for each iteration.

use std::fmt;

use super::backlog::is_id;
use super::{JOURNAL, Problem, Task, field, first_word, numbered, quoted};

const HEADING: &str = "## iter ";
const ROTATION_LINES: usize = 500;
const KEPT_ENTRIES: usize = 10;

/// One run's part of the journal. Earlier runs are history, which nobody is asked to correct.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub(crate) entries: Vec<JournalEntry>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Debug, Clone)]
pub(crate) struct JournalEntry {
    pub(crate) line: usize,
    pub(crate) iteration: u32,
    pub(crate) kind: Kind,
    pub(crate) status: Status,
    pub(crate) body: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    Task(String),
    Audit,
    Sweep,
    Evaluator,
    Ratchet,
    Wrapup,
    Salvage,
    Rotation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Done,
    Blocked,
    Audit,
    Converged,
    Hunted,
    Salvage,
    Rotation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Pass,
    Reject,
    Unavailable,
}

impl Journal {
    pub(crate) fn parse(text: &str, run_id: &str) -> Self {
        let mut journal = Self::default();
        let mut is_own = false;
        for (line, text) in numbered(text) {
            let Some(heading) = after_heading(text) else {
                if let Some(entry) = journal.entries.last_mut()
                    && is_own
                {
                    entry.body.extend([text, "\n"]);
                }
                continue;
            };
            is_own = false;
            match JournalEntry::parse(line, heading) {
                Ok((run, entry)) if run == run_id => {
                    journal.entries.push(entry);
                    is_own = true;
                }
                Ok(_) if journal.entries.is_empty() => journal.problems.clear(),
                Ok(_) => {}
                Err(message) => journal.problems.push(Problem::at(JOURNAL, line, message)),
            }
        }
        journal
    }

    pub(crate) fn primary(&self) -> impl DoubleEndedIterator<Item = &JournalEntry> {
        self.entries.iter().filter(|entry| !matches!(entry.kind, Kind::Salvage | Kind::Rotation))
    }

    /// The primary entry of an iteration. Of several, the last counts.
    pub(crate) fn of_iteration(&self, iteration: u32) -> Option<&JournalEntry> {
        self.primary().rfind(|entry| entry.iteration == iteration)
    }

    /// Whether a full audit has found nothing that stands in the way of closing.
    pub(crate) fn has_clean_audit(&self, is_hunt: bool) -> bool {
        let mut audits = self.entries.iter().filter(|entry| entry.kind == Kind::Audit);
        audits.any(|audit| {
            audit.found("High") == Some(0) && (is_hunt || audit.found("Medium") == Some(0))
        })
    }

    /// What stays of a journal that has grown too long, and what goes to the archive.
    pub(crate) fn rotate(text: &str) -> Option<(String, &str)> {
        let headings = text
            .match_indices("## ")
            .map(|(at, _)| at)
            .filter(|&at| after_heading(&text[at..]).is_some());
        let starts: Vec<_> = headings.filter(|&at| at == 0 || text[..at].ends_with('\n')).collect();
        let moved = starts.len().saturating_sub(KEPT_ENTRIES);
        (moved > 0 && text.lines().count() > ROTATION_LINES).then(|| {
            let (first, kept) = (starts[0], starts[moved]);
            ([&text[..first], &text[kept..]].concat(), &text[first..kept])
        })
    }

    /// `text` with the commit written into `entry`, unless that names one already.
    pub(crate) fn with_checkpoint(text: &str, entry: &JournalEntry, commit: &str) -> String {
        edit(text, entry, |lines| {
            let is_pending = |line: &&mut String| {
                field(line, "Checkpoint").is_some_and(|it| matches!(first_word(it), "" | "pending"))
            };
            if let Some(line) = lines.iter_mut().find(is_pending) {
                *line = format!("Checkpoint: {commit}");
            }
        })
    }

    /// `text` with `entry` turned to blocked, since its work now lies in `patch`.
    pub(crate) fn with_revert(text: &str, entry: &JournalEntry, patch: &str) -> String {
        edit(text, entry, |lines| {
            if let Some((start, _)) = lines[0].rsplit_once('|') {
                lines[0] = format!("{start}| {}", Status::Blocked);
            }
            let end = lines.iter().rposition(|line| !line.trim().is_empty()).unwrap_or_default();
            lines.insert(end + 1, format!("Reverted: it broke the verify command; see {patch}"));
        })
    }
}

impl JournalEntry {
    /// The entry under `heading`, after the id of its run.
    fn parse(line: usize, heading: &str) -> Result<(&str, Self), String> {
        let form =
            || format!("write `{HEADING}<i>/<N> | <run-id> | <YYYY-MM-DD> | <type> | <status>`");
        let fields: Vec<_> = heading.split('|').map(str::trim).collect();
        let [position, run, date, kind, status] = fields[..] else { return Err(form()) };
        let iteration = position.split_once('/').and_then(|(it, _)| it.parse().ok());
        let iteration = if date.parse::<jiff::civil::Date>().is_ok() { iteration } else { None };
        let entry = Self {
            line,
            iteration: iteration.ok_or_else(form)?,
            kind: Kind::parse(kind).ok_or_else(|| {
                format!(
                    "the type is one task's id, AUDIT, SWEEP, EVALUATOR, RATCHET or WRAPUP, not {}",
                    quoted(kind)
                )
            })?,
            status: Status::parse(status).ok_or_else(|| {
                format!(
                    "the status is done, blocked, audit, converged or hunted, not {}",
                    quoted(status)
                )
            })?,
            body: String::new(),
        };
        Ok((run, entry))
    }

    pub(crate) fn checkpoint(&self) -> Option<&str> {
        self.fields("Checkpoint").next().map(first_word)
    }

    /// Returns the evaluator's verdict. It may have a line of its own, or be part of the verification. A
    /// PASS beside another verdict is none.
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        let inline = self.fields("Verification").flat_map(|it| it.split("Evaluator:").skip(1));
        let verdicts =
            self.fields("Evaluator").chain(inline).filter_map(|rest| {
                match &*first_word(rest.trim_start_matches('*')).to_lowercase() {
                    "pass" => Some(Verdict::Pass),
                    "reject" => Some(Verdict::Reject),
                    "unavailable" => Some(Verdict::Unavailable),
                    _ => None,
                }
            });
        verdicts.max_by_key(|verdict| *verdict != Verdict::Pass)
    }

    /// The tasks that it states in the backlog's form.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = Task> {
        let stated = self.fields("Task").chain(self.fields("Rescored"));
        stated.filter_map(|text| Task::parse(self.line, text).ok())
    }

    /// Returns the words of the entry, any of which may be a task's id.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        let words =
            self.body.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.'));
        words.map(|word| word.trim_end_matches('.'))
    }

    /// How many findings of this severity its `Result:` line reports.
    fn found(&self, severity: &str) -> Option<u64> {
        let mut counts = self.fields("Result").last()?.split(',');
        counts.find_map(|count| {
            let (number, name) = count.trim().split_once(' ')?;
            if first_word(name).eq_ignore_ascii_case(severity) { number.parse().ok() } else { None }
        })
    }

    fn fields(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.body.lines().filter_map(move |line| field(line, name))
    }
}

impl Kind {
    fn parse(text: &str) -> Option<Self> {
        Some(match &*text.to_uppercase() {
            "AUDIT" => Self::Audit,
            "SWEEP" => Self::Sweep,
            "EVALUATOR" => Self::Evaluator,
            "RATCHET" => Self::Ratchet,
            "WRAPUP" => Self::Wrapup,
            "SALVAGE" => Self::Salvage,
            "ROTATION" => Self::Rotation,
            _ => Self::Task(is_id(text).then(|| text.to_owned())?),
        })
    }
}

impl Status {
    fn parse(text: &str) -> Option<Self> {
        Some(match &*text.to_lowercase() {
            "done" => Self::Done,
            "blocked" => Self::Blocked,
            "audit" => Self::Audit,
            "converged" => Self::Converged,
            "hunted" => Self::Hunted,
            "salvage" => Self::Salvage,
            "rotation" => Self::Rotation,
            _ => return None,
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(id) => f.write_str(id),
            other => f.write_str(&format!("{other:?}").to_uppercase()),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

fn after_heading(line: &str) -> Option<&str> {
    let (start, rest) = line.split_at_checked(HEADING.len())?;
    if start.eq_ignore_ascii_case(HEADING) { Some(rest) } else { None }
}

/// `text` after a `change` to the lines of `entry`, of which the heading is the first.
fn edit(text: &str, entry: &JournalEntry, change: impl FnOnce(&mut Vec<String>)) -> String {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let start = entry.line - 1;
    if lines.get(start).and_then(|line| after_heading(line)).is_none() {
        return text.to_owned();
    }
    let length =
        lines[entry.line..].iter().take_while(|line| after_heading(line).is_none()).count();
    let mut own = lines[start..=start + length].to_vec();
    change(&mut own);
    lines.splice(start..=start + length, own);
    lines.join("\n") + "\n"
}
