//! The link by which people type `runecho`. Neither a wheel nor Cargo can install a link, so it is made here.

use std::path::PathBuf;

use runecho_workspace::Environment;
use runecho_workspace::programs::{LINK, LINKED_BINARY};

use super::{Action, Plan};

impl Plan {
    /// Plans to put the link beside the binary that PATH finds, if that is this one.
    pub fn add_link(&mut self, env: &Environment) {
        let Some(binary) = binary_on_path(env) else { return };
        let path = binary.with_file_name(LINK);
        if path.canonicalize().ok() == binary.canonicalize().ok() {
            return;
        }
        if path.symlink_metadata().is_ok() {
            self.passed_over.push(format!("{} is your own and stays as it is", path.display()));
        } else if binary.parent().is_some_and(|folder| tempfile::tempfile_in(folder).is_ok()) {
            self.actions.push(Action::Link { path, target: binary });
        } else {
            self.passed_over.push(format!(
                "{} cannot be made; link `{LINK}` to {} in a folder on your PATH",
                path.display(),
                binary.display()
            ));
        }
    }

    /// Plans to remove the link that [`Plan::add_link`] made.
    ///
    /// The link of `install.sh` is relative. It stays until the script removes it with the binaries.
    pub fn remove_link(&mut self, env: &Environment) {
        let Some(binary) = binary_on_path(env) else { return };
        let path = binary.with_file_name(LINK);
        if fs_err::read_link(&path).is_ok_and(|target| target == binary) {
            self.actions.push(Action::Remove(path));
        }
    }
}

/// Returns where the user's shell finds the running binary. After uv or pipx, that is a link to it.
fn binary_on_path(env: &Environment) -> Option<PathBuf> {
    let found = env.find_program(LINKED_BINARY)?;
    if found.canonicalize().ok()? != env.bin_dir.join(LINKED_BINARY) {
        return None;
    }
    Some(found)
}
