//! Divides the source files into the parts that a newcomer should hear of.
//!
//! A member of a workspace is one part. Elsewhere a folder is one part, unless it holds so much of
//! the code that its subfolders or its files say more.

use std::collections::BTreeMap;

use runecho_ir::Language;

use crate::outline::Module;

/// A folder is divided if it has more than one in this many of the project's files.
const LARGE_FOLDER_SHARE: usize = 4;
/// A folder's own files are listed singly if they are more than one in this many.
const MANY_FILES_SHARE: usize = 3;
/// More files than this are listed singly only if they are most of the project.
const MAX_SINGLE_FILES: usize = 30;

/// The files of each part, by the path of its folder or of its only file.
pub(super) type Groups<'a> = BTreeMap<&'a str, Vec<&'a Module>>;

pub(super) fn group<'a>(modules: &[&'a Module], member_folders: &[&str]) -> Groups<'a> {
    let (mut groups, mut others) = (Groups::new(), Vec::new());
    for &module in modules {
        let around = member_folders.iter().filter(|folder| module.path.starts_with(**folder));
        match around.map(|folder| folder.len()).max() {
            Some(length) => groups.entry(&module.path[..length]).or_default().push(module),
            None => others.push(module),
        }
    }
    divide("", others, modules.len(), &mut groups);
    groups
}

fn divide<'a>(folder: &'a str, modules: Vec<&'a Module>, total: usize, groups: &mut Groups<'a>) {
    let (mut own, mut subfolders) = (Vec::new(), Groups::new());
    for &module in &modules {
        match module.path.strip_prefix(folder).and_then(|rest| rest.find('/')) {
            Some(at) => {
                subfolders.entry(&module.path[..=folder.len() + at]).or_default().push(module);
            }
            None => own.push(module),
        }
    }
    let are_packages = modules.iter().all(|module| is_packaged_by_folder(module));
    let only_leads_on = own.is_empty() && (subfolders.len() == 1 || are_packages);
    // Go packages that were taken together would seem to import each other in a circle.
    let is_go = modules.iter().all(|module| module.language() == Some(Language::Go));
    let is_large = modules.len() * LARGE_FOLDER_SHARE > total;
    if !(folder.is_empty() || only_leads_on || is_go || is_large) {
        groups.insert(folder, modules);
        return;
    }

    let has_many_files = own.len() * MANY_FILES_SHARE > total
        && (own.len() <= MAX_SINGLE_FILES || own.len() * 2 > total);
    for module in own {
        // In Rust, `cart.rs` is the top of the module in `cart/`.
        let rust_folder = module.path.strip_suffix(".rs").map(|stem| format!("{stem}/"));
        if let Some(inner) = rust_folder.as_ref().and_then(|it| subfolders.get_mut(it.as_str())) {
            inner.push(module);
        } else if rust_folder.is_some() || has_many_files && !is_packaged_by_folder(module) {
            groups.insert(&module.path, vec![module]);
        } else {
            groups.entry(folder).or_default().push(module);
        }
    }
    for (subfolder, modules) in subfolders {
        divide(subfolder, modules, total, groups);
    }
}

fn is_packaged_by_folder(module: &Module) -> bool {
    matches!(module.language(), Some(Language::Go | Language::Java | Language::Kotlin))
}
