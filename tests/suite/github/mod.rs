//! `ai-task github`, with the real `gh` against a stand-in. Nothing here reaches github.com.

mod comments;
mod compatibility;
mod stand_in;
mod sync;

use std::ops::Deref;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::stand_in::{HOST, StandIn};
use crate::support::{Ran, Sandbox, assert_has};

/// A project with sync on, whose `gh` can only talk to the stand-in.
struct Rig {
    sandbox: Sandbox,
    hub: StandIn,
    _socket_dir: TempDir,
}

impl Rig {
    fn new() -> Self {
        let gh = std::env::var_os("RUNECHO_TEST_GH").expect("`tests/run` sets RUNECHO_TEST_GH");
        let (mut sandbox, socket_dir) = (Sandbox::shop(), tempfile::tempdir().unwrap());
        let (socket, settings) = (socket_dir.path().join("api"), sandbox.home.join("gh"));
        let hub = StandIn::start(&socket);
        sandbox.confine_path(None);
        symlink(gh, sandbox.home.join("tools/gh")).unwrap();
        let yaml = format!("version: '1'\nhttp_unix_socket: {}\n", socket.display());
        sandbox.write(settings.join("config.yml"), yaml);
        sandbox.set_env("GH_CONFIG_DIR", settings);
        sandbox.set_env("GH_HOST", HOST);
        sandbox.set_env("GH_TOKEN", "dummy");
        sandbox.set_env("DO_NOT_TRACK", "1");
        sandbox.git(&["remote", "add", "origin", &format!("git@{HOST}:acme/shop.git")]);
        sandbox.write(
            ".ai/github.json",
            json!({"repository": format!("{HOST}/acme/shop")}).to_string(),
        );
        Self { sandbox, hub, _socket_dir: socket_dir }
    }

    /// With its labels made already, which saves each test a process for every one.
    fn with_labels() -> Self {
        let rig = Self::new();
        let plan = rig.github("sync --dry-run --json").json();
        let label = |action: &Value| {
            let name = action["what"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
            json!({"name": name, "color": "ffffff"})
        };
        rig.hub.state().labels = plan["actions"].as_array().unwrap().iter().map(label).collect();
        rig
    }

    fn github(&self, args: &str) -> Ran {
        self.run(&["ai-task", "github"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
    }

    fn set_tasks(&self, tasks: &Value) {
        self.write(".ai/tasks.json", json!({"tasks": tasks}).to_string());
    }

    /// Changes a task as no command would, or not without a long way to get there.
    fn edit_task(&self, id: usize, change: impl FnOnce(&mut Value)) {
        let mut ledger = self.read_json(".ai/tasks.json");
        change(&mut ledger["tasks"][id - 1]);
        self.write(".ai/tasks.json", ledger.to_string());
    }

    fn task(&self, id: usize) -> Value {
        self.read_json(".ai/tasks.json")["tasks"][id - 1].clone()
    }

    fn issue(&self, number: usize) -> Value {
        self.hub.state().issues[number - 1].clone()
    }

    fn labels(&self, number: usize) -> String {
        let mut labels: Vec<String> =
            serde_json::from_value(self.issue(number)["labels"].take()).unwrap();
        labels.sort();
        labels.join(" ")
    }

    fn edit_issue(&self, number: usize, fields: &Value) {
        self.hub.state().edit_issue(number, fields);
    }

    fn files(&self) -> [String; 2] {
        [".ai/tasks.json", ".ai/github.json"].map(|file| self.read(file))
    }

    #[track_caller]
    fn assert_settled(&self) {
        let before = self.files();
        self.hub.state().take_writes();
        assert_eq!(self.github("sync").ok(), "");
        assert_eq!(self.hub.state().take_writes(), [""; 0]);
        assert_eq!(self.files(), before);
    }
}

impl Deref for Rig {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

#[test]
fn sync_is_off_until_it_is_set_up_for_a_remote() {
    let mut sandbox = Sandbox::shop();
    sandbox.confine_path(None);
    let fail = |verb| sandbox.run(&["ai-task", "github", verb]).failed(1);
    assert_has!(fail("sync"), "`ai-task github setup` turns it on");
    assert_has!(fail("setup"), "--repo OWNER/NAME");

    sandbox.write(".ai/github.json", format!(r#"{{"repository": "{HOST}/other/place"}}"#));
    assert_has!(fail("sync"), "none of this project's git remotes");
    assert_has!(fail("setup"), "none of this project's git remotes");

    sandbox.git(&["remote", "add", "origin", &format!("https://{HOST}/other/place")]);
    assert_has!(fail("sync"), "cannot start `gh`");

    sandbox.write(".ai/github.json", "{\n<<<<<<<");
    assert_has!(fail("setup"), "github.json is damaged", "line 2");
    assert_eq!(sandbox.read(".ai/github.json"), "{\n<<<<<<<");
}

#[test]
#[ignore = "needs gh"]
fn setup_creates_labels_and_fixes_colours() {
    let rig = Rig::new();
    std::fs::remove_file(rig.project.join(".ai/github.json")).unwrap();
    let label = |name| json!({"name": name, "color": "ffffff"});
    rig.hub.state().labels = vec![label("Type:Bug"), label("wontfix")];

    let said = rig.github("setup").ok();
    assert_has!(said, "fix the colour of Type:Bug", "status:resolved", "domain:know", "rung:paper");
    assert_eq!(
        rig.hub.state().labels[..2],
        [json!({"name": "Type:Bug", "color": "d73a4a"}), label("wontfix")]
    );
    assert_eq!(rig.read_json(".ai/github.json")["repository"], "github.localhost/acme/shop");
    assert_eq!(rig.git_status(), "?? .ai/github.json\n");
    assert_eq!(rig.github("setup").ok(), "");
}
