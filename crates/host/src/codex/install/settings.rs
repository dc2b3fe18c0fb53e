//! RunEcho's part of `config.toml`: the MCP server, and lean mode's threshold.

use anyhow::{Context, Result};
use runecho_workspace::text::UTF8_BOM;
use runecho_workspace::{Environment, config, env};
use toml_edit::{Array, InlineTable, Item, Table, Value, value};

use super::plan_edit;
use crate::codex::config::{COMPACTION_LIMIT, Config, FILE_NAME};
use crate::codex::{HOME, PROFILE};
use crate::install::{MCP_BINARY, MCP_SERVER_NAME, Plan};

const SERVERS: &str = "mcp_servers";
/// How the comment on lean mode's threshold starts. The value follows, and then the user's own.
const LEAN_COMMENT: &str = " # RunEcho's lean mode has set ";
const IN_PLACE_OF: &str = " in place of ";

/// Plans for the settings to be there if RunEcho `is_wanted`, and otherwise to be gone.
pub(super) fn plan(env: &Environment, is_wanted: bool, plan: &mut Plan) -> Result<()> {
    let lean = config::Config::load(env, None).settings.lean;
    let limit = if is_wanted && lean.compacts_early() { Some(lean.turn_tokens.0) } else { None };
    let server = env.bin_dir.join(MCP_BINARY);
    let server = server.to_str().context("the binaries' folder is not UTF-8")?;
    let mut passed_over = Vec::new();
    plan_edit(env, FILE_NAME, plan, |text| {
        if !is_wanted && !text.contains(MCP_BINARY) && !text.contains(LEAN_COMMENT) {
            return Ok(Default::default());
        }
        let mut config = Config(text.parse().context("not valid TOML")?);
        let mut changes = Vec::from_iter(set_limit(&mut config, limit));
        match set_server(&mut config, Some(server).filter(|_| is_wanted)) {
            Ok(change) => changes.extend(change),
            Err(error) if is_wanted => {
                passed_over.push(format!("the MCP server is not registered in Codex: {error}"));
            }
            Err(_) => {}
        }
        Ok((saved_like(text, &config.0.to_string()), changes))
    })?;
    plan.passed_over.extend(passed_over);
    Ok(())
}

/// Returns the size at which the host would compact without lean mode, if lean mode's threshold is lower.
pub(crate) fn limit_replaced_by_lean_mode(env: &Environment, usual: Option<u64>) -> Option<u64> {
    let config = Config::read(env);
    let replaced = [users_limit(&config), usual].into_iter().flatten().min()?;
    if config.compaction_limit()? < replaced { Some(replaced) } else { None }
}

/// Returns the user's own threshold: the one that lean mode's stands in for, or else the one that is set.
fn users_limit(config: &Config) -> Option<u64> {
    let present = config.compaction_limit()?;
    let comment = config.get(&[COMPACTION_LIMIT])?.as_value()?.decor().suffix()?.as_str()?;
    let Some((_, noted)) = comment.split_once(LEAN_COMMENT) else { return Some(present) };
    let (lean, users) = noted.trim_end().split_once(IN_PLACE_OF).unwrap_or((noted.trim_end(), ""));
    if lean.parse() == Ok(present) { users.parse().ok() } else { Some(present) }
}

/// Sets lean mode's threshold, unless the user's is lower. With none, the user's comes back.
fn set_limit(config: &mut Config, lean: Option<u64>) -> Option<String> {
    let (present, users) = (config.compaction_limit(), users_limit(config));
    let lean = lean.filter(|lean| users.is_none_or(|users| *lean < users));
    if lean.or(users) == present {
        return None;
    }
    let Some(limit) = lean.or(users) else {
        config.0.remove(COMPACTION_LIMIT);
        return Some(format!("- {COMPACTION_LIMIT}"));
    };
    let decor = config.get(&[COMPACTION_LIMIT]).and_then(Item::as_value).map(Value::decor);
    let comment = decor.and_then(|it| it.suffix()?.as_str()).unwrap_or_default();
    let users_comment = comment.split(LEAN_COMMENT).next().unwrap_or_default();
    let comment = match (lean, users) {
        (Some(lean), Some(users)) => {
            format!("{users_comment}{LEAN_COMMENT}{lean}{IN_PLACE_OF}{users}")
        }
        (Some(lean), None) => format!("{users_comment}{LEAN_COMMENT}{lean}"),
        (None, _) => users_comment.to_owned(),
    };
    let number = Value::from(i64::try_from(limit).unwrap_or(i64::MAX));
    config.0[COMPACTION_LIMIT] = Item::Value(number.decorated(" ", comment));
    Some(format!("+ {COMPACTION_LIMIT}: {limit}"))
}

/// Has the server's entry run `command` or, with none, takes it out. Fails if the entry is the user's own.
fn set_server(config: &mut Config, command: Option<&str>) -> Result<Option<String>> {
    let entry = config.get(&[SERVERS, MCP_SERVER_NAME]);
    let present = entry.map(|it| it.get("command").and_then(Item::as_str).unwrap_or_default());
    if present == command {
        return Ok(None);
    }
    anyhow::ensure!(
        present.is_none_or(|it| it.ends_with(MCP_BINARY)),
        "{FILE_NAME} has a server `{MCP_SERVER_NAME}` of your own"
    );
    let mut no_servers = Table::new();
    no_servers.set_implicit(true);
    let servers = config.0.entry(SERVERS).or_insert(no_servers.into());
    let servers =
        servers.as_table_like_mut().with_context(|| format!("`{SERVERS}` is not a table"))?;
    let Some(command) = command else {
        servers.remove(MCP_SERVER_NAME);
        return Ok(Some(format!("- MCP server: {MCP_SERVER_NAME}")));
    };
    match servers.get_mut(MCP_SERVER_NAME) {
        Some(entry) => entry["command"] = value(command),
        None => _ = servers.insert(MCP_SERVER_NAME, new_server(command).into()),
    }
    Ok(Some(format!("+ MCP server: {MCP_SERVER_NAME}")))
}

/// Returns the server's entry. The host gives a server only the variables that its entry names.
fn new_server(command: &str) -> Table {
    let passed_on = [HOME, crate::claude::variables::CONFIG_DIR, env::XDG_CONFIG_HOME];
    Table::from_iter([
        ("command", value(command)),
        ("env", value(InlineTable::from_iter([(env::HOST, PROFILE.name)]))),
        ("env_vars", value(Array::from_iter(passed_on))),
    ])
}

/// Returns `edited` with the byte-order mark and the line ends of `original`, which the editor drops.
fn saved_like(original: &str, edited: &str) -> String {
    let mark = if original.starts_with(UTF8_BOM) { UTF8_BOM } else { "" };
    if original.contains("\r\n") {
        return format!("{mark}{}", edited.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    format!("{mark}{edited}")
}
