//! The state of the disk and the clock, as the product's processes meet it.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Command;
use std::sync::RwLock;

use fastrand::Rng;

use super::enclosure::Enclosure;
use crate::support::{Sandbox, checkout, run};

const PAGE_BYTES: u64 = 4096;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Disk {
    Sound,
    /// For the project and the per-user state, with a little room now and then.
    Full,
    /// For the project.
    ReadOnly,
}

pub(super) struct Weather<'a> {
    pub(super) sandbox: &'a Sandbox,
    /// What takes up the small disk, if there is one.
    ballast: Option<PathBuf>,
    clock_library: PathBuf,
    /// With the days that the clock is ahead.
    now: RwLock<(Disk, i64)>,
}

impl<'a> Weather<'a> {
    pub(super) fn new(enclosure: &Enclosure, sandbox: &'a Sandbox) -> Self {
        let clock_library = enclosure.shelter.join("clock.so");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-o"]).arg(&clock_library);
        run(compiler.arg(checkout("tests/suite/soak/clock.c")), "").ok();
        let ballast = enclosure.disk.as_ref().map(|disk| disk.join("ballast"));
        if ballast.is_some() {
            run(Command::new("mount").arg("--bind").args([&sandbox.project; 2]), "").ok();
        }
        Self { sandbox, ballast, clock_library, now: RwLock::new((Disk::Sound, 0)) }
    }

    pub(super) fn disk(&self) -> Disk {
        self.now.read().unwrap().0
    }

    /// Nothing may be running.
    pub(super) fn change(&self, disk: Disk, days_ahead: i64) {
        *self.now.write().unwrap() = (disk, days_ahead);
        let is_read_only = disk == Disk::ReadOnly;
        let Some(ballast) = &self.ballast else {
            self.sandbox.run(&["chmod", "-R", if is_read_only { "a-w" } else { "u+w" }, "."]).ok();
            return;
        };
        let options = if is_read_only { "remount,bind,ro" } else { "remount,bind,rw" };
        run(Command::new("mount").args(["-o", options]).arg(&self.sandbox.project), "").ok();
        fs::write(ballast, "").unwrap();
        self.fill(0);
    }

    /// Keeps a full disk full, but for a few pages, so that some writes get halfway.
    pub(super) fn persist(&self, rng: &mut Rng) {
        self.fill(if rng.u8(..10) == 0 { rng.u64(..6) } else { 0 });
    }

    /// One of the product's programs.
    pub(super) fn command(&self, program: &str) -> Command {
        let (disk, days_ahead) = *self.now.read().unwrap();
        let mut command = if disk == Disk::Full && self.ballast.is_none() {
            self.sandbox.command_with_room_for(1024, program)
        } else {
            self.sandbox.command(program)
        };
        if days_ahead != 0 {
            command.env("LD_PRELOAD", &self.clock_library);
            command.env("CLOCK_DAYS_AHEAD", days_ahead.to_string());
        }
        command
    }

    fn fill(&self, spare_pages: u64) {
        let Some(path) = self.ballast.as_ref().filter(|_| self.disk() == Disk::Full) else {
            return;
        };
        let mut ballast = OpenOptions::new().append(true).open(path).unwrap();
        let error = io::copy(&mut io::repeat(0).take(1 << 30), &mut ballast).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        ballast.set_len(ballast.metadata().unwrap().len() - spare_pages * PAGE_BYTES).unwrap();
    }
}
