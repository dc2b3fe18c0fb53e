//! The stored form of one session's requests.
//!
//! They are always read together, and SQLite takes several times as long to hand them over as rows.
//! The form is postcard's, which has no field names, so any change to these types is a new version of the ledger.

use anyhow::Result;
use jiff::Timestamp;
use runecho_model::{Tariff, Usage};
use serde::{Deserialize, Serialize};

use crate::spend::{CarriedContext, Charge, ChargeKind, Moment, Request};

/// A request with what the ledger knows it by.
#[derive(Debug)]
pub(super) struct KeptRequest {
    pub(super) id: u64,
    /// The number of the host's run that made it.
    pub(super) run: u32,
    pub(super) request: Request,
}

/// Neighbouring requests, with what they have in common.
#[derive(Serialize, Deserialize)]
struct Stretch<'a> {
    #[serde(borrow)]
    shared: Shared<'a>,
    requests: Vec<PackedRequest>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Shared<'a> {
    run: u32,
    kind: ChargeKind,
    model: &'a str,
    is_fast: bool,
    is_us_only: bool,
    is_long_prompt: bool,
    agent_type: Option<&'a str>,
    branch: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
struct PackedRequest {
    id: u64,
    /// Microseconds since 1970.
    at: i64,
    usage: [u64; 6],
    stated_usd: Option<f64>,
    carried: [u64; 5],
    moment: Moment,
}

pub(super) fn pack(requests: &[KeptRequest]) -> Result<Vec<u8>> {
    let neighbours = requests.chunk_by(|a, b| Shared::of(a) == Shared::of(b));
    Ok(postcard::to_allocvec(&neighbours.map(Stretch::of).collect::<Vec<_>>())?)
}

/// Returns what `convert` makes of each of the requests that are packed in `bytes`.
pub(super) fn unpack<T>(bytes: &[u8], mut convert: impl FnMut(KeptRequest) -> T) -> Result<Vec<T>> {
    let stretches: Vec<Stretch<'_>> = postcard::from_bytes(bytes)?;
    let mut converted = Vec::with_capacity(stretches.iter().map(|it| it.requests.len()).sum());
    for Stretch { shared, requests } in stretches {
        let Shared { run, kind, model, is_fast, is_us_only, is_long_prompt, agent_type, branch } =
            shared;
        for PackedRequest { id, at, usage, stated_usd, carried, moment } in requests {
            let tariff = Tariff { model: model.to_owned(), is_fast, is_us_only, is_long_prompt };
            let [total, starting, earlier_reads, new_read, rewritten] = carried;
            let request = Request {
                at: Timestamp::from_microsecond(at)?,
                charge: Charge { kind, tariff, usage: Usage::from_counts(usage), stated_usd },
                agent_type: agent_type.map(str::to_owned),
                branch: branch.map(str::to_owned),
                carried: CarriedContext {
                    total,
                    starting,
                    earlier_reads,
                    new_read,
                    rewritten,
                    moment,
                },
            };
            converted.push(convert(KeptRequest { id, run, request }));
        }
    }
    Ok(converted)
}

impl<'a> Stretch<'a> {
    fn of(alike: &'a [KeptRequest]) -> Self {
        let packed = |KeptRequest { id, request, .. }: &KeptRequest| {
            let CarriedContext { total, starting, earlier_reads, new_read, rewritten, moment } =
                request.carried;
            PackedRequest {
                id: *id,
                at: request.at.as_microsecond(),
                usage: request.charge.usage.counts(),
                stated_usd: request.charge.stated_usd,
                carried: [total, starting, earlier_reads, new_read, rewritten],
                moment,
            }
        };
        Self { shared: Shared::of(&alike[0]), requests: alike.iter().map(packed).collect() }
    }
}

impl<'a> Shared<'a> {
    fn of(KeptRequest { run, request, .. }: &'a KeptRequest) -> Self {
        let Tariff { ref model, is_fast, is_us_only, is_long_prompt } = request.charge.tariff;
        let (agent_type, branch) = (request.agent_type.as_deref(), request.branch.as_deref());
        Self {
            run: *run,
            kind: request.charge.kind,
            model,
            is_fast,
            is_us_only,
            is_long_prompt,
            agent_type,
            branch,
        }
    }
}
