//! JavaScript and TypeScript: relative paths, `tsconfig.json`, and the packages of a workspace.

use std::sync::OnceLock;

use serde_json::Value;

use super::Family;
use super::layout::{Layout, Memo, below, closeness, folder_of, folders_above, join};
use super::tsconfig::{Tsconfig, read_json, strings, substitute};

const TYPED_FIRST: [&str; 9] =
    [".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".d.ts"];
const BUILD_FOLDERS: [&str; 4] = ["dist", "build", "lib", "out"];

#[derive(Default)]
pub(super) struct Packages<'a> {
    /// Each `package.json`, by its folder.
    manifests: OnceLock<Vec<(&'a str, Value)>>,
    configs: Memo<Vec<Tsconfig>>,
}

impl<'a> Packages<'a> {
    pub(super) fn module(&self, layout: &Layout<'a>, from: &str, name: &str) -> Option<&'a str> {
        // Bundlers take options after a `?`.
        let name = name.split('?').next()?;
        if matches!(name.split('/').next(), Some("." | "..")) {
            let path = join(folder_of(from), name)?;
            let names_folder = matches!(name.rsplit('/').next(), Some("" | "." | ".."));
            let as_file = if names_folder { None } else { file(layout, &path) };
            return as_file.or_else(|| self.folder(layout, &path));
        }
        if let Some(mapped) = self.by_tsconfig(layout, from, name) {
            return Some(mapped);
        }
        if name.starts_with('#') {
            let mut above = self.manifests(layout).iter().rev();
            let (folder, manifest) = above.find(|(folder, _)| below(from, folder).is_some())?;
            let targets = substitute(manifest["imports"].as_object()?, name);
            return targets.iter().find_map(|target| source_of(layout, folder, target));
        }
        let (folder, manifest, subpath) = self.package(layout, from, name)?;
        exported(layout, folder, manifest, subpath)
    }

    fn by_tsconfig(&self, layout: &Layout<'a>, from: &str, name: &str) -> Option<&'a str> {
        let in_package = |name: &str| {
            self.package(layout, from, name).and_then(|(folder, _, subpath)| join(folder, subpath))
        };
        let configs_in = |it| self.configs.get(it, || Tsconfig::all_in(layout, it, &in_package));
        let nearest = folders_above(from).map(configs_in).find(|configs| !configs.is_empty())?;
        let mut candidates = nearest.iter().flat_map(|config| config.candidates(name));
        candidates.find_map(|path| file(layout, &path).or_else(|| self.folder(layout, &path)))
    }

    fn folder(&self, layout: &Layout<'a>, path: &str) -> Option<&'a str> {
        index(layout, path).or_else(|| {
            let (_, manifest) =
                self.manifests(layout).iter().find(|(folder, _)| *folder == path)?;
            exported(layout, path, manifest, "")
        })
    }

    /// The folder and manifest of the package that `name` starts with, and the rest of `name`.
    fn package<'n>(
        &self,
        layout: &Layout<'a>,
        from: &str,
        name: &'n str,
    ) -> Option<(&'a str, &Value, &'n str)> {
        let named = self.manifests(layout).iter().filter_map(|(folder, manifest)| {
            let own_name = manifest["name"].as_str().filter(|it| !it.is_empty())?;
            Some((*folder, manifest, below(name, own_name)?))
        });
        named.max_by_key(|(folder, ..)| closeness(from, folder))
    }

    fn manifests(&self, layout: &Layout<'a>) -> &[(&'a str, Value)] {
        self.manifests.get_or_init(|| {
            let read = |folder| Some((folder, read_json(layout, &join(folder, "package.json")?)?));
            layout.folders(Family::Ecmascript).into_iter().filter_map(read).collect()
        })
    }
}

fn exported<'a>(
    layout: &Layout<'a>,
    folder: &str,
    manifest: &Value,
    subpath: &str,
) -> Option<&'a str> {
    let key = if subpath.is_empty() { ".".to_owned() } else { format!("./{subpath}") };
    let by_subpath =
        manifest["exports"].as_object().filter(|it| it.keys().any(|key| key.starts_with('.')));
    let mut targets = by_subpath.map(|it| substitute(it, &key)).unwrap_or_default();
    if subpath.is_empty() {
        let fields = ["exports", "source", "module", "main", "types"];
        let fields = fields.iter().skip(by_subpath.is_some().into());
        targets.extend(fields.flat_map(|field| strings(&manifest[field])).map(str::to_owned));
    }
    targets.extend([format!("./{subpath}"), format!("src/{subpath}")]);
    targets.iter().find_map(|target| source_of(layout, folder, target))
}

/// A manifest names built files, which are seldom in the repository.
fn source_of<'a>(layout: &Layout<'a>, folder: &str, target: &str) -> Option<&'a str> {
    let target = target.trim_start_matches("./");
    let unbuilt =
        BUILD_FOLDERS.iter().find_map(|built| Some(format!("src/{}", below(target, built)?)));
    let mut paths =
        [Some(target), unbuilt.as_deref()].into_iter().filter_map(|it| join(folder, it?));
    paths.find_map(|path| file(layout, &path).or_else(|| index(layout, &path)))
}

fn index<'a>(layout: &Layout<'a>, folder: &str) -> Option<&'a str> {
    file(layout, &join(folder, "index")?)
}

/// TypeScript imports `a.ts` as `a` or as `a.js`.
fn file<'a>(layout: &Layout<'a>, path: &str) -> Option<&'a str> {
    layout.file("", path).filter(|it| Family::of(it) == Some(Family::Ecmascript)).or_else(|| {
        let stem = TYPED_FIRST.iter().rev().find_map(|it| path.strip_suffix(it)).unwrap_or(path);
        TYPED_FIRST.iter().find_map(|ending| layout.file("", &format!("{stem}{ending}")))
    })
}
