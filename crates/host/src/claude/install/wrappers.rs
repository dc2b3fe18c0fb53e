//! The scripts in the host's `hooks` folder: ours, the Go release's, and the user's own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::Hook;
use crate::claude::install::config_folder::HostConfig;
use crate::install::plan::quote;

const MARKER: &str = "# RunEcho wrapper.";

/// The prefix of a wrapper's name when the user has a script of their own by that name.
const ASIDE: &str = "runecho-";

const GO_RELEASE_NAMES: [&str; 10] = [
    "session-governor",
    "ir-injector",
    "contract-sync",
    "model-enforcer",
    "destructive-bash-guard",
    "scope-guard",
    "pre-compact-snapshot",
    "constraint-reinjector",
    "stop-checkpoint",
    "session-end",
];

const COMMON_NAMES: [&str; 2] = ["session-end", "scope-guard"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Nobody,
    RunEcho,
    GoRelease,
    User,
}

pub(crate) fn text(hook: Hook, bin_dir: &Path) -> Result<String> {
    let template = match hook {
        Hook::SessionStart => include_str!("../../../../../hooks/constraint-reinjector.sh"),
        Hook::Prompt => include_str!("../../../../../hooks/session-governor.sh"),
        Hook::CommandGuard => include_str!("../../../../../hooks/destructive-bash-guard.sh"),
        Hook::WriteGuard => include_str!("../../../../../hooks/scope-guard.sh"),
        Hook::DataGuard => include_str!("../../../../../hooks/data-guard.sh"),
        Hook::ModelEnforcer => include_str!("../../../../../hooks/model-enforcer.sh"),
        Hook::ToolBatch => include_str!("../../../../../hooks/context-pressure.sh"),
        Hook::PreCompact => include_str!("../../../../../hooks/pre-compact-snapshot.sh"),
        Hook::Stop => include_str!("../../../../../hooks/stop-checkpoint.sh"),
        Hook::SessionEnd => include_str!("../../../../../hooks/session-end.sh"),
    };
    let mut text = template.replace("@BIN_DIR@", &quote(bin_dir)?);
    if hook.is_guard() {
        text.extend(include_str!("binaries-gone.sh").split_inclusive('\n').skip(1));
    }
    Ok(text)
}

/// Returns the place where `hook`'s wrapper belongs.
pub(crate) fn path(host: &HostConfig<'_>, hook: Hook) -> PathBuf {
    let [usual, aside] = places(host, hook.name());
    if owner(&usual) == Owner::User { aside } else { usual }
}

/// Every wrapper that this or the Go release has left in the folder.
pub(crate) fn installed(host: &HostConfig<'_>) -> Vec<PathBuf> {
    let all = names().flat_map(|name| places(host, name));
    all.filter(|path| matches!(owner(path), Owner::RunEcho | Owner::GoRelease)).collect()
}

/// Whether a settings entry that runs `script` is RunEcho's, even if the script is gone.
pub(crate) fn is_ours(script: &Path) -> bool {
    let name = script.file_name().and_then(|name| name.to_str()?.strip_suffix(".sh"));
    let name = name.map(|name| name.strip_prefix(ASIDE).unwrap_or(name));
    names().any(|ours| Some(ours) == name) && owner(script) != Owner::User
}

pub(crate) fn owner(script: &Path) -> Owner {
    if script.symlink_metadata().is_err() {
        return Owner::Nobody;
    }
    let text = String::from_utf8_lossy(&fs_err::read(script).unwrap_or_default()).to_lowercase();
    if text.contains(&MARKER.to_lowercase()) {
        return Owner::RunEcho;
    }
    // The Go release linked into its checkout, and copied where it could not link. Users link and
    // name scripts of their own alike, so a common name needs that release's others beside it.
    let Ok(target) = script.canonicalize() else { return Owner::GoRelease };
    let is_theirs = |name: &&str| {
        fs_err::read_to_string(target.with_file_name(format!("{name}.sh")))
            .is_ok_and(|it| !it.contains(MARKER))
    };
    let has_company =
        GO_RELEASE_NAMES.iter().filter(|name| !COMMON_NAMES.contains(name)).any(is_theirs);
    let is_dotfile = target
        .parent()
        .and_then(Path::parent)
        .is_some_and(|it| it.ends_with(".claude") || it.ends_with("claude"));
    let is_go_release = has_company
        && (script.is_symlink() && !is_dotfile
            || ["runecho", ".governor-state", "ai-governor"]
                .iter()
                .any(|word| text.contains(word)));
    if is_go_release { Owner::GoRelease } else { Owner::User }
}

fn names() -> impl Iterator<Item = &'static str> {
    let new = Hook::ALL.map(Hook::name).into_iter().filter(|name| !GO_RELEASE_NAMES.contains(name));
    GO_RELEASE_NAMES.into_iter().chain(new)
}

fn places(host: &HostConfig<'_>, name: &str) -> [PathBuf; 2] {
    ["", ASIDE].map(|prefix| host.hooks_dir().join(format!("{prefix}{name}.sh")))
}
