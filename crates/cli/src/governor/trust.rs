//! `ai-governor trust`.

use std::process::ExitCode;

use anyhow::Result;
use runecho_decision::{Extractor, PaidExtraction};
use runecho_document::DocList;
use runecho_domain::Domains;
use runecho_governor::pipeline::Pipeline;
use runecho_governor::route::{Approvals, Personas};
use runecho_workflow::Worker;
use runecho_workspace::config::Environment;
use runecho_workspace::{Project, Trust, layout};

use super::config::shown;
use crate::terminal::{self, say, warn};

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
    let extraction =
        PaidExtraction(Extractor { env, project: &project, settings: &config.settings });
    let wants_extraction = extraction.is_waiting().map_err(warn).unwrap_or_default();
    let overrides = Domains::load(&project, &trust).waiting;
    let settings = config.untrusted.iter().map(|entry| format!("{}  {}", entry.key, shown(entry)));
    let requests: [(&str, Vec<String>); _] = [
        (
            &format!("{} asks for:", project.state().path(layout::CONFIG).display()),
            settings.collect(),
        ),
        ("Its tasks want to run, as verify commands:", commands.clone()),
        (
            "It replaces the rules of built-in domains with these:",
            overrides.iter().flat_map(|it| it.text.lines()).map(str::to_owned).collect(),
        ),
        ("It wants these models, even where they are dearer than usual:", models.waiting.clone()),
        (
            "It wants these docs updated when a session ends, with your key if you have one:",
            docs.iter().flat_map(|list| list.docs.clone()).collect(),
        ),
        (
            "It keeps decisions, and wants with your key:",
            Vec::from_iter(
                wants_extraction.then(|| "to have each new commit read for them".to_owned()),
            ),
        ),
    ];
    if requests.iter().all(|(_, items)| items.is_empty()) {
        return say("Nothing in this project waits for approval.").map(|()| ExitCode::SUCCESS);
    }
    for (heading, items) in requests.iter().filter(|(_, items)| !items.is_empty()) {
        say(heading)?;
        // Shown whole and escaped, so that nothing in one can hide.
        items.iter().try_for_each(|item| say(format_args!("  {}", item.escape_debug())))?;
    }
    terminal::require_person(env, "ai-governor trust")?;
    terminal::confirm("Approve this, until it changes?")?;
    if wants_extraction {
        extraction.approve()?;
    }
    config.approve(&trust)?;
    models.approve_waiting()?;
    docs.iter().try_for_each(|list| list.approve(&trust))?;
    overrides.iter().try_for_each(|it| it.approve(&trust))?;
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
