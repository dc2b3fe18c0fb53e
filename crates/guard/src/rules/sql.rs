//! Statements and commands that drop a database's data.

use super::{Family, Rule};
use crate::act::{Act, Invocation};
use crate::options::is_among;
use crate::{Guard, Verdict};

pub(super) static FAMILY: Family = Family { rules: &[&DROP, &DELETE_ALL], judge };

static DROP: Rule = Rule {
    id: "sql-drop",
    verdict: Verdict::Ask,
    reason: "This drops or empties part of a database.",
    instead: "Write a migration that can be reviewed, or take a dump first.",
    catches: &[
        "psql -c 'begin; drop table a'",
        "mysql -e'TRUNCATE a'",
        "psql <<E\n/* x */ DROP\nSCHEMA a;\nE",
        "printf 'DROP TABLE %s;' a | sqlite3 a.db",
        "psql -c 'alter table a drop column b'",
        "dropdb shop",
        "python3 -c 'db.execute(\"DROP TABLE a\")'",
        "kubectl exec db -- psql -c 'DROP DATABASE a'",
        "mongosh --eval 'db.dropDatabase()'",
        "redis-cli flushall",
        "npx prisma migrate reset",
        "bin/rails db:drop",
    ],
    spares: &[
        "psql -c \"select 'a; drop table b'\"",
        "psql -c 'select 1 -- ; drop table a'",
        "psql -d truncate",
        "echo 'drop table a' > a.sql",
        "psql -c 'alter table a alter b drop not null'",
        "sqlite3 :memory: 'drop table a'",
        "mysql -e 'select truncate(1.5, 0)'",
    ],
};

static DELETE_ALL: Rule = Rule {
    id: "sql-delete-all",
    verdict: Verdict::Ask,
    reason: "With no WHERE, this deletes every row.",
    instead: "Add a WHERE clause, and try it in a SELECT first.",
    catches: &["psql -c 'DELETE FROM users'"],
    spares: &["psql -c 'DELETE FROM users WHERE id = 1'"],
};

const CLIENTS: &str = "psql pgcli mysql mariadb mycli sqlite3 sqlite litecli duckdb sqlcmd sqlplus clickhouse clickhouse-client \
    cockroach cqlsh snowsql usql bq trino turso wrangler";

fn judge(_: &Guard<'_>, act: &Act) -> Option<&'static Rule> {
    let Act::Run(run) = act else { return None };
    if drops_through_tool(run) {
        return Some(&DROP);
    }
    let is_client = is_among(&run.program, CLIENTS)
        || run.args.iter().any(|arg| is_among(arg, "dbshell pg:psql"));
    if !is_client || run.args.iter().any(|arg| arg == ":memory:") {
        return None;
    }
    let without_option = |arg: &'_ String| match arg.strip_prefix("--") {
        Some(long) => long.split_once('=').map_or("", |(_, value)| value).to_owned(),
        None if arg.starts_with('-') => arg.get(2..).unwrap_or_default().to_owned(),
        None => arg.clone(),
    };
    // An argument that opens with a comment looks like an option.
    let scripts = run
        .args
        .iter()
        .map(without_option)
        .chain(run.args.iter().cloned())
        .chain([run.stdin.clone()]);
    scripts.flat_map(|script| statements(&script)).find_map(|words| judge_statement(&words))
}

fn judge_statement(words: &[String]) -> Option<&'static Rule> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let drops_column = |pair: &[&str]| {
        pair[0] == "drop"
            && !is_among(pair[1], "not default constraint index key foreign primary check identity")
    };
    match words[..] {
        ["drop" | "truncate", _, ..] => Some(&DROP),
        ["alter", "table", ..] if words.windows(2).any(drops_column) => Some(&DROP),
        ["delete", "from", ..] if !words.contains(&"where") => Some(&DELETE_ALL),
        _ => None,
    }
}

/// Returns each statement as lowercase words, without comments and with every string as one word.
fn statements(script: &str) -> Vec<Vec<String>> {
    let (mut statements, mut words) = (Vec::new(), Vec::new());
    let mut rest = script.trim_start();
    while let Some(first) = rest.chars().next() {
        let past =
            |start: usize, end: &str| rest[start..].split_once(end).map_or("", |(_, after)| after);
        rest = match first {
            '-' if rest.starts_with("--") => past(2, "\n"),
            '/' if rest.starts_with("/*") => past(2, "*/"),
            // A comment, or a client's own command such as `\c` or `.mode`.
            '#' | '\\' | '.' if words.is_empty() => past(1, "\n"),
            '\'' | '"' | '`' => {
                words.push("''".to_owned());
                past(1, &rest[..1])
            }
            ';' => {
                statements.push(std::mem::take(&mut words));
                &rest[1..]
            }
            _ => {
                let length =
                    rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
                let (word, after) = rest.split_at(length.max(first.len_utf8()));
                words.push(word.to_lowercase());
                after
            }
        }
        .trim_start();
    }
    statements.push(words);
    statements
}

fn drops_through_tool(run: &Invocation) -> bool {
    let says = |words| run.args.iter().any(|arg| is_among(&arg.to_lowercase(), words));
    match &*run.program {
        "dropdb" => true,
        "mysqladmin" | "mariadb-admin" => says("drop"),
        "redis-cli" | "valkey-cli" => says("flushall flushdb"),
        "mongo" | "mongosh" => run
            .args
            .iter()
            .chain([&run.stdin])
            .any(|code| code.contains(".dropDatabase(") || code.contains(".drop(")),
        "prisma" | "supabase" => says("reset --force-reset"),
        "php" => says("migrate:fresh migrate:reset db:wipe"),
        "rails" | "rake" => says("db:drop db:reset db:purge"),
        _ => false,
    }
}
