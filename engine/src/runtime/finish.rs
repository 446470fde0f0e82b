//! The part of a job that runs under the lock: assigning work, updating the indexes, and queueing the record.

use std::sync::Arc;

use caseload_eventlog::{Append, Change, Record, codec};
use foldhash::HashSet;

use super::decide::{Decided, Pending, Then, retention_key};
use super::dispatch::{Runner, Seat};
use super::residents::Resident;
use super::{Effect, Job, Node, Op, Order, Reply, ReplyTo, State, keys};
use crate::case::{Case, Command, Decision, Deployed, Happening, Message, Parent, Start};
use crate::{Attempt, CaseId, Code, DispatchId, Result, view};

/// A job that has been decided.
pub(super) struct Finished {
    pub case: CaseId,
    /// `None` if it could not be loaded.
    pub resident: Option<Box<Resident>>,
    pub decided: Decided,
    pub outcome: Result<Pending>,
    pub reply: ReplyTo,
}

impl Node {
    pub(super) fn finish(&self, state: &mut State, finished: Finished) {
        let Finished { case, mut resident, mut decided, outcome, mut reply } = finished;
        let then = std::mem::take(&mut decided.then);
        let is_touched =
            !decided.record.is_empty() || decided.seat.is_some() || matches!(then, Then::Reindex | Then::Adopt);
        if let Some(resident) = resident.as_deref_mut().filter(|_| is_touched)
            && let Some(deployed) = resident.deployed.clone()
        {
            self.advance(state, resident, &deployed, &mut decided, matches!(then, Then::Adopt));
        }
        decided.seat.take().into_iter().for_each(|seat| state.dispatcher.give_back(seat));
        let has_written = !decided.changes.is_empty();
        decided.changes.drain(..).for_each(|change| state.commit.write(change));
        decided.name.take().into_iter().for_each(|name| state.once_durable(Effect::ReleaseName(name)));
        match then {
            Then::WatchWork(number, waiter) => state.waiters.watch_work(crate::WorkId { case, number }, waiter),
            Then::StartAnew(starting) => {
                state.resolved((starting, std::mem::replace(&mut reply, ReplyTo::Nobody)), None, decided.now)
            }
            Then::Purge => {
                state.waiters.forget_case(case);
                resident = Some(Resident::absent(case));
            }
            Then::Nothing | Then::Reindex | Then::Adopt => {}
        }
        decided.watch.into_iter().for_each(|(until, waiter)| state.waiters.watch_case(case, until, waiter));
        state.answer(resident.as_deref(), outcome, reply);
        if resident.as_ref().is_some_and(|resident| resident.summary.is_none()) {
            state.once_durable(Effect::Release(case));
        }
        let waiting = state.residents.check_in(case, resident, has_written.then_some(state.flights.0 + 1));
        waiting.into_iter().rev().for_each(|job| state.jobs.push_front(job));
        state.offer_seats(|| decided.now);
    }

    /// Room that the command has freed goes first to work that was waiting, and then to the case's own new work.
    fn advance(
        &self,
        state: &mut State,
        resident: &mut Resident,
        deployed: &Arc<Deployed>,
        decided: &mut Decided,
        adopts: bool,
    ) {
        let (case, old, now) = (&mut resident.case, resident.summary.take(), decided.now);
        old.iter().flat_map(|old| &old.queued).for_each(|queued| state.dispatcher.dequeue(case.id, queued));
        for happening in std::mem::take(&mut decided.happenings) {
            self.act_on(state, happening, case, deployed, decided);
        }
        if adopts {
            self.adopt(state, case, deployed, decided);
        }
        if let Some(seat) = decided.seat.take() {
            match case.ready_work().into_iter().find(|work| case.work[work].lane(deployed).as_ref() == Some(&seat.lane))
            {
                Some(work) => self.take_seat(state, seat, work, case, deployed, decided),
                None => state.dispatcher.give_back(seat),
            }
        }
        state.offer_seats(|| now);
        let mut refused = HashSet::default();
        for work in case.ready_work() {
            let Some(lane) = case.work[&work].lane(deployed).filter(|lane| !refused.contains(lane)).map(Arc::new)
            else {
                continue;
            };
            match state.dispatcher.seat_for(deployed, &lane, now) {
                Some(seat) => self.take_seat(state, seat, work, case, deployed, decided),
                None => drop(refused.insert(lane)),
            }
        }
        let new = case.summary(deployed);
        new.iter().flat_map(|new| &new.queued).for_each(|queued| state.dispatcher.enqueue(case.id, queued, deployed));
        state.index.update(&deployed.tenant, case.id, old.as_ref(), new.as_ref());
        let unsent = case.outbox.range(if adopts { 0 } else { decided.seq + 1 }..);
        unsent.for_each(|(number, message)| state.push(delivery(case, deployed, *number, message)));
        resident.summary = new;
        if !decided.record.is_empty() {
            self.append(state, resident, deployed, decided);
        }
    }

    fn act_on(&self, state: &mut State, happening: Happening, case: &Case, deployed: &Deployed, decided: &Decided) {
        match happening {
            Happening::LeaseEnded { dispatch, how } => {
                let stop = state.dispatcher.end_lease(dispatch, how, decided.now);
                stop.into_iter().for_each(|(flags, flag)| state.once_durable(Effect::Stop(flags, flag)));
            }
            Happening::WorkEnded { work, result, .. } => {
                for waiter in state.waiters.take_for_work(case.work_id(work)) {
                    state.once_durable(Effect::WorkEnded(waiter, result.clone()));
                }
            }
            Happening::Restarted if self.orchestrated.contains(&deployed.family) => {
                state.once_durable(Effect::Orchestrate(deployed.tenant.clone(), case.id));
            }
            Happening::Restarted => {}
            Happening::Pending { work } => {
                let Some(attempt) = self.attempt(case, deployed, work) else { return };
                state
                    .dispatcher
                    .follow(&attempt)
                    .into_iter()
                    .for_each(|runner| state.once_durable(Effect::Run(runner, attempt.clone())));
            }
        }
    }

    fn adopt(&self, state: &mut State, case: &Case, deployed: &Deployed, decided: &Decided) {
        for (number, work) in &case.work {
            if let (Some(lease), Some(worker), Some(attempt)) =
                (work.worker_lease(), &work.worker, self.attempt(case, deployed, *number))
                && let Some(runner) = state.dispatcher.adopt(worker, lease, work.slot(), &attempt, decided.now)
            {
                state.once_durable(Effect::Run(runner, attempt));
            }
        }
    }

    /// The assignment goes into the same record as the command that led to it.
    fn take_seat(
        &self,
        state: &mut State,
        seat: Seat,
        work: u32,
        case: &mut Case,
        deployed: &Deployed,
        decided: &mut Decided,
    ) {
        let Some((offer, runner)) = state.dispatcher.offer(&seat, case.id, deployed) else {
            return state.dispatcher.give_back(seat);
        };
        let out = (&mut decided.record, &mut decided.happenings);
        Decision::new(case, deployed, self, (decided.now, None), out, 0).assign(work, offer);
        let Some(attempt) = self.attempt(case, deployed, work) else { return state.dispatcher.give_back(seat) };
        if let Some((until, gate)) = state.dispatcher.occupy(seat, &attempt, decided.now) {
            let permit = codec::encode(&(until, attempt.dispatch, gate));
            decided.changes.push(Change::Entry(keys::permit(until, attempt.dispatch), Some(permit.into())));
        }
        match runner {
            Runner::Claim(claim) => state.dispatcher.hand_to_claim(claim, attempt),
            runner => state.once_durable(Effect::Run(runner, attempt)),
        }
    }

    fn attempt(&self, case: &Case, deployed: &Deployed, number: u32) -> Option<Attempt> {
        let work = case.work.get(&number)?;
        let lease = work.worker_lease()?;
        Some(Attempt {
            dispatch: DispatchId { work: case.work_id(number), attempt: work.attempt },
            tenant: deployed.tenant.clone(),
            capability: work.capability.clone()?,
            input: work.input.clone(),
            deadline: lease.ends(),
            handle: lease.handle.clone(),
            trace: case.trace.clone(),
            token: crate::worker::Token::Derived(self.signer.clone()),
            flags: Arc::default(),
        })
    }

    fn append(&self, state: &mut State, resident: &mut Resident, deployed: &Deployed, decided: &mut Decided) {
        let case = &resident.case;
        if let Some(snapshot) = &decided.snapshot {
            (resident.base_bytes, resident.tail_bytes) = (snapshot.len(), 0);
        }
        let part = if decided.seq == 0 { &mut resident.base_bytes } else { &mut resident.tail_bytes };
        *part += decided.record.len();
        decided.changes.push(Change::Append(Append {
            stream: case.id.stream(),
            expected: decided.seq,
            record: Record { seq: case.seq, data: std::mem::take(&mut decided.record).into() },
            snapshot: decided.snapshot.take().map(Into::into),
            summary: resident.summary.as_ref().map(|summary| codec::encode(summary).into()),
        }));
        let ended = |status: Option<_>| status.map(|status| keys::ended(case.definition, status, case.id));
        let entries = [
            (ended(decided.ended), ended(case.ended.map(|(status, _)| status))),
            (decided.retention.take(), retention_key(case, deployed)),
        ];
        for (old, new) in entries.into_iter().filter(|(old, new)| old != new) {
            decided.changes.extend(old.map(|key| Change::Entry(key, None)));
            decided.changes.extend(new.map(|key| Change::Entry(key, Some(Default::default()))));
        }
        if let (Some((status, _)), None) = (case.ended, decided.ended) {
            *state.endings.entry(status).or_default() += 1;
            if self.orchestrated.contains(&deployed.family) {
                state.once_durable(Effect::EndOrchestration(case.id));
            }
        }
    }
}

impl State {
    pub(super) fn answer(&mut self, resident: Option<&Resident>, outcome: Result<Pending>, to: ReplyTo) {
        let known = resident.and_then(|resident| Some((&resident.case, resident.deployed.as_deref()?)));
        let view = || known.map(|(case, deployed)| Box::new(view::case(case, deployed)));
        if let Some((case, deployed)) = known {
            for waiter in self.waiters.take_for_case(case) {
                self.once_durable(Effect::CaseReady(waiter, Box::new(view::case(case, deployed))));
            }
        }
        let reply = outcome.map(|pending| match pending {
            Pending::Ready(reply) => reply,
            Pending::Decided(answer) => Reply::Decided(answer, view()),
            Pending::Started { is_new } => view().map_or(Reply::Done, |case| Reply::Started { case, is_new }),
        });
        match (to, reply) {
            (ReplyTo::Caller(caller, permit), reply) => self.once_durable(Effect::Reply(caller, permit, reply)),
            (ReplyTo::Claim(claim, place), reply) => {
                self.dispatcher.answer_report(claim, place, reply.and_then(Reply::into_answer))
            }
            (ReplyTo::Sender(sender, message), reply)
                if reply.as_ref().map_or_else(|e| e.code() == Code::NotFound, |_| true) =>
            {
                self.push(Job::command(sender, Command::Delivered { message }));
            }
            (_, Err(error)) if error.code() == Code::StoreDamaged => tracing::error!(%error, "a case cannot be loaded"),
            _ => {}
        }
    }
}

/// A message need not wait for its own commit: what it causes is committed with it or after it.
fn delivery(case: &Case, deployed: &Deployed, number: u64, message: &Message) -> Job {
    let (to, command) = match message.clone() {
        Message::Start { child, definition, work, input } => {
            let parent = Some(Parent { work: case.work_id(work), lineage: case.lineage(deployed) });
            let traceparent = crate::worker::Trace::of(case.id, case.trace.as_deref()).traceparent(work, 0);
            let traceparent = Some(traceparent.into());
            let start = Start { definition, key: None, input, parent, traceparent, idempotency_key: None };
            (child, Command::Start(Box::new(start)))
        }
        Message::Cancel { child } => (child, Command::ParentCancelled),
        Message::Ended { status, context } => {
            let work = case.parent.as_ref().map_or(case.work_id(0), |parent| parent.work);
            (work.case, Command::ChildEnded { work: work.number, child: case.id, status, context })
        }
    };
    Job { case: to, tenant: None, op: Op::Command(Order::plain(command)), reply: ReplyTo::Sender(case.id, number) }
}
