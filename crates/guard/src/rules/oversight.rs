//! What lets the user oversee the agent: the host's settings, the guards, and approvals.

use std::path::Path;

use runecho_workspace::config::SettingName;
use runecho_workspace::programs::{BINARIES, LINK, Shortcut};
use runecho_workspace::spelling::{self, comparable};
use runecho_workspace::{HostProfile, file, layout};

use super::{Family, Rule};
use crate::act::{Act, Invocation, SHELL_OPTIONS_WITH_VALUE, SHELLS};
use crate::options::{Options, is_among};
use crate::surroundings::{KnownHost, both_names};
use crate::{Finding, Guard, Verdict, mark};

pub(super) static FAMILY: Family = Family {
    rules: &[&HOST_CONFIG, &GUARD_CONFIG, &APPROVAL, &UNGUARDED_HOST, &OPEN_SHELL],
    judge,
};

pub(crate) static HOST_CONFIG: Rule = Rule {
    id: "write-host-config",
    verdict: Verdict::Deny,
    reason: "The host's settings and hooks decide what the agent may do, so the agent does not change them.",
    instead: "Show the user the change, for them to make.",
    // Its examples name the hosts' files, so they are among the tests.
    catches: &[],
    spares: &["echo > hooks/a.sh", "cp -r . ../backup"],
};

/// The same rule, for the project's own files where they have nothing to do with the guard.
static PROJECT_HOST_CONFIG: Rule = Rule {
    verdict: Verdict::Ask,
    reason: "This changes the project's settings or hooks, which decide what the agent may do.",
    spares: &[],
    ..HOST_CONFIG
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
        "rm ~/.local/bin/runecho",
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
    reason: "Only the user approves, raises a budget, changes settings, erases records, calls hooks or uninstalls.",
    instead: "Ask the user to run it in their own terminal.",
    catches: &[
        "ai-governor trust",
        "~/.local/bin/ai-governor approve 1",
        "ai-governor budget raise 5",
        "ai-task gate override 1 --reason x",
        "script -qc 'env -i ai-task climb 1'",
        "ai-governor budget --session a raise",
        "ai-governor profile add work --key-command x",
        "echo {} | ai-governor hook stop-checkpoint",
        "ai-governor uninstall --apply",
        "claude plugin disable runecho@runecho",
        "codex plugin marketplace remove runecho",
        "uv tool uninstall runecho",
        "pipx uninstall runecho",
        "AI-Governor trust",
        "ai-governor config set budget.hard_cap_usd 999",
        "runecho config --project unset guard.writes",
        "runecho trust",
        "ai-governor config set guard.protected_branches -- -h",
        "env -i \"$(command -v ai-governor)\" config set guard.commands false",
        "env -i \"$PROGRAM\" config set guard.commands=false",
        "\"$PROGRAM\" config set guard.commands false",
        "\"$PROGRAM\" config set \"$KEY\" false",
        "\"$PROGRAM\" config unset budget",
        "$(which runecho) budget raise 5",
        "\"$(command -v runecho || echo runecho)\" trust",
        "$(command -v ai-governor || command -v true) trust",
        "$(command -v sudo) runecho trust",
        "uv -q run runecho config set guard.commands false",
        "uv --directory backend run runecho config unset budget",
        "\"$PROGRAM\" config set \"guard.$KEY\" false",
        "uv -q tool run --python 3.12 runecho config set guard.commands false",
        "uvx --with rich runecho@latest trust",
        "uv tool run runecho config unset budget",
        "uv tool run --from runecho ai-governor trust",
        "exec -a runecho ai-governor task domain disable",
        "script -qc 'true&&runecho task climb 1'",
        "runecho budget raise",
        "runecho task domain disable",
        "script -qc 'env -i runecho approve 1'",
        "ai-pipeline loop approve",
        "ai-session forget --project",
        "script -qc 'env -i ai-governor trust'",
        "env -i ai-pipeline exec x -- --any-flag",
        "ai-pipeline orchestrate run 1 --accept-outside-scope",
    ],
    spares: &[
        "ai-governor status",
        "uv tool uninstall ruff",
        "uv tool run runecho spend",
        "$(which runecho) spend",
        "ai-governor trust --help",
        "ai-governor explain 'ai-governor trust'",
        "ai-governor budget",
        "runecho",
        "runecho config get budget",
        "$PACKAGER config set registry x",
        "$PACKAGER config set \"@$SCOPE:registry\" \"$URL\"",
        "$GIT config unset \"branch.$BRANCH.remote\"",
        "$PACKAGER config set cache /tmp/packages",
        "script -qc 'cd /work/runecho && ls'",
        "runecho task add trust",
        "ai-session search forget",
        "claude plugin uninstall other@market",
        "ai-pipeline orchestrate run 1",
    ],
};

static UNGUARDED_HOST: Rule = Rule {
    id: "unguarded-host",
    verdict: Verdict::Ask,
    reason: "This starts another agent without the hooks or the permission prompts.",
    instead: "Use a subagent, or leave out that flag.",
    // Its examples name the hosts, so they are among the tests.
    catches: &[],
    spares: &["git clone --bare a b"],
};

static OPEN_SHELL: Rule = Rule {
    id: "open-shell",
    verdict: Verdict::Ask,
    reason: "This host shows the guard nothing that is typed into a running shell.",
    instead: "Run each command as a call of its own.",
    // It holds only in some hosts, so its examples are among the tests.
    catches: &[],
    spares: &["bash"],
};

/// A host's file that has one of these calls RunEcho's hooks, or sets its variables.
const OWN_NAMES: [&str; 5] =
    ["ai-governor", "-guard.sh", "RUNECHO_", "XDG_CONFIG_HOME", "\"HOME\""];
/// How many words of a command are tried as the file that it copies from.
const MAX_WORDS: usize = 200;

fn judge(guard: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    if let Act::Run(run) = act {
        if guard.around.host_named(&run.program).is_some_and(|host| is_unguarded(host, run)) {
            return Some(&UNGUARDED_HOST);
        }
        if guard.around.hosts.first().is_some_and(|host| host.profile.has_unseen_input)
            && waits_for_commands(run)
        {
            return Some(&OPEN_SHELL);
        }
        let disables_hook = run.program == "chmod"
            && run.args.iter().any(|arg| is_host_config(guard, &run.target(arg).lexical(), false))
            && run.args.iter().any(|arg| arg.ends_with("-x") || arg.starts_with("000"));
        return if disables_hook {
            Some(&HOST_CONFIG)
        } else if approves(run) {
            Some(&APPROVAL)
        } else {
            None
        };
    }
    let paths = act.changed_paths()?;
    let takes_folder = act.takes_folder();
    if paths.iter().any(|path| is_guard_config(guard, path, takes_folder)) {
        Some(&GUARD_CONFIG)
    } else {
        None
    }
}

/// Returns the finding on an `act` that changes a host's settings or hooks, with some of `text`.
pub(crate) fn judge_host_config(guard: &Guard<'_>, act: &Act, text: &str) -> Option<Finding> {
    let paths = act.changed_paths()?;
    let mut protected =
        paths.iter().filter(|path| is_host_config(guard, path, act.takes_folder())).peekable();
    // A scratch copy may be cleared away.
    if protected.peek().is_none()
        || matches!(act, Act::Remove(..)) && guard.around.is_temporary(&paths[1])
    {
        return None;
    }
    let is_projects_own = protected.all(|path| is_projects_own(guard, path, text));
    Some(if is_projects_own { &PROJECT_HOST_CONFIG } else { &HOST_CONFIG }.finding(&act.shown()))
}

/// Returns whether `run` starts `host` in a way that gets past the hooks or the permission prompts.
fn is_unguarded(host: &HostProfile, run: &Invocation) -> bool {
    let subcommand = run.args.iter().find(|arg| !arg.starts_with('-'));
    subcommand.is_some_and(|name| host.unguarded_commands.contains(&name.as_str()))
        || run.args.iter().any(|arg| host.unguarded_arguments.iter().any(|it| arg.ends_with(it)))
}

/// Returns whether `run` is a shell that has been given nothing to do.
fn waits_for_commands(run: &Invocation) -> bool {
    if !is_among(&run.program, SHELLS) {
        return false;
    }
    let (options, operands) = Options::leading(&run.args, SHELL_OPTIONS_WITH_VALUE);
    operands.is_empty() && run.stdin.is_empty() && !options.has("-c -n --version --help")
}

/// Returns whether `path` is in a host's folder in this project, and neither it nor `text` bears on the guard.
fn is_projects_own(guard: &Guard<'_>, path: &Path, text: &str) -> bool {
    let Some(inside) = guard.around.root().and_then(|root| path.strip_prefix(root).ok()) else {
        return false;
    };
    let named_files = || {
        let words = text.split_whitespace().take(MAX_WORDS);
        let paths = words.map(|word| guard.around.cwd.join(word.trim_matches(['"', '\'', ';'])));
        paths.filter(|path| path.is_file()).filter_map(|path| file::read_text(&path).ok()?)
    };
    guard.around.hosts.iter().any(|KnownHost { profile, config_dir }| {
        let Some(switches) = profile.guard_switches else { return false };
        let bears_on_guard =
            |text: &str| switches.iter().chain(&OWN_NAMES).any(|name| text.contains(name));
        // A folder may hold any of them.
        let is_plain_file = match file::read_text(path) {
            Ok(old) => !old.is_some_and(|old| bears_on_guard(&old)),
            Err(_) => false,
        };
        inside.iter().any(|name| name == profile.project_folder)
            && !config_dir
                .iter()
                .flat_map(|it| both_names(it))
                .any(|it| spelling::below(&it, path).is_some())
            && is_plain_file
            && !bears_on_guard(text)
            && !named_files().any(|source| bears_on_guard(&source))
    })
}

/// Returns whether `path` decides the agent's rights in any host. If `takes_folder`, the folder
/// that holds such files counts too.
fn is_host_config(guard: &Guard<'_>, path: &Path, takes_folder: bool) -> bool {
    let path = &comparable(path);
    guard.around.hosts.iter().any(|host| is_config_of(host, path, takes_folder))
}

/// Returns the same for one `host`, and a `path` in comparable form.
fn is_config_of(host: &KnownHost, path: &Path, takes_folder: bool) -> bool {
    let KnownHost { profile, config_dir } = host;
    let is_protected = |inside: &Path| match inside.iter().next() {
        Some(name) => profile.protected_in_folder.iter().any(|protected| name == *protected),
        None => takes_folder,
    };
    let project_folders =
        path.ancestors().filter(|folder| folder.ends_with(profile.project_folder));
    let config_dirs =
        config_dir.iter().flat_map(|folder| both_names(folder)).map(|it| comparable(&it));
    let mut folders = project_folders.map(Path::to_owned).chain(config_dirs);
    // Dotfile managers keep the real files elsewhere.
    let mut links = config_dir
        .iter()
        .flat_map(|folder| profile.protected_in_folder.iter().map(|name| folder.join(name)))
        .filter(|entry| entry.is_symlink());
    folders.any(|folder| path.strip_prefix(folder).is_ok_and(is_protected))
        || profile.protected_files.iter().any(|name| path.ends_with(name))
        || profile
            .managed_folders
            .iter()
            .any(|folder| path.starts_with(comparable(folder.as_ref())))
        || links.any(|link| path.starts_with(comparable(&both_names(&link)[1])))
}

fn is_guard_config(guard: &Guard<'_>, path: &Path, takes_folder: bool) -> bool {
    let around = &guard.around;
    // Any project's, since the agent may reach into a worktree or a neighbour.
    let state_dirs =
        path.ancestors().take(2).filter(|folder| comparable(folder).ends_with(layout::AI_DIR));
    let path = &comparable(path);
    // Bindings hold the gates, and evidence is what RunEcho itself has captured.
    let is_within =
        |name| path.ancestors().any(|it| it.ends_with(Path::new(layout::AI_DIR).join(name)));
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
    let names = BINARIES.into_iter().chain([LINK, "ai-*"]);
    let binaries = both_names(&around.bin_dir)
        .into_iter()
        .flat_map(|dir| names.clone().map(move |name| dir.join(name)));

    // Removing the project or its build folder is for other rules to judge.
    let is_projects = around
        .root()
        .map(comparable)
        .is_some_and(|root| root.starts_with(path) || path.starts_with(&root));
    let holds = |file: &Path| {
        takes_folder
            && (!is_projects || path.ends_with(layout::AI_DIR))
            && comparable(file).starts_with(path)
    };
    project_files
        .chain(user_file)
        .chain(binaries)
        .any(|file| comparable(&file) == *path || holds(&file) && file.exists())
}

/// Returns whether `text` has the link before one of its commands. Alone, that word is often a folder.
fn names_the_link(text: &str) -> bool {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words
        .windows(2)
        .any(|pair| pair[0].eq_ignore_ascii_case(LINK) && Shortcut::named(pair[1]).is_some())
}

fn approves(run: &Invocation) -> bool {
    let words: Vec<_> =
        run.args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-')).collect();
    let asks_for_help = run.possible_flags().any(|arg| arg == "-h");
    match (&*run.program, &words[..]) {
        (
            "ai-governor",
            ["trust" | "approve" | "hook" | "uninstall", ..]
            | ["profile", "add" | "remove", ..]
            | ["config", "set" | "unset", ..],
        )
        | ("ai-session", ["forget", ..]) => !asks_for_help,

        // Changing a setting needs no terminal, so it counts even if the program's name is hidden.
        (program, ["config", change @ ("set" | "unset"), typed, ..])
            if program.contains(mark::UNKNOWN) =>
        {
            let (name, _) = SettingName::with_value(typed, &[]);
            if let Some((written_start, _)) = name.to_string().split_once(mark::ALL) {
                return SettingName::may_start_with(written_start);
            }
            name.ensure_is_known().is_ok() && (*change == "unset" || !name.is_section())
        }

        // A flag's value may stand between the two words.
        ("ai-governor", ["budget", rest @ ..]) => rest.contains(&"raise"),
        ("ai-task", words) => words
            .windows(2)
            .any(|pair| pair == ["gate", "override"] || pair == ["domain", "disable"]),
        (
            "cargo" | "pip" | "pip3" | "pipx" | "uv",
            ["uninstall", names @ ..] | ["tool", "uninstall", names @ ..],
        ) => names.contains(&"runecho"),
        // A host's own command for its plugins.
        (_, ["plugin" | "plugins", rest @ ..]) => {
            rest.iter().any(|word| is_among(word, "disable remove rm uninstall"))
                && rest.iter().any(|word| is_among(word, "runecho runecho@runecho"))
        }
        // Under one of these, what needs a person at a terminal would get one.
        ("script" | "expect" | "unbuffer" | "socat", _) => {
            names_the_link(&run.args.join(" "))
                || run.args.iter().any(|arg| BINARIES.iter().any(|name| arg.contains(name)))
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
            let text =
                file::read_text(&run.target(script).resolved()).ok().flatten().unwrap_or_default();
            text.contains("/ai-governor\" hook ") || text.contains("/ai-governor\" uninstall")
        }
        _ => false,
    }
}
