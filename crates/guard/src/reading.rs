//! Which commands are known only to read.

use std::path::PathBuf;

use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::{Options, is_among};

const PAGERS: &str = "cat head tail sed nl less more bat";
const MAX_PRINTED_FILES: usize = 3;

/// The programs that change no file, whatever their arguments. What a wrapper among them starts is judged by itself.
const READERS: &str = "cat head tail nl bat ls pwd cd pushd popd echo printf true false : test [ [[ wc grep egrep fgrep cut tr \
    column comm cmp diff basename dirname realpath readlink stat file du df which type whoami id uname hostname date printenv sleep \
    jq ps pgrep lsof md5sum sha1sum sha256sum shasum od hexdump strings tac rev seq export set read exit xargs timeout env";
const READING_GIT_COMMANDS: &str = "status log diff show blame grep ls-files ls-tree ls-remote rev-parse rev-list cat-file describe \
    shortlog merge-base reflog branch tag remote for-each-ref show-ref check-ignore add fetch";
const READING_GH_COMMANDS: &str = "view list diff checks status";

/// What a command does with files, as far as that can be told before it runs.
#[derive(Debug, Default)]
pub struct FileUse {
    /// The first few files that it hands to a program such as `cat`.
    pub printed: Vec<PathBuf>,
    /// Whether it is known to change nothing in any work tree.
    pub only_reads: bool,
}

impl FileUse {
    /// Returns the use of a command that does `acts`, and perhaps more if it `is_in_doubt`.
    pub(crate) fn of(acts: &[Act], is_in_doubt: bool) -> Self {
        let mut printed = Vec::new();
        for act in acts {
            if let Act::Run(run) = act
                && is_among(&run.program, PAGERS)
            {
                printed.extend(run.args.iter().map(|arg| run.target(arg).lexical()));
            }
        }
        let printed =
            printed.into_iter().filter(|path| path.is_file()).take(MAX_PRINTED_FILES).collect();
        Self { printed, only_reads: !is_in_doubt && acts.iter().all(only_reads) }
    }
}

fn only_reads(act: &Act) -> bool {
    match act {
        Act::Run(run) => is_reader(run),
        Act::Write(target) => target.lexical().starts_with("/dev"),
        Act::Disclose(_) => true,
        Act::Remove(..) | Act::RunDownload(_) | Act::ForkBomb(_) => false,
    }
}

fn is_reader(run: &Invocation) -> bool {
    let has_argument =
        |starts: &[&str]| run.args.iter().any(|arg| starts.iter().any(|it| arg.starts_with(it)));
    let are_known = run.args.iter().all(|arg| mark::is_known(arg));
    match run.program.as_str() {
        "git" => {
            let (_, rest) = Options::leading(&run.args, "-C -c");
            rest.first().is_some_and(|command| is_among(command, READING_GIT_COMMANDS))
                && !has_argument(&["--output"])
        }
        "gh" => run.args.get(1).is_some_and(|command| is_among(command, READING_GH_COMMANDS)),
        "find" => are_known && !has_argument(&["-delete", "-fprint", "-fls", "-exec", "-ok"]),
        "rg" => !has_argument(&["--pre"]),
        "sort" | "tree" => are_known && !run.options("").has("-o --output"),
        "uniq" => run.options("").operands.is_empty(),
        // Only a script that prints some lines by their numbers is known to be harmless.
        "sed" => matches!(&run.args[..], [flag, script, files @ ..] if flag == "-n"
            && script.chars().all(|c| c.is_ascii_digit() || ",;$p".contains(c))
            && files.iter().all(|file| !file.starts_with('-'))),
        program => is_among(program, READERS),
    }
}
