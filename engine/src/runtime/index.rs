//! The indexes of open cases: for search, for timers and for inboxes. They follow from the cases' summaries.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use caseload_eventlog::Partitions;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::packed::PackedSet;
use crate::case::{Audience, DefinitionNo, Summary, Urgency};
use crate::{CaseId, Name, Person, Status, Tenant, Time, WorkId, WorkState};

/// Cases of one version and status: all the open ones, or those with work of one label in one state.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Facet {
    pub definition: DefinitionNo,
    pub status: Status,
    pub wait: Option<(Name, WorkState)>,
}

/// A work item's place in an inbox.
pub(crate) type InboxPlace = (Urgency, WorkId);

/// Each case comes with the second since which it has waited.
type Cases = PackedSet<(CaseId, u32)>;

#[derive(Default)]
pub(crate) struct Index {
    facets: HashMap<Facet, Cases>,
    timers: PackedSet<(Time, CaseId)>,
    inboxes: HashMap<(Tenant, Audience), PackedSet<InboxPlace>>,
}

fn facets(summary: Option<&Summary>) -> impl Iterator<Item = (Facet, u32)> {
    summary.into_iter().flat_map(|&Summary { definition, status, ref waits, .. }| {
        let waits = waits
            .iter()
            .map(|(label, state, since)| (Some((label.clone(), *state)), (since.as_millis() / 1000) as u32));
        let all = (!status.is_ended()).then_some((None, 0));
        all.into_iter().chain(waits).map(move |(wait, since)| (Facet { definition, status, wait }, since))
    })
}

fn items(case: CaseId, summary: Option<&Summary>) -> impl Iterator<Item = (&Audience, InboxPlace)> {
    let items = summary.into_iter().flat_map(|summary| &summary.items);
    items.flat_map(move |(urgency, number, audiences)| {
        audiences.iter().map(move |of| (of, (*urgency, WorkId { case, number: *number })))
    })
}

impl Index {
    pub fn update(&mut self, tenant: &Tenant, case: CaseId, old: Option<&Summary>, new: Option<&Summary>) {
        for (facet, since) in facets(old).filter(|gone| facets(new).all(|kept| kept != *gone)) {
            if let Some(cases) = self.facets.get_mut(&facet) {
                cases.remove((case, since));
            }
        }
        for (facet, since) in facets(new).filter(|come| facets(old).all(|kept| kept != *come)) {
            self.facets.entry(facet).or_default().insert((case, since));
        }
        old.and_then(|old| old.wake_at).into_iter().for_each(|at| self.timers.remove((at, case)));
        new.and_then(|new| new.wake_at).into_iter().for_each(|at| self.timers.insert((at, case)));
        if !items(case, old).eq(items(case, new)) {
            for (audience, place) in items(case, old) {
                if let Some(inbox) = self.inboxes.get_mut(&(tenant.clone(), audience.clone())) {
                    inbox.remove(place);
                }
            }
            for (audience, place) in items(case, new) {
                self.inboxes.entry((tenant.clone(), audience.clone())).or_default().insert(place);
            }
        }
    }

    /// Drops the sets that are empty. They are kept between tidyings, since most fill again at once.
    pub fn tidy(&mut self) {
        self.facets.retain(|_, cases| !cases.is_empty());
        self.inboxes.retain(|_, inbox| !inbox.is_empty());
    }

    pub fn forget(&mut self, partitions: Partitions) {
        let stays = |case: &CaseId| !partitions.contains(case.partition());
        self.facets.values_mut().for_each(|cases| cases.retain(|(case, _)| stays(case)));
        self.timers.retain(|(_, case)| stays(case));
        self.inboxes.values_mut().for_each(|inbox| inbox.retain(|(_, work)| stays(&work.case)));
    }

    pub fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(at, _)| at)
    }

    pub fn timers(&self) -> usize {
        self.timers.len()
    }

    pub fn pop_due(&mut self, now: Time) -> Option<CaseId> {
        self.next_timer().filter(|at| *at <= now)?;
        self.timers.pop_first().map(|(_, case)| case)
    }

    /// The newest `limit` cases below `before`, of the facets that are wanted.
    pub fn newest(&self, wanted: impl Fn(&Facet) -> bool, before: CaseId, limit: usize) -> Vec<CaseId> {
        let sets = self.facets.iter().filter(|(facet, _)| wanted(facet));
        let found: BTreeSet<_> =
            sets.flat_map(|(_, cases)| cases.range(..(before, 0)).rev().take(limit).map(|(case, _)| case)).collect();
        found.into_iter().rev().take(limit).collect()
    }

    /// The cases below `before` in the wanted facets, by version and status.
    pub fn count(&self, wanted: impl Fn(&Facet) -> bool, before: CaseId) -> BTreeMap<(DefinitionNo, Status), u64> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (facet, cases) in self.facets.iter().filter(|(facet, cases)| wanted(facet) && !cases.is_empty()) {
            groups.entry((facet.definition, facet.status)).or_default().push(cases);
        }
        let distinct = |sets: &[&Cases]| {
            let is_in = |set: &&Cases, case| set.range((case, 0)..=(case, u32::MAX)).next().is_some();
            let first_seen_in = |at: usize| match sets[at].range(..(before, 0)) {
                cases if at == 0 => cases.count(),
                cases => cases.filter(|(case, _)| !sets[..at].iter().any(|set| is_in(set, *case))).count(),
            };
            (0..sets.len()).map(first_seen_in).sum::<usize>()
        };
        groups.into_iter().map(|(group, sets)| (group, distinct(&sets) as u64)).collect()
    }

    /// For each wanted facet: its cases, and since when the longest has waited.
    pub fn waits(&self, wanted: impl Fn(&Facet) -> bool) -> Vec<(Facet, u64, Time)> {
        let wait = |(facet, cases): (&Facet, &Cases)| {
            let longest = cases.range(..).map(|(_, since)| since).min()?;
            Some((facet.clone(), cases.len() as u64, Time::from_millis(i64::from(longest) * 1000)))
        };
        self.facets.iter().filter(|(facet, _)| wanted(facet)).filter_map(wait).collect()
    }

    /// The most urgent items after `after` that the person may be a candidate for.
    pub fn inbox(&self, tenant: &Tenant, person: &Person, after: Option<InboxPlace>, limit: usize) -> Vec<InboxPlace> {
        let own = [Audience::Anyone, Audience::User(person.name.clone())];
        let own = own.into_iter().chain(person.groups.iter().cloned().map(Audience::Group));
        let inboxes: Vec<_> = match person.oversees {
            true => self.inboxes.iter().filter(|((of, _), _)| of == tenant).map(|(_, inbox)| inbox).collect(),
            false => own.filter_map(|audience| self.inboxes.get(&(tenant.clone(), audience))).collect(),
        };
        let later = (after.map_or(Unbounded, Excluded), Unbounded);
        let found: BTreeSet<_> = inboxes.into_iter().flat_map(|inbox| inbox.range(later).take(limit)).collect();
        found.into_iter().take(limit).collect()
    }
}
