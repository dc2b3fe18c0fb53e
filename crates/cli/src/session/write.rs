//! `ai-session` with no subcommand.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use runecho_hook::closing::{Closed, Closing, Written};
use runecho_session::handoff::{self, Saved};
use runecho_session::{dollars, enter_session, tokens};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, layout};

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
    let workspace = terminal::open_workspace(env, args.root.as_deref())?
        .adjusted(|settings| settings.cache.enabled &= !args.no_cache);
    let session_id = match args.session.as_deref().filter(|id| !id.is_empty()) {
        Some(id) => id.parse()?,
        None => locate::session(&workspace)
            .context("this project has had no session; name one with `--session`")?,
    };
    let workspace = &enter_session(workspace, Some(session_id));
    let (project, session_id, out) =
        (workspace.project(), workspace.session_id(), args.out.as_deref());
    let closing = Closing {
        workspace,
        ended_at: runecho_workspace::now(),
        is_over: false,
        was_cut_off: false,
        out,
    };
    let Closed { written, problems } = closing.run(|| ())?;
    problems.iter().for_each(warn);

    let place = |saved| match (out, saved) {
        (Some(path), _) => path.to_owned(),
        (None, Saved::Current) => project.ai_dir().path(layout::HANDOFF),
        (None, Saved::Private) => project.records().path(&handoff::private_name(session_id)),
        (None, Saved::Archived) => project.ai_dir().path(&handoff::archive_name(session_id)),
    };
    let folder = env.host().and_then(|host| host.config_dir(env)).unwrap_or_default();
    let missing = format!("no transcript of session {session_id} is in {}", folder.display());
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
        Written::NothingKnown => {
            bail!("{missing}; check `--session`, and that this is the host's folder")
        }
    }
    Ok(ExitCode::SUCCESS)
}
