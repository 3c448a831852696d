//! Calls that name a file: `view` finds the real path, `rules` judge it, and the rest act on it.

mod appends;
mod attributes;
mod entries;
mod legacy;
mod links;
mod lookup;
mod open;
mod own;
mod rename;
mod restart;
mod rules;
mod view;

use std::io;

use libc::*;

use super::{Caller, Grants, Host, Scratch, Spec, Verdict};
use crate::platform::linux::Level;
use appends::Appends;
use rules::Rules;
pub use view::Last;
use view::{Place, View};

pub struct Files {
    level: Level,
    grants: Grants,
    pub view: View,
    rules: Rules,
    appends: Appends,
}

impl Files {
    pub fn new(level: Level, spec: &Spec, scratch: &Scratch, grants: Grants, host: Host) -> Self {
        Self {
            level,
            view: View::new(level, scratch, &grants),
            rules: Rules::new(level, spec, &grants, host),
            appends: Appends::default(),
            grants,
        }
    }

    pub fn flush(&self) {
        self.appends.flush();
    }

    /// `None` if the call is not about files.
    #[allow(non_upper_case_globals)]
    pub fn decide(&self, caller: &Caller) -> Option<io::Result<Verdict>> {
        self.flush();
        let (number, [a, b, c, d, e, _]) = legacy::modern(caller.number, caller.args);
        let entry = |folder, path| self.place(caller, folder, path, Last::Entry);
        let here = AT_FDCWD as u64;
        Some(match number {
            SYS_openat if c as i32 & O_PATH != 0 => self.hold(caller, a, b, c as i32),
            SYS_openat => self.open(caller, a, b, c as i32, d),
            SYS_truncate => self.truncate(caller, a, b),
            SYS_mkdirat => entry(a, b).and_then(|place| self.make_folder(caller, &place, c)),
            SYS_mknodat => entry(a, b).and_then(|place| self.make_node(caller, &place, c)),
            SYS_symlinkat => entry(b, c).and_then(|place| self.make_link(&caller.path(a)?, &place)),
            SYS_unlinkat => entry(a, b).and_then(|place| self.remove(&place, c as i32)),
            SYS_linkat => (self.link_source(caller, a, b, e as i32))
                .and_then(|from| self.make_hard_link(&from, &entry(c, d)?)),
            SYS_renameat2 => {
                entry(a, b).and_then(|from| self.rename(&from, &entry(c, d)?, e as u32))
            }
            SYS_fchmod => (self.view.descriptor(caller, a)).and_then(|it| self.set_mode(&it, b)),
            SYS_fchmodat => {
                (self.place(caller, a, b, Last::Follow)).and_then(|it| self.set_mode(&it, c))
            }
            SYS_utimensat => self.set_times(caller, a, b, c, d as i32),
            SYS_newfstatat => self.stat(caller, a, b, d as i32, c, None),
            SYS_statx => self.stat(caller, a, b, c as i32, e, Some(d as u32)),
            SYS_statfs => self.statfs(caller, here, a, b),
            SYS_faccessat2 => self.access(caller, a, b, c as u32, d as i32),
            SYS_readlinkat => self.read_link(caller, a, b, c, d),
            SYS_getcwd => self.working_folder(caller, a, b),
            SYS_inotify_add_watch => self.watch(caller, a, b, c as u32),
            SYS_chdir => self.change_folder(caller, a),
            SYS_execve => self.execute(caller, a, b),
            _ => return None,
        })
    }

    fn place(&self, caller: &Caller, folder: u64, path: u64, last: Last) -> io::Result<Place> {
        self.view.find(caller, folder, &caller.path(path)?, last)
    }
}

fn less_umask(caller: &Caller, mode: u64) -> io::Result<rustix::fs::Mode> {
    let umask = caller.fact("status", "Umask:", 8)?;
    Ok(rustix::fs::Mode::from_raw_mode((mode & !umask) as u32))
}
