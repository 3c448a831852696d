//! Copies a skill, with the shared folders that it uses, to a folder of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;
use skillhost_skills::{LoadLimits, Loaded, PLUGIN_COPY, Skill, load, skill};
use skillhost_system::RealPath;
use skillhost_system::paths::with_slashes;
use walkdir::DirEntry;

use crate::InstallError;
use crate::contents::{files_in, name_in};
use crate::copy::Copier;
use crate::error::{Result, refused};
use crate::fetch::Fetched;
use crate::names::{check_id, is_name};
use crate::plugins::{self, ROOT_VARIABLE};
use crate::rename::rename;

/// A larger file is data, and is not searched for the names of shared folders.
const SEARCHED_BYTES: u64 = 16 << 20;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// A skill in a source, and how it is to be installed.
#[derive(Clone, Copy)]
pub(crate) struct Recipe<'a> {
    pub fetched: &'a Fetched,
    pub skill: &'a Skill,
    pub id: &'a str,
    /// Whether the files of its plugin come along, if it uses them.
    pub with_plugin: bool,
}

pub(crate) struct Staged {
    pub skill: Skill,
    /// The names of its own folder and of the shared ones.
    pub folders: Vec<String>,
    /// How the copy differs from what the user may expect.
    pub notes: Vec<String>,
}

impl<'a> Recipe<'a> {
    pub fn new(fetched: &'a Fetched, skill: &'a Skill, id: &'a str) -> Self {
        Self {
            fetched,
            skill,
            id,
            with_plugin: true,
        }
    }

    /// Makes the copy in the empty folder `to`, without the paths that `leave_out` picks.
    pub async fn stage(
        &self,
        to: &Path,
        limits: &LoadLimits,
        leave_out: impl Fn(&Path) -> bool,
    ) -> Result<Staged> {
        let (id, mut notes) = (self.id, Vec::new());
        let folders = folders_of(self.skill, id)?;
        (folders.values()).try_for_each(|it| self.fetched.check_whole(it))?;
        let mut copier = Copier::begin(&folders, Some(self.fetched), to, limits, &mut |_, it| {
            leave_out(it.path())
        })?;
        if self.with_plugin {
            notes.extend(self.add_plugin(&folders[id], &mut copier, leave_out)?);
        }
        for (link, target) in copier.finish()? {
            notes.push(format!(
                "{link} is a link in the source, and gets a copy of {}.",
                target.display()
            ));
        }
        for file in files_in(to).flatten() {
            let is_small = file
                .metadata()
                .is_ok_and(|it| it.is_file() && it.len() < 1024);
            if is_small && searched_bytes(&file)?.starts_with(LFS_POINTER) {
                notes.push(format!(
                    "{} is only a Git LFS pointer. To get the file, clone the repository with Git LFS, and add the folder.",
                    name_in(to, &file)
                ));
            }
        }
        if let Some(copy) = skill_at(&to.join(id), self.skill.id().as_str(), limits).await
            && copy.id().as_str() != id
        {
            rename(&copy, id)?;
            if skill_at(&to.join(id), id, limits).await.is_none() {
                return Err(refused!(
                    "it cannot be called {id:?}: use lower-case letters, digits and hyphens"
                ));
            }
        }
        let skill = copied(to, id, limits).await?;
        Ok(Staged {
            skill,
            folders: folders.into_keys().collect(),
            notes,
        })
    }

    /// Copies the plugin that the skill in `own` refers to, without the skills that it does not name.
    fn add_plugin(
        &self,
        own: &Path,
        copier: &mut Copier,
        leave_out: impl Fn(&Path) -> bool,
    ) -> Result<Option<String>> {
        let mut users = Vec::new();
        for file in files_in(own) {
            users.extend(Some(searched_bytes(&file?)?).filter(|it| mentions(it, ROOT_VARIABLE)));
        }
        if users.is_empty() || own.join(PLUGIN_COPY).symlink_metadata().is_ok() {
            return Ok(None);
        }
        let (id, copy) = (self.id, format!("{}/{PLUGIN_COPY}", self.id));
        let root = plugins::root_of(own, &self.fetched.top)
            .filter(|it| it == own || self.fetched.lends(it));
        let Some(root) = root else {
            return Ok(Some(format!(
                "{id} names ${{{ROOT_VARIABLE}}}, and the source has no plugin around it."
            )));
        };
        let inside = |path: &Path| with_slashes(path.strip_prefix(&root).unwrap_or(path));
        if root == own {
            return copier.link(&copy, ".").map(|()| None);
        }
        copier.borrow(&copy, &root, &mut |_, entry| {
            let path = entry.path();
            let is_named = || {
                users
                    .iter()
                    .any(|it| memmem::find(it, inside(path).as_bytes()).is_some())
            };
            let is_other_skill =
                path.join("SKILL.md").exists() && !own.starts_with(path) && !is_named();
            // Such links mostly show the plugin's own folders to other agents.
            let is_odd_link = entry.path_is_symlink()
                && !(path.real()).is_ok_and(|real| {
                    self.fetched.lends(&real) && !own.starts_with(&real) && !path.starts_with(&real)
                });
            path == own || is_other_skill || is_odd_link || leave_out(path)
        })?;
        let way_back = vec![".."; inside(own).split('/').count()].join("/");
        copier.link(&format!("{copy}/{}", inside(own)), &way_back)?;
        Ok(Some(format!(
            "{id} uses files of its plugin, so {copy} gets a copy of them."
        )))
    }
}

/// All skills under a folder, the shadowed ones last.
pub(crate) async fn skills_in(folder: &Path, limits: &LoadLimits) -> Loaded {
    let mut loaded = load([skill::local_with(folder, limits.clone())]).await;
    loaded.skills.append(&mut loaded.shadowed);
    loaded
}

/// The skill whose own folder this is. One folder can hold one of each kind.
pub(crate) async fn skill_at(folder: &Path, id: &str, limits: &LoadLimits) -> Option<Skill> {
    let mut limits = limits.clone();
    limits.search_depth = 0;
    let mut found = skills_in(folder, &limits).await.skills.into_iter();
    found.find(|skill| skill.id().as_str() == id)
}

/// What to copy, by the name that it gets: the skill's folder, and each `_` sibling whose name
/// occurs in one of these. The rest of a collection's `_` folders would only clash with others.
pub(crate) fn folders_of(skill: &Skill, id: &str) -> Result<BTreeMap<String, PathBuf>> {
    check_id(id)?;
    let own = skill.code_folder()?.to_owned();
    let named = |folder: PathBuf| Some((folder.file_name()?.to_str()?.to_owned(), folder));
    let mut siblings: Vec<_> = skill
        .shared_folders()
        .into_iter()
        .filter_map(named)
        .collect();
    siblings.retain(|(name, _)| is_name(name) && name != "__pycache__");
    let mut folders = BTreeMap::from([(id.to_owned(), own.clone())]);
    let mut unread = vec![own];
    while let Some(folder) = unread.pop() {
        for entry in files_in(&folder) {
            if siblings.is_empty() {
                return Ok(folders);
            }
            let text = searched_bytes(&entry?)?;
            for (name, sibling) in siblings.extract_if(.., |(name, _)| mentions(&text, name)) {
                unread.push(sibling.clone());
                folders.insert(name, sibling);
            }
        }
    }
    Ok(folders)
}

/// The copy of a skill in `stage`.
pub(crate) async fn copied(stage: &Path, id: &str, limits: &LoadLimits) -> Result<Skill> {
    let copy = skill_at(&stage.join(id), id, limits).await;
    copy.ok_or_else(|| refused!("{id} does not load from a copy of its folder"))
}

fn searched_bytes(entry: &DirEntry) -> Result<Vec<u8>> {
    let (path, metadata) = (entry.path(), entry.metadata()?);
    let bytes = if metadata.is_symlink() {
        fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes())
    } else if metadata.is_file() && metadata.len() <= SEARCHED_BYTES {
        fs::read(path)
    } else {
        Ok(Vec::new())
    };
    bytes.map_err(InstallError::io(path))
}

/// `_lib` is in `../_lib/a.js`, and not in `my_library`.
fn mentions(text: &[u8], name: &str) -> bool {
    let in_word =
        |byte: Option<&u8>| byte.is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_');
    memmem::find_iter(text, name)
        .any(|at| !in_word(text[..at].last()) && !in_word(text.get(at + name.len())))
}
