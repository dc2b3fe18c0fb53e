//! The loop's commands that change a run, as they are handed from the host's sandbox to a hook.

use anyhow::Result;
use jiff::Timestamp;
use runecho_workspace::{Errands, Project, SessionId};
use serde::{Deserialize, Serialize};

use crate::{Auditor, Launch};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Start(Launch),
    Checkpoint,
    Cancel,
}

impl Errand {
    /// Returns the place where the errands of `session` wait.
    pub fn of<'a>(project: &'a Project, session: &SessionId) -> Errands<'a> {
        Errands::new(project, session, "loop")
    }
}

impl Auditor<'_> {
    /// Carries out `errand`, and returns what its command would have printed.
    pub fn answer(&self, errand: &Errand, now: Timestamp) -> String {
        let (name, printed): (_, Result<String>) = match errand {
            Errand::Start(launch) => {
                let launched = self.start(launch, now);
                ("start", launched.map(|it| [it.notes, vec![it.prompt]].concat().join("\n")))
            }
            Errand::Checkpoint => ("checkpoint", self.checkpoint().map(|it| it.to_string())),
            Errand::Cancel => {
                let report = self.cancel(now);
                (
                    "cancel",
                    report.map(|it| it.map_or(crate::NO_RUN.to_owned(), |it| it.to_string())),
                )
            }
        };
        match printed {
            Ok(text) => format!("`ai-pipeline loop {name}` answers:\n{text}"),
            Err(error) => format!("`ai-pipeline loop {name}` has failed: {error:#}"),
        }
    }
}
