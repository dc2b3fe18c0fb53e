//! The flags of `ai-context decision`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Subcommand, ValueEnum};
use runecho_decision::Status;
use runecho_workspace::config::Backend;
use serde::Serialize;

#[derive(clap::Args)]
pub(in crate::context) struct Args {
    #[command(subcommand)]
    pub(super) command: Command,
    /// The project [default: the one around the working directory]
    #[arg(long, global = true, value_name = "PATH")]
    pub(super) root: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Turn decision memory on in this project
    Init {
        /// Turn it off instead, and delete the project's decisions
        #[arg(long)]
        purge: bool,
    },
    /// Record a decision from flags, or several from a JSON array of drafts on stdin
    Add {
        #[command(flatten)]
        draft: DraftFlags,
        /// Read the drafts from stdin (the default without --decision)
        #[arg(long, conflicts_with = "decision")]
        stdin: bool,
        /// The request that this answers, a commit, or a label
        #[arg(long = "ref", value_name = "REF", default_value = "cli")]
        reference: String,
    },
    /// Print the decisions that govern some files, modules or keywords
    Recall(Recall),
    /// Have a model or the agent read a change for its decisions
    Extract(Extract),
    /// Find the added lines that trip an expiry condition; exits 2 if there are any
    Check {
        /// A unified diff [default: stdin]
        diff: Option<PathBuf>,
    },
    /// List the decisions
    List {
        /// Only those with this status
        #[arg(long, value_parser = status_parser())]
        status: Option<Status>,
        #[command(flatten)]
        output: Output,
    },
    /// Print one decision
    Show {
        /// The decision's id
        id: String,
        #[command(flatten)]
        output: Output,
    },
    /// Print the decisions and their relations
    Graph {
        /// What to print them as
        #[arg(long, value_enum, default_value_t = GraphFormat::Mermaid)]
        format: GraphFormat,
    },
    /// Retire a decision in favour of another
    Supersede {
        /// The id of the decision to retire
        old: String,
        /// The id of the one that replaces it
        new: String,
    },
    /// Retire a decision that no longer holds
    Expire {
        /// The decision's id
        id: String,
    },
    /// Stamp the schema version on files that have none
    Migrate,
}

#[derive(clap::Args)]
pub(super) struct Recall {
    /// The files to find decisions for
    pub(super) paths: Vec<String>,
    /// Exact module names
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) modules: Vec<String>,
    /// Words to look for, in any case
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(super) keywords: Vec<String>,
    /// How many to print at most [default: the setting decisions.top]
    #[arg(long, value_name = "N")]
    pub(super) top: Option<usize>,
    /// The score that a hit needs: a path gives 1, a module 0.6 and a keyword 0.3 [default: 0.5, or as set]
    #[arg(long, value_name = "SCORE")]
    pub(super) min_score: Option<f64>,
    /// Print nothing if there is no hit
    #[arg(long)]
    pub(super) quiet: bool,
    /// List the ten best candidates with their scores by signal, hits or not
    #[arg(long)]
    pub(super) explain: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub(super) struct Extract {
    /// A commit [default: HEAD], a pull request's number, or a diff file or text [default: stdin]
    #[arg(value_name = "REF")]
    pub(super) reference: Option<String>,
    /// What REF is
    #[arg(long, value_enum, default_value_t = Kind::Commit)]
    pub(super) kind: Kind,
    /// Who reads it; null is a dry run [default: the setting decisions.llm]
    #[arg(long, value_enum)]
    pub(super) llm: Option<Llm>,
    /// Read it even if it has been read before
    #[arg(long)]
    pub(super) force: bool,
}

#[derive(clap::Args)]
pub(super) struct Output {
    /// What to print
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum GraphFormat {
    Mermaid,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Kind {
    Commit,
    Diff,
    Pr,
    Manual,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Llm {
    Auto,
    Api,
    Skill,
    Null,
}

impl Args {
    pub(super) fn wants_json(&self) -> bool {
        self.json
            || match &self.command {
                Command::Recall(Recall { output, .. })
                | Command::List { output, .. }
                | Command::Show { output, .. } => output.format == Format::Json,
                Command::Graph { format } => *format == GraphFormat::Json,
                _ => false,
            }
    }
}

impl From<Llm> for Backend {
    fn from(llm: Llm) -> Self {
        match llm {
            Llm::Auto => Self::Auto,
            Llm::Api => Self::Api,
            Llm::Skill => Self::Skill,
            Llm::Null => Self::Null,
        }
    }
}

fn status_parser() -> impl TypedValueParser<Value = Status> {
    PossibleValuesParser::new(Status::ALL.map(Status::name)).try_map(|name| {
        Status::ALL.into_iter().find(|it| it.name() == name).ok_or("no such status")
    })
}

/// One draft, as flags. Its fields have the names of a draft's in JSON.
#[derive(Clone, clap::Args, Serialize)]
pub(super) struct DraftFlags {
    /// The question that was decided
    #[arg(long, value_name = "TEXT", requires = "decision")]
    problem: Option<String>,
    /// The answer that was chosen, with its reason
    #[arg(long, value_name = "TEXT", requires_all = ["problem", "affected_files"])]
    pub(super) decision: Option<String>,
    /// A file, folder or glob that it governs; repeat for more
    #[arg(long = "file", visible_alias = "files", value_name = "PATH", num_args = 1.., requires = "decision")]
    pub(super) affected_files: Vec<String>,
    /// Something that was rejected; repeat for more
    #[arg(long = "alternative", value_name = "TEXT", requires = "decision")]
    alternatives: Vec<String>,
    /// Something that must hold; repeat for more
    #[arg(long = "constraint", value_name = "TEXT", requires = "decision")]
    constraints: Vec<String>,
    /// A sign that it no longer holds; repeat for more
    #[arg(long = "expires-when", value_name = "TEXT", requires = "decision")]
    expiry_conditions: Vec<String>,
    /// The id of a decision that it replaces; repeat for more
    #[arg(long, value_name = "ID", requires = "decision")]
    supersedes: Vec<String>,
    /// A few words for its id [default: from the problem]
    #[arg(long, requires = "decision")]
    slug: Option<String>,
}
