//! The user's own figures, with which an install ends. `runecho` shows them again outside a project.

use anyhow::Result;
use runecho_governor::lean::Savings;
use runecho_provenance::spend::{Grouping, Period, Spend};
use runecho_session::dollars;
use runecho_session::spend::SpendLedger;
use runecho_workspace::programs::{LINK, LINKED_BINARY};
use runecho_workspace::text::counted;
use runecho_workspace::{Environment, Workspace};
use serde_json::json;

use crate::flags;
use crate::terminal::{self, say, say_json, table, warn};

/// What was spent in the last 30 days, and what lean mode would have saved of it.
struct Figures {
    spend: Spend,
    savings: Savings,
}

pub(crate) fn show(env: &Environment, json: bool) -> Result<()> {
    let workspace = &Workspace::around(env).of_no_project().reopened();
    let figures = Figures::of(workspace)?;
    if json {
        return say_json(&json!({
            "spend": figures.as_ref().map(|it| &it.spend),
            "savings": figures.as_ref().map(|it| &it.savings),
        }));
    }
    let link = typed_command(env);
    if link.is_none() {
        warn(format_args!(
            "there is no `{LINK}` command yet; put {} on your PATH, and run `ai-governor install --apply` again",
            env.bin_dir.display()
        ));
    }
    let runecho = link.as_deref().unwrap_or(LINK);
    let Some(figures) = figures else {
        return say(format_args!(
            "No session of the last 30 days is on record. Open your agent in a project and work as usual.\n\
             After your first session, `{runecho}` shows the job, the last test result and today's spend there,\n\
             and `{runecho} spend` shows what the money went on."
        ));
    };
    figures.spend.caveats.iter().for_each(warn);
    let is_lean_mode_on = workspace.settings().lean.enabled;
    say(figures.rows(is_lean_mode_on))?;
    figures.spend.notes().iter().try_for_each(|note| say(runecho_privacy::printable(note)))?;
    say(if figures.savings.does_any_lever_pay() && !is_lean_mode_on {
        format!(
            "\nNext, try `{runecho} savings`, which explains the estimate and can turn lean mode on."
        )
    } else {
        format!("\nNext, try `{runecho} spend`, which shows each day and every cause.")
    })
}

impl Figures {
    /// Returns nothing if there was no session in that time.
    fn of(workspace: &Workspace) -> Result<Option<Self>> {
        if !SpendLedger::has_anything_to_read(workspace) {
            return Ok(None);
        }
        let (ledger, period) = (terminal::open_ledger(workspace)?, Period::between(None, None)?);
        let spend = Spend::of_all_projects(&ledger, period, Grouping::Day)?;
        if spend.sessions == 0 {
            return Ok(None);
        }
        Ok(Some(Self { spend, savings: Savings::since(&ledger, period.start())? }))
    }

    fn rows(&self, is_lean_mode_on: bool) -> String {
        let Self { spend, savings } = self;
        let total = format!("{} in {}", spend.total(), counted(spend.sessions, "session"));
        let mut rows = vec![("Last 30 days", total)];
        if let Some(cause) = spend.causes.first() {
            let (amount, share) = (dollars(cause.cost_usd), spend.share_of(cause));
            rows.push(("Largest cause", format!("{}: {amount} ({share})", cause.description)));
        }
        let saving = if savings.does_any_lever_pay() && savings.saved_usd > 0.0 {
            let percent = savings.percent(savings.saved_usd);
            format!("would have saved an estimated {} ({percent:.0}%)", dollars(savings.saved_usd))
        } else {
            "would have saved nothing on these sessions".to_owned()
        };
        let state = if is_lean_mode_on { "is on, and " } else { "" };
        rows.push(("Lean mode", format!("{state}{saving}")));
        table(rows.into_iter().map(|(label, text)| [label.to_owned(), text]))
    }
}

/// Returns what the user must type to run `runecho`, whose folder may not be on PATH yet.
fn typed_command(env: &Environment) -> Option<String> {
    let link = env.bin_dir.join(LINK);
    if env.find_own_binary(LINK, LINKED_BINARY).is_some() {
        Some(LINK.to_owned())
    } else if link.exists() {
        Some(terminal::short_path(env, &link))
    } else if flags::is_started_by_link() {
        Some(LINK.to_owned())
    } else {
        None
    }
}
