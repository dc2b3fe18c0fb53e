//! Reads the tools that give only a few commands: Bundler, `CMake`, Composer, .NET, Swift and Docker.

use serde_json::Value;

use super::{Activity, Explanation, Library, Manifest, Place, Task, entries, string, task_files};

const COMPOSE_FILES: [&str; 4] =
    ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

pub(super) fn read_bundler(place: &Place<'_>) -> Option<Manifest> {
    let gemfile = place.read("Gemfile")?;
    let mut manifest = Manifest::default();
    manifest.add_command(Activity::SetUp, "bundle install");
    if let Some(rakefile) = place.read("Rakefile") {
        manifest.add_tasks("bundle exec rake", task_files::rake_tasks(&rakefile));
    }
    if place.has(".rspec") && gemfile.contains("rspec") {
        manifest.add_command(Activity::Test, "bundle exec rspec");
    }
    if place.has("config.ru") && place.files.is_executable(&place.path("bin/rails")) {
        manifest.add_command(Activity::Run, "bin/rails server");
    }
    let mut gems = place.contents().filter_map(|path| path.strip_suffix(".gemspec"));
    if let Some(name) = gems.find(|name| !name.contains('/')) {
        let specification = place.read(&format!("{name}.gemspec")).unwrap_or_default();
        let summary = specification.lines().find_map(|line| line.split_once(".summary"));
        manifest.description =
            summary.and_then(|(_, rest)| task_files::quoted(rest)).map(str::to_owned);
        if let Some(entry) = place.find(&[&format!("lib/{name}.rb")]) {
            let (name, folder) = (name.to_owned(), place.path("lib/"));
            manifest.library = Some(Library { name, folder, entry: Some(entry) });
        }
    }
    Some(manifest)
}

/// Reads the tools that count only at the project's root.
pub(super) fn read(root: &Place<'_>) -> Manifest {
    let mut manifest = Manifest::default();
    if let Some(script) = root.read("CMakeLists.txt") {
        manifest.add_command(Activity::Build, "cmake -S . -B build && cmake --build build");
        // An indented line may depend on an option.
        let script = script.to_lowercase();
        if script
            .lines()
            .any(|it| it.starts_with("enable_testing(") || it.starts_with("include(ctest)"))
        {
            manifest.add_command(Activity::Test, "ctest --test-dir build");
        }
    }
    if let Some(json) = root.read_json("composer.json") {
        manifest.description = string(&json["description"]);
        manifest.requirement = string(&json["require"]["php"]).map(|version| ("PHP", version));
        manifest.add_command(Activity::SetUp, "composer install");
        let scripts = entries(&json["scripts"])
            .filter(|(name, _)| !name.starts_with("pre-") && !name.starts_with("post-"));
        let task = |(name, script): (&String, &Value)| Task {
            name: name.clone(),
            explanation: string(script).map(Explanation::Script),
        };
        manifest.add_tasks("composer run-script", scripts.map(task).collect());
    }
    if let Some(script) = root.read("Package.swift") {
        manifest.add_command(Activity::Build, "swift build");
        if script.contains(".testTarget(") {
            manifest.add_command(Activity::Test, "swift test");
        }
    }
    // `dotnet` refuses to choose among several.
    let is_dotnet_project = |path: &&str| {
        !path.contains('/') && [".sln", ".slnx", ".csproj"].iter().any(|it| path.ends_with(it))
    };
    if root.contents().filter(is_dotnet_project).count() == 1 {
        manifest.add_command(Activity::Build, "dotnet build");
        manifest.add_command(Activity::Test, "dotnet test");
    }
    if root.has("Dockerfile") {
        manifest.add_command(Activity::Build, "docker build .");
    }
    if root.find(&COMPOSE_FILES).is_some() {
        manifest.add_command(Activity::Run, "docker compose up");
    }
    manifest
}
