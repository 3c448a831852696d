//! The process that supervisors are forked from.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, io};

use rustix::process::{Uid, geteuid};

use super::wire::{self, Report};
use super::{During, inside, sys};
use crate::platform::linux::Level;

/// Makes a start of the executable the launcher.
const MARK: &str = "SKILLHOST_SANDBOX_LAUNCHER";

/// One serves the whole program, and ends with it.
static LAUNCHER: Mutex<Option<Launcher>> = Mutex::new(None);

struct Launcher {
    process: Child,
    socket: OwnedFd,
    user: Uid,
}

/// The host's end of the socket to a new supervisor.
pub fn supervisor(level: Level) -> io::Result<OwnedFd> {
    let (ours, theirs) = wire::pair()?;
    let request = |launcher: &Launcher| wire::send(&launcher.socket, &level, &[theirs.as_fd()]);
    let mut launcher = LAUNCHER.lock().unwrap_or_else(PoisonError::into_inner);
    // It may have been killed, or the program may have given up root since.
    let current = launcher
        .as_ref()
        .filter(|running| running.user == geteuid());
    if current.is_none_or(|running| request(running).is_err()) {
        if let Some(mut old) = launcher.take() {
            drop(old.socket);
            let _ = old.process.wait();
        }
        request(launcher.insert(start().during("starting the launcher")?))?;
    }
    Ok(ours)
}

fn start() -> io::Result<Launcher> {
    if !is_in_executable()? {
        return Err(io::Error::other(
            "skillhost must be linked into the executable, not into a shared library",
        ));
    }
    let (socket, theirs) = wire::pair()?;
    let process = Command::new("/proc/self/exe")
        .arg0("skill-sandbox")
        .env_clear()
        .envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)))
        .env(MARK, "1")
        .current_dir("/")
        .stdin(theirs)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    Ok(Launcher {
        process,
        socket,
        user: geteuid(),
    })
}

/// If not, starting the executable would run somebody else's `main`.
fn is_in_executable() -> io::Result<bool> {
    let (here, executable) = (
        take_over as *const () as usize,
        fs::read_link("/proc/self/exe")?,
    );
    let holds_this_code = |line: &&str| {
        let mut bounds = line
            .split(['-', ' '])
            .map_while(|hex| usize::from_str_radix(hex, 16).ok());
        bounds
            .next()
            .zip(bounds.next())
            .is_some_and(|(from, to)| (from..to).contains(&here))
    };
    let maps = fs::read("/proc/self/maps")?;
    let maps = String::from_utf8_lossy(&maps);
    Ok(maps
        .lines()
        .find(holds_this_code)
        .is_some_and(|line| line.ends_with(&*executable.to_string_lossy())))
}

/// Runs before `main`, so a program that embeds the library has nothing to call.
pub extern "C" fn take_over() {
    if env::var_os(MARK).is_some() && !sys::gained_privileges() {
        let _ = serve();
        sys::exit();
    }
}

fn serve() -> io::Result<()> {
    sys::close_from(3)?;
    sys::reset_signals();
    // Otherwise `pkill skillhost` would take the supervisors along with the host.
    rustix::thread::set_name(c"skill-sandbox")?;
    sys::reap_children_automatically(true);
    loop {
        let (level, attached): (Level, _) = wire::receive(rustix::stdio::stdin())?;
        for control in attached {
            match sys::fork(level == Level::Full).during("making a user namespace") {
                Ok(sys::Forked::Parent) => {}
                Ok(sys::Forked::Child { user, group }) => {
                    inside::supervise(level, &control, user, group);
                    sys::exit();
                }
                Err(error) => drop(wire::send(&control, &Report::failed(&error), &[])),
            }
        }
    }
}
