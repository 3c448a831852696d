//! Starts the program, confining it between fork and exec.

use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::{io, thread};

use rustix::fs::Mode;
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::landlock::{Holder, Rules};
use super::scratch::Scratch;
use super::{Broker, During, Grants, PROXY, Spec, seccomp, sys, wire};
use crate::platform::linux::Level;
use crate::{Resources, proxy};

/// A program that is ready to start.
pub struct Start {
    command: Command,
    broker_rules: Rules,
    /// Where the program sends the descriptor on which its brokered calls arrive.
    mailbox: OwnedFd,
}

impl Start {
    pub fn prepare(
        level: Level,
        spec: &Spec,
        scratch: &Scratch,
        grants: &Grants,
        descriptors: Vec<OwnedFd>,
    ) -> io::Result<Self> {
        let [home, tmp, _] = scratch.parts();
        let mut command = Command::new(&spec.program);
        command
            .args(&spec.args)
            .current_dir(&spec.cwd)
            .env_clear()
            .env("HOME", home)
            // The short name leaves room for the name of a Unix socket.
            .env(
                "TMPDIR",
                if grants.cover("/tmp") {
                    tmp
                } else {
                    "/tmp".into()
                },
            )
            // /etc/gitconfig can hold tokens, and git stops if it exists and cannot be read.
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(spec.env.iter().cloned())
            .envs(proxy::VARIABLES.map(|name| (name, format!("http://{PROXY}"))));
        let mut descriptors = descriptors.into_iter();
        let mut next = || descriptors.next().ok_or(io::ErrorKind::InvalidInput);
        command.stdin(next()?).stdout(next()?).stderr(next()?);
        let channel = descriptors.next();

        let rules_for =
            |holder| Rules::new(holder, level, spec, scratch).during("preparing Landlock");
        let mut rules = Some(rules_for(Holder::Program)?);
        let filter = seccomp::filter(level, spec.landlock_abi, !spec.guards.is_empty());
        let (resources, (mailbox, theirs)) = (spec.resources, wire::pair()?);
        // The broker applies each caller's own mask, and holds descriptors for all of them.
        let umask = rustix::process::umask(Mode::empty());
        let open_files = getrlimit(Resource::Nofile);
        let current = open_files.maximum;
        setrlimit(
            Resource::Nofile,
            Rlimit {
                current,
                ..open_files
            },
        )?;
        sys::before_exec(&mut command, move || {
            // Its own session has no terminal, and shares no process group with the supervisor.
            rustix::process::setsid()?;
            rustix::process::umask(umask);
            setrlimit(Resource::Nofile, open_files)?;
            limit(level, resources)?;
            drop_privileges(CapabilitySet::empty())?;
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
            rules.take().ok_or(io::ErrorKind::InvalidInput)?.enforce()?;
            wire::send(&theirs, &(), &[sys::install_filter(&filter)?.as_fd()])?;
            channel
                .as_ref()
                .map_or(Ok(()), |channel| sys::pass_as_third(channel.as_fd()))
        });
        Ok(Self {
            command,
            broker_rules: rules_for(Holder::Broker)?,
            mailbox,
        })
    }

    /// Starts it from a confined thread. Landlock lets the broker look into the program, and not the
    /// other way round, because the program's rules are added to the broker's.
    pub fn under(self, broker: Arc<Broker>) -> io::Result<Pid> {
        let (started, outcome) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _ = started.send(self.confine_and_spawn(broker));
            // The program is killed when the thread that started it ends.
            loop {
                thread::park();
            }
        })?;
        outcome.recv().map_err(io::Error::other)?
    }

    fn confine_and_spawn(mut self, broker: Arc<Broker>) -> io::Result<Pid> {
        // In the sandbox's own user namespace, this one reaches nothing but the program.
        let held = rustix::thread::capabilities(None)?.permitted;
        drop_privileges(held & CapabilitySet::SYS_PTRACE)?;
        self.broker_rules.enforce()?;
        // The program's `execve` may already need an answer.
        thread::Builder::new().spawn(move || {
            if let Ok(((), attached)) = wire::receive(self.mailbox) {
                (attached.into_iter()).for_each(|calls| broker.serve(sys::Listener(calls)));
            }
        })?;
        Ok(Pid::from_child(&self.command.spawn()?))
    }
}

/// With no new privileges, not even root gets capabilities back at exec.
pub fn drop_privileges(kept: CapabilitySet) -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    Ok(rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: kept,
            permitted: kept,
            inheritable: CapabilitySet::empty(),
        },
    )?)
}

/// Backstops for a flood that outruns the watchdog. They lie above its limits, since only the
/// watchdog can say which limit was passed, and since runtimes map much more than they use.
fn limit(level: Level, resources: Resources) -> io::Result<()> {
    let mapped = resources
        .memory_bytes
        .saturating_mul(2)
        .saturating_add(1 << 30);
    const SUPERVISORS_THREADS: u64 = 8;
    let threads = (resources.processes.saturating_mul(2)).saturating_add(SUPERVISORS_THREADS);
    // Outside a user namespace the count would be of all the user's processes.
    let processes = (level == Level::Full).then_some((Resource::Nproc, threads));
    for (resource, most) in [(Resource::Core, 0), (Resource::Data, mapped)]
        .into_iter()
        .chain(processes)
    {
        let most = Some(
            getrlimit(resource)
                .maximum
                .map_or(most, |inherited| most.min(inherited)),
        );
        setrlimit(
            resource,
            Rlimit {
                current: most,
                maximum: most,
            },
        )?;
    }
    Ok(())
}
