//! Runs one hook call so that it always answers: in time, and whatever goes wrong.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use runecho_exec::Deadline;
use runecho_governor::enforcement::CapCheck;
use runecho_host::{HOSTS, Hook, HookCall, Host, Outcome};
use runecho_session::OpenSession;
use runecho_workspace::state::Job;
use runecho_workspace::{Environment, Workspace, env};

use crate::events::{self, Answer};
use crate::{closing, health, own_cost};

/// The largest payload that is read. It is far more than a model can take in.
const MAX_PAYLOAD_BYTES: u64 = 64 << 20;
/// How long `ai-session-end` waits for its stdin.
const SCRIPT_PATIENCE: Duration = Duration::from_secs(5);
/// The share of a hook's time that its steps get. The rest is for answering.
const STEPS_SHARE: f64 = 0.85;

/// Who is waiting for the answer.
#[derive(Clone, Copy)]
pub enum Caller {
    Host(&'static dyn Host),
    /// A script that pipes the default host's payload to a bare `ai-governor`. It gets the governor's
    /// words as plain text, and no brief.
    Script,
}

/// One hook call, as the thread that works and the thread that watches the deadline both see it.
struct Exchange {
    hook: Hook,
    host: &'static dyn Host,
    is_for_script: bool,
    env: Environment,
    started: Instant,
    caps: CapCheck,
    /// The call and its workspace, once they are known.
    opened: OnceLock<(Box<dyn HookCall>, Workspace)>,
}

/// Works out what to print for `hook`, given its `input`, and calls `finish` with that. It may be nothing.
///
/// If the steps are late, `finish` is called on another thread, so it has to end the process.
pub fn answer(
    hook: Hook,
    caller: Caller,
    env: &Environment,
    input: impl Read,
    finish: fn(&str) -> !,
) -> ! {
    if let Caller::Host(host) = caller
        && env.variables.is_on(env::PLUGIN)
        && host.runs_installed_hook(env, hook)
    {
        let _ = read_payload(input);
        finish("");
    }
    let limit = Deadline::after(hook.time_limit());
    let exchange = Arc::new(Exchange {
        hook,
        host: if let Caller::Host(host) = caller { host } else { HOSTS[0] },
        is_for_script: matches!(caller, Caller::Script),
        env: env.for_agent(),
        started: Instant::now(),
        caps: CapCheck::default(),
        opened: OnceLock::new(),
    });
    let concluding = Arc::clone(&exchange);
    limit.watch(
        || exchange.handle(input, limit),
        move |handled| finish(&concluding.conclude(handled.map_err(Error::from).flatten())),
    );
    unreachable!("`finish` does not return")
}

/// Closes the session that `input` names, here and now instead of in a worker.
pub fn close_session(env: &Environment, input: impl Read + Send + 'static) -> Result<()> {
    let payload = Deadline::after(SCRIPT_PATIENCE).contain(move || read_payload(input))??;
    let call = HOSTS[0].read_call(Hook::SessionEnd, &payload)?;
    let workspace = open_workspace(env, &*call, Workspace::around);
    if !env.is_off && OpenSession::note_ended(&workspace)? {
        closing::do_job(&workspace, Job::CloseSession)?;
    }
    Ok(())
}

impl Exchange {
    /// Runs the event's steps. Even opening the workspace reads a repository's files, so it is watched too.
    fn handle(&self, input: impl Read, limit: Deadline) -> Result<Answer> {
        let read = read_payload(input).and_then(|payload| self.host.read_call(self.hook, &payload));
        if self.env.is_off {
            return Ok(self.handle_while_off(&*read?));
        }
        let (call, readable) = match read {
            Ok(call) => (call, Ok(())),
            Err(error) => (self.host.unreadable_call(self.hook), Err(error)),
        };
        // The settings are needed even for a call that cannot be read, since they say how to fail.
        let mut workspace = open_workspace(&self.env, &*call, Workspace::around);
        if self.is_for_script {
            workspace = workspace.adjusted(|settings| settings.context.enabled = false);
        }
        let workspace = workspace.with_deadline(limit.share(STEPS_SHARE));
        let (call, workspace) = self.opened.get_or_init(|| (call, workspace));
        readable?;
        events::handle(workspace, self.host, self.hook, call.event(workspace)?, &self.caps)
    }

    /// Does nothing but tell the user, at a session's first prompt, that nothing guards it.
    fn handle_while_off(&self, call: &dyn HookCall) -> Answer {
        let reply_while_off = call.own_reply_while_off(&self.env);
        let mut answer = Answer { reply_while_off, ..Answer::default() };
        if call.is_prompt()
            && !self.is_for_script
            && open_workspace(&self.env, call, Workspace::with_default_settings)
                .notices()
                .is_new(env::OFF)
        {
            answer.outcome.messages.for_user.push(format!(
                "RunEcho is off because {} is set, so this session has no guards, caps or handoff.",
                env::OFF
            ));
        }
        answer
    }

    /// Returns the reply, whether the steps have ended well, failed, crashed or run out of time.
    fn conclude(&self, handled: Result<Answer>) -> String {
        if self.env.is_off {
            let Answer { mut outcome, reply_while_off, .. } = handled.unwrap_or_default();
            let notice = outcome.messages.for_user.pop();
            return reply_while_off.unwrap_or_else(|| self.host.reply_while_off(notice.as_deref()));
        }
        let (call, workspace) = self.opened.get_or_init(|| {
            let call = self.host.unreadable_call(self.hook);
            let workspace = open_workspace(&self.env, &*call, Workspace::with_default_settings);
            (call, workspace)
        });
        // The recording and the follow-up are left out, since their time depends on the project.
        let latency = self.started.elapsed();
        let (mut outcome, failure) = match handled.and_then(|answer| follow_up(workspace, answer)) {
            Ok(outcome) => (outcome, None),
            Err(error) => {
                (events::after_failure(workspace, self.hook, &self.caps, &error), Some(error))
            }
        };
        health::report_trouble(workspace, self.hook, failure.as_ref(), &mut outcome);
        let reply = if self.is_for_script {
            [outcome.block.as_slice(), &outcome.messages.for_agent].concat().join("\n\n")
        } else {
            own_cost::record_outcome(workspace, self.hook, &outcome);
            call.reply(workspace, &outcome)
        };
        health::record_run(workspace, self.hook, failure.as_ref(), latency, reply.len());
        reply
    }
}

/// Opens the workspace that `call` comes from, by means of `open`.
fn open_workspace(
    env: &Environment,
    call: &dyn HookCall,
    open: fn(&Environment) -> Workspace,
) -> Workspace {
    let origin = call.origin(env);
    let workspace = open(&Environment { cwd: origin.cwd, ..env.clone() })
        .with_session(Some(origin.session))
        .with_transcript(origin.transcript);
    let thread = call.thread(&workspace);
    workspace.with_thread(thread)
}

/// Runs the answer's recording and its follow-up, if it has them, each under its own limit.
fn follow_up(workspace: &Workspace, answer: Answer) -> Result<Outcome> {
    let Answer { mut outcome, recording, follow_up, .. } = answer;
    if let Some(recording) = recording {
        recording.run(workspace, &mut outcome.messages);
    }
    let Some(follow_up) = follow_up else { return Ok(outcome) };
    let workspace = workspace.clone();
    Deadline::after(follow_up.time_limit()).contain(move || {
        follow_up.run(&workspace, &mut outcome)?;
        Ok(outcome)
    })?
}

fn read_payload(mut input: impl Read) -> Result<Vec<u8>> {
    let mut payload = Vec::new();
    input.by_ref().take(MAX_PAYLOAD_BYTES).read_to_end(&mut payload)?;
    // Reading on spares the host a broken pipe.
    let excess = io::copy(&mut input, &mut io::sink())?;
    ensure!(excess == 0, "the payload is over {} MiB", MAX_PAYLOAD_BYTES >> 20);
    Ok(payload)
}
