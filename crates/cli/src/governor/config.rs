//! `ai-governor config`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use runecho_host::HOSTS;
use runecho_host::install::Plan;
use runecho_workspace::config::{
    self, RoutingMode, SettingName, SettingValue, Settings, SettingsEdit, Source,
};
use runecho_workspace::{Environment, Workspace, layout};
use serde_json::json;

use crate::flags;
use crate::terminal::{self, note, say, say_json, table, warn};

#[derive(clap::Args)]
#[group(id = "config")]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a value and write it to your settings; the file's comments and order are kept
    Set {
        /// The setting, such as budget.hard_cap_usd
        #[expect(clippy::doc_markdown, reason = "this is help text")]
        key: String,
        /// Its value; for a list, give all of its items, separated by commas
        #[arg(allow_negative_numbers = true)]
        value: Vec<String>,
        #[command(flatten)]
        file: FileChoice,
    },
    /// Print the value that is in force or, with --user or --project, the one in that file
    Get {
        /// A setting, or a section such as budget
        key: String,
        #[command(flatten)]
        file: FileChoice,
    },
    /// Take a setting out of your settings, so that its default applies again
    Unset {
        /// A setting, or a section such as budget
        key: String,
        #[command(flatten)]
        file: FileChoice,
    },
    /// Print the JSON Schema of a settings file, for your editor
    Schema,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct FileChoice {
    /// Use your own settings, which apply in every project; set and unset do so by default
    #[arg(long, alias = "global")]
    user: bool,
    /// Use this project's .ai/config.yaml
    #[arg(long)]
    project: bool,
}

impl FileChoice {
    fn open(&self, workspace: &Workspace) -> Result<SettingsEdit> {
        if self.project {
            let project = workspace.project().if_any();
            SettingsEdit::of_project(workspace.env(), project.context(
                "this folder is in no project; go to one, or leave out `--project` for your own settings",
            )?)
        } else {
            SettingsEdit::of_user(workspace.env())
        }
    }
}

pub(super) fn run(env: &Environment, args: &Args) -> Result<ExitCode> {
    match &args.command {
        None => list(env, args.json)?,
        Some(Command::Get { key, file }) => get(env, &SettingName::new(key), file, args.json)?,
        Some(Command::Set { key, value, file }) => {
            let (name, words) = SettingName::with_value(key, value);
            change(env, &name, Some(&words), file, args.json)?;
        }
        Some(Command::Unset { key, file }) => {
            change(env, &SettingName::new(key), None, file, args.json)?;
        }
        Some(Command::Schema) => say_json(&config::json_schema())?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list(env: &Environment, json: bool) -> Result<()> {
    let workspace = &terminal::open_workspace(env, None)?;
    let (project, config) = (workspace.project(), workspace.config());
    let user_file =
        env.user_config_dir.as_ref().map(|dir| dir.join(layout::CONFIG)).unwrap_or_default();
    let project_file = project.ai_dir().path(layout::CONFIG);
    if json {
        return say_json(&json!({
            "settings": config.entries(),
            "untrusted": config.untrusted,
            "problems": runecho_guard::all_settings_problems(workspace),
            "files": {"user": user_file.to_string_lossy(), "project": project_file.to_string_lossy()},
        }));
    }
    say(entry_table(&config.entries(), ""))?;
    note(format_args!("\nuser:    {}\nproject: {}", user_file.display(), project_file.display()));
    warn_of_untrusted(workspace);
    Ok(())
}

fn get(env: &Environment, name: &SettingName, file: &FileChoice, json: bool) -> Result<()> {
    name.ensure_is_known()?;
    let workspace = &Workspace::around(env);
    terminal::warn_of_settings(workspace);
    let entries = if file.user || file.project {
        file.open(workspace)?.values(name)?
    } else {
        workspace.config().entries_named(name)
    };
    match (&entries[..], name.is_section()) {
        (_, true) if json => say_json(&entries),
        ([], false) if json => say_json(&json!({"key": name.to_string(), "value": null})),
        (_, true) => say(entry_table(&entries, &format!("{name}."))),
        ([entry], false) if json => say_json(entry),
        ([entry], false) => say(runecho_privacy::printable(&entry.shown_value())),
        (_, false) => say("none"),
    }
}

/// Sets `name` to the `typed` value or, with none, takes it out of the file.
fn change(
    env: &Environment,
    name: &SettingName,
    typed: Option<&[String]>,
    file: &FileChoice,
    json: bool,
) -> Result<()> {
    ensure!(
        !env.is_agent_session,
        "an agent session cannot change the settings; run this in your own terminal"
    );
    let workspace = &Workspace::around(env);
    let mut edit = file.open(workspace)?;
    let full_path = edit.path().to_owned();
    let earlier = workspace.config().entries_named(name);
    // A file with a mistake may have lost a setting that its last good copy keeps in force.
    let was_set =
        !edit.values(name)?.is_empty() || earlier.iter().any(|entry| entry.source == edit.source());
    let path = terminal::short_path(env, &full_path);
    if let Some(typed) = typed {
        let changed = edit.set_typed(name, typed)?.guard;
        if let Some(why) =
            runecho_guard::objection_to_setting(&workspace.settings().guard, &changed)
        {
            bail!("nothing was changed, since {why}");
        }
    } else if was_set {
        edit.set(name, None)?;
    } else {
        // A misspelt name that is in the file can be taken out, so only now is it checked.
        name.ensure_is_known()?;
    }

    let written = edit.values(name)?;
    let was_installed_as_set = Plan::renewal(env).is_ok_and(|plan| plan.actions.is_empty());
    if typed.is_some() || was_set {
        edit.save()?;
    }
    match written.first() {
        entry if json => {
            let (value, file) = (&json!(entry)["value"], full_path.to_string_lossy());
            say_json(&json!({"key": name.to_string(), "value": value, "file": file}))?;
        }
        Some(entry) => say(format_args!("Set {name} to {} in {path}", entry.shown_value()))?,
        None if was_set => say(format_args!("Removed {name} from {path}"))?,
        None => say(format_args!("{name} is not set in {path}"))?,
    }

    let changed = &workspace.reopened();
    terminal::warn_of_settings(changed);
    warn_of_untrusted(changed);
    for entry in changed.config().entries_named(name) {
        if entry.source == Source::Project && !file.project {
            let value = entry.shown_value();
            warn(format_args!("in this project, .ai/config.yaml sets `{}` to {value}", entry.key));
        } else if typed.is_some() {
            warn_of_likely_slips(earlier.first(), &entry);
        }
    }
    update_installation(workspace, changed, was_installed_as_set)
}

/// Warns of a cap of 0, which is what a shell makes of `$30`, and of texts that a list has lost.
fn warn_of_likely_slips(before: Option<&SettingValue>, after: &SettingValue) {
    if after.key.starts_with("budget.") && after.value.as_f64() == Some(0.0) {
        warn(
            "a cap of 0 refuses every prompt; write an amount without `$`, or use `config unset` to have no cap",
        );
    }
    let kept = after.value.as_array().map(Vec::as_slice).unwrap_or_default();
    let items = before.and_then(|entry| entry.value.as_array()).into_iter().flatten();
    let dropped: Vec<_> =
        items.filter(|item| item.is_string() && !kept.contains(item)).cloned().collect();
    if !dropped.is_empty() {
        let dropped = config::shown(&dropped.into());
        warn(format_args!(
            "the list no longer has {dropped}; to add to a list, give all of its items"
        ));
    }
}

/// Installs what a changed setting needs in the hosts, as lean mode and steering do.
fn update_installation(
    before: &Workspace,
    after: &Workspace,
    was_installed_as_set: bool,
) -> Result<()> {
    let env = after.env();
    if !HOSTS.iter().any(|host| host.is_installed(env)) {
        let (before, after) = (before.settings(), after.settings());
        let steers = |settings: &Settings| settings.routing.mode == RoutingMode::Steer;
        if after.lean.enabled && !before.lean.enabled || steers(after) && !steers(before) {
            warn(
                "this takes effect only after `ai-governor install --apply`, and not with the plugin alone",
            );
        }
        return Ok(());
    }
    // What was out of date before is not this command's to mend.
    if !was_installed_as_set {
        warn("the hooks may not match your settings; run `ai-governor install --apply`");
        return Ok(());
    }
    let plan = Plan::renewal(env)?;
    plan.apply()?;
    if !plan.actions.is_empty() {
        plan.actions.iter().for_each(note);
        plan.passed_over.iter().for_each(warn);
        note("This takes effect in the next session.");
    }
    Ok(())
}

fn warn_of_untrusted(workspace: &Workspace) {
    for entry in &workspace.config().untrusted {
        warn(format_args!(
            "the project's `{}: {}` waits for `{} trust`",
            entry.key,
            entry.shown_value(),
            flags::typed_name("ai-governor")
        ));
    }
}

/// Returns a table of `entries`, and of the settings without a value whose names start with `prefix`.
fn entry_table(entries: &[SettingValue], prefix: &str) -> String {
    let row =
        |entry: &SettingValue| [entry.key.clone(), entry.shown_value(), entry.source.to_string()];
    let mut rows: Vec<_> = entries.iter().map(row).collect();
    for setting in config::described_sections().into_iter().flat_map(|section| section.settings) {
        let key = setting.keys.join(".");
        if setting.default.is_null()
            && key.starts_with(prefix)
            && rows.iter().all(|row| row[0] != key)
        {
            rows.push([key, "none".to_owned(), Source::Default.to_string()]);
        }
    }
    // A section's settings stay together.
    rows.sort_by(|a, b| a[0].split('.').next().cmp(&b[0].split('.').next()));
    table([["SETTING", "VALUE", "FROM"].map(str::to_owned)].into_iter().chain(rows))
}
