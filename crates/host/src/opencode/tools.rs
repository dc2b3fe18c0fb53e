//! What a call of one of opencode's tools would do, in the terms that the guards use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use runecho_workspace::Environment;
use runecho_workspace::tool_call::{Edit, Reach, ToolCall, ToolUse};

use super::call::Payload;
use super::version::Version;
use crate::event::replacements_in;
use crate::patch;

/// A kind of tool, whatever a version of opencode calls it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tool {
    Shell,
    /// Schedules a prompt, and may run a command to see whether it is due.
    Schedule,
    RemoveWorktree,
    /// Writes or edits one file.
    Write,
    Patch,
    /// Makes an image, and writes it to a file if the call names one.
    Image,
    Read,
    Grep,
    Todos,
    /// Any other tool whose input stays in the host.
    Local,
    /// A tool whose input may leave the host, such as an MCP server's or a script.
    Outside,
}

impl Payload {
    pub(super) fn tool(&self) -> Tool {
        match (self.version, &*self.tool_name) {
            (Version::One, "bash") | (Version::Two, "shell") => Tool::Shell,
            (Version::One, "apply_patch") | (Version::Two, "patch") => Tool::Patch,
            (Version::One, "multiedit") | (_, "edit" | "write") => Tool::Write,
            (Version::Two, "opencode_schedule_create") => Tool::Schedule,
            (Version::Two, "opencode_worktree_remove") => Tool::RemoveWorktree,
            (Version::Two, "experimental_image_generate") => Tool::Image,
            (_, "read") => Tool::Read,
            (_, "grep") => Tool::Grep,
            (_, "todowrite") => Tool::Todos,
            (Version::One, "list" | "lsp" | "task")
            | (Version::Two, "subagent")
            | (_, "glob" | "skill" | "question") => Tool::Local,
            _ => Tool::Outside,
        }
    }

    /// Returns the folder in which the call works.
    pub(super) fn cwd(&self) -> PathBuf {
        match self.args["workdir"].as_str() {
            Some(folder) if self.tool() == Tool::Shell => self.resolve(folder.as_ref()),
            _ => self.directory.clone(),
        }
    }

    pub(super) fn argument(&self, name: &str) -> Result<&str> {
        self.args[name].as_str().with_context(|| format!("the call has no `{name}`"))
    }

    /// Returns the command that the call would run, or one that does the same.
    pub(crate) fn command_call(&self, env: &Environment) -> Result<ToolCall> {
        let command = match self.tool() {
            Tool::Schedule => {
                match ["if", "until"].map(|condition| self.args[condition]["run"].as_str()) {
                    [None, None] => return Ok(self.other_call(env)),
                    [Some(command), None] | [None, Some(command)] => command.to_owned(),
                    [Some(_), Some(_)] => bail!("the schedule has two commands"),
                }
            }
            Tool::RemoveWorktree => {
                let folder = self.resolve(self.argument("directory")?.as_ref());
                let force = if self.args["force"] == true { " --force" } else { "" };
                let folder = shlex::try_quote(&folder.to_string_lossy())?.into_owned();
                format!("git worktree remove{force} {folder}")
            }
            _ => self.argument("command")?.to_owned(),
        };
        Ok(ToolCall::Command(command))
    }

    /// Returns the edits that the call would make.
    pub(crate) fn write_call(&self, env: &Environment) -> Result<ToolCall> {
        if self.tool() == Tool::Image && self.args["path"].as_str().is_none_or(str::is_empty) {
            return Ok(self.other_call(env));
        }
        Ok(ToolCall::Write(self.edits()?))
    }

    /// Returns what a call that neither runs nor writes anything would reach.
    pub(crate) fn other_call(&self, env: &Environment) -> ToolCall {
        let path = env.with_home(self.file().or_else(|_| self.argument("path")).unwrap_or("."));
        let reach = match self.tool() {
            Tool::Grep => Reach::Contents(path, self.argument("include").ok().map(str::to_owned)),
            Tool::Read => Reach::File(path),
            Tool::Local | Tool::Todos => Reach::Path(path),
            _ => Reach::Outside,
        };
        let tool = match self.tool_name.split_once('_') {
            Some((server, name)) => format!("mcp__{server}__{name}"),
            None => self.tool_name.clone(),
        };
        ToolCall::Other(ToolUse { tool, input: self.args.clone(), reach })
    }

    /// Returns the files that a call which has ended has written.
    pub(super) fn written(&self) -> Vec<PathBuf> {
        if self.has_failed || !matches!(self.tool(), Tool::Write | Tool::Patch) {
            return Vec::new();
        }
        self.edits().into_iter().flatten().map(|edit| edit.path).collect()
    }

    fn edits(&self) -> Result<Vec<Edit>> {
        let mut edits = if self.tool() == Tool::Patch {
            patch::edits(self.argument("patchText")?, patch::is_javascript_space)
        } else {
            let replacements = replacements_in(&self.args, "oldString", &["newString", "content"]);
            vec![Edit { path: self.file()?.into(), replacements }]
        };
        ensure!(!edits.is_empty(), "the patch names no file");
        for edit in &mut edits {
            edit.path = self.resolve(&edit.path);
        }
        Ok(edits)
    }

    /// Returns the file that the call names. Each version ignores the other's argument.
    fn file(&self) -> Result<&str> {
        self.argument(match self.version {
            Version::One => "filePath",
            Version::Two => "path",
        })
    }

    /// Returns the path that the host means by `path`.
    fn resolve(&self, path: &Path) -> PathBuf {
        match (&self.home, path.strip_prefix("~")) {
            (Some(home), Ok(rest)) => home.join(rest),
            _ => self.directory.join(path),
        }
    }
}
