//! A worker as the broker knows it.

use smallvec::SmallVec;

use super::SelectionContext;
use super::pool::FULL;
use super::quarantine::Quarantine;
use crate::{Name, Source, Tenant};

/// Names a worker within one [`super::WorkBroker`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub(super) u64);

/// A worker that the broker may choose.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct WorkerCandidate {
    /// Its name.
    pub name: Name,
    /// What it can do.
    pub capabilities: Vec<Name>,
    /// The most attempts that it holds at once.
    pub capacity: u32,
    /// The tenants that it serves, or `None` for all.
    pub tenants: Option<Vec<Tenant>>,
    /// Where it comes from. A remote worker has no source, and stands beside workers of any.
    pub source: Option<Source>,
}

impl WorkerCandidate {
    /// A worker for all tenants.
    pub fn new<C: Into<Name>>(name: impl Into<Name>, capabilities: impl IntoIterator<Item = C>, capacity: u32) -> Self {
        let capabilities = capabilities.into_iter().map(Into::into).collect();
        Self { name: name.into(), capabilities, capacity, tenants: None, source: None }
    }

    pub(crate) fn serves(&self, tenant: &Tenant) -> bool {
        self.tenants.as_ref().is_none_or(|tenants| tenants.contains(tenant))
    }
}

/// All that an assignment reads lies in place, since among thousands of workers each pointer is a cache miss.
pub(crate) struct Member {
    pub candidate: Box<WorkerCandidate>,
    pub load: u32,
    capacity: u32,
    serves_all: bool,
    /// Why it cannot start.
    pub fault: Option<String>,
    /// For each capability: its pool, its place there, and whether it asks for such work now.
    pub(super) places: SmallVec<Place, 1>,
    pub(super) quarantines: Vec<(Tenant, Quarantine)>,
}

pub(super) struct Place {
    pub pool: u32,
    pub place: u32,
    pub asks: bool,
}

impl Member {
    /// It is in no pool yet.
    pub(super) fn new(mut candidate: WorkerCandidate) -> Self {
        let mut seen = foldhash::HashSet::default();
        candidate.capabilities.retain(|capability| seen.insert(capability.clone()));
        let (capacity, serves_all) = (candidate.capacity, candidate.tenants.is_none());
        let (candidate, places, quarantines) = (Box::new(candidate), SmallVec::new(), Vec::new());
        Self { candidate, load: 0, capacity, serves_all, fault: None, places, quarantines }
    }

    /// The same load and health under a new description, in no pool yet.
    pub(super) fn renewed(self, candidate: WorkerCandidate) -> Self {
        Self { load: self.load, fault: self.fault, quarantines: self.quarantines, ..Self::new(candidate) }
    }

    pub(super) fn score(&self, place: &Place) -> u32 {
        if place.asks && self.fault.is_none() && self.load < self.capacity { self.load } else { FULL }
    }

    /// Whether it may do the work, once it is well and has room.
    pub(super) fn is_eligible(&self, context: &SelectionContext<'_>, source: Option<Source>) -> bool {
        let candidate = &self.candidate;
        let is_chosen = match context.pinned {
            Some(pinned) => candidate.name == pinned,
            None => source.is_none() || candidate.source.is_none() || candidate.source == source,
        };
        is_chosen
            && (self.serves_all || candidate.serves(context.tenant))
            && !context.excluded.contains(&candidate.name)
    }

    pub(super) fn is_out_of_quarantine(&self, context: &SelectionContext<'_>) -> bool {
        self.quarantines.iter().all(|(tenant, quarantine)| tenant != context.tenant || quarantine.admits(context.now))
    }

    /// If it is quarantined for the tenant, when it gets its next probe.
    pub fn next_probe(&self, tenant: &Tenant) -> Option<crate::Time> {
        self.quarantines.iter().find(|(of, _)| of == tenant)?.1.next_probe()
    }
}
