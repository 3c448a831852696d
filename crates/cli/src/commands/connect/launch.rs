//! This command line, made to work from any folder with any environment.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueEnum;
use skillhost::Config;
use skillhost_exec::folders::real;
use skillhost_exec::text::shell_word;

use super::clients::Client;
use crate::args::{CodeFlags, Global};
use crate::terminal;

/// They say where state, config, models and packages are.
const FOLDER_VARIABLES: [&str; 7] = [
    "SKILLHOST_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "HF_HOME",
    "HF_HUB_CACHE",
    "PYTHONUSERBASE",
];
const OTHER_VARIABLES: [&str; 2] = ["HF_HUB_OFFLINE", "PYENV_VERSION"];

pub struct Launch {
    pub program: String,
    pub environment: BTreeMap<String, String>,
    /// The flags that say which skills and configuration to load.
    global: Vec<String>,
    code: Vec<String>,
}

impl Launch {
    /// With no `skills`, the server goes by the config file, or else by the folder that it starts in.
    pub fn new(
        client: Client,
        global: &Global,
        flags: &CodeFlags,
        skills: &[PathBuf],
    ) -> Result<Self> {
        let launch = Self::with(global, flags, skills)?;
        let words = launch.global.iter().chain(&launch.code);
        for word in words
            .chain(launch.environment.values())
            .chain([&launch.program])
        {
            if let Some(mark) = client.placeholders().iter().find(|it| word.contains(**it)) {
                bail!("{client}'s configuration cannot hold {word:?}; use a name without `{mark}`");
            }
        }
        Ok(launch)
    }

    /// With the skills and configuration of this command.
    pub fn like_this(global: &Global) -> Result<Self> {
        Self::with(global, &CodeFlags::default(), &global.skills)
    }

    fn with(global: &Global, flags: &CodeFlags, skills: &[PathBuf]) -> Result<Self> {
        let (global, code) = arguments(global, flags, skills)?;
        Ok(Self {
            program: absolute(&env::current_exe()?)?,
            environment: environment()?,
            global,
            code,
        })
    }

    pub fn server_arguments(&self) -> Vec<String> {
        [&["mcp".to_owned()], &self.global[..], &self.code].concat()
    }

    /// Shell text that runs another command with the server's skills and state.
    pub fn shell_line(&self, command: &str) -> String {
        let variables = self.environment.iter().filter(|(name, _)| *name != "PATH");
        let variables = variables.map(|(name, value)| format!("{name}={}", shell_word(value)));
        let words = [&self.program].into_iter().chain(&self.global);
        let words = words.map(|word| shell_word(word).into_owned());
        let all: Vec<_> = variables.chain(words).chain([command.into()]).collect();
        all.join(" ")
    }

    /// Whether a launch takes this variable from the user's environment.
    pub fn sets(name: &str) -> bool {
        FOLDER_VARIABLES.contains(&name) || OTHER_VARIABLES.contains(&name)
    }
}

/// The folders to name to a server that may start anywhere.
pub fn fixed_skill_folders(global: &Global, config: &Config) -> Result<Vec<PathBuf>> {
    // Folders that the config file names stay there, so that editing it has an effect.
    let skills = match config.skills {
        Some(_) => global.skills.clone(),
        None => config.skill_folders(),
    };
    if config.skills.is_none() && skills.is_empty() {
        bail!(
            "there is no skills folder to name; install a skill with `skillhost add`, or pass --skills DIR"
        );
    }
    Ok(skills)
}

/// A client's entry names this program by its path.
pub fn passing_install() -> Option<String> {
    crate::setup::is_passing_install().then(|| {
        "skillhost runs from a cache or a project, and your agent will lose it when that is cleared. Install it for good, and connect again.".into()
    })
}

pub fn unnamed_secrets(flags: &CodeFlags) -> impl Iterator<Item = String> {
    (flags.grants.allow_env.iter()).map(|name| {
        format!("the value of {name} may be a secret, so it is left out. Add it to the entry's variables.")
    })
}

fn arguments(
    global: &Global,
    flags: &CodeFlags,
    skills: &[PathBuf],
) -> Result<(Vec<String>, Vec<String>)> {
    // Without `..`, so that a new flag cannot be forgotten here.
    let CodeFlags {
        workspace,
        no_workspace_tools,
        files,
        timeout,
        approvals,
        nats,
        grants,
    } = flags;
    let common = path_flags(&[("--skills", skills), ("--config", global.config.as_slice())])?;
    let mut args = path_flags(&[
        ("--workspace", workspace.as_slice()),
        ("--file", files),
        ("--allow-read", &grants.allow_read),
        ("--allow-write", &grants.allow_write),
    ])?;
    let approvals = approvals.and_then(|policy| policy.to_possible_value());
    let values = (timeout.iter().map(|it| ("--timeout", it.to_string())))
        .chain(approvals.map(|it| ("--approvals", it.get_name().to_owned())))
        .chain(nats.iter().map(|it| ("--nats", it.clone())))
        .chain((grants.allow_net.iter()).map(|it| ("--allow-net", it.to_string())))
        .chain((grants.allow_env.iter()).map(|it| ("--allow-env", it.clone())));
    args.extend(values.flat_map(|(flag, value)| [flag.to_owned(), value]));
    args.extend(global.read_only.then(|| "--read-only".to_owned()));
    args.extend(no_workspace_tools.then(|| "--no-workspace-tools".to_owned()));
    args.extend(grants.no_sandbox.then(|| "--no-sandbox".to_owned()));
    Ok((common, args))
}

fn path_flags(flags: &[(&str, &[PathBuf])]) -> Result<Vec<String>> {
    let mut args = Vec::new();
    for (flag, paths) in flags {
        for path in *paths {
            args.extend([(*flag).to_owned(), absolute(path)?]);
        }
    }
    Ok(args)
}

fn environment() -> Result<BTreeMap<String, String>> {
    let given = |name| Some((name, env::var_os(name).filter(|it| !it.is_empty())?));
    let mut variables = BTreeMap::new();
    for (name, folder) in FOLDER_VARIABLES.into_iter().filter_map(given) {
        variables.insert(name.to_owned(), absolute(Path::new(&folder))?);
    }
    for (name, value) in OTHER_VARIABLES.into_iter().filter_map(given) {
        variables.insert(name.to_owned(), text(value)?);
    }
    // All of it, since scripts start more programs than node and python.
    if let Some((name, path)) = given("PATH") {
        let mut seen = HashSet::new();
        let folders = env::split_paths(&path).filter(|folder| {
            // npx adds the project's own programs, which other projects must not get.
            let is_projects = folder.iter().any(|name| name == "node_modules");
            !is_projects && folder.is_absolute() && folder.is_dir() && seen.insert(folder.clone())
        });
        variables.insert(name.to_owned(), text(env::join_paths(folders)?)?);
    }
    Ok(variables)
}

fn absolute(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    // Or it would need the current folder to stay.
    let goes_up = path.components().any(|part| part == Component::ParentDir);
    text(if goes_up { real(&path) } else { path }.into())
}

fn text(value: OsString) -> Result<String> {
    match value.to_str() {
        Some(text) if terminal::printable(text) == text => Ok(text.into()),
        _ => bail!("a client's configuration cannot hold {value:?}; use a name that is printable"),
    }
}
