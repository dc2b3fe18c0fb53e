//! `ai-task`.

mod args;
mod drift;
mod github;
mod planning;
mod show;
mod workflow;

use std::process::ExitCode;

use anyhow::{Context, Result};
use runecho_contract::{Contract, Synced, active_task, session_tasks, verify};
use runecho_privacy::{printable, redact};
use runecho_session::enter_session;
use runecho_task::{Ledger, Status};
use runecho_workflow::{Proof, tasks};
use runecho_workspace::{Workspace, layout};

use self::args::Command;
use crate::flags;
use crate::terminal::{self, note, say, say_json};

pub(crate) use self::args::Cli;

pub fn main() -> ExitCode {
    if let Some(exit_code) =
        crate::worker::serve(|workspace, _, _| runecho_github::checkpoint::refresh(workspace))
    {
        return exit_code;
    }
    let cli: Cli = flags::parse();
    terminal::run(|env| {
        let workspace = terminal::open_workspace(env, cli.command.root())?;
        let named =
            cli.session.as_deref().filter(|id| !id.is_empty()).map(str::parse).transpose()?;
        // Only the running session's own calls show what the host permits, so the transcript is its.
        let workspace = enter_session(workspace, env.session_id.clone());
        let workspace = &workspace.with_session(named.or(env.session_id.clone()));
        let result = run(workspace, cli.command, cli.json);
        terminal::tell_ledger_news(workspace);
        result
    })
}

fn run(workspace: &Workspace, command: Command, json: bool) -> Result<ExitCode> {
    let project = workspace.project();
    let changes_a_named_task = matches!(
        command,
        Command::Edit { .. }
            | Command::Remove { .. }
            | Command::Update { .. }
            | Command::Claim { id: Some(_) }
    );
    if changes_a_named_task && workspace.env().is_agent_session {
        runecho_task::ensure_agent_knows_numbers(project)?;
    }
    let (verb, task) = match command {
        Command::Add { title, fields } => {
            ("Added", tasks::add(workspace, fields.into_change(Some(title.join(" "))))?)
        }
        Command::Edit { id, title, fields } => {
            ("Edited", tasks::edit(workspace, &id, fields.into_change(title))?)
        }
        Command::Remove { id } => ("Removed", tasks::remove(workspace, &id)?),
        Command::Update { id, status, force } => {
            let status =
                Status::named(&status).context("a status is `pending`, `in-progress` or `done`")?;
            let task = tasks::set_status(
                workspace,
                &id,
                status,
                if force { Proof::Waived } else { Proof::Required },
                &|question| workflow::ask_person(workspace, question),
            )?;
            return show::one(Some(&task), json);
        }
        Command::Claim { id } => {
            return show::one(tasks::claim(workspace, id.as_deref())?.as_ref(), json);
        }
        Command::Next => return show::one(Ledger::read(project)?.ready().next(), json),
        Command::List { status } => {
            return show::list(&Ledger::read(project)?, status.as_deref(), json);
        }
        Command::Show { id } => {
            return show::details(project, Ledger::read(project)?.get(&id)?, json);
        }
        Command::Contract { task_id, .. } => {
            return write_contract(workspace, task_id.as_deref(), json);
        }
        Command::DriftCheck { .. } => return drift::check(workspace, json),
        Command::Replan { id, .. } => return drift::replan(project, &id, json),
        Command::Planning(command) => return planning::run(workspace, command, json),
        Command::Workflow(command) => return workflow::run(workspace, command, json),
        Command::Github(command) => return github::run(workspace, command, json),
        Command::Sync { quiet } => return sync(workspace, quiet, json),
        Command::Verify { id, .. } => return verify(workspace, &id, json),
    };
    if json {
        say_json(&task)
    } else {
        say(printable(&format!("{verb} task #{}: {}", task.id, task.title)))
    }?;
    Ok(ExitCode::SUCCESS)
}

fn write_contract(workspace: &Workspace, id: Option<&str>, json: bool) -> Result<ExitCode> {
    let ledger = Ledger::read(workspace.project())?;

    let task = match id.filter(|id| !id.is_empty()) {
        Some(id) => ledger.get(id)?,
        None => active_task(&ledger, &session_tasks::bindings(workspace)?, None)
            .or_else(|| ledger.ready().next())
            .context("no task is open; add one with `ai-task add`")?,
    };
    Contract::write(workspace.project(), task)?;
    if json {
        return show::one(Some(task), json);
    }
    say(format_args!(
        "Wrote {} for {task}",
        workspace.project().ai_dir().path(layout::CONTRACT).display()
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn sync(workspace: &Workspace, quiet: bool, json: bool) -> Result<ExitCode> {
    Ledger::save_if_merged(workspace.project())?;
    let synced = Contract::read(workspace.project())?
        .map(|contract| contract.sync(workspace.project()))
        .transpose()?;
    match synced {
        _ if quiet => {}
        Some(Synced::Found(task) | Synced::Added(task)) if json => say_json(&task)?,
        _ if json => say_json(&())?,
        None => say("The ledger is saved, and there is no contract to take a task from.")?,
        Some(Synced::Gone) => say("The contract's task has been removed.")?,
        Some(Synced::Found(task)) => say(format_args!("The contract is for {task}"))?,
        Some(Synced::Added(task)) => {
            say(printable(&format!("Added task #{}: {}", task.id, task.title)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn verify(workspace: &Workspace, id: &str, json: bool) -> Result<ExitCode> {
    let task = tasks::current(workspace, id)?;
    let Some(command) = task.verify_command() else {
        note(format_args!(
            "Task {id} has no verify command; give it one with `ai-task edit {id} --verify`"
        ));
        return Ok(ExitCode::from(2));
    };
    note(format_args!("$ {}", printable(&redact(command))));
    let result = tasks::verify_on_request(workspace, &task)?;
    if json {
        say_json(&result)?;
    }
    if !result.passed {
        anyhow::bail!("task {id}: {}", verify::describe_failure(workspace, &result));
    }
    note("Passed.");
    Ok(ExitCode::SUCCESS)
}
