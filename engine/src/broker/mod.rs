//! The [`WorkBroker`], which decides who gets a piece of work.

mod member;
mod pool;
mod quarantine;
mod strategy;

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

pub(crate) use member::Member;
use member::Place;
pub use member::{WorkerCandidate, WorkerId};
use pool::Pool;
pub use strategy::{
    AssignmentDecision, Candidates, ClaimFirst, LeastLoaded, RoundRobin, SelectionContext, WorkerSelectionStrategy,
};

use crate::{Name, Tenant, Time, WorkId};

/// Keeps each worker's load and health, and chooses among them without scanning them.
///
/// ```
/// # use caseload_engine::*;
/// let mut broker = WorkBroker::default();
/// let scorer = broker.register(WorkerCandidate::new("scorer", ["score"], 1));
/// let tenant = Tenant::default();
/// let work = SelectionContext::new(&tenant, "score", Time::now());
///
/// assert_eq!(broker.select(&work), AssignmentDecision::Assign(scorer));
/// broker.acquire(scorer, &work);
/// assert_eq!(broker.select(&work), AssignmentDecision::NoCandidate("`scorer` is at its capacity of 1".into()));
/// broker.release(scorer);
/// ```
#[derive(Default)]
pub struct WorkBroker {
    workers: HashMap<WorkerId, Member>,
    registered: u64,
    pools: IndexMap<Name, Pool, foldhash::fast::RandomState>,
    /// The program's own strategies, by the name that definitions use or by capability.
    strategies: HashMap<Name, Arc<dyn WorkerSelectionStrategy>>,
}

impl WorkBroker {
    /// Uses a strategy wherever a definition gives this name as `strategy`, and for the capability of this name.
    pub fn set_strategy(&mut self, name: impl Into<Name>, strategy: Arc<dyn WorkerSelectionStrategy>) {
        self.strategies.insert(name.into(), strategy);
    }

    /// Adds a worker.
    pub fn register(&mut self, candidate: WorkerCandidate) -> WorkerId {
        self.registered += 1;
        let id = WorkerId(self.registered);
        self.enter(id, Member::new(candidate));
        id
    }

    /// Changes a worker, which keeps its load and its health.
    pub fn update(&mut self, id: WorkerId, candidate: WorkerCandidate) {
        if let Some(worker) = self.remove(id) {
            self.enter(id, worker.renewed(candidate));
        }
    }

    /// Removes a worker. Releasing its open attempts is then harmless.
    pub fn unregister(&mut self, id: WorkerId) {
        self.remove(id);
    }

    fn enter(&mut self, id: WorkerId, worker: Member) {
        let capabilities = worker.candidate.capabilities.clone();
        self.workers.insert(id, worker);
        let places = capabilities.iter().map(|capability| self.join(id, capability)).collect();
        self.change(id, |worker| worker.places = places);
    }

    fn remove(&mut self, id: WorkerId) -> Option<Member> {
        let worker = self.workers.remove(&id)?;
        worker.places.iter().for_each(|place| self.leave(id, place.pool));
        Some(worker)
    }

    fn join(&mut self, id: WorkerId, capability: &Name) -> Place {
        let entry = self.pools.entry(capability.clone());
        let (index, pool) = (entry.index(), entry.or_default());
        let source = |id: &WorkerId| self.workers.get(id).and_then(|worker| worker.candidate.source);
        pool.is_mixed |= pool.members.last().is_some_and(|last| source(last) != source(&id));
        Place { pool: index as u32, place: pool.push(id), asks: true }
    }

    fn leave(&mut self, id: WorkerId, index: u32) {
        let pool = &mut self.pools[index as usize];
        let old = std::mem::take(pool);
        pool.is_mixed = old.is_mixed;
        for other in old.members.into_iter().filter(|other| *other != id) {
            let Some(worker) = self.workers.get_mut(&other) else { continue };
            let Some(at) = worker.places.iter().position(|place| place.pool == index) else { continue };
            worker.places[at].place = pool.push(other);
            pool.set(worker.places[at].place, worker.score(&worker.places[at]));
        }
    }

    fn change(&mut self, id: WorkerId, change: impl FnOnce(&mut Member)) {
        if let Some(worker) = self.workers.get_mut(&id) {
            change(worker);
            worker
                .places
                .iter()
                .for_each(|place| self.pools[place.pool as usize].set(place.place, worker.score(place)));
        }
    }

    /// Decides by the work's strategy. It never turns everyone down without saying why.
    pub fn select(&self, context: &SelectionContext<'_>) -> AssignmentDecision {
        self.try_select(context).unwrap_or_else(|| AssignmentDecision::NoCandidate(self.explain(context)))
    }

    /// Like [`Self::select`], without the cost of a reason when there is no candidate.
    pub(crate) fn try_select(&self, context: &SelectionContext<'_>) -> Option<AssignmentDecision> {
        let candidates = self.candidates(context)?;
        let least_loaded = candidates.least_loaded()?;
        let own = self.strategies.get(context.strategy.unwrap_or(context.capability));
        Some(match (own, context.strategy) {
            (Some(own), _) => match own.select(context, &candidates) {
                AssignmentDecision::Assign(id) if candidates.iter().all(|(candidate, ..)| candidate != id) => {
                    AssignmentDecision::NoCandidate("the strategy chose a worker that is no candidate".into())
                }
                decision => decision,
            },
            (None, None | Some("least-loaded")) => AssignmentDecision::Assign(least_loaded),
            (None, Some("round-robin")) => RoundRobin.select(context, &candidates),
            (None, Some("claim-first")) => ClaimFirst.select(context, &candidates),
            (None, Some(name)) => AssignmentDecision::NoCandidate(format!("there is no strategy `{name}`")),
        })
    }

    /// The claimant that gets work that was left in the pool: of those with room, the one whose turn it is.
    pub fn claimant(&self, context: &SelectionContext<'_>) -> Option<WorkerId> {
        self.candidates(context)?.next_in_turn()
    }

    fn candidates<'a>(&'a self, context: &'a SelectionContext<'a>) -> Option<Candidates<'a>> {
        let pool = self.pools.get(context.capability)?;
        let serving = self.members_of(pool).filter(|worker| worker.candidate.serves(context.tenant));
        let source = pool.is_mixed.then(|| serving.filter_map(|worker| worker.candidate.source).min()).flatten();
        Some(Candidates { broker: self, pool, context, source })
    }

    fn members_of<'a>(&'a self, pool: &'a Pool) -> impl Iterator<Item = &'a Member> {
        pool.members.iter().filter_map(|id| self.workers.get(id))
    }

    /// The workers that may do the work, whether or not they can now.
    pub(crate) fn eligible<'a>(&'a self, context: &'a SelectionContext<'a>) -> impl Iterator<Item = &'a Member> {
        self.candidates(context).into_iter().flat_map(move |candidates| {
            self.members_of(candidates.pool).filter(move |worker| worker.is_eligible(context, candidates.source))
        })
    }

    fn explain(&self, context: &SelectionContext<'_>) -> String {
        const NAMED: usize = 5;
        let mut reasons = Vec::from_iter(self.eligible(context).take(NAMED + 1).map(|worker| {
            let name = &worker.candidate.name;
            match (&worker.fault, worker.next_probe(context.tenant)) {
                (Some(fault), _) => format!("`{name}` cannot start: {fault}"),
                (_, Some(probe)) => format!("`{name}` is quarantined, and gets its next probe at {probe}"),
                _ if worker.load >= worker.candidate.capacity => {
                    format!("`{name}` is at its capacity of {}", worker.load)
                }
                _ => format!("`{name}` is not asking for work"),
            }
        }));
        if let Some(last) = reasons.get_mut(NAMED) {
            *last = "the others are not free either".into();
        }
        match (context.pinned, context.excluded) {
            _ if !reasons.is_empty() => reasons.join("; "),
            (Some(pinned), _) => {
                format!("it is reassigned to `{pinned}`, which does not serve `{}`", context.capability)
            }
            (None, []) => format!("no worker serves `{}`", context.capability),
            (None, tried) => {
                format!("no worker serves `{}` but those that had it: {}", context.capability, tried.join(", "))
            }
        }
    }

    /// Counts one more open attempt on the worker.
    pub fn acquire(&mut self, id: WorkerId, context: &SelectionContext<'_>) {
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.load += 1;
        for place in &worker.places {
            let Some((capability, pool)) = self.pools.get_index_mut(place.pool as usize) else { continue };
            pool.set(place.place, worker.score(place));
            if capability == context.capability {
                pool.turn = place.place as usize + 1;
            }
        }
        let quarantines = worker.quarantines.iter_mut().filter(|(tenant, _)| tenant == context.tenant);
        quarantines.for_each(|(_, quarantine)| quarantine.count_attempt(context.now));
    }

    /// Counts one open attempt fewer on the worker.
    pub fn release(&mut self, id: WorkerId) {
        self.change(id, |worker| worker.load = worker.load.saturating_sub(1));
    }

    /// Counts a retryable fault. After 5 on different work in a row, within 10 minutes, the worker is quarantined.
    pub fn record_fault(&mut self, id: WorkerId, tenant: &Tenant, work: WorkId, now: Time) {
        let Some(quarantines) = self.workers.get_mut(&id).map(|worker| &mut worker.quarantines) else { return };
        let at = quarantines.iter().position(|(of, _)| of == tenant).unwrap_or_else(|| {
            quarantines.push((tenant.clone(), Default::default()));
            quarantines.len() - 1
        });
        quarantines[at].1.count_fault(work, now);
    }

    /// Ends the worker's run of faults for the tenant, and its quarantine.
    pub fn record_success(&mut self, id: WorkerId, tenant: &Tenant) {
        if let Some(worker) = self.workers.get_mut(&id) {
            worker.quarantines.retain(|(of, _)| of != tenant);
        }
    }

    pub(crate) fn member(&self, id: WorkerId) -> Option<&Member> {
        self.workers.get(&id)
    }

    pub(crate) fn set_fault(&mut self, id: WorkerId, fault: Option<String>) {
        self.change(id, |worker| worker.fault = fault);
    }

    /// Says for which capabilities a remote worker is waiting in a claim.
    pub(crate) fn set_asking(&mut self, id: WorkerId, asks: impl Fn(&Name) -> bool) {
        self.change(id, |worker| {
            worker
                .places
                .iter_mut()
                .zip(&worker.candidate.capabilities)
                .for_each(|(place, name)| place.asks = asks(name));
        });
    }
}
