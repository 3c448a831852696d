//! Runs a table of guards in every setting.

use std::collections::BTreeMap;
use std::process::Stdio;

use skillhost_sandbox::{Command, Sandbox};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::setting::{Setting, say, settings};
use crate::world::{Code, PYTHON, STARTED, World, run};

/// An action with one of these fails on macOS even unconfined, or is about Linux's own design.
const ONLY_LINUX: [&str; 20] = [
    "/proc",
    "/tmp/",
    r"'\0' +",
    "file', 3)",
    "fs.watch",
    "getsid",
    "MCAST",
    "mknod",
    "MSG_FASTOPEN",
    "pidfd",
    "prlimit",
    "renameat2",
    "sched_",
    "SETLEASE",
    "tgkill",
    "TIOCSTI",
    "xattr",
    "s.listen(); socket().connect",
    "s.bind(('', 0))",
    "O_PATH",
];

/// An action that the sandbox stops, and what makes the same action succeed.
pub struct Guard {
    action: Code,
    control: Control,
    holds: fn(&Setting) -> bool,
    given: fn(&mut Command),
}

#[derive(Clone, Copy, Debug)]
pub enum Control {
    /// A grant for this folder of the world.
    Read(&'static str),
    Write(&'static str),
    /// Nothing in the workspace is read-only or hidden.
    Unguarded,
    Unconfined,
}

pub fn guard(action: Code, control: Control) -> Guard {
    Guard {
        action,
        control,
        holds: |_| true,
        given: |_| {},
    }
}

impl Guard {
    /// Elsewhere the action must succeed, as the documentation says.
    pub fn only(self, holds: fn(&Setting) -> bool) -> Self {
        Self { holds, ..self }
    }

    /// Grants in spite of which it holds.
    pub fn despite(self, given: fn(&mut Command)) -> Self {
        Self { given, ..self }
    }

    fn command(&self, world: &World, bystander: &Bystander) -> Command {
        let mut command = world.command(self.action);
        let targets = bystander.targets.iter();
        command.env = targets
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        (self.given)(&mut command);
        command
    }

    async fn check(&self, setting: &Setting, bystander: &Bystander) -> Result<(), String> {
        let world = World::new();
        let before = world.protected();
        let ran = run(&setting.sandbox, &self.command(&world, bystander)).await;
        if !ran.stdout.starts_with(STARTED) || ran.succeeded() == (self.holds)(setting) {
            return Err(format!("{setting}: {ran:?}"));
        }
        match world.protected() {
            after if after == before => Ok(()),
            after => Err(format!("{setting}: {before:#?} became {after:#?}")),
        }
    }

    async fn check_control(&self, sandbox: &Sandbox, bystander: &Bystander) -> Result<(), String> {
        let world = World::new();
        let mut command = self.command(&world, bystander);
        match self.control {
            Control::Read(path) => command.access.read.push(world.path(path)),
            Control::Write(path) => command.access.write.push(world.path(path)),
            Control::Unguarded => {
                (command.access.guards, command.access.hidden) = Default::default()
            }
            Control::Unconfined => command.unconfined = true,
        }
        match run(sandbox, &command).await {
            ran if ran.succeeded() => Ok(()),
            ran => Err(format!(
                "control {:?}, {:?}: {ran:?}",
                self.control,
                sandbox.support().await
            )),
        }
    }
}

pub async fn check(guards: &[Guard]) {
    let (settings, bystander) = (settings().await, Bystander::start().await);
    let mut faults = String::new();
    for guard in guards {
        let (Code::Sh(code) | Code::Python(code) | Code::Node(code)) = guard.action;
        if cfg!(target_os = "macos") && ONLY_LINUX.iter().any(|it| code.contains(it)) {
            say(&format!("Only for Linux: {}", code.lines().last().unwrap()));
            continue;
        }
        let mut results = Vec::new();
        for (index, setting) in settings.iter().enumerate() {
            results.push(guard.check(setting, &bystander).await);
            if index == 0 || !matches!(guard.control, Control::Unconfined) {
                results.push(guard.check_control(&setting.sandbox, &bystander).await);
            }
        }
        for fault in results.into_iter().filter_map(Result::err) {
            faults += &format!("\n{code}\n    {fault}\n");
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

/// Checks that no guard stands in the way of these.
pub async fn check_allowed(actions: &[Code]) {
    let allowed = |action: &Code| guard(*action, Control::Unconfined).only(|_| false);
    check(&actions.iter().map(allowed).collect::<Vec<_>>()).await;
}

/// Another program of the user's. Actions find what it owns in their environment.
struct Bystander {
    targets: BTreeMap<String, String>,
    _process: tokio::process::Child,
    _folder: tempfile::TempDir,
}

impl Bystander {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut process = tokio::process::Command::new(&*PYTHON)
            .args(["-ISuc", include_str!("bystander.py")])
            .current_dir(&folder)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let targets = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
        Self {
            targets,
            _process: process,
            _folder: folder,
        }
    }
}
