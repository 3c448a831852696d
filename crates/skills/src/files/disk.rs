//! Files in a folder that may change at any time.

use std::{
    collections::HashSet,
    ffi::OsStr,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, File, FileType},
};
use skillhost_system::RealPath;
use skillhost_system::files::{MetadataExt, full_metadata, open_carefully, open_carefully_in};

use super::{FileError, Reader, Refusal, SkillPath, path::is_hidden};

pub(super) struct Disk {
    pub folder: PathBuf,
    /// The `SKILL.md` or `plugin.json`: its name or, for a link, where that led at load.
    pub definition: PathBuf,
    definition_is_special: bool,
}

impl Disk {
    pub fn new(folder: &Path, name: &OsStr, file_type: fs::FileType) -> Self {
        let (definition, is_file) = if file_type.is_symlink() {
            let link = folder.join(name);
            // A broken link is left for opening to report.
            match link.real() {
                Ok(target) => (target, link.is_file()),
                Err(_) => (folder.join(fs::read_link(&link).unwrap_or(link)), true),
            }
        } else {
            (name.into(), file_type.is_file())
        };
        Self {
            folder: folder.to_owned(),
            definition,
            definition_is_special: !is_file,
        }
    }

    pub fn open_definition(&self) -> Result<(Reader, u64), FileError> {
        let name = &self.definition;
        let not_a_file = || FileError::refused(&name.to_string_lossy(), Refusal::NotAFile);
        if self.definition_is_special {
            return Err(not_a_file());
        }
        let file = open_carefully(&self.folder.join(name));
        let file = file.map_err(FileError::io(name))?;
        let metadata = file.metadata().map_err(FileError::io(name))?;
        if !metadata.is_file() {
            return Err(not_a_file());
        }
        Ok((Box::new(file), metadata.len()))
    }

    /// Refuses a skill whose folder has been swapped for a link since it was loaded.
    pub fn check_in_place(&self) -> Result<(), FileError> {
        let real = self.folder.real();
        if real.map_err(FileError::io(&self.folder))? == self.folder {
            return Ok(());
        }
        let folder = self.folder.to_string_lossy();
        Err(FileError::refused(&folder, Refusal::LinkLeadsOut))
    }

    pub fn handle(&self) -> Result<Dir, FileError> {
        let handle = open_folder(&self.folder)?;
        self.check_in_place()?;
        Ok(handle)
    }

    pub fn resolve(&self, path: &SkillPath) -> Result<SkillPath, FileError> {
        let refuse = |reason| FileError::refused(path.as_str(), reason);
        let real = self.folder.join(path).real();
        let real = real.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => {
                FileError::not_found(path)
            }
            _ => FileError::io(path)(error),
        })?;
        let inside = real.strip_prefix(&self.folder);
        let inside = inside.map_err(|_| refuse(Refusal::LinkLeadsOut))?;
        let metadata = fs::metadata(&real).map_err(FileError::io(path))?;
        if metadata.is_dir() {
            Err(FileError::not_found(path))
        } else if metadata.is_file() {
            SkillPath::from_disk(inside).ok_or_else(|| refuse(Refusal::Malformed))
        } else {
            Err(refuse(Refusal::NotAFile))
        }
    }

    /// Opens a resolved path through the folder's handle, which no later swap can lead out of.
    pub fn open(&self, real: &SkillPath) -> Result<Reader, FileError> {
        let handle = self.handle()?;
        let file = open_regular(&handle, real.as_ref())?;
        if is_manifest(&handle, &file) {
            return Err(FileError::refused(real.as_str(), Refusal::Manifest));
        }
        Ok(Box::new(file))
    }

    /// Visits the files and links that are not hidden, saying which are links.
    pub fn for_each_visible(
        &self,
        limit: usize,
        mut visit: impl FnMut(SkillPath, bool),
    ) -> Result<(), FileError> {
        for (count, entry) in walk(&self.handle()?, is_hidden).enumerate() {
            if count >= limit {
                return Err(FileError::TooManyFiles { limit });
            }
            // One closed subfolder must not hide the rest of the skill.
            let Ok((path, file_type)) = entry else {
                continue;
            };
            if let Some(path) = SkillPath::from_disk(&path)
                && (file_type.is_file() || file_type.is_symlink())
            {
                visit(path, file_type.is_symlink());
            }
        }
        Ok(())
    }

    /// Why some subfolders are missing from a listing.
    pub fn closed_folders(&self, limit: usize) -> Vec<FileError> {
        let entries = |handle| {
            walk(&handle, is_hidden)
                .take(limit)
                .filter_map(Result::err)
                .collect()
        };
        self.handle().map(entries).unwrap_or_default()
    }

    /// Removes every `plugin.json` among `paths`, and every other name that one of them has.
    pub fn remove_manifests(&self, paths: &mut Vec<SkillPath>) {
        let identity = |path: &SkillPath| {
            let metadata = full_metadata(&self.folder.join(path)).ok()?;
            Some((metadata.dev(), metadata.ino()))
        };
        let manifests = paths.iter().filter(|path| path.is_manifest());
        let manifests: HashSet<_> = manifests.filter_map(identity).collect();
        if !manifests.is_empty() {
            paths.retain(|path| identity(path).is_none_or(|file| !manifests.contains(&file)));
        }
    }

    /// What one folder of the skill holds. Each path has yet to be resolved.
    pub fn paths_in(&self, folder: &str) -> Vec<SkillPath> {
        let entries = fs::read_dir(self.folder.join(folder)).into_iter().flatten();
        let paths = entries
            .flatten()
            .map(|e| Path::new(folder).join(e.file_name()));
        paths.filter_map(|p| SkillPath::from_disk(&p)).collect()
    }

    /// Whether a resolved path lies where `references` leads, if that is a link.
    pub fn is_in_linked_references(&self, real: &SkillPath) -> bool {
        let file = self.folder.join(real);
        let mut paths = self.paths_in("").into_iter();
        paths.any(|path| {
            let target = || self.folder.join(&path).real();
            path.as_str().eq_ignore_ascii_case("references")
                && target().is_ok_and(|t| t.starts_with(&self.folder) && file.starts_with(t))
        })
    }

    pub fn shared_folders(&self) -> Vec<PathBuf> {
        let siblings = self.folder.parent().and_then(|p| fs::read_dir(p).ok());
        let mut folders: Vec<PathBuf> = (siblings.into_iter().flatten().flatten())
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"_"))
            .filter(|entry| entry.file_type().is_ok_and(|file_type| file_type.is_dir()))
            .map(|entry| entry.path())
            .filter(|folder| *folder != self.folder)
            .collect();
        folders.sort_unstable();
        folders
    }
}

pub(super) fn open_folder(folder: &Path) -> Result<Dir, FileError> {
    Dir::open_ambient_dir(folder, ambient_authority()).map_err(FileError::io(folder))
}

pub(super) fn open_regular(folder: &Dir, path: &Path) -> Result<File, FileError> {
    let file = open_carefully_in(folder, path);
    let file = file.map_err(FileError::io(path))?;
    if file.metadata().map_err(FileError::io(path))?.is_file() {
        return Ok(file);
    }
    let path = path.to_string_lossy();
    Err(FileError::refused(&path, Refusal::NotAFile))
}

/// A hard link, or the target of a linked `plugin.json`, is the manifest under another name.
fn is_manifest(folder: &Dir, file: &File) -> bool {
    match (folder.metadata(crate::kind::MANIFEST_FILE), file.metadata()) {
        (Ok(a), Ok(b)) => (a.dev(), a.ino()) == (b.dev(), b.ino()),
        _ => false,
    }
}

/// Everything under `root` but the folders themselves, in no order. Links are not followed.
pub(super) fn walk(
    root: &Dir,
    skip: fn(&OsStr) -> bool,
) -> impl Iterator<Item = Result<(PathBuf, FileType), FileError>> {
    let mut folders = vec![PathBuf::new()];
    let mut current: Option<(PathBuf, cap_std::fs::ReadDir)> = None;
    std::iter::from_fn(move || {
        loop {
            let Some((folder, entries)) = &mut current else {
                let folder = folders.pop()?;
                match root.read_dir(Path::new(".").join(&folder)) {
                    Ok(entries) => current = Some((folder, entries)),
                    Err(error) => return Some(Err(FileError::io(folder)(error))),
                }
                continue;
            };
            let describe = |entry: cap_std::fs::DirEntry| -> io::Result<_> {
                let file_type = match entry.file_type()? {
                    // Some file systems leave the type out of their listings.
                    unknown if unknown == FileType::unknown() => entry.metadata()?.file_type(),
                    known => known,
                };
                Ok((entry.file_name(), file_type))
            };
            match entries.next().map(|entry| entry.and_then(describe)) {
                None => current = None,
                Some(Err(error)) => return Some(Err(FileError::io(&*folder)(error))),
                Some(Ok((name, _))) if skip(&name) => {}
                Some(Ok((name, kind))) if kind.is_dir() => folders.push(folder.join(name)),
                Some(Ok((name, kind))) => return Some(Ok((folder.join(name), kind))),
            }
        }
    })
}
