//! `ai-session` with no subcommand.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use runecho_hook::Transcripts;
use runecho_hook::closing::{Closed, Closing, Written};
use runecho_session::handoff::{self, Saved};
use runecho_session::{Transcript, dollars, tokens};
use runecho_workspace::config::Environment;
use runecho_workspace::text::counted;
use runecho_workspace::{SessionId, layout};

use crate::locate;
use crate::terminal::{self, say, warn};

#[derive(clap::Args)]
#[group(id = "write")]
pub(super) struct Args {
    /// The project [default: the one around the working directory]
    root: Option<PathBuf>,
    /// The session [default: the current one, else the checkpoint's]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Where to write [default: .ai/handoff.md]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// Ask the model for the narrative again, even if nothing has changed
    #[arg(long)]
    no_cache: bool,
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    let project = &env.project(args.root.as_deref())?;
    let settings = &mut terminal::load_config(env, Some(project)).settings;
    settings.cache.enabled &= !args.no_cache;
    let session_id: &SessionId = &match args.session.as_deref().filter(|id| !id.is_empty()) {
        Some(id) => id.parse()?,
        None => locate::session(env, project)
            .context("this project has had no session; name one with `--session`")?,
    };
    let path = Transcripts::locate(env, session_id);
    let transcript = path.as_deref().map(|path| Transcript { path, format: &Transcripts });
    let out = args.out.as_deref();
    let closing = Closing {
        env,
        settings,
        project,
        session_id,
        transcript,
        ended_at: runecho_workspace::now(),
        is_over: false,
        out,
    };
    let Closed { written, problems } = closing.run(|| ())?;
    problems.iter().for_each(warn);

    let place = |saved| match (out, saved) {
        (Some(path), _) => path.to_owned(),
        (None, Saved::Current) => project.state().path(layout::HANDOFF),
        (None, Saved::Private) => project.records().path(&handoff::private_name(session_id)),
        (None, Saved::Archived) => project.state().path(&handoff::archive_name(session_id)),
    };
    let missing = format!(
        "no transcript of session {session_id} is in {}",
        env.host_config_dir()?.join("projects").display()
    );
    match written {
        Written::FromTranscript { saved, turns, cost } => say(format_args!(
            "Wrote {}: {}, ~{}{}, {} tokens",
            place(saved).display(),
            counted(turns as usize, "turn"),
            dollars(cost.total_cost_usd),
            if cost.estimated { " (estimate)" } else { "" },
            tokens(cost.usage.total_tokens())
        ))?,
        Written::NothingHappened => {
            say(format_args!("Session {session_id} is empty; nothing was written"))?;
        }
        Written::FromCheckpoint(saved) => {
            bail!("{missing}; {} was written from the checkpoint instead", place(saved).display())
        }
        Written::NothingKnown => bail!("{missing}; check `--session` and CLAUDE_CONFIG_DIR"),
    }
    Ok(ExitCode::SUCCESS)
}
