//! Decides whose each request of a transcript is, and adds it to that session's.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::Connection;

use super::packing::KeptRequest;
use super::tables;
use crate::spend::reader::{EndedRun, Sighting};
use crate::spend::{CarriedContext, ChargeKind, Request, statement};

/// The id of what the host's total has beyond the lines. No line can show such a request again.
const NO_ID: u64 = 0;
/// The run of a request that has only been seen in a fork, whose runs are not its own.
const UNKNOWN_RUN: u32 = u32::MAX;

/// The requests of the session whose transcript is being read.
pub(super) struct RequestWriter<'a> {
    db: &'a Connection,
    session: i64,
    /// The time at which a hook saw the session being forked. Earlier requests are another session's.
    forked_at: Option<Timestamp>,
    requests: Vec<KeptRequest>,
    /// The place of each of `requests`, by its id.
    positions: HashMap<u64, usize>,
    /// The copied requests that the ledger did not have, by the number of their session. Its transcript is gone.
    of_origins: BTreeMap<i64, Vec<KeptRequest>>,
    has_met_copies: bool,
    /// The time of the last copy before any request of its own, among those that nothing but the ledger shows to be copies.
    pub(super) last_unmarked_copy_at: Option<Timestamp>,
}

impl<'a> RequestWriter<'a> {
    pub(super) fn open(
        db: &'a Connection,
        session: i64,
        forked_at: Option<Timestamp>,
    ) -> Result<Self> {
        let requests = tables::requests(db, session)?;
        let positions = requests.iter().enumerate().map(|(at, it)| (it.id, at)).collect();
        Ok(Self {
            db,
            session,
            forked_at,
            requests,
            positions,
            of_origins: BTreeMap::new(),
            has_met_copies: false,
            last_unmarked_copy_at: None,
        })
    }

    pub(super) fn take(
        &mut self,
        Sighting { id, salt, run, copied_from, request, .. }: Sighting,
    ) -> Result<()> {
        if let Some(position) = self.positions.get(&id) {
            let known = &mut self.requests[*position];
            if known.run == UNKNOWN_RUN {
                known.run = run;
            }
            merge(&mut known.request, request);
            return Ok(());
        }
        let is_copy = copied_from.is_some() || Some(request.at) < self.forked_at;
        let is_new = tables::claim_request(self.db, id ^ salt)?;
        if is_new && !is_copy {
            self.positions.insert(id, self.requests.len());
            self.requests.push(KeptRequest { id, run, request });
            return Ok(());
        }

        self.has_met_copies = true;
        if !is_copy && self.requests.is_empty() {
            self.last_unmarked_copy_at = self.last_unmarked_copy_at.max(Some(request.at));
        }
        if is_new {
            let origin = match copied_from {
                Some(origin) => tables::session_number(self.db, &origin)?,
                None => tables::unnamed_origin_number(self.db, self.session)?,
            };
            self.of_origins.entry(origin).or_default().push(KeptRequest {
                id,
                run: UNKNOWN_RUN,
                request,
            });
        } else if let Some(kept) =
            self.of_origins.values_mut().filter_map(|it| it.last_mut()).find(|it| it.id == id)
        {
            merge(&mut kept.request, request);
        }
        Ok(())
    }

    /// Returns whether any of the requests was another session's.
    pub(super) fn has_met_copies(&self) -> bool {
        self.has_met_copies
    }

    /// Squares the requests of each of `ended_runs` with what the host has stated for it. Nothing may be taken after this.
    pub(super) fn settle(&mut self, ended_runs: &[EndedRun]) {
        let runs: BTreeMap<_, _> = ended_runs.iter().map(|run| (run.number, run)).collect();
        // A transcript that has moved is read again, and so are its statements.
        self.requests.retain(|it| {
            it.request.charge.kind != ChargeKind::Unlisted || !runs.contains_key(&it.run)
        });
        let mut by_run = BTreeMap::<_, Vec<_>>::new();
        for kept in &mut self.requests {
            by_run.entry(kept.run).or_default().push(&mut kept.request);
        }
        let mut unlisted = Vec::new();
        for run in ended_runs {
            let requests = by_run.remove(&run.number).unwrap_or_default();
            let last = requests.iter().max_by_key(|it| it.at);
            let (at, branch) = last.map_or((run.ended_at, None), |it| (it.at, it.branch.clone()));
            let charges = requests.into_iter().map(|it| &mut it.charge).collect();
            for charge in statement::settle(&run.stated, charges) {
                let request = Request {
                    at,
                    charge,
                    agent_type: None,
                    branch: branch.clone(),
                    carried: CarriedContext::default(),
                };
                unlisted.push(KeptRequest { id: NO_ID, run: run.number, request });
            }
        }
        self.requests.extend(unlisted);
    }

    /// Saves the requests, and returns the numbers of the sessions that they belong to.
    pub(super) fn save(mut self) -> Result<Vec<i64>> {
        tables::save_requests(self.db, self.session, &mut self.requests)?;
        let mut sessions = vec![self.session];
        for (origin, mut requests) in self.of_origins {
            let known = tables::requests(self.db, origin)?;
            let known_ids: HashSet<_> = known.iter().map(|it| it.id).collect();
            requests.retain(|it| !known_ids.contains(&it.id));
            requests.extend(known);
            tables::save_requests(self.db, origin, &mut requests)?;
            sessions.push(origin);
        }
        Ok(sessions)
    }
}

/// Takes what another line shows of a `known` request. A reply's usage grows from line to line.
fn merge(known: &mut Request, again: Request) {
    // Once the host has stated its total, a compaction's usage is no longer the estimate that the line gives.
    if known.charge.stated_usd.is_none() {
        known.charge.usage += again.charge.usage.beyond(known.charge.usage);
    }
    // Only a subagent's own file knows its type, and that is read last.
    if known.agent_type.is_some() && again.agent_type.is_some() {
        known.agent_type = again.agent_type;
    }
}
