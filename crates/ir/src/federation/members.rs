//! The folders of a workspace's members.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use runecho_exec::git;
use runecho_workspace::glob::{self, NamePattern};

use super::manifests::{self, Workspace};
use crate::{Codebase, walk};

/// How far `**` goes.
const MAX_DEPTH: usize = 4;

/// The members that are no part of the project's own files.
pub(super) fn out_of_reach(code: &Codebase) -> BTreeSet<PathBuf> {
    let root = code.project.root();
    // A repository is not trusted to point out of itself. A folder above it is the user's own.
    let repository = git::top_of(root).unwrap_or(root);
    let bound = |top: &Path| {
        let above = root.ancestors().find(|dir| Some(*dir) == top.parent());
        match above {
            Some(above) if !top.starts_with(repository) => above,
            _ => repository,
        }
    };
    let declared =
        manifests::workspaces(root).flat_map(|workspace| members(root, bound(root), &workspace));

    let siblings = root.ancestors().skip(1).find_map(|top| {
        let all = manifests::workspaces(top).map(|workspace| members(top, bound(top), &workspace));
        let around: Vec<_> = all.filter(|members| members.contains(root)).flatten().collect();
        if around.is_empty() { None } else { Some(around) }
    });

    let excluded = code.settings.exclusions(root).ok();
    let is_out_of_reach = |member: &PathBuf| match member.strip_prefix(root) {
        Ok(inner) => {
            let is_excluded = |it: &ignore::gitignore::Gitignore| {
                it.matched_path_or_any_parents(inner, true).is_ignore()
            };
            let mut way = member.ancestors().take_while(|folder| *folder != root);
            way.any(git::is_repository) && !excluded.as_ref().is_some_and(is_excluded)
        }
        Err(_) => true,
    };
    declared.chain(siblings.into_iter().flatten()).filter(is_out_of_reach).collect()
}

/// Returns the folders of a workspace's members. Outside `top`, a member must be named in full and lie
/// below `bound`. Each must have its tool's manifest.
fn members(top: &Path, bound: &Path, workspace: &Workspace) -> BTreeSet<PathBuf> {
    let matching = |patterns: &[String]| -> BTreeSet<PathBuf> {
        let in_bounds = |pattern: &String| {
            let bound = if glob::is_pattern(pattern) { top } else { bound };
            // A link on the way may be a member's, and lead anywhere.
            let is_direct = |folder: &PathBuf| {
                !folder.ancestors().take_while(|it| *it != top).any(Path::is_symlink)
            };
            let folders = expand(top, pattern)
                .into_iter()
                .filter(is_direct)
                .filter_map(|it| it.canonicalize().ok());
            folders.filter(move |it| it.starts_with(bound) && it != bound)
        };
        patterns.iter().flat_map(in_bounds).collect()
    };
    let mut folders = &matching(&workspace.members) - &matching(&workspace.excluded);
    folders.retain(|folder| workspace.marks.iter().any(|mark| folder.join(mark).exists()));
    folders
}

fn expand(top: &Path, pattern: &str) -> Vec<PathBuf> {
    let step = |folders: Vec<PathBuf>, part: Component<'_>| {
        let name = part.as_os_str().to_string_lossy();
        if name == "**" {
            let deeper = |level: &Vec<PathBuf>| Some(subfolders(level, "*"));
            std::iter::successors(Some(folders), deeper).take(MAX_DEPTH + 1).flatten().collect()
        } else if glob::is_pattern(&name) {
            subfolders(&folders, &name)
        } else {
            folders.iter().map(|folder| folder.join(part)).collect()
        }
    };
    let leaves_top = Path::new(pattern).has_root() || pattern.split('/').any(|it| it == "..");
    if leaves_top && glob::is_pattern(pattern) {
        return Vec::new();
    }
    Path::new(pattern).components().fold(vec![top.to_owned()], step)
}

fn subfolders(folders: &[PathBuf], name: &str) -> Vec<PathBuf> {
    let pattern = NamePattern::new(name);
    let entries = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .filter(|entry| {
            entry.file_name().to_str().is_some_and(|it| !it.starts_with('.') && pattern.matches(it))
        })
        .map(|entry| entry.path())
        .filter(|folder| !walk::is_dependency_folder(folder))
        .collect()
}
