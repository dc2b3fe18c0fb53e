//! All that RunEcho needs of the operating system beyond portable Rust. Most of it is POSIX, which
//! Linux and macOS share.

pub use std::os::unix::ffi::{OsStrExt, OsStringExt};
pub use std::os::unix::fs::{
    DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt,
};
pub use std::os::unix::process::parent_id;

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

/// The Unix extensions of `fs_err`'s files, whose errors name their path.
pub use fs_err::os::unix::fs as named;

const IS_MACOS: bool = cfg!(target_os = "macos");

/// Whether the system's usual disks find a file by a name in another case.
pub const IGNORES_CASE: bool = IS_MACOS;

/// Returns the file of the running program, and not a link by which it was started.
pub fn running_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // Linux has resolved the links already.
    if IS_MACOS { Ok(path.canonicalize().unwrap_or(path)) } else { Ok(path) }
}

/// Replaces this process with `command`, which is told that its name is `name`. It returns only if that fails.
pub fn replace_process(command: &mut Command, name: &str) -> io::Error {
    command.arg0(name).exec()
}

/// Waits until what was written to `file` is on the disk.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS this also empties the disk's own cache, which a network share refuses to do.
        Err(error) if Errno::from_io_error(&error) == Some(Errno::NOTSUP) => {
            Ok(rustix::fs::fsync(file)?)
        }
        result => result,
    }
}

/// Whether a process with this id exists.
pub fn is_alive(pid: u32) -> bool {
    to_pid(pid).is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}

/// Lowers this process's priority, so that the agent's own builds and tests come before a worker.
pub fn lower_priority() {
    let _ = rustix::process::nice(10);
}

/// Makes `command` start in the process group of `leader`, or lead its own if there is none.
pub(crate) fn in_group(command: &mut Command, leader: Option<u32>) -> &mut Command {
    command.process_group(Pid::as_raw(leader.and_then(to_pid)))
}

pub(crate) fn kill_group(leader: u32) {
    let _ = to_pid(leader).map(|group| kill_process_group(group, Signal::KILL));
}

fn to_pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
