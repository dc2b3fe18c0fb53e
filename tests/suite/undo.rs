//! The record of the work tree through the hooks: `ai-session changes`, `ai-session undo`, and the notice of a loss.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, run};

/// Each path below a folder, with its mode and its bytes or its link's target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

impl Sandbox {
    fn announce(&self, session: &str, command: &str) -> Ran {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        self.hook("destructive-bash-guard", session, &call)
    }

    fn end_call(&self, session: &str) -> String {
        self.hook("context-pressure", session, &json!({"tool_calls": []})).notice()
    }

    /// A shell call that is called `command`, and in which `effect` happens. Returns what the user is told.
    pub(crate) fn shell_call(&self, session: &str, command: &str, effect: impl FnOnce()) -> String {
        self.announce(session, command);
        effect();
        self.end_call(session)
    }

    /// A shell call that really runs `command`.
    pub(crate) fn shell(&self, session: &str, command: &str) -> String {
        self.shell_call(session, command, || {
            run(self.command("sh").args(["-c", command]), "").ok();
        })
    }

    pub(crate) fn edit_call(&self, session: &str, path: &str, text: &str) {
        let input = json!({"file_path": self.project.join(path), "content": text});
        self.hook("scope-guard", session, &json!({"tool_name": "Write", "tool_input": input}));
        self.write(path, text);
        self.end_call(session);
    }

    fn undo(&self, args: &[&str]) -> Ran {
        self.run(&[&["ai-session", "undo", "--yes"], args].concat())
    }

    fn steps(&self) -> Vec<Value> {
        self.run(&["ai-session", "changes", "--all", "--json"]).json().as_array().unwrap().clone()
    }

    fn step_store(&self) -> PathBuf {
        fs::read_dir(self.user_state().join("steps")).unwrap().next().unwrap().unwrap().path()
    }
}

fn tree(root: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            if [".git", ".ai"].iter().any(|name| entry.file_name() == *name) {
                continue;
            }
            let mut bytes = Vec::new();
            if metadata.is_dir() {
                folders.push(path.clone());
            } else if let Ok(target) = fs::read_link(&path) {
                bytes = target.into_os_string().into_encoded_bytes();
            } else {
                bytes = fs::read(&path).unwrap();
            }
            tree.insert(
                path.strip_prefix(root).unwrap().into(),
                (metadata.permissions().mode(), bytes),
            );
        }
    }
    tree
}

fn numbered_lines(changed: &[(usize, &str)]) -> String {
    let line = |number| {
        changed.iter().find(|it| it.0 == number).map_or(format!("line {number}"), |it| it.1.into())
    };
    (1..=20).map(|number| line(number) + "\n").collect()
}

#[test]
fn destroyed_work_is_told_of_and_restored_while_a_later_edit_stays() {
    let sandbox = Sandbox::shop();
    sandbox.append("src/cart.py", "def add_tax(total):\n    return total * 1.2\n");
    sandbox.write_script("notes.sh", "echo ask about Norway\n");
    let (before, repository) = (tree(&sandbox.project), tree(&sandbox.project.join(".git")));

    let notice = sandbox.shell_call("one", "python3 cleanup.py", || {
        sandbox.write("src/cart.py", "");
        fs::remove_file(sandbox.project.join("notes.sh")).unwrap();
    });
    assert_has!(notice, "`python3 cleanup.py`", "notes.sh, src/cart.py", "`ai-session undo 1`");
    sandbox.edit_call("one", "src/login.py", "later\n");
    assert_has!(
        sandbox.run(&["ai-session", "changes"]).ok(),
        "deleted   notes.sh",
        "modified  src/login.py"
    );
    assert_has!(sandbox.run(&["ai-session", "changes", "1"]).ok(), "-def add_tax(total):");

    assert_has!(
        sandbox.run(&["ai-session", "undo"]).failed(1),
        "restore  notes.sh",
        "nothing was undone"
    );
    assert!(!sandbox.exists("notes.sh"));
    assert_has!(sandbox.undo(&[]).ok(), "`ai-session undo 3` reverses this undo");
    let mut expected = before;
    expected.get_mut(Path::new("src/login.py")).unwrap().1 = b"later\n".into();
    assert_eq!(tree(&sandbox.project), expected);
    assert_eq!(tree(&sandbox.project.join(".git")), repository);

    sandbox.undo(&["3", "notes.sh"]).ok();
    assert!(!sandbox.exists("notes.sh") && sandbox.read("src/cart.py").contains("add_tax"));
}

#[test]
fn a_later_edit_is_merged_unless_it_touches_the_same_lines() {
    let sandbox = Sandbox::new();
    for name in ["apart.txt", "same.txt"] {
        sandbox.write(name, numbered_lines(&[]));
    }
    sandbox.shell("one", "perl -pi -e 's/^line 2$/by the script/' apart.txt same.txt");
    sandbox.write("apart.txt", numbered_lines(&[(2, "by the script"), (18, "by the user")]));
    sandbox.write("same.txt", numbered_lines(&[(2, "by the user")]));

    let said = sandbox.undo(&[]).failed(1);
    assert_has!(
        said,
        "apart.txt (later edits are kept)",
        "same.txt: a later edit touches the same lines"
    );
    assert_eq!(sandbox.read("apart.txt"), numbered_lines(&[(18, "by the user")]));
    assert_eq!(sandbox.read("same.txt"), numbered_lines(&[(2, "by the user")]));
}

#[test]
fn another_sessions_change_is_never_taken_silently() {
    let sandbox = Sandbox::shop();
    sandbox.shell_call("one", "./slow.sh", || {
        sandbox.write("mine.txt", "mine");
        sandbox.edit_call("two", "edited.txt", "an edit names its file");
        sandbox.shell("two", "echo theirs >theirs.txt");
    });
    sandbox.write("typed.txt", "by the user, after the call");

    let said = sandbox.undo(&["1"]).ok();
    assert_has!(
        said,
        "another session's `echo theirs >theirs.txt`, ran at the same time",
        "theirs.txt"
    );
    assert!(
        !sandbox.exists("mine.txt") && sandbox.exists("edited.txt") && sandbox.exists("typed.txt")
    );
}

#[test]
fn only_the_loss_of_uncommitted_work_is_told_of() {
    let sandbox = Sandbox::shop();
    sandbox.write(".gitignore", "dist/\n");
    sandbox.write("src/tax.js", "function tax(total){return total*1.2}");
    sandbox.write("dist/app.js", "old bundle");
    let quiet: [(&str, &dyn Fn()); 5] = [
        ("npx dprint", &|| {
            sandbox.write("src/tax.js", "function tax(total) {\n  return total * 1.2;\n}\n");
        }),
        ("npm run build", &|| sandbox.write("dist/app.js", "another one")),
        ("./move.sh", &|| {
            fs::rename(sandbox.project.join("src/tax.js"), sandbox.project.join("tax.js")).unwrap();
        }),
        ("./append.sh", &|| sandbox.append("tax.js", "export default tax;\n")),
        ("./cleanup.sh", &|| fs::remove_file(sandbox.project.join("src/login.py")).unwrap()),
    ];
    for (command, effect) in quiet {
        assert_eq!(sandbox.shell_call("one", command, effect), "", "{command}");
    }
    assert_has!(sandbox.shell("one", "echo >tax.js"), "work that git cannot bring back: tax.js");
}

#[test]
fn a_loss_is_told_of_whatever_else_the_command_says() {
    let sandbox = Sandbox::shop();
    sandbox.write(".gitignore", ".env\n");
    for command in
        ["python3 tool.py && make", "python3 tool.py --fix # before the build", "sh fix.sh"]
    {
        sandbox.write("draft.txt", "all my thoughts");
        let notice = sandbox.shell_call("one", command, || sandbox.write("draft.txt", "gone"));
        assert_has!(notice, "draft.txt");
    }
    sandbox.edit_call("one", "src/build/plan.py", "RATE = 2\n");
    assert_eq!(sandbox.shell("one", "perl -pi -e s/2/3/ src/build/plan.py"), "");
    sandbox.write(".env", "KEY=1");
    let notice = sandbox.shell_call("one", "python3 tool.py src", || {
        fs::remove_file(sandbox.project.join("src/build/plan.py")).unwrap();
        fs::remove_file(sandbox.project.join(".env")).unwrap();
    });
    assert_has!(notice, ".env, src/build/plan.py", "all but 1 unsaved file");
}

#[test]
fn an_undo_keeps_the_only_copy_of_what_was_not_saved() {
    let sandbox = Sandbox::shop();
    sandbox.write(".gitignore", "data/\n*.db\n");
    sandbox.write("data/rows.csv", "1,2");
    sandbox.write("shop.db", "rows");
    sandbox.write("other.db", "more rows");
    assert_eq!(sandbox.shell("one", "mv data data2; mv shop.db shop.old; echo x >new.txt"), "");
    assert_has!(sandbox.undo(&[]).failed(1), "shop.old: it may be all that is left of shop.db");
    assert!(
        sandbox.exists("data2/rows.csv")
            && sandbox.exists("shop.old")
            && !sandbox.exists("new.txt")
    );

    sandbox.shell("one", "echo good >>src/cart.py");
    sandbox.shell("one", "rm other.db");
    assert_has!(sandbox.undo(&[]).failed(1), "other.db: it was not saved", "Nothing was undone");

    sandbox.git(&["init", "-q", "nested"]);
    assert_has!(sandbox.shell("one", "rm -rf nested"), "nested/.git");
}

#[test]
fn a_command_that_only_reads_is_not_recorded() {
    let sandbox = Sandbox::shop();
    sandbox.shell("one", "git status && grep -rn Cart src | head -3");
    assert!(!sandbox.user_state().join("steps").exists());
    sandbox.shell("one", "grep -rn Cart src >found.txt");
    assert_eq!(sandbox.steps()[0]["files"][0]["path"], "found.txt");
}

#[test]
fn a_folder_that_is_no_repository_is_recorded_too() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    sandbox.write("essay.txt", "all my thoughts");
    assert_has!(sandbox.shell("one", "echo >essay.txt"), "essay.txt");
    sandbox.undo(&[]).ok();
    assert_eq!(sandbox.read("essay.txt"), "all my thoughts");
    assert_eq!(fs::read_dir(&sandbox.project).unwrap().count(), 1);
}

#[test]
fn what_was_not_saved_is_named() {
    let sandbox = Sandbox::shop();
    sandbox.write(".gitignore", "local.db\n");
    sandbox.write("local.db", "rows");
    fs::File::create(sandbox.project.join("film.mov")).unwrap().set_len(33 << 20).unwrap();
    let notice = sandbox.shell_call("one", "./cleanup.sh", || {
        for name in ["film.mov", "local.db", "src/cart.py"] {
            fs::remove_file(sandbox.project.join(name)).unwrap();
        }
    });
    assert_has!(notice, "film.mov", "not saved");
    let said = sandbox.undo(&[]).failed(1);
    assert_has!(
        said,
        "film.mov: it was not saved, since it is over 32 MiB",
        "local.db: it was not saved"
    );
    assert!(sandbox.exists("src/cart.py"));
}

#[test]
fn the_store_is_private_readable_by_git_and_forgotten_with_the_project() {
    let sandbox = Sandbox::shop();
    sandbox.write("draft.txt", "a private thought\n");
    sandbox.shell("one", "echo >draft.txt");
    let store = sandbox.step_store();
    assert!(tree(&store).values().all(|(mode, _)| mode % 0o100 == 0));
    let git_dir = format!("--git-dir={}", store.display());
    assert_has!(
        sandbox.git(&[&git_dir, "cat-file", "--batch-all-objects", "--batch"]),
        "a private thought"
    );

    sandbox
        .at_terminal(
            &format!("'{}/ai-session' forget --project", Sandbox::bin_dir().display()),
            "y\n",
        )
        .ok();
    assert!(!store.exists() || tree(&store).is_empty());
}

#[test]
fn a_shell_edit_reaches_the_handoff() {
    let sandbox = Sandbox::shop();
    sandbox.prompt("one", "Add the tax to the cart");
    sandbox.transcript("one").prompt("Add the tax to the cart").reply("Done.");
    sandbox.shell("one", "echo 'TAX = 20' >>src/cart.py");
    sandbox.shell("two", "echo theirs >theirs.txt");
    let handoff = sandbox.end("one");
    assert_has!(handoff, "src/cart.py (edited)");
    assert_lacks!(handoff, "theirs.txt");
}

/// Makes one random change. Names repeat, so that files, links and folders take each other's places.
fn disturb(root: &Path, random: &mut fastrand::Rng) {
    let mut path = || {
        let names = ["a", "b", "c d", "é"];
        (0..random.usize(1..4)).fold(root.to_owned(), |path, _| path.join(names[random.usize(..4)]))
    };
    let (path, other) = (path(), path());
    let is_behind_link = |path: &Path| path.ancestors().any(Path::is_symlink);
    if is_behind_link(path.parent().unwrap()) || is_behind_link(other.parent().unwrap()) {
        return;
    }
    let _ = fs::create_dir_all(path.parent().unwrap());
    // A change that the tree does not allow is simply not made.
    let _ = match random.u8(..9) {
        0..=2 if !path.is_symlink() => {
            fs::write(path, (0..random.usize(..40)).map(|_| random.u8(..)).collect::<Vec<_>>())
        }
        3 => fs::rename(path, other),
        4 => fs::remove_file(path),
        5 => fs::remove_dir_all(path),
        6 if !path.is_symlink() => {
            fs::set_permissions(path, Permissions::from_mode(0o700 | random.u32(..0o100)))
        }
        7 => symlink(["a", "../b", "nowhere"][random.usize(..3)], path),
        _ => fs::create_dir(path),
    };
}

#[test]
fn undoing_any_steps_in_reverse_gives_each_earlier_tree() {
    for seed in 0..8 {
        let (sandbox, mut random) = (Sandbox::new(), fastrand::Rng::with_seed(seed));
        let mut change = |count| (0..count).for_each(|_| disturb(&sandbox.project, &mut random));
        change(30);
        let mut trees = Vec::new();
        for _ in 0..8 {
            trees.push(tree(&sandbox.project));
            sandbox.shell_call("one", "./change.sh", || change(12));
        }
        for step in sandbox.steps().iter().rev() {
            let number = usize::try_from(step["step"].as_u64().unwrap()).unwrap();
            sandbox.undo(&[&number.to_string()]).ok();
            assert_eq!(tree(&sandbox.project), trees[number - 1], "seed {seed}, step {number}");
        }
        assert_eq!(tree(&sandbox.project), trees[0], "seed {seed}");
    }
}

/// Starts one of our programs, and kills it after `delay`.
fn kill_after(sandbox: &Sandbox, argv: &[&str], input: &Value, delay: Duration) {
    let mut command = sandbox.command(argv[0]);
    command.args(&argv[1..]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input.to_string().as_bytes());
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_killed_save_or_undo_loses_nothing() {
    let sandbox = Sandbox::new();
    let write_all = |text: &str| {
        for number in 0..100 {
            sandbox.write(format!("f{}/{number}", number % 7), format!("{text} {number}"));
        }
    };
    let call = json!({"session_id": "one", "cwd": sandbox.project, "tool_name": "Bash", "tool_input": {"command": "./x.sh"}});
    for (round, delay) in (0..10).map(|round| (round, Duration::from_millis(4 + round * round * 2)))
    {
        write_all(&format!("work {round}"));
        let before = tree(&sandbox.project);
        kill_after(&sandbox, &["ai-governor", "hook", "destructive-bash-guard"], &call, delay);
        sandbox.announce("one", "./wipe.sh");
        write_all("wiped");
        let after = tree(&sandbox.project);
        let ending = json!({"session_id": "one", "cwd": sandbox.project, "tool_calls": []});
        kill_after(&sandbox, &["ai-governor", "hook", "context-pressure"], &ending, delay);
        sandbox.end_call("one");

        kill_after(&sandbox, &["ai-session", "undo", "--yes"], &Value::Null, delay * 2);
        for (path, file) in
            tree(&sandbox.project).iter().filter(|(path, _)| before.contains_key(*path))
        {
            assert!(*file == before[path] || *file == after[path], "{} is torn", path.display());
        }
        sandbox.undo(&[]).ok();
        assert_eq!(tree(&sandbox.project), before, "round {round}");
    }
}
