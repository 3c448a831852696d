//! Merges what several loaders found.

use std::{
    collections::{BTreeMap, HashSet, btree_map::Entry},
    error::Error,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use skillhost_system::RealPath;

use crate::{
    Diagnostic, Severity, Skill, SkillId, SkillKind, SkillValidationError, diagnostic::quoted,
};

/// A source of skills.
#[async_trait]
pub trait SkillLoader: Send + Sync {
    /// Finds the skills. Of two with one id, the first wins. A fault of one skill belongs in
    /// [`Loaded::diagnostics`]; an `Err` means that the whole source failed.
    async fn load(&self) -> Result<Loaded, Box<dyn Error + Send + Sync>>;
}

/// Usable skills, and the faults found on the way.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Loaded {
    /// The skills. After [`load`], they are sorted by id and each id occurs once.
    pub skills: Vec<Skill>,
    /// Skills that lost their id to another.
    pub shadowed: Vec<Skill>,
    /// Errors and warnings, also of skills that did not load.
    pub diagnostics: Vec<Diagnostic>,
}

impl Loaded {
    /// Fails if there is any error.
    pub fn strict(self) -> Result<Self, SkillValidationError> {
        SkillValidationError::from_errors(&self.diagnostics)?;
        Ok(self)
    }
}

impl From<Vec<Skill>> for Loaded {
    fn from(skills: Vec<Skill>) -> Self {
        Self {
            skills,
            ..Self::default()
        }
    }
}

/// Loads every usable skill; later loaders win. Faults become diagnostics, and
/// [`Loaded::strict`] turns those into a failure.
pub async fn load(loaders: impl IntoIterator<Item = Box<dyn SkillLoader>>) -> Loaded {
    let loaders: Vec<_> = loaders.into_iter().collect();
    let mut winners = BTreeMap::new();
    let mut shadowed = Vec::new();
    let mut diagnostics = Vec::new();
    for (index, loader) in loaders.into_iter().enumerate() {
        let mut found = loader.load().await.unwrap_or_else(|error| Loaded {
            diagnostics: vec![loader_failed(index, &*error)],
            ..Loaded::default()
        });
        for (id, skill) in take_first_of_each_id(&mut found) {
            shadowed.extend(winners.insert(id, skill));
        }
        shadowed.append(&mut found.shadowed);
        add_unseen(&mut diagnostics, found.diagnostics);
    }

    shadowed.retain(|skill| !winners.get(skill.id()).is_some_and(|w| w.is_same_as(skill)));
    shadowed.sort_by(|a, b| sort_key(a).cmp(&sort_key(b)));
    shadowed.dedup_by(|a, b| a.is_same_as(b));
    Loaded {
        skills: winners.into_values().collect(),
        shadowed,
        diagnostics,
    }
}

fn sort_key(skill: &Skill) -> (&SkillId, &str, SkillKind) {
    (skill.id(), skill.location(), skill.kind())
}

fn take_first_of_each_id(found: &mut Loaded) -> BTreeMap<SkillId, Skill> {
    let mut first = BTreeMap::new();
    for skill in std::mem::take(&mut found.skills) {
        match first.entry(skill.id().clone()) {
            Entry::Vacant(place) => {
                place.insert(skill);
            }
            Entry::Occupied(winner) if winner.get().is_same_as(&skill) => {}
            Entry::Occupied(winner) => {
                found.diagnostics.push(duplicate_id(&skill, winner.get()));
                found.shadowed.push(skill);
            }
        }
    }
    first
}

fn duplicate_id(loser: &Skill, winner: &Skill) -> Diagnostic {
    let id = quoted(loser.id().as_str());
    let message = format!("this skill is shadowed by another with the id {id}");
    let (path, winner) = (loser.definition_path(), winner.definition_path().display());
    Diagnostic::new(Severity::Warning, "duplicate-id", path, message)
        .with_help(format!("{winner} is used; rename or remove one of the two"))
}

fn loader_failed(index: usize, error: &(dyn Error + 'static)) -> Diagnostic {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let causes: Vec<String> = causes.map(ToString::to_string).collect();
    let message = format!("a skill loader failed: {}", causes.join(": "));
    let path = format!("loader {}", index + 1);
    Diagnostic::new(Severity::Error, "loader-failed", path, message)
}

/// Two loaders may reach one file by different paths; its faults count once.
fn add_unseen(known: &mut Vec<Diagnostic>, mut new: Vec<Diagnostic>) {
    if !known.is_empty() && !new.is_empty() {
        let key = |d: &Diagnostic| (real_path(&d.path), d.line, d.message.clone());
        let seen: HashSet<_> = known.iter().map(key).collect();
        new.retain(|diagnostic| !seen.contains(&key(diagnostic)));
    }
    known.append(&mut new);
}

fn real_path(path: &Path) -> PathBuf {
    path.real().unwrap_or_else(|_| path.to_owned())
}
