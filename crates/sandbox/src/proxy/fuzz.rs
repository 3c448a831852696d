//! What holds for any input. Every attempt is intercepted, so no socket is opened and no name looked up.

use futures::FutureExt;
use hyper_util::client::proxy::matcher::Matcher;
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
use tokio::sync::mpsc;

use super::serve::serve_behind;
use super::{NetRule, Target};

/// Turns of the runtime, which are enough for a few requests.
const TURNS: usize = 32;

/// What a process sends asks for a target with one safe spelling, and a request that is passed on
/// names that host alone. Panics at a fault, and says whether the input led to an attempt.
pub fn proxy_request(bytes: &[u8]) -> bool {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().expect("a runtime");
    let passed_on = runtime.block_on(exchange(bytes));
    let may_tunnel = bytes.windows(7).any(|word| word == b"CONNECT");
    for (target, request) in &passed_on {
        check_target(target);
        if let Some((head, _)) = request.split_once("\r\n\r\n").filter(|_| !may_tunnel) {
            check_head(head, target);
        }
    }
    !passed_on.is_empty()
}

/// Each target, and what it was sent.
async fn exchange(bytes: &[u8]) -> Vec<(Target, String)> {
    let (mut process, proxy) = duplex(bytes.len() + 1);
    process.write_all(bytes).await.expect("room for all");
    let (sender, mut attempts) = mpsc::channel(1);
    let serving = tokio::spawn(serve_behind(
        Matcher::builder().build(),
        None,
        proxy,
        sender,
    ));
    let mut servers = Vec::new();
    for _ in 0..TURNS {
        tokio::task::yield_now().await;
        if let Ok(attempt) = attempts.try_recv() {
            servers.push((attempt.target().clone(), attempt.intercept(), Vec::new()));
        }
        for (_, stream, received) in &mut servers {
            let is_first = received.is_empty();
            if let Some(Ok(1..)) = stream.read_buf(received).now_or_never()
                && is_first
            {
                let _ = stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await;
            }
        }
        process.read_buf(&mut Vec::new()).now_or_never();
    }
    serving.abort();
    assert!(!serving.await.is_err_and(|error| error.is_panic()));
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into();
    (servers
        .into_iter()
        .map(|(target, _, received)| (target, text(received))))
    .collect()
}

fn check_target(target: &Target) {
    let text = target.to_string();
    let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_' | '.' | ':' | '[' | ']');
    assert!(text.chars().all(is_plain), "{text:?}");
    assert_eq!(text.parse().ok().as_ref(), Some(target));
    for rule in [target.rule(), target.exact_rule()] {
        let stored: NetRule = rule.to_string().parse().expect("a rule");
        assert!(stored == rule && stored.covers(target), "{rule}");
    }
}

fn check_head(head: &str, target: &Target) {
    let mut lines = head.split("\r\n");
    let path = lines.next().and_then(|line| line.split(' ').nth(1));
    assert!(path.is_some_and(|it| it.starts_with(['/', '*'])), "{head}");
    let headers: Vec<_> = lines.filter_map(|line| line.split_once(": ")).collect();
    let values = |name: &str| {
        let named = headers.iter().filter(|it| it.0.eq_ignore_ascii_case(name));
        Vec::from_iter(named.map(|it| it.1))
    };
    let hosts = values("host").into_iter();
    let hosts = Vec::from_iter(hosts.map(|host| Target::parse(host, Some(80)).ok()));
    assert_eq!(hosts, [Some(target.clone())], "{head}");
    assert_eq!(values("proxy-authorization"), [""; 0], "{head}");
    let framings = values("content-length").len() + values("transfer-encoding").len();
    assert!(framings <= 1, "{head}");
}

#[test]
fn no_request_reaches_another_host_than_was_asked_for() {
    skillhost_testkit::holds_for_damaged("proxy_request", 1000, proxy_request);
}
