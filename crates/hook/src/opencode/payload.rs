//! Reads what the plugin sends.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use runecho_governor::route::steer::Thread;
use runecho_model::Tier;
use runecho_workspace::config::Environment;
use runecho_workspace::{SessionId, text};
use serde::Deserialize;
use serde_json::Value;

use super::models::{Model, ModelName, Models};
use super::patch;
use super::transcript::{self, Message, Recorder};
use crate::Hook;
use crate::call::Call;
use crate::event::{
    Batch, CommandRun, Edit, EventKind, Origin, Reach, Start, Stop, SubagentRequest, ToolUse,
};

/// The fields of all events. Those that an event lacks are absent.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Payload {
    pub(super) event: String,
    #[serde(rename = "sessionID")]
    pub(super) session_id: SessionId,
    directory: PathBuf,
    /// Its own session, if the event is a sub-agent's.
    pub(super) subagent: Option<String>,
    /// Under `opencode run`, which ends with the turn.
    #[serde(default)]
    pub(super) is_one_run: bool,
    /// By the user, an error or a cap.
    #[serde(default)]
    was_cut_off: bool,
    /// Those that have ended since the last call.
    #[serde(default)]
    pub(super) messages: Vec<Message>,
    model: Option<ModelName>,
    parent_model: Option<ModelName>,
    /// All that the model's provider offers.
    #[serde(default)]
    models: Vec<Model>,
    #[serde(default)]
    agent: String,
    #[serde(default)]
    pub(super) tool: String,
    #[serde(default, rename = "callID")]
    pub(super) call_id: String,
    #[serde(default)]
    pub(super) args: Value,
    /// The prompt, the reply or the tool's output.
    #[serde(default)]
    pub(super) text: String,
    pub(super) exit: Option<i64>,
}

impl Payload {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        text::from_json(bytes).context("the payload is not understood")
    }

    pub(crate) fn origin(&self, env: &Environment) -> Origin {
        Origin {
            session_id: self.session_id.clone(),
            event_name: "",
            has_data_guard: |_| true,
            cwd: self.cwd(),
            transcript: transcript::path(env, &self.session_id),
            model: None,
            is_subagent: self.subagent.is_some(),
            agent_id: self.subagent.clone(),
            tool_input: Value::Null,
        }
    }

    /// Handlers know models by their families, so this is the newest of the chosen one's.
    pub(crate) fn stand_in_model(&self, call: &Call) -> Option<String> {
        let models = self.models(call)?;
        Some(
            models
                .tier_of(&models.chosen.id)
                .map_or(&*models.chosen.id, |tier| tier.newest())
                .to_owned(),
        )
    }

    /// Adds what has happened to the session's transcript, and says what is to be handled.
    pub(crate) fn event(&self, hook: Hook, call: &Call) -> Result<EventKind> {
        let recorded = call.user_state().and_then(|user| Recorder::record(&user, self));
        Ok(match hook {
            // A guard's answer must not depend on a writable disk.
            Hook::CommandGuard => EventKind::Command(self.argument("command")?.to_owned()),
            Hook::WriteGuard => EventKind::Write(self.edits()?),
            Hook::DataGuard => EventKind::Use(self.tool_use(call)),
            Hook::SessionStart => EventKind::SessionStart(match &*self.event {
                "session.compacted" => Start::Compacted,
                "resume" => Start::Resumed,
                _ => Start::Fresh,
            }),
            Hook::Prompt => self.prompt(call, &recorded?),
            Hook::ModelEnforcer => EventKind::Subagent(self.subagent(call)),
            Hook::ToolBatch => recorded.map(|_| EventKind::ToolBatch(self.batch(call)))?,
            Hook::PreCompact => EventKind::PreCompact,
            Hook::Stop if self.was_cut_off => EventKind::Interrupted,
            Hook::Stop => {
                EventKind::Stop(Stop { last_reply: self.text.clone(), ..Stop::default() })
            }
            Hook::SessionEnd => EventKind::SessionEnd,
        })
    }

    pub(super) fn models<'a>(&'a self, call: &'a Call) -> Option<Models<'a>> {
        Some(Models {
            chosen: self.model.as_ref()?,
            offered: &self.models,
            table: &call.settings().models,
        })
    }

    pub(super) fn cwd(&self) -> PathBuf {
        self.args["workdir"]
            .as_str()
            .filter(|_| self.tool == "bash")
            .map_or_else(|| self.directory.clone(), |it| self.directory.join(it))
    }

    pub(super) fn argument(&self, name: &str) -> Result<&str> {
        self.args[name].as_str().with_context(|| format!("the call has no `{name}`"))
    }

    pub(super) fn edits(&self) -> Result<Vec<Edit>> {
        let mut edits = if self.tool == "apply_patch" {
            patch::edits(self.argument("patchText")?)
        } else {
            let replacements =
                Edit::replacements_in(&self.args, "oldString", &["newString", "content"]);
            vec![Edit { path: self.argument("filePath")?.into(), replacements }]
        };
        ensure!(!edits.is_empty(), "the patch names no file");
        for edit in &mut edits {
            edit.path = self.directory.join(&edit.path);
        }
        Ok(edits)
    }

    fn tool_use(&self, call: &Call) -> ToolUse {
        let path = call
            .env
            .with_home(self.argument("filePath").or_else(|_| self.argument("path")).unwrap_or("."));
        let reach = match &*self.tool {
            "grep" => Reach::Contents(path, self.argument("include").ok().map(str::to_owned)),
            "read" => Reach::File(path),
            "glob" | "list" | "lsp" | "skill" | "task" | "todowrite" | "question" => {
                Reach::Path(path)
            }
            _ => Reach::Outside,
        };
        let tool = self
            .tool
            .split_once('_')
            .map_or_else(|| self.tool.clone(), |(server, name)| format!("mcp__{server}__{name}"));
        ToolUse { tool, input: self.args.clone(), reach }
    }

    fn prompt(&self, call: &Call, recorder: &Recorder) -> EventKind {
        let text = self.text.clone();
        match (self.event == "steer", recorder.is_refeed(&text)) {
            (true, true) => EventKind::SteerResult(text),
            (true, false) => EventKind::Steer(
                text,
                Thread {
                    chosen: call.origin.model.clone().unwrap_or_default(),
                    context_tokens: recorder.context_tokens,
                    is_cache_warm: recorder.is_cache_warm(),
                },
            ),
            (false, true) => EventKind::BackgroundResult(text),
            (false, false) => EventKind::Prompt(text),
        }
    }

    fn subagent(&self, call: &Call) -> SubagentRequest {
        let natural = call.origin.model.clone();
        // A model other than the parent's is one that the agent's own definition names.
        let is_defined = self.parent_model != self.model;
        SubagentRequest {
            call_id: self.subagent.clone().unwrap_or_default(),
            kind: self.agent.clone(),
            description: String::new(),
            requested: None,
            defined: natural.as_deref().and_then(Tier::of).filter(|_| is_defined),
            is_defined_by_project: false,
            is_model_fixed: is_defined,
            natural,
        }
    }

    fn batch(&self, call: &Call) -> Batch {
        let failure = self.exit.filter(|exit| *exit != 0).map(|_| self.text.clone());
        let command = self.argument("command").ok().filter(|_| self.tool == "bash");
        Batch {
            commands: Vec::from_iter(
                command.map(|it| CommandRun { command: it.to_owned(), failure }),
            ),
            written: self.written(),
            result_bytes: self.text.len(),
            is_read_only: self.agent == "plan",
            compacts_at: self.models(call).and_then(|models| models.compacts_at(&models.chosen.id)),
        }
    }

    pub(super) fn written(&self) -> Vec<PathBuf> {
        let is_write = matches!(&*self.tool, "edit" | "write" | "multiedit" | "apply_patch");
        let edits = is_write.then(|| self.edits().ok()).flatten();
        edits.into_iter().flatten().map(|edit| edit.path).collect()
    }
}
