//! A damaged `history.db`, which is set aside so that snapshots can go on.

use runecho_workspace::{Project, database, layout};
use rusqlite::Connection;

/// Returns what to tell the user of the history that was last set aside, while it is still there.
pub fn news_of_damage(project: &Project) -> Option<String> {
    let copy = database::copies_set_aside(&project.ai_dir().path(layout::HISTORY)).pop()?;
    Some(format!(
        "the history of snapshots was damaged, so a new one was started; the old one is {}/{}",
        layout::AI_DIR,
        runecho_privacy::printable(copy.file_name()?.to_str()?)
    ))
}

/// Reads every page, and fails as a query of a damaged one would.
pub(crate) fn look_for(db: &Connection) -> rusqlite::Result<()> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    if verdict == "ok" {
        return Ok(());
    }
    Err(database::damage(verdict))
}
