//! Finds the project's manifests, and has each read by the module for its build tool.
//!
//! A reader gives a command only if the files state it, or if the tool defines it for every
//! project with such a manifest. A manifest that cannot be parsed gives only a warning.

mod cargo;
mod go;
pub(crate) mod jvm;
mod manifest;
mod node;
mod others;
mod python;
pub(crate) mod task_files;

use std::collections::BTreeSet;

use runecho_ir::{Role, declared_members, parse_toml};
use runecho_workspace::glob;
use runecho_workspace::text::is_among;
use serde_json::Value;

use crate::outline::Module;
use crate::project_files::{ProjectFiles, folder_and_name, is_tooling};

use manifest::is_shell_word;
pub(crate) use manifest::{Activity, Command, Explanation, Library, Manifest, Program, Task};

/// The most folders that are read for each tool. Those nearest the root come first.
const MAX_FOLDERS: usize = 300;
/// How deep a project may lie that is not a member of a workspace, such as `services/api/`.
const MAX_SEPARATE_DEPTH: usize = 2;
const MAX_MEMBER_PATTERNS: usize = 300;

struct Tool {
    /// The names of the files that mark one of its folders.
    marks: &'static str,
    /// The names of the files that list the members of a workspace.
    member_lists: &'static [&'static str],
    /// Whether a folder below another of its folders is a project of its own.
    nests: bool,
    read: fn(&Place<'_>) -> Option<Manifest>,
}

const TOOLS: [Tool; 7] = [
    Tool { marks: "Cargo.toml", member_lists: &["Cargo.toml"], nests: false, read: cargo::read },
    Tool { marks: "go.mod", member_lists: &[], nests: true, read: go::read },
    Tool {
        marks: "pyproject.toml setup.py requirements.txt Pipfile",
        member_lists: &["pyproject.toml"],
        nests: false,
        read: python::read,
    },
    Tool { marks: "pom.xml", member_lists: &["pom.xml"], nests: false, read: jvm::read_maven },
    Tool {
        marks: "build.gradle build.gradle.kts settings.gradle settings.gradle.kts",
        member_lists: &["settings.gradle", "settings.gradle.kts"],
        nests: false,
        read: jvm::read_gradle,
    },
    Tool { marks: "Gemfile", member_lists: &[], nests: false, read: others::read_bundler },
    Tool {
        marks: "package.json",
        member_lists: &["package.json", "pnpm-workspace.yaml"],
        nests: false,
        read: node::read,
    },
];

/// A folder with a manifest, as its reader sees it.
struct Place<'a> {
    files: &'a ProjectFiles<'a>,
    modules: &'a [&'a Module],
    folder: &'a str,
    /// The folder in which commands are run. For a member, that is the top of its workspace.
    top: &'a str,
}

/// Returns the manifests, root first. The project's own task runners come before the build tools that they wrap.
pub(crate) fn read_all(files: &ProjectFiles<'_>, modules: &[&Module]) -> Vec<Manifest> {
    let root = Place { files, modules, folder: "", top: "" };
    let mut manifests = vec![root.finish(task_files::read(&root))];
    for tool in &TOOLS {
        manifests.extend(tool.read_all(&root));
    }
    manifests.push(root.finish(others::read(&root)));
    manifests.sort_by_key(|manifest| !manifest.folder.is_empty());
    manifests
}

impl Tool {
    fn read_all(&self, root: &Place<'_>) -> Vec<Manifest> {
        let mut folders = BTreeSet::new();
        for path in root.files.below("") {
            let (folder, name) = folder_and_name(path);
            if is_among(name, self.marks) && Role::of(path) == Role::Product && !is_tooling(folder)
            {
                folders.insert((folder.matches('/').count(), folder));
            }
        }

        let (mut manifests, mut seen) = (Vec::new(), Vec::<(Place<'_>, Vec<String>)>::new());
        for (depth, folder) in folders.into_iter().take(MAX_FOLDERS) {
            let mut above = seen.iter().filter(|(outer, _)| folder.starts_with(outer.folder));
            let is_separate =
                depth <= MAX_SEPARATE_DEPTH && (self.nests || above.clone().count() == 0);
            let top =
                match above.find(|(outer, listed)| lists(listed, &folder[outer.folder.len()..])) {
                    Some((outer, _)) => outer.top,
                    None if is_separate => folder,
                    None => continue,
                };
            let place = Place { folder, top, ..*root };
            let Some(manifest) = (self.read)(&place) else { continue };
            manifests.push(place.finish(manifest));
            let members =
                self.member_lists.iter().filter_map(|it| declared_members(it, &place.read(it)?));
            let members = members.flatten().take(MAX_MEMBER_PATTERNS).collect();
            seen.push((place, members));
        }
        manifests
    }
}

/// Whether a workspace's `patterns` take in `folder`.
fn lists(patterns: &[String], folder: &str) -> bool {
    let matches = |pattern: &str| glob::matches_whole(pattern, folder.trim_end_matches('/'));
    patterns.iter().any(|it| matches(it))
        && !patterns.iter().filter_map(|it| it.strip_prefix('!')).any(matches)
}

impl Place<'_> {
    fn is_member(&self) -> bool {
        self.folder != self.top
    }

    fn path(&self, name: &str) -> String {
        format!("{}{}", self.folder, name.trim_start_matches("./"))
    }

    fn has(&self, name: &str) -> bool {
        self.files.has(&self.path(name))
    }

    /// The path of the first of `names` that the folder has.
    fn find(&self, names: &[&str]) -> Option<String> {
        names.iter().map(|name| self.path(name)).find(|path| self.files.has(path))
    }

    fn has_lock_file(&self, name: &str) -> bool {
        self.files.has_lock_file(&format!("{}{name}", self.top))
    }

    fn read(&self, name: &str) -> Option<String> {
        self.files.read_manifest(&self.path(name))
    }

    fn read_toml(&self, name: &str) -> Option<Value> {
        self.files.parse_manifest(&self.path(name), parse_toml)
    }

    fn read_json(&self, name: &str) -> Option<Value> {
        self.files.parse_manifest(&self.path(name), |text| Ok(serde_json::from_str(text)?))
    }

    /// The paths below the folder, relative to it.
    fn contents(&self) -> impl Iterator<Item = &str> {
        self.files.below(self.folder).map(|path| &path[self.folder.len()..])
    }

    /// Makes a manifest's commands work from the project's root, and removes what is private.
    fn finish(&self, mut manifest: Manifest) -> Manifest {
        let is_private = |text: &str| self.files.names_private_path(self.folder, text);
        let from_root = |line: &str| match self.top.trim_end_matches('/') {
            _ if is_private(line) => None,
            "" => Some(line.to_owned()),
            top if is_shell_word(top) => Some(format!("cd {top} && {line}")),
            _ => None,
        };
        for mut command in std::mem::take(&mut manifest.commands) {
            if !self.is_member()
                && let Some(line) = from_root(&command.line)
            {
                command
                    .explanation
                    .take_if(|(Explanation::Words(it) | Explanation::Script(it))| is_private(it));
                manifest.commands.push(Command { line, ..command });
            }
        }
        for program in &mut manifest.programs {
            program.command = program.command.as_deref().and_then(from_root);
        }
        manifest.description.take_if(|it| it.trim().is_empty());
        Manifest { folder: self.folder.to_owned(), is_member: self.is_member(), ..manifest }
    }
}

fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
