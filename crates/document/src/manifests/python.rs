//! Reads `pyproject.toml` and the older Python manifests, and tells which tool manages them.

use runecho_ir::Language;
use serde_json::Value;

use super::{Activity, Library, Manifest, Place, Program, entries, is_shell_word, items, string};
use crate::outline::Module;
use crate::project_files::folder_and_name;

const SOURCE_FOLDERS: [&str; 2] = ["src/", ""];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Uv,
    Poetry,
    Pdm,
    Pipenv,
    Pip,
}

/// Where a project declares that it needs pytest.
enum PytestSource<'a> {
    /// The usual set-up installs it.
    Installed,
    Group(&'a str),
    Extra(&'a str),
    RequirementsFile(&'a str),
}

pub(super) fn read(place: &Place<'_>) -> Option<Manifest> {
    // A project in another language may have a manifest only to build its docs or a wheel.
    let is_python = |it: &&Module| it.language() == Some(Language::Python);
    if !place.modules.iter().any(|it| is_python(it) && it.path.starts_with(place.folder)) {
        return None;
    }
    let toml =
        if place.has("pyproject.toml") { place.read_toml("pyproject.toml")? } else { Value::Null };
    let (project, poetry) = (&toml["project"], &toml["tool"]["poetry"]);
    let field = |key: &str| string(&project[key]).or_else(|| string(&poetry[key]));
    let mut manifest = Manifest {
        name: package_name(&field("name").unwrap_or_default()),
        description: field("description"),
        requirement: field("requires-python").map(|version| ("Python", version)),
        dependencies: items(&project["dependencies"])
            .filter_map(Value::as_str)
            .map(package_name)
            .collect(),
        ..Manifest::default()
    };

    let manager = Manager::of(place, &toml);
    let is_package = toml["build-system"].is_object()
        || toml["tool"]["uv"]["package"] == true
        || place.has("setup.py");
    match manager {
        Manager::Uv => manifest.add_command(Activity::SetUp, "uv sync"),
        Manager::Poetry => manifest.add_command(Activity::SetUp, "poetry install"),
        Manager::Pdm => manifest.add_command(Activity::SetUp, "pdm install"),
        Manager::Pipenv => manifest.add_command(Activity::SetUp, "pipenv install --dev"),
        Manager::Pip => {
            if place.has("requirements.txt") {
                manifest.add_command(Activity::SetUp, "pip install -r requirements.txt");
            }
            if is_package {
                manifest.add_command(Activity::SetUp, "pip install -e .");
            }
        }
    }
    let run = manager.run_prefix();
    if let Some(line) = pytest_command(place, &toml, manager) {
        manifest.add_command(Activity::Test, line);
    }
    if place.has("tox.ini") {
        manifest.add_command(Activity::Test, "tox");
    }
    if place.read("manage.py").is_some_and(|it| it.contains("execute_from_command_line")) {
        manifest.add_command(Activity::Test, format!("{run}python manage.py test"));
        manifest.add_command(Activity::Run, format!("{run}python manage.py runserver"));
    }

    for (name, target) in entries(&project["scripts"]).chain(entries(&poetry["scripts"])) {
        let module = target.as_str().and_then(|it| it.split(':').next());
        let is_runnable = is_package && is_shell_word(name) && !place.is_member();
        manifest.programs.push(Program {
            name: Some(name.clone()),
            path: module.and_then(|module| module_file(place, module)),
            command: if is_runnable { Some(format!("{run}{name}")) } else { None },
            summary: None,
        });
    }
    if manifest.programs.is_empty() && !place.is_member() {
        manifest.programs = runnable_modules(place, run, is_package);
    }
    if is_package && let Some(entry) = module_file(place, &manifest.name) {
        let folder = folder_and_name(&entry).0.to_owned();
        manifest.library =
            Some(Library { name: manifest.name.clone(), folder, entry: Some(entry) });
    }
    Some(manifest)
}

impl Manager {
    fn of(place: &Place<'_>, toml: &Value) -> Self {
        let locks = [("uv.lock", Self::Uv), ("poetry.lock", Self::Poetry), ("pdm.lock", Self::Pdm)];
        match locks.into_iter().find(|(name, _)| place.has_lock_file(name)) {
            Some((_, manager)) => manager,
            None if toml["tool"]["poetry"].is_object() => Self::Poetry,
            None if toml["tool"]["uv"].is_object() => Self::Uv,
            None if place.has("Pipfile") => Self::Pipenv,
            None => Self::Pip,
        }
    }

    /// What goes before a command, so that it runs in the project's environment.
    fn run_prefix(self) -> &'static str {
        match self {
            Self::Uv => "uv run ",
            Self::Poetry => "poetry run ",
            Self::Pdm => "pdm run ",
            Self::Pipenv => "pipenv run ",
            Self::Pip => "",
        }
    }
}

/// The command that runs pytest, together with whatever it takes to have pytest installed.
fn pytest_command(place: &Place<'_>, toml: &Value, manager: Manager) -> Option<String> {
    Some(match (pytest_source(place, toml, manager)?, manager) {
        (PytestSource::Installed, _) => format!("{}python -m pytest", manager.run_prefix()),
        (PytestSource::Group(name), Manager::Uv) => {
            format!("uv run --group {name} python -m pytest")
        }
        (PytestSource::Extra(name), Manager::Uv) => {
            format!("uv run --extra {name} python -m pytest")
        }
        (PytestSource::Group(name), Manager::Pip) => {
            format!("pip install --group {name} && python -m pytest")
        }
        (PytestSource::Extra(name), Manager::Pip) => {
            format!("pip install -e '.[{name}]' && python -m pytest")
        }
        (PytestSource::RequirementsFile(path), Manager::Pip) => {
            format!("pip install -r {path} && python -m pytest")
        }
        _ => return None,
    })
}

fn pytest_source<'a>(
    place: &'a Place<'_>,
    toml: &'a Value,
    manager: Manager,
) -> Option<PytestSource<'a>> {
    let is_pytest = |requirement: &str| package_name(requirement) == "pytest";
    let has_pytest = |list: &Value| {
        items(list).filter_map(Value::as_str).any(is_pytest) || !list["pytest"].is_null()
    };
    let (tool, groups) = (&toml["tool"], &toml["dependency-groups"]);
    let is_installed = match manager {
        Manager::Uv if tool["uv"]["default-groups"].is_null() => {
            has_pytest(&groups["dev"]) || has_pytest(&tool["uv"]["dev-dependencies"])
        }
        Manager::Uv => items(&tool["uv"]["default-groups"])
            .filter_map(Value::as_str)
            .any(|it| has_pytest(&groups[it])),
        Manager::Poetry => {
            let mut usual = entries(&tool["poetry"]["group"]).filter(|it| it.1["optional"] != true);
            usual.any(|it| has_pytest(&it.1["dependencies"]))
                || has_pytest(&tool["poetry"]["dev-dependencies"])
        }
        Manager::Pdm => entries(groups)
            .chain(entries(&tool["pdm"]["dev-dependencies"]))
            .any(|it| has_pytest(it.1)),
        Manager::Pipenv => {
            place.read_toml("Pipfile").is_some_and(|it| has_pytest(&it["dev-packages"]))
        }
        Manager::Pip => place.read("requirements.txt").is_some_and(|it| it.lines().any(is_pytest)),
    };
    if is_installed {
        return Some(PytestSource::Installed);
    }
    let list_with_pytest = |table: &'a Value| {
        let lists = entries(table).filter(|(name, list)| is_shell_word(name) && has_pytest(list));
        lists.map(|(name, _)| &**name).min_by_key(|name| !name.starts_with("test"))
    };
    if let Some(name) = list_with_pytest(&toml["project"]["optional-dependencies"]) {
        return Some(PytestSource::Extra(name));
    }
    if let Some(name) = list_with_pytest(groups) {
        return Some(PytestSource::Group(name));
    }
    let names = [
        "requirements-test.txt",
        "requirements-dev.txt",
        "requirements/test.txt",
        "requirements/dev.txt",
    ];
    let lists_pytest = |name: &&str| place.read(name).is_some_and(|it| it.lines().any(is_pytest));
    names.into_iter().find(lists_pytest).map(PytestSource::RequirementsFile)
}

/// The top-level packages with a `__main__.py`, and the top-level scripts with a main guard.
fn runnable_modules(place: &Place<'_>, run: &str, is_package: bool) -> Vec<Program> {
    let mut programs = Vec::new();
    for module in place.modules {
        let Some(path) = module.path.strip_prefix(place.folder) else { continue };
        let importable = if is_package { path.trim_start_matches("src/") } else { path };
        let arguments = match importable.split_once('/') {
            Some((package, "__main__.py")) => format!("-m {package}"),
            _ if !path.contains('/') && path != "manage.py" && has_main_guard(place, path) => {
                path.to_owned()
            }
            _ => continue,
        };
        if is_shell_word(importable) {
            let (path, command) =
                (Some(module.path.clone()), Some(format!("{run}python {arguments}")));
            programs.push(Program { path, command, ..Program::default() });
        }
    }
    programs
}

fn has_main_guard(place: &Place<'_>, name: &str) -> bool {
    place.read(name).is_some_and(|it| it.lines().any(|line| line.starts_with("if __name__ ==")))
}

fn module_file(place: &Place<'_>, dotted_name: &str) -> Option<String> {
    let stem = dotted_name.replace('.', "/");
    SOURCE_FOLDERS.iter().find_map(|folder| {
        place.find(&[&format!("{folder}{stem}/__init__.py"), &format!("{folder}{stem}.py")])
    })
}

/// The name at the start of `requirement`, spelled as a module of that name would be.
fn package_name(requirement: &str) -> String {
    let name = requirement.chars().take_while(|c| c.is_alphanumeric() || "-_.".contains(*c));
    name.collect::<String>().to_lowercase().replace(['-', '.'], "_")
}
