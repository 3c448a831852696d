//! Speaks HTTP with a confined process.

use std::convert::Infallible;
use std::time::Duration;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue, PROXY_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, mpsc};

use super::Target;
use super::attempt::{Attempt, Decision};
use super::connect::{Cause, Peer, Stream, describe};
use super::forward::Forwarder;
use super::login::Login;
use super::route::Route;

const HEADER_BYTES: usize = 64 * 1024;
const HEADER_TIME: Duration = Duration::from_secs(30);

type Reply = Response<Either<Incoming, Full<Bytes>>>;
/// An answer of the proxy's own.
struct Failure(StatusCode, String);

/// Serves one connection to the proxy. Dropping the future closes all that it opened.
pub(crate) async fn serve(
    client: TcpStream,
    login: Option<Login>,
    attempts: mpsc::Sender<Attempt>,
) {
    let _ = client.set_nodelay(true);
    serve_behind(Matcher::from_env(), login, client, attempts).await;
}

/// Asks about a connection that did not come through the proxy. If it is allowed, the result makes it.
pub(crate) async fn open(
    target: Target,
    attempts: mpsc::Sender<Attempt>,
) -> Option<impl Future<Output = Result<Box<dyn Stream>, Cause>>> {
    let session = Session::new(Matcher::from_env(), attempts);
    let route = session.ask(&target, &Method::CONNECT).await.ok()?;
    Some(async move { Peer::connect(&target, route).await?.tunnel(&target).await })
}

pub(super) async fn serve_behind(
    upstream: Matcher,
    login: Option<Login>,
    client: impl Stream + 'static,
    attempts: mpsc::Sender<Attempt>,
) {
    let session = Session::new(upstream, attempts);
    let service = service_fn(|request: Request<Incoming>| async {
        let reply = match &login {
            Some(login) if !login.is_in(request.headers()) => Ok(challenge()),
            _ => session.answer(request).await,
        };
        Ok::<_, Infallible>(reply.unwrap_or_else(Failure::into_reply))
    });
    // Errors here mean that the client left or broke the protocol, which concerns nobody else.
    let _ = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIME)
        .max_buf_size(HEADER_BYTES)
        .preserve_header_case(true)
        .auto_date_header(false)
        // Else hyper can put its answer to a malformed request ahead of an earlier answer's body.
        .writev(false)
        .serve_connection(TokioIo::new(client), service)
        .with_upgrades()
        .await;
    if let Some((client, mut server)) = session.tunnel.into_inner()
        && let Ok(client) = client.await
    {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut server).await;
    }
}

struct Session {
    attempts: mpsc::Sender<Attempt>,
    upstream: Matcher,
    forwarder: Forwarder,
    /// The two ends of a tunnel, which is the last thing that a connection does.
    tunnel: Mutex<Option<(OnUpgrade, Box<dyn Stream>)>>,
}

impl Session {
    fn new(upstream: Matcher, attempts: mpsc::Sender<Attempt>) -> Self {
        Self {
            attempts,
            upstream,
            forwarder: Forwarder::default(),
            tunnel: Mutex::default(),
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Reply, Failure> {
        let target = target_of(&request).map_err(|why| Failure(StatusCode::BAD_REQUEST, why))?;
        let route = self.ask(&target, request.method()).await?;
        self.carry(request, &target, route).await.map_err(|cause| {
            let text = format!("Cannot reach {target}: {}", describe(&cause));
            Failure(StatusCode::BAD_GATEWAY, text)
        })
    }

    async fn ask(&self, target: &Target, method: &Method) -> Result<Route, Failure> {
        let (attempt, decided) = Attempt::new(target.clone(), self.upstream_for(target, method));
        // If nobody listens, the attempt is dropped, which refuses it.
        drop(self.attempts.send(attempt).await);
        let message = match decided.await {
            Ok(Decision::Allowed(route)) => return Ok(route),
            Ok(Decision::Refused(message)) => message,
            Err(_) => format!("The sandbox does not allow a connection to {target}."),
        };
        Err(Failure(StatusCode::FORBIDDEN, message))
    }

    fn upstream_for(&self, target: &Target, method: &Method) -> Option<Intercept> {
        // A tunnel does not say what it carries, and Node's carry plain HTTP too.
        let schemes: &[&str] = match target.port {
            _ if method != Method::CONNECT => &["http"],
            80 => &["http"],
            443 => &["https"],
            _ => &["https", "http"],
        };
        schemes.iter().find_map(|scheme| {
            let uri = format!("{scheme}://{target}").parse().ok()?;
            self.upstream.intercept(&uri)
        })
    }

    async fn carry(
        &self,
        request: Request<Incoming>,
        target: &Target,
        route: Route,
    ) -> Result<Reply, Cause> {
        let peer = Peer::connect(target, route).await?;
        if request.method() == Method::CONNECT {
            let server = peer.tunnel(target).await?;
            *self.tunnel.lock().await = Some((hyper::upgrade::on(request), server));
            return Ok(Response::new(Either::Right(Full::default())));
        }
        let response = self.forwarder.send(request, target, peer).await?;
        Ok(response.map(Either::Left))
    }
}

fn target_of(request: &Request<Incoming>) -> Result<Target, String> {
    let uri = request.uri();
    let (authority, default_port) = match (uri.authority(), uri.scheme_str()) {
        (Some(authority), None) if request.method() == Method::CONNECT => (authority, None),
        (Some(authority), Some("http")) => (authority, Some(80)),
        (_, Some("https")) => {
            return Err(
                "The sandbox's proxy was sent an https:// URL in the clear. Use CONNECT; \
                        in Node, turn the library's own proxy option off."
                    .into(),
            );
        }
        _ => return Err("This is the sandbox's proxy. Send it CONNECT or an http:// URL.".into()),
    };
    let without_user = authority.as_str().rsplit('@').next().unwrap_or_default();
    Target::parse(without_user, default_port).map_err(|error| error.to_string())
}

/// git sends its password only when it is asked to.
fn challenge() -> Reply {
    let text = "The sandbox's proxy needs the password in HTTP_PROXY.";
    let mut reply = Failure(StatusCode::PROXY_AUTHENTICATION_REQUIRED, text.into()).into_reply();
    let method = HeaderValue::from_static(r#"Basic realm="sandbox""#);
    reply.headers_mut().insert(PROXY_AUTHENTICATE, method);
    reply
}

impl Failure {
    fn into_reply(self) -> Reply {
        let mut reply = Response::new(Either::Right(self.1.into()));
        *reply.status_mut() = self.0;
        let text = HeaderValue::from_static("text/plain; charset=utf-8");
        reply.headers_mut().insert(CONTENT_TYPE, text);
        reply
    }
}
