//! A process group. A program that leaves it outlives the call.

use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::{Child, Command};

use super::Scratch;
use crate::{Channel, Exit};

/// Dropping it ends its members.
pub struct Group(Option<Pid>);

impl Group {
    pub fn start(
        mut command: Command,
        wants_channel: bool,
    ) -> io::Result<(Child, Self, Option<Channel>)> {
        let mut channel = None;
        if wants_channel {
            let (ours, theirs) = UnixStream::pair()?;
            channel = Some(Channel::over(ours)?);
            let mapping = FdMapping {
                parent_fd: theirs.into(),
                child_fd: 3,
            };
            (command.fd_mappings(vec![mapping])).map_err(io::Error::other)?;
        }
        let child = command.process_group(0).spawn()?;
        let group = Self(child.id().and_then(|id| Pid::from_raw(id as i32)));
        Ok((child, group, channel))
    }

    pub fn has_members(&self) -> bool {
        self.0
            .is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    pub fn kill(&mut self) {
        if let Some(group) = self.0.take() {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// What programs need here beside `HOME` and `TMPDIR`.
pub fn variables(_: &Scratch) -> [(String, String); 0] {
    []
}

pub fn exit(status: ExitStatus) -> Exit {
    (status.code()).map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Status)
}

impl Channel {
    pub(crate) fn over(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let (from, to) = tokio::net::UnixStream::from_std(socket)?.into_split();
        Ok(Self {
            from_process: Box::new(from),
            to_process: Box::new(to),
        })
    }
}
