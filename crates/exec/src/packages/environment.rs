//! An installed set of packages, and how a process finds them.
//!
//! A skill's folder under the packages folder holds `current`, a link to one environment. In that,
//! the installers write only `python` and `npm`, so the host can trust the rest.

use std::fs;
use std::path::{Path, PathBuf};

use skillhost_sandbox::Command;
use skillhost_skills::Skill;
use skillhost_system::RealPath;
use skillhost_system::links;
use skillhost_system::programs::{LIST_SEPARATOR, VENV_PROGRAMS, name_here};

use super::PackageError;
use crate::error::FolderError;
use crate::folders;
use crate::machine::{Installs, Machine, Variables, node_option};

pub(super) const CURRENT: &str = "current";

#[derive(PartialEq)]
pub(crate) struct Environment(pub(super) PathBuf);

impl Environment {
    /// For a skill without packages, this is one failed system call.
    pub fn of(machine: &Machine, skill: &Skill) -> Option<Self> {
        let link = home(machine, skill).ok()?.join(CURRENT);
        let name = links::pointed(&link).ok()?;
        link.with_file_name(name).real().ok().map(Self)
    }

    /// The one in use, or else a new one without packages.
    pub(super) fn or_empty(machine: &Machine, skill: &Skill) -> Result<Self, PackageError> {
        const EMPTY: &str = "env-empty";
        if let Some(current) = Self::of(machine, skill) {
            return Ok(current);
        }
        let empty = Self(folders::create(&home(machine, skill)?.join(EMPTY))?);
        fs::write(empty.choices(), r#"{"added":[],"removed":[]}"#)?;
        links::point(&empty.0.with_file_name(CURRENT), EMPTY.as_ref())?;
        Ok(empty)
    }

    /// A virtual environment.
    pub(super) fn python(&self) -> PathBuf {
        self.0.join("python")
    }

    /// A link to the Python that it was made from.
    pub(super) fn interpreter(&self) -> PathBuf {
        self.0.join("interpreter")
    }

    /// A project with `node_modules`.
    pub(super) fn npm(&self) -> PathBuf {
        self.0.join("npm")
    }

    pub fn modules(&self) -> PathBuf {
        self.npm().join("node_modules")
    }

    /// Exists if it was made for a Node that takes hooks only as a flag, as before 18.19.
    pub(super) fn old_node_mark(&self) -> PathBuf {
        self.0.join("old-node")
    }

    pub(super) fn choices(&self) -> PathBuf {
        self.0.join("choices.json")
    }

    /// The packages that it was made with.
    pub(super) fn listing(&self) -> PathBuf {
        self.0.join("packages.txt")
    }

    fn bins(&self) -> [PathBuf; 2] {
        [
            self.python().join(VENV_PROGRAMS),
            self.modules().join(".bin"),
        ]
    }

    /// Its Python, or a package's executable.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let mut paths = self.bins().into_iter().map(|bin| bin.join(name_here(name)));
        paths.find_map(|path| which::which(path).ok())
    }

    /// How its `tsx` is given to Node.
    pub fn tsx_flag(&self) -> Option<&'static str> {
        self.program("tsx")?;
        Some(match self.old_node_mark().exists() {
            true => "--loader=tsx",
            false => "--import=tsx",
        })
    }

    /// As the command's own packages.
    pub fn put_first(&self, command: &mut Command, support: &Path) {
        for bin in self.bins().into_iter().rev().filter(|bin| bin.is_dir()) {
            command.prepend("PATH", bin, LIST_SEPARATOR);
        }
        self.open_to(command, support);
    }

    /// For what neither its own packages nor the machine have.
    pub fn put_last(&self, command: &mut Command, support: &Path) {
        for bin in self.bins().into_iter().filter(|bin| bin.is_dir()) {
            command.append("PATH", bin, LIST_SEPARATOR);
        }
        if self.python().is_dir() {
            command.append("PYTHONPATH", support, LIST_SEPARATOR);
            command.append("SKILLHOST_PYTHONS", self.python(), LIST_SEPARATOR);
        }
        self.open_to(command, support);
    }

    fn open_to(&self, command: &mut Command, support: &Path) {
        command.access.read.push(self.0.clone());
        if let Ok(python) = links::pointed(&self.interpreter()) {
            let mut installs = Installs::default();
            installs.add_interpreter(&python);
            command.access.read.extend(installs.paths());
        }
        if self.npm().is_dir() {
            let hook = support.join("packages.cjs");
            command.add_node_option(match self.old_node_mark().exists() {
                true => node_option("--no-warnings --experimental-loader", &hook),
                false => node_option("--require", &hook),
            });
            command.append("NODE_PATH", self.modules(), LIST_SEPARATOR);
            command.append("SKILLHOST_NPM", self.npm(), LIST_SEPARATOR);
        }
    }
}

/// The folder with a skill's environments.
pub(super) fn home(machine: &Machine, skill: &Skill) -> Result<PathBuf, FolderError> {
    (machine.folders).packages(skill.id().as_str(), skill.location())
}
