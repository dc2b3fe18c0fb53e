//! The one process runner. Each child leads a process group, so that it can be ended whole.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

use crate::{Deadline, Unfinished};

/// Output past this is read and dropped, so that a chatty child neither blocks nor fills memory.
pub(crate) const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// How long a killed group's pipes may take to close. Only a child that left the group takes longer.
const DRAIN_TIME: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Ran {
    /// Absent if the deadline came first.
    pub status: Option<ExitStatus>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs `command` with `input` on its stdin. When it ends, or at the deadline, which is an error,
/// all that is left of its process group is killed.
pub fn run(command: &mut Command, input: &[u8], deadline: Deadline) -> Result<Output> {
    let Ran { status, stdout, stderr } = run_in_group(command, input, deadline, None)?;
    let status = status.ok_or(Unfinished::TimedOut);
    let status =
        status.with_context(|| format!("`{}` was stopped", command.get_program().display()))?;
    Ok(Output { status, stdout, stderr })
}

/// As [`run`], for a command that may take long: its group also dies with this process, whether of
/// Ctrl-C or `kill -9`, and what it printed before the deadline is kept.
pub fn run_tethered(command: &mut Command, deadline: Deadline) -> Result<Ran> {
    // Only this process holds the other end of its stdin.
    let mut watchdog = Command::new("sh")
        .args(["-c", "read -r line; kill -s KILL 0"])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .context("cannot start `sh`")?;
    let ran = run_in_group(command, b"", deadline, Some(Pid::from_child(&watchdog)));
    watchdog.wait()?;
    ran
}

/// With no `group`, the command leads one of its own.
fn run_in_group(
    command: &mut Command,
    input: &[u8],
    deadline: Deadline,
    group: Option<Pid>,
) -> Result<Ran> {
    let name = command.get_program().to_string_lossy().into_owned();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(Pid::as_raw(group))
        .spawn()
        .with_context(|| format!("cannot start `{name}`"))?;

    if let Some(mut stdin) = child.stdin.take().filter(|_| !input.is_empty()) {
        let input = input.to_vec();
        // A child may exit without reading its input.
        thread::spawn(move || drop(stdin.write_all(&input)));
    }
    let stdout = drain(child.stdout.take());
    let stderr = drain(child.stderr.take());

    let group = group.unwrap_or_else(|| Pid::from_child(&child));
    let status = deadline.contain(move || child.wait()).ok().transpose()?;
    let _ = kill_process_group(group, Signal::KILL);
    let [stdout, stderr] = [stdout, stderr].map(|pipe| {
        let drained = Deadline::after(DRAIN_TIME);
        let chunks = std::iter::from_fn(|| pipe.recv_timeout(drained.remaining()).ok());
        chunks.collect::<Vec<_>>().concat()
    });
    Ok(Ran { status, stdout, stderr })
}

/// Starts a worker that outlives this process and its host.
///
/// It shares no pipe with us: a host waits for a hook's output to close.
pub fn detach(command: &mut Command) -> Result<()> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .current_dir("/")
        .process_group(0)
        .spawn()
        .map(drop)
        .with_context(|| format!("cannot start `{}`", command.get_program().display()))
}

/// Whether a process with this id exists.
pub fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// Passes on what `pipe` gives as it comes, so that it is there even if the pipe never closes.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let Some(mut pipe) = pipe else { return };
        let (mut kept, mut buffer) = (pipe.by_ref().take(MAX_OUTPUT_BYTES), vec![0; 1 << 16]);
        while let Ok(length @ 1..) = kept.read(&mut buffer) {
            let _ = sender.send(buffer[..length].to_vec());
        }
        let _ = io::copy(&mut pipe, &mut io::sink());
    });
    receiver
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_input_and_collects_both_outputs() {
        let script = "cat; echo oops >&2; exit 3";
        let output = run(Command::new("sh").args(["-c", script]), b"hi", Deadline::NEVER).unwrap();
        assert_eq!(output.status.code(), Some(3));
        assert_eq!((&*output.stdout, &*output.stderr), (&b"hi"[..], &b"oops\n"[..]));
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_does_not_outlast_the_deadline() {
        let deadline = Deadline::after(Duration::from_millis(100));
        let error =
            run(Command::new("sh").args(["-c", "sleep 600 & wait"]), b"", deadline).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&Unfinished::TimedOut));
    }
}
