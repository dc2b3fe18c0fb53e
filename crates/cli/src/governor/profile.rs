//! `ai-governor profile`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Subcommand, ValueEnum};
use runecho_host::claude::ClaudeCode;
use runecho_host::claude::profiles::{Profile, Profiles, Shell};
use runecho_host::install::{Extras, Plan};
use runecho_workspace::{Environment, HostFacts};

use crate::terminal::{note, say, say_json, table, warn};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Add a profile or replace one, and install RunEcho in its folder
    Add {
        /// What to call it, such as work
        name: String,
        /// Claude Code's folder for it [default: ~/.claude-NAME]
        #[arg(long, value_name = "DIR")]
        config_dir: Option<PathBuf>,
        /// A shell command that prints its API key [default: none, so Claude Code's own login]
        #[arg(long, value_name = "CMD")]
        key_command: Option<String>,
        /// Its gateway [default: Anthropic]
        #[arg(long, value_name = "URL")]
        base_url: Option<String>,
    },
    /// List the profiles
    List {
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Forget a profile; its folder stays
    Remove {
        /// The profile's name
        name: String,
    },
    /// Print the claude-profile function, for your shell's start-up file
    Shell {
        /// The shell to write it for
        shell: ShellName,
    },
    /// Print the code that switches a shell to a profile; claude-profile runs this
    #[command(hide = true)]
    Env {
        /// The profile's name
        name: String,
        /// The shell to write it for
        #[arg(long, default_value = "bash")]
        shell: ShellName,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum ShellName {
    Bash,
    Zsh,
    Fish,
    #[value(alias = "pwsh")]
    Powershell,
}

pub(super) fn run(env: &Environment, command: Command) -> Result<ExitCode> {
    // A profile's command runs in the user's own shell, and its address gets their key.
    let is_change = matches!(command, Command::Add { .. } | Command::Remove { .. });
    ensure!(
        !is_change || env.is_person(),
        "an agent session or a script cannot change profiles; run this in your own terminal"
    );
    let profiles = Profiles::of(env)?;
    match command {
        Command::Add { name, config_dir, key_command, base_url } => {
            let profile = profiles.add(&name, Profile::new(config_dir, key_command, base_url))?;
            let plan = Plan::install(&profile.environment(env), &[&ClaudeCode], Extras::default())?;
            plan.apply()?;
            plan.passed_over.iter().for_each(warn);
            say(format_args!(
                "Added the profile {name}, with RunEcho installed. Switch to it with `claude-profile {name}`."
            ))?;
            note(
                "`ai-governor profile shell bash` (or zsh, fish, powershell) prints that function.",
            );
        }
        Command::List { json } => list(env, &profiles, json)?,
        Command::Remove { name } => {
            profiles.remove(&name)?;
            say(format_args!("Removed the profile {name}. Its folder is still there."))?;
        }
        Command::Shell { shell } => say(Shell::from(shell).function(&env.bin_dir)?)?,
        Command::Env { name, shell } => say(Shell::from(shell).switch_to(&profiles.get(&name)?)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn list(env: &Environment, profiles: &Profiles<'_>, json: bool) -> Result<()> {
    let all = profiles.all()?;
    if json {
        return say_json(&all);
    }
    let row = |(name, profile): (&String, &Profile)| {
        let folder = ClaudeCode.config_dir(&profile.environment(env));
        [
            format!("{} {name}", if folder == ClaudeCode.config_dir(env) { '*' } else { ' ' }),
            folder.unwrap_or_default().display().to_string(),
            profile.key_command.clone().unwrap_or_default(),
            profile.base_url.clone().unwrap_or_default(),
        ]
    };
    let header = ["  NAME", "FOLDER", "KEY COMMAND", "BASE URL"].map(str::to_owned);
    say(table([header].into_iter().chain(all.iter().map(row))))
}

impl From<ShellName> for Shell {
    fn from(name: ShellName) -> Self {
        match name {
            ShellName::Bash | ShellName::Zsh => Self::Posix,
            ShellName::Fish => Self::Fish,
            ShellName::Powershell => Self::PowerShell,
        }
    }
}
