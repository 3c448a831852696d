//! `install` and `update`: fetch again what the lockfile names.

use std::collections::BTreeMap;

use skillhost_audit::audit;
use skillhost_host::{GrantSource, Host};
use skillhost_skills::{PLUGIN_COPY, Skill};
use skillhost_system::modes::HAS_RUN_BITS;

use crate::contents::{Contents, listed};
use crate::error::{Result, refused};
use crate::fetch::{Fetched, Wanted, fetch};
use crate::lockfile::Pin;
use crate::plan::Prepared;
use crate::stage::{Recipe, skill_at};
use crate::{CarriedGrants, Installer, Plan, Report, SkillReport, Source, Status};

/// Which version of a pinned skill is fetched.
#[derive(Clone, Copy, PartialEq)]
enum Version {
    Pinned,
    Latest,
}

impl Installer {
    /// Puts every pinned skill in place exactly as pinned. One that fails stops no other.
    pub async fn install(&mut self, force: bool) -> Result<Report> {
        let (mut plan, mut absent) = (Plan::new(force), Vec::new());
        for (id, pin) in self.pins(&[])? {
            match self.compare(&id, &pin).await {
                Ok(found) if found.status == Status::Unchanged => {
                    let (copies, settings) = Default::default();
                    plan.push(
                        Prepared {
                            id,
                            pin,
                            copies,
                            settings,
                        },
                        found,
                    )?;
                }
                Ok(_) => absent.push((id, pin)),
                Err(error) => plan.fail(&id, &error),
            }
        }
        self.fetch_again(&mut plan, &absent, Version::Pinned).await;
        self.apply(plan).await
    }

    /// Plans to bring the named skills, or all, up to their sources. One with local edits is left
    /// as it is and reported as [`Status::Modified`], unless `force` is given.
    pub async fn plan_update(&mut self, ids: &[String], force: bool) -> Result<Plan> {
        let (mut plan, mut unedited) = (Plan::new(force), Vec::new());
        for (id, pin) in self.pins(ids)? {
            let mut edited = SkillReport::new(&id, &pin, Status::Modified, &self.place);
            let read = pin
                .folders(&id)
                .filter(|_| !force)
                .try_for_each(|(name, _)| {
                    if let Some(present) = Contents::read(&self.place.skills(pin.shelf).join(name))?
                    {
                        (edited.changes)
                            .extend(self.edits(pin.shelf, name, &present)?.unwrap_or_default());
                    }
                    Ok(())
                });
            if let Err(error) = read {
                plan.fail(&id, &error);
            } else if edited.changes.is_empty() {
                unedited.push((id, pin));
            } else {
                plan.report.notes.push(format!(
                    "{id} keeps its local edits, and was not updated. {} discards them.",
                    self.front.pick("--force", "“Overwrite”")
                ));
                plan.report.skills.push(edited);
            }
        }
        self.fetch_again(&mut plan, &unedited, Version::Latest)
            .await;
        self.check(&mut plan).await;
        Ok(plan)
    }

    /// Fetches each source once.
    async fn fetch_again(&mut self, plan: &mut Plan, pins: &[(String, Pin)], version: Version) {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, pin) in pins {
            let commit = pin.commit.as_deref().filter(|_| version == Version::Pinned);
            groups
                .entry((&pin.source, commit))
                .or_default()
                .push((id, pin));
        }
        for ((pinned, commit), skills) in groups {
            let paths = Some(skills.iter().map(|(_, pin)| &*pin.path).collect());
            let fetched = async {
                let mut source = Source::pinned(pinned, &self.place.base)?;
                source.front = self.front;
                let scratch = self.staging(skills[0].1.shelf)?.fresh()?;
                fetch(source, Wanted { commit, paths }, &scratch, &self.limits).await
            };
            let fetched = fetched.await;
            for (id, pin) in skills {
                match &fetched {
                    Err(error) => plan.fail(id, error),
                    Ok(fetched) => {
                        if let Err(error) = self.plan_again(plan, fetched, id, pin, version).await {
                            plan.fail(id, &error);
                        }
                    }
                }
            }
        }
    }

    async fn plan_again(
        &mut self,
        plan: &mut Plan,
        fetched: &Fetched,
        id: &str,
        old: &Pin,
        version: Version,
    ) -> Result<()> {
        let (name, path, location) = (
            old.name.as_deref().unwrap_or(id),
            &old.path,
            &old.source.location,
        );
        let folder = fetched.root.join(path);
        let Some(skill) = skill_at(&folder, name, &self.limits).await else {
            fetched.check_whole(&folder)?;
            return Err(refused!(
                "{location} has no usable skill {name} at \"./{path}\". If it moved, add it again; if it is gone, remove it"
            ));
        };
        let mut recipe = Recipe::new(fetched, &skill, id);
        recipe.with_plugin = version == Version::Latest || old.files.has(PLUGIN_COPY);
        let (mut new, staged) = self
            .prepare(plan, recipe, &old.source, path, old.shelf)
            .await?;
        if !HAS_RUN_BITS && old.changes_to(&new.pin).is_empty() {
            // The pin keeps the run bits that another system has recorded.
            new.pin.digest.clone_from(&old.digest);
            new.pin.files.clone_from(&old.files);
            new.pin.shared.clone_from(&old.shared);
        }
        let report = match version {
            Version::Latest => self.describe_update(old, &new, &staged).await?,
            Version::Pinned if *old == new.pin => {
                SkillReport::new(id, old, Status::Installed, &self.place)
            }
            Version::Pinned => {
                return Err(refused!(
                    "{id} in {location} is not what the lockfile pins, so it was not installed. `skillhost update {id}` accepts it{}",
                    listed(&old.changes_to(&new.pin))
                ));
            }
        };
        plan.push(new, report)
    }

    /// What putting `new` in the place of `old`, from the same source, will do.
    pub(crate) async fn describe_update(
        &self,
        old: &Pin,
        new: &Prepared,
        staged: &Skill,
    ) -> Result<SkillReport> {
        let Prepared { id, pin, .. } = new;
        let mut report = SkillReport::new(id, pin, Status::Updated, &self.place);
        report.changes = old.changes_to(pin);
        if report.changes.is_empty() {
            report.status = match self.compare(id, pin).await?.status {
                Status::Unchanged => Status::Unchanged,
                _ => Status::Installed,
            };
            return Ok(report);
        }
        let installed = skill_at(&report.path, id, &self.limits).await;
        let found = audit(staged)?;
        report.audit = Some(match &installed {
            Some(installed) => found.since(&audit(installed)?),
            None => found,
        });
        let skill = installed
            .unwrap_or_else(|| staged.clone().with_location(report.path.to_string_lossy()));
        let present = Contents::read(&report.path)?;
        let inherits = self.inherits(
            id,
            pin,
            present.as_ref(),
            present.as_ref() == Some(&pin.files),
        )?;
        let mut grants = CarriedGrants::default();
        for given in self.host.grants_of(Host::DEFAULT_SCOPE, &skill)? {
            match given.source {
                GrantSource::OutdatedAnswer => {}
                GrantSource::Answer => grants.lapsed.push(given.grant),
                GrantSource::Stored if !inherits => grants.lapsed.push(given.grant),
                _ => grants.kept.push(given.grant),
            }
        }
        let choices = self.host.choices_of(Host::DEFAULT_SCOPE, &skill);
        grants.approvals_lapsed = choices.always_approves()?;
        report.grants = Some(grants);
        Ok(report)
    }
}
