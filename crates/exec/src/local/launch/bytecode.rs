//! Python runs cached bytecode in place of its source, and no lockfile or audit vouches for that.

use std::path::{Path, PathBuf};

use skillhost_sandbox::Command;
use skillhost_system::paths::NULL_DEVICE;
use walkdir::WalkDir;

use crate::machine::Variables;

/// Keeps a command from the `__pycache__` folders in these folders.
pub(in crate::local) fn hide<P: AsRef<Path>>(
    command: &mut Command,
    folders: impl IntoIterator<Item = P>,
) {
    let caches: Vec<_> = folders
        .into_iter()
        .flat_map(|it| caches_in(it.as_ref()))
        .collect();
    if command.unconfined && !caches.is_empty() {
        // This makes Python compile its own library too, so it is only for where nothing can be hidden.
        command.set("PYTHONPYCACHEPREFIX", NULL_DEVICE);
    }
    command.access.hidden.extend(caches);
}

fn caches_in(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).into_iter();
    let entries = entries.filter_entry(|it| it.file_type().is_dir() && it.file_name() != ".git");
    let caches = entries
        .flatten()
        .filter(|it| it.file_name() == "__pycache__");
    caches.map(walkdir::DirEntry::into_path).collect()
}
