//! Decides whether a case and its sub-cases will move by themselves.

use std::time::Duration;

use caseload::{CaseId, Engine, Period, Time, Until, WaitsFor, Why, WorkReason, WorkerState, WorkerView};

use super::family::{Family, Member};
use crate::failure::Result;
use crate::show::span;

/// Without `--wait`, how far off a timer may be.
const PATIENCE: Duration = Duration::from_hours(1);
/// The same, in all, once outside input is awaited. Later timers only stand in for that input, or remind of it.
const PATIENCE_WHILE_STUCK: Duration = Duration::from_secs(10);
/// A wait that is longer than this is announced.
const NOTICEABLE: Duration = Duration::from_secs(2);

pub enum Verdict {
    Moving,
    /// A message between cases, or an event, may be on its way.
    Unsure,
    /// With the reasons of each case that is not done.
    AtRest(Vec<Why>),
}

pub struct Outlook {
    wait: Option<Period>,
    /// The work that awaits outside input, and since when it has been just that work.
    stuck: (Vec<caseload::WorkId>, Time),
    seemed_at_rest: bool,
    announced: Option<Time>,
}

impl Outlook {
    pub fn new(wait: Option<Period>) -> Self {
        Self { wait, stuck: (Vec::new(), Time::default()), seemed_at_rest: false, announced: None }
    }

    /// Something has happened.
    pub fn stirred(&mut self) {
        self.seemed_at_rest = false;
    }

    /// The cases are asked one after another, so they are at rest only if they seem so twice with no event between.
    pub async fn judge(&mut self, engine: &Engine, family: &mut Family) -> Result<Verdict> {
        let seemed_at_rest = std::mem::take(&mut self.seemed_at_rest);
        let (workers, mut reasons) = (engine.workers().await?, Vec::new());
        for case in family.unsettled.clone() {
            let why = engine.why(case).await?;
            if why.work.iter().any(|reason| moves(reason, &workers)) {
                return Ok(Verdict::Moving);
            }
            let is_done = why.status.is_ended() && why.work.is_empty();
            let view =
                if is_done { engine.wait_for(case, Until::Settled, None).await } else { engine.case(case).await }?;
            if view.seq != family.member(case).seq {
                return Ok(Verdict::Unsure);
            }
            if is_done { _ = family.unsettled.remove(&case) } else { reasons.push(why) }
        }
        if family.has_settled() {
            return Ok(Verdict::AtRest(reasons));
        }
        let is_open = |child: CaseId| reasons.iter().any(|why| why.case_id == child && !why.status.is_ended());
        let is_child = |reason: &&WorkReason| reason.obstacle.waits_for == WaitsFor::Child;
        if !work(&reasons).filter(is_child).all(|reason| reason.work.child_id.is_some_and(is_open)) {
            return Ok(Verdict::Unsure);
        }
        if let Some(due) = self.next_timer(&reasons, family, engine.now()) {
            if self.announced.replace(due) != Some(due) && due.since(engine.now()) > NOTICEABLE {
                family.announce(format!("for a timer in {}, at {due}", span(due.since(engine.now()))));
            }
            return Ok(Verdict::Moving);
        }
        self.seemed_at_rest = true;
        Ok(if seemed_at_rest { Verdict::AtRest(reasons) } else { Verdict::Unsure })
    }

    /// The first timer that is worth waiting for.
    fn next_timer(&mut self, reasons: &[Why], family: &Family, now: Time) -> Option<Time> {
        let stuck = work(reasons).filter(|reason| reason.obstacle.waits_for != WaitsFor::Child);
        let stuck = Vec::from_iter(stuck.map(|reason| reason.work.id));
        if stuck != self.stuck.0 {
            self.stuck = (stuck, now);
        }
        let horizon = match (self.wait, &self.stuck) {
            (Some(wait), _) => wait.after(now),
            (None, (stuck, _)) if stuck.is_empty() => now + PATIENCE,
            (None, (_, since)) => *since + PATIENCE_WHILE_STUCK,
        };
        let timers = reasons.iter().flat_map(|why| timers(why, family.member(why.case_id), self.wait.is_some()));
        timers.min().filter(|due| *due <= horizon)
    }
}

fn work(reasons: &[Why]) -> impl Iterator<Item = &WorkReason> {
    reasons.iter().flat_map(|why| &why.work)
}

/// Whether the work goes on with no help.
fn moves(WorkReason { work, obstacle, .. }: &WorkReason, workers: &[WorkerView]) -> bool {
    let will_have_room = |worker: &WorkerView| worker.load > 0 || worker.state == WorkerState::Quarantined;
    let serves = |worker: &&WorkerView| work.capability.iter().any(|wanted| worker.capabilities.contains(wanted));
    match obstacle.waits_for {
        WaitsFor::Attempt | WaitsFor::Turn | WaitsFor::BackOff => true,
        WaitsFor::Worker => workers.iter().filter(serves).any(will_have_room),
        WaitsFor::Limit => obstacle.until.is_some() || workers.iter().any(will_have_room),
        _ => false,
    }
}

/// When the case's timers fall due. Unless all are wanted, a schedule or an SLA counts only if a condition reads it.
fn timers(why: &Why, member: &Member, wants_all: bool) -> Vec<Time> {
    let terms =
        || why.bindings.iter().flat_map(|reason| &reason.terms).chain(why.goals.iter().flat_map(|goal| &goal.terms));
    let bindings = why.bindings.iter().filter(|reason| {
        wants_all
            || !member.schedules.contains(reason.binding.as_str())
            || terms().any(|unmet| unmet.written_by.contains(&reason.binding))
    });
    let reads_milestones =
        terms().flat_map(|unmet| &unmet.term.saw).any(|seen| seen.keys.first().is_some_and(|key| key == "milestones"));
    let has_deadlines = (wants_all || reads_milestones) && why.held.is_none() && !why.status.is_ended();
    let obstacles = why.work.iter().map(|reason| &reason.obstacle).chain(bindings.map(|reason| &reason.obstacle));
    obstacles
        .filter_map(|obstacle| obstacle.until)
        .chain(member.deadlines.values().copied().filter(|_| has_deadlines))
        .collect()
}
