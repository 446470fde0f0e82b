//! The cases that are in memory. A case has one writer at a time, and stays until its last record is durable.

use std::collections::VecDeque;
use std::sync::Arc;

use caseload_eventlog::Partitions;
use foldhash::HashMap;

use super::WorkResult;
use super::job::Job;
use crate::CaseId;
use crate::case::{Case, Deployed, Summary};

/// However large they are, this many cases may stay, so that a busy large case is not loaded for each command.
const FEWEST: usize = 4;
const REMEMBERED_RESULTS: usize = 4;

pub(super) struct Resident {
    pub case: Case,
    /// `None` if there is no such case.
    pub deployed: Option<Arc<Deployed>>,
    /// What the indexes hold of it.
    pub summary: Option<Summary>,
    /// The size of its snapshot or, before the first, of its first record; and of the records after that.
    pub base_bytes: usize,
    pub tail_bytes: usize,
    /// The latest results of work that programs submitted, since they often ask just after it has ended.
    pub results: VecDeque<(u32, WorkResult)>,
}

impl Resident {
    pub fn absent(id: CaseId) -> Box<Self> {
        let (case, results) = (Case::unborn(id), VecDeque::new());
        Box::new(Self { case, deployed: None, summary: None, base_bytes: 0, tail_bytes: 0, results })
    }

    pub fn remember(&mut self, work: u32, result: WorkResult) {
        self.results.truncate(REMEMBERED_RESULTS - 1);
        self.results.push_front((work, result));
    }

    /// A rough size in memory.
    fn weight(&self) -> usize {
        3072 + 2 * (self.base_bytes + self.tail_bytes)
    }
}

#[derive(Default)]
struct Place {
    /// `None` while a job has it.
    resident: Option<Box<Resident>>,
    /// Jobs that came while another had the case.
    waiting: Vec<Job>,
    /// The commit that carries its last record.
    flight: u64,
    is_recent: bool,
}

#[derive(Default)]
pub(super) struct Residents {
    places: HashMap<CaseId, Place>,
    /// The order of eviction. It may name cases that have left.
    order: VecDeque<CaseId>,
    bytes: usize,
}

impl Residents {
    pub fn get(&self, id: CaseId) -> Option<&Resident> {
        self.places.get(&id)?.resident.as_deref()
    }

    /// Gives the job its case, if that is in memory. If another job has the case, this one waits for it.
    pub fn check_out(&mut self, job: Job) -> Option<(Job, Option<Box<Resident>>)> {
        let Some(place) = self.places.get_mut(&job.case) else {
            self.places.insert(job.case, Place::default());
            self.order.push_back(job.case);
            return Some((job, None));
        };
        let Some(resident) = place.resident.take() else {
            place.waiting.push(job);
            return None;
        };
        place.is_recent = true;
        self.bytes -= resident.weight();
        Some((job, Some(resident)))
    }

    /// Takes a case back, with the commit that it has just written to, and gives the jobs that waited for it.
    pub fn check_in(&mut self, id: CaseId, resident: Option<Box<Resident>>, flight: Option<u64>) -> Vec<Job> {
        let Some(resident) = resident else {
            return self.places.remove(&id).map(|place| place.waiting).unwrap_or_default();
        };
        let place = self.places.entry(id).or_default();
        self.bytes += resident.weight();
        (place.resident, place.flight) = (Some(resident), flight.unwrap_or(place.flight));
        std::mem::take(&mut place.waiting)
    }

    /// Lets a case go, unless it is in use or has a record that is not durable.
    pub fn release(&mut self, id: CaseId, landed: u64) -> Option<Box<Resident>> {
        self.places.get(&id).filter(|place| place.resident.is_some() && place.flight <= landed)?;
        let resident = self.places.remove(&id)?.resident?;
        self.bytes -= resident.weight();
        Some(resident)
    }

    /// Whether a job has a case in these partitions.
    pub fn is_any_out(&self, partitions: Partitions) -> bool {
        self.places.iter().any(|(id, place)| place.resident.is_none() && partitions.contains(id.partition()))
    }

    /// Lets go of the cases of partitions in which no more jobs will run.
    pub fn forget(&mut self, partitions: Partitions) {
        let gone = self.places.extract_if(|id, _| partitions.contains(id.partition()));
        self.bytes -= gone.filter_map(|(_, place)| place.resident).map(|resident| resident.weight()).sum::<usize>();
    }

    /// Lets the least recently used cases go until the rest fit. The caller drops them outside the lock.
    pub fn shrink(&mut self, most_bytes: usize, landed: u64, gone: &mut impl Extend<Box<Resident>>) {
        if self.order.len() > 2 * self.places.len() + 1024 {
            let mut seen = foldhash::HashSet::default();
            self.order.retain(|id| self.places.contains_key(id) && seen.insert(*id));
        }
        for _ in 0..self.order.len() {
            let is_over = self.bytes > most_bytes && self.places.len() > FEWEST;
            let Some(id) = self.order.pop_front_if(|_| is_over) else { break };
            let Some(place) = self.places.get_mut(&id) else { continue };
            match (!std::mem::take(&mut place.is_recent)).then(|| self.release(id, landed)).flatten() {
                Some(resident) => gone.extend([resident]),
                None => self.order.push_back(id),
            }
        }
    }
}
