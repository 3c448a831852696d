//! Plays the process, the decider and the server around one proxy connection, all on loopback.

use hyper_util::client::proxy::matcher::Matcher;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Attempt;
use super::serve::serve_behind;

/// `user:secret`
const CREDENTIALS: &str = "Basic dXNlcjpzZWNyZXQ=";

struct Wire(TcpStream);

impl Wire {
    async fn send(&mut self, text: &str) {
        self.0.write_all(text.as_bytes()).await.unwrap();
    }

    async fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !text.ends_with(end) {
            let byte = self.0.read_u8().await;
            text.push(
                byte.unwrap_or_else(|_| panic!("no {end:?} in {text:?}"))
                    .into(),
            );
        }
        text
    }

    async fn head(&mut self) -> String {
        self.until("\r\n\r\n").await
    }

    /// The status and the body.
    async fn response(&mut self) -> String {
        let head = self.head().await;
        let length = head
            .lines()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.0.read_exact(&mut body).await.unwrap();
        format!("{} {}", &head[9..12], String::from_utf8(body).unwrap())
    }

    async fn rest(&mut self) -> String {
        let mut text = String::new();
        self.0.read_to_string(&mut text).await.unwrap();
        text
    }
}

struct Server(TcpListener, String);

impl Server {
    async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        Self(listener, address)
    }

    async fn accept(&self) -> Wire {
        Wire(self.0.accept().await.unwrap().0)
    }
}

struct Proxy {
    client: Wire,
    attempts: mpsc::Receiver<Attempt>,
    task: JoinHandle<()>,
}

impl Proxy {
    async fn new() -> Self {
        Self::behind("", "").await
    }

    async fn behind(upstream: &str, no_proxy: &str) -> Self {
        let upstream = Matcher::builder().all(upstream).no(no_proxy).build();
        let door = Server::new().await;
        let client = Wire(TcpStream::connect(&door.1).await.unwrap());
        let (sender, attempts) = mpsc::channel(1);
        let task = tokio::spawn(serve_behind(upstream, None, door.accept().await.0, sender));
        Self {
            client,
            attempts,
            task,
        }
    }

    async fn attempt(&mut self, line: &str) -> Attempt {
        self.client.send(&format!("{line} HTTP/1.1\r\n\r\n")).await;
        self.attempts.recv().await.unwrap()
    }

    async fn allowed(&mut self, line: &str) {
        allow(self.attempt(line).await).await;
    }
}

async fn allow(attempt: Attempt) {
    let rule = attempt.target().exact_rule();
    attempt.allow(&[rule]).await.unwrap();
}

#[tokio::test]
async fn a_tunnel_carries_the_answer_after_the_client_has_finished() {
    let (mut proxy, server) = (Proxy::new().await, Server::new().await);
    proxy.allowed(&format!("CONNECT {}", server.1)).await;
    assert_eq!(proxy.client.response().await, "200 ");
    proxy.client.send("ping").await;
    proxy.client.0.shutdown().await.unwrap();
    let mut peer = server.accept().await;
    assert_eq!(peer.rest().await, "ping");
    peer.send("pong").await;
    drop(peer);
    assert_eq!(proxy.client.rest().await, "pong");
}

#[tokio::test]
async fn a_request_is_streamed_with_its_true_host_and_no_hop_headers() {
    let (mut proxy, server) = (Proxy::new().await, Server::new().await);
    let request = format!(
        "POST http://{}?q=1 HTTP/1.1\r\nHost: other.test\r\nConnection: x-hop\r\nX-Hop: 1\r\n\
         Proxy-Authorization: x\r\nX-KEPT: 1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nup\r\n",
        server.1
    );
    proxy.client.send(&request).await;
    allow(proxy.attempts.recv().await.unwrap()).await;
    let mut peer = server.accept().await;
    let head = peer.head().await;
    let mut lines: Vec<_> = head.trim().lines().collect();
    lines.sort_unstable();
    let host = format!("Host: {}", server.1);
    let expected = [
        &host,
        "POST /?q=1 HTTP/1.1",
        "Transfer-Encoding: chunked",
        "X-KEPT: 1",
    ];
    assert_eq!(lines, expected);
    peer.until("up").await;
    peer.send("HTTP/1.1 200 OK\r\nKeep-Alive: 5\r\nContent-Length: 9\r\n\r\ndown")
        .await;
    let response = proxy.client.until("down").await;
    assert_eq!(response, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ndown");
}

#[tokio::test]
async fn each_request_on_a_connection_is_decided_alone() {
    let (mut proxy, server) = (Proxy::new().await, Server::new().await);
    let line = format!("GET http://{}/", server.1);
    proxy.allowed(&line).await;
    let mut peer = server.accept().await;
    peer.head().await;
    peer.send("HTTP/1.0 200 OK\r\ncontent-length: 2\r\n\r\nhi")
        .await;
    assert_eq!(proxy.client.response().await, "200 hi");

    let attempt = proxy.attempt("GET http://u:p@Other.test/").await;
    assert_eq!(attempt.target().to_string(), "other.test:80");
    attempt.refuse("No.".into());
    assert_eq!(proxy.client.response().await, "403 No.");

    drop(proxy.attempt(&line).await);
    assert!(proxy.client.response().await.starts_with("403 The sandbox"));
    proxy.attempts.close();
    proxy.client.send(&format!("{line} HTTP/1.1\r\n\r\n")).await;
    assert!(proxy.client.response().await.starts_with("403 The sandbox"));
}

#[tokio::test]
async fn a_private_address_stays_open_for_a_second_decision() {
    let (mut proxy, server) = (Proxy::new().await, Server::new().await);
    let name = server.1.replace("127.0.0.1", "app.localhost");
    let attempt = proxy.attempt(&format!("CONNECT {name}")).await;
    let private = attempt.allow(&["*".parse().unwrap()]).await.unwrap_err();
    assert_eq!(private.address.to_string(), "127.0.0.1");
    allow(private.attempt).await;
    assert_eq!(proxy.client.response().await, "200 ");
}

#[tokio::test]
async fn a_failed_connection_gives_its_cause() {
    let reserved = TcpSocket::new_v4().unwrap();
    reserved.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = reserved.local_addr().unwrap();
    for (upstream, cause) in [
        (String::new(), "Connection refused"),
        (
            format!("http://user:secret@{address}"),
            "the upstream proxy: tcp connect error",
        ),
        (
            format!("https://user:secret@{address}"),
            "the upstream proxy: https:// is not",
        ),
    ] {
        let mut proxy = Proxy::behind(&upstream, "").await;
        proxy.allowed(&format!("CONNECT {address}")).await;
        let response = proxy.client.response().await;
        let expected = format!("502 Cannot reach {address}: {cause}");
        assert!(response.starts_with(&expected), "{response}");
        assert!(!response.contains("secret"));
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_served_is_explained_and_asks_nobody() {
    let long = format!("GET http://a.test/ HTTP/1.1\r\nx: {}", "x".repeat(70_000));
    for (request, expected) in [
        ("GET https://a.test/ HTTP/1.1\r\n\r\n", "Use CONNECT"),
        (
            "GET / HTTP/1.1\r\nhost: a.test\r\n\r\n",
            "400 This is the sandbox's proxy",
        ),
        ("CONNECT a.test HTTP/1.1\r\n\r\n", "add a port"),
        ("CONNECT *.test:1 HTTP/1.1\r\n\r\n", "not a valid host"),
        (&long, "431"),
    ] {
        let mut proxy = Proxy::new().await;
        proxy.client.send(request).await;
        let response = proxy.client.response().await;
        assert!(response.contains(expected), "{response}");
        assert!(proxy.attempts.is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_header_that_never_ends_closes_the_connection() {
    let mut proxy = Proxy::new().await;
    proxy.client.send("GET http://a.test/ HT").await;
    proxy.task.await.unwrap();
    assert!(proxy.attempts.recv().await.is_none());
}

#[tokio::test]
async fn ending_the_task_closes_the_connections_that_it_opened() {
    for start in ["CONNECT ", "GET http://"] {
        let (mut proxy, server) = (Proxy::new().await, Server::new().await);
        proxy.allowed(&format!("{start}{}", server.1)).await;
        let mut peer = server.accept().await;
        if start.starts_with("GET") {
            peer.head().await;
        }
        peer.send("HTTP/1.1 200 OK\r\n\r\nendless").await;
        proxy.client.until("endless").await;
        proxy.task.abort();
        assert_eq!(peer.rest().await, "");
    }
}

#[tokio::test]
async fn the_users_proxy_gets_the_credentials_and_the_process_does_not() {
    let (upstream, server) = (Server::new().await, Server::new().await);
    let (connect, get) = (
        format!("CONNECT {}", server.1),
        format!("GET http://{}/", server.1),
    );
    let denied = format!("HTTP/1.1 407 No\r\ncontent-length: 22\r\n\r\n{CREDENTIALS}");
    for (line, answer, expected) in [
        (&connect, "HTTP/1.1 200 OK\r\n\r\ngreeting", "greeting"),
        (
            &get,
            "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\npage",
            "page",
        ),
        (
            &connect,
            &denied,
            "answered 407 Proxy Authentication Required",
        ),
        (&get, &denied, "answered 407 Proxy Authentication Required"),
    ] {
        let mut proxy = Proxy::behind(&format!("http://user:secret@{}", upstream.1), "").await;
        proxy.allowed(line).await;
        let mut peer = upstream.accept().await;
        let head = peer.head().await;
        assert!(
            head.starts_with(line) && head.contains(CREDENTIALS),
            "{head}"
        );
        peer.send(answer).await;
        assert!(!proxy.client.until(expected).await.contains(CREDENTIALS));
    }
    let mut proxy = Proxy::behind(&format!("http://user:secret@{}", upstream.1), "").await;
    proxy.allowed(&get.replace("GET", "TRACE")).await;
    assert_eq!(upstream.accept().await.rest().await, "");
}

#[tokio::test]
async fn no_proxy_goes_around_the_users_proxy() {
    let (upstream, server) = (Server::new().await, Server::new().await);
    let mut proxy = Proxy::behind(&upstream.1, "127.0.0.0/8").await;
    proxy.allowed(&format!("CONNECT {}", server.1)).await;
    server.accept().await.send("direct").await;
    proxy.client.until("direct").await;
}

#[tokio::test]
async fn a_socks_proxy_gets_the_credentials_and_the_name() {
    let (upstream, server) = (Server::new().await, Server::new().await);
    let mut proxy = Proxy::behind(&format!("socks5://user:secret@{}", upstream.1), "").await;
    let name = server.1.replace("127.0.0.1", "localhost");
    proxy.allowed(&format!("CONNECT {name}")).await;
    let mut peer = upstream.accept().await;
    peer.until("\x05\x01\x02").await;
    peer.send("\x05\x02").await;
    peer.until("\x04user\x06secret").await;
    peer.send("\x01\x00").await;
    peer.until("\x09localhost").await;
    let port = peer.0.read_u16().await.unwrap();
    assert_eq!(format!("localhost:{port}"), name);
    peer.send("\x05\0\0\x01\0\0\0\0\0\0").await;
    assert_eq!(proxy.client.response().await, "200 ");
    proxy.client.send("ping").await;
    assert_eq!(peer.until("ping").await, "ping");
}
