//! The sled database that makes commits durable, and the guards that it needs for that.
//!
//! Each checkpoint begins a new one and removes the last, so sled never reclaims space, and is never written after a
//! recovery. A key is a commit's position, a chunk's number, and the number of its chunks.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::folder::{Folder, failed, sync};
use super::keys::number;
use super::page::Page;
use crate::limits::{CHUNK_BYTES, LINGERING_LOCK, SEGMENT_BYTES};
use crate::seal::unseal;
use crate::{Result, StoreError};

/// The file that is made last in a new journal. Without it, a crash came first, and sled may not open what it left.
const READY: &str = "ready";

pub struct Journal {
    pub generation: u64,
    database: Database,
    /// sled's own file. Its `flush` only calls `sync_file_range`, which does not survive a power cut.
    file: File,
}

impl Journal {
    pub fn create(folder: &Folder, generation: u64) -> Result<Self> {
        // sled also panics when the disk is full, and what is not yet written cannot be damaged.
        Self::create_at(folder, generation).map_err(StoreError::into_unavailable)
    }

    fn create_at(folder: &Folder, generation: u64) -> Result<Self> {
        let path = folder.journal(generation);
        let database = Database::open(&path)?;
        database.guarded(|db| db.flush())?;
        for entry in path.read_dir().map_err(failed(&path))? {
            sync(&entry.map_err(failed(&path))?.path())?;
        }
        File::create(path.join(READY)).map_err(failed(&path))?;
        sync(&path)?;
        sync(&folder.journals())?;
        let file = File::options().write(true).open(path.join("db")).map_err(failed(&path))?;
        Ok(Self { generation, database, file })
    }

    /// Returns once the sealed commit would survive a power cut. After an error the journal must not be used.
    pub fn append(&self, position: u64, sealed: &[u8]) -> Result<()> {
        let chunks = sealed.chunks(CHUNK_BYTES);
        let count = chunks.len() as u64;
        self.database.guarded(|db| {
            for (index, chunk) in (0..).zip(chunks) {
                db.insert([position, index << 32 | count].map(u64::to_be_bytes).as_flattened(), chunk)?;
            }
            db.flush()
        })?;
        // What sled has let go of, whole segments too, stays with this thread until it commits again, if it ever does.
        sled::crossbeam_pin().flush();
        self.file.sync_data().map_err(failed(&self.database.path))
    }

    /// Visits each whole commit in order. One that lacks a chunk, as a crash leaves it, is passed over.
    pub fn replay(path: &Path, mut visit: impl FnMut(u64, Page)) -> Result<()> {
        if !path.join(READY).try_exists().map_err(failed(path))? {
            return Ok(());
        }
        Database::open(path)?.guarded(|db| {
            let mut sealed = Vec::new();
            for chunk in db.iter() {
                let (key, value) = chunk?;
                let (index, count) = (number(&key, 8) >> 32, number(&key, 8) & u64::from(u32::MAX));
                if index == 0 {
                    sealed.clear();
                }
                sealed.extend_from_slice(&value);
                if index + 1 == count
                    && let Some(commit) = unseal(&sealed).and_then(Page::parse)
                {
                    visit(number(&key, 0), commit);
                }
            }
            Ok(())
        })
    }
}

/// A sled database whose panics become errors.
struct Database {
    db: Option<sled::Db>,
    path: PathBuf,
}

impl Database {
    fn open(path: &Path) -> Result<Self> {
        let config =
            || sled::Config::new().path(path).segment_size(SEGMENT_BYTES).cache_capacity(1 << 20).flush_every_ms(None);
        let deadline = Instant::now() + LINGERING_LOCK;
        loop {
            match guarded(path, || config().open()) {
                Err(StoreError::Unavailable(cause)) if cause.contains("acquire lock") && Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(2));
                }
                opened => return Ok(Self { db: Some(opened?), path: path.into() }),
            }
        }
    }

    fn guarded<T>(&self, call: impl FnOnce(&sled::Db) -> sled::Result<T>) -> Result<T> {
        let db = self.db.as_ref().ok_or_else(StoreError::closed)?;
        guarded(&self.path, || call(db))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // sled unwraps the result of a last sync.
        _ = catch_unwind(AssertUnwindSafe(|| self.db = None));
    }
}

fn guarded<T>(path: &Path, call: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    let cause = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(sled::Error::Io(error))) if error.kind() != std::io::ErrorKind::UnexpectedEof => {
            return Err(failed(path)(error));
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => "sled panicked".into(),
    };
    Err(StoreError::Damaged(format!("{} cannot be read: {cause}", path.display())))
}
