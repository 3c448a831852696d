use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

use crate::{Attempt, Resource, Servers};

/// A stream that a process reads.
pub type Input = Box<dyn AsyncWrite + Send + Unpin>;
/// A stream that a process writes.
pub type Output = Box<dyn AsyncRead + Send + Unpin>;

/// A started process and its streams.
#[non_exhaustive]
pub struct Process {
    /// Its standard input.
    pub stdin: Input,
    /// Its standard output.
    pub stdout: Output,
    /// Its standard error.
    pub stderr: Output,
    /// Our end of its channel, if the command asked for one.
    pub channel: Option<Channel>,
    /// The connections that it tries to make. One that is dropped is refused.
    pub attempts: mpsc::Receiver<Attempt>,
    /// What its guards have kept from it.
    pub denials: Denials,
    /// The servers that it has started.
    pub servers: Servers,
    /// Keeps it alive.
    pub running: Running,
}

/// Something that a [guard](crate::Guards) refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denial {
    /// The real path that is guarded.
    pub path: PathBuf,
    /// Whether the process wanted to change it, rather than read it.
    pub writing: bool,
}

/// The first few distinct [`Denial`]s since they were last taken. Clones share them.
#[derive(Clone, Default)]
pub struct Denials(pub(crate) Arc<Mutex<Vec<Denial>>>);

impl Denials {
    const MOST: usize = 32;

    pub(crate) fn add(&self, denial: Denial) {
        let mut denials = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if denials.len() < Self::MOST && !denials.contains(&denial) {
            denials.push(denial);
        }
    }

    /// Takes them. Once the process has ended, none is still on its way.
    pub fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// A private line to a process, which its own printing cannot disturb.
#[non_exhaustive]
pub struct Channel {
    /// What the process wrote.
    pub from_process: Output,
    /// What the process will read.
    pub to_process: Input,
}

/// Keeps a process alive. Dropping it ends the process and all that it started.
pub struct Running(pub(crate) Box<dyn Child>);

impl Running {
    /// Waits for the program to end, and then ends whatever it left running. Safe to cancel.
    pub async fn wait(&mut self) -> io::Result<Exit> {
        self.0.wait().await
    }

    /// Whether [`wait`](Self::wait) had to end something that the program left running.
    pub fn ended_leftovers(&self) -> bool {
        self.0.ended_leftovers()
    }

    /// Ends the process and all that it started, and waits until they are gone.
    pub async fn stop(mut self) {
        self.0.kill();
        let _ = self.0.wait().await;
    }
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Exit {
    /// It exited with this status.
    Status(i32),
    /// This signal ended it.
    Signal(i32),
    /// The sandbox ended it for using too much.
    Exceeded(Resource),
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exit status {status}"),
            Self::Signal(signal) => write!(f, "ended by signal {signal}"),
            Self::Exceeded(Resource::Memory) => f.write_str("it used too much memory"),
            Self::Exceeded(Resource::Processes) => f.write_str("it started too many processes"),
            Self::Exceeded(Resource::Temp) => f.write_str("it filled its temporary space"),
        }
    }
}

/// A started program. Dropping it ends the program and all that it started.
pub(crate) trait Child: Send + Sync {
    /// Ends when the program and all that it started are gone. Safe to cancel.
    fn wait(&mut self) -> BoxFuture<'_, io::Result<Exit>>;
    fn kill(&mut self);
    fn ended_leftovers(&self) -> bool;
}
