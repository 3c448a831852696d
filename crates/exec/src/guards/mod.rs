//! What stays safe inside the folders that a call can write, until the user agrees to a path.

mod git;
mod names;
#[cfg(test)]
mod tests;

use skillhost_system::paths::below;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skillhost_sandbox::Guards;
pub use skillhost_sandbox::Protection;

pub(crate) use git::log_of;

use crate::folders::real;
use crate::grant::Grant;
use crate::handle::Handle;

/// What the host knows to guard, beyond the names that are guarded anyway.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Protected {
    /// The workspace is a folder of the user's. Nothing is guarded in a fresh one.
    pub in_workspace: bool,
    /// Real paths, each with all below it. They need not exist.
    pub paths: Vec<(PathBuf, Protection)>,
    /// The state folder.
    pub hidden: Option<PathBuf>,
}

/// What guarded names in `folder` stand for under other names: the targets of links, and the paths
/// that git's config names.
pub fn behind_names(folder: &Path) -> Vec<(PathBuf, Protection)> {
    let Ok(handle) = Handle::new(folder) else {
        return Vec::new();
    };
    let at_top = |names: &'static str| names.split(' ').map(|name| folder.join(name));
    let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = at_top(names::TOOL_FOLDERS).chain(at_top(".git .git/hooks"));
    let mut read_only: Vec<_> = folders.filter(|it| it.exists()).collect();
    let entries = read_only.clone().into_iter().flat_map(inside);
    read_only.extend(entries.map(|entry| entry.path()));
    read_only.extend(at_top(names::TOOL_FILES).chain(at_top(names::TOP_FOLDERS)));
    let secret = at_top(names::KEY_FILES).chain(at_top(names::KEY_FOLDERS));

    let named = (read_only.into_iter().map(|it| (it, Protection::ReadOnly)))
        .chain(secret.map(|it| (it, Protection::Secret)));
    let targets = named.filter_map(|(link, protection)| {
        let target = link.parent()?.join(fs::read_link(&link).ok()?);
        Some((real(&target), protection))
    });
    // Both, since the path that git is told may itself be a link.
    let controls = git::controls(&handle).into_iter();
    let controls = controls.flat_map(|path| [real(&path), path]);
    let all = controls.map(|it| (it, Protection::ReadOnly)).chain(targets);
    all.filter(|(path, _)| !folder.starts_with(path)).collect()
}

/// The rules for one workspace and its grants.
pub struct Guarded {
    pub guards: Guards,
    hidden: Option<PathBuf>,
    /// The paths that are granted for writing.
    written: Vec<PathBuf>,
}

impl Guarded {
    /// The paths in `grants` are real.
    pub fn new(workspace: &Path, protected: &Protected, grants: &[Grant]) -> Self {
        let written = grants.iter().filter_map(|grant| match grant {
            Grant::Write(path) => Some(path.clone()),
            _ => None,
        });
        let written: Vec<_> = written.collect();
        let mut roots: Vec<_> = written.iter().map(PathBuf::as_path).collect();
        roots.extend(protected.in_workspace.then_some(workspace));
        roots.sort_unstable();
        roots.dedup();

        let mut guards = Guards::default();
        for root in roots {
            // The user has agreed to a guarded path by naming it. An outer folder's rules go on.
            let is_agreed = guards.of(root) != Protection::Open && !is_repository(root);
            let git_folder = root.ancestors().find(|path| path.ends_with(".git"));
            if is_agreed {
                open_checkout(&mut guards, workspace, root);
                guards.add(root, Protection::Open);
                if let Some(log) = log_of(root) {
                    guards.add(log, Protection::Open);
                }
            } else if root == workspace || !guards.roots().any(|outer| root.starts_with(outer)) {
                let top = git_folder.and_then(Path::parent).unwrap_or(root);
                add_names(&mut guards, top);
            }
        }
        for (path, protection) in &protected.paths {
            if *protection > guards.of(path) {
                guards.add(path, *protection);
            }
        }
        for grant in grants {
            let is_listed = |path: &Path| protected.paths.iter().any(|it| path.starts_with(&it.0));
            match grant {
                Grant::Write(path) if is_listed(path) && path != workspace => {
                    guards.add(path, Protection::Open);
                }
                Grant::Read(path) if guards.of(path) == Protection::Secret => {
                    guards.add(path, Protection::ReadOnly);
                }
                _ => {}
            }
        }
        let is_around = |state: &PathBuf| !workspace.starts_with(state);
        Self {
            guards,
            hidden: protected.hidden.clone().filter(is_around),
            written,
        }
    }

    /// Whether it is missing on the way to a path that is granted for writing.
    pub fn leads_to_agreed(&self, folder: &Path) -> bool {
        self.written.iter().any(|it| it.starts_with(folder)) && folder.symlink_metadata().is_err()
    }

    /// Whether even its name is kept from skills and models.
    pub fn hides(&self, path: &Path) -> bool {
        (self.hidden.as_ref()).is_some_and(|hidden| below(hidden, path).is_some())
    }

    pub fn of(&self, path: &Path) -> Protection {
        match self.hides(path) {
            true => Protection::Secret,
            false => self.guards.of(path),
        }
    }

    /// The path from the workspace's root, if a model may know of it.
    pub fn visible(&self, workspace: &Handle, path: &Path) -> io::Result<PathBuf> {
        match workspace.relative(path) {
            None => Err(io::Error::other(format!(
                "it is outside the workspace, {}",
                workspace.root().display()
            ))),
            Some(inside) if self.hides(&workspace.root().join(&inside)) => Err(io::Error::other(
                "it is in skillhost's state folder, which is hidden",
            )),
            Some(inside) => Ok(inside),
        }
    }
}

fn add_names(guards: &mut Guards, top: &Path) {
    guards.add_names(top, names::GLOBS.iter().map(|(glob, it)| (&**glob, *it)));
}

/// How a path would be guarded for its name, in whatever folder.
pub fn by_name(path: &Path) -> Protection {
    let mut guards = Guards::default();
    add_names(&mut guards, "/".as_ref());
    std::env::home_dir().inspect(|home| add_names(&mut guards, home));
    guards.of(path)
}

/// To agree to `.git` makes a repository, or lets git work in one. It does not open that one's hooks.
fn is_repository(path: &Path) -> bool {
    path.ends_with(".git") && (path.join("HEAD").exists() || path.is_file())
}

/// To agree to a `.git` in an empty subfolder lets a clone or a worktree be made there, with all its
/// files. The guards are back once that exists.
fn open_checkout(guards: &mut Guards, workspace: &Path, agreed: &Path) -> Option<()> {
    let folder = agreed.parent().filter(|_| agreed.ends_with(".git"))?;
    // It is made where the command runs, which may be a worker.
    let is_empty = fs::read_dir(folder).map_or(!folder.exists(), |mut it| it.next().is_none());
    if !is_empty || folder == workspace || guards.of(folder) != Protection::Open {
        return None;
    }
    guards.add(folder, Protection::Open);
    let worktrees = workspace.join(".git/worktrees");
    let own = worktrees.join(folder.file_name()?);
    if !own.exists() && guards.of(&worktrees) != Protection::Open {
        guards.add_names(worktrees, [("", Protection::Kept)]);
        guards.add(own, Protection::Open);
    }
    Some(())
}

/// Why a path has this protection, to follow "It ".
pub fn reason(protection: Protection) -> &'static str {
    match protection {
        Protection::Open => "is not guarded",
        Protection::Kept | Protection::Growing => "holds a repository's history",
        Protection::ReadOnly => "is run or obeyed by other tools, with the user's rights",
        Protection::Secret => "may hold keys",
    }
}
