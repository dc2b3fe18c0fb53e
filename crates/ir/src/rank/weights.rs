//! What can speak for a file, and how much.

use super::search::RELEVANCE_FLOOR;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// The file's first-pass score, as a share of the best.
    Text,
    /// How many of the terms it has, rather than how often.
    Coverage,
    /// How much of the prompt's first line one passage holds.
    Passage,
    /// The file has words side by side as the prompt does, and few others have.
    Phrases,
    /// The file defines names from the first line, and few others do.
    Defines,
    /// The share of its name's words that are in the prompt.
    Name,
    /// The rarity of its whole name, if the prompt has that.
    WholeName,
    /// What [`Self::Name`] says again, since the file has its folder's name.
    NamedAfterFolder,
    /// The first line has its folder's name.
    Folder,
    /// The rarity of the first line's words in the path of its folder.
    FolderWords,
    /// The prompt gives the path of a folder that it is in.
    NamedFolder,
    /// The prompt gives its name and extension, and no more.
    FileName,
    /// The file holds a message that the prompt quotes.
    Message,
    /// The file holds a short quotation, such as a button's text, or a version that the prompt gives.
    Label,
    /// The logarithm of how many functions it has: changes go where the logic is.
    Functions,
    /// Leaders are in its folder.
    Neighbours,
    /// The file is a test, and the prompt is not about tests.
    UnwantedTest,
    /// The file is a document, and the prompt is not about docs.
    UnwantedProse,
    /// The file is a document, and the prompt is about docs.
    WantedProse,
    /// The logarithm of how much it has changed lately.
    Activity,
    /// Commits whose messages are like the prompt have changed it.
    SimilarCommits,
    /// The file has changes that are not committed.
    Uncommitted,
    /// The last session changed it.
    HandedOver,
    /// The prompt gives its path.
    Path,
    /// The file is in a stack trace, the nearer the top the better.
    Frame,
    /// A plan that the prompt points at gives its path.
    Planned,
    /// The file defines a name of several words, which the prompt has in a row.
    SpelledOut,
    /// The file tends to be committed together with a leader.
    CoChange,
    /// The branch's own commits have changed it.
    Branch,
    /// The file is in the contract's scope.
    Scope,
    /// The file is in a linked project.
    Linked,
    /// A tool wrote the file or it is vendored, and the prompt does not ask for it.
    Generated,
}

impl Signal {
    /// The weights that `examples/tune_ranking.rs` finds.
    pub const TUNED: [(Self, f64); 22] = [
        (Self::Text, 1.93),
        (Self::Coverage, 1.28),
        (Self::Passage, 1.46),
        (Self::Phrases, 0.95),
        (Self::Defines, 0.87),
        (Self::Name, 1.23),
        (Self::WholeName, 0.9),
        (Self::NamedAfterFolder, -0.73),
        (Self::Folder, 0.66),
        (Self::FolderWords, 0.43),
        (Self::NamedFolder, 0.64),
        (Self::FileName, 0.87),
        (Self::Message, 1.99),
        (Self::Label, 0.63),
        (Self::Functions, 0.42),
        (Self::Neighbours, 0.27),
        (Self::UnwantedTest, -0.77),
        (Self::UnwantedProse, -1.24),
        (Self::WantedProse, 0.38),
        (Self::Activity, 0.2),
        (Self::SimilarCommits, 0.76),
        (Self::Uncommitted, 0.99),
    ];

    /// The weights that are set by what users expect, or that the tuning set has too few cases for. A
    /// weight of 0.7 doubles a file's odds.
    pub const JUDGED: [(Self, f64); 10] = [
        (Self::Path, 3.0),
        (Self::Frame, 1.5),
        (Self::Planned, 1.5),
        (Self::SpelledOut, 0.2),
        (Self::CoChange, 0.3),
        (Self::Branch, 0.4),
        (Self::HandedOver, 0.4),
        (Self::Scope, 1.4),
        (Self::Linked, -0.5),
        (Self::Generated, -30.0),
    ];
}

/// The weight of the first-pass score's logarithm, while it stands in for the signals that need the file
/// to be read.
const STAND_IN_WEIGHT: f64 = 2.2;

/// The strength of each signal for one file.
#[derive(Debug, Clone, Copy, Default)]
pub struct Signals([f64; Signal::TUNED.len() + Signal::JUDGED.len()]);

impl Signals {
    pub fn weighted(&self, weights: &[(Signal, f64)]) -> f64 {
        weights.iter().map(|&(signal, weight)| weight * self.get(signal)).sum()
    }

    pub fn get(&self, signal: Signal) -> f64 {
        self.0[signal as usize]
    }

    /// Returns the logarithm of the file's odds, up to a constant.
    pub(super) fn score(&self) -> f64 {
        self.weighted(&Signal::TUNED) + self.weighted(&Signal::JUDGED)
    }

    /// Returns what the score is likely to be, before the file has been read.
    pub(super) fn promise(&self) -> f64 {
        self.score() + STAND_IN_WEIGHT * self.get(Signal::Text).max(RELEVANCE_FLOOR).ln()
    }

    pub(super) fn set(&mut self, signal: Signal, value: impl Into<f64>) {
        self.0[signal as usize] = value.into();
    }
}
