//! With stand-ins for `sandbox-exec`, which confine nothing.

use std::io::Write;
use std::process::Stdio;

use rustix::process::{Signal, test_kill_process};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::TcpStream;

use crate::platform::seatbelt::{Backend, warden};
use crate::{Command, Level, SandboxOptions};

const PASSES_ON: &str = r#"shift 2; exec "$@""#;

fn backend(stand_in: &str) -> (Backend, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut backend = Backend::new(SandboxOptions::default());
    backend.launcher = folder.path().join("sandbox-exec");
    // A file that this process had open for writing could be busy when it is started.
    let mut writer = std::process::Command::new("/bin/sh");
    writer
        .args(["-c", r#"cat > "$0" && chmod +x "$0""#])
        .arg(&backend.launcher);
    let mut writer = writer.stdin(Stdio::piped()).spawn().unwrap();
    writeln!(writer.stdin.take().unwrap(), "#!/bin/sh\n{stand_in}").unwrap();
    assert!(writer.wait().unwrap().success());
    (backend, folder)
}

fn bash(script: &str) -> Command {
    let mut command = Command::new("/bin/bash", "/");
    command.args = vec!["-c".into(), script.into()];
    command
}

#[tokio::test]
async fn only_a_launcher_that_passes_the_trial_is_a_sandbox() {
    const ALLOWED: &str =
        "printf '%s\\n' 'read inside' 'write inside' 'run a program' 'reach the proxy'";
    for (stand_in, fault) in [
        (PASSES_ON, "a confined program could read outside"),
        (
            "echo 'sandbox_apply: no' >&2; exit 71",
            "could not read inside; exit status 71. sandbox_apply: no",
        ),
        ("exit 0", "could not read inside"),
        (&format!("{ALLOWED} 'write outside'"), "could write outside"),
        (
            &format!("{ALLOWED} 'connect outside'"),
            "could connect outside",
        ),
        (
            &format!("{ALLOWED}; rm ../outside/file"),
            "the control could not read outside",
        ),
    ] {
        let (backend, _folder) = backend(stand_in);
        let support = backend.support().await;
        assert!(
            support.level.is_none() && support.reason.contains(fault),
            "{support:?}"
        );
        let refusal = backend.spawn(&bash("")).await.err().unwrap();
        assert_eq!(refusal.to_string(), support.reason);
    }
    assert_eq!(
        backend(ALLOWED).0.support().await.level,
        Some(Level::Seatbelt)
    );
}

#[tokio::test]
async fn the_proxy_serves_only_who_has_its_password() {
    let (backend, _folder) = backend(PASSES_ON);
    let mut command = bash("echo $HTTPS_PROXY >&3; read line");
    command.channel = true;
    let mut process = backend.start(&command).await.unwrap();
    let mut lines = BufReader::new(process.channel.take().unwrap().from_process).lines();
    let url = lines.next_line().await.unwrap().unwrap();
    let address = url.split_once('@').unwrap().1;

    let guess = format!("http://skill:guess@{address}");
    for (url, status) in [
        (&format!("http://{address}"), "407"),
        (&guess, "407"),
        (&url, "403"),
    ] {
        let script = format!(
            "import urllib.request as r; r.build_opener(r.ProxyHandler({{'http': '{url}'}})).open('http://site.invalid')"
        );
        let mut client = tokio::process::Command::new("python3");
        let client = client
            .args(["-Ic", &script])
            .env_remove("no_proxy")
            .env_remove("NO_PROXY")
            .output();
        let refuse = async {
            if status == "403" {
                let attempt = process.attempts.recv().await.unwrap();
                assert_eq!(attempt.target().to_string(), "site.invalid:80");
            }
        };
        let errors = String::from_utf8(tokio::join!(client, refuse).0.unwrap().stderr).unwrap();
        assert!(errors.contains(&format!("HTTP Error {status}")), "{errors}");
    }
    assert!(process.attempts.try_recv().is_err());

    let mut open = TcpStream::connect(address).await.unwrap();
    process.running.stop().await;
    assert!(!matches!(open.read(&mut [0]).await, Ok(1)));
}

#[tokio::test]
async fn no_descriptor_is_inherited() {
    let (backend, _folder) = backend(PASSES_ON);
    let null = std::fs::File::open("/dev/null").unwrap();
    let leaked = rustix::io::dup(&null).unwrap();
    let command = bash(&format!(": <&{}", std::os::fd::AsRawFd::as_raw_fd(&leaked)));
    let mut control = crate::platform::unconfined::spawn(&command).unwrap();
    assert_eq!(
        control.running.wait().await.unwrap(),
        crate::Exit::Status(0)
    );
    let mut process = backend.start(&command).await.unwrap();
    assert_eq!(
        process.running.wait().await.unwrap(),
        crate::Exit::Status(1)
    );
}

#[tokio::test]
async fn a_group_ends_when_its_host_is_gone() {
    let mut program = tokio::process::Command::new("/bin/cat");
    let mut program = program
        .process_group(0)
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let (id, _input) = (program.id().unwrap(), program.stdin.take().unwrap());
    let mut warden = warden(id).unwrap();
    test_kill_process(rustix::process::Pid::from_raw(id as i32).unwrap()).unwrap();
    drop(warden.stdin.take());
    let signal = std::os::unix::process::ExitStatusExt::signal(&program.wait().await.unwrap());
    assert_eq!(signal, Some(Signal::KILL.as_raw()));
}
