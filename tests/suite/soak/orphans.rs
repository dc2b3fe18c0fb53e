//! The detached workers, and the children of killed commands.
//!
//! Linux hands them to this process's main thread, which starts none itself. An id cannot pass to
//! another process before it is reaped here, so no stranger can be killed.

use std::fs;

use fastrand::Rng;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use crate::support::Sandbox;

/// Each time that a worker is seen.
const KILL_CHANCE: f64 = 0.02;

/// Returns how many workers it killed.
pub(super) fn kill_some(rng: &mut Rng) -> usize {
    let is_worker = |pid: &Pid| {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name.starts_with("ai-"))
    };
    let victims = running().into_iter().filter(is_worker).filter(|_| rng.f64() < KILL_CHANCE);
    victims.map(|pid| kill_process(pid, Signal::KILL).unwrap()).count()
}

pub(super) fn wait_for_all() {
    Sandbox::wait_until("no process is left", || running().is_empty());
}

/// Reaps those that have ended.
fn running() -> Vec<Pid> {
    let list = fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id()));
    let list = list.unwrap();
    let all = list.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().unwrap()));
    all.filter(|pid| waitpid(Some(*pid), WaitOptions::NOHANG).unwrap().is_none()).collect()
}
