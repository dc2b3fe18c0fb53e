//! Reads Maven's `pom.xml` and Gradle's build scripts.

use std::collections::BTreeSet;

use roxmltree::{Document, Node};

use super::{Activity, Manifest, Place};

pub(super) fn read_maven(place: &Place<'_>) -> Option<Manifest> {
    place.files.parse_manifest(&place.path("pom.xml"), |source| {
        Ok(maven_manifest(place, Document::parse(source)?.root_element()))
    })
}

fn maven_manifest<'a>(place: &Place<'_>, project: Node<'a, 'a>) -> Manifest {
    let children = |path: &[&str]| descend(project, path).into_iter().flat_map(|it| it.children());
    let versions = ["maven.compiler.release", "java.version", "maven.compiler.source"];
    let version = versions.iter().find_map(|name| text(project, &["properties", name]));
    let dependencies = children(&["dependencies"])
        .filter(|it| text(*it, &["scope"]).is_none_or(|it| it != "test"));
    let mut manifest = Manifest {
        name: text(project, &["artifactId"]).unwrap_or_default(),
        description: text(project, &["description"]),
        requirement: version.map(|version| ("Java", version)),
        dependencies: dependencies.filter_map(|it| text(it, &["artifactId"])).collect(),
        ..Manifest::default()
    };
    let maven = launcher(place, "mvnw", "mvn");
    manifest.add_command(Activity::Build, format!("{maven} package"));
    manifest.add_command(Activity::Test, format!("{maven} test"));
    let mut plugins = children(&["build", "plugins"]).filter_map(|it| text(it, &["artifactId"]));
    if descend(project, &["modules"]).is_none()
        && plugins.any(|it| it == "spring-boot-maven-plugin")
    {
        manifest.add_command(Activity::Run, format!("{maven} spring-boot:run"));
    }
    manifest
}

/// A build script is a program, so only Gradle's own lifecycle tasks and literal lines are relied on.
pub(super) fn read_gradle(place: &Place<'_>) -> Option<Manifest> {
    let names = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
    let script = place.files.read_manifest(&place.find(&names)?)?;
    let mut manifest = Manifest {
        name: gradle_name(&place.folder[place.top.len()..]),
        dependencies: gradle_dependencies(&script),
        ..Manifest::default()
    };
    let gradle = launcher(place, "gradlew", "gradle");
    manifest.add_command(Activity::Build, format!("{gradle} assemble"));
    manifest.add_command(Activity::Test, format!("{gradle} check"));
    let applied = script.lines().map(str::trim).filter(|it| !it.ends_with("apply false"));
    for line in applied.filter(|line| line.starts_with("id") || *line == "application") {
        match line.split(['"', '\'']).nth(1).unwrap_or(line) {
            "application" => manifest.add_command(Activity::Run, format!("{gradle} run")),
            "org.springframework.boot" => {
                manifest.add_command(Activity::Run, format!("{gradle} bootRun"));
            }
            _ => {}
        }
    }
    Some(manifest)
}

/// The projects that `script` names as `project(":a:b")` or `projects.a.b`, other than for tests.
pub(crate) fn gradle_dependencies(script: &str) -> BTreeSet<String> {
    let (mut names, mut test_block_indent) = (BTreeSet::new(), None);
    for line in script.lines().filter(|line| !line.trim().is_empty()) {
        let code = line.trim_start();
        let indent = line.len() - code.len();
        if test_block_indent.is_some_and(|outer| indent > outer) || code.starts_with("//") {
            continue;
        }
        let named = code.split_once("project(").or_else(|| code.split_once("projects."));
        let before = named.map_or(code, |(before, _)| before);
        let is_for_tests = before.starts_with("test") || before.contains("Test");
        test_block_indent = if is_for_tests { Some(indent) } else { None };
        let is_dependency = ["api", "implementation", "compileOnly", "runtimeOnly"]
            .iter()
            .any(|it| before.starts_with(it));
        if is_dependency && let Some((_, rest)) = named {
            names.extend(rest.split(')').next().map(gradle_name));
        }
    }
    names
}

/// One spelling for a project's folder `a-b/c`, its path `:a-b:c` and its accessor `aB.c`.
fn gradle_name(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn launcher(place: &Place<'_>, wrapper: &str, installed: &str) -> String {
    if place.files.is_executable(&place.path(wrapper)) {
        format!("./{wrapper}")
    } else if place.has(wrapper) {
        format!("bash {wrapper}")
    } else {
        installed.to_owned()
    }
}

fn descend<'a>(start: Node<'a, 'a>, path: &[&str]) -> Option<Node<'a, 'a>> {
    path.iter()
        .try_fold(start, |node, name| node.children().find(|it| it.tag_name().name() == *name))
}

/// The text at `path`, unless it refers to a property.
fn text<'a>(start: Node<'a, 'a>, path: &[&str]) -> Option<String> {
    let text = descend(start, path)?.text()?.trim();
    if text.contains("${") { None } else { Some(text.to_owned()) }
}
