//! RunEcho's part of `config.toml`: the MCP server, and lean mode's threshold.

use anyhow::{Context, Result, ensure};
use runecho_workspace::text::UTF8_BOM;
use runecho_workspace::{Environment, config, env, file};
use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, Table, Value, value};

use super::plan_edit;
use crate::codex::config::{COMPACTION_LIMIT, FILE_NAME};
use crate::codex::{HOME, PROFILE, home};
use crate::install::{MCP_BINARY, MCP_SERVER_NAME, Plan};

const SERVERS: &str = "mcp_servers";
/// How the comment on lean mode's threshold starts. The value follows, and then the user's own.
const LEAN_COMMENT: &str = " # RunEcho's lean mode has set ";
const IN_PLACE_OF: &str = " in place of ";
/// How the line starts that tells an editor of the file's schema. It must stay the first.
const SCHEMA_LINE: &str = "#:schema";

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
        edited(text, limit, if is_wanted { Some(server) } else { None }, &mut passed_over)
    })?;
    plan.passed_over.extend(passed_over);
    Ok(())
}

/// Returns the settings in `text` with this `limit` and this `server`, and a line for each change.
pub(crate) fn edited(
    text: &str,
    limit: Option<u64>,
    server: Option<&str>,
    passed_over: &mut Vec<String>,
) -> Result<(String, Vec<String>)> {
    let mut document = text.parse().context("not valid TOML")?;
    let mut changes = Vec::from_iter(set_limit(&mut document, limit)?);
    match set_server(&mut document, server) {
        Ok(change) => changes.extend(change),
        Err(error) if server.is_some() => {
            passed_over.push(format!("the MCP server is not registered in Codex: {error}"));
        }
        Err(_) => {}
    }
    Ok((saved_like(text, &document.to_string()), changes))
}

/// Returns the size at which the host would compact without lean mode, if lean mode's threshold is lower.
pub(crate) fn limit_replaced_by_lean_mode(env: &Environment, usual: Option<u64>) -> Option<u64> {
    let document = file::read_text(&home(env).ok()?.join(FILE_NAME)).ok()??.parse().ok()?;
    let replaced = [users_limit(&document), usual].into_iter().flatten().min()?;
    if present_limit(&document)? < replaced { Some(replaced) } else { None }
}

fn present_limit(document: &DocumentMut) -> Option<u64> {
    document.get(COMPACTION_LIMIT)?.as_integer()?.try_into().ok()
}

/// Returns what follows the threshold on its line.
fn limits_comment(document: &DocumentMut) -> &str {
    let suffix = || document.get(COMPACTION_LIMIT)?.as_value()?.decor().suffix()?.as_str();
    suffix().unwrap_or_default()
}

/// Returns the user's own threshold: the one that lean mode's stands in for, or else the one that is set.
fn users_limit(document: &DocumentMut) -> Option<u64> {
    let present = present_limit(document)?;
    let Some((_, noted)) = limits_comment(document).split_once(LEAN_COMMENT) else {
        return Some(present);
    };
    let (lean, users) = noted.trim_end().split_once(IN_PLACE_OF).unwrap_or((noted.trim_end(), ""));
    if lean.parse() == Ok(present) { users.parse().ok() } else { Some(present) }
}

/// Sets lean mode's threshold, unless the user's is lower. With none, the user's comes back.
fn set_limit(document: &mut DocumentMut, lean: Option<u64>) -> Result<Option<String>> {
    let users = users_limit(document);
    let lean = lean.filter(|lean| users.is_none_or(|users| *lean < users));
    if lean.or(users) == present_limit(document) {
        return Ok(None);
    }
    let Some(limit) = lean.or(users) else {
        // Only the line goes. The editor would take the comments above it too.
        let text = document.to_string();
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        if let Some(position) = lines.iter().position(|line| is_lean_limit(line)) {
            lines.remove(position);
        }
        *document = lines.concat().parse()?;
        return Ok(Some(format!("- {COMPACTION_LIMIT}")));
    };
    let users_comment = limits_comment(document).split(LEAN_COMMENT).next().unwrap_or_default();
    let comment = match (lean, users) {
        (Some(lean), Some(users)) => {
            format!("{users_comment}{LEAN_COMMENT}{lean}{IN_PLACE_OF}{users}")
        }
        (Some(lean), None) => format!("{users_comment}{LEAN_COMMENT}{lean}"),
        (None, _) => users_comment.to_owned(),
    };
    document[COMPACTION_LIMIT] = Value::from(i64::try_from(limit)?).decorated(" ", comment).into();
    Ok(Some(format!("+ {COMPACTION_LIMIT}: {limit}")))
}

/// Has the server's entry run `command` or, with none, takes it out. Fails if the entry is the user's own.
fn set_server(document: &mut DocumentMut, command: Option<&str>) -> Result<Option<String>> {
    let entry = document.get(SERVERS).and_then(|servers| servers.get(MCP_SERVER_NAME));
    let present = entry.map(|it| it.get("command").and_then(Item::as_str).unwrap_or_default());
    if present == command {
        return Ok(None);
    }
    ensure!(
        present.is_none_or(|it| it.ends_with(MCP_BINARY)),
        "{FILE_NAME} has a server `{MCP_SERVER_NAME}` of your own; rename it, and install again"
    );
    let mut no_servers = Table::new();
    no_servers.set_implicit(true);
    let servers = document.entry(SERVERS).or_insert(no_servers.into());
    let servers =
        servers.as_table_like_mut().with_context(|| format!("`{SERVERS}` is not a table"))?;
    let Some(command) = command else {
        if let Some(Item::Table(removed)) = servers.remove(MCP_SERVER_NAME) {
            keep_comments(document, removed.decor());
        }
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

/// Moves the comments that stood above a `removed` table to the end of `document`.
fn keep_comments(document: &mut DocumentMut, removed: &Decor) {
    let above = removed.prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
    if above.contains('#') {
        let trailing = format!("{above}{}", document.trailing().as_str().unwrap_or_default());
        document.set_trailing(trailing);
    }
}

/// Returns `edited` with the byte-order mark, the line ends and the schema's line of `original`.
fn saved_like(original: &str, edited: &str) -> String {
    let mut edited = edited.replace("\r\n", "\n");
    let first_line = original.trim_start_matches(UTF8_BOM).lines().next().unwrap_or_default();
    if first_line.starts_with(SCHEMA_LINE) {
        let line = format!("{first_line}\n");
        edited = format!("{line}{}", edited.replacen(&line, "", 1));
    }
    if original.contains("\r\n") {
        edited = edited.replace('\n', "\r\n");
    }
    if original.starts_with(UTF8_BOM) { format!("{UTF8_BOM}{edited}") } else { edited }
}

/// Returns whether `line` sets the limit, with lean mode's comment. The user may have copied that to another line.
fn is_lean_limit(line: &str) -> bool {
    let key = line.split('=').next().unwrap_or_default();
    key.trim().trim_matches(['"', '\'']) == COMPACTION_LIMIT && line.contains(LEAN_COMMENT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_limits_own_line_is_removed() {
        let copy = format!("other_limit = 9{LEAN_COMMENT}9\n");
        let text = format!("{copy}{COMPACTION_LIMIT} = 9{LEAN_COMMENT}9\n");
        assert_eq!(edited(&text, None, None, &mut Vec::new()).unwrap().0, copy);
    }
}
