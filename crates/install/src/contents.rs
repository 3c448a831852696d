//! What a folder holds, as the lockfile records it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use skillhost_system::Mode;
use skillhost_system::modes::HAS_RUN_BITS;
use skillhost_system::paths::with_slashes;
use walkdir::{DirEntry, WalkDir};

use crate::InstallError;
use crate::error::Result;

const CODE_EXTENSIONS: [&str; 22] = [
    "bash", "bat", "cjs", "cmd", "cts", "js", "jsx", "lua", "mjs", "mts", "node", "php", "pl",
    "ps1", "py", "pyc", "r", "rb", "sh", "ts", "tsx", "zsh",
];

/// By path: `file:SHA256`, `exec:SHA256` with a run bit, `link:TARGET`, or `special`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Contents(BTreeMap<String, String>);

impl PartialEq for Contents {
    fn eq(&self, other: &Self) -> bool {
        self.changes_to(other, "").is_empty()
    }
}

/// Where files have no run bit, a lockfile from elsewhere still fits them.
fn is_same(one: &str, other: &str) -> bool {
    one == other
        || !HAS_RUN_BITS && one.replacen("exec:", "file:", 1) == other.replacen("exec:", "file:", 1)
}

/// One file that differs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Its path from the skill's folder. That of a shared file starts with `../`.
    pub path: String,
    /// How it differs.
    pub change: ChangeKind,
}

/// How a file differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its bytes, its run bit or its link's target.
    Changed,
    /// It is gone.
    Missing,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.change {
            ChangeKind::Added => "added",
            ChangeKind::Changed => "changed",
            ChangeKind::Missing => "missing",
        };
        write!(f, "{kind}: {}", self.path.replace('\n', "\\n"))
    }
}

impl Contents {
    /// `None` if nothing is there. A file or link in the folder's place is the one entry `.`.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        match fs::symlink_metadata(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(InstallError::io(folder)(error)),
            Ok(found) if !found.is_dir() => {
                return Ok(Some(Self([(".".into(), "special".into())].into())));
            }
            Ok(_) => {}
        }
        let mut contents = BTreeMap::new();
        for entry in files_in(folder) {
            let entry = entry?;
            let state = describe(&entry).map_err(InstallError::io(entry.path()))?;
            contents.insert(name_in(folder, &entry), state);
        }
        Ok(Some(Self(contents)))
    }

    pub fn changes_to(&self, now: &Self, prefix: &str) -> Vec<Change> {
        let paths: BTreeSet<_> = self.0.keys().chain(now.0.keys()).collect();
        let compare = |path: &String| {
            let change = match (self.0.get(path), now.0.get(path)) {
                (Some(before), Some(after)) if is_same(before, after) => return None,
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Missing,
                _ => ChangeKind::Changed,
            };
            let path = format!("{prefix}{path}");
            Some(Change { path, change })
        };
        paths.into_iter().filter_map(compare).collect()
    }

    /// Whether it has this file, or anything in this folder.
    pub fn has(&self, path: &str) -> bool {
        self.0.keys().any(|it| Path::new(it).starts_with(path))
    }

    /// Without what Python and file managers leave behind, which is no edit.
    pub fn tidied(&self) -> Self {
        let is_litter = |path: &Path, state: &str| {
            let is_cache = path.parent().is_some_and(|it| it.ends_with("__pycache__"))
                && path.extension().is_some_and(|it| it == "pyc");
            state.starts_with("file:")
                && (is_cache || path.ends_with(".DS_Store") || path.ends_with("Thumbs.db"))
        };
        let mut tidy = self.clone();
        tidy.0
            .retain(|path, state| !is_litter(path.as_ref(), state));
        tidy
    }

    pub fn fingerprint(&self) -> String {
        let mut hash = Sha256::new();
        for (path, state) in &self.0 {
            hash.update(format!("{path}\0{state}\0"));
        }
        format!("{:x}", hash.finalize())
    }

    pub fn code(&self) -> impl Iterator<Item = &String> {
        let code =
            (self.0.iter()).filter(|(path, state)| is_code(path, state.starts_with("exec:")));
        code.map(|(path, _)| path)
    }
}

/// Like [`Contents::code`], without reading the files.
pub(crate) fn code_in(folder: &Path) -> Vec<String> {
    let code = |entry: DirEntry| {
        let name = name_in(folder, &entry);
        let runnable = entry.metadata().is_ok_and(|it| is_runnable(&it));
        is_code(&name, runnable).then_some(name)
    };
    files_in(folder).flatten().filter_map(code).collect()
}

/// All that a digest covers, in a fixed order. Links are not followed.
pub(crate) fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::Result<DirEntry>> + use<> {
    let walk = WalkDir::new(folder).min_depth(1).sort_by_file_name();
    walk.into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .filter(|entry| !entry.as_ref().is_ok_and(|it| it.file_type().is_dir()))
}

pub(crate) fn name_in(folder: &Path, entry: &DirEntry) -> String {
    let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
    with_slashes(path)
}

pub(crate) fn is_runnable(metadata: &fs::Metadata) -> bool {
    metadata.is_file() && metadata.is_runnable()
}

fn is_code(path: &str, runnable: bool) -> bool {
    let extension = Path::new(path).extension().unwrap_or_default();
    runnable || (CODE_EXTENSIONS.iter()).any(|known| extension.eq_ignore_ascii_case(known))
}

fn describe(entry: &DirEntry) -> io::Result<String> {
    if entry.file_type().is_symlink() {
        return Ok(format!(
            "link:{}",
            with_slashes(&fs::read_link(entry.path())?)
        ));
    }
    if !entry.file_type().is_file() {
        return Ok("special".into());
    }
    let (mut file, mut hash) = (File::open(entry.path())?, Sha256::new());
    io::copy(&mut file, &mut hash)?;
    let kind = if is_runnable(&file.metadata()?) {
        "exec"
    } else {
        "file"
    };
    Ok(format!("{kind}:{:x}", hash.finalize()))
}

/// A few changes, as indented lines for a message.
pub(crate) fn listed(changes: &[Change]) -> String {
    const MOST: usize = 20;
    let lines = changes.iter().take(MOST).map(|it| format!("\n  {it}"));
    let rest = changes.len().saturating_sub(MOST);
    lines
        .chain((rest > 0).then(|| format!("\n  and {rest} more")))
        .collect()
}
