//! A configuration file. Callers change its plain `value`, and only the difference is
//! made to its text, so that comments and layout stay.

mod edit;
mod json;
mod toml;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};
use skillhost_system::RealPath;
use skillhost_system::files::{MetadataExt, full_metadata};
use skillhost_system::modes::take_over;
use tempfile::NamedTempFile;

pub use edit::Edit;

const BOM: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Toml,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        match path.extension().is_some_and(|it| it == "toml") {
            true => Self::Toml,
            false => Self::Json,
        }
    }

    /// A new file with this content.
    pub fn write(self, value: &Value) -> Result<String> {
        self.edit("", &Edit::between(&json!({}), value))
    }

    fn parse(self, text: &str) -> Result<Value> {
        match self {
            Self::Json => json::parse(text),
            Self::Toml => toml::parse(text),
        }
    }

    fn edit(self, text: &str, edits: &[Edit]) -> Result<String> {
        match self {
            Self::Json => json::edit(text, edits),
            Self::Toml => toml::edit(text, edits),
        }
    }
}

pub struct ConfigFile {
    pub path: PathBuf,
    /// An object.
    pub value: Value,
    pub read: Value,
    /// `None` if there is no such file.
    text: Option<String>,
    format: Format,
}

/// A change that is ready to be made in one step.
pub struct Staged {
    target: PathBuf,
    before: Option<String>,
    /// `None` removes the file.
    after: Option<String>,
}

impl ConfigFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_as(path, Format::of(path))
    }

    pub fn open_as(path: &Path, format: Format) -> Result<Self> {
        let open = || {
            let text = read(path)?;
            let body = text.as_deref().unwrap_or_default().trim_start_matches(BOM);
            let value = format.parse(body)?;
            ensure!(value.is_object(), "it holds no object");
            Ok(Self {
                path: path.into(),
                read: value.clone(),
                value,
                text,
                format,
            })
        };
        open().map_err(|why| refusal(path, &why))
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    pub fn edits(&self) -> Vec<Edit> {
        Edit::between(&self.read, &self.value)
    }

    /// With `may_go`, a file that would be empty is removed.
    pub fn stage(&self, may_go: bool) -> Result<Staged> {
        let stage = || {
            let text = self.edited_text()?;
            let is_empty = matches!(&*text.replace(char::is_whitespace, ""), "" | "{}");
            let is_gone = may_go && is_empty && !self.path.is_symlink();
            Ok(Staged {
                target: self.writable_target()?,
                before: self.text.clone(),
                after: (!is_gone).then_some(text),
            })
        };
        stage().map_err(|why| refusal(&self.path, &why))
    }

    fn edited_text(&self) -> Result<String> {
        let (format, text) = (self.format, self.text.as_deref().unwrap_or_default());
        let body = text.trim_start_matches(BOM);
        let edited = format.edit(body, &self.edits())?;
        // TOML has no text for an empty table that only its subtables had named.
        let filled = |mut value: Value| {
            (value.as_object_mut().into_iter()).for_each(|it| it.retain(|_, it| *it != json!({})));
            value
        };
        ensure!(
            filled(format.parse(&edited)?) == filled(self.value.clone()),
            "the edit would not have the intended effect; a key may be there twice"
        );
        Ok(text[..text.len() - body.len()].to_owned() + &edited)
    }

    /// The file itself, so that a link to it stays a link.
    fn writable_target(&self) -> Result<PathBuf> {
        if !self.exists() {
            return Ok(self.path.clone());
        }
        let metadata = full_metadata(&self.path)?;
        ensure!(!metadata.permissions().readonly(), "it is read-only");
        ensure!(
            metadata.nlink() == 1,
            "it has a hard link, which would keep the old text"
        );
        Ok(self.path.real()?)
    }
}

/// Writes every new text before it replaces any file, so that a full disk changes none.
pub fn commit(changes: &[Staged]) -> Result<()> {
    let mut drafts = Vec::new();
    for change in changes {
        drafts.push(
            change
                .draft()
                .map_err(|why| refusal(&change.target, &why))?,
        );
    }
    for (Staged { target, .. }, draft) in changes.iter().zip(drafts) {
        let done = match draft {
            Some(draft) => draft.persist(target).map(drop).map_err(io::Error::from),
            None => fs::remove_file(target),
        };
        done.map_err(|why| anyhow!("cannot replace {}: {why}", target.display()))?;
    }
    Ok(())
}

impl Staged {
    fn draft(&self) -> Result<Option<NamedTempFile>> {
        let folder = self.target.parent().context("it is in no folder")?;
        let mut draft = None;
        if let Some(text) = &self.after {
            fs::create_dir_all(folder)?;
            let file = draft.insert(NamedTempFile::new_in(folder)?).as_file_mut();
            if let Ok(old) = self.target.metadata() {
                take_over(file, &old)?;
            }
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
        }
        ensure!(
            read(&self.target)? == self.before,
            "another program has just changed it; try again"
        );
        Ok(draft)
    }
}

fn read(path: &Path) -> Result<Option<String>> {
    match path.metadata() {
        Ok(metadata) if metadata.is_file() => {
            let text = String::from_utf8(fs::read(path)?);
            Ok(Some(text.ok().context("it is not saved as UTF-8")?))
        }
        Ok(_) => bail!("it is not a file"),
        Err(why) if why.kind() != io::ErrorKind::NotFound => Err(why.into()),
        Err(_) if path.is_symlink() => bail!("it is a link that leads nowhere"),
        Err(_) => Ok(None),
    }
}

pub fn refusal(path: &Path, why: &anyhow::Error) -> anyhow::Error {
    let why = why.to_string();
    let text = format!(
        "cannot edit {}: {}\nNothing was changed.",
        path.display(),
        why.trim_end()
    );
    Refusal(text).into()
}

/// A file was left as it is.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);
