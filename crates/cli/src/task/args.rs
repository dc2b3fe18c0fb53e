//! The flags of `ai-task`.

use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};
use runecho_task::Change;

/// Keep the project's tasks, with their scope and the command that proves each done
#[derive(Parser)]
#[command(name = "ai-task", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
    /// The session that is working [default: the current one]
    #[arg(long, global = true, value_name = "ID")]
    pub(super) session: Option<String>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Add a task
    Add {
        /// What is to be done
        #[arg(required = true)]
        title: Vec<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Set a task's status; done runs its verify command and refuses if that fails
    Update {
        /// The task's id
        id: String,
        /// pending, in-progress or done
        status: String,
        /// Mark it done without running its verify command, which is recorded
        #[arg(long)]
        force: bool,
    },
    /// List the tasks that are not done
    List {
        /// Only those with this status: pending, in-progress or done, or all for every task
        #[arg(long)]
        status: Option<String>,
    },
    /// Print the first task that is not done and waits for nothing; exit 1 if there is none
    Next,
    /// Start a task, by default the first free one, unless someone else has; exit 1 if there is none
    Claim {
        /// The task's id [default: the first free task]
        id: Option<String>,
    },
    /// Show a task and its verify runs
    Show {
        /// The task's id
        id: String,
    },
    /// Change a task; an empty value clears a field
    Edit {
        /// The task's id
        id: String,
        /// A new title
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Remove a task; its id is not used again
    Remove {
        /// The task's id
        id: String,
    },
    /// Write .ai/CONTRACT.yaml for a task
    Contract {
        /// The task [default: the active one, else the next]
        #[arg(long, value_name = "ID")]
        task_id: Option<String>,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Save the ledger after a merge, and make the contract's task if the ledger lacks it
    Sync {
        /// Print nothing
        #[arg(long)]
        quiet: bool,
    },
    /// Run a task's verify command: exit 0 if it passes, 1 if not, 2 if there is none
    Verify {
        /// The task's id
        id: String,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Flag the open tasks whose scope changed between the two newest snapshots
    DriftCheck {
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    /// Show what has changed under a task since it was planned
    Replan {
        /// The task's id
        id: String,
        /// The project [default: the one around the working directory]
        root: Option<PathBuf>,
    },
    #[command(flatten)]
    Planning(super::planning::Command),
    #[command(flatten)]
    Workflow(super::workflow::Command),
    /// Keep the ledger and GitHub issues in step
    #[command(subcommand)]
    Github(super::github::Command),
}

#[derive(Args)]
pub(super) struct Fields {
    /// The tasks that must be done first
    #[arg(long, value_name = "1,2", value_delimiter = ',')]
    blocked_by: Option<Vec<String>>,
    /// Where the work belongs, as globs separated by commas
    #[arg(long, value_name = "GLOBS")]
    scope: Option<String>,
    /// The shell command that proves it done
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
}

impl Command {
    pub(super) fn root(&self) -> Option<&Path> {
        match self {
            Self::Contract { root, .. }
            | Self::Verify { root, .. }
            | Self::DriftCheck { root }
            | Self::Replan { root, .. } => root.as_deref(),
            _ => None,
        }
    }
}

impl Fields {
    pub(super) fn into_change(self, title: Option<String>) -> Change {
        Change { title, blocked_by: self.blocked_by, scope: self.scope, verify: self.verify }
    }
}
