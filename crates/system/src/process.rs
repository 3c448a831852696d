//! This process: its machine, its stack, its signals and its standard streams.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

/// Standard input and output.
pub type Streams = (
    Box<dyn AsyncRead + Send + Unpin>,
    Box<dyn AsyncWrite + Send + Unpin>,
);

/// The name of this machine.
pub fn machine_name() -> String {
    cfg_select! {
        unix => rustix::system::uname().nodename().to_string_lossy().into(),
        windows => std::env::var("COMPUTERNAME").unwrap_or_default(),
    }
}

/// Runs a program's `main` with the 8 MiB of stack that it has on Unix. Windows gives it one.
pub fn with_usual_stack<T: Send + 'static>(main: fn() -> T) -> io::Result<T> {
    if cfg!(unix) {
        return Ok(main());
    }
    let thread = std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(main)?;
    Ok((thread.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}

/// Ends when a server is told to stop. It listens from the moment of this call.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = cfg_select! {
        unix => {{
            use tokio::signal::unix::{SignalKind, signal};
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
        }}
        windows => (tokio::signal::windows::ctrl_break()?, tokio::signal::windows::ctrl_c()?),
    };
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The standard streams if they are sockets, as Node gives its children on Unix.
#[cfg(unix)]
pub fn standard_sockets() -> Option<Streams> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    let socket = |stream: BorrowedFd| {
        let socket = UnixStream::from(stream.try_clone_to_owned().ok()?);
        socket.local_addr().is_ok().then_some(socket)
    };
    let unblocked = |socket: UnixStream| {
        socket.set_nonblocking(true).ok()?;
        tokio::net::UnixStream::from_std(socket).ok()
    };
    let (input, output) = (socket(io::stdin().as_fd())?, socket(io::stdout().as_fd())?);
    Some((Box::new(unblocked(input)?), Box::new(unblocked(output)?)))
}

/// The standard streams if they are sockets, as Node gives its children on Unix.
#[cfg(windows)]
pub fn standard_sockets() -> Option<Streams> {
    None
}
