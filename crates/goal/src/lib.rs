//! From goals to tasks: goal, milestone, stories, design, test plan, tasks.
//!
//! People write the documents, so reading one gives what could be understood and a list of
//! [`Problem`]s. A step that builds on a document refuses one with problems, and fills only gaps.

mod breakdown;
mod design;
mod documents;
mod facts;
mod goals;
mod markdown;
mod memory;
mod milestone;
mod problem;
mod target;
mod test_plan;
pub mod tree;

pub use breakdown::{Breakdown, Planned, story};
pub use design::{Claim, Design};
pub use documents::{Created, Documents};
pub use facts::{Facts, NamedCommand};
pub use goals::{Entry, EntryKind, Goals};
pub use memory::Note;
pub use milestone::{Feature, Milestone};
pub use problem::Problem;
pub use target::Target;
pub use test_plan::{Case, Outcome, Priority, TestPlan};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\n\n",
        "\r",
        "  ",
        "\t",
        "# ",
        "## ",
        "## Claims\n",
        "## Build Targets\n",
        "- ",
        "1. ",
        "> ",
        "[ ] ",
        "**",
        "`",
        "```",
        "---\n",
        "<!--",
        "-->",
        "|",
        "|-|-|\n",
        "| Target | After |\n",
        "| Case | Claim |\n",
        "G0: ",
        "Serves: ",
        "CLAIM-7.1",
        ":",
        "(after:",
        ")",
        "é",
        "\\",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_and_its_problems_are_on_its_lines(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..40)) {
            let source = documents::Source::sample(&pieces.concat());
            let design = Design::parse("7", &source);
            let problems = [
                TestPlan::parse(&design, &source).problems,
                design.problems,
                Milestone::parse(&source).problems,
                Goals::parse(std::slice::from_ref(&source)).problems,
            ];
            let lines = 1..=source.text.lines().count().max(1);
            prop_assert!(problems.concat().iter().all(|problem| lines.contains(&problem.line)));
        }
    }
}
