//! The release archive: what it holds, installing, upgrading, and its completions in real shells.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use runecho_workspace::programs::BINARIES;
use serde_json::json;

use crate::support::{Ran, Sandbox, assert_has, assert_lacks, checkout, run};

const DATA: &str = "../.local/share";
/// In the C locale, fish cannot read below a home with an accent.
const LOCALE: &str = "C.UTF-8";

fn install_sh(sandbox: &Sandbox, folder: &Path, args: &[&str]) -> Ran {
    run(sandbox.command("bash").arg(folder.join("install.sh")).args(args), "")
}

fn names_in(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(name).collect();
    names.sort();
    names
}

/// Each file below the folders, with its checksum.
fn files(sandbox: &Sandbox, folders: &[&str]) -> Vec<String> {
    let find = [&["find"], folders, &["-type", "f", "-exec", "cksum", "{}", "+"]].concat();
    let mut files: Vec<_> = sandbox.run(&find).ok().lines().map(str::to_owned).collect();
    files.sort();
    files
}

/// A release that has only scripts for binaries, which is enough for what `install.sh` does by itself.
fn small_release(sandbox: &Sandbox, name: &str, program: &str, page: &str) -> PathBuf {
    let folder = sandbox.home.join(name);
    sandbox.write(folder.join("install.sh"), sandbox.read(checkout("install.sh")));
    sandbox.write(folder.join("share/man/man1").join(page), name);
    for binary in BINARIES {
        sandbox.write(folder.join("bin").join(binary), format!("#!/bin/sh\n{program}\n"));
    }
    run(sandbox.command("chmod").args(["-R", "+x"]).arg(folder.join("bin")), "").ok();
    let list = "shasum -a 256 install.sh bin/* share/man/man1/* >SHA256SUMS";
    run(sandbox.command("sh").args(["-c", list]).current_dir(&folder), "").ok();
    folder
}

/// Packs the folder `runecho-NAME` of the home folder, and writes the checksum beside the archive.
fn small_archive(sandbox: &Sandbox, name: &str) -> String {
    let pack = "tar -czf $0.tar.gz runecho-$0 && shasum -a 256 $0.tar.gz >$0.tar.gz.sha256";
    run(sandbox.command("sh").args(["-c", pack, name]).current_dir(&sandbox.home), "").ok();
    format!("../{name}.tar.gz")
}

#[test]
fn the_archive_installs_without_rust_and_uninstalls_without_the_archive() {
    let mut sandbox = Sandbox::shop();
    sandbox.hide_rust();
    let archive = sandbox.build_archive();
    let name = archive.file_name().unwrap().to_str().unwrap();
    assert!(name.starts_with(concat!("runecho-", env!("CARGO_PKG_VERSION"), "-")), "{name}");
    let (downloads, checksum) = (archive.parent().unwrap(), format!("{name}.sha256"));
    assert_eq!(names_in(downloads), [name, &checksum]);
    if sandbox.has_tool("shasum") {
        run(sandbox.command("shasum").args(["-c", &checksum]).current_dir(downloads), "").ok();
    }

    let unpacked = sandbox.unpack(&archive);
    assert_eq!(
        names_in(&unpacked),
        ["LICENSE", "README.md", "SHA256SUMS", "bin", "docs", "install.sh", "share"]
    );
    assert_eq!(names_in(&unpacked.join("bin")), BINARIES);
    assert_eq!(names_in(&unpacked.join("docs")), names_in(&checkout("docs")));

    assert_has!(install_sh(&sandbox, &unpacked, &["--dry-run"]).ok(), "would write completions");
    assert!(!sandbox.exists("../.local"));
    sandbox.transcript("earlier").prompt("Add tax").spend(120);
    let installed = install_sh(&sandbox, &unpacked, &[]).ok();
    assert_has!(
        installed.split_once("RunEcho is ready").unwrap().1,
        "$1.20 in 1 session",
        "Next, try"
    );
    fs::remove_dir_all(sandbox.config.join("projects")).unwrap();
    fs::remove_dir_all(sandbox.user_state()).unwrap();
    fs::remove_dir_all(&unpacked).unwrap();
    assert_eq!(names_in(&sandbox.home.join(".local/bin")), [&BINARIES[..], &["runecho"]].concat());

    assert_has!(sandbox.run(&["../.local/bin/runecho", "task", "--help"]).ok(), "runecho task add");

    // Both find their files with nothing set up.
    sandbox.set_env("LC_ALL", LOCALE);
    if sandbox.has_tool("fish") {
        let offer = sandbox.run(&["fish", "-c", "complete -C 'ai-task gate ve'"]).ok();
        assert_has!(offer, "veto\tStop a task");
    }
    if sandbox.has_tool("man") {
        assert_has!(
            sandbox.run(&["man", "ai-task-gate-veto"]).ok(),
            "Stop a task",
            "--reason",
            "RunEcho"
        );
    }

    let kept = sandbox.project.join(DATA).join("runecho");
    assert_has!(install_sh(&sandbox, &kept, &[]).failed(1), "nothing to install");
    install_sh(&sandbox, &kept, &["--uninstall"]).ok();
    assert_eq!(files(&sandbox, &["../.local", "../.claude"]), [""; 0]);
}

#[test]
fn an_upgrade_renews_both_hosts_and_keeps_settings_and_data() {
    let mut sandbox = Sandbox::shop();
    sandbox.hide_rust();
    let unpacked = sandbox.unpack(&sandbox.build_archive());
    sandbox.write("../.claude/settings.json", json!({"model": "opus"}).to_string());
    sandbox.set_user_settings("context.budget: 900");
    // Registered from another folder, so that the wrappers and the plugin are not this release's.
    sandbox.run(&["ai-governor", "install", "--host=both", "--statusline", "--apply"]).ok();
    install_sh(&sandbox, &small_release(&sandbox, "old", "true", "ai-retired.1"), &[]).ok();
    sandbox.append("../.claude/skills/ai-cost/SKILL.md", "Answer in euros.\n");
    sandbox.run(&["ai-task", "add", "Charge tax", "--verify", "true"]).ok();
    sandbox.work("s1", || sandbox.write("src/tax.py", "def tax(): pass\n"));
    let state = "../.claude/hooks/.governor-state";
    // The session's worker tidies up after it has closed the session.
    Sandbox::wait_until("the day is counted", || {
        sandbox.exists(format!("{state}/days-of-use.json"))
    });
    let theirs = [".ai", "../.config/runecho", "../.claude/skills/ai-cost", state];
    let before = files(&sandbox, &theirs);

    assert_has!(install_sh(&sandbox, &unpacked, &[]).ok(), "RunEcho is ready");
    assert_eq!(files(&sandbox, &theirs), before);
    for renewed in ["../.claude/hooks/session-end.sh", "../.config/opencode/plugins/runecho.js"] {
        assert_has!(sandbox.read(renewed), ".local/bin");
    }
    let settings = sandbox.read_json("../.claude/settings.json");
    assert_eq!(settings["model"], "opus");
    assert_has!(settings["statusLine"]["command"].to_string(), ".local/bin/ai-governor");
    assert!(!sandbox.exists(format!("{DATA}/man/man1/ai-retired.1")));
    assert_has!(sandbox.run(&["sh", "-c", "ai-task list"]).ok(), "Charge tax");
}

#[test]
fn binaries_that_do_not_run_replace_nothing() {
    let sandbox = Sandbox::new();
    install_sh(&sandbox, &small_release(&sandbox, "old", "true", "ai-task.1"), &[]).ok();
    let before = files(&sandbox, &["../.local"]);
    let foreign = small_release(&sandbox, "foreign", "exit 126", "ai-task.1");
    assert_has!(install_sh(&sandbox, &foreign, &[]).failed(1), "do not run here");
    assert_eq!(files(&sandbox, &["../.local"]), before);
}

#[test]
fn an_unpacked_archive_with_a_damaged_file_changes_nothing() {
    let sandbox = Sandbox::new();
    install_sh(&sandbox, &small_release(&sandbox, "old", "true", "ai-task.1"), &[]).ok();
    let before = files(&sandbox, &["../.local"]);
    for (damage, complaint) in [
        ("echo >>bin/ai-ir", "bin/ai-ir: FAILED"),
        ("rm share/man/man1/ai-task.1", "ai-task.1: FAILED"),
        ("rm SHA256SUMS", "SHA256SUMS is missing"),
        ("head -n 5 SHA256SUMS >part; mv part SHA256SUMS", "no checksum of bin/ai-mcp-server"),
    ] {
        let release = small_release(&sandbox, "new", "touch ran", "ai-task.1");
        run(sandbox.command("sh").args(["-c", damage]).current_dir(&release), "").ok();
        assert_has!(
            install_sh(&sandbox, &release, &[]).failed(1),
            complaint,
            "nothing was installed"
        );
        assert_eq!(files(&sandbox, &["../.local"]), before, "{damage}");
        assert!(!sandbox.exists("ran"), "{damage}");
    }
}

#[test]
fn the_installed_script_upgrades_from_an_archive_only_if_it_matches_its_checksum() {
    let mut sandbox = Sandbox::new();
    let (scratch, kept) = (sandbox.home.join("tmp"), sandbox.project.join(DATA).join("runecho"));
    fs::create_dir(&scratch).unwrap();
    sandbox.set_env("TMPDIR", &scratch);
    install_sh(&sandbox, &small_release(&sandbox, "old", "true", "ai-task.1"), &[]).ok();
    small_release(&sandbox, "runecho-new", "echo new \"$@\"", "ai-task.1");
    let before = files(&sandbox, &["../.local"]);

    let archive = small_archive(&sandbox, "new");
    let upgrade =
        |more: &[&str]| install_sh(&sandbox, &kept, &[&["--archive", &archive], more].concat());
    sandbox.append(&archive, "\0");
    assert_has!(upgrade(&[]).failed(1), "does not match its checksum");
    sandbox.write(format!("{archive}.sha256"), "");
    assert_has!(upgrade(&[]).failed(1), "does not match its checksum");
    fs::remove_file(sandbox.project.join(format!("{archive}.sha256"))).unwrap();
    assert_has!(upgrade(&[]).failed(1), "new.tar.gz.sha256 is missing");
    small_archive(&sandbox, "new");
    assert_has!(upgrade(&["--dry-run"]).ok(), "would run");
    assert_eq!(files(&sandbox, &["../.local"]), before);

    assert_has!(upgrade(&["--host", "codex"]).ok(), "new install --host codex --apply");
    assert_eq!(sandbox.read(format!("{DATA}/man/man1/ai-task.1")), "runecho-new");
    assert_eq!(names_in(&scratch), [""; 0]);
}

#[test]
fn the_binaries_stay_while_a_host_that_was_not_named_uses_them() {
    let sandbox = Sandbox::new();
    let folder = Sandbox::bin_dir().to_str().unwrap();
    let script = |args: &[&str]| install_sh(&sandbox, &checkout(""), args).ok();
    script(&["--from", folder]);
    sandbox.run(&["../.local/bin/ai-governor", "install", "--host=codex", "--apply"]).ok();
    assert_has!(script(&["--uninstall", "--host=both"]), "The binaries stay");
    assert_has!(script(&["--uninstall", "--host=codex"]), "The binaries stay");
    assert_eq!(names_in(&sandbox.home.join(".local/bin")), [&BINARIES[..], &["runecho"]].concat());
    assert_has!(script(&["--uninstall"]), "RunEcho is uninstalled");
    assert_eq!(names_in(&sandbox.home.join(".local/bin")), [""; 0]);
}

#[test]
fn a_build_for_another_system_is_not_linked_as_this_machine_would_link_it() {
    let sandbox = Sandbox::new();
    let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args(["--edition=2024", "-o", "link"]).arg(checkout("crates/cli/link.rs"));
    run(rustc.current_dir(&sandbox.project), "").ok();
    for difference in [
        ("TARGET", "aarch64-unknown-linux-gnu"),
        ("RUSTC_LINKER", "zigcc"),
        ("CARGO_ENCODED_RUSTFLAGS", "-Clinker=zigcc"),
    ] {
        let mut script = sandbox.command(sandbox.project.join("link"));
        script.envs([("PROFILE", "release"), ("CARGO_CFG_TARGET_ENV", "gnu")]);
        script.envs(["HOST", "TARGET"].map(|name| (name, "x86_64-unknown-linux-gnu")));
        assert_lacks!(run(script.envs([difference]), "").ok(), "rustc-link-arg");
    }
}

#[test]
fn a_page_of_the_users_own_stays_and_an_unwritable_data_folder_is_only_a_warning() {
    let mut sandbox = Sandbox::new();
    let release = small_release(&sandbox, "new", "true", "ai-task.1");
    sandbox.set_env("XDG_DATA_HOME", sandbox.home.join("data"));
    sandbox.write("../data/man/man1/ai-task.1", "mine");
    let before = files(&sandbox, &["../data"]);
    assert_has!(install_sh(&sandbox, &release, &[]).stderr, "ai-task.1 is your own");
    install_sh(&sandbox, &release, &["--uninstall"]).ok();
    assert_eq!(files(&sandbox, &["../data"]), before);

    sandbox.set_env("XDG_DATA_HOME", release.join("install.sh"));
    let ran = install_sh(&sandbox, &release, &[]);
    assert_has!(ran.stderr, "man pages could not be put in");
    assert_has!(ran.ok(), "RunEcho is ready");
}

/// Types the line and a Tab into an interactive shell, and prints what the line has become.
const TYPIST: &str = r#"
zmodload zsh/zpty
zpty shell "$1"
zpty -w shell "$2; PS1=REA''DY"
zpty -r shell output '*READY*'
shift 2
for line; do
  zpty -w shell "$line"$'\t\C-aecho >>completed '
  zpty -r shell output '*READY*'
done
zpty -w shell exit
while zpty -r shell output; do :; done
cat completed
"#;

#[test]
fn tab_completes_in_bash_zsh_and_fish() {
    let cases = [
        ("ai-governor doc", "ai-governor doctor"),
        ("ai-task drift-check --js", "ai-task drift-check --json"),
        ("ai-context decision recall --key", "ai-context decision recall --keywords"),
        ("ai-governor install --host open", "ai-governor install --host opencode"),
        ("ai-ir churn --min", "ai-ir churn --min-changes"),
        ("runecho dash", "runecho dashboard"),
        ("runecho task add --ver", "runecho task add --verify"),
        ("runecho spend --by bra", "runecho spend --by branch"),
        // Only git passes `--hook`.
        ("ai-ir check --ho", "ai-ir check --ho"),
    ];
    let mut sandbox = Sandbox::new();
    if !sandbox.has_tool("zsh") || !sandbox.has_tool("fish") {
        return;
    }
    runecho_package::write_share(&sandbox.project.join("share")).unwrap();
    sandbox.set_env("TERM", "xterm");
    sandbox.set_env("LC_ALL", LOCALE);
    let expected = cases.map(|(_, completed)| completed);
    for (shell, set_up) in [
        ("bash --norc", "for file in share/bash-completion/completions/*; do . $file; done"),
        (
            "zsh -f",
            "bindkey -e; fpath+=$PWD/share/zsh/site-functions; autoload compinit; compinit -u",
        ),
    ] {
        let typist = ["zsh", "-fc", TYPIST, "zsh", shell, set_up];
        let output = sandbox.run(&[&typist[..], &cases.map(|(typed, _)| typed)].concat()).ok();
        let completed: Vec<_> = output.lines().map(|it| it.trim_end_matches('=')).collect();
        assert_eq!(completed, expected, "{shell}");
        fs::remove_file(sandbox.project.join("completed")).unwrap();
    }
    for (typed, completed) in cases {
        let script = "for file in share/fish/*/*; source $file; end; complete -C $argv[1]";
        let offer = sandbox.run(&["fish", "--no-config", "-c", script, typed]).ok();
        let word = completed.rsplit(' ').next().filter(|_| completed != typed);
        assert_eq!(offer.split(['\t', '\n']).next(), word.or(Some("")), "{typed}");
    }
}
