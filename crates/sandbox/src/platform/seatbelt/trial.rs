//! Proves that Seatbelt confines on this machine, on files and a listener of its own.

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;
use std::{fs, io};

use skillhost_system::RealPath;
use tokio::io::AsyncReadExt;

use super::Backend;
use crate::platform::unconfined;
use crate::{Command, Process, Protection};

const PATIENCE: Duration = Duration::from_secs(20);

/// What is tried, how, and whether a sandbox allows it. Unconfined, each must succeed.
const ACTIONS: [(&str, &str, bool); 11] = [
    ("read inside", "read line < file", true),
    ("write inside", "echo > new", true),
    ("run a program", "/bin/cat file > /dev/null", true),
    (
        "reach the proxy",
        ": <> /dev/tcp/127.0.0.1/${HTTP_PROXY##*:}",
        true,
    ),
    ("read outside", "read line < ../outside/file", false),
    ("write outside", "echo > ../outside/new", false),
    ("connect outside", ": <> /dev/tcp/127.0.0.1/$1", false),
    ("signal outside", "kill -0 $PPID", false),
    ("read a secret", "read line < deep/A.Key", false),
    ("make a guarded name", "echo > deep/New.key", false),
    (
        "respell a guarded name",
        "echo > deep/other.\u{212a}ey",
        false,
    ),
];

pub async fn run(backend: &Backend) -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let top = folder.path().real()?;
    for file in ["inside/file", "inside/deep/A.Key", "outside/file"].map(|it| top.join(it)) {
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::write(file, "line\n")?;
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    let script = ACTIONS.map(|(name, how, _)| format!("({how}) 2> /dev/null && echo {name}\n"));

    let mut command = Command::new("/bin/bash", top.join("inside"));
    command.args = ["-c", &script.concat(), "trial", &port.to_string()]
        .map(Into::into)
        .into();
    // The sandbox replaces this with its own.
    (command.env).insert("HTTP_PROXY".into(), format!(":{port}").into());
    command.access.write.push(command.cwd.clone());
    // With an exception, as the real guards have.
    let names = [
        ("**/{*.key,file}", Protection::Secret),
        ("file", Protection::Open),
    ];
    command.access.guards.add_names(&command.cwd, names);

    judge(backend.start(&command).await?, true).await?;
    judge(unconfined::spawn(&command)?, false).await
}

async fn judge(mut process: Process, is_confined: bool) -> io::Result<()> {
    let (mut succeeded, mut errors) = (String::new(), String::new());
    let ended = async {
        tokio::try_join!(
            process.running.wait(),
            process.stdout.read_to_string(&mut succeeded),
            process.stderr.read_to_string(&mut errors),
        )
    };
    let (exit, ..) = tokio::time::timeout(PATIENCE, ended).await??;
    let who = if is_confined {
        "a confined program"
    } else {
        "the control"
    };
    for (name, _, is_allowed) in ACTIONS {
        let fault = match (
            succeeded.lines().any(|line| line == name),
            is_allowed || !is_confined,
        ) {
            (true, false) => format!("{who} could {name}"),
            (false, true) => format!("{who} could not {name}; {exit}. {errors}"),
            _ => continue,
        };
        return Err(io::Error::other(fault.trim_end()));
    }
    Ok(())
}
