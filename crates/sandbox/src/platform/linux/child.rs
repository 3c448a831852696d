//! The host's side of one sandbox.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use rustix::fs::{MemfdFlags, memfd_create};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, watch};

use super::follow::{End, Follower};
use super::switchboard::Switchboard;
use super::wire::{self, Control, Report, Spec};
use crate::platform::linux::Level;
use crate::process::Child;
use crate::proxy::CONNECTIONS;
use crate::{Channel, Command, Denials, Exit, Process, Running};

struct Confined {
    control: Arc<Control>,
    end: watch::Receiver<End>,
}

pub async fn start(
    control: Control,
    command: &Command,
    level: Level,
    landlock_abi: u32,
) -> io::Result<Process> {
    let (pairs, their_pairs) = wire::pair()?;
    let (their_stdin, stdin) = io::pipe()?;
    let (stdout, their_stdout) = io::pipe()?;
    let (stderr, their_stderr) = io::pipe()?;
    let mut theirs: Vec<OwnedFd> = vec![
        describe(command, landlock_abi)?.into(),
        their_pairs,
        their_stdin.into(),
        their_stdout.into(),
        their_stderr.into(),
    ];
    let mut channel = None;
    if command.channel {
        let (ours, their_channel) = UnixStream::pair()?;
        channel = Some(Channel::over(ours)?);
        theirs.push(their_channel.into());
    }
    // If the supervisor has failed, its report says more than this error would.
    let sent = control.send(&theirs.iter().map(AsFd::as_fd).collect::<Vec<_>>());
    drop(theirs);
    if sent
        .as_ref()
        .is_err_and(|error| error.kind() != io::ErrorKind::BrokenPipe)
    {
        sent?;
    }
    let (attempted, attempts) = mpsc::channel(CONNECTIONS);
    let (loopback, denials) = (command.loopback.clone(), Denials::default());
    let switchboard = Switchboard(loopback.unwrap_or_default(), level);
    let mut follower = Follower::new(
        switchboard,
        Control::new(pairs)?,
        denials.clone(),
        attempted,
    );
    loop {
        match control.receive().await? {
            (Report::Started, _) => break,
            (report, attached) => follower.take(report, attached),
        }
    }

    let (control, servers) = (Arc::new(control), follower.servers());
    let (ended, end) = watch::channel(None);
    tokio::spawn(follower.follow(control.clone(), ended));
    let running = Running(Box::new(Confined { control, end }));
    Ok(Process {
        stdin: Box::new(pipe::Sender::from_owned_fd(stdin.into())?),
        stdout: Box::new(pipe::Receiver::from_owned_fd(stdout.into())?),
        stderr: Box::new(pipe::Receiver::from_owned_fd(stderr.into())?),
        channel,
        attempts,
        denials,
        servers,
        running,
    })
}

fn describe(command: &Command, landlock_abi: u32) -> io::Result<File> {
    let paths = |paths: &[PathBuf]| paths.iter().map(OsString::from).collect();
    let spec = Spec {
        program: command.program.clone().into(),
        args: command.args.clone(),
        env: command.env.clone().into_iter().collect(),
        cwd: command.cwd.clone().into(),
        read: paths(&command.access.read),
        write: paths(&command.access.write),
        guards: command.access.guards.clone(),
        scratch: command.scratch.clone().map(Into::into),
        until_last: command.until_last,
        hidden: paths(&command.access.hidden),
        temp: std::path::absolute(std::env::temp_dir())?.into(),
        resources: command.resources,
        landlock_abi,
    };
    let mut file = File::from(memfd_create("command", MemfdFlags::CLOEXEC)?);
    file.write_all(&serde_json::to_vec(&spec)?)?;
    Ok(file)
}

impl Child for Confined {
    fn wait(&mut self) -> BoxFuture<'_, io::Result<Exit>> {
        Box::pin(async {
            let end = self.end.wait_for(Option::is_some).await;
            let end = end.ok().and_then(|end| end.clone());
            end.unwrap_or_else(|| Err("the runtime has shut down".into()))
                .map(|ending| ending.exit)
                .map_err(io::Error::other)
        })
    }

    fn ended_leftovers(&self) -> bool {
        matches!(*self.end.borrow(), Some(Ok(ending)) if ending.had_leftovers)
    }

    fn kill(&mut self) {
        self.control.close();
    }
}

impl Drop for Confined {
    fn drop(&mut self) {
        self.kill();
    }
}
