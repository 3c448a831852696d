//! Symbolic links, which Windows lets a user make only in Developer Mode.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

/// Makes `link` lead to `target`.
#[cfg(unix)]
pub fn create(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes `link` lead to `target`.
#[cfg(windows)]
pub fn create(target: &Path, link: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;
    // A link whose target has `/` in it leads nowhere.
    let target = PathBuf::from_iter(target.components());
    let made = match link.with_file_name(&target).is_dir() {
        true => symlink_dir(target, link),
        false => symlink_file(target, link),
    };
    made.map_err(|error| match error.raw_os_error() {
        Some(ERROR_PRIVILEGE_NOT_HELD) => {
            io::Error::other("it is a link, and Windows makes those only in Developer Mode")
        }
        _ => error,
    })
}

/// The same in a folder. On Windows the target has to lie in that folder.
pub fn create_in(folder: &Dir, target: &Path, link: &Path) -> io::Result<()> {
    cfg_select! {
        unix => folder.symlink_contents(target, link),
        windows => cap_fs_ext::DirExt::symlink(folder, target, link),
    }
}

/// Makes a pointer where nothing is yet. That is a link for our own use, which is never followed
/// by the system, and so on Windows is a file that holds the path.
pub fn point(pointer: &Path, target: &Path) -> io::Result<()> {
    match cfg!(unix) {
        true => create(target, pointer),
        false => fs::File::create_new(pointer)?.write_all(target.as_os_str().as_encoded_bytes()),
    }
}

/// Where a pointer leads.
pub fn pointed(pointer: &Path) -> io::Result<PathBuf> {
    match cfg!(unix) {
        true => fs::read_link(pointer),
        false => fs::read_to_string(pointer).map(PathBuf::from),
    }
}
