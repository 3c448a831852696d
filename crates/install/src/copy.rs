//! Copies a skill's folders, with the files of its source that their links lead to.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use skillhost_skills::LoadLimits;
use skillhost_system::Mode;
use skillhost_system::RealPath;
use skillhost_system::paths::with_slashes;
use walkdir::{DirEntry, WalkDir};

use crate::InstallError;
use crate::contents::name_in;
use crate::error::{Result, refused};
use crate::fetch::Fetched;
use crate::tree::{Link, Tree, not_a_file, not_utf8};

/// How many links to folders may lie behind one another.
const LINK_DEPTH: usize = 8;

/// Says whether an entry is left out. It is given the new path.
pub(crate) type LeaveOut<'a> = dyn FnMut(&str, &DirEntry) -> bool + 'a;

pub(crate) struct Copier<'a> {
    tree: Tree<'a>,
    /// By the name that each gets.
    folders: &'a BTreeMap<String, PathBuf>,
    /// Without one, no link is followed.
    source: Option<&'a Fetched>,
    /// Each link that became a copy, with the path in the source that it led to.
    copied_links: Vec<(String, PathBuf)>,
}

impl<'a> Copier<'a> {
    /// Copies `folders` into `to`. More can be added before it is finished.
    pub fn begin(
        folders: &'a BTreeMap<String, PathBuf>,
        source: Option<&'a Fetched>,
        to: &'a Path,
        limits: &'a LoadLimits,
        leave_out: &mut LeaveOut,
    ) -> Result<Self> {
        let mut this = Self {
            tree: Tree::new(to, limits)?,
            folders,
            source,
            copied_links: Vec::new(),
        };
        for (name, folder) in folders {
            this.folder(name, folder, 0, leave_out)?;
        }
        Ok(this)
    }

    /// Copies a folder from elsewhere in the source.
    pub fn borrow(&mut self, name: &str, folder: &Path, leave_out: &mut LeaveOut) -> Result<()> {
        self.folder(name, folder, 1, leave_out)
    }

    pub fn link(&mut self, name: &str, target: &str) -> Result<()> {
        self.tree.link(name, target.as_bytes())
    }

    pub fn finish(self) -> Result<Vec<(String, PathBuf)>> {
        let escaping = self.tree.finish(|top| self.folders.contains_key(top))?;
        (escaping.first()).map_or(Ok(self.copied_links), |link| Err(link.refusal()))
    }

    /// `depth` is 0 for a folder that keeps its place beside the others.
    fn folder(
        &mut self,
        top: &str,
        folder: &Path,
        depth: usize,
        leave_out: &mut LeaveOut,
    ) -> Result<()> {
        let mut entries = WalkDir::new(folder)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        self.tree.folder(top)?;
        while let Some(entry) = entries.next().transpose()? {
            let (path, kind) = (entry.path(), entry.file_type());
            let name = format!("{top}/{}", name_in(folder, &entry));
            let is_closed = depth > 0 && self.source.is_some_and(|it| !it.lends(path));
            if entry.file_name() == ".git" || is_closed || leave_out(&name, &entry) {
                if kind.is_dir() {
                    entries.skip_current_dir();
                }
            } else if entry.file_name().to_str().is_none() {
                return Err(not_utf8(&name));
            } else if kind.is_dir() {
                self.tree.folder(&name)?;
            } else if kind.is_symlink() {
                self.link_or_copy(name, path, depth, leave_out)?;
            } else {
                self.file(&name, path)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, name: &str, path: &Path) -> Result<()> {
        let metadata = path.metadata().map_err(InstallError::io(path))?;
        if !metadata.is_file() {
            return Err(not_a_file(name));
        }
        let file = File::open(path).map_err(InstallError::io(path))?;
        (self.tree).file(name, metadata.mode(), metadata.len(), file)
    }

    fn link_or_copy(
        &mut self,
        name: String,
        path: &Path,
        depth: usize,
        leave_out: &mut LeaveOut,
    ) -> Result<()> {
        let target = fs::read_link(path).map_err(InstallError::io(path))?;
        let target = with_slashes(target.to_str().ok_or_else(|| not_utf8(&name))?.as_ref());
        let link = Link { name, target };
        if depth == 0
            && link
                .top_of_target()
                .is_some_and(|top| self.folders.contains_key(top))
        {
            return self.link(&link.name, &link.target);
        }
        let real = path.real().ok();
        let (Some(source), Some(real)) = (self.source, real) else {
            return Err(link.refusal());
        };
        if !source.lends(&real) {
            return Err(link.refusal());
        } else if path.starts_with(&real) || depth > LINK_DEPTH {
            return Err(refused!(
                "the link {:?} leads to a folder that holds it. Remove it",
                link.name
            ));
        }
        source.check_whole(&real)?;
        match real.is_dir() {
            true => self.folder(&link.name, &real, depth + 1, leave_out)?,
            false => self.file(&link.name, &real)?,
        }
        let inside = real.strip_prefix(&source.top).unwrap_or(&real);
        self.copied_links.push((link.name, inside.into()));
        Ok(())
    }
}
