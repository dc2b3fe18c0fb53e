//! How each build tool declares a workspace. A manifest that cannot be understood declares none.

use std::path::Path;

use runecho_workspace::yaml;
use serde_json::Value;

const MAX_MANIFEST_BYTES: u64 = 1 << 20;

const GRADLE_MARKS: &[&str] = &["build.gradle", "build.gradle.kts", "src/main"];

/// Gives paths and globs, with `!` before those that are left out.
type Reader = fn(&str) -> Option<Vec<String>>;

/// The manifest's name, how to read it, and what marks a folder as a member.
pub(crate) const TOOLS: &[(&str, Reader, &[&str])] = &[
    ("Cargo.toml", |text| toml_members(text, "/workspace"), &["Cargo.toml"]),
    ("pyproject.toml", |text| toml_members(text, "/tool/uv/workspace"), &["pyproject.toml"]),
    ("package.json", npm, &["package.json"]),
    ("pnpm-workspace.yaml", pnpm, &["package.json"]),
    ("go.work", |text| Some(go(text)), &["go.mod"]),
    ("pom.xml", maven, &["pom.xml"]),
    ("settings.gradle", |text| Some(gradle(text)), GRADLE_MARKS),
    ("settings.gradle.kts", |text| Some(gradle(text)), GRADLE_MARKS),
];

pub(super) struct Workspace {
    pub(super) members: Vec<String>,
    pub(super) excluded: Vec<String>,
    pub(super) marks: &'static [&'static str],
}

/// Returns the workspaces that have their top at `folder`.
pub(super) fn workspaces(folder: &Path) -> impl Iterator<Item = Workspace> {
    TOOLS.iter().filter_map(move |&(name, read, marks)| {
        let path = folder.join(name);
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_MANIFEST_BYTES)?;
        let listed = read(&runecho_workspace::file::read_text(&path).ok()??)?;
        let (excluded, members): (Vec<_>, _) =
            listed.into_iter().partition(|it| it.starts_with('!'));
        let excluded = excluded.iter().map(|it| it[1..].to_owned()).collect();
        Some(Workspace { members, excluded, marks })
    })
}

/// Returns the members that a manifest called `name` lists in `text`, with `!` before those that it leaves out.
pub fn declared_members(name: &str, text: &str) -> Option<Vec<String>> {
    let (_, read, _) = TOOLS.iter().find(|tool| tool.0 == name)?;
    read(text)
}

/// Parses a TOML manifest into the same values as a JSON one.
pub fn parse_toml(text: &str) -> anyhow::Result<Value> {
    toml::from_str(text).map_err(|error| {
        // The error's own text would quote the line, which may hold a secret.
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        anyhow::anyhow!("{} at line {}", error.message(), before.split('\n').count())
    })
}

fn toml_members(text: &str, table: &str) -> Option<Vec<String>> {
    let document = parse_toml(text).ok()?;
    let workspace = document.pointer(table)?;
    let excluded = strings(&workspace["exclude"]).into_iter().flatten().map(|it| format!("!{it}"));
    Some(strings(&workspace["members"])?.into_iter().chain(excluded).collect())
}

fn npm(text: &str) -> Option<Vec<String>> {
    let workspaces = &serde_json::from_str::<Value>(text).ok()?["workspaces"];
    strings(workspaces).or_else(|| strings(&workspaces["packages"]))
}

fn pnpm(text: &str) -> Option<Vec<String>> {
    strings(&yaml::parse::<Value>(text).ok()?["packages"])
}

fn go(text: &str) -> Vec<String> {
    let mut is_in_block = false;
    let folder = |line: &str| {
        let rest = if is_in_block { line } else { line.strip_prefix("use")?.trim_start() };
        is_in_block = (is_in_block || rest.starts_with('(')) && !rest.ends_with(')');
        let folder = rest.trim_matches(['(', ')', '"', '`', ' ']);
        (!folder.is_empty()).then(|| folder.to_owned())
    };
    uncommented_lines(text).filter_map(folder).collect()
}

fn maven(text: &str) -> Option<Vec<String>> {
    let document = roxmltree::Document::parse(text).ok()?;
    let lists = document
        .descendants()
        .filter(|it| matches!(it.tag_name().name(), "modules" | "subprojects"));
    let modules = lists.flat_map(|list| list.children()).filter(roxmltree::Node::is_element);
    Some(modules.filter_map(|it| Some(it.text()?.trim().to_owned())).collect())
}

/// The settings are a program, of which only the literal names are understood.
fn gradle(text: &str) -> Vec<String> {
    let (mut folders, mut statement) = (Vec::new(), String::new());
    let (mut opened, mut closed) = (0, 0);
    for line in uncommented_lines(text) {
        statement.push_str(line);
        opened += line.matches('(').count();
        closed += line.matches(')').count();
        if line.ends_with(',') || opened > closed {
            continue;
        }
        let literals = statement.split(['"', '\'']).skip(1).step_by(2);
        match statement.split(|c: char| !c.is_alphabetic()).next() {
            Some("include") => {
                folders.extend(literals.map(|it| it.trim_matches(':').replace(':', "/")));
            }
            Some("includeFlat") => folders.extend(literals.map(|it| format!("../{it}"))),
            Some("includeBuild") => folders.extend(literals.take(1).map(str::to_owned)),
            Some("project") if statement.contains(".projectDir") => {
                folders.extend(literals.last().map(str::to_owned));
            }
            _ => {}
        }
        statement.clear();
        (opened, closed) = (0, 0);
    }
    folders
}

fn uncommented_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim())
}

fn strings(list: &Value) -> Option<Vec<String>> {
    Some(list.as_array()?.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, text: &str, expected: &str) {
        assert_eq!(declared_members(name, text).unwrap_or_default().join(" "), expected);
    }

    #[test]
    fn each_tools_members_are_read() {
        check("Cargo.toml", "[workspace]\nmembers = ['a/*']\nexclude = ['a/b']", "a/* !a/b");
        check("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']", "libs/*");
        check("package.json", r#"{"workspaces": ["a", "b/*"]}"#, "a b/*");
        check("package.json", r#"{"workspaces": {"packages": ["a"]}}"#, "a");
        check("pnpm-workspace.yaml", "packages:\n- 'a/**'\n- '!a/old'", "a/** !a/old");
        check(
            "go.work",
            "go 1.22\nuse ./a // x\nuse (\n\t../b\n\t// c\n)\nreplace d => ./e",
            "./a ../b",
        );
        check(
            "pom.xml",
            "<project xmlns='x'><modules><module> a </module><!-- b --></modules></project>",
            "a",
        );
        check(
            "settings.gradle",
            "include ':a:b',\n 'c'\n// include 'd'\nincludeFlat 'e'",
            "a/b c ../e",
        );
        check(
            "settings.gradle.kts",
            "include(\n\"a\"\n)\nincludeBuild(\"../b\")\nproject(\":c\").projectDir = file(\"d\")",
            "a ../b d",
        );
    }

    #[test]
    fn a_broken_or_plain_manifest_declares_nothing() {
        for (name, ..) in TOOLS {
            check(name, "<[{ use", "");
            check(name, "", "");
        }
        check("package.json", "[1]", "");
        check("Cargo.toml", "workspace = 1", "");
    }

    #[test]
    fn a_gradle_statement_of_many_lines_is_read() {
        let text = format!("include(\n{})", "'a'\n".repeat(20_000));
        assert_eq!(gradle(&text).len(), 20_000);
    }
}
