//! A story's design: its sections, claims and build targets.

use anyhow::{Result, bail};
use runecho_task::Task;
use runecho_workspace::layout;
use serde::Serialize;

use crate::goal::documents::{Source, in_state};
use crate::goal::markdown::{self, Block, Kind, is_same, plain};
use crate::goal::problem::Links;
use crate::goal::{Created, Documents, Problem, Target};

const SECTIONS: [&str; 10] = [
    "Problem",
    "Vision",
    "Out of Scope",
    "Constraints",
    "Dependencies",
    "Goal",
    "Claims",
    "Build Targets",
    "Test Strategy",
    "Decisions",
];
const CLAIM_PREFIXES: [&str; 2] = ["CLAIM-", "NEVER-"];
const IAI_DESIGNS: &str = "docs/design/stories";

#[derive(Debug, Clone, Serialize)]
pub struct Design {
    /// The number in the file's name and in its claims.
    pub number: String,
    /// The ledger's id of its story, if the front matter gives it.
    #[serde(skip)]
    task: Option<String>,
    pub file: String,
    pub claims: Vec<Claim>,
    pub targets: Vec<Target>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Claim {
    /// `CLAIM-7.1`, or `NEVER-7.2` for a prohibition.
    pub id: String,
    pub text: String,
    pub is_ticked: bool,
    pub after: Vec<String>,
    pub line: usize,
}

impl Documents<'_> {
    /// The design in the file `<number>.md`.
    pub fn design(&self, number: &str) -> Result<Option<Design>> {
        if !is_number(number) {
            return Ok(None);
        }
        let files = [in_state(&own_name(number)), format!("{IAI_DESIGNS}/{number}.md")];
        Ok(self.read_first(&files)?.map(|source| Design::parse(number, &source)))
    }

    /// A design that was written before its story had an issue keeps the ledger's id as its name,
    /// and that may since have become the number of another story's issue.
    pub fn design_of(&self, story: &Task) -> Result<Option<Design>> {
        for number in [story.number().as_str()].into_iter().chain(story.all_ids()) {
            let Some(id) = story.id_in_file(&own_name(number)) else { continue };
            let is_named_for_it = number == story.number() || id != story.id;
            let is_own = |design: &Design| {
                // Under a former number, only a file that the story has kept is its own.
                (is_named_for_it || number == id)
                    && design.task.as_ref().map_or(is_named_for_it, |task| task == id)
            };
            if let Some(design) = self.design(number)?.filter(is_own) {
                return Ok(Some(design));
            }
        }
        Ok(None)
    }

    /// The numbers of all designs and test plans, in order.
    pub fn design_numbers(&self) -> Result<Vec<String>> {
        let mut numbers = Vec::new();
        for (folder, suffix) in [
            (&*in_state(layout::DESIGNS), ".md"),
            (IAI_DESIGNS, ".md"),
            (&in_state(layout::TEST_PLANS), "-plan.md"),
            (crate::goal::test_plan::IAI_PLANS, "-plan.md"),
        ] {
            numbers.extend(
                self.list(folder)?
                    .iter()
                    .filter_map(|name| name.strip_suffix(suffix)?.parse::<u64>().ok()),
            );
        }
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers.iter().map(u64::to_string).collect())
    }

    pub(crate) fn create_design(&self, story: &Task, title: &str) -> Result<Created> {
        if let Some(Design { file, .. }) = self.design_of(story)? {
            return Ok(Created { file, is_new: false });
        }
        for number in [&story.number(), &story.id] {
            if is_number(number) && self.design(number)?.is_none() {
                let text = include_str!("templates/design.md")
                    .replace("@STORY@", number)
                    .replace("@TASK@", &story.id);
                return self.create(&own_name(number), &text.replace("@TITLE@", &plain(title)));
            }
        }
        bail!(
            "a design is named by its story's number, and `{}` is none or is taken by another's design",
            story.number()
        )
    }
}

impl Design {
    pub(crate) fn parse(number: &str, source: &Source) -> Self {
        let blocks = markdown::parse(&source.text);
        let targets = Target::all_in(&blocks);
        let front_matter = markdown::split_front_matter(&source.text).0;
        let task = front_matter
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(key, _)| key.eq_ignore_ascii_case("task"));
        let task = task.map(|(_, id)| id.trim_matches([' ', '"', '\'']).to_owned());
        let mut design = Self {
            number: number.to_owned(),
            task,
            file: source.file.clone(),
            claims: Vec::new(),
            targets,
            problems: Vec::new(),
        };
        design.read_claims(markdown::section(&blocks, "Claims"));
        design.check_sections(&blocks);
        design.check_claims();
        design.problems.extend(Target::problems(&design.targets, &design.file));
        design.problems.sort_by_key(|problem| problem.line);
        design
    }

    fn report(&mut self, line: usize, message: impl Into<String>) {
        self.problems.push(Problem::new(&self.file, line, message));
    }

    fn check_sections(&mut self, blocks: &[Block]) {
        let mut found: Vec<(usize, usize)> = Vec::new();
        for section in markdown::sections(blocks) {
            let Some(rank) = SECTIONS.iter().position(|name| is_same(name, section.name)) else {
                continue;
            };
            let (name, line) = (SECTIONS[rank], section.line);
            if let Some((_, first)) = found.iter().find(|(other, _)| *other == rank) {
                self.report(line, format!("`## {name}` is also on line {first}; merge them"));
                continue;
            }
            if let Some(&(previous, _)) = found.last().filter(|(previous, _)| *previous > rank) {
                self.report(
                    line,
                    format!("`## {name}` belongs before `## {}`", SECTIONS[previous]),
                );
            }
            found.push((rank, line));
            match name {
                "Claims" if self.claims.is_empty() => {
                    self.report(
                        line,
                        format!("there is no claim; write `- [ ] CLAIM-{}.1: TEXT`", self.number),
                    );
                }
                "Build Targets" if self.targets.is_empty() => {
                    self.report(
                        line,
                        "there is no build target; add a row to a table with a `Target` column",
                    );
                }
                _ if section.blocks.is_empty() => {
                    self.report(
                        line,
                        format!("`## {name}` is empty; fill it in, or write `None.`"),
                    );
                }
                _ => {}
            }
        }
        for (rank, name) in SECTIONS.iter().enumerate() {
            if found.iter().all(|(other, _)| *other != rank) {
                let next = found.iter().find(|(other, _)| *other > rank).map(|(_, line)| *line);
                let line = next.or(blocks.last().map(|block| block.line)).unwrap_or(1);
                self.report(line, format!("`## {name}` is missing"));
            }
        }
    }

    fn read_claims(&mut self, blocks: &[Block]) {
        let wraps = |before: &Block, next: &Block| {
            next.line == before.line + 1 && matches!(next.kind, Kind::Text { .. })
        };
        for lines in blocks.chunk_by(wraps) {
            let Block { line, kind: Kind::Item { .. } } = lines[0] else { continue };
            let parts = lines.iter().filter_map(|block| match &block.kind {
                Kind::Item { text, .. } | Kind::Text { text, .. } => Some(text.as_str()),
                _ => None,
            });
            let text = plain(&parts.collect::<Vec<_>>().join(" "));
            let is_meant =
                ["[ ]", "[x]", "[X]"].iter().chain(&CLAIM_PREFIXES).any(|it| text.starts_with(it));
            match Claim::parse(&text, line) {
                Some(claim) => self.claims.push(claim),
                None if is_meant => self.report(
                    line,
                    format!(
                        "write a claim as `- [ ] CLAIM-{0}.N: TEXT`, or `NEVER-{0}.N`",
                        self.number
                    ),
                ),
                None => {}
            }
        }
    }

    fn check_claims(&mut self) {
        let links = Links::new(self.claims.iter().map(|claim| (&claim.id, &claim.after)));
        for (at, Claim { id, text, after, line, .. }) in self.claims.iter().enumerate() {
            let mut report =
                |message: String| self.problems.push(Problem::new(&self.file, *line, message));
            if story_of(id) != Some(&self.number) {
                report(format!("{id} has another story's number; this is story {}", self.number));
            }
            if let Some(first) = self.claims[..at].iter().find(|other| other.id == *id) {
                report(format!("{id} is also on line {}; renumber one", first.line));
            }
            if text.is_empty() {
                report(format!("{id} says nothing; write what must hold"));
            }
            for other in after.iter().filter(|other| !links.has(other)) {
                report(format!("{id} comes after `{other}`, which is no claim of this design"));
            }
            if links.is_circular(id) {
                report(format!("{id} ends up coming after itself; break the circle"));
            }
        }
    }
}

impl Claim {
    fn parse(item: &str, line: usize) -> Option<Self> {
        let (mark, rest) = item.strip_prefix('[')?.split_once("] ")?;
        let (label, text) = rest.split_once(' ').unwrap_or((rest, ""));
        let (mut text, mut after) = (text.to_owned(), Vec::new());
        while let Some((before, rest)) = text.split_once("(after:") {
            let (ids, rest) = rest.split_once(')')?;
            after.extend(ids.split([',', ' ']).filter(|id| !id.is_empty()).map(str::to_owned));
            text = format!("{}{rest}", before.trim_end());
        }
        // The colon follows the id, or the `(after: …)` that follows the id.
        let (id, text) = label
            .strip_suffix(':')
            .map(|id| (id, &*text))
            .or_else(|| Some((label, text.strip_prefix(':')?)))?;
        let text = runecho_privacy::redact(text.trim()).into_owned();
        (matches!(mark, " " | "x" | "X") && story_of(id).is_some()).then(|| Self {
            id: id.to_owned(),
            text,
            is_ticked: mark != " ",
            after,
            line,
        })
    }
}

/// The 7 of `CLAIM-7.1`, if `id` is a claim's.
pub(crate) fn story_of(id: &str) -> Option<&str> {
    let (story, number) =
        CLAIM_PREFIXES.iter().find_map(|it| id.strip_prefix(it))?.split_once('.')?;
    if is_number(story) && is_number(number) { Some(story) } else { None }
}

fn own_name(number: &str) -> String {
    format!("{}/{number}.md", layout::DESIGNS)
}

pub(crate) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit())
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::goal::problem::assert_problems;

    /// The claims start on line 14.
    pub(crate) fn text(claims: &str) -> String {
        let body = |name| match name {
            "Claims" => claims,
            "Build Targets" => "| Target |\n|-|\n| api |",
            _ => "None.",
        };
        SECTIONS.map(|name| format!("## {name}\n{}\n", body(name))).concat()
    }

    pub(crate) fn with_claims(claims: &str) -> Design {
        Design::parse("7", &Source::sample(&text(claims)))
    }

    #[test]
    fn claims_may_wrap_and_be_bold() {
        let design = with_claims(
            "- [x] **CLAIM-7.1:** One\n      line\n  - a note\n- [ ] NEVER-7.2: Two (after:\n  CLAIM-7.1)\n\
             - [ ] CLAIM-7.3 (after: CLAIM-7.1, NEVER-7.2): Three\n\nProse.",
        );
        assert_problems(&design.problems, &[]);
        let claims: Vec<_> =
            design.claims.iter().map(|it| (&*it.text, it.is_ticked, it.after.len())).collect();
        assert_eq!(claims, [("One line", true, 0), ("Two", false, 1), ("Three", false, 2)]);
    }

    #[test]
    fn faulty_claims_are_named_by_line() {
        let design = with_claims(
            "- [ ] CLAIM-7.1: a (after: CLAIM-7.2)\n- [ ] CLAIM-7.2: b (after: CLAIM-7.1)\n- [ ] CLAIM-7.3: c (after: CLAIM-7.9)\n\
             - [ ] CLAIM-7.3: d\n- [ ] CLAIM-8.1: e\n- CLAIM-7.4: f\n- [ ] It works\n- [ ] CLAIM-7.5:",
        );
        assert_problems(
            &design.problems,
            &[
                (14, "after itself"),
                (15, "after itself"),
                (16, "`CLAIM-7.9`"),
                (17, "also on line 16"),
                (18, "another story"),
                (19, "write a claim"),
                (20, "write a claim"),
                (21, "says nothing"),
            ],
        );
    }

    #[test]
    fn sections_come_once_and_in_order_among_any_others() {
        let good = text("- [ ] CLAIM-7.1: a");
        let check = |text: String, expected| {
            assert_problems(&Design::parse("7", &Source::sample(&text)).problems, expected);
        };
        check(format!("---\nissue: 7\n---\n# Title\n## Extra\n{good}## More\n"), &[]);
        check(good.replace("## Vision", "## Other"), &[(5, "`## Vision` is missing")]);
        check(good.replace("## Vision\nNone.", "## Vision\n<!-- x -->"), &[(3, "is empty")]);
        check(format!("{good}## Goal\n"), &[(23, "also on line 11")]);
        check(format!("## Goal\nx\n{}", good.replace("## Goal\n", "")), &[(3, "before `## Goal`")]);
    }
}
