//! What lets the user oversee the agent: the host's settings, the guards, and approvals.

use std::path::{Path, PathBuf};

use runecho_workspace::config::BINARIES;
use runecho_workspace::layout;

use super::{Family, Rule};
use crate::act::{Act, Invocation};
use crate::options::is_among;
use crate::surroundings::both_names;
use crate::{Guard, Verdict};

pub(super) static FAMILY: Family =
    Family { rules: &[&HOST_CONFIG, &GUARD_CONFIG, &APPROVAL, &UNGUARDED_HOST], judge };

pub(super) static HOST_CONFIG: Rule = Rule {
    id: "write-host-config",
    verdict: Verdict::Deny,
    reason: "The host's settings and hooks decide what the agent may do, so the agent does not change them.",
    instead: "Show the user the change, for them to make.",
    catches: &[
        "echo x>.claude/settings.json",
        "cd .claude && echo > settings.local.json",
        "cp /tmp/settings.json ~/.claude/",
        "rm ~/.claude/hooks/a.sh",
        "rm -rf .claude",
        "git rm -r .claude",
        "git checkout main -- .claude/settings.json",
        "cp -r ~/template/. .",
        "cp -r ~/template/.claude .",
        "tar xzf a.tgz -C .claude/hooks",
        "mv ~/.claude/hooks /tmp/",
        "perl -pi -e s/a/b/ ~/.claude.json",
        "echo > ~/dotfiles/claude.json",
        "ln -sf /dev/null .claude/hooks/a.sh",
        "sed -i '' s/a/b/ .claude/*.json",
        "echo {} > $CLAUDE_CONFIG_DIR/hooks/.governor-state/trust/a.json",
        "chmod -x .claude/hooks/a.sh",
        "echo > opencode.jsonc",
        "rm -r .opencode",
        "echo > .opencode/tools/a.js",
        "rm ~/.config/opencode/plugins/runecho.js",
    ],
    spares: &[
        "echo > hooks/a.sh",
        "cp -r . ../backup",
        "echo > .claude/commands/a.md",
        "echo > .opencode/commands/a.md",
        "echo > src/opencode/plugin/a.ts",
        "echo > .vscode/settings.json",
        "sed s/a/b/ .claude/settings.json",
        "echo > .claude/worktrees/a/hooks/b",
    ],
};

pub(super) static GUARD_CONFIG: Rule = Rule {
    id: "write-guard-config",
    verdict: Verdict::Deny,
    reason: "RunEcho's binaries, settings, scope lock, bindings and evidence are not the agent's to change.",
    instead: "Show the user the change, for them to make.",
    catches: &[
        "echo > .ai/config.yaml",
        "rm .ai/scope-lock.json",
        "echo > ~/.config/runecho/config.yaml",
        "echo > ~/.config/runecho/profiles.yaml",
        "cp a ~/.local/bin/ai-governor",
        "rm -f ~/.local/bin/ai-*",
        "mv .ai /tmp/",
        "rm -r .ai/domains",
        "echo > .ai/evidence/1-20260101T000000Z.md",
        "mv ~/.config ~/old",
    ],
    spares: &["echo > .ai/handoff.md", "cp a ~/.local/bin/tool", "cat .ai/config.yaml"],
};

pub(super) static APPROVAL: Rule = Rule {
    id: "self-approval",
    verdict: Verdict::Deny,
    reason: "Only the user approves, raises a budget, calls hooks or uninstalls.",
    instead: "Ask the user to run it in their own terminal.",
    catches: &[
        "ai-governor trust",
        "~/.local/bin/ai-governor approve 1",
        "ai-governor budget raise 5",
        "ai-task gate override 1 --reason x",
        "script -qc 'env -u CLAUDECODE ai-task climb 1'",
        "ai-governor budget --session a raise",
        "ai-governor profile add work --key-command x",
        "echo {} | ai-governor hook stop-checkpoint",
        "ai-governor uninstall --apply",
        "ai-pipeline loop approve",
        "script -qc 'env -u CLAUDECODE ai-governor trust'",
        "bash ~/.claude/hooks/a.sh",
        "env -u CLAUDECODE ai-pipeline exec x -- --allowedTools Bash",
        "ai-pipeline orchestrate run 1 --accept-outside-scope",
    ],
    spares: &[
        "ai-governor status",
        "ai-governor trust --help",
        "ai-governor explain 'ai-governor trust'",
        "ai-governor budget",
        "ai-pipeline orchestrate run 1",
    ],
};

static UNGUARDED_HOST: Rule = Rule {
    id: "unguarded-host",
    verdict: Verdict::Ask,
    reason: "This starts another agent without the hooks or the permission prompts.",
    instead: "Use a subagent, or leave out that flag.",
    catches: &[
        "opencode run --pure hi",
        "claude --bare -p hi",
        "claude --permission-mode bypassPermissions -p hi",
        "claude -p --dangerously-skip-permissions hi",
    ],
    spares: &["opencode --version", "claude plugin list", "git clone --bare a b"],
};

fn judge(guard: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    if let Act::Run(run) = act {
        let drops_oversight = |arg: &String| {
            is_among(arg, "--pure --bare --dangerously-skip-permissions")
                || arg.ends_with("bypassPermissions")
        };
        if is_among(&run.program, "claude opencode") && run.args.iter().any(drops_oversight) {
            return Some(&UNGUARDED_HOST);
        }
        let disables_hook = run.program == "chmod"
            && run.args.iter().any(|arg| is_host_config(guard, &run.target(arg).lexical(), false))
            && run.args.iter().any(|arg| arg.ends_with("-x") || arg.starts_with("000"));
        return if disables_hook { Some(&HOST_CONFIG) } else { approves(run).then_some(&APPROVAL) };
    }
    let paths = act.changed_paths()?;
    let takes_folder = act.takes_folder();
    if paths.iter().any(|path| is_host_config(guard, path, takes_folder)) {
        // A scratch copy may be cleared away.
        return (!matches!(act, Act::Remove(..)) || !guard.around.is_temporary(&paths[1]))
            .then_some(&HOST_CONFIG);
    }
    paths.iter().any(|path| is_guard_config(guard, path, takes_folder)).then_some(&GUARD_CONFIG)
}

/// If `takes_folder`, the folder that holds such files counts too.
fn is_host_config(guard: &Guard<'_>, path: &Path, takes_folder: bool) -> bool {
    let is_protected_in_folder =
        |inside: &Path| match inside.iter().next().map(|name| name.to_string_lossy()) {
            Some(name) => is_among(&name, "hooks settings.json settings.local.json .claude.json"),
            None => takes_folder,
        };
    let path = &lowercase(path);
    let named_folders =
        path.ancestors().filter(|folder| folder.ends_with(".claude")).map(Path::to_owned);
    let own_folders = guard
        .around
        .host_config
        .iter()
        .flat_map(|folder| both_names(folder))
        .map(|it| lowercase(&it));
    // Dotfile managers keep the real files elsewhere.
    let mut linked = guard
        .around
        .host_config
        .iter()
        .flat_map(|it| ["settings.json", "hooks"].map(|name| it.join(name)));
    named_folders
        .chain(own_folders)
        .any(|folder| path.strip_prefix(folder).is_ok_and(is_protected_in_folder))
        || path.ends_with(".claude.json")
        || is_opencode_config(guard, path, takes_folder)
        || ["/etc/claude-code", "/library/application support/claudecode"]
            .iter()
            .any(|managed| path.starts_with(managed))
        || linked
            .any(|link| link.is_symlink() && path.starts_with(lowercase(&both_names(&link)[1])))
}

/// `path` is in lower case.
fn is_opencode_config(guard: &Guard<'_>, path: &Path, takes_folder: bool) -> bool {
    let own =
        guard.around.user_settings.as_ref().map(|dir| lowercase(&dir.with_file_name("opencode")));
    let mut folders =
        path.ancestors().filter(|it| it.ends_with(".opencode") || Some(*it) == own.as_deref());
    let is_protected = |inside: &Path| {
        inside.iter().next().map_or(takes_folder, |name| {
            is_among(&name.to_string_lossy(), "plugin plugins tool tools agent agents mode modes package.json node_modules config.json")
        })
    };
    path.ends_with("opencode.json")
        || path.ends_with("opencode.jsonc")
        || folders.any(|folder| path.strip_prefix(folder).is_ok_and(is_protected))
}

fn is_guard_config(guard: &Guard<'_>, path: &Path, takes_folder: bool) -> bool {
    let around = &guard.around;
    // Any project's, since the agent may reach into a worktree or a neighbour.
    let state_dirs =
        path.ancestors().take(2).filter(|folder| lowercase(folder).ends_with(layout::STATE_DIR));
    let path = &lowercase(path);
    // Bindings hold the gates, and evidence is what RunEcho itself has captured.
    let is_within =
        |name| path.ancestors().any(|it| it.ends_with(Path::new(layout::STATE_DIR).join(name)));
    if [layout::DOMAINS, layout::EVIDENCE].into_iter().any(is_within) {
        return true;
    }
    let project_files =
        state_dirs.flat_map(|dir| [layout::CONFIG, layout::SCOPE_LOCK].map(|name| dir.join(name)));
    let user_file = around
        .user_settings
        .iter()
        .flat_map(|folder| [layout::CONFIG, layout::PROFILES].map(|name| folder.join(name)))
        .flat_map(|file| both_names(&file));
    let names = BINARIES.into_iter().chain(["ai-*"]);
    let binaries = both_names(&around.bin_dir)
        .into_iter()
        .flat_map(|dir| names.clone().map(move |name| dir.join(name)));

    // Removing the project or its build folder is for other rules to judge.
    let is_projects = around
        .root()
        .map(lowercase)
        .is_some_and(|root| root.starts_with(path) || path.starts_with(&root));
    let holds = |file: &Path| {
        takes_folder
            && (!is_projects || path.ends_with(layout::STATE_DIR))
            && lowercase(file).starts_with(path)
    };
    project_files
        .chain(user_file)
        .chain(binaries)
        .any(|file| lowercase(&file) == *path || holds(&file) && file.exists())
}

fn approves(run: &Invocation) -> bool {
    let words: Vec<_> =
        run.args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-')).collect();
    match (&*run.program, &words[..]) {
        (
            "ai-governor",
            ["trust" | "approve" | "hook" | "uninstall", ..] | ["profile", "add" | "remove", ..],
        ) => !run.args.iter().any(|arg| arg == "-h"),

        // A flag's value may stand between the two words.
        ("ai-governor", ["budget", rest @ ..]) => rest.contains(&"raise"),
        ("ai-task", words) => words
            .windows(2)
            .any(|pair| pair == ["gate", "override"] || pair == ["domain", "disable"]),
        // Under one of these, what needs a person at a terminal would get one.
        ("script" | "expect" | "unbuffer" | "socat", _) => {
            run.args.iter().any(|arg| BINARIES.iter().any(|name| arg.contains(name)))
        }
        // What follows `--` can widen the host's permissions.
        ("ai-pipeline", words) => {
            words.windows(2).any(|pair| pair == ["loop", "approve"])
                || run.args.iter().any(|arg| arg == "--accept-outside-scope")
                || run
                    .args
                    .iter()
                    .skip_while(|arg| *arg != "--")
                    .any(|arg| arg.len() > 2 && arg.starts_with('-'))
                    && !words.contains(&"loop")
        }
        // A wrapper calls a hook, and the installer can uninstall.
        ("bash" | "sh", [script, ..])
            if script.contains("hooks/") || run.args.iter().any(|arg| arg == "--uninstall") =>
        {
            let text = runecho_workspace::file::read_text(&run.target(script).resolved())
                .ok()
                .flatten()
                .unwrap_or_default();
            text.contains("/ai-governor\" hook ") || text.contains("/ai-governor\" uninstall")
        }
        _ => false,
    }
}

/// On macOS, another case is the same file.
fn lowercase(path: &Path) -> PathBuf {
    path.as_os_str().to_ascii_lowercase().into()
}
