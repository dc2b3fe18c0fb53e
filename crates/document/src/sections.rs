//! Which of a doc's sections are due, and what they become.

use anyhow::Result;

use crate::changes::Changes;
use crate::coverage::Coverage;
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
        let Run { options, basis, writer, .. } = self.run;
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
            self.write_reference(purpose)?;
        }
        Ok(is_settled)
    }

    /// The reference costs nothing, so it is worked out in every run and compared by its text.
    fn write_reference(&mut self, purpose: Purpose) -> Result<()> {
        let Run { outline, facts, basis, .. } = self.run;
        let coverage = Coverage::of(&self.page.without(Part::Reference, ""));
        let text = reference::section(purpose, outline, facts, &coverage);
        if text.is_empty() && !self.page.is_marked() {
            self.notes.push("the project's files have nothing to add to it".to_owned());
        } else if self.differs(Part::Reference, &text) && self.may_replace(Part::Reference) {
            self.page = self.page.with(Part::Reference, basis, &text)?;
        }
        Ok(())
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
            surroundings: &self.page.without(Part::Prose, "[YOUR SECTION]\n"),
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

    /// A person's words are never replaced, not even by `--force`.
    fn may_replace(&mut self, part: Part) -> bool {
        let is_edited = self.page.is_edited(part);
        if is_edited {
            self.hold_back(&format!(
                "its `{}` section was edited by hand; move what should stay outside the markers, \
                 empty the section and commit",
                part.name()
            ));
        }
        !is_edited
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
