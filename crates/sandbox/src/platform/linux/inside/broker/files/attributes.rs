//! Landlock does not cover modes and times, so the broker changes them, in writable folders only.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, CWD, Mode, Timespec, Timestamps};
use rustix::io::Errno;

use super::super::super::real::name_of;
use super::super::DONE;
use super::{Caller, Files, Last, Place, Verdict};
use crate::Protection;

impl Files {
    pub(super) fn set_mode(&self, place: &Place, mode: u64) -> io::Result<Verdict> {
        let file = self.hold_to_change(place, Protection::Kept)?;
        rustix::fs::chmod(name_of(&file), Mode::from_raw_mode(mode as u32))?;
        Ok(DONE)
    }

    pub(super) fn set_times(
        &self,
        caller: &Caller,
        descriptor: u64,
        path: u64,
        times: u64,
        flags: i32,
    ) -> io::Result<Verdict> {
        let time = |offset: u64| -> io::Result<Timespec> {
            let field = |at| caller.bytes(times.wrapping_add(at)).map(i64::from_ne_bytes);
            Ok(match times {
                0 => Timespec {
                    tv_sec: 0,
                    tv_nsec: rustix::fs::UTIME_NOW,
                },
                _ => Timespec {
                    tv_sec: field(offset)?,
                    tv_nsec: field(offset + 8)?,
                },
            })
        };
        let times = Timestamps {
            last_access: time(0)?,
            last_modification: time(16)?,
        };
        let last = Last::unless(flags & libc::AT_SYMLINK_NOFOLLOW != 0);
        let place = match path {
            0 => self.view.descriptor(caller, descriptor)?,
            _ => self.place(caller, descriptor, path, last)?,
        };
        let file = self.hold_to_change(&place, Protection::Growing)?;
        rustix::fs::utimensat(CWD, name_of(&file), &times, AtFlags::empty())?;
        Ok(DONE)
    }

    fn hold_to_change(&self, place: &Place, strictest: Protection) -> io::Result<OwnedFd> {
        let file = place.hold()?;
        // At the full level, all else is mounted read-only.
        if self.level == crate::platform::linux::Level::Reduced
            && !self.grants.may_write(&place.path)
        {
            return Err(Errno::PERM.into());
        }
        self.rules.check_change(&place.path, strictest)?;
        Ok(file)
    }
}
