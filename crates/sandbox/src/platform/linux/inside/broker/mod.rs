//! Decides the system calls that neither Landlock nor a filter can judge.
//!
//! A caller can change its memory and its descriptors after the broker has looked. So a call goes
//! ahead only if nothing that it could turn into is forbidden; otherwise the broker acts itself,
//! on its own copy. Its threads are under Landlock too, with the program's rules for files.

mod caller;
mod files;
mod host;
mod network;
mod processes;

use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use rustix::io::Errno;

use super::grants::Grants;
use super::scratch::Scratch;
use super::{Spec, family, sys};
use crate::platform::linux::Level;
use caller::Caller;
use files::Files;
use host::Host;
use network::Network;

/// Calls that wait, each on a thread of its own.
const MOST_WAITING: usize = 1024;
static WAITING: AtomicUsize = AtomicUsize::new(0);

pub struct Broker {
    files: Files,
    network: Arc<Network>,
}

type Job = Box<dyn FnOnce(&Caller) -> io::Result<Verdict> + Send>;

enum Verdict {
    GoAhead,
    Returns(i64),
    /// The call returns this file, as a descriptor with these `O_*` flags.
    Opens(OwnedFd, i32),
    /// It may block, so it must not hold up other calls.
    Later(Job),
}

const DONE: Verdict = Verdict::Returns(0);

impl Verdict {
    fn later(job: impl FnOnce(&Caller) -> io::Result<Self> + Send + 'static) -> io::Result<Self> {
        Ok(Self::Later(Box::new(job)))
    }
}

impl Broker {
    pub fn new(
        level: Level,
        spec: &Spec,
        scratch: &Scratch,
        grants: Grants,
        control: &OwnedFd,
    ) -> io::Result<Self> {
        let host = Host::new(control.try_clone()?);
        Ok(Self {
            files: Files::new(level, spec, scratch, grants, host.clone()),
            network: Arc::new(Network::new(level, host)),
        })
    }

    /// Answers calls for as long as any can come.
    pub fn serve(&self, listener: sys::Listener) {
        listener.wake_on_same_core();
        let listener = Arc::new(listener);
        loop {
            match listener.next() {
                // Calls stay blocked, rather than fail, until their callers are dead.
                Ok(_) if family::is_ending() => {}
                Ok(call) => {
                    let caller = Caller::new(listener.clone(), &call);
                    let verdict = self.decide(&caller);
                    answer(caller, verdict);
                }
                Err(_) if listener.has_no_callers() => return,
                Err(_) => {}
            }
        }
    }

    /// Catches up with what the program did unseen: its appends, and the servers that it closed.
    pub fn tidy(&self) {
        self.files.flush();
        self.network.forget_closed();
    }

    fn decide(&self, caller: &Caller) -> io::Result<Verdict> {
        match caller.number {
            libc::SYS_socket => self.network.socket(caller),
            libc::SYS_connect => self.network.connect(caller, &self.files),
            libc::SYS_bind => self.network.bind(caller, &self.files),
            libc::SYS_listen => self.network.listen(caller),
            libc::SYS_accept | libc::SYS_accept4 => self.network.accept(caller),
            libc::SYS_getsockname | libc::SYS_getpeername => self.network.tell_name(caller),
            _ => (self.files.decide(caller)).unwrap_or_else(|| processes::decide(caller)),
        }
    }
}

/// Whether the system lets the broker read the calls of its own descendants.
pub fn check_allowed(level: Level) -> io::Result<()> {
    let scope = std::fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match (scope.first(), level) {
        (Some(b'3'), _) | (Some(b'2'), Level::Reduced) => Err(io::Error::other(
            "the sysctl kernel.yama.ptrace_scope keeps the supervisor from reading system calls; it needs 0 or 1",
        )),
        _ => Ok(()),
    }
}

fn answer(caller: Caller, verdict: io::Result<Verdict>) {
    match verdict {
        Ok(Verdict::GoAhead) => caller.go_ahead(),
        Ok(Verdict::Returns(value)) => caller.finish(Ok(value)),
        Ok(Verdict::Opens(file, flags)) => caller.finish_with(file.as_fd(), flags),
        Ok(Verdict::Later(job)) => {
            let waiting = caller.clone();
            let work = move || {
                let verdict = job(&waiting);
                answer(waiting, verdict);
            };
            if in_background(work).is_err() {
                caller.finish(Err(Errno::AGAIN.into()));
            }
        }
        Err(error) => caller.finish(Err(error)),
    }
}

fn in_background(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    struct Counted;
    impl Drop for Counted {
        fn drop(&mut self) {
            WAITING.fetch_sub(1, Ordering::Relaxed);
        }
    }
    let counted = Counted;
    if WAITING.fetch_add(1, Ordering::Relaxed) >= MOST_WAITING {
        return Err(Errno::AGAIN.into());
    }
    let work = move || {
        work();
        drop(counted);
    };
    thread::Builder::new().spawn(work).map(drop)
}

/// No code here leaves shared state half changed, so a lock is good after a panic too.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    (mutex.lock()).unwrap_or_else(std::sync::PoisonError::into_inner)
}
