//! One change to a file: how it is shown, and how it is made.

use std::fmt;
use std::fs::Permissions;
use std::path::{Path, PathBuf};

use anyhow::Result;
use runecho_exec::platform::{PermissionsExt, named};
use runecho_workspace::Durability;
use runecho_workspace::file::{PRIVATE_MODE, Replacement};

/// The name under which a host knows the MCP server.
pub(crate) const MCP_SERVER_NAME: &str = "runecho";
pub(crate) const MCP_BINARY: &str = "ai-mcp-server";

const SCRIPT_MODE: u32 = 0o755;
const TEXT_MODE: u32 = 0o644;

/// One change to one file.
#[derive(Debug)]
pub enum Action {
    WriteWrapper {
        path: PathBuf,
        text: String,
    },
    BackUp {
        path: PathBuf,
        text: String,
    },
    WriteSettings {
        path: PathBuf,
        text: String,
        changes: Vec<String>,
    },
    Remove(PathBuf),
    Link {
        path: PathBuf,
        target: PathBuf,
    },
    WriteShipped {
        path: PathBuf,
        text: String,
    },
    /// Removes a file that RunEcho ships, with the folders below `top` that this leaves empty.
    RemoveShipped {
        path: PathBuf,
        top: PathBuf,
    },
    /// Registers the MCP server as `command`, or with none takes it out.
    SetMcpServer {
        path: PathBuf,
        command: Option<PathBuf>,
        /// Returns the new text of the host's file, or none if nothing is left of it.
        edit: fn(&Path, Option<&Path>) -> Result<Option<String>>,
    },
}

impl Action {
    pub(crate) fn apply(&self) -> Result<()> {
        let present_mode = |path: &Path| {
            path.metadata().map_or(PRIVATE_MODE, |it| it.permissions().mode() & 0o777)
        };
        // The rename replaces a link at `path` and never writes through it.
        let write = |path: &Path, text: &str, mode| {
            let staging = path.parent().unwrap_or(path);
            fs_err::create_dir_all(staging)?;
            Replacement { staging, mode, durability: Durability::Synced }
                .write(path, text.as_bytes())?;
            Ok(fs_err::set_permissions(path, Permissions::from_mode(mode))?)
        };
        match self {
            Self::WriteWrapper { path, text } => write(path, text, SCRIPT_MODE),
            // Settings can hold keys.
            Self::BackUp { path, text } => write(path, text, PRIVATE_MODE),
            Self::WriteSettings { path, text, .. } => write(path, text, present_mode(path)),
            Self::Remove(path) => Ok(fs_err::remove_file(path)?),
            Self::Link { path, target } => Ok(named::symlink(target, path)?),
            Self::WriteShipped { path, text } => write(path, text, TEXT_MODE),
            Self::RemoveShipped { path, top } => {
                fs_err::remove_file(path)?;
                let folders = path.ancestors().skip(1).take_while(|folder| folder != top);
                let _ = folders.into_iter().try_for_each(std::fs::remove_dir);
                Ok(())
            }
            // A running host rewrites this file often, so it is read only now.
            Self::SetMcpServer { path, command, edit } => match edit(path, command.as_deref())? {
                Some(text) => write(path, &text, present_mode(path)),
                None => Ok(fs_err::remove_file(path)?),
            },
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WriteWrapper { path, .. } | Self::WriteShipped { path, .. } => {
                write!(f, "write    {}", path.display())
            }
            Self::Link { path, .. } => write!(f, "link     {}", path.display()),
            Self::BackUp { path, .. } => write!(f, "back up  {}", path.display()),
            Self::Remove(path) | Self::RemoveShipped { path, .. } => {
                write!(f, "remove   {}", path.display())
            }
            Self::SetMcpServer { path, command, .. } => {
                let sign = if command.is_some() { '+' } else { '-' };
                write!(
                    f,
                    "edit     {}\n           {sign} MCP server: {}",
                    path.display(),
                    MCP_SERVER_NAME
                )
            }
            Self::WriteSettings { path, changes, .. } => {
                write!(f, "edit     {}", path.display())?;
                changes.iter().try_for_each(|change| write!(f, "\n           {change}"))
            }
        }
    }
}
