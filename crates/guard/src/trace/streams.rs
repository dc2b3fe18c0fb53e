//! What ordinary programs print, as far as it matters where that goes next.

use runecho_privacy::Class;

use super::Tracer;
use super::files::edited_in_place;
use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::{Options, is_among};
use crate::rules::secrets;
use crate::shell::unescape;
use crate::sweep::{Sweep, searched_paths};
use crate::target::Target;

/// A program that prints its files or its input.
struct Printer {
    programs: &'static str,
    with_value: &'static str,
    /// The options that give a script or pattern. Without one of them, the first operand is that.
    script_options: Option<&'static str>,
    /// The options with which no content is printed.
    quiet_options: &'static str,
    /// Whether what it prints are lines of its input, unchanged.
    keeps_lines: bool,
}

const PRINTERS: &[Printer] = &[
    Printer {
        programs: "cat tac less more bat batcat uniq",
        with_value: "",
        script_options: None,
        quiet_options: "",
        keeps_lines: true,
    },
    Printer {
        programs: "head tail sort",
        with_value: "-n -c -k -t -o",
        script_options: None,
        quiet_options: "-o",
        keeps_lines: true,
    },
    Printer {
        programs: "grep egrep fgrep rg ag",
        with_value: "-e -f -A -B -C -m -g -t --regexp --file --glob --type --include --exclude --exclude-dir",
        script_options: Some("-e -f --regexp --file"),
        quiet_options: "-q -c -l -L --quiet --count --files-with-matches --files-without-match --files",
        keeps_lines: true,
    },
    Printer {
        programs: "sed gsed awk gawk perl ruby jq yq",
        with_value: "-e -f -F -v --expression --file",
        script_options: Some("-e -f --expression --file"),
        quiet_options: "",
        keeps_lines: false,
    },
    Printer {
        programs: "cut nl od xxd hexdump strings base64 base32 rev fold paste column diff pr expand iconv envsubst gunzip zcat gzip",
        with_value: "",
        script_options: None,
        quiet_options: "-q --brief",
        keeps_lines: false,
    },
];

impl Tracer<'_> {
    pub(super) fn stdout_of(&mut self, run: &Invocation) -> String {
        let words: Vec<&str> = run.args.iter().map(String::as_str).collect();
        let line = |text: &str| format!("{text}\n");
        match (&*run.program, &words[..]) {
            ("echo", words) => {
                let flags =
                    words.iter().take_while(|word| is_among(word, "-n -e -E -ne -en")).count();
                let text = words[flags..].join(" ");
                line(&if words[..flags].concat().contains('e') { unescape(&text) } else { text })
            }
            ("printf", ["--", format, values @ ..] | [format, values @ ..]) => {
                printf(format, values)
            }
            (
                "true" | ":" | "false" | "exit" | "return" | "mkdir" | "rm" | "test" | "[" | "[[",
                _,
            ) => String::new(),
            ("pwd", _) => line(&run.cwd),
            ("whoami", _) => self
                .scope
                .variables
                .get("USER")
                .map_or_else(mark::unknown, |user| line(&user.concat())),
            ("git", ["rev-parse", "--show-toplevel"])
                if let Some(root) = self
                    .around
                    .root()
                    .filter(|root| run.target(".").resolved().starts_with(root)) =>
            {
                line(&root.to_string_lossy())
            }
            ("git", ["show", .., object]) if let Some((_, path)) = object.split_once(':') => {
                self.read(&run.target(path))
            }
            ("git", ["ls-files", ..]) => {
                let folder = run
                    .options("")
                    .operands
                    .get(1)
                    .copied()
                    .filter(|it| run.target(it).is_folder());
                format!("{}/{}/{}\n", folder.unwrap_or("."), mark::FOUND, mark::UNKNOWN)
            }
            ("security", [command, ..])
                if is_among(command, "dump-keychain export")
                    || command.ends_with("-password")
                        && run.options("-a -s -l").has("-w -g")
                        && command.starts_with("find-") =>
            {
                let home = self.around.home.clone().unwrap_or_default();
                self.read(&Target::at(home.join("Library/Keychains")))
            }
            ("mktemp", _) => line(&self.temporary_path()),
            ("realpath" | "readlink", ["-f" | "-m", path] | [path]) => {
                line(&run.target(path).resolved().to_string_lossy())
            }
            ("dirname", [path]) if mark::is_known(path) => {
                line(&run.target(path).join("..").lexical().to_string_lossy())
            }
            ("ls", [.., pattern]) if pattern.contains('*') => {
                line(&run.options("").operands.join("\n"))
            }
            ("tee", _) => run.stdin.clone(),
            ("tr", _) => transformed(&run.stdin),
            ("curl" | "wget" | "fetch" | "http" | "https", _) => self.download(run),
            ("dd", _) if !words.iter().any(|word| word.starts_with("of=")) => words
                .iter()
                .find_map(|word| word.strip_prefix("if="))
                .map_or_else(mark::unknown, |path| self.read(&run.target(path))),
            ("openssl", ["rsa" | "ec" | "pkey", ..])
                if !words.iter().any(|word| is_among(word, "-out -noout -pubout")) =>
            {
                run.options("-in")
                    .value("-in")
                    .map_or_else(mark::unknown, |path| self.read(&run.target(path)))
            }
            (program, _) => {
                match PRINTERS.iter().find(|printer| is_among(program, printer.programs)) {
                    Some(printer) => self.print(printer, run),
                    None => mark::unknown(),
                }
            }
        }
    }

    fn print(&mut self, printer: &Printer, run: &Invocation) -> String {
        let options = run.options(printer.with_value);
        // To ripgrep, `-L` means that it follows links.
        let is_following = run.program == "rg" && self.around.sensitive.is_some();
        let mut quiet_options = printer.quiet_options.split_ascii_whitespace();
        if quiet_options.any(|it| options.has(it) && !(is_following && it == "-L"))
            || edited_in_place(run).is_some()
        {
            return mark::unknown();
        }
        let has_script = printer.script_options.is_some_and(|given_by| !options.has(given_by));
        let files = options.operands.get(usize::from(has_script)..).unwrap_or_default();
        let files = files.iter().filter(|file| run.program != "cut" || file.len() > 2);
        let mut text = self.swept(run).unwrap_or_else(|| {
            let read = |path: &&str| {
                if *path == "-" { run.stdin.clone() } else { self.read(&run.target(path)) }
            };
            files.map(read).collect()
        });
        if text.is_empty() {
            text.clone_from(&run.stdin);
        }
        if prints_only_names(run) {
            mark::unknown()
        } else if printer.keeps_lines && !text.is_empty() {
            text
        } else {
            transformed(&text)
        }
    }

    fn download(&mut self, run: &Invocation) -> String {
        let is_wget = run.program == "wget";
        let sends = "-d -F -T --data --data-binary --form --upload-file --post-file";
        let (to_file, with_value) = if is_wget {
            ("-O --output-document", "-o -P --header")
        } else {
            ("-o --output", "-H -X -u -A -w --header --request")
        };
        let options = Options::parse(&run.args, &format!("{to_file} {with_value} {sends}"));
        for (value, is_file) in options
            .values("-d -F --data --data-binary --form")
            .map(|it| (it, false))
            .chain(options.values("-T --upload-file --post-file").map(|it| (it, true)))
        {
            let path = match value.split_once('@') {
                Some((_, path)) => Some(path),
                None if is_file => Some(value),
                None => None,
            };
            if let Some(path) = path {
                let sent =
                    if path == "-" { run.stdin.clone() } else { self.read(&run.target(path)) };
                self.disclose(&sent);
            }
        }
        let remote_name = || {
            options
                .operands
                .iter()
                .rev()
                .find_map(|url| url.split('?').next()?.rsplit_once('/'))
                .map(|it| it.1)
        };
        let by_name = (is_wget || options.has("-O --remote-name")).then(remote_name).flatten();
        let Some(path) = options.value(to_file).or(by_name).filter(|path| *path != "-") else {
            return mark::DOWNLOAD.to_string();
        };
        let target = run.target(path);
        self.store(&target, &mark::DOWNLOAD.to_string(), false);
        self.acts.push(Act::Write(target));
        String::new()
    }

    /// What a file holds: known only if this command wrote it, and marked if it is a secret.
    pub(super) fn read(&mut self, target: &Target) -> String {
        // Writing to a private file does not make it an ordinary one.
        if let Some(text) = self.written.get(&target.lexical())
            && !(self.around.sensitive.is_some() && self.is_guarded(target))
        {
            return text.clone();
        }
        let secret = target.clone().with_matches().into_iter().find(|file| self.is_guarded(file));
        let text = if secret.is_some() { mark::SECRET } else { mark::UNKNOWN };
        // A private file must not take the place of a secret, which may go to fewer places.
        self.last_secret =
            [self.last_secret.take(), secret].into_iter().flatten().max_by_key(secrets::is_secret);
        text.to_string()
    }

    /// What the most sensitive file below `folder` holds, in a project that has domains.
    pub(super) fn read_below(&mut self, folder: &Target, base: &Target, sweep: &Sweep) -> String {
        let sensitive = match &self.around.sensitive {
            Some(sensitive) if folder.is_folder() => Some(sensitive),
            _ => None,
        };
        let file = sensitive.and_then(|sensitive| sensitive.below(folder, base, sweep));
        file.map(|file| self.read(&file)).unwrap_or_default()
    }

    pub(super) fn is_guarded(&self, file: &Target) -> bool {
        self.around
            .sensitive
            .as_ref()
            .map_or_else(|| secrets::is_secret(file), |it| it.class(file) >= Class::Private)
    }

    /// `text` is printed for the model.
    pub(super) fn show(&mut self, text: &str) {
        let may_see = self
            .around
            .sensitive
            .as_ref()
            .zip(self.last_secret.as_ref())
            .is_some_and(|(it, file)| it.class(file).may_go(it.model));
        if !may_see {
            self.disclose(text);
        }
    }

    /// What a search of folders reads, in a project that has domains.
    fn swept(&mut self, run: &Invocation) -> Option<String> {
        let sensitive = self.around.sensitive.as_ref()?;
        let sweep = Sweep::of_search(run)?;
        let mut paths = searched_paths(run);
        if paths.is_empty() && (run.program.ends_with("grep") || run.stdin.is_empty()) {
            paths.push(".");
        }
        let mut text = if paths.contains(&"-") { run.stdin.clone() } else { String::new() };
        for path in paths {
            let mut named = run.target(path).with_matches();
            // A pattern comes after its matches, and stands for nothing more than they do.
            named.truncate(named.len().saturating_sub(1).max(1));
            // grep does not know `.` or `..` by the folder's name.
            let is_left_out = |it: &Target| {
                !path.ends_with(['.', '/'])
                    && it.is_known()
                    && sweep.leaves_out(it.name(), it.is_folder())
            };
            for target in named.iter().filter(|it| !is_left_out(it)) {
                let below =
                    target.is_folder().then(|| sensitive.below(target, &run.target("."), &sweep));
                text.extend([target].into_iter().chain(&below.flatten()).map(|it| self.read(it)));
            }
        }
        Some(text)
    }

    /// `text` leaves the shell.
    pub(super) fn disclose(&mut self, text: &str) {
        if text.contains(mark::SECRET) {
            self.acts.extend(self.last_secret.clone().map(Act::Disclose));
        }
    }

    pub(super) fn temporary_path(&mut self) -> String {
        let path = self.around.temp.join(format!("tmp.{}", self.made_folders.len()));
        self.made_folders.push(path.clone());
        self.scratch.push(path.clone());
        path.to_string_lossy().into_owned()
    }
}

/// Whether what `program` reads is followed to where it is printed.
pub(super) fn is_printer(program: &str) -> bool {
    PRINTERS.iter().any(|printer| is_among(program, printer.programs))
}

/// Returns `text` after an unknown change, when only where it came from is still known.
fn transformed(text: &str) -> String {
    [mark::DOWNLOAD, mark::SECRET]
        .into_iter()
        .find(|origin| text.contains(*origin))
        .unwrap_or(mark::UNKNOWN)
        .to_string()
}

/// The usual ways to list a `.env` file's names without their values.
fn prints_only_names(run: &Invocation) -> bool {
    let args = run.args.concat();
    match &*run.program {
        "cut" => {
            args.contains("-d=")
                && args.split_once("-f1").is_some_and(|(_, rest)| {
                    !rest.starts_with([',', '-']) || rest.starts_with("-d")
                })
        }
        "grep" | "rg" => {
            let options = run.options("");
            options.has("-o")
                && options.operands.first().is_some_and(|it| {
                    it.starts_with("^[") && !it.contains('.') && !it.contains("=[")
                })
        }
        "sed" => args.contains("s/=.*/"),
        "awk" => args.contains("-F=") && args.contains("{print $1}"),
        _ => false,
    }
}

fn printf(format: &str, values: &[&str]) -> String {
    let format = unescape(format);
    let mut values = values.iter();
    let mut text = String::new();
    loop {
        let before = values.len();
        let mut pieces = format.split('%');
        text.extend(pieces.next());
        for piece in pieces {
            if let Some(end) = piece.find(|c: char| c.is_ascii_alphabetic()) {
                text.extend([values.next().copied().unwrap_or_default(), &piece[end + 1..]]);
            }
        }
        if values.len() == 0 || values.len() == before || text.len() > 1 << 22 {
            return text;
        }
    }
}
