//! Confines with namespaces, Landlock and seccomp.
//!
//! ```text
//! host ── launcher ── supervisor ── program
//! ```
//!
//! The launcher is a fresh start of the host's own executable, so it holds none of the host's
//! memory and is cheap to fork. It forks one supervisor per sandbox, which prepares what does not
//! depend on the program, waits for a [`wire::Spec`], starts the program and watches it. When the
//! host's end of their socket closes, for whatever reason, the supervisor ends everything.

mod child;
mod follow;
mod inside;
mod launcher;
mod support;
mod switchboard;
#[allow(unsafe_code)]
mod sys;
mod wire;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustix::process::{Uid, geteuid};
use tokio::sync::OnceCell;

use crate::{Command, Process, SandboxOptions, Support};
use wire::{Control, Report};

/// The levels that Linux has.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Level {
    Full,
    Reduced,
}

impl Level {
    fn of(level: crate::Level) -> Option<Self> {
        match level {
            crate::Level::Full => Some(Self::Full),
            crate::Level::Reduced => Some(Self::Reduced),
            crate::Level::Seatbelt => None,
        }
    }
}

impl From<Level> for crate::Level {
    fn from(level: Level) -> Self {
        match level {
            Level::Full => Self::Full,
            Level::Reduced => Self::Reduced,
        }
    }
}

pub struct Backend {
    options: SandboxOptions,
    support: OnceCell<Support>,
    /// A supervisor that has prepared ahead of the next command.
    spare: Mutex<Option<Spare>>,
    used: AtomicBool,
}

struct Spare {
    supervisor: OwnedFd,
    made: Instant,
    user: Uid,
}

impl Spare {
    fn new(supervisor: OwnedFd) -> Self {
        Self {
            supervisor,
            made: Instant::now(),
            user: geteuid(),
        }
    }

    /// The program may have given up root since.
    fn is_current(&self) -> bool {
        self.made.elapsed() < wire::SPARE_TIME / 2 && self.user == geteuid()
    }
}

impl Backend {
    pub fn new(options: SandboxOptions) -> Self {
        Self {
            options,
            support: OnceCell::new(),
            spare: Mutex::new(None),
            used: AtomicBool::new(false),
        }
    }

    pub async fn support(&self) -> &Support {
        let find = || support::find(self.options, |level| self.probe(level));
        self.support.get_or_init(find).await
    }

    pub async fn spawn(&self, command: &Command) -> io::Result<Process> {
        let support = self.support().await;
        let (Some(level), Some(abi)) = (support.level.and_then(Level::of), support.landlock_abi)
        else {
            return Err(io::Error::other(support.reason.clone()));
        };
        let spare = self.spare().take();
        let supervisor = match spare.filter(Spare::is_current) {
            Some(spare) => spare.supervisor,
            None => launcher::supervisor(level)?,
        };
        let process = child::start(Control::new(supervisor)?, command, level, abi).await?;
        // A program that runs one command and exits should not pay for a second sandbox.
        if self.used.swap(true, Ordering::Relaxed)
            && let Ok(next) = launcher::supervisor(level)
        {
            *self.spare() = Some(Spare::new(next));
        }
        Ok(process)
    }

    /// Prepares a real sandbox, since systems refuse namespaces at different steps.
    async fn probe(&self, level: Level) -> io::Result<()> {
        let supervisor = launcher::supervisor(level)?;
        let (Report::Ready, _) = Control::new(supervisor.try_clone()?)?.receive().await? else {
            return Err(io::Error::other("the supervisor spoke out of turn"));
        };
        *self.spare() = Some(Spare::new(supervisor));
        Ok(())
    }

    fn spare(&self) -> MutexGuard<'_, Option<Spare>> {
        self.spare.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Says which step failed.
trait During<T> {
    fn during(self, step: impl std::fmt::Display) -> io::Result<T>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, step: impl std::fmt::Display) -> io::Result<T> {
        self.map_err(|error| {
            let error = error.into();
            io::Error::new(error.kind(), format!("{step}: {error}"))
        })
    }
}
