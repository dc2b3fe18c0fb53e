//! Claude Code's configuration folder, and how its settings name a wrapper.

use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_workspace::config::RoutingMode;
use runecho_workspace::{Environment, Workspace};

use crate::install::plan::quote;
use crate::install::shipped::{self, Files};

/// The host's configuration folder.
pub(crate) struct HostConfig<'a> {
    pub(crate) dir: PathBuf,
    pub(crate) env: &'a Environment,
}

impl<'a> HostConfig<'a> {
    pub(crate) fn of(env: &'a Environment) -> Result<Self> {
        Ok(Self { dir: crate::claude::config_dir(env)?, env })
    }

    /// Returns the routing mode as it is in the working directory.
    pub(crate) fn routing_mode(&self) -> RoutingMode {
        Workspace::around(self.env).settings().routing.mode
    }

    /// Returns `files` with the folder of the binaries filled in.
    pub(crate) fn with_bin_dir(&self, files: Files) -> Vec<(&'static str, String)> {
        let filled_in = |text| shipped::with_path(text, "@BIN_DIR@", &self.env.bin_dir);
        files.iter().map(|(name, text)| (*name, filled_in(text))).collect()
    }

    pub(crate) fn settings_path(&self) -> PathBuf {
        self.dir.join("settings.json")
    }

    pub(crate) fn hooks_dir(&self) -> PathBuf {
        self.dir.join("hooks")
    }

    /// The shell command that runs `wrapper`. In the usual place it is written with `~`, so that
    /// settings kept with one's dotfiles work on each machine.
    ///
    /// It names no shell: bash starts slowly, and `sh` exits with 2, which blocks, if the file is gone.
    pub(crate) fn command_for(&self, wrapper: &Path) -> Result<String> {
        let usual = self.env.home.as_ref().filter(|home| home.join(".claude") == self.dir);
        match usual.and_then(|home| wrapper.strip_prefix(home).ok()) {
            Some(below_home) => Ok(format!("~/{}", quote(below_home)?)),
            None => quote(wrapper),
        }
    }

    /// The script that `command` runs, if that is all it does and it is in a user's `hooks` folder.
    pub(crate) fn script_of(&self, command: &str) -> Option<PathBuf> {
        let words = shlex::split(command)?;
        let script = match &words[..] {
            [script] => script,
            [shell, script] if Path::new(shell).ends_with("bash") => script,
            _ => return None,
        };
        let below_home =
            ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| script.strip_prefix(home));
        let script = match below_home {
            Some(rest) => self.env.home.as_ref()?.join(rest),
            None => PathBuf::from(script),
        };
        // The Go release wrote `~/.claude` whatever the configuration folder was.
        let folders =
            [Some(self.hooks_dir()), self.env.home.as_ref().map(|it| it.join(".claude/hooks"))];
        let is_same = |a: &Path, b: &Path| {
            a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
        };
        let folder = script.parent().filter(|folder| folder.is_absolute())?;
        if folders.iter().flatten().any(|known| is_same(known, folder)) {
            Some(script)
        } else {
            None
        }
    }
}
