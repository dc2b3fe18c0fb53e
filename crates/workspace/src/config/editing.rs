//! Changes single values in the user's settings file, and keeps its comments, order and encoding.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_exec::platform::PermissionsExt;
use serde_json::Value;
use yaml_edit::{Mapping, YamlFile};

use super::layers::values_in;
use crate::file::{self, Durability, MAX_TEXT_BYTES, PRIVATE_MODE, Replacement};
use crate::{Environment, layout, text};

/// The user's settings file, with changes that are not saved yet.
pub struct SettingsEdit {
    path: PathBuf,
    found_bytes: Vec<u8>,
    text: String,
}

impl SettingsEdit {
    /// Opens the user's settings, which need not exist.
    pub fn open(env: &Environment) -> Result<Self> {
        let folder = env.user_config_dir.as_ref().context("there is no home folder; set HOME")?;
        let link = folder.join(layout::CONFIG);
        // The file may be a link into the user's dotfiles.
        let path = link.canonicalize().unwrap_or(link);
        let found_bytes = file::read_bytes(&path, MAX_TEXT_BYTES)?.unwrap_or_default();
        let text = text::decode(&found_bytes).with_context(|| untouched(&path))?;
        Ok(Self { path, found_bytes, text })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns what the file says of the switch `name`, such as `lean.enabled`.
    pub fn switch(&self, name: &str) -> Result<Option<bool>> {
        let values = values_in(&self.text).with_context(|| untouched(&self.path))?;
        Ok(values.get(name).and_then(Value::as_bool))
    }

    /// Sets the switch `name` to `value` or, with none, takes it out of the file.
    pub fn set_switch(&mut self, name: &str, value: Option<bool>) -> Result<()> {
        self.text = with_switch(&self.text, name, value).with_context(|| untouched(&self.path))?;
        Ok(())
    }

    /// Saves the changes. A file of which nothing is left is removed.
    pub fn save(self) -> Result<()> {
        if self.text.is_empty() {
            file::if_present(fs_err::remove_file(&self.path))?;
            return Ok(());
        }
        let staging = self.path.parent().unwrap_or(&self.path);
        fs_err::create_dir_all(staging)?;
        let mode = self.path.metadata().map_or(PRIVATE_MODE, |it| it.permissions().mode() & 0o777);
        let line_end = if self.found_bytes.contains(&b'\r') { "\r\n" } else { "\n" };
        let bytes = text::encode_like(&self.found_bytes, &self.text.replace('\n', line_end));
        Replacement { staging, mode, durability: Durability::Synced }.write(&self.path, &bytes)
    }
}

fn untouched(path: &Path) -> String {
    format!("{} was left untouched", path.display())
}

/// Returns `text` with the switch `name` changed. Fails unless that is all that has changed in its meaning.
fn with_switch(text: &str, name: &str, value: Option<bool>) -> Result<String> {
    let (section, key) = name.split_once('.').context("a switch lies in a section")?;
    let mut wanted = values_in(text)?;
    match value {
        Some(value) => wanted.insert(name.to_owned(), value.into()),
        None => wanted.remove(name),
    };

    let file: YamlFile = text.parse()?;
    let top = file.document().and_then(|document| document.as_mapping());
    let change = |mapping: &Mapping, key: &str| match value {
        Some(value) => mapping.set(key, value),
        None => _ = mapping.remove(key),
    };
    let mut edited = if let Some(top) = &top
        && top.contains_key(name)
    {
        change(top, name);
        file.to_string()
    } else if let Some(top) = &top
        && let Some(mapping) = top.get_mapping(section)
    {
        if value.is_none() && mapping.len() == 1 && mapping.contains_key(key) {
            top.remove(section);
        } else {
            change(&mapping, key);
        }
        file.to_string()
    } else if let Some(value) = value {
        let line_end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        format!("{text}{line_end}{section}:\n  {key}: {value}\n")
    } else {
        text.to_owned()
    };
    // The editor marks a mapping that has lost its last key.
    if wanted.is_empty() {
        edited = edited.split_inclusive('\n').filter(|line| line.trim() != "{}").collect();
    }
    ensure!(
        values_in(&edited).is_ok_and(|values| values == wanted),
        "`{name}` cannot be changed in a file of this form; change it by hand"
    );
    Ok(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_that_is_set_and_put_back_leaves_the_text_as_it_was() {
        for (text, before) in [
            ("", None),
            ("# Only a comment\n", None),
            ("# Mine\nbudget:\n    hard_cap_usd: 5  # dollars\n", None),
            ("lean:\n  # Why not\n  enabled: false # yet\nrouting.mode: steer\n", Some(false)),
            ("lean:\n  break_tokens: 90000\n\n# Caps\nbudget.hard_cap_usd: 5\n", None),
            ("lean.enabled: false\n", Some(false)),
            ("lean: {enabled: false}\n", Some(false)),
        ] {
            let on = with_switch(text, "lean.enabled", Some(true)).unwrap();
            assert_eq!(values_in(&on).unwrap()["lean.enabled"], true, "{on}");
            assert_eq!(with_switch(&on, "lean.enabled", before).unwrap(), text);
        }
    }

    #[test]
    fn an_edit_that_would_not_hold_is_refused() {
        let twice = "lean:\n  enabled: false\nlean.enabled: false\nlean:\n  enabled: false\n";
        assert!(with_switch(twice, "lean.enabled", Some(true)).is_err());
        assert!(with_switch("budget: [", "lean.enabled", Some(true)).is_err());
    }
}
