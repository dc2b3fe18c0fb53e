//! Follows a command as the shell would run it, and lists what it would do.
//!
//! Every node takes text on stdin and gives text on stdout, as far as that can be known. So
//! `echo 'rm -rf ~' | sh` reaches a shell, and the same `echo` alone is only data.

mod builtins;
mod expand;
mod files;
mod find;
mod handover;
mod inline_code;
mod interpreters;
mod streams;
mod windows;
mod wrappers;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use crate::act::{Act, Invocation};
use crate::mark;
use crate::options::is_among;
use crate::shell::{self, Assignment, Node, Parsed, Redirect, Unreadable, Word};
use crate::surroundings::Surroundings;
use crate::target::Target;

pub(crate) use self::wrappers::DOCKER_OPTIONS;

const MAX_STEPS: usize = 100_000;
const MAX_DEPTH: usize = 200;
/// The most text that all values together may hold. Loops and variables can double their text at each step.
const MAX_TEXT_BYTES: usize = 128 << 20;

/// What one more string counts as, since many short ones are slower than one long one.
const STRING_COST: usize = 512;

const GIT_VARIABLES: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

/// The programs that run a command once for each of something: a line, a file, a commit or a moment.
const REPEATERS: &str = "xargs parallel watch find gfind fd fdfind git";

/// What `command` would do, and why some of it could not be followed, if so.
pub(crate) fn trace(
    command: &str,
    around: &Surroundings,
    fallback: shell::Fallback<'_>,
) -> (Vec<Act>, Option<Unreadable>) {
    let mut tracer = Tracer::new(around, fallback);
    let terminal = tracer.shell(command, "");
    tracer.show(&terminal);
    let Tracer { mut acts, scratch, unreadable, .. } = tracer;
    let is_scratch = |path: &PathBuf| scratch.iter().any(|folder| path.starts_with(folder));
    acts.retain(|act| {
        scratch.is_empty() || !act.changed_paths().is_some_and(|[named, _]| is_scratch(&named))
    });
    (acts, unreadable)
}

struct Tracer<'a> {
    around: &'a Surroundings,
    fallback: shell::Fallback<'a>,
    scope: Scope,
    acts: Vec<Act>,
    unreadable: Option<Unreadable>,
    /// What this command has put into files, so that running or reading one can be followed.
    written: HashMap<PathBuf, String>,
    made_folders: Vec<PathBuf>,
    /// The temporary folders that this command has made. Nothing in there is anybody's.
    scratch: Vec<PathBuf>,
    last_secret: Option<Target>,
    branch: Option<String>,
    calls: Vec<Call>,
    /// How many pipelines and background jobs enclose this point.
    forks: usize,
    steps: usize,
    depth: usize,
    text_bytes: usize,
}

/// A function that is running.
struct Call {
    name: String,
    forks: usize,
    forked_copies: usize,
    is_recursive: bool,
}

/// What a subshell copies. Few subshells change the tables, so those are copied only then.
#[derive(Clone, Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
struct Scope {
    cwd: String,
    /// A `cd` may have failed, and nothing stopped the commands after it.
    is_cwd_doubtful: bool,
    /// The same may hold for a `cd` in a chain, for what runs although that chain has failed.
    may_have_stayed: bool,
    /// It runs on another machine, or where git has put it, so the files here say nothing of it.
    is_elsewhere: bool,
    exits_on_error: bool,
    folder_stack: Vec<String>,
    /// A variable that is not here is unknown.
    variables: Rc<HashMap<String, Rc<[String]>>>,
    exported: Rc<HashSet<String>>,
    functions: Rc<HashMap<String, Rc<Node>>>,
    traps: Vec<String>,
}

impl<'a> Tracer<'a> {
    fn new(around: &'a Surroundings, fallback: shell::Fallback<'a>) -> Self {
        let mut scope =
            Scope { cwd: around.cwd.to_string_lossy().into_owned(), ..Scope::default() };
        let home = around.home.as_deref();
        let user = home.and_then(|home| home.file_name()).map(std::path::Path::new);
        let known = [("HOME", home), ("USER", user), ("TMPDIR", Some(&*around.temp))];
        let config_dirs = around.hosts.iter().filter_map(|host| {
            Some((host.profile.config_dir_variable?, host.config_dir.as_deref()))
        });
        for (name, path) in known.into_iter().chain(config_dirs) {
            if let Some(path) = path {
                scope.set(name, [path.to_string_lossy().into_owned()]);
                scope.export(name);
            }
        }
        Self {
            around,
            fallback,
            scope,
            acts: Vec::new(),
            unreadable: None,
            written: HashMap::new(),
            made_folders: Vec::new(),
            scratch: Vec::new(),
            last_secret: None,
            branch: None,
            calls: Vec::new(),
            forks: 0,
            steps: 0,
            depth: 0,
            text_bytes: 0,
        }
    }

    /// Runs `source` in the current scope, as `eval` does.
    fn eval(&mut self, source: &str, stdin: &str) -> String {
        if self.is_spent(source.len()) {
            return mark::unknown();
        }
        let script = shell::parse(source, self.fallback);
        // A shell runs the lines before a syntax error.
        let is_invalid = matches!(script, Err(Unreadable::Syntax));
        let earlier = source.rmatch_indices('\n').take(if is_invalid { 8 } else { 0 });
        let script = self.note(script).or_else(|| {
            earlier
                .into_iter()
                .find_map(|(end, _)| shell::parse(&source[..end], self.fallback).ok())
        });
        script.map_or_else(mark::unknown, |script| self.node(&script, stdin))
    }

    /// Runs `source` to the end of its shell, where the traps fire.
    fn shell(&mut self, source: &str, stdin: &str) -> String {
        self.subshell(|tracer| tracer.eval(source, stdin))
    }

    fn subshell(&mut self, run: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.scope.clone();
        self.scope.traps.clear();
        let mut stdout = run(self);
        for trap in std::mem::take(&mut self.scope.traps) {
            stdout += &self.eval(&trap, "");
        }
        self.scope = outer;
        stdout
    }

    fn node(&mut self, node: &Node, stdin: &str) -> String {
        self.nested(|tracer| tracer.dispatch(node, stdin))
    }

    /// Every recursion passes here, so that no command can exhaust the stack, the time or the memory.
    fn nested(&mut self, run: impl FnOnce(&mut Self) -> String) -> String {
        self.steps += 1;
        if self.is_spent(0) {
            return mark::unknown();
        }
        self.depth += 1;
        let stdout = run(self);
        self.depth -= 1;
        self.text_bytes += stdout.len();
        stdout
    }

    fn is_spent(&mut self, more_bytes: usize) -> bool {
        self.text_bytes += more_bytes;
        let is_spent =
            self.steps > MAX_STEPS || self.depth > MAX_DEPTH || self.text_bytes > MAX_TEXT_BYTES;
        if is_spent {
            self.unreadable.get_or_insert(Unreadable::TooManySteps);
        }
        is_spent
    }

    fn dispatch(&mut self, node: &Node, stdin: &str) -> String {
        match node {
            Node::Command { assignments, words } => self.command(assignments, words, stdin),
            Node::Redirected(node, redirects) => self.redirected(node, redirects, stdin),
            Node::Chain(links) => links.iter().map(|link| self.node(link, stdin)).collect(),
            Node::Sequence(nodes) => nodes.iter().map(|node| self.statement(node, stdin)).collect(),
            Node::Subshell(node) => self.subshell(|tracer| tracer.node(node, stdin)),
            Node::Background(node) => self.fork(node, stdin),
            Node::Pipeline(stages) => {
                stages.iter().fold(stdin.to_owned(), |text, stage| self.fork(stage, &text))
            }
            Node::Maybe(node) => {
                let before = self.scope.clone();
                self.scope.may_have_stayed |= self.is_cwd_missing();
                let stdout = self.node(node, stdin);
                self.scope.forget_differences(&before);
                stdout
            }
            Node::Loop(node) => self.repeatedly(|tracer| tracer.dispatch(node, stdin)),
            Node::For { name, values, body } => {
                let values = self.fields(values);
                self.repeatedly(|tracer| {
                    let pass = |value| {
                        tracer.scope.set(name, [value]);
                        tracer.node(body, stdin)
                    };
                    values.into_iter().map(pass).collect()
                })
            }
            Node::Function { name, body } => {
                Rc::make_mut(&mut self.scope.functions).insert(name.clone(), Rc::clone(body));
                String::new()
            }
            Node::Words(words) => {
                self.fields(words);
                String::new()
            }
        }
    }

    fn repeatedly(&mut self, run: impl FnOnce(&mut Self) -> String) -> String {
        let first = self.acts.len();
        let stdout = run(self);
        self.repeat_from(first);
        stdout
    }

    /// The programs from the act `first` on may run more often than they were followed.
    fn repeat_from(&mut self, first: usize) {
        for act in &mut self.acts[first..] {
            if let Act::Run(run) = act {
                run.is_repeated = true;
            }
        }
    }

    /// A statement whose failure stops nothing.
    fn statement(&mut self, node: &Node, stdin: &str) -> String {
        let before = self.scope.cwd.clone();
        let stdout = self.node(node, stdin);
        if self.scope.cwd != before {
            self.scope.may_have_stayed = self.is_cwd_missing();
            if !node.is_chain() && !self.scope.exits_on_error {
                self.scope.is_cwd_doubtful = self.scope.may_have_stayed;
            }
        }
        stdout
    }

    fn fork(&mut self, node: &Node, stdin: &str) -> String {
        self.forks += 1;
        let stdout = self.subshell(|tracer| tracer.node(node, stdin));
        self.forks -= 1;
        stdout
    }

    fn command(&mut self, assignments: &[Assignment], words: &[Word], stdin: &str) -> String {
        if words.is_empty() && assignments.is_empty() {
            // As in `$(<file)`.
            return stdin.to_owned();
        }
        let argv = self.argv(words);
        if argv.is_empty() || assignments.is_empty() {
            self.assign(assignments);
            return self.call(&argv, stdin);
        }
        self.subshell(|tracer| {
            tracer.assign(assignments);
            for assignment in assignments {
                tracer.scope.export(&assignment.name);
            }
            tracer.call(&argv, stdin)
        })
    }

    fn assign(&mut self, assignments: &[Assignment]) {
        for Assignment { name, values } in assignments {
            let values: Vec<_> = values.iter().map(|word| self.text(word)).collect();
            self.scope.set(name, values);
        }
    }

    /// Runs a function or a program.
    fn call(&mut self, argv: &[String], stdin: &str) -> String {
        let Some((name, body)) =
            argv.first().and_then(|name| Some((name, self.scope.functions.get(name)?.clone())))
        else {
            return self.program(argv, stdin);
        };
        if let Some(call) = self.calls.iter_mut().find(|call| call.name == *name) {
            call.is_recursive = true;
            // One copy of itself is recursion. Two at once double at every level.
            call.forked_copies += usize::from(self.forks > call.forks);
            self.acts.extend((call.forked_copies == 2).then(|| Act::ForkBomb(name.clone())));
            return mark::unknown();
        }
        let outer = self.scope.variables.get("@").cloned();
        self.scope.set("@", &argv[1..]);
        self.calls.push(Call {
            name: name.clone(),
            forks: self.forks,
            forked_copies: 0,
            is_recursive: false,
        });
        let first = self.acts.len();
        let stdout = self.node(&body, stdin);
        if self.calls.pop().is_some_and(|call| call.is_recursive) {
            self.repeat_from(first);
        }
        match outer {
            Some(outer) => self.scope.set("@", outer),
            None => _ = self.scope.take("@"),
        }
        stdout
    }

    fn program(&mut self, argv: &[String], stdin: &str) -> String {
        let [path, args @ ..] = argv else { return String::new() };
        let program = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let invocation = Invocation {
            program: program.to_owned(),
            args: args.to_vec(),
            stdin: stdin.to_owned(),
            cwd: self.scope.cwd.clone(),
            branch: self.branch.clone(),
            may_act_elsewhere: self.scope.may_have_stayed
                || self.scope.is_elsewhere
                || GIT_VARIABLES.iter().any(|it| self.scope.exported.contains(*it)),
            is_repeated: false,
        };
        let first = self.acts.len();
        self.text_bytes +=
            stdin.len() + args.iter().map(|arg| arg.len() + STRING_COST).sum::<usize>();
        let stdout = self.nested(|tracer| {
            let run = &invocation;
            (tracer.indirect(path, run))
                .or_else(|| tracer.other_spelling(run))
                .or_else(|| tracer.windows_shell(run))
                .or_else(|| tracer.builtin(run))
                .or_else(|| tracer.wrapper(run))
                .or_else(|| tracer.interpreter(run))
                .or_else(|| tracer.find(run))
                .unwrap_or_else(|| {
                    tracer.unknown_wrapper(run);
                    tracer.hand_over(path, run);
                    tracer.touch_files(run);
                    tracer.stdout_of(run)
                })
        });
        if is_among(program, REPEATERS) {
            self.repeat_from(first);
        }
        self.acts.push(Act::Run(invocation));
        stdout
    }

    fn redirected(&mut self, node: &Node, redirects: &[Redirect], stdin: &str) -> String {
        let mut stdin = stdin.to_owned();
        let mut sink = None;
        for redirect in redirects {
            match redirect {
                Redirect::Feed(word) => stdin = self.text(word),
                Redirect::Read(word) => {
                    let path = self.text(word);
                    stdin = self.read(&self.target(&path));
                }
                Redirect::Write { target, takes_stdout, appends } => {
                    let path = self.text(target);
                    let target = self.target(&path);
                    self.acts.push(Act::Write(target.clone()));
                    if *takes_stdout
                        && !matches!(&*path, "/dev/stdout" | "/dev/stderr" | "/dev/tty")
                    {
                        sink = Some((target, *appends));
                    }
                }
            }
        }
        let stdout = self.node(node, &stdin);
        let Some((target, appends)) = sink else { return stdout };
        self.store(&target, &stdout, appends);
        String::new()
    }

    fn target(&self, path: &str) -> Target {
        Target::new(&self.scope.cwd, path)
    }

    fn is_cwd_missing(&self) -> bool {
        let cwd = self.target(".");
        !cwd.is_folder() && !self.has_made(&cwd)
    }

    fn has_made(&self, target: &Target) -> bool {
        let path = target.lexical();
        self.made_folders.iter().any(|folder| path.starts_with(folder))
    }

    fn note<T>(&mut self, result: Parsed<T>) -> Option<T> {
        result.map_err(|why| self.unreadable.get_or_insert(why)).ok()
    }
}

impl Scope {
    fn set(&mut self, name: &str, values: impl Into<Rc<[String]>>) {
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), values.into());
    }

    fn take(&mut self, name: &str) -> Option<Rc<[String]>> {
        Rc::make_mut(&mut self.variables).remove(name)
    }

    fn export(&mut self, name: &str) {
        Rc::make_mut(&mut self.exported).insert(name.to_owned());
    }

    /// Makes all that differs from `before` unknown, since the branch that changed it may not have run.
    fn forget_differences(&mut self, before: &Self) {
        if self.cwd != before.cwd {
            self.cwd = mark::unknown();
        }
        if !Rc::ptr_eq(&self.variables, &before.variables) {
            Rc::make_mut(&mut self.variables)
                .retain(|name, value| before.variables.get(name).is_none_or(|old| old == value));
        }
    }
}
