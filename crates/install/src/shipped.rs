//! Skills and other files that RunEcho puts in the host's folder.
//!
//! Each carries a checksum of itself. One that no longer fits has been edited, and from then on
//! the file is the user's.

use std::path::{Path, PathBuf};

use runecho_store::digest;

use crate::host::HostConfig;
use crate::{Action, Plan};

const SEAL: &str = "RunEcho checksum ";
const BLANK: &str = "000000000000";

macro_rules! embedded {
    ($($path:literal),+ $(,)?) => {
        &[$(($path, include_str!(concat!("../../../", $path)))),+]
    };
}

/// By their path, both in this repository and in the host's folder.
const FILES: &[(&str, &str)] = embedded![
    "skills/ai-cost/SKILL.md",
    "skills/ai-drift/SKILL.md",
    "skills/ai-review/SKILL.md",
    "skills/ai-scope/SKILL.md",
    "skills/ai-task/SKILL.md",
];

pub(crate) fn plan_install(host: &HostConfig<'_>, plan: &mut Plan) {
    for (name, template) in FILES {
        let (path, text) = (host.dir.join(name), sealed(template));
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
    let paths = FILES.iter().map(|(name, _)| host.dir.join(name));
    let remove = |path| Action::RemoveShipped { path, top: host.dir.to_owned() };
    plan.actions.extend(paths.filter(|path| installed(path).is_some()).map(remove));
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
        for (name, template) in FILES {
            assert!(template.contains(&format!("{SEAL}{BLANK}")), "{name}");
        }
    }
}
