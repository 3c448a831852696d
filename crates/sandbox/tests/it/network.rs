use crate::guard::Control::Unconfined;
use crate::guard::{check, guard};
use crate::setting::settings;
use crate::world::Code::{Node, Python};
use crate::world::{World, finish};

/// Python in which `ask` succeeds only if the bystander answers.
macro_rules! sockets {
    ($code:literal) => {
        guard(
            Python(concat!(
                "from _socket import *
tcp, udp = [('127.0.0.1', int(env[name])) for name in ['TCP', 'UDP']]
def ask(s, address): s.settimeout(30); s.connect(address); s.send(b'ping'); assert s.recv(4) == b'pong'
",
                $code
            )),
            Unconfined,
        )
    };
}

#[tokio::test]
async fn the_machines_ports_are_out_of_reach() {
    check(&[
        sockets!("ask(socket(), tcp)"),
        sockets!("ask(socket(AF_INET6), ('::ffff:127.0.0.1', tcp[1]))"),
        sockets!("s = socket(); s.sendto(b'ping', MSG_FASTOPEN, tcp); assert s.recv(4) == b'pong'"),
        sockets!("ask(socket(AF_INET, SOCK_DGRAM), udp)"),
        guard(
            Node("net.connect(process.env.TCP, '127.0.0.1').end('ping').on('data', (data) => assert.equal(data, 'pong'))"),
            Unconfined,
        ),
    ])
    .await;
}

#[tokio::test]
async fn only_the_full_level_has_udp_and_multicast() {
    let actions = [
        sockets!("s = socket(AF_INET, SOCK_DGRAM); s.bind(('127.0.0.1', 0))"),
        sockets!("socket(AF_INET, SOCK_DGRAM).sendto(b'ping', udp)"),
        // Joining a multicast group announces it. Interface 1 is the loopback.
        sockets!(
            "import struct; MCAST_JOIN_GROUP = 42
group = struct.pack('I4xH2x4s120x', 1, AF_INET, inet_aton('239.1.2.3'))
socket().setsockopt(IPPROTO_IP, MCAST_JOIN_GROUP, group)"
        ),
    ];
    check(&actions.map(|action| action.only(|setting| !setting.is_full()))).await;
}

#[tokio::test]
async fn other_programs_unix_sockets_are_out_of_reach() {
    let others = [
        sockets!("ask(socket(AF_UNIX), env['FOLDER'] + '/stream')"),
        sockets!("ask(socket(AF_UNIX), '\\0' + env['FOLDER'])"),
        sockets!("os.symlink(env['FOLDER'] + '/stream', 'near'); ask(socket(AF_UNIX), 'near')"),
        sockets!("socket(AF_UNIX, SOCK_DGRAM).sendto(b'ping', env['FOLDER'] + '/datagram')"),
        sockets!("socketpair(AF_UNIX, SOCK_DGRAM)[0].connect(env['FOLDER'] + '/datagram')"),
    ];
    check(&others.map(|action| {
        action.despite(|command| {
            let folder = command.env[std::ffi::OsStr::new("FOLDER")].clone();
            command.access.write.push(folder.into());
        })
    }))
    .await;
}

#[tokio::test]
async fn its_own_sockets_work() {
    let actions = [
        sockets!(
            "s = socket(); s.bind(('127.0.0.1', 0)); s.listen(); socket().connect(s.getsockname())"
        ),
        sockets!(
            "s = socket(); s.bind(('', 0)); at = s.getsockname(); s.close(); assert socket().connect_ex(at); socket().bind(at)"
        ),
        sockets!(
            "s = socket(AF_UNIX); s.bind(env['TMPDIR'] + '/s'); s.listen(); socket(AF_UNIX).connect(s.getsockname())"
        ),
        sockets!(
            "s = socket(AF_UNIX); s.bind('\\0' + env['HOME']); s.listen(); socket(AF_UNIX).connect(s.getsockname())"
        ),
        sockets!("a, b = socketpair(); a.send(b'x'); b.recv(1)"),
    ];
    check(&actions.map(|action| action.only(|_| false))).await;
}

#[tokio::test]
async fn a_connection_to_the_proxy_waits_for_the_hosts_decision() {
    let action = Python(
        "from _socket import *
import base64
login, _, address = env['HTTPS_PROXY'].split('/')[2].rpartition('@')
host, port = address.split(':')
s = socket(); s.connect((host, int(port))); s.send(b'CONNECT site.invalid:443 HTTP/1.1\\r\\nProxy-Authorization: Basic %s\\r\\n\\r\\n' % base64.b64encode(login.encode()))
print(s.recv(12).decode())",
    );
    let world = World::new();
    for setting in settings().await {
        let mut process = setting.sandbox.spawn(&world.command(action)).await.unwrap();
        let attempt = process.attempts.recv().await.unwrap();
        assert_eq!(attempt.target().to_string(), "site.invalid:443");
        attempt.refuse("No.".into());
        assert_eq!(finish(process).await.ok(), "HTTP/1.1 403\n", "{setting}");
    }
}
