//! The project's main modules: what each says of itself, and which of the others it uses.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::import_graph::ImportGraph;
use super::{doc_comment, grouping, summary};
use crate::manifests::Manifest;
use crate::outline::{Module, label};
use crate::project_files::{ProjectFiles, folder_and_name};

const MAX_MAIN_NAMES: usize = 4;

/// A package, a folder or a single file of the product's code.
pub(crate) struct Component {
    /// Its path. A folder's ends in `/`, and the root's is empty.
    pub(crate) path: String,
    pub(crate) file_count: usize,
    pub(crate) summary: Option<String>,
    /// Its most imported files or, if it has only one, that file's main types and functions.
    pub(crate) main_names: Vec<String>,
    /// The doc comment of the main type, for a single file that has no summary.
    pub(crate) main_type_summary: Option<String>,
    /// The paths of the components that it imports, or that its manifest depends on.
    pub(crate) uses: BTreeSet<String>,
}

pub(super) fn find(
    files: &ProjectFiles<'_>,
    modules: &[&Module],
    manifests: &[Manifest],
    imports: &ImportGraph<'_>,
) -> Vec<Component> {
    let members: Vec<_> = manifests.iter().filter(|it| it.is_member).collect();
    let member_folders: Vec<_> = members.iter().map(|it| &*it.folder).collect();
    let groups = grouping::group(modules, &member_folders);
    let mut owners = BTreeMap::new();
    for (path, modules) in &groups {
        owners.extend(modules.iter().map(|module| (&*module.path, *path)));
    }

    let mut components = Vec::new();
    for (&path, modules) in &groups {
        let manifest = manifests.iter().find(|it| it.folder == path && !path.is_empty());
        let imported = modules.iter().flat_map(|module| imports.imported_by(&module.path));
        let mut uses: BTreeSet<_> = imported.filter_map(|file| owners.get(file).copied()).collect();
        if let Some(manifest) = manifest {
            let declared = members.iter().filter(|it| manifest.dependencies.contains(&it.name));
            uses.extend(declared.map(|it| &*it.folder).filter(|it| groups.contains_key(it)));
        }
        uses.remove(path);
        let mut component = describe(files, path, modules, manifest, imports);
        component.uses = uses.into_iter().map(str::to_owned).collect();
        let is_blank = component.summary.is_none()
            && component.uses.is_empty()
            && modules.iter().all(|it| it.symbols.is_empty());
        if !is_blank {
            components.push(component);
        }
    }
    components
}

fn describe(
    files: &ProjectFiles<'_>,
    path: &str,
    modules: &[&Module],
    manifest: Option<&Manifest>,
    imports: &ImportGraph<'_>,
) -> Component {
    let is_file = files.has(path);
    let mut summary =
        if is_file { summary::of_file(files, path) } else { summary::of_folder(files, path) };
    if summary.is_none() && !is_file && !path.is_empty() {
        // A Java or Python package keeps its comment some folders further down.
        summary = summary::of_folder(files, common_folder(modules));
        let description = manifest.and_then(|it| it.description.clone());
        summary = summary.or(description).or_else(|| summary::of_readme(files, path));
    }
    let (mut main_names, mut main_type_summary) = (Vec::new(), None);
    if let [module] = modules {
        let symbols = module.main_symbols();
        main_names.extend(symbols.iter().copied().take(MAX_MAIN_NAMES).map(label));
        if summary.is_none()
            && let Some(symbol) = symbols.first().filter(|it| it.kind.is_type())
            && let Some((language, source)) = module.language().zip(files.read(&module.path))
        {
            main_type_summary = doc_comment::of_declaration(language, &source, symbol.line);
        }
    } else {
        let rank = |it: &&Module| Reverse((imports.importer_count(&it.path), it.offers().count()));
        let mut ranked = modules.to_vec();
        ranked.sort_by_cached_key(rank);
        for name in ranked.iter().map(|it| folder_and_name(&it.path).1.to_owned()) {
            if main_names.len() < MAX_MAIN_NAMES && !main_names.contains(&name) {
                main_names.push(name);
            }
        }
    }
    let is_shareable = |text: &String| !files.names_private_path("", text);
    Component {
        path: path.to_owned(),
        file_count: modules.len(),
        summary: summary.filter(is_shareable),
        main_names,
        main_type_summary: main_type_summary.filter(is_shareable),
        uses: BTreeSet::new(),
    }
}

/// The deepest folder that holds all of `modules`.
fn common_folder<'a>(modules: &[&'a Module]) -> &'a str {
    let mut folder = modules.first().map_or("", |first| folder_and_name(&first.path).0);
    while !modules.iter().all(|module| module.path.starts_with(folder)) {
        folder = folder_and_name(folder.trim_end_matches('/')).0;
    }
    folder
}
