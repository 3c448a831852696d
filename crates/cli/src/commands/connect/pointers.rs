//! Pointers: small skills in a client's own folder that send its model to our server. The client
//! lists them as it does any skill, and makes slash commands of them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Result, anyhow};
use serde_json::Value;
use skillhost::Skill;
use skillhost::internal::POINTER_MARK;
use skillhost_system::RealPath;

use crate::terminal;

/// More would push the descriptions of a client's other skills out of its list.
pub const MOST: usize = 100;
const DESCRIPTION_CHARS: usize = 250;
const FILE: &str = "SKILL.md";

#[derive(Default)]
pub struct Pointers {
    pub folder: PathBuf,
    /// The text of each that is new or changes, by its name.
    pub to_write: BTreeMap<String, String>,
    pub to_remove: Vec<String>,
    /// Those that someone has edited. They stay as they are.
    pub edited: Vec<PathBuf>,
    pub too_many: bool,
}

impl Pointers {
    /// What makes the first of the client's folders point to those `skills` that it does not have.
    pub fn plan(client_folders: &[PathBuf], skills: &[Skill]) -> Self {
        let Some(folder) = client_folders.first() else {
            return Self::default();
        };
        let wanted = skills
            .iter()
            .filter(|skill| needs_pointer(skill, client_folders));
        let mut plan = Self {
            folder: folder.clone(),
            too_many: wanted.clone().count() > MOST,
            ..Self::default()
        };
        if !plan.too_many {
            plan.to_write = wanted.map(|it| (it.id().to_string(), text(it))).collect();
        }
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for entry in entries.filter(|it| is_pointer(&it.path())) {
            let (path, name) = (
                entry.path(),
                entry.file_name().to_string_lossy().into_owned(),
            );
            // The mark is a copy of what we wrote.
            let [mark, now] = [POINTER_MARK, FILE].map(|it| fs::read(path.join(it)).ok());
            if now.is_some() && now != mark {
                plan.to_write.remove(&name);
                plan.edited.push(path);
            } else if !plan.to_write.contains_key(&name) {
                plan.to_remove.push(name);
            } else if Some(plan.to_write[&name].as_bytes()) == now.as_deref() {
                plan.to_write.remove(&name);
            }
        }
        plan.to_remove.sort();
        plan
    }

    pub fn is_empty(&self) -> bool {
        self.to_write.is_empty() && self.to_remove.is_empty()
    }

    pub fn apply(&self) -> Result<()> {
        let changes = (self.to_write.iter().map(|(name, text)| (name, Some(text))))
            .chain(self.to_remove.iter().map(|name| (name, None)));
        for (name, text) in changes {
            let path = self.folder.join(name);
            (replace(&path, text))
                .map_err(|why| anyhow!("cannot change the pointer {}: {why}", path.display()))?;
        }
        Ok(())
    }
}

/// The mark comes first and goes last, so that an interrupted change leaves nothing that we load.
fn replace(folder: &Path, text: Option<&String>) -> io::Result<()> {
    if folder.join(FILE).exists() {
        fs::remove_file(folder.join(FILE))?;
    }
    let Some(text) = text else {
        fs::remove_file(folder.join(POINTER_MARK))?;
        // Whatever else is in it is not ours.
        drop(fs::remove_dir(folder));
        return Ok(());
    };
    fs::create_dir_all(folder)?;
    fs::write(folder.join(POINTER_MARK), text)?;
    fs::write(folder.join(FILE), text)
}

fn is_pointer(folder: &Path) -> bool {
    !folder.is_symlink() && folder.join(POINTER_MARK).is_file()
}

/// A handler is a tool already.
fn needs_pointer(skill: &Skill, client_folders: &[PathBuf]) -> bool {
    let has_it = |folder: &PathBuf| {
        let (named, real) = (folder.join(skill.id().as_str()), folder.real());
        named.symlink_metadata().is_ok() && !is_pointer(&named)
            || real.is_ok_and(|real| skill.folder().is_some_and(|it| it.starts_with(real)))
    };
    skill.manifest().is_none() && !client_folders.iter().any(has_it)
}

/// Of the skill's own words only the description is copied, as one quoted value: a client acts on
/// other fields, and runs commands that it finds in the body.
fn text(skill: &Skill) -> String {
    let description = terminal::printable(&skill.summary());
    let description = terminal::brief(&description, DESCRIPTION_CHARS);
    // Some clients end the front matter at any `---`.
    let description = Value::from(description.replace("---", "—"));
    let (id, hidden) = (skill.id(), "user-invocable: false\n");
    let hidden = if skill.user_invocable() { "" } else { hidden };
    format!(
        "---\nname: \"{id}\"\ndescription: {description}\n{hidden}---\n\
         The MCP server `skillhost` has this skill. Call its tool `get_skill_instructions` with \
         skillName \"{id}\", and follow what that returns. Read the skill's files and run its scripts \
         with that server's tools, which confine them.\n\n\
         If you have no such tool, tell the user to run `skillhost connect`.\n"
    )
}
