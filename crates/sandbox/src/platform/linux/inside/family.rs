//! The processes of one sandbox: all that descend from the supervisor.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use rustix::thread::CapabilitySet;

use super::{During, program};
use crate::Exit;
use crate::platform::linux::Level;

static ENDING: AtomicBool = AtomicBool::new(false);

/// Whether all are being killed.
pub fn is_ending() -> bool {
    ENDING.load(Ordering::SeqCst)
}

/// Dropping it ends them all, and waits for that.
pub struct Family {
    level: Level,
    pub program: Pid,
}

pub struct Member {
    pub pid: Pid,
    /// Their folders in `/proc`.
    pub threads: Vec<PathBuf>,
}

impl Member {
    /// Their links in `/proc`.
    pub fn descriptors(&self) -> impl Iterator<Item = PathBuf> + use<> {
        entries(format!("/proc/{}/fd", self.pid.as_raw_pid()))
    }
}

impl Family {
    pub fn prepare(level: Level) -> io::Result<()> {
        fs::metadata("/proc/thread-self/children")
            .during("listing child processes (CONFIG_PROC_CHILDREN)")?;
        if level == Level::Reduced {
            // Orphans come to the supervisor, as they do to process 1 of a namespace.
            process::set_child_subreaper(Some(process::getpid()))?;
            program::drop_privileges(CapabilitySet::empty())?;
        }
        Ok(())
    }

    pub fn new(level: Level, program: Pid) -> Self {
        Self { level, program }
    }

    pub fn is_empty(&self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        process::waitid(WaitId::All, peek).is_err_and(|error| error == Errno::CHILD)
    }

    /// Whether any of them is not on its way out already.
    pub fn has_living(&self) -> bool {
        const FLAGS: usize = 6;
        const EXITING: i64 = 4;
        let flags = |member: &Member| stat_field(member.pid.as_raw_pid(), FLAGS);
        (members(usize::MAX).iter().filter_map(flags)).any(|flags| flags & EXITING == 0)
    }

    /// Collects those that have ended, and says how the program did if it is among them.
    pub fn reap(&mut self) -> Option<Exit> {
        // Bounded, so that a stream of orphans cannot keep the supervisor from its other work.
        for _ in 0..1024 {
            let (pid, status) = process::wait(WaitOptions::NOHANG).ok()??;
            // One that the broker has stopped for a moment shows here too.
            let exit = (status.exit_status().map(Exit::Status))
                .or(status.terminating_signal().map(Exit::Signal));
            if pid == self.program && exit.is_some() {
                return exit;
            }
        }
        None
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        ENDING.store(true, Ordering::SeqCst);
        loop {
            match self.level {
                // To process 1 of a namespace, "group 1" means every other process in it.
                Level::Full if process::getpid().is_init() => {
                    let _ = process::kill_process_group(Pid::INIT, Signal::KILL);
                }
                _ => kill_groups(),
            }
            if process::wait(WaitOptions::empty()).is_err_and(|error| error == Errno::CHILD) {
                return;
            }
            while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
        }
    }
}

/// No fork escapes a signal to its group, and nobody can change groups without the broker.
fn kill_groups() {
    for member in members(usize::MAX) {
        let Ok(group) = process::getpgid(Some(member.pid)) else {
            continue;
        };
        if !group.is_init() {
            let _ = process::kill_process_group(group, Signal::KILL);
        }
        // A change that the broker had already granted may have taken it out of that group.
        let _ = process::kill_process(member.pid, Signal::KILL);
    }
}

/// Stops early once it has found more than `most` threads.
pub fn members(most: usize) -> Vec<Member> {
    let (mut members, mut count) = (Vec::new(), 0);
    let mut waiting = children(&entries("/proc/self/task".into()).collect::<Vec<_>>());
    while let Some(pid) = waiting.pop().filter(|_| count <= most) {
        let threads: Vec<_> = entries(format!("/proc/{}/task", pid.as_raw_pid())).collect();
        count += threads.len();
        waiting.extend(children(&threads));
        members.push(Member { pid, threads });
    }
    members
}

fn entries(folder: String) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

fn children(threads: &[PathBuf]) -> Vec<Pid> {
    let lists: String = threads
        .iter()
        .flat_map(|thread| fs::read_to_string(thread.join("children")))
        .collect();
    lists
        .split_whitespace()
        .filter_map(|id| Pid::from_raw(id.parse().ok()?))
        .collect()
}

/// Whether this process or thread is in the sandbox.
pub fn includes(mut id: i32) -> bool {
    while let Some(parent) = parent(id) {
        if parent == process::getpid().as_raw_pid() {
            return true;
        }
        id = parent;
    }
    false
}

pub fn includes_group(group: i32) -> bool {
    let in_group = |member: &Member| {
        process::getpgid(Some(member.pid)).is_ok_and(|its| its.as_raw_pid() == group)
    };
    members(usize::MAX).iter().any(in_group)
}

fn parent(id: i32) -> Option<i32> {
    stat_field(id, 1)?.try_into().ok()
}

/// A number from the `stat` file of a process, counted from its state on.
pub fn stat_field(id: i32, index: usize) -> Option<i64> {
    let status = fs::read(format!("/proc/{id}/stat")).ok()?;
    // The process chooses its name, which ends at the last bracket.
    let after_name = status.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name)
        .ok()?
        .split_whitespace()
        .nth(index)?
        .parse()
        .ok()
}
