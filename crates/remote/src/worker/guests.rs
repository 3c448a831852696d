//! The hosts' conversations that have a place on this worker.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use skillhost_exec::{Executor, Local};
use skillhost_skills::SkillId;
use skillhost_system::RealPath;

use super::folder::{Scratch, WORKSPACES};
use super::mirror::Mirror;
use super::skills::Cached;
use crate::WorkerOptions;
use crate::fault::Fault;
use crate::options::mebibytes;
use skillhost_exec::duration;

/// Dropping it ends the conversation's handlers and removes its files, which its host has too.
pub(super) struct Guest {
    /// Its number on this worker.
    pub number: u64,
    pub workspace: PathBuf,
    local: Arc<Local>,
    pub mirror: Mirror,
    handlers: Mutex<HashMap<SkillId, Arc<Cached>>>,
}

impl Guest {
    /// A handler's files must stay while its process is warm.
    pub fn keep(&self, cached: &Arc<Cached>) {
        if cached.skill.manifest().is_some() {
            let mut handlers = self.handlers.lock().unwrap_or_else(PoisonError::into_inner);
            handlers.insert(cached.skill.id().clone(), cached.clone());
        }
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.local.end_conversation(self.number);
    }
}

/// By conversation, each with the time that it was last in use.
type ById = HashMap<String, (Arc<Guest>, Instant)>;

pub(super) struct Guests {
    local: Arc<Local>,
    folder: PathBuf,
    most: usize,
    most_bytes: u64,
    idle: Duration,
    all: Mutex<ById>,
}

impl Guests {
    pub fn new(local: &Arc<Local>, folder: &Path, options: &WorkerOptions) -> Self {
        Self {
            local: local.clone(),
            folder: folder.join(WORKSPACES),
            most: options.conversations,
            most_bytes: mebibytes(options.cache_mb),
            idle: duration(local.machine().limits.handler_idle_seconds),
            all: Mutex::default(),
        }
    }

    pub fn get(&self, id: &str) -> Result<Arc<Guest>, Fault> {
        if let Some((guest, used)) = self.all().get_mut(id) {
            *used = Instant::now();
            return Ok(guest.clone());
        }
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let folder = Scratch::new_in(&self.folder)?;
        let new = Arc::new(Guest {
            number: NEXT.fetch_add(1, Ordering::Relaxed),
            workspace: folder.0.real()?,
            local: self.local.clone(),
            mirror: Mirror::new(folder)?,
            handlers: Mutex::default(),
        });
        let entry = (new, Instant::now());
        let guest = self.all().entry(id.into()).or_insert(entry).0.clone();
        self.sweep();
        Ok(guest)
    }

    pub fn end(&self, id: &str) {
        self.all().remove(id);
    }

    /// Ends those that have been idle too long, and the least recently used past the limits.
    pub fn sweep(&self) {
        let mut all = self.all();
        let mut bytes: u64 = all.values().map(|(guest, _)| guest.mirror.bytes()).sum();
        let mut idle = Vec::new();
        for (id, (guest, used)) in all.iter_mut() {
            match Arc::strong_count(guest) {
                1 => idle.push((*used, id.clone(), guest.mirror.bytes())),
                _ => *used = Instant::now(),
            }
        }
        idle.sort_unstable();
        for (used, id, size) in idle {
            let is_over = all.len() > self.most || (bytes > self.most_bytes && size > 0);
            if is_over || used.elapsed() > self.idle {
                all.remove(&id);
                bytes = bytes.saturating_sub(size);
            }
        }
    }

    fn all(&self) -> MutexGuard<'_, ById> {
        self.all.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
