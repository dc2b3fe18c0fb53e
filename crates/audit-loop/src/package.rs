//! Whether publishing the project would ship the loop's memory.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use runecho_exec::{Deadline, git};
use runecho_privacy::excerpt;
use runecho_workspace::file::read_text;
use serde_json::Value;

use crate::Auditor;
use crate::commands::Ran;
use crate::grammar::{FOLDER, Problem};

const TIME_LIMIT: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
pub(crate) struct Packages {
    pub(crate) problems: Vec<Problem>,
    pub(crate) warnings: Vec<String>,
}

/// A package manager that would publish the project.
pub(crate) struct Packer {
    manifest: &'static str,
    pub(crate) command: &'static str,
    remedy: &'static str,
    /// Whether the project's own files can make the listing run its code.
    pub(crate) needs_trust: bool,
}

impl Auditor<'_> {
    pub(crate) fn packages(&self, deadline: Deadline) -> Packages {
        let mut packages = Packages::default();
        for Packer { manifest, command, remedy, needs_trust } in
            Packer::all(self.workspace.project().root())
        {
            let problem = |message| Problem { file: manifest.to_owned(), line: None, message };
            if needs_trust && let Err(error) = self.permit("the package listing", command) {
                packages.problems.push(problem(format!("{error:#}")));
                continue;
            }
            let deadline = Deadline::after(TIME_LIMIT.min(deadline.remaining()));
            let listing = if needs_trust {
                self.shell(command, deadline)
            } else {
                runecho_contract::execution::run_shell(self.workspace, command, deadline)
                    .map(|it| Ran::new(&it))
            };
            match listing.and_then(|listing| would_ship(&listing)) {
                Ok(false) => {}
                Ok(true) => packages
                    .problems
                    .push(problem(format!("the package would ship {FOLDER}; {remedy}"))),
                Err(error) => packages.warnings.push(format!(
                    "`{command}` failed, so the package's contents are unchecked: {}",
                    excerpt(&format!("{error:#}"), 200)
                )),
            }
        }
        packages
    }
}

fn would_ship(listing: &Ran) -> Result<bool> {
    ensure!(listing.failure.is_none(), "{}", listing.stderr);
    // One prints a path to a line, and the other as JSON.
    let path = format!("{FOLDER}/");
    let mut lines = listing.stdout.lines();
    Ok(lines.any(|line| line.starts_with(&path) || line.contains(&format!("\"{path}"))))
}

impl Packer {
    pub(crate) fn all(root: &Path) -> impl Iterator<Item = Self> {
        Self::cargo(root).into_iter().chain(Self::npm(root))
    }

    fn cargo(root: &Path) -> Option<Self> {
        let manifest: toml::Table = read_text(&root.join("Cargo.toml")).ok()??.parse().ok()?;
        let own = manifest.get("package")?.get("publish");
        let inherited = || manifest.get("workspace")?.get("package")?.get("publish");
        let publish = if own.is_some_and(toml::Value::is_table) { inherited() } else { own };
        let top = git::top_of(root).unwrap_or(root);
        let mut folders = root.ancestors().take_while(|folder| folder.starts_with(top));
        let settings =
            [".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"];
        (publish.and_then(toml::Value::as_bool) != Some(false)).then(|| Self {
            manifest: "Cargo.toml",
            command: "cargo package --list --allow-dirty --frozen",
            remedy: "add `.ai` to `package.exclude`",
            needs_trust: folders
                .any(|folder| settings.iter().any(|name| folder.join(name).exists())),
        })
    }

    fn npm(root: &Path) -> Option<Self> {
        let manifest: Value =
            serde_json::from_str(&read_text(&root.join("package.json")).ok()??).ok()?;
        (manifest["private"] != true && manifest["name"].is_string()).then(|| Self {
            manifest: "package.json",
            command: "npm pack --dry-run --json --ignore-scripts --offline",
            remedy: "list the package's `files`, or add `.ai` to `.npmignore`",
            // Some releases of npm run this script whatever the flag says.
            needs_trust: !manifest["scripts"]["prepare"].is_null() || root.join(".npmrc").exists(),
        })
    }
}
