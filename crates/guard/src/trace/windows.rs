//! The commands of PowerShell and `cmd.exe`, each followed as the POSIX command that does the same.

use super::Tracer;
use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::is_among;
use crate::shell::Unreadable;
use crate::shell::windows::Shell;

/// Cmdlets with one of these verbs change nothing that a rule is about.
const HARMLESS_VERBS: &str = "get test select where sort format measure convertto convertfrom compare group \
    resolve split join write out foreach read wait find show";
const OTHER_HARMLESS: &str = "start-sleep set-strictmode set-variable import-module clear-host \
    new-timespan new-guid new-temporaryfile add-member stop-process invoke-pester invoke-scriptanalyzer";
/// The cmdlets that give what they are given, or some of it.
const FILTERS: &str = "where-object where ? select-object select sort-object sort out-string out-host \
    format-table ft format-list fl";
/// Their brackets have been followed by the time that they run.
const KEYWORDS: &str = "if elseif else foreach for while do until try catch finally switch function param \
    return exit throw break continue % foreach-object";
/// The parameters that take a value, which is then no path.
const WITH_VALUE: &str = "-path -literalpath -filepath -destinationpath -newname -name -value -filter -include \
    -exclude -itemtype -encoding -erroraction -ea -pattern -totalcount -tail -first -uri -outfile -infile -body \
    -method -headers -argumentlist -workingdirectory -inputobject -command -depth";
const PATH: &str = "-path -literalpath -filepath";

/// PowerShell's own options, with a value and without. Each may be cut short.
const LAUNCH_OPTIONS: &str = "-executionpolicy -ep -workingdirectory -wd -windowstyle -outputformat -of \
    -inputformat -if -version -settingsfile -psconsolefile";
const LAUNCH_SWITCHES: &str =
    "-nologo -noprofile -noninteractive -noexit -sta -mta -login -file -help -? -version";
/// What `ForEach-Object NAME` may ask of each item. Another name may be a method, such as `Delete`.
const PROPERTIES: &str =
    "name fullname basename extension length path line linenumber id count value trim tostring";

/// A cmdlet's arguments.
#[derive(Default)]
struct Parameters {
    /// The named parameters and their values. A name is in lower case, and perhaps cut short.
    named: Vec<(String, String)>,
    positional: Vec<String>,
}

impl Tracer<'_> {
    /// Follows `run` if it starts one of these shells, or is a command in one.
    pub(super) fn windows_shell(&mut self, run: &Invocation) -> Option<String> {
        Some(match &*run.program {
            "pwsh" | "powershell" => self.start_powershell(run),
            "cmd" => {
                let source = given_to_cmd(&run.args).unwrap_or_else(|| run.stdin.clone());
                self.subshell(|tracer| tracer.eval_in(Shell::Cmd, &source))
            }
            marker if marker == Shell::PowerShell.marker() => self.cmdlet(run),
            marker if marker == Shell::Cmd.marker() => self.cmd_command(run),
            _ => return None,
        })
    }

    pub(super) fn eval_in(&mut self, shell: Shell, source: &str) -> String {
        if source.trim_start().starts_with(mark::DOWNLOAD) {
            self.acts.push(Act::RunDownload("PowerShell".to_owned()));
            return mark::unknown();
        }
        let script = self.note(shell.parse(source));
        script.map_or_else(mark::unknown, |script| self.node(&script, ""))
    }

    fn start_powershell(&mut self, run: &Invocation) -> String {
        let mut args = &run.args[..];
        let source = loop {
            let [arg, rest @ ..] = args else { break run.stdin.clone() };
            let option = match arg.to_lowercase() {
                word if word.rfind('/') == Some(0) && !word.contains('.') => word.replace('/', "-"),
                word => word.replace("--", "-"),
            };
            let is = |name: &str| option.len() > 1 && name.starts_with(&option);
            let is_script = option.rsplit('.').next() == Some("ps1");
            args = match rest {
                [dash] if dash == "-" => &[],
                _ if is("-command") || option == "-cwa" => break rest.join(" "),
                _ if is("-encodedcommand") || option == "-ec" => return self.unknown_effect(),
                [_, rest @ ..] if LAUNCH_OPTIONS.split(' ').any(is) => rest,
                _ if LAUNCH_SWITCHES.split(' ').any(is) => rest,
                _ if option.starts_with('-') => return self.unknown_effect(),
                _ if is_script || run.program == "pwsh" => match self.script_file(arg, run) {
                    on_disk if on_disk == mark::unknown() => return on_disk,
                    written => break written,
                },
                _ => break args.join(" "),
            };
        };
        self.subshell(|tracer| tracer.eval_in(Shell::PowerShell, &source))
    }

    fn cmdlet(&mut self, run: &Invocation) -> String {
        let Some((written_name, args)) = run.args.split_first() else { return String::new() };
        let name = written_name.to_lowercase();
        // A module's name may come first, and a keyword's bracket may follow with no blank.
        let name = name
            .strip_prefix("microsoft.powershell.")
            .map_or(&*name, |it| it.rsplit('\\').next().unwrap_or(it));
        let bare_word = args.iter().find(|it| !it.starts_with('-')).filter(|it| mark::is_known(it));
        match bare_word {
            Some(_) if is_among(name, "return throw") && !args[0].contains(' ') => {
                return self.program(&command(Shell::PowerShell.marker(), args), &run.stdin);
            }
            Some(member)
                if is_among(name, "% foreach foreach-object")
                    && !is_among(&member.to_lowercase(), PROPERTIES) =>
            {
                return self.unknown_effect();
            }
            _ => {}
        }
        let is_harmless_verb = is_among(name.split('-').next().unwrap_or_default(), HARMLESS_VERBS);
        if !is_harmless_verb && args.iter().any(|arg| is_splat(arg)) {
            return self.unknown_effect();
        }
        let name = if is_among(name.trim_end_matches(mark::ALL), KEYWORDS) { "if" } else { name };
        let given = Parameters::of(args);
        if given.has("-whatif") {
            return String::new();
        }
        if let Some(stdout) = self.file_cmdlet(name, &given, run) {
            return stdout;
        }
        let paths = given.paths(&run.stdin);
        let (first, others) = paths.split_at(paths.len().min(1));
        let argv: Vec<String> = match name {
            "get-childitem" | "gci" | "ls" | "dir" => {
                let folder = first.first().map_or(".", String::as_str);
                let below =
                    if given.has("-recurse") { format!("{}/", mark::FOUND) } else { String::new() };
                let filter = given.values("-filter -include").next().map_or("*", String::as_str);
                let is_folder = !folder.contains('*') && !self.target(folder).lexical().is_file();
                return if is_folder {
                    format!("{folder}/{below}{filter}\n")
                } else {
                    format!("{folder}\n")
                };
            }
            "get-item" | "gi" | "resolve-path" => return paths.join("\n"),
            "join-path" => return paths.join("/"),
            "get-location" | "gl" => command("pwd", &[]),
            "set-location" | "sl" | "cd" | "chdir" => command("cd", first),
            "push-location" => command("pushd", first),
            "pop-location" => command("popd", &[]),
            "write-output" | "write-host" | "write" | "echo" => {
                return args.join("\n") + &run.stdin;
            }
            "invoke-webrequest" | "iwr" | "invoke-restmethod" | "irm" => {
                let mut argv = command("curl", &given.positional);
                for (parameter, option) in
                    [("-uri", "--url"), ("-outfile", "-o"), ("-infile", "-T"), ("-body", "-d")]
                {
                    argv.extend(
                        given.values(parameter).flat_map(|it| [option.to_owned(), it.clone()]),
                    );
                }
                let sent: String = given.values("-body").map(String::as_str).collect();
                self.disclose(&sent);
                argv
            }
            "invoke-expression" | "iex" => {
                let source = given.values("-command").chain(&given.positional).next();
                return self.eval_in(Shell::PowerShell, source.unwrap_or(&run.stdin));
            }
            "start-process" | "saps" | "start" => {
                let words = given
                    .values("-argumentlist")
                    .chain(others)
                    .flat_map(|it| it.split_whitespace());
                first.iter().cloned().chain(words.map(str::to_owned)).collect()
            }
            "format-volume" | "clear-disk" | "initialize-disk" | "remove-partition" => {
                command("mkfs /dev/disk", &[])
            }
            "set-item" if first.iter().any(|it| it.to_lowercase().starts_with("env:")) => {
                return String::new();
            }
            "if" => return mark::unknown(),
            _ if is_among(name, FILTERS) => return run.stdin.clone(),
            _ if !mark::is_known(name) => return self.unknown_effect(),
            _ if is_cmdlet(written_name) => {
                let is_harmless = is_harmless_verb || is_among(name, OTHER_HARMLESS);
                return if is_harmless { mark::unknown() } else { self.unknown_effect() };
            }
            _ => run.args.iter().map(|arg| posix_path(arg)).collect(),
        };
        self.program(&argv, &run.stdin)
    }

    /// Follows the cmdlet `name` if it changes or prints files.
    fn file_cmdlet(&mut self, name: &str, given: &Parameters, run: &Invocation) -> Option<String> {
        let paths = given.paths(&run.stdin);
        let others = paths.get(1..).unwrap_or_default();
        let argv = match name {
            "remove-item" | "ri" | "rm" | "rmdir" | "del" | "erase" | "rd" => {
                let is_tree = given.has("-recurse")
                    || run.args.iter().any(|it| is_among(it, "-rf -fr -Rf --recursive"));
                command(if is_tree { "rm -r --" } else { "rm --" }, &paths)
            }
            "set-content" | "add-content" | "ac" | "out-file" | "tee-object" | "tee"
            | "export-csv" | "new-item" | "ni" => {
                let is_folder =
                    given.values("-itemtype").any(|it| it.to_lowercase().starts_with('d'));
                let path =
                    given.values(PATH).chain(&given.positional).chain(given.values("-name")).next();
                let content = given
                    .values("-value")
                    .chain(others)
                    .fold(run.stdin.clone(), |all, it| all + it);
                let argv = command(
                    if is_folder { "mkdir" } else { "tee" },
                    &Vec::from_iter(path.map(|it| posix_path(it))),
                );
                self.program(&argv, &content);
                return Some(if name.starts_with("tee") { content } else { String::new() });
            }
            "clear-content" | "clc" => command("truncate", &paths),
            "copy-item" | "cpi" | "copy" | "cp" | "move-item" | "mi" | "move" | "mv"
            | "rename-item" | "rni" | "ren" => {
                let destination = given.values("-destination -newname").map(|it| posix_path(it));
                let operands: Vec<_> = paths.iter().cloned().chain(destination).collect();
                command(if name.starts_with('c') { "cp -r --" } else { "mv --" }, &operands)
            }
            "get-content" | "gc" | "cat" | "type" | "import-csv" | "format-hex" => {
                command("cat --", &paths)
            }
            "compress-archive" | "expand-archive" => {
                let destination = given.values("-destinationpath").map(|it| posix_path(it));
                let operands: Vec<_> = paths.iter().cloned().chain(destination).collect();
                match (name, operands.split_last()) {
                    ("compress-archive", Some((archive, files))) => {
                        command("zip -r", &[std::slice::from_ref(archive), files].concat())
                    }
                    (_, Some((folder, [archive]))) => {
                        command("unzip -o -d", &[folder.clone(), archive.clone()])
                    }
                    _ => command("unzip -o", &operands),
                }
            }
            "select-string" | "sls" => {
                let has_pattern = given.values("-pattern").next().is_some();
                let files = given.positional.iter().skip(usize::from(!has_pattern));
                command(
                    "cat --",
                    &given.values(PATH).chain(files).map(|it| posix_path(it)).collect::<Vec<_>>(),
                )
            }
            _ => return None,
        };
        Some(self.program(&argv, &run.stdin))
    }

    fn cmd_command(&mut self, run: &Invocation) -> String {
        let Some((name, args)) = run.args.split_first() else { return String::new() };
        let name = name.trim_start_matches('@').to_lowercase();
        // Switches may be joined to each other and to the name, as in `rd/s/q`.
        let is_switch = |arg: &&String| {
            arg.starts_with('/')
                && arg
                    .split('/')
                    .all(|it| it.len() < 2 || it.contains(':') || it.eq_ignore_ascii_case("mir"))
        };
        let switches =
            args.iter().filter(is_switch).fold(name.clone(), |all, it| all + &it.to_lowercase());
        let paths: Vec<_> =
            args.iter().filter(|it| !is_switch(it)).map(|it| posix_path(it)).collect();
        let is_deep = switches.contains("/s");
        let argv = match name.split('/').next().unwrap_or_default().trim_end_matches(".exe") {
            "rd" | "rmdir" if is_deep => command("rm -r --", &paths),
            "del" | "erase" => {
                let below = |path: &String| match path.rsplit_once('/').unwrap_or((".", path)) {
                    _ if self.target(path).is_folder() => format!("{path}/*"),
                    (folder, name) if is_deep => format!("{folder}/{}/{name}", mark::FOUND),
                    _ => path.clone(),
                };
                command("rm --", &paths.iter().map(below).collect::<Vec<_>>())
            }
            "robocopy" if switches.contains("/mir") => command("rsync --delete", &paths),
            "copy" | "xcopy" | "robocopy" => command("cp -r --", &paths),
            "move" | "ren" | "rename" => command("mv --", &paths),
            "type" => command("cat --", &paths),
            "cd" | "chdir" => command("cd", &paths),
            "format" | "diskpart" => command("mkfs /dev/disk", &[]),
            "call" | "start" => command(Shell::Cmd.marker(), args),
            "if" | "for" | "forfiles" => return self.unknown_effect(),
            other if other.starts_with('(') || !mark::is_known(other) => {
                return self.unknown_effect();
            }
            _ => run.args.iter().map(|arg| posix_path(arg)).collect(),
        };
        self.program(&argv, &run.stdin)
    }

    fn unknown_effect(&mut self) -> String {
        self.unreadable.get_or_insert(Unreadable::UnknownEffect);
        mark::unknown()
    }
}

impl Parameters {
    fn of(args: &[String]) -> Self {
        let (mut given, mut args) = (Self::default(), args.iter());
        while let Some(arg) = args.next() {
            if !arg.starts_with('-') || arg.len() < 2 {
                given.positional.extend(arg.lines().map(str::to_owned));
                continue;
            }
            let (name, attached) =
                arg.split_once(':').map_or((&**arg, None), |(name, it)| (name, Some(it)));
            let name = name.to_lowercase();
            // Shorter ones, such as `-f` and `-r`, are far more often switches.
            let takes_value =
                WITH_VALUE.split(' ').any(|it| it.starts_with(&name)) && name.len() > 2;
            let value = match attached {
                None if takes_value => args.as_slice().first().map(String::as_str),
                attached => attached,
            };
            if attached.is_none() && takes_value {
                args.next();
            }
            let items = value.unwrap_or("$true").lines();
            given.named.extend(items.map(|item| (name.clone(), item.to_owned())));
        }
        given
    }

    fn has(&self, switch: &str) -> bool {
        self.values(switch).any(|value| value != "$false")
    }

    /// The values of the parameters with one of the space-separated `names`.
    fn values<'s>(&'s self, names: &'s str) -> impl Iterator<Item = &'s String> {
        let is_meant = move |given: &str| names.split(' ').any(|name| name.starts_with(given));
        self.named.iter().filter(move |(given, _)| is_meant(given)).map(|(_, value)| value)
    }

    /// The paths that are named, or else those that come down the pipe.
    fn paths(&self, piped: &str) -> Vec<String> {
        let named = self.values(PATH).chain(&self.positional).filter(|it| *it != "$true");
        let named: Vec<_> = named.map(|it| posix_path(it)).collect();
        if !named.is_empty() {
            return named;
        }
        // An unknown list may name any number of files.
        let item = |it: &str| {
            if it == mark::unknown() { format!("{it}/{}", mark::FOUND) } else { posix_path(it) }
        };
        piped.lines().map(item).collect()
    }
}

fn command(words: &str, operands: &[String]) -> Vec<String> {
    words.split(' ').map(str::to_owned).chain(operands.iter().cloned()).collect()
}

/// Programs have dashes too, as `docker-compose` has, but hardly one starts with a verb of PowerShell's.
fn is_cmdlet(name: &str) -> bool {
    const VERBS: &str = "add clear compress disable dismount enable expand export import install invoke mount \
        new register remove rename reset restart set start stop uninstall unregister update";
    name.split_once('-').is_some_and(|(verb, noun)| {
        let is_verb = [VERBS, HARMLESS_VERBS].iter().any(|it| is_among(&verb.to_lowercase(), it));
        !name.contains(['/', '\\', '.']) && (is_verb || noun.starts_with(char::is_uppercase))
    })
}

/// Takes a drive for the root, so that `C:\Users\me` is judged as `/Users/me` is.
fn posix_path(path: &str) -> String {
    if path.eq_ignore_ascii_case("nul") || path == "$null" {
        return "/dev/null".to_owned();
    }
    let path = path.replace('\\', "/");
    match path.as_bytes() {
        [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => path[2..].to_owned(),
        _ => path,
    }
}

/// What follows `/c`, `/k` or `/r`, which needs no blank after it. Git Bash doubles the slash.
fn given_to_cmd(args: &[String]) -> Option<String> {
    args.iter().enumerate().find_map(|(at, arg)| {
        let switch = arg.strip_prefix('/')?.trim_start_matches('/');
        let attached = switch.strip_prefix(['c', 'C', 'k', 'K', 'r', 'R'])?;
        Some(format!("{attached} {}", join_for_cmd(&args[at + 1..])).trim_start().to_owned())
    })
}

/// Whether `arg` passes a variable's contents as parameters, as `@options` does.
fn is_splat(arg: &str) -> bool {
    let name = arg.strip_prefix('@').unwrap_or_default();
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// One argument is the whole command. Of several, each was a word of its own.
fn join_for_cmd(args: &[String]) -> String {
    let quoted = |arg: &String| {
        if args.len() > 1 && arg.contains(' ') { format!("\"{arg}\"") } else { arg.clone() }
    };
    args.iter().map(quoted).collect::<Vec<_>>().join(" ")
}
