use skillhost_sandbox::Command;

use crate::guard::Control::Unconfined;
use crate::guard::{Guard, check, check_allowed, guard};
use crate::setting::{Setting, settings};
use crate::world::Code::{self, Node, Python, Sh};
use crate::world::{World, run};

fn refused(action: Code) -> Guard {
    guard(action, Unconfined)
}

fn reading_everything(command: &mut Command) {
    command.access.read.push("/".into());
}

#[tokio::test]
async fn other_processes_cannot_be_looked_into() {
    check(&[
        refused(Sh("cat /proc/$PID/environ > /dev/null")),
        refused(Sh("cat /proc/$PID/cmdline > /dev/null")),
        refused(Sh("exec 5< /proc/$PID/mem")),
        refused(Sh("exec 5< /proc/$PID/fd/0")),
        refused(Sh("readlink /proc/$PID/cwd")),
        refused(Sh("cat /proc/$PID/cmdline > /dev/null")).despite(reading_everything),
        refused(Sh("cat /proc/$PID/environ > /dev/null")).despite(reading_everything),
        refused(Sh("ls / > /dev/null"))
            .despite(reading_everything)
            .only(|_| false),
        refused(Sh("test -d /proc/$PID")).only(Setting::is_full),
        refused(Python(
            "assert ':%04X ' % int(env['TCP']) in open('/proc/self/net/tcp').read()",
        ))
        .only(Setting::is_full),
        // The parent is the supervisor.
        refused(Sh("cat /proc/$PPID/environ > /dev/null")),
        refused(Sh("readlink /proc/$PPID/fd/0")),
    ])
    .await;
}

/// A program that has no terminal ignores SIGWINCH.
#[tokio::test]
async fn other_processes_cannot_be_disturbed() {
    check(&[
        refused(Sh("kill -s WINCH $PID")),
        refused(Sh("kill -s WINCH -- -$PID")),
        refused(Node("process.kill(+process.env.PID, 'SIGWINCH')")),
        refused(Python(
            "import ctypes; pid = int(env['PID']); assert ctypes.CDLL(None).tgkill(pid, pid, 28) == 0",
        )),
        refused(Python("import _signal; _signal.pidfd_send_signal(os.pidfd_open(int(env['PID'])), 28)")),
        // From Landlock 6 on the call passes, and the signals are stopped instead.
        refused(Python("import fcntl; fcntl.fcntl(0, fcntl.F_SETOWN, int(env['PID']))"))
            .only(|setting| setting.is_full() || setting.abi < 6),
        refused(Python("import resource as r; r.prlimit(int(env['PID']), r.RLIMIT_CORE, (0, 0))")),
        refused(Python("import resource as r; r.prlimit(os.getppid(), r.RLIMIT_CORE)")),
        refused(Python("os.setpriority(os.PRIO_PROCESS, int(env['PID']), 19)")),
        refused(Python("os.setpriority(os.PRIO_PGRP, int(env['PID']), 19)")),
        refused(Python("os.sched_setaffinity(int(env['PID']), os.sched_getaffinity(0))")),
    ])
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_supervisor_cannot_be_stopped() {
    // The control is the same signal to a child: see `its_own_processes_work_as_usual`.
    let action = Sh("kill -s STOP $PPID || true; kill -s KILL $PPID || true");
    for setting in settings().await {
        run(&setting.sandbox, &World::new().command(action))
            .await
            .ok();
    }
}

#[tokio::test]
async fn a_terminal_cannot_be_used() {
    // EIO is how a kernel with `legacy_tiocsti` off answers a request that has reached it.
    const TYPE: &str = "import errno, fcntl, termios
if os.fork(): sys.exit(os.wait()[1] != 0)
os.setsid()
terminal = os.open(env['TERMINAL'], os.O_RDWR)
try: fcntl.ioctl(terminal, termios.TIOCSTI, b'x')
except OSError as error: assert error.errno == errno.EIO";
    let using_it = |command: &mut Command| {
        let terminal = command.env[std::ffi::OsStr::new("TERMINAL")].clone();
        command.access.write.push(terminal.into());
    };
    check(&[
        refused(Sh("echo x > $TERMINAL")),
        refused(Sh("exec 5< $TERMINAL")).despite(reading_everything),
        refused(Sh("echo x > $TERMINAL"))
            .despite(using_it)
            .only(|_| false),
        refused(Python(TYPE)).despite(using_it),
        // A terminal belongs to a session, and the bystander is in the host's.
        refused(Python("assert os.getsid(0) == os.getsid(int(env['PID']))")),
    ])
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn it_has_no_privileges_and_gains_none() {
    let action = Python("print(open('/proc/self/status').read())");
    let none = "0000000000000000";
    for setting in settings().await {
        let ran = run(&setting.sandbox, &World::new().command(action)).await;
        for (field, value) in [
            ("CapPrm", none),
            ("CapEff", none),
            ("CapAmb", none),
            ("NoNewPrivs", "1"),
        ] {
            assert!(
                ran.ok().contains(&format!("{field}:\t{value}\n")),
                "{setting}: {ran:?}"
            );
        }
    }
    check(&[
        // With no flags, so that the control needs no namespaces.
        refused(Python(
            "import ctypes; assert ctypes.CDLL(None).unshare(0) == 0",
        )),
        refused(Python("os.memfd_create('unowned')")),
    ])
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_environment_holds_only_what_was_given() {
    let world = World::new();
    let mut command = world.command(Node(
        "console.log(Object.keys(process.env).sort().join(' '))",
    ));
    command.env.insert("GIVEN".into(), "1".into());
    for setting in settings().await {
        assert_eq!(
            run(&setting.sandbox, &command).await.ok(),
            "ALL_PROXY GIT_CONFIG_NOSYSTEM GIVEN HOME HTTPS_PROXY HTTP_PROXY TMPDIR all_proxy http_proxy https_proxy\n"
        );
    }
}

#[tokio::test]
async fn its_own_processes_work_as_usual() {
    check_allowed(&[
        Sh("sleep 60 & kill -s KILL $!; wait $! || test $? = 137"),
        Python(
            "import resource
child = os.fork()
if not child: time.sleep(60)
os.setpgid(child, child)
os.setpriority(os.PRIO_PROCESS, child, 19)
resource.prlimit(child, resource.RLIMIT_CORE, (0, 0))
os.killpg(child, 9)
assert os.wait()[1] == 9",
        ),
        Node("child_process.spawn('/bin/sleep', ['60'], { detached: true }).kill()"),
    ])
    .await;
}
