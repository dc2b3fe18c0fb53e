//! A path that a command names, which may be a pattern or only partly known.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use runecho_exec::platform;
use runecho_workspace::{glob, spelling};

use crate::mark;
use crate::options::is_among;

/// The most links that are followed, which is as many as Linux follows.
const MAX_LINKS: usize = 40;
const MAX_MATCHES: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Target {
    /// Joined to the working directory, and otherwise as it was written. It is relative only if
    /// its start is unknown.
    raw: PathBuf,
}

impl Target {
    pub(crate) fn new(cwd: &str, path: &str) -> Self {
        let is_adrift = path.starts_with(mark::ALL);
        Self { raw: if is_adrift { path.into() } else { Path::new(cwd).join(path) } }
    }

    pub(crate) fn at(path: PathBuf) -> Self {
        Self { raw: path }
    }

    pub(crate) fn join(&self, name: &str) -> Self {
        Self { raw: self.raw.join(name) }
    }

    pub(crate) fn name(&self) -> &str {
        self.raw.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Returns the path with `.` and `..` worked out, as if there were no links.
    pub(crate) fn lexical(&self) -> PathBuf {
        walk(&self.raw, |_| false)
    }

    /// Returns where a write to it lands, even through a link to a file that does not exist yet.
    pub(crate) fn resolved(&self) -> PathBuf {
        respelt(walk(&self.raw, |_| true))
    }

    /// What removing it removes: a link itself, unless a slash follows its name.
    pub(crate) fn entry(&self) -> PathBuf {
        let has_slash = self.raw.as_os_str().as_encoded_bytes().ends_with(b"/");
        respelt(walk(&self.raw, |is_last| !is_last || has_slash))
    }

    pub(crate) fn is_known(&self) -> bool {
        mark::is_known(&self.raw.to_string_lossy())
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.raw.is_dir()
    }

    /// Itself and, if it is a pattern, the files that it matches now.
    pub(crate) fn with_matches(self) -> Vec<Self> {
        if !glob::is_pattern(&self.raw.to_string_lossy()) || !self.is_known() {
            return vec![self];
        }
        let mut paths = vec![PathBuf::new()];
        for component in self.raw.components() {
            let name = component.as_os_str().to_string_lossy();
            let Some(pattern) = glob::is_pattern(&name).then(|| glob::NamePattern::new(&name))
            else {
                for path in &mut paths {
                    path.push(component);
                }
                continue;
            };
            let entries =
                paths.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
            let matching = entries.filter(|entry| {
                let found = entry.file_name().to_string_lossy().into_owned();
                pattern.matches(&found) && (name.starts_with('.') || !found.starts_with('.'))
            });
            paths = matching.map(|entry| entry.path()).take(MAX_MATCHES).collect();
        }
        paths.retain(|path| path.symlink_metadata().is_ok());
        paths.into_iter().map(Self::at).chain([self]).collect()
    }

    pub(crate) fn shown(&self) -> String {
        mark::shown(&self.lexical().to_string_lossy())
    }
}

/// `a` for `a/*`, which loses as much as `a` does. Any other path is itself.
pub(crate) fn emptied_folder(path: &Path) -> PathBuf {
    let is_everything = |name: &str| {
        is_among(name, "* ** .* .[!.]* .[^.]* ..?* .??* *.*") || name == mark::FOUND.to_string()
    };
    let kept = path
        .ancestors()
        .find(|it| it.file_name().is_none_or(|name| !is_everything(&name.to_string_lossy())));
    kept.unwrap_or(path).to_owned()
}

/// Returns `path` with its names as the disk has them, since git and the rules that spare a path know
/// only that spelling. Only the last name of `path` may be a link.
fn respelt(path: PathBuf) -> PathBuf {
    if !platform::IGNORES_CASE {
        return path;
    }
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.is_symlink() => spelling::as_on_disk(folder).join(name),
        _ => spelling::as_on_disk(&path),
    }
}

/// `follows` is asked at each link, and told whether that is the last name of the path.
fn walk(path: &Path, follows: impl Fn(bool) -> bool) -> PathBuf {
    let names = |path: &Path| -> Vec<OsString> {
        path.components().rev().map(|it| it.as_os_str().to_owned()).collect()
    };
    let (mut done, mut pending, mut links) = (PathBuf::new(), names(path), 0);
    while let Some(name) = pending.pop() {
        match Path::new(&name).components().next() {
            Some(Component::CurDir) => {}
            // What lies above an unknown folder is unknown as well.
            Some(Component::ParentDir) if !mark::is_known(&done.to_string_lossy()) => {
                done = mark::unknown().into();
            }
            Some(Component::ParentDir) => _ = done.pop(),
            _ => {
                done.push(name);
                if links < MAX_LINKS
                    && done.is_absolute()
                    && follows(pending.is_empty())
                    && let Ok(destination) = done.read_link()
                {
                    links += 1;
                    done.pop();
                    pending.extend(names(&destination));
                }
            }
        }
    }
    done
}
