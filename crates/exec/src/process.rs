//! The one process runner. Each child leads a process group, so that it can be ended whole.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::ControlFlow;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::platform::{in_group, kill_group};
use crate::{Cancellation, Deadline, Unfinished};

/// Output past this is read and dropped, so that a chatty child neither blocks nor fills memory.
pub(crate) const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// How long a killed group's pipes may take to close. Only a child that left the group takes longer.
const DRAIN_TIME: Duration = Duration::from_millis(500);

/// Reads a process id, and when its stdin closes, gives that process five seconds to end.
const GENTLE_WATCHDOG: &str = r#"trap '' TERM; read -r pid; read -r line; kill -s TERM 0; n=0
while [ $((n += 1)) -le 50 ] && kill -0 "$pid"; do sleep 0.1; done; kill -s KILL 0"#;

/// How often a silent child is checked for having ended. Its own children may hold its pipe open.
const POLL_TIME: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Ran {
    /// The exit status. There is none if the deadline came first.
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

/// Runs a command that may take long. Its group dies with this process, whether of Ctrl-C or `kill -9`, and
/// what it printed before the deadline is kept. A cancellation ends it, and is an error.
pub fn run_tethered(
    command: &mut Command,
    deadline: Deadline,
    cancellation: &Cancellation,
) -> Result<Ran> {
    let mut watchdog = start_watchdog("read -r line; kill -s KILL 0")?;
    let (group, has_ended) = (watchdog.id(), AtomicBool::new(false));
    let ran = thread::scope(|scope| {
        scope.spawn(|| {
            Deadline::NEVER
                .wait_until(|| has_ended.load(Ordering::Relaxed) || cancellation.is_cancelled());
            // Again and again, since the command may be only about to start.
            Deadline::NEVER.wait_until(|| {
                kill_group(group);
                has_ended.load(Ordering::Relaxed)
            });
        });
        let ran = run_in_group(command, b"", deadline, Some(group));
        has_ended.store(true, Ordering::Relaxed);
        ran
    });
    watchdog.wait()?;
    ensure!(!cancellation.is_cancelled(), "the request was cancelled");
    ran
}

/// Runs a command like [`run_tethered`], but sends it SIGTERM first, so that it can clean up. A host runs
/// its own commands in other process groups, which only it can end.
///
/// `on_line` gets its stdout as it comes, and may stop it. There is then no status.
pub fn run_watched(
    command: &mut Command,
    input: &[u8],
    deadline: Deadline,
    mut on_line: impl FnMut(&[u8]) -> ControlFlow<()>,
) -> Result<Ran> {
    let mut watchdog = start_watchdog(GENTLE_WATCHDOG)?;
    let mut tether = watchdog.stdin.take().context("the watchdog has no stdin")?;
    let mut child = start(command, input, Some(watchdog.id()))?;
    writeln!(tether, "{}", child.id())?;
    let (lines, stderr) = (drain_lines(child.stdout.take()), drain(child.stderr.take()));

    let mut status = None;
    while !deadline.has_passed() {
        // Looked at first, so that no line which it wrote before its end is missed.
        let ended = child.try_wait()?;
        match lines.recv_timeout(if ended.is_some() { DRAIN_TIME } else { POLL_TIME }) {
            Ok(line) if on_line(&line).is_break() => break,
            Err(_) if ended.is_some() => {
                status = ended;
                break;
            }
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                deadline.wait_until(|| !matches!(child.try_wait(), Ok(None)));
            }
        }
    }
    drop(tether);
    child.wait()?;
    watchdog.wait()?;
    Ok(Ran { status, stdout: Vec::new(), stderr: collect(&stderr) })
}

/// A running child that answers each line on its stdin with one on its stdout.
///
/// It is killed when this is dropped.
pub struct Dialogue {
    name: String,
    child: Child,
    requests: Sender<Vec<u8>>,
    replies: Receiver<Vec<u8>>,
    /// How many requests have a reply that has not been read.
    unanswered: usize,
    stderr: Receiver<Vec<u8>>,
    last_words: Vec<u8>,
}

impl Dialogue {
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = spawn_piped(command, None)?;
        let mut stdin = child.stdin.take().context("the child has no stdin")?;
        let (requests, to_write) = mpsc::channel::<Vec<u8>>();
        // A child that does not read must not hold its asker past the deadline.
        thread::spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(&line)));
        Ok(Self {
            name: command.get_program().display().to_string(),
            requests,
            replies: drain_lines(child.stdout.take()),
            unanswered: 0,
            stderr: drain(child.stderr.take()),
            last_words: Vec::new(),
            child,
        })
    }

    /// Sends `line`, which has no line break, and returns the reply.
    ///
    /// At the deadline it fails with [`Unfinished`]. The late reply is then passed over.
    pub fn exchange(&mut self, mut line: Vec<u8>, deadline: Deadline) -> Result<Vec<u8>> {
        line.push(b'\n');
        // If the child has gone, reading its reply tells why.
        let _ = self.requests.send(line);
        self.unanswered += 1;
        loop {
            match self.replies.recv_timeout(deadline.remaining()) {
                Ok(reply) => {
                    self.unanswered -= 1;
                    if self.unanswered == 0 {
                        return Ok(reply);
                    }
                }
                Err(RecvTimeoutError::Timeout) => bail!(Unfinished::TimedOut),
                Err(RecvTimeoutError::Disconnected) => {
                    self.last_words.extend(collect(&self.stderr));
                    self.child.kill()?;
                    let (status, said) =
                        (self.child.wait()?, String::from_utf8_lossy(&self.last_words));
                    bail!("`{}` ended without an answer ({status}) {}", self.name, said.trim());
                }
            }
        }
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Runs `command` in the process group `group`. With no group, it leads one of its own.
fn run_in_group(
    command: &mut Command,
    input: &[u8],
    deadline: Deadline,
    group: Option<u32>,
) -> Result<Ran> {
    let mut child = start(command, input, group)?;
    let stdout = drain(child.stdout.take());
    let stderr = drain(child.stderr.take());

    let group = group.unwrap_or(child.id());
    let status = deadline.contain(move || child.wait()).ok().transpose()?;
    kill_group(group);
    Ok(Ran { status, stdout: collect(&stdout), stderr: collect(&stderr) })
}

fn spawn_piped(command: &mut Command, group: Option<u32>) -> Result<Child> {
    in_group(command, group)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start `{}`", command.get_program().display()))
}

fn start(command: &mut Command, input: &[u8], group: Option<u32>) -> Result<Child> {
    let mut child = spawn_piped(command, group)?;
    if let Some(mut stdin) = child.stdin.take()
        && !input.is_empty()
    {
        let input = input.to_vec();
        // A child may exit without reading its input.
        thread::spawn(move || drop(stdin.write_all(&input)));
    }
    Ok(child)
}

/// Starts a shell that runs `script`. It leads a new process group, and only this process holds the other
/// end of its stdin.
fn start_watchdog(script: &str) -> Result<Child> {
    in_group(&mut Command::new("sh"), None)
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start `sh`")
}

fn collect(pipe: &Receiver<Vec<u8>>) -> Vec<u8> {
    let drained = Deadline::after(DRAIN_TIME);
    let chunks = std::iter::from_fn(|| pipe.recv_timeout(drained.remaining()).ok());
    chunks.collect::<Vec<_>>().concat()
}

/// Runs `command` on the user's own terminal, where Ctrl-C reaches it too.
pub fn run_attended(command: &mut Command, input: &[u8]) -> Result<ExitStatus> {
    let name = command.get_program().display().to_string();
    let mut child =
        command.stdin(Stdio::piped()).spawn().with_context(|| format!("cannot start `{name}`"))?;
    // A child may exit without reading its input.
    drop(child.stdin.take().map(|mut stdin| stdin.write_all(input)));
    Ok(child.wait()?)
}

/// Starts a worker that outlives this process and its host.
///
/// It shares no pipe with us: a host waits for a hook's output to close.
pub fn detach(command: &mut Command) -> Result<()> {
    in_group(command, None)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .current_dir("/")
        .spawn()
        .map(drop)
        .with_context(|| format!("cannot start `{}`", command.get_program().display()))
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

fn drain_lines(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let lines = pipe.into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\n'));
        lines.map_while(Result::ok).try_for_each(|line| sender.send(line))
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
    fn a_dialogue_passes_over_a_late_reply_and_tells_why_its_child_ended() {
        let script = "read a; read b; echo $a; echo $b; read c; echo oops >&2; exit 3";
        let mut dialogue = Dialogue::start(Command::new("sh").args(["-c", script])).unwrap();
        let late = dialogue.exchange(b"first".into(), Deadline::after(Duration::ZERO));
        assert!(late.unwrap_err().is::<Unfinished>());
        assert_eq!(dialogue.exchange(b"second".into(), Deadline::NEVER).unwrap(), b"second");
        for _ in 0..2 {
            let error = dialogue.exchange(b"more".into(), Deadline::NEVER).unwrap_err();
            assert_eq!(error.to_string(), "`sh` ended without an answer (exit status: 3) oops");
        }
    }

    #[test]
    fn a_grandchild_that_holds_the_pipe_does_not_outlast_the_deadline() {
        let deadline = Deadline::after(Duration::from_millis(100));
        let error =
            run(Command::new("sh").args(["-c", "sleep 600 & wait"]), b"", deadline).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&Unfinished::TimedOut));
    }

    #[test]
    fn a_watched_command_is_told_to_end_when_a_line_or_the_deadline_says_so() {
        let script = "trap 'echo bye >&2; exit' TERM; sleep 600 & cat; wait";
        let stop_at = |line: &[u8]| {
            if line == b"stop" { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let watch = |input, deadline| {
            run_watched(Command::new("sh").args(["-c", script]), input, deadline, stop_at).unwrap()
        };
        let ran = watch(b"go\nstop\n", Deadline::NEVER);
        assert_eq!((ran.status, ran.stderr.ends_with(b"bye\n")), (None, true));
        assert_eq!(watch(b"go\n", Deadline::after(Duration::from_millis(200))).status, None);
    }
}
