//! `ai-governor config`.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use runecho_host::HOSTS;
use runecho_host::install::{Extras, Plan};
use runecho_workspace::config::{self, SettingName, SettingValue, SettingsEdit, Source};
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
        /// Its value; separate the items of a list by commas
        #[arg(allow_negative_numbers = true)]
        value: String,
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
    #[arg(long)]
    user: bool,
    /// Use this project's .ai/config.yaml
    #[arg(long)]
    project: bool,
}

impl FileChoice {
    fn open(&self, workspace: &Workspace) -> Result<SettingsEdit> {
        if self.project {
            let project = workspace.project().if_any();
            SettingsEdit::of_project(project.context(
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
            change(env, &SettingName::new(key), Some(value), file, args.json)?;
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
    say(entry_table(&config.entries()))?;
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
        ([], _) => say("none"),
        ([entry], false) if json => say_json(entry),
        ([entry], false) => say(runecho_privacy::printable(&entry.shown_value())),
        _ => say(entry_table(&entries)),
    }
}

/// Sets `name` to the `typed` value or, with none, takes it out of the file.
fn change(
    env: &Environment,
    name: &SettingName,
    typed: Option<&str>,
    file: &FileChoice,
    json: bool,
) -> Result<()> {
    ensure!(
        !env.is_agent_session,
        "an agent session cannot change the settings; run this in your own terminal"
    );
    let workspace = &Workspace::around(env);
    let mut edit = file.open(workspace)?;
    let (path, found) = (terminal::short_path(env, edit.path()), edit.values(name)?);
    if let Some(typed) = typed {
        let guard = edit.set_typed(name, typed)?.guard;
        ensure_guard_accepts(workspace, guard)?;
    } else if found.is_empty() {
        // A misspelt name that is in the file can be taken out, so only now is it checked.
        name.ensure_is_known()?;
    } else {
        edit.set(name, None)?;
    }

    let written = edit.values(name)?;
    let was_installed_as_set = pending_installation(env).is_ok_and(|it| it.actions.is_empty());
    if typed.is_some() || !found.is_empty() {
        edit.save()?;
    }
    match written.first() {
        entry if json => {
            let value = entry.map(|entry| &entry.value);
            say_json(&json!({"key": name.to_string(), "value": value, "file": path}))?;
        }
        Some(entry) => say(format_args!("Set {name} to {} in {path}", entry.shown_value()))?,
        None if found.is_empty() => say(format_args!("{name} is not set in {path}"))?,
        None => say(format_args!("Removed {name} from {path}"))?,
    }

    let workspace = &workspace.reopened();
    terminal::warn_of_settings(workspace);
    warn_of_untrusted(workspace);
    for entry in workspace.config().entries_named(name) {
        if entry.source == Source::Project && !file.project {
            let value = entry.shown_value();
            warn(format_args!("in this project, .ai/config.yaml sets `{}` to {value}", entry.key));
        }
    }
    update_installation(env, was_installed_as_set)
}

/// Fails if the one value in `changed` would have no effect, as with a rule that does not exist.
fn ensure_guard_accepts(workspace: &Workspace, mut changed: config::GuardSettings) -> Result<()> {
    let present = &workspace.settings().guard;
    // A rule of the user's own is written one field at a time, so what it lacks is only a warning.
    changed.custom.clone_from(&present.custom);
    let known = runecho_guard::settings_problems(&config::GuardSettings {
        custom: present.custom.clone(),
        ..Default::default()
    });
    match runecho_guard::settings_problems(&changed).into_iter().find(|it| !known.contains(it)) {
        Some(problem) => bail!("nothing was changed, since {problem}"),
        None => Ok(()),
    }
}

/// Returns what the hosts that have RunEcho lack under the present settings.
fn pending_installation(env: &Environment) -> Result<Plan> {
    let mut hosts = HOSTS.to_vec();
    hosts.retain(|host| host.is_installed(env));
    Plan::install(env, &hosts, Extras::default())
}

/// Installs what a changed setting needs in the hosts, as lean mode and steering do.
///
/// If they were out of date before, that is not this command's to mend.
fn update_installation(env: &Environment, was_installed_as_set: bool) -> Result<()> {
    if !was_installed_as_set {
        warn(
            "the installed hooks are not those of these settings; run `ai-governor install --apply`",
        );
        return Ok(());
    }
    let plan = pending_installation(env)?;
    plan.apply()?;
    plan.actions.iter().for_each(note);
    if !plan.actions.is_empty() {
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

fn entry_table(entries: &[SettingValue]) -> String {
    let header = ["SETTING", "VALUE", "FROM"].map(str::to_owned);
    let row =
        |entry: &SettingValue| [entry.key.clone(), entry.shown_value(), entry.source.to_string()];
    table([header].into_iter().chain(entries.iter().map(row)))
}
