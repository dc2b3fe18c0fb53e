//! All that a user has stored, in a form that git keeps and that opens at any path on any day.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use runecho_workspace::digest;
use serde_json::Value;

use super::answers;
use super::scenario::USER_STATE;
use crate::support::{Sandbox, checkout};

/// Each name in a fixture, and where that is in the home folder.
const PLACES: [(&str, &str); 7] = [
    ("project", "shop"),
    ("settings", ".config/runecho"),
    ("user-state", USER_STATE),
    ("transcripts", ".claude/projects/shop"),
    (BUNDLE, BUNDLE),
    (answers::FILE, answers::FILE),
    (GITHUB_SERVER, GITHUB_SERVER),
];

const BUNDLE: &str = "commits.bundle";
const HOME: &str = "home.txt";
pub(crate) const GITHUB_SERVER: &str = "github-server.json";

/// The files by their names in the fixture, where `dot-` stands for a leading dot.
pub(crate) struct Frozen(BTreeMap<String, Vec<u8>>);

impl Frozen {
    pub(crate) fn releases() -> Vec<Self> {
        let folders = fs::read_dir(checkout("tests/fixtures")).unwrap().flatten();
        let releases: Vec<_> = folders
            .filter(|it| it.file_name().to_string_lossy().starts_with("release-"))
            .map(|it| Self::read(&it.path()))
            .collect();
        assert!(!releases.is_empty());
        releases
    }

    pub(crate) fn of(sandbox: &Sandbox) -> Self {
        sandbox.script(&format!("git bundle create -q ~/{BUNDLE} main"));
        let mut files = BTreeMap::from([(HOME.into(), sandbox.home.to_str().unwrap().into())]);
        for (name, place) in PLACES {
            collect(&sandbox.home.join(place), name.to_owned(), &mut files);
        }
        files.retain(|name, bytes| {
            let is_lock = bytes.is_empty() && name.ends_with("lock");
            !is_lock
                && !["project/dot-git/", "project/dot-claude/"]
                    .iter()
                    .any(|it| name.starts_with(it))
        });
        Self(files)
    }

    pub(crate) fn read(folder: &Path) -> Self {
        let mut files = BTreeMap::new();
        for name in PLACES.map(|(name, _)| name).into_iter().chain([HOME]) {
            collect(&folder.join(name), name.to_owned(), &mut files);
        }
        Self(files)
    }

    pub(crate) fn write(&self, folder: &Path) {
        assert!(!folder.exists(), "{} is frozen; name a new folder", folder.display());
        for (name, bytes) in &self.0 {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), bytes).unwrap();
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Puts the files in `sandbox` as if they had been written there just now, and returns their paths.
    pub(crate) fn thaw(&self, sandbox: &Sandbox) -> Vec<PathBuf> {
        let (old, new) = (str::from_utf8(&self.0[HOME]).unwrap(), sandbox.home.to_str().unwrap());
        let moves: Vec<_> = self.keys(old).into_iter().zip(self.keys(new)).collect();
        let moved = |text: &str| moves.iter().fold(text.to_owned(), |it, (a, b)| it.replace(a, b));
        // All permits move by the same time, so that they keep their order.
        let permits = self.0.iter().filter(|(name, _)| is_permit(name));
        let last_asked = permits.map(|(_, permit)| requested_at(permit)).max().unwrap();
        let age = runecho_workspace::now().duration_since(last_asked);
        let mut paths = Vec::new();
        for (name, bytes) in self.0.iter().filter(|(name, _)| *name != HOME) {
            let mut text = str::from_utf8(bytes).ok().map(moved);
            let mut name = moved(name);
            if is_permit(&name) {
                let asked = requested_at(bytes);
                let field = |time: Timestamp| format!("\"requested_at\":\"{time}\"");
                text = text.map(|it| it.replace(&field(asked), &field(asked + age)));
            } else if name.starts_with("user-state/spending/2") {
                name = format!("user-state/spending/{}.json", today(sandbox));
            }
            let path = sandbox.home.join(place_of(&name));
            sandbox.write(&path, text.as_ref().map_or(&bytes[..], String::as_bytes));
            paths.push(path);
        }
        sandbox.script(&format!("git fetch -q ~/{BUNDLE} main && git reset -q FETCH_HEAD"));
        paths
    }

    /// The home folder, and each name that a release derives from it. They are spelt out, so that a
    /// release that derives others loses the files here as it would a user's.
    fn keys(&self, home: &str) -> Vec<String> {
        let root = format!("{home}/shop");
        let whole_and_short = |text: &str, digits| {
            let hash = digest::hex(text);
            [hash.clone(), hash[..digits].to_owned()]
        };
        let mut keys = vec![home.to_owned()];
        keys.extend(whole_and_short(&root, 16));
        for (_, permit) in self.0.iter().filter(|(name, _)| is_permit(name)) {
            let permit: Value = serde_json::from_slice(permit).unwrap();
            let action = permit["action"].as_str().unwrap();
            keys.extend(whole_and_short(&format!("{root}\0{action}"), 10));
        }
        let ledger: Value = serde_json::from_slice(&self.0["project/dot-ai/tasks.json"]).unwrap();
        for task in ledger["tasks"].as_array().unwrap() {
            let task = format!("Some(\"{root}\") {}", task["id"].as_str().unwrap());
            keys.push(format!("task-{:x}", digest::fingerprint(task)));
        }
        keys
    }
}

fn requested_at(permit: &[u8]) -> Timestamp {
    let permit: Value = serde_json::from_slice(permit).unwrap();
    permit["requested_at"].as_str().unwrap().parse().unwrap()
}

fn is_permit(name: &str) -> bool {
    name.starts_with("user-state/permits/")
}

/// In the sandbox's time zone, which need not be the test's.
fn today(sandbox: &Sandbox) -> String {
    sandbox.line("printf '%(%F)T' -1").ok()
}

fn place_of(name: &str) -> String {
    let (top, place) = PLACES.iter().find(|(top, _)| name.starts_with(top)).unwrap();
    format!("{place}{}", name[top.len()..].replace("/dot-", "/."))
}

fn collect(path: &Path, name: String, files: &mut BTreeMap<String, Vec<u8>>) {
    if let Ok(bytes) = fs::read(path) {
        files.insert(name, bytes);
        return;
    }
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        let below =
            format!("{name}/{}", entry.file_name().to_str().unwrap()).replace("/.", "/dot-");
        collect(&entry.path(), below, files);
    }
}
