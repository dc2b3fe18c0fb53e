//! Keeps a session going under `opencode run`, which exits at the end of every turn.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use runecho_workspace::config::{Environment, env};
use runecho_workspace::{SessionId, UserState};

type NextTurn = Option<(SessionId, String)>;

/// Runs `/ai-loop ARGUMENTS` or goes on with `session`, and then each prompt that the Stop hook asks for.
pub fn drive(
    env: &Environment,
    session: Option<&SessionId>,
    arguments: &str,
    host_args: &[String],
) -> Result<()> {
    let (user, note) = (env.user_state()?, note_name(std::process::id()));
    // A session that is resumed is reminded of its run.
    let (mut turn, mut input) = match session {
        Some(id) => (format!("--session={id}"), "Go on where you stopped.".to_owned()),
        None => ("--command=ai-loop".to_owned(), arguments.to_owned()),
    };
    loop {
        user.remove(&note)?;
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
        let Some((session, prompt)): NextTurn = user.read_note(&note) else { return Ok(()) };
        (turn, input) = (format!("--session={session}"), prompt);
    }
}

pub(super) fn hand_over(
    user: &UserState,
    driver_pid: u32,
    session: &SessionId,
    prompt: &str,
) -> Result<()> {
    user.update_note(&note_name(driver_pid), |next: &mut NextTurn| {
        *next = Some((session.clone(), prompt.to_owned()));
    })
}

fn note_name(driver_pid: u32) -> String {
    UserState::session_file(&SessionId::unknown(), &format!("driver-{driver_pid}.json"))
}
