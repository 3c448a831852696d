//! Files held in memory.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Cursor},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use skillhost_system::RealPath;
use skillhost_system::modes;
use tempfile::TempDir;

use super::{FileError, Reader, SkillPath};
use crate::SkillId;

pub(super) struct Memory {
    pub files: BTreeMap<SkillPath, Arc<[u8]>>,
    pub definition: SkillPath,
    copy: OnceLock<(TempDir, PathBuf)>,
}

impl Memory {
    pub fn new(files: BTreeMap<SkillPath, Arc<[u8]>>, definition: SkillPath) -> Self {
        Self {
            files,
            definition,
            copy: OnceLock::new(),
        }
    }

    pub fn open(&self, path: &SkillPath) -> Result<(Reader, u64), FileError> {
        let bytes = self.files.get(path);
        let bytes = bytes.ok_or_else(|| FileError::not_found(path))?;
        Ok((Box::new(Cursor::new(bytes.clone())), bytes.len() as u64))
    }

    pub fn copy_on_disk(&self, id: &SkillId) -> Result<&Path, FileError> {
        if let Some((_, folder)) = self.copy.get() {
            return Ok(folder);
        }
        let copy = self.write_copy(id);
        let copy = copy.map_err(FileError::io(std::env::temp_dir()))?;
        // If another thread was faster, this copy is dropped and so removed.
        Ok(&self.copy.get_or_init(|| copy).1)
    }

    /// The copy sits one level down, so that no stranger's folder is its sibling.
    fn write_copy(&self, id: &SkillId) -> io::Result<(TempDir, PathBuf)> {
        let parent = modes::temporary(0o700)
            .prefix("skillhost-skill-")
            .tempdir()?;
        let folder = parent.path().real()?.join(id.as_str());
        for (path, bytes) in &self.files {
            fs::create_dir_all(folder.join(path.split().0))?;
            fs::write(folder.join(path), bytes)?;
        }
        Ok((parent, folder))
    }
}
