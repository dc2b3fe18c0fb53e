//! Judges which model a prompt needs, offline.
//!
//! Pasted text is taken out (`request`), the rest is split into clauses (`clauses`), and unless the user
//! names a model (`named`), a linear model (`weights`) scores its hashed n-grams (`features`). The weights
//! are used where they lie in the binary, so nothing is built at start-up. After a change to the features
//! or to `data/`, `cargo run --release -p runecho-governor --example train` writes them anew.

mod clauses;
mod delegated;
mod features;
mod judgement;
mod mixed;
mod named;
mod negation;
mod pasted;
mod request;
mod route;
#[cfg(test)]
mod tests;
mod weights;

pub use delegated::DelegatedWork;
pub use judgement::{Basis, Caution, Judgement, classify, named_model};
pub use request::request_of;
pub use route::Route;

/// What the trainer shares with the classifier, so that it measures the code that ships.
#[doc(hidden)]
pub mod training {
    pub use crate::classifier::features::{BUCKETS, Feature, features_of};
    pub use crate::classifier::judgement::classify_with;
    pub use crate::classifier::weights::{Scores, Weights, probabilities};
}
