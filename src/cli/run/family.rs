//! The case that is run and its sub-cases, as their events tell of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use caseload::{CaseEvent, CaseId, CaseView, Definition, Engine, Time};

use super::progress::Progress;
use crate::failure::Result;
use crate::show::{Step, Storyteller, Tone};

pub struct Family {
    members: HashMap<CaseId, Member>,
    /// Those that may still do something. Ids rise with time, so the root is first.
    pub unsettled: BTreeSet<CaseId>,
    /// The case that is run, once it has ended.
    pub ended_root: Option<CaseId>,
    /// The path that each sub-case will have, from when its parent asks for it.
    expected: HashMap<CaseId, String>,
    storyteller: Storyteller,
    progress: Progress,
}

#[derive(Default)]
pub struct Member {
    /// The bindings that lead to it from the root.
    path: String,
    /// Its last event that was seen.
    pub seq: u64,
    /// The bindings that run on a schedule.
    pub schedules: HashSet<String>,
    /// When each milestone that is on track is breached.
    pub deadlines: BTreeMap<String, Time>,
}

impl Family {
    pub fn new(root: CaseId, files: &[(PathBuf, Definition)]) -> Self {
        Self {
            members: HashMap::from([(root, Member::default())]),
            unsettled: BTreeSet::from([root]),
            ended_root: None,
            expected: HashMap::new(),
            storyteller: Storyteller::default(),
            progress: Progress::new(files.iter().map(|(_, definition)| definition)),
        }
    }

    pub fn member(&self, case: CaseId) -> &Member {
        &self.members[&case]
    }

    /// Whether all have settled, and no sub-case is still to show itself.
    pub fn has_settled(&self) -> bool {
        self.unsettled.is_empty() && self.expected.keys().all(|child| self.members.contains_key(child))
    }

    /// Catches up with an earlier run, without showing its steps again.
    pub async fn recall(&mut self, engine: &Engine, root: &CaseView) -> Result<()> {
        let mut cases = vec![root.id];
        while let Some(case) = cases.pop() {
            let mut cursor = Some("0".to_owned());
            // A sub-case that is missing has not started yet, or was purged.
            while let Some(after) = cursor
                && let Ok(page) = engine.events(case, Some(&after), usize::MAX).await
            {
                for event in &page.items {
                    self.learn(event);
                    cases.extend(event["childId"].to_serde::<CaseId>().ok());
                }
                cursor = page.next;
            }
        }
        let verb = if root.ended_at.is_some() { "has ended" } else { "resumed" };
        let detail = format!("{}, {} since {}", root.definition, root.status, root.ended_at.unwrap_or(root.updated_at));
        self.progress.show("", &Step { subject: String::new(), verb: verb.to_owned(), detail, tone: Tone::Plain });
        Ok(())
    }

    /// Shows an event, and tells whether it is news of this family.
    pub fn observe(&mut self, event: &CaseEvent) -> bool {
        let step = self.learn(event);
        step.inspect(|step| self.progress.show(&self.members[&event.case_id].path, step)).is_some()
    }

    fn learn(&mut self, event: &CaseEvent) -> Option<Step> {
        if let Some(path) = self.expected.remove(&event.case_id) {
            self.members.entry(event.case_id).or_insert(Member { path, ..Member::default() });
        }
        let member = self.members.get_mut(&event.case_id).filter(|member| member.seq < event.seq)?;
        let step = self.storyteller.tell(event);
        member.seq = event.seq;
        self.unsettled.insert(event.case_id);
        if let Ok(child) = event["childId"].to_serde() {
            self.expected.insert(child, format!("{}{}/", member.path, step.subject));
        }
        match &*event.kind {
            "CASE_ENDED" if member.path.is_empty() => self.ended_root = Some(event.case_id),
            "TICK_SCHEDULED" => _ = member.schedules.insert(step.subject.clone()),
            "MILESTONE_CHANGED" => {
                let state = &event["state"];
                let is_over = state["completed"] == caseload::json!(true) || state["breached"] == caseload::json!(true);
                match state["due"].to_serde().ok().filter(|_| !is_over) {
                    Some(due) => member.deadlines.insert(step.subject.clone(), due),
                    None => member.deadlines.remove(&step.subject),
                };
            }
            _ => {}
        }
        Some(step)
    }

    /// Says why nothing happens for a while.
    pub fn announce(&self, detail: String) {
        self.progress.show("", &Step { subject: String::new(), verb: "waits".to_owned(), detail, tone: Tone::Plain });
    }
}
