//! Copies the user's files into a workspace.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use skillhost_exec::Handle;
use skillhost_exec::guards::{Guarded, Protection};
use skillhost_system::RealPath;
use skillhost_system::{Mode, modes};

use super::snapshot::Stamp;

/// Names tried for one copy: `data.csv`, `data-2.csv` and so on.
const NAMES: usize = 1000;

/// An open regular file, anywhere on the machine.
pub(crate) struct Source {
    pub real_path: PathBuf,
    pub metadata: Metadata,
    file: File,
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        let real_path = path.real()?;
        // From the top and past no link, so that the open file is the one at the real path.
        let top = Handle::new(real_path.ancestors().last().unwrap_or(&real_path))?;
        let file = top.open(&top.relative(&real_path).unwrap_or_default())?;
        Ok(Self {
            metadata: file.metadata()?,
            real_path,
            file,
        })
    }

    /// Copies it under `name` or, if another file has that, a numbered one, which is returned.
    pub fn copy_as(&self, name: &Path, into: &Handle, guarded: &Guarded) -> io::Result<PathBuf> {
        // A key file that the user gives is to be read, so it needs a name that is not guarded.
        let plain = name.with_added_extension("txt");
        let is_key = |name: &Path| guarded.of(&into.root().join(name)) == Protection::Secret;
        let name = if is_key(&numbered(name, 2)) {
            &plain
        } else {
            name
        };
        for name in (1..=NAMES).map(|number| numbered(name, number)) {
            if guarded.of(&into.root().join(&name)) != Protection::Open {
                continue;
            }
            match self.copy_to(&name, into) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    let why = format!("copying it to {}: {error}", into.root().display());
                    return Err(io::Error::new(error.kind(), why));
                }
                Err(_)
                    if !into
                        .open(&name)
                        .and_then(|it| self.equals(it))
                        .unwrap_or(false) => {}
                _ => return Ok(name),
            }
        }
        Err(io::Error::other(
            "the workspace is read-only or has no free name for it",
        ))
    }

    /// Copies it, unless something is at `path`.
    pub fn copy_to(&self, path: &Path, into: &Handle) -> io::Result<()> {
        into.create(path, |copy| {
            // A private file stays private, and the copy can be edited. Some file systems have no modes.
            let _ = modes::set(copy, self.metadata.mode() & 0o755 | 0o600);
            io::copy(&mut self.content()?, copy)?;
            // An edit then shows, even within one tick of the clock.
            copy.set_modified(self.metadata.modified()?)
        })
    }

    /// No more than it held when it was opened.
    fn content(&self) -> io::Result<io::Take<&File>> {
        (&self.file).rewind()?;
        Ok((&self.file).take(self.metadata.len()))
    }

    fn equals(&self, mut other: File) -> io::Result<bool> {
        if other.metadata()?.len() != self.metadata.len() {
            return Ok(false);
        }
        let (mut ours, mut theirs) = (BufReader::new(self.content()?), Vec::new());
        while let piece @ [_, ..] = ours.fill_buf()? {
            theirs.resize(piece.len(), 0);
            other.read_exact(&mut theirs)?;
            if piece != theirs {
                return Ok(false);
            }
            ours.consume(theirs.len());
        }
        Ok(true)
    }
}

fn numbered(name: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return name.to_owned();
    }
    let (prefix, name) = (
        name.file_prefix().unwrap_or_default(),
        name.to_string_lossy(),
    );
    let prefix = prefix.to_string_lossy();
    let extensions = name.strip_prefix(&*prefix).unwrap_or_default();
    format!("{prefix}-{number}{extensions}").into()
}

/// A file that the user gave, in the workspace.
#[derive(PartialEq)]
pub(crate) struct Input {
    pub path: PathBuf,
    stamp: Stamp,
}

impl Input {
    pub fn bring(given: &Path, into: &Handle, guarded: &Guarded) -> io::Result<Self> {
        let source = Source::open(given)?;
        let path = match into.relative(&source.real_path) {
            Some(inside) if guarded.of(&source.real_path) != Protection::Secret => inside,
            _ => source.copy_as(
                given.file_name().unwrap_or_default().as_ref(),
                into,
                guarded,
            )?,
        };
        let stamp = Stamp::of(&into.metadata(&path)?);
        Ok(Self { path, stamp })
    }
}

/// Empties a fresh workspace that holds nothing but unchanged copies.
pub(super) fn remove_if_alone(inputs: &[Input], handle: &Handle) -> Option<()> {
    let dir = handle.folder(Path::new("")).ok()?;
    for entry in dir.entries().ok()? {
        let entry = entry.ok()?;
        let found = Input {
            path: entry.file_name().into(),
            stamp: Stamp::of(&entry.metadata().ok()?),
        };
        inputs.contains(&found).then_some(())?;
    }
    for input in inputs {
        let _ = dir.remove_file(&input.path);
    }
    Some(())
}
