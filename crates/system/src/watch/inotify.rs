//! inotify has queued an event by the time that a write returns, so one read tells all that a call
//! did. The `notify` crate passes events through a thread, and cannot say when it has caught up.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::{Errno, ioctl_fionread};
use tokio::sync::{Semaphore, SemaphorePermit};

/// All of a user's programs share 128 queues by default.
static QUEUES: Semaphore = Semaphore::const_new(32);
/// A program that keeps writing must not keep the reader here.
const EVENTS: usize = 20_000;
/// A write through a memory map shows only as `CLOSE_WRITE`.
const CHANGES: WatchFlags = (WatchFlags::CREATE.union(WatchFlags::DELETE))
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CLOSE_WRITE);

/// The changes in some folders.
pub struct Watch {
    queue: OwnedFd,
    folders: HashMap<i32, PathBuf>,
    _permit: SemaphorePermit<'static>,
}

impl Watch {
    /// `None` if the system has none to spare.
    pub fn new() -> Option<Self> {
        Some(Self {
            _permit: QUEUES.try_acquire().ok()?,
            queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            folders: HashMap::new(),
        })
    }

    /// Watches the entries of a folder, given by its path from the top one. False if changes there would go unseen.
    pub fn add(&mut self, open: Option<Dir>, folder: &Path) -> bool {
        // If a folder is gone or closed, the one above it tells when that changes.
        let Some(open) = open else {
            return folder.parent().is_some();
        };
        let name = format!("/proc/self/fd/{}", open.as_raw_fd());
        match inotify::add_watch(&self.queue, name, CHANGES) {
            Ok(id) => drop(self.folders.insert(id, folder.to_owned())),
            Err(error) => return error == Errno::ACCESS && folder.parent().is_some(),
        }
        true
    }

    /// Stops watching a folder and those below it.
    pub fn remove(&mut self, folder: &Path) {
        for (id, _) in self.folders.extract_if(|_, path| path.starts_with(folder)) {
            // It fails if the folder is gone.
            let _ = inotify::remove_watch(&self.queue, id);
        }
    }

    /// Whether nothing has changed since the last time.
    pub fn is_quiet(&self) -> bool {
        ioctl_fionread(&self.queue) == Ok(0)
    }

    /// The paths that have changed since the last time, each with whether it was a folder.
    /// `None` if some are not known.
    pub fn changes(&mut self) -> Option<BTreeMap<PathBuf, bool>> {
        let (mut buffer, mut paths) = ([MaybeUninit::uninit(); 4096], BTreeMap::new());
        let mut events = inotify::Reader::new(&self.queue, &mut buffer);
        for _ in 0..EVENTS {
            let event = match events.next() {
                Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                Err(Errno::AGAIN) => return Some(paths),
                _ => return None,
            };
            let Some(folder) = self.folders.get(&event.wd()) else {
                continue;
            };
            let (path, is_folder) = match event.file_name() {
                Some(name) if name != c".gitignore" => (
                    folder.join(OsStr::from_bytes(name.to_bytes())),
                    event.events().contains(ReadFlags::ISDIR),
                ),
                _ => (folder.clone(), true),
            };
            *paths.entry(path).or_default() |= is_folder;
        }
        None
    }
}
