//! The broker may open all of `/proc` and `/dev/pts`. The program gets only its own part of them.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

use super::super::super::family::{self, Member};
use super::super::super::system;
use super::{Caller, Files, Place};
use crate::platform::linux::Level;

impl Files {
    pub(super) fn check_own(&self, place: &Place) -> io::Result<()> {
        let path = &place.path;
        let is_own = if process_of(path).is_some() {
            return check_process(path);
        } else if path.starts_with("/proc") {
            self.level == Level::Full
                || self.grants.cover(path)
                || system::IN_PROC.iter().any(|it| path == Path::new(it))
        } else if let Ok(number) = path.strip_prefix("/dev/pts") {
            self.level == Level::Full
                || self.grants.cover(path)
                || number == Path::new("ptmx")
                || holds_master(&number.to_string_lossy())
        } else {
            // Elsewhere too, a mount of it would show the broker its own memory.
            rustix::fs::fstatfs(&place.folder)?.f_type != rustix::fs::PROC_SUPER_MAGIC
        };
        is_own.then_some(()).ok_or(Errno::ACCESS.into())
    }
}

pub fn process_of(path: &Path) -> Option<i32> {
    let name = path.strip_prefix("/proc").ok()?.iter().next()?;
    name.to_str()?.parse().ok()
}

pub fn check_process(path: &Path) -> io::Result<()> {
    let is_inside = process_of(path).is_some_and(family::includes);
    is_inside.then_some(()).ok_or(Errno::ACCESS.into())
}

/// What `/dev/tty` means to the caller.
pub fn terminal_of(caller: &Caller) -> io::Result<PathBuf> {
    const TERMINAL: usize = 4;
    const PSEUDO_TERMINALS: u32 = 136;
    match family::stat_field(caller.thread, TERMINAL).map(|device| device as u64) {
        Some(device) if rustix::fs::major(device) == PSEUDO_TERMINALS => {
            Ok(format!("/dev/pts/{}", rustix::fs::minor(device)).into())
        }
        _ => Err(Errno::NXIO.into()),
    }
}

fn holds_master(number: &str) -> bool {
    let wanted = format!("tty-index:\t{number}\n");
    let members = family::members(usize::MAX);
    (members.iter().flat_map(Member::descriptors))
        .filter(|link| fs::read_link(link).is_ok_and(|file| file.ends_with("ptmx")))
        .flat_map(|link| fs::read_to_string(link.to_string_lossy().replace("/fd/", "/fdinfo/")))
        .any(|facts| facts.contains(&wanted))
}
