//! The skills, the agents and the hooks modules, which go into the host's folder.
//!
//! Each carries a checksum of itself. One that no longer fits has been edited, and from then on
//! the file is the user's.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::config::Config;
use runecho_workspace::{Environment, digest};

use crate::install::{Action, Plan};

const SEAL: &str = "RunEcho checksum ";
const BLANK: &str = "000000000000";
/// The size of the MCP server's instructions and its tools' names, as Claude Code sends them.
const MCP_DESCRIPTION_BYTES: usize = 800;

/// Files of the folder `$from` in this repository, by their path below `$to` in the host's folder.
macro_rules! embedded {
    ($from:literal => $to:literal: $($path:literal),+ $(,)?) => {
        &[$((concat!($to, "/", $path), include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", $from, "/", $path)))),+]
    };
}
pub(crate) use embedded;

/// Files by their path in the host's folder, each with its text.
pub(crate) type Files = &'static [(&'static str, &'static str)];

const SKILLS: Files = embedded!("skills" => "skills":
    "ai-classify/SKILL.md",
    "ai-cost/SKILL.md",
    "ai-drift/SKILL.md",
    "ai-loop/SKILL.md",
    "ai-loop-cancel/SKILL.md",
    "ai-review/SKILL.md",
    "ai-scope/SKILL.md",
    "ai-task/SKILL.md",
    "ai-task-core/SKILL.md",
);
const DECISION_SKILLS: Files = embedded!("skills" => "skills":
    "ai-decision-recall/SKILL.md",
    "ai-decision-record/SKILL.md",
);
/// The skills for domains. They go into a project that has domains, so that no other pays for them in
/// context.
pub(crate) const DOMAIN_SKILLS: Files = embedded!("skills" => "skills":
    "ai-design/SKILL.md",
    "ai-evidence/SKILL.md",
    "ai-goal/SKILL.md",
    "ai-work/SKILL.md",
    "ai-work/reference.md",
);
pub(crate) const AGENTS: Files = embedded!("agents" => "agents": "architect.md", "explorer.md", "implementer.md", "loop-evaluator.md");

pub(crate) fn skills() -> Vec<(&'static str, &'static str)> {
    [SKILLS, DECISION_SKILLS].concat()
}

/// Returns the skills that the user wants. They serve every project, so no project's settings have a say.
pub(crate) fn wanted_skills(env: &Environment) -> Vec<(&'static str, &'static str)> {
    let wants_decisions = Config::load(env, None).settings.decisions.skills;
    skills()
        .into_iter()
        .filter(|skill| wants_decisions || !DECISION_SKILLS.contains(skill))
        .collect()
}

/// Returns about how many bytes a host adds to every request to describe RunEcho's skills, agents and tools.
pub fn description_bytes() -> usize {
    let mut bytes = MCP_DESCRIPTION_BYTES;
    for (_, text) in [SKILLS, DECISION_SKILLS, AGENTS].concat() {
        let front_matter = || text.lines().skip(1).take_while(|line| *line != "---");
        if front_matter().all(|line| line != "disable-model-invocation: true") {
            let is_shown =
                |line: &&str| line.starts_with("name:") || line.starts_with("description:");
            bytes += front_matter().filter(is_shown).map(str::len).sum::<usize>();
        }
    }
    bytes
}

/// Returns the default host's folder, whose `skills` another host may read too.
pub(crate) fn skills_home(env: &Environment) -> Result<PathBuf> {
    crate::claude::config_dir(env)
}

pub(crate) fn plan_skills(env: &Environment, folder: &Path, plan: &mut Plan) {
    let wanted = wanted_skills(env);
    plan_removal(folder, skills().into_iter().filter(|skill| !wanted.contains(skill)), plan);
    plan_files(folder, wanted, plan);
}

pub(crate) fn plan_files(
    dir: &Path,
    files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<str>)>,
    plan: &mut Plan,
) {
    for (name, template) in files {
        let (path, text) = (dir.join(name), sealed(template.as_ref()));
        match installed(&path) {
            Some(found) if found == text => {}
            None if is_taken(dir, &path) => {
                plan.passed_over.push(format!("{} is your own and stays as it is", path.display()));
            }
            _ => plan.actions.push(Action::WriteShipped { path, text }),
        }
    }
}

pub(crate) fn plan_removal<T>(
    dir: &Path,
    files: impl IntoIterator<Item = (impl AsRef<Path>, T)>,
    plan: &mut Plan,
) {
    let paths: Vec<_> = files.into_iter().map(|(name, _)| dir.join(name)).collect();
    let remove = |path| Action::RemoveShipped { path, top: dir.to_owned() };
    plan.actions
        .extend(paths.into_iter().rev().filter(|path| installed(path).is_some()).map(remove));
}

/// Returns `template` with `path` in place of the `placeholder`, which stands in a JavaScript string.
pub(crate) fn with_path(template: &str, placeholder: &str, path: &Path) -> String {
    let quoted = serde_json::Value::from(path.to_string_lossy()).to_string();
    template.replace(placeholder, &quoted[1..quoted.len() - 1])
}

/// The text at `path`, if some release of RunEcho wrote it and nobody has changed it.
pub(crate) fn installed(path: &Path) -> Option<String> {
    let text = fs_err::read_to_string(path).ok()?;
    let checksum = text.split_once(SEAL)?.1.get(..BLANK.len())?;
    if sealed(&text.replacen(checksum, BLANK, 1)) == text { Some(text) } else { None }
}

/// A skill may also be a linked folder, or a command of the same name.
fn is_taken(dir: &Path, path: &Path) -> bool {
    let skill = if path.ends_with("SKILL.md") { path.parent() } else { None };
    let command =
        |skill: &Path| Some(dir.join("commands").join(skill.file_name()?).with_extension("md"));
    let rivals: [Option<PathBuf>; 2] = [Some(path.to_owned()), skill.and_then(command)];
    skill.is_some_and(Path::is_symlink)
        || rivals.iter().flatten().any(|it| it.symlink_metadata().is_ok())
}

fn sealed(template: &str) -> String {
    template.replacen(BLANK, digest::abbreviate(&digest::hex(template), BLANK.len()), 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::claude::{LEAN_MODULE, MODULE};

    #[test]
    fn every_file_has_a_place_for_its_checksum() {
        for (name, template) in [&skills(), DOMAIN_SKILLS, AGENTS, MODULE, LEAN_MODULE].concat() {
            assert!(template.contains(&format!("{SEAL}{BLANK}")), "{name}");
        }
    }
}
