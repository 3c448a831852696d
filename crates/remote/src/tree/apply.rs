//! Packs the files of some changes, and makes those changes elsewhere.
//!
//! A pack holds, for each file in the order of the paths: its size, the time that it was modified
//! in nanoseconds, and its bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::Dir;
use sha2::{Digest, Sha256};
use skillhost_exec::Handle;
use skillhost_system::{links, modes};

use super::names::on_disk;
use super::scan::set_mode;
use super::{Budget, Changes, Folder, Node};
use crate::fault::Fault;
use crate::id::new_id;

/// In place of the size of a file that has gone since it was listed.
const GONE: u64 = u64::MAX;

#[derive(Default)]
pub(crate) struct Applied {
    /// As they were made: a file may have changed between its scan and its packing.
    pub made: Changes,
    /// Each is a path and the reason.
    pub refused: Vec<String>,
}

/// A temporary file, unless the changes have no file. Only what is `wanted` is read.
pub(crate) fn pack(
    root: &Handle,
    changes: &Changes,
    wanted: impl Fn(&Path) -> bool,
) -> Result<Option<File>, Fault> {
    let is_file = |(_, node): &(_, &Option<Node>)| matches!(node, Some(Node::File { .. }));
    let mut files = changes.iter().filter(is_file).peekable();
    if files.peek().is_none() {
        return Ok(None);
    }
    let mut pack = BufWriter::new(tempfile::tempfile()?);
    for (path, _) in files {
        check_plain(path)?;
        let path = on_disk(path);
        let file = Folder::Workspace.reaches(root.open(&path))?;
        let Some(file) = file.filter(|_| wanted(&path)) else {
            pack.write_all(&[GONE, 0].map(u64::to_be_bytes).concat())?;
            continue;
        };
        let found = file.metadata()?;
        let modified = found.modified()?.duration_since(UNIX_EPOCH);
        let head = [found.len(), modified.unwrap_or_default().as_nanos() as u64];
        pack.write_all(&head.map(u64::to_be_bytes).concat())?;
        if io::copy(&mut file.take(found.len()), &mut pack)? != found.len() {
            return Err(Fault::passing(format!("{path:?} changed as it was sent")));
        }
    }
    Ok(Some(pack.into_inner()?))
}

/// Makes each change at the path that `place` gives for it, if it gives one. A file is replaced in one step.
pub(crate) fn apply(
    root: &Handle,
    changes: Changes,
    pack: Option<File>,
    mut place: impl FnMut(&Path, Option<&Node>) -> io::Result<Option<PathBuf>>,
    limit_mb: u64,
) -> Result<Applied, Fault> {
    let mut budget = Budget::new(root.root(), limit_mb);
    for (path, node) in &changes {
        check_plain(path)?;
        budget.spend(node.as_ref().map_or(0, Node::bytes))?;
    }
    let mut pack: Box<dyn BufRead> = match pack {
        Some(file) => Box::new(BufReader::with_capacity(1 << 17, file)),
        None => Box::new(io::empty()),
    };
    let (removals, others): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| it.1.is_none());
    let mut applied = Applied::default();
    for (path, mut node) in removals.into_iter().rev().chain(others) {
        let (size, modified) = match node {
            Some(Node::File { .. }) => (number(&mut pack)?, number(&mut pack)?),
            _ => (0, 0),
        };
        if size == GONE {
            continue;
        }
        let mut content = (&mut pack).take(size);
        let real = on_disk(&path);
        let made = place(&real, node.as_ref()).and_then(|target| {
            let make = |target: PathBuf| match &mut node {
                None => remove(root, &target),
                Some(node) => put(root, &target, node, &mut content, modified),
            };
            target.map(make).transpose()
        });
        io::copy(&mut content, &mut io::sink())?;
        match made {
            Ok(Some(())) => drop(applied.made.insert(path, node)),
            Ok(None) => {}
            Err(error) => applied.refused.push(format!("{real:?}: {error}")),
        }
    }
    Ok(applied)
}

/// For [`apply`], where nothing else changes the folder.
pub(crate) fn in_place(path: &Path, _: Option<&Node>) -> io::Result<Option<PathBuf>> {
    Ok(Some(path.into()))
}

fn check_plain(path: &str) -> Result<(), Fault> {
    match path.split('/').any(|name| matches!(name, "" | "." | "..")) {
        true => Err(Fault::lasting(format!("{path:?} is not a plain path"))),
        false => Ok(()),
    }
}

fn number(pack: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    pack.read_exact(&mut bytes)?;
    Ok(u64::from_be_bytes(bytes))
}

fn split(path: &Path) -> (&Path, &Path) {
    let name = path.file_name().unwrap_or_default();
    (path.parent().unwrap_or(path), name.as_ref())
}

/// A folder stays if it holds something that the other side never knew.
fn remove(root: &Handle, path: &Path) -> io::Result<()> {
    use io::ErrorKind::{DirectoryNotEmpty, NotFound};
    let (parent, name) = split(path);
    match root.folder(parent).and_then(|dir| remove_in(&dir, name)) {
        Err(error) if matches!(error.kind(), NotFound | DirectoryNotEmpty) => Ok(()),
        removed => removed,
    }
}

fn remove_in(dir: &Dir, name: &Path) -> io::Result<()> {
    match dir.symlink_metadata(name)?.is_dir() {
        true => dir.remove_dir(name),
        false => dir.remove_file(name),
    }
}

fn put(
    root: &Handle,
    path: &Path,
    node: &mut Node,
    content: &mut io::Take<impl BufRead>,
    modified: u64,
) -> io::Result<()> {
    let (parent, name) = split(path);
    let dir = root.create_folder(parent)?;
    let was_folder = dir.symlink_metadata(name).ok().map(|it| it.is_dir());
    if was_folder.is_some_and(|was| was != matches!(node, Node::Folder { .. })) {
        remove_in(&dir, name)?;
    }
    let draft = format!(".skillhost-{}", new_id());
    let drafted = match node {
        Node::Folder { mode } => {
            let made = root.create_folder(path)?;
            return set_mode(
                &made,
                ".".as_ref(),
                &made.dir_metadata()?,
                *mode & 0o777 | 0o700,
            );
        }
        Node::Link(target) => links::create_in(&dir, &on_disk(target), draft.as_ref()),
        Node::LinkFromRoot(rest) => {
            links::create_in(&dir, &root.root().join(on_disk(rest)), draft.as_ref())
        }
        Node::File { hash, bytes, mode } => root.create(&parent.join(&draft), |file| {
            *bytes = content.limit();
            *hash = copy(content, file)?;
            file.set_modified(UNIX_EPOCH + Duration::from_nanos(modified))?;
            modes::set(file, *mode & 0o777)
        }),
    };
    drafted?;
    (dir.rename(&draft, &dir, name)).inspect_err(|_| drop(dir.remove_file(&draft)))
}

/// Gives the hash of what it copied.
fn copy(content: &mut io::Take<impl BufRead>, file: &mut File) -> io::Result<String> {
    let mut hash = Sha256::new();
    while content.limit() > 0 {
        let piece = content.fill_buf()?;
        if piece.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        hash.update(piece);
        file.write_all(piece)?;
        let count = piece.len();
        content.consume(count);
    }
    Ok(format!("{:x}", hash.finalize()))
}
