//! The folders that programs on the user's `PATH` need, beyond the system's.
//!
//! An install is a `bin` folder and some of its siblings. Its parent is never taken whole, since
//! `~/.cargo`, `~/.local` and conda's `etc` hold credentials too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use skillhost_system::RealPath;

use crate::folders::holds_home;

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib64"];
/// Every package in one of these needs others there.
const STORES: &[&str] = &["/nix/store", "/gnu/store"];
const LIBRARIES: &[&str] = &["lib", "lib64", "libexec", "pyvenv.cfg"];
const INTERPRETER_DATA: &[&str] = &["include", "share", "ssl", "etc/fonts"];
const HOMEBREW: &[&str] = &[
    "Cellar",
    "opt",
    "share",
    "etc/ca-certificates",
    "etc/openssl@3",
];
const MOST_LINKS: usize = 16;

/// Paths as programs name them, each with the real path that it had when it was found.
#[derive(Default)]
pub(crate) struct Installs(BTreeMap<PathBuf, PathBuf>);

impl Installs {
    pub fn on_path(folders: impl Iterator<Item = PathBuf>) -> Self {
        let mut installs = Self::default();
        for folder in folders {
            installs.add_bin(&folder, &[]);
            installs.add_managed(&folder);
        }
        if let Some(base) = python_user_base() {
            let versions = fs::read_dir(base.join("lib"))
                .into_iter()
                .flatten()
                .flatten();
            for version in versions {
                installs.add_inside(&base, &version.path().join("site-packages"));
            }
        }
        installs
    }

    /// Adds what mise, asdf, pipx and uv keep apart from the folder that they put on `PATH`.
    fn add_managed(&mut self, folder: &Path) {
        let is_version = |path: &&Path| {
            let all = path.ancestors().nth(2).unwrap_or(path);
            all.ends_with("mise/installs") || all.ends_with(".asdf/installs")
        };
        if let Some(version) = folder.ancestors().find(is_version) {
            self.add(version);
        }
        // Links elsewhere, as in a project's own environment, could be a skill's.
        if !folder.ends_with(".local/bin") && folder != "/usr/local/bin" {
            return;
        }
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let target = fs::read_link(entry.path()).map(|target| folder.join(target));
            let bin = target.ok().and_then(|it| it.parent().map(without_dots));
            if let Some(bin) = bin.filter(|bin| venv_base(bin).is_some()) {
                self.add_interpreter(&bin.join("python"));
            }
        }
    }

    /// Adds the install of an interpreter, and of each one that it is a link to.
    pub fn add_interpreter(&mut self, program: &Path) {
        let hops = std::iter::successors(Some(program.to_owned()), |link| {
            let target = fs::read_link(link).ok()?;
            Some(link.parent()?.real().ok()?.join(target))
        });
        for hop in hops.take(MOST_LINKS) {
            let Some(bin) = hop.parent().map(without_dots) else {
                continue;
            };
            if let Some(base) = venv_base(&bin) {
                self.add_bin(&base, INTERPRETER_DATA);
            }
            if !self.add_bin(&bin, INTERPRETER_DATA) && which::which(&hop).is_ok() {
                self.add(&bin.join(hop.file_name().unwrap_or_default()));
            }
        }
    }

    /// Leaves out what has become a link to somewhere else.
    pub fn paths(&self) -> Vec<PathBuf> {
        let unchanged =
            |(path, real): &(&PathBuf, &PathBuf)| path.real().is_ok_and(|now| now == **real);
        let paths = self.0.iter().filter(unchanged);
        paths.map(|(path, _)| path.clone()).collect()
    }

    /// Says whether `bin` is the `bin` folder of an install.
    fn add_bin(&mut self, bin: &Path, more: &[&str]) -> bool {
        let Ok(real) = bin.real() else {
            return false;
        };
        if !real.ends_with("bin") && !real.ends_with("sbin") {
            return false;
        }
        self.add(bin);
        let prefixes = [bin, &real].into_iter().filter_map(Path::parent);
        for prefix in prefixes.filter(|prefix| !holds_home(prefix) && !prefix.ends_with(".local")) {
            let homebrew = prefix.join("Cellar").is_dir().then_some(HOMEBREW);
            for name in [LIBRARIES, more, homebrew.unwrap_or_default()].concat() {
                self.add_inside(prefix, &prefix.join(name));
            }
        }
        true
    }

    /// A virtual environment may lie in a workspace, where a skill can put links.
    fn add_inside(&mut self, prefix: &Path, path: &Path) {
        if let (Ok(prefix), Ok(real)) = (prefix.real(), path.real())
            && real.parent().is_some_and(|up| up.starts_with(prefix))
        {
            self.add(path);
        }
    }

    fn add(&mut self, path: &Path) {
        let Ok(real) = path.real() else {
            return;
        };
        for path in [path, &real] {
            if let Some(store) = STORES.iter().find(|store| path.starts_with(store)) {
                self.0.insert(store.into(), store.into());
            } else if !SYSTEM.iter().any(|system| path.starts_with(system)) {
                self.0.entry(path.into()).or_insert_with(|| real.clone());
            }
        }
    }
}

/// The `bin` folder of the Python that a virtual environment was made from.
fn venv_base(bin: &Path) -> Option<PathBuf> {
    let file = Some(bin.parent()?.join("pyvenv.cfg")).filter(|file| file.is_file())?;
    let config = fs::read_to_string(file).ok()?;
    let mut pairs = config.lines().filter_map(|line| line.split_once('='));
    let (_, home) = pairs.find(|(key, _)| key.trim() == "home")?;
    Some(PathBuf::from(home.trim())).filter(|home| home.is_absolute())
}

/// Resolves the `..` that a relative link leaves in a path.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            std::path::Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
    }
    plain
}

pub(super) fn python_user_base() -> Option<PathBuf> {
    let named = env::var_os("PYTHONUSERBASE").map(PathBuf::from);
    let base = named.or_else(|| Some(env::home_dir()?.join(".local")))?;
    (base.is_absolute() && base.join("lib").is_dir()).then_some(base)
}
