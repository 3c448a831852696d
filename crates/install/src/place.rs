//! Where skills are installed.

use std::env;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skillhost_skills::PRIVATE_SKILLS;
use skillhost_system::RealPath;

use crate::InstallError;
use crate::error::{Result, refused};

const LOCKFILE: &str = "skillhost.lock";

/// One of the two skills folders of a [`Place`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shelf {
    /// `.skillhost/skills`, which only skillhost reads.
    Private,
    /// `.agents/skills`, where other agents run the code themselves.
    Shared,
}

impl Shelf {
    pub(crate) const BOTH: [Self; 2] = [Self::Private, Self::Shared];

    /// Its path from a project's folder, or from the home folder.
    pub fn path(self) -> &'static str {
        match self {
            Self::Private => PRIVATE_SKILLS,
            Self::Shared => ".agents/skills",
        }
    }
}

/// A project or a home folder, with its skills folders and their one lockfile.
#[derive(Clone, Debug)]
pub struct Place {
    /// The folder that is locked against other runs.
    pub(crate) root: PathBuf,
    /// The folder of the lockfile, where its paths start.
    pub(crate) base: PathBuf,
    skills: [PathBuf; 2],
    is_project: bool,
}

impl Place {
    /// A project's folder, with `skillhost.lock` at its top.
    pub fn project(folder: &Path) -> Result<Self> {
        let root = folder.real().map_err(InstallError::io(folder))?;
        Ok(Self {
            skills: Shelf::BOTH.map(|shelf| real(&root.join(shelf.path()))),
            base: root.clone(),
            root,
            is_project: true,
        })
    }

    /// A user's home folder, with `.agents/skillhost.lock`.
    pub fn user(home: &Path) -> Result<Self> {
        let place = Self::project(home)?;
        Ok(Self {
            base: real(&place.root.join(".agents")),
            is_project: false,
            ..place
        })
    }

    /// The nearest of `around` that has a lockfile, or else the current folder, where those paths start.
    pub fn current(around: impl Iterator<Item = PathBuf>) -> Result<Self> {
        let here = Self::at(&env::current_dir().map_err(InstallError::io("."))?)?;
        let mut around = around.flat_map(|it| Self::project(&here.root.join(it)));
        let pinned = around.find(|it| here.is_project && it.lockfile().exists());
        Ok(pinned.unwrap_or_else(|| here.clone()))
    }

    /// The user's place if `folder` is their home, since two lockfiles must not pin one folder. Else a project.
    pub(crate) fn at(folder: &Path) -> Result<Self> {
        let project = Self::project(folder)?;
        match env::home_dir().is_some_and(|home| real(&home) == project.root) {
            true => Self::user(folder),
            false => Ok(project),
        }
    }

    /// The real path of a skills folder, which need not exist yet.
    pub fn skills(&self, shelf: Shelf) -> &Path {
        &self.skills[shelf as usize]
    }

    /// The lockfile, which need not exist yet.
    pub fn lockfile(&self) -> PathBuf {
        self.base.join(LOCKFILE)
    }

    /// A project is untrusted, and could aim an install anywhere with a link.
    pub(crate) fn check(&self, shelf: Shelf) -> Result<()> {
        let skills = self.skills(shelf);
        let is_safe = |inside: &Path| {
            inside.ends_with("skills") && !inside.iter().any(|it| it.eq_ignore_ascii_case(".git"))
        };
        let is_astray = shelf == Shelf::Private && *skills != self.root.join(shelf.path());
        if self.is_project && (is_astray || !skills.strip_prefix(&self.root).is_ok_and(is_safe)) {
            return Err(refused!(
                "{} leads to {}, which is not a `skills` folder of this project{}. Remove the link, or use --global",
                shelf.path(),
                skills.display(),
                if is_astray {
                    " that only skillhost reads"
                } else {
                    ""
                }
            ));
        }
        Ok(())
    }

    /// Beside the skills folder: out of agents' sight, and near enough for a rename.
    pub(crate) fn staging(&self, shelf: Shelf) -> PathBuf {
        self.skills(shelf).with_file_name(".skillhost-staging")
    }

    /// Whether this is something that installing writes, and so no part of a source.
    pub(crate) fn owns(&self, path: &Path) -> bool {
        let is_of = |shelf| path.starts_with(self.skills(shelf)) || path == self.staging(shelf);
        Shelf::BOTH.into_iter().any(is_of) || path == self.lockfile()
    }
}

/// Resolves the part of a path that exists.
fn real(path: &Path) -> PathBuf {
    match (path.real(), path.parent(), path.file_name()) {
        (Ok(found), ..) => found,
        (_, Some(parent), Some(name)) => real(parent).join(name),
        _ => path.into(),
    }
}
