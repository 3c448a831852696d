//! The server's side. What the program listens on is a queue: a Unix socket on which connections
//! arrive as descriptors, so that it can be polled as usual.

use std::hash::{BuildHasher, RandomState};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use rustix::io::Errno;

use super::super::super::family::{self, Member};
use super::super::super::wire::{self, Report};
use super::super::super::{PROXY, WATCHDOG_TICK, readable};
use super::super::files::{Files, Last};
use super::address::is_local;
use super::{Address, Caller, DONE, Network, Protocol, Verdict, inode_at, locked, protocol_of};
use crate::loopback::Endpoint;

const FREE_PORTS: std::ops::Range<u64> = 32768..61000;

pub struct Server {
    address: Address,
    queue: Arc<OwnedFd>,
    /// Of the socket that was bound, and of the queue, which takes its place at `listen`.
    inodes: [u64; 2],
    /// The descriptor, in `/proc`, at which one of those was last seen.
    seen_at: PathBuf,
}

impl Network {
    pub fn bind(&self, caller: &Caller, files: &Files) -> io::Result<Verdict> {
        let [socket, from, length, ..] = caller.args;
        let address = Address::read(caller, from, length)?;
        if self.bound_address(inode_at(caller, socket)?).is_some() {
            return Err(Errno::INVAL.into());
        }
        match (protocol_of(caller, socket)?, &address) {
            (Protocol::Tcp { .. }, &Address::Internet(at)) => self.bind_port(caller, at),
            (Protocol::Unix, Address::File(path)) => {
                let place = (files.view).find(caller, libc::AT_FDCWD as u64, path, Last::Entry)?;
                place.check_free().map_err(|_| Errno::ADDRINUSE)?;
                files.make_node(caller, &place, (libc::S_IFSOCK | 0o777).into())?;
                self.register(caller, endpoint_of(&place.hold()?)?, address)
            }
            (Protocol::Unix, Address::Abstract(name)) => {
                self.register(caller, Endpoint::Abstract(name.clone()), address)
            }
            // The broker has bound it already.
            (_, Address::Netlink) if self.level == crate::platform::linux::Level::Reduced => {
                Ok(DONE)
            }
            _ => self.leave_to_kernel(Errno::PROTONOSUPPORT),
        }
    }

    fn bind_port(&self, caller: &Caller, mut at: SocketAddr) -> io::Result<Verdict> {
        if !is_local(at) {
            return Err(Errno::ADDRNOTAVAIL.into());
        }
        let (wanted, v6) = (at.port(), at.ip().to_canonical().is_ipv6());
        if wanted == PROXY.port() {
            return Err(Errno::ADDRINUSE.into());
        }
        loop {
            let any = FREE_PORTS.start
                + RandomState::new().hash_one(()) % (FREE_PORTS.end - FREE_PORTS.start);
            let number = if wanted == 0 { any as u16 } else { wanted };
            at.set_port(number);
            match self.register(caller, Endpoint::Port { number, v6 }, Address::Internet(at)) {
                Err(error) if wanted == 0 && error.kind() == io::ErrorKind::AddrInUse => {}
                result => return result,
            }
        }
    }

    fn register(
        &self,
        caller: &Caller,
        endpoint: Endpoint,
        address: Address,
    ) -> io::Result<Verdict> {
        self.forget_closed();
        let (queue, door) = UnixStream::pair()?;
        self.host.ask(&Report::Listens(endpoint), door.as_fd())?;
        let socket = caller.args[0];
        let server = Server {
            address,
            inodes: [inode_at(caller, socket)?, rustix::fs::fstat(&queue)?.st_ino],
            queue: Arc::new(queue.into()),
            seen_at: caller.link_to(socket),
        };
        locked(&self.servers).push(server);
        Ok(DONE)
    }

    pub fn listen(&self, caller: &Caller) -> io::Result<Verdict> {
        let socket = caller.args[0];
        let inode = inode_at(caller, socket)?;
        if self.server(inode).is_none() {
            match protocol_of(caller, socket)? {
                Protocol::Tcp { v6: false } => {
                    self.bind_port(caller, (Ipv4Addr::UNSPECIFIED, 0).into())?
                }
                Protocol::Tcp { v6: true } => {
                    self.bind_port(caller, (Ipv6Addr::UNSPECIFIED, 0).into())?
                }
                _ => return Err(Errno::INVAL.into()),
            };
        }
        let (_, queue) = self.server(inode).ok_or(Errno::INVAL)?;
        caller.replace(socket, queue.as_fd()).map(|()| DONE)
    }

    pub fn accept(self: &Arc<Self>, caller: &Caller) -> io::Result<Verdict> {
        let socket = caller.args[0];
        let (address, queue) = self.server(inode_at(caller, socket)?).ok_or(Errno::INVAL)?;
        if caller.flags_of(socket)? & libc::O_NONBLOCK != 0 {
            return self.take_connection(caller, &address, &queue);
        }
        let network = self.clone();
        Verdict::later(move |caller| {
            loop {
                readable([queue.as_fd()], WATCHDOG_TICK)?;
                caller.check_waiting()?;
                match network.take_connection(caller, &address, &queue) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    result => return result,
                }
                // The kernel holds signals back while the broker has the call.
                if caller.has_signal()? {
                    return Err(Errno::INTR.into());
                }
            }
        })
    }

    fn take_connection(
        &self,
        caller: &Caller,
        at: &Address,
        queue: &OwnedFd,
    ) -> io::Result<Verdict> {
        let [_, to, length, flags, ..] = caller.args;
        let flags = if caller.number == libc::SYS_accept4 {
            flags as i32
        } else {
            0
        };
        let connection = wire::take_waiting(queue)?;
        let real_peer = rustix::net::getpeername(&connection).ok().flatten();
        let real_peer = real_peer.and_then(|it| SocketAddr::try_from(it).ok());
        let peer = at.local(real_peer.map_or(0, |it| it.port()));
        if to != 0 {
            peer.write(caller, to, length)?;
        }
        let own = match at {
            Address::Internet(bound) => at.local(bound.port()),
            _ => at.clone(),
        };
        self.label(&connection, own, peer)?;
        rustix::io::ioctl_fionbio(&connection, flags & libc::SOCK_NONBLOCK != 0)?;
        Ok(Verdict::Opens(connection, flags))
    }

    pub(super) fn bound_address(&self, inode: u64) -> Option<Address> {
        self.server(inode).map(|(address, _)| address)
    }

    fn server(&self, inode: u64) -> Option<(Address, Arc<OwnedFd>)> {
        let servers = locked(&self.servers);
        let server = servers.iter().find(|it| it.inodes.contains(&inode))?;
        Some((server.address.clone(), server.queue.clone()))
    }

    /// The broker holds each queue too, so it has to look for whether the program still does.
    pub fn forget_closed(&self) {
        locked(&self.servers).retain_mut(|server| {
            // Twice, since a search can miss a process that is just being forked.
            let is_open = server.is_at(&server.seen_at) || server.search() || server.search();
            if !is_open {
                let _ = rustix::net::shutdown(&server.queue, rustix::net::Shutdown::Both);
            }
            is_open
        });
    }
}

impl Server {
    fn is_at(&self, link: &PathBuf) -> bool {
        let names = self
            .inodes
            .map(|inode| PathBuf::from(format!("socket:[{inode}]")));
        fs::read_link(link).is_ok_and(|name| names.contains(&name))
    }

    fn search(&mut self) -> bool {
        let members = family::members(usize::MAX);
        let found = (members.iter().flat_map(Member::descriptors)).find(|link| self.is_at(link));
        found.map(|link| self.seen_at = link).is_some()
    }
}

pub fn endpoint_of(file: &OwnedFd) -> io::Result<Endpoint> {
    let file = fs::File::from(file.try_clone()?).metadata()?;
    Ok(Endpoint::File {
        device: file.dev(),
        inode: file.ino(),
    })
}
