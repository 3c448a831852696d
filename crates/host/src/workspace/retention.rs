//! Removes the fresh workspaces that nobody needs any more.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use skillhost_exec::{Limits, duration};
use skillhost_system::files::FolderLock;

use crate::store::Store;

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// Keeps every process from removing a workspace, until it is dropped or its own process ends.
pub(crate) struct InUse {
    _lock: FolderLock,
}

impl InUse {
    /// It does not wait, since skill code can lock its workspace too, and that also keeps it.
    pub fn mark(workspace: &Path) -> Option<Self> {
        let _lock = FolderLock::open(workspace).ok()?;
        _lock.try_lock_shared().ok().map(|()| Self { _lock })
    }
}

pub(crate) struct Sweeper {
    age: Duration,
    swept: Mutex<Option<Instant>>,
}

impl Sweeper {
    pub fn new(limits: &Limits) -> Self {
        Self {
            age: duration(limits.workspace_days * 86_400.0),
            swept: Mutex::default(),
        }
    }

    pub fn sweep_if_due(&self, workspaces: &Path, store: &dyn Store) {
        if let Ok(mut swept) = self.swept.try_lock()
            && swept.is_none_or(|then| then.elapsed() > SWEEP_EVERY)
        {
            self.sweep(workspaces, store);
            *swept = Some(Instant::now());
        }
    }

    /// What cannot be judged or removed now is tried again at the next sweep.
    fn sweep(&self, workspaces: &Path, store: &dyn Store) {
        let old: Vec<_> = entries(workspaces).filter(|it| self.is_old(it)).collect();
        if old.is_empty() {
            return;
        }
        let Ok(needed) = store.needed_workspaces() else {
            return;
        };
        for workspace in old.iter().filter(|it| !needed.contains(*it)) {
            if self.holds_only_old(workspace)
                && let Ok(lock) = FolderLock::open(workspace)
                && lock.try_lock().is_ok()
            {
                let _ = fs::remove_dir_all(workspace);
            }
        }
    }

    /// A folder's own time says nothing of what was written into its files and subfolders.
    fn holds_only_old(&self, workspace: &Path) -> bool {
        let mut unseen = vec![workspace.to_owned()];
        while let Some(path) = unseen.pop() {
            if !self.is_old(&path) {
                return false;
            }
            if !path.is_symlink() {
                unseen.extend(entries(&path));
            }
        }
        true
    }

    fn is_old(&self, path: &Path) -> bool {
        let modified = path.symlink_metadata().and_then(|it| it.modified());
        modified.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > self.age))
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let listing = fs::read_dir(folder).into_iter().flatten();
    listing.flatten().map(|entry| entry.path())
}
