//! A skill's files, on disk or in memory, behind one set of rules.

mod digest;
mod disk;
mod error;
mod find;
mod memory;
mod mirror;
mod path;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs::FileType,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use error::FileError;
pub(crate) use mirror::mirrored_by;
pub use path::{Refusal, SkillPath};

use crate::{LoadLimits, SkillId, kind::SKILL_FILE};
use disk::Disk;
use memory::Memory;

pub(crate) type Reader = Box<dyn Read + Send>;

pub(crate) struct Files {
    storage: Storage,
    pub limits: Arc<LoadLimits>,
}

enum Storage {
    Disk(Disk),
    Memory(Box<Memory>),
}

impl Files {
    /// `definition` is the name of the `SKILL.md` or `plugin.json` in the canonical `folder`.
    pub fn on_disk(
        folder: &Path,
        definition: &OsStr,
        file_type: FileType,
        limits: Arc<LoadLimits>,
    ) -> Self {
        let storage = Storage::Disk(Disk::new(folder, definition, file_type));
        Self { storage, limits }
    }

    pub fn in_memory(
        files: BTreeMap<SkillPath, Arc<[u8]>>,
        definition: SkillPath,
        limits: Arc<LoadLimits>,
    ) -> Self {
        let storage = Storage::Memory(Box::new(Memory::new(files, definition)));
        Self { storage, limits }
    }

    pub fn folder(&self) -> Option<&Path> {
        match &self.storage {
            Storage::Disk(disk) => Some(&disk.folder),
            Storage::Memory(_) => None,
        }
    }

    /// The `SKILL.md` or `plugin.json`, and its size.
    pub fn open_definition(&self) -> Result<(Reader, u64), FileError> {
        match &self.storage {
            Storage::Disk(disk) => disk.open_definition(),
            Storage::Memory(memory) => memory.open(&memory.definition),
        }
    }

    /// The `SKILL.md` and its size, if that is within the limit.
    pub fn open_skill_file(&self) -> Result<(Reader, u64), FileError> {
        let (reader, size) = self.open_definition()?;
        if size > self.limits.skill_file_bytes {
            return Err(FileError::TooLarge {
                path: SKILL_FILE.to_owned(),
                limit: "skill_file_bytes",
                bytes: self.limits.skill_file_bytes,
            });
        }
        Ok((reader, size))
    }

    pub fn read_skill_file(&self) -> Result<Vec<u8>, FileError> {
        if let Storage::Disk(disk) = &self.storage {
            disk.check_in_place()?;
        }
        let (reader, size) = self.open_skill_file()?;
        let mut bytes = Vec::new();
        let read = reader.take(size).read_to_end(&mut bytes);
        read.map_err(FileError::io(SKILL_FILE))?;
        Ok(bytes)
    }

    /// The regular file inside the skill that `path` leads to, whether listed or not.
    pub fn resolve(&self, path: &SkillPath) -> Result<SkillPath, FileError> {
        match &self.storage {
            Storage::Disk(disk) => disk.resolve(path),
            Storage::Memory(memory) => memory.open(path).map(|_| path.clone()),
        }
    }

    /// Like [`Files::resolve`], but both `path` and what it leads to must be listed.
    fn resolve_listed(&self, path: &SkillPath) -> Result<SkillPath, FileError> {
        let refuse = |reason| FileError::refused(path.as_str(), reason);
        path.check_listed().map_err(refuse)?;
        let real = self.resolve(path)?;
        real.check_listed().map_err(refuse)?;
        Ok(real)
    }

    pub fn list(&self) -> Result<Vec<SkillPath>, FileError> {
        let limit = self.limits.files_per_skill;
        let mut paths = Vec::new();
        match &self.storage {
            Storage::Disk(disk) => {
                disk.for_each_visible(limit, |path, is_link| {
                    if !is_link || path.is_manifest() || self.resolve_listed(&path).is_ok() {
                        paths.push(path);
                    }
                })?;
                disk.remove_manifests(&mut paths);
            }
            Storage::Memory(memory) if memory.files.len() > limit => {
                return Err(FileError::TooManyFiles { limit });
            }
            Storage::Memory(memory) => paths.extend(memory.files.keys().cloned()),
        }
        paths.retain(|path| path.check_listed().is_ok());
        paths.sort_unstable();
        Ok(paths)
    }

    pub fn closed_folders(&self) -> Vec<FileError> {
        match &self.storage {
            Storage::Disk(disk) => disk.closed_folders(self.limits.files_per_skill),
            Storage::Memory(_) => Vec::new(),
        }
    }

    pub fn open(&self, path: &SkillPath) -> Result<Reader, FileError> {
        let real = self.resolve_listed(path)?;
        match &self.storage {
            Storage::Disk(disk) => disk.open(&real),
            Storage::Memory(memory) => Ok(memory.open(&real)?.0),
        }
    }

    pub fn digest(&self, shared: &[PathBuf]) -> Result<String, FileError> {
        match &self.storage {
            Storage::Disk(disk) => digest::of_disk(disk, shared, self.limits.files_per_skill),
            Storage::Memory(memory) => Ok(digest::of_memory(memory)),
        }
    }

    pub fn code_folder(&self, id: &SkillId) -> Result<&Path, FileError> {
        match &self.storage {
            Storage::Disk(disk) => disk.check_in_place().map(|()| &*disk.folder),
            Storage::Memory(memory) => memory.copy_on_disk(id),
        }
    }

    pub fn shared_folders(&self) -> Vec<PathBuf> {
        match &self.storage {
            Storage::Disk(disk) => disk.shared_folders(),
            Storage::Memory(_) => Vec::new(),
        }
    }
}
