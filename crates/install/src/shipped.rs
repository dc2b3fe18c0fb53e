//! The skills, the agents and the steering module, which go into the host's folder.
//!
//! Each carries a checksum of itself. One that no longer fits has been edited, and from then on
//! the file is the user's.

use std::path::{Path, PathBuf};

use runecho_config::{Config, RoutingMode};
use runecho_store::digest;

use crate::host::HostConfig;
use crate::{Action, Plan};

const SEAL: &str = "RunEcho checksum ";
const BLANK: &str = "000000000000";

/// Files of the folder `$from` in this repository, by their path below `$to` in the host's folder.
macro_rules! embedded {
    ($from:literal => $to:literal: $($path:literal),+ $(,)?) => {
        &[$((concat!($to, "/", $path), include_str!(concat!("../../../", $from, "/", $path)))),+]
    };
}

type Files = &'static [(&'static str, &'static str)];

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
const AGENTS: Files = embedded!("agents" => "agents": "architect.md", "explorer.md", "implementer.md", "loop-evaluator.md");
/// The host loads a plugin that lies among the skills. The manifest, which makes it one, comes last.
const MODULE: Files = embedded!("hooks/module" => "skills/runecho":
    "hooks/steer.js",
    "hooks/hooks.json",
    ".claude-plugin/plugin.json",
);

pub(crate) fn plan_install(host: &HostConfig<'_>, plan: &mut Plan) {
    // The module sees every request, so only those who steer get it.
    let module =
        if host.routing_mode() == RoutingMode::Steer || has_module(host) { MODULE } else { &[] };
    // Skills serve every project, so no project's settings have a say.
    let wants_decisions = Config::load(host.env, None).settings.decisions.skills;
    let decision_skills = if wants_decisions { DECISION_SKILLS } else { &[] };
    if !wants_decisions {
        plan_removal(host, DECISION_SKILLS, plan);
    }
    let bin_dir = serde_json::Value::from(host.env.bin_dir.to_string_lossy()).to_string();
    for (name, template) in [SKILLS, decision_skills, AGENTS, module].concat() {
        let path = host.dir.join(name);
        let text = sealed(&template.replace("@BIN_DIR@", &bin_dir[1..bin_dir.len() - 1]));
        match installed(&path) {
            Some(found) if found == text => {}
            None if is_taken(host, &path) => {
                plan.passed_over.push(format!("{} is your own and stays as it is", path.display()));
            }
            _ => plan.actions.push(Action::WriteShipped { path, text }),
        }
    }
}

pub(crate) fn plan_uninstall(host: &HostConfig<'_>, plan: &mut Plan) {
    plan_removal(host, &[SKILLS, DECISION_SKILLS, AGENTS, MODULE].concat(), plan);
}

fn plan_removal(host: &HostConfig<'_>, files: &[(&str, &str)], plan: &mut Plan) {
    let paths = files.iter().rev().map(|(name, _)| host.dir.join(name));
    let remove = |path| Action::RemoveShipped { path, top: host.dir.to_owned() };
    plan.actions.extend(paths.filter(|path| installed(path).is_some()).map(remove));
}

pub(crate) fn has_module(host: &HostConfig<'_>) -> bool {
    MODULE.iter().any(|(name, _)| installed(&host.dir.join(name)).is_some())
}

/// The text at `path`, if some release of RunEcho wrote it and nobody has changed it.
fn installed(path: &Path) -> Option<String> {
    let text = fs_err::read_to_string(path).ok()?;
    let checksum = text.split_once(SEAL)?.1.get(..BLANK.len())?;
    (sealed(&text.replacen(checksum, BLANK, 1)) == text).then_some(text)
}

/// A skill may also be a linked folder, or a command of the same name.
fn is_taken(host: &HostConfig<'_>, path: &Path) -> bool {
    let skill = path.parent().filter(|_| path.ends_with("SKILL.md"));
    let command = |skill: &Path| {
        Some(host.dir.join("commands").join(skill.file_name()?).with_extension("md"))
    };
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

    #[test]
    fn every_file_has_a_place_for_its_checksum() {
        for (name, template) in [SKILLS, AGENTS, MODULE].concat() {
            assert!(template.contains(&format!("{SEAL}{BLANK}")), "{name}");
        }
    }
}
