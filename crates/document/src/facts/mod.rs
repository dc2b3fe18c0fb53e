//! What the project's own files say about it: commands, entry points, modules and imports.
//!
//! Files are only read, and nothing of the project is run. The text in here is still the
//! repository's own, so it reaches a doc only through [`crate::inline`].

mod components;
pub(crate) mod doc_comment;
mod grouping;
mod import_graph;
mod summary;

use runecho_ir::{Kind, Language};

use crate::manifests::{self, Command, Library, Manifest, Program};
use crate::outline::{Module, Outline};
use crate::project_files::{ProjectFiles, is_tooling};

pub(crate) use components::Component;
use import_graph::ImportGraph;

pub(crate) struct Facts<'a> {
    /// What the project says that it is.
    pub(crate) description: Option<String>,
    /// Each tool that a manifest asks for, and its version.
    pub(crate) requirements: Vec<(&'static str, String)>,
    pub(crate) commands: Vec<Command>,
    pub(crate) programs: Vec<Program>,
    pub(crate) libraries: Vec<Library>,
    pub(crate) components: Vec<Component>,
    /// The product's source files, without those that configure tools.
    pub(crate) modules: Vec<&'a Module>,
    pub(crate) imports: ImportGraph<'a>,
}

impl<'a> Facts<'a> {
    pub(crate) fn gather(files: &'a ProjectFiles<'a>, outline: &'a Outline) -> Self {
        let mut modules = Vec::from_iter(&outline.modules);
        modules.retain(|module| !is_tooling(&module.path));
        let manifests = manifests::read_all(files, &modules);
        let imports = ImportGraph::new(files, outline, &modules);
        let mut facts = Self {
            description: description(files, &manifests),
            requirements: Vec::new(),
            commands: Vec::new(),
            programs: Vec::new(),
            libraries: Vec::new(),
            components: components::find(files, &modules, &manifests, &imports),
            modules,
            imports,
        };
        for manifest in manifests {
            if let Some(requirement) = manifest.requirement
                && !manifest.is_member
                && !facts.requirements.contains(&requirement)
            {
                facts.requirements.push(requirement);
            }
            facts.commands.extend(manifest.commands);
            facts.programs.extend(manifest.programs);
            facts.libraries.extend(manifest.library);
        }
        facts.programs.extend(undeclared_programs(&facts.modules));
        for program in &mut facts.programs {
            let summary = program.path.as_ref().and_then(|path| summary::of_file(files, path));
            program.summary = summary.filter(|text| !files.names_private_path("", text));
        }
        facts
    }
}

fn description(files: &ProjectFiles<'_>, manifests: &[Manifest]) -> Option<String> {
    let mut at_root = manifests.iter().filter(|it| it.folder.is_empty());
    let text = at_root.clone().find_map(|it| it.description.clone()).or_else(|| {
        at_root.find_map(|it| summary::of_file(files, it.library.as_ref()?.entry.as_ref()?))
    });
    text.or_else(|| summary::of_folder(files, "")).filter(|it| !files.names_private_path("", it))
}

/// The files with a `main` function, in languages whose manifests do not list their programs.
fn undeclared_programs(modules: &[&Module]) -> Vec<Program> {
    let has_main = |module: &&&Module| {
        let (name, kind) = match module.language() {
            Some(Language::C | Language::Cpp | Language::Kotlin) => ("main", Kind::Function),
            Some(Language::Java) => ("main", Kind::Method),
            Some(Language::CSharp) => ("Main", Kind::Method),
            _ => return false,
        };
        module.symbols.iter().any(|symbol| symbol.name == name && symbol.kind == kind)
    };
    let program = |it: &&Module| Program { path: Some(it.path.clone()), ..Program::default() };
    modules.iter().filter(has_main).map(program).collect()
}
