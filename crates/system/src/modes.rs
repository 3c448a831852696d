//! Who may read, write and run a file.
//!
//! Windows has no modes. A new file there gets the rights of its folder, which under the user's
//! profile are the user's alone.
#![cfg_attr(windows, allow(unused_variables, unused_mut))]

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use cap_std::fs::Dir;

/// Whether a file can be marked as a program.
pub const HAS_RUN_BITS: bool = cfg!(unix);

/// The mode in a file's metadata.
pub trait Mode {
    /// Its permission bits. On Windows they are those of an ordinary file or folder.
    fn mode(&self) -> u32;

    /// Whether it has a run bit.
    fn is_runnable(&self) -> bool {
        self.mode() & 0o111 != 0
    }
}

impl Mode for fs::Metadata {
    fn mode(&self) -> u32 {
        cfg_select! {
            unix => MetadataExt::mode(self) & 0o7777,
            windows => ordinary(self.is_dir()),
        }
    }
}

impl Mode for cap_std::fs::Metadata {
    fn mode(&self) -> u32 {
        cfg_select! {
            unix => cap_std::fs::MetadataExt::mode(self) & 0o7777,
            windows => ordinary(self.is_dir()),
        }
    }
}

#[cfg(windows)]
fn ordinary(is_folder: bool) -> u32 {
    if is_folder { 0o755 } else { 0o644 }
}

/// Gives an open file this mode.
pub fn set(file: &File, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    file.set_permissions(PermissionsExt::from_mode(mode))?;
    Ok(())
}

/// Gives a path in a folder this mode.
pub fn set_in(folder: &Dir, path: &Path, mode: u32) -> io::Result<()> {
    #[cfg(unix)]
    folder.set_permissions(path, cap_std::fs::PermissionsExt::from_mode(mode))?;
    Ok(())
}

/// Gives a file the owner and the permissions of one that it will replace.
pub fn take_over(file: &File, old: &fs::Metadata) -> io::Result<()> {
    #[cfg(unix)]
    if let new = file.metadata()?
        && (new.uid(), new.gid()) != (old.uid(), old.gid())
    {
        std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()))?;
    }
    file.set_permissions(old.permissions())
}

/// Options for writing a file that gets this mode if it is new.
pub fn writing(mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    options.mode(mode);
    options
}

/// Makes a folder, and those above it, so that only the user can open them.
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(folder)
}

/// For temporary files and folders with this mode.
pub fn temporary<'a, 'b>(mode: u32) -> tempfile::Builder<'a, 'b> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(PermissionsExt::from_mode(mode));
    builder
}

/// Whether the user may make files in a folder.
pub fn is_writable(folder: &Path) -> bool {
    cfg_select! {
        unix => rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok(),
        windows => tempfile::tempfile_in(folder).is_ok(),
    }
}

/// A number that is the same for paths of one owner. On Windows all count as the user's but a
/// drive's root, where anyone can make a folder.
pub fn owner(path: &Path) -> Option<u32> {
    let found = path.metadata().ok()?;
    cfg_select! {
        unix => Some(found.uid()),
        windows => path.parent().map(|_| 0),
    }
}
