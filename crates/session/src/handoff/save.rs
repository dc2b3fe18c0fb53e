//! Decides where a session's handoff goes, and which earlier text goes with it.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Result, bail};
use jiff::Timestamp;
use runecho_workspace::file::{PRIVATE_MODE, Replacement, if_present};
use runecho_workspace::{AiDir, Durability, Project, SessionId, digest, layout};

use super::merge::{Earlier, Share, merge};
use super::{Draft, Handoff, HandoffFile, key};

/// An editor takes no lock, so the handoff may change while it is being merged.
const MAX_MERGES: usize = 3;

/// The place to which a session's handoff went.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Saved {
    /// It went to `handoff.md`, and to the archive.
    Current,
    /// It went to the archive alone, since `handoff.md` is newer or has more to say.
    Archived,
    /// Among the private files alone.
    Private,
}

/// Keeps `draft` in the archive and, if it is the one to start from, makes it `handoff.md`.
///
/// `start` is the handoff as the session found it.
pub fn save(project: &Project, draft: &Draft, start: Option<&HandoffFile>) -> Result<Saved> {
    let ai_dir = project.ai_dir();
    let _lock = ai_dir.lock(layout::HANDOFF)?;
    let draft = &*without_claim_to_branch(project, draft)?;
    for _ in 0..MAX_MERGES {
        if let Some(saved) = try_to_save(project, draft, start)? {
            return Ok(saved);
        }
    }
    bail!(
        "{} kept changing while it was being written; run `ai-session` once it is still",
        ai_dir.path(layout::HANDOFF).display()
    )
}

/// Saves `draft`. Returns `None` if `handoff.md` was edited meanwhile.
fn try_to_save(
    project: &Project,
    draft: &Draft,
    start: Option<&HandoffFile>,
) -> Result<Option<Saved>> {
    let ai_dir = project.ai_dir();
    let archive = archive_name(&draft.session_id);
    let archived = HandoffFile::read(&ai_dir.readable(&archive)?)?;
    let keep = |sources: &[(Option<&HandoffFile>, Share)]| {
        let present =
            sources.iter().filter_map(|&(file, share)| Some(earlier(file?, draft, share)));
        let text = merge(draft, &present.collect::<Vec<_>>()).to_string();
        ai_dir.write(&archive, Durability::Synced, text.as_bytes()).map(|()| text)
    };
    let archive_only = || keep(&[(archived.as_ref(), Share::All)]);

    // A file that cannot be read is left alone, and the session is kept all the same.
    let current = HandoffFile::current(project).inspect_err(|_| drop(archive_only()))?;
    let text = match &current {
        None => archive_only()?,
        Some(current) if is_own(current, draft) => keep(&[(Some(current), Share::All)])?,
        Some(current) if replaces(draft, &current.handoff, archived.as_ref()) => {
            // What was added before this session began belongs to the session before.
            let owner = current.handoff.generated_for();
            let is_as_found =
                owner.is_some() && start.is_some_and(|it| it.handoff.generated_for() == owner);
            let edited = if is_as_found { None } else { Some(current) };
            for outgoing in start.into_iter().chain(edited) {
                preserve(ai_dir, outgoing)?;
            }
            // An agent that is asked for a handoff writes the whole file anew, notes or no notes.
            let was_overwritten = draft.agent_wrote_handoff && owner.is_none();
            let overwritten = if was_overwritten { archived.as_ref().or(start) } else { None };
            // Steps that someone added to another branch's job stay with that job.
            let is_other_job = start.is_some_and(|it| it.text == current.text)
                && current.handoff.is_of_other_branch(project, draft.handoff.text(key::BRANCH));
            keep(&[
                (archived.as_ref(), Share::Account),
                (overwritten, Share::Lasting),
                (Some(current), if is_other_job { Share::Lasting } else { Share::All }),
            ])?
        }
        Some(_) => return archive_only().map(|_| Some(Saved::Archived)),
    };
    let merged = current.as_ref().map(|file| file.text.as_str());
    Ok(if ai_dir.replace_text(layout::HANDOFF, merged, &text)? {
        Some(Saved::Current)
    } else {
        None
    })
}

/// Keeps `draft` in the archive alone. That is the main checkout's, since a worktree is removed.
pub fn save_apart(project: &Project, draft: &Draft) -> Result<()> {
    let archive = archive_name(&draft.session_id);
    let own = HandoffFile::read(&project.ai_dir().readable(&archive)?)?;
    let sources: Vec<_> = own.iter().map(|file| earlier(file, draft, Share::All)).collect();
    let text = merge(draft, &sources).to_string();
    project.records().write(&archive, Durability::Synced, text.as_bytes())
}

/// Keeps the `draft` of private work among the private files, where the next session does not look.
///
/// Whatever was written in `handoff.md` meanwhile moves there too, and that file is `start` again.
pub fn save_private(
    project: &Project,
    draft: &Draft,
    start: Option<&HandoffFile>,
) -> Result<Saved> {
    let (ai_dir, name) = (project.ai_dir(), private_name(&draft.session_id));
    let _lock = ai_dir.lock(layout::HANDOFF)?;
    let is_written_meanwhile = |current: &HandoffFile| {
        let owner = current.handoff.generated_for();
        let is_anothers = owner.is_some()
            && !is_own(current, draft)
            && owner != start.and_then(|it| it.handoff.generated_for());
        !is_anothers
            && start.is_none_or(|start| start.text != current.text)
            && draft.started_at.is_none_or(|start| current.modified >= start)
    };
    let own = HandoffFile::read(&project.records().readable(&name)?)?;
    let written = HandoffFile::current(project)?.filter(is_written_meanwhile);
    let sources: Vec<_> =
        own.iter().chain(&written).map(|it| earlier(it, draft, Share::All)).collect();
    let text = merge(draft, &sources).to_string();
    project.records().write(&name, Durability::Synced, text.as_bytes())?;
    match (written, start) {
        (Some(written), Some(start)) => {
            ai_dir.replace_text(layout::HANDOFF, Some(&written.text), &start.text)?;
        }
        (Some(_), None) => fs_err::remove_file(ai_dir.readable(layout::HANDOFF)?)?,
        (None, _) => {}
    }
    Ok(Saved::Private)
}

/// Moves the handoffs that name a private task among the private files.
///
/// `is_private` is asked about a task's id as it was meant at a time.
pub fn move_to_private(
    project: &Project,
    is_private: impl Fn(&str, jiff::Timestamp) -> bool,
) -> Result<()> {
    let ai_dir = project.ai_dir();
    let _lock = ai_dir.lock(layout::HANDOFF)?;
    let archive = if_present(fs_err::read_dir(ai_dir.readable(layout::HANDOFF_ARCHIVE)?))?;
    let archived = archive.into_iter().flatten().flatten().map(|entry| entry.path());
    for path in [ai_dir.readable(layout::HANDOFF)?].into_iter().chain(archived) {
        let Ok(Some(file)) = HandoffFile::read(&path) else { continue };
        if !file.handoff.task_ids().iter().any(|id| is_private(id, file.modified)) {
            continue;
        }
        let usual = file.handoff.generated_for().map(|session| private_name(&session));
        let name = usual.filter(|it| !project.records().path(it).exists()).unwrap_or_else(|| {
            format!("{}/{:016x}.md", layout::PRIVATE_HANDOFFS, digest::fingerprint(&file.text))
        });
        fs_err::rename(path, project.records().writable(&name)?)?;
    }
    Ok(())
}

/// Writes `draft` to a path of the user's choice, merged with what is there.
pub fn save_as(path: &Path, draft: &Draft) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let existing = HandoffFile::read(&path)?;
    let sources: Vec<_> = existing.iter().map(|file| earlier(file, draft, Share::All)).collect();
    let staging = path.parent().unwrap_or(&path);
    fs_err::create_dir_all(staging)?;
    Replacement { staging, mode: PRIVATE_MODE, durability: Durability::Synced }
        .write(&path, merge(draft, &sources).to_string().as_bytes())
}

/// Whether a handoff has been generated for this session already.
pub fn exists_for(project: &Project, session: &SessionId) -> bool {
    let current = HandoffFile::current(project).ok().flatten();
    project.ai_dir().path(&archive_name(session)).exists()
        || project.records().path(&private_name(session)).exists()
        || current.is_some_and(|file| file.handoff.generated_for().as_ref() == Some(session))
}

/// The name in `.ai/` under which a session's handoff is kept.
pub fn archive_name(session: &SessionId) -> String {
    format!("{}/{session}.md", layout::HANDOFF_ARCHIVE)
}

/// Returns the name of the handoff of a session that did private work. It is in the main checkout.
pub fn private_name(session: &SessionId) -> String {
    format!("{}/{session}.md", layout::PRIVATE_HANDOFFS)
}

/// Returns `draft`, without its branch if it must not take the place of that branch's handoff.
fn without_claim_to_branch<'a>(project: &Project, draft: &'a Draft) -> Result<Cow<'a, Draft>> {
    let Some(branch) = draft.handoff.text(key::BRANCH) else { return Ok(Cow::Borrowed(draft)) };
    if !draft.is_empty && !draft.is_aside {
        return Ok(Cow::Borrowed(draft));
    }
    let latest = HandoffFile::latest_of_branch(project, branch, Some(&draft.session_id))?;
    if latest.is_none_or(|file| !draft.is_empty && file.handoff.is_finished()) {
        return Ok(Cow::Borrowed(draft));
    }
    let mut unplaced = Draft { is_empty: true, ..draft.clone() };
    unplaced.handoff.front_matter.get_or_insert_default().shift_remove(key::BRANCH);
    Ok(Cow::Owned(unplaced))
}

fn replaces(draft: &Draft, current: &Handoff, archived: Option<&HandoffFile>) -> bool {
    // A clock that was ahead would keep its handoff in place until that time came.
    let theirs = current.ended_at().filter(|at| *at <= Timestamp::now());
    let ours = Some(draft.ended_at);
    // Times are whole seconds. On a tie, a second save must not undo a session that came since.
    let is_second_save = archived.is_some_and(|file| file.handoff.ended_at() == ours);
    let has_less_to_say = draft.is_empty || draft.is_aside && !current.is_finished();
    !has_less_to_say && (theirs < ours || theirs == ours && !is_second_save)
}

fn is_own(file: &HandoffFile, draft: &Draft) -> bool {
    file.handoff.generated_for().as_ref() == Some(&draft.session_id)
}

fn earlier<'a>(file: &'a HandoffFile, draft: &Draft, share: Share) -> Earlier<'a> {
    Earlier {
        handoff: &file.handoff,
        share,
        is_same_session: is_own(file, draft),
        was_edited_in_session: share == Share::All
            && draft.started_at.is_none_or(|start| file.modified >= start),
    }
}

/// Puts a handoff that is about to be replaced into the archive, word for word.
fn preserve(ai_dir: &AiDir, outgoing: &HandoffFile) -> Result<()> {
    let name = outgoing.handoff.generated_for().map_or_else(
        || {
            format!(
                "{}/by-hand-{:016x}.md",
                layout::HANDOFF_ARCHIVE,
                digest::fingerprint(&outgoing.text)
            )
        },
        |session| archive_name(&session),
    );
    let archived = HandoffFile::read(&ai_dir.readable(&name)?)?;
    if archived.is_some_and(|it| it.text == outgoing.text || it.modified > outgoing.modified) {
        return Ok(());
    }
    ai_dir.write(&name, Durability::Synced, outgoing.text.as_bytes())
}
