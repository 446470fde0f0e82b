//! The part of a job that runs outside the lock: loading the case, and deciding.

use bytes::Bytes;
use caseload_eventlog::Change;
use tokio::sync::oneshot;

use super::dispatch::Seat;
use super::residents::Resident;
use super::{Node, Op, Order, Read, Reply, Starting, Until, WorkResult, keys};
use crate::case::{Answer, Case, Command, Decision, Deployed, Happening};
use crate::error::refuse;
use crate::limits::{REQUEST_LIFETIME, SNAPSHOT_TAIL_BYTES, SNAPSHOT_TAIL_TIMES};
use crate::{CaseId, CaseView, Result, Status, Tenant, Time, view};

/// What deciding a job has come to, for the bookkeeping that follows under the lock.
#[derive(Default)]
pub(super) struct Decided {
    pub now: Time,
    /// The case's `seq`, end and retention key before the job.
    pub seq: u64,
    pub ended: Option<Status>,
    pub retention: Option<Bytes>,
    pub record: Vec<u8>,
    pub snapshot: Option<Vec<u8>>,
    pub happenings: Vec<Happening>,
    /// Other changes to commit with the record.
    pub changes: Vec<Change>,
    /// The name that the job holds.
    pub name: Option<Bytes>,
    pub seat: Option<Seat>,
    pub watch: Option<(Until, oneshot::Sender<CaseView>)>,
    pub then: Then,
}

#[derive(Default)]
pub(super) enum Then {
    #[default]
    Nothing,
    /// The case's timer was taken out of the index, and must go back even if nothing changed.
    Reindex,
    Adopt,
    WatchWork(u32, oneshot::Sender<WorkResult>),
    /// The name that the start found is free after all.
    StartAnew(Box<Starting>),
    Purge,
}

/// A reply that may need the case as it stands once its work is assigned.
pub(super) enum Pending {
    Ready(Reply),
    Decided(Answer),
    Started { is_new: bool },
}

pub(super) fn retention_key(case: &Case, deployed: &Deployed) -> Option<Bytes> {
    let (_, ended_at) = case.ended.filter(|_| case.is_settled())?;
    Some(keys::retention(deployed.model().retention?.after(ended_at), case.id))
}

impl Node {
    pub(super) fn load_case(&self, id: CaseId) -> Result<Box<Resident>> {
        let Some(loaded) = self.store.load(id.stream())? else { return Ok(Resident::absent(id)) };
        let case = match Case::restore(id, &loaded)? {
            Some(case) => case,
            None => self.replay(id, u64::MAX)?,
        };
        let deployed = self.catalog.deployed(case.definition)?;
        let mut sizes = loaded.snapshot.iter().chain(loaded.records.iter().map(|record| &record.data)).map(Bytes::len);
        Ok(Box::new(Resident {
            summary: case.summary(&deployed),
            case,
            deployed: Some(deployed),
            base_bytes: sizes.next().unwrap_or(0),
            tail_bytes: sizes.sum(),
            results: Default::default(),
        }))
    }

    /// `recovery` is what [`Command::Recover`] is to be told.
    pub(super) fn decide(
        &self,
        op: Op,
        tenant: Option<&Tenant>,
        resident: &mut Resident,
        recovery: (bool, bool),
        out: &mut Decided,
    ) -> Result<Pending> {
        (out.seq, out.ended) = (resident.case.seq, resident.case.ended.map(|(status, _)| status));
        let deployed =
            resident.deployed.clone().filter(|deployed| tenant.is_none_or(|tenant| *tenant == deployed.tenant));
        out.retention = deployed.as_ref().and_then(|deployed| retention_key(&resident.case, deployed));
        let done = Pending::Ready(Reply::Done);
        match (op, deployed) {
            (Op::Start(starting), _) => self.start(*starting, resident, out),
            (Op::StartAgain(starting), deployed) => {
                self.start_again(starting, &resident.case, deployed.as_deref(), out)
            }
            (Op::Offer(seat), _) => {
                out.seat = Some(seat);
                Ok(done)
            }
            (Op::Command(order), deployed) if deployed.is_some() || matches!(order.command, Command::Start(_)) => {
                self.command(order, resident, out)
            }
            (Op::Purge(Some(key)), _) if out.retention.as_ref() != Some(&key) => {
                out.changes.push(Change::Entry(key, None));
                Ok(done)
            }
            (_, None) | (Op::Command(_), _) => refuse!(NotFound, "there is no case {}", resident.case.id),
            (Op::Read(read), Some(deployed)) => self.read(read, &resident.case, &deployed, out.now).map(Pending::Ready),
            (Op::WatchCase(until, reply), _) => {
                out.watch = Some((until, reply));
                Ok(done)
            }
            (Op::WatchWork(work, reply), Some(deployed)) => {
                if let Some((_, result)) = resident.results.iter().find(|(ended, _)| *ended == work) {
                    return Ok(Pending::Ready(Reply::Submission(work, Some(result.clone()))));
                }
                if resident.case.work.contains_key(&work) {
                    out.then = Then::WatchWork(work, reply);
                }
                self.read(Read::Work(work), &resident.case, &deployed, out.now).map(Pending::Ready)
            }
            (Op::Recover, _) => {
                out.then = Then::Adopt;
                self.command(
                    Order::plain(Command::Recover { crashed: recovery.0, was_down: recovery.1 }),
                    resident,
                    out,
                )
            }
            (Op::Purge(_), Some(deployed)) => self.purge(&resident.case, &deployed, out).map(|()| done),
        }
    }

    fn command(&self, order: Order, resident: &mut Resident, out: &mut Decided) -> Result<Pending> {
        let number = match &order.command {
            Command::Start(start) if resident.case.seq == 0 => start.definition,
            _ => resident.case.definition,
        };
        let deployed = resident.deployed.clone().map_or_else(|| self.catalog.deployed(number), Ok)?;
        if matches!(order.command, Command::Wake) {
            out.then = Then::Reindex;
        }
        if resident.tail_bytes > SNAPSHOT_TAIL_BYTES.max(SNAPSHOT_TAIL_TIMES * resident.base_bytes) {
            out.snapshot = Some(resident.case.snapshot());
        }
        let (stamp, stored) = ((out.now, order.by.as_ref()), resident.base_bytes + resident.tail_bytes);
        let mut decision =
            Decision::new(&mut resident.case, &deployed, self, stamp, (&mut out.record, &mut out.happenings), stored);
        let answer = decision.decide(order.command, order.idempotency_key)?;
        for happening in &out.happenings {
            if let Happening::WorkEnded { work, result, is_program: true } = happening {
                resident.remember(*work, result.clone());
            }
        }
        let is_migrated = resident.case.definition != deployed.number;
        resident.deployed = Some(if is_migrated { self.catalog.deployed(resident.case.definition)? } else { deployed });
        Ok(if order.wants_view { Pending::Decided(answer) } else { Pending::Ready(Reply::Decided(answer, None)) })
    }

    fn start(&self, starting: Starting, resident: &mut Resident, out: &mut Decided) -> Result<Pending> {
        let Starting { start, by, name, with, watch } = starting;
        out.changes.extend(
            name.clone().map(|name| Change::Name(name, Some(resident.case.id.stream()))).into_iter().chain(with),
        );
        (out.name, out.watch) = (name, watch);
        self.command(Order { by, ..Order::plain(Command::Start(Box::new(start))) }, resident, out)?;
        Ok(Pending::Started { is_new: true })
    }

    /// The same key with the same content gives the same case, and with other content is a conflict.
    fn start_again(
        &self,
        starting: Box<Starting>,
        case: &Case,
        deployed: Option<&Deployed>,
        out: &mut Decided,
    ) -> Result<Pending> {
        let has_lapsed = case.key.is_none() && case.started_at + REQUEST_LIFETIME <= out.now;
        let Some(deployed) = deployed.filter(|_| !has_lapsed) else {
            out.then = Then::StartAnew(starting);
            return Ok(Pending::Ready(Reply::Done));
        };
        let Starting { start, name, watch, .. } = *starting;
        out.name = name;
        if self.catalog.deployed(start.definition)?.family != deployed.family
            || start.input.digest() != case.input_digest
        {
            let key = start.key.or(start.idempotency_key).unwrap_or_default();
            refuse!(Conflict, "the key `{key}` belongs to case {}, which has another definition or input", case.id);
        }
        out.watch = watch;
        Ok(Pending::Started { is_new: false })
    }

    fn read(&self, read: Read, case: &Case, deployed: &Deployed, now: Time) -> Result<Reply> {
        Ok(match read {
            Read::Case => Reply::Case(Box::new(view::case(case, deployed))),
            Read::Why => {
                let obstacle = |lane: &_| self.peek(|state| state.dispatcher.obstacle(deployed, lane, now));
                Reply::Why(Box::new(view::why(case, deployed, &self.limits, now, &obstacle)))
            }
            Read::Work(number) if number <= case.last_work && !case.work.contains_key(&number) => Reply::Work(None),
            Read::Work(number) => {
                Reply::Work(Some(Box::new(view::work_in_full(case.work_id(number), case.open_work(number)?))))
            }
            Read::Item(number, person) => Reply::Item(Box::new(view::item(case, deployed, number, &person)?)),
            Read::Submission(key) => match case.progress.submissions.get(&key) {
                Some(submission) => Reply::Submission(submission.work, submission.result.clone()),
                None => refuse!(NotFound, "case {} has no work with the key `{key}`", case.id),
            },
        })
    }

    fn purge(&self, case: &Case, deployed: &Deployed, out: &mut Decided) -> Result<()> {
        if !case.is_settled() {
            refuse!(WrongState, "case {} is open or has trailing work: cancel it first", case.id);
        }
        let mut name = case.key.as_ref().map(|key| keys::case_key(&deployed.tenant, key));
        if let (None, Some(key)) = (&name, &case.start_request) {
            // An idempotency key that has lapsed may point at a later case.
            let request = keys::start_request(&deployed.tenant, key);
            name = (self.store.resolve(std::slice::from_ref(&request))? == [Some(case.id.stream())]).then_some(request);
        }
        let entries = [keys::ended(case.definition, case.status, case.id)].into_iter().chain(out.retention.take());
        out.changes
            .extend(entries.map(|key| Change::Entry(key, None)).chain(name.map(|name| Change::Name(name, None))));
        out.changes.push(Change::Delete(case.id.stream()));
        out.then = Then::Purge;
        Ok(())
    }
}
