//! A worker's own folder, and the folders in it that last only while they are used.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use skillhost_exec::folders::remove;
use skillhost_system::RealPath;
use skillhost_system::modes::create_private_folder;
use skillhost_system::process::machine_name;

use crate::fault::Fault;
use crate::id::new_id;

pub(super) const SKILLS: &str = "skills";
pub(super) const WORKSPACES: &str = "workspaces";
/// A worker starts without these, and removes them when it ends. Skills' data stays.
const CACHES: [&str; 3] = [SKILLS, WORKSPACES, "packages"];

/// Locked, since each worker has its own data folders and caches.
pub(super) struct Folder {
    pub name: String,
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn claim(parent: &Path, name: Option<&str>) -> Result<Self, Fault> {
        let unusable = |error| Fault::lasting(format!("cannot use {}: {error}", parent.display()));
        let Some(name) = name else {
            let machine = machine_name();
            let numbered =
                |n: u32| Self::lock(parent.join(n.to_string()), format!("{machine}-{n}"));
            let free = (1..).find_map(|number| numbered(number).transpose());
            return free.expect("the range has no end").map_err(unusable);
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !(1..=64).contains(&name.len()) || name.starts_with('.') || !name.chars().all(is_plain) {
            return Err(Fault::lasting(format!(
                "{name:?} cannot name a worker; use up to 64 letters, digits, `-`, `_` and `.`"
            )));
        }
        let locked = Self::lock(parent.join(name), name.into()).map_err(unusable)?;
        locked.ok_or_else(|| {
            Fault::lasting(format!(
                "a worker named {name} runs here already; give this one another name"
            ))
        })
    }

    fn lock(path: PathBuf, name: String) -> io::Result<Option<Self>> {
        create_private_folder(&path)?;
        let _lock = File::create(path.join("lock"))?;
        match _lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let path = path.real()?;
        let folder = Self { name, path, _lock };
        folder.clear();
        Ok(Some(folder))
    }

    fn clear(&self) {
        for cache in CACHES {
            remove(&self.path.join(cache));
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.clear();
    }
}

/// A folder that is removed, off the async threads, when this is dropped.
pub(super) struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let path = parent.join(new_id());
        create_private_folder(&path)?;
        Ok(Self(path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(move || remove(&path))),
            Err(_) => remove(&path),
        }
    }
}

/// The bytes of the files under a folder.
pub(super) fn size(path: &Path) -> u64 {
    let (mut bytes, mut folders) = (0, vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.metadata() {
                Ok(found) if found.is_dir() => folders.push(entry.path()),
                found => bytes += found.map_or(0, |found| found.len()),
            }
        }
    }
    bytes
}
