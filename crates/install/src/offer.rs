//! The skills that a source holds, and which of them a name means.

use std::collections::HashMap;
use std::path::Path;

use skillhost_audit::{Audit, audit};
use skillhost_skills::{Diagnostic, LoadLimits, Severity, Skill, is_material_folder};
use skillhost_system::RealPath;
use skillhost_system::modes;
use tempfile::TempDir;

use crate::contents::code_in;
use crate::error::{Result, refused};
use crate::fetch::{Fetched, Wanted, fetch};
use crate::plugins::Marketplace;
use crate::saved_settings::STORAGE_SKILLS;
use crate::source::Kind;
use crate::stage::{Recipe, skills_in};
use crate::{InstallError, Source};

/// The skills that a source holds.
pub struct Offered {
    pub(crate) fetched: Fetched,
    /// Those on offer, then those that must be asked for by their path.
    all: Vec<Candidate>,
    notes: Vec<String>,
    scratch: Option<TempDir>,
}

/// A skill that can be added.
#[derive(Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The skill, as it lies in the source.
    pub skill: Skill,
    /// Its folder within the source.
    pub path: String,
    /// Its programs and scripts.
    pub code: Vec<String>,
    /// Why it is not on offer.
    passed_over: Option<String>,
}

impl Candidate {
    /// Pairs each with the id that it is installed under. `None` if `id` is given for several.
    pub fn with_ids<'a>(chosen: &[&'a Self], id: Option<&str>) -> Option<Vec<(&'a Self, String)>> {
        let pair = |it: &&'a Self| (*it, id.unwrap_or(it.skill.id().as_str()).to_owned());
        (id.is_none() || chosen.len() == 1).then(|| chosen.iter().map(pair).collect())
    }
}

impl Offered {
    /// Fetches a source into a temporary folder, to look at it and install nothing.
    pub async fn fetch(source: Source, limits: &LoadLimits) -> Result<Self> {
        let scratch = temporary_folder()?;
        let folder = scratch
            .path()
            .real()
            .map_err(InstallError::io(scratch.path()))?;
        let mut offered = Self::fetch_into(source, &folder, limits, |_| false).await?;
        offered.scratch = Some(scratch);
        Ok(offered)
    }

    pub(crate) async fn fetch_into(
        source: Source,
        scratch: &Path,
        limits: &LoadLimits,
        is_installed: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        let fetched = fetch(source, Wanted::default(), scratch, limits).await?;
        let (source, root) = (&fetched.source, &fetched.root);
        let mut notes = fetched.notes.clone();
        let mut start = root.join(&source.path);
        if !start.exists() {
            let (shown, path, why) = (source.shown(), &source.path, indented(&notes));
            return Err(refused!("{shown} has no folder {path:?}{why}"));
        }
        if source.kind == Kind::Folder
            && start.join(STORAGE_SKILLS).is_dir()
            && !start.join(".git").exists()
        {
            // The rest of a storage folder is documents and models.
            start.push(STORAGE_SKILLS);
        }
        let loaded = skills_in(&start, limits).await;
        let is_usable = |fault: &Diagnostic| {
            (loaded.skills.iter()).any(|it| it.definition_path() == fault.path)
        };
        for fault in &loaded.diagnostics {
            let path = fault
                .path
                .strip_prefix(root)
                .unwrap_or(&fault.path)
                .display();
            if fault.severity == Severity::Error && !is_usable(fault) {
                notes.push(format!("{path} does not load: {}", fault.message));
            } else if fault.code == "search-too-deep" {
                notes.push(format!("{path}: {}", fault.message));
            }
        }
        let marketplace = Marketplace::read(&start, source.front);
        notes.extend(marketplace.notes.iter().cloned());

        let candidate = |skill: Skill| {
            let code = code_in(skill.folder().filter(|it| !is_installed(it))?);
            let (path, passed_over) = (fetched.path_of(&skill), None);
            Some(Candidate {
                skill,
                path,
                code,
                passed_over,
            })
        };
        let mut all: Vec<_> = loaded.skills.into_iter().filter_map(candidate).collect();
        if all.is_empty() {
            notes.extend(fetched.gaps.iter().map(|gap| gap.reason.to_string()));
            return Err(refused!(
                "{} holds no skill to add: no folder with a usable SKILL.md or plugin.json{}",
                source.shown(),
                indented(&notes[..notes.len().min(10)])
            ));
        }
        rank(&mut all, &start, &marketplace);
        Ok(Self {
            fetched,
            all,
            notes,
            scratch: None,
        })
    }

    /// Sorted by id, and never empty. Of two skills with one id, it has the one in the usual place.
    pub fn candidates(&self) -> &[Candidate] {
        &self.all[..self.all.partition_point(|it| it.passed_over.is_none())]
    }

    /// The skill with this id, or at this path in the source.
    pub fn find(&self, name: &str) -> Result<&Candidate> {
        let path = name.trim_start_matches("./").trim_end_matches('/');
        let path = if path == "." { "" } else { path };
        let by_id = self.all.iter().find(|it| it.skill.id().as_str() == name);
        let by_path = || self.all.iter().find(|it| it.path == path);
        let by_folder = || {
            self.all
                .iter()
                .find(|it| Path::new(&it.path).ends_with(path))
        };
        by_id.or_else(by_path).or_else(by_folder).ok_or_else(|| {
            let known: Vec<_> = self
                .candidates()
                .iter()
                .map(|it| it.skill.id().as_str())
                .collect();
            let (known, notes) = (known.join(", "), indented(&self.notes));
            InstallError::Invalid(format!(
                "the source has no skill {name}. It has: {known}{notes}"
            ))
        })
    }

    /// The skills that the source's own text asks for, as `owner/repo@skill` does, by name.
    pub fn named(&self) -> impl Iterator<Item = (&str, Result<&Candidate>)> {
        self.fetched.source.skills.iter().map(|(name, path)| {
            let by_path = self.all.iter().find(|it| Some(&it.path) == path.as_ref());
            (&**name, by_path.map_or_else(|| self.find(name), Ok))
        })
    }

    /// Those that the source's text or `names` ask for, each once. There may be none.
    pub fn chosen(&self, names: &[String]) -> Result<Vec<&Candidate>> {
        let named = self.named().map(|(_, found)| found);
        let named = named.chain(names.iter().map(|it| self.find(it)));
        let mut chosen: Vec<_> = named.collect::<Result<_>>()?;
        chosen.sort_by_key(|it| (it.skill.id(), &it.path));
        chosen.dedup_by(|a, b| std::ptr::eq(*a, *b));
        Ok(chosen)
    }

    /// What someone who takes these skills does not get, and why.
    pub fn omissions(&self, chosen: &[&Candidate]) -> Vec<String> {
        let is_chosen = |one: &Candidate| chosen.iter().any(|it| std::ptr::eq(*it, one));
        let has_all = self.candidates().iter().all(is_chosen);
        let note = |other: &Candidate| {
            let (why, path) = (other.passed_over.as_ref()?, &other.path);
            let has_twin = chosen.iter().any(|it| it.skill.id() == other.skill.id());
            let rename = if has_twin { " --as ID" } else { "" };
            let way = self.fetched.source.front.pick(
                format!("--skill {path}{rename}"),
                format!("give the source with the folder `{path}`"),
            );
            (!is_chosen(other) && (has_all || has_twin))
                .then(|| format!("{path} is left out, since {why}. To add it: {way}"))
        };
        (self.notes.iter().cloned())
            .chain(self.all.iter().filter_map(note))
            .collect()
    }

    /// Audits a skill as it would be installed, or as it lies in the source if it cannot be.
    /// The second value says what else an install would mention.
    pub async fn audit(
        &self,
        candidate: &Candidate,
        limits: &LoadLimits,
    ) -> Result<(Audit, Vec<String>)> {
        let (skill, stage) = (&candidate.skill, temporary_folder()?);
        let recipe = Recipe::new(&self.fetched, skill, skill.id().as_str());
        Ok(match recipe.stage(stage.path(), limits, |_| false).await {
            Ok(staged) => (audit(&staged.skill)?, staged.notes),
            Err(error) => (
                audit(skill)?,
                vec![format!("{} cannot be added: {error}", skill.id())],
            ),
        })
    }

    /// Where a skill's folder is: on this machine for a folder source, or else within the source.
    pub fn folder_of<'a>(&self, candidate: &'a Candidate) -> &'a Path {
        let on_this_machine = candidate
            .skill
            .folder()
            .filter(|_| self.fetched.source.kind == Kind::Folder);
        on_this_machine.unwrap_or(candidate.path.as_ref())
    }
}

/// Sorts the skills, and passes over samples and all but one of each id.
fn rank(all: &mut [Candidate], start: &Path, marketplace: &Marketplace) {
    let standing = |candidate: &Candidate| {
        let folder = candidate.skill.definition_path().parent().unwrap_or(start);
        let path = folder.strip_prefix(start).unwrap_or(folder);
        let above = path.parent().unwrap_or(path);
        let is_listed = marketplace.lists(folder);
        let is_sample = !is_listed && above.iter().any(is_material_folder);
        let usual = [
            above.as_os_str().is_empty() || above.starts_with("skills"),
            is_listed,
            above.iter().any(|it| it == "skills"),
        ];
        let is_at_home = folder.ends_with(candidate.skill.id().as_str());
        (
            is_sample,
            usual.map(|it| !it),
            !is_at_home,
            path.iter().count(),
        )
    };
    all.sort_by_cached_key(|it| (standing(it), it.path.clone(), it.skill.kind()));
    let has_others = !standing(&all[0]).0;
    let mut first = HashMap::new();
    for candidate in all.iter_mut() {
        candidate.passed_over = match first.get(candidate.skill.id()) {
            Some(path) => Some(format!("{path} has the same id")),
            None if has_others && standing(candidate).0 => {
                Some("it lies among tests or examples".into())
            }
            None => None,
        };
        let path = if candidate.path.is_empty() {
            "."
        } else {
            &candidate.path
        };
        first
            .entry(candidate.skill.id().clone())
            .or_insert(path.to_owned());
    }
    all.sort_by_cached_key(|it| (it.passed_over.is_some(), it.skill.id().clone()));
}

fn indented(lines: &[String]) -> String {
    lines.iter().map(|it| format!("\n  {it}")).collect()
}

pub(crate) fn temporary_folder() -> Result<TempDir> {
    (modes::temporary(0o700).tempdir()).map_err(InstallError::io(std::env::temp_dir()))
}
