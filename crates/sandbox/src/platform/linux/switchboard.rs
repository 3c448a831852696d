//! Connects clients to the servers of a [`Loopback`]. None of them has a port of the machine's.

use std::collections::BTreeSet;
use std::fs;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::PoisonError;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::wire;
use crate::Loopback;
use crate::loopback::Endpoint;
use crate::platform::linux::Level;

/// Each costs the host a descriptor.
const MOST_SERVERS: usize = 128;

/// The levels do not meet, since the reduced one's sockets belong to the machine's network.
#[derive(Clone)]
pub struct Switchboard(pub Loopback, pub Level);

impl Switchboard {
    pub fn register(&self, endpoint: Endpoint, door: OwnedFd) -> Result<(), Errno> {
        let mut doors = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        doors.retain(|_, door| !has_hung_up(door));
        let key = (self.1.into(), endpoint);
        if doors.contains_key(&key) {
            return Err(Errno::ADDRINUSE);
        }
        if doors.len() >= MOST_SERVERS {
            return Err(Errno::NOBUFS);
        }
        rustix::io::ioctl_fionbio(&door, true)?;
        doors.insert(key, door);
        Ok(())
    }

    pub fn ports(&self) -> Vec<u16> {
        let doors = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        let open = doors.iter().filter_map(|(key, door)| match key.1 {
            Endpoint::Port { number, .. } if !has_hung_up(door) => Some(number),
            _ => None,
        });
        open.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Gives `connection` to the server at `endpoint`, if there is one. A port serves IPv4 and IPv6.
    pub fn deliver(&self, endpoint: Endpoint, connection: BorrowedFd<'_>) -> bool {
        let doors = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        let twin = match endpoint {
            Endpoint::Port { number, v6 } => Some(Endpoint::Port { number, v6: !v6 }),
            _ => None,
        };
        let mut found = [endpoint]
            .into_iter()
            .chain(twin)
            .filter_map(|it| doors.get(&(self.1.into(), it)));
        found.any(|door| wire::send(door, &0, &[connection]).is_ok())
    }
}

fn has_hung_up(door: &OwnedFd) -> bool {
    let mut polled = [PollFd::new(door, PollFlags::empty())];
    poll(&mut polled, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}

/// Whether one of the machine's own programs listens on this port. If unsure, it says yes.
pub fn machine_listens(port: u16, only_v6: bool) -> bool {
    const LISTENING: &str = "0A";
    let port = format!(":{port:04X}");
    let listens = |table: String| {
        table.lines().any(|line| {
            let fields: Vec<_> = line.split_whitespace().take(4).collect();
            matches!(fields[..], [_, local, _, LISTENING] if local.ends_with(&port))
        })
    };
    !only_v6 && fs::read_to_string("/proc/net/tcp").map_or(true, listens)
        || fs::read_to_string("/proc/net/tcp6").is_ok_and(listens)
}
