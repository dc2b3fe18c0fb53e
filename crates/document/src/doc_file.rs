//! A doc on disk: which files may be one, and how it is replaced in its own encoding and mode.

use std::fs::Permissions;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use runecho_exec::git;
use runecho_exec::platform::PermissionsExt;
use runecho_workspace::file::{Replacement, SHARED_MODE, if_present};
use runecho_workspace::{Durability, Workspace, layout, text};

use crate::purpose::stem;

const EXTENSIONS: [&str; 2] = ["md", "markdown"];
const OTHER_FORMATS: [&str; 5] = ["", "adoc", "org", "rst", "txt"];
/// The files that agents obey, besides those that a host names. So a model must not write them unseen.
const INSTRUCTIONS: [&str; 3] = ["agents", "gemini", "skill"];
const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub(crate) struct DocFile {
    /// The doc's path, relative to the root and without `./`.
    pub(crate) path: String,
    location: PathBuf,
    /// The doc's contents, if the file exists.
    pub(crate) bytes: Option<Vec<u8>>,
}

impl DocFile {
    pub(crate) fn read(workspace: &Workspace, listed: &str) -> Result<Self> {
        let (project, path) = (workspace.project(), checked(workspace, listed)?);
        let location = project.root().join(&path);
        for step in location.ancestors().take_while(|step| *step != project.root()) {
            let shown = step.display();
            ensure!(!step.is_symlink(), "{shown} is a symbolic link; list the real file");
            ensure!(!git::is_repository(step), "{shown} is another repository; run this there");
        }
        let Some(found) = if_present(fs_err::metadata(&location))? else {
            return Ok(Self { path, location, bytes: None });
        };
        ensure!(found.is_file(), "it is not a plain file");
        ensure!(found.len() <= MAX_BYTES, "it is over {} MiB", MAX_BYTES >> 20);
        Ok(Self { bytes: Some(fs_err::read(&location)?), path, location })
    }

    /// The doc's text, with its own line ends and without a byte-order mark.
    pub(crate) fn text(&self) -> Result<Option<String>> {
        let Some(bytes) = &self.bytes else { return Ok(None) };
        Ok(Some(text::decode_keeping_line_ends(bytes)?.into_owned()))
    }

    /// The doc under another spelling or in another format, which a new file would hide.
    pub(crate) fn twin(&self) -> Option<String> {
        let siblings = fs_err::read_dir(self.location.parent()?).ok()?.flatten();
        let files = siblings.filter(|entry| entry.path().is_file());
        files.filter_map(|entry| entry.file_name().into_string().ok()).find(|name| {
            let extension = extension(name);
            stem(name).eq_ignore_ascii_case(stem(&self.path))
                && EXTENSIONS.iter().chain(&OTHER_FORMATS).any(|it| *it == extension)
        })
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.permissions().is_some_and(|it| it.readonly())
    }

    /// The bytes of `text` in the doc's own encoding.
    pub(crate) fn encode(&self, text: &str) -> Vec<u8> {
        text::encode_like(self.bytes.as_deref().unwrap_or_default(), text)
    }

    pub(crate) fn replace(&self, workspace: &Workspace, bytes: &[u8]) -> Result<()> {
        // The model takes long enough for someone to save the file meanwhile.
        let now = Self::read(workspace, &self.path)?;
        ensure!(now.bytes == self.bytes, "it changed while its section was written; try again");
        let staging = &workspace.project().ai_dir().writable(layout::SCRATCH)?;
        fs_err::create_dir_all(self.location.parent().context("it has no folder")?)?;
        let permissions = self.permissions();
        let mode = permissions.as_ref().map_or(SHARED_MODE, Permissions::mode);
        Replacement { staging, mode, durability: Durability::Synced }
            .write(&self.location, bytes)?;
        // The umask may have taken bits away.
        Ok(permissions.map_or(Ok(()), |it| fs_err::set_permissions(&self.location, it))?)
    }

    fn permissions(&self) -> Option<Permissions> {
        Some(self.location.metadata().ok()?.permissions())
    }
}

/// The plain spelling of a listed path, if that may be a doc.
fn checked(workspace: &Workspace, listed: &str) -> Result<String> {
    ensure!(!listed.contains(char::is_control), "its name has a control character");
    let mut steps = Vec::new();
    for component in Path::new(listed).components() {
        match component {
            Component::Normal(step) => steps.push(step.to_string_lossy()),
            Component::CurDir => {}
            _ => bail!("a doc's path is relative to the project's root, and has no `..`"),
        }
    }
    let path = steps.join("/");
    let is_hidden = steps.iter().any(|step| step.starts_with('.') && step != ".github");
    ensure!(!is_hidden, "hidden files and folders belong to tools; list another place");
    ensure!(EXTENSIONS.contains(&&*extension(&path)), "only Markdown files (`.md`) can be listed");
    let name = stem(&path).to_lowercase();
    let mut of_hosts =
        workspace.env().hosts.iter().flat_map(|host| host.profile().instruction_files);
    let instructs = INSTRUCTIONS.contains(&&*name)
        || of_hosts.any(|file| *file == name)
        || name.ends_with("instructions");
    ensure!(!instructs, "it instructs agents, so it is for a person to write");
    Ok(path)
}

fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
