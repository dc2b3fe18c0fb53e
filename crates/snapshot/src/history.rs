//! Takes, lists and reads snapshots.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use runecho_workspace::glob::PathSet;
use runecho_workspace::{Project, database, layout};
use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, Row};
use serde::Serialize;

use crate::schema::{self, pack, unpack};
use crate::tree::Declared;
use crate::{Diff, Tree, damage};

pub const SESSION_START: &str = "session-start";
pub const SESSION_END: &str = "session-end";

/// The most snapshots that are kept of those that hooks take. Those with other labels are a person's, and
/// stay.
const KEPT_AUTOMATIC: u32 = 200;

const COLUMNS: &str =
    "SELECT id, label, session_id, timestamp, length(versions) / 4, root_hash FROM history";

#[derive(Debug)]
pub struct History {
    db: Connection,
    root: String,
    hidden: Option<PathSet>,
}

/// How much of the file is checked for damage as it is opened.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Check {
    Tables,
    Whole,
}

#[derive(Debug, Clone, Serialize)]
pub struct Snapshot {
    pub id: i64,
    pub label: String,
    pub session_id: String,
    pub timestamp: String,
    pub files: u32,
    pub root_hash: String,
}

impl History {
    /// Opens the project's history to add to it, or starts one. All of it is checked for damage.
    pub fn open(project: &Project) -> Result<Self> {
        Self::open_checking(project, Check::Whole)
    }

    /// Opens the project's history, if it has one, at a cost that does not grow with it.
    pub fn open_existing(project: &Project) -> Result<Option<Self>> {
        if !project.ai_dir().path(layout::HISTORY).exists() {
            return Ok(None);
        }
        Self::open_checking(project, Check::Tables).map(Some)
    }

    fn open_checking(project: &Project, check: Check) -> Result<Self> {
        let ai_dir = project.ai_dir();
        let path = ai_dir.writable(layout::HISTORY)?;
        let connect = || {
            let mut db = Connection::open(&path)?;
            db.busy_timeout(std::time::Duration::from_secs(30))?;
            if check == Check::Whole {
                damage::look_for(&db)?;
            }
            schema::prepare(&mut db, &path).map(|()| db)
        };
        let open = || {
            let _lock = ai_dir.lock(layout::HISTORY)?;
            match connect() {
                Err(error) if database::is_damage(&error) => {
                    database::set_aside(&path)?;
                    connect()
                }
                connected => connected,
            }
        };
        let db = open()
            .with_context(|| format!("{} cannot be opened and was left alone", path.display()))?;
        Ok(Self { db, root: project.root().display().to_string(), hidden: None })
    }

    /// Returns the history without the files in `paths`, which have become private since they were stored.
    #[must_use]
    pub fn without(self, paths: &PathSet) -> Self {
        Self { hidden: Some(paths.clone()), ..self }
    }

    /// The history as it is, for a reader that may leave no trace in the project.
    pub fn open_read_only(project: &Project) -> Result<Option<Self>> {
        let path = project.ai_dir().readable(layout::HISTORY)?;
        let open = || {
            let db = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            db.busy_timeout(std::time::Duration::from_secs(5))?;
            ensure!(
                schema::is_current(&db)?,
                "another release wrote it; `ai-ir log` converts an older one"
            );
            Ok(Self { db, root: project.root().display().to_string(), hidden: None })
        };
        let history = path.exists().then(open).transpose();
        history.with_context(|| format!("{} cannot be read", path.display()))
    }

    /// Stores `tree`, and returns the new snapshot's id.
    pub fn take(&mut self, tree: &Tree<'_>, label: &str, session_id: &str) -> Result<i64> {
        let change = self.db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let mut versions = Vec::new();
        for (path, hash) in &tree.files {
            let find = "SELECT id FROM file_versions WHERE path = ?1 AND content_hash = ?2 AND NOT is_coarse";
            let known = change
                .prepare_cached(find)?
                .query_row([path, hash], |row| row.get(0))
                .optional()?;
            if let Some(id) = known {
                versions.push(id);
                continue;
            }
            let symbols = (tree.symbols)(path)?;
            let is_coarse = symbols.iter().any(|symbol| symbol.2.is_empty());
            let add = "INSERT INTO file_versions (path, content_hash, is_coarse, symbols) VALUES (?1, ?2, ?3, ?4)
                       ON CONFLICT DO UPDATE SET path = path RETURNING id";
            let row = (path, hash, is_coarse, serde_json::to_string(&symbols)?);
            versions.push(change.prepare_cached(add)?.query_row(row, |row| row.get(0))?);
        }
        let row = (
            session_id,
            label,
            runecho_workspace::now().to_string(),
            &self.root,
            &tree.root_hash,
            pack(&versions),
        );
        change.execute("INSERT INTO history VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)", row)?;
        let id = change.last_insert_rowid();
        change.commit()?;
        Ok(id)
    }

    /// Takes a snapshot for a hook. A repeat adds nothing, and the oldest automatic ones go.
    pub fn take_automatic(&mut self, tree: &Tree<'_>, label: &str, session_id: &str) -> Result<()> {
        let earlier = self.latest(label, Some(session_id))?;
        if earlier.is_some_and(|it| label == SESSION_START || it.root_hash == tree.root_hash) {
            return Ok(());
        }
        self.take(tree, label, session_id)?;
        self.prune(KEPT_AUTOMATIC)
    }

    /// Returns the last `count` snapshots, newest first.
    pub fn log(&self, count: usize) -> Result<Vec<Snapshot>> {
        self.select("ORDER BY id DESC LIMIT ?1", [i64::try_from(count).unwrap_or(i64::MAX)])
    }

    pub fn get(&self, id: i64) -> Result<Snapshot> {
        self.select("WHERE id = ?1", [id])?
            .pop()
            .with_context(|| format!("there is no snapshot {id}; `ai-ir log` lists them"))
    }

    pub fn latest(&self, label: &str, session_id: Option<&str>) -> Result<Option<Snapshot>> {
        let filter =
            "WHERE label = ?1 AND (?2 IS NULL OR session_id = ?2) ORDER BY id DESC LIMIT 1";
        Ok(self.select(filter, (label, session_id))?.pop())
    }

    /// What differs between a session's start and its end, if both are stored and anything does.
    pub fn changes_of(&self, session_id: &str) -> Result<Option<Diff>> {
        let [start, end] = [SESSION_START, SESSION_END].map(|it| self.latest(it, Some(session_id)));
        let Some((start, end)) = start?.zip(end?) else { return Ok(None) };
        Ok(Some(self.diff(&start, &end)?).filter(|it| !it.is_empty()))
    }

    pub fn diff(&self, old: &Snapshot, new: &Snapshot) -> Result<Diff> {
        let [old, new] = self.differing_parts(old, new)?;
        Diff::between(&old, &new)
    }

    /// Returns the difference from `old` to the project's stored index.
    pub fn diff_to_index(&self, old: &Snapshot, project: &Project) -> Result<Diff> {
        Diff::between(&self.tree(old)?, &Tree::of_index(project)?)
    }

    /// Returns both snapshots without the files that are the same in both, so that the project's size
    /// hardly matters.
    pub(crate) fn differing_parts(&self, old: &Snapshot, new: &Snapshot) -> Result<[Tree<'_>; 2]> {
        let (before, after) = (self.version_ids(old)?, self.version_ids(new)?);
        Ok([
            self.tree_of(old, before.difference(&after))?,
            self.tree_of(new, after.difference(&before))?,
        ])
    }

    pub fn tree(&self, snapshot: &Snapshot) -> Result<Tree<'_>> {
        self.tree_of(snapshot, self.version_ids(snapshot)?.iter())
    }

    pub(crate) fn version_ids(&self, snapshot: &Snapshot) -> Result<BTreeSet<u32>> {
        let sql = "SELECT versions FROM history WHERE id = ?1";
        Ok(unpack(&self.db.query_row(sql, [snapshot.id], |row| row.get::<_, Vec<u8>>(0))?)
            .collect())
    }

    /// The path and symbols of each version of a file in which `word` may be part of a name.
    pub(crate) fn versions_mentioning(
        &self,
        word: &str,
    ) -> Result<HashMap<u32, (String, Vec<Declared>)>> {
        let mut select = self
            .db
            .prepare("SELECT id, path, symbols FROM file_versions WHERE instr(symbols, ?1)")?;
        let rows = select.query_map([word], |row| <(u32, String, String)>::try_from(row))?;
        let parsed =
            |(id, path, json): (_, _, String)| Ok((id, (path, serde_json::from_str(&json)?)));
        let is_hidden = |row: &rusqlite::Result<(_, String, _)>| {
            row.as_ref().is_ok_and(|(_, path, _)| self.hides(path))
        };
        rows.filter(|row| !is_hidden(row)).map(|row| parsed(row?)).collect()
    }

    fn hides(&self, path: &str) -> bool {
        self.hidden.as_ref().is_some_and(|hidden| hidden.contains(path.as_ref()))
    }

    fn tree_of<'a>(
        &self,
        snapshot: &Snapshot,
        versions: impl Iterator<Item = &'a u32>,
    ) -> Result<Tree<'_>> {
        let mut describe =
            self.db.prepare_cached("SELECT path, content_hash FROM file_versions WHERE id = ?1")?;
        let (mut files, mut ids) = (BTreeMap::new(), HashMap::new());
        // One read lock for all of them, and not one each.
        let reading = self.db.unchecked_transaction()?;
        for &id in versions {
            let (path, hash): (String, String) = describe.query_row([id], |row| row.try_into())?;
            if !self.hides(&path) {
                ids.insert(path.clone(), id);
                files.insert(path, hash);
            }
        }
        drop(reading);
        let symbols = move |path: &str| {
            let json: String = self.db.query_row(
                "SELECT symbols FROM file_versions WHERE id = ?1",
                [ids[path]],
                |row| row.get(0),
            )?;
            Ok(serde_json::from_str(&json)?)
        };
        Ok(Tree { root_hash: snapshot.root_hash.clone(), files, symbols: Box::new(symbols) })
    }

    fn select(&self, filter: &str, params: impl Params) -> Result<Vec<Snapshot>> {
        let snapshot = |row: &Row<'_>| {
            let (id, label, session_id, timestamp, files, root_hash) = row.try_into()?;
            Ok(Snapshot { id, label, session_id, timestamp, files, root_hash })
        };
        Ok(self
            .db
            .prepare(&format!("{COLUMNS} {filter}"))?
            .query_map(params, snapshot)?
            .collect::<Result<_, _>>()?)
    }

    /// Removes a session's snapshots, down to their bytes in the file. Returns how many there were.
    pub fn forget(&mut self, session_id: &str) -> Result<usize> {
        let change = self.db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let count = change.execute("DELETE FROM history WHERE session_id = ?1", [session_id])?;
        drop_unused_versions(&change)?;
        change.commit()?;
        self.db.execute_batch("VACUUM")?;
        Ok(count)
    }

    fn prune(&mut self, kept: u32) -> Result<()> {
        let change = self.db.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let drop_old = "DELETE FROM history WHERE id IN
                        (SELECT id FROM history WHERE label IN (?1, ?2) ORDER BY id DESC LIMIT -1 OFFSET ?3)";
        if change.execute(drop_old, (SESSION_START, SESSION_END, kept))? > 0 {
            drop_unused_versions(&change)?;
        }
        Ok(change.commit()?)
    }
}

fn drop_unused_versions(change: &Connection) -> Result<()> {
    let mut used = HashSet::new();
    for blob in change
        .prepare("SELECT versions FROM history")?
        .query_map([], |row| row.get::<_, Vec<u8>>(0))?
    {
        used.extend(unpack(&blob?));
    }
    let used = serde_json::to_string(&used)?;
    change.execute(
        "DELETE FROM file_versions WHERE id NOT IN (SELECT value FROM json_each(?1))",
        [used],
    )?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Diff;
    use crate::tree::Declared;

    fn tree(version: &str) -> Tree<'_> {
        let files = [("same.go", "1"), ("a.go", version)]
            .map(|(path, hash)| (path.to_owned(), hash.to_owned()));
        let symbols = move |_: &str| {
            Ok(vec![Declared("Server.Serve".into(), "function".into(), version.into())])
        };
        Tree { root_hash: version.to_owned(), files: files.into(), symbols: Box::new(symbols) }
    }

    #[test]
    fn pruning_spares_a_persons_snapshots_and_the_versions_in_use() {
        let dir = tempfile::tempdir().unwrap();
        let mut history = History::open(&Project::at(dir.path()).unwrap()).unwrap();
        history.take(&tree("mine"), "manual", "").unwrap();
        for version in ["b", "c", "d", "d"] {
            history.take_automatic(&tree(version), SESSION_END, "s").unwrap();
        }
        history.prune(1).unwrap();
        assert_eq!(history.log(9).unwrap().iter().map(|it| it.id).collect::<Vec<_>>(), [4, 1]);
        let versions: u32 = history
            .db
            .query_row("SELECT count(*) FROM file_versions", [], |row| row.get(0))
            .unwrap();
        assert_eq!(versions, 3);
    }

    #[test]
    fn the_go_releases_database_is_migrated_with_a_backup() {
        let dir = tempfile::tempdir().unwrap();
        let project = Project::at(dir.path()).unwrap();
        let path = project.ai_dir().writable(layout::HISTORY).unwrap();
        let old = "PRAGMA journal_mode = WAL;
            CREATE TABLE snapshots (id INTEGER PRIMARY KEY, session_id, label, timestamp, root, root_hash);
            CREATE TABLE files (id INTEGER PRIMARY KEY, snapshot_id REFERENCES snapshots, path, content_hash);
            CREATE TABLE symbols (id INTEGER PRIMARY KEY, file_id REFERENCES files, name, kind);
            INSERT INTO snapshots VALUES (3, 's', 'session-start', 't', '/moved', 'h3'), (7, NULL, 'manual', 't', '/moved', 'h7');
            INSERT INTO files VALUES (1, 3, 'a.go', 'x'), (2, 7, 'a.go', 'y'), (3, 3, 'same.go', '1'), (4, 7, 'same.go', '1');
            INSERT INTO symbols VALUES (1, 2, 'Serve', 'function'), (2, 2, 'Old', 'class'), (3, 2, 'fmt', 'import');";
        Connection::open(&path).unwrap().execute_batch(old).unwrap();

        let mut history = History::open(&project).unwrap();
        assert_eq!(history.take(&tree("z"), "manual", "").unwrap(), 8);
        let [a, b, c] = [3, 7, 8].map(|id| history.tree(&history.get(id).unwrap()).unwrap());
        assert_eq!(
            Diff::between(&a, &b).unwrap().summary(),
            "+2 symbols, -0 symbols, ~0 symbols across 1 file"
        );
        assert_eq!(
            Diff::between(&b, &c).unwrap().summary(),
            "+0 symbols, -1 symbol, ~0 symbols across 1 file"
        );
        assert!(
            Connection::open(path.with_added_extension("go-release"))
                .unwrap()
                .table_exists(None, "symbols")
                .unwrap()
        );
    }
}
