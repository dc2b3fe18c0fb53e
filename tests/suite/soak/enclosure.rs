//! Runs the test again in a process of its own, which adopts the workers that hooks leave behind
//! and, where the system permits, has a private mount namespace with a small disk.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use runecho_exec::Deadline;

const FOLDER: &str = "RUNECHO_TEST_SOAK_FOLDER";
const PATIENCE: Duration = Duration::from_mins(20);
const DISK: &str = "disk";

/// Mounts the disk at `$TMPDIR`, where sandboxes are made, and runs its arguments.
const MOUNT: &str = r#"mount -t tmpfs -o size=48m soak "$TMPDIR" && exec "$@""#;

pub(super) struct Enclosure {
    /// It has room and can be written to, whatever the weather.
    pub(super) shelter: PathBuf,
    /// The small disk, if mounts can be made.
    pub(super) disk: Option<PathBuf>,
}

impl Enclosure {
    /// Outside, this returns nothing once the test has passed inside.
    pub(super) fn enter() -> Option<Self> {
        let Some(shelter) = env::var_os(FOLDER).map(PathBuf::from) else {
            run_inside();
            return None;
        };
        rustix::process::set_child_subreaper(Some(rustix::process::getpid())).unwrap();
        let disk = shelter.join(DISK);
        let is_mounted = device(&disk) != device(&shelter);
        Some(Self { shelter, disk: is_mounted.then_some(disk) })
    }

    /// Shown whether the test passes or not.
    #[expect(clippy::explicit_write, reason = "the harness hides what `eprintln` prints")]
    pub(super) fn report(&self, figures: &str) {
        let how = match self.disk {
            Some(_) => "on a small tmpfs and a read-only mount",
            None => "NO MOUNT NAMESPACE here, so a file size limit and modes stood in for mounts",
        };
        writeln!(io::stderr(), "soak: {figures}; {how}").unwrap();
    }
}

fn run_inside() {
    let shelter = tempfile::tempdir().unwrap();
    let disk = shelter.path().join(DISK);
    fs::create_dir(&disk).unwrap();
    let wrapped = |wrapper: &[&str]| {
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]).env("TMPDIR", &disk).env(FOLDER, shelter.path());
        command
    };
    let wrappers: [&[&str]; 4] = [
        &["unshare", "--mount", "sh", "-c", MOUNT, "sh"],
        &["unshare", "--mount", "--map-root-user", "sh", "-c", MOUNT, "sh"],
        // Root would ignore the modes.
        &["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all", "--ambient-caps=-all"],
        &["env"],
    ];
    let works = |it: &&[&str]| wrapped(it).arg("true").output().is_ok_and(|it| it.status.success());
    let mut command = wrapped(wrappers.into_iter().find(works).unwrap());
    // With one thread the test would run on the main one, whose children are taken for orphans.
    let flags = ["--exact", "--ignored", "--test-threads=2"];
    command.arg(env::current_exe().unwrap()).args(flags).arg(thread::current().name().unwrap());
    let never = &runecho_exec::Cancellation::default();
    let ran = runecho_exec::run_tethered(&mut command, Deadline::after(PATIENCE), never).unwrap();
    io::stderr().write_all(&ran.stderr).unwrap();
    let output = String::from_utf8_lossy(&ran.stdout);
    assert!(output.contains("ok. 1 passed"), "it ended with {:?}:\n{output}", ran.status);
}

fn device(path: &Path) -> u64 {
    path.metadata().unwrap().dev()
}
