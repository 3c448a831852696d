use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::net::TcpStream;

/// The socket through which a server in a sandbox is handed its connections.
type Door = cfg_select! {
    unix => std::os::fd::OwnedFd,
    windows => std::os::windows::io::OwnedSocket,
};

/// A private `localhost` that several confined processes share. Clones are the same one.
#[derive(Clone, Debug, Default)]
pub struct Loopback(pub(crate) Arc<Mutex<HashMap<(crate::Level, Endpoint), Door>>>);

/// Where a server in a sandbox listens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Endpoint {
    Port { number: u16, v6: bool },
    File { device: u64, inode: u64 },
    Abstract(Vec<u8>),
}

impl PartialEq for Loopback {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

/// The TCP servers of one confined process, and of no other on its [`Loopback`].
#[derive(Clone, Default)]
pub struct Servers(pub(crate) Option<Arc<dyn Ports>>);

impl Servers {
    /// The ports on which it listens now, in order.
    pub fn ports(&self) -> Vec<u16> {
        self.0.as_ref().map_or_else(Vec::new, |it| it.listening())
    }

    /// Connects to one of those.
    pub async fn connect(&self, port: u16) -> io::Result<TcpStream> {
        let ports = self.0.as_ref().ok_or(io::ErrorKind::ConnectionRefused)?;
        ports.connect(port).await
    }
}

/// What stands behind [`Servers`].
pub(crate) trait Ports: Send + Sync {
    fn listening(&self) -> Vec<u16>;
    fn connect(&self, port: u16) -> BoxFuture<'_, io::Result<TcpStream>>;
}
