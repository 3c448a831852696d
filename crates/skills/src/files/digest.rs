//! One hash over all that a skill can load.
//!
//! Digests are stored, so this encoding must never change. Each entry adds its path's length
//! (eight bytes, big-endian), its path, one tag byte and the SHA-256 of its content. The skill's
//! own entries come first, then each shared folder's as `../NAME/PATH`, in the order of their bytes.

use std::{
    ffi::OsStr,
    io::{self, Read},
    path::{Path, PathBuf},
};

use cap_std::fs::{Dir, FileType};
use sha2::{Digest, Sha256};
use skillhost_system::Mode;

use super::{
    FileError,
    disk::{Disk, open_folder, open_regular, walk},
    memory::Memory,
};

const FILE: u8 = b'f';
const RUNNABLE_FILE: u8 = b'x';
const LINK: u8 = b'l';
const SPECIAL: u8 = b's';
/// The content of a `SKILL.md` or `plugin.json` that is a link, since that may lead outside.
const LINKED_DEFINITION: u8 = b'd';

#[derive(Default)]
struct Entries(Sha256);

impl Entries {
    fn add(&mut self, path: &[u8], tag: u8, content: Sha256) {
        self.0.update((path.len() as u64).to_be_bytes());
        self.0.update(path);
        self.0.update([tag]);
        self.0.update(content.finalize());
    }

    fn finish(self) -> String {
        format!("sha256:{:x}", self.0.finalize())
    }
}

pub(super) fn of_memory(memory: &Memory) -> String {
    let mut entries = Entries::default();
    for (path, bytes) in &memory.files {
        let path = path.as_str();
        if !path.split('/').any(|part| is_git(OsStr::new(part))) {
            entries.add(path.as_bytes(), FILE, Sha256::new_with_prefix(bytes));
        }
    }
    entries.finish()
}

pub(super) fn of_disk(disk: &Disk, shared: &[PathBuf], limit: usize) -> Result<String, FileError> {
    let mut entries = Entries::default();
    let mut count = 0;
    let mut add_folder = |folder: Dir, prefix: &Path| {
        let mut found = Vec::new();
        for entry in walk(&folder, is_git) {
            let (path, file_type) = entry?;
            count += 1;
            if count > limit {
                return Err(FileError::TooManyFiles { limit });
            }
            found.push((portable(&prefix.join(&path)), path, file_type));
        }
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, path, file_type) in found {
            let (tag, content) = hash_entry(&folder, &path, file_type)?;
            entries.add(&name, tag, content);
        }
        Ok(())
    };
    add_folder(disk.handle()?, Path::new(""))?;
    for shared in shared {
        let prefix = Path::new("..").join(shared.file_name().unwrap_or_default());
        add_folder(open_folder(shared)?, &prefix)?;
    }
    if disk.definition.is_absolute() {
        let content = hash(disk.open_definition()?.0, &disk.definition)?;
        entries.add(b"", LINKED_DEFINITION, content);
    }
    Ok(entries.finish())
}

fn hash_entry(folder: &Dir, path: &Path, file_type: FileType) -> Result<(u8, Sha256), FileError> {
    if file_type.is_symlink() {
        let target = folder.read_link_contents(path);
        let target = target.map_err(FileError::io(path))?.into_os_string();
        return Ok((LINK, Sha256::new_with_prefix(target.as_encoded_bytes())));
    }
    if !file_type.is_file() {
        return Ok((SPECIAL, Sha256::new()));
    }
    let file = open_regular(folder, path)?;
    let runnable = file.metadata().map_err(FileError::io(path))?.is_runnable();
    let tag = if runnable { RUNNABLE_FILE } else { FILE };
    Ok((tag, hash(file, path)?))
}

fn hash(mut reader: impl Read, path: &Path) -> Result<Sha256, FileError> {
    let mut content = Sha256::new();
    io::copy(&mut reader, &mut content).map_err(FileError::io(path))?;
    Ok(content)
}

fn portable(path: &Path) -> Vec<u8> {
    let parts: Vec<&[u8]> = path.iter().map(OsStr::as_encoded_bytes).collect();
    parts.join(&b'/')
}

fn is_git(name: &OsStr) -> bool {
    name == ".git"
}
