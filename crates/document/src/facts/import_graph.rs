//! Which of the project's files import each other, outside tests.

use std::collections::BTreeMap;

use runecho_ir::Imports;

use crate::outline::{Module, Outline};
use crate::project_files::ProjectFiles;

#[derive(Default)]
pub(crate) struct ImportGraph<'a> {
    imported: BTreeMap<&'a str, Vec<&'a str>>,
    importer_counts: BTreeMap<&'a str, usize>,
}

impl<'a> ImportGraph<'a> {
    pub(super) fn new(
        files: &'a ProjectFiles<'a>,
        outline: &'a Outline,
        modules: &[&'a Module],
    ) -> Self {
        let paths = outline.code.files().iter().map(|file| &*file.path);
        let resolver = Imports::new(files.root, paths, |path| files.read(path));
        let mut graph = Self::default();
        for module in modules {
            let imported = resolver.of_file(&module.path, &module.imports);
            for path in &imported {
                *graph.importer_counts.entry(path).or_default() += 1;
            }
            graph.imported.insert(&module.path, imported);
        }
        graph
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.importer_counts.is_empty()
    }

    pub(crate) fn imported_by(&self, path: &str) -> &[&'a str] {
        self.imported.get(path).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn importer_count(&self, path: &str) -> usize {
        self.importer_counts.get(path).copied().unwrap_or(0)
    }
}
