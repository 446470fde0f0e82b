//! What happens because time passes: timers, scheduled starts, retention and tidying.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use caseload_eventlog::{Change, Order, codec};

use super::retention::Sweep;
use super::{Job, Node, Op, ReplyTo, Starting, keys};
use crate::case::{Command, Deployed, Start};
use crate::definition::model::StartTrigger;
use crate::limits::BACKGROUND_COMMANDS;
use crate::{Pause, Result, Time, Value};

const TIDY_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Background {
    /// `None` until they are read again after a change of the catalog.
    schedules: Option<Vec<Scheduled>>,
    /// The last tick of each schedule that this node has started a case for, durable or not.
    started: foldhash::HashMap<Bytes, Time>,
    generation: u64,
    sweep: Sweep,
    tidied_at: Time,
}

impl Background {
    pub fn forget_schedules(&mut self) {
        self.schedules = None;
    }
}

struct Scheduled {
    deployed: Arc<Deployed>,
    key: Bytes,
    origin: Time,
    next: Option<Time>,
}

/// Whether the period is over. A clock that has stepped back does not make it longer.
fn is_over(since: Time, period: Duration, now: Time) -> bool {
    !(since..since + period).contains(&now)
}

impl Node {
    /// Takes up the pauses and scheduled starts that the catalog now holds.
    pub fn catalog_changed(&self) {
        // Held throughout, so that an older reading of the pauses never replaces a newer.
        let mut background = self.background.lock();
        background.forget_schedules();
        let paused = Pause::all_in(&self.catalog);
        self.change(|state| state.dispatcher.set_paused(paused));
        self.has_timer.notify_one();
    }

    /// Queues what has fallen due, and tells when something next does.
    pub fn tick(&self) -> Result<Option<Time>> {
        let (now, mut background) = (self.now(), self.background.lock());
        let tidies = is_over(background.tidied_at, TIDY_EVERY, now);
        let (generation, has_room, next) = self.serve(|state| {
            for (until, dispatch) in state.dispatcher.tick(now) {
                state.commit.write(Change::Entry(keys::permit(until, dispatch), None));
            }
            while state.jobs.len() < BACKGROUND_COMMANDS
                && let Some(case) = state.index.pop_due(now)
            {
                if state.owned.contains(case.partition()) {
                    state.push(Job::command(case, Command::Wake));
                }
            }
            // Recovery otherwise runs only when nothing else waits.
            let room = BACKGROUND_COMMANDS.saturating_sub(state.jobs.len());
            state.jobs.extend(state.unrecovered.iter().take(room).map(|case| Job::internal(*case, Op::Recover)));
            if tidies {
                state.index.tidy();
                state.waiters.tidy();
                state.dispatcher.forget_absent_workers(now);
            }
            (state.generation, state.jobs.len() < 2 * BACKGROUND_COMMANDS, state.next_timer())
        })?;
        if background.generation != generation {
            *background = Background { generation, ..Background::default() };
        }
        background.tidied_at = if tidies { now } else { background.tidied_at };
        if has_room {
            self.purge_due(&mut background.sweep, now)?;
        }
        let scheduled = self.start_scheduled(&mut background, now, has_room)?;
        Ok(next.into_iter().chain(scheduled).chain(background.sweep.has_backlog().then_some(now)).min())
    }

    fn purge_due(&self, sweep: &mut Sweep, now: Time) -> Result<()> {
        let due = sweep.take_due(&*self.store, now)?;
        if due.is_empty() {
            return Ok(());
        }
        self.serve(|state| {
            for (case, key) in due.into_iter().map(|key| (keys::case_in(&key), key)) {
                if state.owned.contains(case.partition()) {
                    state.push(Job::internal(case, Op::Purge(Some(key))));
                }
            }
        })
    }

    /// Each tick starts one case, since the tick is noted in the same commit as its case.
    fn start_scheduled(&self, background: &mut Background, now: Time, has_room: bool) -> Result<Option<Time>> {
        let mut schedules = background.schedules.take().map_or_else(|| self.read_schedules(background), Ok)?;
        for scheduled in schedules.iter_mut().filter(|_| has_room) {
            let Some(StartTrigger::Schedule { schedule, coalesce }) =
                scheduled.deployed.model().start_on.as_ref().map(|on| &on.trigger)
            else {
                continue;
            };
            for _ in 0..BACKGROUND_COMMANDS {
                let Some(due) = scheduled.next.filter(|next| *next <= now) else { break };
                let tick = schedule.latest(scheduled.origin, now).filter(|_| *coalesce).unwrap_or(due).max(due);
                self.start_for_tick(scheduled, tick, now, background.generation)?;
                background.started.insert(scheduled.key.clone(), tick);
                scheduled.next = schedule.next(scheduled.origin, tick);
            }
        }
        Ok(background.schedules.insert(schedules).iter().filter_map(|scheduled| scheduled.next).min())
    }

    fn start_for_tick(
        &self,
        Scheduled { deployed, key, .. }: &Scheduled,
        tick: Time,
        now: Time,
        generation: u64,
    ) -> Result<()> {
        let occasion = Value::object([("tick", tick.to_string().into())]);
        let noted = Change::Entry(key.clone(), Some(codec::encode(&tick).into()));
        let input = deployed.input_for_start(&occasion, &occasion, &self.limits, now);
        self.serve(|state| match input {
            _ if state.generation != generation => {}
            Ok(input) => {
                let start = Start {
                    definition: deployed.number,
                    key: None,
                    input,
                    parent: None,
                    traceparent: None,
                    idempotency_key: None,
                };
                let starting = Starting { start, by: None, name: None, with: Some(noted), watch: None };
                state.create((Box::new(starting), ReplyTo::Nobody), keys::partition_of(key), now);
            }
            Err(error) => {
                tracing::error!(definition = %deployed.family, %tick, %error, "a scheduled case cannot start")
            }
        })
    }

    fn read_schedules(&self, background: &Background) -> Result<Vec<Scheduled>> {
        let (owned, mut schedules) = (self.peek(|state| state.owned), Vec::new());
        for version in self.catalog.latest().into_iter().filter(|version| version.may_start_itself()) {
            let deployed = version.compiled()?;
            let (key, origin) = (keys::schedule(&deployed.tenant, &deployed.family), version.deployed_at);
            if let Some(StartTrigger::Schedule { schedule, .. }) =
                deployed.model().start_on.as_ref().map(|on| &on.trigger)
                && owned.contains(keys::partition_of(&key))
            {
                let stored = self.store.entries(&key[..]..&keys::after(&key)[..], Order::Rising, 1)?;
                let stored: Option<Time> = stored.first().map(|(_, tick)| codec::decode(tick)).transpose()?;
                let last = stored.max(background.started.get(&key).copied()).unwrap_or(origin).max(origin);
                schedules.push(Scheduled { next: schedule.next(origin, last), deployed, key, origin });
            }
        }
        Ok(schedules)
    }
}
