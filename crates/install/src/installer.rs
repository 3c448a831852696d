//! Opens a place, and the operations that need no source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, TryLockError};

use skillhost_host::Host;
use skillhost_skills::LoadLimits;
use skillhost_system::files::FolderLock;
use skillhost_system::modes::HAS_RUN_BITS;

use crate::contents::Contents;
use crate::error::{Result, refused};
use crate::journal::Journal;
use crate::lockfile::{Lockfile, Pin, prefix};
use crate::names::{is_name, is_shared};
use crate::stage::skill_at;
use crate::staging::Staging;
use crate::{Front, InstallError, Place, Plan, Report, Shelf, SkillReport, Status};

/// Changes one [`Place`], which no other installer can while this one lives.
pub struct Installer {
    pub(crate) place: Place,
    pub(crate) host: Host,
    pub(crate) limits: LoadLimits,
    pub(crate) lockfile: Lockfile,
    pub(crate) front: Front,
    /// Dropped, and so cleared, before the lock is released.
    staging: BTreeMap<Shelf, Staging>,
    _lock: FolderLock,
}

impl Installer {
    /// Takes its turn, and finishes the change of a run that was killed. `tell` hears of both.
    ///
    /// The host lends its store and state folder; it needs no skills.
    pub fn open(place: Place, host: Host, limits: LoadLimits, tell: impl Fn(&str)) -> Result<Self> {
        let lock = FolderLock::open(&place.root).map_err(InstallError::io(&place.root))?;
        let locked = lock.try_lock().or_else(|error| match error {
            TryLockError::WouldBlock => {
                tell("Waiting for another skillhost that is installing here.");
                lock.lock()
            }
            TryLockError::Error(error) => Err(error),
        });
        locked.map_err(InstallError::io(&place.root))?;
        let safe = Shelf::BOTH
            .into_iter()
            .filter(|it| place.check(*it).is_ok());
        let staging: BTreeMap<_, _> = safe.map(|it| (it, Staging::new(&place, it))).collect();
        for (shelf, staging) in &staging {
            for run in staging.leftovers() {
                if let Some(journal) = Journal::read(&run) {
                    tell("Finishing a change that was interrupted.");
                    for retired in journal.finish(&run, &place, *shelf, &host)?.retired {
                        tell(&retired.to_string());
                    }
                }
            }
        }
        let lockfile = Lockfile::read(&place.lockfile())?;
        Ok(Self {
            place,
            host,
            limits,
            lockfile,
            front: Front::default(),
            staging,
            _lock: lock,
        })
    }

    /// Words its messages for this front end.
    #[must_use]
    pub fn with_front(self, front: Front) -> Self {
        Self { front, ..self }
    }

    /// Lets other installers have their turn.
    pub fn into_place(self) -> Place {
        self.place
    }

    /// Compares the named skills, or all, with the lockfile. Reads no source.
    pub async fn verify(&self, ids: &[String]) -> Result<Report> {
        let mut report = Report::default();
        for (id, pin) in self.pins(ids)? {
            let found = self.compare(&id, &pin).await;
            (report.skills).push(found.unwrap_or_else(|error| SkillReport::failed(&id, &error)));
        }
        for shelf in Shelf::BOTH {
            let pinned = self.lockfile.folders(shelf);
            let entries = fs::read_dir(self.place.skills(shelf))
                .into_iter()
                .flatten()
                .flatten();
            let names: BTreeSet<String> = entries
                .filter(|entry| entry.path().is_dir())
                .map(|entry| entry.file_name().to_string_lossy().into())
                .collect();
            for name in names
                .iter()
                .filter(|it| is_name(it) && !pinned.contains_key(it.as_str()))
            {
                let reach = if is_shared(name) {
                    ", and every skill beside it can load it"
                } else {
                    ""
                };
                (report.notes).push(format!(
                    "{}/{name} is not in the lockfile{reach}.",
                    shelf.path()
                ));
            }
        }
        Ok(report)
    }

    /// Plans to remove skills with their choices, and the shared folders that no other skill pins.
    pub async fn plan_remove(&self, ids: &[String], force: bool) -> Result<Plan> {
        let mut plan = Plan::new(force);
        for (id, pin) in self.pins(ids)?.into_iter().filter(|_| !ids.is_empty()) {
            (plan.report.skills).push(SkillReport::new(&id, &pin, Status::Removed, &self.place));
            plan.removed.push(id);
        }
        self.check(&mut plan).await;
        Ok(plan)
    }

    /// All that changes a skills folder goes through here, which refuses an unsafe one.
    pub(crate) fn staging(&mut self, shelf: Shelf) -> Result<&mut Staging> {
        self.place.check(shelf)?;
        Ok((self.staging.entry(shelf)).or_insert_with(|| Staging::new(&self.place, shelf)))
    }

    /// The pins of these skills; of all, if none is named.
    pub(crate) fn pins(&self, ids: &[String]) -> Result<Vec<(String, Pin)>> {
        let (pins, path) = (&self.lockfile.skills, self.place.lockfile());
        if !path.exists() {
            return Err(refused!(
                "there is no {}. `skillhost add SOURCE` makes one; --global chooses between yours and a project's",
                path.display()
            ));
        }
        if let Some(id) = ids.iter().find(|id| !pins.contains_key(*id)) {
            let known: Vec<_> = pins.keys().map(String::as_str).collect();
            let known = if known.is_empty() {
                "nothing".into()
            } else {
                known.join(", ")
            };
            return Err(refused!(
                "{id} is not in {}, which pins {known}",
                path.display()
            ));
        }
        let named = pins
            .iter()
            .filter(|(id, _)| ids.is_empty() || ids.contains(id));
        Ok(named.map(|(id, pin)| (id.clone(), pin.clone())).collect())
    }

    /// Whether a skill is unchanged, modified or missing.
    pub(crate) async fn compare(&self, id: &str, pin: &Pin) -> Result<SkillReport> {
        let mut report = SkillReport::new(id, pin, Status::Unchanged, &self.place);
        let (skills, mut is_exact) = (self.place.skills(pin.shelf), true);
        for (name, pinned) in pin.folders(id) {
            let present = Contents::read(&skills.join(name))?;
            is_exact &= present.as_ref() == Some(pinned);
            if present.is_none() && name == id {
                report.status = Status::Missing;
            }
            report.changes.extend(
                pinned
                    .tidied()
                    .changes_to(&present.unwrap_or_default().tidied(), &prefix(name)),
            );
        }
        // A digest covers run bits.
        if is_exact && HAS_RUN_BITS {
            let shared: Vec<_> = pin.shared.keys().map(|it| skills.join(it)).collect();
            let skill = skill_at(&report.path, id, &self.limits).await;
            if skill
                .map(|it| it.digest_with(&shared))
                .transpose()?
                .as_ref()
                != Some(&pin.digest)
            {
                return Err(InstallError::Lockfile {
                    path: self.place.lockfile(),
                    message: format!(
                        "the files that it lists for {id} are not a skill with its `digest`. Restore it from version control, or add {id} again"
                    ),
                });
            }
        } else if report.status == Status::Unchanged && !report.changes.is_empty() {
            report.status = Status::Modified;
        }
        Ok(report)
    }
}
