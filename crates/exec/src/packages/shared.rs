//! One copy on disk of each file that several skills' packages have.
//!
//! Only the host writes here, and it names a file by its content. Skill code gets its packages
//! read-only. So no skill's package can change another's.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};
use skillhost_system::Mode;
use skillhost_system::files::{MetadataExt, full_link_metadata};
use walkdir::WalkDir;

/// Makes each file of a finished environment a hard link to its copy in `shared`.
pub(super) fn share(environment: &Path, shared: &Path) {
    for file in files(environment) {
        // A file that cannot be shared stays as it is.
        let _ = share_file(file.path(), shared);
    }
}

fn share_file(file: &Path, shared: &Path) -> io::Result<()> {
    let (mut opened, mut hash) = (File::open(file)?, Sha256::new());
    io::copy(&mut opened, &mut hash)?;
    let mode = opened.metadata()?.mode() & 0o777;
    let copy = shared.join(format!("{:x}-{mode:o}", hash.finalize()));
    if fs::hard_link(file, &copy).is_ok() {
        return Ok(());
    }
    let draft = file.with_added_extension("shared");
    fs::hard_link(copy, &draft)?;
    fs::rename(&draft, file)?;
    // Nothing is renamed if both are the same file already.
    fs::remove_file(draft)
}

/// Removes the copies that no environment has any more.
pub(super) fn sweep(shared: &Path) {
    for file in files(shared) {
        if full_link_metadata(file.path()).is_ok_and(|found| found.nlink() == 1) {
            let _ = fs::remove_file(file.path());
        }
    }
}

fn files(folder: &Path) -> Vec<walkdir::DirEntry> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|it| it.file_type().is_file()).collect()
}
