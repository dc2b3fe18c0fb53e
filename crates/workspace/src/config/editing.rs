//! Changes single values in the user's settings file, and keeps its comments, order and encoding.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_exec::platform::PermissionsExt;
use serde_json::Value;
use yaml_edit::YamlFile;

use super::layers::values_in;
use crate::file::{self, Durability, MAX_TEXT_BYTES, PRIVATE_MODE, Replacement};
use crate::{Environment, layout, text};

/// The user's settings file, with changes that are not saved yet.
pub struct SettingsEdit {
    path: PathBuf,
    is_linked: bool,
    found_bytes: Vec<u8>,
    text: String,
}

impl SettingsEdit {
    /// Opens the user's settings, which need not exist.
    pub fn open(env: &Environment) -> Result<Self> {
        let folder = env.user_config_dir.as_ref().context("there is no home folder; set HOME")?;
        let link = folder.join(layout::CONFIG);
        // The file may be a link into the user's dotfiles.
        let is_linked = link.is_symlink();
        let path = link.canonicalize().unwrap_or(link);
        let found_bytes = file::read_bytes(&path, MAX_TEXT_BYTES)?.unwrap_or_default();
        let text = text::decode(&found_bytes).with_context(|| untouched(&path))?;
        Ok(Self { path, is_linked, found_bytes, text })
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

    /// Saves the changes. A file of which nothing is left is removed, unless a link leads to it.
    pub fn save(self) -> Result<()> {
        if self.text.is_empty() && !self.is_linked {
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
    let present = match value {
        Some(value) => wanted.insert(name.to_owned(), value.into()),
        None => wanted.remove(name),
    };

    let edited = if present == value.map(Value::from) {
        text.to_owned()
    } else if let Some(value) = value {
        with_value(text, [name, section, key], value)?
    } else {
        without_key(text, [name, section, key])?
    };
    ensure!(
        values_in(&edited).is_ok_and(|values| values == wanted),
        "`{name}` cannot be changed in a file of this form; change it by hand"
    );
    Ok(edited)
}

/// Returns `text` with the switch `name`, which is `key` in `section`, set to `value`.
fn with_value(text: &str, [name, section, key]: [&str; 3], value: bool) -> Result<String> {
    let file: YamlFile = text.parse()?;
    if let Some(top) = file.document().and_then(|document| document.as_mapping()) {
        if top.contains_key(name) {
            top.set(name, value);
            return Ok(file.to_string());
        }
        if let Some(mapping) = top.get_mapping(section) {
            mapping.set(key, value);
            return Ok(file.to_string());
        }
    }
    // The section is missing, or has only comments.
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    let heading = lines.iter().position(|line| has_key(line, section)).unwrap_or_else(|| {
        lines.push(format!("{section}:"));
        lines.len() - 1
    });
    lines.insert(heading + 1, format!("  {key}: {value}"));
    Ok(lines.join("\n") + "\n")
}

/// Returns `text` without the line of the switch `name`, which is `key` in `section`.
///
/// The editor alone would take the comments of a section that becomes empty.
fn without_key(text: &str, [name, section, key]: [&str; 3]) -> Result<String> {
    let mut lines: Vec<_> =
        text.split_inclusive('\n').filter(|line| !has_key(line, name)).collect();
    let is_indented = |line: &&str| line.starts_with(' ');
    if let Some(heading) = lines.iter().position(|line| has_key(line, section))
        && let Some(offset) =
            lines[heading..].iter().position(|it| is_indented(it) && has_key(it.trim_start(), key))
    {
        lines.remove(heading + offset);
        if lines[heading].trim_end().ends_with(':')
            && !lines.get(heading + 1).is_some_and(is_indented)
        {
            lines.remove(heading);
        }
    }
    let file: YamlFile = lines.concat().parse()?;
    // A section in braces has no line for each key.
    if let Some(mapping) = file.document().and_then(|it| it.as_mapping()?.get_mapping(section)) {
        mapping.remove(key);
    }
    Ok(file.to_string())
}

fn has_key(line: &str, key: &str) -> bool {
    line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'))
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
            ("lean:\n  # enabled: true\nrouting.mode: steer\n", None),
            ("lean: {break_tokens: 90000}\n", None),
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
