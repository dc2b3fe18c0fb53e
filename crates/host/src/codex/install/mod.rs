//! Installs RunEcho in Codex: one wrapper, its entries in `hooks.json`, and two settings in `config.toml`.
//!
//! The host runs no hook until the user has trusted it. That is theirs to do, so nothing here writes it.

mod checks;
mod hooks;
pub(crate) mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_workspace::Environment;

pub(super) use self::checks::examine;
pub(super) use self::hooks::is_trusted;
pub(crate) use self::hooks::registration;
pub(super) use self::settings::limit_replaced_by_lean_mode;
use super::home;
use crate::Hook;
use crate::install::plan::{self, quote};
use crate::install::{Action, Plan};

const WRAPPER: &str = include_str!("../../../../../hooks/codex/runecho.sh");
const WRAPPER_NAME: &str = "hooks/runecho.sh";
const WRAPPER_MARKER: &str = "# RunEcho's wrapper";
const HOW_TO_TRUST: &str =
    "start `codex`, and trust RunEcho's hooks when it asks, or under `/hooks`";

pub(super) fn is_installed(env: &Environment) -> bool {
    wrapper_path(env).is_ok_and(|path| is_wrapper(&path))
}

pub(super) fn plan_install(env: &Environment, plan: &mut Plan) -> Result<()> {
    let (path, text) = (wrapper_path(env)?, WRAPPER.replace("@BIN_DIR@", &quote(&env.bin_dir)?));
    ensure!(is_wrapper(&path) || !path.exists(), "{} is in the way; rename it", path.display());
    plan.write_wrapper(path, text);
    let has_changed = hooks::plan(env, &Hook::ALL, plan)?;
    settings::plan(env, true, plan)?;
    if has_changed || !Hook::ALL.into_iter().all(|hook| is_trusted(env, hook)) {
        plan.users_steps.push(format!("Codex runs no hook until you allow it. So {HOW_TO_TRUST}."));
    }
    Ok(())
}

pub(super) fn plan_uninstall(env: &Environment, plan: &mut Plan) -> Result<()> {
    hooks::plan(env, &[], plan)?;
    settings::plan(env, false, plan)?;
    if is_installed(env) {
        plan.actions.push(Action::RemoveShipped { path: wrapper_path(env)?, top: home(env)? });
    }
    Ok(())
}

/// Plans to save what `edit` makes of the text of the host's file `name`. Returns whether that changes it.
///
/// `edit` returns the new text and a line for each change. A file of which nothing is left is removed.
fn plan_edit(
    env: &Environment,
    name: &str,
    plan: &mut Plan,
    edit: impl FnOnce(&str) -> Result<(String, Vec<String>)>,
) -> Result<bool> {
    let link = home(env)?.join(name);
    let path = plan::behind_link(&link);
    let untouched = || plan::left_untouched(&path);
    let found = plan::read(&path).with_context(untouched)?;
    let (text, changes) = edit(found.as_deref().unwrap_or_default()).with_context(untouched)?;
    if changes.is_empty() {
        return Ok(false);
    }
    plan.depend_on(&path, found.as_deref());
    if matches!(text.trim(), "" | "{}") && path == link {
        plan.actions.push(Action::Remove(path));
    } else {
        plan.actions.push(Action::WriteSettings { path, text, changes });
    }
    Ok(true)
}

fn wrapper_path(env: &Environment) -> Result<PathBuf> {
    Ok(home(env)?.join(WRAPPER_NAME))
}

fn is_wrapper(path: &Path) -> bool {
    fs_err::read_to_string(path).is_ok_and(|text| text.contains(WRAPPER_MARKER))
}
