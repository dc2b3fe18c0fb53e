//! Results that are dear to work out again, in SQLite.
//!
//! The file is the user's and not the project's, since a repository could otherwise ship the text
//! that a key leads to. Whatever goes wrong with it costs only a miss.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::state::UserFile;
use crate::{State, database, digest};

const MAX_ENTRIES: u32 = 256;
const MAX_VALUE_BYTES: usize = 64 << 10;
const PATIENCE: Duration = Duration::from_millis(200);

const SET_UP: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS results (
        ir_hash TEXT NOT NULL, prompt_hash TEXT NOT NULL, model TEXT NOT NULL, task_id TEXT NOT NULL,
        inputs_hash TEXT NOT NULL, stored_at INTEGER NOT NULL, value TEXT NOT NULL,
        UNIQUE (ir_hash, prompt_hash, model, task_id, inputs_hash));";

#[derive(Debug, Clone, Copy)]
pub struct Cache<'a>(pub &'a State);

/// Everything that a result depends on. The prompt and the other inputs are stored only as hashes.
#[derive(Debug, Clone, Copy, Default)]
pub struct Key<'a> {
    pub ir_hash: &'a str,
    pub prompt: &'a str,
    /// The model that made the result. This is empty if no model had a part in it.
    pub model: &'a str,
    pub task_id: &'a str,
    pub other_inputs: &'a str,
}

impl Cache<'_> {
    pub fn get<T: DeserializeOwned>(self, key: Key<'_>, max_age: Duration) -> Option<T> {
        let sql = "SELECT stored_at, value FROM results
                   WHERE (ir_hash, prompt_hash, model, task_id, inputs_hash) = (?1, ?2, ?3, ?4, ?5)";
        let found =
            self.with_db(|db| db.query_row(sql, key.columns(), |row| row.try_into()).optional());
        let (stored_at, value): (i64, String) = found??;
        let age = u64::try_from(Timestamp::now().as_second() - stored_at).ok()?;
        if age < max_age.as_secs() { serde_json::from_str(&value).ok() } else { None }
    }

    /// The oldest entries make room.
    pub fn put(self, key: Key<'_>, value: &impl Serialize) {
        let Some(value) =
            serde_json::to_string(value).ok().filter(|it| it.len() <= MAX_VALUE_BYTES)
        else {
            return;
        };
        let [ir_hash, prompt_hash, model, task_id, inputs_hash] = key.columns();
        let row = (
            ir_hash,
            prompt_hash,
            model,
            task_id,
            inputs_hash,
            Timestamp::now().as_second(),
            value,
        );
        self.with_db(|db| {
            db.execute("REPLACE INTO results VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)", row)?;
            let evict = "DELETE FROM results WHERE rowid IN (SELECT rowid FROM results ORDER BY rowid DESC LIMIT -1 OFFSET ?1)";
            db.execute(evict, [MAX_ENTRIES])
        });
    }

    /// A damaged file is removed, so that the next use starts another.
    fn with_db<T>(self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Option<T> {
        let file = self.0.user_file(UserFile::ResultCache);
        let run = || -> Result<T> {
            // SQLite would create the file for all to read.
            file.create()?;
            let db = Connection::open(file.path())?;
            db.busy_timeout(PATIENCE)?;
            db.execute_batch(SET_UP)?;
            Ok(work(&db)?)
        };
        let remove_if_damaged = |error: &anyhow::Error| {
            if database::is_damage(error) {
                let _ = file.remove();
            }
        };
        run().inspect_err(remove_if_damaged).ok()
    }
}

impl Key<'_> {
    fn columns(self) -> [String; 5] {
        // Another release may work the result out differently.
        let inputs = digest::hex([env!("CARGO_PKG_VERSION"), self.other_inputs].join("\n"));
        [
            self.ir_hash.into(),
            digest::hex(self.prompt),
            self.model.into(),
            self.task_id.into(),
            inputs,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    fn with_cache(check: impl FnOnce(Cache<'_>)) {
        let dir = tempfile::tempdir().unwrap();
        check(Cache(&State::at(dir.path().join("state"))));
    }

    #[test]
    fn any_other_part_of_the_key_misses_and_so_does_an_old_entry() {
        with_cache(|cache| {
            let key = Key::default();
            cache.put(key, &1);
            assert_eq!([HOUR, Duration::ZERO].map(|age| cache.get(key, age)), [Some(1), None]);
            for other in [
                Key { ir_hash: "x", ..key },
                Key { prompt: "x", ..key },
                Key { model: "x", ..key },
                Key { task_id: "x", ..key },
                Key { other_inputs: "x", ..key },
            ] {
                assert_eq!(cache.get::<u8>(other, HOUR), None, "{other:?}");
            }
        });
    }

    #[test]
    fn it_is_bounded() {
        with_cache(|cache| {
            let prompts: Vec<_> = (0..=MAX_ENTRIES).map(|n| n.to_string()).collect();
            let key = |prompt| Key { prompt, ..Key::default() };
            for prompt in &prompts {
                cache.put(key(prompt), &1);
            }
            assert_eq!(["0", "1"].map(|prompt| cache.get(key(prompt), HOUR)), [None, Some(1)]);
            cache.put(key("large"), &"x".repeat(MAX_VALUE_BYTES));
            assert_eq!(cache.get::<String>(key("large"), HOUR), None);
        });
    }

    #[test]
    fn a_damaged_file_is_rebuilt() {
        with_cache(|cache| {
            cache
                .0
                .user_file(UserFile::ResultCache)
                .replace_bytes(&b"damaged".repeat(100))
                .unwrap();
            assert_eq!(cache.get::<u8>(Key::default(), HOUR), None);
            cache.put(Key::default(), &1);
            assert_eq!(cache.get(Key::default(), HOUR), Some(1));
        });
    }
}
