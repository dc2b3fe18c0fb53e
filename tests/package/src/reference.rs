//! The pages of `docs/reference` that are made from the code.

use std::fmt::Write;

use clap::Command;
use runecho_workspace::config::{self, DescribedSetting, GuardSettings};
use runecho_workspace::programs::SHORTCUTS;
use serde_json::Value;

use crate::{every_command, with_subcommands};

const NOTICE: &str = "<!-- This page is generated. Change the code or tests/package/pages, and run \
                      `UPDATE_EXPECT=1 tests/run help::`. -->\n\n";

/// Returns each generated file's name in `docs/reference`, with its text.
pub fn generated_pages() -> [(&'static str, String); 4] {
    [
        ("commands.md", NOTICE.to_owned() + &commands()),
        ("settings.md", NOTICE.to_owned() + &settings()),
        ("guard-rules.md", NOTICE.to_owned() + &guard_rules()),
        ("config.schema.json", schema()),
    ]
}

pub(crate) fn schema() -> String {
    format!("{:#}\n", config::json_schema())
}

fn commands() -> String {
    let mut page = include_str!("../pages/commands.md").to_owned();
    page.push_str("\n| Program | What it is for |\n|---|---|\n");
    for binary in runecho_cli::commands() {
        let (name, about) = (binary.get_name(), binary.get_about().cloned().unwrap_or_default());
        let _ = writeln!(page, "| [`{name}`](#{name}) | {about} |");
    }
    page.push_str(&help_section(with_subcommands(runecho_cli::link_command()).remove(0)));
    page.push_str("\n| Command | Leads to |\n|---|---|\n");
    for shortcut in SHORTCUTS {
        let words: Vec<_> = shortcut.words().collect();
        let (shown, anchor) = (words.join(" "), words.join("-"));
        let _ = writeln!(page, "| `runecho {}` | [`{shown}`](#{anchor}) |", shortcut.name);
    }
    page.extend(every_command().into_iter().map(help_section));
    let script = include_str!("../../../install.sh");
    let usage = script.split("EOF").nth(1).expect("the script has its usage in a here-document");
    let _ = write!(page, "\n## install.sh\n\n```text{}```\n", usage.trim_start_matches('\''));
    page
}

fn help_section(mut command: Command) -> String {
    let words = command.get_bin_name().unwrap_or_default().to_owned();
    let level = if words.contains(' ') { "###" } else { "##" };
    // `--help` has the long layout only where there is more to say than with `-h`.
    let has_more = command.get_long_about().is_some()
        || command.get_arguments().any(|arg| arg.get_long_help().is_some());
    let help = if has_more { command.render_long_help() } else { command.render_help() };
    format!("\n{level} {words}\n\n```text\n{help}```\n")
}

fn settings() -> String {
    let mut page = include_str!("../pages/settings.md").to_owned();
    for section in config::described_sections() {
        let _ = write!(page, "\n## {}\n\n{}\n\n", section.name, section.description);
        page.push_str("| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n");
        for DescribedSetting { keys, description, accepts, default, .. } in section.settings {
            let default = match default {
                Value::Null => "none".to_owned(),
                Value::String(text) if text.is_empty() => "none".to_owned(),
                value => format!("`{}`", config::shown(&value)),
            };
            let name = keys.join(".");
            let _ = writeln!(page, "| `{name}` | {accepts} | {default} | {description} |");
        }
    }
    page
}

fn guard_rules() -> String {
    let mut page = include_str!("../pages/guard-rules.md").to_owned();
    page.push_str("\n| Rule | Verdict | Reason | Examples |\n|---|---|---|---|\n");
    for rule in runecho_guard::rules_in_force(&GuardSettings::default()) {
        let fits_a_cell = |example: &&&str| !example.contains(['|', '`', '\n']);
        let examples = rule.examples.iter().filter(fits_a_cell).take(4);
        let examples: Vec<_> = examples.map(|example| format!("`{example}`")).collect();
        let (id, verdict, reason) = (rule.id, rule.verdict, rule.reason);
        let _ = writeln!(page, "| `{id}` | {verdict} | {reason} | {} |", examples.join(", "));
    }
    page + "\n" + include_str!("../pages/guard-rules-in-detail.md")
}
