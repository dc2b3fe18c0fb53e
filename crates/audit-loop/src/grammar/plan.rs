//! `PLAN.md`: the mode, the envelope, the surface inventory and the verify command.

use super::{
    Item, PLAN, Part, Problem, field, first_number, first_word, is_hash, parts, quoted,
    returned_numbers, unticked,
};

const ENVELOPES: [&str; 4] = ["adversarial", "user-error", "machine-generated", "state-at-rest"];
const DEFAULT_OUTPUT_LINES: usize = 80;

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) mode: Option<Mode>,
    pub(crate) inventory: Option<Inventory>,
    pub(crate) verify: Option<Verify>,
    /// The numbers in the counts table.
    pub(crate) counts: Vec<u64>,
    /// The line and the number of each `returns N` in the prose.
    pub(crate) returns: Vec<(usize, u64)>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Improvement,
    Scoped,
    Hunt,
}

#[derive(Debug)]
pub(crate) struct Inventory {
    pub(crate) line: usize,
    pub(crate) rows: Vec<Row>,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) line: usize,
    pub(crate) surface: String,
    pub(crate) sweep: Sweep,
    pub(crate) detail: String,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Sweep {
    Due,
    /// The sweep is done. Outside git it has no commit to name.
    Done {
        commit: Option<String>,
        battery: Option<String>,
    },
    Unreachable,
}

/// A value is absent if its line is missing or unfilled.
#[derive(Debug, Default)]
pub(crate) struct Verify {
    /// The line of `Command:`, or else of the heading.
    pub(crate) line: usize,
    /// The command as the plan states it. It may be `none`, with or without the reason.
    pub(crate) stated: Option<String>,
    pub(crate) oracle: Option<String>,
    pub(crate) environment: Option<String>,
    pub(crate) duration_seconds: Option<u64>,
    output_lines: Option<usize>,
    pub(crate) summary: Option<regex_lite::Regex>,
    /// The line that states the expected count, and that count.
    pub(crate) count: Option<(usize, u64)>,
}

impl Plan {
    pub(crate) fn parse(text: &str) -> Self {
        let mut plan = Self::default();
        let parts = parts(PLAN, text, &mut plan.problems);
        for part in &parts {
            match &*part.title {
                "mode" => plan.read_mode(part),
                "operating envelope" => plan.check_envelope(part),
                "surface inventory" => plan.read_inventory(part),
                "verify command" => plan.read_verify(part),
                _ => {}
            }
        }
        plan.counts = text.lines().filter_map(count_row).collect();
        plan.returns = returned_numbers(&parts);
        plan
    }

    pub(crate) fn rows(&self) -> &[Row] {
        self.inventory.as_ref().map_or(&[], |inventory| &inventory.rows)
    }

    pub(crate) fn unswept(&self) -> usize {
        self.rows().iter().filter(|row| row.sweep == Sweep::Due).count()
    }

    pub(crate) fn stated_command(&self) -> Option<&str> {
        self.verify.as_ref()?.stated.as_deref()
    }

    fn read_mode(&mut self, part: &Part) {
        let first = part.items.first();
        self.mode = match &*first.map_or("", |item| first_word(&item.text)).to_lowercase() {
            "improvement" => Some(Mode::Improvement),
            "scoped" => Some(Mode::Scoped),
            "high-hunt" => Some(Mode::Hunt),
            _ => None,
        };
        if self.mode.is_none() {
            let line = first.map_or(part.line, |item| item.line);
            self.complain(line, "the mode is `Improvement`, `Scoped` or `High-hunt`");
        }
    }

    fn check_envelope(&mut self, part: &Part) {
        let names_kind = |item: &Item| {
            item.text.split(':').skip(1).any(|rest| ENVELOPES.contains(&first_word(rest)))
        };
        let lines = part.items.iter().filter(|it| it.is_entry() && !it.text.starts_with('<'));
        for item in lines.filter(|item| !names_kind(item)) {
            let kinds = ENVELOPES.join("|");
            self.complain(item.line, format!("write `- <surface>: <{kinds}> - <reason>`"));
        }
    }

    fn read_inventory(&mut self, part: &Part) {
        let mut rows = self.inventory.take().map(|earlier| earlier.rows).unwrap_or_default();
        for item in part.items.iter().filter(|item| item.is_entry()) {
            match Row::parse(item) {
                Ok(row) => rows.push(row),
                Err(form) => self.complain(item.line, format!("write this row as `{form}`")),
            }
        }
        self.inventory = Some(Inventory { line: part.line, rows });
    }

    fn read_verify(&mut self, part: &Part) {
        let find = |name: &str| {
            part.items.iter().find_map(|item| Some((item.line, unticked(field(&item.text, name)?))))
        };
        let filled = |name: &str| find(name).filter(|(_, value)| is_filled(value));
        let text = |name: &str| filled(name).map(|(_, value)| value.to_owned());
        let mut number = |name: &str| {
            let (line, value) = filled(name)?;
            let number = first_number(value);
            if number.is_none() {
                self.complain(line, format!("`{name}` takes a number, not {}", quoted(value)));
            }
            Some((line, number?))
        };
        let mut verify = Verify {
            line: find("Command").map_or(part.line, |(line, _)| line),
            stated: text("Command"),
            oracle: text("Oracle class"),
            environment: text("Environment fingerprint"),
            duration_seconds: number("Verify duration").map(|(_, seconds)| seconds),
            output_lines: number("Verify output budget")
                .and_then(|(_, lines)| lines.try_into().ok()),
            count: number("Verify count"),
            summary: None,
        };
        if let Some((line, pattern)) = filled("Verify summary pattern") {
            match regex_lite::Regex::new(pattern) {
                Ok(pattern) => verify.summary = Some(pattern),
                Err(error) => {
                    self.complain(line, format!("this is no regular expression: {error}"));
                }
            }
        }
        self.verify = Some(verify);
    }

    fn complain(&mut self, line: usize, message: impl Into<String>) {
        self.problems.push(Problem::at(PLAN, line, message));
    }
}

impl Row {
    /// The error is the form that the row should have.
    fn parse(item: &Item) -> Result<Self, &'static str> {
        const DUE: &str = "- [ ] <surface>: <scope>";
        const DONE: &str = "- [x] <surface>: swept at <commit> - <what ran>";
        const UNREACHABLE: &str = "- [~] <surface>: unreachable on this host - <reason>";

        let (mark, text) = item.checkbox().ok_or(DUE)?;
        let (separator, form) = match mark {
            'x' => (": swept at ", DONE),
            '~' => (": unreachable on this host", UNREACHABLE),
            _ => (": ", DUE),
        };
        let (surface, detail) = text.split_once(separator).ok_or(form)?;
        let sweep = match mark {
            ' ' => Sweep::Due,
            'x' => Sweep::Done {
                commit: Some(first_word(detail)).filter(|it| is_hash(it)).map(str::to_owned),
                battery: battery_named_in(detail),
            },
            '~' if detail.contains(char::is_alphanumeric) => Sweep::Unreachable,
            _ => return Err(form),
        };
        Ok(Self { line: item.line, surface: surface.to_owned(), sweep, detail: detail.to_owned() })
    }
}

impl Verify {
    /// What there is to run, if anything.
    pub(crate) fn runnable(stated: &str) -> Option<&str> {
        Some(stated).filter(|stated| !first_word(stated).eq_ignore_ascii_case("none"))
    }

    /// How many lines of a failure are shown.
    pub(crate) fn output_lines(&self) -> usize {
        self.output_lines.unwrap_or(DEFAULT_OUTPUT_LINES)
    }

    /// The sum of the numbers that the summary pattern finds, one in each line that it matches.
    pub(crate) fn total_in(&self, output: &str) -> Option<u64> {
        let pattern = self.summary.as_ref()?;
        let number = |line| {
            let found = pattern.captures(line)?;
            found
                .iter()
                .skip(1)
                .flatten()
                .chain(found.get(0))
                .find_map(|it| first_number(it.as_str()))
        };
        output.lines().filter_map(number).reduce(u64::saturating_add)
    }
}

/// The number of a row `label|N|command`.
pub(super) fn count_row(line: &str) -> Option<u64> {
    let mut cells = line.trim().trim_start_matches('|').splitn(3, '|').map(str::trim);
    let (label, number, command) = (cells.next()?, cells.next()?, cells.next()?);
    if !label.is_empty() && !command.is_empty() { number.parse().ok() } else { None }
}

fn is_filled(value: &str) -> bool {
    !(value.is_empty() || value.starts_with('<') && value.ends_with('>'))
}

fn battery_named_in(text: &str) -> Option<String> {
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    let name = text.split_once("probes/")?.1.split(|c| !is_name(c)).next()?.trim_end_matches('.');
    (!name.is_empty()).then(|| name.to_owned())
}
