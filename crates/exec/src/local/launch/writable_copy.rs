//! A copy of a skill that writes beside itself.
//!
//! The skill can write only its own folder in the copy, and may have put links there. So when the
//! original changes, it is copied to a fresh folder, and what has changed is moved in from there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skillhost_skills::Skill;
use skillhost_system::files::FolderLock;
use skillhost_system::{Mode, links, modes};

use crate::error::{Failure, FolderError};
use crate::handle::Handle;

/// The digest of the original that the copy last followed.
const DIGEST: &str = ".digest";
/// That original's [`Listing`], which tells what the skill has written since.
const LISTING: &str = ".listing.json";

/// By path from the skill's folder, so a folder comes before what it holds.
type Listing = BTreeMap<OsString, Content>;

#[derive(Clone, Deserialize, PartialEq, Serialize)]
enum Content {
    Folder,
    Link(OsString),
    File { hash: String, runnable: bool },
    Special,
}

pub(super) struct WritableCopy {
    /// The skill's folder, beside copies of its shared folders.
    pub folder: PathBuf,
    /// For the user, if the skill and its original have both changed a file.
    pub notice: Option<String>,
}

pub(super) fn of(skill: &Skill, digest: &str, copies: &Path) -> Result<WritableCopy, Failure> {
    let original = skill.code_folder()?;
    let bring_up_to_date = || {
        let turn = FolderLock::open(copies)?;
        turn.lock()?;
        let folder = root_in(copies)?.join(original.file_name().unwrap_or_default());
        let is_current = fs::read(copies.join(DIGEST)).is_ok_and(|it| it == digest.as_bytes());
        let mut renamed = Vec::new();
        if !is_current || !folder.exists() {
            renamed = follow(original, &skill.shared_folders(), digest, &folder, copies)?;
            fs::write(copies.join(DIGEST), digest)?;
        }
        // Closing is not enough while a child that is being started shares the descriptor.
        turn.unlock().map(|()| (folder, renamed))
    };
    let (folder, renamed) = bring_up_to_date().map_err(FolderError::at(copies))?;
    let notice = (!renamed.is_empty()).then(|| {
        format!(
            "{} had written files that its update replaces. They are kept in {} as {renamed:?}.",
            skill.id(),
            folder.display()
        )
    });
    Ok(WritableCopy { folder, notice })
}

/// The one folder that is not hidden, whatever its name.
fn root_in(copies: &Path) -> io::Result<PathBuf> {
    for entry in fs::read_dir(copies)? {
        let entry = entry?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            return Ok(entry.path());
        }
    }
    Ok(copies.join("copy"))
}

/// Gives the new names of what it moved out of the way. After a crash, it can be done again.
fn follow(
    original: &Path,
    shared: &[PathBuf],
    digest: &str,
    folder: &Path,
    copies: &Path,
) -> io::Result<Vec<PathBuf>> {
    if !folder.exists() {
        fs::create_dir_all(folder)?;
        fs::write(copies.join(LISTING), "[]")?;
    }
    let root = split(folder).0;
    for beside in fs::read_dir(root)? {
        let beside = beside?.path();
        if beside != folder {
            fs::remove_dir_all(beside)?;
        }
    }
    for from in shared {
        let name = from.file_name().unwrap_or_default();
        copy(from, &folder.with_file_name(name), copies)?;
    }

    let scratch = tempfile::tempdir_in(copies)?;
    let (fresh, draft) = (scratch.path().join("skill"), scratch.path().join(LISTING));
    copy(original, &fresh, copies)?;
    let fresh = Handle::new(&fresh)?;
    let mut now = Listing::new();
    list(&fresh, Path::new(""), &mut now)?;
    let listed = fs::read(copies.join(LISTING)).unwrap_or_default();
    let before = match serde_json::from_slice::<Vec<_>>(&listed) {
        Ok(listed) => listed.into_iter().collect(),
        // A copy that was stored without a listing is named after its original's digest.
        Err(_) if root.ends_with(digest.replace(':', "-")) => now.clone(),
        // All that differs from the original then counts as written by the skill.
        Err(_) => Listing::new(),
    };
    let renamed = merge(&before, &now, &fresh, &Handle::new(folder)?)?;
    fs::write(&draft, serde_json::to_vec(&Vec::from_iter(now))?)?;
    fs::rename(draft, copies.join(LISTING))?;
    Ok(renamed)
}

/// Makes in `copy` the changes from `before` to `now`, and destroys nothing that the skill wrote.
fn merge(
    before: &Listing,
    now: &Listing,
    fresh: &Handle,
    copy: &Handle,
) -> io::Result<Vec<PathBuf>> {
    for (path, old) in before.iter().rev() {
        let (parent, name) = split(path.as_ref());
        if now.get(path) != Some(old)
            && let Ok(dir) = copy.folder(parent)
            && content(copy, path.as_ref()).is_ok_and(|it| it == *old)
        {
            // A folder stays if the skill has put something in it.
            let _ = dir.remove_file(name).or_else(|_| dir.remove_dir(name));
        }
    }
    let mut renamed = Vec::new();
    for (path, new) in now {
        if *new != Content::Folder && before.get(path) == Some(new) {
            continue;
        }
        let (path, (parent, name)) = (Path::new(path), split(path.as_ref()));
        let dir = copy.folder(parent)?;
        match content(copy, path) {
            Ok(present) if present == *new => continue,
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            _ => renamed.push(parent.join(set_aside(&dir, name)?)),
        }
        match new {
            Content::Folder => dir.create_dir(name)?,
            _ => fresh.folder(parent)?.rename(name, &dir, name)?,
        }
    }
    Ok(renamed)
}

fn set_aside(dir: &Dir, name: &Path) -> io::Result<PathBuf> {
    let aside = name.with_added_extension(format!("before-update-{:08x}", fastrand::u32(..)));
    dir.rename(name, dir, &aside).map(|()| aside)
}

fn list(root: &Handle, folder: &Path, listing: &mut Listing) -> io::Result<()> {
    for entry in root.folder(folder)?.entries()? {
        let path = folder.join(entry?.file_name());
        let found = content(root, &path)?;
        if found == Content::Folder {
            list(root, &path, listing)?;
        }
        listing.insert(path.into(), found);
    }
    Ok(())
}

fn content(root: &Handle, path: &Path) -> io::Result<Content> {
    let (found, (parent, name)) = (root.metadata(path)?, split(path));
    Ok(if found.is_dir() {
        Content::Folder
    } else if found.is_symlink() {
        Content::Link(root.folder(parent)?.read_link_contents(name)?.into())
    } else if found.is_file() {
        let mut hash = Sha256::new();
        io::copy(&mut root.open(path)?, &mut hash)?;
        let runnable = found.mode() & 0o100 != 0;
        let hash = format!("{:x}", hash.finalize());
        Content::File { hash, runnable }
    } else {
        Content::Special
    })
}

fn split(path: &Path) -> (&Path, &Path) {
    let name = path.file_name().unwrap_or_default();
    (path.parent().unwrap_or(path), name.as_ref())
}

/// Links stay links. Like the digest, a copy leaves out `.git`.
fn copy(from: &Path, to: &Path, copies: &Path) -> io::Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), to.join(entry.file_name()), entry.file_type()?);
        // The state folder may lie inside the skill.
        if entry.file_name() == ".git" || copies.starts_with(&from) {
            continue;
        }
        if kind.is_dir() {
            copy(&from, &to, copies)?;
        } else if kind.is_file() {
            let (mut original, mut copied) = (File::open(&from)?, File::create_new(&to)?);
            io::copy(&mut original, &mut copied)?;
            modes::set(&copied, original.metadata()?.mode() & 0o777 | 0o600)?;
        } else if kind.is_symlink() {
            links::create(&fs::read_link(&from)?, &to)?;
        }
    }
    Ok(())
}
