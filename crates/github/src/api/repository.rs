//! A repository's name, in the forms that people and git write it.

use std::fmt;
use std::process::Command;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use runecho_exec::Deadline;
use serde::{Deserialize, Serialize};

const DEFAULT_HOST: &str = "github.com";
const SSH_PATIENCE: Duration = Duration::from_secs(2);

/// A repository on GitHub. Each part of its name is safe to put in a URL or an argument.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repository {
    pub(crate) host: String,
    /// `OWNER/NAME`.
    pub(crate) path: String,
}

impl Repository {
    /// The repository behind a remote's URL: `https://…`, `ssh://…` or `git@host:…`.
    pub(crate) fn of_remote(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_matches('/');
        // GitHub's address for SSH over the HTTPS port.
        let host = if host == "ssh.github.com" { DEFAULT_HOST } else { host };
        Self::new(host, path.strip_suffix(".git").unwrap_or(path))
    }

    /// Returns the repository at the host that the user's SSH settings mean by this one's host name.
    pub(crate) fn behind_ssh_alias(&self) -> Option<Self> {
        if self.host == DEFAULT_HOST {
            return None;
        }
        // This prints the settings and connects to nothing.
        let mut ssh = Command::new("ssh");
        ssh.args(["-G", "--", &self.host]);
        let settings = runecho_exec::run(&mut ssh, b"", Deadline::after(SSH_PATIENCE)).ok()?.stdout;
        let settings = String::from_utf8_lossy(&settings);
        let host = settings.lines().find_map(|line| line.strip_prefix("hostname "))?;
        let real = Self::of_remote(&format!("{host}:{}", self.path))?;
        // A server's own name may stand for an address that only SSH can use.
        if real.host == DEFAULT_HOST || !self.host.contains('.') { Some(real) } else { None }
    }

    fn new(host: &str, path: &str) -> Option<Self> {
        let is_plain = |part: &str| {
            part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
                && !matches!(part, "" | "." | "..")
        };
        let (owner, name) = path.split_once('/')?;
        [host, owner, name]
            .into_iter()
            .all(is_plain)
            .then(|| Self { host: host.to_ascii_lowercase(), path: path.to_owned() })
    }

    /// A link to `path` that shows the same bytes for ever.
    pub(crate) fn permalink(&self, commit: &str, path: &str) -> String {
        let path: Vec<_> = path.split('/').map(super::request::escaped).collect();
        format!("https://{}/{}/blob/{commit}/{}", self.host, self.path, path.join("/"))
    }
}

impl FromStr for Repository {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let with_host = || name.split_once('/').and_then(|(host, path)| Self::new(host, path));
        Self::of_remote(name)
            .or_else(|| Self::new(DEFAULT_HOST, name))
            .or_else(with_host)
            .context("a repository is named `OWNER/NAME` or `HOST/OWNER/NAME`")
    }
}

impl TryFrom<String> for Repository {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Repository> for String {
    fn from(repository: Repository) -> Self {
        repository.to_string()
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.host, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_names_the_same_repository() {
        for name in [
            "acme/shop",
            "GitHub.com/acme/shop",
            "https://github.com/acme/shop/",
            "https://me:secret@github.com/acme/shop.git",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
        ] {
            assert_eq!(name.parse::<Repository>().unwrap().to_string(), "github.com/acme/shop");
        }
    }

    #[test]
    fn a_name_cannot_lead_to_another_endpoint() {
        for name in ["shop", "acme/..", "acme/shop?x=1", "a/b/c/d", "acme/{repo}", "/srv/git/shop"]
        {
            assert!(name.parse::<Repository>().is_err(), "{name}");
        }
    }
}
