//! All that RunEcho needs of the operating system beyond portable Rust. It is POSIX, so Linux and
//! macOS share it.

pub use std::os::unix::ffi::{OsStrExt, OsStringExt};
pub use std::os::unix::fs::{
    DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt,
};
pub use std::os::unix::process::parent_id;

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

/// The Unix extensions of `fs_err`'s files, whose errors name their path.
pub use fs_err::os::unix::fs as named;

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
