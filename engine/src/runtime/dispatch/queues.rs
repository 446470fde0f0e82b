//! Work that waits for a worker: by capability, then by tenant in turn, then by lane, foremost first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use caseload_eventlog::Partitions;
use foldhash::HashMap;

use crate::case::{Deployed, Lane, Queued};
use crate::runtime::packed::PackedSet;
use crate::{CaseId, Name, Tenant, Time};

/// A case's place in a lane: by priority, then by age.
type Ticket = (Reverse<i32>, Time, CaseId);

/// Those who take turns at a capability: each tenant, with the work that `do` steps can serve apart from the rest.
pub(super) type Party = (Tenant, bool);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct LaneId(u64);

pub(super) struct Queue {
    pub lane: Arc<Lane>,
    pub deployed: Arc<Deployed>,
    party: Party,
    tickets: PackedSet<Ticket>,
    /// A limit or a pause holds it back, so it is not looked at until it is woken.
    is_parked: bool,
}

impl Queue {
    pub fn foremost(&self) -> Option<Queued> {
        let (Reverse(priority), since, _) = self.tickets.first()?;
        Some(Queued { lane: Lane::clone(&self.lane), priority, since })
    }
}

#[derive(Default)]
struct Turns {
    /// The head of each lane that is not parked.
    heads: BTreeMap<Party, BTreeSet<(Ticket, LaneId)>>,
    last: Option<Party>,
}

#[derive(Default)]
pub(super) struct Queues {
    ids: HashMap<Arc<Lane>, LaneId>,
    queues: HashMap<LaneId, Queue>,
    turns: HashMap<Name, Turns>,
    made: u64,
}

impl Queues {
    pub fn get(&self, id: LaneId) -> &Queue {
        &self.queues[&id]
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// The capabilities that have work which nothing but the lack of a worker holds back.
    pub fn capabilities(&self) -> Vec<Name> {
        let mut capabilities = Vec::from_iter(self.turns.keys().cloned());
        capabilities.sort();
        capabilities
    }

    pub fn has(&self, capability: &Name) -> bool {
        self.turns.contains_key(capability)
    }

    pub fn add(&mut self, case: CaseId, queued: &Queued, deployed: &Arc<Deployed>) {
        let id = self.ids.get(&queued.lane).copied().unwrap_or_else(|| {
            self.made += 1;
            let (id, lane) = (LaneId(self.made), Arc::new(queued.lane.clone()));
            let party = (deployed.tenant.clone(), deployed.inline_worker(&lane.capability).is_some());
            self.ids.insert(lane.clone(), id);
            self.queues.insert(
                id,
                Queue { lane, deployed: deployed.clone(), party, tickets: PackedSet::default(), is_parked: false },
            );
            id
        });
        self.change(id, |queue| queue.tickets.insert((Reverse(queued.priority), queued.since, case)));
    }

    pub fn remove(&mut self, case: CaseId, queued: &Queued) {
        if let Some(id) = self.ids.get(&queued.lane).copied() {
            self.change(id, |queue| queue.tickets.remove((Reverse(queued.priority), queued.since, case)));
        }
    }

    pub fn forget(&mut self, partitions: Partitions) {
        for id in Vec::from_iter(self.queues.keys().copied()) {
            self.change(id, |queue| queue.tickets.retain(|(_, _, case)| !partitions.contains(case.partition())));
        }
    }

    /// Takes the foremost case of a lane, and passes the turn on.
    pub fn pop(&mut self, id: LaneId) -> Option<CaseId> {
        let queue = self.queues.get(&id)?;
        let case = queue.tickets.first()?.2;
        self.turns.get_mut(&queue.lane.capability)?.last = Some(queue.party.clone());
        self.change(id, |queue| queue.tickets.pop_first());
        Some(case)
    }

    /// Parks or wakes a lane, and gives its capability if it still exists.
    pub fn set_parked(&mut self, id: LaneId, is_parked: bool) -> Option<Name> {
        let capability = self.queues.get(&id)?.lane.capability.clone();
        self.change(id, |queue| queue.is_parked = is_parked);
        Some(capability)
    }

    pub fn wake_all(&mut self) {
        for id in Vec::from_iter(self.queues.iter().filter(|(_, queue)| queue.is_parked).map(|(id, _)| *id)) {
            self.set_parked(id, false);
        }
    }

    /// The parties that wait for a capability, from the one whose turn it is, each with its lanes, foremost first.
    pub fn in_turn(&self, capability: &Name) -> impl Iterator<Item = impl Iterator<Item = LaneId>> {
        self.turns.get(capability).into_iter().flat_map(|turns| {
            let later = turns.heads.range((turns.last.as_ref().map_or(Unbounded, Excluded), Unbounded));
            later.chain(&turns.heads).take(turns.heads.len()).map(|(_, heads)| heads.iter().map(|(_, id)| *id))
        })
    }

    /// For each lane: its tenant, its capability, the cases in it, and since when the foremost has waited.
    pub fn depths(&self) -> impl Iterator<Item = (&Tenant, &Name, usize, Time)> {
        self.queues
            .values()
            .filter_map(|q| Some((&q.party.0, &q.lane.capability, q.tickets.len(), q.tickets.first()?.1)))
    }

    fn change<T>(&mut self, id: LaneId, change: impl FnOnce(&mut Queue) -> T) {
        let Some(queue) = self.queues.get_mut(&id) else { return };
        let head = |queue: &Queue| queue.tickets.first().filter(|_| !queue.is_parked);
        let before = head(queue);
        change(queue);
        let after = head(queue);
        if before != after {
            let turns = self.turns.entry(queue.lane.capability.clone()).or_default();
            let heads = turns.heads.entry(queue.party.clone()).or_default();
            before.map(|ticket| heads.remove(&(ticket, id)));
            heads.extend(after.map(|ticket| (ticket, id)));
            if heads.is_empty() {
                turns.heads.remove(&queue.party);
            }
            if turns.heads.is_empty() {
                self.turns.remove(&queue.lane.capability);
            }
        }
        if queue.tickets.is_empty() {
            self.ids.remove(&queue.lane);
            self.queues.remove(&id);
        }
    }
}
