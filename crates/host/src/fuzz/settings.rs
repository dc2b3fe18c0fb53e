//! The fuzz target for hook payloads and for the hosts' settings.

use std::path::Path;

use runecho_fuzz::fuzz_family;
use runecho_workspace::text::UTF8_BOM;
use runecho_workspace::tool_call::ToolCall;
use runecho_workspace::{Environment, Workspace};
use serde_json::{Value, json};

use crate::claude::ClaudeCode;
use crate::claude::install::settings_file::SettingsFile;
use crate::claude::install::status_line::StatusLine;
use crate::codex::Codex;
use crate::codex::install::settings;
use crate::install::hooks_file::HookEntry;
use crate::opencode::call::Payload;
use crate::{Event, Hook, Host};

const SEEDS: [&str; 9] = [
    r#"{"tool_name":"PowerShell","tool_input":{"command":"ls","file_path":"~/a","edits":[{"new_string":"b"}]}}"#,
    r#"{"source":"fork","session_crons":[{"prompt":"a"}],"background_tasks":[{"type":"subagent"}]}"#,
    r#"{"event":"a","version":2,"sessionID":"b","directory":"/c","home":"/d","tool":"edit","args":{"path":"~/e","content":"f"}}"#,
    "{\n  \"hooks\": {\"Stop\": [{\"matcher\": \"a\", \"hooks\": [{\"command\": \"b\"}]}]}\n}\n",
    r#"{"statusLine": {"command": "a", "padding": 1}, "hooks": {}}"#,
    "'/a b/ai-governor' statusline",
    "#:schema a\nmodel_auto_compact_token_limit = 900 # b\n# c\n[mcp_servers.d]\ncommand = 'e'\n",
    "model_auto_compact_token_limit = 5 # RunEcho's lean mode has set 5 in place of 9\nmcp_servers = {}\n",
    "a.b = '''\nc'''\n[mcp_servers.runecho]\ncommand = '/old/ai-mcp-server'",
];
const WORDS: &str = "{,},[,],{},[],null,\",',:,=,#,.,-1,1e308,\\ud83d,\r\n,\u{feff},\"hooks\":,\"Stop\":[],\"statusLine\":,\"command\":,\
    Grep,ExitWorktree,shell,patch,opencode_schedule_create,opencode_worktree_remove,[mcp_servers]\n,runecho, || true";
const OWN_COMMAND: &str = "the hook of RunEcho";

#[test]
fn payloads_and_host_settings() {
    let home = tempfile::tempdir().unwrap();
    let env = Environment {
        home: Some(home.path().into()),
        cwd: home.path().into(),
        ..Environment::default()
    };
    let workspace = Workspace::with_default_settings(&crate::with_hosts(env));
    let words: Vec<_> = WORDS.split(',').chain([","]).collect();
    fuzz_family(
        &SEEDS,
        &words,
        &[
            &|text| check_payload(&workspace, text),
            &check_claude_settings,
            &check_status_line,
            &check_codex_settings,
        ],
    );
}

/// The other hooks, and all of opencode's, would read or write the files that a payload names.
fn check_payload(workspace: &Workspace, text: &str) {
    let hooks =
        [Hook::SessionStart, Hook::CommandGuard, Hook::WriteGuard, Hook::DataGuard, Hook::Stop];
    let with_command = json!({"tool_name": "Bash", "tool_input": {"command": text}}).to_string();
    for host in [&ClaudeCode as &dyn Host, &Codex] {
        let event =
            |hook, payload: &str| host.read_call(hook, payload.as_bytes())?.event(workspace);
        for hook in hooks {
            let _ = event(hook, text);
        }
        let read = event(Hook::CommandGuard, &with_command).unwrap();
        assert!(matches!(read, Event::BeforeTool(ToolCall::Command(command)) if command == text));
    }
    if let Ok(payload) = Payload::parse(text.as_bytes()) {
        let env = workspace.env();
        let _ = (payload.command_call(env), payload.write_call(env), payload.other_call(env));
    }
}

fn check_claude_settings(text: &str) {
    let Ok(file) = SettingsFile::parse(text) else { return };
    let is_ours = |entry: &HookEntry| entry.command == OWN_COMMAND;
    let users_entries = file.entries();
    if text.trim_start_matches(UTF8_BOM).trim().is_empty() || users_entries.iter().any(is_ours) {
        return;
    }
    assert_eq!(file.text(), text);
    let as_the_host_reads_it =
        || -> Value { serde_json::from_str(file.text().trim_start_matches(UTF8_BOM)).unwrap() };

    let ours = HookEntry {
        event: "Stop".to_owned(),
        command: OWN_COMMAND.to_owned(),
        ..HookEntry::default()
    };
    file.replace(is_ours, &[ours]);
    assert!(as_the_host_reads_it()["hooks"]["Stop"].to_string().contains(OWN_COMMAND));
    file.replace(is_ours, &[]);
    assert_eq!(SettingsFile::parse(&file.text()).unwrap().entries(), users_entries);

    file.set_status_line(Some(OWN_COMMAND));
    assert_eq!(as_the_host_reads_it()["statusLine"]["command"], OWN_COMMAND);
}

fn check_status_line(text: &str) {
    let users = StatusLine::parse(text);
    // A command with a NUL in it cannot be quoted.
    if let Ok(combined) = users.command_with_ours(Path::new("/a b")) {
        let read = StatusLine::parse(&combined);
        assert_eq!((read.users_command, read.has_ours), (users.users_command, true));
    }
}

fn check_codex_settings(text: &str) {
    let users_settings = |text: &str| {
        let mut settings: Value = toml::from_str(&text.replace("\r\n", "\n")).ok()?;
        let top = settings.as_object_mut()?;
        top.remove("model_auto_compact_token_limit");
        if let Some(servers) = top.entry("mcp_servers").or_insert(json!({})).as_object_mut() {
            servers.remove("runecho");
        }
        Some(settings)
    };
    let edited = |text: &str, limit, server| settings::edited(text, limit, server, &mut Vec::new());
    let Ok((installed, _)) = edited(text, Some(100), Some("/new/ai-mcp-server")) else { return };
    let (uninstalled, _) = edited(&installed, None, None).unwrap();
    assert_eq!(users_settings(&installed), users_settings(text));
    assert_eq!(users_settings(&uninstalled), users_settings(text));
}
