//! One repo's folder in the cache that Hugging Face's own tools share:
//!
//! ```text
//! models--OWNER--NAME/refs/main               the commit in use
//!                     blobs/ETAG              a file's content
//!                     snapshots/COMMIT/FILE   a link to its blob
//!                     .no_exist/COMMIT/FILE   a file that the commit lacks
//! ```

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, thread};

use skillhost_system::links;

use crate::error::{Error, Result};

pub(super) struct Cache {
    folder: PathBuf,
    lock: PathBuf,
}

impl Cache {
    pub(super) fn new(root: &Path, repo: &str) -> Self {
        let name = format!("models--{}", repo.replace('/', "--"));
        Self {
            folder: root.join(&name),
            lock: root.join(".locks").join(name).join("skillhost.lock"),
        }
    }

    pub(super) fn commit(&self) -> Option<String> {
        let text = fs::read_to_string(self.folder.join("refs/main")).ok()?;
        Some(text.trim().to_owned()).filter(|commit| is_hash(commit))
    }

    pub(super) fn set_commit(&self, commit: &str) -> Result<()> {
        replace(&self.folder.join("refs/main"), |path| {
            fs::write(path, commit)
        })
    }

    pub(super) fn file(&self, commit: &str, name: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(name)
    }

    pub(super) fn blob(&self, etag: &str) -> PathBuf {
        self.folder.join("blobs").join(etag)
    }

    /// Makes a blob the content of a file.
    pub(super) fn link(&self, commit: &str, name: &str, etag: &str) -> Result<()> {
        replace(&self.file(commit, name), |path| {
            let up = "../".repeat(name.split('/').count() + 1);
            let linked = links::create(format!("{up}blobs/{etag}").as_ref(), path);
            // Where there are no links, the standard layout has the content in the snapshot.
            linked.or_else(|_| fs::rename(self.blob(etag), path))
        })
    }

    pub(super) fn is_absent(&self, commit: &str, name: &str) -> bool {
        self.absence(commit, name).is_file()
    }

    pub(super) fn set_absent(&self, commit: &str, name: &str) -> Result<()> {
        replace(&self.absence(commit, name), |path| fs::write(path, ""))
    }

    fn absence(&self, commit: &str, name: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(name)
    }

    /// The right to write, until the file is dropped. Waits for as long as its holder makes
    /// progress, and calls `on_wait` if that takes a while.
    pub(super) fn lock(&self, patience: Duration, on_wait: impl FnOnce()) -> Result<File> {
        create_parent(&self.lock)?;
        let file = File::create(&self.lock).map_err(Error::io(&self.lock))?;
        let started = Instant::now();
        let mut on_wait = Some(on_wait);
        let (mut size, mut since) = (0, started);
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(Error::io(&self.lock)(error)),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(50)),
            }
            if let Some(on_wait) = on_wait.take_if(|_| started.elapsed().as_secs() >= 1) {
                on_wait();
            }
            let now = self.size();
            if now != size {
                (size, since) = (now, Instant::now());
            } else if since.elapsed() > patience {
                return Err(Error::Hub(
                    "another process is downloading it and makes no progress; end that one and try again".into(),
                ));
            }
        }
    }

    fn size(&self) -> u64 {
        let blobs = fs::read_dir(self.folder.join("blobs"))
            .into_iter()
            .flatten()
            .flatten();
        blobs
            .filter_map(|blob| blob.metadata().ok())
            .map(|blob| blob.len())
            .sum()
    }
}

/// Whether this is a commit or a digest, and so safe as a file's name.
pub(super) fn is_hash(text: &str) -> bool {
    (32..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) fn create_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |parent| {
        fs::create_dir_all(parent).map_err(Error::io(parent))
    })
}

/// Readers take no lock, so a file appears whole or not at all.
fn replace(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    create_parent(path)?;
    let staged = path.with_added_extension("new");
    let _ = fs::remove_file(&staged);
    create(&staged)
        .and_then(|()| fs::rename(&staged, path))
        .map_err(Error::io(path))
}
