//! Edits the hooks, the status line and the compaction window of `settings.json`, leaving every other byte as it is.

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use runecho_workspace::text::UTF8_BOM;
use serde_json::Value;

use crate::claude::compaction::WINDOW_SETTING;

const STATUS_LINE: &str = "statusLine";

/// One command that the host runs on an event. The status line and the compaction window are listed in this form too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct HookEntry {
    pub(crate) event: String,
    pub(crate) matcher: Option<String>,
    pub(crate) command: String,
    pub(crate) timeout: Option<u64>,
}

pub(crate) struct SettingsFile {
    root: CstRootNode,
    has_bom: bool,
}

impl SettingsFile {
    /// Accepts strict JSON only. An empty file is an empty object.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let json = text.strip_prefix(UTF8_BOM).unwrap_or(text);
        let json = if json.trim().is_empty() { "{}\n" } else { json };
        let values: Value = serde_json::from_str(json).context("not valid JSON")?;
        ensure!(values.is_object(), "expected a JSON object");
        match values.get("hooks") {
            None => {}
            Some(Value::Object(events)) => {
                if let Some((event, _)) = events.iter().find(|(_, groups)| !groups.is_array()) {
                    bail!("`hooks.{event}` is not a list");
                }
            }
            Some(_) => bail!("`hooks` is not an object"),
        }
        let root = CstRootNode::parse(json, &ParseOptions::default())?;
        // The host reads the last of two keys, and an edit would go to the first.
        let names =
            root.object_value_or_set().properties().into_iter().filter_map(|it| it.decoded_name());
        ensure!(names.filter(|name| name == "hooks").count() <= 1, "`hooks` is there twice");
        Ok(Self { root, has_bom: text.starts_with(UTF8_BOM) })
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.has_bom { UTF8_BOM } else { "" }, self.root)
    }

    pub(crate) fn entries(&self) -> Vec<HookEntry> {
        let setting = |name: &str, value| HookEntry {
            event: name.to_owned(),
            matcher: None,
            command: value,
            timeout: None,
        };
        let mut entries: Vec<_> = self.nodes().into_iter().map(|(entry, _)| entry).collect();
        entries.extend(self.status_line().map(|command| setting(STATUS_LINE, command)));
        entries.extend(self.compaction_window().map(|it| setting(WINDOW_SETTING, it.to_string())));
        entries
    }

    /// Makes `wanted` the only hooks that `is_ours` accepts. Those already there stay in place.
    pub(crate) fn replace(&self, is_ours: impl Fn(&HookEntry) -> bool, wanted: &[HookEntry]) {
        let mut missing = wanted.to_vec();
        let mut unwanted = Vec::new();
        for (entry, node) in self.nodes().into_iter().filter(|(entry, _)| is_ours(entry)) {
            match missing.iter().position(|wanted| *wanted == entry) {
                Some(at) => _ = missing.remove(at),
                None => unwanted.push(node),
            }
        }
        for entry in missing {
            let events = self.root.object_value_or_set().object_value_or_set("hooks");
            events.array_value_or_set(&entry.event).append(group(entry));
        }
        for node in unwanted {
            self.remove(node);
        }
    }

    /// Returns the status line's command, if there is a status line.
    pub(crate) fn status_line(&self) -> Option<String> {
        let value = self.root.object_value()?.get(STATUS_LINE)?.to_serde_value()?;
        Some(value["command"].as_str().unwrap_or_default().to_owned())
    }

    /// Sets the status line's command, and keeps its other settings. With no command, the status line goes.
    pub(crate) fn set_status_line(&self, command: Option<&str>) {
        if self.status_line().as_deref() == command {
            return;
        }
        let settings = self.root.object_value_or_set();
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
        self.root.object_value()?.get(WINDOW_SETTING)?.to_serde_value()?.as_u64()
    }

    pub(crate) fn set_compaction_window(&self, window: Option<u64>) {
        if self.compaction_window() == window {
            return;
        }
        let settings = self.root.object_value_or_set();
        match (settings.get(WINDOW_SETTING), window) {
            (Some(present), Some(window)) => present.set_value(window.into()),
            (Some(present), None) => present.remove(),
            (None, Some(window)) => _ = settings.append(WINDOW_SETTING, window.into()),
            (None, None) => {}
        }
    }

    /// Removes an entry, and each container that held nothing else.
    fn remove(&self, EntryNode { event, groups, group, handlers, handler }: EntryNode) {
        handler.remove();
        if !handlers.elements().is_empty() {
            return;
        }
        group.remove();
        let settings = self.root.object_value_or_set();
        let events = settings.object_value_or_set("hooks");
        if let Some(property) = events.get(&event)
            && groups.elements().is_empty()
        {
            property.remove();
        }
        if let Some(property) = settings.get("hooks")
            && events.properties().is_empty()
        {
            property.remove();
        }
    }

    fn nodes(&self) -> Vec<(HookEntry, EntryNode)> {
        let objects =
            |list: &CstArray| list.elements().into_iter().filter_map(|node| node.as_object());
        let value = |object: &CstObject, name| {
            object.get(name).and_then(|it| it.to_serde_value()).unwrap_or_default()
        };
        let events = self.root.object_value().and_then(|settings| settings.object_value("hooks"));
        let mut found = Vec::new();
        for property in events.iter().flat_map(CstObject::properties) {
            let (Some(event), Some(groups)) = (property.decoded_name(), property.array_value())
            else {
                continue;
            };
            for group in objects(&groups) {
                let Some(handlers) = group.array_value("hooks") else { continue };
                for handler in objects(&handlers) {
                    let entry = HookEntry {
                        event: event.clone(),
                        matcher: value(&group, "matcher").as_str().map(str::to_owned),
                        command: value(&handler, "command").as_str().unwrap_or_default().to_owned(),
                        timeout: value(&handler, "timeout").as_u64(),
                    };
                    let (event, groups, group, handlers) =
                        (event.clone(), groups.clone(), group.clone(), handlers.clone());
                    found.push((entry, EntryNode { event, groups, group, handlers, handler }));
                }
            }
        }
        found
    }
}

/// An entry's place: `hooks.EVENT[group].hooks[handler]`.
struct EntryNode {
    event: String,
    groups: CstArray,
    group: CstObject,
    handlers: CstArray,
    handler: CstObject,
}

fn group(HookEntry { matcher, command, timeout, .. }: HookEntry) -> CstInputValue {
    let timeout = timeout.map_or(CstInputValue::Null, CstInputValue::from);
    let handlers = json!([{ "type": "command", "command": command, "timeout": timeout }]);
    let matcher = matcher.map(|matcher| ("matcher".to_owned(), matcher.into()));
    CstInputValue::Object(matcher.into_iter().chain([("hooks".to_owned(), handlers)]).collect())
}
