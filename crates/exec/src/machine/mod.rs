//! What this machine has to run code with: a sandbox, programs and folders.

mod ceiling;
mod environment;
mod installs;
mod probe;
mod programs;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use skillhost_sandbox::{Command, Level, Sandbox, SandboxOptions, Support};
use skillhost_system::modes;
use skillhost_system::programs::name_here;

use ceiling::Ceiling;
pub use environment::NODE_CERTIFICATES;
pub(crate) use environment::{Variables, node_option};
pub(crate) use installs::Installs;
pub use probe::Interpreter;
pub(crate) use programs::{Programs, ask};

use crate::error::FolderError;
use crate::folders::{self, Folders};
use crate::grant::Grant;
use crate::intercept::Roots;
use crate::limits::Limits;

macro_rules! shipped {
    ($($folder:literal $name:literal),*) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),*]
    };
}

const SUPPORT_FILES: &[(&str, &str)] = shipped![
    "js" "handler-runner.cjs",
    "js" "network.cjs",
    "js" "own-files.cjs",
    "js" "packages.cjs",
    "js" "tunnel.cjs",
    "js" "web-scraper.cjs",
    "python" "sitecustomize.py"
];

pub struct Machine {
    pub folders: Folders,
    pub limits: Limits,
    pub(crate) sandbox: Sandbox,
    pub(crate) required_level: Option<Level>,
    pub(crate) programs: Programs,
    pub(crate) ceiling: Option<Ceiling>,
    support_folder: OnceLock<PathBuf>,
    roots: OnceLock<Result<Arc<Roots>, String>>,
}

impl Machine {
    /// With a `ceiling`, no call gets more than that or than `limits`, whatever its plan says.
    pub fn new(
        folders: Folders,
        limits: Limits,
        sandbox: SandboxOptions,
        ceiling: Option<Vec<Grant>>,
    ) -> Self {
        Self {
            folders,
            limits,
            sandbox: Sandbox::new(sandbox),
            required_level: sandbox.level,
            programs: Programs::default(),
            ceiling: ceiling.map(Ceiling),
            support_folder: OnceLock::new(),
            roots: OnceLock::new(),
        }
    }

    pub async fn support(&self) -> &Support {
        self.sandbox.support().await
    }

    pub fn ceiling(&self) -> &[Grant] {
        self.ceiling.as_ref().map_or(&[], |ceiling| &ceiling.0)
    }

    pub(crate) fn admits(&self, grant: &Grant) -> bool {
        (self.ceiling.as_ref()).is_none_or(|ceiling| ceiling.admits(grant))
    }

    pub(crate) fn roots(&self) -> Result<Arc<Roots>, String> {
        let load = || Roots::load().map(Arc::new).map_err(|it| it.to_string());
        self.roots.get_or_init(load).clone()
    }

    /// The folder with the code that we ship.
    pub(crate) fn support_folder(&self) -> Result<&Path, FolderError> {
        if let Some(folder) = self.support_folder.get() {
            return Ok(folder);
        }
        let folder = self.folders.support(SUPPORT_FILES)?;
        // Instructions say `python` or `python3`, and many systems have only one of them.
        let usual = name_here("python3");
        let other = if usual == "python" {
            "python3"
        } else {
            "python"
        };
        let alias = folders::create(&folder.join("bin"))?.join(other);
        let _ = (modes::writing(0o700).create_new(true).open(alias))
            .and_then(|mut file| writeln!(file, "#!/bin/sh\nexec {usual} \"$@\""));
        Ok(self.support_folder.get_or_init(|| folder))
    }

    /// What every command has, whichever skill it is for.
    pub(crate) fn command(
        &self,
        program: &Path,
        cwd: &Path,
        unconfined: bool,
    ) -> Result<Command, FolderError> {
        let mut command = Command::new(program, cwd);
        command.unconfined = unconfined;
        command.resources = self.limits.resources();
        let support = self.support_folder()?;
        environment::add_common(&mut command, self.programs.search_path(), support);
        if !unconfined {
            let read = &mut command.access.read;
            read.push(support.into());
            read.extend(self.programs.install_folders(program));
        }
        Ok(command)
    }
}
