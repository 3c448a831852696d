//! A change that was decided. It is written down first, and every step can be repeated, so the
//! next run finishes what a killed one began.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use skillhost_host::{Host, Origin, Owner, Retired};
use skillhost_system::files::{MetadataExt, exchange, full_link_metadata};

use crate::error::Result;
use crate::names::is_name;
use crate::{InstallError, Place, Shelf};

pub(crate) const JOURNAL: &str = "journal.json";

#[derive(Serialize, Deserialize)]
pub(crate) struct Journal {
    /// That of the run's folder. A journal that came with the project cannot know it.
    pub inode: u64,
    pub steps: Vec<Step>,
    pub settings: Vec<(Slot, String, Value)>,
    /// The new text, if it differs.
    pub lockfile: Option<String>,
}

/// What happens to one entry of the skills folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub name: String,
    pub action: Action,
    /// Skills that must start afresh.
    pub retire: Vec<Slot>,
    pub origin: Option<Origin>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Action {
    Keep,
    Remove,
    /// `from` starts at the run's folder. The inode tells whether it has moved yet.
    Put {
        from: PathBuf,
        inode: u64,
    },
}

/// A skill's id, and its folder within the skills folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub id: String,
    pub path: PathBuf,
}

impl Slot {
    pub fn top(name: &str) -> Self {
        Self {
            id: name.into(),
            path: name.into(),
        }
    }

    pub fn owner(&self, skills: &Path) -> Owner {
        let folder = skills.join(&self.path);
        Owner::new(Host::DEFAULT_SCOPE, &self.id, folder.to_string_lossy())
    }
}

/// What finishing a journal did to stored choices.
#[derive(Default)]
pub(crate) struct Effects {
    pub retired: Vec<Retired>,
    /// Skills' ids and settings' keys.
    pub stored: Vec<(String, String)>,
}

impl Journal {
    /// From here on, the change will happen.
    pub fn write(&self, run: &Path) -> Result<()> {
        replace_file(&run.join(JOURNAL), &json!(self).to_string())
    }

    /// The journal of a killed run. One that no run here wrote is removed.
    pub fn read(run: &Path) -> Option<Self> {
        let path = run.join(JOURNAL);
        let bytes = path.is_file().then(|| fs::read(&path).ok()).flatten();
        let journal = bytes.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let is_ours =
            |it: &Self| inode(run) == Some(it.inode) && it.steps.iter().all(Step::is_contained);
        let journal = journal.filter(is_ours);
        if journal.is_none() {
            let _ = fs::remove_file(path);
        }
        journal
    }

    pub fn finish(self, run: &Path, place: &Place, shelf: Shelf, host: &Host) -> Result<Effects> {
        let (skills, mut effects) = (place.skills(shelf), Effects::default());
        for step in &self.steps {
            let target = skills.join(&step.name);
            let is_done = matches!(step.action, Action::Put { inode: new, .. } if inode(&target) == Some(new));
            if !is_done {
                // First, so that new code never runs with what the old code was given.
                for slot in &step.retire {
                    effects.retired.extend(host.retire(&slot.owner(skills))?);
                }
                step.act(run, &target).map_err(InstallError::io(&target))?;
            }
            if let Some(origin) = &step.origin {
                host.set_origin(&Slot::top(&step.name).owner(skills), origin)?;
            }
        }
        for (slot, key, value) in self.settings {
            if host.import_setting(&slot.owner(skills), &key, value)? {
                effects.stored.push((slot.id, key));
            }
        }
        if let Some(text) = &self.lockfile {
            replace_file(&place.lockfile(), text)?;
        }
        fs::remove_file(run.join(JOURNAL)).map_err(InstallError::io(run))?;
        Ok(effects)
    }
}

impl Step {
    fn act(&self, run: &Path, target: &Path) -> io::Result<()> {
        let move_away = || match inode(target) {
            Some(_) => fs::rename(target, tempfile::tempdir_in(run)?.keep().join("old")),
            None => Ok(()),
        };
        match &self.action {
            Action::Keep => Ok(()),
            Action::Remove => move_away(),
            Action::Put { from, inode: new } => {
                let from = run.join(from);
                if inode(&from) != Some(*new) {
                    let advice = format!("its staged copy is gone; delete {}", run.display());
                    return Err(io::Error::other(advice));
                }
                if exchange(&from, target).is_ok() {
                    return Ok(());
                }
                // Nothing is there yet, or this file system cannot exchange.
                target.parent().map_or(Ok(()), fs::create_dir_all)?;
                move_away()?;
                fs::rename(from, target)
            }
        }
    }

    fn is_contained(&self) -> bool {
        let is_plain = |path: &Path| {
            path.components()
                .all(|it| matches!(it, Component::Normal(_)))
        };
        is_name(&self.name) && !matches!(&self.action, Action::Put { from, .. } if !is_plain(from))
    }
}

pub(crate) fn inode(path: &Path) -> Option<u64> {
    full_link_metadata(path).ok().map(|it| it.ino())
}

/// The draft has a fixed name, so that a repeat clears it away.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    let write = || {
        let draft = path.with_added_extension("draft");
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(draft, path)
    };
    write().map_err(InstallError::io(path))
}
