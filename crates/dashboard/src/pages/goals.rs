//! From each goal down to its stories, their designs and their tasks.

use anyhow::Result;
use maud::{Markup, html};
use runecho_workflow::goal::Documents;
use runecho_workflow::goal::tree::{GoalNode, StoryNode, Work};
use runecho_workspace::text::counted;

use super::Page;
use super::domains::{state_badges, work_title};
use crate::view::View;
use crate::widgets::{Tone, Width, badge, empty, prose};

pub(super) const PAGE: Page = Page {
    path: "/goals",
    title: "Goals",
    subtitle: "What the work is for, from each goal down to its tasks.",
    icon: "M5 21V4M5 4h13l-3 4 3 4H5",
    index: |view| view.panel(Width::Full, "Goal tree", tree(view)),
    detail: |_, _| None,
};

fn tree(view: &View<'_>) -> Result<Markup> {
    let documents = Documents::of(view.workspace.project(), view.settings())?;
    let tree = documents.tree(view.ledger()?, &view.board()?.domains)?;
    Ok(html! {
        @if tree.goals.is_empty() { (empty("No goals yet", "Write them in `.ai/goals.md`, each as `## G0: TITLE`.")) }
        (goals(view, &tree.goals))
        @if !tree.other_stories.is_empty() { h3 { "Stories of no goal" } (stories(view, &tree.other_stories)) }
        // A message may quote a line of a goal that is private.
        @if !tree.problems.is_empty() {
            p.problem { (prose(&format!("`ai-task goal check` has {}.", counted(tree.problems.len(), "problem")))) }
        }
    })
}

/// `nodes` are in depth-first order, and the first is of the least depth.
fn goals(view: &View<'_>, nodes: &[GoalNode]) -> Markup {
    let Some(depth) = nodes.first().map(|first| first.depth) else { return html! {} };
    html! {
        ul.tree {
            @for family in nodes.chunk_by(|_, next| next.depth > depth) {
                @let GoalNode { id, title, gap, milestone, .. } = &family[0];
                li {
                    span.id { (view.text(id, 20)) } " " b { (view.text(title, 200)) }
                    @if let Some(milestone) = milestone { " " (state_badges(milestone.state, &[])) }
                    @if let Some(gap) = gap { p.quiet { (view.text(gap, 300)) } }
                    @if let Some(milestone) = milestone { (stories(view, &milestone.stories)) }
                    (goals(view, &family[1..]))
                }
            }
        }
    }
}

fn stories(view: &View<'_>, stories: &[StoryNode]) -> Markup {
    html! {
        ul.tree {
            @for StoryNode { work: story, design, tasks, .. } in stories {
                li {
                    (work(view, story))
                    @if let Some(design) = design {
                        p.quiet {
                            "Design: " (counted(design.claims, "claim"))
                            @if let Some(cases) = design.cases { ", " (counted(cases, "test case")) }
                            @if design.problems > 0 { " " (badge(Tone::Bad, &counted(design.problems, "problem"))) }
                        }
                    }
                    @if !tasks.is_empty() { ul.tree { @for task in tasks { li { (work(view, task)) } } } }
                }
            }
        }
    }
}

fn work(view: &View<'_>, work: &Work) -> Markup {
    html! {
        (work_title(view, &work.id, work.title.as_deref())) " " (state_badges(work.state, &work.labels))
        @if let Some(rung) = &work.rung { " " span.quiet { (view.text(rung, 40)) } }
    }
}
