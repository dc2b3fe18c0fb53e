//! Reads `go.mod`, and finds the module's `main` packages.

use std::path::Path;

use runecho_ir::{Kind, Language, declared_members};

use super::{Activity, Library, Manifest, Place, Program, is_shell_word};
use crate::outline::Module;
use crate::project_files::folder_and_name;

pub(super) fn read(place: &Place<'_>) -> Option<Manifest> {
    let text = place.read("go.mod")?;
    // Below a `go.work`, the tools refuse a module that it does not use.
    if let Some(work) = place.files.read("go.work") {
        let is_this =
            |used: &String| Path::new(".").join(used) == Path::new(".").join(place.folder);
        if !declared_members("go.work", &work)?.iter().any(is_this) {
            return None;
        }
    }
    let directive = |name: &str| {
        text.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            if words.next()? == name {
                Some(words.next()?.trim_matches('"').to_owned())
            } else {
                None
            }
        })
    };
    let name = directive("module")?;
    let mut manifest =
        Manifest { requirement: directive("go").map(|it| ("Go", it)), ..Manifest::default() };
    manifest.add_command(Activity::Build, "go build ./...");
    if place.contents().any(|path| path.ends_with("_test.go")) {
        manifest.add_command(Activity::Test, "go test ./...");
    }

    let nested: Vec<_> = place.contents().filter(|path| path.ends_with("/go.mod")).collect();
    let (mut has_root_package, mut has_root_program) = (false, false);
    for module in place.modules.iter().filter(|it| it.language() == Some(Language::Go)) {
        let Some(path) = module.path.strip_prefix(place.folder) else { continue };
        if nested.iter().any(|it| path.starts_with(folder_and_name(it).0)) {
            continue;
        }
        let folder = folder_and_name(path).0.trim_end_matches('/');
        has_root_package |= folder.is_empty();
        if starts_program(place, module) {
            has_root_program |= folder.is_empty();
            let target = if folder.is_empty() { ".".to_owned() } else { format!("./{folder}") };
            let mut import_path = name.split('/').chain(folder.split('/'));
            manifest.programs.push(Program {
                name: import_path.rfind(|it| !it.is_empty() && !is_version(it)).map(str::to_owned),
                path: Some(module.path.clone()),
                command: if is_shell_word(&target) {
                    Some(format!("go run {target}"))
                } else {
                    None
                },
                summary: None,
            });
        }
    }
    manifest.programs.sort_by(|a, b| a.name.cmp(&b.name));
    if has_root_package && !has_root_program {
        manifest.library = Some(Library { name, folder: place.folder.to_owned(), entry: None });
    }
    Some(manifest)
}

/// Whether `module` has the `main` of a program. With a build constraint, `go run` might not see it.
fn starts_program(place: &Place<'_>, module: &Module) -> bool {
    if !module.symbols.iter().any(|it| it.name == "main" && it.kind == Kind::Function) {
        return false;
    }
    let Some(source) = place.files.read(&module.path) else { return false };
    let is_decisive =
        |line: &&str| ["package ", "//go:build", "// +build"].iter().any(|it| line.starts_with(it));
    source
        .lines()
        .find(is_decisive)
        .is_some_and(|line| line.split_whitespace().take(2).eq(["package", "main"]))
}

/// Whether `step` is the major version that ends a module's path, such as `v2`.
fn is_version(step: &str) -> bool {
    step.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok())
}
