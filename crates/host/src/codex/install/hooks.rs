//! RunEcho's entries in `hooks.json`.

use anyhow::Result;
use runecho_privacy::identifier;
use runecho_workspace::{Environment, digest, file, text};
use serde_json::{Value, json};

use super::{WRAPPER_NAME, plan_edit, wrapper_path};
use crate::Hook;
use crate::codex::config::Config;
use crate::codex::{HOME, home};
use crate::install::Plan;
use crate::install::hooks_file::{HookEntry, HooksFile, Registration, describe};
use crate::install::plan::quote;

const FILE_NAME: &str = "hooks.json";

/// Returns the event and the tools that `hook` is for. A change here makes every user trust it again.
pub(crate) fn registration(hook: Hook) -> Registration {
    let on = |event, timeout_seconds| Registration { event, matcher: None, timeout_seconds };
    let before_tool = |tools| Registration { matcher: Some(tools), ..on("PreToolUse", 10) };
    match hook {
        Hook::SessionStart => on("SessionStart", 5),
        Hook::Prompt => on("UserPromptSubmit", 10),
        Hook::CommandGuard => before_tool("Bash"),
        Hook::WriteGuard => before_tool("apply_patch"),
        Hook::DataGuard => before_tool("view_image|mcp__.*"),
        // It also keeps the caps, so it sees every call.
        Hook::ModelEnforcer => on("PreToolUse", 10),
        Hook::ToolBatch => on("PostToolUse", 70),
        Hook::PreCompact => on("PreCompact", 5),
        Hook::Stop => on("Stop", 1800),
        // The host allows no more.
        Hook::SessionEnd => on("SessionEnd", 3),
    }
}

/// Plans for `hooks` to be RunEcho's only entries. Returns whether that changes the file.
pub(super) fn plan(env: &Environment, hooks: &[Hook], plan: &mut Plan) -> Result<bool> {
    let wanted = hooks.iter().map(|hook| entry(env, *hook)).collect::<Result<Vec<_>>>()?;
    plan_edit(env, FILE_NAME, plan, |text| {
        if wanted.is_empty() && !text.contains(WRAPPER_NAME) {
            return Ok(Default::default());
        }
        // The user's own hooks would lose their trust if they moved.
        let file = HooksFile::parse(text)?.keeping_places();
        let before = file.entries();
        file.replace(|entry| is_ours(&entry.command), &wanted);
        Ok((file.text(), describe(&before, &file.entries())))
    })
}

/// Returns whether the user's settings show that they have trusted the installed entry of `hook`, as it is now.
pub(crate) fn is_trusted(env: &Environment, hook: Hook) -> bool {
    trust_record(env, hook).is_some_and(|(key, hash)| Config::read(env).trusts_hook(&key, &hash))
}

/// Returns whether `command` runs RunEcho's wrapper.
pub(super) fn is_ours(command: &str) -> bool {
    let words = shlex::split(command).unwrap_or_default();
    matches!(&words[..], [exec, script, _] if exec == "exec" && script.ends_with(WRAPPER_NAME))
}

pub(super) fn entry(env: &Environment, hook: Hook) -> Result<HookEntry> {
    // With `exec`, the wrapper's parent is the host in any shell.
    let command = format!("exec {} {}", quote(&wrapper_path(env)?)?, hook.name());
    Ok(HookEntry { blocks_on_failure: hook.is_guard(), ..registration(hook).entry(&command) })
}

/// Returns what the host writes down when the installed entry of `hook` is trusted: its place, and its hash.
fn trust_record(env: &Environment, hook: Hook) -> Option<(String, String)> {
    let (home, wanted) = (home(env).ok()?, entry(env, hook).ok()?);
    // The host resolves the links in a folder that a variable names, and not in the usual one.
    let home = if env.variables.path(HOME).is_some() { home.canonicalize().ok()? } else { home };
    let path = home.join(FILE_NAME);
    let file: Value = text::from_json(file::read_text(&path).ok()??.as_bytes()).ok()?;
    let event = identifier::words(&wanted.event).join("_").to_lowercase();
    for (number, group) in file["hooks"][&wanted.event].as_array()?.iter().enumerate() {
        let mut handlers = group["hooks"].as_array().into_iter().flatten().enumerate();
        if let Some((index, handler)) = handlers.find(|(_, it)| it["command"] == *wanted.command) {
            let key = format!("{}:{event}:{number}:{index}", path.display());
            return Some((key, hash(&event, group.get("matcher"), handler)?));
        }
    }
    None
}

/// Returns the host's hash of one `handler`. If a later host takes another, the entry only looks untrusted.
fn hash(event: &str, matcher: Option<&Value>, handler: &Value) -> Option<String> {
    let mut handler = handler.as_object()?.clone();
    handler.entry("async").or_insert(false.into());
    let mut identity = json!({"event_name": event, "hooks": [handler]});
    if let Some(matcher) = matcher {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    Some(format!("sha256:{}", digest::hex(identity.to_string())))
}
