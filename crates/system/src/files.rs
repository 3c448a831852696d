//! Opening, telling apart, locking and replacing files and folders.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::Path;
use std::time::SystemTime;

pub use cap_fs_ext::{DirEntryExt, MetadataExt};
use cap_std::fs::{Dir, Metadata};

#[cfg(unix)]
const CAREFULLY: i32 = libc::O_NONBLOCK | libc::O_NOFOLLOW | libc::O_NOCTTY;
#[cfg(windows)]
const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;
#[cfg(windows)]
const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
#[cfg(windows)]
const CAREFULLY: u32 = FILE_FLAG_OPEN_REPARSE_POINT;

#[cfg(unix)]
use std::os::unix::fs::OpenOptionsExt;
#[cfg(windows)]
use std::os::windows::fs::OpenOptionsExt;

/// Opens for reading. It neither waits on a pipe nor follows a link that was put there since a check.
pub fn open_carefully(path: &Path) -> io::Result<File> {
    File::options()
        .read(true)
        .custom_flags(CAREFULLY)
        .open(path)
}

/// The same for a path in a folder.
pub fn open_carefully_in(folder: &Dir, path: &Path) -> io::Result<cap_std::fs::File> {
    let mut options = cap_std::fs::OpenOptions::new();
    cap_std::fs::OpenOptionsExt::custom_flags(&mut options, CAREFULLY);
    folder.open_with(path, options.read(true))
}

/// Metadata that can answer [`MetadataExt`], for which Windows needs the file open.
pub fn full_metadata(path: &Path) -> io::Result<Metadata> {
    cfg_select! {
        unix => std::fs::metadata(path).map(Metadata::from_just_metadata),
        windows => opened_metadata(path, 0),
    }
}

/// The same, of a link itself.
pub fn full_link_metadata(path: &Path) -> io::Result<Metadata> {
    cfg_select! {
        unix => std::fs::symlink_metadata(path).map(Metadata::from_just_metadata),
        windows => opened_metadata(path, FILE_FLAG_OPEN_REPARSE_POINT),
    }
}

#[cfg(windows)]
fn opened_metadata(path: &Path, flags: u32) -> io::Result<Metadata> {
    let flags = flags | FILE_FLAG_BACKUP_SEMANTICS;
    Metadata::from_file(
        &File::options()
            .access_mode(0)
            .custom_flags(flags)
            .open(path)?,
    )
}

/// When a file last changed in any way. Only on Windows can a program set this back.
pub fn changed(file: &Metadata) -> Option<SystemTime> {
    cfg_select! {
        unix => {
            use cap_std::fs::MetadataExt;
            let age = std::time::Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH.checked_add(age)
        }
        windows => Some(file.modified().ok()?.into_std()),
    }
}

/// Swaps two paths in one step, where the system and the file system can.
#[cfg_attr(windows, allow(unused_variables))]
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    cfg_select! {
        unix => {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
        }
        windows => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Waits until a folder's entries are on the disk. Windows has no such call.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    match cfg!(unix) {
        true => File::open(folder)?.sync_all(),
        false => Ok(()),
    }
}

/// A file whose locks stand for a folder's. Windows cannot lock a folder, so there it is a
/// temporary file with the folder's number for a name.
pub struct FolderLock {
    file: File,
    #[cfg(windows)]
    _removal: tempfile::TempPath,
}

impl FolderLock {
    /// It is not locked yet.
    #[cfg(unix)]
    pub fn open(folder: &Path) -> io::Result<Self> {
        File::open(folder).map(|file| Self { file })
    }

    /// It is not locked yet.
    #[cfg(windows)]
    pub fn open(folder: &Path) -> io::Result<Self> {
        // Without leave to delete it, so that the removal succeeds only for its last holder.
        const SHARE_READ_AND_WRITE: u32 = 3;
        let found = full_metadata(folder)?;
        // Not `TEMP`, which need not be the same for all of a user's programs.
        let all = dirs::data_local_dir()
            .ok_or(io::ErrorKind::NotFound)?
            .join("Temp");
        std::fs::create_dir_all(&all)?;
        let path = all.join(format!(
            "skillhost-{:x}-{:x}.lock",
            found.dev(),
            found.ino()
        ));
        let mut options = File::options();
        options
            .write(true)
            .create(true)
            .share_mode(SHARE_READ_AND_WRITE);
        Ok(Self {
            file: options.open(&path)?,
            _removal: tempfile::TempPath::try_from_path(path)?,
        })
    }
}

impl Deref for FolderLock {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}
