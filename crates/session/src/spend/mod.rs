//! What sessions cost, request by request.
//!
//! One reader turns a transcript into requests, and one rule says what each costs. The
//! [`SpendLedger`] keeps the requests of every session. A hook has no time to open it, so it keeps
//! the sums of its own session's requests in a [`Meter`].

mod charge;
mod context;
pub(crate) mod cost;
mod counted;
mod fork;
mod intervention;
mod ledger;
mod meter;
mod reader;
mod statement;

pub use self::charge::{Charge, ChargeKind};
pub use self::context::{CarriedContext, Moment, SHORT_CACHE_LIFETIME, cache_lifetime};
pub(crate) use self::fork::forked_at;
pub use self::fork::note_fork;
pub use self::intervention::{Intervention, InterventionKind};
pub use self::ledger::{LedgerSession, PricedRequest, SpendLedger, UpdateProgress};
pub use self::meter::Meter;
pub use self::reader::{MissingModel, Request};
