//! Runs `claude -p`, and follows its stream of events.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use runecho_exec::{Deadline, Ran};
use runecho_model::{ApiUsage, Usage};
use runecho_privacy::excerpt;
use runecho_session::headless::{
    Assignment, Ending, Finished, Launcher, ObservedCall, budgeted_tokens,
};
use runecho_workspace::{Environment, Project, SessionId, text};
use serde::Deserialize;
use serde_json::Value;

use super::{settings, variables};

const PROGRAM: &str = "claude";
const EDIT_TOOLS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];

/// The files by which a repository runs commands and sets the permission mode.
const PROJECT_SETTINGS: [&str; 3] =
    [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"];

/// What an agent session passes down, and a new session must not take for its own.
const INHERITED: [&str; 6] = [
    variables::SCRIPTS_SESSION_ID,
    variables::MARK,
    variables::SESSION_ID,
    variables::ENV_FILE,
    variables::PID,
    variables::PROJECT_DIR,
];

/// The way to run Claude Code with nobody to answer its prompts.
#[derive(Clone, Copy)]
pub(super) struct Headless<'a> {
    pub(super) env: &'a Environment,
    /// The user's own flags for the host. Only they can widen its permissions.
    pub(super) args: &'a [String],
}

impl Launcher for Headless<'_> {
    fn check(&self, project: &Project) -> Result<()> {
        self.program()?;
        let root = project.root();
        let Some(name) = PROJECT_SETTINGS.iter().find(|name| root.join(name).exists()) else {
            return Ok(());
        };
        // With `-p` the host skips its question about an unknown folder, and obeys these files.
        ensure!(
            self.trusts(project) || self.args.iter().any(|it| it.starts_with("--setting-sources")),
            "{} has {name}, and you have not told Claude Code to trust this folder; start `claude` \
             here once and accept, or leave the file out with `-- --setting-sources user`",
            root.display()
        );
        Ok(())
    }

    /// The host takes only a UUID.
    fn new_session_id(&self) -> SessionId {
        let hex = |digits: usize| (0..digits).map(|_| fastrand::digit(16)).collect::<String>();
        let id = format!("{}-{}-4{}-8{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12));
        id.parse().expect("a UUID is a session id")
    }

    fn run(
        &self,
        assignment: &Assignment<'_>,
        on_call: &dyn Fn(&ObservedCall),
    ) -> Result<Finished> {
        let Assignment { prompt, limits, .. } = *assignment;
        let mut stream = Stream::default();
        let is_over = |stream: &Stream| limits.tokens.is_some_and(|most| stream.tokens() > most);
        let ran = runecho_exec::run_watched(
            &mut self.command(assignment)?,
            prompt.as_bytes(),
            Deadline::after(limits.time),
            |line| {
                stream.note(&text::from_json(line).unwrap_or_default(), on_call);
                if is_over(&stream) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            },
        )?;
        Ok(Finished {
            ending: if is_over(&stream) { Ending::OutOfTokens } else { stream.ending(&ran) },
            reply: words(&stream.result["result"]).to_owned(),
            cost_usd: stream.result["total_cost_usd"].as_f64().unwrap_or(0.0),
            tokens: stream.tokens(),
            refused: stream.refused,
        })
    }

    fn how_to_permit(&self, refused: &[ObservedCall]) -> String {
        let rule = |call: &ObservedCall| match &*call.tool {
            "Bash" => format!("Bash({})", excerpt(&call.subject, 100)),
            tool => excerpt(tool, 100),
        };
        let mut flags = Vec::new();
        if refused.iter().any(|call| call.is_edit) {
            flags.extend(["--permission-mode", "acceptEdits"].map(str::to_owned));
        }
        if let Some(call) = refused.iter().find(|call| !call.is_edit) {
            flags.extend(["--allowedTools".to_owned(), rule(call)]);
        }
        format!(
            "permit that in Claude Code's settings, or for one run by adding `-- {}`",
            shlex::try_join(flags.iter().map(String::as_str)).unwrap_or_default()
        )
    }
}

impl Headless<'_> {
    fn program(&self) -> Result<PathBuf> {
        let found = self.env.find_program(PROGRAM);
        found.with_context(|| format!("there is no `{PROGRAM}` on PATH; install Claude Code"))
    }

    /// The host's approval of a folder reaches no further down than the top of a repository.
    fn trusts(&self, project: &Project) -> bool {
        let state =
            super::state_file(self.env).and_then(|path| settings::read(&path)).unwrap_or_default();
        let is_accepted = |folder: &Path| {
            state["projects"][&*folder.to_string_lossy()]["hasTrustDialogAccepted"] == true
        };
        let mut above = project.root().ancestors();
        let decisive = above.find(|folder| is_accepted(folder) || folder.join(".git").exists());
        decisive.is_some_and(is_accepted) || is_accepted(project.main_root())
    }

    fn command(&self, assignment: &Assignment<'_>) -> Result<Command> {
        let mut command = Command::new(self.program()?);
        // Of two values for a flag the last counts, so the model and the budget stay ours.
        command.current_dir(assignment.folder).arg("-p").args(self.args);
        command.args(["--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
        command.args(["--permission-prompts", "none"]);
        command.args(["--session-id", assignment.session.as_str()]);
        command.args(["--model", assignment.model.alias()]);
        command.args(["--max-budget-usd", &assignment.limits.usd.to_string()]);
        command.args(["--append-system-prompt", assignment.instructions]);
        if assignment.is_read_only {
            command.args(["--tools", "Read,Grep,Glob", "--strict-mcp-config"]);
        }
        for name in INHERITED {
            command.env_remove(name);
        }
        Ok(command)
    }
}

#[derive(Default)]
struct Stream {
    /// The usage of each message, by its id. A message is reported several times, and its output only at
    /// the end.
    usage: HashMap<String, Usage>,
    calls: HashMap<String, ObservedCall>,
    refused: Vec<ObservedCall>,
    /// The last one. A background agent's report starts another turn.
    result: Value,
}

impl Stream {
    fn note(&mut self, event: &Value, on_call: &dyn Fn(&ObservedCall)) {
        match (words(&event["type"]), words(&event["subtype"])) {
            ("assistant", _) => {
                let message = &event["message"];
                self.count(&message["id"], &message["usage"]);
                let blocks = message["content"].as_array().into_iter().flatten();
                for block in blocks.filter(|block| block["type"] == "tool_use") {
                    let call = tool_call(&block["name"], &block["input"]);
                    on_call(&call);
                    self.calls.insert(words(&block["id"]).to_owned(), call);
                }
            }
            ("stream_event", _) if event["event"]["type"] == "message_delta" => {
                self.count(&event["api_message_id"], &event["event"]["usage"]);
            }
            ("system", "permission_denied") => {
                let call = self.calls.remove(words(&event["tool_use_id"]));
                let unseen = || tool_call(&event["tool_name"], &Value::Null);
                self.refused.push(call.unwrap_or_else(unseen));
            }
            ("result", _) => self.result = event.clone(),
            _ => {}
        }
    }

    fn count(&mut self, message_id: &Value, usage: &Value) {
        let (_, usage) = ApiUsage::deserialize(usage).unwrap_or_default().billed_as("");
        let counted = self.usage.entry(words(message_id).to_owned()).or_default();
        *counted += usage.beyond(*counted);
    }

    fn tokens(&self) -> u64 {
        budgeted_tokens(self.usage.values().copied().sum())
    }

    /// A session that a hook has blocked or halted reports success too, but not as `completed`.
    fn ending(&self, ran: &Ran) -> Ending {
        let Some(status) = ran.status else { return Ending::OutOfTime };
        match words(&self.result["terminal_reason"]) {
            "completed" if self.result["is_error"] != true => Ending::Completed,
            "budget_exhausted" => Ending::OutOfMoney,
            reason => {
                let complaint = String::from_utf8_lossy(&ran.stderr);
                let said = [words(&self.result["result"]), words(&self.result["errors"][0])];
                let cause = said.into_iter().chain([reason, &complaint]).find(|it| !it.is_empty());
                Ending::Broken(cause.map_or(status.to_string(), |cause| excerpt(cause, 400)))
            }
        }
    }
}

fn tool_call(name: &Value, input: &Value) -> ObservedCall {
    let keys = ["command", "file_path", "notebook_path", "pattern", "url", "description"];
    ObservedCall {
        tool: words(name).to_owned(),
        subject: keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default().to_owned(),
        is_edit: EDIT_TOOLS.contains(&words(name)),
    }
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
