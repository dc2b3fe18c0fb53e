//! Finds and posts sentinel comments.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use runecho_exec::Deadline;
use runecho_exec::git::drivers;
use runecho_exec::git::runner::Runner;
use runecho_task::Ledger;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::GitHub;
use crate::api::{Comment, Request, User, escaped};
use crate::link::{self, GIT_PATIENCE};
use crate::sentinel::{Note, Sentinel, Unpostable};
use crate::work::{Work, issue_of, story_issue};

/// The sentinels whose text is someone's own words. The rest come from the record alone.
const FREE_TEXT: [&str; 4] = ["verdict", "risk", "effort", "learnings"];

/// Who has write access, asked once for each login.
#[derive(Debug, Default)]
pub(crate) struct Writers(RefCell<HashMap<String, bool>>);

impl GitHub<'_> {
    /// The comment that counts for a sentinel of task `id`. It is an error if there is none.
    pub fn read_comment(&self, id: &str, name: &str, value: &str) -> Result<String> {
        let sentinel = Sentinel::new(name, value)?;
        let issue = issue_of(Ledger::read(self.workspace.project())?.get(id)?)?;
        let found = self.find(issue, &sentinel)?.with_context(|| {
            format!("#{issue} has no `{sentinel}` comment from anyone with write access")
        })?;
        Ok(runecho_privacy::redact(&found.body).into_owned())
    }

    /// Posts `text` on the issue of task `id`, whose number is returned.
    pub fn write_comment(&self, id: &str, name: &str, verdict: &str, text: &str) -> Result<u64> {
        let sentinel = Sentinel::new(name, "")?;
        ensure!(
            FREE_TEXT.contains(&name),
            "the {name} comment comes from the project's own record; these take text: {}",
            FREE_TEXT.join(", ")
        );
        ensure!(!text.trim().is_empty(), "there is no text to post; give the comment's text");
        let _lock = link::lock(self.workspace.project())?;
        let ledger = Ledger::read(self.workspace.project())?;
        let task = ledger.get(id)?;
        let note = Note::new(sentinel, story_issue(&ledger, task)?, verdict, text);
        let is_private = Work::read(self.workspace)?.is_private(&ledger, task);
        let (note, issue) = (if is_private { note.hashed() } else { note }, issue_of(task)?);
        self.post(issue, &note.sentinel, &self.render(&note)?).map(|_| issue)
    }

    pub(crate) fn render(&self, note: &Note) -> Result<String> {
        note.render(runecho_workspace::now(), |file| self.permalink(file))
    }

    /// Edits the comment for `sentinel`, or else creates it. False if it said this already.
    pub(crate) fn post(&self, issue: u64, sentinel: &Sentinel, comment: &str) -> Result<bool> {
        let body = json!({"body": comment});
        let request = match self.find(issue, sentinel)? {
            Some(old) if old.body.trim_end() == comment.trim_end() => return Ok(false),
            Some(old) => Request::patch(format!("issues/comments/{}", old.id), body),
            None => Request::post(format!("issues/{issue}/comments"), body),
        };
        self.client.send(&request).map(|IgnoredAny| true)
    }

    /// A comment's `author_association` would not do: members and collaborators may only read.
    pub(crate) fn can_write(&self, user: Option<&User>) -> Result<bool> {
        let Some(User { login }) = user else { return Ok(false) };
        if let Some(&known) = self.writers.0.borrow().get(login) {
            return Ok(known);
        }
        let request = Request::get(format!("collaborators/{}/permission", escaped(login)));
        let answer: Value = self.client.send_unless(&request, &[404])?.unwrap_or_default();
        let can_write = matches!(answer["permission"].as_str(), Some("admin" | "write"));
        self.writers.0.borrow_mut().insert(login.clone(), can_write);
        Ok(can_write)
    }

    fn find(&self, issue: u64, sentinel: &Sentinel) -> Result<Option<Comment>> {
        // They are listed oldest first.
        let comments: Vec<Comment> = self.client.list(&format!("issues/{issue}/comments"), "")?;
        for comment in comments.into_iter().rev() {
            let is_for_it =
                Sentinel::of(&comment.body).is_some_and(|it| it.key() == sentinel.key());
            if is_for_it && self.can_write(comment.user.as_ref())? {
                return Ok(Some(comment));
            }
        }
        Ok(None)
    }

    /// A link to `file` as it is now, at a commit that GitHub confirms that it has.
    fn permalink(&self, file: &str) -> Result<String> {
        let unpostable = |step| {
            Unpostable(format!("{file} cannot be inlined; {step} it, so that it can be linked"))
        };
        let (commit, path) =
            self.last_commit_of(file).ok_or_else(|| unpostable("commit and push"))?;
        let request = Request::get(format!("git/commits/{commit}"));
        let found: Option<IgnoredAny> = self.client.send_unless(&request, &[404, 409, 422])?;
        found.ok_or_else(|| unpostable("push"))?;
        Ok(self.client.repository.permalink(&commit, &path))
    }

    /// The last commit of `file`, and its path from the top of the work tree.
    /// Absent if the file has changed since.
    fn last_commit_of(&self, file: &str) -> Option<(String, String)> {
        let git = Runner::new(self.workspace.project().root()).until(Deadline::after(GIT_PATIENCE));
        let commit =
            git.line(&["rev-list", "-1", "HEAD", "--", &format!(":(literal){file}")]).ok()?;
        let committed = git.line(&["rev-parse", "--verify", &format!("{commit}:./{file}")]).ok()?;
        let present =
            drivers::run_without(git.dir, &["hash-object", "--", file], git.deadline).ok()?;
        if commit.is_empty() || committed != present.trim_end() {
            return None;
        }
        Some((commit, git.prefix().ok()? + file))
    }
}
