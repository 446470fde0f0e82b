//! The runtime that joins the core, the store and the dispatcher.
//!
//! A [`Node`] moves in steps: look up names, decide a job, commit, tick. Threads take those steps in a real engine,
//! and a test takes them by hand. Only the bookkeeping around a step holds the node's lock.

#![cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "partitions move only on PostgreSQL"))]

mod background;
mod catalog;
mod commit;
mod decide;
mod dispatch;
mod finish;
mod history;
mod index;
mod job;
pub(crate) mod keys;
mod ownership;
mod packed;
mod recover;
mod registry;
mod residents;
mod retention;
mod run;
mod starts;
mod step;
mod threads;

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Weak};

use caseload_eventlog::{GroupCommit, Partitions, Store};
use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

pub(crate) use catalog::{Catalog, Version};
pub(crate) use commit::Effect;
pub(crate) use dispatch::{Claim, ClaimId, Claimed, Dispatcher, Stay};
#[cfg(feature = "postgres")]
pub(crate) use dispatch::{Gate, HeldSeat};
pub(crate) use index::{Facet, InboxPlace, Index};
pub(crate) use job::{Job, Op, Order, Read, Reply, ReplyTo, Starting};
pub(crate) use recover::Occasion;
pub use registry::Until;
pub(crate) use registry::WorkResult;
pub(crate) use run::{Run, Task};
pub(crate) use step::Step;
pub(crate) use threads::Threads;

use crate::case::{Deployed, Lane, World};
use crate::limits::ENGINE_THREADS;
use crate::view::CommitTimes;
use crate::worker::Signer;
use crate::{CaseId, Code, DispatchId, Error, Limits, Name, Result, RetryPolicy, Tenant, Time};

/// What a node takes from its surroundings.
pub(crate) struct Setup {
    pub store: Arc<dyn Store>,
    pub limits: Limits,
    pub clock: Box<dyn Fn() -> Time + Send + Sync>,
    /// Runs attempts and orchestrations. It must not block.
    pub executor: Box<dyn Fn(Task) + Send + Sync>,
    /// The definitions that have an orchestration.
    pub orchestrated: Vec<Name>,
}

/// One engine's share of the cases.
pub(crate) struct Node {
    pub store: Arc<dyn Store>,
    pub catalog: Catalog,
    pub limits: Limits,
    pub signer: Arc<Signer>,
    /// Counts the commits that have landed.
    pub commits: watch::Sender<u64>,
    clock: Box<dyn Fn() -> Time + Send + Sync>,
    executor: Box<dyn Fn(Task) + Send + Sync>,
    orchestrated: Vec<Name>,
    state: Mutex<State>,
    background: Mutex<background::Background>,
    /// Each idle thread waits on one of the first, and the timekeeper on the second.
    has_step: [Condvar; ENGINE_THREADS],
    has_timer: Condvar,
    this: Weak<Node>,
}

pub(crate) struct State {
    pub dispatcher: Dispatcher,
    pub index: Index,
    pub commit_times: CommitTimes,
    /// The cases that have ended since the engine started.
    pub endings: std::collections::BTreeMap<crate::Status, u64>,
    /// Why the node does not serve, if it does not.
    pub outage: Option<Error>,
    pub owned: Partitions,
    /// Rises each time that all undurable state is dropped, so that a step from before is discarded.
    generation: u64,
    jobs: VecDeque<Job>,
    starts: starts::Starts,
    residents: residents::Residents,
    waiters: registry::Waiters,
    commit: GroupCommit<Effect>,
    /// The commits that have left, and those that have landed.
    flights: (u64, u64),
    /// Cases whose leases and messages have not been seen to since the last load.
    unrecovered: BTreeSet<CaseId>,
    /// The `crashed` and `was_down` of the last load.
    recovery: (bool, bool),
    pace: threads::Pace,
}

impl Node {
    /// A node that does not serve until it has [loaded](Self::load).
    pub fn new(setup: Setup) -> Result<Arc<Self>> {
        let Setup { store, limits, clock, executor, orchestrated } = setup;
        let catalog = Catalog::open(store.clone())?;
        let state = State {
            dispatcher: Dispatcher::default(),
            index: Index::default(),
            commit_times: CommitTimes::default(),
            endings: Default::default(),
            outage: Some(Error::new(Code::Unavailable, "the engine is starting")),
            owned: Partitions::ALL,
            generation: 0,
            jobs: VecDeque::new(),
            starts: starts::Starts::default(),
            residents: residents::Residents::default(),
            waiters: registry::Waiters::default(),
            commit: GroupCommit::default(),
            flights: (0, 0),
            unrecovered: BTreeSet::new(),
            recovery: (true, true),
            pace: threads::Pace::default(),
        };
        Ok(Arc::new_cyclic(|this| Self {
            store,
            signer: catalog.signer(),
            catalog,
            limits,
            commits: watch::Sender::new(0),
            clock,
            executor,
            orchestrated,
            state: Mutex::new(state),
            background: Mutex::default(),
            has_step: Default::default(),
            has_timer: Condvar::new(),
            this: this.clone(),
        }))
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }

    /// Reads the state, which may be ahead of the store.
    pub fn peek<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.state.lock())
    }

    /// Changes the state, and sets going whatever that has made possible.
    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let changed = change(&mut state);
        state.offer_seats(|| self.now());
        self.rouse(&mut state);
        changed
    }

    /// Like [`Self::change`], unless the node does not serve.
    pub fn serve<T>(&self, change: impl FnOnce(&mut State) -> T) -> Result<T> {
        self.change(|state| state.outage.clone().map_or_else(|| Ok(change(state)), Err))
    }

    pub fn submit(&self, job: Job) -> Result<()> {
        self.serve(|state| state.owned.contains(job.case.partition()).then(|| state.push(job)))?
            .ok_or_else(Error::misrouted)
    }
}

impl State {
    pub fn push(&mut self, job: Job) {
        self.jobs.push_back(job);
    }

    /// Whoever waits for a case or for work has to ask again.
    pub fn drop_waiters(&mut self) {
        self.waiters = registry::Waiters::default();
    }

    /// Holds an effect back until all that was decided so far is durable.
    pub fn once_durable(&mut self, effect: Effect) {
        self.commit.then(effect);
    }

    fn next_timer(&self) -> Option<Time> {
        self.index.next_timer().into_iter().chain(self.dispatcher.next_timer()).min()
    }

    fn offer_seats(&mut self, now: impl Fn() -> Time) {
        if self.dispatcher.is_stirred() {
            let now = now();
            while let Some((case, seat)) = self.dispatcher.next_offer(now) {
                self.push(Job::internal(case, Op::Offer(seat)));
            }
        }
    }
}

impl World for Node {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn definition(&self, tenant: &Tenant, family: &str, version: Option<&str>) -> Result<Arc<Deployed>> {
        let find = || self.catalog.find(tenant, family, version);
        find().or_else(|_| self.catalog.refresh().and_then(|_| find()))?.compiled()
    }

    fn new_case_id(&self, partition: u8, now: Time) -> CaseId {
        self.state.lock().new_case_id(partition, now)
    }

    fn retries_of(&self, dispatch: DispatchId) -> Option<RetryPolicy> {
        self.peek(|state| state.dispatcher.retries_of(dispatch))
    }

    fn knows_worker_for(&self, deployed: &Deployed, lane: &Lane) -> bool {
        self.peek(|state| state.dispatcher.knows_worker_for(deployed, lane))
    }
}
