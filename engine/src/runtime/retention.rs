//! Finding the cases whose retention has run out.
//!
//! The store is asked once a second, for all that falls due before it is asked again. Each case then goes at its own
//! time, so that commands never queue behind a second's worth of deletions.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;
use caseload_eventlog::{Order, Store};

use super::keys;
use crate::limits::BACKGROUND_COMMANDS;
use crate::{CaseId, Result, Time};

const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// One pass over the retention keys.
#[derive(Default)]
pub(super) struct Sweep {
    began: Time,
    /// The page that is being worked through, soonest first.
    keys: VecDeque<Bytes>,
    /// Where the next page starts, if there may be one.
    rest: Option<Bytes>,
}

impl Sweep {
    /// The next keys that are due. A case may have been purged or rewound since its key was read.
    pub fn take_due(&mut self, store: &dyn Store, now: Time) -> Result<Vec<Bytes>> {
        let is_over = self.keys.is_empty() && self.rest.is_none() && self.began + SWEEP_EVERY <= now;
        if is_over || now < self.began {
            *self = Self { began: now, keys: VecDeque::new(), rest: Some(Bytes::from_static(&[keys::RETENTION])) };
        }
        if let Some(from) = self.rest.take_if(|_| self.keys.is_empty()) {
            let to = last_key_at(self.began + SWEEP_EVERY).max(from.clone());
            let page = store.entries(&from[..]..&to[..], Order::Rising, BACKGROUND_COMMANDS)?;
            self.rest = page.get(BACKGROUND_COMMANDS - 1).map(|(key, _)| keys::after(key));
            self.keys = page.into_iter().map(|(key, _)| key).collect();
        }
        let last_due = last_key_at(now);
        Ok(self.keys.drain(..self.keys.partition_point(|key| *key <= last_due)).collect())
    }

    /// Whether more may be due already.
    pub fn has_backlog(&self) -> bool {
        self.keys.is_empty() && self.rest.is_some()
    }
}

fn last_key_at(time: Time) -> Bytes {
    keys::retention(time, CaseId(u64::MAX))
}
