//! Reads the tasks of make, just, Rake, mise and Task.
//!
//! The first three are programming languages. Only a task that is written out at the start of a
//! line is taken, so one that is computed, included or conditional is missed.

use std::collections::BTreeSet;

use runecho_workspace::yaml;
use serde_json::Value;

use super::{Explanation, Manifest, Place, Task, entries, string};

const MISE_TASK_FOLDERS: [&str; 2] = ["mise-tasks/", ".mise/tasks/"];

pub(super) fn read(root: &Place<'_>) -> Manifest {
    let mut manifest = Manifest::default();
    let read_first = |names: &[&str]| root.files.read_manifest(&root.find(names)?);
    if let Some(text) = read_first(&["GNUmakefile", "makefile", "Makefile"]) {
        manifest.add_tasks("make", make_targets(&text));
    }
    if let Some(text) = read_first(&["justfile", "Justfile", ".justfile"]) {
        manifest.add_tasks("just", just_recipes(&text));
    }
    if let Some(toml) = root.read_toml("mise.toml").or_else(|| root.read_toml(".mise.toml")) {
        manifest.add_tasks("mise run", tasks_in_table(&toml["tasks"], "description", "hide"));
        manifest.add_tasks("mise run", mise_file_tasks(root));
    }
    if let Some(path) = root.find(&["Taskfile.yml", "Taskfile.yaml"])
        && let Some(yaml) = root.files.parse_manifest(&path, yaml::parse::<Value>)
    {
        manifest.add_tasks("task", tasks_in_table(&yaml["tasks"], "desc", "internal"));
    }
    manifest
}

/// The targets that are meant to be typed, as opposed to the files that a rule makes.
pub(crate) fn make_targets(text: &str) -> Vec<Task> {
    let text = text.replace("\\\n", " ");
    let phony = text.lines().filter_map(|line| line.strip_prefix(".PHONY"));
    let phony: BTreeSet<_> = phony.flat_map(|it| it.split([' ', '\t', ':'])).collect();
    let (mut tasks, mut comment, mut depth) = (Vec::new(), None, 0_usize);
    let mut seen = BTreeSet::new();
    for line in text.lines().filter(|line| !line.starts_with(".PHONY")) {
        let above = comment.take();
        if line.starts_with('#') {
            comment = above.or_else(|| comment_text(line));
            continue;
        }
        match line.trim_start_matches(' ').split([' ', '(']).next() {
            Some("define" | "ifeq" | "ifneq" | "ifdef" | "ifndef") => depth += 1,
            Some("endef" | "endif") => depth = depth.saturating_sub(1),
            _ => {}
        }
        let Some((names, rest)) = line.split_once(':') else { continue };
        let (prerequisites, help) = rest.split_once("##").unwrap_or((rest, ""));
        let is_assignment = names.contains('=') || prerequisites.contains('=');
        if depth > 0
            || is_assignment
            || line.starts_with(char::is_whitespace)
            || names.contains("$(")
        {
            continue;
        }
        for name in names.split_whitespace() {
            let is_file = name.contains(['.', '/', '%']) && !phony.contains(name);
            if !is_file && !name.starts_with('_') && seen.insert(name) {
                tasks.push(described_task(name, comment_text(help).or(above)));
            }
        }
    }
    tasks
}

/// The public recipes that need no argument.
pub(crate) fn just_recipes(text: &str) -> Vec<Task> {
    let (mut tasks, mut comment, mut is_private) = (Vec::new(), None, false);
    let mut is_in_string = false;
    for line in text.lines() {
        if (line.matches("'''").count() + line.matches("\"\"\"").count()) % 2 == 1 {
            is_in_string = !is_in_string;
        }
        if line.starts_with('#') {
            comment = comment_text(line);
            continue;
        }
        if line.starts_with('[') {
            is_private |= line.contains("private");
            continue;
        }
        if let Some((head, rest)) = line.split_once(':')
            && !is_in_string
            && !is_private
            && !rest.starts_with('=')
            && head.starts_with(|c: char| c.is_alphabetic() || c == '@')
        {
            let mut words = head.trim_start_matches('@').split_whitespace();
            if let Some(name) = words.next().filter(|name| !name.starts_with('_'))
                && words.all(|parameter| parameter.contains('=') || parameter.starts_with('*'))
            {
                tasks.push(described_task(name, comment));
            }
        }
        (comment, is_private) = (None, false);
    }
    tasks
}

/// The tasks outside any namespace.
pub(crate) fn rake_tasks(text: &str) -> Vec<Task> {
    let (mut tasks, mut description) = (Vec::new(), None);
    for line in text.lines() {
        if let Some(rest) = line.strip_prefix("desc ") {
            description = quoted(rest);
            continue;
        }
        let (rest, usual_name) = if let Some(rest) = line.strip_prefix("Rake::TestTask.new") {
            (rest, "test")
        } else if let Some(rest) = line.strip_prefix("RSpec::Core::RakeTask.new") {
            (rest, "spec")
        } else if let Some(rest) = line.strip_prefix("task ") {
            (rest, "default")
        } else {
            description = None;
            continue;
        };
        let argument = rest.trim_start_matches(['(', ' ']);
        let bare = argument.trim_start_matches([':', '"', '\'']);
        let (word, after) = bare.split_at(
            bare.find(|c: char| !c.is_alphanumeric() && !"_-:".contains(c)).unwrap_or(bare.len()),
        );
        let is_literal =
            (bare.len() < argument.len() || word.ends_with(':')) && !after.starts_with('#');
        let name = match word {
            _ if is_literal => word.trim_end_matches(':'),
            "" | "do" => usual_name,
            _ => continue,
        };
        if name != "default" {
            tasks.push(described_task(name, description));
        }
        description = None;
    }
    tasks
}

/// The first string literal in a line of Ruby.
pub(super) fn quoted(text: &str) -> Option<&str> {
    let start = text.find(['"', '\''])?;
    Some(text[start + 1..].split_once(&text[start..=start])?.0)
}

fn tasks_in_table(table: &Value, description_key: &str, hidden_key: &str) -> Vec<Task> {
    let task = |(name, task): (&String, &Value)| {
        let script = string(task).or_else(|| string(&task["run"])).map(Explanation::Script);
        let explanation = string(&task[description_key]).map(Explanation::Words).or(script);
        Task { name: name.clone(), explanation }
    };
    entries(table).filter(|(_, task)| task[hidden_key] != true).map(task).collect()
}

/// The tasks that are executable files, whose path is their name.
fn mise_file_tasks(root: &Place<'_>) -> Vec<Task> {
    const MAX_FILES: usize = 100;
    let mut tasks = Vec::new();
    for folder in MISE_TASK_FOLDERS {
        for path in root.files.below(folder).take(MAX_FILES) {
            let name = path[folder.len()..].trim_end_matches("/_default").replace('/', ":");
            if root.files.is_executable(path)
                && let Some(script) = root.read(path)
            {
                let header = script.lines().find_map(|it| it.strip_prefix("#MISE description"));
                tasks.push(described_task(name.trim_end_matches(".sh"), header.and_then(quoted)));
            }
        }
    }
    tasks
}

fn comment_text(line: &str) -> Option<&str> {
    let text = line.trim_start_matches('#').trim();
    if text.starts_with(char::is_alphanumeric) { Some(text) } else { None }
}

fn described_task(name: &str, description: Option<&str>) -> Task {
    let explanation = description.map(|text| Explanation::Words(text.to_owned()));
    Task { name: name.to_owned(), explanation }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tasks_that_can_be_typed_are_found() {
        let expected = [described_task("build", Some("Builds")), described_task("test", None)];
        let makefile = "A := b:c\nB = c:d\n# Builds\n.PHONY: build\nbuild: a.o\n\techo a: b\n\
            a.o %.c: x\ntest: A=1\ntest:\ndefine help\nusage: x\nendef\nifdef CI\nci:\nendif\n";
        assert_eq!(make_targets(makefile), expected);
        let justfile = "set shell := ['sh']\n# Builds\n[unix]\n@build mode='dev':\n  a: b\n\n\
            test *flags: build\ndeploy host:\n[private]\nhelper:\n_other:\n";
        assert_eq!(just_recipes(justfile), expected);
        let rakefile = "task default: :test\ndesc 'Builds'\ntask :build do\nend\n\
            Rake::TestTask.new do |t|\nend\nnamespace :db do\n  task :seed\nend\ntask name do\n";
        assert_eq!(rake_tasks(rakefile), expected);
    }
}
