//! Turns on the levers that pay in the user's settings, and puts the settings back.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use runecho_workspace::Workspace;
use runecho_workspace::config::{SettingName, SettingsEdit};
use runecho_workspace::state::{StateFile, UserFile};

use super::{Lever, LeverSaving, Savings};

const ENABLED: &str = "lean.enabled";

/// Switches by their names. One that is absent from the file has no value.
type Switches = BTreeMap<String, Option<bool>>;

/// What has been changed in the user's settings.
#[derive(Debug)]
pub struct SettingsChange {
    pub path: PathBuf,
    /// The new values.
    pub switches: Switches,
}

/// Turns lean mode on, with the levers that pay by `savings` and without those that lose. Returns nothing if none pays.
pub fn turn_on(workspace: &Workspace, savings: &Savings) -> Result<Option<SettingsChange>> {
    if !savings.does_any_lever_pay() {
        return Ok(None);
    }
    let mut edit = SettingsEdit::of_user(workspace.env())?;
    let mut earlier: Switches = earlier_switches(workspace).read()?.unwrap_or_default();
    let mut wanted = vec![(ENABLED, true, false)];
    for LeverSaving { lever, pays, loses, .. } in &savings.levers {
        // Lean mode finds out by itself when the long cache stops or starts to pay.
        if *pays || *loses && *lever != Lever::LongCache {
            wanted.push((lever.setting(), *pays, true));
        }
    }
    let mut switches = Switches::new();
    for (name, value, default) in wanted {
        let setting = SettingName::new(name);
        let present = edit.values(&setting)?.first().and_then(|entry| entry.value.as_bool());
        if present.unwrap_or(default) != value {
            edit.set(&setting, Some(&value.into()))?;
            earlier.entry(name.to_owned()).or_insert(present);
            switches.insert(name.to_owned(), Some(value));
        }
    }
    let change = SettingsChange { path: edit.path().to_owned(), switches };
    if !change.switches.is_empty() {
        earlier_switches(workspace).replace(&earlier)?;
        edit.save()?;
    }
    Ok(Some(change))
}

/// Puts back what [`turn_on`] has changed. Returns nothing if it has changed nothing.
pub fn undo(workspace: &Workspace) -> Result<Option<SettingsChange>> {
    let Some(switches) = earlier_switches(workspace).read::<Switches>()? else { return Ok(None) };
    let mut edit = SettingsEdit::of_user(workspace.env())?;
    for (name, value) in &switches {
        edit.set(&SettingName::new(name), value.map(Into::into).as_ref())?;
    }
    let path = edit.path().to_owned();
    edit.save()?;
    earlier_switches(workspace).remove()?;
    Ok(Some(SettingsChange { path, switches }))
}

fn earlier_switches(workspace: &Workspace) -> StateFile {
    workspace.state().user_file(UserFile::SettingsBeforeLean)
}
