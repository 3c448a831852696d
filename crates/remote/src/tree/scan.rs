use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Metadata};
use sha2::{Digest, Sha256};
use skillhost_exec::Handle;
use skillhost_system::files::{DirEntryExt, MetadataExt, changed};
use skillhost_system::{Mode, modes};

use super::names::as_text;
use super::{Budget, Node, Tree};
use crate::fault::Fault;

/// A file that changed this recently could change again and keep its times.
const SETTLED: Duration = Duration::from_secs(2);

/// Remembers hashes, so that only the files that changed are read again.
#[derive(Default)]
pub(crate) struct Scanner(HashMap<String, (Stamp, String)>);

/// A file's inode, size and time of change, which no program can set back.
#[derive(PartialEq)]
struct Stamp(u64, u64, Option<SystemTime>);

/// What is scanned.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Folder {
    /// Its links stay as they are, since they are part of its digest.
    Skill,
    Workspace,
    /// A worker's copy of one. What the scan misses is removed from the real workspace, so it opens
    /// up what code has closed, and fails if that does not help.
    Mirror,
}

impl Folder {
    /// `None` for what has gone since it was listed, or is closed to this user.
    pub(super) fn reaches<T>(self, result: io::Result<T>) -> io::Result<Option<T>> {
        use io::ErrorKind::{NotFound, Other, PermissionDenied};
        match result {
            // `Other` is how a handle says that something else has taken the place.
            Err(error) if matches!(error.kind(), NotFound | Other) => Ok(None),
            Err(error) if error.kind() == PermissionDenied && self != Self::Mirror => Ok(None),
            result => result.map(Some),
        }
    }
}

impl Scanner {
    /// All that is `wanted`, but for pipes and devices.
    pub fn scan(
        &mut self,
        root: &Handle,
        kind: Folder,
        wanted: impl Fn(&Path) -> bool,
        limit_mb: u64,
    ) -> Result<Tree, Fault> {
        let now = SystemTime::now();
        let (mut tree, mut hashes) = (Tree::new(), HashMap::new());
        for (real, found) in list(root, kind, wanted, limit_mb)? {
            let path = as_text(&real);
            let hashed = || {
                let changed = changed(&found);
                let stamp = Stamp(found.ino(), found.len(), changed);
                let known = self.0.remove(&path).filter(|known| known.0 == stamp);
                let hash = known.map_or_else(|| hash(root, &real), |known| Ok(known.1))?;
                if changed.is_some_and(|it| it < now - SETTLED) {
                    hashes.insert(path.clone(), (stamp, hash.clone()));
                }
                Ok(hash)
            };
            if let Some(node) = describe(root, kind, &real, &found, hashed)? {
                tree.insert(path, node);
            }
        }
        self.0 = hashes;
        Ok(tree)
    }
}

/// What a scan of a workspace would find at one path.
pub(super) fn look(root: &Handle, path: &Path) -> Option<Node> {
    let found = root.metadata(path).ok()?;
    describe(root, Folder::Workspace, path, &found, || hash(root, path)).ok()?
}

fn describe(
    root: &Handle,
    kind: Folder,
    path: &Path,
    found: &Metadata,
    hash: impl FnOnce() -> io::Result<String>,
) -> io::Result<Option<Node>> {
    let (mode, bytes) = (open_mode(found), found.len());
    Ok(if found.is_dir() {
        Some(Node::Folder { mode })
    } else if found.is_symlink() {
        link_target(root, path).map(|target| match target.strip_prefix(root.root()) {
            Ok(rest) if kind != Folder::Skill => Node::LinkFromRoot(as_text(rest)),
            _ => Node::Link(as_text(&target)),
        })
    } else {
        (kind.reaches(hash())?).map(|hash| Node::File { hash, bytes, mode })
    })
}

/// It reads no file, so a folder that is too large is refused quickly.
fn list(
    root: &Handle,
    kind: Folder,
    wanted: impl Fn(&Path) -> bool,
    limit_mb: u64,
) -> Result<Vec<(PathBuf, Metadata)>, Fault> {
    let mut budget = Budget::new(root.root(), limit_mb);
    let (mut all, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let opened = root
            .folder(&folder)
            .and_then(|dir| Ok((dir.entries()?, dir)));
        let Some((entries, dir)) = kind.reaches(opened)? else {
            continue;
        };
        for entry in entries {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if !wanted(&path) {
                continue;
            }
            let found = kind.reaches(entry.full_metadata())?;
            let Some(found) = found.filter(|it| it.is_dir() || it.is_file() || it.is_symlink())
            else {
                continue;
            };
            if kind == Folder::Mirror {
                kind.reaches(set_mode(
                    &dir,
                    entry.file_name().as_ref(),
                    &found,
                    open_mode(&found),
                ))?;
            }
            budget.spend(if found.is_file() { found.len() } else { 0 })?;
            if found.is_dir() {
                folders.push(path.clone());
            }
            all.push((path, found));
        }
    }
    Ok(all)
}

/// Its mode, with what its owner needs to keep both sides alike.
fn open_mode(found: &Metadata) -> u32 {
    found.mode() & 0o777 | if found.is_dir() { 0o700 } else { 0o400 }
}

/// Leaves a folder's set-group-id and sticky bits as they are.
pub(super) fn set_mode(dir: &Dir, name: &Path, found: &Metadata, mode: u32) -> io::Result<()> {
    match found.mode() & 0o777 == mode {
        true => Ok(()),
        false => modes::set_in(dir, name, found.mode() & 0o3000 | mode),
    }
}

fn link_target(root: &Handle, path: &Path) -> Option<PathBuf> {
    let folder = root.folder(path.parent()?).ok()?;
    folder.read_link_contents(path.file_name()?).ok()
}

fn hash(root: &Handle, path: &Path) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut root.open(path)?, &mut hash)?;
    Ok(format!("{:x}", hash.finalize()))
}
