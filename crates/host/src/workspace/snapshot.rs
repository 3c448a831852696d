//! The state of a workspace's files. An update looks only where a watch has seen a change, or
//! everywhere if there is no watch or it has missed something.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::mem;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::Metadata;
use skillhost_exec::Handle;
use skillhost_exec::guards::Guarded;
use skillhost_system::Watch;
use skillhost_system::files::{MetadataExt, changed};

use super::walk::{self, Entry, Step};

/// The coarsest file times in use, those of FAT.
const TICK: Duration = Duration::from_secs(2);
/// A command with one call walks twice, and would gain nothing from a watch.
const WALKS_UNWATCHED: usize = 2;
/// Each changed folder has its `.gitignore` files read again, so many are quicker in one walk.
const CHANGED_FOLDERS: usize = 100;

/// Ordered by bytes, which is quicker than by a path's parts.
type Files = BTreeMap<OsString, Stamp>;

#[derive(Default)]
pub(crate) struct Snapshot {
    files: Files,
    taken: Option<SystemTime>,
    watch: Option<Watch>,
    walks: usize,
    /// The system has too few watches. To try again would take them from other programs each time.
    is_unwatchable: bool,
}

#[derive(Default)]
pub(super) struct Difference {
    pub changed: Vec<PathBuf>,
    pub gone: Vec<PathBuf>,
}

impl Snapshot {
    /// Whether it is plain that nothing has changed. This is so quick that it needs no thread.
    pub fn confirm(&mut self, handle: &Handle) -> bool {
        let now = SystemTime::now();
        let holds = match &self.watch {
            Some(watch) => watch.is_quiet(),
            None => self.files.is_empty() && handle.is_empty(),
        };
        if holds {
            self.taken = Some(now);
        }
        holds
    }

    /// Takes in one file as it is now, so that it will not count as changed.
    pub(super) fn note(&mut self, path: &Path, handle: &Handle) {
        if let Ok(found) = handle.metadata(path) {
            self.files.insert(path.into(), Stamp::of(&found));
        }
    }

    pub(super) fn update(&mut self, handle: &Handle, guarded: &Guarded) -> Difference {
        let taken = self.taken.replace(SystemTime::now());
        let mut before = Files::new();
        let after = (self.look_at_changes(handle, guarded, &mut before))
            .unwrap_or_else(|| self.look_everywhere(handle, guarded, &mut before));
        let mut difference = Difference::default();
        for (path, stamp) in after {
            let differs = match before.remove(&path) {
                Some(earlier) => earlier != stamp,
                // An old file can come into view, as when a `.gitignore` changes.
                None => (stamp.touched.zip(taken)).is_none_or(|(time, taken)| time >= taken - TICK),
            };
            difference.changed.extend(differs.then(|| (&path).into()));
            self.files.insert(path, stamp);
        }
        difference.gone.extend(before.into_keys().map(Into::into));
        difference
    }

    /// The files at the places that have changed. What was known of those places moves to `before`.
    fn look_at_changes(
        &mut self,
        handle: &Handle,
        guarded: &Guarded,
        before: &mut Files,
    ) -> Option<Files> {
        let watch = self.watch.as_mut()?;
        let mut changes: Vec<_> = watch.changes()?.into_iter().collect();
        changes.dedup_by(|(path, _), (above, _)| path.starts_with(above));
        let (folders, files): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| it.1);
        // A whole walk has a limit, which also bounds what is kept.
        if folders.len() > CHANGED_FOLDERS || self.files.len() > 2 * walk::ENTRIES {
            return None;
        }
        let mut after = Files::new();
        for (path, _) in files {
            before.extend(self.files.remove_entry(path.as_os_str()));
            match handle.metadata(&path) {
                Ok(found) if !found.is_file() || walk::omits(handle, guarded, &path) => {}
                // It has changed under its other names too.
                Ok(found) if found.nlink() > 1 => return None,
                Ok(found) => drop(after.insert(path.into(), Stamp::of(&found))),
                Err(_) => {}
            }
        }
        // All go before any is added, since a folder that was moved keeps its watch.
        for (folder, _) in &folders {
            watch.remove(folder);
            let alike = self.files.range(OsString::from(folder)..).map(|it| it.0);
            let start = folder.as_os_str().as_encoded_bytes();
            let alike = alike.take_while(|path| path.as_encoded_bytes().starts_with(start));
            let inside = alike.filter(|path| Path::new(path).starts_with(folder));
            for path in inside.cloned().collect::<Vec<_>>() {
                before.extend(self.files.remove_entry(&path));
            }
        }
        for (folder, _) in &folders {
            let (parent, name) = folder.parent().zip(folder.file_name())?;
            let visit = |entry| self.visit(handle, entry, &mut after);
            walk::walk_again(handle, guarded, parent, name, visit).ok()?;
        }
        Some(after)
    }

    fn look_everywhere(&mut self, handle: &Handle, guarded: &Guarded, before: &mut Files) -> Files {
        before.append(&mut mem::take(&mut self.files));
        (self.watch, self.walks) = (None, self.walks + 1);
        if self.walks > WALKS_UNWATCHED && !self.is_unwatchable {
            self.watch = Watch::new();
        }
        let (top, mut after) = (Path::new(""), Files::new());
        self.watch_folder(handle, top);
        // A workspace that cannot be listed has nothing to report.
        let _ = walk::walk(handle, guarded, top, |it| {
            self.visit(handle, it, &mut after)
        });
        after
    }

    fn visit(&mut self, handle: &Handle, entry: Entry, files: &mut Files) -> Step {
        if entry.metadata.is_file() {
            files.insert(entry.path.into(), Stamp::of(&entry.metadata));
            return Step::Pass;
        }
        // Results often go to an ignored `out/` or `dist/`; what lies deeper is a build's own.
        if !entry.metadata.is_dir() || entry.in_ignored || entry.path.ends_with("__pycache__") {
            return Step::Pass;
        }
        // Before it is listed, so that no change falls between the two.
        self.watch_folder(handle, &entry.path);
        Step::Enter
    }

    fn watch_folder(&mut self, handle: &Handle, folder: &Path) {
        self.is_unwatchable |= self
            .watch
            .take_if(|it| !it.add(handle.folder(folder).ok(), folder))
            .is_some();
    }
}

/// What changes when a file does.
#[derive(PartialEq)]
pub(crate) struct Stamp {
    pub bytes: u64,
    modified: Option<SystemTime>,
    /// Unlike `modified`, no program can set this back.
    touched: Option<SystemTime>,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            bytes: file.len(),
            modified: file.modified().ok().map(|time| time.into_std()),
            touched: changed(file),
        }
    }
}
