//! Nothing outlasts its sandbox.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use skillhost_sandbox::{Command, Exit, Process, Sandbox};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::setting::settings;
use crate::world::Code::{Python, Sh};
use crate::world::{PATIENCE, World, finish, run};

/// Leaves an orphan in a new session and another that keeps changing its group. Both ignore
/// every signal that can be ignored. It ends when it gets a line.
const STUBBORN: &str = "import _signal
_signal.pthread_sigmask(_signal.SIG_BLOCK, range(1, 32))
if not os.fork():
    os.setsid()
    if os.fork(): os._exit(0)
    if os.fork(): time.sleep(90); os._exit(0)
    groups, end = [0, os.getpgid(0)], time.time() + 90
    print('ready')
    while time.time() < end:
        try: os.setpgid(0, groups[0]); groups.reverse(); time.sleep(0.001)
        except OSError: time.sleep(0.1)
    os._exit(0)
os.wait()
sys.stdin.readline() or time.sleep(90)";

/// The processes have `marker` on their command line.
pub fn stubborn(world: &World, marker: &Path) -> Command {
    let mut command = world.command(Python(STUBBORN));
    command.args.push(marker.into());
    command
}

pub async fn start(sandbox: &Sandbox, command: &Command) -> Process {
    let mut process = sandbox.spawn(command).await.unwrap();
    let mut lines = BufReader::new(&mut process.stdout).lines();
    while lines.next_line().await.unwrap().unwrap() != "ready" {}
    process
}

/// Those whose `file` in `/proc` holds `marker`.
pub fn processes_with(file: &str, marker: &Path) -> Vec<Pid> {
    let marked = |folder: PathBuf| {
        let pid = Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?)?;
        let text = fs::read(folder.join(file)).ok()?;
        String::from_utf8_lossy(&text)
            .contains(marker.to_str()?)
            .then_some(pid)
    };
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| marked(entry.path())).collect()
}

pub fn alive(marker: &Path) -> Vec<Pid> {
    processes_with("cmdline", marker)
}

/// The system sends no event for a process that is not our child, so this polls.
pub async fn until(what: &str, done: impl Fn() -> bool) {
    let began = Instant::now();
    while !done() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// For the processes of a control, which must have survived.
pub fn end_survivors(marker: &Path) {
    let survivors = alive(marker);
    for &pid in &survivors {
        let _ = kill_process(pid, Signal::KILL);
    }
    assert!(survivors.len() >= 2, "{survivors:?}");
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Exit,
    /// What a timeout does.
    Stop,
    /// What a cancel does.
    Drop,
}

async fn end(mut process: Process, ending: Ending) {
    match ending {
        Ending::Exit => {
            process.stdin.write_all(b"\n").await.unwrap();
            assert_eq!(process.running.wait().await.unwrap(), Exit::Status(0));
        }
        Ending::Stop => process.running.stop().await,
        Ending::Drop => drop(process),
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_process_survives_the_end_a_timeout_or_a_cancel() {
    let settings = settings().await;
    for ending in [Ending::Exit, Ending::Stop, Ending::Drop] {
        let world = World::new();
        let marker = world.path("marker");
        let mut command = stubborn(&world, &marker);
        for setting in &settings {
            let process = start(&setting.sandbox, &command).await;
            assert!(alive(&marker).len() >= 3);
            let ended = tokio::time::timeout(PATIENCE, end(process, ending)).await;
            ended.unwrap_or_else(|_| panic!("{setting} hangs at {ending:?}"));
            if let Ending::Drop = ending {
                until("all have ended", || alive(&marker).is_empty()).await;
            }
            assert_eq!(alive(&marker), [], "{setting}, {ending:?}");
        }
        command.unconfined = true;
        end(start(&settings[0].sandbox, &command).await, ending).await;
        end_survivors(&marker);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn temporary_files_are_private_and_removed() {
    let world = World::new();
    let action = Sh(
        "test -z \"$(ls -A $HOME)\"; test ! -e $TMPDIR/a; mkdir -p $TMPDIR/a $HOME/a/b; chmod 500 $HOME/a; printf $HOME",
    );
    for setting in settings().await {
        for _ in 0..2 {
            let ran = run(&setting.sandbox, &world.command(action)).await;
            assert!(!Path::new(ran.ok()).exists(), "{setting}: {ran:?}");
        }
    }
}

#[tokio::test]
async fn leftovers_are_reported_or_waited_for() {
    let world = World::new();
    for setting in settings().await {
        for (code, until_last, leftovers) in [
            ("sleep 60 &", false, true),
            ("sleep 60 & kill -s KILL $!", false, false),
            ("(sleep 0.3; echo late) &", true, false),
        ] {
            let mut command = world.command(Sh(code));
            command.until_last = until_last;
            let mut process = setting.sandbox.spawn(&command).await.unwrap();
            process.running.wait().await.unwrap();
            assert_eq!(
                process.running.ended_leftovers(),
                leftovers,
                "{setting}: {code}"
            );
            assert_eq!(
                finish(process).await.ok() == "late\n",
                until_last,
                "{setting}: {code}"
            );
        }
    }
}
