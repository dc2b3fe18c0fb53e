//! The MCP server's entry in `.claude.json`. The host ignores one in `settings.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::CstRootNode;
use jsonc_parser::{ParseOptions, json};
use runecho_workspace::{Environment, file};
use serde_json::Value;

use crate::install::{Action, MCP_BINARY, MCP_SERVER_NAME as NAME, Plan};

const SERVERS: &str = "mcpServers";
/// The host keeps notes on every project there, so it outgrows a file that people edit.
const MAX_BYTES: u64 = 128 << 20;

/// Plans for the entry to run `command` or, with none, to be gone. The hooks do not depend on it,
/// so whatever is in its way is only mentioned.
pub(crate) fn plan(env: &Environment, command: Option<PathBuf>, plan: &mut Plan) {
    let Some(link) = &crate::claude::state_file(env) else { return };
    let path = link.canonicalize().unwrap_or_else(|_| link.clone());
    match registered(&path) {
        Ok(present) if present == command => {}
        Ok(_) => plan.actions.push(Action::SetMcpServer { path, command, edit: edited }),
        Err(error) => plan
            .passed_over
            .extend(command.map(|_| format!("the MCP server is not registered: {error:#}"))),
    }
}

/// The file's new text, in which nothing else has changed. With none, nothing is left of it.
fn edited(path: &Path, command: Option<&Path>) -> Result<Option<String>> {
    let root = CstRootNode::parse(&read(path)?.0, &ParseOptions::default())?;
    let file = root.object_value_or_set();
    let servers = file.object_value_or_set(SERVERS);
    if let Some(command) = command {
        let command = command.to_str().context("the binaries' folder is not UTF-8")?;
        let earlier = servers.object_value(NAME).and_then(|entry| entry.get("command"));
        if let Some(earlier) = earlier {
            earlier.set_value(command.into());
        } else {
            servers.append(NAME, json!({"type": "stdio", "command": command, "args": []}));
        }
    } else if let Some(entry) = servers.get(NAME) {
        entry.remove();
    }
    if let Some(empty) = file.get(SERVERS)
        && servers.properties().is_empty()
    {
        empty.remove();
    }
    Ok((!file.properties().is_empty()).then(|| root.to_string()))
}

/// The program that the entry runs, if there is one and it is some release of ours.
fn registered(path: &Path) -> Result<Option<PathBuf>> {
    let values = read(path)?.1;
    let Some(entry) = values[SERVERS].get(NAME) else { return Ok(None) };
    let command = PathBuf::from(entry["command"].as_str().unwrap_or_default());
    ensure!(
        command.ends_with(MCP_BINARY),
        "{} has a server `{NAME}` of your own; rename it, and install again",
        path.display()
    );
    Ok(Some(command))
}

fn read(path: &Path) -> Result<(String, Value)> {
    let text = String::from_utf8(file::read_bytes(path, MAX_BYTES)?.unwrap_or_default())
        .with_context(|| format!("{} is not UTF-8 text", path.display()))?;
    let text = if text.trim().is_empty() { "{}\n".to_owned() } else { text };
    let values: Value = serde_json::from_str(&text)
        .with_context(|| format!("{} is not valid JSON", path.display()))?;
    let is_usable = values.is_object() && values.get(SERVERS).is_none_or(Value::is_object);
    ensure!(is_usable, "`{SERVERS}` in {} is not an object", path.display());
    Ok((text, values))
}
