//! Reads a Python or JavaScript one-liner for the calls that run commands or touch files.
//!
//! A string is data unless it reaches one of those calls.

mod parser;

use std::collections::HashMap;

pub(super) use self::parser::Dialect;
use self::parser::{Kind, Node};
use super::{Tracer, Unreadable};
use crate::act::{Act, Removal};
use crate::mark;
use crate::options::is_among;

const MAX_DEPTH: usize = 100;

const RUNS: &str = "system popen exec execSync execFile execFileSync spawn spawnSync getoutput getstatusoutput shell_exec";
/// The names that run a command only on `subprocess`. They are too common to count on any other object.
const SUBPROCESS_RUNS: &str = "run call check_call check_output Popen";
const REMOVES_TREE: &str = "rmtree rm_rf rm_r remove_tree rimraf rimrafSync emptyDirSync";
const REMOVES: &str = "unlink unlinkSync rm rmSync rmdir rmdirSync";
const WRITES: &str = "writeFile writeFileSync appendFile appendFileSync createWriteStream truncateSync file_put_contents";
const READS: &str = "readFile readFileSync file_get_contents";
const HOME_VARIABLES: &str = "process.env.HOME os.environ['HOME'] os.environ[\"HOME\"]";
/// The result is as good as the receiver, or with none the first argument.
const KEEPS: &str = "str String toString read readlines strip trim decode splitlines resolve absolute abspath realpath \
    normalize dumps stringify text";

/// A list is a command's arguments; anything else is text.
#[derive(Clone)]
enum Value {
    Text(String),
    List(Vec<String>),
}

struct Reader<'t, 'a> {
    tracer: &'t mut Tracer<'a>,
    code: &'t str,
    stdin: &'t str,
    variables: HashMap<&'t str, Value>,
    stdout: String,
}

impl Tracer<'_> {
    /// Returns what the code prints.
    pub(super) fn inline_code(&mut self, dialect: Dialect, code: &str, stdin: &str) -> String {
        if !code.contains('(') {
            return mark::unknown();
        }
        let Some(statements) = parser::parse(dialect, code) else {
            self.unreadable.get_or_insert(Unreadable::TooManySteps);
            return mark::unknown();
        };
        self.subshell(|tracer| {
            let mut reader =
                Reader { tracer, code, stdin, variables: HashMap::new(), stdout: mark::unknown() };
            reader.values(&statements, 0);
            reader.stdout
        })
    }
}

impl<'t> Reader<'t, '_> {
    /// Follows `node` and everything in it.
    fn value(&mut self, node: &Node<'t>, depth: usize) -> Value {
        // Only long chains of operators or calls nest this deep. Their far end goes unread.
        if depth > MAX_DEPTH {
            return Value::unknown();
        }
        let first_act = self.tracer.acts.len();
        let value = match &node.kind {
            _ if is_among(node.source, HOME_VARIABLES) => self.home(),
            _ if is_among(node.source, "sys.stdin process.stdin") => {
                Value::Text(self.stdin.to_owned())
            }
            Kind::Name => self.variables.get(node.source).cloned().unwrap_or_else(Value::unknown),
            Kind::Literal(text) => Value::Text(text.clone()),
            Kind::Concatenation(parts) => Value::Text(self.texts(parts, depth).concat()),
            Kind::PathJoin(parts) => Value::Text(self.texts(parts, depth).join("/")),
            Kind::List(items) => Value::List(self.texts(items, depth)),
            Kind::Call { callee, arguments, arguments_source } => {
                self.call(callee, arguments, arguments_source, depth)
            }
            Kind::Assignment { name, value } => {
                let value = self.value(value, depth + 1);
                self.variables.insert(name, value);
                Value::unknown()
            }
            Kind::ForEach { name, items, body } => {
                let items = self.value(items, depth + 1);
                self.each(name, items, body, depth);
                Value::unknown()
            }
            Kind::Member { object, .. } => self.opaque(std::slice::from_ref(object), depth),
            Kind::Repeated(parts) | Kind::Other(parts) => self.opaque(parts, depth),
        };
        let may_repeat = matches!(node.kind, Kind::ForEach { .. } | Kind::Repeated(_));
        if may_repeat && self.tracer.acts.len() > first_act {
            self.tracer.repeat_from(first_act);
        }
        if self.tracer.is_spent(value.text().len()) { Value::unknown() } else { value }
    }

    fn each(&mut self, name: &'t str, items: Value, body: &[Node<'t>], depth: usize) {
        let items = match items {
            Value::List(items) => items,
            Value::Text(text) => {
                vec![if text.contains([mark::SECRET, mark::FOUND, '*']) {
                    text
                } else {
                    mark::unknown()
                }]
            }
        };
        for item in items {
            self.variables.insert(name, Value::Text(item));
            self.values(body, depth);
        }
    }

    fn call(
        &mut self,
        callee: &Node<'t>,
        arguments: &[Node<'t>],
        options: &str,
        depth: usize,
    ) -> Value {
        let (name, owner, receiver) = if let Kind::Member { object, name } = &callee.kind {
            (*name, object.source, self.value(object, depth + 1).text())
        } else {
            self.value(callee, depth + 1);
            (callee.source, "", mark::unknown())
        };
        let args = self.values(arguments, depth);
        let arg = |at: usize| args.get(at).map(Value::text).unwrap_or_default();
        // A path object's methods act on it; a module's functions act on their first argument.
        let is_method = receiver != mark::unknown() || args.is_empty();
        let subject = if is_method { receiver.clone() } else { arg(0) };

        let tracer = &mut *self.tracer;
        let target = tracer.target(&subject);
        Value::Text(match name {
            _ if is_among(name, "exec eval") && arg(0).contains(mark::DOWNLOAD) => {
                tracer.acts.push(Act::RunDownload(name.to_owned()));
                mark::unknown()
            }
            _ if is_among(name, RUNS)
                && (name != "exec" || owner.contains("child_process") || is_among(owner, "cp"))
                || is_among(name, SUBPROCESS_RUNS) && is_among(owner, "subprocess sp") =>
            {
                let stdout = match &args[..] {
                    [Value::List(argv), ..] => tracer.program(argv, ""),
                    [Value::Text(program), Value::List(rest), ..] => {
                        tracer.program(&[std::slice::from_ref(program), rest].concat(), "")
                    }
                    _ => tracer.shell(&arg(0), ""),
                };
                self.stdout += &stdout;
                stdout
            }
            _ if is_among(name, REMOVES_TREE)
                || is_among(name, REMOVES)
                || name == "remove" && owner == "os" =>
            {
                let is_tree = is_among(name, REMOVES_TREE) || options.contains("recursive");
                tracer.remove(&subject, if is_tree { Removal::Tree } else { Removal::File });
                mark::unknown()
            }
            "open" => {
                let mode = arg(usize::from(!is_method));
                let is_named = ["'w", "\"w", "'a", "\"a"]
                    .iter()
                    .any(|it| options.replace(' ', "").contains(&format!("mode={it}")));
                if mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+']) || is_named {
                    tracer.acts.push(Act::Write(target));
                    return Value::unknown();
                }
                tracer.read(&target)
            }
            _ if is_among(name, WRITES) || is_among(name, "write_text write_bytes") => {
                let path = if is_among(name, WRITES) { arg(0) } else { receiver };
                tracer.acts.push(Act::Write(tracer.target(&path)));
                mark::unknown()
            }
            _ if is_among(name, READS) || is_among(name, "read_text read_bytes") => {
                tracer.read(&target)
            }
            "copy" | "copy2" | "copyfile" | "copyFileSync" | "move" | "rename" | "renameSync"
                if args.len() > 1 =>
            {
                tracer.acts.push(Act::Write(tracer.target(&arg(1))));
                mark::unknown()
            }
            "print" | "log" | "puts" | "write" if name != "write" || owner.ends_with("stdout") => {
                self.stdout.extend(args.iter().map(Value::text));
                mark::unknown()
            }
            "chdir" => {
                tracer.change_folder(Some(&arg(0)));
                mark::unknown()
            }
            "execute" | "executescript" | "query" if !self.code.contains(":memory:") => {
                tracer.program(&["sqlite3".to_owned(), arg(0)], "")
            }
            "glob" | "rglob" | "globSync" if is_method => {
                format!("{receiver}/{}/{}", mark::FOUND, arg(0))
            }
            "glob" | "iglob" | "globSync" => arg(0),
            "urlopen" | "fetch" => mark::DOWNLOAD.to_string(),
            "home" | "homedir" => return self.home(),
            "getenv" | "get" if arg(0) == "HOME" => return self.home(),
            "expanduser" | "expand_path" => match subject.strip_prefix('~') {
                Some(rest) => self.home().text() + rest,
                None => subject,
            },
            "getcwd" | "cwd" => tracer.scope.cwd.clone(),
            "tmpdir" | "gettempdir" => tracer.around.temp.to_string_lossy().into_owned(),
            "mkdtemp" | "mkdtempSync" | "TemporaryDirectory" => tracer.temporary_path(),
            "Path" | "join" | "resolve" if !is_method => {
                args.iter().map(Value::text).collect::<Vec<_>>().join("/")
            }
            _ if is_among(name, KEEPS) => subject,
            _ => mark::unknown(),
        })
    }

    fn opaque(&mut self, nodes: &[Node<'t>], depth: usize) -> Value {
        self.values(nodes, depth);
        Value::unknown()
    }

    fn values(&mut self, nodes: &[Node<'t>], depth: usize) -> Vec<Value> {
        nodes.iter().map(|node| self.value(node, depth + 1)).collect()
    }

    fn texts(&mut self, nodes: &[Node<'t>], depth: usize) -> Vec<String> {
        self.values(nodes, depth).iter().map(Value::text).collect()
    }

    fn home(&self) -> Value {
        self.tracer
            .around
            .home
            .as_ref()
            .map_or_else(Value::unknown, |home| Value::Text(home.to_string_lossy().into_owned()))
    }
}

impl Value {
    fn unknown() -> Self {
        Self::Text(mark::unknown())
    }

    fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::List(items) => items.join(" "),
        }
    }
}
