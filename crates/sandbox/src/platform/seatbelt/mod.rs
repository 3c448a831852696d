//! Confines with macOS's Seatbelt, by starting each program through `sandbox-exec`.
//!
//! The program's only way out is the proxy. That has a port of the machine's, so it asks for a
//! password, which only this program is given.

mod filter;
mod profile;
#[cfg(test)]
mod tests;
mod trial;

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::{OnceCell, mpsc};
use tokio::task::JoinSet;

use super::unconfined::{Scratch, spawn_with};
use crate::proxy::{self, CONNECTIONS, Login};
use crate::{Attempt, Command, Level, Process, SandboxOptions, Support};

const GAPS: [&str; 6] = [
    "Skill code can tell whether a path exists, and see a file's size, owner and times.",
    "Memory, processes and temporary space have no limit, and a process that starts a session of its own outlives its call, still confined.",
    "Skill code cannot start a server or use /tmp, and reaches hosts only with programs that use a proxy and check certificates by themselves.",
    "In a folder of yours, skill code cannot remove or move a folder, and git cannot add or commit.",
    "Skill code can move a folder that it made elsewhere into a folder of yours, with guarded names inside.",
    "Seatbelt does not say what it refused, so that is guessed from a program's errors.",
];

pub struct Backend {
    options: SandboxOptions,
    launcher: PathBuf,
    support: OnceCell<Support>,
}

impl Backend {
    pub fn new(options: SandboxOptions) -> Self {
        Self {
            options,
            launcher: "/usr/bin/sandbox-exec".into(),
            support: OnceCell::new(),
        }
    }

    pub async fn support(&self) -> &Support {
        self.support.get_or_init(|| self.find_support()).await
    }

    async fn find_support(&self) -> Support {
        let mut support = Support::default();
        if let Some(level) = self.options.level.filter(|it| *it != Level::Seatbelt) {
            support.reason = format!("The {level} level exists only on Linux.");
        } else if let Err(error) = trial::run(self).await {
            support.reason = format!("Seatbelt failed its trial ({error}).");
            support.fix = Some("Start skillhost outside any other sandbox, since macOS allows none inside another.".into());
        } else {
            support.level = Some(Level::Seatbelt);
            support.reason =
                "Seatbelt refused to read, write, signal and connect outside, in a trial.".into();
            support.gaps = GAPS.map(String::from).into();
        }
        support
    }

    pub async fn spawn(&self, command: &Command) -> io::Result<Process> {
        match self.support().await {
            Support {
                level: None,
                reason,
                ..
            } => Err(io::Error::other(reason.clone())),
            _ => self.start(command).await,
        }
    }

    async fn start(&self, command: &Command) -> io::Result<Process> {
        let scratch = Scratch::new(command.scratch.as_deref())?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let url = format!("http://skill:{}@127.0.0.1:{port}", super::random_word()?);
        let profile = profile::text(&command.access, [&scratch.home, &scratch.tmp], port)?;

        let mut launch = command.clone();
        launch.program = self.launcher.clone();
        let first = ["-p".into(), profile.into(), command.program.clone().into()];
        launch.args.splice(..0, first);
        // git stops if the machine's config exists and cannot be read.
        (launch.env.entry("GIT_CONFIG_NOSYSTEM".into())).or_insert("1".into());
        // Node takes the last as the sign that no connection is made for it.
        let names = proxy::VARIABLES.into_iter().chain(["SKILLHOST_PROXY"]);
        (launch.env).extend(names.map(|name| (name.into(), (&url).into())));

        let (attempted, attempts) = mpsc::channel(CONNECTIONS);
        let mut serving = JoinSet::new();
        serving.spawn(serve(listener, Login::of(&url)?, attempted));
        let first_unwanted = if command.channel { 4 } else { 3 };
        let mut process = spawn_with(
            &launch,
            scratch,
            |start| close_from(first_unwanted, start),
            |id| Ok((serving, warden(id)?)),
        )?;
        process.attempts = attempts;
        Ok(process)
    }
}

async fn serve(listener: TcpListener, login: Login, attempts: mpsc::Sender<Attempt>) {
    let mut connections = JoinSet::new();
    loop {
        let Ok((client, _)) = listener.accept().await else {
            // The host is short of descriptors.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        if connections.len() < CONNECTIONS {
            connections.spawn(proxy::serve(client, Some(login.clone()), attempts.clone()));
        }
    }
}

/// Seatbelt does not check the use of a descriptor that is open already.
#[allow(unsafe_code)]
fn close_from(first: i32, start: &mut tokio::process::Command) {
    let close = move || {
        close_fds::set_fds_cloexec(first, &[]);
        Ok(())
    };
    // SAFETY: that function is async-signal-safe, and closes nothing before the `exec`.
    unsafe { start.pre_exec(close) };
}

/// Ends a process group if the host dies, which closes the pipe that this waits on.
fn warden(group: u32) -> io::Result<tokio::process::Child> {
    tokio::process::Command::new("/bin/sh")
        .args(["-c", &format!("read line; kill -s KILL -- -{group}")])
        .env_clear()
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
}
