//! Which of a doc's sections are due, and what they become.

use anyhow::Result;

use crate::changes::Changes;
use crate::memory::{Checked, DocMemory};
use crate::page::{Page, Part, text_hash};
use crate::prompt::Assignment;
use crate::purpose::Purpose;
use crate::reference;
use crate::run::Run;
use crate::writer::Writer;

/// One doc, while it is brought up to date in memory.
pub(crate) struct Revision<'a, 'run> {
    pub(crate) run: &'a Run<'run>,
    pub(crate) path: &'a str,
    pub(crate) is_new: bool,
    pub(crate) page: Page,
    pub(crate) memory: DocMemory,
    pub(crate) notes: Vec<String>,
    /// Whether a section that is due had to be left as it is.
    pub(crate) is_held_back: bool,
}

impl Revision<'_, '_> {
    pub(crate) fn revise(&mut self) -> Result<()> {
        let purpose = Purpose::of(self.path);
        let part = if purpose == Purpose::Changelog { Part::Changes } else { Part::Prose };
        let known = self.memory.basis(self.page.basis(part));
        let changes = self.run.changes_since(known.as_ref())?;
        let is_stale = known.is_none_or(|known| self.run.is_news_to(&known));

        let is_settled = match purpose {
            Purpose::Changelog => !is_stale || self.add_entry(&changes)?,
            _ if self.page.is_marked() => self.describe(purpose, is_stale, &changes)?,
            _ if self.run.marks_every_doc || !changes.is_empty() => {
                self.describe(purpose, true, &changes)?
            }
            _ => {
                let note = "it has no marked section, and no change of structure is known; \
                            `--force` adds one";
                self.notes.push(note.to_owned());
                true
            }
        };
        if is_settled && (is_stale || self.memory.checked.is_none()) {
            let basis = self.run.basis.clone();
            self.memory.checked = Some(Checked { marked: self.page.basis(part), basis });
        }
        Ok(())
    }

    /// Brings the prose up to date. Returns false if it is still behind.
    fn describe(&mut self, purpose: Purpose, is_stale: bool, changes: &Changes) -> Result<bool> {
        let Run { outline, options, basis, writer, .. } = self.run;
        // Finds a page that cannot take a section before the model is paid for one.
        self.page.with(Part::Prose, basis, "")?;

        let is_due = is_stale || options.is_forced || self.page.body(Part::Prose).is_empty();
        let is_settled = match writer {
            Some(writer) if is_due => self.write_prose(writer, purpose, changes)?,
            None if is_due && self.page.has(Part::Prose) => {
                self.hold_back("its prose is due, which takes a key");
                false
            }
            _ => true,
        };

        let wants_reference = self.page.has(Part::Reference)
            || purpose == Purpose::Technical
            || writer.is_none() && self.page.body(Part::Prose).is_empty();
        if wants_reference {
            let text = reference::section(purpose, outline);
            if self.differs(Part::Reference, &text) && self.may_replace(Part::Reference) {
                self.page = self.page.with(Part::Reference, basis, &text)?;
            }
        }
        Ok(is_settled)
    }

    fn write_prose(
        &mut self,
        writer: &Writer<'_>,
        purpose: Purpose,
        changes: &Changes,
    ) -> Result<bool> {
        if !self.may_replace(Part::Prose) || !self.may_pay() {
            return Ok(false);
        }
        let assignment = Assignment {
            path: self.path,
            purpose,
            surroundings: &self.page.without(Part::Prose),
            current: &self.page.body(Part::Prose),
            changes: &changes.markdown(),
        };
        let text = writer.write(assignment)?;
        if self.differs(Part::Prose, &text) {
            self.page = self.page.with(Part::Prose, &self.run.basis, &text)?;
        }
        Ok(true)
    }

    /// Adds an entry for `changes`. Returns false if one is still owed.
    fn add_entry(&mut self, changes: &Changes) -> Result<bool> {
        let Run { basis, writer, .. } = self.run;
        let marked = self.page.with_entry(basis, "", "")?;
        let items = match writer {
            _ if changes.is_empty() => {
                self.notes.push("no change is known yet; `--ir-diff` names some".to_owned());
                String::new()
            }
            Some(_) if !self.may_pay() => return Ok(false),
            Some(writer) => writer.write(Assignment {
                path: self.path,
                purpose: Purpose::Changelog,
                surroundings: &self.page.text,
                current: "",
                changes: &changes.markdown(),
            })?,
            None => changes.markdown(),
        };
        if !items.is_empty() {
            let heading = format!("## {}", runecho_workspace::today().0);
            self.page = self.page.with_entry(basis, &heading, &items)?;
        } else if self.is_new {
            self.page = marked;
        }
        Ok(true)
    }

    fn differs(&self, part: Part, text: &str) -> bool {
        text_hash(&self.page.body(part)) != text_hash(text)
    }

    /// A person's words go only by `--force`, and only if git has them.
    fn may_replace(&mut self, part: Part) -> bool {
        if !self.page.is_edited(part) {
            return true;
        }
        let edited = format!("its `{}` section was edited by hand", part.name());
        let is_kept_by_git = self.run.is_tracked(self.path);
        if self.run.options.is_forced && is_kept_by_git {
            self.notes.push(format!("{edited}; git has that text"));
            return true;
        }
        let other_way = if is_kept_by_git { ", or use `--force`" } else { "" };
        self.hold_back(&format!(
            "{edited}; move what should stay outside the markers and empty the section{other_way}"
        ));
        false
    }

    /// Nobody would notice the same failure being paid for at every session's end.
    fn may_pay(&mut self) -> bool {
        let has_failed = self.memory.rejected.as_ref() == Some(&self.run.basis);
        let is_futile = has_failed && self.run.options.is_unattended;
        if is_futile {
            self.hold_back("the model's last reply for this structure was of no use");
        }
        !is_futile
    }

    fn hold_back(&mut self, why: &str) {
        self.is_held_back = true;
        self.notes.push(why.to_owned());
    }
}
