//! A throwaway home with a project in it. Nothing of the caller's environment gets in.

use std::ffi::OsString;
use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::time::Duration;

use runecho_exec::Deadline;
use runecho_workspace::programs::{LINK, LINKED_BINARY};
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Transcript, checkout};

const PATIENCE: Duration = Duration::from_mins(2);

pub(crate) struct Sandbox {
    dir: TempDir,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) config: PathBuf,
    env: Vec<(&'static str, OsString)>,
}

/// A finished command.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Drop for Sandbox {
    /// A worker that still writes can make one removal fail, and an install leaves much behind.
    fn drop(&mut self) {
        let _ = (0..3).find(|_| fs::remove_dir_all(self.dir.path()).is_ok());
    }
}

impl Sandbox {
    /// With an empty git repository as the project.
    pub(crate) fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        // The space and the accent try every path's quoting.
        let home = dir.path().canonicalize().unwrap().join("my homé");
        let (project, config) = (home.join("shop"), home.join(".claude"));
        fs::create_dir_all(&project).unwrap();
        let env = vec![
            ("PATH", "/usr/local/bin:/usr/bin:/bin".into()),
            ("HOME", home.clone().into()),
            ("TMPDIR", dir.path().into()),
            ("CLAUDE_CONFIG_DIR", config.clone().into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            // Nothing listens on the discard port, so no test can reach the real API by mistake.
            ("RUNECHO_API_URL", "http://127.0.0.1:9".into()),
        ];
        let sandbox = Self { dir, home, project, config, env };
        sandbox.git(&["init", "-q", "-b", "main"]);
        sandbox
    }

    /// With a small committed project.
    pub(crate) fn shop() -> Self {
        let sandbox = Self::new();
        sandbox
            .write("src/cart.py", "class Cart:\n    def apply_coupon(self, code):\n        pass\n");
        sandbox.write("src/login.py", "def check_password(user):\n    pass\n");
        sandbox
            .write("tests/test_cart.py", "def make_cart(): pass\ndef test_apply_coupon(): pass\n");
        sandbox.commit();
        sandbox
    }

    /// With the same project, and work in it that git could lose.
    pub(crate) fn shop_with_unsaved_work() -> Self {
        let sandbox = Self::shop();
        sandbox.append("src/cart.py", "# Unsaved.\n");
        sandbox.write("draft.txt", "");
        sandbox
    }

    pub(crate) fn set_env(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.env.push((name, value.into()));
    }

    /// Makes PATH one folder, with a few tools and no `claude` but `host`, so that a host which is
    /// installed on this machine can never be started.
    pub(crate) fn confine_path(&mut self, host: Option<&Path>) {
        let tools = "bash cat dirname env git grep mkdir printf rm script sh sleep touch uname";
        let folder = self.home.join("tools");
        fs::create_dir(&folder).unwrap();
        for tool in tools.split(' ') {
            let places = ["/usr/local/bin", "/usr/bin", "/bin"].map(|it| Path::new(it).join(tool));
            symlink(places.iter().find(|it| it.exists()).unwrap(), folder.join(tool)).unwrap();
        }
        if let Some(host) = host {
            symlink(host, folder.join("claude")).unwrap();
        }
        self.set_env("PATH", folder);
    }

    /// Adds task 1 with this plan, and approves it as a person would.
    pub(crate) fn plan(&self, subtasks: &Value) {
        self.git(&["config", "user.name", "test"]);
        self.git(&["config", "user.email", "test@example.com"]);
        self.run(&["ai-task", "add", "Charge tax"]).ok();
        self.write(".ai/plans/1.yaml", json!({"subtasks": subtasks}).to_string());
        self.pipeline_at_terminal("orchestrate plan 1", "y\n").ok();
    }

    pub(crate) fn pipeline_at_terminal(&self, args: &str, answer: &str) -> Ran {
        self.at_terminal(&format!("\"${{GOVERNOR%governor}}pipeline\" {args}"), answer)
    }

    /// Each task's status, in the order of their ids.
    pub(crate) fn statuses(&self) -> Vec<String> {
        let status = |task: &Value| task["status"].as_str().unwrap().to_owned();
        self.read_json(".ai/tasks.json")["tasks"].as_array().unwrap().iter().map(status).collect()
    }

    /// Waits for a process to write its id to `path`, and returns a test of whether it has ended.
    pub(crate) fn watch_process(&self, path: &Path) -> impl Fn() -> bool + use<> {
        Self::wait_until("it has started", || self.exists(path) && self.read(path).ends_with('\n'));
        let pid: u32 = self.read(path).trim().parse().unwrap();
        // In a container, nothing may be there to reap an orphan.
        let is_zombie = move || {
            let mut ps = Command::new("/bin/ps");
            run(ps.args(["-o", "stat=", "-p", &pid.to_string()]), "").stdout.trim().starts_with('Z')
        };
        move || !runecho_exec::is_alive(pid) || is_zombie()
    }

    /// Whether this machine has an optional tool. CI has them all.
    pub(crate) fn has_tool(&self, name: &str) -> bool {
        let is_there = self.run(&["sh", "-c", "command -v $0", name]).code == Some(0);
        assert!(is_there || name == "pwsh" || std::env::var_os("CI").is_none(), "CI lacks {name}");
        is_there
    }

    /// The built binaries, with the link as `install.sh` makes it, so that no test's install adds or removes it.
    pub(crate) fn bin_dir() -> &'static Path {
        static FOLDER: LazyLock<&Path> = LazyLock::new(|| {
            let folder = Path::new(env!("CARGO_BIN_EXE_ai-governor")).parent().unwrap();
            // An earlier run may have made it.
            let _ = symlink(LINKED_BINARY, folder.join(LINK));
            folder
        });
        &FOLDER
    }

    /// Any program, in the project and the sandbox's environment. `ai-*` and `runecho` mean the built binaries.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let program = program.as_ref();
        let is_ours = program == LINK || program.to_string_lossy().starts_with("ai-");
        let mut command =
            Command::new(if is_ours { Self::bin_dir().join(program) } else { program.into() });
        command.env_clear().envs(self.env.iter().cloned()).current_dir(&self.project);
        command
    }

    /// One of our programs, for which no file can grow past `bytes`: a stand-in for a full disk.
    pub(crate) fn command_with_room_for(&self, bytes: u64, program: &str) -> Command {
        let mut shell = self.command("sh");
        let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", bytes / 512);
        shell.args(["-c", &script, "sh"]).arg(Self::bin_dir().join(program));
        shell
    }

    pub(crate) fn user_state(&self) -> PathBuf {
        self.config.join("hooks/.governor-state")
    }

    /// Leaves a ticket for `job` in the queue, and returns the argument that has a worker serve it.
    pub(crate) fn queue_job(&self, job: &str, session: &str) -> String {
        let ticket =
            serde_json::json!({"job": job, "root": self.project, "session": session, "input": ""});
        self.write(self.user_state().join("jobs/by-test"), ticket.to_string());
        "--job=by-test".to_owned()
    }

    /// Waits until no ticket whose name has `job` in it waits or is being worked on.
    pub(crate) fn wait_for_job(&self, job: &str) {
        let is_absent = || {
            let entries = std::fs::read_dir(self.user_state().join("jobs")).into_iter().flatten();
            let mut tickets = entries.flatten().map(|entry| entry.path());
            !tickets.any(|path| {
                path.to_string_lossy().contains(job)
                    && path.extension().is_none_or(|it| it != "lock")
            })
        };
        // A listing can miss a ticket that a worker renames at that moment.
        Self::wait_until(job, || is_absent() && is_absent());
    }

    /// Runs a program as a person does: its input is a terminal, on which nothing is typed.
    pub(crate) fn run(&self, argv: &[&str]) -> Ran {
        run_as_person(self.command(argv[0]).args(&argv[1..]))
    }

    /// Runs a program as [`Sandbox::run`] does, given its words on one `line`.
    pub(crate) fn run_words(&self, line: &str) -> Ran {
        self.run(&shlex::split(line).unwrap().iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Runs a program as a script does, with no terminal.
    pub(crate) fn run_unattended(&self, argv: &[&str]) -> Ran {
        run(self.command(argv[0]).args(&argv[1..]), "")
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        let identity = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"];
        self.run(&[&identity, args].concat()).ok()
    }

    pub(crate) fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "work"]);
    }

    pub(crate) fn git_status(&self) -> String {
        self.git(&["status", "--porcelain", "-uall"])
    }

    /// `path` is relative to the project, or absolute.
    pub(crate) fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub(crate) fn write_script(&self, path: impl AsRef<Path>, text: &str) {
        self.write(&path, text);
        fs::set_permissions(self.project.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Adds to a file without emptying it first, which a worker that reads it meanwhile would see.
    pub(crate) fn append(&self, path: impl AsRef<Path>, text: &str) {
        let mut file = fs::File::options().append(true).open(self.project.join(path)).unwrap();
        std::io::Write::write_all(&mut file, text.as_bytes()).unwrap();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    /// Returns a log's text. A full disk can cut a line in the middle of a character.
    #[cfg(target_os = "linux")]
    pub(crate) fn read_log(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.project.join(path)).unwrap()).into_owned()
    }

    pub(crate) fn read_json(&self, path: impl AsRef<Path>) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    pub(crate) fn set_user_settings(&self, yaml: &str) {
        self.write(self.home.join(".config/runecho/config.yaml"), yaml);
    }

    pub(crate) fn trust_at_terminal(&self, answer: &str) -> Ran {
        self.at_terminal("\"$GOVERNOR\" trust", answer)
    }

    /// Runs a shell command on a pseudo-terminal, with `ai-governor` in `$GOVERNOR`.
    pub(crate) fn at_terminal(&self, command: &str, answer: &str) -> Ran {
        let mut script = self.command_on_pseudo_terminal(command);
        run(script.env("GOVERNOR", Self::bin_dir().join("ai-governor")), answer)
    }

    /// Returns a `script` that runs the shell command `line`. Linux's and BSD's take other arguments.
    pub(crate) fn command_on_pseudo_terminal(&self, line: &str) -> Command {
        let mut script = self.command("script");
        if cfg!(target_os = "linux") {
            script.args(["-qefc", line, "/dev/null"]);
        } else {
            script.args(["-qF", "/dev/null", "/bin/sh", "-c", line]);
        }
        script
    }

    /// Copies in the `.ai/` folder that the Go release wrote.
    pub(crate) fn add_go_release_state(&self) {
        run(self.command("cp").arg("-R").arg(checkout("tests/fixtures/go-release")).arg(".ai"), "")
            .ok();
    }

    pub(crate) fn transcript(&self, session: &str) -> Transcript {
        Transcript::at(self.config.join(format!("projects/shop/{session}.jsonl")))
    }

    /// Calls a hook as a running host would, with `fields` added to the payload.
    pub(crate) fn hook(&self, name: &str, session: &str, fields: &Value) -> Ran {
        let mut payload = json!({"session_id": session, "cwd": self.project, "transcript_path": self.transcript(session).path});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let mut command = self.command("ai-governor");
        if command.get_envs().all(|(name, _)| name != "CLAUDE_PID") {
            command.env("CLAUDE_PID", std::process::id().to_string());
        }
        let ran = run(command.args(["hook", name]), payload.to_string());
        assert_eq!(ran.code, Some(0), "{ran:?}");
        ran
    }

    pub(crate) fn prompt(&self, session: &str, prompt: &str) -> Ran {
        self.hook("session-governor", session, &json!({"prompt": prompt}))
    }

    /// A whole session on task 1, in which `edit` happens.
    pub(crate) fn work(&self, session: &str, edit: impl FnOnce()) {
        self.prompt(session, "Work on it");
        self.transcript(session).prompt("Work on it");
        self.run(&["ai-task", "update", "1", "in-progress", "--session", session]).ok();
        Self::wait_until("the start is stored", || {
            self.run(&["ai-ir", "log"]).ok().contains(&format!(" {session} "))
        });
        edit();
        self.end(session);
    }

    /// Ends a session, waits for the worker, and returns the current handoff.
    pub(crate) fn end(&self, session: &str) -> String {
        assert_eq!(self.hook("session-end", session, &json!({})).stdout, "");
        self.wait_for_handoffs();
        fs::read_to_string(self.project.join(".ai/handoff.md")).unwrap_or_default()
    }

    pub(crate) fn wait_for_handoffs(&self) {
        let open = self.user_state().join("open");
        let has_failed = |marker: fs::DirEntry| {
            fs::read_to_string(marker.path()).is_ok_and(|it| it.contains("\"failures\":[\""))
        };
        Self::wait_until("every session is closed", || {
            fs::read_dir(&open).into_iter().flatten().flatten().all(has_failed)
        });
    }

    #[track_caller]
    pub(crate) fn wait_until(what: &str, condition: impl FnMut() -> bool) {
        assert!(
            Deadline::after(PATIENCE / 4).wait_until(condition),
            "gave up waiting until {what}"
        );
    }

    /// The records of a log in `.ai/`.
    pub(crate) fn log(&self, name: &str) -> Vec<Value> {
        let bytes = fs::read(self.project.join(".ai").join(name)).unwrap_or_default();
        let lines = bytes.split(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    /// Each fault as `SIGNAL value`.
    pub(crate) fn faults(&self) -> Vec<String> {
        let line =
            |fault: &Value| format!("{} {}", fault["signal"].as_str().unwrap(), fault["value"]);
        self.log("faults.jsonl").iter().map(line).collect()
    }
}

pub(crate) fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    runecho_exec::run(command, input.as_ref(), Deadline::after(PATIENCE)).unwrap().into()
}

/// Runs `command`, whose environment was cleared, with a terminal for its input alone.
pub(crate) fn run_as_person(command: &Command) -> Ran {
    let (mut command, _keyboard) = on_a_terminal(command);
    run(&mut command, "")
}

/// `command` with a terminal for its input, and the keyboard that keeps that terminal open.
pub(crate) fn on_a_terminal(command: &Command) -> (Command, OwnedFd) {
    let keyboard = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&keyboard, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
    // Each read finds the end of the input.
    rustix::io::write(&keyboard, &[4; 64]).unwrap();
    let terminal = pty::ptsname(&keyboard, Vec::new()).unwrap().into_string().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "exec \"$@\" <\"$0\"", &terminal]);
    shell.arg(command.get_program()).args(command.get_args());
    shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.current_dir(command.get_current_dir().unwrap());
    (shell, keyboard)
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: status.code(), stdout: text(&stdout), stderr: text(&stderr) }
    }
}

impl Ran {
    /// Its stdout, if it succeeded.
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Its stdout and stderr, if it failed with `code`.
    #[track_caller]
    pub(crate) fn failed(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{self:?}");
        if self.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&self.stdout).unwrap()
        }
    }

    /// What a hook told the model.
    pub(crate) fn context(&self) -> String {
        self.json()["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// What a hook told the user.
    pub(crate) fn notice(&self) -> String {
        self.json()["systemMessage"].as_str().unwrap_or_default().to_owned()
    }
}
