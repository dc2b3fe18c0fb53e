//! Programs whose job is to run another command.

use runecho_workspace::programs::{LINK, LINKED_BINARY, Shortcut};

use super::Tracer;
use super::streams::is_printer;
use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::{Options, is_among};
use crate::rules::git::Git;
use crate::target::Target;

/// A wrapper that runs the rest of its arguments as they are.
struct Plain {
    programs: &'static str,
    /// One of these comes first, as `run` does in `uv run`.
    subcommands: &'static str,
    with_value: &'static str,
    /// How many operands of its own come before the command.
    own_operands: usize,
}

const fn plain(programs: &'static str, with_value: &'static str, own_operands: usize) -> Plain {
    Plain { programs, subcommands: "", with_value, own_operands }
}

const fn runner(
    programs: &'static str,
    subcommands: &'static str,
    with_value: &'static str,
) -> Plain {
    Plain { programs, subcommands, with_value, own_operands: 0 }
}

const PLAIN: &[Plain] = &[
    plain(
        "sudo doas pkexec",
        "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
        0,
    ),
    plain("env cross-env", "-u -C -S --unset --chdir --split-string", 0),
    plain(
        "command builtin nohup setsid busybox chronic unbuffer noglob nocorrect coproc fakeroot \
         caffeinate unshare arch xcrun proxychains proxychains4 torsocks firejail xvfb-run winpty",
        "",
        0,
    ),
    plain("exec", "-a", 0),
    plain("time", "-f -o --format --output", 0),
    plain("nice ionice", "-n -c --adjustment --class --classdata", 0),
    plain("stdbuf", "-i -o -e", 0),
    plain("strace ltrace", "-e -o -p -s", 0),
    plain("timeout gtimeout", "-k -s --kill-after --signal", 1),
    plain("flock", "-w -E --timeout", 1),
    plain("taskset chrt chroot repeat gosu su-exec", "", 1),
    plain("wsl", "-d -u --distribution --user --cd", 0),
    plain("sandbox-exec", "-f -n -p -D", 0),
    plain("npx bunx pnpx dotenv", "-p -e --package", 0),
    plain("uvx", UV_OPTIONS, 0),
    runner("uv", "run", UV_OPTIONS),
    runner("npm pnpm yarn bundle mise asdf rbenv pyenv fnm", "exec dlx", "-p --package"),
    runner(
        "poetry pipenv pdm hatch pipx conda op doppler pixi devbox volta infisical dotenvx",
        "run",
        "-n -p --name --with --python --project --extra",
    ),
    Plain { programs: "direnv aws-vault", subcommands: "exec", with_value: "", own_operands: 1 },
];

const UV_OPTIONS: &str = "-p -w -i -f -c --python --with --with-editable --with-requirements --from --index --index-url \
    --default-index --extra-index-url --find-links --constraints --directory --project --package --extra --group \
    --env-file --config-file --cache-dir --color";

pub(crate) const DOCKER_OPTIONS: &str = "-H -c -l -f -p --host --context --config --log-level --file --project-name --project-directory --profile --env-file";

const DOCKER_RUN_OPTIONS: &str = "-e -u -w -v -p -h -l -m --env --env-file --user --workdir --volume --publish --name \
    --network --net --mount --entrypoint --platform --index --label --hostname --memory --cpus --add-host";

/// Wherever one of these stands among an unknown program's arguments, it may well be run.
const TELLING_STARTS: [(&str, &str); 4] = [
    ("git terraform tofu kubectl helm sudo", ""),
    ("rm", "-rf -fr -Rf -fR"),
    ("sh bash zsh", "-c -lc"),
    ("pwsh powershell", "-c -Command"),
];
/// The programs that only talk about the words that they are given.
const TALKERS: &str = "echo printf print say man tldr info help which whence where type apropos history logger gh codex";

impl Tracer<'_> {
    /// Follows `git.exe`, `git-reset`, `hub`, `runecho` and, since macOS ignores case, `RM` as what they are.
    pub(super) fn other_spelling(&mut self, run: &Invocation) -> Option<String> {
        // With `exec -a`, the linked binary can be given the link's name.
        if [LINK, LINKED_BINARY].contains(&&*run.program)
            && let [name, rest @ ..] = &run.args[..]
            && let Some(shortcut) = Shortcut::named(name).filter(|it| it.binary != run.program)
        {
            let argv: Vec<_> = shortcut.words().map(str::to_owned).chain(rest.to_vec()).collect();
            return Some(self.program(&argv, &run.stdin));
        }
        let lowercase = run.program.to_lowercase();
        let usual: Vec<&str> = match (lowercase.rsplit_once('.'), lowercase.strip_prefix("git-")) {
            (Some((name, "exe" | "cmd" | "bat")), _) => vec![name],
            (_, Some(subcommand)) => vec!["git", subcommand],
            // zsh looks such a name up on the PATH.
            _ if lowercase.starts_with('=') => vec![&lowercase[1..]],
            // `npx` and `uvx` take a version after the name.
            _ if let Some((name, _)) = lowercase.split_once('@') => vec![name],
            _ if lowercase == "hub" => vec!["git"],
            // A name with an extension is more likely a script, which is followed by its path.
            _ if lowercase != run.program && !lowercase.contains('.') => vec![&lowercase],
            _ => return None,
        };
        let argv: Vec<_> = usual.into_iter().map(str::to_owned).chain(run.args.clone()).collect();
        Some(self.program(&argv, &run.stdin))
    }

    /// Follows what looks like a command in a program's arguments, since no list has every wrapper.
    pub(super) fn unknown_wrapper(&mut self, run: &Invocation) {
        let is_start = |pair: &[String]| {
            let program = pair[0].trim_end_matches(".exe");
            TELLING_STARTS.iter().any(|(programs, next)| {
                is_among(program, programs) && (next.is_empty() || is_among(&pair[1], next))
            })
        };
        // Elsewhere, `rm` with other flags is more often a subcommand.
        let is_handed_over =
            |pair: &[String]| is_among(&pair[0], "-c -- --command") && pair[1] == "rm";
        let handed_over = || Some(run.args.windows(2).position(is_handed_over)? + 1);
        if let Some(start) = run.args.windows(2).position(is_start).or_else(handed_over)
            && !is_among(&run.program, TALKERS)
            && self.around.host_named(&run.program).is_none()
            && !is_printer(&run.program)
            && !run.program.starts_with("ai-")
            && run.program != "git"
        {
            self.subshell(|tracer| tracer.program(&run.args[start..], &run.stdin));
        }
    }

    pub(super) fn wrapper(&mut self, run: &Invocation) -> Option<String> {
        let stdin = &run.stdin;
        // What they are fed leaves this shell, whatever the command on the other side does with it.
        if is_among(&run.program, "ssh kubectl oc docker podman nerdctl docker-compose") {
            self.hand_over_text(run);
        }
        match &*run.program {
            "command" if Options::leading(&run.args, "").0.has("-v -V") => Some(found_on_path(run)),
            "which" => Some(found_on_path(run)),
            "uv" if let [tool, subcommand, rest @ ..] =
                Options::leading(&run.args, UV_OPTIONS).1
                && tool == "tool"
                && subcommand == "run" =>
            {
                Some(self.program(&[&["uvx".to_owned()], rest].concat(), stdin))
            }
            // It shortens a command's output, and has a few commands of its own.
            "rtk" => match Options::leading(&run.args, "").1 {
                [own, rest @ ..] if is_among(own, "proxy run err test summary") => {
                    Some(self.shell(&shell_line(rest), stdin))
                }
                [own, files @ ..] if own == "read" => {
                    Some(self.program(&[&["cat".to_owned()], files].concat(), stdin))
                }
                argv => Some(self.program(argv, stdin)),
            },
            "nix-shell" => {
                Some(self.shell(run.options("--run --command").value("--run --command")?, stdin))
            }
            "xargs" | "parallel" => Some(self.xargs(run)),
            "watch" => {
                Some(self.shell(&Options::leading(&run.args, "-n --interval").1.join(" "), ""))
            }
            "su" | "runuser" | "script" | "flock"
                if let Some(source) = run.options("-c -s -u --command").value("-c --command") =>
            {
                Some(self.shell(source, stdin))
            }
            "ssh" => {
                let with_value = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w";
                let words = Options::leading(
                    Options::leading(&run.args, with_value).1.get(1..)?,
                    with_value,
                )
                .1;
                // It may only test a login, or hold a tunnel open.
                if words.is_empty() && stdin.is_empty() {
                    return Some(mark::unknown());
                }
                let argv = if words.is_empty() {
                    vec!["sh".into()]
                } else {
                    vec!["sh".into(), "-c".into(), words.join(" ")]
                };
                Some(self.elsewhere(&argv, stdin))
            }
            "kubectl" | "oc" if run.args.iter().any(|arg| is_among(arg, "exec run")) => {
                Some(self.elsewhere(run.args.splitn(2, |arg| arg == "--").nth(1)?, stdin))
            }
            "docker" | "podman" | "nerdctl" | "docker-compose" => self.container(run),
            "git" => self.git(run),
            program => self.plain(PLAIN.iter().find(|it| is_among(program, it.programs))?, run),
        }
    }

    fn plain(&mut self, wrapper: &Plain, run: &Invocation) -> Option<String> {
        let args = match Options::leading(&run.args, wrapper.with_value).1.split_first() {
            _ if wrapper.subcommands.is_empty() => &run.args,
            Some((first, rest)) if is_among(first, wrapper.subcommands) => rest,
            _ => return None,
        };
        let (options, rest) = Options::leading(args, wrapper.with_value);
        let mut argv = rest.get(wrapper.own_operands..)?;
        Some(self.subshell(|tracer| {
            let chdir = if run.program == "sudo" { "-D --chdir" } else { "-C --chdir" };
            if let Some(folder) = options.value(chdir) {
                tracer.change_folder(Some(folder));
            }
            while let [first, rest @ ..] = argv {
                match tracer.set_from(first) {
                    Some(name) => tracer.scope.export(name),
                    None if is_among(first, "- --") => {}
                    None => break,
                }
                argv = rest;
            }
            match options.value("-S --split-string") {
                Some(words) => tracer.eval(&format!("env {words} {}", argv.join(" ")), &run.stdin),
                None if argv.is_empty() && options.has("-i -s") => tracer.eval(&run.stdin, ""),
                None if argv.is_empty() => mark::unknown(),
                None => tracer.program(argv, &run.stdin),
            }
        }))
    }

    fn xargs(&mut self, run: &Invocation) -> String {
        let with_value =
            "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs";
        let (options, argv) = Options::leading(&run.args, with_value);
        let (argv, listed) = match argv.iter().position(|arg| arg == ":::") {
            Some(at) => (&argv[..at], argv[at + 1..].join("\n")),
            None if run.stdin.is_empty() || options.has("-a --arg-file") => (argv, mark::unknown()),
            None => (argv, run.stdin.clone()),
        };
        // An unknown list may name any number of files.
        let item = |item: &str| {
            if item == mark::unknown() {
                format!("{item}/{}", mark::FOUND)
            } else {
                item.to_owned()
            }
        };
        let placeholder = options
            .value("-I -J --replace")
            .or_else(|| if argv.iter().any(|arg| arg.contains("{}")) { Some("{}") } else { None });
        match placeholder {
            _ if argv.is_empty() => listed,
            Some(placeholder) => {
                listed.lines().map(|line| self.for_item(argv, placeholder, &item(line))).collect()
            }
            None => {
                let is_separator =
                    |c: char| c == '\n' || c.is_ascii_whitespace() && !options.has("-0 -d --null");
                let items = listed.split(is_separator).filter(|it| !it.is_empty()).map(item);
                self.program(&argv.iter().cloned().chain(items).collect::<Vec<_>>(), "")
            }
        }
    }

    /// Runs `argv` with `item` in place of `placeholder`.
    pub(super) fn for_item(&mut self, argv: &[String], placeholder: &str, item: &str) -> String {
        let argv: Vec<_> = argv.iter().map(|arg| arg.replace(placeholder, item)).collect();
        self.subshell(|tracer| tracer.program(&argv, ""))
    }

    fn container(&mut self, run: &Invocation) -> Option<String> {
        let mut args = Options::leading(&run.args, DOCKER_OPTIONS).1;
        if is_among(args.first()?, "compose container") {
            args = Options::leading(&args[1..], DOCKER_OPTIONS).1;
        }
        let (subcommand, args) = args.split_first().filter(|(it, _)| is_among(it, "exec run"))?;
        let (options, operands) = Options::leading(args, DOCKER_RUN_OPTIONS);
        let earlier = self.acts.len();
        let stdout = self.elsewhere(operands.get(1..)?, &run.stdin);
        if subcommand == "run" {
            // A fresh container's own files are there to be thrown away. Its mounts and databases are not.
            let mounts = options.values("-v --volume").filter_map(|mount| mount.split_once(':'));
            let mounts: Vec<_> = mounts.filter(|(here, _)| here.contains(['/', '.'])).collect();
            let on_this_machine = |target: &Target| {
                mounts.iter().find_map(|(here, there)| {
                    let below =
                        target.lexical().strip_prefix(there.split(':').next()?).ok()?.to_owned();
                    Some(run.target(here).join(&below.to_string_lossy()))
                })
            };
            let inside = self.acts.split_off(earlier);
            self.acts.extend(inside.into_iter().filter_map(|act| match act {
                Act::Run(_) => Some(act),
                Act::Write(target) => on_this_machine(&target).map(Act::Write),
                Act::Remove(target, removal) => {
                    on_this_machine(&target).map(|it| Act::Remove(it, removal))
                }
                _ => None,
            }));
        }
        Some(stdout)
    }

    /// Runs `argv` on another machine or in a container, in a folder that is not known.
    fn elsewhere(&mut self, argv: &[String], stdin: &str) -> String {
        self.subshell(|tracer| {
            tracer.scope.cwd = mark::unknown();
            tracer.scope.is_elsewhere = true;
            tracer.program(argv, stdin)
        })
    }

    /// Follows the commands that git runs, and the branch that it leaves checked out.
    fn git(&mut self, run: &Invocation) -> Option<String> {
        let git = Git::parse(run)?;
        let options = Options::parse(git.args, "-b -B -c -C -x --exec");
        match (git.subcommand, &options.operands[..]) {
            ("checkout" | "switch", operands) if options.separator.is_none() => {
                let branch = options.value("-b -B -c -C").or_else(|| operands.first().copied());
                self.branch = branch.map(str::to_owned);
                None
            }
            ("rebase", _) => options.value("-x --exec").map(|source| self.under_git(source)),
            ("submodule", ["foreach", ..]) | ("bisect", ["run", ..]) => {
                let after = git.args.iter().position(|arg| is_among(arg, "foreach run"))? + 1;
                Some(self.under_git(&Options::leading(&git.args[after..], "").1.join(" ")))
            }
            _ => None,
        }
    }

    /// Runs `source` as git does, in other work trees or on other commits than the present one.
    fn under_git(&mut self, source: &str) -> String {
        self.subshell(|tracer| {
            tracer.scope.is_elsewhere = true;
            tracer.shell(source, "")
        })
    }
}

/// Returns what `which` and `command -v` print. The marks keep the name apart from what a fallback prints.
fn found_on_path(run: &Invocation) -> String {
    match Options::leading(&run.args, "").1 {
        [name] => format!("{0}{name}{0}", mark::UNKNOWN),
        _ => mark::unknown(),
    }
}

/// One word is a line of shell. Several are a program and its arguments.
fn shell_line(words: &[String]) -> String {
    match words {
        [line] => line.clone(),
        words => shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default(),
    }
}
