//! Output and exit codes. Data goes to stdout and the rest to stderr; colour vanishes in a pipe.

use std::cell::OnceCell;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use anyhow::{Error, Result, ensure};
use comfy_table::{Table, presets};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use jiff::Timestamp;
use runecho_privacy::printable;
use runecho_provenance::ProjectSessions;
use runecho_session::spend::{SpendLedger, UpdateProgress};
use runecho_task::Listener;
use runecho_workspace::{Environment, Workspace};
use serde::Serialize;

pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// How long a command may work before it shows its progress.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// How long a command that cannot tell its progress may work before it says what it is doing.
const SLOW_TIME: Duration = Duration::from_secs(3);

/// Runs a command, and turns its error into a message and exit code 1.
pub(crate) fn run(command: impl FnOnce(&Environment) -> Result<ExitCode>) -> ExitCode {
    let env = runecho_host::environment();
    command(&env).unwrap_or_else(|error| {
        // A reader such as `head` has seen enough, which is no fault.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        report(&error);
        if env.is_in_sandbox() && runecho_workspace::file::is_write_refused(&error) {
            warn("the host's sandbox does not let this command write there; use RunEcho's MCP tool for it, or ask to run it outside the sandbox");
        } else if let Some(advice) = advice_on_system_error(&error) {
            note(format_args!("hint: {advice}"));
        }
        ExitCode::FAILURE
    })
}

/// Returns what to do about an error that the operating system has raised, since its own words do not say.
fn advice_on_system_error(error: &Error) -> Option<&'static str> {
    use io::ErrorKind::{
        FileTooLarge, IsADirectory, NotADirectory, NotFound, PermissionDenied, QuotaExceeded,
        ReadOnlyFilesystem, StorageFull,
    };
    match error.chain().find_map(|cause| cause.downcast_ref::<io::Error>())?.kind() {
        StorageFull | QuotaExceeded | FileTooLarge => Some("free some disk space and try again"),
        PermissionDenied | ReadOnlyFilesystem => {
            Some("check the owner and the permissions of that path, and try again")
        }
        NotFound | NotADirectory | IsADirectory => Some("check that path and try again"),
        _ => None,
    }
}

pub(crate) fn say(text: impl Display) -> Result<()> {
    Ok(writeln!(anstream::stdout(), "{text}")?)
}

pub(crate) fn say_json(value: &impl Serialize) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(value)?)?)
}

pub(crate) fn report(error: &Error) {
    let lines: Vec<_> =
        format!("{error:#}").lines().map(|line| printable(line).into_owned()).collect();
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {}", lines.join("\n  "));
}

pub(crate) fn warn(text: impl Display) {
    let _ = writeln!(
        anstream::stderr(),
        "{NOTABLE}warning:{NOTABLE:#} {}",
        printable(&format!("{text:#}"))
    );
}

pub(crate) fn note(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Says what a merge did to the ledger, unless whoever runs the command has heard of it.
pub(crate) fn tell_ledger_news(workspace: &Workspace) {
    let (env, project) = (workspace.env(), workspace.project());
    let listener = if env.is_agent_session { Listener::Agent } else { Listener::User };
    for news in runecho_task::take_news(project, listener) {
        note(printable(&news));
    }
}

/// Rows in aligned columns, without borders.
pub(crate) fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned())));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// An approval needs a person at a terminal. A prompt proves nothing, since an agent can schedule one.
pub(crate) fn require_person(env: &Environment, command: &str) -> Result<()> {
    ensure!(
        !env.is_agent_session,
        "an agent session cannot approve this; run `{command}` in your own terminal"
    );
    ensure!(env.has_terminal, "approval needs a terminal; run `{command}` in one");
    Ok(())
}

/// Fails unless the answer is yes.
pub(crate) fn confirm(question: &str) -> Result<()> {
    ensure!(
        is_answer_yes(question)?,
        "nothing was approved; run it again and answer `y` to approve"
    );
    Ok(())
}

pub(crate) fn is_answer_yes(question: &str) -> Result<bool> {
    note(format_args!("\n{question} [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

/// Opens a command's workspace, with a warning for each setting that is in error.
pub(crate) fn open_workspace(env: &Environment, root: Option<&Path>) -> Result<Workspace> {
    let workspace = Workspace::for_command(env, root)?;
    warn_of_settings(&workspace);
    Ok(workspace)
}

pub(crate) fn warn_of_settings(workspace: &Workspace) {
    runecho_guard::all_settings_problems(workspace).iter().for_each(warn);
}

/// Opens the spend ledger, and shows how far it has come if reading the transcripts takes a while.
pub(crate) fn open_ledger(workspace: &Workspace) -> Result<SpendLedger<'_>> {
    let style = ProgressStyle::with_template(
        "Reading transcripts {bar:30} {decimal_bytes} of {decimal_total_bytes}",
    )?;
    let (started_at, bar) = (Instant::now(), OnceCell::new());
    let ledger = SpendLedger::open_with_progress(
        workspace,
        &|UpdateProgress { read_bytes, total_bytes }| {
            if started_at.elapsed() > QUIET_TIME {
                let start = || {
                    let bar = ProgressBar::new(total_bytes).with_style(style.clone());
                    if bar.is_hidden() {
                        note(format_args!(
                            "Reading {} of transcripts. The next run reads only what is new.",
                            DecimalBytes(total_bytes)
                        ));
                    }
                    bar
                };
                bar.get_or_init(start).set_position(read_bytes);
            }
        },
    );
    if let Some(bar) = bar.get() {
        bar.finish_and_clear();
    }
    ledger
}

/// Prints `text` on stderr in a few seconds, unless what this returns has been dropped by then.
pub(crate) fn note_if_slow(text: &'static str) -> Sender<()> {
    let (guard, dropped) = mpsc::channel();
    std::thread::spawn(move || {
        if dropped.recv_timeout(SLOW_TIME) == Err(RecvTimeoutError::Timeout) {
            note(text);
        }
    });
    guard
}

/// Opens the project's sessions, with a warning for whatever keeps their figures from being whole.
pub(crate) fn open_sessions(workspace: &Workspace) -> Result<ProjectSessions<'_>> {
    let ledger = open_ledger(workspace)?;
    ledger.caveats().iter().for_each(warn);
    ProjectSessions::with_ledger(ledger)
}

/// Returns `path` with `~` for the home folder.
pub(crate) fn short_path(env: &Environment, path: &Path) -> String {
    match env.home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
        Some(below_home) => Path::new("~").join(below_home).display().to_string(),
        None => path.display().to_string(),
    }
}

/// Returns `time` to the minute, on the user's clock.
pub(crate) fn local_time(time: Timestamp) -> String {
    runecho_workspace::local_zone().to_datetime(time).strftime("%Y-%m-%d %H:%M").to_string()
}
