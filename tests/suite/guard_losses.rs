//! The guard looks at the repository before it asks, and a refusal can be approved once.
//!
//! The commands that are judged are only ever text in a payload.

use crate::guards::{command, write};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[track_caller]
fn check(sandbox: &Sandbox, verdict: &str, commands: &[&str]) {
    let wrong: Vec<_> =
        commands.iter().filter(|it| !command(sandbox, it).starts_with(verdict)).collect();
    assert!(wrong.is_empty(), "not {verdict}: {wrong:#?}");
}

fn on_a_feature_branch() -> Sandbox {
    let sandbox = Sandbox::shop();
    sandbox.git(&["branch", "-M", "main"]);
    sandbox.git(&["checkout", "-qb", "feature"]);
    sandbox
}

#[test]
fn restoring_passes_only_where_nothing_has_changed() {
    let sandbox = on_a_feature_branch();
    let whole =
        ["git reset --hard", "git checkout .", "git checkout -f main", "git switch -f main"];
    let cart = [
        "git restore src/cart.py",
        "cd src && git checkout -- cart.py",
        "git checkout main -- src",
    ];
    check(
        &sandbox,
        "pass",
        &[
            &whole[..],
            &cart,
            &["git clean -fd", "git rm -f src/cart.py", "git checkout . && git clean -fd"],
        ]
        .concat(),
    );
    let unknowable = [
        "git stash pop && git checkout .",
        "mv ../draft.py src/cart.py; git restore src/cart.py",
        "git checkout -- \"$FILE\"",
        "cd \"$DIR\" && git reset --hard",
        "ssh box 'git reset --hard'",
        "git --work-tree=../other reset --hard",
        "GIT_DIR=../other/.git git reset --hard",
        "git submodule foreach git reset --hard",
        "git restore src/absent.py",
        "echo dist > .gitignore && git clean -fd",
        "git checkout main && git clean -fd",
        &format!("ssh box \"cd '{}' && git reset --hard\"", sandbox.project.display()),
    ];
    check(&sandbox, "ask", &unknowable);

    sandbox.append("src/cart.py", "# Unsaved.\n");
    check(&sandbox, "ask", &[&whole[..], &cart].concat());
    check(&sandbox, "pass", &["git restore src/login.py", "git checkout HEAD tests"]);
    sandbox.git(&["add", "-A"]);
    check(&sandbox, "ask", &["git checkout HEAD -- src/cart.py"]);
    sandbox.git(&["reset", "-q"]);
    sandbox.git(&["update-index", "--assume-unchanged", "src/cart.py"]);
    check(&sandbox, "ask", &["git reset --hard", "git restore src/cart.py"]);
}

#[test]
fn untracked_files_and_commits_that_only_this_branch_has_are_a_loss() {
    let sandbox = on_a_feature_branch();
    sandbox.write("notes.md", "Committed.");
    sandbox.commit();
    check(&sandbox, "ask", &["git reset --hard main", "git reset --hard HEAD~1"]);
    check(&sandbox, "ask", &["git reset --soft HEAD~1 && git reset --hard"]);
    sandbox.git(&["branch", "backup"]);
    check(&sandbox, "ask", &["git branch -D backup && git reset --hard main"]);
    check(&sandbox, "pass", &["git reset --hard main"]);
    check(&sandbox, "ask", &["git commit -m more && git reset --hard main"]);

    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.write("notes.md", "Never saved.");
    check(&sandbox, "pass", &["git reset --hard"]);
    check(&sandbox, "ask", &["git add -A && git reset --hard", "git add . && git restore -SW ."]);
    check(
        &sandbox,
        "ask",
        &["git reset --hard feature", "git checkout -f feature", "git clean -f"],
    );
}

#[test]
fn deleting_a_branch_passes_once_its_work_is_merged_or_squashed() {
    let sandbox = on_a_feature_branch();
    for text in ["One.", "Two."] {
        sandbox.write("notes.md", text);
        sandbox.commit();
    }
    sandbox.git(&["branch", "copy"]);
    sandbox.git(&["branch", "old", "main"]);
    check(
        &sandbox,
        "pass",
        &[
            "git branch -D old",
            "git branch -a; git switch main && git pull && git branch -D old",
            "git branch -D old copy",
        ],
    );
    sandbox.git(&["checkout", "-q", "main"]);
    let unmerged = ["git branch -D feature", "git branch -D old copy feature"];
    check(
        &sandbox,
        "ask",
        &[&unmerged[..], &["git branch -D absent", "git branch -D main"]].concat(),
    );

    sandbox.git(&["merge", "-q", "--squash", "feature"]);
    sandbox.commit();
    check(&sandbox, "pass", &unmerged);
    check(
        &sandbox,
        "ask",
        &["git switch old && git commit -m a && git switch - && git branch -D old"],
    );
}

#[test]
fn a_repository_in_a_temporary_folder_is_a_throwaway_but_a_worktree_there_is_not() {
    let (sandbox, temp) = (on_a_feature_branch(), tempfile::tempdir().unwrap());
    let [own, linked, new] =
        ["own", "linked", "new"].map(|it| temp.path().join(it).display().to_string());
    sandbox.git(&["clone", "-q", ".", &own]);
    sandbox.git(&["worktree", "add", "-q", "--detach", &linked]);
    check(&sandbox, "pass", &[&format!("git worktree remove --force {linked}")]);
    for folder in [&own, &linked] {
        sandbox.append(format!("{folder}/src/cart.py"), "# Unsaved.\n");
    }
    let harmless = [
        format!("cd {own} && git reset --hard && git clean -fdx && git stash clear"),
        format!("git init {new} && cd {new} && git reset --hard"),
        format!("git worktree add {new} && git worktree remove --force {new}"),
    ];
    check(&sandbox, "pass", &harmless.each_ref().map(String::as_str));
    let harmful = [
        format!("git -C {linked} reset --hard"),
        format!("git -C {linked} stash clear"),
        format!("git worktree remove --force {linked}"),
        format!("git worktree add {new} && git -C {new} stash clear"),
        format!("git worktree add {new}; git worktree remove --force \"$OTHER\""),
        format!("cd {new}; git stash clear"),
        format!("cd {new} && ls; git stash clear"),
        format!("cd {new} || git stash clear"),
        format!("cd {own} && git push --force"),
    ];
    check(&sandbox, "ask", &harmful.each_ref().map(String::as_str));
}

#[test]
fn a_new_env_file_and_the_projects_own_host_files_ask_unless_the_guard_is_at_stake() {
    let sandbox = Sandbox::shop();
    for path in [".env", ".claude/settings.json", ".claude/hooks/format.sh"] {
        assert_has!(write(&sandbox, path), "ask RunEcho [write-");
    }
    check(&sandbox, "ask", &["cp .env.example .env"]);

    sandbox.write(".env", "A=1\n");
    sandbox.write(".claude/settings.local.json", r#"{"command": "~/.claude/hooks/data-guard.sh"}"#);
    sandbox.write("quiet.json", r#"{"disableAllHooks": true}"#);
    let denied = [
        "cp quiet.json .claude/settings.json",
        "cp .env.example .env",
        "echo {} > .claude/settings.local.json",
        r#"echo '{"disableAllHooks": true}' > .claude/settings.json"#,
        r#"echo '{"env": {"RUNECHO_OFF": "1"}}' > .claude/settings.json"#,
        "rm -r .claude",
        "echo {} > ~/.claude/settings.json",
        "echo {} > ../other/.claude/settings.json",
    ];
    check(&sandbox, "deny", &denied);
}

#[test]
fn a_refusal_names_the_approval_that_lets_exactly_that_command_through_once() {
    let sandbox = Sandbox::shop();
    sandbox.write(".env", "A=1\n");
    for text in ["git push --force origin main", "git stash clear", "echo DB=hunter2 >> .env"] {
        let refusal = command(&sandbox, text);
        let id = &refusal.split_once("`ai-governor approve ").unwrap().1[..10];
        let shown = sandbox.at_terminal(&format!("\"$GOVERNOR\" approve {id}"), "y\n").ok();
        assert_has!(shown, if text.contains("hunter2") { "/.env" } else { text });
        assert_lacks!(shown, "hunter2");
        assert_ne!(command(&sandbox, &format!("{text}; ls")), "pass");
        assert_eq!([command(&sandbox, text), command(&sandbox, text)], ["pass", &refusal]);
    }
    command(&sandbox, "git stash clear; printf 'DB=%s' hunter2 > .env.local");
    let waiting = sandbox.run(&["ai-governor", "approve", "--json"]).ok();
    assert_has!(waiting, "may exist nowhere else. This creates a file of secrets.");
    assert_lacks!(
        waiting + &sandbox.read(sandbox.user_state().join("safety-audit.jsonl")),
        "hunter2"
    );
    for text in ["ai-governor trust", "git push -f origin main; echo {} > ~/.claude/settings.json"]
    {
        assert!(!command(&sandbox, text).contains("ai-governor approve"), "{text}");
    }
}
