//! Rules that narrow, by name, what a process may do inside the folders that it may use.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skillhost_system::paths::{below, folded, with_slashes};

/// What may be done to a path. Each allows less than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Protection {
    /// Whatever the folder allows.
    Open,
    /// It can be made, changed and replaced, but not removed, moved away or made a link.
    Kept,
    /// It can be made and appended to, and nothing in it can be lost.
    Growing,
    /// It cannot be made, changed, moved or removed.
    ReadOnly,
    /// Nor can its content be read. Its name and size still show.
    Secret,
}

/// A list of rules, of which the last that matches a real path decides. They hold whether or not
/// anything is at that path yet.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guards(Vec<Guard>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Guard {
    /// Not a `PathBuf`, which serde takes only as UTF-8.
    root: std::ffi::OsString,
    globs: Vec<(String, Protection)>,
    /// The same with their braces, which keep a Seatbelt profile small.
    #[serde(skip)]
    written: Vec<(String, Protection)>,
}

impl Guards {
    /// Adds a rule for `path` and all below it.
    pub fn add(&mut self, path: impl Into<PathBuf>, protection: Protection) {
        self.add_names(path, [("", protection), ("**", protection)]);
    }

    /// Adds rules for the paths that match these globs from `root` on. As some file systems ignore
    /// case, so does a glob that has no capital letter.
    pub fn add_names<'a>(
        &mut self,
        root: impl Into<PathBuf>,
        globs: impl IntoIterator<Item = (&'a str, Protection)>,
    ) {
        let written = Vec::from_iter(globs.into_iter().map(|(glob, it)| (glob.to_owned(), it)));
        let spelt_out = |(glob, protection): &(String, Protection)| {
            Vec::from_iter(
                without_braces(glob)
                    .into_iter()
                    .map(|glob| (glob, *protection)),
            )
        };
        self.0.push(Guard {
            root: root.into().into(),
            globs: written.iter().flat_map(spelt_out).collect(),
            written,
        });
    }

    /// What may be done to this real path.
    pub fn of(&self, path: &Path) -> Protection {
        let found = self.0.iter().rev().find_map(|guard| guard.of(path));
        found.unwrap_or(Protection::Open)
    }

    /// The paths that rules start from. A link at or above one would lead around its rules.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|guard| Path::new(&guard.root))
    }

    /// Whether rules by name reach below this path: it is under a root, and no rule frees all in it.
    pub(crate) fn reach_below(&self, path: &Path) -> bool {
        let inside = path.join("-");
        match self.0.iter().rev().find_map(|guard| guard.of(&inside)) {
            Some(protection) => protection != Protection::Open,
            None => self.roots().any(|root| below(root, path).is_some()),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Quicker than [`of`](Self::of), since few rules are about secrets.
    pub(crate) fn is_secret(&self, path: &Path) -> bool {
        let names_it = |guard: &Guard| {
            guard.relative(path).is_some_and(|it| {
                let mut secrets = guard
                    .globs
                    .iter()
                    .filter(|rule| rule.1 == Protection::Secret);
                secrets.any(|(glob, _)| it.matches(glob))
            })
        };
        self.0.iter().any(names_it) && self.of(path) == Protection::Secret
    }

    /// Whether a rule names something through this path, so that a link there would lead around it.
    pub(crate) fn lead_through(&self, path: &Path) -> bool {
        self.0.iter().any(|guard| {
            let mut strict = guard.globs.iter().filter(|rule| rule.1 != Protection::Open);
            let Some(it) = guard.relative(path).filter(|it| !it.exact.is_empty()) else {
                return below(path, guard.root.as_ref()).is_some() && strict.next().is_some();
            };
            // A part that ends in `**` fits every folder below the one that it names.
            let mut parts = strict.flat_map(|(glob, _)| beginnings(glob));
            parts.any(|part| !part.ends_with("**") && it.matches(part))
        })
    }

    /// Whether anything that could lie below one path would be guarded the same below the other.
    pub(crate) fn treat_alike(&self, one: &Path, other: &Path) -> bool {
        self.0.iter().all(|guard| {
            let holds_root = |path| below(path, guard.root.as_ref()).is_some();
            let mut parts = guard.globs.iter().flat_map(|(glob, _)| {
                beginnings(glob).chain(glob.ends_with("**").then_some(glob.as_str()))
            });
            !holds_root(one)
                && !holds_root(other)
                && match (guard.relative(one), guard.relative(other)) {
                    (Some(one), Some(other)) => {
                        parts.all(|it| one.matches(it) == other.matches(it))
                    }
                    (one, other) => one.is_none() && other.is_none(),
                }
        })
    }
}

/// For a sandbox that is given the rules, and cannot ask about each path.
#[cfg(any(not(target_os = "linux"), test))]
impl Guards {
    pub(crate) fn as_written(&self) -> impl Iterator<Item = (&Path, &[(String, Protection)])> {
        self.0.iter().map(|it| (Path::new(&it.root), &*it.written))
    }

    /// The roots of the rules that forbid something.
    pub(crate) fn strict_roots(&self) -> impl Iterator<Item = &Path> {
        let is_strict =
            |globs: &[(String, Protection)]| globs.iter().any(|it| it.1 != Protection::Open);
        self.as_written()
            .filter(move |it| is_strict(it.1))
            .map(|it| it.0)
    }

    /// Globs for what is open itself, though a rule [leads through](Self::lead_through) it.
    pub(crate) fn open_ways(&self) -> std::collections::BTreeSet<(&Path, &str)> {
        let ways = self.0.iter().flat_map(|guard| {
            let strict = guard.globs.iter().filter(|rule| rule.1 != Protection::Open);
            let parts = strict.flat_map(|(glob, _)| beginnings(glob));
            parts.map(|part| (Path::new(&guard.root), part))
        });
        let is_open = |root: &Path, part: &str| {
            self.of(&root.join(part.replace("**/", ""))) == Protection::Open
        };
        ways.filter(|(root, part)| !part.ends_with("**") && is_open(root, part))
            .collect()
    }
}

/// A path from a guard's root on.
struct Relative {
    exact: String,
    lower: String,
}

impl Relative {
    fn matches(&self, glob: &str) -> bool {
        match glob.contains(char::is_uppercase) {
            true => fast_glob::glob_match(glob, &self.exact),
            false => fast_glob::glob_match(glob, &self.lower),
        }
    }
}

impl Guard {
    fn of(&self, path: &Path) -> Option<Protection> {
        let path = self.relative(path)?;
        let (_, protection) = self.globs.iter().rfind(|(glob, _)| path.matches(glob))?;
        Some(*protection)
    }

    fn relative(&self, path: &Path) -> Option<Relative> {
        let exact = with_slashes(below(self.root.as_ref(), path)?);
        let lower = folded(&exact);
        Some(Relative { exact, lower })
    }
}

/// `a` and `a/b`, for `a/b/c`.
fn beginnings(glob: &str) -> impl Iterator<Item = &str> {
    glob.match_indices('/').map(|(end, _)| &glob[..end])
}

/// A glob for each choice in braces, so that every slash parts two names.
fn without_braces(glob: &str) -> Vec<String> {
    let innermost = glob.split_once('}').and_then(|(before, after)| {
        let (before, choices) = before.rsplit_once('{')?;
        (!before.ends_with('\\')).then_some((before, choices, after))
    });
    let Some((before, choices, after)) = innermost else {
        return vec![glob.to_owned()];
    };
    let each = |choice| without_braces(&format!("{before}{choice}{after}"));
    choices.split(',').flat_map(each).collect()
}
