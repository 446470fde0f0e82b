//! The `chain3` workload, and the folders that it is stored in.

use std::path::Path;

use caseload::{Value, Worker, json};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::Result;

pub const CHAIN3: &str = include_str!("chain3.yaml");

/// 200 bytes of JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    pub n: u64,
    pub pad: String,
}

impl Payload {
    pub fn random() -> Self {
        let digits = rand::random::<[u8; 92]>()
            .map(|byte| [byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[digit as usize]));
        Self { n: 0, pad: String::from_utf8_lossy(digits.as_flattened()).into_owned() }
    }

    pub fn add(self) -> Self {
        Self { n: self.n + 1, ..self }
    }
}

/// Many small objects, which cost more than a long text of their size.
pub fn order(bytes: usize) -> Value {
    let line = |line| {
        let price = f64::from(rand::random_range(100..100_000)) / 100.0;
        json!({"line": line, "sku": random_key(), "name": "Hex bolt M8 × 40", "count": rand::random::<u8>(), "price": price})
    };
    json!({"n": 0, "lines": Vec::from_iter((0..bytes.div_ceil(92)).map(line))}).into()
}

/// Keys are random, as users' often are, which is the harder case for the store.
pub fn random_key() -> String {
    format!("{:016x}", rand::random::<u64>())
}

pub fn adder(name: &str) -> Worker {
    Worker::new(name).handle("add", |payload: Payload, _| async { Ok(payload.add()) })
}

/// A folder on the project's disk, since `/tmp` may be memory.
pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

pub fn size_of(path: &Path) -> Result<u64> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| size_of(&entry?.path())).sum(),
        // A file, or one that the store has deleted meanwhile.
        Err(_) => Ok(path.metadata().map_or(0, |file| file.len())),
    }
}
