//! A story's test plan: cases, each with a priority and tied to a claim.

use anyhow::{Context, Result};
use runecho_domain::Evidence;
use runecho_task::{Ledger, Task};
use runecho_workspace::layout;
use serde::Serialize;

use crate::goal::design::{is_number, story_of};
use crate::goal::documents::{Source, in_state};
use crate::goal::markdown::{self, Kind, Table, plain};
use crate::goal::{Created, Design, Documents, Problem};

pub(crate) const IAI_PLANS: &str = "docs/test-plans";

#[derive(Debug, Clone, Serialize)]
pub struct TestPlan {
    pub file: String,
    pub cases: Vec<Case>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Case {
    pub text: String,
    pub priority: Priority,
    pub claims: Vec<String>,
    pub command: Option<String>,
    pub result: Outcome,
    pub line: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Priority {
    P0,
    P1,
    P2,
}

/// What the plan says has become of a case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "state")]
pub enum Outcome {
    Pending,
    /// `evidence` names the artifact that shows it.
    Passed {
        evidence: String,
    },
    Failed,
    Deferred {
        reason: String,
    },
}

impl Documents<'_> {
    pub fn test_plan(&self, design: &Design) -> Result<Option<TestPlan>> {
        Ok(self.plan_source(&design.number)?.map(|source| TestPlan::parse(design, &source)))
    }

    /// Starts a plan with a case for each of the design's claims.
    pub fn create_test_plan(&self, story: &Task) -> Result<Created> {
        let Design { number, claims, problems, .. } = self.required_design(story)?;
        if let Some(Source { file, .. }) = self.plan_source(&number)? {
            return Ok(Created { file, is_new: false });
        }
        Problem::refuse(&problems)?;
        let rows = claims
            .iter()
            .zip(1..)
            .map(|(claim, case)| format!("| {case} | | {} | P0 | | |\n", claim.id));
        let head = include_str!("templates/test-plan.md").replace("@STORY@", &number);
        self.create(&own_name(&number), &[head].into_iter().chain(rows).collect::<String>())
    }

    /// What is wrong in the design and the test plan that have `number`.
    pub fn lint(&self, number: &str) -> Result<Vec<Problem>> {
        let Some(design) = self.design(number)? else {
            let plan = self
                .plan_source(number)?
                .with_context(|| format!("there is no story or design {number}"))?;
            return Ok(vec![Problem::new(&plan.file, 1, "this test plan has no design")]);
        };
        let plan = self.test_plan(&design)?.map(|plan| plan.problems);
        Ok([design.problems, plan.unwrap_or_default()].concat())
    }

    /// [`Self::lint`], and whatever else keeps `story`'s test plan from being met.
    pub fn lint_results(&self, ledger: &Ledger, story: &Task) -> Result<Vec<Problem>> {
        let design = self.required_design(story)?;
        let plan = self.test_plan(&design)?.with_context(|| {
            format!("story {0} has no test plan; `ai-task design plan {0}` starts one", story.id)
        })?;
        let work = [story].into_iter().chain(ledger.children(&story.id));
        let evidence =
            work.map(|task| Evidence::of(self.project, task)).collect::<Result<Vec<_>>>()?;
        let unmet = plan.unmet(&evidence);
        Ok([design.problems, plan.problems, unmet].concat())
    }

    pub fn required_design(&self, story: &Task) -> Result<Design> {
        self.design_of(story)?.with_context(|| {
            format!("story {0} has no design; `ai-task design new {0}` starts one", story.id)
        })
    }

    fn plan_source(&self, number: &str) -> Result<Option<Source>> {
        if !is_number(number) {
            return Ok(None);
        }
        self.read_first(&[in_state(&own_name(number)), format!("{IAI_PLANS}/{number}-plan.md")])
    }
}

impl TestPlan {
    /// P0 must pass, and P1 passes or is deferred. A pass counts only if `evidence` bears it out.
    fn unmet(&self, evidence: &[Vec<Evidence>]) -> Vec<Problem> {
        let fault = |case: &Case| match (&case.result, case.priority) {
            (Outcome::Passed { evidence: name }, _) => check_citation(name, case, evidence).err(),
            (_, Priority::P0) => Some("this P0 case has not passed".to_owned()),
            (Outcome::Deferred { .. }, _) | (_, Priority::P2) => None,
            (_, Priority::P1) => {
                Some("this P1 case has not passed; pass it, or write `deferred: REASON`".to_owned())
            }
        };
        self.cases
            .iter()
            .filter_map(|case| Some(Problem::new(&self.file, case.line, fault(case)?)))
            .collect()
    }

    pub(crate) fn parse(design: &Design, source: &Source) -> Self {
        let mut plan = Self { file: source.file.clone(), cases: Vec::new(), problems: Vec::new() };
        // The priority that a heading such as `## P0` gives, with that heading's level.
        let mut headed: Option<(Priority, usize)> = None;
        for block in markdown::parse(&source.text) {
            match &block.kind {
                Kind::Heading { level, text } => {
                    let named = Priority::starting(&plain(text)).map(|priority| (priority, *level));
                    headed = named.or(headed.filter(|(_, outer)| outer < level));
                }
                Kind::Table(table) => {
                    plan.read_cases(table, headed.map(|(priority, _)| priority), design);
                }
                _ => {}
            }
        }
        for claim in &design.claims {
            if !plan.cases.iter().any(|case| case.claims.contains(&claim.id)) {
                let message = format!("{} has no case in {}", claim.id, plan.file);
                plan.problems.push(Problem::new(&design.file, claim.line, message));
            }
        }
        plan
    }

    fn read_cases(&mut self, table: &Table, headed: Option<Priority>, design: &Design) {
        let Some(text) = table.column(&["Case", "Test case", "Test", "Scenario"]) else { return };
        let priority = table.column(&["Priority"]);
        let claims = table.column(&["Claim", "Claims", "anchors_to"]);
        let (command, result) = (table.column(&["Command"]), table.column(&["Result", "Status"]));
        if priority.is_none() && headed.is_none() && claims.is_none() {
            return;
        }
        for row in &table.rows {
            let mut report =
                |message: &str| self.problems.push(Problem::new(&self.file, row.line, message));
            let Some(priority) = row.plain(priority).map_or(headed, |it| Priority::starting(&it))
            else {
                report("a case's priority is P0, P1 or P2");
                continue;
            };
            let claims = row.plain(claims).unwrap_or_default();
            let words =
                claims.split([',', ' ', ';', '(', ')']).map(|word| word.trim_end_matches('.'));
            let claims: Vec<_> =
                words.filter(|word| story_of(word).is_some()).map(str::to_owned).collect();
            if claims.is_empty() {
                report("this case is tied to no claim; give its id in the `Claim` column");
            }
            for id in claims.iter().filter(|id| design.claims.iter().all(|claim| claim.id != **id))
            {
                report(&format!("{id} is no claim of {}", design.file));
            }
            let text = row.plain(Some(text)).unwrap_or_default();
            if text.is_empty() {
                report("this case is empty; say what it tries and expects");
            }
            let result = Outcome::parse(&row.plain(result).unwrap_or_default());
            match (&result, priority) {
                (None, _) => {
                    report("a result is empty, `pass: EVIDENCE`, `fail` or `deferred: REASON`");
                }
                (Some(Outcome::Deferred { .. }), Priority::P0) => {
                    report("a P0 case cannot be deferred");
                }
                (Some(Outcome::Deferred { reason }), Priority::P1) if reason.is_empty() => {
                    report("a deferred P1 case needs a reason: `deferred: REASON`");
                }
                _ => {}
            }
            let result = result.unwrap_or(Outcome::Pending);
            self.cases.push(Case {
                text,
                priority,
                claims,
                command: row.command(command),
                result,
                line: row.line,
            });
        }
    }
}

impl Priority {
    fn starting(text: &str) -> Option<Self> {
        match text.split([' ', ':']).next()? {
            "P0" => Some(Self::P0),
            "P1" => Some(Self::P1),
            "P2" => Some(Self::P2),
            _ => None,
        }
    }
}

impl Outcome {
    fn parse(cell: &str) -> Option<Self> {
        let (word, rest) =
            cell.split_at(cell.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(cell.len()));
        let rest = rest.trim_matches([' ', ':', '-', '—', '(', ')']).to_owned();
        match &*word.to_ascii_lowercase() {
            "" if cell.is_empty() => Some(Self::Pending),
            "pending" | "todo" => Some(Self::Pending),
            "pass" | "passed" => Some(Self::Passed { evidence: rest }),
            "fail" | "failed" => Some(Self::Failed),
            "deferred" => Some(Self::Deferred { reason: rest }),
            _ => None,
        }
    }
}

/// `histories` has each task's artifacts, oldest first.
fn check_citation(cited: &str, case: &Case, histories: &[Vec<Evidence>]) -> Result<(), String> {
    let name = stem(cited);
    if name.is_empty() {
        return Err("name the evidence of this pass: `pass: FILE`".to_owned());
    }
    let since = histories
        .iter()
        .find_map(|all| all.get(all.iter().position(|it| stem(&it.path) == name)?..));
    let Some(since @ [evidence, ..]) = since else {
        return Err(format!("`{name}` is no evidence of this story"));
    };
    let newest = since.iter().rfind(|it| it.front.rung == evidence.front.rung).unwrap_or(evidence);
    if let Some(failed) = [evidence, newest].into_iter().find(|it| !it.passed()) {
        return Err(format!(
            "{} did not pass; verify again and cite the new evidence",
            failed.path
        ));
    }
    // Of private evidence, only the verdict is at hand.
    match case.command.as_deref().map(runecho_privacy::redact) {
        Some(command) if !evidence.is_private() && !evidence.text.contains(&*command) => {
            Err(format!("{} does not show this case's command", evidence.path))
        }
        _ => Ok(()),
    }
}

fn stem(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md")
}

fn own_name(number: &str) -> String {
    format!("{}/{number}-plan.md", layout::TEST_PLANS)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::goal::design::tests::with_claims;
    use crate::goal::problem::assert_problems;

    const HEAD: &str = "| Case | Claim | Priority | Result |\n|-|-|-|-|\n";

    fn parse(text: &str) -> TestPlan {
        TestPlan::parse(
            &with_claims("- [ ] CLAIM-7.1: a\n- [ ] NEVER-7.2: b"),
            &Source::sample(text),
        )
    }

    #[test]
    fn a_heading_can_give_the_priority_and_other_tables_are_no_cases() {
        let plan = parse(
            "| Claim | Cases | Priority |\n|-|-|-|\n| CLAIM-7.1 | 1 | P0, P1 |\n## P1: soon\n### Edges\n\
             | Case | anchors_to |\n|-|-|\n| a | `CLAIM-7.1`, NEVER-7.2 |\n",
        );
        assert_problems(&plan.problems, &[]);
        assert_eq!(plan.cases.iter().map(|it| it.priority).collect::<Vec<_>>(), [Priority::P1]);
    }

    #[test]
    fn faulty_cases_are_named_by_line() {
        let plan = parse(&format!(
            "{HEAD}| a | | P0 |\n| b | CLAIM-7.9 | P0 |\n| c | CLAIM-7.1 | P3 |\n| d | CLAIM-7.1 | P0 | deferred: x |\n\
             | e | CLAIM-7.1 | P1 | deferred |\n| | CLAIM-7.1 | P2 | deferred |\n| g | CLAIM-7.1 | P2 | ok |\n"
        ));
        assert_problems(
            &plan.problems,
            &[
                (3, "tied to no claim"),
                (4, "CLAIM-7.9 is no claim"),
                (5, "P0, P1 or P2"),
                (6, "cannot be deferred"),
                (7, "needs a reason"),
                (8, "is empty"),
                (9, "a result is"),
                (15, "NEVER-7.2 has no case"),
            ],
        );
    }

    #[test]
    fn p0_must_pass_and_p1_may_be_deferred() {
        let rows =
            ["P0 |", "P0 | fail", "P1 |", "P1 | deferred: no device", "P2 | fail", "P0 | pass"];
        let plan = parse(
            &[HEAD.to_owned(), rows.map(|it| format!("| a | CLAIM-7.1 | {it} |\n")).concat()]
                .concat(),
        );
        assert_problems(
            &plan.unmet(&[]),
            &[(3, "P0"), (4, "P0"), (5, "P1"), (8, "name the evidence")],
        );
    }
}
