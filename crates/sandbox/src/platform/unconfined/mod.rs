//! Runs a program with the user's rights, in a group that ends with it.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod group;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use futures::future::BoxFuture;
use skillhost_system::RealPath;
use tempfile::TempDir;

use super::GRACE;
use crate::process::Child;
use crate::{Command, Exit, Process, Running};
use group::Group;

/// A command's `HOME` and temporary folder, as real paths.
pub(super) struct Scratch {
    pub home: PathBuf,
    pub tmp: PathBuf,
    _own: Option<TempDir>,
}

impl Scratch {
    pub fn new(lasting: Option<&Path>) -> io::Result<Self> {
        let mut own = None;
        let folder = match lasting {
            Some(lasting) => lasting.to_owned(),
            None => own.insert(tempfile::tempdir()?).path().real()?,
        };
        let [home, tmp] = ["home", "tmp"].map(|name| folder.join(name));
        std::fs::create_dir_all(&home)?;
        std::fs::create_dir_all(&tmp)?;
        Ok(Self {
            home,
            tmp,
            _own: own,
        })
    }
}

struct Started<T> {
    child: tokio::process::Child,
    group: Group,
    until_last: bool,
    ended_leftovers: bool,
    _held: (Scratch, T),
}

pub fn spawn(command: &Command) -> io::Result<Process> {
    let scratch = Scratch::new(command.scratch.as_deref())?;
    spawn_with(command, scratch, |_| {}, |_| Ok(()))
}

/// `adjust` has the last word on how it is started. `accompany` gets its id, and gives what has to
/// last as long as it does.
pub(super) fn spawn_with<T: Send + Sync + 'static>(
    command: &Command,
    scratch: Scratch,
    adjust: impl FnOnce(&mut tokio::process::Command),
    accompany: impl FnOnce(u32) -> io::Result<T>,
) -> io::Result<Process> {
    let mut start = tokio::process::Command::new(&command.program);
    start
        .args(&command.args)
        .current_dir(&command.cwd)
        .env_clear()
        .env("HOME", &scratch.home)
        .env("TMPDIR", &scratch.tmp)
        .envs(group::variables(&scratch))
        .envs(&command.env)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    adjust(&mut start);
    let (mut child, group, channel) = Group::start(start, command.channel)?;
    let companion = accompany(child.id().expect("not waited for"))?;
    Ok(Process {
        stdin: Box::new(child.stdin.take().expect("piped")),
        stdout: Box::new(child.stdout.take().expect("piped")),
        stderr: Box::new(child.stderr.take().expect("piped")),
        channel,
        attempts: tokio::sync::mpsc::channel(1).1,
        denials: Default::default(),
        servers: Default::default(),
        running: Running(Box::new(Started {
            child,
            group,
            until_last: command.until_last,
            ended_leftovers: false,
            _held: (scratch, companion),
        })),
    })
}

impl<T: Send + Sync> Child for Started<T> {
    fn wait(&mut self) -> BoxFuture<'_, io::Result<Exit>> {
        Box::pin(async {
            let status = self.child.wait().await?;
            let ended = Instant::now();
            while self.group.has_members() {
                if !self.until_last && ended.elapsed() > GRACE {
                    self.ended_leftovers = true;
                    break;
                }
                tokio::time::sleep((ended.elapsed() / 2).min(GRACE)).await;
            }
            self.kill();
            Ok(group::exit(status))
        })
    }

    fn ended_leftovers(&self) -> bool {
        self.ended_leftovers
    }

    fn kill(&mut self) {
        self.group.kill();
    }
}
