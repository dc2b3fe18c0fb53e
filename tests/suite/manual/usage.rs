//! Holds each command that a page names, run or not, against the program's own `--help`.

use std::collections::HashMap;

use regex_lite::Regex;
use runecho_workspace::programs::{BINARIES, LINK};

use super::assert_none;
use super::page::Page;
use crate::support::{Sandbox, checkout, run};

const INSTALLER: &str = "install.sh";

#[test]
fn every_command_flag_and_skill_that_is_named_exists() {
    let mut help = Help::new();
    assert_none(Page::all().iter().flat_map(|page| help.mistakes_in(page)));
}

#[test]
fn what_does_not_exist_is_noticed() {
    let mut help = Help::new();
    for (markdown, wrong) in [
        ("`ai-task add Tax --verify 'make --all' [--json | --scope=GLOBS] | sort --unique`", None),
        ("`ai-pipeline exec PROMPT -- --model opus`, `/ai-cost ID`, `ai-work`", None),
        ("`ai-tasks list`", Some("ai-tasks")),
        ("`runecho task list --all`", Some("--all")),
        ("`/ai-governor`", Some("/ai-governor")),
        ("`ai-ir --json [root]`, `ai-ir history`", Some("history")),
        ("`ai-task gate open|shut`", Some("shut")),
        ("`ai-task list [--json | --stat S]`", Some("--stat")),
        ("`ai-task list && ai-ir log --status done`", Some("--status")),
        ("`eval \"$(ai-governor profile shells bash)\"`", Some("shells")),
        ("| `ai-task …` | Does |\n|---|---|\n| `next --all` | `other` |", Some("--all")),
        ("```sh\nbash release/install.sh --system   # or --user\n```", Some("--system")),
    ] {
        let mistakes = help.mistakes_in(&Page::parse("page", markdown));
        let found: Vec<_> = mistakes.iter().map(|it| it.split('`').nth(1).unwrap()).collect();
        assert_eq!(found, Vec::from_iter(wrong), "{markdown}");
    }
}

struct Help {
    sandbox: Sandbox,
    /// By a program's name and subcommands.
    texts: HashMap<Vec<String>, String>,
    program: Regex,
    word: Regex,
}

impl Help {
    fn new() -> Self {
        Self {
            sandbox: Sandbox::new(),
            texts: HashMap::new(),
            program: Regex::new(
                r"(?:^|[ (`])(?:(/?ai-[a-z-]+|runecho)|\S*(install\.sh))(?:[ `]|$)",
            )
            .unwrap(),
            word: Regex::new(r#"(?:'[^']*'|"[^"]*"|[^\s\[\]])+"#).unwrap(),
        }
    }

    fn mistakes_in(&mut self, page: &Page) -> Vec<String> {
        let lines = page.blocks.iter().flat_map(|block| block.text.lines());
        let mut mistakes = Vec::new();
        let spans = page.spans.iter().map(String::as_str).filter(|it| !it.starts_with("man "));
        for line in lines.chain(spans) {
            let programs =
                self.program.captures_iter(line).filter_map(|it| it.get(1).or(it.get(2)));
            for program in programs.collect::<Vec<_>>() {
                let words = self.arguments(&line[program.end()..]);
                let unknown = self.first_unknown(program.as_str(), &words);
                mistakes.extend(unknown.map(|it| format!("{}: no `{it}`, in: {line}", page.path)));
            }
        }
        mistakes
    }

    /// The words up to where another program's begin. A `|` before a flag is a synopsis's "or".
    fn arguments<'a>(&self, rest: &'a str) -> Vec<&'a str> {
        let rest = rest.split('`').next().unwrap();
        let words: Vec<_> = self.word.find_iter(rest).map(|it| it.as_str()).collect();
        let is_end = |at: &usize| match words[*at] {
            "|" => !words.get(at + 1).is_some_and(|next| next.starts_with('-')),
            word => ["&&", "||", ";", "--", "#"].contains(&word),
        };
        words[..(0..words.len()).find(is_end).unwrap_or(words.len())].to_vec()
    }

    fn first_unknown(&mut self, program: &str, words: &[&str]) -> Option<String> {
        if ![INSTALLER, LINK].contains(&program) && !BINARIES.contains(&program) {
            let is_skill = checkout("skills").join(program.trim_start_matches('/')).is_dir();
            return (!is_skill).then(|| program.to_owned());
        }
        let mut path = vec![program.to_owned()];
        let mut may_be_value = false;
        for word in words {
            let mut entered = None;
            for choice in word.split('|').map(|it| it.split('=').next().unwrap()) {
                let help = self.text(&path);
                let is_name = choice.starts_with(|c: char| c.is_ascii_lowercase())
                    && choice.chars().all(is_part_of_name);
                if choice.starts_with("--") {
                    if !help.split(|c| !is_part_of_name(c)).any(|it| it == choice) {
                        return Some(choice.to_owned());
                    }
                } else if is_name && has_subcommands(help) && !may_be_value {
                    // A word that is no subcommand is an error, or is taken for a folder.
                    let unchanged = [String::new(), help.to_owned()];
                    let longer = [&path[..], &[choice.to_owned()]].concat();
                    if unchanged.contains(&self.text(&longer).to_owned()) {
                        return Some(choice.to_owned());
                    }
                    entered = Some(longer);
                }
            }
            path = entered.unwrap_or(path);
            may_be_value = word.starts_with("--") && !word.contains('=');
        }
        None
    }

    fn text(&mut self, path: &[String]) -> &str {
        self.texts.entry(path.to_owned()).or_insert_with(|| {
            let is_installer = path[0] == INSTALLER;
            let mut command = self.sandbox.command(if is_installer { "bash" } else { &path[0] });
            command.args(is_installer.then(|| checkout(INSTALLER)));
            run(command.args(&path[1..]).arg("--help"), "").stdout
        })
    }
}

fn has_subcommands(help: &str) -> bool {
    help.contains("<COMMAND>\n") || help.contains("[COMMAND]\n")
}

fn is_part_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}
