//! A skill's `HOME` and `/tmp` in one conversation.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use skillhost_sandbox::Command;
use skillhost_system::links;
use tokio::sync::OnceCell;

use crate::error::FolderError;
use crate::folders::{Folders, Removed};
use crate::grant::Allowed;
use crate::handle::Handle;
use crate::lock::lock;
use crate::machine::{Variables, ask};
use crate::owner::Owner;
use crate::run::Run;

const CACHE: &str = ".cache";
/// How deep in a cache the links of revoked grants are looked for.
const LINK_DEPTH: usize = 2;

/// Skill code can change all in it at any moment, so it is written only through a [`Handle`].
pub(super) struct Home {
    scratch: Removed,
    /// `~/.cache`, which outlasts the conversation.
    cache: PathBuf,
    /// The granted paths that it has links to.
    linked: Mutex<Option<Vec<PathBuf>>>,
    introduced: OnceCell<()>,
}

impl Home {
    pub fn new(folders: &Folders, owner: &Owner) -> Result<Self, FolderError> {
        let home = Self {
            scratch: folders.scratch()?,
            cache: folders.cache(owner)?,
            linked: Mutex::default(),
            introduced: OnceCell::new(),
        };
        // Where no link can be made, the cache lasts only as long as the conversation.
        let _ = links::create(&home.cache, &home.folder().join(CACHE));
        Ok(home)
    }

    fn folder(&self) -> PathBuf {
        self.scratch.0.join("home")
    }

    /// Tells git the user's name and address, and nothing else of their config.
    pub async fn introduce_user(&self, run: &Run) {
        let introduce = async || {
            let (machine, terms) = (&run.machine, &run.terms);
            // A project can have an address of its own, by an `includeIf`.
            let author = match (terms.protected.in_workspace, machine.programs.find("git")) {
                (_, None) => return,
                (true, Some(git)) => author_in(&git, &terms.workspace).await,
                (false, Some(git)) => {
                    let usual = || author_in(&git, Path::new("/"));
                    machine.programs.git_author.get_or_init(usual).await.clone()
                }
            };
            // Tidying up removes objects, which a guarded repository refuses.
            let config = format!("[gc]\nauto = 0\n[maintenance]\nauto = false\n[user]\n{author}");
            let write = |file: &mut std::fs::File| io::Write::write_all(file, config.as_bytes());
            let _ = Handle::new(&self.folder()).map(|it| it.create(".gitconfig".as_ref(), write));
        };
        self.introduced.get_or_init(introduce).await;
    }

    pub fn add_to(&self, command: &mut Command, granted: &[Allowed]) {
        command.scratch = Some(self.scratch.0.clone());
        command.access.write.push(self.cache.clone());
        command.set_default("npm_config_cache", self.cache.join("npm"));

        let named = granted.iter().filter_map(|allowed| {
            let written = allowed.written.as_deref().map(Path::new);
            Some(written.or(allowed.grant.path())?.to_owned())
        });
        let named: Vec<_> = named.collect();
        let mut linked = lock(&self.linked);
        if linked.as_ref() != Some(&named)
            && let Some(users) = std::env::home_dir()
        {
            self.link_all(&users, linked.insert(named));
        }
    }

    /// What is granted in the user's home is found at the same place in this one. A link that
    /// cannot be made takes nothing away: the real path works.
    fn link_all(&self, users: &Path, granted: &[PathBuf]) {
        let entries = walkdir::WalkDir::new(&self.cache).max_depth(LINK_DEPTH);
        let links = entries.into_iter().flatten();
        for link in links.filter(|entry| entry.path_is_symlink()) {
            let inside = link.path().strip_prefix(&self.cache).unwrap_or(link.path());
            let ours = users.join(CACHE).join(inside);
            if !granted.contains(&ours) && link.path().read_link().is_ok_and(|it| it == ours) {
                let _ = set_link(&self.cache, inside, None);
            }
        }
        let real_home = crate::folders::real(users);
        for path in granted {
            let Ok(inside) = path.strip_prefix(users).or(path.strip_prefix(&real_home)) else {
                continue;
            };
            let _ = match inside.strip_prefix(CACHE) {
                Ok(cached) if cached != "" => set_link(&self.cache, cached, Some(path)),
                _ => set_link(&self.folder(), inside, Some(path)),
            };
        }
    }
}

/// What is in the way is kept under another name, unless it is a link.
fn set_link(root: &Path, path: &Path, target: Option<&Path>) -> io::Result<()> {
    let (parent, name) =
        (path.parent().zip(path.file_name())).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = Handle::new(root)?.create_folder(parent)?;
    match folder.read_link_contents(name) {
        Ok(present) if Some(&*present) == target => return Ok(()),
        Ok(_) => folder.remove_file(name)?,
        Err(_) => drop(folder.rename(name, &folder, Path::new(name).with_added_extension("own"))),
    }
    target.map_or(Ok(()), |target| {
        links::create_in(&folder, target, name.as_ref())
    })
}

/// Lines for a config file's `[user]`.
async fn author_in(git: &Path, folder: &Path) -> String {
    let folder = folder.to_string_lossy();
    let args = [
        "-C",
        &folder,
        "config",
        "--get-regexp",
        r"^user\.(name|email)$",
    ];
    let found = ask(git, &args).await.unwrap_or_default();
    let pairs = (found.lines()).filter_map(|line| line.strip_prefix("user.")?.split_once(' '));
    let quoted = |value: &str| value.replace('\\', r"\\").replace('"', "\\\"");
    let lines = pairs.map(|(key, value)| format!("{key} = \"{}\"\n", quoted(value)));
    lines.collect()
}
