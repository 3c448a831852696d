//! Where a program that keeps running installs, so that it loads what it adds.

use std::env;
use std::path::{Path, PathBuf};

use skillhost_system::RealPath;
use skillhost_system::modes::is_writable;

use crate::error::{Result, refused};
use crate::lockfile::Lockfile;
use crate::{Place, Shelf};

/// The places whose skills a program loads.
pub struct Places {
    all: Vec<Place>,
    /// The folders that the user named, if they did.
    named: Option<Vec<PathBuf>>,
}

/// A skill that a lockfile pins.
#[non_exhaustive]
pub struct Pinned {
    /// Its id.
    pub id: String,
    /// Its folder.
    pub path: PathBuf,
    /// Where it comes from.
    pub source: String,
    /// The commit, for a git source.
    pub commit: Option<String>,
    /// Whose lockfile that is.
    pub place: Place,
}

impl Places {
    /// `folders` are those that are loaded, lowest first. Unless the user named them, those of the
    /// `current` place and of the home join as they appear.
    pub fn new(folders: &[PathBuf], current: Option<Place>) -> Self {
        let are_named = current.is_none();
        let folders = Vec::from_iter(folders.iter().rev().flat_map(|it| it.real()));
        let usual = current.map(|it| it.root).into_iter().chain(env::home_dir());
        let roots = folders.iter().filter_map(|folder| {
            let is_shelf = Shelf::BOTH.iter().any(|it| folder.ends_with(it.path()));
            (folder.ancestors().nth(if is_shelf { 2 } else { 0 })).map(PathBuf::from)
        });
        let mut all: Vec<Place> = Vec::new();
        for place in (usual.filter(|_| !are_named).chain(roots)).flat_map(|it| Place::at(&it)) {
            if all.iter().all(|it| it.root != place.root) {
                all.push(place);
            }
        }
        let named = are_named.then_some(folders);
        Self { all, named }
    }

    /// The first that can be written, and from which a new skill is loaded by skillhost alone.
    pub fn for_new_skills(&self) -> Result<Place> {
        let suits = |place: &&Place| {
            let private = place.skills(Shelf::Private);
            let is_loaded = |named: &Vec<PathBuf>| {
                named.iter().any(|it| private.starts_with(it)) && holds_skills_for_us(&place.root)
            };
            self.named.as_ref().is_none_or(is_loaded) && is_writable(&place.root)
        };
        self.all.iter().find(suits).cloned().ok_or_else(|| {
            refused!(
                "none of the folders that skills are loaded from can take a new one: each is read-only, \
                 a skill itself, or read by other agents. Add an empty folder to them, and start again"
            )
        })
    }

    /// What their lockfiles pin. The skills' folders are not looked at.
    pub fn pinned(&self) -> Result<Vec<Pinned>> {
        let mut all = Vec::new();
        for place in &self.all {
            let pins = Lockfile::read(&place.lockfile())?.skills.into_iter();
            all.extend(pins.map(|(id, pin)| Pinned {
                path: place.skills(pin.shelf).join(&id),
                source: pin.source.location,
                commit: pin.commit,
                place: place.clone(),
                id,
            }));
        }
        Ok(all)
    }
}

fn holds_skills_for_us(folder: &Path) -> bool {
    let is_skill = ["SKILL.md", "plugin.json"]
        .iter()
        .any(|it| folder.join(it).exists());
    !is_skill && !folder.iter().any(|it| it == ".agents" || it == ".claude")
}
