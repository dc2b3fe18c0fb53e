//! Runs each page's examples in order, in a sandbox of its own.
//!
//! An `sh` block must succeed. In a `console` block, each `$ ` line must print what follows it, and
//! fail if that has an `error:`. There `…` stands for any text or, on a line of its own, any lines.
//! A block whose fence ends in `file=PATH` is saved there.

use std::path::PathBuf;

use rayon::prelude::*;
use regex_lite::Regex;

use super::page::{Block, Page};
use super::{assert_none, scenes};
use crate::support::{Ran, Sandbox, checkout, run_as_person};

/// How the lines start that cannot run in a sandbox, and why. `usage` still checks their flags.
const NOT_RUN: &[(&str, &str)] = &[
    ("bash ", "is the installer, which builds a release or needs an archive"),
    ("shasum ", "needs a release archive"),
    ("tar ", "needs a release archive"),
    ("cargo ", "builds"),
    ("uv ", "needs a wheel"),
    ("tests/", "builds, and fetches packages"),
    ("claude", "needs a host"),
    ("ai-pipeline orchestrate ", "needs a host"),
    ("ai-pipeline exec ", "needs a host"),
    ("ai-provenance serve", "is a server, and runs until it is stopped"),
    ("runecho dashboard", "is the same server"),
    ("ai-provenance otlp ", "needs a collector"),
    ("ai-task github ", "needs a remote"),
    ("runecho task github ", "needs a remote"),
];

/// The guide from whose end the others go on.
const FIRST_GUIDE: &str = "docs/getting-started.md";

/// What the manual writes for the home folder, and for the id of the last request for approval.
const HOME: &str = "/home/me";
const APPROVAL_ID: &str = "3f9a61c07e";

/// Each example has a shell of its own, which starts in the folder where the last one ended.
const PRELUDE: &str = r#"
set -eo pipefail
exec 2>&1
cd "$(cat ~/.folder)"
trap 'printf %s "$PWD" >~/.folder' EXIT
"#;

#[test]
fn every_example_runs_and_prints_what_its_page_shows() {
    let pages = Page::manual();
    assert_none(pages.par_iter().filter_map(|page| follow(page).err()).collect::<Vec<_>>());
}

#[test]
fn every_line_that_is_excused_is_in_the_manual() {
    let pages = Page::manual();
    let scripts: Vec<_> = pages.iter().flat_map(|page| &page.blocks).flat_map(steps).collect();
    let is_used = |start| scripts.iter().any(|step| starts_with(&step.script, start));
    let unused = NOT_RUN.iter().filter(|(start, _)| !is_used(start));
    assert_none(unused.map(|(start, why)| format!("no example needs: `{start}` {why}")));
}

#[test]
fn a_wrong_example_is_noticed() {
    for (language, text, is_right) in [
        ("sh", "cd src\nclaude\ntest -f cart.py", true),
        ("sh", "false\ntrue", false),
        ("bash", "false | cat", false),
        ("console", "$ printf 'a  b\\nc\\nd\\n'\na …\n…\n$ true", true),
        ("yaml file=.ai/config.yaml", "governor.turn: []", false),
        ("console", "$ echo a b\na", false),
        ("console", "$ printf 'a\\nb\\n'\n…b", false),
        ("console", "$ echo a", false),
        ("console", "$ echo a; false\na", false),
        ("console", "$ echo error: a; false\nerror: a", true),
        ("console", "$ echo error: a\nerror: a", false),
    ] {
        let outcome = follow(&Page::parse("page", &format!("```{language}\n{text}\n```")));
        assert_eq!(outcome.is_ok(), is_right, "{text}: {outcome:?}");
    }
}

/// Stops at the first example that is wrong, since later ones build on it.
fn follow(page: &Page) -> Result<(), String> {
    if page.blocks.iter().all(|block| block.file.is_none() && steps(block).is_empty()) {
        return Ok(());
    }
    let (sandbox, folder) = scenes::set(page);
    let mut reader = Reader { sandbox, folder, approval_id: APPROVAL_ID.to_owned() };
    if page.is_guide() && page.path != FIRST_GUIDE {
        let first = std::fs::read_to_string(checkout(FIRST_GUIDE)).unwrap();
        reader.follow(&Page::parse(FIRST_GUIDE, &first))?;
    }
    reader.follow(page)
}

struct Step {
    script: String,
    shown: Option<String>,
}

fn steps(block: &Block) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in block.text.split_inclusive('\n') {
        match (&*block.language, steps.last_mut(), line.strip_prefix("$ ")) {
            ("sh" | "bash" | "shell", Some(step), _)
                if !is_excused(&step.script) && !is_excused(line) =>
            {
                step.script.push_str(line);
            }
            ("sh" | "bash" | "shell", ..) => steps.push(Step { script: line.into(), shown: None }),
            ("console", _, Some(command)) => {
                steps.push(Step { script: command.into(), shown: Some(String::new()) });
            }
            ("console", step, None) => {
                step.expect("a console block starts with `$ `")
                    .shown
                    .as_mut()
                    .unwrap()
                    .push_str(line);
            }
            _ => {}
        }
    }
    steps
}

fn is_excused(line: &str) -> bool {
    NOT_RUN.iter().any(|(start, _)| starts_with(line, start))
}

/// `claude` does not excuse `claude-profile`.
fn starts_with(line: &str, start: &str) -> bool {
    line.strip_prefix(start).is_some_and(|rest| !rest.starts_with('-') || start.ends_with(' '))
}

/// Someone who types a page into one terminal.
struct Reader {
    sandbox: Sandbox,
    folder: PathBuf,
    approval_id: String,
}

impl Reader {
    fn follow(&mut self, page: &Page) -> Result<(), String> {
        for block in &page.blocks {
            if let Some(file) = &block.file {
                self.save(file, &block.text).map_err(|why| format!("{}: {why}", page.path))?;
            }
            for step in steps(block) {
                if is_excused(&step.script) {
                    scenes::stand_in(&page.path, &step.script, &self.sandbox);
                } else {
                    self.take(&step)
                        .map_err(|why| format!("{}:\n{}{why}", page.path, step.script))?;
                }
            }
        }
        Ok(())
    }

    /// A wrong setting fails no command, so it is looked for here.
    fn save(&self, file: &str, text: &str) -> Result<(), String> {
        let in_home = file.strip_prefix("~/").map(|rest| self.sandbox.home.join(rest));
        self.sandbox.write(in_home.unwrap_or(self.folder.join(file)), text);
        let config = self.sandbox.run(&["ai-governor", "config", "--json"]).json();
        match &config["problems"].as_array().unwrap()[..] {
            [] => Ok(()),
            problems => Err(format!("{problems:?}")),
        }
    }

    fn take(&mut self, step: &Step) -> Result<(), String> {
        let shown = step.shown.as_deref();
        let is_asked = shown.is_some_and(|it| it.contains("[y/N]"));
        let ran = self.run(&step.script.replace(APPROVAL_ID, &self.approval_id), is_asked);
        let printed = self.as_in_the_manual(&ran.stdout);
        let should_fail = shown.is_some_and(|it| it.lines().any(|it| it.starts_with("error:")));
        if (ran.code == Some(0)) == should_fail {
            Err(format!("exited with {:?}, and printed:\n{printed}", ran.code))
        } else if shown.is_some_and(|shown| !matches(shown, &printed)) {
            Err(format!("printed:\n{printed}"))
        } else {
            Ok(())
        }
    }

    /// A question is answered with yes, on a terminal.
    fn run(&mut self, script: &str, is_asked: bool) -> Ran {
        let Self { sandbox, folder, .. } = self;
        let (file, last_folder) = (sandbox.home.join(".example"), sandbox.home.join(".folder"));
        sandbox.write(&last_folder, folder.to_str().unwrap());
        sandbox.write(&file, format!("{PRELUDE}{script}"));
        let ran = if is_asked {
            let ran = sandbox.at_terminal("bash ~/.example", "YES\n");
            // The terminal echoes the answer when it is typed, which may be in the middle of a line.
            Ran { stdout: ran.stdout.replacen("YES\r\n", "", 1), ..ran }
        } else {
            run_as_person(sandbox.command("bash").arg(file))
        };
        *folder = sandbox.read(last_folder).into();
        ran
    }

    fn as_in_the_manual(&mut self, printed: &str) -> String {
        if let Some(id) = Regex::new(r"\b[0-9a-f]{10}\b").unwrap().find(printed) {
            id.as_str().clone_into(&mut self.approval_id);
        }
        let home = self.sandbox.home.to_str().unwrap();
        printed.replace(home, HOME).replace(&self.approval_id, APPROVAL_ID)
    }
}

/// Blank lines and the width of columns do not count.
fn matches(shown: &str, printed: &str) -> bool {
    let lines = |text: &str| -> Vec<String> {
        let words = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        words.filter(|it| !it.is_empty()).map(|it| it.join(" ") + "\n").collect()
    };
    let pattern = |line: String| match &*line {
        "…\n" => "(?:.*\n)*".to_owned(),
        line => regex_lite::escape(line).replace('…', ".*"),
    };
    let pattern: String = lines(shown).into_iter().map(pattern).collect();
    Regex::new(&format!("^{pattern}$")).unwrap().is_match(&lines(printed).concat())
}
