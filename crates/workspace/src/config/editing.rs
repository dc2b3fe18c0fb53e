//! Changes single values in a settings file, and keeps its comments, order and encoding.

use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use runecho_exec::platform::PermissionsExt;
use serde_json::Value;

use crate::config::last_good::LastGood;
use crate::config::layers::read_project_file;
use crate::config::leaf::{Leaf, values_in, with_leaf};
use crate::config::outline::Outline;
use crate::config::policy::{Permit, permit};
use crate::config::{Config, SettingName, SettingValue, Settings, Source};
use crate::file::{self, Durability, MAX_TEXT_BYTES, PRIVATE_MODE, Replacement};
use crate::{AiDir, Environment, Lock, Project, layout, text};

/// A settings file, with changes that are not saved yet.
pub struct SettingsEdit {
    path: PathBuf,
    owner: Owner,
    last_good: LastGood,
    found_bytes: Vec<u8>,
    text: String,
    removed: Vec<SettingName>,
}

/// Whose settings a file holds.
enum Owner {
    User { is_linked: bool },
    Project { ai_dir: AiDir, users_settings: Box<Settings>, objection_to_saving: Option<Error> },
}

impl SettingsEdit {
    /// Opens the user's settings, which need not exist.
    pub fn of_user(env: &Environment) -> Result<Self> {
        let folder = env.user_config_dir.as_ref().context("there is no home folder; set HOME")?;
        let link = folder.join(layout::CONFIG);
        // The file may be a link into the user's dotfiles.
        let is_linked = link.is_symlink();
        let last_good = LastGood::of(&env.state, &link);
        let path = if is_linked {
            link.canonicalize().with_context(|| {
                format!("{} is a link that leads nowhere; mend or remove it", link.display())
            })?
        } else {
            link
        };
        Self::open(path, Owner::User { is_linked }, last_good)
    }

    /// Opens the settings of `project`, which need not exist.
    pub fn of_project(env: &Environment, project: &Project) -> Result<Self> {
        let ai_dir = project.ai_dir().clone();
        let path = ai_dir.readable(layout::CONFIG)?;
        // A new file would lift the settings that are held for one that git has taken away.
        let objection_to_saving = read_project_file(project, &env.state).err();
        let last_good = LastGood::of(&env.state, &path);
        let users_settings = Box::new(Config::load(env, None).settings);
        Self::open(path, Owner::Project { ai_dir, users_settings, objection_to_saving }, last_good)
    }

    fn open(path: PathBuf, owner: Owner, last_good: LastGood) -> Result<Self> {
        let found_bytes = file::read_bytes(&path, MAX_TEXT_BYTES)?.unwrap_or_default();
        let text = text::decode(&found_bytes).with_context(|| unreadable(&path))?;
        Ok(Self { path, owner, last_good, found_bytes, text, removed: Vec::new() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn source(&self) -> Source {
        match self.owner {
            Owner::User { .. } => Source::User,
            Owner::Project { .. } => Source::Project,
        }
    }

    /// Returns what the file says of the setting `name`, or of the settings in the section `name`.
    pub fn values(&self, name: &SettingName) -> Result<Vec<SettingValue>> {
        let mut values = values_in(&self.text).with_context(|| unreadable(&self.path))?;
        values.retain(|keys, _| keys.starts_with(name.keys()));
        let entry = |(keys, value)| SettingValue::new(Leaf { keys, value }, self.source());
        Ok(values.into_iter().map(entry).collect())
    }

    /// Sets `name` to what a person has `typed`, if that is valid and this file may set it.
    ///
    /// Returns the default settings with that one value, for checks that only a feature can make.
    pub fn set_typed(&mut self, name: &SettingName, typed: &[String]) -> Result<Settings> {
        let leaf = name.read_value(typed)?;
        if let Owner::Project { users_settings, .. } = &self.owner {
            // A colleague may have the defaults.
            for before in [users_settings, &Settings::default()] {
                ensure!(
                    permit(before, &with_leaf(before, &leaf)?) != Permit::UserOnly,
                    "a project cannot set `{name}`; leave out `--project` to put it in your own settings"
                );
            }
        }
        self.set(name, Some(&leaf.value))?;
        with_leaf(&Settings::default(), &leaf)
    }

    /// Sets `name` to `value`. With none, the setting or the whole section is taken out of the file.
    pub fn set(&mut self, name: &SettingName, value: Option<&Value>) -> Result<()> {
        values_in(&self.text).with_context(|| unreadable(&self.path))?;
        self.text = edited(&self.text, name, value).with_context(|| {
            let path = self.path.display();
            format!("`{name}` cannot be changed safely in {path}; change it there by hand")
        })?;
        if value.is_none() {
            self.removed.push(name.clone());
        }
        Ok(())
    }

    /// Saves the changes, unless someone else has changed the file meanwhile.
    pub fn save(self) -> Result<()> {
        if let Owner::Project { objection_to_saving: Some(why), .. } = &self.owner {
            bail!("nothing was changed, since {why:#}");
        }
        let has_crlf = text::decode_keeping_line_ends(&self.found_bytes)?.contains("\r\n");
        let line_end = if has_crlf { "\r\n" } else { "\n" };
        let bytes = text::encode_like(&self.found_bytes, &self.text.replace('\n', line_end));
        let folder = self.path.parent().unwrap_or(&self.path);
        let _lock = if let Owner::Project { ai_dir, .. } = &self.owner {
            ai_dir.lock(layout::CONFIG)?
        } else {
            fs_err::create_dir_all(folder)?;
            Lock::on_folder(folder)?
        };
        ensure!(
            file::read_bytes(&self.path, MAX_TEXT_BYTES)?.unwrap_or_default() == self.found_bytes,
            "{} has just changed; run this again",
            self.path.display()
        );
        self.remove_from_last_good()?;
        match &self.owner {
            Owner::Project { ai_dir, .. } => {
                ai_dir.write(layout::CONFIG, Durability::Synced, &bytes)
            }
            Owner::User { is_linked: false } if self.text.is_empty() => {
                file::if_present(fs_err::remove_file(&self.path))?;
                Ok(())
            }
            Owner::User { .. } => {
                let mode =
                    self.path.metadata().map_or(PRIVATE_MODE, |it| it.permissions().mode() & 0o777);
                Replacement { staging: folder, mode, durability: Durability::Synced }
                    .write(&self.path, &bytes)
            }
        }
    }

    /// Keeps a mistake elsewhere in the file from bringing back what was removed.
    fn remove_from_last_good(&self) -> Result<()> {
        let mut copy = self.last_good.read().unwrap_or_default();
        for name in &self.removed {
            copy = edited(&copy, name, None).with_context(|| unreadable(&self.path))?;
        }
        if copy.is_empty() || self.text.is_empty() {
            return self.last_good.forget();
        }
        self.last_good.keep(&copy);
        Ok(())
    }
}

fn unreadable(path: &Path) -> String {
    format!("{} was left untouched; correct it and try again", path.display())
}

/// Returns `text` with `name` set to `value`, or without `name`.
///
/// Returns nothing unless that is the only change in the text's meaning and every comment is still there.
pub(super) fn edited(text: &str, name: &SettingName, value: Option<&Value>) -> Option<String> {
    let (keys, found) = (name.keys(), values_in(text).ok()?);
    let mut wanted = found.clone();
    wanted.retain(|other, _| !other.starts_with(keys));
    if let Some(value) = value {
        wanted.insert(keys.to_owned(), value.clone());
    }
    if wanted == found {
        return Some(text.to_owned());
    }

    let mut edited = text.to_owned();
    if let Some(value) = value {
        edited = Outline::of(text).ok()?.with_value(keys, value);
    } else {
        while let Some(shorter) = Outline::of(&edited).ok()?.without_first(keys) {
            if shorter.len() >= edited.len() {
                return None;
            }
            edited = shorter;
        }
    }
    let sorted_comments = |text| {
        let mut comments = Outline::of(text).ok()?.comments();
        comments.sort_unstable();
        Some(comments)
    };
    if values_in(&edited).ok()? != wanted || sorted_comments(&edited)? != sorted_comments(text)? {
        return None;
    }
    Some(edited)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edit(text: &str, name: &str, value: Option<Value>) -> Option<String> {
        let name = SettingName::new(name);
        match value {
            Some(value) => edited(text, &name, Some(&value)),
            None => edited(text, &name, None),
        }
    }

    #[test]
    fn a_value_that_is_set_and_put_back_leaves_the_text_as_it_was() {
        for (text, before) in [
            ("", None),
            ("# Only a comment\n", None),
            ("# Mine\nbudget:\n    hard_cap_usd: 5  # dollars\n", None),
            ("lean:\n  # Why not\n  enabled: false # yet\nrouting.mode: steer\n", Some(false)),
            ("lean:\n  break_tokens: 90000\n\n# Caps\nbudget.hard_cap_usd: 5\n", None),
            ("lean:\n  # enabled: true\nrouting.mode: steer\n", None),
            ("lean: {break_tokens: 90000}\n", None),
            ("lean.enabled: false\n", Some(false)),
            ("lean: {enabled: false}\n", Some(false)),
            ("---\n\"lean\":\n  'enabled': false\n", Some(false)),
            ("{\"budget\": {\"hard_cap_usd\": 5}}\n", None),
            ("lean.enabled: false\nlean:\n  enabled: false\n", Some(false)),
        ] {
            let on = edit(text, "lean.enabled", Some(true.into())).expect(text);
            assert_eq!(values_in(&on).unwrap()[SettingName::new("lean.enabled").keys()], true);
            assert_eq!(edit(&on, "lean.enabled", before.map(Value::from)).expect(&on), text);
        }
    }

    #[test]
    fn an_edit_follows_the_files_form_and_keeps_its_comments() {
        for (text, name, value, wanted) in [
            (
                "a: 1",
                "prices.gpt-4.1.input",
                Some(json!(2)),
                "a: 1\nprices:\n  gpt-4.1:\n    input: 2\n",
            ),
            (
                "guard:\n    writes: true # so far\n\n# Next\nundo.enabled: true\n",
                "guard.rules.wipe",
                Some(json!("ask")),
                "guard:\n    writes: true # so far\n    rules:\n      wipe: ask\n\n# Next\nundo.enabled: true\n",
            ),
            (
                "index:\n  exclude: # big\n    # protoc\n    - gen/\n    - b\n  enabled: true\n",
                "index.exclude",
                Some(json!(["gen/", "*.log"])),
                "index:\n  # big\n  # protoc\n  exclude: [gen/, \"*.log\"]\n  enabled: true\n",
            ),
            ("budget: ~\n", "budget.hard_cap_usd", Some(json!(3)), "budget: {hard_cap_usd: 3}\n"),
            (
                "otlp:\n  project:\n",
                "otlp.project",
                Some(json!("true")),
                "otlp:\n  project: \"true\"\n",
            ),
            (
                "budget:\n  hard_cap_usd: 5 # why\n",
                "budget.hard_cap_usd",
                None,
                "budget:\n  # why\n",
            ),
            ("lean: {a: 1, enabled: true, b: 2}\n", "lean.enabled", None, "lean: {a: 1, b: 2}\n"),
            (
                "guard.custom:\n  a: {path: x}\n  b:\n    path: y\n",
                "guard.custom.b",
                None,
                "guard.custom:\n  a: {path: x}\n",
            ),
            ("lean.enabled: true\nlean:\n  enabled: true\n", "lean.enabled", None, ""),
        ] {
            assert_eq!(edit(text, name, value).as_deref(), Some(wanted), "{text}");
        }
    }

    #[test]
    fn an_edit_that_would_change_something_else_is_refused() {
        let shared = "budget:\n  hard_cap_usd: &cap 5\n  task_cap_usd: *cap\n";
        assert_eq!(edit(shared, "budget.hard_cap_usd", Some(json!(9))), None);
        assert_eq!(edit("budget: [", "lean.enabled", Some(true.into())), None);
    }
}
