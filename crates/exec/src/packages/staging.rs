//! A new environment in the making. One rename puts it in use.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::StreamExt;
use skillhost_sandbox::{Attempt, Exit, Level, NetRule, Output, Process};
use skillhost_system::links;
use tempfile::TempDir;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::environment::{CURRENT, home};
use super::registries::Registries;
use super::{Environment, PackageError, shared};
use crate::error::blocking;
use crate::folders;
use crate::run::Run;

/// Ends a build that hangs where nobody is watching.
const LONGEST_STEP: Duration = Duration::from_secs(3600);
const MORE_MEMORY: u64 = 4;
/// Beside the skills' folders, whose names all hold a hash.
pub(super) const SHARED: &str = "shared";
const DOWNLOADS: &str = "downloads";
const LINE_BYTES: usize = 1 << 20;

pub(super) struct Staging<'a> {
    run: &'a Run,
    more_hosts: &'a [NetRule],
    unconfined: bool,
    folder: TempDir,
    _lock: File,
}

impl<'a> Staging<'a> {
    pub async fn begin(run: &'a Run, more_hosts: &'a [NetRule]) -> Result<Self, PackageError> {
        let unconfined = run.is_unconfined().await?;
        let home = folders::create(&home(&run.machine, &run.skill)?)?;
        let _lock = File::create(home.join("lock"))?;
        _lock.try_lock().map_err(|error| match error {
            TryLockError::Error(error) => error.into(),
            TryLockError::WouldBlock => PackageError::Failed(format!(
                "the packages of {} are being installed already. Try again when that has ended.",
                run.skill.id()
            )),
        })?;
        // The one before the current was kept until now, for processes that were still using it.
        let current = links::pointed(&home.join(CURRENT)).unwrap_or_default();
        for entry in fs::read_dir(&home)?.flatten() {
            if entry.file_type()?.is_dir() && entry.file_name() != current.as_os_str() {
                // What cannot be removed now is tried again next time.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(Self {
            run,
            more_hosts,
            unconfined,
            folder: tempfile::Builder::new().prefix("env-").tempdir_in(home)?,
            _lock,
        })
    }

    pub fn environment(&self) -> Environment {
        Environment(self.folder.path().into())
    }

    pub fn log(&self, line: &str) {
        self.run.log(line);
    }

    /// Whether an installer can have the system check certificates. The service that does so on macOS
    /// could fetch a URL for it, past the proxy.
    pub async fn has_system_trust(&self) -> bool {
        self.unconfined || self.run.machine.support().await.level != Some(Level::Seatbelt)
    }

    /// An installer's cache.
    pub fn downloads(&self, installer: &str) -> Result<PathBuf, PackageError> {
        let all = self.run.machine.folders.all_packages()?;
        Ok(folders::create(&all.join(DOWNLOADS).join(installer))?)
    }

    pub fn program(&self, name: &str) -> Result<PathBuf, PackageError> {
        let programs = &self.run.machine.programs;
        let found = programs
            .find(name)
            .or_else(|| programs.on_search_path(name));
        found.ok_or_else(|| {
            PackageError::Failed(format!(
                "the packages need `{name}`, which is not installed. Install it, and put it on PATH."
            ))
        })
    }

    /// Runs a program in `folder`, which is all that it can write. It sees nothing of the skill.
    pub async fn run(
        &self,
        what: &str,
        program: &Path,
        args: &[&str],
        folder: &Path,
        registries: &Registries,
    ) -> Result<(), PackageError> {
        let machine = &self.run.machine;
        let mut command = machine.command(program, folder, self.unconfined)?;
        // An installer unpacks gigabytes for a package such as torch, and pip holds a wheel in memory.
        let scratch = machine.folders.scratch()?;
        command.scratch = Some(scratch.0.clone());
        command.resources.temp_bytes = u64::MAX;
        command.resources.memory_bytes = command.resources.memory_bytes.saturating_mul(MORE_MEMORY);
        command.args = args.iter().map(Into::into).collect();
        command.access.read.push(self.folder.path().into());
        command.access.read.extend_from_slice(&registries.files);
        command.access.write.push(folder.into());
        command.access.write.extend(registries.downloads.clone());
        for (name, value) in &registries.variables {
            command.env.insert(name.into(), value.into());
        }
        if let Some((proxy, bypass)) = registries.proxy.as_ref().filter(|_| self.unconfined) {
            let all = [
                ("http_proxy", proxy),
                ("https_proxy", proxy),
                ("no_proxy", bypass),
            ];
            (command.env).extend(all.map(|(name, value)| (name.into(), value.into())));
        }
        let mut secrets = self.run.terms.secrets.clone();
        secrets.add(&registries.secrets);

        let failed = |why: String| PackageError::Failed(format!("{what} failed: {why}"));
        let spawned = machine.sandbox.spawn(&command).await;
        let Process {
            stdin,
            stdout,
            stderr,
            mut attempts,
            mut running,
            ..
        } = spawned.map_err(|error| failed(error.to_string()))?;
        drop(stdin);
        let log = async |stream: Output| {
            let codec = AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), LINE_BYTES);
            let mut lines = FramedRead::new(stream, codec);
            while let Some(Ok(line)) = lines.next().await {
                if !line.is_empty() {
                    self.log(&secrets.mask(&String::from_utf8_lossy(&line)));
                }
            }
        };
        let mut refused = BTreeSet::new();
        let serve = async {
            while let Some(attempt) = attempts.recv().await {
                refused.extend(
                    self.decide(attempt, registries)
                        .filter(|_| refused.len() < 10),
                );
            }
            tokio::time::sleep(Duration::MAX).await;
        };
        let work = async { tokio::join!(running.wait(), log(stdout), log(stderr)).0 };
        let exit = tokio::select! {
            exit = work => exit?,
            _ = tokio::time::timeout(LONGEST_STEP, serve) => {
                return Err(failed("it did not end in an hour.".into()));
            }
        };
        if exit == Exit::Status(0) {
            return Ok(());
        }
        let why = format!("{}. Nothing was changed.", machine.limits.describe(exit));
        Err(PackageError::Installer {
            message: failed(why).to_string(),
            refused: Vec::from_iter(refused),
        })
    }

    /// Gives the target if it is refused.
    fn decide(&self, mut attempt: Attempt, registries: &Registries) -> Option<String> {
        let rules = [&registries.hosts[..], self.more_hosts].concat();
        let target = attempt.target().clone();
        if !rules.iter().any(|rule| rule.covers(&target)) {
            attempt.refuse(format!("{target} is not one of the user's registries."));
            return Some(target.to_string());
        }
        if let Some((proxy, bypass)) = &registries.proxy {
            attempt = attempt.through(proxy, bypass);
        }
        tokio::spawn(async move {
            if let Err(private) = attempt.allow(&rules).await {
                let why = format!("{target} is a private address, and needs its port named.");
                private.attempt.refuse(why);
            }
        });
        None
    }

    pub async fn commit(mut self) -> Result<(), PackageError> {
        let folder = self.folder.path().to_owned();
        let copies = folders::create(&self.run.machine.folders.all_packages()?.join(SHARED))?;
        let environment = folder.clone();
        blocking(move || {
            shared::share(&environment, &copies);
            shared::sweep(&copies);
        })
        .await;
        let draft = folder.join(CURRENT);
        links::point(&draft, folder.file_name().unwrap_or_default().as_ref())?;
        fs::rename(draft, folder.with_file_name(CURRENT))?;
        self.folder.disable_cleanup(true);
        Ok(())
    }
}
