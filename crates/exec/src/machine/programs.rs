//! Finds the real programs behind names such as `python3`.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{env, fs};

use skillhost_system::RealPath;
use skillhost_system::programs::{name_here, search_folders};

use super::installs::Installs;
use crate::error::blocking;

#[derive(Default)]
pub(crate) struct Programs {
    found: Mutex<HashMap<String, PathBuf>>,
    search_path: OnceLock<OsString>,
    node_strips_types: OnceLock<bool>,
    /// With the interpreters that have been added to them.
    installs: OnceLock<Mutex<(Installs, HashSet<PathBuf>)>>,
    pub git_author: tokio::sync::OnceCell<String>,
}

impl Programs {
    /// The program that `name` means on the user's `PATH`. A miss is not remembered, so that
    /// installing the program helps a running host.
    pub fn find(&self, name: &str) -> Option<PathBuf> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if !found.contains_key(name) {
            let path = env::join_paths(user_path()).ok();
            let program = which::which_in_global(name_here(name), path)
                .ok()?
                .find_map(|path| behind_shim(name, path))?;
            found.insert(name.to_owned(), program);
        }
        found.get(name).cloned()
    }

    /// The program that `name` means to skill code.
    pub fn on_search_path(&self, name: &str) -> Option<PathBuf> {
        let mut found = which::which_in_global(name_here(name), Some(self.search_path())).ok()?;
        found.next()
    }

    /// Whether Node runs TypeScript by itself, as it does from 22.18.
    pub fn node_strips_types(&self) -> bool {
        let ask = |node| {
            let mut command = Command::new(node);
            command.args(["-e", "process.exit(process.features.typescript ? 0 : 1)"]);
            let reply = command.env_remove("NODE_OPTIONS").current_dir("/").output();
            reply.is_ok_and(|reply| reply.status.success())
        };
        *(self.node_strips_types).get_or_init(|| self.find("node").is_some_and(ask))
    }

    /// What a sandbox must show for the programs on `PATH` to start.
    ///
    /// `program` adds to that only if it was found on `PATH`: a `#!` line can name any file.
    pub fn install_folders(&self, program: &Path) -> Vec<PathBuf> {
        let installs = self.installs.get_or_init(|| {
            let mut installs = Installs::on_path(env::split_paths(self.search_path()));
            for program in ["python3", "node"]
                .into_iter()
                .flat_map(|name| self.find(name))
            {
                installs.add_interpreter(&program);
            }
            Mutex::new((installs, HashSet::new()))
        });
        let (installs, added) = &mut *installs.lock().unwrap_or_else(PoisonError::into_inner);
        let found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        if found.values().any(|known| known == program) && added.insert(program.into()) {
            installs.add_interpreter(program);
        }
        installs.paths()
    }

    /// The `PATH` for skill code: the user's, with real interpreters in place of shims.
    pub fn search_path(&self) -> &OsString {
        self.search_path.get_or_init(|| {
            let mut folders = Vec::new();
            for folder in user_path() {
                if !is_shim_folder(&folder) {
                    folders.push(folder);
                    continue;
                }
                folders.extend(mise_folders(&folder));
                let shimmed = ["python3", "node"]
                    .into_iter()
                    .filter(|name| which::which(folder.join(name_here(name))).is_ok());
                folders
                    .extend(shimmed.filter_map(|name| Some(self.find(name)?.parent()?.to_owned())));
            }
            env::join_paths(folders).unwrap_or_default()
        })
    }
}

/// What one of the user's own programs prints. It runs where no project's settings apply.
pub(crate) async fn ask(program: &Path, args: &[&str]) -> Option<String> {
    let (program, args) = (program.to_owned(), args.iter().map(OsString::from));
    let args: Vec<_> = args.collect();
    blocking(move || printed_by(&program, &args)).await
}

fn printed_by(program: &Path, args: &[impl AsRef<OsStr>]) -> Option<String> {
    let reply = Command::new(program).args(args).current_dir("/").output();
    let reply = reply.ok().filter(|reply| reply.status.success())?;
    Some(String::from_utf8_lossy(&reply.stdout).trim().to_owned())
}

/// The folders of the tools behind mise's shims, each of which is a link to mise itself.
fn mise_folders(shims: &Path) -> Vec<PathBuf> {
    let first = fs::read_dir(shims).ok().and_then(|it| it.flatten().next());
    let mise = first.and_then(|shim| shim.path().real().ok());
    let mise = mise.filter(|program| program.ends_with("mise"));
    let listed = mise.and_then(|mise| printed_by(&mise, &["bin-paths"]));
    listed.unwrap_or_default().lines().map(Into::into).collect()
}

/// Relative entries are left out, since the current folder is not trusted.
fn user_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let folders = env::split_paths(&path).filter(|folder| folder.is_absolute());
    search_folders(folders.collect())
}

/// pyenv, rbenv, asdf and mise call theirs `shims`. Scoop's choose no version, and work as they are.
fn is_shim_folder(folder: &Path) -> bool {
    folder.ends_with("shims") && !folder.ends_with("scoop/shims") || folder.ends_with(".volta/bin")
}

/// A version manager's shim is slow, and needs the user's home and environment.
fn behind_shim(name: &str, path: PathBuf) -> Option<PathBuf> {
    let folder = path.parent()?;
    if !is_shim_folder(folder) {
        return Some(path);
    }
    let question = match name {
        "python" | "python3" => ["-Ic", "import sys; print(sys.executable)"],
        "node" => ["-p", "process.execPath"],
        "ruby" => ["-e", "puts RbConfig.ruby"],
        _ => return pyenv_choice(folder, name),
    };
    let asked = || Some(PathBuf::from(printed_by(&path, &question)?)).filter(|real| real.is_file());
    pyenv_choice(folder, name).or_else(asked)
}

/// Reading pyenv's choice saves the 200 ms that asking it takes.
fn pyenv_choice(shims: &Path, name: &str) -> Option<PathBuf> {
    let root = shims.parent()?;
    let versions = env::var("PYENV_VERSION")
        .or_else(|_| fs::read_to_string(root.join("version")))
        .ok()?;
    let first = versions.split([':', '\n']).next()?.trim();
    Some(root.join("versions").join(first).join("bin").join(name))
        .filter(|program| program.is_file())
}
