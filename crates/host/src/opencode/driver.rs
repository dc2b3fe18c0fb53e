//! Runs the audit loop under `opencode run`, which in version 1 exits at the end of every turn.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use runecho_exec::Deadline;
use runecho_workspace::state::UserFile;
use runecho_workspace::{Environment, SessionId, State, env};

use super::install;
use super::version::Version;

const COMMAND: &str = "ai-loop";
/// What a session that is resumed is told. It is reminded of its run as it starts.
const RESUMING_PROMPT: &str = "Go on where you stopped.";
/// The time that opencode gets to print its version.
const VERSION_PATIENCE: Duration = Duration::from_secs(20);

type NextTurn = Option<(SessionId, String)>;

/// Runs `/ai-loop ARGUMENTS` or goes on with `session`, and then each prompt that the Stop hook asks for.
pub fn drive(
    env: &Environment,
    session: Option<&SessionId>,
    arguments: &str,
    host_args: &[String],
) -> Result<()> {
    let program = env.find_program("opencode").context("`opencode` is not on PATH")?;
    // A wrapper that hides the version is taken for version 1, whose flags the other refuses.
    let version =
        Version::of_program(&program, Deadline::after(VERSION_PATIENCE)).unwrap_or_default();
    let run = |flags: &[&str], input: &str| {
        let mut host = Command::new(&program);
        host.arg("run").args(host_args).args(flags);
        host.env(env::DRIVER_PID, std::process::id().to_string());
        let status = runecho_exec::run_attended(&mut host, input.as_bytes())?;
        ensure!(
            status.success(),
            "opencode ended with {status}; `ai-pipeline loop status` shows where the run stands"
        );
        Ok(())
    };

    let next_turn = env.state.user_file(UserFile::DriverTurn(std::process::id()));
    next_turn.remove()?;
    match (session, version) {
        (Some(id), _) => run(&[&format!("--session={id}")], RESUMING_PROMPT)?,
        (None, Version::One) => run(&[&format!("--command={COMMAND}")], arguments)?,
        // It cannot start with a command, but it stays until the loop has ended.
        (None, Version::Two) => run(&[], &install::command_prompt(env, COMMAND, arguments)?)?,
    }
    while let Some((session, prompt)) = next_turn.read_cache::<NextTurn>() {
        next_turn.remove()?;
        run(&[&format!("--session={session}")], &prompt)?;
    }
    Ok(())
}

pub(super) fn hand_over(
    state: &State,
    driver_pid: u32,
    session: &SessionId,
    prompt: &str,
) -> Result<()> {
    state.user_file(UserFile::DriverTurn(driver_pid)).replace(&(session, prompt))
}
