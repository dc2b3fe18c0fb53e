//! The project's paths, and arithmetic on them. The root folder is `""`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

type Read<'a> = dyn Fn(&str) -> Option<String> + Send + Sync + 'a;

pub(super) struct Layout<'a> {
    pub(super) root_name: &'a str,
    /// The project's paths, sorted.
    paths: Vec<&'a str>,
    read: Box<Read<'a>>,
}

impl<'a> Layout<'a> {
    pub(super) fn new(
        root_name: &'a str,
        paths: impl IntoIterator<Item = &'a str>,
        read: Box<Read<'a>>,
    ) -> Self {
        let mut paths = Vec::from_iter(paths);
        paths.sort_unstable();
        paths.dedup();
        Self { root_name, paths, read }
    }

    /// The source file at `path` from `folder`.
    pub(super) fn file(&self, folder: &str, path: &str) -> Option<&'a str> {
        self.paths.binary_search(&&*join(folder, path)?).ok().map(|at| self.paths[at])
    }

    /// The text of any file.
    pub(super) fn read(&self, folder: &str, path: &str) -> Option<String> {
        (self.read)(&join(folder, path)?)
    }

    /// The files with this ending that lie directly in `folder`.
    pub(super) fn files_in(&self, folder: &str, ending: &str) -> Vec<&'a str> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let below = self.paths[self.paths.partition_point(|path| **path < *prefix)..].iter();
        let names = below.map_while(|path| Some((*path, path.strip_prefix(&prefix)?)));
        names
            .filter(|(_, name)| !name.contains('/') && name.ends_with(ending))
            .map(|it| it.0)
            .collect()
    }

    /// The folders that hold a source file of `family`, at any depth.
    pub(super) fn folders(&self, family: super::Family) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::new();
        for path in &self.paths {
            if !found.contains(folder_of(path)) && super::Family::of(path) == Some(family) {
                found.extend(folders_above(path));
            }
        }
        found
    }
}

/// Answers that are worked out once for each key.
pub(super) struct Memo<T>(Mutex<FxHashMap<String, Arc<T>>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Memo<T> {
    /// The lock is not held meanwhile, so `work_out` may ask for another key.
    pub(super) fn get(&self, key: &str, work_out: impl FnOnce() -> T) -> Arc<T> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = known().get(key) {
            return Arc::clone(answer);
        }
        let answer = Arc::new(work_out());
        known().insert(key.to_owned(), Arc::clone(&answer));
        answer
    }
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(super) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Nearest first, and the root last.
pub(super) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |it| (!it.is_empty()).then(|| folder_of(it)))
}

/// Joins `path` to `folder`. Returns `None` if it leads out of the project.
pub(super) fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            part => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}

/// How many leading folders two paths share. Of two packages with one name, the closer is meant.
pub(super) fn closeness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}

/// What follows `prefix` in `path`, if that is all of it or ends at a `/`.
pub(super) fn below<'p>(path: &'p str, prefix: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(prefix)?;
    if rest.is_empty() || prefix.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}
