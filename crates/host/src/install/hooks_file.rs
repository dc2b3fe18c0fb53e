//! Edits the `hooks` of a host's JSON file, leaving every other byte as it is.

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use runecho_workspace::text::UTF8_BOM;
use serde_json::{Map, Value};

/// One command that the host runs on an event.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct HookEntry {
    pub(crate) event: String,
    pub(crate) matcher: Option<String>,
    pub(crate) command: String,
    pub(crate) timeout: Option<u64>,
    /// Whether the host is to refuse the call if the command fails.
    pub(crate) blocks_on_failure: bool,
}

/// The event and the tools that a hook is for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Registration {
    pub(crate) event: &'static str,
    pub(crate) matcher: Option<&'static str>,
    pub(crate) timeout_seconds: u32,
}

/// A file that lists hooks by event, in groups that each have a matcher.
pub(crate) struct HooksFile {
    root: CstRootNode,
    has_bom: bool,
    keeps_places: bool,
}

impl Registration {
    /// Returns the entry that runs `command`.
    pub(crate) fn entry(self, command: &str) -> HookEntry {
        HookEntry {
            event: self.event.to_owned(),
            matcher: self.matcher.map(str::to_owned),
            command: command.to_owned(),
            timeout: Some(self.timeout_seconds.into()),
            blocks_on_failure: false,
        }
    }
}

impl HooksFile {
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
        let top = root.object_value_or_set();
        ensure_not_twice(&top, "hooks")?;
        if let Some(events) = top.object_value("hooks") {
            for event in values["hooks"].as_object().into_iter().flat_map(Map::keys) {
                ensure_not_twice(&events, event)?;
            }
        }
        Ok(Self { root, has_bom: text.starts_with(UTF8_BOM), keeps_places: false })
    }

    pub(crate) fn text(&self) -> String {
        format!("{}{}", if self.has_bom { UTF8_BOM } else { "" }, self.root)
    }

    pub(crate) fn entries(&self) -> Vec<HookEntry> {
        self.nodes().into_iter().map(|(entry, _)| entry).collect()
    }

    /// Returns the file's top level, where a host may keep other settings.
    pub(crate) fn top(&self) -> CstObject {
        self.root.object_value_or_set()
    }

    /// Returns the file with no group of hooks ever moving up, for a host that knows a hook by its place.
    pub(crate) fn keeping_places(self) -> Self {
        Self { keeps_places: true, ..self }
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
        for node in unwanted.into_iter().rev() {
            self.remove(node);
        }
    }

    /// Removes an entry, and each container that held nothing else.
    fn remove(&self, EntryNode { event, groups, group, handlers, handler }: EntryNode) {
        handler.remove();
        let is_last =
            groups.elements().last().is_some_and(|it| it.child_index() == group.child_index());
        if !handlers.elements().is_empty() || self.keeps_places && !is_last {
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
                        blocks_on_failure: value(&handler, "onFailure") == "block",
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

/// Returns a line for each entry that has gone from `before`, and for each that has come.
pub(crate) fn describe(before: &[HookEntry], after: &[HookEntry]) -> Vec<String> {
    let surplus = |sign, these: &[HookEntry], those: &[HookEntry]| {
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

fn group(entry: HookEntry) -> CstInputValue {
    let HookEntry { matcher, command, timeout, blocks_on_failure, .. } = entry;
    let mut handler = vec![("type", "command".into()), ("command", command.into())];
    handler.extend(timeout.map(|seconds| ("timeout", seconds.into())));
    if blocks_on_failure {
        handler.push(("onFailure", "block".into()));
    }
    let mut group = Vec::from_iter(matcher.map(|matcher| ("matcher", matcher.into())));
    group.push(("hooks", CstInputValue::Array(vec![object(handler)])));
    object(group)
}

fn object(fields: Vec<(&str, CstInputValue)>) -> CstInputValue {
    CstInputValue::Object(
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
    )
}

/// Refuses an `object` with two keys called `name`. The host reads the last, and an edit would go to the first.
pub(crate) fn ensure_not_twice(object: &CstObject, name: &str) -> Result<()> {
    let names = object.properties().into_iter().filter_map(|it| it.decoded_name());
    ensure!(names.filter(|it| it == name).count() <= 1, "`{name}` is there twice");
    Ok(())
}
