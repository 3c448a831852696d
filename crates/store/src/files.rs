//! Files and folders that only their owner can read.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::Path;

use skillhost_system::modes;

/// Opens a file that exists only to be locked, making it and its folder if need be.
pub(crate) fn lock_file(path: &Path) -> io::Result<File> {
    make_folder_for(path)?;
    private_file().create(true).open(path)
}

pub(crate) fn make_folder_for(file: &Path) -> io::Result<&Path> {
    let folder = file.parent().unwrap_or(Path::new(""));
    modes::create_private_folder(folder).map(|()| folder)
}

pub(crate) fn private_file() -> OpenOptions {
    modes::writing(0o600)
}
