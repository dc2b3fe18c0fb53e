//! The link by which people type `runecho`. Neither a wheel nor Cargo can install a link, so it is made here.

use runecho_workspace::Environment;
use runecho_workspace::programs::{LINK, LINKED_BINARY};

use super::{Action, Plan};

impl Plan {
    /// Plans to put the link beside the binary that PATH finds, if that is this one.
    ///
    /// After uv or pipx, what PATH finds is itself a link to the binary.
    pub fn add_link(&mut self, env: &Environment) {
        let Some(binary) = env.find_own_binary(LINKED_BINARY, LINKED_BINARY) else { return };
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
        let Some(binary) = env.find_own_binary(LINKED_BINARY, LINKED_BINARY) else { return };
        let path = binary.with_file_name(LINK);
        if fs_err::read_link(&path).is_ok_and(|target| target == binary) {
            self.actions.push(Action::Remove(path));
        }
    }
}
