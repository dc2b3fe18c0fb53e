//! Reads `package.json`, and tells its package manager.

use runecho_workspace::text::is_among;
use serde_json::Value;

use super::{Activity, Explanation, Library, Manifest, Place, Program, Task, entries, string};

const LOCK_FILES: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
    ("pnpm-workspace.yaml", "pnpm"),
];
/// The scripts that a package manager runs by itself, with or without `pre` or `post`.
const LIFECYCLE_SCRIPTS: &str = "install uninstall prepare pare pack publish publishOnly version";
const ENTRY_FILES: [&str; 6] =
    ["src/index.ts", "src/index.tsx", "src/index.js", "index.ts", "index.tsx", "index.js"];

pub(super) fn read(place: &Place<'_>) -> Option<Manifest> {
    let json = place.read_json("package.json")?;
    let dependencies = entries(&json["dependencies"]).chain(entries(&json["peerDependencies"]));
    let mut manifest = Manifest {
        name: string(&json["name"]).unwrap_or_default(),
        description: string(&json["description"]),
        requirement: string(&json["engines"]["node"]).map(|version| ("Node.js", version)),
        dependencies: dependencies.map(|(name, _)| name.clone()).collect(),
        ..Manifest::default()
    };
    if !place.is_member() {
        let manager = package_manager(place, &json);
        let lists = ["dependencies", "devDependencies", "workspaces"];
        if lists.iter().any(|list| !json[list].is_null()) || place.has("pnpm-workspace.yaml") {
            manifest.add_command(Activity::SetUp, format!("{manager} install"));
        }
        manifest.add_tasks(&format!("{manager} run"), scripts(&json["scripts"]));
    }

    let unscoped_name = manifest.name.rsplit('/').next().unwrap_or_default();
    let named = entries(&json["bin"]).map(|(name, file)| (&**name, file));
    for (name, file) in named.chain([(unscoped_name, &json["bin"])]) {
        if let Some(file) = file.as_str() {
            let (name, path) = (Some(name.to_owned()), place.find(&[file]));
            manifest.programs.push(Program { name, path, ..Program::default() });
        }
    }
    let is_importable = ["exports", "main", "module"].iter().any(|field| !json[field].is_null());
    if is_importable && json["private"] != true && !manifest.name.is_empty() {
        let entry = entry_file(place, &json);
        let is_in_sources = entry.as_ref().is_some_and(|it| it.starts_with(&place.path("src/")));
        let folder = place.path(if is_in_sources { "src/" } else { "" });
        manifest.library = Some(Library { name: manifest.name.clone(), folder, entry });
    }
    Some(manifest)
}

/// The source of the file that an import of the package loads. The manifest mostly names a built file.
fn entry_file(place: &Place<'_>, json: &Value) -> Option<String> {
    let exports = json["exports"].get(".").unwrap_or(&json["exports"]);
    let fields = [&json["source"], exports, &exports["import"], &exports["default"], &json["main"]];
    let declared = fields.into_iter().filter_map(Value::as_str).find_map(|target| {
        place.find(&[target]).or_else(|| {
            let (_, built) = target.trim_start_matches("./").split_once('/')?;
            let (stem, _) = built.rsplit_once('.')?;
            ["ts", "tsx", "js"].iter().find_map(|it| place.find(&[&format!("src/{stem}.{it}")]))
        })
    });
    declared.or_else(|| place.find(&ENTRY_FILES))
}

fn package_manager<'a>(place: &Place<'_>, json: &'a Value) -> &'a str {
    if let Some((declared, _)) = json["packageManager"].as_str().and_then(|it| it.split_once('@'))
        && is_among(declared, "npm pnpm yarn bun")
    {
        return declared;
    }
    LOCK_FILES.iter().find(|(name, _)| place.has_lock_file(name)).map_or("npm", |it| it.1)
}

fn scripts(table: &Value) -> Vec<Task> {
    let mut tasks = Vec::new();
    for (name, script) in entries(table) {
        let Some(script) = script.as_str() else { continue };
        let hooked = name.strip_prefix("pre").or_else(|| name.strip_prefix("post"));
        let is_automatic = is_among(hooked.unwrap_or(name), LIFECYCLE_SCRIPTS)
            || hooked.is_some_and(|it| table[it].is_string());
        // `npm init` writes a `test` script that only fails.
        if !is_automatic && !script.contains("no test specified") && !name.starts_with("//") {
            let explanation = Some(Explanation::Script(script.to_owned()));
            tasks.push(Task { name: name.clone(), explanation });
        }
    }
    tasks
}
