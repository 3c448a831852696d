//! New skills, from the files in `templates/`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use skillhost::SkillKind;
use skillhost_system::modes;

use crate::AuthorError;

/// Stands for the name, so that the templates are valid skills and can be linted.
const NAME: &str = "skill-name";

macro_rules! files {
    ($folder:literal: $($path:literal),+) => {
        &[$(($path, include_str!(concat!("../templates/", $folder, "/", $path)))),+]
    };
}

const INSTRUCTION: &[(&str, &str)] = files!("instruction":
    "SKILL.md", "references/style.md", "scripts/count_words.sh", "evals/cases.json", "evals/eval_queries.json");
const HANDLER: &[(&str, &str)] = files!("handler":
    "plugin.json", "handler.js", "host.d.ts", "evals/cases.json", "evals/eval_queries.json");

/// Makes a working skill in a new `folder`, which gives it its name, and returns its files.
///
/// If anything is at that path, nothing is written.
pub fn create(folder: &Path, kind: SkillKind) -> Result<Vec<PathBuf>, AuthorError> {
    let name = folder.file_name().unwrap_or(folder.as_os_str());
    let name = name.to_string_lossy();
    if !is_valid(&name) {
        return Err(AuthorError::InvalidName(name.into()));
    }
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent).map_err(AuthorError::io(parent))?;
    fs::create_dir(folder).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => AuthorError::Exists(folder.into()),
        _ => AuthorError::file(folder, error),
    })?;
    let template = match kind {
        SkillKind::Handler => HANDLER,
        _ => INSTRUCTION,
    };
    let write_one = |(file, text): &(&str, &str)| {
        let path = folder.join(file);
        write(&path, &text.replace(NAME, &name)).map_err(AuthorError::io(&path))?;
        Ok(path)
    };
    let written: Result<_, _> = template.iter().map(write_one).collect();
    // Half a skill would stand in the way of another try.
    written.inspect_err(|_| drop(fs::remove_dir_all(folder)))
}

/// A handler's id is also a tool's name, for which providers accept only ASCII.
fn is_valid(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9'));
    name.len() <= 64 && name.split('-').all(is_word)
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // Other programs start a script by its run bit.
    let mut options = modes::writing(if text.starts_with("#!") { 0o777 } else { 0o666 });
    options
        .create_new(true)
        .open(path)?
        .write_all(text.as_bytes())
}
