//! Judges real paths by the guards and, where no mount does so, by what is hidden.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

use super::super::super::wire::Report;
use super::super::super::{layout, system};
use super::{Grants, Host, Spec};
use crate::platform::linux::Level;
use crate::{Guards, Protection};

/// Starts the names under which brokers keep a file while they move it. No program may use one.
pub const IN_TRANSIT: &str = ".skillhost-moving-";

pub struct Rules {
    guards: Guards,
    hidden: Guards,
    /// Where Landlock's rules were when they were made. They follow a folder that is renamed, and
    /// guards do not, so nothing elsewhere is opened. `None` if mounts keep every path in place.
    places: Option<Vec<PathBuf>>,
    host: Host,
}

impl Rules {
    pub fn new(level: Level, spec: &Spec, grants: &Grants, host: Host) -> Self {
        Self {
            guards: spec.guards.clone(),
            hidden: match level {
                Level::Full => Guards::default(),
                Level::Reduced => hidden(spec, grants),
            },
            places: (level == Level::Reduced && !spec.guards.is_empty()).then(|| places(grants)),
            host,
        }
    }

    pub fn are_empty(&self) -> bool {
        self.guards.is_empty() && self.hidden.is_empty()
    }

    pub fn of(&self, path: &Path) -> Protection {
        match is_in_transit(path) || self.is_astray(path) {
            true => Protection::Secret,
            false => self.guards.of(path).max(self.hidden.of(path)),
        }
    }

    pub fn is_hidden(&self, path: &Path) -> bool {
        self.hidden.is_secret(path) || self.is_astray(path)
    }

    fn is_astray(&self, path: &Path) -> bool {
        let is_elsewhere = |places: &Vec<PathBuf>| !places.iter().any(|it| path.starts_with(it));
        path.is_absolute()
            && path.parent().is_some()
            && self.places.as_ref().is_some_and(is_elsewhere)
    }

    pub fn check_read(&self, path: &Path) -> io::Result<()> {
        match self.guards.is_secret(path) || self.is_hidden(path) || is_in_transit(path) {
            false => Ok(()),
            true => Err(self.deny(path, false)),
        }
    }

    /// For a change that anything up to `strictest` allows.
    pub fn check_change(&self, path: &Path, strictest: Protection) -> io::Result<()> {
        match self.of(path) <= strictest {
            true => Ok(()),
            false => Err(self.deny(path, true)),
        }
    }

    pub fn may_be_link(&self, path: &Path) -> bool {
        self.of(path) == Protection::Open
            && !self.guards.lead_through(path)
            && !self.hidden.lead_through(path)
    }

    pub fn reach_below(&self, path: &Path) -> bool {
        self.guards.reach_below(path)
    }

    pub fn treat_alike(&self, one: &Path, other: &Path) -> bool {
        self.guards.treat_alike(one, other) && self.hidden.treat_alike(one, other)
    }

    pub fn deny(&self, path: &Path, writing: bool) -> io::Error {
        // No answer of the user's would open what is hidden.
        if self.hidden.of(path) == Protection::Open && !self.is_astray(path) {
            let path = path.into();
            self.host.tell(&Report::Denied { path, writing });
        }
        Errno::ACCESS.into()
    }
}

fn places(grants: &Grants) -> Vec<PathBuf> {
    let system = system::readable().into_iter().flat_map(fs::canonicalize);
    let granted = grants.read.iter().chain(&grants.write).cloned();
    granted
        .chain(system)
        .chain(["/dev".into(), "/proc".into()])
        .collect()
}

fn is_in_transit(path: &Path) -> bool {
    let mut starts = (path.iter()).filter_map(|it| it.as_encoded_bytes().get(..IN_TRANSIT.len()));
    starts.any(|start| start.eq_ignore_ascii_case(IN_TRANSIT.as_bytes()))
}

/// Grants inside a hidden folder show again.
fn hidden(spec: &Spec, grants: &Grants) -> Guards {
    let secret: Vec<_> = spec.hidden.iter().flat_map(fs::canonicalize).collect();
    let mut rules: Vec<(PathBuf, _)> = Vec::new();
    for folder in &secret {
        let inside = |path: &&PathBuf| path.starts_with(folder) && *path != folder;
        let writable = || grants.write.iter().filter(inside);
        let readable = grants.read.iter().filter(inside);
        let readable = readable.filter(|path| !writable().any(|it| path.starts_with(it)));
        rules.extend(readable.map(|path| (path.clone(), Protection::ReadOnly)));
        rules.extend(writable().map(|path| (path.clone(), Protection::Open)));
        rules.push((folder.clone(), Protection::Secret));
    }
    let links = (spec.hidden.iter()).flat_map(|path| layout::links_to(path.as_ref()));
    rules.extend(links.map(|link| (link, Protection::ReadOnly)));
    rules.sort();
    let mut guards = Guards::default();
    for (path, protection) in rules {
        guards.add(path, protection);
    }
    guards
}
