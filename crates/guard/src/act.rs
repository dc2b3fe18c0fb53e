//! What a command would do, in the terms that rules judge.

use std::borrow::Cow;
use std::path::PathBuf;

use crate::mark;
use crate::options::Options;
use crate::target::Target;

/// The programs that read POSIX shell, or something close to it.
pub(crate) const SHELLS: &str = "sh bash zsh dash ksh ash fish";
pub(crate) const SHELL_OPTIONS_WITH_VALUE: &str = "-o -O --rcfile --init-file";

#[derive(Debug, Clone)]
pub(crate) enum Act {
    Run(Invocation),
    Write(Target),
    Remove(Target, Removal),
    /// A secret file's contents reach the terminal or the network.
    Disclose(Target),
    /// Code from the network reaches this interpreter.
    RunDownload(String),
    /// The function of this name starts copies of itself without end.
    ForkBomb(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Removal {
    File,
    Tree,
    /// The file goes elsewhere, so nothing is lost but its place.
    Move,
    /// One of the things that a pattern matches.
    Match,
}

/// One program with its arguments, after expansion and without the wrappers around it.
#[derive(Debug, Clone)]
pub(crate) struct Invocation {
    /// The program's name, without its folder.
    pub(crate) program: String,
    pub(crate) args: Vec<String>,
    pub(crate) stdin: String,
    pub(crate) cwd: String,
    /// The branch that an earlier part of the command checked out.
    pub(crate) branch: Option<String>,
    /// Whether it may work in another place than `cwd` says, as after a `cd` that may have failed.
    pub(crate) may_act_elsewhere: bool,
    /// A loop or the like may run it any number of times.
    pub(crate) is_repeated: bool,
}

impl Act {
    /// Itself and, if it writes or removes by a pattern, the same for each file that matches now.
    pub(crate) fn with_matches(&self) -> Vec<Cow<'_, Self>> {
        match self {
            Self::Write(target) => {
                target.clone().with_matches().into_iter().map(Self::Write).map(Cow::Owned).collect()
            }
            // Each match is lost, but whether that is a lot is for the pattern itself to say.
            Self::Remove(target, _) => {
                let matches =
                    target.clone().with_matches().into_iter().filter(|found| found != target);
                [Cow::Borrowed(self)]
                    .into_iter()
                    .chain(matches.map(|found| Cow::Owned(Self::Remove(found, Removal::Match))))
                    .collect()
            }
            _ => vec![Cow::Borrowed(self)],
        }
    }

    /// Whether it takes everything below its target away too.
    pub(crate) fn takes_folder(&self) -> bool {
        matches!(self, Self::Remove(_, Removal::Tree | Removal::Move | Removal::Match))
    }

    /// Returns the file that the act changes, both as it is named and through links.
    pub(crate) fn changed_paths(&self) -> Option<[PathBuf; 2]> {
        match self {
            Self::Write(target) => Some([target.lexical(), target.resolved()]),
            Self::Remove(target, _) => Some([target.lexical(), target.entry()]),
            _ => None,
        }
    }

    pub(crate) fn shown(&self) -> String {
        match self {
            Self::Run(run) => run.shown(),
            Self::Write(target) | Self::Remove(target, _) | Self::Disclose(target) => {
                target.shown()
            }
            Self::RunDownload(name) | Self::ForkBomb(name) => name.clone(),
        }
    }
}

impl Invocation {
    pub(crate) fn options(&self, with_value: &str) -> Options<'_> {
        Options::parse(&self.args, with_value)
    }

    pub(crate) fn target(&self, path: &str) -> Target {
        Target::new(&self.cwd, path)
    }

    /// Returns the arguments before `--`, after which a flag is only a value.
    pub(crate) fn possible_flags(&self) -> impl Iterator<Item = &str> {
        self.args.iter().map(String::as_str).take_while(|arg| *arg != "--")
    }

    /// Whether it only prints its manual or says what it would do.
    pub(crate) fn is_rehearsal(&self) -> bool {
        self.possible_flags().any(|arg| {
            matches!(arg, "--help" | "-help" | "--dry-run" | "--dryrun")
                || arg
                    .strip_prefix("--dry-run=")
                    .is_some_and(|mode| !matches!(mode, "none" | "false"))
        })
    }

    pub(crate) fn shown(&self) -> String {
        mark::shown(format!("{} {}", self.program, self.args.join(" ")).trim_end())
    }
}
