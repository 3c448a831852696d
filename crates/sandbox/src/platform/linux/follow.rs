//! Does what a supervisor asks of the host, until its program has ended.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use rustix::io::Errno;
use tokio::net::TcpStream;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::switchboard::{self, Switchboard};
use super::wire::{self, Control, Ending, Report};
use crate::loopback::Endpoint;
use crate::loopback::Ports;
use crate::proxy::CONNECTIONS;
use crate::{Attempt, Denial, Denials, Loopback, Servers, Target, proxy};

/// For what a program sent just before it ended.
const LAST_BYTES: Duration = Duration::from_secs(1);
/// How long a `connect` that should not block waits for the server, once it is allowed.
const BRIEFLY: Duration = Duration::from_millis(250);

pub type End = Option<Result<Ending, String>>;

pub struct Follower {
    switchboard: Switchboard,
    own: Arc<Own>,
    denials: Denials,
    attempts: mpsc::Sender<Attempt>,
    connections: JoinSet<()>,
}

/// The way into this one sandbox.
struct Own {
    /// Has only its servers.
    switchboard: Switchboard,
    pairs: Control,
}

impl Own {
    /// A connection to a server on `switchboard`, made in this sandbox's network.
    async fn call(&self, switchboard: &Switchboard, number: u16, v6: bool) -> Option<OwnedFd> {
        self.pairs.send(&[]).ok()?;
        let [ours, theirs]: [OwnedFd; 2] = self.pairs.receive().await.ok()?.1.try_into().ok()?;
        let is_delivered = switchboard.deliver(Endpoint::Port { number, v6 }, theirs.as_fd());
        is_delivered.then_some(ours)
    }
}

impl Ports for Own {
    fn listening(&self) -> Vec<u16> {
        self.switchboard.ports()
    }

    fn connect(&self, port: u16) -> BoxFuture<'_, io::Result<TcpStream>> {
        Box::pin(async move {
            let socket = self.call(&self.switchboard, port, false).await;
            asynchronous(socket.ok_or(Errno::CONNREFUSED)?)
        })
    }
}

impl Follower {
    pub fn new(
        switchboard: Switchboard,
        pairs: Control,
        denials: Denials,
        decider: mpsc::Sender<Attempt>,
    ) -> Self {
        let (attempts, unsorted) = mpsc::channel(CONNECTIONS);
        let own = Arc::new(Own {
            switchboard: Switchboard(Loopback::default(), switchboard.1),
            pairs,
        });
        tokio::spawn(settle_localhost(
            switchboard.clone(),
            own.clone(),
            unsorted,
            decider,
        ));
        Self {
            switchboard,
            own,
            denials,
            attempts,
            connections: JoinSet::new(),
        }
    }

    pub fn servers(&self) -> Servers {
        Servers(Some(self.own.clone()))
    }

    fn register(&self, endpoint: Endpoint, door: OwnedFd) -> Result<(), Errno> {
        let copy = rustix::io::fcntl_dupfd_cloexec(&door, 0)?;
        self.switchboard.register(endpoint.clone(), door)?;
        self.own.switchboard.register(endpoint, copy)
    }

    pub async fn follow(mut self, control: Arc<Control>, ended: watch::Sender<End>) {
        let end = loop {
            match control.receive().await {
                Ok((Report::Ended(ending), _)) => break Ok(ending),
                Ok((report, attached)) => self.take(report, attached),
                Err(error) => break Err(error.to_string()),
            }
        };
        ended.send_replace(Some(end));
        drop(self.attempts);
        let finished = async { while self.connections.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(LAST_BYTES, finished).await;
    }

    pub fn take(&mut self, report: Report, attached: Vec<OwnedFd>) {
        if let Report::Denied { path, writing } = report {
            let path = path.into();
            return self.denials.add(Denial { path, writing });
        }
        let Ok([socket, asker]) = <[OwnedFd; 2]>::try_from(attached) else {
            return;
        };
        while self.connections.try_join_next().is_some() {}
        let (has_room, attempts) = (self.connections.len() < CONNECTIONS, self.attempts.clone());
        match report {
            Report::Listens(endpoint) => answer(asker, self.register(endpoint, socket)),
            Report::Knocks(endpoint) => {
                let delivered = self.switchboard.deliver(endpoint, socket.as_fd());
                answer(asker, delivered.then_some(()).ok_or(Errno::CONNREFUSED));
            }
            Report::UsesProxy if has_room => {
                if let Ok(client) = asynchronous(socket) {
                    self.connections.spawn(proxy::serve(client, None, attempts));
                    answer(asker, Ok(()));
                }
            }
            Report::Connects { target, blocking } if has_room => {
                if let (Ok(client), Ok(target)) = (asynchronous(socket), target.parse()) {
                    (self.connections).spawn(relay(client, target, blocking, attempts, asker));
                }
            }
            _ => {}
        }
    }
}

/// Passes on the attempts that need a decision. A script that polls its own server makes none.
async fn settle_localhost(
    switchboard: Switchboard,
    own: Arc<Own>,
    mut attempts: mpsc::Receiver<Attempt>,
    decider: mpsc::Sender<Attempt>,
) {
    while let Some(attempt) = attempts.recv().await {
        if let Some((number, v6)) = attempt.target().loopback_port() {
            if let Some(ours) = own.call(&switchboard, number, v6).await {
                attempt.settle(asynchronous(ours));
                continue;
            }
            let listens =
                tokio::task::spawn_blocking(move || switchboard::machine_listens(number, v6));
            if !listens.await.unwrap_or(true) {
                attempt.settle(Err(Errno::CONNREFUSED.into()));
                continue;
            }
        }
        drop(decider.send(attempt).await);
    }
}

/// Carries a connection that a program made without the proxy.
async fn relay(
    mut client: TcpStream,
    target: Target,
    blocking: bool,
    attempts: mpsc::Sender<Attempt>,
    asker: OwnedFd,
) {
    let Some(connecting) = proxy::open(target, attempts).await else {
        return answer(asker, Err(Errno::ACCESS));
    };
    let mut connecting = Box::pin(connecting);
    let server = tokio::select! {
        server = &mut connecting => {
            answer(asker, server.as_ref().map(drop).map_err(|_| Errno::CONNREFUSED));
            server
        }
        () = tokio::time::sleep(BRIEFLY), if !blocking => {
            answer(asker, Ok(()));
            connecting.await
        }
    };
    match server {
        Ok(mut server) => drop(tokio::io::copy_bidirectional(&mut client, &mut server).await),
        // A reset, since a plain end would look like the server's own answer.
        Err(_) => drop(client.set_zero_linger()),
    }
}

fn answer(asker: OwnedFd, result: Result<(), Errno>) {
    let _ = wire::send(asker, &result.map_err(Errno::raw_os_error), &[]);
}

fn asynchronous(socket: OwnedFd) -> io::Result<TcpStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    TcpStream::from_std(socket.into())
}
