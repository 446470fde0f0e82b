//! An ordered set for the indexes that hold every open case.
//!
//! Their entries mostly arrive in rising order, which leaves each node of a `BTreeSet` half empty.

use std::collections::VecDeque;
use std::ops::{Bound, RangeBounds};

use crate::limits::INDEX_RUN;

pub(super) struct PackedSet<T> {
    /// Sorted runs in order. None is empty, and any two neighbours hold more than half of [`INDEX_RUN`].
    runs: VecDeque<Vec<T>>,
}

impl<T> Default for PackedSet<T> {
    fn default() -> Self {
        Self { runs: VecDeque::new() }
    }
}

impl<T: Ord + Copy> PackedSet<T> {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// It adds up the runs.
    pub fn len(&self) -> usize {
        self.runs.iter().map(Vec::len).sum()
    }

    pub fn first(&self) -> Option<T> {
        self.runs.front().map(|run| run[0])
    }

    pub fn range(&self, bounds: impl RangeBounds<T>) -> impl DoubleEndedIterator<Item = T> {
        let (start, end) = (bounds.start_bound().cloned(), bounds.end_bound().cloned());
        let is_early = move |item: &T| !(start, Bound::Unbounded).contains(item);
        let is_not_late = move |item: &T| (Bound::Unbounded, end).contains(item);
        let first = self.runs.partition_point(|run| is_early(&run[run.len() - 1]));
        let runs = self.runs.range(first..self.runs.partition_point(|run| is_not_late(&run[0])).max(first));
        runs.flat_map(move |run| {
            let rest = &run[run.partition_point(is_early)..];
            rest[..rest.partition_point(is_not_late)].iter().copied()
        })
    }

    pub fn insert(&mut self, item: T) {
        let (at, count) = (self.run_for(item), self.runs.len());
        let Some(run) = self.runs.get_mut(at) else { return self.runs = [vec![item]].into() };
        match run.binary_search(&item) {
            Ok(_) => {}
            Err(place) if run.len() < INDEX_RUN => run.insert(place, item),
            Err(INDEX_RUN) if at + 1 == count => self.runs.push_back(vec![item]),
            Err(_) => {
                let upper = run.split_off(INDEX_RUN / 2);
                self.runs.insert(at + 1, upper);
                self.insert(item);
            }
        }
    }

    pub fn remove(&mut self, item: T) {
        let at = self.run_for(item);
        let Some(run) = self.runs.get_mut(at) else { return };
        let Ok(place) = run.binary_search(&item) else { return };
        run.remove(place);
        if run.is_empty() {
            self.runs.remove(at);
        } else {
            self.join_if_sparse(at + 1);
        }
        self.join_if_sparse(at);
    }

    pub fn pop_first(&mut self) -> Option<T> {
        self.first().inspect(|first| self.remove(*first))
    }

    pub fn retain(&mut self, stays: impl FnMut(&T) -> bool) {
        std::mem::take(&mut self.runs).into_iter().flatten().filter(stays).for_each(|item| self.insert(item));
    }

    /// The last run that does not begin after the item, or else the first.
    fn run_for(&self, item: T) -> usize {
        match self.runs.back() {
            Some(last) if last[0] <= item => self.runs.len() - 1,
            _ => self.runs.partition_point(|run| run[0] <= item).saturating_sub(1),
        }
    }

    /// Joins a run to the one before it.
    fn join_if_sparse(&mut self, at: usize) {
        if (1..self.runs.len()).contains(&at)
            && self.runs[at - 1].len() + self.runs[at].len() <= INDEX_RUN / 2
            && let Some(run) = self.runs.remove(at)
        {
            self.runs[at - 1].extend(run);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_acts_as_a_btree_set_while_it_grows_and_shrinks() {
        let (mut random, mut set, mut model) = (StdRng::seed_from_u64(1), PackedSet::default(), BTreeSet::new());
        for step in 0..60_000 {
            let (item, grows) = (random.random_range(0..3_000), step / 10_000 % 2 == 0);
            match random.random_range(0..1_000) {
                0 => {
                    set.retain(|other| other % 50 != item % 50);
                    model.retain(|other| other % 50 != item % 50);
                }
                1..20 => assert_eq!(set.pop_first(), model.pop_first()),
                20..40 => {
                    let bounds = (Bound::Excluded(item), Bound::Included(item + random.random_range(0..400)));
                    assert!(set.range(bounds).eq(model.range(bounds).copied()));
                    assert!(set.range(..item).rev().eq(model.range(..item).rev().copied()));
                }
                chance if (chance < 950) == grows => {
                    set.insert(item);
                    model.insert(item);
                }
                _ => {
                    set.remove(item);
                    model.remove(&item);
                }
            }
            assert_eq!((set.len(), set.first()), (model.len(), model.first().copied()));
            assert!(set.runs.len() <= 1 + 4 * model.len() / INDEX_RUN, "{} runs at step {step}", set.runs.len());
        }
    }

    #[test]
    fn entries_that_arrive_in_order_leave_no_room_unused() {
        let mut set = PackedSet::default();
        (0..10 * INDEX_RUN).for_each(|item| set.insert(item));
        assert_eq!(set.runs.iter().map(Vec::capacity).sum::<usize>(), 10 * INDEX_RUN);
    }
}
