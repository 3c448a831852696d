//! The folder that a conversation's skills may read and write.

mod inputs;
mod produced;
mod retention;
mod snapshot;
mod walk;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use skillhost_exec::guards::Guarded;
use skillhost_exec::{FolderError, Handle, folders};

pub(crate) use inputs::{Input, Source};
pub use produced::FileMark;
pub(crate) use produced::Ledger;
use produced::Produced;
use retention::InUse;
pub(crate) use retention::Sweeper;
use snapshot::Snapshot;
pub(crate) use snapshot::Stamp;
pub(crate) use walk::{Entry, Step, walk};

/// It is made, and the inputs are copied in, when it is first needed.
#[derive(Default)]
pub(crate) struct Workspace {
    pub named: Option<PathBuf>,
    /// A fresh workspace from an earlier part of the conversation.
    pub earlier: Option<PathBuf>,
    pub given: Vec<PathBuf>,
    pub produced: Produced,
    pub has_attachments: AtomicBool,
    pub is_settled: tokio::sync::Mutex<bool>,
    /// The user's own folder, once they have agreed. It takes the place of a fresh one.
    moved: OnceLock<Opened>,
    opening: Mutex<()>,
    opened: OnceLock<Opened>,
}

pub(crate) struct Opened {
    pub handle: Handle,
    pub inputs: Vec<Input>,
    pub fresh: bool,
    _in_use: Option<InUse>,
}

impl Workspace {
    /// Whether the user brought files or a folder to work on.
    pub fn is_chosen(&self) -> bool {
        self.named.is_some()
            || !self.given.is_empty()
            || self.has_attachments.load(Ordering::Relaxed)
    }

    pub fn current(&self) -> Option<&Opened> {
        self.moved.get().or(self.opened.get())
    }

    pub async fn move_to(&self, folder: &Path) -> Result<(), FolderError> {
        let opened = Opened {
            handle: Handle::new(folder).map_err(FolderError::at(folder))?,
            inputs: Vec::new(),
            fresh: false,
            _in_use: None,
        };
        let mut ledger = self.produced.ledger().await;
        (ledger.snapshot, ledger.code_has_run) = (Snapshot::default(), false);
        drop(self.moved.set(opened));
        Ok(())
    }

    pub fn open(
        &self,
        make_fresh: impl FnOnce() -> Result<PathBuf, FolderError>,
        guard: impl FnOnce(&Opened) -> Guarded,
    ) -> Result<&Opened, FolderError> {
        let _alone = self.opening.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(opened) = self.current() {
            return Ok(opened);
        }
        // Nothing is made unless every input can be read.
        for path in &self.given {
            Source::open(path).map_err(FolderError::at(path))?;
        }
        let root = match self.named.as_ref().or(self.earlier.as_ref()) {
            Some(folder) => folders::create(folder)?,
            None => make_fresh()?,
        };
        let mut opened = Opened {
            handle: Handle::new(&root).map_err(FolderError::at(&root))?,
            inputs: Vec::new(),
            fresh: self.named.is_none(),
            _in_use: (self.named.is_none().then(|| InUse::mark(&root))).flatten(),
        };
        if !self.given.is_empty() {
            let guarded = guard(&opened);
            for path in &self.given {
                let input = Input::bring(path, &opened.handle, &guarded);
                let input = input.map_err(FolderError::at(path))?;
                if !opened.inputs.contains(&input) {
                    opened.inputs.push(input);
                }
            }
        }
        Ok(self.opened.get_or_init(|| opened))
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        if self.fresh {
            inputs::remove_if_alone(&self.inputs, &self.handle);
            // Fails, as it should, if the conversation left files.
            let _ = fs::remove_dir(self.handle.root());
        }
    }
}

/// A path on one line, quoted if it could pass for more than one.
pub(crate) fn file_name(path: &Path) -> String {
    let name = path.to_string_lossy();
    if name.contains(char::is_control) {
        return serde_json::Value::from(name).to_string();
    }
    name.into_owned()
}
