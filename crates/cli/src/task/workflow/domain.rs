//! `ai-task domain`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_domain::binding::Pattern;
use runecho_domain::{Binding, Domains};
use runecho_task::Ledger;
use runecho_workspace::Workspace;
use serde_json::json;

use super::ask_person;
use crate::terminal::{report, say, say_json, table, warn};

#[derive(clap::Subcommand)]
pub(in crate::task) enum Command {
    /// Turn domains, gates and the data guard on for this project
    Enable,
    /// Turn them off; it needs a person
    Disable,
    /// List the bindings
    List,
    /// Show a binding, and which of its rules are enforced
    Show {
        /// The domain's id, such as dev
        id: String,
    },
    /// Check the bindings, and that the ledger's domains and rungs exist; exit 1 if not
    Check,
}

pub(super) fn run(workspace: &Workspace, command: Command, json: bool) -> Result<ExitCode> {
    let domains = Domains::load(workspace.project(), workspace.approvals());
    for waiting in &domains.waiting {
        warn(format_args!(
            "this project's `{}` waits for `ai-governor trust`; until then the built-in one holds",
            waiting.id
        ));
    }
    if matches!(command, Command::List | Command::Show { .. }) {
        domains.problems.iter().for_each(warn);
    }
    match command {
        Command::Enable => runecho_workflow::domains::enable(workspace)
            .and_then(|()| register(workspace, true))
            .and_then(|()| say_switch(true, json)),
        Command::Disable => runecho_workflow::domains::disable(workspace, &|question| {
            ask_person(workspace, question)
        })
        .and_then(|()| register(workspace, false))
        .and_then(|()| say_switch(false, json)),
        Command::Check => return check(workspace, domains, json),
        Command::List if json => say_json(&domains.all()),
        Command::List => {
            let heading = ["DOMAIN", "ONE TASK IS A", "RUNGS"].map(str::to_owned);
            say(table([heading].into_iter().chain(domains.all().iter().map(row))))
        }
        Command::Show { id } if json => say_json(domains.get(&id)?),
        Command::Show { id } => say(describe(domains.get(&id)?)),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn register(workspace: &Workspace, is_wanted: bool) -> Result<()> {
    runecho_host::claude::set_up_domains(workspace, is_wanted)
        .map(|passed_over| passed_over.iter().for_each(warn))
}

fn say_switch(is_on: bool, json: bool) -> Result<()> {
    if json {
        say_json(&json!({"enabled": is_on}))
    } else {
        say(format_args!("Domains are {}.", if is_on { "on" } else { "off" }))
    }
}

fn check(workspace: &Workspace, mut domains: Domains, json: bool) -> Result<ExitCode> {
    let ledger = Ledger::read(workspace.project())?;
    let mut problems = std::mem::take(&mut domains.problems);
    for task in ledger.open() {
        let height = domains
            .of(&ledger, task)
            .and_then(|it| it.map(|binding| binding.height(task.rung())).transpose());
        problems.extend(height.err().map(|error| error.context(format!("task {}", task.id))));
    }
    if json {
        let problems: Vec<_> = problems.iter().map(|problem| format!("{problem:#}")).collect();
        let waiting: Vec<_> = domains.waiting.iter().map(|it| &it.id).collect();
        say_json(&json!({"problems": problems, "waiting": waiting}))?;
    } else if problems.is_empty() {
        say(format_args!("All {} bindings are valid.", domains.all().len()))?;
    } else {
        problems.iter().for_each(report);
    }
    Ok(if problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn row(binding: &Binding) -> [String; 3] {
    let rungs: Vec<_> = binding.verify.rungs.iter().map(|rung| &*rung.id).collect();
    let id = format!("{}{}", binding.id, if binding.private { " (private)" } else { "" });
    [id, binding.unit_of_work.noun.clone(), rungs.join(", ")]
}

fn describe(binding: &Binding) -> String {
    let Binding { unit_of_work: unit, verify, gate, evidence, .. } = binding;
    let strength =
        |patterns: &[Pattern]| if patterns.is_empty() { "  advice" } else { "  enforced" };
    let mut rows = vec![
        ("Domain", row(binding)[0].clone()),
        ("One task", unit.description.clone()),
        ("At least", unit.min_size.clone()),
        ("At most", unit.max_size.clone()),
        ("The work", unit.leaf_skill.clone()),
        ("Passing", verify.passing.clone()),
        ("Evidence", evidence.kind.clone()),
        ("Done after", verify.default_rung.clone()),
    ];
    for rung in &verify.rungs {
        let risk = if rung.reversible { "" } else { ", irreversible" };
        rows.push(("Rung", format!("{}: {} ({}{risk})", rung.id, rung.name, rung.verifier.name())));
        rows.extend(rung.check.iter().map(|check| ("  enforced", format!("`{check}` passes."))));
        rows.extend(
            rung.requires
                .iter()
                .map(|it| ("  enforced", format!("{} is there and valid.", it.file))),
        );
        rows.extend(rung.entry_criteria.iter().map(|text| ("  advice", text.clone())));
    }
    rows.push(("Gate", gate.irreversible_action.clone()));
    rows.push((strength(&gate.actions), format!("Who decides: {}.", gate.authoriser)));
    rows.extend(
        gate.only_on_rung
            .iter()
            .map(|id| (strength(&gate.actions), format!("Only on the rung `{id}`."))),
    );
    rows.extend(gate.auto_deny.iter().map(|it| (strength(&it.patterns), it.rule.clone())));
    rows.extend(gate.spending.first().map(|it| {
        (strength(&it.patterns), "Spending above the threshold needs approval.".to_owned())
    }));
    rows.extend(gate.kill_switch.iter().map(|text| ("  advice", format!("Kill switch: {text}"))));
    rows.extend(
        gate.veto_agent.iter().map(|text| ("  advice", format!("Who should veto: {text}."))),
    );
    table(rows.into_iter().map(|(label, text)| [label.to_owned(), text]))
}
