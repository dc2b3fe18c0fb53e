//! Edits the hooks, the status line and the compaction window of `settings.json`, leaving every other byte as it is.

use anyhow::Result;
use jsonc_parser::json;

use crate::claude::compaction::WINDOW_SETTING;
use crate::install::hooks_file::{HookEntry, HooksFile, ensure_not_twice};

const STATUS_LINE: &str = "statusLine";

pub(crate) struct SettingsFile(HooksFile);

impl SettingsFile {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let file = HooksFile::parse(text)?;
        for name in [STATUS_LINE, WINDOW_SETTING] {
            ensure_not_twice(&file.top(), name)?;
        }
        Ok(Self(file))
    }

    pub(crate) fn text(&self) -> String {
        self.0.text()
    }

    /// Returns the hooks, and the status line and the compaction window in the same form.
    pub(crate) fn entries(&self) -> Vec<HookEntry> {
        let setting = |name: &str, value| HookEntry {
            event: name.to_owned(),
            command: value,
            ..HookEntry::default()
        };
        let mut entries = self.0.entries();
        entries.extend(self.status_line().map(|command| setting(STATUS_LINE, command)));
        entries.extend(self.compaction_window().map(|it| setting(WINDOW_SETTING, it.to_string())));
        entries
    }

    /// Makes `wanted` the only hooks that `is_ours` accepts.
    pub(crate) fn replace(&self, is_ours: impl Fn(&HookEntry) -> bool, wanted: &[HookEntry]) {
        self.0.replace(is_ours, wanted);
    }

    /// Returns the status line's command, if there is a status line.
    pub(crate) fn status_line(&self) -> Option<String> {
        let value = self.0.top().get(STATUS_LINE)?.to_serde_value()?;
        Some(value["command"].as_str().unwrap_or_default().to_owned())
    }

    /// Sets the status line's command, and keeps its other settings. With no command, the status line goes.
    pub(crate) fn set_status_line(&self, command: Option<&str>) {
        if self.status_line().as_deref() == command {
            return;
        }
        let settings = self.0.top();
        let present = settings.object_value(STATUS_LINE).and_then(|it| it.get("command"));
        if let (Some(command), Some(present)) = (command, present) {
            return present.set_value(command.into());
        }
        if let Some(present) = settings.get(STATUS_LINE) {
            present.remove();
        }
        if let Some(command) = command {
            settings.append(STATUS_LINE, json!({"type": "command", "command": command}));
        }
    }

    pub(crate) fn compaction_window(&self) -> Option<u64> {
        self.0.top().get(WINDOW_SETTING)?.to_serde_value()?.as_u64()
    }

    pub(crate) fn set_compaction_window(&self, window: Option<u64>) {
        if self.compaction_window() == window {
            return;
        }
        let settings = self.0.top();
        match (settings.get(WINDOW_SETTING), window) {
            (Some(present), Some(window)) => present.set_value(window.into()),
            (Some(present), None) => present.remove(),
            (None, Some(window)) => _ = settings.append(WINDOW_SETTING, window.into()),
            (None, None) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_would_be_edited_may_not_be_there_twice() {
        for text in
            [r#"{"hooks": {"Stop": [], "Stop": []}}"#, r#"{"statusLine": 1, "statusLine": {}}"#]
        {
            assert!(
                SettingsFile::parse(text).is_err_and(|error| error.to_string().contains("twice"))
            );
        }
        assert!(SettingsFile::parse(r#"{"env": {}, "env": {}}"#).is_ok());
    }
}
