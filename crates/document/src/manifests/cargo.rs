//! Reads `Cargo.toml`, and finds the targets that Cargo finds by convention.

use runecho_ir::parse_toml;
use serde_json::Value;

use super::{Activity, Library, Manifest, Place, Program, entries, is_shell_word, items, string};
use crate::project_files::folder_and_name;

pub(super) fn read(place: &Place<'_>) -> Option<Manifest> {
    let toml = place.read_toml("Cargo.toml")?;
    let top = place.files.parse_manifest(&format!("{}Cargo.toml", place.top), parse_toml)?;
    let field = |key: &str| {
        let own = &toml["package"][key];
        let is_inherited = own["workspace"] == true || toml["package"].is_null();
        if is_inherited { &top["workspace"]["package"][key] } else { own }
    };
    let dependency = |(key, details): (&String, &Value)| {
        string(&details["package"]).unwrap_or_else(|| key.clone())
    };
    let mut manifest = Manifest {
        name: string(&toml["package"]["name"]).unwrap_or_default(),
        description: string(field("description")),
        requirement: string(field("rust-version")).map(|version| ("Rust", version)),
        dependencies: entries(&toml["dependencies"]).map(dependency).collect(),
        ..Manifest::default()
    };

    // Beside a root package, Cargo would leave the other members out.
    let workspace = &toml["workspace"];
    let needs_flag = toml["package"].is_object()
        && workspace["members"].is_array()
        && workspace["default-members"].is_null();
    let flag = if needs_flag { " --workspace" } else { "" };
    manifest.add_command(Activity::Build, format!("cargo build{flag}"));
    manifest.add_command(Activity::Test, format!("cargo test{flag}"));
    if manifest.name.is_empty() {
        return Some(manifest);
    }

    let needs_package = place.is_member() || workspace["default-members"].is_array();
    manifest.programs = programs(place, &toml, &manifest.name, needs_package);
    if *field("publish") != false
        && let Some(entry) = place.find(&[toml["lib"]["path"].as_str().unwrap_or("src/lib.rs")])
    {
        manifest.library = Some(Library {
            name: toml["lib"]["name"].as_str().unwrap_or(&manifest.name).replace('-', "_"),
            folder: folder_and_name(&entry).0.to_owned(),
            entry: Some(entry),
        });
    }
    Some(manifest)
}

fn programs(place: &Place<'_>, toml: &Value, package: &str, needs_package: bool) -> Vec<Program> {
    let conventional = place.contents().filter_map(|path| {
        if path == "src/main.rs" {
            return Some((package, path));
        }
        let rest = path.strip_prefix("src/bin/")?;
        let name = rest.strip_suffix("/main.rs").or_else(|| rest.strip_suffix(".rs"))?;
        if name.contains('/') { None } else { Some((name, path)) }
    });
    let conventional: Vec<_> = conventional.collect();

    let mut targets = Vec::new();
    for target in items(&toml["bin"]) {
        let Some(name) = target["name"].as_str() else { continue };
        let usual_path = conventional.iter().find(|it| it.0 == name).map(|it| it.1);
        if let Some(path) = place.find(target["path"].as_str().or(usual_path).as_slice()) {
            let features: Vec<_> =
                items(&target["required-features"]).filter_map(Value::as_str).collect();
            targets.push((name, path, features));
        }
    }
    if toml["package"]["autobins"] != false {
        for (name, path) in conventional {
            let path = place.path(path);
            if !targets.iter().any(|it| it.0 == name || it.1 == path) {
                targets.push((name, path, Vec::new()));
            }
        }
    }

    let program = |(name, path, features): (&str, String, Vec<&str>)| {
        let mut words = vec!["cargo run"];
        if needs_package {
            words.extend(["-p", package]);
        }
        words.extend(["--bin", name]);
        words.extend(features.iter().flat_map(|feature| ["--features", feature]));
        let is_safe = [package, name].iter().chain(&features).all(|it| is_shell_word(it));
        let command = if is_safe { Some(words.join(" ")) } else { None };
        Program { name: Some(name.to_owned()), path: Some(path), command, summary: None }
    };
    targets.into_iter().map(program).collect()
}
