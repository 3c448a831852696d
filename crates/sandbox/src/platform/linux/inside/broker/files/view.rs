//! Follows a path as the program sees it, link by link, to a real one.

use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::super::super::real::{HOLD, kind_of, name_of, open_real, open_real_at};
use super::{Caller, Grants, Scratch, links, own};
use crate::platform::linux::Level;

const MOST_LINKS: usize = 40;
const DELETED: &[u8] = b" (deleted)";

pub struct View {
    /// `/tmp` and the like, and the private folders that stand for them.
    private: Vec<(PathBuf, PathBuf)>,
    /// Entries of those that are the machine's after all. At the full level they are mount points in
    /// a folder where another sandbox can rename them, so they are held.
    shown: Vec<(PathBuf, Option<OwnedFd>)>,
}

/// What a call does with a link at the end of its path.
#[derive(Clone, Copy, PartialEq)]
pub enum Last {
    Follow,
    /// It means the link, unless a slash follows.
    Stay,
    /// It makes, moves or removes that very name.
    Entry,
}

/// A name in a folder that is held open.
pub struct Place {
    /// The real path, by which it is judged.
    pub path: PathBuf,
    /// For a pipe or a removed file, the file itself. `name` is then empty.
    pub folder: OwnedFd,
    pub name: OsString,
    /// `None` if nothing is there.
    pub kind: Option<FileType>,
}

impl Last {
    pub fn unless(stay: bool) -> Self {
        if stay { Self::Stay } else { Self::Follow }
    }
}

impl Place {
    pub fn hold(&self) -> io::Result<OwnedFd> {
        if self.name.is_empty() {
            return self.folder.try_clone();
        }
        let flags = HOLD | OFlags::NOFOLLOW;
        Ok(rustix::fs::openat(
            &self.folder,
            &self.name,
            flags,
            Mode::empty(),
        )?)
    }

    pub fn existing(&self) -> io::Result<FileType> {
        Ok(self.kind.ok_or(Errno::NOENT)?)
    }

    pub fn check_free(&self) -> io::Result<()> {
        self.kind.map_or(Ok(()), |_| Err(Errno::EXIST.into()))
    }
}

impl View {
    pub fn new(level: Level, scratch: &Scratch, grants: &Grants) -> Self {
        let [_, tmp, shm] = scratch.parts();
        let (mut private, mut shown) = (Vec::new(), Vec::new());
        let shm = (level == Level::Reduced).then_some(("/dev/shm", shm));
        for (seen, real) in [("/tmp", tmp)].into_iter().chain(shm) {
            if !grants.cover(seen) {
                private.push((seen.into(), real));
                shown.extend(grants.entries_in(seen).into_iter().map(|entry| {
                    let held = open_real(&entry).ok().filter(|_| level == Level::Full);
                    (entry, held)
                }));
            }
        }
        Self { private, shown }
    }

    /// What the program calls this real path, if it is in one of the private folders.
    pub fn as_seen(&self, real: &Path) -> Option<PathBuf> {
        let swap = |(seen, private): &(PathBuf, PathBuf)| rebase(real, private, seen);
        self.private.iter().find_map(swap)
    }

    fn redirect(&self, path: &Path) -> Option<PathBuf> {
        let swap = |(seen, private): &(PathBuf, PathBuf)| rebase(path, seen, private);
        let is_shown = self.shown.iter().any(|(entry, _)| path.starts_with(entry));
        self.private.iter().filter(|_| !is_shown).find_map(swap)
    }

    pub fn find(&self, caller: &Caller, folder: u64, path: &Path, last: Last) -> io::Result<Place> {
        self.trace(caller, folder, path, last, &mut false)
    }

    /// The file behind one of the caller's descriptors.
    pub fn descriptor(&self, caller: &Caller, descriptor: u64) -> io::Result<Place> {
        let link = caller.link_to(descriptor);
        let file = rustix::fs::open(link, HOLD, Mode::empty()).map_err(|_| Errno::BADF)?;
        match behind(file)? {
            Ok(path) => self.find(caller, descriptor, &path, Last::Stay),
            Err(unnamed) => Ok(unnamed),
        }
    }

    /// Like [`find`](Self::find), and notes whether the kernel would have gone another way.
    pub fn trace(
        &self,
        caller: &Caller,
        folder: u64,
        path: &Path,
        last: Last,
        redirected: &mut bool,
    ) -> io::Result<Place> {
        let mut walked = match path.as_os_str().as_bytes() {
            [] => return Err(Errno::NOENT.into()),
            [b'/', ..] => PathBuf::from("/"),
            _ => fs::read_link(caller.link_to(folder)).map_err(|_| Errno::BADF)?,
        };
        if walked.is_relative() {
            return Err(Errno::NOTDIR.into());
        }
        if let Some(seen) = self.as_seen(&walked) {
            (walked, *redirected) = (seen, true);
        }
        let wants_folder = path.as_os_str().as_bytes().ends_with(b"/");
        let follows = last == Last::Follow || last == Last::Stay && wants_folder;
        let (mut ahead, mut links) = (names_backwards(path), 0);
        let mut may_leap = true;
        loop {
            // Most paths have no link before their end, and the kernel can confirm that at once.
            if std::mem::take(&mut may_leap)
                && let [name, between @ ..] = &ahead[..]
                && !ahead.iter().any(|name| name == "..")
            {
                let mut above = walked.clone();
                above.extend(between.iter().rev().filter(|name| *name != "."));
                match self.step(&above, name, redirected) {
                    Err(error) if error.raw_os_error() == Some(libc::ELOOP) => {}
                    Ok(place) if follows && place.kind == Some(FileType::Symlink) => {
                        walked = above;
                        ahead.truncate(1);
                    }
                    place => return checked(place?, wants_folder),
                }
            }
            let name = ahead.pop().unwrap_or_else(|| ".".into());
            if name == ".." {
                self.step(&walked, ".".as_ref(), redirected)?;
                walked.pop();
                may_leap = true;
                continue;
            }
            // Passing through `/tmp` on the way to a grant is no detour.
            let is_passing = |(seen, _): &(PathBuf, _)| *seen == walked.join(&name);
            if !ahead.is_empty() && self.private.iter().any(is_passing) {
                walked.push(name);
                continue;
            }
            let place = self.step(&walked, &name, redirected)?;
            if place.kind != Some(FileType::Symlink) || ahead.is_empty() && !follows {
                if ahead.is_empty() {
                    return checked(place, wants_folder);
                }
                walked.extend((name != ".").then_some(name));
                continue;
            }
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::LOOP.into());
            }
            let target = match target_of(caller, &place)? {
                Ok(target) => target,
                Err(unnamed) if ahead.is_empty() => return Ok(unnamed),
                Err(_) => return Err(Errno::NOENT.into()),
            };
            if target.is_absolute() {
                walked = "/".into();
            }
            ahead.extend(names_backwards(&target));
            may_leap = true;
        }
    }

    /// Fails with `ELOOP` if `above` has a link in it.
    fn step(&self, above: &Path, name: &OsStr, redirected: &mut bool) -> io::Result<Place> {
        let seen = if name == "." {
            above.into()
        } else {
            above.join(name)
        };
        let moved = self.redirect(&seen);
        *redirected |= moved.is_some();
        let path = moved.unwrap_or(seen);
        let (above, name) = match path.parent().zip(path.file_name()) {
            Some(split) if name != "." => split,
            _ => (&*path, ".".as_ref()),
        };
        let held = (self.shown.iter())
            .find_map(|(entry, held)| Some((held.as_ref()?, above.strip_prefix(entry).ok()?)));
        let folder = match held {
            Some((entry, rest)) => open_real_at(entry, &Path::new(".").join(rest))?,
            None => open_real(above)?,
        };
        let kind = match rustix::fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => None,
            found => Some(FileType::from_raw_mode(found?.st_mode)),
        };
        Ok(Place {
            name: name.into(),
            path,
            folder,
            kind,
        })
    }
}

fn checked(place: Place, wants_folder: bool) -> io::Result<Place> {
    match place.kind {
        Some(kind) if wants_folder && !kind.is_dir() => Err(Errno::NOTDIR.into()),
        _ => Ok(place),
    }
}

fn rebase(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}

fn names_backwards(path: &Path) -> Vec<OsString> {
    let names = path.as_os_str().as_bytes().rsplit(|&byte| byte == b'/');
    let names = names.filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

/// The path that a link leads to, or else the file without one.
fn target_of(caller: &Caller, link: &Place) -> io::Result<Result<PathBuf, Place>> {
    let process = || caller.fact("status", "Tgid:", 10);
    Ok(Ok(match link.path.to_str() {
        Some("/proc/self") => process()?.to_string().into(),
        Some("/proc/thread-self") => format!("{}/task/{}", process()?, caller.thread).into(),
        _ if own::process_of(&link.path).is_some() => {
            own::check_process(&link.path)?;
            return behind(rustix::fs::openat(
                &link.folder,
                &link.name,
                HOLD,
                Mode::empty(),
            )?);
        }
        _ => links::target_in(&link.folder, &link.name)?,
    }))
}

/// A removed file is judged by the name that it had.
fn behind(file: OwnedFd) -> io::Result<Result<PathBuf, Place>> {
    let path = fs::read_link(name_of(&file))?;
    let identity = |it: rustix::fs::Stat| (it.st_dev, it.st_ino);
    let is_there =
        || rustix::fs::lstat(&path).map(identity) == rustix::fs::fstat(&file).map(identity);
    let former = match path.as_os_str().as_bytes().strip_suffix(DELETED) {
        Some(former) if !is_there() => OsStr::from_bytes(former).into(),
        _ if path.is_relative() => path,
        _ => return Ok(Ok(path)),
    };
    Ok(Err(Place {
        path: former,
        kind: Some(kind_of(&file)?),
        folder: file,
        name: OsString::new(),
    }))
}
