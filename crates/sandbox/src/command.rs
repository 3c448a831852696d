use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Guards, Loopback};

/// What to run.
///
/// The process gets `HOME` and `TMPDIR`, the proxy's address if it is confined, and no other
/// variable but those in `env`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// The program's absolute path.
    pub program: PathBuf,
    /// Its arguments, without its own name.
    pub args: Vec<OsString>,
    /// Its environment.
    pub env: BTreeMap<OsString, OsString>,
    /// Its working folder.
    pub cwd: PathBuf,
    /// Whether it gets a two-way [`Channel`](crate::Channel) as descriptor 3. On Windows that is
    /// two pipes, whose names are `SKILLHOST_CHANNEL` with `-in` and `-out`; it writes one byte to the first.
    pub channel: bool,
    /// A real path with the folders `home` and `tmp`, which are its `HOME` and its `/tmp`. They
    /// outlast it, and other processes may share them. Without one, it gets its own, which end with it.
    pub scratch: Option<PathBuf>,
    /// Whose servers it reaches at `localhost`, and who reaches its own. Without one, it is alone.
    pub loopback: Option<Loopback>,
    /// Whether what the program starts may outlive it. The process then ends with the last of them.
    pub until_last: bool,
    /// The files that it may use.
    pub access: Access,
    /// How much of the machine it may use.
    pub resources: Resources,
    /// Runs it with the user's full rights. `access` and `resources` then mean nothing.
    pub unconfined: bool,
}

impl Command {
    /// A command that runs `program` in `cwd`.
    pub fn new(program: impl Into<PathBuf>, cwd: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            cwd: cwd.into(),
            ..Self::default()
        }
    }
}

/// The files and folders that a process may use beside the system's programs and libraries.
///
/// Paths are absolute and mean the same inside the sandbox. One that does not exist is left out.
/// Links in `read` and `write` are followed, so check those that untrusted code could have made.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Access {
    /// It may read and run these.
    pub read: Vec<PathBuf>,
    /// It may read, run and change these.
    pub write: Vec<PathBuf>,
    /// Narrows what it may do inside `read` and `write`.
    pub guards: Guards,
    /// Parts of `read` and `write` that it may not see, except for entries of those that lie
    /// inside them.
    pub hidden: Vec<PathBuf>,
}

/// Totals for a process and all that it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resources {
    /// Memory in use.
    pub memory_bytes: u64,
    /// Processes and threads alive at once.
    pub processes: u64,
    /// Files in `HOME` and `/tmp`.
    pub temp_bytes: u64,
}

impl Default for Resources {
    fn default() -> Self {
        Self {
            memory_bytes: 2 << 30,
            processes: 1024,
            temp_bytes: 1 << 30,
        }
    }
}

/// One of the [`Resources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Resource {
    /// [`Resources::memory_bytes`].
    Memory,
    /// [`Resources::processes`].
    Processes,
    /// [`Resources::temp_bytes`].
    Temp,
}
