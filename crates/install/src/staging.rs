//! The folder in which a run prepares its work.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use skillhost_system::RealPath;
use skillhost_system::modes;

use crate::error::Result;
use crate::journal::JOURNAL;
use crate::{InstallError, Place, Shelf};

/// No search for skills enters a folder of this name, even one that starts at the project.
const UNSEARCHED: &str = "node_modules";

pub(crate) struct Staging {
    folder: PathBuf,
    /// Each run has its own, since the git of a killed one may still be writing.
    run: Option<PathBuf>,
    used: usize,
}

impl Staging {
    pub fn new(place: &Place, shelf: Shelf) -> Self {
        Self {
            folder: place.staging(shelf),
            run: None,
            used: 0,
        }
    }

    /// The folders of runs that were killed.
    pub fn leftovers(&self) -> Vec<PathBuf> {
        let runs = fs::read_dir(self.folder.join(UNSEARCHED))
            .into_iter()
            .flatten();
        let runs = runs.flatten().map(|entry| entry.path());
        runs.filter(|run| is_real(run)).collect()
    }

    pub fn run(&mut self) -> Result<PathBuf> {
        if let Some(run) = &self.run {
            return Ok(run.clone());
        }
        let create = || {
            let runs = self.folder.join(UNSEARCHED);
            // The project may have brought links under these names.
            let _ = fs::remove_dir_all(&self.folder);
            fs::create_dir_all(&self.folder)?;
            if !is_real(&self.folder) {
                return Err(io::Error::other("it is a link; remove it"));
            }
            fs::create_dir_all(&runs)?;
            let ignore = fs::File::create_new(self.folder.join(".gitignore"));
            let _ = ignore.and_then(|mut file| io::Write::write_all(&mut file, b"*\n"));
            let run = modes::temporary(0o700).prefix("run-").tempdir_in(runs)?;
            run.keep().real()
        };
        let run = create().map_err(InstallError::io(&self.folder))?;
        Ok(self.run.insert(run).clone())
    }

    /// A new, empty folder.
    pub fn fresh(&mut self) -> Result<PathBuf> {
        self.used += 1;
        let folder = self.run()?.join(self.used.to_string());
        fs::create_dir(&folder).map_err(InstallError::io(&folder))?;
        Ok(folder)
    }
}

impl Drop for Staging {
    /// What cannot be removed now is tried again by the next run.
    fn drop(&mut self) {
        let is_unfinished = |run: &PathBuf| run.join(JOURNAL).exists();
        if !self.leftovers().iter().any(is_unfinished)
            && fs::remove_dir_all(&self.folder).is_ok()
            && let Some(parent) = self
                .folder
                .parent()
                .filter(|it| it.ends_with(".agents") || it.ends_with(".skillhost"))
        {
            // This fails unless a failed first install left it empty.
            let _ = fs::remove_dir(parent);
        }
    }
}

fn is_real(path: &Path) -> bool {
    path.real().is_ok_and(|real| real == path)
}
