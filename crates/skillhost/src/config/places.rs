//! Where the user's files are.

use std::env;
use std::path::{Path, PathBuf};

use skillhost_system::modes::owner;

use super::ConfigError;

/// The user's `config.toml`.
pub(super) fn config_file() -> Option<PathBuf> {
    Some(ours(dirs::config_dir())?.join("config.toml"))
}

/// The key to the store's settings and variables. It is not in the state folder, so that a copy of
/// that gives none away.
pub(super) fn key_file() -> Option<PathBuf> {
    Some(ours(dirs::config_dir())?.join("skillhost.db.key"))
}

/// The folder of the store, skills' data and workspaces.
pub(super) fn state_dir() -> Result<PathBuf, ConfigError> {
    ours(dirs::data_local_dir()).ok_or(ConfigError::NoHome)
}

fn ours(usual: Option<PathBuf>) -> Option<PathBuf> {
    match env::var_os("SKILLHOST_HOME").filter(|home| !home.is_empty()) {
        Some(home) => std::path::absolute(home).ok(),
        None => Some(usual?.join("skillhost")),
    }
}

/// The usual skill folders, lowest first. They need not exist.
pub(super) fn usual_skill_folders() -> impl Iterator<Item = PathBuf> {
    const USUAL: [&str; 3] = [
        ".claude/skills",
        ".agents/skills",
        skillhost_skills::PRIVATE_SKILLS,
    ];
    let users = env::home_dir()
        .into_iter()
        .flat_map(|home| USUAL.map(|folder| home.join(folder)));
    let projects = project_folders().into_iter().flat_map(|project| {
        (USUAL.into_iter().chain(["skills"])).map(move |folder| project.join(folder))
    });
    users.chain(projects)
}

/// The current folder, after those above it as far as its repository's root.
pub(super) fn project_folders() -> Vec<PathBuf> {
    let (here, home) = (env::current_dir().unwrap_or_default(), env::home_dir());
    // Anyone can make /tmp a repository, and a home that holds dotfiles is no project.
    let is_ours =
        |folder: &&Path| Some(*folder) != home.as_deref() && owner(folder) == owner(&here);
    let is_root =
        |folder: &Path| owner(&folder.join(".git")).is_some_and(|it| Some(it) == owner(&here));
    let depth = here.ancestors().take_while(is_ours).position(is_root);
    let above = here.ancestors().skip(1).take(depth.unwrap_or(0));
    let mut folders: Vec<_> = [Path::new("")]
        .into_iter()
        .chain(above)
        .map(PathBuf::from)
        .collect();
    folders.reverse();
    folders
}

/// A path as written in a config file in `folder`.
pub(super) fn resolve(path: &Path, folder: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// A hub repository as it is, or a model's folder as written in a config file in `folder`.
pub(super) fn resolve_model(model: String, folder: &Path) -> String {
    match model.starts_with(['.', '~']) {
        true => resolve(Path::new(&model), folder).to_string_lossy().into(),
        false => model,
    }
}
