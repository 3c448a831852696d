//! Standard input and output.

mod line;
mod transport;

use std::io;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use skillhost_system::process::{Streams, standard_sockets};
use tokio_util::io::InspectReader;
use tokio_util::sync::CancellationToken;

use self::transport::Lines;
use crate::Server;
use crate::handler::Handler;

/// Lets requests that were piped in just before the end get their answers.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

impl Server {
    /// Serves one client, in one conversation, until standard input closes. That ends its calls.
    pub async fn serve_stdio(self) -> io::Result<()> {
        let (input, output) = streams();
        let closed = CancellationToken::new();
        let input = InspectReader::new(input, {
            let closed = closed.clone();
            move |read: &[u8]| {
                if read.is_empty() {
                    closed.cancel();
                }
            }
        });
        let handler = Handler::for_one_client(self.share(1, Duration::MAX));
        let service = match handler.serve(Lines::new(input, output)).await {
            Ok(service) => service,
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // Its own message is mostly the name of a type.
            Err(ServerInitializeError::TransportError { error, .. }) => {
                return Err(io::Error::other(format!(
                    "cannot answer the client: {}",
                    error.error
                )));
            }
            Err(error) => return Err(io::Error::other(error)),
        };
        let deadline = async {
            closed.cancelled().await;
            tokio::time::sleep(LAST_ANSWERS).await;
        };
        tokio::select! {
            ended = service.waiting() => ended.map(drop).map_err(io::Error::other),
            () = deadline => Ok(()),
        }
    }
}

/// Tokio's own standard streams hand every read and write to another thread.
fn streams() -> Streams {
    standard_sockets().unwrap_or_else(|| {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        (Box::new(input), Box::new(output))
    })
}
