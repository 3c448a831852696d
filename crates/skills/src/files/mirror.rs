//! Dotfile managers make real folders in which each file is a link into one other folder.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use skillhost_system::RealPath;

use super::disk::{open_folder, walk};
use super::path::is_hidden;

/// The folder that `folder` mirrors, link by link, if it has more than its `definition`.
///
/// That gives a skill no more than a link to the other folder would.
pub(crate) fn mirrored_by(folder: &Path, definition: &OsStr) -> Option<PathBuf> {
    let target = folder.join(definition).real().ok()?;
    let other = target
        .parent()
        .filter(|it| *it != folder && target.ends_with(definition))?;
    let mut links = 0;
    for entry in walk(&open_folder(folder).ok()?, |name| {
        is_hidden(name) || name == "__pycache__"
    }) {
        let (path, _) = entry.ok()?;
        // A manager can leave the link to a file that was deleted.
        let Ok(real) = folder.join(&path).real() else {
            continue;
        };
        if other.join(&path).real().ok()? != real {
            return None;
        }
        links += 1;
    }
    (links > 1).then(|| other.into())
}
