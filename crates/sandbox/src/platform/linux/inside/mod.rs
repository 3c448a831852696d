//! The supervisor: one process per sandbox, that skill code cannot reach. Its first thread is the
//! watchdog, and the others are the broker's.

mod bpf;
mod broker;
mod family;
mod grants;
mod landlock;
mod layout;
mod namespaces;
mod pairs;
mod program;
mod real;
mod root;
mod scratch;
mod seccomp;
mod system;
mod watchdog;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{PidfdFlags, Signal};

use super::wire::{self, Ending, Report, Spec};
use super::{During, sys};
use crate::Exit;
use crate::platform::GRACE;
use crate::platform::linux::Level;
use broker::Broker;
use family::Family;
use grants::Grants;
use scratch::Scratch;
use watchdog::Watchdog;

/// Where skill code finds the proxy. The machine's own port of that number is not involved.
const PROXY: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 3128);
const WATCHDOG_TICK: Duration = Duration::from_millis(50);

pub fn supervise(level: Level, control: &OwnedFd, user: u32, group: u32) {
    let report = match run(level, control, user, group) {
        Ok(ending) => Report::Ended(ending),
        Err(error) => Report::failed(&error),
    };
    let _ = wire::send(control, &report, &[]);
}

fn run(level: Level, control: &OwnedFd, user: u32, group: u32) -> io::Result<Ending> {
    // Descriptor 0 is the launcher's socket, through which new sandboxes could be asked for.
    rustix::stdio::dup2_stdin(rustix::stdio::stdout())?;
    rustix::process::setsid()?;
    sys::reap_children_automatically(false);
    sys::check_seccomp().during("seccomp")?;
    let isolated = match level {
        Level::Full => Some(namespaces::prepare(user, group)?),
        Level::Reduced => None,
    };
    Family::prepare(level)?;
    broker::check_allowed(level)?;
    wire::send(control, &Report::Ready, &[])?;

    let (spec, mut descriptors) = await_command(control)?;
    let wants_pairs = descriptors.remove(0);
    let scratch = match (&spec.scratch, level) {
        (Some(folder), _) => Scratch::lasting(folder.as_ref())?,
        (None, Level::Full) => Scratch::in_memory(),
        (None, Level::Reduced) => Scratch::temporary(spec.temp.as_ref())?,
    };
    let grants = Grants::new(&spec, &scratch);
    if let Some(root) = isolated {
        root.enter(&spec, &scratch, &grants)?;
    }
    let watchdog = Watchdog::new(spec.resources, &scratch);
    let start = program::Start::prepare(level, &spec, &scratch, &grants, descriptors)?;
    let broker = Arc::new(Broker::new(level, &spec, &scratch, grants, control)?);
    // From here on, any return ends the program first and removes its files second.
    let mut family = Family::new(level, start.under(broker.clone())?);
    std::thread::Builder::new().spawn(move || pairs::supply(&wants_pairs))?;
    wire::send(control, &Report::Started, &[])?;

    let ending = watch(control, &mut family, &broker, watchdog, spec.until_last);
    drop(family);
    broker.tidy();
    ending
}

fn await_command(control: &OwnedFd) -> io::Result<(Spec, Vec<OwnedFd>)> {
    if readable([control.as_fd()], wire::SPARE_TIME)? == [false] {
        return Err(io::Error::other(
            "the sandbox waited too long for its command",
        ));
    }
    let ((), mut descriptors) = wire::receive(control)?;
    if descriptors.len() < 5 {
        return Err(io::Error::other("too many open files"));
    }
    let (mut file, mut json) = (File::from(descriptors.remove(0)), Vec::new());
    file.rewind()?;
    file.read_to_end(&mut json)?;
    Ok((serde_json::from_slice(&json)?, descriptors))
}

fn watch(
    control: &OwnedFd,
    family: &mut Family,
    broker: &Broker,
    mut watchdog: Watchdog<'_>,
    until_last: bool,
) -> io::Result<Ending> {
    let program = rustix::process::pidfd_open(family.program, PidfdFlags::empty())?;
    let ending = |exit, had_leftovers| {
        Ok(Ending {
            exit,
            had_leftovers,
        })
    };
    let mut next_check = Instant::now() + WATCHDOG_TICK;
    let mut ended: Option<(Exit, Instant)> = None;
    loop {
        let wait = next_check.saturating_duration_since(Instant::now());
        let stop = match ended {
            None => readable([control.as_fd(), program.as_fd()], wait)?[0],
            Some((_, since)) => readable([control.as_fd()], wait.min(since.elapsed()))?[0],
        };
        if stop {
            return ending(Exit::Signal(Signal::KILL.as_raw()), false);
        }
        if let Some(exit) = family.reap() {
            ended = Some((watchdog.explain(exit), Instant::now()));
        }
        match ended {
            Some((exit, _)) if family.is_empty() => return ending(exit, false),
            Some((exit, since)) if !until_last && since.elapsed() > GRACE => {
                return ending(exit, family.has_living());
            }
            _ => {}
        }
        if Instant::now() >= next_check {
            if let Some(resource) = watchdog.check() {
                return ending(Exit::Exceeded(resource), false);
            }
            broker.tidy();
            next_check = Instant::now() + WATCHDOG_TICK;
        }
    }
}

fn readable<const N: usize>(
    descriptors: [BorrowedFd<'_>; N],
    wait: Duration,
) -> io::Result<[bool; N]> {
    let mut polled =
        descriptors.map(|descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN));
    let wait = Timespec::try_from(wait).map_err(io::Error::other)?;
    rustix::io::retry_on_intr(|| poll(&mut polled, Some(&wait)))?;
    Ok(polled.map(|descriptor| descriptor.revents().contains(PollFlags::IN)))
}
