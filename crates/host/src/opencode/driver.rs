//! Keeps a session going under `opencode run`, which exits at the end of every turn.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use runecho_workspace::state::UserFile;
use runecho_workspace::{Environment, SessionId, State, env};

type NextTurn = Option<(SessionId, String)>;

/// Runs `/ai-loop ARGUMENTS` or goes on with `session`, and then each prompt that the Stop hook asks for.
pub fn drive(
    env: &Environment,
    session: Option<&SessionId>,
    arguments: &str,
    host_args: &[String],
) -> Result<()> {
    let next_turn = env.state.user_file(UserFile::DriverTurn(std::process::id()));
    // A session that is resumed is reminded of its run.
    let (mut turn, mut input) = match session {
        Some(id) => (format!("--session={id}"), "Go on where you stopped.".to_owned()),
        None => ("--command=ai-loop".to_owned(), arguments.to_owned()),
    };
    loop {
        next_turn.remove()?;
        let mut host = Command::new("opencode");
        host.arg("run")
            .args(host_args)
            .arg(turn)
            .env(env::DRIVER_PID, std::process::id().to_string());
        let status = runecho_exec::run_attended(&mut host, input.as_bytes())
            .context("is opencode on PATH?")?;
        ensure!(
            status.success(),
            "opencode ended with {status}; `ai-pipeline loop status` shows where the run stands"
        );
        let Some((session, prompt)): NextTurn = next_turn.read_cache() else { return Ok(()) };
        (turn, input) = (format!("--session={session}"), prompt);
    }
}

pub(super) fn hand_over(
    state: &State,
    driver_pid: u32,
    session: &SessionId,
    prompt: &str,
) -> Result<()> {
    state.user_file(UserFile::DriverTurn(driver_pid)).replace(&(session, prompt))
}
