//! `ai-governor trust`.

use std::io::{self};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use runecho_config::Environment;
use runecho_document::DocList;
use runecho_pipeline::Pipeline;
use runecho_route::{Approvals, Personas};
use runecho_store::{Project, Trust, layout};
use runecho_work::Worker;

use super::config::shown;
use crate::terminal::{self, note, say, table, warn};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Withdraw every approval for this project
    #[arg(long)]
    revoke: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let (project, user) = (env.project(None)?, env.user_state()?);
    let trust = Trust::new(&user, &project);
    if args.revoke {
        trust.revoke_all()?;
        say(format_args!("{} is not trusted.", project.main_root().display()))?;
        return Ok(ExitCode::SUCCESS);
    }

    let config = terminal::load_config(env, Some(&project));
    let worker = Worker {
        env,
        project: &project,
        settings: &config.settings,
        session: None,
        transcript: None,
    };
    let commands = worker.untrusted_commands().map_err(warn).unwrap_or_default();
    let models = dearer_models(&project, trust.clone());
    let docs = DocList::waiting(&project, &trust).map_err(warn).unwrap_or_default();
    if config.untrusted.is_empty()
        && commands.is_empty()
        && models.waiting.is_empty()
        && docs.is_none()
    {
        say("Nothing in this project waits for approval.")?;
        return Ok(ExitCode::SUCCESS);
    }
    if !config.untrusted.is_empty() {
        say(format_args!("{} asks for:", project.state().path(layout::CONFIG).display()))?;
        say(table(
            config.untrusted.iter().map(|entry| [format!("  {}", entry.key), shown(entry)]),
        ))?;
    }
    if !commands.is_empty() {
        say("Its tasks want to run, as verify commands:")?;
        // Shown whole and escaped, so that nothing in one can hide.
        commands
            .iter()
            .try_for_each(|command| say(format_args!("  {}", command.escape_debug())))?;
    }
    if !models.waiting.is_empty() {
        say("It wants these models, even where they are dearer than usual:")?;
        models
            .waiting
            .iter()
            .try_for_each(|request| say(format_args!("  {}", request.escape_debug())))?;
    }
    if let Some(list) = &docs {
        say("It wants these docs updated when a session ends, with your key if you have one:")?;
        list.docs.iter().try_for_each(|doc| say(format_args!("  {}", doc.escape_debug())))?;
    }
    terminal::require_person(env, "ai-governor trust")?;
    note("\nApprove this, until it changes? [y/N]");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    ensure!(matches!(&*answer.trim().to_lowercase(), "y" | "yes"), "nothing was approved");
    config.approve(&trust)?;
    models.approve_waiting()?;
    docs.iter().try_for_each(|list| list.approve(&trust))?;
    commands.iter().try_for_each(|command| worker.approve(command))?;
    // Only now does it show which of them can have no effect.
    terminal::load_config(env, Some(&project));
    say("Approved.").map(|()| ExitCode::SUCCESS)
}

fn dearer_models<'a>(project: &Project, trust: Trust<'a>) -> Approvals<'a> {
    let mut approvals = Approvals::new(trust);
    let personas = Personas::of(project);
    personas.problems.iter().for_each(warn);
    personas.request_all(&mut approvals);
    for pipeline in Pipeline::all(project) {
        pipeline.map_or_else(warn, |pipeline| drop(pipeline.within(&mut approvals)));
    }
    approvals
}
