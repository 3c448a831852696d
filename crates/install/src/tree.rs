//! The one place where files from a source are written: within a folder, and within limits.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use skillhost_skills::LoadLimits;
use skillhost_system::paths::is_plain_name;
use skillhost_system::{links, modes};

use crate::InstallError;
use crate::error::{Result, refused};

/// The longest path that a system takes.
const LINK_BYTES: u64 = 4096;

pub(crate) struct Tree<'a> {
    root: &'a Path,
    limits: &'a LoadLimits,
    bytes: u64,
    entries: usize,
    folders: HashSet<PathBuf>,
    /// Made last, so that nothing is written through one.
    links: Vec<Link>,
}

pub(crate) struct Link {
    pub name: String,
    pub target: String,
}

impl<'a> Tree<'a> {
    pub fn new(root: &'a Path, limits: &'a LoadLimits) -> Result<Self> {
        fs::create_dir_all(root).map_err(InstallError::io(root))?;
        Ok(Self {
            root,
            limits,
            bytes: 0,
            entries: 0,
            folders: HashSet::new(),
            links: Vec::new(),
        })
    }

    pub fn folder(&mut self, name: &str) -> Result<()> {
        let name = contained(name)?;
        name.map_or(Ok(()), |name| self.make_folders(Path::new(&name)))
    }

    /// `size` is only a claim, which lets a large file be refused at once.
    pub fn file(&mut self, name: &str, mode: u32, size: u64, content: impl Read) -> Result<()> {
        let Some(name) = self.admit(name)? else {
            return Ok(());
        };
        let room = self.limits.unpacked_bytes - self.bytes;
        if size > room {
            return Err(too_large(self.limits));
        }
        let write = || {
            let mut file = File::create_new(self.root.join(&name))?;
            let written = io::copy(&mut content.take(room.saturating_add(1)), &mut file)?;
            // No set-id bit, nothing that everyone may change, and readable by its owner.
            modes::set(&file, mode & 0o775 | 0o400)?;
            Ok(written)
        };
        match write().map_err(unwritable(&name))? {
            written if written > room => return Err(too_large(self.limits)),
            written => self.bytes += written,
        }
        Ok(())
    }

    pub fn link(&mut self, name: &str, target: impl Read) -> Result<()> {
        if let Some(name) = self.admit(name)? {
            let target = io::read_to_string(target.take(LINK_BYTES)).map_err(unwritable(&name))?;
            self.links.push(Link { name, target });
        }
        Ok(())
    }

    /// Makes the links that lead into an `allowed` entry of the root, and returns the others.
    pub fn finish(self, allowed: impl Fn(&str) -> bool) -> Result<Vec<Link>> {
        let stays = |link: &Link| link.top_of_target().is_some_and(&allowed);
        let (inside, escaping): (Vec<_>, _) = self.links.into_iter().partition(stays);
        for Link { name, target } in inside {
            links::create(target.as_ref(), &self.root.join(&name)).map_err(unwritable(&name))?;
        }
        Ok(escaping)
    }

    fn admit(&mut self, name: &str) -> Result<Option<String>> {
        let name = contained(name)?;
        if let Some(parent) = name.as_deref().and_then(|it| Path::new(it).parent()) {
            self.count()?;
            self.make_folders(parent)?;
        }
        Ok(name)
    }

    fn make_folders(&mut self, folder: &Path) -> Result<()> {
        let is_new = |it: &&Path| *it != Path::new("") && !self.folders.contains(*it);
        let new: Vec<_> = folder.ancestors().take_while(is_new).collect();
        for folder in new.into_iter().rev() {
            self.count()?;
            fs::create_dir(self.root.join(folder))
                .map_err(unwritable(&folder.to_string_lossy()))?;
            self.folders.insert(folder.into());
        }
        Ok(())
    }

    fn count(&mut self) -> Result<()> {
        self.entries += 1;
        match self.entries > self.limits.unpacked_files {
            true => Err(too_many(self.limits)),
            false => Ok(()),
        }
    }
}

impl Link {
    /// The entry of the root that it leads into; empty for the root itself.
    pub fn top_of_target(&self) -> Option<&str> {
        Some(self.destination()?.first().copied().unwrap_or_default())
    }

    /// The path in the root that it leads to.
    pub fn destination(&self) -> Option<Vec<&str>> {
        let is_plain = |part: &str| part == ".." || is_plain_name(part.as_ref());
        if self.target.is_empty()
            || self.target.starts_with('/')
            || !parts(&self.target).all(is_plain)
        {
            return None;
        }
        let mut place: Vec<_> = self.name.split('/').collect();
        place.pop();
        let mut parts = parts(&self.target).peekable();
        while parts.next_if_eq(&"..").is_some() {
            place.pop()?;
        }
        place.extend(parts);
        // A later `..` starts from wherever another link leads.
        (!place.contains(&"..")).then_some(place)
    }

    pub fn refusal(&self) -> InstallError {
        let Self { name, target } = self;
        refused!("the link {name:?} leads out of the skill, to {target:?}. Replace it with a copy")
    }
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

/// `None` for the root, and for `.git`, whose hooks and config are commands.
fn contained(name: &str) -> Result<Option<String>> {
    let parts: Vec<_> = parts(name).collect();
    let has_drive = matches!(name.as_bytes(), [_, b':', b'/', ..]);
    if name.starts_with('/') || has_drive || parts.contains(&"..") {
        return Err(refused!(
            "the source holds the path {name:?}, which leads out of its folder"
        ));
    }
    if !parts.iter().all(|part| is_plain_name(part.as_ref())) {
        return Err(refused!(
            "the source holds the path {name:?}, which no file can have on this system"
        ));
    }
    let skipped = parts.is_empty() || parts.iter().any(|it| it.eq_ignore_ascii_case(".git"));
    Ok((!skipped).then(|| parts.join("/")))
}

fn unwritable(name: &str) -> impl FnOnce(io::Error) -> InstallError {
    move |error| match error.kind() {
        io::ErrorKind::AlreadyExists => refused!("the source holds {name:?} twice"),
        _ => refused!("cannot unpack {name:?}: {error}"),
    }
}

pub(crate) fn not_a_file(name: &str) -> InstallError {
    refused!(
        "{name:?} is a hard link, device or pipe; a skill holds only files, folders and symbolic links"
    )
}

pub(crate) fn not_utf8(name: &str) -> InstallError {
    refused!("the name {name:?} is not UTF-8; rename the file")
}

pub(crate) fn too_large(limits: &LoadLimits) -> InstallError {
    let limit = limits.unpacked_bytes;
    refused!("the source is larger than {limit} bytes (`unpacked_bytes` in [load_limits])")
}

pub(crate) fn too_many(limits: &LoadLimits) -> InstallError {
    let limit = limits.unpacked_files;
    refused!(
        "the source has more than {limit} files and folders (`unpacked_files` in [load_limits])"
    )
}
