//! What opencode gets: the plugin, and its own forms of the shipped agents and commands.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use runecho_exec::Deadline;
use runecho_workspace::{Environment, yaml};
use serde_json::Value;

use crate::install::shipped;

const PLUGIN: &str = include_str!("../../../../hooks/opencode/runecho.js");
const PLUGIN_NAME: &str = "plugins/runecho.js";

pub(crate) fn dir(env: &Environment) -> Result<PathBuf> {
    let folder =
        env.xdg_config_home().context("there is no home folder; set HOME or XDG_CONFIG_HOME")?;
    Ok(folder.join("opencode"))
}

pub(crate) fn plugin_path(env: &Environment) -> Result<PathBuf> {
    Ok(dir(env)?.join(PLUGIN_NAME))
}

/// Says so if the opencode on PATH is one that does not load the plugin.
pub(super) fn incompatibility(env: &Environment) -> Option<String> {
    let version_of = |name: &str| {
        let program = env.find_program(name)?;
        let deadline = Deadline::after(Duration::from_secs(20));
        let output =
            runecho_exec::run(Command::new(program).arg("--version"), b"", deadline).ok()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let version = printed.split_whitespace().last()?.trim_start_matches('v');
        let major: u32 = version.split('.').next()?.parse().ok()?;
        (major >= 2).then(|| format!("opencode {major} ({version})"))
    };
    let name = ["opencode", "opencode2"].into_iter().find_map(version_of)?;
    Some(format!(
        "{name} is not supported: it does not load RunEcho's plugin, so its sessions run unguarded"
    ))
}

/// Returns each file's name in opencode's folder, and its text before the checksum is filled in.
pub(crate) fn files(env: &Environment, skills: &[(&str, &str)]) -> Result<Vec<(String, String)>> {
    let skills_dir = shipped::skills_home(env)?.join("skills");
    let plugin = shipped::with_path(
        &shipped::with_path(PLUGIN, "@BIN_DIR@", &env.bin_dir),
        "@SKILLS_DIR@",
        &skills_dir,
    );
    let agents = shipped::AGENTS.iter().filter_map(|(_, text)| agent(&Source::parse(text)?));
    let commands = skills.iter().filter_map(|(_, text)| command(&Source::parse(text)?));
    Ok(agents.chain(commands).chain([(PLUGIN_NAME.to_owned(), plugin)]).collect())
}

/// A skill or agent as it is written for Claude Code.
struct Source<'a> {
    seal: &'a str,
    fields: Value,
    body: &'a str,
}

impl<'a> Source<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (front_matter, body) = runecho_workspace::markdown::split_front_matter(text)?;
        Some(Self {
            seal: front_matter.lines().next()?,
            fields: yaml::parse(front_matter).ok()?,
            body,
        })
    }

    fn render(&self, folder: &str, own_lines: &str) -> Option<(String, String)> {
        let Self { seal, fields, body } = self;
        let text =
            format!("---\n{seal}\ndescription: {}\n{own_lines}---\n{body}", fields["description"]);
        Some((format!("{folder}/{}.md", fields["name"].as_str()?), text))
    }

    fn names_tool(&self, list: &str, tool: &str) -> Option<bool> {
        Some(self.fields[list].as_str()?.split(',').any(|it| it.trim() == tool))
    }
}

/// Returns the name and text of an agent's file. It names no model: that depends on the provider in use, so
/// the plugin sets it. A list of `tools` in Claude Code's form would stop opencode from starting.
fn agent(source: &Source<'_>) -> Option<(String, String)> {
    let is_read_only = ["Edit", "Write"].iter().all(|tool| {
        source.names_tool("disallowedTools", tool) == Some(true)
            || source.names_tool("tools", tool) == Some(false)
    });
    source.render(
        "agents",
        if is_read_only {
            "mode: subagent\npermission:\n  edit: deny\n"
        } else {
            "mode: subagent\n"
        },
    )
}

/// Returns the name and text of a command's file, if the skill is one that people type.
fn command(source: &Source<'_>) -> Option<(String, String)> {
    let is_typed = source.fields["disable-model-invocation"] == true
        || source.fields["argument-hint"].is_string();
    if is_typed { source.render("commands", "") } else { None }
}
