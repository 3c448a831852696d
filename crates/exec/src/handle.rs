//! Opens files in a folder that untrusted code can change at any moment.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use skillhost_system::paths::is_plain_name;
use skillhost_system::{Mode, modes};

/// An open folder. Its methods take paths from [`Handle::relative`], and follow no link in them.
pub struct Handle {
    root: PathBuf,
    dir: Dir,
}

impl Handle {
    /// `root` is a real path.
    pub fn new(root: &Path) -> io::Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            dir: Dir::open_ambient_dir(root, ambient_authority())?,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The plain names that lead from the root to `path`, if it lies inside.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let mut whole = PathBuf::new();
        for part in self.root.join(path).components() {
            match part {
                Component::ParentDir => drop(whole.pop()),
                part => whole.push(part),
            }
        }
        let inside = whole.strip_prefix(&self.root).ok()?;
        inside.iter().all(is_plain_name).then(|| inside.to_owned())
    }

    pub fn folder(&self, path: &Path) -> io::Result<Dir> {
        path.iter()
            .try_fold(self.dir.try_clone()?, |dir, name| enter(&dir, name))
    }

    pub fn is_empty(&self) -> bool {
        (self.dir.entries()).is_ok_and(|mut entries| entries.next().is_none())
    }

    pub fn create_folder(&self, path: &Path) -> io::Result<Dir> {
        path.iter().try_fold(self.dir.try_clone()?, |dir, name| {
            match dir.create_dir(name) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                _ => enter(&dir, name),
            }
        })
    }

    pub fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let (parent, name) = split(path)?;
        self.folder(parent)?.symlink_metadata(name)
    }

    /// Opens a regular file for reading.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let (parent, name) = split(path)?;
        let dir = self.folder(parent)?;
        // Opening a device can have effects, so look first. Look again, since it may be swapped.
        check_regular(&dir.symlink_metadata(name)?)?;
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = dir.open_with(name, &options)?;
        check_regular(&file.metadata()?)?;
        Ok(file.into_std())
    }

    /// The start of a text file, or nothing if it cannot be read.
    pub fn head(&self, path: &Path, limit: u64) -> String {
        let mut bytes = Vec::new();
        let _ = (self.open(path)).and_then(|file| file.take(limit).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Makes a file where nothing is yet, and leaves none if `fill` fails.
    pub fn create(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let (parent, name) = split(path)?;
        create_in(&self.create_folder(parent)?, name, fill)
    }

    /// Makes or replaces a file in one step, keeping its mode.
    pub fn replace(&self, path: &Path, mut content: impl Read) -> io::Result<()> {
        let (parent, name) = split(path)?;
        let dir = self.create_folder(parent)?;
        let existing = dir.symlink_metadata(name).ok();
        existing.as_ref().map(check_regular).transpose()?;
        let draft = format!(".skillhost-{:016x}", fastrand::u64(..));
        create_in(&dir, draft.as_ref(), |file| {
            if let Some(existing) = existing {
                // New content must not inherit set-user-id.
                modes::set(file, existing.mode() & 0o777)?;
            }
            io::copy(&mut content, file)?;
            file.sync_data()?;
            dir.rename(&draft, &dir, name)
        })
    }
}

fn create_in(
    dir: &Dir,
    name: &OsStr,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let file = dir.open_with(name, OpenOptions::new().write(true).create_new(true))?;
    fill(&mut file.into_std()).inspect_err(|_| drop(dir.remove_file(name)))
}

fn enter(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    dir.open_dir_nofollow(name).map_err(|error| {
        let problem = match dir.symlink_metadata(name) {
            Ok(found) if found.is_symlink() => "a link, and links are not followed",
            Ok(found) if !found.is_dir() => "not a folder",
            _ => return error,
        };
        io::Error::other(format!("`{}` is {problem}", name.display()))
    })
}

fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    (path.parent().zip(path.file_name())).ok_or_else(|| io::Error::other(A_FOLDER))
}

const A_FOLDER: &str = "it is a folder, not a file";

fn check_regular(found: &Metadata) -> io::Result<()> {
    Err(io::Error::other(match found {
        _ if found.is_file() => return Ok(()),
        _ if found.is_dir() => A_FOLDER,
        _ if found.is_symlink() => "it is a link, and links are not followed",
        _ => "it is not a regular file",
    }))
}
