//! Profiles: folders of Claude Code's, each with its own way to a key and its own gateway.

mod shell;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runecho_model::http::is_web_address;
use runecho_privacy::redact;
use runecho_workspace::file::{self, PRIVATE_MODE, Replacement};
use runecho_workspace::{Durability, Environment, Lock, layout, yaml};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::shell::Shell;

/// The profile that sets nothing, unless the user has defined it.
const DEFAULT: &str = "default";
const KEYS: [&str; 3] = ["config_dir", "key_command", "base_url"];
const MIN_KEY_BYTES: usize = 32;

/// What is absent is cleared by a switch to it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Profile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_dir: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

pub struct Profiles<'a> {
    dir: &'a Path,
    home: &'a Path,
    cwd: &'a Path,
}

impl Profile {
    pub fn new(
        config_dir: Option<PathBuf>,
        key_command: Option<String>,
        base_url: Option<String>,
    ) -> Self {
        Self { config_dir, key_command, base_url, unknown: Map::new() }
    }

    /// Returns `env` as it would be after a switch to this profile.
    pub fn environment(&self, env: &Environment) -> Environment {
        let mut env = env.clone();
        env.variables.set(super::variables::CONFIG_DIR, self.config_dir.clone().map(Into::into));
        crate::with_hosts(env)
    }
}

impl<'a> Profiles<'a> {
    pub fn of(env: &'a Environment) -> Result<Self> {
        let (dir, home) = env
            .user_config_dir
            .as_deref()
            .zip(env.home.as_deref())
            .context("there is no home folder; set HOME")?;
        Ok(Self { dir, home, cwd: &env.cwd })
    }

    pub fn all(&self) -> Result<BTreeMap<String, Profile>> {
        let mut all = self.stored()?;
        all.entry(DEFAULT.to_owned()).or_default();
        for dir in all.values_mut().filter_map(|profile| profile.config_dir.as_mut()) {
            *dir = self.absolute(dir);
        }
        Ok(all)
    }

    pub fn get(&self, name: &str) -> Result<Profile> {
        self.all()?.remove(name).with_context(|| missing(name))
    }

    /// Returns the profile as it was stored.
    pub fn add(&self, name: &str, mut profile: Profile) -> Result<Profile> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        ensure!(
            !name.is_empty() && name.chars().all(is_plain),
            "a profile's name is letters, digits, dashes and underscores"
        );
        let has_password = |url: &String| redact(url) != *url;
        ensure!(
            !profile.key_command.as_deref().is_some_and(holds_key)
                && !profile.base_url.iter().any(has_password),
            "that holds a secret, and none is stored; give a command that fetches the key, such as `pass show anthropic`"
        );
        ensure!(
            profile.base_url.as_deref().is_none_or(is_web_address),
            "a base URL starts with `https://` or `http://`"
        );

        let own_folder = (name != DEFAULT).then(|| self.home.join(format!(".claude-{name}")));
        // Naming the usual folder would have the host look for its login in another place.
        profile.config_dir = profile
            .config_dir
            .map(|dir| self.absolute(&dir))
            .or(own_folder)
            .filter(|dir| *dir != self.home.join(".claude"));
        self.update(|all| {
            profile.unknown = all.remove(name).unwrap_or_default().unknown;
            all.insert(name.to_owned(), profile.clone());
            Ok(())
        })?;
        Ok(profile)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        self.update(|all| all.remove(name).map(drop).with_context(|| missing(name)))
    }

    /// A shell leaves the `~` in `--flag=~/dir` as it is.
    fn absolute(&self, dir: &Path) -> PathBuf {
        dir.strip_prefix("~").map_or_else(|_| self.cwd.join(dir), |rest| self.home.join(rest))
    }

    fn stored(&self) -> Result<BTreeMap<String, Profile>> {
        let path = self.dir.join(layout::PROFILES);
        let text = file::read_text(&path)?.unwrap_or_default();
        let all: Option<_> = yaml::parse_loosely(&text, &[("*", &KEYS)]).with_context(|| {
            format!("{} is damaged and was left alone; correct it", path.display())
        })?;
        Ok(all.unwrap_or_default())
    }

    fn update(
        &self,
        change: impl FnOnce(&mut BTreeMap<String, Profile>) -> Result<()>,
    ) -> Result<()> {
        fs_err::create_dir_all(self.dir)?;
        let _lock = Lock::on_folder(self.dir)?;
        let mut all = self.stored()?;
        change(&mut all)?;
        // Dotfile managers keep the real file elsewhere.
        let link = self.dir.join(layout::PROFILES);
        let path = link.canonicalize().unwrap_or(link);
        let staging = path.parent().unwrap_or(self.dir);
        let replacement =
            Replacement { staging, mode: PRIVATE_MODE, durability: Durability::Synced };
        replacement.write(&path, yaml::to_string(&all)?.as_bytes())
    }
}

/// A vault's command may name a secret by a long id, but `echo` has only the key to print.
fn holds_key(command: &str) -> bool {
    let only_prints = matches!(command.split_whitespace().next(), Some("echo" | "printf"))
        && !command.contains(['$', '`']);
    let mut words = command.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c));
    words.any(|word| word.len() >= MIN_KEY_BYTES && (only_prints || word.starts_with("sk-")))
}

fn missing(name: &str) -> String {
    format!("there is no profile `{name}`; `ai-governor profile list` shows them")
}
