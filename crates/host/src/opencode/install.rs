//! What opencode gets: the plugin, and its own forms of the shipped agents and commands.

use std::path::PathBuf;

use anyhow::{Context, Result};
use runecho_workspace::{Environment, markdown, yaml};
use serde_json::Value;

use crate::install::shipped;

const PLUGIN: &str = include_str!("../../../../hooks/opencode/runecho.js");
const PLUGIN_NAME: &str = "plugins/runecho.js";
/// The modules that the plugin imports. In a folder, neither version takes them for server plugins.
const PLUGIN_PARTS: shipped::Files = shipped::embedded!("hooks/opencode/runecho-parts" => "plugins/runecho-parts":
    "channel.js", "governor.js", "skills.js", "version1.js", "version2.js", "tui.js",
);

pub(crate) fn dir(env: &Environment) -> Result<PathBuf> {
    let folder =
        env.xdg_config_home().context("there is no home folder; set HOME or XDG_CONFIG_HOME")?;
    Ok(folder.join("opencode"))
}

pub(crate) fn plugin_path(env: &Environment) -> Result<PathBuf> {
    Ok(dir(env)?.join(PLUGIN_NAME))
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
    let parts = PLUGIN_PARTS.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned()));
    // A running opencode 2 loads the plugin as soon as it is there, so it comes after its parts.
    Ok(agents.chain(commands).chain(parts).chain([(PLUGIN_NAME.to_owned(), plugin)]).collect())
}

/// Returns the prompt that typing the command `name` with `arguments` would send.
pub(super) fn command_prompt(env: &Environment, name: &str, arguments: &str) -> Result<String> {
    let text = fs_err::read_to_string(dir(env)?.join(format!("commands/{name}.md")))?;
    let body = markdown::split_front_matter(&text).map_or(&*text, |(_, body)| body);
    Ok(body.trim().replace("$ARGUMENTS", arguments))
}

/// A skill or agent as it is written for Claude Code.
struct Source<'a> {
    seal: &'a str,
    fields: Value,
    body: &'a str,
}

impl<'a> Source<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (front_matter, body) = markdown::split_front_matter(text)?;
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
