//! Records survive what users do to a work tree, until they are forgotten.

#[cfg(target_os = "linux")]
mod kills;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

/// A committed project with one task.
fn shop() -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax"]).ok();
    sandbox.commit();
    sandbox
}

/// Plays a whole session on task 1 that costs ten cents. Returns its brief.
fn session(sandbox: &Sandbox, id: &str, request: &str) -> String {
    let brief = sandbox.prompt(id, request).context();
    sandbox.transcript(id).prompt(request).spend(10).reply("Done.");
    sandbox.run(&["ai-task", "update", "1", "in-progress", "--session", id]).ok();
    sandbox.hook("stop-checkpoint", id, &json!({"last_assistant_message": request}));
    sandbox.end(id);
    sandbox.wait_for_job("");
    brief
}

/// Asserts that the commands have each of these sessions once, and no other.
#[track_caller]
fn assert_sessions(sandbox: &Sandbox, ids: &[&str]) {
    let list = sandbox.run(&["ai-provenance", "list", "--json"]).json();
    // The spend ledger knows a session without its record, so the records are counted themselves.
    let mut records =
        sandbox.run(&["ai-session", "review", "--json", "--n", "100"]).json()["sessions"].take();
    records.as_array_mut().unwrap().retain(|it| it["tasks_touched"][0] == "1");
    assert_eq!(records.as_array().unwrap().len(), ids.len(), "{list}");
    let export = sandbox.run(&["ai-provenance", "export", "1", "--json"]).ok();
    for id in ids {
        assert_has!(export, &format!("\"{id}\""));
        assert_has!(
            sandbox.run(&["ai-session", "show", id]).ok(),
            &format!("session_id: \"{id}\"")
        );
    }
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(files(&path));
        } else {
            found.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    found
}

/// Returns the files of the home folder that have `word` in their path or their bytes, but for
/// the host's transcripts and the ledger, which names who has claimed a task.
fn traces(sandbox: &Sandbox, word: &str) -> Vec<PathBuf> {
    let has_word = |bytes: &[u8]| bytes.windows(word.len()).any(|it| it == word.as_bytes());
    let mut found = files(&sandbox.home);
    found.retain(|path, bytes| {
        !path.starts_with(sandbox.config.join("projects"))
            && !path.ends_with("tasks.json")
            && (has_word(bytes) || has_word(path.as_os_str().as_encoded_bytes()))
    });
    found.into_keys().collect()
}

fn forget(sandbox: &Sandbox, what: &str, answer: &str) -> Ran {
    sandbox.at_terminal(&format!("\"${{GOVERNOR%governor}}session\" forget {what}"), answer)
}

fn add_worktree(sandbox: &Sandbox) -> PathBuf {
    sandbox.git(&["worktree", "add", "-q", "../branch"]);
    sandbox.home.join("branch")
}

#[test]
fn each_kind_of_wipe_loses_nothing_and_the_next_session_is_briefed() {
    let sandbox = shop();
    session(&sandbox, "s0", "Round up in step 0");
    let ids = ["s0", "s1", "s2", "s3"];
    let wipes = ["git clean -xdfq", "git clean -xfq", "rm -r .ai; git checkout -q ."];
    for (step, wipe) in wipes.into_iter().enumerate() {
        sandbox.run(&["sh", "-c", wipe]).ok();
        assert!(!sandbox.exists(".ai/handoff.md"));
        let brief = session(&sandbox, ids[step + 1], &format!("Round up in step {}", step + 1));
        assert_has!(brief, &format!("Round up in step {step}"));
        sandbox.run(&["sh", "-c", wipe]).ok();
        assert_sessions(&sandbox, &ids[..step + 2]);
    }
    assert_eq!(sandbox.git_status(), "");
    for path in files(&sandbox.user_state().join("records")).keys() {
        let modes = [path, path.parent().unwrap()]
            .map(|it| it.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o600, 0o700], "{}", path.display());
    }
}

#[test]
fn a_stash_pops_after_a_command_or_a_session_and_nothing_is_lost_or_doubled() {
    let sandbox = shop();
    session(&sandbox, "s1", "Round up");
    sandbox.write("mine.txt", "untracked");
    sandbox.git(&["stash", "-a"]);
    assert_sessions(&sandbox, &["s1"]);
    sandbox.git(&["stash", "pop"]);
    assert_sessions(&sandbox, &["s1"]);

    sandbox.git(&["stash", "-a"]);
    sandbox.hook("destructive-bash-guard", "s2", &json!({"tool_input": {"command": "ls"}}));
    assert_has!(session(&sandbox, "s2", "Round down"), "Round up");
    assert_sessions(&sandbox, &["s1", "s2"]);
    // The stash is not a new worktree's, which has its files in the usual place.
    let mut sandbox = sandbox;
    let worktree = add_worktree(&sandbox);
    let main = std::mem::replace(&mut sandbox.project, worktree);
    session(&sandbox, "s3", "Round to even");
    assert!(sandbox.exists(".ai/handoff.md"));
    assert_sessions(&sandbox, &["s1", "s2", "s3"]);
    sandbox.project = main;

    sandbox.git(&["checkout", "-q", "."]);
    sandbox.git(&["stash", "pop"]);
    assert_eq!(sandbox.read("mine.txt"), "untracked");
    assert_has!(sandbox.prompt("s4", "Go on").context(), "Round down");
    assert_eq!(sandbox.log("progress.jsonl").len(), 3);
    assert_has!(sandbox.read(".ai/handoffs/s2.md"), "Round down");
}

#[test]
fn a_ledger_comes_back_only_if_git_has_never_had_it() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax"]).ok();
    session(&sandbox, "s1", "Round up");
    sandbox.git(&["clean", "-xdfq"]);
    assert_sessions(&sandbox, &["s1"]);
    sandbox.git(&["stash", "-a"]);
    sandbox.run(&["ai-session", "show", "s1"]).ok();
    sandbox.git(&["stash", "pop"]);
    assert_sessions(&sandbox, &["s1"]);

    sandbox.commit();
    sandbox.run(&["sh", "-c", "git checkout -q HEAD~ && git clean -xdfq"]).ok();
    sandbox.run(&["ai-session", "show", "s1"]).ok();
    assert!(!sandbox.exists(".ai/tasks.json"));
}

#[test]
fn a_removed_worktrees_handoffs_go_to_the_main_checkout() {
    let mut sandbox = shop();
    let main = sandbox.project.clone();
    for (id, request) in [("s1", "Round up"), ("s2", "Round down")] {
        sandbox.project = add_worktree(&sandbox);
        session(&sandbox, id, request);
        sandbox.append(".ai/handoff.md", &format!("\nA note on {id}\n"));
        sandbox.run(&["ai-task", "list"]).ok();
        sandbox.project = main.clone();
        sandbox.git(&["worktree", "remove", "--force", "../branch"]);
        assert_has!(sandbox.prompt(&format!("after-{id}"), "Go on").context(), "Round up");
        sandbox.end(&format!("after-{id}"));
        sandbox.wait_for_job("");
    }
    assert_sessions(&sandbox, &["s1", "s2"]);
    assert_has!(sandbox.run(&["ai-session", "search", "\"note on s2\""]).ok(), "by-hand-");
}

#[test]
fn a_session_that_was_killed_is_closed_after_a_rename() {
    let mut sandbox = shop();
    sandbox.set_env("CLAUDE_PID", i32::MAX.to_string());
    sandbox.prompt("killed", "Round up");
    sandbox.transcript("killed").prompt("Round up").spend(10);
    sandbox.run(&["ai-task", "claim", "1", "--session", "killed"]).ok();
    sandbox.wait_for_job("");
    let renamed = sandbox.home.join("store");
    fs::rename(&sandbox.project, &renamed).unwrap();

    // Another project at the old path does not take the session.
    fs::create_dir(&sandbox.project).unwrap();
    sandbox.git(&["init", "-q"]);
    sandbox.hook("constraint-reinjector", "other", &json!({"source": "startup"}));
    sandbox.wait_for_job("");
    assert!(!sandbox.exists(".ai/handoff.md"));

    sandbox.project = renamed;
    sandbox.hook("constraint-reinjector", "next", &json!({"source": "startup"}));
    sandbox.wait_for_handoffs();
    assert_has!(sandbox.prompt("next", "Go on").context(), "Round up");
    assert_sessions(&sandbox, &["killed"]);
}

#[test]
fn a_copy_goes_its_own_way_and_a_clone_gets_nothing() {
    let mut sandbox = shop();
    let original = sandbox.project.clone();
    session(&sandbox, "s1", "Round up");
    sandbox.run(&["cp", "-R", ".", "../copy"]).ok();
    sandbox.git(&["add", "--force", ".ai/lasting-copy"]);
    sandbox.commit();
    sandbox.git(&["clone", "-q", ".", "../clone"]);

    sandbox.project = sandbox.home.join("clone");
    sandbox.run(&["ai-session", "show", "s1"]).failed(1);
    sandbox.project = sandbox.home.join("copy");
    session(&sandbox, "s2", "Round down");
    sandbox.git(&["clean", "-xdfq"]);
    assert_sessions(&sandbox, &["s1", "s2"]);
    sandbox.project = original;
    assert_sessions(&sandbox, &["s1"]);
}

#[test]
fn a_project_outside_git_keeps_its_records_through_a_wipe_and_a_rename() {
    let mut sandbox = Sandbox::new();
    sandbox.run(&["sh", "-c", "rm -r .git; touch Makefile"]).ok();
    sandbox.transcript("s1").prompt("Round up").reply("Done.");
    sandbox.end("s1");
    sandbox.wait_for_job("");
    sandbox.run(&["sh", "-c", "rm -r .ai; mv ../shop ../store"]).ok();
    sandbox.project = sandbox.home.join("store");
    assert_has!(sandbox.prompt("s2", "Go on").context(), "Round up");
}

#[test]
fn edits_and_deletions_by_hand_reach_the_copy() {
    let sandbox = shop();
    session(&sandbox, "s1", "Round up");
    session(&sandbox, "s2", "Round down");
    let progress = sandbox.read(".ai/progress.jsonl");
    sandbox.write(".ai/progress.jsonl", progress.split_once('\n').unwrap().1);
    sandbox.append(".ai/handoffs/s2.md", "\nA note\n");
    sandbox.run(&["rm", ".ai/handoff.md", ".ai/handoffs/s1.md"]).ok();
    // A hook is enough, as it is for what a command in the host's sandbox has written.
    sandbox.hook("stop-checkpoint", "s3", &json!({}));
    sandbox.wait_for_job("");

    sandbox.git(&["clean", "-xdfq"]);
    assert_sessions(&sandbox, &["s2"]);
    assert_has!(sandbox.read(".ai/handoffs/s2.md"), "A note");
    assert!(!sandbox.exists(".ai/handoff.md") && !sandbox.exists(".ai/handoffs/s1.md"));
}

#[test]
fn a_restore_that_meets_a_full_disk_is_finished_later() {
    let sandbox = shop();
    session(&sandbox, "s1", "Round up");
    sandbox.git(&["clean", "-xdfq"]);
    for room in [0, 512] {
        run(sandbox.command_with_room_for(room, "ai-task").arg("list"), "");
        assert!(!sandbox.exists(".ai/handoffs/s1.md"));
    }
    assert_sessions(&sandbox, &["s1"]);
}

#[test]
fn no_new_ledger_takes_the_place_of_one_that_could_not_come_back() {
    let sandbox = Sandbox::shop();
    for number in 0..12 {
        sandbox.run(&["ai-task", "add", &format!("Charge tax {number}")]).ok();
    }
    sandbox.run(&["rm", "-r", ".ai"]).ok();
    // There is room for a ledger of one task, but not for the old one.
    let added = run(sandbox.command_with_room_for(1024, "ai-task").args(["add", "Round up"]), "");
    assert_has!(sandbox.run(&["ai-task", "list"]).ok(), "Charge tax 0", "Charge tax 11");
    assert_has!(added.failed(1), "could not be brought back", "too large");
    sandbox.run(&["ai-task", "add", "Round up"]).ok();
}

#[test]
fn the_copy_of_private_files_is_closed_to_the_agent() {
    let sandbox = shop();
    sandbox.run(&["ai-task", "domain", "enable"]).ok();
    sandbox.write(".ai/private/lab.md", "Results");
    sandbox.run(&["ai-task", "list"]).ok();
    let copies = files(&sandbox.user_state().join("records"));
    let copy = copies.keys().find(|it| it.ends_with("lab.md")).unwrap();
    for command in [format!("cat '{}'", copy.display()), "ai-session forget --project".into()] {
        let call = json!({"tool_input": {"command": command}});
        assert_has!(sandbox.hook("destructive-bash-guard", "s1", &call).stdout, r#""deny""#);
    }
}

#[test]
fn forgetting_a_session_and_then_the_project_leaves_no_trace_but_the_days_spending() {
    let mut sandbox = shop();
    sandbox.set_user_settings("budget:\n  daily_cap_usd: 50\n");
    sandbox.run(&["ai-task", "edit", "1", "--verify", "true"]).ok();
    let main = sandbox.project.clone();
    let worktree = add_worktree(&sandbox);
    session(&sandbox, "kept-session", "Feed the aardvark");
    for folder in [worktree, main] {
        sandbox.project = folder;
        let risky = json!({"tool_input": {"command": "git reset --hard quetzal"}});
        sandbox.hook("destructive-bash-guard", "unwanted-session", &risky);
        sandbox.run(&["ai-task", "verify", "1", "--session", "unwanted-session"]).ok();
        crate::compaction::write_core(&sandbox, "unwanted-session", "GOAL: quetzal\n");
        session(&sandbox, "unwanted-session", "Feed the quetzal");
    }
    sandbox.prompt("later-session", "Go on");
    sandbox.run(&["ai-session", "search", "quetzal"]).ok();
    sandbox.wait_for_job("");
    let spending = || files(&sandbox.user_state().join("spending"));
    let spent = spending();

    sandbox.run_unattended(&["ai-session", "forget", "unwanted"]).failed(1);
    forget(&sandbox, "unwanted", "n\n").failed(1);
    assert_has!(forget(&sandbox, "later", "y\n").failed(1), "still running");
    assert!(sandbox.exists(".ai/handoffs/unwanted-session.md"));
    assert_has!(
        forget(&sandbox, "unwanted", "y\n").ok(),
        "handoffs/unwanted-session.md",
        "transcripts"
    );
    for word in ["unwanted-session", "quetzal"] {
        assert_eq!(traces(&sandbox, word), Vec::<PathBuf>::new(), "{word}");
    }
    sandbox.end("later-session");
    sandbox.wait_for_job("");
    sandbox.git(&["clean", "-xdfq"]);
    assert_sessions(&sandbox, &["kept-session"]);

    forget(&sandbox, "--project", "y\n").ok();
    for word in ["kept-session", "later-session", "aardvark"] {
        assert_eq!(traces(&sandbox, word), Vec::<PathBuf>::new(), "{word}");
    }
    assert_lacks!(sandbox.prompt("new", "Go on").context(), "aardvark");
    assert!(!spent.is_empty() && spending() == spent);
}

fn sh(sandbox: &Sandbox, script: &str) {
    let identity = "git config user.name test; git config user.email test@example.com";
    sandbox.run(&["sh", "-ec", &format!("{identity}; {script}")]).ok();
}

#[test]
fn checking_out_a_commit_that_tracked_a_record_loses_nothing() {
    let sandbox = shop();
    session(&sandbox, "s1", "Round up");
    sh(&sandbox, "git add -f .ai/progress.jsonl .ai/tasks.json; git commit -qm a; git tag old");
    sh(&sandbox, "git rm -q --cached .ai/progress.jsonl; git commit -qm b");
    session(&sandbox, "s2", "Round down");
    sandbox.commit();
    for between in ["true", "ai-task list"] {
        let between = between.replace("ai-", &format!("{}/ai-", Sandbox::bin_dir().display()));
        sh(&sandbox, &format!("git checkout -q old; {between}; git checkout -q -"));
        assert_sessions(&sandbox, &["s1", "s2"]);
    }
}

#[test]
fn a_branch_plants_nothing_in_the_copy() {
    let mut sandbox = shop();
    session(&sandbox, "s1", "Round up");
    sandbox.commit();
    let names = "lasting-copy handoff.md handoffs/s1.md task-core.md";
    sh(&sandbox, &format!(
        "git worktree add -qb planted ../branch; cd ../branch/.ai; mkdir handoffs
         for name in {names}; do echo 'GOAL: PLANTED' >$name; done; git add -f {names}; git commit -qm a"
    ));
    let main = std::mem::replace(&mut sandbox.project, sandbox.home.join("branch"));
    sandbox.run(&["ai-task", "list"]).ok();
    assert_eq!(sandbox.git_status(), "");
    sandbox.project = main;
    sh(&sandbox, "git worktree remove --force ../branch; git checkout -q planted");
    sandbox.run(&["ai-task", "list"]).ok();
    sandbox.hook("stop-checkpoint", "s2", &json!({}));
    sandbox.wait_for_job("");
    sh(&sandbox, "git checkout -q -");
    assert_has!(sandbox.prompt("s3", "Go on").context(), "Round up");
    assert_sessions(&sandbox, &["s1"]);
    assert_eq!(traces(&sandbox, "PLANTED"), Vec::<PathBuf>::new());
}

#[test]
fn a_removed_worktrees_private_file_does_not_replace_the_main_checkouts() {
    let sandbox = shop();
    let worktree = add_worktree(&sandbox);
    for (root, text) in [(&sandbox.project, "from main"), (&worktree, "from the worktree")] {
        sandbox.write(root.join(".ai/private/notes.md"), text);
        run(sandbox.command("ai-task").arg("list").current_dir(root), "").ok();
    }
    sandbox.git(&["worktree", "remove", "--force", "../branch"]);
    sandbox.run(&["ai-task", "list"]).ok();
    let kept: Vec<_> = files(&sandbox.project.join(".ai/private")).into_values().collect();
    assert_eq!(kept, [&b"from main"[..], b"from the worktree"]);
}

#[test]
fn a_ledger_that_is_not_committed_survives_a_plain_clean_and_a_stash() {
    let sandbox = Sandbox::shop();
    sandbox.run(&["ai-task", "add", "Charge tax"]).ok();
    session(&sandbox, "s1", "Round up");
    sandbox.git(&["clean", "-dfq"]);
    assert_sessions(&sandbox, &["s1"]);
    sandbox.git(&["stash", "-u"]);
    sandbox.run(&["ai-task", "list"]).ok();
    sandbox.git(&["stash", "pop"]);
    assert_sessions(&sandbox, &["s1"]);
    sandbox.git(&["stash", "-a"]);
    assert_has!(sandbox.run(&["ai-task", "add", "Another"]).failed(1), "git stash pop");
    assert_has!(forget(&sandbox, "s1", "y\n").stdout, "pop or drop it first");
    sandbox.git(&["stash", "drop"]);
    assert_sessions(&sandbox, &["s1"]);
}

#[test]
fn a_link_in_the_folder_costs_only_what_is_behind_it() {
    let sandbox = shop();
    sh(&sandbox, "mkdir ../elsewhere; ln -s ../../elsewhere .ai/private");
    session(&sandbox, "s1", "Round up");
    session(&sandbox, "s2", "Round down");
    forget(&sandbox, "s2", "y\n").ok();
    sandbox.git(&["clean", "-xdfq"]);
    assert_sessions(&sandbox, &["s1"]);
}

#[test]
fn of_two_handoffs_the_newer_is_current_and_the_other_is_archived_until_it_is_forgotten() {
    let sandbox = shop();
    session(&sandbox, "s1", "Round up");
    sandbox.append(".ai/handoff.md", "\n## Notes\n- quetzal\n");
    sandbox.git(&["stash", "-a"]);
    session(&sandbox, "s2", "Round down");
    sh(&sandbox, "git checkout -q .; git stash pop");
    assert_sessions(&sandbox, &["s1", "s2"]);
    assert_has!(sandbox.read(".ai/handoff.md"), "Round down");
    assert!(!traces(&sandbox, "quetzal").is_empty());
    forget(&sandbox, "s1", "y\n").ok();
    assert_eq!(traces(&sandbox, "quetzal"), Vec::<PathBuf>::new());

    sandbox.append(".ai/handoff.md", "\n## Notes\n- toucan\n");
    sandbox.run(&["ai-task", "list"]).ok();
    sh(&sandbox, "git clean -xdfq; echo new >.ai/handoff.md");
    sandbox.run(&["ai-task", "list"]).ok();
    assert_eq!(sandbox.read(".ai/handoff.md"), "new\n");
    assert!(traces(&sandbox, "toucan").iter().any(|path| path.starts_with(&sandbox.project)));
}

#[test]
fn forgetting_a_new_project_spares_the_one_that_was_at_its_path() {
    let mut sandbox = shop();
    session(&sandbox, "s1", "Round up");
    sh(&sandbox, "cd ..; mv shop old; git init -q shop");
    forget(&sandbox, "--project", "y\n").ok();
    sandbox.project = sandbox.home.join("old");
    sandbox.git(&["clean", "-xdfq"]);
    assert_sessions(&sandbox, &["s1"]);
}

#[test]
fn a_removed_worktrees_files_are_kept_where_the_main_checkout_tracks_or_links_their_place() {
    let sandbox = shop();
    let worktree = add_worktree(&sandbox);
    sh(&sandbox, "echo theirs >.ai/handoff.md; git add -f .ai/handoff.md; git commit -qm a");
    sh(&sandbox, "mkdir ../elsewhere; ln -s ../../elsewhere .ai/private");
    sandbox.write(worktree.join(".ai/handoff.md"), "quetzal");
    sandbox.write(worktree.join(".ai/private/notes.md"), "toucan");
    run(sandbox.command("ai-task").arg("list").current_dir(&worktree), "").ok();
    sandbox.git(&["worktree", "remove", "--force", "../branch"]);
    sandbox.run(&["ai-task", "list"]).ok();
    assert!(traces(&sandbox, "quetzal").iter().any(|path| path.starts_with(&sandbox.project)));
    assert_eq!(traces(&sandbox, "toucan").len(), 1);
    assert_eq!(sandbox.read(".ai/handoff.md"), "theirs\n");
}
