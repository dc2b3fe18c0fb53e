//! Stacks defaults, the user's file, the project's file and the environment.
//!
//! Settings are applied one at a time, so a bad or forbidden one costs only itself.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use runecho_model::http::is_loopback;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::last_good::{self, LastGood};
use crate::config::leaf::{Leaf, leaves, parse, place, to_value, with_leaf};
use crate::config::policy::{Permit, permit};
use crate::config::sections::Sections;
use crate::config::{SettingName, Settings};
use crate::state::{Approvals, ProjectFile};
use crate::{Environment, Project, State, env, file, layout};

/// The most settings in one file. Each is checked against all the others, on every hook call.
const MAX_SETTINGS: usize = 500;

/// The effective settings, and how they came about.
#[derive(Debug, Clone, Default)]
pub struct Config {
    pub settings: Settings,
    /// Settings that had no effect, each with its file and the fix.
    pub problems: Vec<String>,
    /// The problems for which earlier settings stand in. The user must hear of them at once.
    pub damage: Vec<String>,
    /// The project's settings that wait for `ai-governor trust`.
    pub untrusted: Vec<SettingValue>,
    /// The project's file, exactly as it was judged.
    project_text: Option<String>,
    applied: Vec<SettingValue>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SettingValue {
    pub key: String,
    #[serde(serialize_with = "with_secrets_redacted")]
    pub value: Value,
    pub source: Source,
    #[serde(skip)]
    keys: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Default,
    User,
    Project,
    Environment,
}

/// A file of settings.
struct File<'a> {
    path: &'a Path,
    source: Source,
    /// The approvals that a project's file needs.
    trust: Option<Approvals<'a>>,
}

impl File<'_> {
    fn is_trusted(&self, text: &str) -> Result<bool> {
        match &self.trust {
            Some(trust) => trust.covers(layout::CONFIG, text),
            None => Ok(self.source == Source::User),
        }
    }
}

impl Config {
    pub fn load(env: &Environment, project: Option<&Project>) -> Self {
        let mut config = Self::default();
        let state = &env.state;
        if let Some(path) = env.user_config_dir.as_ref().map(|dir| dir.join(layout::CONFIG))
            && let Some(text) = file::read_text(&path).transpose()
        {
            let file = File { path: &path, source: Source::User, trust: None };
            config.load_file(&file, text, &LastGood::of(state, &path));
        }
        if let Some(project) = project
            && let Some(text) = read_project_file(project, state).transpose()
        {
            let path = project.ai_dir().path(layout::CONFIG);
            let trust = Some(Approvals::new(state, project));
            config.project_text = text.as_ref().ok().cloned();
            let file = File { path: &path, source: Source::Project, trust };
            config.load_file(&file, text, &LastGood::of(state, &path));
        }
        config.settings.domains.enabled |= project.is_some_and(|it| has_domains(env, it));
        // What is not indexed is in no brief, search result or doc.
        let Settings { index, domains, .. } = &mut config.settings;
        index.exclude.extend(domains.private_paths().map(str::to_owned));
        if let Some(url) = env.variables.text(env::API_URL) {
            let applied = config.apply_api_url(url);
            config.note(applied);
        }
        config
    }

    /// Approves the project's file as it was when it was loaded.
    pub fn approve(&self, trust: Approvals<'_>) -> Result<()> {
        self.project_text.as_ref().map_or(Ok(()), |text| trust.grant(layout::CONFIG, text))
    }

    /// Every setting, with its effective value and where that came from.
    pub fn entries(&self) -> Vec<SettingValue> {
        let entry = |leaf: Leaf| {
            let key = leaf.name();
            let last = self.applied.iter().rfind(|entry| entry.key == key);
            SettingValue::new(leaf, last.map_or(Source::Default, |entry| entry.source))
        };
        leaves(to_value(&self.settings)).into_iter().map(entry).collect()
    }

    /// Returns the settings that have a value, among `name` and those in the section `name`.
    pub fn entries_named(&self, name: &SettingName) -> Vec<SettingValue> {
        let mut entries = self.entries();
        entries.retain(|entry| entry.keys.starts_with(name.keys()));
        entries
    }

    /// Applies `text`. Where an edit has broken the file, its last good text fills the gaps.
    fn load_file(&mut self, file: &File<'_>, text: Result<String>, last_good: &LastGood) {
        let text = text.map_err(|error| format!("{error:#}"));
        let is_trusted =
            text.as_ref().is_ok_and(|text| self.note(file.is_trusted(text)).unwrap_or(false));
        let before = self.clone();
        let mut is_readable = false;
        match &text {
            Ok(text) => is_readable = self.apply_file(file.path, text, file.source, is_trusted),
            Err(problem) => self.problems.push(problem.clone()),
        }
        let text = text.unwrap_or_default();
        if self.problems == before.problems {
            return last_good.keep(&text);
        }

        let mut earlier = before.clone();
        let copy = last_good.read();
        if let Some(copy) = &copy {
            earlier.apply_file(
                file.path,
                copy,
                file.source,
                file.is_trusted(copy).unwrap_or(false),
            );
        }
        let has_new_problem = self.problems.iter().any(|it| !earlier.problems.contains(it));
        if is_readable && (copy.is_none() || !has_new_problem) {
            return last_good.keep(&text);
        }

        let problems = self.problems.split_off(before.problems.len()).into_iter();
        let problems = problems.map(|it| with_line(it, &text)).collect::<Vec<_>>().join("; ");
        let consequence = if copy.is_some() {
            "its last good settings stay in force"
        } else {
            for Sections(sections) in last_good::salvage(&text) {
                let leaves: Vec<_> = sections.into_iter().flat_map(leaves).collect();
                earlier.apply_leaves(file.path, &leaves, file.source, false);
            }
            "only the limits that can still be read are in force"
        };
        for entry in earlier.applied.split_off(before.applied.len()) {
            let is_set = self.applied[before.applied.len()..].iter().any(|it| it.key == entry.key);
            if !is_set {
                // It was permitted when it was applied to `earlier`.
                let _ =
                    self.apply(Leaf { keys: entry.keys, value: entry.value }, file.source, true);
            }
        }
        let damage = format!("{problems}; {consequence}");
        self.problems.push(damage.clone());
        self.damage.push(damage);
    }

    /// Returns whether `text` could be read at all.
    fn apply_file(&mut self, path: &Path, text: &str, source: Source, is_trusted: bool) -> bool {
        let located = |result: Result<_>| result.with_context(|| path.display().to_string());
        let Some(Sections(sections)) = self.note(located(parse(text))) else { return false };
        let leaves: Vec<_> = sections.into_iter().flat_map(leaves).collect();
        self.apply_leaves(path, &leaves, source, is_trusted)
    }

    /// Returns false, having applied none, if there are too many.
    fn apply_leaves(
        &mut self,
        path: &Path,
        leaves: &[Leaf],
        source: Source,
        is_trusted: bool,
    ) -> bool {
        if leaves.len() > MAX_SETTINGS {
            let path = path.display();
            self.problems.push(format!("{path} is ignored: it has over {MAX_SETTINGS} settings"));
            return false;
        }
        // Each try rebuilds all the settings, so only a group that is not accepted is taken apart.
        let mut groups = vec![leaves];
        while let Some(group) = groups.pop() {
            if let [leaf] = group {
                let applied = self.apply(leaf.clone(), source, is_trusted);
                self.note(applied.with_context(|| path.display().to_string()));
            } else if !group.is_empty() && !self.apply_together(group, source, is_trusted) {
                let (first, second) = group.split_at(group.len() / 2);
                groups.extend([second, first]);
            }
        }
        true
    }

    /// Changes nothing unless all of `leaves` are valid and permitted.
    fn apply_together(&mut self, leaves: &[Leaf], source: Source, is_trusted: bool) -> bool {
        let mut document = to_value(&self.settings);
        let placed = leaves.iter().try_for_each(|leaf| place(&mut document, leaf));
        let changed = placed.ok().and_then(|()| Settings::deserialize(&document).ok());
        let is_permitted = |changed: &Settings| match permit(&self.settings, changed) {
            Permit::Free => true,
            Permit::NeedsTrust => is_trusted,
            Permit::UserOnly => source != Source::Project,
        };
        let Some(changed) = changed.filter(is_permitted) else { return false };
        self.settings = changed;
        self.applied.extend(leaves.iter().map(|leaf| SettingValue::new(leaf.clone(), source)));
        true
    }

    fn apply_api_url(&mut self, url: &str) -> Result<()> {
        ensure!(
            is_loopback(url),
            "{} is ignored because it is not a loopback address; set `api.url` in your own settings",
            env::API_URL
        );
        let leaf = Leaf { keys: vec!["api".to_owned(), "url".to_owned()], value: url.into() };
        self.apply(leaf, Source::Environment, true)
    }

    fn apply(&mut self, leaf: Leaf, source: Source, is_trusted: bool) -> Result<()> {
        let changed = with_leaf(&self.settings, &leaf)?;
        let entry = SettingValue::new(leaf, source);
        match permit(&self.settings, &changed) {
            Permit::UserOnly if source == Source::Project => {
                bail!("`{}` is ignored in a project; move it to your own settings", entry.key)
            }
            Permit::NeedsTrust if !is_trusted => self.untrusted.push(entry),
            _ => {
                self.settings = changed;
                self.applied.push(entry);
            }
        }
        Ok(())
    }

    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.push(format!("{error:#}"))).ok()
    }
}

impl SettingValue {
    pub(super) fn new(leaf: Leaf, source: Source) -> Self {
        Self { key: leaf.name(), value: leaf.value, source, keys: leaf.keys }
    }

    /// Returns the value as it would be written in the settings, with secrets redacted.
    pub fn shown_value(&self) -> String {
        runecho_privacy::redact(&shown(&self.value)).into_owned()
    }
}

/// Returns a setting's `value` as a person would write it.
pub fn shown(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => text.clone(),
        other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
    }
}

fn with_secrets_redacted<S: serde::Serializer>(value: &Value, to: S) -> Result<S::Ok, S::Error> {
    match value {
        Value::String(text) => runecho_privacy::redact(text).serialize(to),
        other => other.serialize(to),
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Default => "default",
            Self::User => "user",
            Self::Project => "project",
            Self::Environment => "environment",
        })
    }
}

/// A file that one of the agent's git commands has taken away counts as broken, not as removed.
pub(super) fn read_project_file(project: &Project, state: &State) -> Result<Option<String>> {
    let text = project.ai_dir().read_text(layout::CONFIG)?;
    ensure!(
        text.is_some() || !state.project_file(project, ProjectFile::HeldSettings).exists(),
        "a git command has taken {} away (an empty file there lifts its settings)",
        project.ai_dir().path(layout::CONFIG).display()
    );
    Ok(text)
}

/// Adds the line of `text` that `problem` is about, unless it says so itself.
fn with_line(problem: String, text: &str) -> String {
    if text.is_empty() || problem.contains(" line ") {
        return problem;
    }
    // The parser leaves the place out if it is the very start.
    let setting = problem.split('`').nth(1).unwrap_or_default();
    let key = format!("{}:", setting.rsplit('.').next().unwrap_or_default());
    let index = text.lines().position(|line| key.len() > 1 && line.contains(&key));
    format!("{problem} (line {})", index.unwrap_or(0) + 1)
}

fn has_domains(env: &Environment, project: &Project) -> bool {
    project.records().path(layout::DOMAINS).is_dir()
        || env.state.project_file(project, ProjectFile::DomainsOn).exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project(text: &str, is_trusted: bool) -> Config {
        let mut config = Config::default();
        config.apply_file(Path::new("config.yaml"), text, Source::Project, is_trusted);
        config
    }

    #[test]
    fn a_project_may_tighten_without_trust() {
        let config = project("governor:\n  cost_usd: [0.5, 3, 4]\ncontext.budget: 100", false);
        assert_eq!(config.settings.governor.cost_usd.reached_by(4.0), 3);
        assert_eq!(config.settings.context.budget, 100);
        assert!(config.untrusted.is_empty() && config.problems.is_empty());
    }

    #[test]
    fn relaxing_waits_for_trust() {
        for text in [
            "governor: {enabled: false}",
            "governor: {cost_usd: []}",
            "governor: {cost_usd: [0.1, 0.2, 33]}",
            "governor: {tokens: [1, 2, 3]}",
            "prices: {gpt-4.1: {input: 0}}",
            "api: {model: claude-fable-5}",
            "index: {linked: {api: ../api}}",
            "guard: {commands: false}",
            "guard: {rules: {wipe: ask}}",
            "guard: {protected_branches: [main]}",
            "guard: {disposable: [src]}",
        ] {
            let config = project(text, false);
            assert_eq!(
                (config.settings, config.untrusted.len()),
                (Settings::default(), 1),
                "{text}"
            );
            assert_ne!(project(text, true).settings, Settings::default(), "{text}");
        }
    }

    #[test]
    fn a_bad_setting_costs_only_itself() {
        let text = "governer: {turns: [1, 2, 3]}\ngovernor: {turns: 5}\napi: {url: x}\n\
                    index: false\nhealth: {slow_ms: 9}";
        let config = project(text, true);
        assert_eq!(config.settings.health.slow_ms, 9);
        assert_eq!(
            config.problems,
            [
                "config.yaml: unknown setting `governer.turns`; the nearest known one is `governor.turns`",
                "config.yaml: `governor.turns` is ignored: invalid type: integer `5`, expected a sequence",
                "config.yaml: `api.url` is ignored in a project; move it to your own settings",
                "config.yaml: `index` is a section; `ai-governor config` lists its settings",
            ]
        );
    }

    #[test]
    fn broken_yaml_names_its_line_and_an_empty_file_is_fine() {
        assert!(project("a: 1\nb: [\n", true).problems[0].contains("line 3"));
        assert_eq!(project("# nothing yet\n", true).problems, [""; 0]);
    }

    #[test]
    fn a_section_that_is_there_twice_counts_both_times() {
        let config = project("guard: {writes: false}\nguard: {commands: false}", true);
        assert!(!config.settings.guard.writes && !config.settings.guard.commands);
        assert!(project("[guard]", true).problems[0].contains("expected `name: value` lines"));
    }

    #[test]
    fn a_models_id_keeps_its_dots_in_every_spelling() {
        let nested = project("prices: {gpt-4.1: {input: 2}}", true);
        assert_ne!(nested.settings, Settings::default());
        for text in ["prices.gpt-4.1.input: 2", "prices.gpt-4.1: {input: 2}"] {
            assert_eq!(project(text, true).settings, nested.settings, "{text}");
        }
    }

    #[test]
    fn only_loopback_addresses_pass() {
        for url in ["http://127.0.0.1:9", "http://localhost", "http://[::1]:80/x"] {
            assert!(is_loopback(url), "{url}");
        }
        for url in ["http://127.0.0.1.example.com", "http://localhost@example.com", "localhost"] {
            assert!(!is_loopback(url), "{url}");
        }
    }
}
