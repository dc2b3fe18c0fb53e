//! Guarded data that is handed to a program, in a project that has domains.
//!
//! No list could name every program that sends or prints what it is given, so the list here is of
//! those that do not.

use super::Tracer;
use super::streams::is_printer;
use crate::act::Invocation;
use crate::loopback;
use crate::options::{Options, is_among};
use crate::rules::git::Git;
use crate::rules::secrets;
use crate::sweep::Sweep;
use crate::target::Target;

/// The programs that show nothing of a file's contents, or show them to the user alone.
const LOCAL: &str = "ls tree stat file du wc test [ cmp cksum md5sum shasum sha1sum sha256sum sha512sum realpath readlink \
    dirname basename printenv true : chmod chown chgrp touch mkdir rmdir rm unlink shred truncate open xdg-open code \
    ssh-add ssh-keygen ai-governor";
/// The programs whose input is followed to where it ends up, and judged there.
const FOLLOWED: &str = "echo printf tr tee sponge cp mv ln install rsync scp ditto";
const LOCAL_IN_GIT: &str = "status ls-files check-ignore add stage rm reset restore checkout clean update-index filter-repo";
const LOCAL_IN_OPENSSL: &str = "rsa ec pkey x509 req dgst";

/// What follows one of these is not read.
const NOT_READ: &str = "-m --message --title -o -O --out --output --exclude --exclude-dir --ignore --ignore-pattern --ignore-glob";
/// A secret that follows one of these is put to its use.
const USES_SECRET: &str = "--env-file --key --cert --key-file --keyfile --ssl-key --ssl-keyfile --private-key --identity --netrc-file";
const MAX_PATH_BYTES: usize = 1024;

impl Tracer<'_> {
    /// `run`, which was called as `path`, gets its arguments and its input.
    pub(super) fn hand_over(&mut self, path: &str, run: &Invocation) {
        if self.around.sensitive.is_some() && !is_local(run) && !self.is_projects_own(path, run) {
            self.hand_over_all(run);
            self.pack(run);
        }
    }

    /// An archive holds all that is below the folders which `run` packs.
    fn pack(&mut self, run: &Invocation) {
        let with_value = if run.program == "zip" { "-x" } else { "-C --directory --exclude" };
        let options = run.options(with_value);
        let mode = run.args.first().map_or("", String::as_str);
        let is_packing = match &*run.program {
            "tar" | "gtar" | "bsdtar" | "jar" => {
                options.has("--create --append --update")
                    || !mode.starts_with("--") && mode.contains(['c', 'r', 'u'])
                    || options.has("-c")
            }
            "7z" | "7za" | "7zz" | "rar" => is_among(mode, "a u"),
            "zip" => options.has("-r -R --recurse-paths"),
            "pax" => options.has("-w"),
            _ => false,
        };
        if !is_packing {
            return;
        }
        let base = options.values("-C --directory").fold(run.target("."), |base, it| base.join(it));
        let sweep = Sweep::of_archive(run, &options);
        for packed in options.operands.iter().flat_map(|path| base.join(path).with_matches()) {
            let mut contents = self.read_below(&packed, &base, &sweep);
            if options.has("-C --directory") && self.may_exist(&packed) {
                contents += &self.read(&packed);
            }
            self.disclose(&contents);
        }
    }

    /// Notes that all of a program's input and files are handed over, since it may do anything with them.
    pub(super) fn hand_over_all(&mut self, run: &Invocation) {
        if self.around.sensitive.is_none() {
            return;
        }
        self.hand_over_text(run);
        let mut previous = "";
        for arg in &run.args {
            let joined = if arg.starts_with("--") { arg.split_once('=') } else { None };
            let option = joined.map_or(previous, |(option, _)| option);
            previous = arg;
            let is_not_read =
                is_among(option, NOT_READ) || (&*run.program, option) == ("zip", "-x");
            if is_not_read && (joined.is_some() || !arg.starts_with('-')) {
                continue;
            }
            // To `gh`, such a file is something to upload.
            let uses_secret = is_among(option, USES_SECRET) && run.program != "gh"
                || option == "-i" && is_among(&run.program, "ssh sftp ssh-copy-id");
            let files = paths_in(arg).flat_map(|path| run.target(path).with_matches());
            for file in files {
                if self.may_exist(&file) && !(uses_secret && secrets::is_secret(&file)) {
                    let contents = self.read(&file);
                    self.disclose(&contents);
                }
            }
        }
    }

    /// What the command has read for `run`, and put into its arguments or its input.
    pub(super) fn hand_over_text(&mut self, run: &Invocation) {
        if self.around.sensitive.is_none() {
            return;
        }
        self.disclose(&run.stdin);
        if !loopback::is_only_destination(run) || loopback::echoes(run) {
            self.disclose(&run.args.concat());
        }
    }

    /// Private work is done by such programs, and what they print is their author's business.
    fn is_projects_own(&self, path: &str, run: &Invocation) -> bool {
        let program = run.target(path).lexical();
        let inside = self.around.root().and_then(|root| program.strip_prefix(root).ok());
        let is_installed = |name: &str| is_among(name, "node_modules .venv venv vendor");
        // A bare name is looked up in `PATH`, except by runners, as in `uv run report.py`.
        (path.contains('/') || path.contains('.') && program.is_file())
            && inside.is_some_and(|it| !it.iter().any(|name| is_installed(&name.to_string_lossy())))
    }

    /// Returns whether `file` may exist by the time that the command runs. Any other word only looks like a
    /// path.
    fn may_exist(&self, file: &Target) -> bool {
        let path = file.lexical();
        path.exists()
            || self.written.contains_key(&path)
            || !file.is_known() && !file.name().contains(char::is_whitespace)
    }
}

fn is_local(run: &Invocation) -> bool {
    if let Some(git) = Git::parse(run) {
        let options = Options::parse(git.args, "");
        let prints_changes = options.has("-p -u --patch");
        let is_summary = options.has("--stat --numstat --shortstat --name-only --name-status");
        return is_among(git.subcommand, LOCAL_IN_GIT)
            || (git.subcommand == "log" || git.subcommand == "diff" && is_summary)
                && !prints_changes;
    }
    match &*run.program {
        "openssl" => run.args.first().is_some_and(|it| is_among(it, LOCAL_IN_OPENSSL)),
        program => is_among(program, LOCAL) || is_among(program, FOLLOWED) || is_printer(program),
    }
}

/// The paths that `arg` could name, as in `a`, `--file=a`, `-Fa`, `body=@a;type=b` and `file://a`.
fn paths_in(arg: &str) -> impl Iterator<Item = &str> {
    let arg = if arg.len() > MAX_PATH_BYTES { "" } else { arg };
    let attached = if arg.starts_with('-') && !arg.starts_with("--") { arg.get(2..) } else { None };
    let marked = ["=", "@", "<", "file://", "fileb://"]
        .into_iter()
        .filter_map(move |marker| arg.split_once(marker)?.1.split(';').next());
    [arg].into_iter().chain(attached).chain(marked).filter(|path| !path.is_empty())
}
