//! Every limit, and the bound of every queue and cache.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::refuse;
use crate::{Result, Value};

const MIB: usize = 1 << 20;

/// What the engine accepts. Input past a limit is refused before it is stored; what was accepted always replays.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// An input, output or signal, as compact JSON.
    pub payload_bytes: usize,
    /// A case's context, as compact JSON.
    pub context_bytes: usize,
    /// Arrays and objects inside each other. It cannot be set above 100.
    pub nesting: usize,
    /// A definition, after YAML aliases are expanded.
    pub definition_bytes: usize,
    /// A key or name.
    pub name_bytes: usize,
    /// The work that one run of an expression may do. The default is under a second and 256 MiB.
    pub expression_fuel: u64,
    /// Bindings fired by one command, before the case halts.
    pub firings: usize,
    /// The events of one command, before the case halts.
    pub record_bytes: usize,
    /// CloudEvents that wait in one case.
    pub waiting_events: usize,
    /// Sub-cases inside each other.
    pub sub_case_depth: usize,
    /// Items in one `forEach`.
    pub for_each_items: usize,
    /// Work that programs have submitted to one case and that is still open; also the highest `maxParallel`.
    pub open_work: usize,
    /// Commands that wait for the engine. Past it an embedded caller waits, and HTTP answers 429.
    pub waiting_commands: usize,
    /// The memory for cases that are not in use. Others load from the store when they are needed.
    pub cache_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            payload_bytes: 4 * MIB,
            context_bytes: 16 * MIB,
            nesting: 64,
            definition_bytes: MIB,
            name_bytes: 512,
            expression_fuel: 30_000_000,
            firings: 1_000,
            record_bytes: 64 * MIB,
            waiting_events: 10_000,
            sub_case_depth: 32,
            for_each_items: 100_000,
            open_work: 10_000,
            waiting_commands: 4_096,
            cache_bytes: 32 * MIB,
        }
    }
}

/// Stored JSON is read back by a parser that stops at 128 levels, and replies wrap it in a few more.
pub(crate) const MAX_NESTING: usize = 100;

/// How long an `Idempotency-Key` is kept.
pub(crate) const REQUEST_LIFETIME: Duration = Duration::from_hours(24);
/// The longest wait that a worker's `Retry-After` can ask for.
pub(crate) const LONGEST_RETRY_AFTER: Duration = Duration::from_hours(1);
/// Work that was running at this many crashes in a row becomes a dead letter.
pub(crate) const CRASHES_OF_A_POISON_PILL: u32 = 10;
/// How long a worker has to report after downtime in which its `timeoutMs` ran out.
pub(crate) const TIMEOUT_GRACE: Duration = Duration::from_secs(60);
/// How long a cancelled attempt may tidy up before its future is dropped.
pub(crate) const CANCEL_GRACE: Duration = Duration::from_secs(10);
/// Missed ticks that one command skips before it lets other cases run.
pub(crate) const SKIPPED_TICKS_PER_COMMAND: usize = 10_000;
/// A worker that faults on this many pieces of work in a row, within the window, is quarantined.
pub(crate) const QUARANTINE_FAULTS: usize = 5;
pub(crate) const QUARANTINE_WINDOW: Duration = Duration::from_mins(10);
/// The wait before a quarantined worker's first probe. It doubles up to the longest.
pub(crate) const FIRST_PROBE: Duration = Duration::from_secs(1);
pub(crate) const LONGEST_PROBE: Duration = Duration::from_secs(30);
/// A remote worker with no lease and no claim is forgotten after this long.
pub(crate) const REMOTE_WORKER_MEMORY: Duration = Duration::from_mins(10);
/// The most work, and the most bytes of input, in the answer to one claim.
pub(crate) const CLAIM_WORK: u32 = 1_024;
pub(crate) const CLAIM_BYTES: usize = 16 * MIB;
/// A case gets a snapshot once its later records are larger than this, and this many times its last snapshot or, before
/// the first, its start. More means less to write, and more to read when the case is loaded.
pub(crate) const SNAPSHOT_TAIL_BYTES: usize = 16 << 10;
pub(crate) const SNAPSHOT_TAIL_TIMES: usize = 2;
/// Deciding pauses while this much waits for the store.
pub(crate) const UNCOMMITTED_BYTES: usize = 32 * MIB;
/// A commit leaves once it has this many changes and effects, even though more commands wait.
pub(crate) const FULL_COMMIT: usize = 512;
/// Threads that decide and commit. More than one decides only while another is slow.
pub(crate) const ENGINE_THREADS: usize = 8;
/// A command that has run this long lets another thread take the next.
pub(crate) const SLOW_COMMAND: Duration = Duration::from_millis(2);
/// Timers, recoveries and purges that are let into the queue of commands at once.
pub(crate) const BACKGROUND_COMMANDS: usize = 512;
/// The entries in one run of an index of open cases. A change moves half of them, and each run costs 24 bytes.
pub(crate) const INDEX_RUN: usize = 128;
/// The most rows in one page of a list, and about the most bytes of history.
pub(crate) const PAGE_ROWS: usize = 1_000;
pub(crate) const PAGE_BYTES: usize = 16 * MIB;
/// The cases that one page of a search looks at, when few of them match its jq.
pub(crate) const SEARCHED_CASES: usize = 10_000;
/// The open cases whose spans a trace exporter keeps in memory, and the bytes of the log that it reads at once.
pub(crate) const TRACED_CASES: usize = 16_384;
pub(crate) const SPAN_BATCH_BYTES: usize = 128 << 10;
/// A scenario file, after YAML aliases.
pub(crate) const SCENARIO_BYTES: usize = 64 * MIB;
/// The firings at one instant after which a scenario is taken to loop for ever. Ticks do not count.
pub(crate) const SCENARIO_FIRINGS: i64 = 100_000;
/// An error's text in a case's history.
const ERROR_BYTES: usize = 4_096;

/// Cuts an error's text to what a history keeps.
pub(crate) fn clip(mut text: String) -> String {
    if text.len() > ERROR_BYTES {
        text.truncate(text.floor_char_boundary(ERROR_BYTES));
        text.push('…');
    }
    text
}

impl Limits {
    /// Refuses a payload that is too large or too deep, and otherwise gives its size.
    pub(crate) fn check_payload(&self, what: &str, value: &Value) -> Result<usize> {
        measure(value, self.payload_bytes, self.nesting).map_err(|excess| self.refusal(what, excess, "payload_bytes"))
    }

    /// The size of a value that is to stand `depth` levels down in a context.
    pub(crate) fn check_in_context(&self, value: &Value, depth: usize) -> Result<usize> {
        let nesting = self.nesting.checked_sub(depth).ok_or(Excess::Nesting);
        nesting
            .and_then(|nesting| measure(value, self.context_bytes, nesting))
            .map_err(|excess| self.refusal("the context", excess, "context_bytes"))
    }

    /// Refuses a key or name that is empty or too long.
    pub fn check_name(&self, what: &str, name: &str) -> Result<()> {
        if name.is_empty() {
            refuse!(InvalidInput, "{what} is empty");
        }
        if name.len() > self.name_bytes {
            refuse!(LimitExceeded, "{what} is longer than {} bytes (limit `name_bytes`)", self.name_bytes);
        }
        Ok(())
    }

    fn refusal(&self, what: &str, excess: Excess, limit: &str) -> crate::Error {
        let message = match excess {
            Excess::Bytes(most) => format!("{what} is larger than {most} bytes (limit `{limit}`)"),
            Excess::Nesting => format!("{what} is nested deeper than {} levels (limit `nesting`)", self.nesting),
        };
        crate::Error::new(crate::Code::LimitExceeded, message)
    }
}

enum Excess {
    Bytes(usize),
    Nesting,
}

/// The length of a value as compact JSON.
pub(crate) fn json_len(value: &Value) -> usize {
    measure(value, usize::MAX, usize::MAX).unwrap_or(usize::MAX)
}

/// The length of text as a JSON string.
pub(crate) fn quoted_len(text: &str) -> usize {
    let is_plain = !text.bytes().fold(false, |found, byte| found | (byte < 0x20) | (byte == b'"') | (byte == b'\\'));
    if is_plain { text.len() + 2 } else { serde_json::to_string(text).map_or(0, |quoted| quoted.len()) }
}

fn float_len(float: f64) -> usize {
    let mut text = std::io::Cursor::new([0; 32]);
    serde_json::to_writer(&mut text, &float).map_or(0, |()| text.position() as usize)
}

/// It stops at the first excess, since a value that shares its parts can be vast as text.
fn measure(value: &Value, most: usize, nesting: usize) -> std::result::Result<usize, Excess> {
    fn add(value: &Value, sum: &mut usize, most: usize, nesting: usize) -> std::result::Result<(), Excess> {
        let inner = || nesting.checked_sub(1).ok_or(Excess::Nesting);
        match value {
            Value::Null | Value::Bool(true) => *sum += 4,
            Value::Bool(false) => *sum += 5,
            Value::Int(int) => {
                *sum += usize::from(*int < 0) + 1 + (int.unsigned_abs() as u64).checked_ilog10().unwrap_or(0) as usize
            }
            Value::Float(float) => *sum += float_len(*float),
            Value::String(text) => *sum += quoted_len(text),
            Value::Array(items) => {
                let nesting = inner()?;
                *sum += 1 + items.len().max(1);
                items.iter().try_for_each(|item| add(item, sum, most, nesting))?;
            }
            Value::Object(members) => {
                let nesting = inner()?;
                *sum += 1 + members.len().max(1);
                for (key, member) in members.iter() {
                    *sum += quoted_len(key) + 1;
                    add(member, sum, most, nesting)?;
                }
            }
        }
        if *sum > most { Err(Excess::Bytes(most)) } else { Ok(()) }
    }
    let mut sum = 0;
    add(value, &mut sum, most, nesting).map(|()| sum)
}
