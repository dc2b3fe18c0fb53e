//! What `tsconfig.json` and `jsconfig.json` say about where modules are.

use serde_json::{Map, Value};

use super::layout::{Layout, folder_of, folders_above, join};

/// Ends a chain of `extends` that goes in a circle.
const MAX_FILES: usize = 16;

#[derive(Default)]
pub(super) struct Tsconfig {
    base_url: Option<String>,
    /// The `paths` option, after the folder of the file that has it.
    paths: Option<(String, Map<String, Value>)>,
}

/// The folder of the project's package with this name, joined with what follows the name.
pub(super) type InPackage<'f> = &'f dyn Fn(&str) -> Option<String>;

impl Tsconfig {
    /// The configuration in `folder`, and those that it refers to.
    pub(super) fn all_in(layout: &Layout<'_>, folder: &str, package: InPackage<'_>) -> Vec<Self> {
        let read = |name| {
            let path = join(folder, name)?;
            Some((read_json(layout, &path)?, path))
        };
        let Some((json, path)) = read("tsconfig.json").or_else(|| read("jsconfig.json")) else {
            return Vec::new();
        };
        let references = json["references"].as_array().into_iter().flatten();
        let references = references.filter_map(|it| join(folder, it["path"].as_str()?));
        std::iter::once(path).chain(references).map(|it| Self::load(layout, it, package)).collect()
    }

    /// Returns the places where `specifier` may be, best first.
    pub(super) fn candidates(&self, specifier: &str) -> Vec<String> {
        let mut found = Vec::new();
        if let Some((folder, patterns)) = &self.paths {
            let base = self.base_url.as_ref().unwrap_or(folder);
            found.extend(substitute(patterns, specifier).iter().filter_map(|it| join(base, it)));
        }
        found.extend(self.base_url.as_ref().and_then(|base| join(base, specifier)));
        found
    }

    /// A file's own options win over those that it extends, and later bases over earlier ones.
    fn load(layout: &Layout<'_>, path: String, package: InPackage<'_>) -> Self {
        let (mut config, mut pending) = (Self::default(), vec![vec![path]]);
        for _ in 0..MAX_FILES {
            let Some(places) = pending.pop() else { break };
            let spellings = |it| ["", ".json", "/tsconfig.json"].map(|end| format!("{it}{end}"));
            let mut paths = places.iter().flat_map(spellings);
            let Some((json, path)) = paths.find_map(|it| Some((read_json(layout, &it)?, it)))
            else {
                continue;
            };
            let (folder, options) = (folder_of(&path), &json["compilerOptions"]);
            config.base_url =
                config.base_url.or_else(|| join(folder, options["baseUrl"].as_str()?));
            config.paths = config
                .paths
                .or_else(|| Some((folder.to_owned(), options["paths"].as_object()?.clone())));
            pending.extend(strings(&json["extends"]).into_iter().map(|base| {
                if base.starts_with('.') {
                    return Vec::from_iter(join(folder, base));
                }
                let installed = format!("node_modules/{base}");
                let installed = folders_above(&path).filter_map(|it| join(it, &installed));
                package(base).into_iter().chain(installed).collect()
            }));
        }
        config
    }
}

/// Reads a JSON file that may have comments and trailing commas.
pub(super) fn read_json(layout: &Layout<'_>, path: &str) -> Option<Value> {
    let text = layout.read("", path)?;
    let root = jsonc_parser::cst::CstRootNode::parse(&text, &jsonc_parser::ParseOptions::default());
    root.ok()?.to_serde_value()
}

/// The targets of the most exact of `patterns` that fits `specifier`, with their `*` filled in.
pub(super) fn substitute(patterns: &Map<String, Value>, specifier: &str) -> Vec<String> {
    let fitting = patterns.iter().filter_map(|(pattern, targets)| match pattern.split_once('*') {
        Some((start, end)) => {
            Some((start.len(), specifier.strip_prefix(start)?.strip_suffix(end)?, targets))
        }
        None => {
            if pattern == specifier {
                Some((usize::MAX, "", targets))
            } else {
                None
            }
        }
    });
    let Some((_, star, targets)) = fitting.max_by_key(|it| it.0) else { return Vec::new() };
    strings(targets).into_iter().map(|target| target.replace('*', star)).collect()
}

/// Every string in `value`, however it is nested in lists and conditions.
pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
