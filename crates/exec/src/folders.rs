//! The folders that are kept for skills.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::sync::OnceLock;

use cap_std::fs::Dir;
use sha2::{Digest, Sha256};
use skillhost_system::RealPath;
use skillhost_system::files::FolderLock;
use skillhost_system::modes::{self, create_private_folder};
use tempfile::TempDir;

use crate::error::FolderError;
use crate::owner::Owner;

pub struct Folders {
    state_dir: Option<PathBuf>,
    /// A worker's part of the state folder, in which it keeps all that is its own.
    worker_dir: Option<PathBuf>,
    /// Another host's state folder, whose packages this one uses.
    packages_from: Option<PathBuf>,
    temporary: OnceLock<TempDir>,
    /// Holds the temporary files of its conversations, and is locked while this lives.
    scratch: OnceLock<(Removed, FolderLock)>,
}

impl Folders {
    pub fn new(
        state_dir: Option<PathBuf>,
        worker_dir: Option<PathBuf>,
        packages_from: Option<PathBuf>,
    ) -> Self {
        Self {
            state_dir,
            worker_dir,
            packages_from,
            temporary: OnceLock::new(),
            scratch: OnceLock::new(),
        }
    }

    pub fn state_dir(&self) -> Option<&Path> {
        self.state_dir.as_deref()
    }

    /// A skill's `STORAGE_DIR`.
    pub fn data(&self, owner: &Owner) -> Result<PathBuf, FolderError> {
        self.of_skill("data", owner)
    }

    /// Where a skill's writable copy is kept. The skill cannot write this folder itself.
    pub fn copies(&self, owner: &Owner) -> Result<PathBuf, FolderError> {
        self.of_skill("copies", owner)
    }

    /// A skill's `~/.cache`.
    pub fn cache(&self, owner: &Owner) -> Result<PathBuf, FolderError> {
        self.of_skill("caches", owner)
    }

    /// Holds all skills' packages, and what they share.
    pub fn all_packages(&self) -> Result<PathBuf, FolderError> {
        let root = self.packages_from.as_deref();
        Ok(root.map_or_else(|| self.root(), Ok)?.join("packages"))
    }

    /// Where a skill's packages are, if it has any. All scopes share them.
    pub fn packages(&self, skill: &str, location: &str) -> Result<PathBuf, FolderError> {
        let name = name_of(&Owner::new("", skill, location));
        Ok(self.all_packages()?.join(name))
    }

    /// A new folder with an empty `home` and `tmp`.
    pub fn scratch(&self) -> Result<Removed, FolderError> {
        let parent = match self.scratch.get() {
            Some((parent, _)) => parent,
            None => {
                let all = create(&self.root()?.join("scratch"))?;
                let claimed = claim_in(&all).map_err(FolderError::at(all))?;
                &self.scratch.get_or_init(|| claimed).0
            }
        };
        let folder = Removed(private_temp_dir("", &parent.0)?.keep());
        for part in ["home", "tmp"].map(|name| folder.0.join(name)) {
            create_private_folder(&part).map_err(FolderError::at(part))?;
        }
        Ok(folder)
    }

    /// The real path of the folder that holds all skills' data.
    pub fn real_root(&self) -> Result<PathBuf, FolderError> {
        create(self.state_dir().map_or_else(|| self.root(), Ok)?)
    }

    /// A new folder for what a removed skill leaves behind.
    pub fn removed(&self, owner: &Owner) -> Result<PathBuf, FolderError> {
        Ok(private_temp_dir("", &self.of_skill("removed", owner)?)?.keep())
    }

    fn of_skill(&self, kind: &str, owner: &Owner) -> Result<PathBuf, FolderError> {
        create(&self.path_of(kind, owner)?)
    }

    /// Where a skill's folder of this kind is, if it has one.
    pub fn path_of(&self, kind: &str, owner: &Owner) -> Result<PathBuf, FolderError> {
        Ok(self.root()?.join(kind).join(name_of(owner)))
    }

    /// A folder that holds these files, named by their content so that versions do not mix.
    pub fn support(&self, files: &[(&str, &str)]) -> Result<PathBuf, FolderError> {
        let contents: Vec<_> = files.iter().map(|(_, content)| *content).collect();
        let folder = create(&self.root()?.join("support").join(fingerprint(&contents)))?;
        for (name, content) in files.iter().filter(|(name, _)| !folder.join(name).exists()) {
            let write = || -> io::Result<()> {
                let mut file = tempfile::NamedTempFile::new_in(&folder)?;
                file.write_all(content.as_bytes())?;
                Ok(file.persist(folder.join(name)).map(drop)?)
            };
            write().map_err(FolderError::at(&folder))?;
        }
        Ok(folder)
    }

    pub fn fresh_workspace(&self) -> Result<PathBuf, FolderError> {
        let parent = match &self.state_dir {
            Some(state) => create(&state.join("workspaces"))?,
            None => std::env::temp_dir(),
        };
        let fresh = private_temp_dir("workspace-", &parent)?.keep();
        fresh.real().map_err(FolderError::at(fresh))
    }

    fn root(&self) -> Result<&Path, FolderError> {
        if let Some(folder) = (self.worker_dir.as_deref())
            .or(self.state_dir())
            .or(self.temporary.get().map(TempDir::path))
        {
            return Ok(folder);
        }
        let fresh = private_temp_dir("skillhost-", &std::env::temp_dir())?;
        Ok(self.temporary.get_or_init(|| fresh).path())
    }
}

/// Makes and locks a folder in `all`, and removes those whose hosts were killed.
fn claim_in(all: &Path) -> io::Result<(Removed, FolderLock)> {
    // Else a folder could be found between its making and its locking.
    let alone = FolderLock::open(all)?;
    alone.lock()?;
    let is_left = |path: &PathBuf| FolderLock::open(path).is_ok_and(|it| it.try_lock().is_ok());
    let found = fs::read_dir(all)?.flatten().map(|entry| entry.path());
    let left: Vec<_> = found.filter(is_left).map(Removed).collect();
    let folder = Removed(tempfile::Builder::new().prefix("").tempdir_in(all)?.keep());
    let lock = FolderLock::open(&folder.0)?;
    lock.lock()?;
    drop((alone, left));
    Ok((folder, lock))
}

/// Makes a folder that only the user can open, and returns its real path.
pub fn create(folder: &Path) -> Result<PathBuf, FolderError> {
    let made = create_private_folder(folder);
    made.and_then(|()| folder.real())
        .map_err(FolderError::at(folder))
}

fn private_temp_dir(prefix: &str, parent: &Path) -> Result<TempDir, FolderError> {
    modes::temporary(0o700)
        .prefix(prefix)
        .tempdir_in(parent)
        .map_err(FolderError::at(parent))
}

/// A folder that is removed when this is dropped.
pub struct Removed(pub PathBuf);

impl Drop for Removed {
    fn drop(&mut self) {
        remove(&self.0);
    }
}

/// Removes as much as it can of a folder that skill code has had.
pub fn remove(path: &Path) {
    if fs::remove_dir_all(path).is_ok() {
        return;
    }
    let Ok(root) = Dir::open_ambient_dir(path, cap_std::ambient_authority()) else {
        return;
    };
    // Some tools, such as Go, leave folders that their owner may not write.
    let mut folders = vec![PathBuf::from(".")];
    while let Some(folder) = folders.pop() {
        let _ = modes::set_in(&root, &folder, 0o700);
        let entries = root.read_dir(&folder).into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_dir()));
        folders.extend(inner.map(|entry| folder.join(entry.file_name())));
    }
    let _ = fs::remove_dir_all(path);
}

/// Resolves the links in as much of the path as exists.
pub fn real(path: &Path) -> PathBuf {
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved = path.ancestors().find_map(|existing| {
        let mut real = existing.real().ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    });
    resolved.unwrap_or(path)
}

/// Whether the user's home folder is at or inside `path`.
pub fn holds_home(path: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.real().ok());
    let real = real(path);
    real.parent().is_none() || home.is_some_and(|home| home.starts_with(real))
}

/// `~/x` as a shell reads it.
pub fn expand_home(path: &str) -> String {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).display().to_string(),
        (None, Some(home)) if path == "~" => home.display().to_string(),
        _ => path.into(),
    }
}

fn name_of(owner: &Owner) -> String {
    let readable: String = owner
        .skill
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
        .take(64)
        .collect();
    format!(
        "{readable}-{}",
        fingerprint(&[&owner.scope, &owner.skill, &owner.location])
    )
}

fn fingerprint(parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    format!("{:.32x}", hash.finalize())
}
