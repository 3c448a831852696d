//! The user's configuration, and the host and agent that follow from it.

mod agent;
mod assemble;
mod context;
mod file;
mod model;
mod places;
mod sandbox;
mod watch;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

pub use agent::AgentSettings;
pub use sandbox::{LevelChoice, SandboxConfig};
pub use watch::SkillWatcher;

use crate::session::Retention;
use crate::{AgentError, Approvals, Grant, Limits, LoadLimits, ModelError, SkillOptions};

/// The keys of `config.toml`. A front end changes the fields that its flags override.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// Skill folders, later ones winning. Without it, the usual folders are used.
    pub skills: Option<Vec<PathBuf>>,
    /// No skill code runs.
    pub read_only: bool,
    /// The folder that skills work in. Without it, each conversation starts in a fresh one.
    pub workspace: Option<PathBuf>,
    /// What happens when a handler asks for approval.
    pub approvals: Approvals,
    /// The model, as `PROVIDER:NAME` or `local:REPO_OR_FOLDER`. See [`Config::model_name`].
    pub model: Option<String>,
    /// The model server's URL, if it is not the provider's own.
    pub base_url: Option<String>,
    /// The environment variable whose key goes to that server.
    pub api_key_env: Option<String>,
    /// How the model is told of tools.
    pub tool_mode: crate::ToolMode,
    /// The agent's instructions.
    pub instructions: Option<String>,
    /// Tool calls in one response.
    pub max_tool_calls: Option<usize>,
    /// Replies of one response in which the model may call tools.
    pub max_turns: Option<usize>,
    /// The tokens that the model's context holds.
    pub context_tokens: Option<usize>,
    /// Folders of documents whose best passages go with each prompt.
    pub context: Vec<PathBuf>,
    /// The most passages for one prompt.
    pub context_top_k: Option<usize>,
    /// The lowest score of such a passage, from 0 to 1.
    pub context_min_score: Option<f32>,
    /// What a call may use.
    pub limits: Limits,
    /// What loading may read.
    pub load_limits: LoadLimits,
    /// How long runs are kept.
    pub history: Retention,
    /// The file with the key that encrypts stored settings and variables, if not the usual one.
    pub key_file: Option<PathBuf>,
    /// Options of single skills, by id.
    pub skill: BTreeMap<String, SkillOptions>,
    /// How skill code is confined, and what every skill is granted.
    pub sandbox: SandboxConfig,
    /// With a `url`, all skill code runs on the workers at that NATS server.
    #[cfg(feature = "nats")]
    pub nats: crate::NatsOptions,
    /// What [`Config::worker`] takes on.
    #[cfg(feature = "nats")]
    pub worker: crate::WorkerOptions,
    /// The model that ranks by meaning: a hub repository, a folder, or `none`.
    pub embedding_model: Option<String>,
    /// Where progress and notices go while models are fetched and indexes are built.
    #[serde(skip)]
    pub status: crate::StatusSink,
    /// See [`HostBuilder::advise_command`](crate::HostBuilder::advise_command).
    #[serde(skip)]
    pub command: Option<String>,
    #[serde(skip)]
    file: Option<PathBuf>,
}

impl Config {
    /// Reads the user's own `config.toml`, if there is one. The current folder is never searched.
    pub fn user() -> Result<Self, ConfigError> {
        let is_absent = |path: &PathBuf| {
            fs::symlink_metadata(path).is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        match places::config_file().filter(|path| !is_absent(path)) {
            None => Ok(Self::default()),
            // Opening a pipe would wait, and a link that leads nowhere must not lift the file's restrictions.
            Some(path) if !path.is_file() => {
                let cause = io::Error::other("it is neither a file nor a link to one");
                Err(ConfigError::Unreadable { path, cause })
            }
            Some(path) => Self::read(path),
        }
    }

    /// Reads a config file. Relative paths in it start at its folder.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let path = path.as_ref();
        let text = file::text(path).map_err(|cause| ConfigError::Unreadable {
            path: path.into(),
            cause,
        })?;
        let invalid = |message: String| ConfigError::Invalid {
            path: path.into(),
            message: message.trim_end().into(),
        };
        let mut config: Self =
            toml::from_str(&text).map_err(|error| invalid(file::mistake(&error, &text)))?;
        config.check_grants().map_err(invalid)?;
        #[cfg(feature = "nats")]
        config.nats.check().map_err(invalid)?;
        if (config.context_min_score).is_some_and(|score| !(0.0..=1.0).contains(&score)) {
            return Err(invalid("`context_min_score` must be from 0 to 1".into()));
        }
        let folder = path.parent().unwrap_or(path);
        for written in config.paths_mut() {
            if written.as_os_str().is_empty() {
                return Err(invalid(
                    "a path is empty; write \".\" for this file's folder".into(),
                ));
            }
            *written = places::resolve(written, folder);
        }
        config.embedding_model =
            (config.embedding_model).map(|model| places::resolve_model(model, folder));
        if let Some(source) = (config.model.as_ref()).and_then(|it| it.strip_prefix(model::LOCAL)) {
            let source = places::resolve_model(source.into(), folder);
            config.model = Some(format!("{}{source}", model::LOCAL));
        }
        config.file = Some(path.into());
        Ok(config)
    }

    fn check_grants(&self) -> Result<(), String> {
        let mut grants = self.sandbox.grants();
        for (id, options) in &self.skill {
            if options.path.is_none() && !options.grants().is_empty() {
                return Err(format!(
                    "[skill.{id}] has grants but no `path`. Add the skill's folder, which `skillhost list --json` \
                     shows, so that another skill with this id does not get them"
                ));
            }
            grants.extend(options.grants());
        }
        // A path need not exist yet.
        let mut variables = grants.iter().filter(|grant| matches!(grant, Grant::Env(_)));
        variables.try_for_each(|grant| grant.checked().map(drop).map_err(|error| error.to_string()))
    }

    fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let of_skills = self.skill.values_mut().flat_map(|options| {
            (options.path.iter_mut())
                .chain(&mut options.allow_read)
                .chain(&mut options.allow_write)
        });
        let paths = (self.skills.iter_mut().flatten())
            .chain(&mut self.workspace)
            .chain(&mut self.key_file)
            .chain(&mut self.context)
            .chain(&mut self.sandbox.allow_read)
            .chain(&mut self.sandbox.allow_write)
            .chain(of_skills);
        #[cfg(feature = "nats")]
        let paths = {
            let nats = &mut self.nats;
            let files = [
                &mut nats.credentials,
                &mut nats.ca,
                &mut nats.certificate,
                &mut nats.key,
            ];
            paths.chain(files.into_iter().flatten())
        };
        paths
    }

    /// The file that it was read from, if any.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The folder of the user's store, and of skills' data and workspaces.
    pub fn state_dir() -> Result<PathBuf, ConfigError> {
        places::state_dir()
    }

    /// Where AnythingLLM's desktop app keeps skills, if this user has its storage folder.
    pub fn anythingllm_skill_folder() -> Option<PathBuf> {
        let storage = dirs::config_dir()?.join("anythingllm-desktop/storage");
        storage
            .is_dir()
            .then(|| storage.join("plugins/agent-skills"))
    }

    /// The folders that skills are loaded from, lowest first.
    pub fn skill_folders(&self) -> Vec<PathBuf> {
        let usual = || {
            places::usual_skill_folders()
                .filter(|folder| folder.is_dir())
                .collect()
        };
        self.skills.clone().unwrap_or_else(usual)
    }
}

/// Why a configuration cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A file or folder that it names cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The config file has a mistake.
    #[error("{}: {message}", path.display())]
    #[non_exhaustive]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The mistake, with its line.
        message: String,
    },
    /// There is no folder for state.
    #[error("this user has no home folder; set SKILLHOST_HOME to a folder for skillhost's state")]
    NoHome,
    /// No model is chosen.
    #[error("no model is chosen; pass --model PROVIDER:NAME, or set `model` in config.toml")]
    NoModel,
    /// The model's name is not usable.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The documents for retrieval cannot be read.
    #[error(transparent)]
    Documents(#[from] crate::DocumentsError),
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] crate::store::StoreError),
    /// The worker cannot start.
    #[cfg(feature = "nats")]
    #[error(transparent)]
    Worker(#[from] crate::WorkerError),
    /// The agent cannot be built.
    #[error(transparent)]
    Agent(#[from] AgentError),
}
