//! The worker's job once the agent has stopped: index, compare, check the reply, and leave word.

use anyhow::Result;
use runecho_privacy::excerpt;
use runecho_workspace::config::IndexSettings;
use runecho_workspace::text::counted;
use runecho_workspace::{Durability, Fault, Project, Signal, digest, layout};

use crate::claims::drift::{Change, Drift};
use crate::claims::{Background, Checker, Mailbox, Mismatch, Report, Symbols};

/// Of the names that earlier replies proposed or denied.
const MAX_REMEMBERED: usize = 500;
const MAX_LINES: usize = 5;
const MAX_LINE_BYTES: usize = 200;

pub fn review_stop(mailbox: Mailbox<'_>, project: &Project, index: &IndexSettings) -> Result<()> {
    mailbox.serve(|reply| {
        if runecho_ir::update(project, index, &|_| ())?.files == 0 {
            return Ok(());
        }
        let review = Review { mailbox, project };
        let touched = review.structure()?.into_iter();
        review.claims(reply, touched.flat_map(|it| [it.path, it.symbol]).collect())
    })
}

struct Review<'a> {
    mailbox: Mailbox<'a>,
    project: &'a Project,
}

impl Review<'_> {
    /// Reports what is new, and returns that with every other change of the session.
    fn structure(&self) -> Result<Vec<Change>> {
        let Mailbox { user, session } = self.mailbox;
        let Some(drift) = Drift::since_start(self.project, session)? else { return Ok(Vec::new()) };
        // A session may move between worktrees.
        let tree = digest::fingerprint(&*self.project.root().to_string_lossy());
        let reported = self.mailbox.file(&format!("drift-{tree:x}"));
        let news = drift.news_since(&user.read_note(&reported));
        if !news.is_empty() {
            let added = news.iter().filter(|it| it.is_added).count();
            let heading = format!(
                "the code's structure has changed: {} added, {} removed",
                counted(added, "symbol"),
                news.len() - added
            );
            let line = |Change { is_added, path, symbol }: &Change| {
                format!("{} {symbol} ({path})", if *is_added { '+' } else { '-' })
            };
            self.report(Signal::IrDrift, &heading, &news.iter().map(line).collect::<Vec<_>>())?;
            user.write_json(&reported, Durability::Rebuildable, &drift)?;
        }
        Ok(drift.changes().cloned().chain(news).collect())
    }

    fn claims(&self, reply: &str, removed: Vec<String>) -> Result<()> {
        let Mailbox { user, session } = self.mailbox;
        let symbols = Symbols::read(&self.project.state().readable(layout::INDEX)?)?;
        let checker = Checker::new(self.project.root(), symbols);
        let line = |Mismatch { name, nearest, .. }| match nearest {
            None => format!("`{name}`"),
            Some(real) => {
                let home = checker.home_of(&real).map(|path| format!(" ({path})"));
                format!("`{name}`; the nearest is `{real}`{}", home.unwrap_or_default())
            }
        };
        let remembered = self.mailbox.file("disowned");
        let background =
            Background { removed, disowned: user.read_note(&remembered), ignores_git: false };
        let Report { mismatches: mut found, mut disowned, .. } =
            checker.check(reply, &background)?;
        disowned.extend(background.disowned);
        disowned.truncate(MAX_REMEMBERED);
        user.write_json(&remembered, Durability::Rebuildable, &disowned)?;

        found.retain(|it| user.is_first_mention(session, &format!("claim of {}", it.name)));
        if found.is_empty() {
            return Ok(());
        }
        let heading = "your earlier reply named what this project's code does not have; \
                       check before you rely on it";
        self.report(
            Signal::Hallucination,
            heading,
            &found.into_iter().map(line).collect::<Vec<_>>(),
        )
    }

    fn report(&self, signal: Signal, heading: &str, lines: &[String]) -> Result<()> {
        let mut shown: Vec<_> =
            lines.iter().take(MAX_LINES).map(|line| excerpt(line, MAX_LINE_BYTES)).collect();
        if lines.len() > MAX_LINES {
            shown.push(format!("and {} more", lines.len() - MAX_LINES));
        }
        let session = self.mailbox.session.as_str();
        self.project.log_fault(&Fault::new(
            signal,
            session,
            lines.len() as u64,
            &shown.join(", "),
        ))?;
        self.mailbox.deliver(format!("{}: {heading}.\n> {}", signal.name(), shown.join("\n> ")))
    }
}
