//! Runs one hook call so that it always answers: in time, and whatever goes wrong.

use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use runecho_exec::Deadline;
use runecho_workspace::config::{Environment, env};
use serde_json::json;

use crate::call::Call;
use crate::event::{Event, EventKind, FollowUp, Outcome};
use crate::{Hook, Transcripts, claude, handlers, health, opencode};

/// Far more than a model can take in.
const MAX_PAYLOAD_BYTES: u64 = 64 << 20;

/// How long `ai-session-end` waits for its stdin.
const SCRIPT_PATIENCE: Duration = Duration::from_secs(5);

/// Who is waiting for the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    ClaudeCode,
    /// The plugin, which always expects a JSON object.
    Opencode,
    /// A script that pipes a prompt to a bare `ai-governor`, as with the Go release. It gets the
    /// governor's words as plain text, and no brief.
    Script,
}

/// Works out what to print for `hook`, given its `input`, and calls `finish` with it. It may be nothing.
///
/// If the handler is late, `finish` is called on another thread, so it has to end the process.
pub fn answer(
    hook: Hook,
    caller: Caller,
    env: &Environment,
    input: impl Read,
    finish: fn(&str) -> !,
) -> ! {
    let (started, limit) = (Instant::now(), Deadline::after(hook.time_limit()));
    let env = env.for_agent();
    let exchange = Arc::new(Exchange { hook, caller, env, started, opened: OnceLock::new() });
    let concluding = Arc::clone(&exchange);
    limit.watch(
        || exchange.handle(input, limit),
        move |handled| finish(&concluding.conclude(handled.map_err(Error::from).flatten())),
    );
    unreachable!("`finish` does not return")
}

struct Exchange {
    hook: Hook,
    caller: Caller,
    env: Environment,
    started: Instant,
    opened: OnceLock<Opened>,
}

impl Exchange {
    /// Even finding the project and its settings reads a repository's files, so it is watched too.
    fn handle(&self, input: impl Read, limit: Deadline) -> Result<Outcome> {
        if self.env.is_off {
            return self.handle_while_off(input);
        }
        let (opened, kind) = open(self.hook, self.caller, &self.env, input, limit);
        handlers::handle(&self.opened.get_or_init(|| opened).call, kind?)
    }

    /// Does nothing but tell the user, at a session's first prompt, that nothing guards it.
    fn handle_while_off(&self, input: impl Read) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let bytes = read_payload(input)?;
        if self.hook != Hook::Prompt || self.caller == Caller::Script {
            return Ok(outcome);
        }
        let session = if self.caller == Caller::Opencode {
            opencode::Payload::parse(&bytes)?.origin(&self.env).session_id
        } else {
            let Event { origin, kind } = claude::parse(self.hook, &bytes, &self.env)?;
            if !matches!(kind, EventKind::Prompt(_)) {
                return Ok(outcome);
            }
            origin.session_id
        };
        if self.env.user_state()?.is_first_mention(&session, env::OFF) {
            outcome.notices.push(format!(
                "RunEcho is off because {} is set, so this session has no guards, caps or handoff.",
                env::OFF
            ));
        }
        Ok(outcome)
    }

    fn conclude(&self, handled: Result<Outcome>) -> String {
        let Self { hook, caller, .. } = *self;
        if self.env.is_off {
            let notice = handled.ok().and_then(|mut outcome| outcome.notices.pop());
            return match (caller, notice) {
                (Caller::Opencode, Some(notice)) => json!({"notice": notice}).to_string(),
                (Caller::Opencode, None) => "{}".to_owned(),
                (_, Some(notice)) => json!({"systemMessage": notice}).to_string(),
                (_, None) => String::new(),
            };
        }
        let Opened { call, opencode } = self.opened.get_or_init(|| Opened {
            call: bare_call(hook, self.env.clone()).into(),
            opencode: None,
        });
        // Time that the user has asked for does not make the hook slow.
        let latency = self.started.elapsed();
        let (mut outcome, failure) = match handled.and_then(|outcome| follow_up(call, outcome)) {
            Ok(outcome) => (outcome, None),
            Err(error) => (handlers::guard::after_failure(call, hook, &error), Some(error)),
        };
        if let Some(error) = &failure {
            handlers::caps::after_failure(call, hook, error, &mut outcome);
        }
        health::report_trouble(call, hook, failure.as_ref(), &mut outcome);
        let reply = match caller {
            Caller::ClaudeCode => claude::reply(&call.origin, &outcome),
            Caller::Opencode => opencode::reply(call, opencode.as_ref(), &outcome),
            Caller::Script => outcome
                .block
                .iter()
                .chain(&outcome.context)
                .cloned()
                .collect::<Vec<_>>()
                .join("\n\n"),
        };
        health::record_run(call, hook, failure.as_ref(), latency, reply.len());
        reply
    }
}

/// Closes the session that `input` names, here and now instead of in a worker.
pub fn close_session(env: Environment, input: impl Read + Send + 'static) -> Result<()> {
    let payload = contain(Deadline::after(SCRIPT_PATIENCE), move || read_payload(input))?;
    let origin = claude::parse(Hook::SessionEnd, &payload, &env)?.origin;
    let call = Call::new(env, origin, &Transcripts, Deadline::NEVER);
    if !call.env.is_off && call.mark_ended()? {
        crate::closing::Job::Finish.run(&call.env, &Transcripts, call.session_id())?;
    }
    Ok(())
}

struct Opened {
    call: Arc<Call>,
    /// That host's reply depends on it.
    opencode: Option<opencode::Payload>,
}

fn open(
    hook: Hook,
    caller: Caller,
    env: &Environment,
    input: impl Read,
    limit: Deadline,
) -> (Opened, Result<EventKind>) {
    let bytes = read_payload(input);
    let new_call = |origin| Call::new(env.clone(), origin, &Transcripts, limit);
    let opened = bytes.and_then(|bytes| {
        if caller == Caller::Opencode {
            let payload = opencode::Payload::parse(&bytes)?;
            let mut call = new_call(payload.origin(env));
            call.origin.model = payload.stand_in_model(&call);
            let kind = payload.event(hook, &call);
            return Ok((call, Some(payload), kind));
        }
        let Event { origin, kind } = claude::parse(hook, &bytes, env)?;
        Ok((new_call(origin), None, Ok(kind)))
    });
    let (mut call, opencode, kind) =
        opened.unwrap_or_else(|error| (new_call(claude::origin_from(hook, env)), None, Err(error)));
    call.config.settings.context.enabled &= caller != Caller::Script;
    (Opened { call: call.into(), opencode }, kind)
}

fn follow_up(call: &Arc<Call>, mut outcome: Outcome) -> Result<Outcome> {
    let Some(FollowUp { time_limit, step }) = outcome.follow_up else { return Ok(outcome) };
    let call = Arc::clone(call);
    contain(Deadline::after(time_limit), move || step(&call, &mut outcome).map(|()| outcome))
}

/// A call of which only the environment is known.
fn bare_call(hook: Hook, env: Environment) -> Call {
    let origin = claude::origin_from(hook, &env);
    Call::with_defaults(env, origin, &Transcripts)
}

fn contain<T: Send + 'static>(
    limit: Deadline,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    limit.contain(work).map_err(Error::from).flatten()
}

fn read_payload(mut input: impl Read) -> Result<Vec<u8>> {
    let mut payload = Vec::new();
    input.by_ref().take(MAX_PAYLOAD_BYTES).read_to_end(&mut payload)?;
    // Reading on spares the host a broken pipe.
    let excess = io::copy(&mut input, &mut io::sink())?;
    ensure!(excess == 0, "the payload is over {} MiB", MAX_PAYLOAD_BYTES >> 20);
    Ok(payload)
}
