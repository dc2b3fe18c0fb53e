//! What installing or uninstalling would change.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_hook::{Hook, claude};
use runecho_workspace::Lock;
use runecho_workspace::config::Environment;
use runecho_workspace::file::{self, MAX_TEXT_BYTES};

use crate::install::host::{HostConfig, quote};
use crate::install::settings_file::{Entry, SettingsFile};
use crate::install::wrappers::{self, Owner};
use crate::install::{Action, Hosts, backup, mcp_entry, opencode, shipped};

#[derive(Debug)]
pub struct Plan {
    config_dir: PathBuf,
    /// In an order that leaves a working set-up if it is cut short.
    pub actions: Vec<Action>,
    /// What is not installed, since the user has something of their own in its place.
    pub passed_over: Vec<String>,
    /// `settings.json` as the plan found it.
    settings: Option<(PathBuf, Option<String>)>,
}

/// What is installed only on request. Once there, it stays until RunEcho is uninstalled.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extras {
    pub status_line: bool,
}

impl Plan {
    pub fn install(env: &Environment, hosts: Hosts, extras: Extras) -> Result<Self> {
        let host = HostConfig::of(env)?;
        let mut plan = if hosts == Hosts::Opencode {
            Self::empty(&host)
        } else {
            Self::install_in_claude(env, extras)?
        };
        shipped::plan_skills(&host, &mut plan);
        if hosts != Hosts::Claude {
            shipped::plan_files(
                opencode::dir(env)?,
                opencode::files(env, &shipped::wanted_skills(env))?,
                &mut plan,
            );
        }
        Ok(plan)
    }

    /// The skills are both hosts', and stay as long as one of them does.
    pub fn uninstall(env: &Environment, hosts: Hosts) -> Result<Self> {
        let host = HostConfig::of(env)?;
        let mut plan = if hosts == Hosts::Opencode {
            Self::empty(&host)
        } else {
            Self::uninstall_from_claude(env)?
        };
        if hosts != Hosts::Claude {
            shipped::plan_removal(
                opencode::dir(env)?,
                opencode::files(env, &shipped::skills())?,
                &mut plan,
            );
        }
        let is_other_left = match hosts {
            Hosts::Claude => Hosts::has_opencode(env),
            Hosts::Opencode => Hosts::has_claude(env),
            Hosts::Both => false,
        };
        if !is_other_left {
            shipped::plan_removal(host.dir, shipped::skills(), &mut plan);
        }
        Ok(plan)
    }

    fn install_in_claude(env: &Environment, extras: Extras) -> Result<Self> {
        let host = HostConfig::of(env)?;
        let (mut plan, settings) = Self::begin(&host)?;
        // A copy of the Go release's script may have been edited. A link loses nothing.
        for path in wrappers::installed(&host) {
            if wrappers::owner(&path) == Owner::GoRelease && !path.is_symlink() {
                let text = fs_err::read_to_string(&path)?;
                plan.actions
                    .push(Action::BackUp { path: path.with_added_extension("go-release"), text });
            }
        }
        for hook in Hook::ALL {
            let (path, text) = (wrappers::path(&host, hook), wrappers::text(hook, &env.bin_dir)?);
            ensure!(
                wrappers::owner(&path) != Owner::User,
                "{} is in the way; rename it",
                path.display()
            );
            if fs_err::read(&path).ok().is_none_or(|found| found != text.as_bytes()) {
                plan.actions.push(Action::WriteWrapper { path, text });
            }
        }
        let before = settings.entries();
        let mut wanted = wanted_entries(&host)?;
        match before.iter().find(|entry| entry.is_status_line()).map(|entry| is_ours(&host, entry))
        {
            Some(false) if extras.status_line => {
                plan.passed_over.push("the status line is your own and stays as it is".to_owned());
            }
            Some(false) => {}
            None if !extras.status_line => {}
            _ => wanted.push(Entry::status_line(format!(
                "{} statusline",
                quote(&env.bin_dir.join("ai-governor"))?
            ))),
        }
        settings.replace(|entry| is_ours(&host, entry), &wanted);
        plan.rewrite_settings(&before, &settings);

        let current = Hook::ALL.map(|hook| wrappers::path(&host, hook));
        let leftovers =
            wrappers::installed(&host).into_iter().filter(|path| !current.contains(path));
        plan.actions.extend(leftovers.map(Action::Remove));
        shipped::plan_install(&host, &mut plan);
        mcp_entry::plan(env, Some(env.bin_dir.join(mcp_entry::BINARY)), &mut plan);
        Ok(plan)
    }

    fn uninstall_from_claude(env: &Environment) -> Result<Self> {
        let host = HostConfig::of(env)?;
        let (mut plan, settings) = Self::begin(&host)?;
        let (before, installed_text) = (settings.entries(), settings.text());
        let is_this_release = |script: &PathBuf| wrappers::owner(script) != Owner::GoRelease;
        let was_added = |entry: &&Entry| {
            is_ours(&host, entry)
                && host.script_of(&entry.command).as_ref().is_none_or(is_this_release)
        };
        let ours: Vec<_> = before.iter().filter(was_added).cloned().collect();
        settings.replace(|entry| ours.contains(entry), &[]);

        // Adding an entry can reflow its neighbours. If installing into a backup gives today's
        // file, nothing else has changed since, and that backup is the exact way back.
        let is_way_back = |text: &str| {
            SettingsFile::parse(text).is_ok_and(|earlier| {
                let was_clean = !earlier.entries().iter().any(|entry| is_ours(&host, entry));
                earlier.replace(|_| false, &ours);
                !ours.is_empty() && was_clean && earlier.text() == installed_text
            })
        };
        let (path, _) = plan.settings.clone().unwrap_or_default();
        if let Some((backup, text)) =
            backup::all(host.dir).into_iter().find(|it| is_way_back(&it.1))
        {
            let changes = describe(&before, &settings.entries());
            plan.actions
                .extend([Action::WriteSettings { path, text, changes }, Action::Remove(backup)]);
        } else if is_way_back("") && !host.settings_path().is_symlink() {
            plan.actions.push(Action::Remove(path));
        } else {
            plan.rewrite_settings(&before, &settings);
        }
        plan.actions.extend(
            wrappers::installed(&host).into_iter().filter(is_this_release).map(Action::Remove),
        );
        shipped::plan_uninstall(&host, &mut plan);
        mcp_entry::plan(env, None, &mut plan);
        Ok(plan)
    }

    pub fn apply(&self) -> Result<()> {
        if self.actions.is_empty() {
            return Ok(());
        }
        fs_err::create_dir_all(&self.config_dir)?;
        let _lock = Lock::on_folder(&self.config_dir)?;
        if let Some((path, planned_for)) = &self.settings {
            ensure!(
                read(path)? == *planned_for,
                "{} has just changed; run this again",
                path.display()
            );
        }
        self.actions.iter().try_for_each(Action::apply)?;
        // This succeeds only if uninstalling has left the folder empty.
        let _ = std::fs::remove_dir(self.config_dir.join("hooks"));
        Ok(())
    }

    fn begin(host: &HostConfig<'_>) -> Result<(Self, SettingsFile)> {
        let (path, text, settings) = open_settings(host)?;
        Ok((Self::in_folder(host.dir, Some((path, text))), settings))
    }

    fn empty(host: &HostConfig<'_>) -> Self {
        Self::in_folder(host.dir, None)
    }

    pub(crate) fn in_folder(dir: &Path, settings: Option<(PathBuf, Option<String>)>) -> Self {
        Self { config_dir: dir.to_owned(), actions: Vec::new(), passed_over: Vec::new(), settings }
    }

    fn rewrite_settings(&mut self, before: &[Entry], settings: &SettingsFile) {
        let old_text = self
            .settings
            .clone()
            .and_then(|(_, text)| text)
            .filter(|_| !describe(before, &settings.entries()).is_empty());
        self.actions.extend(
            old_text.map(|text| Action::BackUp { path: backup::next_path(&self.config_dir), text }),
        );
        self.write_settings(before, settings);
    }

    pub(crate) fn write_settings(&mut self, before: &[Entry], settings: &SettingsFile) {
        let (changes, (path, _)) =
            (describe(before, &settings.entries()), self.settings.clone().unwrap_or_default());
        self.actions.extend((!changes.is_empty()).then(|| Action::WriteSettings {
            path,
            text: settings.text(),
            changes,
        }));
    }
}

/// The real file behind `settings.json`, its text if it exists, and its contents.
pub(crate) fn open_settings(
    host: &HostConfig<'_>,
) -> Result<(PathBuf, Option<String>, SettingsFile)> {
    let link = host.settings_path();
    let path = match fs_err::read_link(&link) {
        Ok(target) => link.canonicalize().unwrap_or_else(|_| host.dir.join(target)),
        Err(_) => link,
    };
    open_file(path)
}

pub(crate) fn open_file(path: PathBuf) -> Result<(PathBuf, Option<String>, SettingsFile)> {
    let untouched = || format!("{} was left untouched; fix it and try again", path.display());
    let text = read(&path).with_context(untouched)?;
    let settings =
        SettingsFile::parse(text.as_deref().unwrap_or_default()).with_context(untouched)?;
    Ok((path, text, settings))
}

pub(crate) fn entries_for(host: &HostConfig<'_>, hook: Hook) -> Result<Vec<Entry>> {
    let command = host.command_for(&wrappers::path(host, hook))?;
    let entry = |registration: claude::Registration| Entry {
        event: registration.event.to_owned(),
        matcher: registration.matcher.map(str::to_owned),
        command: command.clone(),
        timeout: Some(registration.timeout_seconds.into()),
    };
    Ok(claude::registrations(hook).into_iter().map(entry).collect())
}

pub(crate) fn is_ours(host: &HostConfig<'_>, entry: &Entry) -> bool {
    if entry.is_status_line() {
        let words = shlex::split(&entry.command).unwrap_or_default();
        return matches!(&words[..], [program, command] if Path::new(program).ends_with("ai-governor") && command == "statusline");
    }
    host.script_of(&entry.command).is_some_and(|script| wrappers::is_ours(&script))
}

fn wanted_entries(host: &HostConfig<'_>) -> Result<Vec<Entry>> {
    let entries: Result<Vec<_>> = Hook::everywhere().map(|hook| entries_for(host, hook)).collect();
    Ok(entries?.concat())
}

/// Not decoded, since an edit keeps every other byte.
fn read(path: &Path) -> Result<Option<String>> {
    let bytes = file::read_bytes(path, MAX_TEXT_BYTES)?;
    bytes.map(String::from_utf8).transpose().context("not UTF-8 text; save the file as UTF-8")
}

fn describe(before: &[Entry], after: &[Entry]) -> Vec<String> {
    let surplus = |sign, these: &[Entry], those: &[Entry]| {
        let mut those = those.to_vec();
        let unmatched = these.iter().filter(|entry| {
            those.iter().position(|other| other == *entry).map(|at| those.remove(at)).is_none()
        });
        unmatched
            .map(|entry| format!("{sign} {}: {}", entry.event, entry.command))
            .collect::<Vec<_>>()
    };
    [surplus('-', before, after), surplus('+', after, before)].concat()
}
