//! The subcommands that only read.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use runecho_decision::{Decisions, Hit, Limits, Query, Signals, Status, Tripped};
use runecho_privacy::{excerpt, printable, redact};

use super::args::Recall;
use super::{Invocation, read_input};
use crate::terminal::{note, say, table};

impl Invocation<'_> {
    pub(super) fn recall(self, args: &Recall) -> Result<()> {
        let (env, project, settings) =
            (self.workspace.env(), self.workspace.project(), self.workspace.settings());
        let query =
            Query::new(project.root(), &env.cwd, &args.paths, &args.modules, &args.keywords);
        let limits = Limits::of(&settings.decisions).unless(args.top, args.min_score);
        let decisions = Decisions::read(project)?;
        let hits = if args.explain {
            decisions.explain(&query, limits)
        } else {
            decisions.recall(&query, limits)
        };
        match &hits[..] {
            [] if args.quiet => Ok(()),
            _ if self.wants_json => self.report(&hits, ""),
            [] => {
                note(if args.explain {
                    "No decision has anything in common with that."
                } else {
                    "No decision matches. `--explain` shows the near misses."
                });
                Ok(())
            }
            _ if args.explain => say(explanation(&hits)),
            _ => hits.iter().try_for_each(say),
        }
    }

    pub(super) fn check(self, diff: Option<&Path>) -> Result<ExitCode> {
        let found = self.read_with_warnings()?.check(&read_input(diff, "a unified diff")?)?;
        if self.wants_json {
            self.report(&found, "")?;
        } else {
            for Tripped { id, condition, file, line } in &found {
                say(format_args!(
                    "{id} may have expired: {condition}\n  {}: {line}",
                    printable(file)
                ))?;
            }
        }
        Ok(ExitCode::from(if found.is_empty() { 0 } else { 2 }))
    }

    pub(super) fn list(self, status: Option<Status>) -> Result<()> {
        let mut decisions = self.read_with_warnings()?.valid;
        decisions.retain(|it| status.is_none_or(|status| it.status == status));
        if decisions.is_empty() && !self.wants_json {
            note(match status {
                Some(status) => format!("No decision is {}.", status.name()),
                None => "There are no decisions. `ai-context decision add` records one.".to_owned(),
            });
            return Ok(());
        }
        let rows = decisions
            .iter()
            .map(|it| [it.id.clone(), it.status.name().to_owned(), excerpt(&it.decision, 80)]);
        self.report(&decisions, &table(rows))
    }

    pub(super) fn show(self, id: &str) -> Result<()> {
        let decisions = Decisions::read(self.workspace.project())?;
        let it = decisions.get(id)?;
        let related = it.relations.all().filter(|(_, id)| decisions.find(id).is_some());
        let one = |text: &str| vec![text.to_owned()];
        let fields = [
            ("Problem", one(&it.problem)),
            ("Decision", one(&it.decision)),
            ("Rejected", it.alternatives.clone()),
            ("Constraints", it.constraints.clone()),
            ("Prevents", it.failures.clone()),
            ("Expires if", it.expiry_conditions.clone()),
            ("Files", it.affected_files.clone()),
            ("Modules", it.affected_modules.clone()),
            ("Relations", related.map(|(kind, id)| format!("{kind} {id}")).collect()),
            ("Might repeat", one(&it.future_reminders.who_might_repeat)),
            ("Revisit when", one(&it.future_reminders.revisit_when)),
            ("Source", one(&format!("{}, {}", it.source.reference, it.created_at))),
            ("Kept in", one(&it.path.to_string_lossy())),
        ];
        let rows = fields.iter().flat_map(|(label, values)| {
            let labels = std::iter::once(*label).chain(std::iter::repeat(""));
            labels.zip(values).map(|(label, value)| [label.to_owned(), redact(value).into_owned()])
        });
        self.report(it, &format!("{id} ({})\n{}", it.status.name(), table(rows)))
    }
}

fn explanation(candidates: &[Hit<'_>]) -> String {
    let heading =
        ["ID", "SCORE", "PATHS", "MODULES", "KEYWORDS", "NEIGHBOUR", "SHOWN"].map(str::to_owned);
    let row = |hit: &Hit<'_>| {
        let Signals { paths, modules, keywords, neighbour } = hit.why.signals();
        let scores = [hit.why.score(), paths, modules, keywords, neighbour];
        let [score, paths, modules, keywords, neighbour] = scores.map(|it| format!("{it:.2}"));
        let shown = if hit.is_shown { "yes" } else { "no" };
        [hit.decision.id.clone(), score, paths, modules, keywords, neighbour, shown.to_owned()]
    };
    table([heading].into_iter().chain(candidates.iter().map(row)))
}
