//! No stream socket of the program's ever binds or connects. The broker swaps it for one end of a
//! connected pair, and the host takes the other end to its destination.

mod address;
mod connect;
mod names;
mod servers;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::AsFd;
use std::sync::Mutex;

use rustix::io::Errno;
use rustix::net::netlink::SocketAddrNetlink;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

use super::{Caller, DONE, Host, Verdict, locked};
use crate::platform::linux::Level;
use address::Address;
use names::Names;
use servers::Server;

/// The sockets whose addresses are remembered.
const MOST_LABELS: usize = 8192;

pub struct Network {
    level: Level,
    host: Host,
    names: Names,
    servers: Mutex<Vec<Server>>,
    /// By inode: the addresses that the program believes a socket to have, its own and its peer's.
    labels: Mutex<BTreeMap<u64, [Address; 2]>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Tcp {
        v6: bool,
    },
    /// At the reduced level also what stands in for a UDP socket.
    Unix,
    Other,
}

impl Network {
    pub fn new(level: Level, host: Host) -> Self {
        Self {
            level,
            host,
            names: Names::default(),
            servers: Mutex::default(),
            labels: Mutex::default(),
        }
    }

    /// Gives a socket that can never connect or send by itself, in place of one that could.
    pub fn socket(&self, caller: &Caller) -> io::Result<Verdict> {
        let [family, flags] = [caller.args[0] as i32, caller.args[1] as i32];
        let pair = |kind| net::socketpair(AddressFamily::UNIX, kind, SocketFlags::CLOEXEC, None);
        let socket = match family {
            libc::AF_UNIX => pair(SocketType::STREAM)?.0,
            // Without capabilities, it can only ask the kernel about interfaces and routes.
            libc::AF_NETLINK => {
                let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
                net::bind(&socket, &SocketAddrNetlink::new(0, 0))?;
                socket
            }
            _ => pair(SocketType::SEQPACKET)?.0,
        };
        rustix::io::ioctl_fionbio(&socket, flags & libc::SOCK_NONBLOCK != 0)?;
        Ok(Verdict::Opens(socket, flags))
    }

    pub fn tell_name(&self, caller: &Caller) -> io::Result<Verdict> {
        let [socket, to, length, ..] = caller.args;
        let which = usize::from(caller.number == libc::SYS_getpeername);
        let inode = inode_at(caller, socket)?;
        let bound = self.bound_address(inode).filter(|_| which == 0);
        match bound.or_else(|| Some(locked(&self.labels).get(&inode)?[which].clone())) {
            Some(address) => address.write(caller, to, length).map(|()| DONE),
            None => Ok(Verdict::GoAhead),
        }
    }

    fn label(&self, socket: impl AsFd, own: Address, peer: Address) -> io::Result<()> {
        let mut labels = locked(&self.labels);
        if labels.len() >= MOST_LABELS {
            labels.pop_first();
        }
        labels.insert(rustix::fs::fstat(socket)?.st_ino, [own, peer]);
        Ok(())
    }

    /// Only the full level has a network in which other kinds of socket can do no harm.
    fn leave_to_kernel(&self, otherwise: Errno) -> io::Result<Verdict> {
        match self.level {
            Level::Full => Ok(Verdict::GoAhead),
            Level::Reduced => Err(otherwise.into()),
        }
    }
}

fn inode_at(caller: &Caller, socket: u64) -> io::Result<u64> {
    let found = rustix::fs::stat(caller.link_to(socket));
    Ok(found.map_err(|_| Errno::BADF)?.st_ino)
}

fn protocol_of(caller: &Caller, socket: u64) -> io::Result<Protocol> {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(caller.link_to(socket), "system.sockprotoname", &mut name)
        .map_err(|_| Errno::NOTSOCK)?;
    Ok(match &name[..length] {
        b"TCP\0" => Protocol::Tcp { v6: false },
        b"TCPv6\0" => Protocol::Tcp { v6: true },
        name if name.starts_with(b"UNIX") => Protocol::Unix,
        _ => Protocol::Other,
    })
}
