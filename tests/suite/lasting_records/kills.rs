//! Records survive a command that is killed at any point. strace does the killing, so this needs Linux.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::files;
use crate::compatibility::scenario::stage;
use crate::compatibility::{Frozen, answers};
use crate::support::{Sandbox, checkout, run};

/// Returns the lasting records that are in `.ai/`.
fn lasting_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let names = "handoff.md handoffs task-core.md task-cores private loop-patches progress.jsonl \
        results.jsonl executions.jsonl extracted.jsonl faults.jsonl loop-runs.jsonl";
    let folder = sandbox.project.join(".ai");
    let mut found = files(&folder);
    found.retain(|path, _| names.split(' ').any(|name| path.starts_with(folder.join(name))));
    found
}

/// Kills a command before each of its renames in turn, from the state that `prepare` makes, and runs it again.
fn kill_at_each_rename(sandbox: &Sandbox, prepare: impl Fn(), check: impl Fn()) {
    for point in 1.. {
        prepare();
        let inject = format!("inject=/^rename:signal=KILL:when={point}");
        let mut strace = sandbox.command("/usr/bin/strace");
        strace.args(["-o", "/dev/null", "-e", "trace=/^rename", "-e", &inject]);
        let ran = run(strace.arg(Sandbox::bin_dir().join("ai-provenance")).arg("list"), "");
        sandbox.run(&["ai-provenance", "list"]).ok();
        check();
        if ran.code == Some(0) {
            assert!(point > 6, "the command was killed only {point} times");
            return;
        }
        assert_eq!(ran.code, None, "{ran:?}");
    }
}

#[test]
fn taking_in_and_restoring_a_releases_records_can_be_killed_at_any_point() {
    let (first, go) = (stage(), Sandbox::shop());
    Frozen::read(&checkout("tests/fixtures/release-1")).thaw(&first);
    go.add_go_release_state();
    for sandbox in [&first, &go] {
        let stored = lasting_files(sandbox);
        let wipe = || {
            for path in stored.keys() {
                fs::remove_file(path).unwrap();
            }
            fs::remove_file(sandbox.project.join(".ai/lasting-copy")).unwrap();
        };
        let undo_migration = || {
            let copies = sandbox.user_state().join("records");
            sandbox.run(&["rm", "-rf", ".ai/lasting-copy", copies.to_str().unwrap()]).ok();
        };
        let is_whole = || assert!(lasting_files(sandbox) == stored);
        kill_at_each_rename(sandbox, undo_migration, || {
            wipe();
            sandbox.run(&["ai-provenance", "list"]).ok();
            is_whole();
        });
        kill_at_each_rename(sandbox, wipe, is_whole);
    }
    assert_eq!(answers::lost(&first), [""; 0]);
}
